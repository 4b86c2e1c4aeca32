// The steps of prepare(), in the order in which they run.
#pragma once

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

void lower_variables(Program& program);
void remove_dead_code(Program& program);
// Afterwards no instruction needs one value in two particular places.
void copy_repeated_sources(Program& program);

} // namespace tepui::mir
