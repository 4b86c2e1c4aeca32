// Chooses the thread count, and the schedule that makes it possible.
//
// A QPU's threads share its register file, so doubling them halves each one's registers; but more threads hide more of
// the TMU's latency. At each thread count, from the most down, the strategies below are tried in turn, and the first
// whose program fits the registers wins. If none fits even on the fewest threads, the allocator will spill. Four
// threads are not tried if the shader is estimated to be clearly faster on two.
//
// Mesa's compiler (v3d_compile) has a similar list, but runs the whole compile for each entry and sees whether
// allocation fails. Here a schedule whose estimated pressure is far over the budget costs only that estimate. One that
// may fit is selected, and mir counts its pressure exactly, so allocation and all that follows it run once.
#include "broadcom/compiler/choose_threads.h"

#include <algorithm>

#include "broadcom/compiler/print.h"
#include "compiler/mir/analysis/explain.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

// nir does not see masks, addresses or payload registers, and counts what selection folds away. So its estimate may
// be this far off, in registers.
constexpr uint32_t estimate_error = 5;

// A way to schedule. They are listed from the one that gives the fastest code to the one that needs the fewest
// registers.
struct Strategy {
    ScheduleMode mode;
    uint32_t headroom; // registers that hiding latency must leave free
};
constexpr uint32_t all_registers = 1000;
constexpr Strategy strategies[] = {{ScheduleMode::Latency, estimate_error},
                                   {ScheduleMode::Pressure, 2 * estimate_error},
                                   {ScheduleMode::Pressure, all_registers},
                                   {ScheduleMode::Fallback, all_registers}};

class ThreadSearch {
public:
    ThreadSearch(const CompileContext& context, const mir::Target& target, const nir::Shader& shader,
                 UniformTable& uniforms, Launch& launch)
        : context_(context), target_(target), shader_(shader), uniforms_(uniforms), launch_(launch),
          scheduler_(shader, context.callbacks) {}

    ThreadChoice run() {
        scheduler_.show_graphs(context_.options);
        const Stress& stress = context_.options.stress;
        // Where flags do not survive a switch, a reload could not wait for its result on more than one thread.
        const bool must_be_alone =
            !context_.device.flags_survive_switch && (stress.spill_all || stress.tight_registers);
        const unsigned fewest = context_.device.min_threads;
        max_threads_ = stress.min_threads || must_be_alone ? fewest : qpu::max_threads;
        if (max_threads_ > 2 && is_faster_on_two_threads(shader_))
            max_threads_ = 2;
        for (unsigned threads = max_threads_; threads >= fewest; threads /= 2)
            if (std::optional<ThreadChoice> choice = fit(threads))
                return std::move(*choice);
        // Nothing fits, so take the mode that needs fewer registers, and leave the rest to spilling.
        const bool falls_back =
            stress.fallback_scheduler || least(ScheduleMode::Fallback).peak < least(ScheduleMode::Pressure).peak;
        return falls_back ? select(least(ScheduleMode::Fallback), fewest)
                          : select(schedule(strategies[1], fewest), fewest);
    }

    // Of the orders that spend nothing on latency, the one that needs the fewest registers.
    ThreadChoice tightest(unsigned threads) {
        ThreadChoice pressure = select(least(ScheduleMode::Pressure), threads);
        ThreadChoice fallback = select(least(ScheduleMode::Fallback), threads);
        return std::move(fallback.pressure.required[0] < pressure.pressure.required[0] ? fallback : pressure);
    }

private:
    // The schedules that spend nothing on latency are the same at every thread count.
    const nir::Schedule& least(ScheduleMode mode) {
        std::optional<nir::Schedule>& kept = mode == ScheduleMode::Pressure ? pressure_ : fallback_;
        if (!kept)
            kept = scheduler_.run(mode);
        return *kept;
    }

    const nir::Schedule& schedule(Strategy strategy, unsigned threads) {
        if (strategy.headroom == all_registers)
            return least(strategy.mode);
        const uint32_t threshold =
            (register_budget(context_.device, threads) - strategy.headroom) * ScheduleCallbacks::register_weight;
        if (strategy.mode == ScheduleMode::Pressure && latest_.mode == strategy.mode && latest_threshold_ == threshold)
            return latest_;
        latest_threshold_ = threshold;
        latest_ = scheduler_.run(strategy.mode, threshold);
        if (shader_.stage() == Stage::Vertex)
            delay_output_stores(shader_, threshold, latest_);
        return latest_;
    }

    ThreadChoice select(const nir::Schedule& schedule, unsigned threads) {
        // A schedule that spends nothing on latency is selected in the same spirit.
        const bool saves_registers = &schedule != &latest_;
        std::optional<SelectionAnalysis>& analysis = analyses_[saves_registers ? 1 : 0];
        if (!analysis)
            analysis.emplace(shader_, saves_registers);
        Selection selection =
            select_instructions({context_, target_, shader_, *analysis}, schedule, threads, uniforms_, launch_);
        const mir::Pressure pressure =
            mir_passes(context_.options, shader_, selection.program, uniforms_).prepare(selection.program);
        max_threads_ = std::min(max_threads_, selection.max_threads);
        return {std::move(selection), threads, schedule.mode, pressure};
    }

    // The first strategy whose program fits that many threads without spills.
    std::optional<ThreadChoice> fit(unsigned threads) {
        const uint32_t budget = register_budget(context_.device, threads);
        const auto is_hopeless = [&](const nir::Schedule& schedule) {
            return divide_up(schedule.peak, ScheduleCallbacks::register_weight) > budget + estimate_error;
        };
        for (const Strategy strategy : strategies) {
            if (threads > max_threads_)
                break;
            if (context_.options.stress.fallback_scheduler && strategy.mode != ScheduleMode::Fallback)
                continue;
            // The least-pressure schedule is about as tight as these two modes can be, so if it is hopeless they are
            // not made. It is not worth making just to judge the latency schedule.
            const bool is_bounded =
                strategy.mode == ScheduleMode::Pressure || (strategy.mode == ScheduleMode::Latency && pressure_);
            if (is_bounded && is_hopeless(least(ScheduleMode::Pressure)))
                continue;
            const nir::Schedule& candidate = schedule(strategy, threads);
            if (is_hopeless(candidate))
                continue;
            ThreadChoice choice = select(candidate, threads);
            if (choice.pressure.required[0] <= budget && threads <= max_threads_)
                return choice;
        }
        return std::nullopt;
    }

    const CompileContext& context_;
    const mir::Target& target_;
    const nir::Shader& shader_;
    UniformTable& uniforms_;
    Launch& launch_;
    nir::Scheduler scheduler_;
    unsigned max_threads_ = qpu::max_threads; // lowered by what selection finds
    std::array<std::optional<SelectionAnalysis>, 2> analyses_; // without and with saves_registers
    std::optional<nir::Schedule> pressure_, fallback_; // see least()
    nir::Schedule latest_; // of the strategies with a headroom
    uint32_t latest_threshold_ = 0;
};

// With registers to spare, the chosen schedule spends them on latency. So what keeps the shader from more threads is
// not its peak, but that of the tightest schedule. That one is selected here, with a launch and uniforms of its own.
void find_reasons(const CompileContext& context, const mir::Target& target, const nir::Shader& shader, Launch launch,
                  ThreadChoice& choice) {
    ChoiceReasons& reasons = choice.reasons;
    reasons.max_threads = choice.selection.max_threads;
    reasons.least_registers = choice.pressure.required[0];
    if (choice.threads == qpu::max_threads)
        return;
    UniformTable uniforms(context.abi);
    // Stores are cut to fit the TMU's queue at the thread count that is selected for, so only the most shows a real
    // cap.
    const ThreadChoice tight = ThreadSearch(context, target, shader, uniforms, launch).tightest(qpu::max_threads);
    reasons.max_threads = tight.selection.max_threads;
    reasons.thread_limit = tight.selection.thread_limit;
    if (reasons.max_threads > 2 && is_faster_on_two_threads(shader)) {
        reasons.max_threads = 2;
        reasons.thread_limit = "room for larger batches in the TMU's queue";
    }
    const bool fits = reasons.least_registers <= register_budget(context.device, choice.threads);
    if (fits && tight.pressure.required[0] < reasons.least_registers) {
        reasons.least_registers = tight.pressure.required[0];
        reasons.least_pressure = mir::explain_pressure(tight.selection.program, 0, 1, shader.names);
    }
}

} // namespace

ThreadChoice choose_threads(const CompileContext& context, const mir::Target& target, const nir::Shader& shader,
                            UniformTable& uniforms, Launch& launch) {
    ThreadChoice choice = ThreadSearch(context, target, shader, uniforms, launch).run();
    if (context.options.explain)
        find_reasons(context, target, shader, launch, choice);
    return choice;
}

} // namespace tepui::v3d
