// Decodes the registers that say what a pixel wave starts with and exports, and launches the waves.
#pragma once

#include "amd/device/draw/stages.h"
#include "amd/simulator/graphics/rasterized_quads.h"

namespace tepui::amd_device {

class PixelStage final : public runtime::WaveShader {
public:
    // Both must outlive it.
    PixelStage(const DrawContext& context, const runtime::DrawState& state);

    void shade(unsigned worker, const runtime::FragmentWave& wave, runtime::FragmentOutputs& outputs) override;
    // Whether the shader reads the values at a primitive's vertices, or asks which of them provokes.
    bool sees_vertex_order() const;

private:
    void append_parameters(const runtime::DrawnPrimitive& primitive, std::vector<rdna::Parameter>& parameters) const;

    const DrawContext& context_;
    const runtime::DrawState& draw_;
    ShaderStage<rdna::PixelLauncher> stage_;
    rdna::PixelShaderState state_;
    std::vector<reg::SPI_PS_INPUT_CNTL_0> attributes_;
    bool has_primitive_attribute_ = false; // as the last
    rdna::PixelControls controls_;
};

} // namespace tepui::amd_device
