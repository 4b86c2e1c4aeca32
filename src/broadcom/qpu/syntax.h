// The words of the assembly language that the printer and the parser share, each indexed by its enum.
#pragma once

#include <array>
#include <string_view>

#include "broadcom/qpu/instruction.h"

namespace tepui::qpu::syntax {

inline constexpr std::array<std::string_view, 3> packs = {"", "l", "h"};
inline constexpr std::array<std::string_view, 5> conds = {"", "ifa", "ifb", "ifna", "ifnb"};
inline constexpr std::array<std::string_view, 7> branch_conds = {"", "a0", "na0", "alla", "anyna", "anya", "allna"};
inline constexpr std::array<std::string_view, 3> branch_lanes = {"", "p", "q"};
// Without BranchTarget::Register, which is written as the register.
inline constexpr std::array<std::string_view, 3> uniform_targets = {"a:unif", "r:unif", "lri"};
inline constexpr std::string_view absolute_prefix = "zero_addr+";

// The sources that a "raddr" clause sends through port B unless it says otherwise: those that port A does not hold.
inline uint8_t implied_through_b(const Instruction& instruction, uint8_t address_a) {
    uint8_t mask = 0;
    for (unsigned i = 0; i < 4; ++i) {
        const Reg reg = instruction.alu(Unit(i / 2)).sources[i % 2].reg;
        mask |= unsigned(reg.file == File::Imm || (reg.file == File::Rf && reg.index != address_a)) << i;
    }
    return mask;
}

} // namespace tepui::qpu::syntax
