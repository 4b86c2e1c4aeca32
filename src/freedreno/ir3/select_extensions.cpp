// Selection of what only later chips have: sums of three, dot products of bytes, bytes in storage buffers, and aliases.
#include "freedreno/ir3/selector.h"
#include "util/half.h"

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

// Where a literal has no word of the constant file, its users in one block share a register.
mir::Operand Selector::shared_literal(uint32_t bits, Class type) {
    mir::Operand& held = literals_[{b_.block(), bits, type}];
    if (!held.is_register())
        held = immediate(bits, type);
    return held;
}

// Takes the literals and the words of the constant file out of a colour's `values`. The preamble makes them aliases,
// which saves every wave their moves and their registers.
void Selector::alias_constant_colors(uint32_t target, std::array<Value, 4>& values, bool half) {
    // Without other work in it, a preamble costs as much as this many moves.
    constexpr ptrdiff_t fewest_for_own_preamble = 3;
    const auto is_constant = [&](Value value) {
        return value && (shader_.constant(value) || fixed_operand(value).value_or(adreno::Operand{}).is_const());
    };
    const bool has_preamble =
        shader_.ops.has(nir::Op::preamble_lane) || context_.stores_literals || !code_.target_aliases.empty();
    if (target >= 8 || (context_.conventions.aliasable_targets >> target & 1) == 0 ||
        (!has_preamble && std::ranges::count_if(values, is_constant) < fewest_for_own_preamble))
        return;
    for (uint8_t i = 0; i < 4; ++i) {
        if (!is_constant(values[i]))
            continue;
        adreno::Operand stand_in = source(std::exchange(values[i], {}), Consts | AnyImmediate).operand;
        // A colour of halves has no words of the constant file.
        stand_in.value = half ? float_to_half(as_float(uint32_t(stand_in.value))) : stand_in.value;
        stand_in.half = half;
        code_.target_aliases.push_back({.op = adreno::Op::AliasRt,
                                        .a = stand_in,
                                        .type = half ? adreno::Type::U16 : adreno::Type::U32,
                                        .base = uint8_t(target),
                                        .component = i});
        context_.launch.aliased_components |= 1U << (4 * target + i);
    }
}

} // namespace tepui::ir3
