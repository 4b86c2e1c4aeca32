// Unrolls loops with a constant trip count completely. That removes the counter and the branch, and often makes array
// indices constant. Loops go outermost first, so that an inner bound may depend on an outer counter.
//
// A loop with one exit becomes straight code. One with more becomes a block that its breaks leave, which lower_blocks()
// and promote_variables() then turn into nested ifs. The pass needs the strict form and keeps it. Its cost is linear in
// the code that it makes, which UnrollPolicy limits.
#include <algorithm>

#include "compiler/nir/form/explain.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/optimization/unroll_policy.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

constexpr uint64_t max_growth = 1U << 17;

class Unrolling : public Rewriter {
public:
    Unrolling(Shader& shader, const UnrollPolicy& policy) : Rewriter(shader), policy_(policy) { visit_only({}); }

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
        const std::optional<TripCount> trips = policy_.decide(old, facts, facts.planned ? 1 : copies, [&](Value value) {
            return is_live(value.index()) ? b.shader().constant(translate(value)) : std::nullopt;
        });
        if (!trips)
            return false;

        if (b.shader().log && trips->full_turns > 1)
            log_decision(b.shader(), Decision::Topic::Unrolling, instr.line,
                         fmt::format("loop unrolled: {} turns, {}", trips->full_turns,
                                     facts.frees_array              ? "which makes the indices of an array constant"
                                     : instr.hint() == Hint::Expand ? "as the shader asks"
                                                                    : "which saves enough for the code that it adds"));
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
    if (goal == UnrollGoal::Speed && !has_counted_loop(shader, tuning))
        return false;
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
