// The shader processor input (SPI) for pixel waves: it turns the rasteriser's quads into VGPRs, and the varyings of
// their primitives into what the interpolation instructions read.
#pragma once

#include "amd/simulator/graphics/pixels.h"

namespace tepui::rdna {

// The state that the initial VGPRs depend on.
struct PixelControls {
    runtime::PixelPlace position_place = runtime::PixelPlace::Centre;
    bool shades_samples = false;
    bool has_sprite_attribute = false;
    bool front_face_all_bits = false; // otherwise the face is the sign of a float
    bool post_depth_coverage = false;
    uint8_t sample_mask = 0xff;
};

class RasterizedQuads : public PixelSource {
public:
    RasterizedQuads(const PixelControls& controls, const runtime::FragmentWave& wave,
                    const runtime::FragmentOutputs& outputs);

    void fill(PixelInput input, const std::array<uint32_t*, 3>& vgprs) const override;

private:
    void fill_weights(PixelInput input, const std::array<uint32_t*, 3>& vgprs) const;
    uint32_t word(PixelInput input, const runtime::FragmentQuad& quad, unsigned lane) const;

    const PixelControls& controls_;
    const runtime::FragmentWave& wave_;
};

enum class ParameterMode : uint8_t { Smooth, SmoothHalves, Flat, PerVertex };

// One varying word of a primitive. A word that its vertices lack is zero.
Parameter make_parameter(const runtime::DrawnPrimitive& primitive, unsigned word, ParameterMode mode);

} // namespace tepui::rdna
