// The values that are live at the peak, gathered into the variables that an author would recognise.
#pragma once

#include "compiler/explanation.h"

namespace tepui::tools {

// One variable; or several whose names differ only in their digits, which stand for an array; or all the values
// without a name that have one role.
struct VariableGroup {
    std::vector<std::string> names;
    double registers = 0;
    LiveRole role = LiveRole::Local;
    SourceLine loop;
    std::vector<SourceLine> defined_at;
    SourceLine next_use;

    // "sum", "c0 ... c7 (8 variables)" or "intermediate results".
    std::string title() const;
    std::string first_name() const { return names.empty() ? "" : names.front(); }
};

// The largest first.
std::vector<VariableGroup> group_variables(const PressureReport& pressure);

const char* role_name(LiveRole role);

} // namespace tepui::tools
