// Turns findings into advice for the shader's author. A piece of advice is given only if the figures show that
// following it would be enough for what it promises.
#include <algorithm>
#include <cmath>

#include "tools/explain/findings.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

class Adviser {
public:
    explicit Adviser(const Findings& findings) : findings_(findings), facts_(findings.facts()) {}

    std::vector<Remark> run() {
        if (findings_.spill_excess != 0)
            advise_on_registers(findings_.spill_excess, "To stop the spills");
        // No change to registers lifts a cap that has no amount to cut.
        if (findings_.next_step && (findings_.cap == nullptr || findings_.cap->unit != nullptr))
            advise_on_registers(findings_.excess, "For " + findings_.occupancy_text(findings_.next_step->occupancy));
        advise_on_cap();
        advise_on_waits();
        advise_on_arrays();
        for (const LimitUse& use : facts_.limits)
            if (use.used > use.limit)
                advise_on_limit(use);
        return std::move(advice_);
    }

private:
    void advise_on_registers(uint32_t excess, const std::string& goal) {
        const char* unit = facts_.pressure.unit;
        double waiting = 0;
        std::vector<std::string> waiting_names;
        for (const VariableGroup& group : findings_.variables) {
            if (group.role != LiveRole::Waiting || group.names.empty() || waiting >= excess)
                continue;
            waiting += group.registers;
            waiting_names.push_back(group.title());
        }
        if (waiting >= excess) {
            const SourceLine loop = facts_.pressure.loops.back();
            advice_.push_back(
                {fmt::format("{}, compute {} after the loop at {}, or finish with them before it: the loop does "
                             "not use them, and they hold {:g} {}, of which {} must go.",
                             goal, join(waiting_names, " and "), findings_.sources->label(loop), waiting, unit, excess),
                 loop});
            return;
        }
        const auto is_enough = [&](const VariableGroup& group) {
            return !group.names.empty() && group.registers > excess;
        };
        const auto group = std::find_if(findings_.variables.begin(), findings_.variables.end(), is_enough);
        if (group == findings_.variables.end()) {
            const SourceLine peak = facts_.pressure.peak().line;
            advice_.push_back({fmt::format("{}, {} fewer {} must be live at {}. No one variable holds that many.", goal,
                                           excess, unit, findings_.sources->label(peak)),
                               peak});
            return;
        }
        constexpr const char* remedies[] = {"use each part soon after it is made, instead of making them all first",
                                            "load the parts inside the loop, where they are used",
                                            "compute them after the loop",
                                            "give each invocation fewer results, or run the loop once for each part"};
        advice_.push_back({fmt::format("{}, cut {} from {:g} {} to {:g}: {}.", goal, group->title(), group->registers,
                                       unit, std::floor(group->registers - excess), remedies[unsigned(group->role)]),
                           group->defined_at.empty() ? group->loop : group->defined_at.front(), Remark::Severity::Note,
                           group->first_name()});
    }

    void advise_on_cap() {
        const OccupancyCap* cap = findings_.cap;
        if (cap != nullptr && cap->unit != nullptr && cap->amount_for_more < cap->amount)
            advice_.push_back(
                {fmt::format("For more than {}, cut {} from {} to {} {}.", findings_.occupancy_text(cap->occupancy),
                             cap->name, cap->amount, cap->amount_for_more, cap->unit)});
    }

    void advise_on_waits() {
        const CycleEstimate& hot = findings_.hot_code();
        if (hot.units.empty() || hot.units.front().wait <= hot.units.front().busy)
            return;
        const UnitCycles& binding = hot.units.front();
        advice_.push_back(
            {fmt::format("Waiting for {} takes {} of the {} cycles{}, so less arithmetic would gain little. {}",
                         binding.unit, binding.wait, hot.cycles,
                         hot.depth != 0 ? " in a turn of the loop at " + findings_.sources->label(hot.line) : "",
                         findings_.limited_by == "nothing"
                             ? "Make fewer accesses depend on one another."
                             : "Raise the occupancy, or make fewer accesses depend on one another."),
             hot.line});
    }

    void advise_on_arrays() {
        const Statistics& statistics = findings_.shader.statistics;
        const auto array = std::find_if(facts_.decisions.begin(), facts_.decisions.end(), [](const Decision& decision) {
            return decision.topic == Decision::Topic::Array;
        });
        if (array != facts_.decisions.end() && statistics.scratch_bytes != 0 && statistics.spills == 0)
            advice_.push_back(
                {fmt::format(
                     "The scratch memory holds arrays, not spills. It goes if every index, such as the one at {}, is "
                     "a constant or the counter of a loop that can be unrolled.",
                     findings_.sources->label(array->line)),
                 array->line});
    }

    void advise_on_limit(const LimitUse& use) {
        const std::string_view name = use.name;
        if (name == "temporaries")
            return advise_on_registers(use.used - use.limit, "To fit");
        if (name == "texture indirections" && facts_.lookup_chain.size() > use.limit) {
            const SourceLine line = facts_.code[facts_.lookup_chain[use.limit]].line;
            advice_.push_back(
                {fmt::format("To fit, shorten the chain of {} dependent lookups to {}: the one at {} is the first "
                             "too many. A coordinate from the vertex shader depends on no lookup.",
                             facts_.lookup_chain.size(), use.limit, findings_.sources->label(line)),
                 line});
            return;
        }
        advice_.push_back(
            {fmt::format("To fit, it needs {} fewer {}.", use.used - use.limit, use.name), facts_.refusal_line});
    }

    const Findings& findings_;
    const Explanation& facts_;
    std::vector<Remark> advice_;
};

} // namespace

std::vector<Remark> give_advice(const Findings& findings) {
    return Adviser(findings).run();
}

} // namespace tepui::tools
