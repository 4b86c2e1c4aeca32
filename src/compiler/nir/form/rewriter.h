// Passes do not edit code. They copy it through a Builder, which simplifies again whatever the pass changed.
//
// A Rewriter takes the shader's code away and walks it in order. On the way it leaves out dead code, phis that never
// change, and regions that became unreachable, and turns `if c {A; break} else {B}` into `if c {A; break} B`.
#pragma once

#include <functional>

#include "compiler/nir/form/builder.h"

namespace tepui::nir {

// The common case: `lower` sees each live instruction whose opcode is in `ops`, with its sources already translated.
// It returns the replacement (Value{} if there is no result), or std::nullopt to keep the instruction. Nothing is done
// if no such opcode occurs. What `lower` builds is not offered to it again.
using LowerInstr = std::function<std::optional<Value>(Builder& b, const Instr& instr, Values sources)>;
void lower_instructions(Shader& shader, const OpSet& ops, const LowerInstr& lower);

// Whether the phi at `position` of that loop keeps its first value. A Rewriter leaves it out.
bool is_invariant_phi(const Code& code, uint32_t loop, uint32_t position);

class Rewriter {
public:
    explicit Rewriter(Shader& shader);
    virtual ~Rewriter() = default;

    // Copies everything. Code built before and after the call goes to the start and the end of the shader.
    void run();

protected:
    // Called for each live instruction except constants, undefs, phis, markers and jumps.
    virtual void visit(InstrId index, const Instr& instr);
    // Called for `if`, `loop` and `block`. Returning true says that the pass has dealt with the whole construct, by
    // map()ping its phis or by enqueueing work.
    virtual bool visit_construct(InstrId, const Instr&) { return false; }
    // Called for `break` and `leave`; returning true says that the pass has dealt with it.
    virtual bool visit_jump(InstrId, const Instr&) { return false; }
    // Called when the walk reaches an enqueue_step().
    virtual void resume(InstrId) {}
    // For a pass that changes how phis hold their values: what `edge` passes to the phi at `position` after `marker`,
    // and what becomes of the new phi.
    virtual Value pass_to_phi(InstrId /*marker*/, const Instr& edge, uint32_t position) {
        return translate(old.source(edge, position));
    }
    virtual void receive_phi(InstrId old_phi, Value phi) { map(old_phi, phi); }

    // The new value for an old one.
    Value translate(Value old_value) {
        const Value mapped = map_[old_value.index()];
        return mapped && mapped.components() == 1 && old_value.components() == 1 ? mapped : translate_slowly(old_value);
    }
    // The span lasts until the next call.
    Values translate_sources(const Instr& instr);
    void map(uint32_t old_index, Value new_value);
    // For code that is not yet strict, where a use can outlive a definition that was folded away. It reads undef.
    void tolerate_unmapped_values() { tolerates_unmapped_ = true; }
    bool is_live(uint32_t old_index) const { return live_[old_index] != 0; }
    // Leaves out a phi that the pass maps itself.
    void drop_phi(uint32_t old_phi) { live_[old_phi] = 0; }

    // Work is done last in, first out, before the code after the current construct.
    void enqueue_range(uint32_t first, uint32_t end);
    void enqueue_step(uint32_t token);
    // What the walk does with a construct that visit_construct() leaves to it.
    void copy_construct(uint32_t index);
    // What the edge `edge` passes to the live phis after `marker`. The span lasts until the next call.
    Values translate_edge(uint32_t marker, const Instr& edge);
    // Maps the live phis after `marker`: to `phis` in turn, or to what `edge` passes them.
    void receive_phis(uint32_t marker, Values phis);
    void map_phis(uint32_t marker, const Instr& edge);

    const Code old;
    Builder b;

private:
    // No rule looks deeper below an operation.
    static constexpr uint8_t settled = 2;

    enum class Step : uint8_t { Range, Else, EndIf, EndExitIf, MapPhis, EndLoop, EndBlock, Resume };
    struct Work {
        Step step;
        uint32_t first;
        uint32_t end;
    };

    Value translate_slowly(Value old_value);
    void copy_range(uint32_t first, uint32_t end);
    void copy_if(uint32_t index);
    void copy_loop(uint32_t index);
    void finish_loop(uint32_t index);
    bool copy_verbatim(uint32_t index, const Instr& instr);

    std::vector<uint8_t> live_;
    std::vector<Value> map_;
    // How many levels of a value's expression, up to `settled`, look to the rules as they did in the old code.
    std::vector<uint8_t> unchanged_levels_;
    std::vector<uint32_t> labels_; // for each old block marker
    std::vector<Work> work_;
    std::vector<Value> translated_;
    uint32_t newest_mapped_ = 0;
    bool tolerates_unmapped_ = false;
};

} // namespace tepui::nir
