// The fragment stage: packs four quads into a thread, sets up its varyings, and reads the tile buffer back.
#pragma once

#include "driver/fragments.h"
#include "driver/v3d/shader.h"

namespace tepui::driver {

class V3dFragmentStage {
public:
    V3dFragmentStage(const qpu::Device& device, const CompiledShader& compiled);

    const v3d::FragmentLaunch& info() const { return shader_.info().fragment; }
    void bind(const Launch& launch) { shader_.bind(launch); }
    // Runs one thread.
    void shade(const Launch& launch, const Fragments& fragments, runtime::FragmentOutputs& outputs);

private:
    void set_up_pixels(const Launch& launch, const Fragments& fragments);
    void set_up_varyings(const Fragments& fragments, runtime::PixelPlace place, runtime::PixelPlace centroid);
    void read_tile_writes(const Fragments& fragments, runtime::FragmentOutputs& outputs) const;

    V3dShader shader_;
    qpu::Pixels pixels_;
};

} // namespace tepui::driver
