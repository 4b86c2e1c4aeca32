// The optimiser's decisions, for `tepui explain`. They go to Shader::log, and nothing is done without one.
#pragma once

#include "compiler/explanation.h"
#include "compiler/nir/optimization/optimize.h"

namespace tepui::nir {

// The copies of an inlined function or an unrolled loop repeat a decision, which is kept once.
void log_decision(const Shader& shader, Decision::Topic topic, SourceLine line, std::string text);

// Says why each loop that optimize() has left was not unrolled (unroll_loops.cpp).
void log_kept_loops(const Shader& shader, const Tuning& tuning);
// Names the arrays that are still indexed at run time.
void log_kept_arrays(const Shader& shader, const Tuning& tuning);

// Gives a value that holds several variables, such as a merged load, the name `name` too.
void add_alias(Shader& shader, Value value, uint32_t name);

// Gives all stages one list of source files, so that a line means the same in each.
void share_source_files(std::span<Shader> stages);

} // namespace tepui::nir
