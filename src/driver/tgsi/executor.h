// Runs TGSI text on the interpreter, within the limits of the pipeline's target.
#pragma once

#include <memory>

#include "driver/executor.h"

namespace tepui::driver {

std::unique_ptr<Executor> make_tgsi_executor(const CompiledPipeline& pipeline);

} // namespace tepui::driver
