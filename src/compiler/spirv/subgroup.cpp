// Subgroup operations. nir has a few on scalars, and the others are built from those.
//
// Besides Vulkan 1.1's instructions there are three older families that mean the same: those of SPV_KHR_shader_ballot
// and SPV_KHR_subgroup_vote, which have no scope operand, the Groups capability's, and SPV_AMD_shader_ballot's.
#include <bit>

#include "compiler/spirv/newer_enums.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

// The opcode that a reduction or scan combines with, or nop for any other instruction.
Op reduction_of(uint32_t opcode) {
    constexpr Op current[] = {Op::iadd, Op::fadd, Op::imul, Op::fmul, Op::imin, Op::umin, Op::fmin, Op::imax,
                              Op::umax, Op::fmax, Op::iand, Op::ior,  Op::ixor, Op::iand, Op::ior,  Op::ixor};
    constexpr Op older[] = {Op::iadd, Op::fadd, Op::fmin, Op::umin, Op::imin, Op::fmax, Op::umax, Op::imax};
    if (opcode >= SpvOpGroupNonUniformIAdd && opcode <= SpvOpGroupNonUniformLogicalXor)
        return current[opcode - SpvOpGroupNonUniformIAdd];
    if (opcode >= SpvOpGroupIAdd && opcode <= SpvOpGroupSMax)
        return older[opcode - SpvOpGroupIAdd];
    if (opcode >= SpvOpGroupIAddNonUniformAMD && opcode <= SpvOpGroupSMaxNonUniformAMD)
        return older[opcode - SpvOpGroupIAddNonUniformAMD];
    return Op::nop;
}

struct SubgroupForm {
    uint32_t opcode; // the newest instruction with the same meaning
    ShaderFeature feature;
    bool has_scope = true;
};

std::optional<SubgroupForm> subgroup_form(uint32_t opcode) {
    using enum ShaderFeature;
    switch (opcode) {
    case SpvOpSubgroupAllKHR: return {{SpvOpGroupNonUniformAll, SubgroupVote, false}};
    case SpvOpSubgroupAnyKHR: return {{SpvOpGroupNonUniformAny, SubgroupVote, false}};
    case SpvOpSubgroupAllEqualKHR: return {{SpvOpGroupNonUniformAllEqual, SubgroupVote, false}};
    case SpvOpSubgroupBallotKHR: return {{SpvOpGroupNonUniformBallot, SubgroupBallot, false}};
    case SpvOpSubgroupFirstInvocationKHR: return {{SpvOpGroupNonUniformBroadcastFirst, SubgroupBallot, false}};
    case SpvOpSubgroupReadInvocationKHR: return {{SpvOpGroupNonUniformBroadcast, SubgroupBallot, false}};
    case SpvOpGroupAll: return {{SpvOpGroupNonUniformAll, SubgroupVote}};
    case SpvOpGroupAny: return {{SpvOpGroupNonUniformAny, SubgroupVote}};
    case SpvOpGroupBroadcast: return {{SpvOpGroupNonUniformBroadcast, SubgroupBallot}};
    case SpvOpGroupNonUniformRotateKHR: return {{opcode, SubgroupRotate}};
    case SpvOpGroupNonUniformQuadBroadcast:
    case SpvOpGroupNonUniformQuadSwap: return {{opcode, SubgroupQuad}};
    case newer::op_quad_all:
    case newer::op_quad_any: return {{opcode, SubgroupQuad, false}};
    default: break;
    }
    if (reduction_of(opcode) != Op::nop)
        return {{opcode, SubgroupArithmetic}};
    if (opcode < SpvOpGroupNonUniformElect || opcode > SpvOpGroupNonUniformShuffleDown)
        return std::nullopt;
    return {{opcode, opcode <= SpvOpGroupNonUniformAllEqual ? SubgroupVote
                     : opcode < SpvOpGroupNonUniformShuffle ? SubgroupBallot
                                                            : SubgroupShuffle}};
}

} // namespace

bool Reader::read_subgroup() {
    const std::optional<SubgroupForm> form = subgroup_form(opcode());
    if (!form)
        return false;
    require(!form->has_scope || constant_at(3) == SpvScopeSubgroup, "the scope is not Subgroup");
    begin_subgroup_operation(form->feature);
    const Op combines = reduction_of(opcode());
    set_number(combines != Op::nop ? reduction(combines) : subgroup_operation(form->opcode, form->has_scope ? 4 : 3));
    return true;
}

void Reader::begin_subgroup_operation(ShaderFeature feature) {
    if (entry_.stage != Stage::Compute)
        need(entry_.stage == Stage::Fragment ? ShaderFeature::FragmentSubgroups : ShaderFeature::VertexSubgroups);
    if (opcode() != SpvOpGroupNonUniformElect)
        need(feature);
    b.alu_flags &= ~nir::flag::relaxed;
}

// `first` is the position of the first operand after the scope.
Value Reader::subgroup_operation(uint32_t operation, uint32_t first) {
    auto shuffle_by = [&](Op op, Value operand) {
        return move_between_lanes(b, Op::shuffle, number(first), b.alu(op, b.load_subgroup_invocation(), operand));
    };
    switch (operation) {
    case SpvOpGroupNonUniformElect: return b.elect();
    case SpvOpGroupNonUniformAll: return b.vote_all(number(first, 1, 1));
    case SpvOpGroupNonUniformAny: return b.vote_any(number(first, 1, 1));
    case SpvOpGroupNonUniformAllEqual: {
        b.alu_flags |= nir::flag::exact;
        const Value other = move_between_lanes(b, Op::read_first_lane, number(first));
        const Value equal = b.alu(type_of(first).base == BaseType::Float ? Op::feq : Op::ieq, number(first), other);
        return b.vote_all(reduce_components(b, Op::iand, equal));
    }
    case SpvOpGroupNonUniformBallot: return b.ballot(number(first, 1, 1));
    case SpvOpGroupNonUniformBroadcast: return move_between_lanes(b, Op::read_lane, number(first), number32(first + 1));
    case SpvOpGroupNonUniformBroadcastFirst: return move_between_lanes(b, Op::read_first_lane, number(first));
    case SpvOpGroupNonUniformShuffle: return move_between_lanes(b, Op::shuffle, number(4), number32(5));
    case SpvOpGroupNonUniformShuffleXor: return shuffle_by(Op::ixor, number32(5));
    case SpvOpGroupNonUniformShuffleUp: return shuffle_by(Op::isub, number32(5));
    case SpvOpGroupNonUniformShuffleDown: return shuffle_by(Op::iadd, number32(5));
    case SpvOpGroupNonUniformRotateKHR: return rotate_lanes();
    case SpvOpGroupNonUniformQuadSwap: return shuffle_by(Op::ixor, b.u32((uint32_t(constant_at(5)) + 1) & 3));
    case SpvOpGroupNonUniformQuadBroadcast: {
        const Value index = number32(5), lane = b.load_subgroup_invocation();
        return move_between_lanes(b, Op::shuffle, number(4), b.ior(b.iand(lane, b.u32(~3U)), index));
    }
    case newer::op_quad_all: return combine_lanes(b, Op::reduce, Op::iand, number(first, 1, 1), 4);
    case newer::op_quad_any: return combine_lanes(b, Op::reduce, Op::ior, number(first, 1, 1), 4);
    default: return ballot_operation();
    }
}

uint32_t Reader::cluster_size(uint32_t operand) {
    const uint64_t size = constant_at(operand);
    require(std::has_single_bit(size) && size <= 128, "the cluster size is not a power of two up to 128");
    return uint32_t(size);
}

Value Reader::rotate_lanes() {
    const Value size = count_ > 6 ? b.u32(cluster_size(6)) : b.load_subgroup_size();
    const Value mask = b.isub(size, b.u32(1)), lane = b.load_subgroup_invocation();
    const Value within = b.iand(b.iadd(lane, number32(5)), mask);
    return move_between_lanes(b, Op::shuffle, number(4), b.ior(b.iand(lane, b.inot(mask)), within));
}

Value Reader::ballot_operation() {
    switch (opcode()) {
    case SpvOpGroupNonUniformInverseBallot: return has_lane(b, number(4, 4, 32), b.load_subgroup_invocation());
    case SpvOpGroupNonUniformBallotBitExtract: return has_lane(b, number(4, 4, 32), number32(5));
    case SpvOpGroupNonUniformBallotBitCount: {
        require(word(4) <= SpvGroupOperationExclusiveScan, "the group operation is unknown");
        Value end = word(4) == SpvGroupOperationReduce ? b.load_subgroup_size() : b.load_subgroup_invocation();
        if (word(4) == SpvGroupOperationInclusiveScan)
            end = b.iadd(end, b.u32(1));
        return to_result_size(count_lanes(b, number(5, 4, 32), end));
    }
    default: return to_result_size(find_lane(b, number(4, 4, 32), opcode() == SpvOpGroupNonUniformBallotFindLSB));
    }
}

Value Reader::reduction(Op op) {
    const uint32_t operation = word(4);
    require(operation <= SpvGroupOperationClusteredReduce, "the group operation is unknown");
    const uint32_t cluster = operation == SpvGroupOperationClusteredReduce ? cluster_size(6) : 0;
    const Op kind = operation == SpvGroupOperationInclusiveScan   ? Op::inclusive_scan
                    : operation == SpvGroupOperationExclusiveScan ? Op::exclusive_scan
                                                                  : Op::reduce;
    return combine_lanes(b, kind, op, alu_operand(op, 0, 5, type_of(5).bit_size), cluster);
}

} // namespace tepui::spirv
