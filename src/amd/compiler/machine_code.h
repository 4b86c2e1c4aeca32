// Real instructions on physical registers, and the passes that finish them, in the order in which they run.
#pragma once

#include <vector>

#include "amd/compiler/launch.h"
#include "amd/compiler/select.h"
#include "compiler/mir/passes.h"

namespace tepui::rdna {

struct Line {
    static constexpr uint32_t no_label = ~0U;

    Instr instr; // Op::none once it has been removed
    uint32_t location = 0;
    uint32_t label = no_label; // a line with Op::none stands at it; a branch goes to it
    uint8_t dying = 0; // a bit for each Slot whose register is not read again
    bool epilog = false;
    bool before_stores = false; // a scalar load of memory that a later store may overwrite
    uint8_t fence = 0; // on s_waitcnt: the FenceFlags that it stands for
};

struct MachineCode {
    unsigned wave_size = 64;
    std::vector<Line> lines;
    uint32_t labels = 0;

    Line& add(const Instr& instr, uint32_t location) { return lines.emplace_back(Line{instr, location}); }
    void place_label(uint32_t label) { lines.push_back({.label = label}); }
};

// Where things lie that the allocator does not know of.
struct Layout {
    uint32_t lane_vgpr = 0; // the first that holds spilled SGPRs
    uint32_t resident_lane_slots = 0; // the slots that those VGPRs hold; the others lie in scratch
    uint32_t transit_vgpr = 0; // the first of spill_transit_vgprs, if there are such others
    uint32_t whole_wave_vgpr = 0;
    uint32_t first_spill_byte = 0; // in a lane's scratch
    uint32_t first_lane_slot_byte = 0;
    bool has_scratch = false;
};

MachineCode lower_to_hardware(const mir::Program& program, const Selection& selection, const Layout& layout,
                              unsigned wave_size);
Op opposite_branch(Op op);
// Reduce, the scans and ShuffleLoop; `regs` are the defs, then the first two sources.
void expand_cross_lane(MachineCode& code, const mir::Instr& instr, std::span<const Operand> srcs,
                       std::span<const Reg> regs, Reg temporaries);
// Merges and removes neighbouring instructions, above all those that change EXEC, and shortens encodings.
void optimize_neighbours(MachineCode& code);
void insert_waits(MachineCode& code);
// Moves a loop's first exit test to its end, where it doubles as the jump back.
void rotate_loops(MachineCode& code);
void form_clauses(MachineCode& code);
// Resolves branches, and drops labels and removed lines.
void resolve_branches(MachineCode& code);

} // namespace tepui::rdna
