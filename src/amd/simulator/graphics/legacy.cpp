// The initial registers of the legacy stages, and the rules of their exports and messages.
#include "amd/simulator/graphics/legacy.h"

#include <utility>

namespace tepui::rdna {
namespace {

// A message has its kind in bits 0 to 3, then these two bits, and the stream from bit 8 up.
constexpr unsigned cut_operation = 1 << 4, emit_operation = 1 << 5;

} // namespace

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
    max_vertices_ = state.max_vertices;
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

void GeometryStageLauncher::message(const Wave& wave, uint32_t message) {
    const unsigned kind = get_field(message, 0, 4);
    if (kind != message_gs && kind != message_gs_done)
        fail(ErrorKind::Fault, "a legacy geometry shader sends only MSG_GS and MSG_GS_DONE");
    if ((wave.read_defined(m0, 1, {}, "m0") & 0xff) != wave.index() || (finished_waves_ >> wave.index() & 1) != 0)
        fail(ErrorKind::Fault, "a geometry message has the wave's number in m0, and none follows GS_DONE");
    const LaneMask lanes = (message & (emit_operation | cut_operation)) != 0 ? wave.active() : 0;
    for_each_bit(lanes & low_mask(share_of(wave, threads_)), [&](unsigned lane) {
        EmittedStrips& strips = emitted_[wave.index() * wave.size() + lane][get_field(message, 8, 2)];
        if ((message & emit_operation) != 0 && ++strips.vertices > max_vertices_)
            fail(ErrorKind::Fault, "lane {} emits more than the {} vertices that it has room for", lane, max_vertices_);
        if ((message & cut_operation) != 0 && (strips.cuts.empty() || strips.cuts.back() != strips.vertices))
            strips.cuts.push_back(strips.vertices);
    });
    if (kind == message_gs_done) {
        if (wave.is_storing())
            fail(ErrorKind::Fault, "the copy shader starts at GS_DONE, and a store is still outstanding");
        finished_waves_ |= 1U << wave.index();
    }
}

} // namespace tepui::rdna
