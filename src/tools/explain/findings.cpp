// Draws conclusions from the facts that a back end recorded: what limits the occupancy, how many registers are too
// many, and which variables hold them. The facts come from a real compile with CompileOptions::explain, so the report
// describes the code that `compile` makes.
#include "tools/explain/findings.h"

#include <algorithm>

#include "api/compile.h"
#include "compiler/spirv/read.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

using Severity = Remark::Severity;

void find_limit(Findings& findings, const OccupancyReport& report) {
    const uint32_t occupancy = findings.shader.statistics.occupancy;
    const uint32_t needed = report.registers_needed;
    findings.spill_excess = needed - std::min(needed, report.steps.back().registers);
    const auto next = std::find_if(report.steps.rbegin(), report.steps.rend(),
                                   [&](const OccupancyStep& step) { return step.occupancy > occupancy; });
    const auto cap = std::find_if(report.caps.begin(), report.caps.end(),
                                  [&](const OccupancyCap& entry) { return entry.occupancy <= occupancy; });
    if (next == report.steps.rend()) {
        findings.limited_by = "nothing";
        return;
    }
    if (needed > next->registers) {
        findings.next_step = *next;
        findings.excess = needed - next->registers;
    }
    findings.cap = cap != report.caps.end() ? &*cap : nullptr;
    findings.limited_by = findings.cap != nullptr ? cap->name
                          : findings.next_step    ? "registers"
                                                  : "the compiler's choice";
}

Remark occupancy_verdict(const Findings& findings, const OccupancyReport& report) {
    const uint32_t occupancy = findings.shader.statistics.occupancy;
    if (findings.limited_by == "nothing")
        return {fmt::format("It runs at full occupancy, {}, and needs {} of the {} {} that this allows.",
                            findings.occupancy_text(occupancy), report.registers_needed, report.steps.front().registers,
                            findings.facts().pressure.unit)};
    std::string text = fmt::format("It runs {} of {}, limited by {}", occupancy,
                                   findings.occupancy_text(report.steps.front().occupancy), findings.limited_by);
    if (findings.cap != nullptr && findings.cap->unit != nullptr)
        append_format(text, " ({} {})", findings.cap->amount, findings.cap->unit);
    if (findings.next_step)
        append_format(text, "{} needs {}{} {}, {} too many for {}", findings.cap != nullptr ? ". It also" : ": it",
                      findings.facts().pressure.is_lower_bound ? "at least " : "", report.registers_needed,
                      findings.facts().pressure.unit, findings.excess,
                      findings.occupancy_text(findings.next_step->occupancy));
    return {text + ".", findings.facts().pressure.peak().line, Severity::Warning};
}

Remark spill_verdict(const Findings& findings, const OccupancyReport& report) {
    const Statistics& statistics = findings.shader.statistics;
    std::string text = "It spills, with " + spill_counts(statistics.spills, statistics.fills) + " in the code";
    const std::vector<SpilledVariable>& spills = findings.facts().spills;
    if (findings.spill_excess != 0)
        append_format(text, ": it needs {} {} more than the {} that there are", findings.spill_excess,
                      findings.facts().pressure.unit, report.steps.back().registers);
    else if (std::none_of(spills.begin(), spills.end(), [](const SpilledVariable& row) { return row.in_memory; }))
        text += ": scalar registers go to the lanes of vector ones, not to memory";
    return {text + ".", findings.facts().pressure.peak().line, Severity::Warning};
}

// Names the largest variables, until they cover half of the peak or three have been named.
void add_causes(Findings& findings) {
    constexpr size_t most_causes = 3;
    const PressureReport& pressure = findings.facts().pressure;
    double covered = 0;
    for (size_t i = 0; i < std::min(findings.variables.size(), most_causes) && 2 * covered < pressure.peak().registers;
         ++i) {
        const VariableGroup& group = findings.variables[i];
        const std::string role = findings.role_text(group);
        covered += group.registers;
        const bool in_loop = group.role == LiveRole::Carried || group.defined_at.empty();
        findings.verdict.push_back(
            {fmt::format("{} {}{}, with {:g} of the {} {} at the peak.", i == 0 ? "The cause is" : "Next comes",
                         group.title(), role.empty() ? "" : ", " + role, group.registers, pressure.peak().registers,
                         pressure.unit),
             in_loop ? group.loop : group.defined_at.front(), Severity::Note, group.first_name()});
    }
}

void give_verdict(Findings& findings) {
    const Explanation& facts = findings.facts();
    if (facts.occupancy) {
        find_limit(findings, *facts.occupancy);
        findings.verdict.push_back(occupancy_verdict(findings, *facts.occupancy));
        if (findings.shader.statistics.spills != 0)
            findings.verdict.push_back(spill_verdict(findings, *facts.occupancy));
    } else if (!facts.refusal.empty()) {
        findings.verdict.push_back({"It does not fit: " + facts.refusal + ".", facts.refusal_line, Severity::Error});
    } else if (facts.limits.empty()) {
        findings.verdict.push_back(
            {fmt::format("It takes {} temporaries, and this target has no limit that it is near.",
                         findings.shader.statistics.registers)});
    } else {
        const auto share = [](const LimitUse& use) { return double(use.used) / std::max(use.limit, 1U); };
        const LimitUse& closest =
            *std::max_element(facts.limits.begin(), facts.limits.end(),
                              [&](const LimitUse& a, const LimitUse& b) { return share(a) < share(b); });
        findings.verdict.push_back(
            {fmt::format("It fits. The closest limit is on {}: {} of {}.", closest.name, closest.used, closest.limit)});
    }
    const auto lacks_temporaries = [](const LimitUse& use) {
        return use.name == std::string_view("temporaries") && use.used > use.limit;
    };
    if (findings.excess != 0 || findings.spill_excess != 0 ||
        std::any_of(facts.limits.begin(), facts.limits.end(), lacks_temporaries))
        add_causes(findings);
}

void find_missing(Findings& findings) {
    const Explanation& facts = findings.facts();
    const auto has_line = [](const MachineInstruction& instruction) { return instruction.line.known(); };
    const bool is_spirv = to_lower(findings.file).ends_with(".spv");
    if (is_spirv && std::none_of(facts.code.begin(), facts.code.end(), has_line))
        findings.missing.emplace_back("The module has no source lines (OpLine or DebugLine). Compile it with debug "
                                      "information: glslangValidator -g, glslc -g, dxc -Zi or slangc -g.");
    const auto has_name = [](const VariableGroup& group) { return !group.names.empty(); };
    if (is_spirv && std::none_of(findings.variables.begin(), findings.variables.end(), has_name))
        findings.missing.emplace_back("The module has no variable names (OpName or DebugValue) for what is live at the "
                                      "peak. Stripping it, or optimising it with spirv-opt, removes them.");
    for (const SourceFile& file : findings.sources->files())
        if (file.lines.empty())
            findings.missing.push_back("The source text of " + file.name + " is neither in the module nor beside it.");
}

} // namespace

std::string Findings::stage_title() const {
    return fmt::format("{} shader{}", stage_name(shader.stage), shader.binning ? " for binning" : "");
}

std::string Findings::occupancy_text(uint32_t occupancy) const {
    const std::optional<OccupancyReport>& report = facts().occupancy;
    std::string text = fmt::format("{} {}", occupancy, report ? report->unit : "");
    if (occupancy == 1 && text.ends_with('s'))
        text.pop_back();
    return text;
}

std::string Findings::role_text(const VariableGroup& group) const {
    constexpr const char* phrases[] = {"", "read in every turn of ", "unused but kept through ", "carried round "};
    if (group.role == LiveRole::Local)
        return {};
    return phrases[unsigned(group.role)] +
           (group.loop.known() ? "the loop at " + sources->label(group.loop) : "a loop");
}

std::string spill_counts(uint32_t stores, uint32_t reloads) {
    return fmt::format("{} store{} and {} reload{}", stores, stores == 1 ? "" : "s", reloads, reloads == 1 ? "" : "s");
}

std::vector<Findings> explain_pipeline(const Backend& backend, const PipelineSource& source, CompileOptions options) {
    options.explain = true;
    CompiledPipeline pipeline = compile(backend, source.modules, source.key, options);
    const auto sources = std::make_shared<const SourceFiles>(pipeline.stages.front().source_files, source);
    std::vector<Findings> all;
    for (CompiledShader& shader : pipeline.shaders) {
        const auto has_stage = [&](const Module& module) { return spirv::stage_of(module) == shader.stage; };
        const auto module = std::find_if(source.modules.begin(), source.modules.end(), has_stage);
        const std::string& file = module != source.modules.end() ? module->path : source.files.front();
        Findings& findings = all.emplace_back(Findings{&backend, file, std::move(shader), sources});
        std::vector<SpilledVariable>& spills = findings.shader.explanation->spills;
        std::stable_sort(spills.begin(), spills.end(), [](const SpilledVariable& a, const SpilledVariable& b) {
            return a.stores + a.reloads > b.stores + b.reloads;
        });
        findings.variables = group_variables(findings.facts().pressure);
        findings.flow = analyse_flow(findings.facts());
        give_verdict(findings);
        findings.advice = give_advice(findings);
        find_missing(findings);
    }
    return all;
}

} // namespace tepui::tools
