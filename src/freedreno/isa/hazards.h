// The hardware has no interlocks. The result of an ALU instruction may be read only after a fixed number of delay
// slots. Every other unit works asynchronously, and an instruction that depends on it must carry a sync flag: (ss) for
// special functions and local memory, and (sy) for textures and other memory. A flag waits for all work of its kind.
// The scalar ALU, which computes shared registers, is such a unit too, but it keeps its own instructions in order.
//
// HazardState holds these rules, as a state that flows along a program's paths. The compiler asks it what an
// instruction needs, and the validator checks that finished code has that. docs/adreno-internals.md lists the rules and
// their sources in Mesa.
#pragma once

#include <bitset>
#include <string>

#include "freedreno/isa/footprint.h"

namespace tepui::adreno {

constexpr unsigned delay_between(const Delays& delays, bool reader_is_alu, RegisterUse read, bool written_half) {
    return reader_is_alu && read.half == written_half && read.number < a0 ? delays.alu : delays.other;
}

// A move from a lane's register into a shared one does not go through the scalar ALU.
inline bool runs_on_scalar_alu(const Instruction& instruction, const Core& core) {
    if (!core.has_scalar_alu || !instruction.dst.is_shared() || !instruction.is_alu() || instruction.op == Op::Movmsk)
        return false;
    const Operand& source = instruction.a;
    return instruction.op != Op::Mov || source.is_shared() || source.is_const() || source.kind == Operand::Immediate;
}

// In an early preamble, a1.x is loaded with (r) on the source, and arrives behind (ss).
inline bool loads_a1_early(const Instruction& instruction) {
    return instruction.dst.is_register(a1) && instruction.a.advance;
}

// The slots of an instruction that count towards delays. Those of branches and of the other units do not.
unsigned delay_slots_filled(const Instruction& instruction, const Core& core);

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
    explicit HazardState(const Core& core) : core_(&core) {}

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

    // A bit for each half of a shared register.
    struct ScalarUnits {
        std::array<uint64_t, 2> results{}; // by whether they are written as halves
        uint64_t sources = 0;
    };

    bool needs_scalar_alu_done(const Footprint& footprint, bool is_scalar) const;
    void note_scalar(const Footprint& footprint);

    const Core* core_;
    ScalarUnits scalar_; // all behind (ss)
    // The register halves that are still to be written by a unit behind each flag.
    Units ss_results_, sy_results_;
    Units ss_sources_, sy_sources_; // still being read; (ss) waits for both kinds
    bool const_stored_ = false; // by stc or stsc, behind (ss)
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
const char* broken_operand_rule(const Instruction& instruction, const Core& core);
// What is wrong with its neighbours, or null: the idle slots that some chips need after a change of predication, and
// the lookup that must follow aliases.
const char* broken_neighbour_rule(std::span<const Instruction> program, size_t index, const Core& core);
// The slots of the nop that must directly follow, on a core that idles after predication. `switches` is for a predt or
// predf that ends the other's side.
constexpr unsigned idle_slots_after(Op op, bool switches) {
    return op == Op::Prede ? 7 : switches ? 5 : 0;
}
// Whether the instruction may stand in an early preamble, which has no lane's registers and no predicates.
bool suits_early_preamble(const Instruction& instruction, const Footprint& footprint);

struct Hazard {
    size_t index;
    std::string message;

    std::string describe(std::span<const Instruction> program) const;
};

// The first broken rule on any path through the program.
std::optional<Hazard> find_hazard(std::span<const Instruction> program, const Core& core);

} // namespace tepui::adreno
