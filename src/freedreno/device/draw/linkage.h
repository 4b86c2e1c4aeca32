// The VPC: it takes the last geometry stage's output registers into the words of a vertex, called locations.
// Some of them are for the rasteriser, and the first ones are the fragment shader's varyings.
#pragma once

#include <vector>

#include "compiler/stage.h"
#include "freedreno/device/draw/draw_state.h"
#include "freedreno/simulator/wave.h"
#include "runtime/draw/renderer.h"

namespace tepui::adreno {

inline constexpr uint32_t no_location = 0xff;
inline constexpr uint32_t max_varyings = 128;

class VertexOutputs {
public:
    // `last` is the vertex, domain or geometry stage.
    VertexOutputs(const Words& registers, Stage last);

    uint32_t words() const { return words_; }
    const RasterInputs& raster_inputs() const { return raster_; }
    bool writes(uint32_t location) const;

    // Appends a vertex for each of the lanes of a wave that has ended.
    void collect(const Wave& wave, const ShaderState& shader, LaneMask lanes, uint32_t view,
                 runtime::ShadedVertices& vertices) const;

private:
    struct Output {
        uint32_t source; // a register
        uint32_t location;
    };

    void set_fixed_function_inputs(std::span<const uint32_t> words, uint32_t view, runtime::Vertex& vertex) const;

    const Words& registers_;
    std::vector<Output> outputs_;
    uint32_t words_ = 0;
    RasterInputs raster_;
    // Locations.
    uint32_t position_ = no_location, point_size_ = no_location, layer_ = no_location, viewport_ = no_location;
    std::array<uint32_t, 2> distances_{}; // of four each
    uint32_t extra_positions_ = 0; // for the views after the first
};

// How a fragment shader sees a location: the value of VPC_VARYING_INTERP, and that of VPC_VARYING_PS_REPL.
uint32_t interpolation_mode(const Words& registers, uint32_t location);
uint32_t replacement_mode(const Words& registers, uint32_t location);

// A rectangle is given as a line between opposite corners. This makes each the triangle that the runtime takes for it.
void turn_lines_into_rectangles(const Words& registers, runtime::Geometry& geometry);

} // namespace tepui::adreno
