// The fragment stage: packs four quads into a thread, sets up its varyings, and reads the tile buffer back.
#pragma once

#include "driver/v3d/shader.h"

namespace tepui::driver {

class V3dFragmentStage {
public:
    V3dFragmentStage(const qpu::Device& device, const CompiledShader& compiled);

    const v3d::FragmentLaunch& info() const { return shader_.info().fragment; }
    void bind(const Launch& launch) { shader_.bind(launch); }
    void shade(const Launch& launch, const runtime::QuadBatch& batch, std::span<runtime::QuadOutput> outputs);

private:
    void run_thread(const Launch& launch, const runtime::QuadBatch& batch, std::span<const runtime::Quad> quads);
    void set_up_varyings(const runtime::QuadBatch& batch, std::span<const runtime::Quad> quads);
    void read_quad(unsigned first_lane, runtime::QuadOutput& output) const;

    V3dShader shader_;
    qpu::Pixels pixels_;
};

} // namespace tepui::driver
