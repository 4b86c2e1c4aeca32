// The `nir` target, which runs shaders before any back end has touched them.
#pragma once

#include <memory>

#include "compiler/backend.h"
#include "driver/executor.h"

namespace tepui::driver {

// Says how the shared passes shape a shader for the interpreter. It emits no code.
const Backend& interpreter_backend();

// Takes one compute stage, or linked graphics stages.
std::unique_ptr<Executor> make_nir_executor(std::vector<nir::Shader> stages);

} // namespace tepui::driver
