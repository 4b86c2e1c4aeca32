// Real instructions on physical registers, and the passes that finish them, in the order in which they run.
#pragma once

#include <vector>

#include "amd/compiler/select.h"
#include "compiler/compiled.h"
#include "compiler/mir/passes.h"
#include "compiler/options.h"

namespace tepui::rdna {

using Label = Index<struct LabelIndex>;
constexpr Label no_label{~0U};

// An instruction, or the place of a label.
struct Line {
    Instr instr; // Op::none for a label
    uint32_t location = 0; // in the source
    Label label = no_label; // the one that stands here, or that a branch goes to
    uint8_t dying = 0; // a bit for each Slot whose register is not read again
    bool epilog = false; // see Fields
    bool before_stores = false; // a scalar load of memory that a later store may overwrite
    bool addresses_data = false; // its literal is the distance from here to the data behind the code
    uint8_t fence = 0; // on an s_waitcnt whose counts insert_waits() must find: a mask of FenceFlag

    bool is_label() const { return instr.op == Op::none; }
    bool is_branch() const { return !is_label() && label != no_label; }
};

struct MachineCode {
    Generation generation = Generation::Rdna2;
    unsigned wave_size = 64;
    std::vector<Line> lines;
    uint32_t label_count = 0;

    Line& add(const Instr& instr, uint32_t location) { return lines.emplace_back(Line{instr, location}); }
    Label new_label() { return Label(label_count++); }
    void place_label(Label label) { lines.push_back({.label = label}); }
};

std::string print(const MachineCode& code);

// Where the things lie that the allocator numbers but does not place. A spilled SGPR takes one lane of a VGPR. If there
// are too few VGPRs for that, the further ones are kept in scratch.
struct Layout {
    uint32_t lane_vgpr = 0; // the first that holds spilled SGPRs
    uint32_t resident_lane_slots = 0; // how many SGPRs those VGPRs hold
    uint32_t transit_vgpr = 0; // the first of spill_transit_vgprs, if some SGPRs go to scratch
    uint32_t whole_wave_vgpr = 0; // the first of whole_wave_vgprs
    uint32_t shared_vgpr = 0; // the first of shared_vgprs
    uint32_t first_spill_byte = 0; // of the spilled VGPRs, in a lane's scratch
    uint32_t first_lane_slot_byte = 0; // the same for the SGPRs
    bool has_scratch = false;
};

MachineCode lower_to_hardware(const mir::Program& program, const Arguments& arguments, const Layout& layout);
// Its part for Reduce, the scans and the shuffles. `regs` are those of the defs, and then of the first two sources.
void expand_cross_lane(MachineCode& code, const mir::Instr& instr, std::span<const Operand> srcs,
                       std::span<const Reg> regs, const Layout& layout);
void merge_neighbours(MachineCode& code);
void shorten_encodings(MachineCode& code);
// Joins pairs of vector instructions into RDNA3's dual ones.
void pair_instructions(MachineCode& code);
void insert_waits(MachineCode& code, const Arguments& arguments);
void rotate_loops(MachineCode& code);
void resolve_hazards(MachineCode& code);
void form_clauses(MachineCode& code);
void insert_delays(MachineCode& code);
// Gives each branch its distance, and drops the labels.
void resolve_branches(MachineCode& code);
// Fills in the shader's code, its source lines and, if the options ask for it, its listing. `data` goes behind
// the code and its padding.
void encode_shader(const MachineCode& code, std::span<const uint32_t> data, const CompileOptions& options,
                   CompiledShader& shader);

} // namespace tepui::rdna
