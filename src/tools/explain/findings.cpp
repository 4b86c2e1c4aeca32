// Gathers all that a report says of a pipeline. The facts come from a real compile with CompileOptions::explain, so the
// report describes the code that `compile` makes.
#include "tools/explain/findings.h"

#include <algorithm>
#include <cmath>

#include "api/compile.h"
#include "compiler/nir/passes.h"
#include "compiler/spirv/read.h"
#include "tools/report/wording.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

void find_missing(Findings& findings) {
    const Explanation& facts = findings.facts();
    const auto has_line = [&](const MachineInstruction& instruction) {
        return findings.sources->locate(instruction.line).known();
    };
    const bool is_spirv = to_lower(findings.file).ends_with(".spv");
    if (is_spirv && std::none_of(facts.code.begin(), facts.code.end(), has_line))
        findings.missing.emplace_back("The module has no source lines (OpLine or DebugLine). Compile it with debug "
                                      "information: glslangValidator -g, glslc -g, dxc -Zi or slangc -g.");
    const auto has_name = [](const VariableGroup& group) { return !group.names.empty(); };
    if (is_spirv && std::none_of(findings.variables.begin(), findings.variables.end(), has_name))
        findings.missing.emplace_back("The module has no variable names (OpName or DebugValue) for what is live at the "
                                      "peak. Stripping it, or optimising it with spirv-opt, removes them.");
    for (const SourceFile& file : findings.sources->files())
        if (file.lines.empty() && !file.is_alias)
            findings.missing.push_back("The source text of " + file.name + " is neither in the module nor beside it.");
}

// What was found of each stage that runs in a shader. A stage with no shader of its own was merged into the next.
template <typename Found>
Found of_merged_stages(const CompiledPipeline& pipeline, const std::vector<Found>& by_stage, Stage stage) {
    Found merged;
    for (size_t i = 0; i < by_stage.size(); ++i) {
        const Stage own = pipeline.stages[i].interface.stage;
        merged.append(by_stage[i]);
        if (own == stage)
            break;
        if (pipeline.shader(own) != nullptr)
            merged = {};
    }
    return merged;
}

// An edit may also shift the schedule, and with it the waits, by luck. So the promise is the lesser of the two shares
// by which the cycles and the issuing fall.
uint64_t saving_of(const CycleEstimate& before, const CycleEstimate& after) {
    const auto fall = [](uint64_t from, uint64_t to) { return from > to ? double(from - to) / double(from) : 0; };
    return uint64_t(double(before.cycles) *
                    std::min(fall(before.cycles, after.cycles), fall(before.issuing(), after.issuing())));
}

// Compiles `stages` with their arithmetic on uniforms done beforehand, to see what that saves in each shader.
void try_precomputing(std::vector<Findings>& all, std::vector<nir::Shader> stages, const VariantKey& key,
                      CompileOptions options) {
    std::vector<UniformWork> work;
    work.reserve(stages.size());
    for (nir::Shader& stage : stages)
        work.push_back(precompute_uniform_work(stage));
    if (std::ranges::all_of(work, [](const UniformWork& found) { return found.lines.empty(); }))
        return;
    options.observer = nullptr;
    try {
        const CompiledPipeline edited = compile_nir(*all.front().backend, std::move(stages), key, options);
        for (size_t i = 0; i < std::min(all.size(), edited.shaders.size()); ++i) {
            Findings& findings = all[i];
            const Explanation& facts = *edited.shaders[i].explanation;
            if (!facts.refusal.empty())
                continue;
            findings.uniform_work = of_merged_stages(edited, work, findings.shader.stage);
            findings.uniform_work.saving =
                saving_of(findings.flow.whole, analyse_flow(facts, findings.survey.loops).whole);
        }
    } catch (const Error& error) {
        // The chip has no room for the new uniforms, so the advice would not apply.
        if (error.kind() != ErrorKind::Limit && error.kind() != ErrorKind::Unsupported)
            throw;
    }
}

const std::string& file_of(const PipelineSource& source, Stage stage) {
    const auto module = std::ranges::find(source.modules, stage, spirv::stage_of);
    return module != source.modules.end() ? module->path : source.files.front();
}

} // namespace

std::string Findings::stage_title() const {
    return fmt::format("{} shader{}", stage_name(shader.stage), shader.binning ? " for binning" : "");
}

std::string Findings::occupancy_text(uint32_t occupancy) const {
    const std::optional<OccupancyReport>& report = facts().occupancy;
    return counted(occupancy, report ? report->unit : "");
}

std::string Findings::loop_text(SourceLine line) const {
    return sources->locate(line).known() ? "the loop at " + sources->label(line) : "a loop";
}

std::string Findings::role_text(const VariableGroup& group) const {
    constexpr const char* phrases[] = {"", "read in every turn of ", "unused but kept through ", "carried round "};
    if (group.role == LiveRole::Local)
        return {};
    return phrases[unsigned(group.role)] + loop_text(group.loop);
}

uint32_t Findings::spare_registers() const {
    const std::optional<OccupancyReport>& report = facts().occupancy;
    const auto limit = std::ranges::find_if(
        facts().limits, [](const LimitUse& use) { return use.name == std::string_view("temporaries"); });
    const uint32_t needed = report                          ? report->registers_needed
                            : limit != facts().limits.end() ? limit->used
                                                            : shader.statistics.registers;
    return needed - std::min(needed, facts().pressure.peak().registers);
}

std::string Findings::share_text(uint64_t cycles) const {
    return fmt::format("{}%", std::lround(100 * double(cycles) / double(std::max<uint64_t>(flow.whole.cycles, 1))));
}

std::string spill_counts(uint32_t stores, uint32_t reloads) {
    return counted(stores, "stores") + " and " + counted(reloads, "reloads");
}

void weigh_findings(Findings& findings) {
    findings.flow = analyse_flow(findings.facts(), findings.survey.loops);
    findings.charges = charge_costs(findings.facts(), findings.flow.costs, *findings.sources);
    findings.verdict.clear();
    give_verdict(findings);
}

std::vector<Findings> explain_stages(const Backend& backend, std::vector<nir::Shader> stages,
                                     const PipelineSource& source, CompileOptions options,
                                     const UniformValues& values) {
    options.explain = true;
    std::for_each(stages.begin(), stages.end(), name_inputs);
    std::vector<nir::Shader> copies = stages;
    std::vector<Survey> surveys;
    for (nir::Shader& copy : copies) {
        if (copy.log) // what is decided about a copy is not this shader's
            copy.log = std::make_shared<DecisionLog>(*copy.log);
        nir::remove_dead_code(copy);
        surveys.push_back(survey_stage(copy, values));
    }
    CompiledPipeline pipeline = compile_nir(backend, std::move(stages), source.key, options);
    const auto sources = std::make_shared<const SourceFiles>(pipeline.stages.front().source_files, source,
                                                             pipeline.shaders.front().explanation->trace);
    std::vector<Findings> all;
    for (const CompiledShader& shader : pipeline.shaders) {
        Findings& findings = all.emplace_back(Findings{&backend, file_of(source, shader.stage), shader, sources,
                                                       of_merged_stages(pipeline, surveys, shader.stage)});
        std::vector<SpilledVariable>& spills = findings.shader.explanation->spills;
        std::stable_sort(spills.begin(), spills.end(), [](const SpilledVariable& a, const SpilledVariable& b) {
            return a.stores + a.reloads > b.stores + b.reloads;
        });
        findings.variables = group_variables(findings.facts().pressure, *sources);
        weigh_findings(findings);
        find_missing(findings);
    }
    try_precomputing(all, std::move(copies), source.key, options);
    for (Findings& findings : all)
        findings.advice = give_advice(findings);
    return all;
}

std::vector<Findings> explain_pipeline(const Backend& backend, const PipelineSource& source, CompileOptions options,
                                       const UniformValues& values) {
    options.explain = true;
    try {
        PipelineSource keyed = source;
        if (!source.modules.front().opengl)
            keyed.key = with_enabled_distances(source.key);
        return explain_stages(backend, prepare_stages(backend, source.modules, source.key, options), keyed, options,
                              values);
    } catch (const Error& error) {
        throw error.in_file(source.modules.front().path);
    }
}

} // namespace tepui::tools
