// The base of most passes. A pass does not edit code: it copies it through a Builder, which simplifies again whatever
// the pass has changed.
//
// A Rewriter takes the shader's code away, as `old`, and walks it in order, keeping a map from old values to new ones.
// On the way it leaves out dead code, phis that never change, and regions that became unreachable, and turns `if c {A;
// break} else {B}` into `if c {A; break} B`. The walk keeps a stack of work instead of recursing, so that deep nesting
// cannot overflow the call stack. It is linear in the size of the code.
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
bool is_invariant_phi(const Code& code, InstrId loop, uint32_t position);
// Whether a plain copy would do more than drop dead code.
bool gains_from_copy(const Code& code);

class Rewriter {
public:
    explicit Rewriter(Shader& shader);
    virtual ~Rewriter() = default;

    // Copies everything. Code built before and after the call goes to the start and the end of the shader.
    void run();

protected:
    // Called for each live instruction except constants, undefs, phis, markers and jumps.
    virtual void visit(InstrId index, const Instr& instr);
    // From now on, the other opcodes are copied without a call of visit(), which is faster.
    void visit_only(const OpSet& ops) { unvisited_ = ops.complement(); }
    // Called for `if`, `loop` and `block`. Returning true says that the pass has dealt with the whole construct, by
    // map()ping its phis or by enqueueing work.
    virtual bool visit_construct(InstrId, const Instr&) { return false; }
    // Called for `break` and `leave`; returning true says that the pass has dealt with it.
    virtual bool visit_jump(InstrId, const Instr&) { return false; }
    // Called when the walk reaches an enqueue_step(), with the arguments of that.
    virtual void resume(InstrId, uint8_t /*action*/) {}
    // For a pass that changes how phis hold their values: what `edge` passes to the phi at `position` after `marker`,
    // and what becomes of the new phi.
    virtual Value pass_to_phi(InstrId /*marker*/, const Instr& edge, uint32_t position) {
        return translate(old.source(edge, position));
    }
    virtual void receive_phi(InstrId old_phi, Value phi) { map(old_phi, phi); }

    // The new value for an old one.
    Value translate(Value old_value) {
        const Value mapped = map_[old_value.index()].value;
        return mapped && mapped.components() == 1 && old_value.components() == 1 ? mapped : translate_slowly(old_value);
    }
    // The span lasts until the next call.
    Values translate_sources(const Instr& instr);
    void map(InstrId old_index, Value new_value);
    // For code that is not yet strict, where a use can outlive a definition that was folded away. It reads undef.
    void tolerate_unmapped_values() { tolerates_unmapped_ = true; }
    bool is_live(InstrId old_index) const { return live_[old_index] != 0; }
    // Leaves out a phi that the pass maps itself.
    void drop_phi(InstrId old_phi) { live_[old_phi] = 0; }

    // Queue the copying of a range of old instructions, or a call of resume(). The queue is a stack: work is done last
    // in, first out, and before the code after the current construct.
    void enqueue_range(InstrId first, InstrId end);
    void enqueue_step(InstrId index, uint8_t action = 0);
    // What the walk does with a construct that visit_construct() leaves to it.
    void copy_construct(InstrId index);
    // What the edge `edge` passes to the live phis after `marker`. The span lasts until the next call.
    Values translate_edge(InstrId marker, const Instr& edge);
    // Maps the live phis after `marker`: to `phis` in turn, or to what `edge` passes them.
    void receive_phis(InstrId marker, Values phis);
    void map_phis(InstrId marker, const Instr& edge);

    const Code old;
    Builder b;

private:
    // No algebraic rule looks further than this many levels below an operation.
    static constexpr uint8_t rule_depth = 2;

    enum class Step : uint8_t { Range, Else, EndIf, EndExitIf, MapPhis, EndLoop, EndBlock, Resume };
    struct Work {
        Step step;
        InstrId first;
        InstrId end = no_instr;
        uint8_t action = 0;
    };

    struct Mapping {
        Value value;
        // How many levels of its expression look to the rules as they did in the old code. Once that reaches
        // `rule_depth` for all sources of an operation, the rules need not be tried on it again.
        uint32_t unchanged_levels = 0;
    };

    Value translate_slowly(Value old_value);
    void copy_range(InstrId first, InstrId end);
    void copy_if(InstrId index);
    void copy_loop(InstrId index);
    void finish_loop(InstrId index);
    inline bool copy_verbatim(InstrId index, const Instr& instr);
    inline bool copy_unchanged(InstrId index, const Instr& instr, Values old_sources);
    void rebuild(InstrId index, const Instr& instr);

    PoolVector<uint8_t> live_;
    PoolVector<Mapping> map_; // for each old value
    OpSet unvisited_;
    PoolVector<uint32_t> labels_; // for each old block, what Builder::leave() takes
    PoolVector<Work> work_;
    PoolVector<Value> translated_;
    InstrId newest_mapped_;
    bool tolerates_unmapped_ = false;
};

} // namespace tepui::nir
