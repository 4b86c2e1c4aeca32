// Turns findings into advice for the shader's author. A piece of advice is given only if the shader has what it speaks
// of, and the figures show that following it would bring what it promises on this target.
#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "tools/explain/findings.h"
#include "tools/report/wording.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

uint64_t waits_of(const CycleEstimate& estimate) {
    return estimate.overlapped - estimate.issuing();
}

// Whether a fifth of its time goes to waits that the other threads cannot fill.
bool waits_much(const CycleEstimate& estimate) {
    return 5 * waits_of(estimate) > estimate.overlapped;
}

// An input of the stage, or a value with no line, is not the author's to move.
bool can_be_changed(const VariableGroup& group) {
    return group.is_named() && !group.first_name().starts_with(input_prefix) &&
           (!group.defined_at.empty() || group.role == LiveRole::Carried);
}

class Adviser {
public:
    explicit Adviser(const Findings& findings)
        : findings_(findings), facts_(findings.facts()), sources_(*findings.sources), whole_(findings.flow.whole) {}

    std::vector<Advice> run() {
        if (findings_.spill_excess != 0)
            advise_on_registers(findings_.spill_excess, "To stop the spills");
        if (facts_.occupancy) {
            advise_on_occupancy(*facts_.occupancy);
            advise_on_loops(*facts_.occupancy);
            advise_on_dependence(*facts_.occupancy);
            advise_on_doubles();
        }
        advise_on_uniforms();
        advise_on_arrays();
        for (const LimitUse& use : facts_.limits)
            if (use.used > use.limit)
                advise_on_limit(use);
        return std::move(advice_);
    }

private:
    void add(AdviceKind kind, std::string text, SourceLine line = {}, std::string subject = {}) {
        advice_.push_back({{std::move(text), line, Remark::Severity::Note, std::move(subject)}, kind});
    }

    void advise_on_occupancy(const OccupancyReport& report) {
        // Of the caps, only the size of shared memory is in the author's hands.
        const bool has_shared_memory = findings_.shader.stage == Stage::Compute;
        const uint32_t occupancy = findings_.shader.statistics.occupancy;
        uint32_t reachable = findings_.next_step ? findings_.next_step->occupancy : 0;
        std::vector<const OccupancyCap*> binding;
        for (const OccupancyCap& cap : report.caps) {
            if (cap.occupancy > occupancy)
                reachable = std::min(reachable, cap.occupancy);
            else if (!has_shared_memory || cap.unit == nullptr || cap.unit != std::string_view("bytes") ||
                     cap.amount_for_more >= cap.amount)
                return;
            else if (findings_.cap != nullptr)
                binding.push_back(&cap);
        }
        const size_t first = advice_.size();
        const std::string more = "For more than " + findings_.occupancy_text(occupancy);
        if (findings_.next_step)
            advise_on_registers(findings_.excess,
                                binding.empty() ? "For " + findings_.occupancy_text(reachable) : more);
        for (const OccupancyCap* cap : binding)
            add(AdviceKind::CutCap,
                fmt::format("{}, {}cut {} from {} to {}.", more, advice_.size() > first ? "also " : "", cap->name,
                            cap->amount, counted(cap->amount_for_more, cap->unit)));
        if (advice_.size() > first && 20 * waits_of(whole_) < whole_.overlapped)
            advice_.back().text += " But few of its waits are left unfilled, so this would save few cycles.";
    }

    void advise_on_registers(uint32_t excess, const std::string& goal) {
        if (advise_on_waiting_values(excess, goal))
            return;
        const char* unit = facts_.pressure.unit;
        const auto is_enough = [&](const VariableGroup& group) {
            // One vector has no parts to do without.
            return can_be_changed(group) && group.registers > std::max(excess, 4U);
        };
        const auto group = std::find_if(findings_.variables.begin(), findings_.variables.end(), is_enough);
        if (group == findings_.variables.end()) {
            const SourceLine peak = facts_.pressure.peak().line;
            const uint32_t call = sources_.trace().call_of(peak);
            return add(
                AdviceKind::CutRegisters,
                fmt::format(
                    "{}, free {} at {}{}. No one variable is large enough for that, so keep fewer of them live there.",
                    goal, counted(excess, unit), sources_.locate(peak).known() ? sources_.label(peak) : "the peak",
                    call != 0 ? " in " + sources_.chain_label(call) : ""),
                peak);
        }
        constexpr const char* remedies[] = {"use each part soon after it is made, instead of making them all first",
                                            "make each part inside the loop, where it is used",
                                            "make part of it after the loop",
                                            "keep fewer results at a time, and run the loop once for each part"};
        const std::string called = group->is_from_calls ? " (called at " + sources_.label(group->defined_at) + ")" : "";
        add(AdviceKind::CutVariable,
            fmt::format("{}, cut {}{} from {} to {:g}: {}.", goal, group->title(), called,
                        counted(group->registers, unit), std::floor(group->registers - excess),
                        remedies[unsigned(group->role)]),
            group->defined_at.empty() ? group->loop : group->defined_at.front(), group->first_name());
    }

    bool advise_on_waiting_values(uint32_t excess, const std::string& goal) {
        double waiting = 0;
        std::vector<std::string> names;
        for (const VariableGroup& group : findings_.variables) {
            if (group.role != LiveRole::Waiting || !can_be_changed(group) || waiting >= excess)
                continue;
            waiting += group.registers;
            names.push_back(group.title());
        }
        if (waiting < excess)
            return false;
        const SourceLine loop = facts_.pressure.loops.back();
        add(AdviceKind::MoveAfterLoop,
            fmt::format("{}, compute {} after {}, or finish with them before it: the loop does not use them, and they "
                        "hold {}, of which {} must go.",
                        goal, join(names, " and "), findings_.loop_text(loop), counted(waiting, facts_.pressure.unit),
                        excess),
            loop);
        return true;
    }

    void advise_on_loops(const OccupancyReport& report) {
        const auto gains = [&](const CodeLoop& loop) {
            const uint32_t words = loop.source.independent_words;
            // Results that wait together take registers, which must not cost occupancy.
            const auto step =
                std::ranges::find(report.steps, findings_.shader.statistics.occupancy, &OccupancyStep::occupancy);
            const bool has_room = step == report.steps.end() || report.registers_needed + words <= step->registers;
            return words != 0 && 2 * words <= report.words_in_flight && has_room && loop.source.trips.turns >= 4 &&
                   waits_much(loop.turn) && 4 * loop.all_turns >= whole_.cycles;
        };
        if (const auto loop = std::ranges::find_if(findings_.flow.loops, gains); loop != findings_.flow.loops.end())
            add(AdviceKind::BatchAccesses,
                fmt::format(
                    "Each turn of {} waits for its own lookups or loads, though they need nothing from the turn "
                    "before. Do the work of two turns in one, so that both wait together.",
                    findings_.loop_text(loop->line)),
                loop->line);
    }

    void advise_on_dependence(const OccupancyReport& report) {
        std::map<uint32_t, uint64_t> awaited;
        for (size_t i = 0; i < facts_.code.size(); ++i)
            awaited[std::bit_cast<uint32_t>(facts_.code[i].line)] += findings_.flow.costs[i].awaited;
        const DependentAccess* worst = nullptr;
        uint64_t longest = whole_.cycles / 8;
        for (const DependentAccess& access : findings_.survey.dependent_accesses) {
            // Were they independent, the shorter wait would pass during the longer.
            const uint64_t wait = std::min(awaited[std::bit_cast<uint32_t>(access.line)],
                                           awaited[std::bit_cast<uint32_t>(access.first_line)]);
            if (wait > longest && access.words <= report.words_in_flight && sources_.locate(access.line).known()) {
                worst = &access;
                longest = wait;
            }
        }
        if (worst != nullptr && waits_much(whole_))
            add(AdviceKind::BreakDependence,
                fmt::format("The lookup or load at {} cannot start until one at {} has returned, so it waits twice. If "
                            "its address can come from an input or a uniform, one wait serves both.",
                            sources_.label(worst->line), sources_.label(worst->first_line)),
                worst->line);
    }

    void advise_on_doubles() {
        std::set<uint32_t> lines;
        for (const SourceLine line : findings_.survey.double_lines)
            lines.insert(std::bit_cast<uint32_t>(sources_.locate(line)));
        std::vector<SourceLine> costly;
        uint64_t cycles = 0;
        for (size_t i = 0; i < facts_.code.size(); ++i) {
            const SourceLine at = sources_.locate(facts_.code[i].line);
            if (at.known() && lines.contains(std::bit_cast<uint32_t>(at)) && findings_.flow.costs[i].issuing != 0) {
                costly.push_back(facts_.code[i].line);
                cycles += findings_.flow.costs[i].issuing;
            }
        }
        if (!costly.empty() && 4 * cycles >= whole_.overlapped)
            add(AdviceKind::UseFloats,
                fmt::format(
                    "The arithmetic on doubles at {} is several times slower here than that on floats. Use floats "
                    "where their precision is enough.",
                    sources_.label(costly)),
                costly.front());
    }

    void advise_on_uniforms() {
        constexpr uint64_t least_saving = 4, least_part = 33;
        const UniformWork& work = findings_.uniform_work;
        if (work.lines.empty() || work.saving < least_saving || least_part * work.saving < whole_.cycles)
            return;
        const std::string lines = sources_.label(work.lines);
        add(AdviceKind::Precompute,
            fmt::format(
                "The arithmetic{}{} depends only on uniforms, yet every invocation repeats it. Do it on the CPU "
                "and pass the results as uniforms, to save about {} of the {}.",
                lines.empty() ? "" : " at " + lines, work.names.empty() ? "" : " (for " + join(work.names, ", ") + ")",
                findings_.share_text(work.saving), findings_.cost_unit()),
            work.lines.front());
    }

    void advise_on_arrays() {
        const Statistics& statistics = findings_.shader.statistics;
        std::vector<SourceLine> lines;
        for (const Decision& decision : facts_.decisions)
            if (decision.topic == Decision::Topic::Array)
                lines.push_back(decision.line);
        if (lines.empty() || statistics.scratch_bytes == 0 || statistics.spills != 0)
            return;
        const std::string label = sources_.label(lines);
        add(AdviceKind::IndexByConstants,
            fmt::format("The scratch memory holds arrays, not spills. They leave it if every index{} is a constant or "
                        "the counter of a loop that can be unrolled.",
                        label.empty() ? "" : ", as at " + label + ","),
            lines.front());
    }

    void advise_on_limit(const LimitUse& use) {
        const std::string_view name = use.name;
        if (name == "temporaries")
            return advise_on_registers(use.used - use.limit, "To fit");
        if (name == "texture indirections" && facts_.lookup_chain.size() > use.limit) {
            const SourceLine line = facts_.code[facts_.lookup_chain[use.limit]].line;
            return add(
                AdviceKind::ShortenChain,
                fmt::format("To fit, shorten the chain of {} dependent lookups to {}: the one at {} is the first "
                            "too many. A coordinate from the vertex shader depends on no lookup.",
                            facts_.lookup_chain.size(), use.limit, sources_.label(line)),
                line);
        }
        add(AdviceKind::MeetLimit, fmt::format("To fit, cut its {} from {} to {}.", use.name, use.used, use.limit),
            facts_.refusal_line);
    }

    const Findings& findings_;
    const Explanation& facts_;
    const SourceFiles& sources_;
    const CycleEstimate& whole_;
    std::vector<Advice> advice_;
};

} // namespace

std::vector<Advice> give_advice(const Findings& findings) {
    return Adviser(findings).run();
}

const char* advice_name(AdviceKind kind) {
    constexpr const char* names[] = {"move_after_loop",    "cut_variable",     "cut_registers", "cut_cap",
                                     "batch_accesses",     "break_dependence", "precompute",    "use_floats",
                                     "index_by_constants", "shorten_chain",    "meet_limit"};
    return names[unsigned(kind)];
}

} // namespace tepui::tools
