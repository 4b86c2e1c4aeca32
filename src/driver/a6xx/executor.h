// Runs Adreno pipelines on the Adreno simulator.
#pragma once

#include <memory>

#include "driver/executor.h"

namespace tepui::driver {

std::unique_ptr<Executor> make_a6xx_executor(const CompiledPipeline& pipeline);

} // namespace tepui::driver
