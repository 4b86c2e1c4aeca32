// The words that mir's printer and parser share.
#pragma once

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

struct FlagName {
    uint8_t flag;
    const char* name;
};

constexpr const char* kPseudoNames[] = {"entry", "phi",  "assign", "group", "reserve",
                                        "copy",  "swap", "spill",  "reload"};
constexpr const char* kEdgeNames[] = {"logical", "linear"};
constexpr FlagName kInstrFlagNames[] = {{Instr::SideEffects, "effects"},   {Instr::Rematerializable, "remat"},
                                        {Instr::Terminator, "terminator"}, {Instr::Epilogue, "epilogue"},
                                        {Instr::NoSpillBefore, "nospill"}, {Instr::Glued, "glued"}};
constexpr FlagName kOperandFlagNames[] = {
    {Operand::EarlyClobber, "early"}, {Operand::LateKill, "late"}, {Operand::Ordinary, "ordinary"}};

} // namespace tepui::mir
