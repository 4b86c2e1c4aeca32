// A program made ready to run: decoded and validated once, and turned into steps.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "broadcom/qpu/validate.h"
#include "broadcom/simulator/step.h"

namespace tepui::qpu {

// A thread gives up the QPU between a request to the TMU and the ldtmu of its result. Hand-written code has been seen
// to do without on a Raspberry Pi 4, after a switch with nothing outstanding, but no compiler relies on that.
enum class SwitchBeforeRead : uint8_t { Optional, Required };

class Program {
public:
    // Throws a fault if the code breaks a restriction of the hardware.
    Program(const Device& device, std::span<const uint8_t> code, Threading threading,
            SwitchBeforeRead rule = SwitchBeforeRead::Optional);

    const Device& device() const { return device_; }
    Threading threading() const { return threading_; }
    uint64_t code_hash() const { return code_hash_; }
    std::span<const Instruction> instructions() const { return instructions_; }
    std::span<const Effects> effects() const { return effects_; }
    std::span<const Step> steps() const { return steps_; }

    // The registers that a thread may read before it has written them. What the others hold at the start is never seen.
    const RegSet& registers_read_first() const { return registers_read_first_; }
    // Whether the instruction gives the TMU an address in the thread's own scratch memory: one computed from tidx.
    bool accesses_scratch(size_t index) const { return accesses_scratch_[index]; }
    bool has_barrier() const;

    // "instruction INDEX (TEXT): message".
    std::string describe_at(uint32_t index, const std::string& message) const;

private:
    void find_registers_read_first();
    void find_scratch_accesses();

    const Device& device_;
    Threading threading_;
    uint64_t code_hash_;
    std::vector<Instruction> instructions_;
    std::vector<Effects> effects_;
    RegSet registers_read_first_;
    std::vector<bool> accesses_scratch_;
    std::vector<Step> steps_;
};

// In make_steps.cpp. It reads all of the program but its steps.
std::vector<Step> make_steps(const Program& program, SwitchBeforeRead rule);

} // namespace tepui::qpu
