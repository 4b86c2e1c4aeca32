// The last form of a shader, a flat array of machine instructions, and the passes over it in the order in which they
// run. Branch targets are distances between passes, so the array can be printed after any of them.
#pragma once

#include "compiler/mir/passes.h"
#include "freedreno/ir3/machine.h"
#include "freedreno/isa/footprint.h"

namespace tepui::ir3 {

// What the passes know about an instruction besides its word.
struct Note {
    SourceLine line;
    bool divergent = false; // a branch on which lanes may disagree
    uint8_t array_length = 0; // the registers that r<a0.x + N> may name, if the instruction has such an operand
    uint8_t array_first = 0;
};

struct Listing {
    std::vector<adreno::Instruction> code;
    std::vector<Note> notes;

    uint32_t size() const { return uint32_t(code.size()); }
    void add(const adreno::Instruction& instruction, const Note& note) {
        code.push_back(instruction);
        notes.push_back(note);
    }
    // Copies an instruction of `from`, with its target as resolve_targets() expects it.
    void add_from(const Listing& from, uint32_t index);
    // How many branches lead to each instruction.
    std::vector<uint32_t> count_arrivals() const;
    // A pass that adds or drops instructions gives each branch the old index of its target. This turns those into
    // distances again. `new_indices` maps each old index to its new one.
    void resolve_targets(std::span<const uint32_t> new_indices);
};

// Lays out the blocks, expands pseudo instructions, and completes the launch with registers and private memory.
Listing emit_code(Context& context, const MachineCode& code, const mir::Allocation& allocation);
// Moves the preamble to the scalar ALU where it can, and adds the literals and `target_aliases` to it.
void complete_preamble(Listing& listing, Context& context, std::span<const adreno::Instruction> target_aliases);
// Computes the predicate of a loop's first branch at the end of the turn before, where other work fills its delay
// slots.
void repeat_loop_tests(Listing& listing, const adreno::Core& core);
// Replaces the branches around short divergent arms with predt, predf and prede.
void predicate_branches(Listing& listing);
// Adds (ss), (sy), delay slots, (jp), (ei) and (ul).
void legalize(Listing& listing, const ShaderLaunch& launch, const adreno::Core& core);
// Merges neighbours that differ only by consecutive operands into one instruction with (rptN). Timing is unchanged.
void merge_repeats(Listing& listing);
// Fills in the code, its source lines and the launch of `result`. With CompileOptions::validate, checks the code first.
void encode_shader(Context& context, const Listing& listing, CompiledShader& result);

} // namespace tepui::ir3
