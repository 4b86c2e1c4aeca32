// What `tepui explain` is told about a V3D shader: the thread count and its reasons, and what each instruction costs.
#include "broadcom/compiler/explain.h"

#include <algorithm>
#include <deque>

#include "broadcom/qpu/text.h"
#include "util/text.h"

namespace tepui::v3d {
namespace {

// As in the simulator's estimate.
constexpr uint32_t tmu_latency = 100;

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

// When each result and write of the TMU is done. Packing keeps the requests in the order of the steps.
class TmuClock {
public:
    explicit TmuClock(const StepProgram& steps) {
        for (const StepBlock& block : steps.blocks)
            for (const Step& step : block.steps)
                if (step.starts_request())
                    result_counts_.push_back(step.results);
    }

    // The cycles for which an instruction at `now` waits.
    uint32_t issue(const qpu::Instruction& instruction, const qpu::Effects& effects, uint64_t now) {
        uint64_t ready = effects.has(qpu::use::TmuWait) ? std::max(now, writes_done_) : now;
        if (effects.has(qpu::use::TmuRead) && !results_.empty()) {
            ready = std::max(ready, results_.front());
            results_.pop_front();
        }
        for (const qpu::Alu& alu : {instruction.add, instruction.mul}) {
            if (alu.op == qpu::Op::Nop || !Step{.alu = alu}.starts_request() || result_counts_.empty())
                continue;
            results_.insert(results_.end(), result_counts_.front(), ready + tmu_latency);
            writes_done_ = result_counts_.front() == 0 ? ready + tmu_latency : writes_done_;
            result_counts_.pop_front();
        }
        return uint32_t(ready - now);
    }

private:
    std::deque<uint8_t> result_counts_;
    std::deque<uint64_t> results_;
    uint64_t writes_done_ = 0;
};

} // namespace

std::vector<MachineInstruction> explain_code(const qpu::Device& device, const StepProgram& steps, const Code& code,
                                             const Launch& launch) {
    const std::string listing = make_listing(device, code, launch);
    const std::vector<std::string_view> rows = split(listing, '\n');
    std::vector<MachineInstruction> out;
    TmuClock tmu(steps);
    uint64_t now = 0;
    for (size_t i = 0; i < code.instructions.size(); ++i) {
        const qpu::Instruction& instruction = code.instructions[i];
        const qpu::Effects effects = qpu::effects_of(device, instruction);
        const std::string_view numbered = trim(rows[i]);
        MachineInstruction& entry = out.emplace_back();
        entry.text = numbered.substr(numbered.find(' ') + 1);
        entry.line = std::bit_cast<SourceLine>(code.locations[i]);
        entry.costs = {{unit_of(instruction, effects), 1}};
        if (i != 0 && stalls_on_special_function(device, code.instructions[i - 1], instruction))
            entry.costs.push_back({"special functions", 1});
        entry.costs[0].wait = tmu.issue(instruction, effects, now);
        now += entry.costs[0].wait + entry.costs.size();
        if (instruction.branch) {
            entry.target = uint32_t(qpu::branch_target_index(*instruction.branch, i));
            entry.delay_slots = qpu::branch_delay_slots;
            entry.falls_through = instruction.branch->cond != qpu::BranchCond::Always;
        }
    }
    return out;
}

OccupancyReport explain_threads(const qpu::Device& device, const LadderRecord& record,
                                const mir::Allocation& allocation) {
    OccupancyReport report{.unit = "threads",
                           .registers_needed = record.least_registers,
                           .registers_taken = allocation.used[0] + (allocation.spills != 0 ? 1 : 0),
                           .resident = record.threads};
    for (unsigned threads = qpu::max_threads; threads >= device.min_threads; threads /= 2)
        report.steps.push_back({register_budget(device, threads), threads});
    if (record.most_threads < qpu::max_threads)
        report.caps.push_back({record.most_threads == 1 && device.switch_needs_lookup ? "a last lookup in control flow"
                                                                                      : "the length of a TMU request",
                               record.most_threads});
    return report;
}

void explain_ladder(const qpu::Device& device, const LadderRecord& record, Explanation& explanation) {
    for (size_t first = 0, end = 0; first < record.attempts.size(); first = end) {
        const unsigned threads = record.attempts[first].threads;
        std::vector<std::string> results;
        for (; end < record.attempts.size() && record.attempts[end].threads == threads; ++end) {
            const Attempt& attempt = record.attempts[end];
            const std::string result = fmt::format("the {} schedule needs {}{}", schedule_mode_name(attempt.mode),
                                                   attempt.is_estimate ? "about " : "", attempt.registers);
            if (std::find(results.begin(), results.end(), result) == results.end())
                results.push_back(result);
        }
        explanation.decide(Decision::Topic::Occupancy,
                           fmt::format("{} thread{} {} registers: {}", threads, threads == 1 ? " allows" : "s allow",
                                       register_budget(device, threads), join(results, ", ")));
    }
    explanation.decide(Decision::Topic::Schedule,
                       fmt::format("{} mode on {} thread{}, {}", schedule_mode_name(record.mode), record.threads,
                                   record.threads == 1 ? "" : "s",
                                   record.fits ? "the first attempt that fits" : "with spills, as no attempt fits"));
}

} // namespace tepui::v3d
