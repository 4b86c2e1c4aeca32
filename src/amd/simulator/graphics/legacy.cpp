// The initial registers of the legacy stages, and the rules of their exports and messages.
#include "amd/simulator/graphics/legacy.h"

#include <utility>

namespace tepui::rdna {

void form_vertex_waves(const VertexWaveRules& rules, std::span<const VertexInput> vertices,
                       std::span<const runtime::Primitive> primitives, uint32_t first_vertex,
                       std::vector<runtime::Primitive>* drawn,
                       const std::function<void(std::span<const VertexInput>)>& run) {
    if (primitives.empty())
        return;
    const bool is_listed = rules.captures || rules.passes_primitive_ids;
    const unsigned corners = primitives[0].count;
    std::vector<VertexInput> listed;
    for (runtime::Primitive primitive : primitives) {
        for (uint32_t& vertex : std::span(primitive.vertices).first(corners)) {
            if (is_listed) {
                listed.push_back(vertices[std::exchange(vertex, listed.size())]);
                if (rules.passes_primitive_ids)
                    listed.back()[2] = primitive.id;
            }
            vertex += first_vertex;
        }
        if (drawn != nullptr)
            drawn->push_back(primitive);
    }
    if (is_listed)
        vertices = listed;
    const size_t lanes = rules.wave_size - (is_listed ? rules.wave_size % corners : 0);
    for (size_t first = 0; first < vertices.size(); first += lanes)
        run(vertices.subspan(first, std::min(lanes, vertices.size() - first)));
}

void VertexStageLauncher::run(const VertexStageState& state, const VertexWave& work,
                              runtime::ShadedVertices& vertices) {
    Wave& wave = start_waves(work.vertices.size())[0];
    Reg next = load_user_sgprs(wave, sgpr(0));
    const auto load = [&](uint32_t value) { wave.set_sgpr(std::exchange(next, next + 1), value); };
    if (state.has_streamout || state.has_offchip_offset)
        load(work.captured << 16 | work.stream << 24);
    // The index of the wave's first vertex in the buffers, which here the offsets include.
    if (state.has_streamout)
        load(0);
    for_each_bit(state.streamout_offsets, [&](unsigned buffer) { load(work.streamout_offsets[buffer]); });
    if (state.has_offchip_offset)
        load(work.offchip_offset);
    load_scratch_offset(wave, next);
    wave.set_exec(low_mask(work.vertices.size()));
    load_vertices(wave, 0, state.vgprs, work.vertices);

    layout_ = state.layout;
    begin_exports(state.layout, vertices, work.stream == 0 ? work.vertices.size() : 0);
    run_workgroup({&wave, 1});
    if (!has_all_positions())
        fail(ErrorKind::Fault, "the vertex shader ends without the positions of all its vertices");
}

void VertexStageLauncher::receive(const Wave& wave, const Instr& instr, const ExportChannels& channels) {
    check_geometry_export(wave, instr, is_vertex_export(instr.target), instr.target == layout_.last_position());
    store_vertices(wave, instr, channels, wave.active());
}

void GeometryStageLauncher::run(const GeometryStageState& state, const Subgroup& subgroup) {
    state_ = state;
    threads_ = subgroup.primitives.size();
    finished_waves_ = 0;
    emitted_.assign(threads_, {});
    const std::span<Wave> waves =
        start_subgroup(subgroup, std::max<size_t>(subgroup.vertices.size(), threads_), state.vgprs, false);
    if (waves[0].size() != 64)
        fail(ErrorKind::Fault, "a legacy geometry shader runs only in waves of 64");
    for (Wave& wave : waves)
        wave.set_sgpr(sgpr(2), wave.index() * state.ring_bytes_per_wave);
    run_workgroup(waves);
    if ((low_mask(divide_up(threads_, 64)) & ~finished_waves_) != 0)
        fail(ErrorKind::Fault, "a wave of the geometry shader ends without GS_DONE");
}

// The word of the ring that has the first component of a thread's first vertex. A wave's part has each stream in turn,
// and there the words of neighbouring threads are interleaved.
uint32_t GeometryStageLauncher::ring_index(uint32_t thread, unsigned stream) const {
    const uint32_t lane = thread % 64, words = state_.vertex_words[stream] * state_.max_vertices;
    return thread / 64 * (state_.ring_bytes_per_wave / 4) + state_.stream_offsets[stream] * 64 +
           (lane - lane % interleaved_ring_lanes) * words + lane % interleaved_ring_lanes;
}

void GeometryStageLauncher::assemble_stream(unsigned stream, runtime::Topology topology,
                                            const runtime::AssemblyRules& rules, std::vector<VertexInput>& vertices,
                                            std::vector<runtime::Primitive>& primitives) const {
    for (uint32_t thread = 0; thread < threads_; ++thread) {
        const EmittedStrips& strips = emitted(thread, stream);
        const uint32_t first = vertices.size();
        for (uint32_t vertex = 0; vertex < strips.vertices; ++vertex)
            vertices.push_back({ring_index(thread, stream) + vertex * interleaved_ring_lanes});
        for (uint32_t strip = 0, start = 0; start < strips.vertices; ++strip) {
            const uint32_t end = strip < strips.cuts.size() ? strips.cuts[strip] : strips.vertices;
            for (uint32_t i = 0; i < runtime::primitive_count(topology, end - start); ++i) {
                runtime::Primitive primitive = runtime::assembled_primitive(topology, rules, end - start, i);
                for (uint32_t& vertex : primitive.vertices)
                    vertex += first + start;
                primitives.push_back(primitive);
            }
            start = end;
        }
    }
}

void GeometryStageLauncher::message(const Wave& wave, uint32_t message) {
    const unsigned kind = get_field(message, 0, 4);
    if (kind != message_gs && kind != message_gs_done)
        fail(ErrorKind::Fault, "a legacy geometry shader sends only MSG_GS and MSG_GS_DONE");
    if ((wave.read_defined(m0, 1, {}, "m0") & 0xff) != wave.index() || (finished_waves_ >> wave.index() & 1) != 0)
        fail(ErrorKind::Fault, "a geometry message has the wave's number in m0, and none follows GS_DONE");
    const LaneMask lanes = (message & (message_emits | message_cuts)) != 0 ? wave.active() : 0;
    for_each_bit(lanes & low_mask(share_of(wave, threads_)), [&](unsigned lane) {
        EmittedStrips& strips = emitted_[wave.index() * wave.size() + lane][get_field(message, 8, 2)];
        if ((message & message_emits) != 0 && ++strips.vertices > state_.max_vertices)
            fail(ErrorKind::Fault, "lane {} emits more than the {} vertices that it has room for", lane,
                 state_.max_vertices);
        if ((message & message_cuts) != 0 && (strips.cuts.empty() || strips.cuts.back() != strips.vertices))
            strips.cuts.push_back(strips.vertices);
    });
    if (kind == message_gs_done) {
        if (wave.is_storing())
            fail(ErrorKind::Fault, "the copy shader starts at GS_DONE, and a store is still outstanding");
        finished_waves_ |= 1U << wave.index();
    }
}

} // namespace tepui::rdna
