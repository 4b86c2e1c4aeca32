// The stress modes by name.
#pragma once

#include <string>
#include <string_view>

#include "compiler/options.h"

namespace tepui {

std::string stress_mode_names(); // separated by commas
// Takes names with commas between them. Throws a usage Error that lists the modes.
Stress parse_stress_modes(std::string_view list);

} // namespace tepui
