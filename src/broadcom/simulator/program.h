// A program made ready to run. It is decoded and validated once, and each operand is resolved to a slot of the thread's
// state, so that running an instruction takes no decoding and few tests.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "broadcom/qpu/validate.h"
#include "broadcom/simulator/arithmetic.h"

namespace tepui::qpu {

// A thread keeps the register file, the accumulators, the small immediates and the discarded result in one array.
inline constexpr unsigned first_accumulator_slot = rf_count;
inline constexpr unsigned first_immediate_slot = first_accumulator_slot + accumulator_count;
inline constexpr unsigned discard_slot = first_immediate_slot + small_immediate_count;
inline constexpr unsigned slot_count = discard_slot + 1;

constexpr uint8_t slot_of(Reg reg) {
    return reg.file == File::Rf    ? reg.index
           : reg.file == File::Acc ? first_accumulator_slot + reg.index
           : reg.file == File::Imm ? first_immediate_slot + reg.index
                                   : discard_slot;
}

// One ALU's share of a Step.
struct AluStep {
    Kernel kernel = nullptr;
    // An operation with one source has it twice.
    std::array<uint8_t, 2> sources{};
    uint8_t dest = discard_slot;
    // No modifier, condition, flag write, side effect or special destination.
    bool is_plain = false;
};

// What happens once an instruction has run, because it is the last delay slot of an earlier one.
enum class Sequel : uint8_t { None, Branch, Switch, End };

// An instruction, with what can be known of it before it runs.
struct Step {
    Instruction instruction;
    std::array<AluStep, 2> alus;
    Sequel sequel = Sequel::None;
    // It reads the result of a special-function operation in the instruction before.
    bool stalls = false;
    // On 7.1, rf0 can be lost at a thread switch if its latest write was an implicit one (ldunif, ldunifa or ldvary's
    // constant term) that coincided with a signal's write to the register file, and a signal writes the register file
    // in the switch's last delay slot too. These say which of those things the instruction does.
    bool writes_rf0 = false, endangers_rf0 = false, signal_writes_rf = false;
};

class Program {
public:
    // Throws a fault if the code breaks a restriction of the hardware.
    Program(const Device& device, std::span<const uint8_t> code, Threading threading);

    const Device& device() const { return device_; }
    Threading threading() const { return threading_; }
    std::span<const Step> steps() const { return steps_; }
    std::span<const Instruction> instructions() const { return instructions_; }
    // "instruction INDEX (TEXT): message".
    std::string describe_at(uint32_t index, const std::string& message) const;

private:
    const Device& device_;
    Threading threading_;
    std::vector<Instruction> instructions_;
    std::vector<Step> steps_;
};

} // namespace tepui::qpu
