// Lowers 64-bit integers to pairs of 32-bit words, since no target has 64-bit ALUs for all of them.
//
// Each 64-bit result becomes a pack_64 of its two halves. Its users unpack it again and the builder folds that away, so
// the packs die. Accesses, variables and phis are split in two as well. The pass needs a scalar shader, and leaves 64
// bits only in the addresses of global accesses. It is one copy of the shader.
#include <algorithm>

#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/int64_math.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

bool is_wide(const Code& code, const Instr& instr) {
    const int sized_source = instr.has(trait::alu) ? 0 : instr.info().value_source;
    return instr.bit_size == 64 || (sized_source >= 0 && code.bit_size(code.source(instr, sized_source)) == 64);
}

bool computes_on_doubles(const Code& code, const Instr& instr) {
    const OpInfo& op = instr.info();
    const unsigned source_bits = code.bit_size(code.source(instr, 0));
    const bool takes_floats = op.source_types[0].base == BaseType::Float;
    const bool makes_float = op.result_type.base == BaseType::Float;
    // A conversion from or to a 64-bit integer is made of two halves.
    return (takes_floats || makes_float) && (takes_floats || source_bits != 64) &&
           (makes_float || instr.bit_size != 64);
}

// Whether a 64-bit instruction stays as it is.
bool stays_wide(const Code& code, const Instr& instr, bool has_wide_alu) {
    static const OpSet glue{
        Op::constant, Op::undef, Op::vec, Op::pack_64, Op::load_scalar_argument, Op::load_global_constant};
    static const OpSet native{
        Op::unpack_64_low, Op::unpack_64_high, Op::iadd, Op::isub, Op::ieq, Op::ine, Op::ilt, Op::ige, Op::ult,
        Op::uge,           Op::bit_count};
    if (glue.has(instr.op) || (instr.has(trait::reads) && instr.has(trait::writes)))
        return true;
    if (!has_wide_alu || !instr.has(trait::alu) || instr.op == Op::b2f || instr.op == Op::fsign)
        return false;
    // A shift by a word or more is one operation on one half.
    if (instr.has(trait::shift))
        return (code.constant(code.source(instr, 1)).value_or(0) & 32) == 0;
    return native.has(instr.op) || computes_on_doubles(code, instr);
}

class Int64Lowering final : public Rewriter {
public:
    Int64Lowering(Shader& shader, bool has_wide_alu)
        : Rewriter(shader), has_wide_alu_(has_wide_alu), math_(b), high_variables_(shader.variables.size()) {
        for (size_t i = 0; i < high_variables_.size(); ++i) {
            if (shader.variables[i].bit_size == 64) {
                shader.variables[i].bit_size = 32;
                high_variables_[i] = shader.add_variable(Variable(shader.variables[i]));
            }
        }
    }

private:
    Halves split(Value value) {
        if (!value || b.bit_size(value) != 64)
            return {value, {}};
        if (b.shader().def(value).op == Op::undef)
            return {b.undef(value.components(), 32), b.undef(value.components(), 32)};
        return {b.unpack_64_low(value), b.unpack_64_high(value)};
    }

    Value join(Halves halves) { return b.pack_64(halves.low, halves.high); }

    void visit(InstrId index, const Instr& instr) override {
        const OpInfo& op = instr.info();
        if (!is_wide(old, instr) || stays_wide(old, instr, has_wide_alu_))
            return Rewriter::visit(index, instr);
        std::array<Value, 4> s;
        std::copy_n(translate_sources(instr).begin(), instr.source_count, s.begin());
        b.alu_flags = flag::exact;
        if (instr.has(trait::alu))
            map(index, compute(instr, s));
        else if (op.offset_source >= 0)
            map(index, access(instr, s));
        else if (op.memory == Memory::Variable)
            map(index, access_variable(instr, s));
        else
            map(index, across_lanes(instr, split(s[0])));
        b.alu_flags = 0;
    }

    Value compute(const Instr& instr, const std::array<Value, 4>& s) {
        const Halves x = split(s[0]), y = split(s[1]);
        switch (instr.op) {
        case Op::bcsel: return join(math_.select(s[0], y, split(s[2])));
        case Op::unpack_64_low: return x.low;
        case Op::unpack_64_high: return x.high;
        case Op::b2i: return join({b.b2i(s[0]), b.u32(0)});
        case Op::b2f: {
            const Value zero = b.u32(0);
            return join({zero, b.bcsel(s[0], b.u32(high_word_of_one), zero)});
        }
        case Op::fsign: {
            const Value is_signed = b.fneu(s[0], b.constant(0, 64)), sign = b.iand(x.high, b.u32(1U << 31));
            const Value unit = b.ior(sign, b.u32(high_word_of_one)), zero = b.u32(0);
            return join({zero, b.bcsel(is_signed, unit, zero)});
        }
        case Op::i2f:
        case Op::u2f:
            if (instr.bit_size == 64) {
                const Value high = b.convert(instr.op, x.high, 64), low = b.u2f(x.low, 64);
                return b.ffma(high, b.float_constant(0x1p32, 64), low);
            }
            return b.f2f(math_.to_float(x, instr.op == Op::i2f), instr.bit_size);
        case Op::f2i:
        case Op::f2u: return join(math_.from_float(x.high ? s[0] : b.f2f(s[0], 32), instr.op == Op::f2i));
        case Op::i2i:
        case Op::u2u: {
            if (x.high)
                return instr.bit_size == 64 ? s[0] : b.u2u(x.low, instr.bit_size);
            const Value low = b.convert(instr.op, s[0], 32);
            return join({low, instr.op == Op::i2i ? b.ishr(low, b.u32(31)) : b.u32(0)});
        }
        default:
            return instr.bit_size == 64 ? join(math_.arithmetic(instr.op, x, y))
                                        : math_.compare_or_count(instr.op, x, y);
        }
    }

    Value advance(Value address, uint32_t bytes) {
        if (has_wide_alu_ || b.bit_size(address) != 64)
            return b.iadd(address, b.constant(bytes, b.bit_size(address)));
        const Halves base = split(address);
        return join(math_.add(base, math_.constant(bytes)));
    }

    Halves combine(Op op, Halves x, Halves y) {
        if (info(op).result_type.base != BaseType::Float)
            return math_.arithmetic(op, x, y);
        const Value first = join(x);
        return split(b.alu(op, first, join(y)));
    }

    // A load or store becomes one of two words for each component.
    Value access(Instr instr, std::array<Value, 4> s) {
        const OpInfo& op = instr.info();
        const Value offset = s[op.offset_source], stored = op.value_source >= 0 ? s[op.value_source] : Value();
        const unsigned components = stored ? stored.components() : instr.components;
        instr.components = stored ? 0 : 2;
        instr.bit_size = stored ? 0 : 32;
        std::array<Value, 4> loaded;
        for (unsigned i = 0; i < components; ++i) {
            s[op.offset_source] = advance(offset, 8 * i);
            if (stored) {
                const Halves halves = split(b.shader().scalar(stored, i));
                s[op.value_source] = b.vec({halves.low, halves.high});
            }
            if (const Value words = b.copy(instr, Values(s.data(), instr.source_count)))
                loaded[i] = join({words.channel(0), words.channel(1)});
        }
        return stored ? Value() : b.vec(Values(loaded.data(), components));
    }

    Value access_variable(const Instr& instr, const std::array<Value, 4>& s) {
        const VariableId low = instr.variable(), high = high_variables_[low];
        if (instr.op == Op::load_var)
            return join({b.load_var(low, s[0]), b.load_var(high, s[0])});
        std::array<Value, 4> lows, highs;
        for (unsigned i = 0; i < s[1].components(); ++i) {
            const Halves halves = split(b.shader().scalar(s[1], i));
            lows[i] = halves.low;
            highs[i] = halves.high;
        }
        b.store_var(low, s[0], b.vec(Values(lows.data(), s[1].components())), instr.write_mask());
        b.store_var(high, s[0], b.vec(Values(highs.data(), s[1].components())), instr.write_mask());
        return {};
    }

    // A reduction or scan, as a loop in which the active lanes take turns to offer their value.
    Value across_lanes(const Instr& instr, Halves value) {
        TEPUI_CHECK(instr.op == Op::reduce || instr.op == Op::inclusive_scan || instr.op == Op::exclusive_scan);
        const Value own_lane = b.load_subgroup_invocation(), past_all = b.u32(~0U);
        const Halves identity = math_.constant(reduction_identity(instr.reduction(), 64));
        const Values phis = b.begin_loop(std::array{identity.low, identity.high, own_lane}, Hint::Keep);
        const Halves total{phis[0], phis[1]};
        const Value waiting = phis[2];
        const Value lane = b.read_first_lane(1, 32, b.reduce(1, 32, waiting, Op::umin, 0));
        b.break_if(b.ieq(lane, past_all), std::array{total.low, total.high});

        Value counts = instr.op == Op::exclusive_scan ? b.ult(lane, own_lane) : b.uge(own_lane, lane);
        if (instr.op == Op::reduce)
            counts = instr.cluster_size() == 0 ? b.boolean(true)
                                               : b.ult(b.ixor(lane, own_lane), b.u32(instr.cluster_size()));
        const Halves offered{b.read_lane(1, 32, value.low, lane), b.read_lane(1, 32, value.high, lane)};
        const Halves next = math_.select(counts, combine(instr.reduction(), total, offered), total);
        const Values exit =
            b.end_loop(std::array{next.low, next.high, b.bcsel(b.ieq(lane, own_lane), past_all, waiting)});
        return join({exit[0], exit[1]});
    }

    static constexpr uint32_t high_word_of_one = 0x3ff00000;

    bool has_wide_alu_;
    Int64Math math_;
    std::vector<VariableId> high_variables_; // a 64-bit variable keeps its low halves, and this one gets the high ones
};

void split_wide_values(Shader& shader, bool has_wide_alu) {
    if (std::ranges::none_of(shader.instrs, [&](const Instr& instr) { return is_wide(shader, instr); }))
        return;
    // An earlier pass may have taken every pair apart, and left only the instructions that joined them.
    if (std::ranges::none_of(shader.instrs, [&](const Instr& instr) {
            return is_wide(shader, instr) && !stays_wide(shader, instr, has_wide_alu);
        })) {
        remove_dead_code(shader);
        return;
    }
    TEPUI_CHECK(shader.form.scalar);
    // This tells the builder to give each 64-bit value two phis.
    shader.form.lowered.add(Op::phi);
    Int64Lowering(shader, has_wide_alu).run();
    remove_dead_code(shader);
}

} // namespace

void lower_int64(Shader& shader) {
    split_wide_values(shader, false);
}

void lower_for_wide_alu(Shader& shader) {
    split_wide_values(shader, true);
}

} // namespace tepui::nir
