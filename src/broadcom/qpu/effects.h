// What an instruction reads, writes and touches, and which of those things one instruction may do at once. The
// validator, the simulator and the compiler's last passes all work from this one summary.
#pragma once

#include <cstdint>
#include <optional>

#include "broadcom/qpu/device.h"
#include "broadcom/qpu/instruction.h"

namespace tepui::qpu {

struct RegSet {
    uint64_t rf = 0;
    uint8_t acc = 0;

    // Anything but a register-file entry or an accumulator is ignored.
    void add(Reg reg) {
        rf |= uint64_t(reg.file == File::Rf) << (reg.index & 63);
        acc |= unsigned(reg.file == File::Acc) << (reg.index & 7);
    }
    bool has(Reg reg) const {
        return reg.file == File::Rf ? rf >> reg.index & 1 : reg.file == File::Acc && acc >> reg.index & 1;
    }
    bool meets(const RegSet& other) const { return (rf & other.rf) != 0 || (acc & other.acc) != 0; }
};

struct Effects {
    // Sources only: a conditional or packed write also keeps part of the old value.
    RegSet reads;
    // Results that the next instruction can read, those of signals included.
    RegSet writes;
    // ldvary's constant term, which the second instruction after it can read, and r4 after a write to a
    // special-function register, which the third can.
    RegSet late_writes;
    // use:: bits.
    uint32_t uses = 0;
    // Something is involved twice that an instruction has only one of: a peripheral, the uniform, a destination.
    bool doubled = false;

    bool has(uint32_t any_of_uses) const { return (uses & any_of_uses) != 0; }
};

Effects effects_of(const Device& device, const Instruction& instruction);

// The signals that name their destination, where Device::signals_have_address. The destination takes the place of the
// conditions and flag writes in the word, so an instruction has one or the other.
inline constexpr uint16_t addressed_signals =
    sig::Ldunifrf | sig::Ldunifarf | sig::Ldvary | sig::Ldtmu | sig::Ldtlb | sig::Ldtlbu;

inline bool has_signal_address(const Device& device, const Instruction& instruction) {
    return device.signals_have_address && instruction.has(addressed_signals);
}

// Where one signal of the instruction puts its result; for ldvary, the term that varies.
Reg signal_result(const Device& device, const Instruction& instruction, uint16_t signal);

bool writes_magic(const Instruction& instruction, Magic name);

// Why the hardware cannot do all of this in one instruction, although a word may exist for it; or null.
const char* find_conflict(const Device& device, const Instruction& instruction, const Effects& effects);

} // namespace tepui::qpu
