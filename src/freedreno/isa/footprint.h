// The registers that an instruction reads and writes, one scalar at a time, and when.
#pragma once

#include <array>

#include "freedreno/isa/core.h"

namespace tepui::adreno {

// Hazards are tracked in 16-bit units, so that a half register meets the full one that holds it.
inline constexpr unsigned unit_count = 512;

// One scalar register that an instruction touches.
struct RegisterUse {
    uint8_t number;
    bool half;
    uint8_t slot; // when: the number of issue slots after the instruction's first

    // Only the halves of lane registers overlap full registers. Shared ones get units of their own.
    unsigned first_unit() const { return !half ? 2 * number : number < lane_registers ? number : number + 192; }
    unsigned units() const { return half ? 1 : 2; }
    bool is_shared() const { return number >= first_shared_register && number < shared_register_end; }
};

// A list without allocation. No instruction touches more than 20 registers.
class RegisterUses {
public:
    void add(int32_t first, unsigned count, bool half, unsigned slot = 0) {
        for (unsigned i = 0; i < count && first + i < no_register; ++i)
            uses_[size_++] = {uint8_t(first + i), half, uint8_t(slot)};
    }
    const RegisterUse* begin() const { return uses_.data(); }
    const RegisterUse* end() const { return uses_.data() + size_; }

private:
    std::array<RegisterUse, 20> uses_;
    uint8_t size_ = 0;
};

// The alias.tex instructions directly before a lookup, each of which replaces one of its source registers.
class Aliases {
public:
    Aliases() = default;
    Aliases(std::span<const Instruction> program, size_t lookup);

    std::span<const Instruction> entries() const { return entries_; }
    // What stands for register `operand + index`: itself, another register, a constant or an immediate.
    Operand resolve(Operand operand, unsigned index) const;

private:
    std::span<const Instruction> entries_;
};

// Of r<a0.x + N>, only a0.x is listed: which register that is depends on the run. An alias.tex touches nothing, and the
// lookup reads its source.
struct Footprint {
    Footprint(const Instruction& instruction, const Core& core, const Aliases& aliases = {});

    RegisterUses reads;
    RegisterUses writes;
    bool reads_const = false;
};

// swz, gat and sct: the registers of the move in each slot. All sources are read before any result is written.
struct ParallelMove {
    Operand to;
    Operand from;
};
constexpr bool is_parallel_move(Op op) {
    return op == Op::Swz || op == Op::Gat || op == Op::Sct;
}
ParallelMove parallel_move(const Instruction& instruction, unsigned slot);

// How many consecutive registers sources a and b of a texture instruction take.
unsigned coordinate_registers(const Instruction& instruction);
unsigned extra_registers(const Instruction& instruction);

} // namespace tepui::adreno
