// The first lines of a report: what limits the occupancy, how many registers are too many, and which variables hold
// them.
#include <algorithm>

#include "tools/explain/findings.h"
#include "tools/report/wording.h"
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
    findings.cap = cap != report.caps.end() ? &*cap : nullptr;
    if (needed > next->registers && (findings.cap == nullptr || !cap->frees_registers)) {
        findings.next_step = *next;
        findings.excess = needed - next->registers;
    }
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
    const bool both_bind = findings.cap != nullptr && findings.next_step;
    std::string text = fmt::format("It runs {} of {}, limited {}by {}", occupancy,
                                   findings.occupancy_text(report.steps.front().occupancy), both_bind ? "both " : "",
                                   findings.limited_by);
    if (findings.cap != nullptr && findings.cap->unit != nullptr)
        append_format(text, " ({} {})", findings.cap->amount, findings.cap->unit);
    if (both_bind)
        text += " and by registers";
    if (findings.next_step)
        append_format(text, ": it needs {}{} {}, {} too many for {}",
                      findings.facts().pressure.is_lower_bound ? "at least " : "", report.registers_needed,
                      findings.facts().pressure.unit, findings.excess,
                      findings.occupancy_text(findings.next_step->occupancy));
    // Occupancy is there to fill waits.
    const std::vector<UnitCycles>& units = findings.flow.whole.units;
    if (!findings.next_step && std::ranges::all_of(units, [](const UnitCycles& unit) { return unit.wait == 0; }))
        return {text + ". No wait is left for more of them to fill."};
    return {text + ".", findings.facts().pressure.peak().line, Severity::Warning};
}

Remark spill_verdict(const Findings& findings, const OccupancyReport& report) {
    const Statistics& statistics = findings.shader.statistics;
    std::string text = "It spills, with " + spill_counts(statistics.spills, statistics.fills) + " in the code";
    const std::vector<SpilledVariable>& spills = findings.facts().spills;
    if (findings.spill_excess != 0)
        append_format(text, ": it needs {} more than the {} that there are",
                      counted(findings.spill_excess, findings.facts().pressure.unit), report.steps.back().registers);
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
        std::string text = fmt::format("{} {}", i == 0 ? "The cause is" : "Next comes", group.title());
        if (group.is_from_calls && !group.defined_at.empty())
            text += ", called at " + findings.sources->label(group.defined_at);
        append_format(text, "{}, with {} at the peak.", role.empty() ? "" : ", " + role,
                      counted(group.registers, pressure.unit));
        if (i == 0 && group.call != 0)
            append_format(text, " That is in {}.", findings.sources->chain_label(group.call));
        findings.verdict.push_back(
            {text, in_loop ? group.loop : group.defined_at.front(), Severity::Note, group.first_name()});
    }
}

Remark summarise_cost(const Findings& findings) {
    const uint64_t whole = findings.flow.whole.cycles;
    const std::string text = "One pass takes about " + counted(double(whole), findings.cost_unit());
    const std::vector<CallCharge>& calls = findings.charges.calls;
    const std::vector<CodeLoop>& loops = findings.flow.loops;
    const uint64_t in_call = calls.empty() ? 0 : calls.front().cycles,
                   in_loop = loops.empty() ? 0 : loops.front().all_turns;
    if (4 * std::max(in_call, in_loop) <= whole)
        return {text + "."};
    if (in_loop > in_call) {
        const TripCount& trips = loops.front().source.trips;
        return {fmt::format("{}, {} of them in {}, at {} ({}).", text, findings.share_text(in_loop),
                            findings.loop_text(loops.front().line), counted(trips.turns, "turns"), trips.describe()),
                loops.front().line};
    }
    const std::string lines = findings.sources->label(calls.front().lines);
    return {fmt::format("{}, {} of them in {}{}.", text, findings.share_text(in_call), calls.front().function,
                        lines.empty() ? "" : ", called at " + lines),
            calls.front().lines.front()};
}

} // namespace

void give_verdict(Findings& findings) {
    findings.summary = summarise_cost(findings);
    const Explanation& facts = findings.facts();
    if (facts.occupancy) {
        find_limit(findings, *facts.occupancy);
        findings.verdict.push_back(occupancy_verdict(findings, *facts.occupancy));
        if (findings.shader.statistics.spills != 0)
            findings.verdict.push_back(spill_verdict(findings, *facts.occupancy));
    } else if (!facts.refusal.empty()) {
        findings.verdict.push_back({"It does not fit: " + facts.refusal + ".", facts.refusal_line, Severity::Error});
    } else if (facts.limits.empty()) {
        findings.verdict.push_back({fmt::format("It takes {}, and this target has no limit that it is near.",
                                                counted(findings.shader.statistics.registers, "temporaries"))});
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

} // namespace tepui::tools
