// What `explain` needs to know of a shader that its machine code no longer shows. It is read off the nir that goes into
// the back end, and meets the code again by source line.
#pragma once

#include "tools/explain/trip_counts.h"

namespace tepui::tools {

struct SourceLoop {
    SourceLine line;
    SourceLine end_line;
    TripCount trips;
    // The words that a turn looks up or loads, if several turns could do so together: the loop stores nothing, holds no
    // other loop, and neither its addresses nor its exits depend on what it reads. Otherwise 0.
    uint32_t independent_words = 0;
};

// A lookup or load whose address needs the result of another.
struct DependentAccess {
    SourceLine line;
    SourceLine first_line;
    uint32_t words = 0; // that the two return together
};

struct Survey {
    std::vector<SourceLoop> loops; // in the order in which they begin
    std::vector<DependentAccess> dependent_accesses;
    std::vector<SourceLine> double_lines; // of arithmetic on 64-bit floats, with repeats

    // Of a stage that runs later in the same program.
    void append(const Survey& other);
};

// How the name of a value begins that the stage is given, and does not make.
inline constexpr std::string_view input_prefix = "the input ";
// Names what is loaded from the stage's inputs and assigned to no variable.
void name_inputs(nir::Shader& shader);

Survey survey_stage(const nir::Shader& shader, const UniformValues& values);

} // namespace tepui::tools
