// The words that mir's printer and parser share.
#pragma once

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

struct FlagName {
    uint8_t flag;
    const char* name;
};

constexpr const char* pseudo_names[] = {"entry", "phi",  "assign", "group", "reserve",
                                        "copy",  "swap", "spill",  "reload"};
constexpr const char* edge_names[] = {"logical", "linear"};
constexpr FlagName instr_flag_names[] = {{Instr::SideEffects, "effects"},
                                         {Instr::Rematerializable, "remat"},
                                         {Instr::Terminator, "terminator"},
                                         {Instr::NoSpillBefore, "nospill"}};
constexpr FlagName operand_flag_names[] = {{Operand::EarlyClobber, "early"}, {Operand::LateKill, "late"}};

} // namespace tepui::mir
