// What all passes of one compile share, and the two halves of the pass list in backend.cpp.
#pragma once

#include "broadcom/compiler/launch.h"
#include "broadcom/qpu/device.h"
#include "compiler/chip.h"
#include "compiler/compiled.h"
#include "compiler/nir/scheduling/schedule.h"
#include "compiler/options.h"

namespace tepui::v3d {

struct CompileContext {
    const Chip& chip;
    const qpu::Device& device;
    const VariantKey& key;
    const CompileOptions& options;
    const nir::ScheduleCallbacks& callbacks;
};

// The passes that the rendering and the binning variant of a shader share.
void lower_shader(const CompileContext& context, nir::Shader& shader);
// The passes of one variant, whose outputs have been lowered. `launch` has what that put there, and gets the rest.
CompiledShader compile_shader(const CompileContext& context, nir::Shader& shader, Launch& launch);

} // namespace tepui::v3d
