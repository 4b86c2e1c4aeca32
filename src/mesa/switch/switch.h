// What all adapters share: the options that the user chose through the environment, and the way in which a failed
// compile is reported. The choice of compiler itself is in tepui_mesa.h.
#pragma once

#include <exception>
#include <span>

#include "compiler/options.h"
#include "tepui_mesa.h"

namespace tepui::mesa {

// TEPUI_STRESS names stress modes, and TEPUI_VALIDATE=1 turns the checkers on. Throws a usage Error if a variable
// holds something else, so that no shader is compiled in a way that the user did not ask for.
const CompileOptions& chosen_options();

// As tepui_compile_ends(), for a driver that leaves some shaders to Mesa's compiler although tepui is selected.
void count_compile(uint64_t beginning, bool is_tepui);

// What the driver will run, for a profile.
struct FinishedCode {
    std::span<const std::byte> bytes;
    bool is_binning = false;
    uint32_t occupancy = 0;
    const char* unit = "";
};
// Call it only if shader_log::is_kept().
void log_code(const nir_shader& source, const FinishedCode& code);

// Says in Mesa's log why a shader did not compile. `stage` is Mesa's name for it.
void log_failure(const char* stage, const std::exception& error) noexcept;

} // namespace tepui::mesa
