// Subgroup operations. nir has a few on scalars, and the others are built from those. Booleans go through votes or
// 32-bit integers, and 64-bit values move as two halves, so a back end meets neither.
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
        return move_between_lanes(Op::shuffle, number(4), b.alu(op, b.load_subgroup_invocation(), operand));
    };
    switch (opcode()) {
    case SpvOpGroupNonUniformElect: return b.elect();
    case SpvOpGroupNonUniformAll: return b.vote_all(number(4, 1, 1));
    case SpvOpGroupNonUniformAny: return b.vote_any(number(4, 1, 1));
    case SpvOpGroupNonUniformAllEqual: {
        b.alu_flags |= nir::flag::exact;
        const Value first = move_between_lanes(Op::read_first_lane, number(4));
        const Value equal = b.alu(type_of(4).base == BaseType::Float ? Op::feq : Op::ieq, number(4), first);
        return b.vote_all(reduce_components(Op::iand, equal));
    }
    case SpvOpGroupNonUniformBroadcast: return move_between_lanes(Op::read_lane, number(4), number32(5));
    case SpvOpGroupNonUniformBroadcastFirst: return move_between_lanes(Op::read_first_lane, number(4));
    case SpvOpGroupNonUniformShuffle: return move_between_lanes(Op::shuffle, number(4), number32(5));
    case SpvOpGroupNonUniformShuffleXor: return shuffle_by(Op::ixor, number32(5));
    case SpvOpGroupNonUniformShuffleUp: return shuffle_by(Op::isub, number32(5));
    case SpvOpGroupNonUniformShuffleDown: return shuffle_by(Op::iadd, number32(5));
    case SpvOpGroupNonUniformQuadSwap: return shuffle_by(Op::ixor, b.u32((uint32_t(constant_at(5)) + 1) & 3));
    case SpvOpGroupNonUniformQuadBroadcast: {
        const Value index = number32(5), lane = b.load_subgroup_invocation();
        return move_between_lanes(Op::shuffle, number(4), b.ior(b.iand(lane, b.u32(~3U)), index));
    }
    default: return ballot_operation();
    }
}

Value Reader::ballot_operation() {
    auto bit_of = [&](Value lane) {
        const Value word = extract_component(number(4, 4, 32), b.ushr(lane, b.u32(5)));
        const Value shifted = b.ushr(word, lane);
        const Value bit = b.iand(shifted, b.u32(1));
        return b.ine(bit, b.u32(0));
    };
    switch (opcode()) {
    case SpvOpGroupNonUniformBallot: return b.ballot(number(4, 1, 1));
    case SpvOpGroupNonUniformInverseBallot: return bit_of(b.load_subgroup_invocation());
    case SpvOpGroupNonUniformBallotBitExtract: return bit_of(number32(5));
    case SpvOpGroupNonUniformBallotBitCount: {
        require(word(4) <= SpvGroupOperationExclusiveScan, "the group operation is unknown");
        Value end = word(4) == SpvGroupOperationReduce ? b.load_subgroup_size() : b.load_subgroup_invocation();
        if (word(4) == SpvGroupOperationInclusiveScan)
            end = b.iadd(end, b.u32(1));
        return reduce_components(Op::iadd, b.bit_count(b.iand(number(5, 4, 32), lanes_below(end))));
    }
    default: {
        const bool lowest = opcode() == SpvOpGroupNonUniformBallotFindLSB;
        const Value ballot = b.iand(number(4, 4, 32), lanes_below(b.load_subgroup_size()));
        // A word without bits gives -1, which loses both comparisons.
        const Value positions = for_each_component(ballot, [&](Value bits, unsigned word) {
            const Value position = lowest ? b.find_lsb(bits) : b.ufind_msb(bits);
            return b.ior(position, b.u32(32 * word));
        });
        return reduce_components(lowest ? Op::umin : Op::imax, positions);
    }
    }
}

Value Reader::reduction(Op op) {
    const uint32_t operation = word(4);
    require(operation <= SpvGroupOperationClusteredReduce, "the group operation is unknown");
    const uint64_t cluster = operation == SpvGroupOperationClusteredReduce ? constant_at(6) : 0;
    require(operation != SpvGroupOperationClusteredReduce || (std::has_single_bit(cluster) && cluster <= 128),
            "the cluster size is not a power of two up to 128");
    return for_each_component(alu_operand(op, 0, 5, type_of(5).bit_size), [&](Value value, unsigned) {
        const bool is_boolean = b.bit_size(value) == 1;
        if (is_boolean && operation == SpvGroupOperationReduce && op != Op::ixor)
            return op == Op::iand ? b.vote_all(value) : b.vote_any(value);
        value = is_boolean ? b.b2i(value) : value;
        const unsigned bits = b.bit_size(value);
        if (operation == SpvGroupOperationInclusiveScan)
            value = b.inclusive_scan(1, bits, value, op);
        else if (operation == SpvGroupOperationExclusiveScan)
            value = b.exclusive_scan(1, bits, value, op);
        else if (cluster != 1)
            value = b.reduce(1, bits, value, op, uint32_t(cluster));
        return is_boolean ? b.ine(value, b.u32(0)) : value;
    });
}

Value Reader::move_between_lanes(Op op, Value vector, Value lane) {
    auto move = [&](Value word) {
        return lane ? b.intrinsic(op, 1, 32, {word, lane}) : b.intrinsic(op, 1, 32, {word});
    };
    return for_each_component(vector, [&](Value value, unsigned) {
        const unsigned bits = b.bit_size(value);
        if (bits == 64) {
            const Value low = move(b.unpack_64_low(value));
            return b.pack_64(low, move(b.unpack_64_high(value)));
        }
        const Value moved = move(bits == 1 ? b.b2i(value) : b.u2u(value, 32));
        return bits == 1 ? b.ine(moved, b.u32(0)) : b.u2u(moved, bits);
    });
}

} // namespace tepui::spirv
