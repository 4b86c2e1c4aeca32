// The V3D back end. docs/v3d.md describes it.
#pragma once

#include "broadcom/qpu/device.h"
#include "compiler/backend.h"
#include "compiler/nir/scheduling/schedule.h"

namespace tepui::v3d {

std::span<const Chip> chips();
const qpu::Device& device_of(const Chip& chip);
// The chip must outlive it.
std::unique_ptr<Backend> make_backend(const Chip& chip);

// Backend::compile, with other scheduling callbacks than ladder.h's.
std::vector<CompiledShader> compile_stages(const qpu::Device& device, std::span<nir::Shader> stages,
                                           const VariantKey& key, const CompileOptions& options,
                                           const nir::ScheduleCallbacks& callbacks);

} // namespace tepui::v3d
