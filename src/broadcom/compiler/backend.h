// The V3D back end. docs/v3d.md describes it.
#pragma once

#include "broadcom/qpu/device.h"
#include "compiler/backend.h"
#include "compiler/nir/scheduling/schedule.h"

namespace tepui::v3d {

// For qpu::v3d33, qpu::v3d42 or qpu::v3d71.
const Backend& backend(const qpu::Device& device);

// Backend::compile, with other scheduling callbacks than ladder.h's.
std::vector<CompiledShader> compile_stages(const qpu::Device& device, std::span<nir::Shader> stages,
                                           const VariantKey& key, const CompileOptions& options,
                                           const nir::ScheduleCallbacks& callbacks);

} // namespace tepui::v3d
