// The V3D back end, for Broadcom's GPUs. backend.cpp lists its passes, and docs/v3d-internals.md describes them.
#pragma once

#include "broadcom/qpu/device.h"
#include "compiler/backend.h"
#include "compiler/nir/scheduling/schedule.h"

namespace tepui::v3d {

std::span<const Chip> chips();
const qpu::Device& device_of(const Chip& chip);
// The chip must outlive it.
std::unique_ptr<Backend> make_backend(const Chip& chip);

// Backend::compile, with the scheduling callbacks given, so that a test can show what goes wrong without them.
std::vector<CompiledShader> compile_stages(const Chip& chip, std::span<nir::Shader> stages, const VariantKey& key,
                                           const CompileOptions& options, const nir::ScheduleCallbacks& callbacks);

} // namespace tepui::v3d
