// Sends each intrinsic to the file that knows it, and deals with the small groups itself: system values, derivatives,
// discards and subgroups.
#include "mesa/import/walk.h"

namespace tepui::mesa {
namespace {

struct SystemValue {
    nir_intrinsic_op intrinsic;
    Op op;
    unsigned components = 1;
    unsigned bit_size = 32;
};
constexpr SystemValue system_values[] = {
    {nir_intrinsic_load_vertex_id, Op::load_vertex_id},
    {nir_intrinsic_load_base_vertex, Op::load_base_vertex},
    {nir_intrinsic_load_base_instance, Op::load_base_instance},
    {nir_intrinsic_load_draw_id, Op::load_draw_id},
    {nir_intrinsic_load_primitive_id, Op::load_primitive_id},
    {nir_intrinsic_load_invocation_id, Op::load_invocation_id},
    {nir_intrinsic_load_frag_coord, Op::load_frag_coord, 4},
    {nir_intrinsic_load_front_face, Op::load_front_facing, 1, 1},
    {nir_intrinsic_load_point_coord, Op::load_point_coord, 2},
    {nir_intrinsic_load_line_coord, Op::load_line_coord},
    {nir_intrinsic_load_sample_id, Op::load_sample_id},
    {nir_intrinsic_load_sample_pos, Op::load_sample_pos, 2},
    {nir_intrinsic_load_sample_mask_in, Op::load_sample_mask_in},
    {nir_intrinsic_load_helper_invocation, Op::is_helper, 1, 1},
    {nir_intrinsic_is_helper_invocation, Op::is_helper, 1, 1},
    {nir_intrinsic_load_local_invocation_id, Op::load_local_invocation_id, 3},
    {nir_intrinsic_load_local_invocation_index, Op::load_local_invocation_index},
    {nir_intrinsic_load_workgroup_id, Op::load_workgroup_id, 3},
    {nir_intrinsic_load_num_workgroups, Op::load_num_workgroups, 3},
    {nir_intrinsic_load_subgroup_invocation, Op::load_subgroup_invocation},
    {nir_intrinsic_load_subgroup_size, Op::load_subgroup_size},
    {nir_intrinsic_load_subgroup_id, Op::load_subgroup_id},
    {nir_intrinsic_load_num_subgroups, Op::load_num_subgroups},
    {nir_intrinsic_elect, Op::elect, 1, 1},
    {nir_intrinsic_shader_clock, Op::read_clock, 2},
};

} // namespace

void Importer::Walk::import_intrinsic(const nir_intrinsic_instr& intrinsic) {
    if (import_io(intrinsic) || import_variable_access(intrinsic) || import_memory_access(intrinsic) ||
        import_image_access(intrinsic))
        return;
    const auto condition = [&] { return resize(operand(intrinsic, 0), BaseType::Bool, 1); };
    const auto derive = [&](Op op) { define(intrinsic.def, b.derivative(op, operand(intrinsic, 0))); };
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_nop: return;
    // The parameter and the values of a probe shader; see direct.h.
    case nir_intrinsic_load_preamble: return define(intrinsic.def, b.load_const_file({}, 0));
    case nir_intrinsic_store_preamble:
        b.store_const_file(operand(intrinsic, 0), nir_intrinsic_base(&intrinsic));
        return;
    case nir_intrinsic_barrier: return import_barrier(intrinsic);
    case nir_intrinsic_terminate: b.terminate_if(b.boolean(true)); return;
    case nir_intrinsic_terminate_if: b.terminate_if(condition()); return;
    case nir_intrinsic_demote: b.demote_if(b.boolean(true)); return;
    case nir_intrinsic_demote_if: b.demote_if(condition()); return;
    case nir_intrinsic_emit_vertex: b.emit_vertex(nir_intrinsic_stream_id(&intrinsic)); return;
    case nir_intrinsic_end_primitive: b.end_primitive(nir_intrinsic_stream_id(&intrinsic)); return;
    case nir_intrinsic_ddx:
    case nir_intrinsic_ddx_coarse: return derive(Op::ddx);
    case nir_intrinsic_ddy:
    case nir_intrinsic_ddy_coarse: return derive(Op::ddy);
    case nir_intrinsic_ddx_fine: return derive(Op::ddx_fine);
    case nir_intrinsic_ddy_fine: return derive(Op::ddy_fine);
    case nir_intrinsic_get_ssbo_size:
    case nir_intrinsic_get_ubo_size: {
        const bool is_storage = intrinsic.intrinsic == nir_intrinsic_get_ssbo_size;
        const Binding buffer =
            bind_buffer(is_storage ? ResourceKind::StorageBuffer : ResourceKind::UniformBuffer, operand(intrinsic, 0));
        return define(intrinsic.def, b.intrinsic(is_storage ? Op::ssbo_size : Op::ubo_size, 1, 32, {buffer.index},
                                                 {buffer.resource}, access_flags(intrinsic, Op::ssbo_size)));
    }
    default: break;
    }
    Value result = system_value(intrinsic);
    result = result ? result : subgroup_operation(intrinsic);
    result = result ? result : ballot_operation(intrinsic);
    if (!result)
        refuse("the intrinsic {}", nir_intrinsic_infos[intrinsic.intrinsic].name);
    define(intrinsic.def, resize(result, BaseType::Uint, intrinsic.def.bit_size));
}

Value Importer::Walk::workgroup_size() {
    if (source_.info.workgroup_size_variable)
        refuse("a workgroup whose size is set at dispatch");
    const std::array<uint32_t, 3>& size = shader_.interface.workgroup_size;
    return b.vec({b.u32(size[0]), b.u32(size[1]), b.u32(size[2])});
}

// This and the next two give an absent value for an intrinsic of another group.
Value Importer::Walk::system_value(const nir_intrinsic_instr& intrinsic) {
    for (const SystemValue& row : system_values)
        if (row.intrinsic == intrinsic.intrinsic)
            return b.intrinsic(row.op, row.components, row.bit_size, {});
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_load_instance_id: return b.load_instance_id(1);
    case nir_intrinsic_load_front_face_fsign: {
        const Value is_front = b.load_front_facing(), one = b.f32(1);
        return b.bcsel(is_front, one, b.f32(-1));
    }
    case nir_intrinsic_load_workgroup_size: return workgroup_size();
    case nir_intrinsic_load_global_invocation_id: {
        const Value group = b.load_workgroup_id(), first = b.imul(group, workgroup_size());
        return b.iadd(first, b.load_local_invocation_id());
    }
    default: return {};
    }
}

Value Importer::Walk::subgroup_operation(const nir_intrinsic_instr& intrinsic) {
    const auto data = [&] { return operand(intrinsic, 0); };
    const auto lane = [&] { return resize(operand(intrinsic, 1), BaseType::Uint, 32); };
    const auto move = [&](Op op, Value from) { return nir::move_between_lanes(b, op, data(), from); };
    const auto shuffle = [&](Value from) { return move(Op::shuffle, from); };
    const auto shuffle_by = [&](Op op, Value amount) {
        return shuffle(b.alu(op, b.load_subgroup_invocation(), amount));
    };
    // The lane `position` places into this lane's group of `size`.
    const auto in_cluster = [&](Value size, Value position) {
        const Value first_mask = b.ineg(size), first = b.iand(b.load_subgroup_invocation(), first_mask);
        return b.ior(first, b.iand(position, b.inot(first_mask)));
    };
    const auto combine = [&](Op kind, uint32_t cluster_size) {
        const Op reduction = equivalent_of(nir_op(nir_intrinsic_reduction_op(&intrinsic)));
        if (!nir::info(reduction).has(nir::trait::reduction))
            refuse("a reduction by {}", nir::info(reduction).name);
        return nir::combine_lanes(b, kind, reduction, data(), cluster_size);
    };
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_vote_any: return b.vote_any(resize(data(), BaseType::Bool, 1));
    case nir_intrinsic_vote_all: return b.vote_all(resize(data(), BaseType::Bool, 1));
    case nir_intrinsic_vote_ieq:
    case nir_intrinsic_vote_feq: {
        b.alu_flags |= nir::flag::exact;
        const Value first = nir::move_between_lanes(b, Op::read_first_lane, data());
        const Value equal = b.alu(intrinsic.intrinsic == nir_intrinsic_vote_feq ? Op::feq : Op::ieq, data(), first);
        return b.vote_all(nir::reduce_components(b, Op::iand, equal));
    }
    case nir_intrinsic_read_first_invocation:
    case nir_intrinsic_as_uniform: return nir::move_between_lanes(b, Op::read_first_lane, data());
    case nir_intrinsic_first_invocation: return b.read_first_lane(1, 32, b.load_subgroup_invocation());
    case nir_intrinsic_read_invocation: return move(Op::read_lane, lane());
    case nir_intrinsic_shuffle: return shuffle(lane());
    case nir_intrinsic_shuffle_xor: return shuffle_by(Op::ixor, lane());
    case nir_intrinsic_shuffle_up: return shuffle_by(Op::isub, lane());
    case nir_intrinsic_shuffle_down: return shuffle_by(Op::iadd, lane());
    case nir_intrinsic_quad_swap_horizontal: return shuffle_by(Op::ixor, b.u32(1));
    case nir_intrinsic_quad_swap_vertical: return shuffle_by(Op::ixor, b.u32(2));
    case nir_intrinsic_quad_swap_diagonal: return shuffle_by(Op::ixor, b.u32(3));
    case nir_intrinsic_quad_broadcast: {
        const Value position = lane();
        return shuffle(in_cluster(b.u32(4), position));
    }
    case nir_intrinsic_rotate: {
        const uint32_t cluster = nir_intrinsic_cluster_size(&intrinsic);
        const Value amount = lane(), position = b.iadd(b.load_subgroup_invocation(), amount);
        return shuffle(in_cluster(cluster != 0 ? b.u32(cluster) : b.load_subgroup_size(), position));
    }
    case nir_intrinsic_reduce: return combine(Op::reduce, nir_intrinsic_cluster_size(&intrinsic));
    case nir_intrinsic_inclusive_scan: return combine(Op::inclusive_scan, 0);
    case nir_intrinsic_exclusive_scan: return combine(Op::exclusive_scan, 0);
    default: return {};
    }
}

// Mesa's ballots have whatever shape the source language or the driver likes, and nir's have four words.
Value Importer::Walk::ballot_operation(const nir_intrinsic_instr& intrinsic) {
    const auto given = [&] {
        Scalars words;
        words.append(operand(intrinsic, 0));
        words = reinterpret(words, 32);
        while (words.size() < 4)
            words.push_back(b.u32(0));
        return b.vec(Values(words).first(4));
    };
    const auto as_wanted = [&](Value ballot) {
        Scalars words;
        words.append(ballot);
        return b.vec(reinterpret(words, intrinsic.def.bit_size));
    };
    // The lanes before the one that is `distance` after this.
    const auto below = [&](uint32_t distance) {
        const Value lane = b.load_subgroup_invocation();
        return nir::lanes_below(b, b.iadd(lane, b.u32(distance)));
    };
    const auto without = [&](Value lanes, uint32_t distance) {
        return as_wanted(b.iand(lanes, b.inot(below(distance))));
    };
    const auto count = [&](Value end) { return nir::count_lanes(b, given(), end); };
    const auto has = [&](Value lane) { return nir::has_lane(b, given(), lane); };
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_ballot:
    case nir_intrinsic_ballot_relaxed: return as_wanted(b.ballot(resize(operand(intrinsic, 0), BaseType::Bool, 1)));
    case nir_intrinsic_last_invocation: return nir::find_lane(b, b.ballot(b.boolean(true)), false);
    case nir_intrinsic_inverse_ballot: return has(b.load_subgroup_invocation());
    case nir_intrinsic_ballot_bitfield_extract: return has(resize(operand(intrinsic, 1), BaseType::Uint, 32));
    case nir_intrinsic_ballot_bit_count_reduce: return count(b.load_subgroup_size());
    case nir_intrinsic_ballot_bit_count_exclusive: return count(b.load_subgroup_invocation());
    case nir_intrinsic_ballot_bit_count_inclusive: {
        const Value lane = b.load_subgroup_invocation();
        return count(b.iadd(lane, b.u32(1)));
    }
    case nir_intrinsic_ballot_find_lsb: return nir::find_lane(b, given(), true);
    case nir_intrinsic_ballot_find_msb: return nir::find_lane(b, given(), false);
    case nir_intrinsic_load_subgroup_lt_mask: return as_wanted(below(0));
    case nir_intrinsic_load_subgroup_le_mask: return as_wanted(below(1));
    case nir_intrinsic_load_subgroup_eq_mask: return without(below(1), 0);
    case nir_intrinsic_load_subgroup_ge_mask: return without(nir::lanes_below(b, b.load_subgroup_size()), 0);
    case nir_intrinsic_load_subgroup_gt_mask: return without(nir::lanes_below(b, b.load_subgroup_size()), 1);
    default: return {};
    }
}

} // namespace tepui::mesa
