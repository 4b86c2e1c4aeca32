// The rules of an NGG subgroup's exports.
#include "amd/simulator/graphics/primitives.h"

#include <algorithm>

namespace tepui::rdna {

void PrimitiveLauncher::run(const PrimitiveShaderState& state, const Subgroup& subgroup,
                            runtime::ShadedVertices& vertices, std::vector<runtime::Primitive>& primitives) {
    state_ = state;
    output_ = &vertices;
    allocated_ = false;
    if (const unsigned least = traits().min_subgroup_vertices; state.max_vertices < least)
        fail(ErrorKind::Fault, "the limit on a subgroup's input vertices must be at least {}", least);
    const size_t most_emitted = subgroup.primitives.size() * state.amplification;
    const size_t threads = std::max({subgroup.vertices.size(), subgroup.primitives.size(), most_emitted});
    const std::span<Wave> waves = start_subgroup(subgroup, threads, state.vgprs, state.passthrough);
    subgroup_waves_ = waves;
    // A geometry shader is told how many vertices it may emit, and not how many came in.
    const size_t counted_vertices = state.has_geometry_shader ? most_emitted : subgroup.vertices.size();
    for (Wave& wave : waves) {
        wave.set_sgpr(sgpr(2), counted_vertices << 12 | subgroup.primitives.size() << 22);
        if (traits().has_attribute_ring)
            wave.set_sgpr(sgpr(5), state.attribute_offset / 512);
    }
    if (state.allocates_itself)
        make_room(subgroup.vertices.size(), subgroup.primitives.size());
    run_workgroup(waves);
    if (!allocated_ || !has_all_positions())
        fail(ErrorKind::Fault,
             "the subgroup ends without GS_ALLOC_REQ, or without the positions that it asked room for");
    append_primitives(primitives);
}

void PrimitiveLauncher::allocate(const Wave& wave, uint32_t vertices, uint32_t primitives) {
    if (allocated_ || wave.index() != 0 || vertices > 256 || primitives > 256 || (vertices == 0) != (primitives == 0))
        fail(ErrorKind::Fault, "wave 0 asks once, for up to 256 vertices and primitives, and for both or neither");
    make_room(vertices, primitives);
}

void PrimitiveLauncher::make_room(uint32_t vertices, uint32_t primitives) {
    allocated_ = true;
    begin_exports(state_.layout, *output_, vertices);
    for (PrimitiveWords* words : {&exported_primitives_, &primitive_ids_, &first_parameters_})
        words->assign(primitives, std::nullopt);
}

void PrimitiveLauncher::store_primitives(const Wave& wave, const Lanes* values, LaneMask lanes, PrimitiveWords& words) {
    for_each_bit(lanes, [&](unsigned lane) {
        const uint32_t thread = wave.index() * wave.size() + lane;
        if (thread >= words.size())
            fail(ErrorKind::Fault, "thread {} is past the room that GS_ALLOC_REQ asked for", thread);
        if (values != nullptr)
            words[thread] = (*values)[lane];
    });
}

// The register that counts a vertex's parameters cannot say none. So where it says one, the first parameter may be the
// primitive's instead, and only the pixel shader's inputs tell.
void PrimitiveLauncher::receive_shared_parameter(const Wave& wave, const Instr& instr, const ExportChannels& channels) {
    const LaneMask vertices = wave.active() & low_mask(share_of(wave, exported_vertices_));
    const LaneMask primitives = wave.active() & (low_mask(share_of(wave, first_parameters_.size())) | ~vertices);
    store_vertices(wave, instr, channels, vertices);
    store_primitives(wave, channels[0], primitives, first_parameters_);
}

// The same parameter of 32 threads lies side by side.
uint64_t PrimitiveLauncher::attribute_address(uint32_t thread, unsigned parameter) const {
    return state_.attribute_ring + state_.attribute_offset + (thread & ~31U) * state_.attribute_stride() +
           512 * parameter + 16 * (thread % 32);
}

// Pixel waves may read the ring as soon as the export is done, and nothing makes that wait for the stores.
void PrimitiveLauncher::read_attributes(const Wave& wave, bool of_primitives) {
    if (wave.is_storing_attributes())
        fail(ErrorKind::Fault, "pixel waves may now read the attribute ring, and a store is still outstanding");
    for_each_bit(wave.active(), [&](unsigned lane) {
        const uint32_t thread = wave.index() * wave.size() + lane;
        if (of_primitives)
            environment_.memory.read(attribute_address(thread, state_.layout.parameters),
                                     &primitive_ids_[thread].emplace(), 4);
        for (unsigned i = 0; i < state_.layout.parameters && !of_primitives; ++i)
            environment_.memory.read(attribute_address(thread, i), &output_->varyings(first_vertex_ + thread)[4 * i],
                                     16);
    });
}

void PrimitiveLauncher::receive(const Wave& wave, const Instr& instr, const ExportChannels& channels) {
    const VertexLayout& layout = state_.layout;
    const bool is_primitive = instr.target == PrimitiveTarget,
               is_last_position = instr.target == layout.last_position();
    const bool is_id = state_.has_primitive_id && instr.target == Param0 + layout.parameters;
    check_geometry_export(wave, instr, allocated_ && (is_primitive || is_id || is_vertex_export(instr.target)),
                          is_primitive || is_last_position);
    // Pixel waves do not read what streamout stores, and those stores cannot be told from others.
    if (is_last_position && environment_.streamout == nullptr && layout.parameters == 0 && !state_.has_primitive_id &&
        std::any_of(subgroup_waves_.begin(), subgroup_waves_.end(), [](const Wave& w) { return w.is_storing(); }))
        fail(ErrorKind::Fault,
             "with no parameters, pixel waves start at this export, and a store is still outstanding");
    if (is_primitive || is_id)
        store_primitives(wave, channels[0], wave.active(), is_primitive ? exported_primitives_ : primitive_ids_);
    else if (state_.has_primitive_id && layout.parameters == 1 && instr.target == Param0)
        receive_shared_parameter(wave, instr, channels);
    else
        store_vertices(wave, instr, channels, wave.active());
    if (traits().has_attribute_ring &&
        (is_primitive ? state_.has_primitive_id : is_last_position && layout.parameters != 0))
        read_attributes(wave, is_primitive);
}

void PrimitiveLauncher::append_primitives(std::vector<runtime::Primitive>& primitives) const {
    for (size_t thread = 0; thread < exported_primitives_.size(); ++thread) {
        const std::optional<uint32_t>& word = exported_primitives_[thread];
        const std::optional<uint32_t>& id = primitive_ids_[thread] ? primitive_ids_[thread] : first_parameters_[thread];
        if (!word || (state_.has_primitive_id && !id))
            fail(ErrorKind::Fault, "the subgroup ends without all the primitives that it asked room for");
        if (*word >> 31 != 0)
            continue;
        runtime::Primitive& primitive = primitives.emplace_back();
        primitive.count = state_.output_vertices;
        primitive.provoking = state_.first_vertex_provokes ? 0 : state_.output_vertices - 1;
        primitive.id = id.value_or(0);
        for (unsigned i = 0; i < primitive.count; ++i) {
            if (get_field(*word, 10 * i, 9) >= exported_vertices_)
                fail(ErrorKind::Fault, "a primitive names a vertex that was not exported");
            primitive.vertices[i] = first_vertex_ + get_field(*word, 10 * i, 9);
        }
    }
}

} // namespace tepui::rdna
