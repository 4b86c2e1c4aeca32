// Turns nir values into machine operands. Constants, words of the constant file, negations and absolute values have no
// instruction of their own. They are folded into each user that can take them, and copied to a register for the others,
// once in each block.
#include <algorithm>

#include <utility>

#include "freedreno/ir3/selector.h"
#include "util/half.h"

namespace tepui::ir3 {

// The first sources are operands a, b and c of the instruction, and d if it has one. Any further ones are registers
// that it reads without naming them, such as a0.x.
mir::Instr& Selector::emit(Instruction instruction, mir::Operand def, Sources sources, Kind kind) {
    adreno::Operand* members[] = {&instruction.a, &instruction.b, &instruction.c, &instruction.d};
    const unsigned member_count = instruction.op == adreno::Op::LdgA || instruction.op == adreno::Op::StgA ? 4 : 3;
    std::array<mir::Operand, 5> operands;
    unsigned count = 0;
    unsigned position = 0;
    for (const Source& source : sources) {
        const bool named = position < member_count && source.operand.kind == adreno::Operand::Register;
        if (position < member_count)
            *members[position] = source.operand;
        if (source.value.is_register())
            operands[count++] = source.value.with_payload(named ? ToA + position : Implicit);
        ++position;
    }
    if (def.is_register() && instruction.dst.kind == adreno::Operand::None)
        instruction.dst = Source(def).operand;
    code_.templates.push_back({instruction});
    return b_.emit(kind, {&def, def.is_register() ? 1U : 0U}, {operands.data(), count}, code_.templates.size() - 1);
}

// emit() for an instruction with a new scalar result.
mir::Operand Selector::compute(const Instruction& instruction, Class type, Sources sources) {
    // The chip misreads c<a0.x + 0> as a third source.
    if (const Source* all = sources.begin();
        instruction.category() == 3 && all[2].operand.is_relative() && all[2].operand.value == 0)
        return compute(instruction, type, {all[0], all[1], to_register(all[2])});
    const mir::Operand def = b_.value(type);
    // A special function reads its source late, so whatever else overwrote that would have to wait for it.
    // But a sine and a cosine often share theirs, and the second would then wait for the first.
    const bool in_place =
        instruction.category() == 4 && instruction.op != adreno::Op::Sin && instruction.op != adreno::Op::Cos;
    mir::Instr& instr = emit(instruction, in_place ? def.prefers(0) : def, sources);
    // Address registers and predicates cannot be spilled, so mir repeats their instruction when it runs out of them. It
    // does the same for a move from a constant, which is cheaper than a spill.
    const bool relative =
        std::any_of(sources.begin(), sources.end(), [](const Source& s) { return s.operand.is_relative(); });
    if (type < Half ? !relative : instr.src_count == 0 && instruction.category() == 1)
        instr.flags |= mir::Instr::Rematerializable;
    return def;
}

mir::Operand Selector::convert(adreno::Type from, adreno::Type to, const Source& source, adreno::Rounding rounding) {
    return compute({.op = adreno::Op::Mov, .type = to, .source_type = from, .rounding = rounding},
                   is_half(to) ? Half : Full, {source});
}

mir::Operand Selector::immediate(uint32_t bits, Class type) {
    return to_register(
        adreno::Operand{.kind = adreno::Operand::Immediate, .half = type == Half, .value = int32_t(bits)});
}

mir::Operand Selector::to_register(const Source& source) {
    const adreno::Operand& operand = source.operand;
    if (operand.negate || operand.absolute)
        return compute({.op = adreno::Op::AbsnegF}, operand.half ? Half : Full, {source});
    if (operand.kind == adreno::Operand::Register && source.value.is_register())
        return source.value;
    const adreno::Type type = !operand.half        ? adreno::Type::U32
                              : operand.is_const() ? adreno::Type::F16
                                                   : adreno::Type::U16;
    return convert(type, type, source);
}

// The cheapest operand for a literal that `accept` allows: an immediate, an entry of the table of floats, a new word of
// the constant file, or else a register.
Source Selector::constant_source(uint32_t bits, Class type, unsigned accept) {
    using adreno::Operand;
    const bool half = type == Half;
    const bool floats = (accept & Floats) != 0;
    const int32_t number = half ? int16_t(bits) : int32_t(bits);
    if ((accept & AnyImmediate) != 0 || ((accept & ShortImmediates) != 0 && bits < 4096))
        return Operand{.kind = Operand::Immediate, .half = half, .value = int32_t(bits)};
    if ((accept & Immediates) != 0 && !floats && std::abs(int64_t{number}) <= adreno::max_immediate)
        return Operand{.kind = Operand::Immediate, .half = half, .value = number};
    // A float instruction on halves reads its constants as 32-bit floats.
    const uint32_t word = floats && half ? as_bits(half_to_float(uint16_t(bits))) : bits;
    for (int32_t i = 0; (accept & Immediates) != 0 && floats && i < int32_t(std::size(adreno::float_table)); ++i)
        if (as_bits(adreno::float_table[i]) == (word & 0x7fffffff))
            return Operand{.kind = Operand::TableFloat, .half = half, .negate = word >> 31 != 0, .value = i};
    if ((accept & Consts) != 0) {
        if (!context_.conventions.uploads_literals && (!context_.stores_literals || in_preamble_))
            return shared_literal(bits, type);
        // x and -x share a word.
        const bool negate = (accept & Negation) != 0 && word >> 31 != 0;
        if (const auto slot = context_.consts.place({ConstKind::Immediate, negate ? word & 0x7fffffff : word}))
            return Operand{.kind = Operand::Const, .half = half, .negate = negate, .value = int32_t(*slot)};
    }
    return immediate(bits, type);
}

// The operand for a value that is always available outside the registers of the lane: in the constant file, or in a
// shared register.
std::optional<adreno::Operand> Selector::fixed_operand(Value value) {
    const nir::Instr& instr = shader_.def(value);
    if (instr.op == nir::Op::load_const_file && !shader_.source(instr, 0))
        return adreno::Operand{.kind = adreno::Operand::Const, .value = int32_t(instr.slot())};
    if (instr.op == nir::Op::load_workgroup_id)
        return adreno::register_operand(adreno::first_shared_register + int32_t(value.swizzle()));
    return std::nullopt;
}

// The operand for `value`, in any of the forms that `accept` allows.
Source Selector::source(Value value, unsigned accept) {
    value = shader_.scalar(value);
    const nir::Instr& instr = shader_.def(value);
    if (instr.is_constant_or_undef()) {
        const auto bits = uint32_t(instr.op == nir::Op::constant ? instr.constant_bits() : 0);
        return (accept & ~(Negation | Magnitude | Floats)) != 0 ? constant_source(bits, class_of(value), accept)
                                                                : in_register(value);
    }
    const bool folded = !selected_[value.index()].value.is_register();
    if (folded && instr.op == nir::Op::fneg && (accept & Negation) != 0) {
        Source inner = source(shader_.source(instr, 0), accept);
        inner.operand.negate = !inner.operand.negate;
        return inner;
    }
    if (folded && instr.op == nir::Op::fabs && (accept & Magnitude) != 0) {
        Source inner = source(shader_.source(instr, 0), accept);
        inner.operand.negate = false;
        inner.operand.absolute = true;
        return inner;
    }
    if ((accept & Consts) == 0)
        return in_register(value);
    if (folded && instr.op == nir::Op::f2f && (accept & Floats) != 0) {
        Source inner = source(shader_.source(instr, 0), accept);
        inner.operand.half = true;
        return inner;
    }
    if (const std::optional<adreno::Operand> operand = fixed_operand(value))
        return *operand;
    if (instr.op == nir::Op::load_const_file && addressed_in_ == b_.block() && addressed_ == shader_.source(instr, 0)) {
        Source relative = adreno::Operand{.kind = adreno::Operand::RelativeConst, .value = int32_t(instr.slot())};
        relative.value = address_;
        return relative;
    }
    return in_register(value);
}

// The register that holds `value`. If it has none, each call makes a new copy, which suits parts of a tuple and phi
// sources: the allocator can then put the copy straight in its place.
mir::Operand Selector::fresh_register(Value value) {
    value = shader_.scalar(value);
    const mir::Operand& held = selected_[value.index()].value;
    if (held.is_register())
        return held.count == 1 ? held : b_.split(held, value.swizzle());
    const nir::Instr& instr = shader_.def(value);
    if (instr.op == nir::Op::fneg || instr.op == nir::Op::fabs)
        return compute({.op = adreno::Op::AbsnegF}, class_of(value),
                       {source(value, Consts | Negation | Magnitude | Floats)});
    if (instr.op == nir::Op::f2f)
        return convert(adreno::Type::F32, adreno::Type::F16, source(shader_.source(instr, 0), Consts),
                       adreno::Rounding::Even);
    TEPUI_CHECK(instr.is_constant_or_undef() || fixed_operand(value));
    return to_register(source(value, Consts | AnyImmediate));
}

// Like fresh_register(), but the users in one block share the copy.
mir::Operand Selector::in_register(Value value) {
    value = shader_.scalar(value);
    Selected& entry = selected_[value.index()];
    if (entry.value.is_register() || shader_.def(value).components > 1)
        return fresh_register(value);
    if (entry.cached_in != b_.block()) {
        entry.cached = fresh_register(value);
        entry.cached_in = b_.block();
    }
    return entry.cached;
}

// The components of `value` in consecutive registers.
mir::Operand Selector::tuple(Value value) {
    std::array<mir::Operand, 4> parts;
    for (unsigned i = 0; i < value.components(); ++i)
        parts[i] = value.components() == 1 ? in_register(value) : fresh_register(value.channel(i));
    return b_.collect({parts.data(), value.components()});
}

// There is one a0.x, so an index that has been displaced is loaded again.
mir::Operand Selector::address_register(Value index) {
    if (addressed_in_ != b_.block() || addressed_ != index) {
        address_ = compute(adreno::move_of(adreno::Type::S16), A0, {source(index, AnyImmediate)});
        addressed_ = index;
        addressed_in_ = b_.block();
    }
    return address_;
}

// Likewise for a1.x, which only ever holds a constant.
mir::Operand Selector::a1_register(uint32_t bits) {
    if (std::exchange(a1_bits_, {b_.block(), bits}) != std::pair(b_.block(), bits))
        a1_ = compute(adreno::move_of(adreno::Type::U16), A1, {constant_source(bits, Half, AnyImmediate)});
    return a1_;
}

const nir::Instr* Selector::sole_def(Value value, nir::Op op) const {
    const nir::InstrId index = value.index();
    return shader_[index].op == op && index > block_start_ && uses_.count[index] == 1 ? &shader_[index] : nullptr;
}

void Selector::refuse(const nir::Instr& instr) const {
    const bool odd_size = instr.bit_size == 8 || instr.bit_size == 64;
    if (odd_size)
        fail_at(shader_.place(instr.line), ErrorKind::Unsupported, "{} has no {}-bit values ({})", context_.chip.name,
                instr.bit_size, instr.info().name);
    fail_at(shader_.place(instr.line), ErrorKind::Unsupported, "{} does not support this {} in a {} shader",
            context_.chip.name, instr.info().name, stage_name(shader_.stage()));
}

} // namespace tepui::ir3
