// What a back end tells mir about its registers. Together with a ScheduleModel, this is all that mir knows of a chip.
// docs/mir.md shows the descriptions of the three chips.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "util/index.h"

namespace tepui::mir {

using BankId = uint8_t; // in Target::banks
using ClassId = uint8_t; // in Target::classes
using Register = Index<struct RegisterIndex>; // in its bank, counted in the bank's units

constexpr unsigned max_banks = 8;
constexpr unsigned max_registers = 512; // in one bank, memory excepted
constexpr uint32_t widest_batch = 8; // the limit of Bank::spill_batch
constexpr ClassId no_class = 0xff;
constexpr BankId no_bank = 0xff;
constexpr Register no_register{~0U};

// A number of registers for each bank, in that bank's units.
using Counts = std::array<uint32_t, max_banks>;

// A program has two control-flow graphs over the same blocks, as in Mesa's ACO. Logical edges are the paths that one
// lane can take. Linear edges are the paths of the whole wave, which runs both arms of a divergent `if` in turn.
enum class Edges : uint8_t { Logical, Linear };

// One register file, or one kind of spill memory. It is counted in *units*, the size of its smallest register. Banks
// never overlap. They are spilled in the order of their indices, so a bank must come before the one that it spills
// into, and before those that its values are rematerialised from.
struct Bank {
    const char* name = "";
    // The graph along which its values are live: Logical if the hardware writes only the active lanes.
    Edges edges = Edges::Linear;
    uint32_t size = 0; // the largest budget; a budget of n gives the registers [first, first + n)
    uint32_t first = 0;
    uint8_t tuple_alignment = 1; // a tuple is aligned to its size rounded up to a power of two, at most to this
    // Reuse a register as late as the budget allows, and not the lowest first. That leaves fewer false dependencies
    // for the scheduler that runs after allocation.
    bool round_robin = false;
    bool cheap_swap = false; // a Swap costs what a Copy does, so cycles are not broken through a free register

    // Up to 8 registers above the ordinary ones and outside the budget, such as AMD's vcc. A value gets one only if its
    // ValueInfo::extra asks for it, and none is counted on to make a program fit.
    uint32_t extra_first = 0;
    uint8_t extra_count = 0;

    // A memory bank has any number of spill slots, which only Spill and Reload reach. If `host` is set, each
    // `slots_per_host` slots take one register off that later bank's budget, as SGPRs spilled to a VGPR's lanes do.
    bool memory = false;
    BankId host = no_bank;
    uint32_t slots_per_host = 0;

    // Units that come off the top of the budget once the bank spills, for example for the base address of the slots.
    uint8_t spill_reserve = 0;
    // How many values one Spill or Reload may move. They come sorted by slot, and where it can be arranged their slots
    // are neighbours within an aligned line of this many, so that one vector access moves them.
    uint8_t spill_batch = 1;
    bool spill_vectors = false; // try to make the registers of neighbouring slots neighbours too
};

// The kind of a value: which bank it lives in, and how much of it it takes.
struct RegisterClass {
    const char* name = "";
    BankId bank = 0;
    uint8_t size = 1; // in units: 1, or 2 for an aligned pair that is never taken apart
    // Where values go when the bank is full: a class of the same size in a later memory bank that follows the same
    // edges. A bank's classes all have one, or none does, and then only rematerialisation can make room.
    ClassId spill_class = no_class;
    uint32_t limit = 0; // if not 0, values lie below this register
};

struct Target {
    std::vector<Bank> banks;
    std::vector<RegisterClass> classes;

    const Bank& bank_of(ClassId id) const { return banks[classes[id].bank]; }
    uint32_t size_of(ClassId id) const { return classes[id].size; }
    bool can_spill(BankId bank) const;
    Counts largest_budget() const;
};

} // namespace tepui::mir
