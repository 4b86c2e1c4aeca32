// The physical registers that an instruction reads and writes, for the passes that follow allocation.
#pragma once

#include "amd/isa/dual.h"

namespace tepui::rdna {

// Calls visit(reg) for each register of the operands in `slots`, but for constants.
inline void for_each_register(const Instr& instr, unsigned wave_size, std::initializer_list<Slot> slots, auto visit) {
    for (const Slot slot : slots) {
        const unsigned size = info(instr.op).types[slot] == Type::None ? 0 : operand_size(instr, slot, wave_size);
        for (unsigned i = 0; i < size; ++i)
            if (const Reg reg = operand_reg(instr, slot, i); is_vgpr(reg) || is_scalar_register(reg))
                visit(reg);
    }
}

inline void for_each_read(const Instr& instr, unsigned wave_size, auto visit) {
    for_each_operation(instr, [&](const Instr& part) {
        for_each_register(part, wave_size, {Src0, Src1, Src2, Src3}, visit);
        if (info(part.op).has(OpFlag::ReadsDst) || part.op == Op::v_swap_b32)
            for_each_register(part, wave_size, {Dst}, visit);
    });
}

inline void for_each_write(const Instr& instr, unsigned wave_size, auto visit) {
    for_each_register(instr, wave_size, {Dst, Sdst}, visit);
    if (instr.op == Op::v_swap_b32)
        visit(instr.reg[Src0]);
}

} // namespace tepui::rdna
