// From allocated mir to finished machine code, in the order in which the passes run.
#pragma once

#include "compiler/mir/passes.h"
#include "freedreno/ir3/machine.h"
#include "freedreno/isa/footprint.h"

namespace tepui::ir3 {

// What the passes know about an instruction besides its word.
struct Note {
    SourceLine line;
    bool divergent = false; // a branch on which lanes may disagree
    uint8_t array_length = 0; // of a relative register operand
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
    // How many branches lead to each instruction.
    std::vector<uint32_t> count_arrivals() const;
    // For a pass that adds or drops instructions: branches still hold their old target's index, which this turns into
    // the distance to its new one.
    void resolve_targets(std::span<const uint32_t> new_indices);
};

// Lays out the blocks, expands pseudo instructions, and completes the launch with registers and private memory.
Listing emit_code(Context& context, const MachineCode& code, const mir::Allocation& allocation);
// Replaces the branches around short divergent arms with predt, predf and prede.
void predicate_branches(Listing& listing);
// Adds (ss), (sy), delay slots, (jp), (ei) and (ul).
void legalize(Listing& listing, const ShaderLaunch& launch);
// Merges neighbours that differ only by consecutive operands into one instruction with (rptN). Timing is unchanged.
void merge_repeats(Listing& listing);

} // namespace tepui::ir3
