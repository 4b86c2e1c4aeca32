// Selection of what only later chips have: sums of three, dot products of bytes, and bytes in storage buffers.
#include "freedreno/ir3/selector.h"

namespace tepui::ir3 {

// Returns no register if neither term is a plain sum. sad takes no immediates.
mir::Operand Selector::add_three(const nir::Instr& sum) {
    for (unsigned i = 0; i < 2; ++i) {
        const nir::Instr* inner = sole_def(shader_.source(sum, i), nir::Op::iadd);
        const Instruction* made = inner != nullptr ? adjustable(shader_.source(sum, i)) : nullptr;
        if (made == nullptr || made->op != adreno::Op::AddU)
            continue;
        const std::array terms = {shader_.source(*inner, 0), shader_.source(*inner, 1), shader_.source(sum, 1 - i)};
        if (std::ranges::none_of(terms, [&](Value term) { return shader_.constant(term).has_value(); }))
            return multiply_add(adreno::Op::SadS32, Full, terms[0], terms[1], terms[2]);
    }
    return {};
}

mir::Operand Selector::dot_bytes(const nir::Instr& instr) {
    const mir::Operand first = in_register(shader_.source(instr, 0));
    const mir::Operand second = in_register(shader_.source(instr, 1));
    const mir::Operand addend = in_register(shader_.source(instr, 2));
    Instruction dot{.op = adreno::Op::Dp4acc, .signed_a = instr.op != nir::Op::udot_4x8};
    if (instr.op != nir::Op::sdot_4x8 || context_.core.has_signed_dot_products) {
        dot.high = instr.op == nir::Op::sdot_4x8;
        return compute(dot, Full, {first, second, addend});
    }
    // A signed byte is 128 less than the unsigned one with the other top bit.
    const mir::Operand bias = immediate(0x80808080);
    const mir::Operand biased = compute({.op = adreno::Op::XorB}, Full, {second, bias});
    const mir::Operand excess = compute(dot, Full, {first, bias, immediate(0)});
    return compute({.op = adreno::Op::SubU}, Full, {compute(dot, Full, {first, biased, addend}), excess});
}

// A byte exists only between an access and a conversion. It fills a register, whose other bits are zero.
void Selector::select_byte(nir::InstrId index, const nir::Instr& instr) {
    if (instr.op == nir::Op::load_ssbo)
        return select_by_descriptor(index, instr);
    if (instr.op != nir::Op::u2u)
        refuse(instr);
    define(index, binary(adreno::Op::AndB, Full, with_width(shader_.source(instr, 0), Full), 255));
}

} // namespace tepui::ir3
