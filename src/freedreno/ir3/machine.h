// a630 instructions in mir: the register files, how an instruction's operands map to mir's, and its timing.
#pragma once

#include "compiler/mir/scheduling/schedule.h"
#include "freedreno/ir3/context.h"
#include "freedreno/isa/occupancy.h"

namespace tepui::ir3 {

enum Bank : mir::BankId { A0Bank, A1Bank, PredicateBank, RegisterBank, SlotBank };
// The unit of RegisterBank and SlotBank is 16 bits.
enum Class : mir::ClassId { A0, A1, Predicate, Half, Full, HalfSlot, FullSlot };

inline constexpr uint32_t units_per_vec4 = 8;
inline constexpr uint32_t max_register_vec4s = 48;

mir::Target describe_target(uint32_t predicates);

// mir's opcode. A Plain instruction is one machine instruction; emit.cpp expands the others.
enum Kind : uint16_t {
    Plain,
    Branch, // the terminator of an `if`, taken to the else side
    PreambleStart, // likewise
    Latch, // no code: keeps branches from skipping the end of a loop, where lanes rejoin
    KillAndExit,
    Chain,
    GradientQuad, // samgp0 to samgp3
    FineDerivative, // both halves
    Elect,
    Ballot,
    ReadLane,
};

// A mir operand's payload: the member of the machine instruction that gets its register.
enum Role : uint32_t { ToDst, ToA, ToB, ToC, Implicit };

// What mir's Instr::payload indexes: the machine instruction, less its register numbers.
struct Template {
    adreno::Instruction instruction;
    bool divergent = false; // of a branch
    bool coherent = false; // of a load, which then keeps its place among the others
};

struct MachineCode {
    explicit MachineCode(const mir::Target& target) : program(target) {}

    mir::Program program;
    std::vector<Template> templates;
    // For each of the program's inputs: an index into ShaderLaunch::inputs, or else the complement of one into
    // prefetches.
    std::vector<uint32_t> input_owners;
    uint32_t loops = 0;
    bool has_barrier = false;

    const adreno::Instruction& instruction(const mir::Instr& instr) const {
        return templates[instr.payload].instruction;
    }
};

class TimingModel : public mir::ScheduleModel {
public:
    TimingModel(const MachineCode& code, bool wide) : code_(code), wide_(wide) {}

    mir::Timing timing(const mir::Program& program, const mir::Instr& instr) const override;
    uint32_t delay(const mir::Program& program, const mir::Instr& producer, const mir::Instr& consumer, unsigned source,
                   uint32_t latency) const override;
    uint32_t overwrite_delay(const mir::Program& program, const mir::Instr& reader,
                             const mir::Instr& writer) const override;

private:
    bool runs_on_alu(const mir::Instr& instr) const;

    const MachineCode& code_;
    bool wide_;
};

// The most vec4s that give as many waves as `vec4s` do.
uint32_t vec4s_at_same_waves(uint32_t vec4s, uint32_t lanes);
// The most vec4s that let `waves` be resident.
uint32_t vec4s_for_waves(uint32_t waves, uint32_t lanes);

} // namespace tepui::ir3
