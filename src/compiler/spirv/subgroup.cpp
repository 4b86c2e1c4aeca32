// Subgroup operations. nir has a few on scalars, and the others are built from those.
#include <bit>

#include "compiler/spirv/reader.h"

namespace tepui::spirv {

bool Reader::read_subgroup() {
    if (opcode() < SpvOpGroupNonUniformElect || opcode() > SpvOpGroupNonUniformQuadSwap)
        return false;
    require(constant_at(3) == SpvScopeSubgroup, "the scope is not Subgroup");
    b.alu_flags &= ~nir::flag::relaxed;
    set_number(subgroup_operation());
    return true;
}

Value Reader::subgroup_operation() {
    constexpr Op reductions[] = {Op::iadd, Op::fadd, Op::imul, Op::fmul, Op::imin, Op::umin, Op::fmin, Op::imax,
                                 Op::umax, Op::fmax, Op::iand, Op::ior,  Op::ixor, Op::iand, Op::ior,  Op::ixor};
    if (opcode() >= SpvOpGroupNonUniformIAdd && opcode() <= SpvOpGroupNonUniformLogicalXor)
        return reduction(reductions[opcode() - SpvOpGroupNonUniformIAdd]);
    auto shuffle_by = [&](Op op, Value operand) {
        return move_between_lanes(b, Op::shuffle, number(4), b.alu(op, b.load_subgroup_invocation(), operand));
    };
    switch (opcode()) {
    case SpvOpGroupNonUniformElect: return b.elect();
    case SpvOpGroupNonUniformAll: return b.vote_all(number(4, 1, 1));
    case SpvOpGroupNonUniformAny: return b.vote_any(number(4, 1, 1));
    case SpvOpGroupNonUniformAllEqual: {
        b.alu_flags |= nir::flag::exact;
        const Value first = move_between_lanes(b, Op::read_first_lane, number(4));
        const Value equal = b.alu(type_of(4).base == BaseType::Float ? Op::feq : Op::ieq, number(4), first);
        return b.vote_all(reduce_components(b, Op::iand, equal));
    }
    case SpvOpGroupNonUniformBroadcast: return move_between_lanes(b, Op::read_lane, number(4), number32(5));
    case SpvOpGroupNonUniformBroadcastFirst: return move_between_lanes(b, Op::read_first_lane, number(4));
    case SpvOpGroupNonUniformShuffle: return move_between_lanes(b, Op::shuffle, number(4), number32(5));
    case SpvOpGroupNonUniformShuffleXor: return shuffle_by(Op::ixor, number32(5));
    case SpvOpGroupNonUniformShuffleUp: return shuffle_by(Op::isub, number32(5));
    case SpvOpGroupNonUniformShuffleDown: return shuffle_by(Op::iadd, number32(5));
    case SpvOpGroupNonUniformQuadSwap: return shuffle_by(Op::ixor, b.u32((uint32_t(constant_at(5)) + 1) & 3));
    case SpvOpGroupNonUniformQuadBroadcast: {
        const Value index = number32(5), lane = b.load_subgroup_invocation();
        return move_between_lanes(b, Op::shuffle, number(4), b.ior(b.iand(lane, b.u32(~3U)), index));
    }
    default: return ballot_operation();
    }
}

Value Reader::ballot_operation() {
    switch (opcode()) {
    case SpvOpGroupNonUniformBallot: return b.ballot(number(4, 1, 1));
    case SpvOpGroupNonUniformInverseBallot: return has_lane(b, number(4, 4, 32), b.load_subgroup_invocation());
    case SpvOpGroupNonUniformBallotBitExtract: return has_lane(b, number(4, 4, 32), number32(5));
    case SpvOpGroupNonUniformBallotBitCount: {
        require(word(4) <= SpvGroupOperationExclusiveScan, "the group operation is unknown");
        Value end = word(4) == SpvGroupOperationReduce ? b.load_subgroup_size() : b.load_subgroup_invocation();
        if (word(4) == SpvGroupOperationInclusiveScan)
            end = b.iadd(end, b.u32(1));
        return count_lanes(b, number(5, 4, 32), end);
    }
    default: return find_lane(b, number(4, 4, 32), opcode() == SpvOpGroupNonUniformBallotFindLSB);
    }
}

Value Reader::reduction(Op op) {
    const uint32_t operation = word(4);
    require(operation <= SpvGroupOperationClusteredReduce, "the group operation is unknown");
    const uint64_t cluster = operation == SpvGroupOperationClusteredReduce ? constant_at(6) : 0;
    require(operation != SpvGroupOperationClusteredReduce || (std::has_single_bit(cluster) && cluster <= 128),
            "the cluster size is not a power of two up to 128");
    const Op kind = operation == SpvGroupOperationInclusiveScan   ? Op::inclusive_scan
                    : operation == SpvGroupOperationExclusiveScan ? Op::exclusive_scan
                                                                  : Op::reduce;
    return combine_lanes(b, kind, op, alu_operand(op, 0, 5, type_of(5).bit_size), uint32_t(cluster));
}

} // namespace tepui::spirv
