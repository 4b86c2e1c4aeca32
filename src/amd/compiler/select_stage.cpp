// Selects the code that surrounds a graphics shader's own.
//
// A fragment shader needs whole-quad mode and its final exports. Vertex and geometry shaders run as a primitive shader
// of NGG (next-generation geometry), in subgroups whose threads each have a vertex, a primitive or both. The shader
// itself must turn the right lanes on for each, and ask for room before it exports.
#include <algorithm>
#include <utility>

#include "amd/compiler/selector.h"

namespace tepui::rdna {

void Selector::select_fragment_shader(const nir::Shader& shader) {
    if (shader.ops.has(NirOp::load_interpolated))
        e_.emit(Op::s_mov_b32, {special(m0)}, {e_.argument(arguments_.primitive_mask)});
    masks_.track_live_lanes();
    if (std::any_of(shader.instrs.begin(), shader.instrs.end(), reads_helper_lanes))
        masks_.enter_whole_quads();
    select_shader(shader);
    if (!e_.flow.wave_goes_on())
        return;
    result_.color_outputs = exports_.size();
    for (Export& entry : exports_)
        if (entry.compressed && entry.target < MrtZ)
            compress_color(entry);
    masks_.keep_only_live_lanes();
    // A pixel wave must export something, and only the null export may have no active lane.
    if (exports_.empty())
        exports_.push_back({NullTarget});
    else
        masks_.need_lanes();
    emit_exports();
}

// If there are no parameters, pixel waves may start at the last position export. They must see what has been stored.
void Selector::finish_stores() {
    if (std::exchange(has_stored_, false) && launch_.parameters == 0)
        e_.emit(Fence, {}, {}, {.imm = FenceMemory});
}

// The first wave of a subgroup must send this once, before any export.
void Selector::request_export_space(Operand vertices, Operand primitives) {
    const Operand shifted = e_.salu(Op::s_lshl_b32, primitives, imm(12));
    e_.emit(Op::s_or_b32, {special(m0)}, {shifted, vertices});
    e_.emit(Op::s_sendmsg, {}, {}, {.imm = message_gs_alloc_req});
}

// A mask of the first `count` lanes. s_bfm cannot make a full mask, but the width of s_bfe has one more bit.
Operand Selector::lowest_lanes(Operand count) {
    const Operand width = e_.shared(Op::s_lshl_b32, count, imm(16)), lanes = e_.new_mask();
    e_.emit(for_masks(Op::s_bfe_u32, e_.wave_size), {lanes}, {imm(-1), width});
    return lanes;
}

// The lanes that have a vertex (shift 0) or a primitive (shift 8).
Operand Selector::lanes_in_wave_info(unsigned shift) {
    return lowest_lanes(e_.shared(Op::s_bfe_u32, e_.argument(arguments_.wave_info), bit_field(shift, 8)));
}

// Selects a part and its exports under a mask. A wave that has none of those lanes jumps over it.
void Selector::select_for_lanes(const nir::Shader& part, Operand lanes) {
    masks_.begin_divergent_if(lanes, {.skip_then = true});
    loads_.begin_region();
    select_shader(part);
    if (!exports_.empty())
        finish_stores();
    emit_exports();
    loads_.end_region();
    masks_.begin_else();
    masks_.end_if();
}

// A subgroup is one wave, and its primitives pass through unchanged.
void Selector::select_vertex_shader(const nir::Shader& shader) {
    masks_.enable_all_lanes();
    const Operand wave_info = e_.argument(arguments_.wave_info);
    const Operand vertices = e_.shared(Op::s_bfe_u32, wave_info, bit_field(0, 8));
    request_export_space(vertices, e_.shared(Op::s_bfe_u32, wave_info, bit_field(8, 8)));
    masks_.begin_divergent_if(lanes_in_wave_info(8), {.skip_then = true});
    exports_.push_back({PrimitiveTarget, {e_.argument(vgpr(primitive_vgpr::primitive))}});
    if (launch_.exports_primitive_id)
        exports_.push_back({Param0 + launch_.parameters, {e_.argument(vgpr(primitive_vgpr::primitive_id))}});
    emit_exports();
    masks_.begin_else();
    masks_.end_if();
    select_for_lanes(shader, lanes_in_wave_info(0));
}

// The parts hand their results on through LDS, so the subgroup's waves meet at a barrier between them.
void Selector::select_geometry_shader(std::span<const nir::Shader> parts) {
    auto meet = [&] { e_.emit(Fence, {}, {}, {.imm = FenceBarrier | FenceLds}); };
    masks_.enable_all_lanes();
    select_shader(parts[ClearPart]);
    select_for_lanes(parts[VertexPart], lanes_in_wave_info(0));
    meet();
    select_for_lanes(parts[GeometryMainPart], lanes_in_wave_info(8));
    finish_stores(); // before the barrier, since another wave may export
    meet();

    const Operand counter = e_.b.value(Vgpr);
    e_.emit(Op::ds_read_b32, {counter}, {e_.to_vgpr(imm(vertex_counter_address))});
    const Operand vertices = e_.to_sgpr(counter);
    const Operand inputs = e_.salu(Op::s_bfe_u32, e_.argument(arguments_.subgroup_info), bit_field(22, 9));
    // With no vertex there may be no primitive either, not even a null one.
    const Operand each = e_.salu(Op::s_mul_i32, e_.salu(Op::s_min_u32, vertices, imm(1)), imm(launch_.amplification));
    const Operand primitives = e_.salu(Op::s_mul_i32, inputs, each), wave = wave_index();
    e_.b.begin_group();
    emit_test({Op::s_cmp_eq_u32, wave, imm(0)});
    e_.branch(Op::s_cbranch_scc0);
    e_.b.end_group();
    masks_.begin_uniform_if();
    request_export_space(vertices, primitives);
    masks_.begin_else();
    masks_.end_if();
    select_for_lanes(parts[PrimitiveExportPart], e_.valu(Op::v_cmp_gt_u32, {primitives, thread_index()}));
    select_for_lanes(parts[VertexExportPart], e_.valu(Op::v_cmp_gt_u32, {vertices, thread_index()}));
}

} // namespace tepui::rdna
