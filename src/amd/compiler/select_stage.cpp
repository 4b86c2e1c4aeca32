// What surrounds a graphics shader's own code: whole-quad mode, NGG's messages and thread masks, and the exports.
#include <algorithm>
#include <utility>

#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

constexpr uint32_t color_target_count = 8, max_parameters = 32, max_distances = 8;

// A fence or an export before the shader's own code needs this number already.
uint32_t parameters_of(const nir::Shader& shader) {
    uint32_t count = 0;
    for (const nir::Instr& instr : shader.instrs)
        if (instr.op == nir::Op::store_output && instr.location() < location::first_builtin)
            count = std::max(count, instr.location() + 1);
    return count;
}

bool writes_floats(const Interface& interface, uint32_t location) {
    return std::all_of(interface.outputs.begin(), interface.outputs.end(), [&](const Varying& output) {
        return output.location != location || output.type == BaseType::Float;
    });
}

uint32_t clip_distances_of(const Interface& interface) {
    uint32_t count = 0;
    for (const Varying& output : interface.outputs)
        if (output.location == location::clip_distance || output.location == location::clip_distance + 1)
            count =
                std::max(count, 4 * (output.location - location::clip_distance) + output.component + output.components);
    return count;
}

} // namespace

void Selector::emit_export(unsigned target, const Channels& channels, Fields fields) {
    std::array<Operand, 4> srcs;
    for (unsigned i = 0; i < 4; ++i) {
        const std::optional<Operand>& channel = channels[i];
        srcs[i] = channel ? e_.to_vgpr(*channel) : special(first_vgpr);
        fields.dmask |= !channel ? 0 : fields.compr ? 3 << 2 * i : 1 << i;
    }
    fields.target = target;
    e_.emit(uint16_t(Op::exp), {}, srcs, fields);
}

void Selector::select_fragment_shader(const nir::Shader& shader) {
    if (shader.ops.has_any({NirOp::load_varying, NirOp::load_varying_centroid, NirOp::load_point_coord}))
        e_.emit(Op::s_mov_b32, {special(m0)}, {system_input(sgpr_inputs_[0], Sgpr)});
    masks_.track_live_lanes();
    if (std::any_of(shader.instrs.begin(), shader.instrs.end(), reads_helper_lanes))
        masks_.enter_whole_quads();
    select_shader(shader);
    if (e_.flow.wave_goes_on())
        export_fragment();
    move_primitive_id_last();
}

void Selector::export_fragment() {
    struct Export {
        unsigned target;
        Channels channels;
        bool packed = false;
    };
    std::vector<Export> exports;
    Channels depth;
    launch_.color_targets = 0;
    for (const auto& [location, channels] : outputs_) {
        if (location == location::depth || location == location::sample_mask) {
            depth[location == location::depth ? 0 : 2] = channels[0];
            continue;
        }
        if (location >= color_target_count)
            fail(ErrorKind::Limit, "gfx1030 has {} colour targets, and this shader needs {}", color_target_count,
                 location + 1);
        // The exports are numbered without gaps.
        exports.push_back({Mrt0 + uint32_t(exports.size()), channels,
                           key_.narrow_color_targets && writes_floats(shader_->interface, location)});
        launch_.color_targets |= 1 << location;
    }
    if (depth[0] || depth[2])
        exports.insert(exports.begin(), {MrtZ, depth});
    result_.color_outputs = exports.size();
    for (Export& entry : exports) {
        const Channels given = std::exchange(entry.channels, entry.packed ? Channels{} : entry.channels);
        for (const std::optional<Operand>& channel : given)
            result_.scalar_colors += entry.packed && channel && channel->type != Vgpr;
        for (unsigned i = 0; entry.packed && i < 4; i += 2)
            if (given[i] || given[i + 1])
                entry.channels[i / 2] = e_.valu(
                    Op::v_cvt_pkrtz_f16_f32, {given[i].value_or(imm(0)), given[i + 1].value_or(imm(0))}, {.epilog = 1});
        // A sample mask without a depth is the third of four 16-bit channels.
        if (entry.target == MrtZ && !entry.channels[0])
            entry = {MrtZ, {std::nullopt, entry.channels[2]}, true};
    }
    masks_.keep_only_live_lanes();
    if (exports.empty())
        exports.push_back({NullTarget});
    else
        masks_.need_lanes();
    for (const Export& entry : exports)
        emit_export(entry.target, entry.channels,
                    {.compr = entry.packed, .done = &entry == &exports.back(), .epilog = 1});
}

// With no parameters, pixel waves start at the last position export, and must see what has been stored.
void Selector::finish_stores() {
    if (std::exchange(has_stored_, false) && launch_.parameters == 0)
        e_.emit(Fence, {}, {}, {.imm = FenceMemory});
}

void Selector::export_positions() {
    std::array<Channels, 4> positions{};
    auto& [position, misc, near_distances, far_distances] = positions;
    const uint32_t clip_count = clip_distances_of(shader_->interface);
    for (const auto& [location, channels] : outputs_) {
        if (location == location::position) {
            position = channels;
        } else if (location == location::point_size && channels[0]) {
            misc[0] = channels[0];
            launch_.misc_outputs |= MiscPointSize;
        } else if (location == location::layer && channels[0]) {
            misc[2] = channels[0];
            launch_.misc_outputs |= MiscLayer;
        } else if (location == location::viewport_index && channels[0]) {
            misc[2] = e_.valu(Op::v_lshl_or_b32, {*channels[0], imm(16), misc[2].value_or(imm(0))});
            launch_.misc_outputs |= MiscViewport;
        }
        for (unsigned i = 0; i < 4 && location >= location::clip_distance && location < location::layer; ++i) {
            const uint32_t index = (location < location::cull_distance ? 0 : clip_count) + 4 * (location % 2) + i;
            if (channels[i] && index >= max_distances)
                fail(ErrorKind::Limit, "gfx1030 has {} clip and cull distances together, and this shader needs {}",
                     max_distances, index + 1);
            if (channels[i])
                positions[2 + index / 4][index % 4] = channels[i];
        }
    }
    for (unsigned i = 0; i < 4; ++i)
        position[i] = position[i].value_or(imm(as_bits(i == 3 ? 1 : 0)));
    auto has_any = [](const Channels& channels) { return channels[0] || channels[1] || channels[2] || channels[3]; };
    launch_.has_misc_export = has_any(misc);
    launch_.distance_exports = has_any(far_distances) ? 2 : has_any(near_distances);
    const unsigned count = 1 + launch_.has_misc_export + launch_.distance_exports;
    for (unsigned i = 0; i < count; ++i)
        emit_export(Pos0 + i, positions[i + (i != 0 && !launch_.has_misc_export)], {.done = i + 1 == count});
}

void Selector::export_vertex() {
    if (const uint32_t needed = launch_.parameters + launch_.exports_primitive_id; needed > max_parameters)
        fail(ErrorKind::Limit, "gfx1030 passes {} varyings of four components, and this shader needs {}",
             max_parameters, needed);
    finish_stores();
    export_positions();
    for (const auto& [location, channels] : outputs_)
        if (location < location::first_builtin)
            emit_export(Param0 + location, channels, {});
}

void Selector::request_export_space(Operand vertices, Operand primitives) {
    const Operand shifted = e_.salu(Op::s_lshl_b32, primitives, imm(12));
    e_.emit(Op::s_or_b32, {special(m0)}, {shifted, vertices});
    e_.emit(Op::s_sendmsg, {}, {}, {.imm = message_gs_alloc_req});
}

// s_bfm could not make all of a wave's lanes, but the width of s_bfe has one more bit.
Operand Selector::lowest_lanes(Operand count) {
    const Operand width = e_.shared(Op::s_lshl_b32, count, imm(16)), lanes = e_.new_mask();
    e_.emit(e_.wave_size == 64 ? Op::s_bfe_u64 : Op::s_bfe_u32, {lanes}, {imm(-1), width});
    return lanes;
}

// The lanes below a count that one byte of s3 holds.
Operand Selector::lanes_in_wave_info(unsigned shift) {
    return lowest_lanes(e_.shared(Op::s_bfe_u32, system_input(sgpr_inputs_[3], Sgpr), imm(8 << 16 | shift)));
}

void Selector::select_for_lanes(const nir::Shader& part, Operand lanes, Exports exports) {
    masks_.begin_divergent_if(lanes, {.skip_then = true});
    data_.begin_region();
    select_shader(part);
    if (exports == Exports::Primitive)
        emit_export(PrimitiveTarget, outputs_.back().second, {.done = 1});
    else if (exports == Exports::Vertex && e_.flow.reachable())
        export_vertex();
    data_.end_region();
    masks_.begin_else();
    masks_.end_if();
}

// A subgroup is one wave, and its primitives pass through unchanged.
void Selector::select_vertex_shader(const nir::Shader& shader) {
    launch_.max_vertices = launch_.max_primitives = e_.wave_size;
    launch_.parameters = parameters_of(shader);
    masks_.enable_all_lanes();
    const Operand wave_info = system_input(sgpr_inputs_[3], Sgpr);
    request_export_space(e_.shared(Op::s_bfe_u32, wave_info, imm(8 << 16)),
                         e_.shared(Op::s_bfe_u32, wave_info, imm(8 << 16 | 8)));
    masks_.begin_divergent_if(lanes_in_wave_info(8), {.skip_then = true});
    emit_export(PrimitiveTarget, {hardware_vgpr(0)}, {.done = 1});
    if (launch_.exports_primitive_id)
        emit_export(Param0 + launch_.parameters, {hardware_vgpr(primitive_id_vgpr)}, {});
    masks_.begin_else();
    masks_.end_if();
    select_for_lanes(shader, lanes_in_wave_info(0), Exports::Vertex);
}

void Selector::select_geometry_shader(std::span<const nir::Shader> parts) {
    auto meet = [&] { e_.emit(Fence, {}, {}, {.imm = FenceBarrier | FenceLds}); };
    launch_.parameters = parameters_of(parts[VertexExportPart]);
    masks_.enable_all_lanes();
    select_shader(parts[ClearPart]);
    select_for_lanes(parts[VertexPart], lanes_in_wave_info(0));
    meet();
    select_for_lanes(parts[GeometryPartIndex], lanes_in_wave_info(8));
    finish_stores(); // before the barrier, since another wave may export
    meet();

    const Operand counter = e_.b.value(Vgpr);
    e_.emit(Op::ds_read_b32, {counter}, {e_.to_vgpr(imm(vertex_counter_address))});
    const Operand vertices = e_.to_sgpr(counter);
    const Operand inputs = e_.salu(Op::s_bfe_u32, system_input(sgpr_inputs_[2], Sgpr), imm(9 << 16 | 22));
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
    select_for_lanes(parts[PrimitiveExportPart], e_.valu(Op::v_cmp_gt_u32, {primitives, thread_index()}),
                     Exports::Primitive);
    select_for_lanes(parts[VertexExportPart], e_.valu(Op::v_cmp_gt_u32, {vertices, thread_index()}), Exports::Vertex);
}

} // namespace tepui::rdna
