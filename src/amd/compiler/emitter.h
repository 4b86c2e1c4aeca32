// Adds RDNA instructions to a mir program, and legalises their operands on the way.
//
// A vector instruction can read at most two scalar values (SGPRs or a literal) over what the manual calls the constant
// bus, and any instruction has room for one literal. A source that does not fit is moved to a register first.
#pragma once

#include "amd/compiler/target.h"
#include "compiler/mir/form/flow.h"

namespace tepui::rdna {

// The immediate offset of a scalar load stays below this.
constexpr uint32_t scalar_offset_limit = 1 << 19;

class Emitter {
public:
    using List = mir::Builder::OperandList;
    using Operands = mir::Builder::Operands;

    Emitter(mir::Program& program, unsigned lanes, uint32_t high_word)
        : b(program), flow(b), wave_size(lanes), address_high(high_word) {}

    mir::Builder b;
    mir::Flow flow;
    const unsigned wave_size;
    const uint32_t address_high; // of every 32-bit address

    mir::InstrId next_instr() const { return mir::InstrId(b.program().instrs.size()); }
    mir::ClassId mask_class() const { return wave_size == 64 ? SgprPair : Sgpr; }
    Operand new_mask() { return b.value(mask_class()); }
    // A lane mask that prefers vcc, which the short encodings of comparisons and selects imply.
    Operand new_condition();

    // These two do not legalise. An instruction that writes a special register is never removed as dead.
    mir::Instr& emit(uint16_t opcode, Operands defs, Operands srcs, Fields fields = {});
    mir::Instr& emit(Op op, List defs, List srcs, Fields fields = {}) {
        return emit(uint16_t(op), Operands(defs), Operands(srcs), fields);
    }

    // Each of these returns its result in a new value. mask_op() takes the 32-bit form of its opcode.
    Operand salu(Op op, Operand a) { return define(op, Sgpr, {a}); }
    Operand salu(Op op, Operand x, Operand y);
    Operand mask_op(Op narrow, List srcs) { return define(for_masks(narrow, wave_size), mask_class(), srcs); }
    Operand valu(Op op, List srcs, Fields fields = {}) { return valu(op, Operands(srcs), fields); }
    Operand valu(Op op, Operands srcs, Fields fields = {});
    // For an opcode that also makes a carry, which is the second of the pair.
    std::pair<Operand, Operand> valu_with_carry(Op op, List srcs);
    Operand select(Operand mask, Operand yes, Operand no) { return valu(Op::v_cndmask_b32, {no, yes, mask}); }

    // `address` as a pair. If it has one word, that is the low one.
    Operand pointer(Operand address);
    // `base` is an address, of one word or two, or a buffer descriptor. The result may have more words than were asked
    // for.
    Operand scalar_load(Operand base, unsigned words, Operand offset, Fields fields);
    // The value that a register, or a run of them, holds at launch.
    Operand argument(Reg first, unsigned count = 1);
    // One past the highest VGPR that argument() has been asked for.
    uint32_t argument_vgprs() const { return argument_vgprs_; }

    void write_exec(Op narrow, List srcs) { emit(for_masks(narrow, wave_size), {special(exec)}, srcs); }
    void branch(Op op) { emit(op, {}, {}).flags |= mir::Instr::Terminator; }

    // Each keeps the operand's modifiers. A VGPR that is moved to an SGPR must be uniform.
    Operand to_vgpr(Operand operand);
    Operand to_sgpr(Operand operand);
    Operand to_scalar(Operand operand) { return operand.type == Vgpr ? to_sgpr(operand) : operand; }
    Operand to_mask(Operand operand);
    // Unlike the conversions above, this always makes a new value.
    Operand move(mir::ClassId type, Operand source);
    // The same as valu() or salu(), but it reuses the result of an equal instruction among the last few. This merges
    // the moves and address arithmetic that selection itself makes, which nir never sees. For v_mov_b32, `y` is 0 or
    // one more than a DPP control.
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
    std::span<Operand> legalize(Op op, Operands given, std::array<Operand, 3>& storage);
    Operand input(Reg reg);

    std::array<Recent, 8> recent_{};
    unsigned next_recent_ = 0;
    std::vector<std::pair<Reg, Operand>> inputs_;
    uint32_t argument_vgprs_ = 0;
};

inline bool same_value(const Operand& a, const Operand& b) {
    return a.value == b.value && a.count == b.count && a.type == b.type;
}

} // namespace tepui::rdna
