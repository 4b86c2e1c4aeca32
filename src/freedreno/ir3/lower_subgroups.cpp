// Subgroup operations. This hardware has no shuffle: lanes meet only in a ballot and in the shared registers, so
// everything else is built from those. Shuffles, reductions and scans become loops that visit the active lanes one at a
// time. Before the rasteriser, each invocation is a subgroup of its own, as in Mesa.
//
// The pass needs scalar values of at most 32 bits. It leaves elect, ballot and read_lane, which then span the whole
// wave. The second source of read_lane becomes a condition, and the first lane in which it holds is read. It takes one
// walk.
#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

Value lowest_lane(nir::Builder& b, Value low, Value high) {
    const Value in_high = b.iadd(b.find_lsb(high), b.u32(32));
    const Value is_in_low = b.ine(low, b.u32(0));
    return b.bcsel(is_in_low, b.find_lsb(low), in_high);
}

// Builds the hardware's operations for one subgroup of 64 lanes. That is a single wave, or either half of a double one.
class SubgroupBuilder {
public:
    SubgroupBuilder(nir::Builder& builder, bool halved) : b_(builder) {
        if (halved)
            upper_ = b_.ine(b_.iand(b_.load_local_invocation_index(), b_.u32(adreno::single_wave_lanes)), b_.u32(0));
    }

    Value ballot(Value condition) {
        const Value mask = b_.ballot(condition);
        if (!upper_)
            return mask;
        const auto word = [&](unsigned i) { return b_.bcsel(upper_, mask.channel(2 + i), mask.channel(i)); };
        return b_.vec({word(0), word(1), b_.u32(0), b_.u32(0)});
    }

    Value any(Value condition) {
        const Value mask = ballot(condition);
        return b_.ine(b_.ior(mask.channel(0), mask.channel(1)), b_.u32(0));
    }

    Value elect() {
        if (!upper_)
            return b_.elect();
        const Value active = ballot(b_.boolean(true));
        const Value first = lowest_lane(b_, active.channel(0), active.channel(1));
        return b_.ieq(first, b_.load_subgroup_invocation());
    }

    // The value in the first of the lanes where `condition` holds.
    Value read_where(Value value, Value condition) {
        const unsigned bits = b_.bit_size(value);
        const Value word = bits == 1 ? b_.b2i(value) : b_.u2u(value, 32);
        Value result = b_.read_lane(1, 32, word, upper_ ? b_.iand(condition, b_.inot(upper_)) : condition);
        if (upper_)
            result = b_.bcsel(upper_, b_.read_lane(1, 32, word, b_.iand(condition, upper_)), result);
        return bits == 1 ? b_.ine(result, b_.u32(0)) : b_.u2u(result, bits);
    }

private:
    nir::Builder& b_;
    Value upper_; // absent in a single wave
};

Value identity_of(nir::Builder& b, const nir::Instr& instr) {
    return b.constant(nir::reduction_identity(instr.reduction(), instr.bit_size), instr.bit_size);
}

// Whether the value of `lane` goes into this lane's result.
Value takes_part(nir::Builder& b, const nir::Instr& instr, Value lane, Value wanted) {
    const Value me = b.load_subgroup_invocation();
    switch (instr.op) {
    case Op::shuffle: return b.ieq(lane, wanted);
    case Op::inclusive_scan: return b.uge(me, lane);
    case Op::exclusive_scan: return b.ult(lane, me);
    default: return instr.cluster_size() == 0 ? b.boolean(true) : b.ult(b.ixor(lane, me), b.u32(instr.cluster_size()));
    }
}

// A loop over the active lanes, whose mask is kept in two words. Each turn broadcasts the value of the lowest one that
// is left.
Value visit_lanes(nir::Builder& b, SubgroupBuilder& subgroup, const nir::Instr& instr, Value value, Value wanted) {
    const Value active = subgroup.ballot(b.boolean(true));
    const Value initial[] = {active.channel(0), active.channel(1),
                             instr.op == Op::shuffle ? value : identity_of(b, instr)};
    const nir::Values phis = b.begin_loop(initial, nir::Hint::Keep);
    const Value low = phis[0];
    const Value high = phis[1];
    const Value total = phis[2];
    const Value lane = lowest_lane(b, low, high);
    const Value theirs = subgroup.read_where(value, b.ieq(b.load_subgroup_invocation(), lane));
    const Value combined = instr.op == Op::shuffle ? theirs : b.alu(instr.reduction(), total, theirs);
    const auto without_lowest = [&](Value bits) { return b.iand(bits, b.iadd(bits, b.u32(~0U))); };
    const Value low_rest = without_lowest(low);
    const Value is_in_low = b.ine(low, b.u32(0));
    const Value next[] = {low_rest, b.bcsel(is_in_low, high, without_lowest(high)),
                          b.bcsel(takes_part(b, instr, lane, wanted), combined, total)};
    b.break_if(b.ieq(b.ior(next[0], next[1]), b.u32(0)), {&next[2], 1});
    return b.end_loop(next)[0];
}

// In a geometry shader, the lanes of a wave are not even different invocations.
Value for_lone_invocation(nir::Builder& b, const nir::Instr& instr, Value source) {
    switch (instr.op) {
    case Op::elect: return b.boolean(true);
    case Op::ballot: return b.vec({b.b2i(source), b.u32(0), b.u32(0), b.u32(0)});
    case Op::exclusive_scan: return identity_of(b, instr);
    case Op::load_subgroup_size: return b.u32(1);
    case Op::load_subgroup_invocation: return b.u32(0);
    default: return source;
    }
}

Value for_subgroup(nir::Builder& b, SubgroupBuilder subgroup, const nir::Instr& instr, Value first, Value second) {
    switch (instr.op) {
    case Op::ballot: return subgroup.ballot(first);
    case Op::elect: return subgroup.elect();
    case Op::vote_any: return subgroup.any(first);
    case Op::vote_all: return b.inot(subgroup.any(b.inot(first)));
    case Op::read_first_lane: return subgroup.read_where(first, b.boolean(true));
    case Op::read_lane: return subgroup.read_where(first, b.ieq(b.load_subgroup_invocation(), second));
    default: return visit_lanes(b, subgroup, instr, first, second);
    }
}

} // namespace

void lower_subgroups(Context& context) {
    const bool lone = !context.is_wide();
    const bool halved = context.stage() == Stage::Compute && context.lanes() == adreno::double_wave_lanes;
    nir::OpSet ops = nir::ops_with(nir::trait::subgroup);
    if (lone)
        ops.add({Op::load_subgroup_size, Op::load_subgroup_invocation});
    nir::lower_instructions(context.shader, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        const Value first = sources.empty() ? Value{} : sources[0];
        const Value second = sources.size() < 2 ? Value{} : sources[1];
        // A shuffle is not offered before the rasteriser. Its loop needs the lane's index, which selection refuses.
        return std::optional(lone && instr.op != Op::shuffle
                                 ? for_lone_invocation(b, instr, first)
                                 : for_subgroup(b, SubgroupBuilder(b, halved), instr, first, second));
    });
}

} // namespace tepui::ir3
