// What a back end tells mir about its registers. docs/mir.md has three worked examples.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "util/index.h"

namespace tepui::mir {

using BankId = uint8_t;
using ClassId = uint8_t;
using Register = Index<struct RegisterIndex>; // in its bank, counted in the bank's smallest unit

constexpr unsigned max_banks = 8;
constexpr unsigned max_registers = 512; // in one bank, memory excepted
constexpr uint8_t no_class = 0xff;
constexpr uint8_t no_bank = 0xff;
constexpr Register no_register{~0U};

// A number of registers for each bank, in that bank's units.
using Counts = std::array<uint32_t, max_banks>;

// Logical edges are the paths of one lane. Linear edges are the paths of the whole wave.
enum class Edges : uint8_t { Logical, Linear };

// One register file, counted in its smallest unit. Banks never overlap. They are spilled in the order of their
// indices, so a bank comes before the one it spills into, and before those that its values are recomputed from.
struct Bank {
    const char* name = "";
    Edges edges = Edges::Linear;
    uint32_t size = 0; // the largest budget; a budget of n gives the registers [first, first + n)
    uint32_t first = 0;
    uint8_t tuple_alignment = 1; // a tuple is aligned to its size rounded up to a power of two, at most to this
    bool round_robin = false; // reuse a register as late as the budget allows, not the lowest first
    bool cheap_swap = false; // a Swap costs what a Copy does, so cycles are not broken through a free register

    // Up to 8 registers outside the budget, such as accumulators or vcc. A value may take those that its
    // ValueInfo::extra names, and prefers them. Any value may take the first `lendable` ones, which therefore count
    // towards fitting without spills, except at instructions that clobber them.
    uint32_t extra_first = 0;
    uint8_t extra_count = 0;
    uint8_t lendable = 0;

    // Spill slots: any number of them, reached only by Spill and Reload. If `host` is set, each `slots_per_host`
    // slots take one register off that (later) bank's budget, as SGPRs spilled to the lanes of a VGPR do.
    bool memory = false;
    BankId host = no_bank;
    uint32_t slots_per_host = 0;

    // What spilling out of this bank needs.
    uint8_t spill_reserve = 0; // taken off the top of the budget for the whole program, e.g. for a base address
    ClassId spill_temporary = no_class; // each Spill and Reload gets one more def of this class, to use as it likes
    uint8_t spill_clobbers = 0; // their Instr::clobbers
    // How many values one Spill or Reload may move, up to 8. They come sorted by slot, and where it can be arranged
    // their slots are neighbours within an aligned line of this many.
    uint8_t spill_batch = 1;
    bool spill_vectors = false; // try to make the registers of neighbouring slots neighbours too
};

// A kind of value.
struct RegisterClass {
    const char* name = "";
    BankId bank = 0;
    uint8_t size = 1; // 1, or 2 for an aligned pair that is never taken apart
    // Where values go when the bank is full: a class of a later bank that follows the same edges. With no_class,
    // only rematerialisable values can make room.
    ClassId spill_class = no_class;
    uint32_t limit = 0; // if not 0, values lie below this register
    uint8_t extra = 0; // ValueInfo::extra of new values
};

// Registers that an instruction overwrites besides its defs. Values that live across it are kept out of them.
struct Clobber {
    BankId bank = 0;
    uint32_t first = 0;
    uint32_t count = 0;
};

struct Target {
    std::vector<Bank> banks;
    std::vector<RegisterClass> classes;
    std::vector<Clobber> clobbers; // at most 8; Instr::clobbers is a mask of these

    const Bank& bank_of(ClassId id) const { return banks[classes[id].bank]; }
    Counts largest_budget() const;
};

} // namespace tepui::mir
