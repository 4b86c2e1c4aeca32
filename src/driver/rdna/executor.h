// Runs RDNA pipelines on the RDNA2 simulator.
#pragma once

#include <memory>

#include "driver/executor.h"

namespace tepui::driver {

std::unique_ptr<Executor> make_rdna_executor(const CompiledPipeline& pipeline);

} // namespace tepui::driver
