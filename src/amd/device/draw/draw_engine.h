// The graphics pipeline. It reads a draw's state from the registers, runs its shaders on the shader core simulator, and
// leaves rasterising and all that follows to the runtime.
//
//     indices -> [hull stage -> tessellator] -> NGG, or [geometry stage ->] vertex stage -> Renderer -> pixel waves
#pragma once

#include <memory>

#include "amd/device/draw_call.h"
#include "amd/device/gpu.h"
#include "amd/device/registers/registers.h"

namespace tepui::amd_device {

class DrawEngine {
public:
    explicit DrawEngine(Gpu& gpu);
    ~DrawEngine();

    // Runs the draw to its end, and adds to the Gpu's counters and queries.
    void draw(const Registers& registers, const DrawCall& call);

private:
    struct Units;

    Gpu& gpu_;
    std::unique_ptr<Units> units_;
};

} // namespace tepui::amd_device
