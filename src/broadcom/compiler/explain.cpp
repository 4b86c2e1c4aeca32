#include "broadcom/compiler/explain.h"

#include <algorithm>

#include "broadcom/compiler/emit.h"
#include "broadcom/compiler/print.h"
#include "broadcom/qpu/estimate.h"
#include "compiler/codegen/explain.h"
#include "util/text.h"

namespace tepui::v3d {
namespace {

// The unit that an instruction's cycle is charged to. One that does several things counts as the scarcest of them.
const char* unit_of(const qpu::Instruction& instruction, const qpu::Effects& effects) {
    namespace use = qpu::use;
    if (effects.has(use::TmuWrite | use::TmuRead | use::TmuWait))
        return "TMU";
    if (effects.has(use::Sfu | use::SfuRegister))
        return "special functions";
    if (effects.has(use::VpmRead | use::VpmWrite | use::VpmWait | use::TlbRead | use::TlbWrite | use::Varying))
        return "inputs and outputs";
    if (instruction.add.op != qpu::Op::Nop || instruction.mul.op != qpu::Op::Nop)
        return "ALU";
    if (instruction.branch || effects.has(use::Switch))
        return "control";
    return instruction.is_nop() ? "nops" : effects.has(use::TmuConfig) ? "TMU" : "uniform loads";
}

std::vector<MachineInstruction> explain_code(const MachineContext& machine, const MicroProgram& program,
                                             const Code& code) {
    // An instruction does not say how many words its request returns. But packing keeps the requests in order.
    std::deque<const MicroOp*> requests;
    for (const MicroBlock& block : program.blocks)
        for (const MicroOp& uop : block.uops)
            if (uop.starts_request())
                requests.push_back(&uop);

    codegen::Timeline timeline;
    std::deque<PendingResult> results;
    PendingResult last_store;
    for (size_t i = 0; i < code.instructions.size(); ++i) {
        const qpu::Instruction& instruction = code.instructions[i];
        const qpu::Effects effects = qpu::effects_of(machine.device, instruction);
        MachineInstruction& entry =
            timeline.add(print(machine, instruction, code.uniforms[i]), std::bit_cast<SourceLine>(code.locations[i]));
        timeline.occupy(unit_of(instruction, effects), 1);
        if (i != 0 && stalls_on_special_function(machine.device, code.instructions[i - 1], instruction))
            timeline.occupy("special functions", 1);
        if (effects.has(qpu::use::TmuWait))
            timeline.wait_for(last_store);
        if (effects.has(qpu::use::TmuRead) && !results.empty())
            timeline.wait_for(results, results.size() - 1);
        if (qpu::starts_request(instruction.add.dest) || qpu::starts_request(instruction.mul.dest)) {
            const PendingResult done = timeline.result("TMU", qpu::tmu_latency);
            const MicroOp& request = *requests.at(0);
            results.insert(results.end(), request.results, done);
            last_store = request.results == 0 ? done : last_store;
            // The wait is charged here, so the line must be the request's and not that of what is packed beside it.
            entry.line = std::bit_cast<SourceLine>(request.location);
            requests.pop_front();
        }
        // A switch happens after its two delay slots.
        entry.yields = i >= 2 && qpu::effects_of(machine.device, code.instructions[i - 2]).has(qpu::use::Switch);
        if (instruction.branch) {
            entry.target = uint32_t(qpu::branch_target_index(*instruction.branch, i));
            entry.delay_slots = qpu::branch_delay_slots;
            entry.falls_through = instruction.branch->cond != qpu::BranchCond::Always;
        }
    }
    return timeline.finish();
}

OccupancyReport explain_threads(const qpu::Device& device, const ThreadChoice& choice,
                                const mir::Allocation& allocation) {
    const ChoiceReasons& reasons = choice.reasons;
    // Spilling takes one more register, for the address of the slots.
    OccupancyReport report{.unit = "threads",
                           .registers_needed = reasons.least_registers,
                           .registers_taken = allocation.used[0] + (allocation.spills != 0 ? 1 : 0),
                           .resident = choice.threads,
                           .words_in_flight = qpu::tmu_output_entries / choice.threads};
    for (unsigned threads = qpu::max_threads; threads >= device.min_threads; threads /= 2)
        report.steps.push_back({register_budget(device, threads), threads});
    if (reasons.max_threads < qpu::max_threads)
        report.caps.push_back({reasons.thread_limit, reasons.max_threads});
    return report;
}

// The verdict has the registers that the shader needs, so these give no figure that could disagree with it.
void explain_choice(const qpu::Device& device, const ThreadChoice& choice, Explanation& explanation) {
    for (unsigned threads = choice.reasons.max_threads; threads > choice.threads; threads /= 2)
        explanation.decide(Decision::Topic::Occupancy,
                           fmt::format("{} threads allow {} registers, and no schedule that was tried fits in them",
                                       threads, register_budget(device, threads)));
    const bool fits = choice.pressure.required[0] <= register_budget(device, choice.threads);
    explanation.decide(Decision::Topic::Schedule,
                       fmt::format("{} mode on {} thread{}, {}", schedule_mode_name(choice.mode), choice.threads,
                                   choice.threads == 1 ? "" : "s",
                                   fits ? "the first schedule that fits" : "with spills, as no schedule fits"));
}

} // namespace

void explain(const MachineContext& machine, const ThreadChoice& choice, const mir::Allocation& allocation,
             const MicroProgram& program, const Code& code, Explanation& explanation) {
    if (choice.reasons.least_pressure)
        explanation.pressure = *choice.reasons.least_pressure;
    explanation.occupancy = explain_threads(machine.device, choice, allocation);
    explanation.code = explain_code(machine, program, code);
    explain_choice(machine.device, choice, explanation);
}

} // namespace tepui::v3d
