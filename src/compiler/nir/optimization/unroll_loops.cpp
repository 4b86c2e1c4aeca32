// Unrolls loops with a constant trip count completely. That removes the counter and the branch, and often makes array
// indices constant. Loops go outermost first, so that an inner bound may depend on an outer counter.
//
// A loop with one exit becomes straight code. One with more becomes a block that its breaks leave, which lower_blocks()
// and promote_variables() then turn into nested ifs. The pass needs the strict form and keeps it. Its cost is linear in
// the code that it makes, which Tuning limits.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/analysis/trip_count.h"
#include "compiler/nir/form/explain.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

// How far the limits are raised for a loop that frees an array, or that the author or the target wants unrolled.
constexpr uint32_t raised_iterations = 256;
constexpr uint32_t raised_size_factor = 12;
constexpr uint64_t max_growth = 1U << 17;

struct LoopFacts {
    InstrId start;
    uint32_t breaks = 0;
    uint64_t size = 0; // of one iteration, with the inner loops that will be unrolled counted in full
    uint32_t pressure = 0;
    bool frees_array = false;
    bool is_counted = false; // some branch in it depends on constants and counters alone
    bool keeps_inner_loop = false; // one that no unrolling of the loops around it can resolve
    bool planned = false; // its trip count does not depend on an outer loop, and it is to be unrolled
};

class UnrollPolicy {
public:
    UnrollPolicy(const Shader& shader, const Tuning& tuning, UnrollGoal goal) : tuning_(tuning), goal_(goal) {
        std::vector<uint8_t> frees(shader.size());
        if (goal == UnrollGoal::FreeArrays)
            frees = find_loops_that_free_arrays(shader, tuning);
        if (goal == UnrollGoal::Speed || std::find(frees.begin(), frees.end(), 1) != frees.end())
            survey(shader, frees);
    }

    bool has_work() const {
        return std::any_of(loops_.begin(), loops_.end(), [](const LoopFacts& loop) { return loop.planned; });
    }

    const LoopFacts& facts(InstrId start) const {
        return *std::lower_bound(loops_.begin(), loops_.end(), start,
                                 [](const LoopFacts& loop, InstrId index) { return loop.start < index; });
    }

    // The trip count, if the loop is to be unrolled. `copies` is how often the enclosing loops repeat this one, beyond
    // what their own size has allowed for.
    std::optional<TripCount> decide(const Code& code, const LoopFacts& loop, uint64_t copies,
                                    const OuterConstant& outer) const {
        if (has_too_many_exits(loop))
            return std::nullopt;
        const Hint hint = code[loop.start].hint();
        const bool wanted = loop.frees_array || hint == Hint::Expand || !tuning_.has_loops;
        const bool refused =
            (goal_ == UnrollGoal::FreeArrays && !loop.frees_array) || (hint == Hint::Keep && tuning_.has_loops);
        const uint32_t max_iterations = refused ? 0 : wanted ? raised_iterations : tuning_.unroll_iterations;
        const std::optional<TripCount> trips = find_trip_count(code, loop.start, max_iterations, outer);
        if (!trips || trips->full_turns <= 1)
            return trips;
        // Each copy of a body that is over the budget would bring its own spill code.
        if (!wanted && loop.pressure > tuning_.register_budget && loop.size > 16)
            return std::nullopt;
        // Beside a whole inner loop, the outer one's counter and branch cost nothing.
        if (!wanted && loop.keeps_inner_loop)
            return std::nullopt;
        const uint64_t limit = uint64_t(tuning_.unroll_instructions) * (wanted ? raised_size_factor : 1);
        return loop.size * trips->full_turns * copies <= limit ? trips : std::nullopt;
    }

    // For `explain`: in words, the test of decide() that a loop fails.
    std::string reason_to_keep(const Shader& shader, const LoopFacts& loop) const {
        constexpr uint32_t most_iterations_counted = 4096;
        if (shader[loop.start].hint() == Hint::Keep && tuning_.has_loops)
            return "the shader asks for that";
        if (has_too_many_exits(loop))
            return fmt::format("its {} exits would become as many nested branches", loop.breaks);
        const std::optional<TripCount> trips = find_trip_count(shader, loop.start, most_iterations_counted,
                                                               [&](Value value) { return shader.constant(value); });
        if (!trips)
            return fmt::format("its number of turns is not a constant, or is above {}", most_iterations_counted);
        const bool wanted = shader[loop.start].hint() == Hint::Expand || !tuning_.has_loops;
        const uint32_t max_iterations = wanted ? raised_iterations : tuning_.unroll_iterations;
        if (trips->full_turns > max_iterations)
            return fmt::format("it has {} turns, and the limit is {}", trips->full_turns, max_iterations);
        if (!wanted && loop.pressure > tuning_.register_budget)
            return fmt::format("its body needs more than the {} registers that unrolling may use",
                               tuning_.register_budget);
        if (!wanted && loop.keeps_inner_loop)
            return "it holds a loop whose number of turns is not a constant, so unrolling would save little";
        return fmt::format("{} turns of about {} operations would make the code too long", trips->full_turns,
                           loop.size);
    }

private:
    bool has_too_many_exits(const LoopFacts& loop) const {
        return tuning_.has_loops && loop.breaks > most_nested_leaves;
    }

    void survey(const Shader& shader, const std::vector<uint8_t>& frees) {
        const std::vector<uint32_t> pressure = estimate_pressure(shader);
        const OuterConstant literal = [&](Value value) { return shader.constant(value); };
        std::vector<size_t> open;
        std::vector<uint8_t> follows_counters(shader.size());
        const auto is_counted = [&](Value value) { return follows_counters[value.index()] != 0; };
        for (const InstrId index : shader.ids()) {
            const Instr& instr = shader[index];
            const Values sources = shader.sources(instr);
            if (instr.op == Op::phi)
                follows_counters[index] =
                    shader[instr.partner()].op != Op::loop ||
                    is_counted(shader.source(shader[instr.partner()], index - instr.partner() - 1));
            else if (instr.has(trait::alu) || instr.op == Op::vec || instr.op == Op::constant ||
                     instr.op == Op::load_var)
                follows_counters[index] = std::all_of(sources.begin(), sources.end(), is_counted);
            if (instr.op == Op::loop) {
                open.push_back(loops_.size());
                loops_.push_back({.start = index, .frees_array = frees[index] != 0});
            }
            if (open.empty())
                continue;
            LoopFacts& loop = loops_[open.back()];
            loop.pressure = std::max(loop.pressure, pressure[index]);
            loop.is_counted |= instr.op == Op::if_ && is_counted(sources[0]);
            loop.breaks += instr.op == Op::break_ ? 1 : 0;
            loop.size += instr.op == Op::if_ ? 2 : instruction_cost(instr);
            if (instr.op != Op::endloop)
                continue;
            const std::optional<TripCount> trips = decide(shader, loop, 1, literal);
            loop.planned = trips.has_value();
            open.pop_back();
            if (!open.empty()) {
                LoopFacts& outer = loops_[open.back()];
                outer.size += trips ? loop.size * std::max(1U, trips->full_turns) : loop.size + 8;
                outer.keeps_inner_loop |= !trips && !loop.is_counted;
                outer.pressure = std::max(outer.pressure, loop.pressure);
            }
        }
    }

    const Tuning& tuning_;
    UnrollGoal goal_;
    std::vector<LoopFacts> loops_;
};

class Unrolling : public Rewriter {
public:
    Unrolling(Shader& shader, const UnrollPolicy& policy) : Rewriter(shader), policy_(policy) {}

private:
    struct OpenLoop {
        InstrId start;
        TripCount trips;
        uint64_t copies;
        bool single_exit;
        uint32_t iteration = 0;
        uint32_t label = 0;
        VariableId first_variable = {}; // for the exit phis
    };

    bool visit_construct(InstrId start, const Instr& instr) override {
        if (instr.op != Op::loop || b.shader().size() > old.size() + max_growth)
            return false;
        const LoopFacts& facts = policy_.facts(start);
        const uint64_t copies = open_.empty() ? 1 : open_.back().copies;
        const std::optional<TripCount> trips =
            policy_.decide(old, facts, facts.planned ? 1 : divide_copies(copies), [&](Value value) {
                return is_live(value.index()) ? b.shader().constant(translate(value)) : std::nullopt;
            });
        if (!trips)
            return false;

        if (b.shader().log && trips->full_turns > 1)
            log_decision(b.shader(), Decision::Topic::Unrolling, instr.line,
                         fmt::format("loop unrolled: {} turns, {}", trips->full_turns,
                                     facts.frees_array              ? "which makes the indices of an array constant"
                                     : instr.hint() == Hint::Expand ? "as the shader asks"
                                                                    : "within the limits on size and registers"));
        OpenLoop loop{start, *trips, copies * std::max(1U, trips->full_turns), is_single_exit(facts, *trips)};
        if (!loop.single_exit) {
            const InstrId end = instr.partner();
            loop.first_variable = VariableId(b.shader().variables.size());
            for (const InstrId phi : old.phis(end))
                b.shader().add_variable({old[phi].name, old[phi].components, old[phi].bit_size});
            loop.label = b.begin_block();
        }
        open_.push_back(loop);
        begin_iteration(instr);
        return true;
    }

    // A bound that follows an outer counter averages half of its greatest value.
    static uint64_t divide_copies(uint64_t copies) { return (copies + 1) / 2; }

    // Whether the only exit is a plain `if c { ...; break }` whose condition is known in every iteration, so that the
    // `if` can be left out.
    bool is_single_exit(const LoopFacts& facts, const TripCount& trips) const {
        if (facts.breaks != 1 || !trips.exact)
            return false;
        const InstrId middle = old[trips.exit].partner();
        return old[middle - 1].op == Op::break_ && old[middle].partner() == middle + 1 &&
               old.phi_count(middle + 1) == 0;
    }

    // Queues one more copy of the body. resume() is called after it.
    void begin_iteration(const Instr& edge) {
        const OpenLoop& loop = open_.back();
        const InstrId end = old[loop.start].partner();
        map_phis(loop.start, edge);
        enqueue_step(loop.start);
        if (!loop.single_exit) {
            enqueue_range(loop.start + 1, end);
            return;
        }
        const InstrId exit = loop.trips.exit;
        if (loop.iteration < loop.trips.full_turns)
            enqueue_range(old.end_of(exit) + 1, end);
        else
            enqueue_range(exit + 1, old[exit].partner());
        enqueue_range(loop.start + 1, exit);
    }

    void resume(InstrId, uint8_t /*action*/) override {
        OpenLoop& loop = open_.back();
        const InstrId end = old[loop.start].partner();
        if (loop.iteration++ < loop.trips.full_turns && b.reachable()) {
            begin_iteration(old[end]);
            return;
        }
        if (!loop.single_exit) {
            b.end_block();
            for (uint32_t i = 0, count = old.phi_count(end); i < count; ++i)
                map(end + 1 + i, b.load_local(loop.first_variable + i));
        }
        open_.pop_back();
    }

    bool visit_jump(InstrId index, const Instr& jump) override {
        if (open_.empty() || open_.back().start != jump.partner())
            return false;
        const OpenLoop& loop = open_.back();
        const InstrId end = old.destination(index);
        if (loop.single_exit) {
            map_phis(end, jump);
            return true;
        }
        for (uint32_t i = 0; i < jump.source_count; ++i)
            if (is_live(end + 1 + i))
                b.store_local(loop.first_variable + i, translate(old.source(jump, i)));
        b.leave(loop.label);
        return true;
    }

    const UnrollPolicy& policy_;
    std::vector<OpenLoop> open_;
};

} // namespace

bool unroll_loops(Shader& shader, const Tuning& tuning, UnrollGoal goal) {
    if (!shader.ops.has(Op::loop) || (goal == UnrollGoal::FreeArrays && !shader.ops.has(Op::load_var)))
        return false;
    remove_dead_code(shader);
    const UnrollPolicy policy(shader, tuning, goal);
    if (!policy.has_work())
        return false;
    Unrolling(shader, policy).run();
    if (shader.ops.has(Op::block)) {
        lower_blocks(shader);
        promote_variables(shader);
    }
    return true;
}

void log_kept_loops(const Shader& shader, const Tuning& tuning) {
    const UnrollPolicy policy(shader, tuning, UnrollGoal::Speed);
    for (const InstrId index : shader.ids())
        if (shader[index].op == Op::loop)
            log_decision(shader, Decision::Topic::Unrolling, shader[index].line,
                         "loop kept: " + policy.reason_to_keep(shader, policy.facts(index)));
}

} // namespace tepui::nir
