// The two halves share the ports of the register file, so most of the rules are about banks.
#include "amd/isa/dual.h"

#include <algorithm>

#include "amd/isa/tables.h"

namespace tepui::rdna {
namespace {

constexpr uint8_t first_half_codes = 16;

// v_fmamk has the literal in the middle.
Slot second_source_of(Op op) {
    return op == Op::v_fmamk_f32 ? Src2 : Src1;
}

Instr make_half(unsigned code, Reg dst, Reg first, Reg second, uint32_t literal_bits) {
    Instr half = make_instr(dual_half_numbered(code), {dst, Reg{}, first, literal, literal});
    half.reg[second_source_of(half.op)] = second;
    if (half.op == Op::v_cndmask_b32)
        half.reg[Src2] = vcc;
    half.literal = literal_bits;
    return half;
}

// What goes through the port of a source. An opcode that adds to its destination reads that through the third.
Reg port_register(const Instr& half, Slot slot) {
    const OpInfo& op = info(half.op);
    return op.types[slot] != Type::None               ? half.reg[slot]
           : slot == Src2 && op.has(OpFlag::ReadsDst) ? half.reg[Dst]
                                                      : zero;
}

bool can_be_half(const Instr& half) {
    const OpInfo& op = info(half.op);
    return op.dual_code != no_dual_code && half.encoding == op.encoding && (half.neg | half.abs) == 0 &&
           (half.op == Op::v_mov_b32 || is_vgpr(half.reg[second_source_of(half.op)])) &&
           (half.op != Op::v_cndmask_b32 || half.reg[Src2] == vcc);
}

} // namespace

std::array<Instr, 2> split_dual(const Instr& dual) {
    return {make_half(dual.imm & 0xff, dual.reg[Dst], dual.reg[Src0], dual.reg[Src1], dual.literal),
            make_half(dual.imm >> 8, dual.reg[Sdst], dual.reg[Src2], dual.reg[Src3], dual.literal)};
}

const char* find_dual_conflict(const Instr& first, const Instr& second) {
    if (!can_be_half(first) || !can_be_half(second) || info(first.op).dual_code >= first_half_codes)
        return "an operation cannot be that half of a dual instruction";
    if (first.reg[Dst] % 2 == second.reg[Dst] % 2)
        return "one result of a dual instruction must be an even VGPR, and the other an odd one";
    if (has_literal(first) && has_literal(second) && first.literal != second.literal)
        return "an instruction has room for one literal only";
    std::array<Reg, 6> scalars{};
    auto end = scalars.begin();
    for (const Slot slot : {Src0, Src1, Src2}) {
        const Reg one = port_register(first, slot), other = port_register(second, slot);
        const unsigned banks = slot == Src2 ? 2 : 4;
        if (is_vgpr(one) && is_vgpr(other) && one % banks == other % banks)
            return "both halves read a source from the same bank of VGPRs";
        for (const Reg reg : {one, other})
            if ((is_scalar_register(reg) || reg == literal) && std::find(scalars.begin(), end, reg) == end)
                *end++ = reg;
    }
    return end - scalars.begin() > 2 ? "more scalar values than the constant bus carries" : nullptr;
}

Instr join_dual(const Instr& first, const Instr& second) {
    const auto second_source = [](const Instr& half) {
        return half.op == Op::v_mov_b32 ? first_vgpr : half.reg[second_source_of(half.op)];
    };
    Instr dual = make_instr(Op::v_dual,
                            {first.reg[Dst], second.reg[Dst], first.reg[Src0], second_source(first), second.reg[Src0],
                             second_source(second)},
                            info(first.op).dual_code | info(second.op).dual_code << 8);
    dual.literal = has_literal(first) ? first.literal : has_literal(second) ? second.literal : 0;
    return dual;
}

} // namespace tepui::rdna
