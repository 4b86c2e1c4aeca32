// RDNA3's dual instructions (VOPD): two simple vector operations of a wave32, which issue in the same cycle.
//
// One is an Instr with Op::v_dual. Its first half has Dst, Src0 and Src1, and its second Sdst, Src2 and Src3. `imm` has
// their OpInfo::dual_code, a byte each. Both halves read their sources before either writes.
#pragma once

#include "amd/isa/instr.h"

namespace tepui::rdna {

// Each half as the instruction in its shortest encoding that does the same.
std::array<Instr, 2> split_dual(const Instr& dual);
// Why two instructions cannot be the halves of one, in this order, or null. That neither needs the other's result is
// for the caller to know.
const char* find_dual_conflict(const Instr& first, const Instr& second);
// They must have no conflict.
Instr join_dual(const Instr& first, const Instr& second);

// Calls `visit` with the instruction, or with each of its halves.
template <typename Visit>
void for_each_operation(const Instr& instr, Visit visit) {
    if (instr.op != Op::v_dual)
        return visit(instr);
    for (const Instr& half : split_dual(instr))
        visit(half);
}

} // namespace tepui::rdna
