// Adds RDNA2 instructions to a mir program, and makes their operands legal: within the constant bus, with one literal.
#pragma once

#include "amd/compiler/target.h"
#include "compiler/mir/form/flow.h"

namespace tepui::rdna {

class Emitter {
public:
    using List = mir::Builder::OperandList;
    using Operands = mir::Builder::Operands;

    Emitter(mir::Program& program, unsigned lanes) : b(program), flow(b), wave_size(lanes) {}

    mir::Builder b;
    mir::Flow flow;
    const unsigned wave_size;

    mir::ClassId mask_class() const { return wave_size == 64 ? SgprPair : Sgpr; }
    Operand new_mask() { return b.value(mask_class()); }
    // The same, with a wish for vcc, which the short encodings imply.
    Operand new_condition();

    // These two take the operands as they are. An instruction that writes a special register always stays.
    mir::Instr& emit(uint16_t opcode, Operands defs, Operands srcs, Fields fields = {});
    mir::Instr& emit(Op op, List defs, List srcs, Fields fields = {}) {
        return emit(uint16_t(op), Operands(defs), Operands(srcs), fields);
    }

    // Each gives the result in a new value.
    Operand salu(Op op, Operand a) { return define(op, Sgpr, {a}); }
    Operand salu(Op op, Operand x, Operand y);
    Operand mask_op(Op narrow, List srcs) { return define(for_masks(narrow, wave_size), mask_class(), srcs); }
    Operand valu(Op op, List srcs, Fields fields = {}) { return valu(op, Operands(srcs), fields); }
    Operand valu(Op op, Operands srcs, Fields fields = {});
    Operand select(Operand mask, Operand yes, Operand no) { return valu(Op::v_cndmask_b32, {no, yes, mask}); }

    void write_exec(Op narrow, List srcs) { emit(for_masks(narrow, wave_size), {special(exec)}, srcs); }
    void branch(Op op) { emit(op, {}, {}).flags |= mir::Instr::Terminator; }

    // Each keeps the operand's modifiers. A VGPR that is moved to an SGPR must be uniform.
    Operand to_vgpr(Operand operand);
    Operand to_sgpr(Operand operand);
    Operand to_scalar(Operand operand) { return operand.type == Vgpr ? to_sgpr(operand) : operand; }
    Operand to_mask(Operand operand);
    // A move of its own, which nothing else shares.
    Operand move(mir::ClassId type, Operand source);
    // The same as valu() or salu(), but a recent equal result is reused. For v_mov, `y` is 0 or one more than a
    // dpp_ctrl.
    Operand shared(Op op, Operand x, Operand y = imm(0));
    // Whether valu() would need no move.
    bool is_legal(Op op, Operands srcs) const;

    // Must be called wherever the values made so far may cease to be visible, or lack lanes that become active.
    void forget_shared() { recent_ = {}; }

private:
    struct Recent {
        Op op = Op::none;
        Operand x, y, result;
    };

    Operand define(Op op, mir::ClassId type, List srcs);
    unsigned first_illegal_source(Op op, Operands srcs) const;

    std::array<Recent, 8> recent_{};
    unsigned next_recent_ = 0;
};

inline bool same_value(const Operand& a, const Operand& b) {
    return a.value == b.value && a.count == b.count && a.type == b.type;
}

} // namespace tepui::rdna
