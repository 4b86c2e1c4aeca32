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

class Int64Lowering final : public Rewriter {
public:
    explicit Int64Lowering(Shader& shader) : Rewriter(shader), math_(b), high_variables_(shader.variables.size()) {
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
        const int sized_source = instr.has(trait::alu) ? 0 : op.value_source;
        const bool is_wide =
            instr.bit_size == 64 || (sized_source >= 0 && old.bit_size(old.source(instr, sized_source)) == 64);
        if (!is_wide || instr.op == Op::vec || instr.op == Op::pack_64)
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
        case Op::i2f:
        case Op::u2f: return b.f2f(math_.to_float(x, instr.op == Op::i2f), instr.bit_size);
        case Op::f2i:
        case Op::f2u: return join(math_.from_float(b.f2f(s[0], 32), instr.op == Op::f2i));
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

    // A load or store becomes one of two words for each component.
    Value access(Instr instr, std::array<Value, 4> s) {
        const OpInfo& op = instr.info();
        const Value offset = s[op.offset_source], stored = op.value_source >= 0 ? s[op.value_source] : Value();
        const unsigned components = stored ? stored.components() : instr.components;
        instr.components = stored ? 0 : 2;
        instr.bit_size = stored ? 0 : 32;
        std::array<Value, 4> loaded;
        for (unsigned i = 0; i < components; ++i) {
            s[op.offset_source] = b.bit_size(offset) == 64 ? join(math_.add(split(offset), math_.constant(8 * i)))
                                                           : b.iadd(offset, b.u32(8 * i));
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
        const Halves next = math_.select(counts, math_.arithmetic(instr.reduction(), total, offered), total);
        const Values exit =
            b.end_loop(std::array{next.low, next.high, b.bcsel(b.ieq(lane, own_lane), past_all, waiting)});
        return join({exit[0], exit[1]});
    }

    Int64Math math_;
    std::vector<VariableId> high_variables_; // a 64-bit variable keeps its low halves, and this one gets the high ones
};

} // namespace

void lower_int64(Shader& shader) {
    if (std::none_of(shader.instrs.begin(), shader.instrs.end(),
                     [](const Instr& instr) { return instr.bit_size == 64; }))
        return;
    TEPUI_CHECK(shader.form.scalar);
    // This tells the builder to give each 64-bit value two phis.
    shader.form.lowered.add(Op::phi);
    Int64Lowering(shader).run();
    remove_dead_code(shader);
}

} // namespace tepui::nir
