// The values that are live at the peak, gathered into the variables that an author would recognise.
#pragma once

#include "compiler/explanation.h"
#include "tools/explain/sources.h"

namespace tepui::tools {

// One variable; or several whose names differ only in their digits, which stand for an array; or all that the calls of
// one function have left behind; or a function's values without a name. All have one role.
struct VariableGroup {
    std::vector<std::string> names;
    double registers = 0;
    LiveRole role = LiveRole::Local;
    SourceLine loop;
    std::vector<SourceLine> defined_at;
    SourceLine next_use;
    // The function that made them, unless that is the entry point. If the peak lies outside it, they are charged to
    // the function that it shares with the peak, and the lines above are those of the calls there.
    std::string function;
    bool is_from_calls = false;
    uint32_t call = 0; // the function whose lines those are, in SourceTrace::calls

    // "sum", "c0 ... c7 (8 variables)", "results of noise()" or "intermediate results in shade()".
    std::string title() const;
    std::string first_name() const { return names.empty() || is_from_calls ? "" : names.front(); }
    // Whether the source has a word for it.
    bool is_named() const { return !names.empty() || is_from_calls; }
};

// The largest first.
std::vector<VariableGroup> group_variables(const PressureReport& pressure, const SourceFiles& sources);

const char* role_name(LiveRole role);

} // namespace tepui::tools
