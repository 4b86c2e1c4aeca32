// A finished TGSI program with what is known about it, and the two steps that work on such a result: the search for one
// that fits the chip, and the report to the caller.
#pragma once

#include <functional>

#include "compiler/compiled.h"
#include "compiler/nir/optimization/optimize.h"
#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {

struct Translation {
    tgsi::Program program;
    std::vector<uint32_t> constant_slots; // for Launch
    tgsi::Measurement measurement;
    VirtualProgram unallocated; // kept only when the compile is being explained
};

// How the shared optimiser should shape a stage with these limits.
nir::Tuning tuning_for(const tgsi::Limits& limits);

// The back end without its binding pass, for a driver that numbers and declares the registers itself, as Mesa does:
// - An input's or output's location is its register, and load_vector_argument names a system value's.
// - A fragment shader's load_output reads the framebuffer.
// - load_uniform reads CONST[0], and a resource's `binding` is its first slot. An AtomicCounterBuffer is the counters
//   from `binding` on in the buffer `set` of HWATOMIC.
// Of the result's declarations only those of temporaries and address registers count. A program that does not fit is
// returned all the same, with the refusal in its measurement.
Translation translate_bound(nir::Shader& shader, const tgsi::Limits& limits, const CompileOptions& options);

// How a virtual program is to be finished.
struct Strategy {
    bool pack = true; // values may share a temporary, in different channels
    std::optional<Grouping> grouping; // without one, the scheduler's order stays
};

// Calls `finish` with one strategy after another, until the result fits the chip. In fit_phases.cpp.
Translation fit_phases(const tgsi::Limits& limits, bool pack, const std::function<Translation(Strategy)>& finish);

// Makes the text, the statistics and the explanation. A translation that does not fit is an error, unless the compile
// is being explained. In report.cpp.
CompiledShader report(const nir::Shader& shader, const tgsi::Limits& limits, const Translation& translation,
                      Launch launch, ScheduleMode mode, const CompileOptions& options);

// A shader that passes a limit after lower_indexing() made selects of `indexed` is refused for the missing feature.
void blame_indexing(Translation& translation, const tgsi::Limits& limits, const char* indexed);

} // namespace tepui::ntt
