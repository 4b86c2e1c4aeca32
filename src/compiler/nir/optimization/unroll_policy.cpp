// A turn of an unrolled loop saves its branch, the arithmetic on its counters, and the indexing of uniforms and tables.
// If the body is straight code, its loads also overlap with those of other turns. The greater that gain is beside the
// work that is left, the more code the loop may become. `[[unroll]]` doubles the gain, but cannot stand in for it.
//
// A loop that frees an array, and any loop on a target without loops, only has to stay below a far higher limit.
#include "compiler/nir/optimization/unroll_policy.h"

#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

// The limits for a loop that must go if it can. The first also holds where the author asks for unrolling.
constexpr uint32_t raised_turns = 256;
constexpr uint32_t raised_size_factor = 12;

// In instructions. Other waves hide most of a load's latency, so overlapping is worth far less than all of it.
constexpr uint32_t branch_cost = 3, indexing_cost = 3, kept_loop_cost = 8, overlap_gain = 32, barrier_time = 32;

// The optimiser runs before the expansions. A chip that has doubles spends about as long on one as others take in
// instructions, so either way the loop's own overhead is small beside them.
unsigned expanded_cost(const Code& code, const Instr& instr) {
    // A read of memory and a barrier each come with a wait.
    const unsigned cost = instr.op == Op::if_
                              ? branch_cost
                              : instruction_cost(instr) + (instr.has(trait::reads | trait::barrier) ? 1 : 0);
    if (cost == 0 || !instr.has(trait::alu))
        return cost;
    const bool is_wide = instr.bit_size == 64 || code.bit_size(code.source(instr, 0)) == 64;
    const bool is_float =
        instr.info().result_type.base == BaseType::Float || instr.info().source_types[0].base == BaseType::Float;
    if (is_wide)
        return instr.has(trait::slow) ? 200 : is_float ? 40 : 2;
    return !instr.has(trait::division) ? cost : code.constant(code.source(instr, 1)) ? 3 : 16;
}

// What the lanes' loads of memory and lookups take. Uniforms and shared memory are near.
bool is_slow_load(const Instr& instr) {
    const Memory memory = instr.info().memory;
    return instr.has(trait::texture) || (instr.components != 0 && !instr.has(trait::writes) &&
                                         (memory == Memory::Buffer || memory == Memory::Image));
}

// The offset of a load that becomes an operand, or joins its neighbours, once that is a constant.
Value table_offset(const Code& code, const Instr& instr) {
    const bool is_table = instr.op == Op::load_uniform || instr.op == Op::load_ubo || instr.op == Op::load_constant;
    return instr.op == Op::load_var ? code.source(instr, 0)
           : is_table               ? code.source(instr, instr.info().offset_source)
                                    : Value();
}

// Adds one instruction of the loop's own body. `own` is the loop's bit in the masks of `counters`.
void count_instruction(const Code& code, const Counters& counters, InstrId index, uint32_t own, LoopFacts& loop) {
    const Instr& instr = code[index];
    const unsigned cost = expanded_cost(code, instr);
    const uint32_t follows = counters.depends[instr.op == Op::if_ ? code.source(instr, 0).index() : index];
    const bool folds = follows < Counters::unknown;
    (folds && (follows & ~own) == 0 ? loop.saved : loop.left) += cost;
    loop.saved_by_outer += folds && (follows & ~own) != 0 ? cost : 0;
    if (const Value offset = table_offset(code, instr); offset && counters.depends[offset.index()] == own)
        loop.saved += indexing_cost;
    loop.breaks += instr.op == Op::break_ ? 1 : 0;
    loop.barriers += instr.op == Op::control_barrier ? 1 : 0;
    loop.has_slow_load |= is_slow_load(instr);
    loop.is_straight &= !instr.has(trait::barrier) && (instr.op != Op::if_ || folds);
}

// `bound` is the mask of what the inner loop's exit depends on, less its own counters.
void count_inner_loop(const LoopFacts& inner, const std::optional<TripCount>& trips, uint32_t bound, LoopFacts& outer) {
    const uint64_t turns = trips ? std::max(1U, trips->full_turns) : 1;
    const bool follows_outer = !trips && bound != 0 && bound < Counters::unknown;
    // A turn that folds away still takes time to copy, and a nest multiplies its turns.
    const uint64_t left = std::max<uint64_t>(1, inner.left - inner.saved_by_outer);
    if (trips) {
        outer.left += turns * (left + inner.dependent * (turns + 1) / 2);
        outer.saved += turns * inner.saved_by_outer;
    } else if (follows_outer) {
        outer.dependent += left + inner.dependent;
        outer.saved += inner.saved + inner.saved_by_outer;
    } else {
        outer.left += inner.left + inner.dependent + kept_loop_cost;
    }
    outer.barriers += inner.barriers * uint32_t(turns);
    outer.has_slow_load |= inner.has_slow_load;
    outer.is_straight &= inner.is_straight;
    outer.keeps_inner_loop |= inner.keeps_inner_loop || (!trips && !follows_outer);
    outer.pressure = std::max(outer.pressure, inner.pressure);
}

// A bound that follows this loop's counter averages half of its turns.
uint64_t unrolled_size(const LoopFacts& loop, uint64_t turns) {
    return turns * (loop.left + loop.dependent * (turns + 1) / 2);
}

// The share of Tuning::unroll_instructions that the loop may take. Even the least gain is worth some code, and more
// so with few turns, over which the loop's entry and exit are spread.
double share_of_limit(const LoopFacts& loop, Hint hint, uint32_t turns) {
    const uint64_t gain = loop.saved + (loop.has_slow_load && loop.is_straight ? overlap_gain : 0);
    const uint64_t time = 1 + unrolled_size(loop, turns) / turns + uint64_t{barrier_time} * loop.barriers;
    const double weight = hint == Hint::Expand ? 2 : 1;
    return 0.5 + 2.0 / turns + weight * std::min(1.0, double(gain) / double(time));
}

OuterConstant literals_of(const Shader& shader) {
    return [&shader](Value value) { return shader.constant(value); };
}

} // namespace

bool has_counted_loop(const Shader& shader, const Tuning& tuning) {
    for (const InstrId index : shader.ids()) {
        if (shader[index].op != Op::loop)
            continue;
        const bool is_raised = shader[index].hint() == Hint::Expand || !tuning.has_loops;
        if (find_trip_count(shader, index, is_raised ? raised_turns : tuning.unroll_iterations, literals_of(shader)))
            return true;
    }
    return false;
}

UnrollPolicy::UnrollPolicy(const Shader& shader, const Tuning& tuning, UnrollGoal goal) : tuning_(tuning), goal_(goal) {
    const Counters counters = find_counters(shader, tuning);
    if (goal == UnrollGoal::Speed || std::ranges::count(counters.frees_array, 1) != 0)
        survey(shader, counters);
}

bool UnrollPolicy::has_work() const {
    return std::ranges::any_of(loops_, &LoopFacts::planned);
}

const LoopFacts& UnrollPolicy::facts(InstrId start) const {
    return *std::lower_bound(loops_.begin(), loops_.end(), start,
                             [](const LoopFacts& loop, InstrId index) { return loop.start < index; });
}

bool UnrollPolicy::has_too_many_exits(const LoopFacts& loop) const {
    return tuning_.has_loops && loop.breaks > most_nested_leaves;
}

uint32_t UnrollPolicy::most_turns(const LoopFacts& loop, Hint hint) const {
    if ((goal_ == UnrollGoal::FreeArrays && !loop.frees_array) || (hint == Hint::Keep && tuning_.has_loops))
        return 0;
    return loop.frees_array || hint == Hint::Expand || !tuning_.has_loops ? raised_turns : tuning_.unroll_iterations;
}

UnrollPolicy::Objection UnrollPolicy::find_objection(const LoopFacts& loop, Hint hint, uint32_t turns,
                                                     uint64_t copies) const {
    // The loops around it have allowed for as many turns as they have themselves, of which the average is half.
    const uint64_t size = unrolled_size(loop, turns) * (turns <= copies + 1 ? 1 : (copies + 1) / 2);
    if (loop.frees_array || !tuning_.has_loops)
        return size <= uint64_t{tuning_.unroll_instructions} * raised_size_factor ? Objection::None : Objection::Size;
    // Each copy of a body that is over the budget would bring its own spill code.
    if (loop.pressure > tuning_.register_budget && loop.left > 16)
        return Objection::Pressure;
    // Beside a whole inner loop, the outer one's counter and branch cost nothing.
    if (loop.keeps_inner_loop)
        return Objection::InnerLoop;
    return double(size) <= tuning_.unroll_instructions * share_of_limit(loop, hint, turns) ? Objection::None
                                                                                           : Objection::Size;
}

std::optional<TripCount> UnrollPolicy::decide(const Code& code, const LoopFacts& loop, uint64_t copies,
                                              const OuterConstant& outer) const {
    if (has_too_many_exits(loop))
        return std::nullopt;
    const Hint hint = code[loop.start].hint();
    const std::optional<TripCount> trips = find_trip_count(code, loop.start, most_turns(loop, hint), outer);
    if (!trips || trips->full_turns <= 1)
        return trips;
    return find_objection(loop, hint, trips->full_turns, copies) == Objection::None ? trips : std::nullopt;
}

std::string UnrollPolicy::reason_to_keep(const Shader& shader, const LoopFacts& loop) const {
    constexpr uint32_t most_turns_counted = 4096;
    const Hint hint = shader[loop.start].hint();
    if (hint == Hint::Keep && tuning_.has_loops)
        return "the shader asks for that";
    if (has_too_many_exits(loop))
        return fmt::format("its {} exits would become as many nested branches", loop.breaks);
    const std::optional<TripCount> trips = find_trip_count(shader, loop.start, most_turns_counted, literals_of(shader));
    if (!trips)
        return fmt::format("its number of turns is not a constant, or is above {}", most_turns_counted);
    if (trips->full_turns > most_turns(loop, hint))
        return fmt::format("it has {} turns, and the limit is {}", trips->full_turns, most_turns(loop, hint));
    const uint32_t turns = std::max(1U, trips->full_turns);
    switch (find_objection(loop, hint, turns, 1)) {
    case Objection::Pressure:
        return fmt::format("its body needs more than the {} registers that unrolling may use", tuning_.register_budget);
    case Objection::InnerLoop: return "it holds a loop that stays, so unrolling would save little";
    default:
        return fmt::format("{} turns of about {} operations would make the code too long for what they save", turns,
                           unrolled_size(loop, turns) / turns);
    }
}

void UnrollPolicy::survey(const Shader& shader, const Counters& counters) {
    const auto pressure = estimate_pressure(shader);
    std::vector<size_t> open;
    for (const InstrId index : shader.ids()) {
        const Op op = shader[index].op;
        if (op == Op::loop) {
            open.push_back(loops_.size());
            loops_.push_back(
                {.start = index, .frees_array = goal_ == UnrollGoal::FreeArrays && counters.frees_array[index] != 0});
        }
        if (open.empty())
            continue;
        LoopFacts& loop = loops_[open.back()];
        const uint32_t own = open.size() < 31 ? 1U << (open.size() - 1) : 0;
        loop.pressure = std::max(loop.pressure, pressure[index]);
        count_instruction(shader, counters, index, own, loop);
        if (op != Op::endloop)
            continue;
        const std::optional<TripCount> trips = decide(shader, loop, 1, literals_of(shader));
        loop.planned = trips.has_value();
        open.pop_back();
        if (!open.empty())
            count_inner_loop(loop, trips, counters.depends[loop.start] & ~own, loops_[open.back()]);
    }
}

} // namespace tepui::nir
