// NGG subgroups: their initial registers, and the rules of their exports.
#include "amd/simulator/launch.h"
#include "util/error.h"

namespace tepui::rdna {

void PrimitiveLauncher::run(const PrimitiveShaderState& state, const Subgroup& subgroup,
                            runtime::ShadedVertices& vertices, std::vector<runtime::Primitive>& primitives) {
    state_ = state;
    vertices_ = &vertices;
    first_vertex_ = vertices.size();
    allocated_ = false;
    const size_t threads = std::max(subgroup.vertex_ids.size(), subgroup.primitives.size() * state.amplification);
    if (threads > 256 || user_sgprs.size() < 2)
        fail(ErrorKind::Fault, "a subgroup has at most 256 threads, and an address in s[0:1]");
    if (state.max_vertices < min_subgroup_vertices)
        fail(ErrorKind::Fault, "the limit on a subgroup's input vertices must be at least {}", min_subgroup_vertices);
    const std::span<Wave> waves = start_waves(threads);
    subgroup_waves_ = waves;
    for (Wave& wave : waves)
        load_registers(wave, subgroup, waves.size());
    run_workgroup(waves);
    if (!allocated_ || std::find(positioned_.begin(), positioned_.end(), false) != positioned_.end())
        fail(ErrorKind::Fault,
             "the subgroup ends without GS_ALLOC_REQ, or without the positions that it asked room for");
    append_primitives(primitives);
}

// EXEC stays undefined: the shader must set it from the counts in s3.
void PrimitiveLauncher::load_registers(Wave& wave, const Subgroup& subgroup, uint32_t waves) const {
    const uint32_t vertices = share_of(wave, subgroup.vertex_ids.size()),
                   inputs = share_of(wave, subgroup.primitives.size());
    wave.set_sgpr(sgpr(0), user_sgprs[0].value_or(0));
    wave.set_sgpr(sgpr(1), user_sgprs[1].value_or(0));
    wave.set_sgpr(sgpr(2), subgroup.vertex_ids.size() << 12 | subgroup.primitives.size() << 22);
    wave.set_sgpr(sgpr(3), vertices | inputs << 8 | wave.index() << 24 | waves << 28);
    load_scratch_offset(wave, sgpr(5));
    load_user_sgprs(wave, sgpr(8), 2);

    const uint32_t first = wave.index() * wave.size();
    auto input = [&](unsigned lane) -> const Subgroup::Input& { return subgroup.primitives[first + lane]; };
    auto pair = [&](unsigned lane, unsigned i) { return input(lane).vertices[i] | input(lane).vertices[i + 1] << 16; };
    load_vgpr(wave, 0, inputs, [&](unsigned lane) {
        const auto& v = input(lane).vertices;
        return state_.passthrough ? v[0] | v[1] << 10 | v[2] << 20 : pair(lane, 0);
    });
    load_vgpr(wave, 1, inputs, [&](unsigned lane) { return pair(lane, 2); });
    load_vgpr(wave, 2, inputs, [&](unsigned lane) { return input(lane).primitive_id; });
    load_vgpr(wave, 3, inputs, [&](unsigned lane) { return input(lane).invocation | 0x700; }); // with the edge flags
    load_vgpr(wave, 4, inputs, [&](unsigned lane) { return pair(lane, 4); });
    load_vgpr(wave, 5, vertices, [&](unsigned lane) { return subgroup.vertex_ids[first + lane]; });
    if (wave.config().vgpr_count > 8)
        load_vgpr(wave, 8, vertices, [&](unsigned) { return subgroup.instance_id; });
}

void PrimitiveLauncher::allocate(const Wave& wave, uint32_t vertices, uint32_t primitives) {
    if (allocated_ || wave.index() != 0 || vertices > 256 || primitives > 256 || (vertices == 0) != (primitives == 0))
        fail(ErrorKind::Fault, "wave 0 asks once, for up to 256 vertices and primitives, and for both or neither");
    allocated_ = true;
    vertices_->resize(first_vertex_ + vertices);
    positioned_.assign(vertices, false);
    exported_primitives_.assign(primitives, std::nullopt);
    primitive_ids_.assign(primitives, std::nullopt);
}

void PrimitiveLauncher::check_export(const Wave& wave, const Instr& instr,
                                     const std::array<const Lanes*, 4>& channels) const {
    const unsigned last_position = Pos0 + unsigned{state_.misc_outputs != 0} + state_.distance_exports;
    const unsigned parameters = state_.parameters + state_.has_primitive_id;
    const bool is_position = instr.target >= Pos0 && instr.target <= last_position;
    const bool is_parameter = instr.target >= Param0 && instr.target < Param0 + parameters;
    const bool is_primitive = instr.target == PrimitiveTarget;
    if (!allocated_ || instr.compr || !(is_position || is_parameter || is_primitive))
        fail(ErrorKind::Fault, "no room has been allocated for this export");
    if ((instr.done != 0) != (is_primitive || instr.target == last_position))
        fail(ErrorKind::Fault, "`done` belongs on the primitive and on the last position");
    if (wave.active() == 0)
        fail(ErrorKind::Fault, "an export with no active lane can hang the chip");
    if (instr.target == Pos0 + 1 &&
        (((state_.misc_outputs & MiscPointSize) != 0 && channels[0] == nullptr) ||
         ((state_.misc_outputs & (MiscLayer | MiscViewport)) != 0 && channels[2] == nullptr)))
        fail(ErrorKind::Fault, "the export lacks the point size, layer or viewport that the rasteriser reads");
    if (instr.target == last_position && parameters == 0 &&
        std::any_of(subgroup_waves_.begin(), subgroup_waves_.end(), [](const Wave& w) { return w.is_storing(); }))
        fail(ErrorKind::Fault,
             "with no parameters, pixel waves start at this export, and a store is still outstanding");
}

void PrimitiveLauncher::receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) {
    check_export(wave, instr, channels);
    const bool is_primitive = instr.target == PrimitiveTarget;
    const bool per_primitive = is_primitive || instr.target == Param0 + state_.parameters;
    for_each_bit(wave.active(), [&](unsigned lane) {
        const uint32_t thread = wave.index() * wave.size() + lane;
        if (thread >= (per_primitive ? exported_primitives_.size() : positioned_.size()))
            fail(ErrorKind::Fault, "thread {} is past the room that GS_ALLOC_REQ asked for", thread);
        if (per_primitive) {
            if (channels[0] != nullptr)
                (is_primitive ? exported_primitives_ : primitive_ids_)[thread] = (*channels[0])[lane];
            return;
        }
        if (instr.done)
            positioned_[thread] = true;
        for (unsigned i = 0; i < 4; ++i)
            if (channels[i] != nullptr)
                store_vertex(thread, instr.target, i, (*channels[i])[lane]);
    });
}

void PrimitiveLauncher::store_vertex(uint32_t thread, unsigned target, unsigned channel, uint32_t bits) {
    runtime::Vertex& vertex = (*vertices_)[first_vertex_ + thread];
    const unsigned first_distances = Pos0 + 1 + unsigned{state_.misc_outputs != 0};
    if (target >= Param0)
        vertices_->varyings(first_vertex_ + thread)[4 * (target - Param0) + channel] = bits;
    else if (target == Pos0)
        vertex.position[channel] = as_float(bits);
    else if (target >= first_distances)
        vertex.distances[4 * (target - first_distances) + channel] = as_float(bits);
    else if (channel == 0)
        vertex.point_size = as_float(bits);
}

void PrimitiveLauncher::append_primitives(std::vector<runtime::Primitive>& primitives) const {
    for (size_t thread = 0; thread < exported_primitives_.size(); ++thread) {
        const std::optional<uint32_t>&word = exported_primitives_[thread], &id = primitive_ids_[thread];
        if (!word || (state_.has_primitive_id && !id))
            fail(ErrorKind::Fault, "the subgroup ends without all the primitives that it asked room for");
        if (*word >> 31 != 0)
            continue;
        runtime::Primitive& primitive = primitives.emplace_back();
        primitive.count = state_.output_vertices;
        primitive.provoking = state_.first_vertex_provokes ? 0 : state_.output_vertices - 1;
        primitive.id = id.value_or(0);
        for (unsigned i = 0; i < primitive.count; ++i) {
            if (get_field(*word, 10 * i, 9) >= positioned_.size())
                fail(ErrorKind::Fault, "a primitive names a vertex that was not exported");
            primitive.vertices[i] = first_vertex_ + get_field(*word, 10 * i, 9);
        }
    }
}

} // namespace tepui::rdna
