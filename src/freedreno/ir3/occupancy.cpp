#include "freedreno/ir3/occupancy.h"

#include "compiler/codegen/explain.h"
#include "compiler/nir/scheduling/schedule.h"
#include "util/text.h"

namespace tepui::ir3 {
namespace {

// Latencies are rough counts of slots, and weights count half registers.
class NirTiming : public nir::ScheduleCallbacks {
    uint32_t latency(const nir::Shader& shader, nir::InstrId index) const override {
        const nir::Instr& instr = shader[index];
        if (instr.has(nir::trait::alu))
            return weight(shader, index) == 0 ? 0 : instr.has(nir::trait::slow) ? 10 : 3;
        const bool loads = instr.has(nir::trait::texture | nir::trait::reads) || instr.op == nir::Op::load_numbered_ubo;
        return loads ? 40 : 0;
    }

    bool is_modifier(const nir::Shader& shader, nir::InstrId index) const override {
        return shader[index].op == nir::Op::fneg || shader[index].op == nir::Op::fabs;
    }

    uint32_t weight(const nir::Shader& shader, nir::InstrId index) const override {
        const nir::Instr& instr = shader[index];
        const nir::Instr& value =
            instr.op == nir::Op::fneg || instr.op == nir::Op::f2f ? shader.def(shader.source(instr, 0)) : instr;
        // Constants and shared registers are operands as they are. An indexed constant is not, since it must be copied
        // to a register before a0.x changes.
        if ((value.op == nir::Op::load_const_file && !shader.source(value, 0)) ||
            value.op == nir::Op::load_workgroup_id)
            return 0;
        return instr.bit_size == 16 ? 1 : 2;
    }
};

// The most lookups of one block that could be under way together. A lookup's round is the longest chain of lookups
// that leads to it.
uint32_t largest_lookup_batch(const nir::Shader& shader) {
    std::vector<uint32_t> rounds(shader.size());
    std::vector<uint32_t> batches;
    uint32_t largest = 0;
    nir::InstrId block_start;
    for (const nir::InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        if (instr.has(nir::trait::control)) {
            block_start = index;
            batches.clear();
        }
        for (const nir::Value source : shader.sources(instr))
            if (source.index() > block_start)
                rounds[index] = std::max(rounds[index], rounds[source.index()]);
        if (instr.has(nir::trait::texture)) {
            batches.resize(std::max<size_t>(batches.size(), ++rounds[index]));
            largest = std::max(largest, ++batches[rounds[index] - 1]);
        }
    }
    return largest;
}

uint32_t waves_by_shared_memory(const Context& context, uint32_t bytes) {
    return context.core.waves_by_shared_memory(bytes, context.workgroup_waves());
}

} // namespace

// The target is usually what the highest wave count allows. But each wait for lookups costs the same however many
// there are, so a shader with a large batch gets room for several results at once, even at the price of some waves.
void RegisterPlan::choose_target() {
    const uint32_t batch = context_.shader.interface.resources.empty() ? 0 : largest_lookup_batch(context_.shader);
    target_vec4s_ = at_same_waves(batch < 8 ? 1 : std::min(3 + batch * 3 / 4, 16U));
    if (explanation_ != nullptr && target_vec4s_ > at_same_waves(1))
        explanation_->decide(
            Decision::Topic::Occupancy,
            fmt::format("at most {} waves, to have registers for the results of {} independent lookups",
                        waves_with(target_vec4s_), batch));
}

ScheduleMode RegisterPlan::schedule_nir() {
    choose_target();
    const uint32_t units = target_vec4s_ * units_per_vec4;
    const NirTiming timing;
    nir::Scheduler scheduler(context_.shader, timing);
    scheduler.show_graphs(context_.options);
    source_units_ = scheduler.incoming_peak();
    ScheduleMode mode = source_units_ > units ? ScheduleMode::Pressure : ScheduleMode::Latency;
    if (context_.options.stress.fallback_scheduler)
        mode = ScheduleMode::Fallback;
    if (explanation_ != nullptr)
        explanation_->decide(Decision::Topic::Schedule,
                             fmt::format("{} mode: the order of the source {} the {} registers that {} waves allow",
                                         schedule_mode_name(mode),
                                         source_units_ > units ? "needs more than" : "seems to fit in", units / 2,
                                         waves_with(target_vec4s_)));
    // Selection adds copies and temporaries, which must not cost the shader its highest wave count.
    const bool at_most_waves = target_vec4s_ == at_same_waves(1);
    nir::apply_schedule(context_.shader, scheduler.run(mode, at_most_waves ? units * 13 / 16 : units));
    return mode;
}

mir::Counts RegisterPlan::choose_budget(const mir::Pressure& pressure, bool has_barrier) {
    // In a large shader, vectors and halves need spare registers to be placed without moves.
    const uint32_t required = pressure.required[RegisterBank];
    const bool crowded = required > (context_.stage() == Stage::Fragment ? 8 : 24) * units_per_vec4;
    // Spill code takes a register for its address.
    needed_units_ = required + (crowded || context_.options.stress.spill_all ? units_per_vec4 : 0);

    uint32_t vec4s = context_.options.stress.min_threads
                         ? adreno::max_register_vec4s
                         : std::max(divide_up(needed_units_, units_per_vec4), target_vec4s_);
    // A small register file holds no double waves of a large shader.
    if (vec4s > at_same_waves(vec4s) && context_.stage() == Stage::Fragment &&
        !context_.conventions.needs_double_waves && !context_.has_subgroup_code)
        context_.launch.wave_lanes = adreno::single_wave_lanes;
    // A barrier opens only if all waves of the workgroup are resident, so the shader must rather spill.
    if (has_barrier)
        vec4s = std::min(vec4s, context_.core.vec4s_for_waves(context_.barrier_waves(), context_.lanes()));
    mir::Counts budget{};
    budget[RegisterBank] = at_same_waves(vec4s) * units_per_vec4;
    if (context_.options.stress.min_threads)
        context_.launch.full_registers = at_same_waves(vec4s);
    return budget;
}

OccupancyReport RegisterPlan::explain(const Statistics& statistics) const {
    OccupancyReport report{.unit = "waves",
                           .registers_needed = divide_up(needed_units_, 2),
                           .registers_taken = 4 * context_.launch.full_registers,
                           .resident = statistics.occupancy};
    for (uint32_t vec4s = 0; vec4s < at_same_waves(adreno::max_register_vec4s);) {
        vec4s = at_same_waves(vec4s + 1);
        report.steps.push_back({4 * vec4s, waves_with(vec4s)});
    }
    if (const uint32_t depth = context_.launch.branch_stack; depth != 0)
        report.caps.push_back(
            codegen::describe_cap("the branch stack", "places where lanes wait", depth, 1,
                                  [&](uint32_t entries) { return context_.core.waves_by_branch_stack(entries); }));
    if (const uint32_t bytes = context_.shader.interface.shared_bytes; bytes != 0)
        report.caps.push_back(
            codegen::describe_cap("shared memory", "bytes", bytes, adreno::Core::shared_granule,
                                  [&](uint32_t size) { return waves_by_shared_memory(context_, size); }));
    // The shader would have fitted in far fewer registers than latency mode has spent.
    const bool had_room =
        statistics.schedule_mode == ScheduleMode::Latency && source_units_ + 2 * units_per_vec4 < needed_units_;
    if (target_vec4s_ > at_same_waves(1))
        report.caps.push_back({.name = "room kept for lookups",
                               .occupancy = had_room ? statistics.occupancy : waves_with(target_vec4s_),
                               .frees_registers = had_room});
    return report;
}

// Half registers cannot reach the upper half of the file, so the allocator cannot use a large budget to the last unit.
mir::Counts budget_for_scheduling(mir::Counts budget) {
    if (budget[RegisterBank] > adreno::lane_registers)
        budget[RegisterBank] -= units_per_vec4;
    return budget;
}

uint32_t resident_waves(const Context& context) {
    const uint32_t waves = std::min(context.core.waves_by_registers(context.launch.full_registers, context.lanes()),
                                    context.core.waves_by_branch_stack(context.launch.branch_stack));
    const uint32_t bytes = context.shader.interface.shared_bytes;
    return bytes == 0 ? waves : std::min(waves, waves_by_shared_memory(context, bytes));
}

} // namespace tepui::ir3
