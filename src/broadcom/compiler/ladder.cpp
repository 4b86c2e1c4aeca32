// The ladder: at each thread count, from the most down, the latency, pressure and fallback schedules; then spills.
//
// A rung whose estimate is far over the budget costs only that estimate. One that may fit is selected, and mir counts
// its pressure exactly. Allocation and all that follows run once.
#include "broadcom/compiler/ladder.h"

#include <algorithm>

#include "broadcom/compiler/explain.h"
#include "broadcom/compiler/select.h"
#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/validate.h"
#include "compiler/mir/analysis/explain.h"
#include "util/archive.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

// nir does not see masks, addresses or payload registers, and counts what selection folds away. So its estimate may
// be this far off, in registers.
constexpr uint32_t estimate_error = 5;
// smul24 multiplies the thread's index by its scratch size.
constexpr uint32_t most_scratch_bytes_per_thread = largest_small_factor;

struct Rung {
    ScheduleMode mode;
    uint32_t headroom; // registers that hiding latency must leave free
};
constexpr uint32_t all_registers = 1000;
constexpr Rung rungs[] = {{ScheduleMode::Latency, estimate_error},
                          {ScheduleMode::Pressure, 2 * estimate_error},
                          {ScheduleMode::Pressure, all_registers},
                          {ScheduleMode::Fallback, all_registers}};

struct Choice {
    Selection selection;
    unsigned threads;
    ScheduleMode mode;
    mir::Pressure pressure;
};

class Ladder {
public:
    Ladder(const Job& job, const SelectionInput& input, UniformTable& uniforms, Launch& launch)
        : job_(job), input_(input), uniforms_(uniforms), launch_(launch), scheduler_(input.shader, job.callbacks) {}

    Choice climb() {
        const Stress& stress = job_.options.stress;
        // Where flags do not survive a switch, a reload could not wait for its result on more than one thread.
        const bool must_be_alone = !job_.device.flags_survive_switch && (stress.spill_all || stress.tight_registers);
        const unsigned fewest = job_.device.min_threads;
        most_threads_ = stress.min_threads || must_be_alone ? fewest : qpu::max_threads;
        for (unsigned threads = most_threads_; threads >= fewest; threads /= 2)
            if (std::optional<Choice> choice = fit(threads))
                return std::move(*choice);
        const bool falls_back =
            stress.fallback_scheduler || least(ScheduleMode::Fallback).peak < least(ScheduleMode::Pressure).peak;
        return falls_back ? select(least(ScheduleMode::Fallback), fewest) : select(schedule(rungs[1], fewest), fewest);
    }

    // Of the orders that spend nothing on latency, the one that needs the fewest registers.
    Choice tightest(unsigned threads) {
        Choice pressure = select(least(ScheduleMode::Pressure), threads);
        Choice fallback = select(least(ScheduleMode::Fallback), threads);
        return std::move(fallback.pressure.required[0] < pressure.pressure.required[0] ? fallback : pressure);
    }

    const std::vector<Attempt>& attempts() const { return attempts_; }

private:
    // The schedules that spend nothing on latency are the same at every thread count.
    const nir::Schedule& least(ScheduleMode mode) {
        std::optional<nir::Schedule>& kept = mode == ScheduleMode::Pressure ? pressure_ : fallback_;
        if (!kept)
            kept = scheduler_.run(mode);
        return *kept;
    }

    const nir::Schedule& schedule(Rung rung, unsigned threads) {
        if (rung.headroom == all_registers)
            return least(rung.mode);
        const uint32_t threshold =
            (register_budget(job_.device, threads) - rung.headroom) * ScheduleCallbacks::register_weight;
        if (rung.mode == ScheduleMode::Pressure && latest_.mode == rung.mode && latest_threshold_ == threshold)
            return latest_;
        latest_threshold_ = threshold;
        return latest_ = scheduler_.run(rung.mode, threshold);
    }

    Choice select(const nir::Schedule& schedule, unsigned threads) {
        const bool is_frugal = &schedule != &latest_;
        if (is_frugal && !frugal_facts_)
            frugal_facts_.emplace(input_.shader, true);
        const SelectionInput input{input_.device, input_.target, input_.shader,
                                   is_frugal ? *frugal_facts_ : input_.facts, input_.key};
        Selection selection = select_instructions(input, schedule, threads, uniforms_, launch_);
        mir::prepare(selection.program);
        const mir::Pressure pressure = mir::measure_pressure(selection.program);
        most_threads_ = std::min(most_threads_, selection.most_threads);
        return {std::move(selection), threads, schedule.mode, pressure};
    }

    std::optional<Choice> fit(unsigned threads) {
        const uint32_t budget = register_budget(job_.device, threads);
        const auto is_hopeless = [&](const nir::Schedule& schedule) {
            const uint32_t estimate = divide_up(schedule.peak, ScheduleCallbacks::register_weight);
            if (estimate > budget + estimate_error)
                note({threads, schedule.mode, estimate, true});
            return estimate > budget + estimate_error;
        };
        for (const Rung rung : rungs) {
            if (threads > most_threads_)
                break;
            if (job_.options.stress.fallback_scheduler && rung.mode != ScheduleMode::Fallback)
                continue;
            // The latency schedule starts from an order that the pressure schedule tries too.
            const bool is_bounded =
                rung.mode == ScheduleMode::Pressure || (rung.mode == ScheduleMode::Latency && pressure_);
            if (is_bounded && is_hopeless(least(ScheduleMode::Pressure)))
                continue;
            const nir::Schedule& candidate = schedule(rung, threads);
            if (is_hopeless(candidate))
                continue;
            Choice choice = select(candidate, threads);
            note({threads, choice.mode, choice.pressure.required[0], false});
            if (choice.pressure.required[0] <= budget && threads <= most_threads_)
                return choice;
        }
        return std::nullopt;
    }

    void note(const Attempt& attempt) {
        if (job_.options.explain)
            attempts_.push_back(attempt);
    }

    const Job& job_;
    const SelectionInput& input_;
    UniformTable& uniforms_;
    Launch& launch_;
    nir::Scheduler scheduler_;
    unsigned most_threads_ = qpu::max_threads;
    std::optional<nir::Schedule> pressure_, fallback_;
    std::optional<ShaderFacts> frugal_facts_; // for those two
    nir::Schedule latest_;
    uint32_t latest_threshold_ = 0;
    std::vector<Attempt> attempts_;
};

// With threads to spare, the chosen order spends registers on latency. What keeps the shader from more threads is the
// peak of the tightest order, which is selected again here with tables of its own.
LadderRecord explain_choice(const Job& job, const SelectionInput& input, const Ladder& ladder, const Choice& choice,
                            Launch launch, PressureReport& pressure) {
    LadderRecord record{.attempts = ladder.attempts(),
                        .threads = choice.threads,
                        .mode = choice.mode,
                        .fits = choice.pressure.required[0] <= register_budget(job.device, choice.threads),
                        .most_threads = choice.selection.most_threads};
    UniformTable uniforms;
    std::optional<Choice> tight;
    if (choice.threads < qpu::max_threads) {
        // Stores are cut to the queue of the thread count that is selected for, so only this one shows a real cap.
        tight = Ladder(job, input, uniforms, launch).tightest(qpu::max_threads);
        record.most_threads = tight->selection.most_threads;
    }
    const bool is_tighter = tight && record.fits && tight->pressure.required[0] < choice.pressure.required[0];
    const Choice& least = is_tighter ? *tight : choice;
    record.least_registers = least.pressure.required[0];
    pressure = mir::explain_pressure(least.selection.program, 0, 1, input.shader.names);
    return record;
}

mir::Allocation allocate_registers(const Job& job, Choice& choice) {
    mir::AllocateOptions options;
    options.budget[0] = register_budget(job.device, choice.threads);
    options.check = job.options.validate;
    options.skip_optimistic = job.options.stress.skip_optimistic_ra;
    options.tight_registers = job.options.stress.tight_registers;
    options.spill_all = job.options.stress.spill_all;
    return mir::allocate(choice.selection.program, options);
}

Code make_instructions(const Job& job, const Machine& machine, StepProgram& steps) {
    find_live_registers(steps);
    hoist_edge_copies(steps);
    finish_switches(machine, steps);
    for (StepBlock& block : steps.blocks)
        fold_magic_moves(machine, block);
    std::vector<PackedBlock> blocks = pack(machine, steps);
    if (job.options.validate)
        check_packing(machine, steps, blocks);
    return lay_out(machine, steps, std::move(blocks));
}

std::vector<Uniform> uniform_stream(const Code& code, const UniformTable& uniforms, uint32_t scratch_bytes) {
    std::vector<Uniform> stream;
    for (const UniformId id : code.uniforms)
        if (id != no_uniform)
            stream.push_back(uniforms[id] == UniformTable::scratch_bytes_per_thread
                                 ? Uniform{UniformKind::Constant, 0, scratch_bytes}
                                 : uniforms[id]);
    return stream;
}

} // namespace

CompiledShader generate_code(const Job& job, const nir::Shader& shader, Launch& launch) {
    const qpu::Device& device = job.device;
    const mir::Target target = describe_registers(device);
    const ShaderFacts facts(shader, false);
    const SelectionInput input{device, target, shader, facts, job.key};
    UniformTable uniforms;

    CompiledShader compiled;
    std::optional<Ladder> ladder(std::in_place, job, input, uniforms, launch);
    Choice choice = ladder->climb();
    LadderRecord record;
    std::optional<mir::Program> unallocated;
    if (job.options.explain) {
        compiled.explanation = std::make_shared<Explanation>();
        record = explain_choice(job, input, *ladder, choice, launch, compiled.explanation->pressure);
        unallocated = choice.selection.program;
    }
    ladder.reset();
    const mir::Allocation allocation = allocate_registers(job, choice);
    const uint64_t scratch_bytes = choice.selection.array_bytes + uint64_t{allocation.used[1]} * spill_slot_bytes;
    if (scratch_bytes > most_scratch_bytes_per_thread)
        fail(ErrorKind::Limit, "the shader needs {} bytes of scratch memory for each thread, but {} allows {}",
             scratch_bytes, device.name, most_scratch_bytes_per_thread);

    const Machine machine{device, shader.stage(), choice.threads, uniforms};
    StepProgram steps = expand(machine, choice.selection.program, allocation, choice.selection.array_bytes);
    const Code code = make_instructions(job, machine, steps);

    launch.threads = uint8_t(choice.threads);
    launch.single_segment = steps.single_segment;
    launch.spill_bytes_per_thread = uint32_t(scratch_bytes);
    launch.uniforms = uniform_stream(code, uniforms, launch.spill_bytes_per_thread);
    if (job.options.validate)
        qpu::validate(device, code.instructions, {launch.threads, launch.single_segment});

    compiled.stage = shader.stage();
    std::vector<uint64_t> words;
    words.reserve(code.instructions.size());
    for (const qpu::Instruction& instruction : code.instructions)
        words.push_back(qpu::encode(device, instruction));
    compiled.code = qpu::bytes_from_words(words);
    compiled.launch = to_archive(launch);
    compiled.statistics =
        gather_statistics(device, code, launch, {choice.pressure.peak[0], facts.loops, choice.mode, allocation});
    for (const uint32_t location : code.locations)
        compiled.source_lines.push_back(std::bit_cast<SourceLine>(location));
    if (job.options.listing)
        compiled.listing = make_listing(device, code, launch);
    if (unallocated) {
        Explanation& explanation = *compiled.explanation;
        explanation.occupancy = explain_threads(device, record, allocation);
        explanation.spills = mir::explain_spills(*unallocated, choice.selection.program, allocation, shader.names);
        explanation.code = explain_code(device, steps, code, launch);
        explain_ladder(device, record, explanation);
    }
    return compiled;
}

} // namespace tepui::v3d
