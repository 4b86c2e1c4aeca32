// Adreno instructions in mir. mir knows only operands and an opaque payload, so each instruction keeps a template: the
// machine instruction without its register numbers, which emit_code() fills in after allocation. This file also
// describes the register files and the timing to mir.
#pragma once

#include "compiler/mir/scheduling/schedule.h"
#include "freedreno/ir3/context.h"

namespace tepui::ir3 {

// Slots are the private memory that spills go to. The unit of RegisterBank and SlotBank is 16 bits, since two half
// registers share a full one.
enum Bank : mir::BankId { A0Bank, A1Bank, PredicateBank, RegisterBank, SlotBank };
enum Class : mir::ClassId { A0, A1, Predicate, Half, Full, HalfSlot, FullSlot };

inline constexpr uint32_t units_per_vec4 = 8;

mir::Target describe_target(uint32_t predicates);

// mir's opcode. A Plain instruction is one machine instruction; emit.cpp expands the others.
enum Kind : uint16_t {
    Plain,
    Branch, // the terminator of an `if`, taken to the else side
    PreambleStart, // the terminator of the `if` around the preamble
    Latch, // no code: keeps branches from skipping the end of a loop, where lanes rejoin
    KillAndExit, // a kill, and a branch to the end for the killed lanes
    Chain, // the end of a vertex shader that hands its wave to a geometry shader
    GradientQuad, // a lookup with gradients, issued for each lane of the quad in turn
    FineDerivative, // a pair of instructions, each for two lanes of the quad
    Elect,
    Ballot,
    ReadLane,
    Vote, // the template is the branch that tests all lanes
    Reduce, // in these three, the template combines two values
    InclusiveScan,
    ExclusiveScan,
};

// A mir operand's payload: the member of the machine instruction that gets its register.
enum Role : uint32_t { ToDst, ToA, ToB, ToC, ToD, Implicit };

// What mir's Instr::payload indexes: the machine instruction, less its register numbers.
struct Template {
    adreno::Instruction instruction;
    bool divergent = false; // a branch on which lanes may disagree
    bool coherent = false; // a load that must keep its place among the other loads
    uint32_t identity = 0; // of a reduction or scan
};

struct MachineCode {
    explicit MachineCode(const mir::Target& target) : program(target) {}

    mir::Program program;
    std::vector<Template> templates;
    // For each of the program's inputs: an index into ShaderLaunch::inputs, or else the complement of one into
    // prefetches.
    std::vector<uint32_t> input_owners;
    std::vector<uint32_t> output_sources; // for each of ShaderLaunch::outputs, the source of `end` that holds it
    std::vector<adreno::Instruction> target_aliases; // an alias.rt for each constant component of a colour
    uint32_t loops = 0;
    bool has_barrier = false;

    const adreno::Instruction& instruction(const mir::Instr& instr) const {
        return templates[instr.payload].instruction;
    }
    // For --print-after: the template as assembly, with _ for each register that is a mir operand.
    std::string text_of(const mir::Instr& instr) const;
};

// stc names 256 words by itself. For higher ones, a1.x must hold the start of their page, which is `first` less `slot`.
constexpr adreno::Instruction store_to_consts(uint32_t first, uint32_t words, adreno::Operand data = {}) {
    return {.op = adreno::Op::Stc,
            .b = data,
            .type = adreno::Type::U32,
            .access = first < 256 ? adreno::Access::Direct : adreno::Access::Uniform,
            .size = uint8_t(words),
            .slot = uint8_t(first)};
}

class TimingModel : public mir::ScheduleModel {
public:
    TimingModel(const MachineCode& code, const adreno::Core& core, bool wide) : code_(code), core_(core), wide_(wide) {}

    mir::Timing timing(const mir::Program& program, const mir::Instr& instr) const override;
    uint32_t delay(const mir::Program& program, const mir::Instr& producer, const mir::Instr& consumer, unsigned source,
                   uint32_t latency) const override;
    uint32_t overwrite_delay(const mir::Program& program, const mir::Instr& reader,
                             const mir::Instr& writer) const override;
    mir::Timing input_timing(unsigned input) const override;

private:
    bool runs_on_alu(const mir::Instr& instr) const;

    const MachineCode& code_;
    const adreno::Core& core_;
    bool wide_;
};

} // namespace tepui::ir3
