#include "broadcom/simulator/program.h"

#include "broadcom/qpu/coding.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

AluStep prepare_alu(const Alu& alu) {
    const OpInfo& op = info(alu.op);
    AluStep step;
    step.kernel = find_kernel(alu.op);
    step.sources = {slot_of(alu.sources[0].reg), slot_of(alu.sources[op.source_count > 1].reg)};
    step.dest = op.has_dest ? slot_of(alu.dest) : discard_slot;
    step.is_plain = step.kernel && alu.pack == Pack::None && alu.cond == Cond::Always && alu.flags == FlagWrite::None &&
                    alu.sources[0].unpack == Unpack::None && alu.sources[1].unpack == Unpack::None &&
                    alu.dest.file != File::Magic && alu.dest != acc(5);
    return step;
}

// An implicit write of rf0 is at risk when a signal writes the register file in the same cycle.
void note_rf0_risk(const Device& device, Step& step, const Effects& effects, const Effects& previous) {
    const Instruction& instruction = step.instruction;
    const bool implicit = instruction.has(sig::Ldunif | sig::Ldunifa) || previous.has(use::Varying);
    step.signal_writes_rf = has_signal_address(device, instruction) && instruction.signal_dest.file == File::Rf;
    step.writes_rf0 = device.implicit_dest == rf(0) && (implicit || effects.writes.has(rf(0)));
    step.endangers_rf0 = implicit && step.signal_writes_rf;
}

} // namespace

Program::Program(const Device& device, std::span<const uint8_t> code, Threading threading)
    : device_(device), threading_(threading), instructions_(decode_program(device, words_from_bytes(code))) {
    if (const std::optional<Violation> violation = find_violation(device, instructions_, threading))
        fail(ErrorKind::Fault, "{}", describe(device, instructions_, *violation));

    steps_.resize(instructions_.size());
    bool in_last_segment = threading.single_segment || threading.threads == 1;
    Effects previous;
    for (size_t i = 0; i < steps_.size(); ++i) {
        const Instruction& instruction = instructions_[i];
        const Effects effects = effects_of(device, instruction);
        Step& step = steps_[i];
        step.instruction = instruction;
        step.alus = {prepare_alu(instruction.add), prepare_alu(instruction.mul)};
        step.stalls = previous.has(use::Sfu) && !previous.has(use::SfuRegister) &&
                      effects.reads.has(instructions_[i - 1].add.dest);
        note_rf0_risk(device, step, effects, previous);
        if (instruction.branch)
            steps_.at(i + branch_delay_slots).sequel = Sequel::Branch;
        // Two thrsw in a row are one switch, the last.
        if (effects.has(use::Switch) && !previous.has(use::Switch)) {
            steps_.at(i + switch_delay_slots).sequel = in_last_segment ? Sequel::End : Sequel::Switch;
            in_last_segment |= instructions_[i + 1].has(sig::Thrsw);
        }
        previous = effects;
    }
}

std::string Program::describe_at(uint32_t index, const std::string& message) const {
    return describe(device_, instructions_, {index, message});
}

} // namespace tepui::qpu
