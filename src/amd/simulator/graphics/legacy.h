// The stages that came before NGG, which this generation still needs for streamout. The vertex stage runs a vertex or
// evaluation shader, or the copy shader that fetches what a geometry shader left in its ring.
#pragma once

#include "amd/simulator/graphics/subgroups.h"
#include "runtime/draw/assembly.h"

namespace tepui::rdna {

inline constexpr unsigned stream_count = 4, streamout_buffer_count = 4;

struct VertexStageState {
    VertexLayout layout;
    unsigned vgprs = 4;
    // Which SGPRs follow the user's.
    bool has_streamout = false, has_offchip_offset = false;
    uint8_t streamout_offsets = 0; // a mask of buffers
};

struct VertexWave {
    std::span<const VertexInput> vertices; // at most a wave's worth
    uint32_t offchip_offset = 0;
    // Only stream 0 exports. The first `captured` lanes store to the streamout buffers, at these offsets in words.
    uint32_t stream = 0, captured = 0;
    std::array<uint32_t, streamout_buffer_count> streamout_offsets{};
};

struct VertexWaveRules {
    uint32_t wave_size = 64;
    // For either of these, each primitive gets vertices of its own, and all in one wave.
    bool captures = false, passes_primitive_ids = false;
};

// Deals the vertices out to waves. If `drawn` is not null, it gets the primitives as they index the waves' vertices,
// which are numbered from `first_vertex` on.
void form_vertex_waves(const VertexWaveRules& rules, std::span<const VertexInput> vertices,
                       std::span<const runtime::Primitive> primitives, uint32_t first_vertex,
                       std::vector<runtime::Primitive>* drawn,
                       const std::function<void(std::span<const VertexInput>)>& run);

class VertexStageLauncher : public VertexLauncher {
public:
    using VertexLauncher::VertexLauncher;
    // Appends what the wave exports.
    void run(const VertexStageState& state, const VertexWave& work, runtime::ShadedVertices& vertices);

    void receive(const Wave& wave, const Instr& instr, const ExportChannels& channels) override;

private:
    VertexLayout layout_;
};

struct GeometryStageState {
    SubgroupVgprs vgprs;
    uint32_t max_vertices = 0; // that a thread emits to one stream
    uint32_t ring_bytes_per_wave = 0;
    // For each stream: the words of one vertex, and those that a thread has for the streams before it.
    std::array<uint32_t, stream_count> vertex_words{}, stream_offsets{};
};

// The strips that one thread made in one stream.
struct EmittedStrips {
    uint32_t vertices = 0;
    std::vector<uint32_t> cuts; // how many vertices came before each
};

// The shader stores its vertices in the ring, and tells of each by a message.
class GeometryStageLauncher : public SubgroupLauncher {
public:
    using SubgroupLauncher::SubgroupLauncher;
    // Wave n uses the nth part of the ring.
    void run(const GeometryStageState& state, const Subgroup& subgroup);
    const EmittedStrips& emitted(uint32_t thread, unsigned stream) const { return emitted_[thread][stream]; }
    // Appends the primitives that the last run emitted. The copy shader gets a vertex's place in the ring as its ID.
    void assemble_stream(unsigned stream, runtime::Topology topology, const runtime::AssemblyRules& rules,
                         std::vector<VertexInput>& vertices, std::vector<runtime::Primitive>& primitives) const;

    void message(const Wave& wave, uint32_t message) override;

private:
    uint32_t ring_index(uint32_t thread, unsigned stream) const;

    GeometryStageState state_;
    uint32_t threads_ = 0;
    uint32_t finished_waves_ = 0; // a mask
    std::vector<std::array<EmittedStrips, stream_count>> emitted_;
};

} // namespace tepui::rdna
