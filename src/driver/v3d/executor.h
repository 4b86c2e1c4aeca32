// Runs pipelines compiled for a V3D generation on the QPU simulator.
#pragma once

#include <memory>

#include "driver/executor.h"

namespace tepui::driver {

std::unique_ptr<Executor> make_v3d_executor(const CompiledPipeline& pipeline);

} // namespace tepui::driver
