// What follows from a back end's Explanation. The terminal report, the JSON and the page all show this.
#pragma once

#include "compiler/backend.h"
#include "tools/explain/flow.h"
#include "tools/explain/sources.h"
#include "tools/explain/variables.h"

namespace tepui::tools {

struct Remark {
    enum class Severity : uint8_t { Note, Warning, Error };

    std::string text;
    SourceLine line;
    Severity severity = Severity::Note;
    std::string subject; // a word on that line to point at
};

struct Findings {
    const Backend* backend = nullptr;
    std::string file;
    CompiledShader shader;
    std::shared_ptr<const SourceFiles> sources;

    std::string limited_by; // "nothing", "registers", "the compiler's choice", or the name of a cap
    const OccupancyCap* cap = nullptr; // the one that binds
    std::optional<OccupancyStep> next_step; // if registers bind
    uint32_t excess = 0; // registers too many for the next step
    uint32_t spill_excess = 0; // and too many to do without spills
    std::vector<VariableGroup> variables;
    CodeFlow flow;

    std::vector<Remark> verdict; // occupancy, spills or a refusal, and then the cause
    std::vector<Remark> advice;
    std::vector<std::string> missing; // debug information that the report would need

    const Explanation& facts() const { return *shader.explanation; }
    std::string stage_title() const;
    // "4 threads".
    std::string occupancy_text(uint32_t occupancy) const;
    // "carried round the loop at line 20", or nothing for a local value.
    std::string role_text(const VariableGroup& group) const;
    // The loop that is likely to take most of the time, or else the whole code.
    const CycleEstimate& hot_code() const { return flow.loops.empty() ? flow.whole : flow.loops.front(); }
};

// "1 store and 2 reloads".
std::string spill_counts(uint32_t stores, uint32_t reloads);

// Compiles the pipeline, and returns the findings for each of its shaders.
std::vector<Findings> explain_pipeline(const Backend& backend, const PipelineSource& source, CompileOptions options);

// advice.cpp
std::vector<Remark> give_advice(const Findings& findings);

} // namespace tepui::tools
