// The hull stage and the tessellator. One group of patches is in flight at a time, so each uses the start of the rings.
#pragma once

#include "amd/device/draw/geometry.h"
#include "amd/simulator/graphics/hull.h"
#include "runtime/tessellator.h"

namespace tepui::amd_device {

class TessellationStages {
public:
    explicit TessellationStages(const DrawContext& context);

    // The most that run() takes.
    uint32_t patches_per_group() const { return registers_.get<reg::VGT_LS_HS_CONFIG>().num_patches; }
    // Calls `next` with the points and primitives of one or more patches at a time.
    void run(const StageInput& patches, StageOutput& output, const std::function<void(const StageInput&)>& next);

private:
    runtime::TessLevels read_levels(const rdna::HullLauncher& hull, uint32_t patch) const;

    const Registers& registers_;
    ShaderStage<rdna::HullLauncher> stage_;
    runtime::TessMode mode_;
    runtime::Tessellator tessellator_;
};

} // namespace tepui::amd_device
