// Waves that run two stages, one after the other: a vertex shader and a hull shader, or a vertex or domain shader and
// a geometry shader. The first leaves its outputs in local memory, and `chmask` and `chsh` hand the wave to the second.
//
// A primitive takes a slot of neighbouring lanes: one for each of its vertices, or for each lane of the second stage,
// whichever is more. A geometry shader has a lane for each vertex that it may emit, and an invocation that may emit
// more than a wave holds takes several slots.
#pragma once

#include "freedreno/isa/geometry_header.h"
#include "freedreno/simulator/wave.h"

namespace tepui::adreno {

struct ChainShape {
    uint32_t input_vertices = 1;
    uint32_t outputs = 1; // the hull shader's control points, or the most vertices that a geometry shader emits
    uint32_t invocations = 1; // of a geometry shader
    bool is_hull = false;
    uint32_t slot_bytes = 0; // of local memory
    uint32_t max_slots = single_wave_lanes; // in a wave
};

class ChainedWaves {
public:
    struct Lane {
        uint32_t primitive = 0;
        uint32_t vertex = 0; // of that primitive, if the lane runs the first stage
        uint32_t header = 0; // the word from which both shaders learn their slot, vertex, invocation and output
    };

    ChainedWaves(const ChainShape& shape, uint32_t primitives);

    // Packs the next wave and starts it, or says that none is left. The caller then sets its inputs.
    bool start_next(Wave& wave, ShaderState& first);
    // Runs both stages. A geometry shader's lanes that are still alive then have a vertex each.
    void run(Wave& wave, ShaderState& second);

    const Lane& operator[](unsigned lane) const { return lanes_[lane]; }
    LaneMask first_stage_lanes() const { return first_lanes_; }
    // The header and the primitive's numbers go to all of these, since nothing is delivered between the stages.
    LaneMask all_lanes() const { return first_lanes_ | second_lanes_; }

private:
    void add_slot(uint32_t slot, const Core& core);

    ChainShape shape_;
    uint32_t primitives_;
    uint32_t slot_lanes_;
    runtime::Region local_memory_;

    // What the next slot serves.
    uint32_t primitive_ = 0, invocation_ = 0, first_output_ = 0;
    std::array<Lane, single_wave_lanes> lanes_;
    LaneMask first_lanes_ = 0, second_lanes_ = 0;
};

// What a hull shader leaves for the tessellator. The id counts only if the shader has stored it.
struct PatchFactors {
    uint32_t primitive_id = 0;
    TessLevels levels;
};
PatchFactors read_patch_factors(runtime::Memory& memory, uint64_t buffer, TessDomain domain, uint32_t patch);

// Calls visit(first, count, stream) for each strip of a geometry shader's vertices, which have these flags. A strip
// ends before a vertex that starts one, or that is for another stream.
void for_each_strip(std::span<const uint32_t> flags, auto visit) {
    for (uint32_t start = 0, end = 0; start < flags.size(); start = end) {
        const uint32_t stream = flags[start] & stream_flags;
        for (++end; end < flags.size() && (flags[end] & (stream_flags | strip_start_flag)) == stream;)
            ++end;
        visit(start, end - start, stream);
    }
}

// Runs a graphics stage's wave, and faults unless it stops as `expected`. It is alone, so no barrier holds it up.
void run_stage(Wave& wave, Wave::Stop expected = Wave::Stop::End);

} // namespace tepui::adreno
