// The only way to make code. A Builder appends instructions to a shader, and simplifies as it goes: it folds constants,
// applies the algebraic rules, reuses an equal earlier value (value numbering), and drops branches that cannot run. So
// a method may return an older value and add nothing, and no separate passes for those jobs exist.
//
// Adding an instruction may move the arrays: hold indices and Values across a call, never references or spans.
#pragma once

#include <array>
#include <bit>

#include "compiler/nir/form/shader.h"
#include "compiler/nir/form/value_table.h"

namespace tepui::nir {

using Values = std::span<const Value>;
using TexSources = std::array<Value, tex_source::count>;

class Builder {
public:
    // The shader's code must be empty; passes over existing code use a Rewriter. The room that is reserved in it is
    // taken as an estimate of its size.
    explicit Builder(Shader& shader);

    Shader& shader() const { return shader_; }
    unsigned bit_size(Value value) const { return shader_.bit_size(value); }

    // Given to each instruction that follows.
    SourceLine line;
    uint8_t alu_flags = 0; // flag::exact and flag::relaxed
    // Names a value after the variable that holds it, unless it has a name already.
    void name(Value value, uint32_t name);
    // For a pass that gathers the stores of outputs and makes them anew: it notes each stored value, and later takes up
    // the line of that store again. Both do nothing unless the compile is being explained.
    void note_stored(Value value);
    void resume_line_of_store(Value scalar);

    Value constant(uint64_t bits, unsigned bit_size);
    Value u32(uint32_t value) { return constant(value, 32); }
    Value f32(float value) { return constant(std::bit_cast<uint32_t>(value), 32); }
    Value boolean(bool value) { return constant(value ? 1 : 0, 1); }
    Value float_constant(double value, unsigned bit_size);
    Value undef(unsigned components, unsigned bit_size);

    // The parts' components, one after another: at most four.
    Value vec(Values parts);
    Value vec(std::initializer_list<Value> parts) { return vec(Values(parts.begin(), parts.size())); }

    // A scalar source is repeated to match the others.
    Value alu(Op op, Value a, Value b = {}, Value c = {}, Value d = {}) { return build_alu(op, {a, b, c, d}, 0); }
    Value convert(Op op, Value a, unsigned bit_size) { return build_alu(op, {a}, bit_size); }
    Value fdot(Value a, Value b);
    Value derivative(Op op, Value value);

    Value load_var(VariableId variable, Value index);
    void store_var(VariableId variable, Value index, Value value, unsigned write_mask = 0xf);
    // A variable of one element with the shape of `initial`, and its accesses. This lets a pass keep state across
    // control flow without placing phis, if it runs promote_variables() afterwards.
    VariableId add_local(Value initial);
    Value load_local(VariableId variable) { return load_var(variable, u32(0)); }
    void store_local(VariableId variable, Value value) { store_var(variable, u32(0), value); }

    // `sampler` is the row of the sampler, which for a SampledImage is `resource` again.
    Value texture(Op op, unsigned components, const TexSources& sources, uint32_t resource, uint32_t sampler,
                  uint32_t gather_channel = 0, uint8_t flags = 0);

    // A method for each other opcode: b.fadd(x, y), b.u2f(x, 32), or
    // b.load_ssbo([components, bit_size if they vary,] sources..., immediates... [, flags]).
#include "compiler/nir/builder_methods.inc"

    Value intrinsic(Op op, unsigned components, unsigned bit_size, std::initializer_list<Value> sources,
                    std::array<uint32_t, 3> immediates = {}, uint8_t flags = 0);
    // An instruction like `model`, which is no phi, marker or jump, with other sources.
    Value copy(const Instr& model, Values sources);
    // The same for a scalar ALU operation that no rule would change or expand. It skips the rules, but still reuses an
    // equal value. Defined in builder_inline.h.
    inline Value copy_verbatim(const Instr& model, std::span<Value> sources);

    // Control flow. The spans returned hold the phis, and last until the next of these calls.
    void begin_if(Value condition, Hint hint = Hint::None);
    void begin_else(Values then_values = {}); // may be left out if no values are passed
    Values end_if(Values else_values = {});
    Values begin_loop(Values initial = {}, Hint hint = Hint::None);
    void emit_break(Values exit_values = {});
    void break_if(Value condition, Values exit_values = {});
    Values end_loop(Values next = {}); // empty if no break can be reached
    // Returns the label that leave() takes. break may be used inside a block, and leave inside a loop.
    uint32_t begin_block();
    void leave(uint32_t label);
    void end_block();

    // False after a jump and in a branch that cannot run. Nothing is added there, and results are undef.
    bool reachable() const {
        return reachable_;
    }

private:
    using AluSources = std::array<Value, 4>;

    // An if, loop or block that has been begun and not yet ended.
    struct Construct {
        Op op = Op::nop; // if_, else_, loop or block
        InstrId marker; // 0 if the construct was folded away
        uint32_t outer_loop = 0; // innermost_loop_ around it
        bool entered = false; // reachable at its start
        bool exited = false; // some edge so far reaches its end
        std::optional<bool> condition; // if it is constant
        uint32_t first_jump = 0; // where its own entries start in its HeldEdges
        uint32_t first_value = 0;
        uint32_t first_shape = 0;
    };

    // The edges to the ends of the open ifs, or of the open loops. Only the innermost of each gains edges, so these are
    // stacks.
    struct HeldEdges {
        PoolVector<InstrId> jumps;
        PoolVector<Value> values; // what each of them passes, in turn
        PoolVector<Value> shapes; // a construct's last edge's values, as the caller gave them
    };

    Value build_alu(Op op, AluSources sources, unsigned result_bits);
    Value build_componentwise(Op op, const AluSources& sources, unsigned components, unsigned result_bits);
    Value fold(Op op, const AluSources& sources, unsigned components, unsigned result_bits);
    // Replaces a swizzle of a vec by just the parts that it reads, so that the other parts can become dead.
    Value resolve(Value value) {
        return shader_.def(value).op == Op::vec ? resolve_vec(value) : value;
    }
    Value resolve_vec(Value value);
    Value add(const Instr& instr, Values sources);
    Value add_numbered(const Instr& instr, Values sources, InstrId oldest);
    inline Value find_or_append(const Instr& instr, Values sources, InstrId oldest);
    InstrId append(const Instr& instr, Values sources);
    inline InstrId append_inline(const Instr& instr, Values sources);
    [[noreturn]] void fail_to_grow() const;
    InstrId oldest_reusable(const Instr& instr) const;
    void note_effects(const Instr& instr, InstrId index);

    InstrId add_marker(Op op, Values sources, InstrId partner = no_instr);
    void set_sources(InstrId marker, Values sources);
    void open_construct(Op op);
    void hold_values(HeldEdges& held, const Construct& construct, Values values);
    Values join_held_edges(HeldEdges& held, const Construct& construct, InstrId marker);
    void split_edge_values(Values values, PoolVector<Value>& out);
    Value common_value(Values edges, size_t position, size_t width, InstrId start) const;
    void join_edges(InstrId marker, InstrId start, Values edges, std::span<const InstrId> jumps);
    Value add_phi(InstrId marker, Value like);
    Values regroup(Values shapes);

    Shader& shader_;
    ValueTable table_;
    bool reachable_ = true;
    unsigned rule_depth_ = 0;
    InstrId block_start_; // the last marker or discard
    std::array<InstrId, memory_count> last_write_{}; // a load cannot reuse one from before this

    PoolVector<Construct> constructs_;
    uint32_t innermost_loop_ = 0; // its position in constructs_, plus one
    HeldEdges if_edges_;
    HeldEdges loop_edges_;
    PoolVector<Value> phis_;
    PoolVector<Value> edge_values_;
    std::vector<std::pair<Value, SourceLine>> stored_values_;
};

} // namespace tepui::nir
