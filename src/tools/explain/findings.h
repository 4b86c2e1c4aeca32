// What follows from a back end's Explanation. The terminal report, the JSON and the page all show this.
#pragma once

#include "compiler/backend.h"
#include "tools/explain/charges.h"
#include "tools/explain/uniform_work.h"

namespace tepui::tools {

struct Remark {
    enum class Severity : uint8_t { Note, Warning, Error };

    std::string text;
    SourceLine line;
    Severity severity = Severity::Note;
    std::string subject; // a word on that line to point at
};

// Each has a test that follows it, in tests/advice_test.cpp.
enum class AdviceKind : uint8_t {
    MoveAfterLoop,
    CutVariable,
    CutRegisters,
    CutCap,
    BatchAccesses,
    BreakDependence,
    Precompute,
    UseFloats,
    IndexByConstants,
    ShortenChain,
    MeetLimit,
};

struct Advice : Remark {
    AdviceKind kind = AdviceKind::CutRegisters;
};

struct Findings {
    const Backend* backend = nullptr;
    std::string file;
    CompiledShader shader;
    std::shared_ptr<const SourceFiles> sources;
    Survey survey;

    CodeFlow flow;
    Charges charges;
    std::vector<VariableGroup> variables;
    UniformWork uniform_work;

    std::string limited_by; // "nothing", "registers", "the compiler's choice", or the name of a cap
    const OccupancyCap* cap = nullptr; // the one that binds
    std::optional<OccupancyStep> next_step; // if registers bind
    uint32_t excess = 0; // registers too many for the next step
    uint32_t spill_excess = 0; // and too many to do without spills

    std::vector<Remark> verdict; // occupancy, spills or a refusal, and then the cause
    Remark summary; // the cost of a pass, and the call or loop that takes most of it
    std::vector<Advice> advice;
    std::vector<std::string> missing; // debug information that the report would need

    const Explanation& facts() const { return *shader.explanation; }
    std::string stage_title() const;
    // "4 threads".
    std::string occupancy_text(uint32_t occupancy) const;
    // `limited_by`, with "and registers" where those bind as well as a cap.
    std::string limit_text() const { return limited_by + (cap != nullptr && next_step ? ", and registers" : ""); }
    // "the loop at line 20", or "a loop".
    std::string loop_text(SourceLine line) const;
    // "carried round the loop at line 20", or nothing for a local value.
    std::string role_text(const VariableGroup& group) const;
    // The registers that it needs beyond those live at the peak: for alignment, addresses and spill code.
    uint32_t spare_registers() const;
    // What the flow and the charges count: "cycles", or "instructions" on a target with no model of time.
    const char* cost_unit() const { return facts().occupancy ? "cycles" : "instructions"; }
    // Of the whole shader's cost, as "38%".
    std::string share_text(uint64_t cycles) const;
};

// "1 store and 2 reloads".
std::string spill_counts(uint32_t stores, uint32_t reloads);

// Compiles the pipeline, and returns the findings for each of its shaders.
std::vector<Findings> explain_pipeline(const Backend& backend, const PipelineSource& source, CompileOptions options,
                                       const UniformValues& values = {});
// The same from stages that are ready for compile_nir(). `source` gives the key and the texts; it needs a file's name,
// but no module.
std::vector<Findings> explain_stages(const Backend& backend, std::vector<nir::Shader> stages,
                                     const PipelineSource& source, CompileOptions options,
                                     const UniformValues& values = {});

// Sets the flow, the charges and the verdict, from the turns of the loops in the survey.
void weigh_findings(Findings& findings);
// verdict.cpp: sets the verdict and the summary, and the figures of what limits the occupancy.
void give_verdict(Findings& findings);
// advice.cpp
std::vector<Advice> give_advice(const Findings& findings);
const char* advice_name(AdviceKind kind);

} // namespace tepui::tools
