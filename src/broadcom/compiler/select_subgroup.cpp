// Selects the subgroup operations, on devices that have shuffle and ballot. Inactive lanes run these too, so they take
// part with a value that changes nothing.
#include "broadcom/compiler/selector.h"
#include "broadcom/qpu/coding.h"
#include "compiler/nir/form/evaluate.h"

namespace tepui::v3d {

Scalar Selector::in_active_lanes(Scalar value, Scalar otherwise) {
    value = plain(value);
    return is_masked() || terminated_ ? choose(flags_for_running(), value, otherwise) : value_of(in_register(value));
}

// For a fragment shader on a device with no ballot. It picks the first active lane that is no helper.
Scalar Selector::elect() {
    const qpu::Cond active = flags_for_mask();
    const Test has_samples{{qpu::Op::Msf}, qpu::FlagTest::Zero, false};
    const qpu::Cond eligible = active == qpu::Cond::Always ? push(has_samples) : update(active, has_samples);
    return compute(qpu::Op::Neg, compute(eligible == qpu::Cond::IfA ? qpu::Op::Flafirst : qpu::Op::Flnafirst));
}

// Both take log2(16) rounds of shuffles. A reduction is a butterfly, which leaves the total in every lane, and a scan
// is Hillis and Steele's.
Scalar Selector::select_reduction(const nir::Instr& instr) {
    const nir::Op op = instr.reduction();
    const auto combine = [&](Scalar a, Scalar b) {
        return op == nir::Op::imul ? multiply(a, b, false) : compute(direct_operation(op).op, a, b);
    };
    const Scalar identity = constant(uint32_t(nir::reduction_identity(op, 32)));
    Scalar total = in_active_lanes(source(instr, 0), identity);
    const Scalar lane = compute(qpu::Op::Eidx);
    if (instr.op == nir::Op::reduce) {
        const uint32_t cluster = instr.cluster_size() == 0 ? qpu::lane_count : instr.cluster_size();
        for (uint32_t distance = 1; distance < std::min<uint32_t>(cluster, qpu::lane_count); distance *= 2)
            total = combine(total, compute(qpu::Op::Shuffle, total, compute(qpu::Op::Xor, lane, constant(distance))));
        return total;
    }
    const auto from_below = [&](uint32_t distance) {
        const Scalar moved = compute(qpu::Op::Shuffle, total, compute(qpu::Op::Sub, lane, constant(distance)));
        return choose(push({{qpu::Op::Sub, lane, constant(distance)}, qpu::FlagTest::Carry, true}), identity, moved);
    };
    for (uint32_t distance = 1; distance < qpu::lane_count; distance *= 2)
        total = combine(total, from_below(distance));
    return instr.op == nir::Op::exclusive_scan ? from_below(1) : total;
}

bool Selector::select_subgroup(nir::InstrId index, const nir::Instr& instr) {
    if (shader_.stage() == Stage::Fragment && instr.op == nir::Op::elect &&
        qpu::has_op(device_, qpu::Unit::Add, qpu::Op::Flafirst)) {
        result(index) = elect();
        return true;
    }
    const bool has_subgroups = shader_.stage() == Stage::Compute || shader_.stage() == Stage::Fragment;
    if (!has_subgroups || !qpu::has_op(device_, qpu::Unit::Add, qpu::Op::Shuffle))
        return false;
    switch (instr.op) {
    case nir::Op::ballot:
        result(index) = compute(qpu::Op::Ballot, in_active_lanes(source(instr, 0), constant(0)));
        for (unsigned word = 1; word < instr.components; ++word)
            result(index, word) = constant(0);
        return true;
    case nir::Op::read_lane:
    case nir::Op::shuffle: {
        const Scalar value = value_of(in_register(source(instr, 0)));
        result(index) = compute(qpu::Op::Shuffle, value, source(instr, 1));
        return true;
    }
    case nir::Op::reduce:
    case nir::Op::inclusive_scan:
    case nir::Op::exclusive_scan: result(index) = select_reduction(instr); return true;
    default: return false;
    }
}

} // namespace tepui::v3d
