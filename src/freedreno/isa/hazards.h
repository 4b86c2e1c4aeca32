// The hardware has no interlocks. The result of an ALU instruction may be read only after a fixed number of delay
// slots. Every other unit works asynchronously, and an instruction that depends on it must carry a sync flag: (ss) for
// special functions and local memory, and (sy) for textures and other memory. A flag waits for all work of its kind.
//
// HazardState holds these rules, as a state that flows along a program's paths. The compiler asks it what an
// instruction needs, and the validator checks that finished code has that. docs/adreno-internals.md lists the rules and
// their sources in Mesa.
#pragma once

#include <bitset>
#include <string>

#include "freedreno/isa/footprint.h"

namespace tepui::adreno {

// Slots that must pass between an ALU result and its use: by an ALU at the same width, or in any other way.
inline constexpr unsigned alu_delay = 3;
inline constexpr unsigned long_delay = 6;

constexpr unsigned delay_between(bool reader_is_alu, RegisterUse read, bool written_half) {
    return reader_is_alu && read.half == written_half && read.number < a0 ? alu_delay : long_delay;
}

// The slots of an instruction that count towards delays. Those of branches and of the other units do not.
unsigned delay_slots_filled(const Instruction& instruction);

// The flag that waits for an instruction's result, and for it to have read its sources.
enum class Sync : uint8_t { None, Ss, Sy };
Sync result_sync(const Instruction& instruction);
Sync source_sync(const Instruction& instruction);

// What must come before an instruction: sync flags, and a number of idle slots.
struct Needs {
    bool ss = false;
    bool sy = false;
    unsigned delay = 0;
};

class HazardState {
public:
    // What must happen before an instruction can issue. Its own flags are not taken into account.
    Needs needs(const Instruction& instruction, const Footprint& footprint) const;
    // The same for registers beyond the footprint: outputs, or all of an indexed array.
    void add_read_needs(Needs& needs, RegisterUse use, bool reader_is_alu) const;
    void add_write_needs(Needs& needs, RegisterUse use) const;

    void wait(bool ss, bool sy);
    void idle(unsigned slots);
    // Applies the instruction's flags, and then its effects. `array` is what a relative result may land in.
    void issue(const Instruction& instruction, const Footprint& footprint, RegisterUse array = {},
               unsigned array_length = 0);
    // Adds the hazards of another path to the same place, and says whether any was new.
    bool merge(const HazardState& other);

private:
    struct RecentWrite {
        uint16_t first_unit;
        uint16_t end_unit;
        bool half;
        int8_t age; // slots since the one that wrote
        bool operator==(const RecentWrite&) const = default;
    };
    using Units = std::bitset<unit_count>;

    // The register halves that are still to be written by a unit behind each flag.
    Units ss_results_, sy_results_;
    Units ss_sources_, sy_sources_; // still being read; (ss) waits for both kinds
    bool const_stored_ = false; // by stc, behind (ss)
    bool const_loaded_ = false; // by ldc.k, behind (sy)
    bool next_needs_ss_ = false; // whatever the next instruction is
    bool next_needs_sy_ = false;
    std::vector<RecentWrite> recent_; // ALU results that are still within their delay
};

// Where the lanes that run each instruction go next: up to two indices, the rest being `no_successor`. The two sides of
// a predicated region are separate paths.
inline constexpr uint32_t no_successor = ~0U;
std::vector<std::array<uint32_t, 2>> lane_successors(std::span<const Instruction> program);
// Marks the instructions that are reached in some other way than by plain falling through. It has one entry more than
// the program.
std::vector<bool> find_block_entries(std::span<const std::array<uint32_t, 2>> successors);

// What is wrong with an instruction by itself, or null.
const char* broken_operand_rule(const Instruction& instruction);

struct Hazard {
    size_t index;
    std::string message;

    std::string describe(std::span<const Instruction> program) const;
};

// The first broken rule on any path through the program.
std::optional<Hazard> find_hazard(std::span<const Instruction> program);

} // namespace tepui::adreno
