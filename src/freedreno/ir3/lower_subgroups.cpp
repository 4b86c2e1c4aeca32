// This chip has no shuffle. Lanes meet only in a ballot and in the shared registers, so everything else is built from
// those: shuffles, reductions and scans visit the active lanes one at a time.
#include <cmath>

#include "compiler/nir/rewriter.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

Value lane_index(nir::Builder& b) {
    return b.load_subgroup_invocation();
}

Value lowest_lane(nir::Builder& b, Value low, Value high) {
    const Value in_high = b.iadd(b.find_lsb(high), b.u32(32));
    return b.bcsel(b.ine(low, b.u32(0)), b.find_lsb(low), in_high);
}

// What selection has: the value in the first of the lanes where `condition` holds.
Value read_where(nir::Builder& b, Value value, Value condition) {
    const unsigned bits = b.bit_size(value);
    const Value word = bits == 1 ? b.b2i(value) : b.u2u(value, 32);
    const Value result = b.read_lane(1, 32, word, condition);
    return bits == 1 ? b.ine(result, b.u32(0)) : b.u2u(result, bits);
}

Value any_lane(nir::Builder& b, Value condition) {
    const Value mask = b.ballot(condition);
    return b.ine(b.ior(mask.channel(0), mask.channel(1)), b.u32(0));
}

Value identity_of(nir::Builder& b, Op reduction, unsigned bits) {
    switch (reduction) {
    case Op::fmul: return b.float_constant(1, bits);
    case Op::fmin: return b.float_constant(INFINITY, bits);
    case Op::fmax: return b.float_constant(-INFINITY, bits);
    case Op::imul: return b.constant(1, bits);
    case Op::imin: return b.constant(low_mask(bits - 1), bits);
    case Op::imax: return b.constant(uint64_t{1} << (bits - 1), bits);
    case Op::umin:
    case Op::iand: return b.constant(low_mask(bits), bits);
    default: return b.constant(0, bits);
    }
}

Value takes_part(nir::Builder& b, const nir::Instr& instr, Value lane, Value wanted) {
    const Value me = lane_index(b);
    switch (instr.op) {
    case Op::shuffle: return b.ieq(lane, wanted);
    case Op::inclusive_scan: return b.uge(me, lane);
    case Op::exclusive_scan: return b.ult(lane, me);
    default: return instr.cluster_size() == 0 ? b.boolean(true) : b.ult(b.ixor(lane, me), b.u32(instr.cluster_size()));
    }
}

Value visit_lanes(nir::Builder& b, const nir::Instr& instr, Value value, Value wanted) {
    const Value active = b.ballot(b.boolean(true));
    const Value initial[] = {active.channel(0), active.channel(1),
                             instr.op == Op::shuffle ? value : identity_of(b, instr.reduction(), instr.bit_size)};
    const nir::Values phis = b.begin_loop(initial, nir::Hint::Keep);
    const Value low = phis[0];
    const Value high = phis[1];
    const Value total = phis[2];
    const Value lane = lowest_lane(b, low, high);
    const Value theirs = read_where(b, value, b.ieq(lane_index(b), lane));
    const Value combined = instr.op == Op::shuffle ? theirs : b.alu(instr.reduction(), total, theirs);
    const auto without_lowest = [&](Value bits) { return b.iand(bits, b.iadd(bits, b.u32(~0U))); };
    const Value next[] = {without_lowest(low), b.bcsel(b.ine(low, b.u32(0)), high, without_lowest(high)),
                          b.bcsel(takes_part(b, instr, lane, wanted), combined, total)};
    b.break_if(b.ieq(b.ior(next[0], next[1]), b.u32(0)), {&next[2], 1});
    return b.end_loop(next)[0];
}

} // namespace

void lower_subgroups(Context& context) {
    const nir::OpSet ops = {Op::elect,   Op::vote_any, Op::vote_all,       Op::read_first_lane, Op::read_lane,
                            Op::shuffle, Op::reduce,   Op::inclusive_scan, Op::exclusive_scan};
    nir::lower_instructions(context.shader, ops, [](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        const Value first = sources.empty() ? Value{} : sources[0];
        const Value second = sources.size() < 2 ? Value{} : sources[1];
        switch (instr.op) {
        case Op::elect: return std::optional(b.elect());
        case Op::vote_any: return std::optional(any_lane(b, first));
        case Op::vote_all: return std::optional(b.inot(any_lane(b, b.inot(first))));
        case Op::read_first_lane: return std::optional(read_where(b, first, b.boolean(true)));
        case Op::read_lane: return std::optional(read_where(b, first, b.ieq(lane_index(b), second)));
        default: return std::optional(visit_lanes(b, instr, first, second));
        }
    });
}

} // namespace tepui::ir3
