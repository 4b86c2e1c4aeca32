// Decodes the registers of the rasteriser (GRAS) and of the render back end (RB) into the runtime's terms.
#pragma once

#include <deque>

#include "freedreno/device/fields.h"
#include "freedreno/isa/core.h"
#include "freedreno/simulator/image.h"
#include "runtime/draw/state.h"

namespace tepui::adreno {

// The part of GRAS's state that each of the vertex, domain and geometry stages has its own registers for.
struct RasterInputs {
    uint8_t clip_mask = 0, cull_mask = 0;
    bool has_point_size = false;
    bool selects_viewport = false;
};

// What reaches the rasteriser.
enum class Shapes : uint8_t { Points, Lines, Triangles, Rectangles };

runtime::SetupState decode_setup(const Words& registers, const Core& core, const RasterInputs& inputs, Shapes shapes);
// Where the samples of a pixel lie, whether or not they are rasterised apart.
runtime::SamplePattern decode_sample_pattern(const Words& registers, const Core& core);

// The state's attachments point into this.
class RenderTargets {
public:
    // Sets the state's attachments, tests and blending.
    RenderTargets(const Words& registers, const Core& core, runtime::DrawState& state);

private:
    runtime::Attachment attach(uint64_t address, runtime::Format format, const ImageLayout& layout);
    void decode_color(unsigned target);
    void decode_depth();
    void decode_stencil();

    const Words& registers_;
    runtime::DrawState& state_;
    std::deque<Image> images_;
};

} // namespace tepui::adreno
