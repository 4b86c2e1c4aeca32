// Selection of arithmetic. Most nir operations are one instruction. The patterns here fold a shift or a product into
// its only user, and a saturation, negation or change of width into the instruction that computes its source. A boolean
// is 0 or 1 in a full register.
#include <utility>

#include "freedreno/ir3/selector.h"

namespace tepui::ir3 {
namespace {

adreno::Type type_of(BaseType base, unsigned bits) {
    using adreno::Type;
    if (bits == 16)
        return base == BaseType::Float ? Type::F16 : base == BaseType::Int ? Type::S16 : Type::U16;
    return base == BaseType::Float ? Type::F32 : base == BaseType::Int ? Type::S32 : Type::U32;
}

bool is_sum_or_product(adreno::Op op) {
    return op == adreno::Op::AddF || op == adreno::Op::MulF || op == adreno::Op::MadF32 || op == adreno::Op::MadF16;
}

bool narrows_integer(const adreno::Instruction& producer) {
    return adreno::info(producer.op).is_converting && !is_sum_or_product(producer.op);
}

// A signed instruction would extend its sign, and a product of halves would keep its upper bits.
bool widens_with_zeros(const adreno::Instruction& producer) {
    const adreno::OpInfo& op = adreno::info(producer.op);
    return op.is_converting && !op.is_float && !op.is_signed && producer.a.half && producer.op != adreno::Op::MulU24;
}

} // namespace

std::optional<adreno::Op> direct_op(nir::Op op, bool half) {
    using adreno::Op;
    switch (op) {
    case nir::Op::fsign: return Op::SignF;
    case nir::Op::ffloor: return Op::FloorF;
    case nir::Op::fceil: return Op::CeilF;
    case nir::Op::ftrunc: return Op::TruncF;
    case nir::Op::fround_even: return Op::RndneF;
    case nir::Op::fadd: return Op::AddF;
    case nir::Op::fmul: return Op::MulF;
    case nir::Op::fmin: return Op::MinF;
    case nir::Op::fmax: return Op::MaxF;
    case nir::Op::frcp: return Op::Rcp;
    case nir::Op::frsq: return half ? Op::Hrsq : Op::Rsq;
    case nir::Op::fsqrt: return Op::Sqrt;
    case nir::Op::fexp2: return half ? Op::Hexp2 : Op::Exp2;
    case nir::Op::flog2: return half ? Op::Hlog2 : Op::Log2;
    case nir::Op::fsin: return Op::Sin;
    case nir::Op::fcos: return Op::Cos;
    case nir::Op::isub: return Op::SubU;
    case nir::Op::umul24: return Op::MulU24;
    case nir::Op::imul24: return Op::MulS24;
    case nir::Op::imin: return Op::MinS;
    case nir::Op::imax: return Op::MaxS;
    case nir::Op::umin: return Op::MinU;
    case nir::Op::umax: return Op::MaxU;
    case nir::Op::ixor: return Op::XorB;
    case nir::Op::ishl: return Op::ShlB;
    case nir::Op::ishr: return Op::AshrB;
    case nir::Op::ushr: return Op::ShrB;
    case nir::Op::bit_reverse: return Op::BfrevB;
    default: return std::nullopt;
    }
}

// Whether the unsigned value is known to be below 2^bits. The analysis runs only for shaders that ask.
bool Selector::fits_bits(Value value, unsigned bits) {
    if (known_.empty())
        known_ = nir::find_known_bits(shader_);
    return shader_.constant(value).value_or(known_[value.index()].maximum) >> bits == 0;
}

// The instruction that computes `value`, if nothing else reads its result and so it may be changed.
adreno::Instruction* Selector::adjustable(Value value) {
    const mir::InstrId producer = selected_[value.index()].producer;
    if (producer == mir::no_instr || uses_.count[value.index()] != 1)
        return nullptr;
    return &code_.templates[code_.program.instrs[producer].payload].instruction;
}

// An unsigned value or a boolean at the other width. Most integer instructions can write either.
mir::Operand Selector::with_width(Value value, Class type) {
    if (class_of(value) == type)
        return in_register(value);
    Instruction* producer = adjustable(value);
    if (producer != nullptr && (type == Half ? narrows_integer(*producer) : widens_with_zeros(*producer)))
        return retype(value, type);
    if (type != Half)
        return convert(adreno::Type::U16, adreno::Type::U32, in_register(value));
    Selected& entry = selected_[value.index()];
    if (std::exchange(entry.narrowed_in, b_.block()) != b_.block() || shader_.def(value).components > 1)
        entry.narrowed = convert(adreno::Type::U32, adreno::Type::U16, source(value, Consts | AnyImmediate));
    return entry.narrowed;
}

// Makes the adjustable() instruction that computes `value` write a register of the other width.
mir::Operand Selector::retype(Value value, Class type) {
    mir::Operand& def = code_.program.defs(code_.program.instrs[selected_[value.index()].producer])[0];
    adjustable(value)->dst.half = type == Half;
    code_.program.values[def.value].type = def.type = type;
    return def;
}

// An instruction of category 2 or 4, with one or two sources. It may have one source from the constant file and one
// immediate.
mir::Operand Selector::binary(Instruction instruction, Class type, Value a, Value b) {
    const adreno::OpInfo& op = adreno::info(instruction.op);
    const unsigned modifiers = op.is_float ? Floats | Negation | Magnitude : 0;
    if (op.category == 4)
        return compute(instruction, type, {source(a, modifiers)});
    // A literal is placed first. It may become an immediate, which leaves the constant port to the other source. If it
    // takes the port, the copy of that other source can at least be shared with later users.
    const bool swapped = b && shader_.constant(b);
    const Source first = source(swapped ? b : a, modifiers | Consts | Immediates);
    if (!b)
        return compute(instruction, type, {first});
    const unsigned rest = modifiers | (first.uses_const_port() ? 0 : Consts) | (first.is_immediate() ? 0 : Immediates);
    const Source second = source(swapped ? a : b, rest);
    return compute(instruction, type, {swapped ? second : first, swapped ? first : second});
}

mir::Operand Selector::binary(adreno::Op op, Class type, const Source& a, int32_t b) {
    return compute({.op = op}, type,
                   {a, constant_source(uint32_t(b), a.operand.half ? Half : Full,
                                       Immediates | (a.uses_const_port() ? 0 : Consts))});
}

// Both sources of an instruction have one width, but nir's counts always have 32 bits.
mir::Operand Selector::shift_half(adreno::Op op, Value value, Value count) {
    if (const std::optional<uint64_t> constant = shader_.constant(count))
        return binary(op, Half, source(value, Consts), int32_t(*constant % 16));
    return compute({.op = op}, Half, {source(value, Consts | Immediates), with_width(count, Half)});
}

// The second factor must be in a register, so the factors are swapped if that one has more to gain from the constant
// file: a uniform most, and then a literal.
mir::Operand Selector::multiply_add(adreno::Op op, Class type, Value a, Value b, Value c) {
    const unsigned modifiers = adreno::info(op).is_float ? Floats | Negation : 0;
    const auto wants_port = [&](Value value) {
        while (shader_.def(value).op == nir::Op::fneg || (shader_.def(value).op == nir::Op::f2f && type == Half))
            value = shader_.source(shader_.def(value), 0);
        const nir::Instr& def = shader_.def(value);
        return def.op == nir::Op::load_const_file                                        ? 2
               : selected_[value.index()].value.is_register() || def.op == nir::Op::fabs ? 0
                                                                                         : 1;
    };
    if (wants_port(b) > wants_port(a))
        std::swap(a, b);
    return compute({.op = op}, type,
                   {source(a, modifiers | Consts), source(b, modifiers), source(c, modifiers | Consts)});
}

// Comparisons and logic, the only instructions that can write a predicate. Returns no register for any other opcode.
mir::Operand Selector::compare(const nir::Instr& instr, Class type) {
    using adreno::Condition;
    const auto with = [&](adreno::Op op, Condition condition = {}) {
        return binary({.op = op, .condition = condition}, type, shader_.source(instr, 0), shader_.source(instr, 1));
    };
    switch (instr.op) {
    case nir::Op::flt: return with(adreno::Op::CmpsF, Condition::Lt);
    case nir::Op::fge: return with(adreno::Op::CmpsF, Condition::Ge);
    case nir::Op::feq: return with(adreno::Op::CmpsF, Condition::Eq);
    case nir::Op::fneu: return with(adreno::Op::CmpsF, Condition::Ne);
    case nir::Op::ilt: return with(adreno::Op::CmpsS, Condition::Lt);
    case nir::Op::ige: return with(adreno::Op::CmpsS, Condition::Ge);
    case nir::Op::ieq: return with(adreno::Op::CmpsS, Condition::Eq);
    case nir::Op::ine: return with(adreno::Op::CmpsS, Condition::Ne);
    case nir::Op::ult: return with(adreno::Op::CmpsU, Condition::Lt);
    case nir::Op::uge: return with(adreno::Op::CmpsU, Condition::Ge);
    case nir::Op::iand: return with(adreno::Op::AndB);
    case nir::Op::ior: return with(adreno::Op::OrB);
    case nir::Op::ixor: return with(adreno::Op::XorB);
    default: return {};
    }
}

mir::Operand Selector::choose(const nir::Instr& instr, Class type) {
    Value condition = shader_.source(instr, 0);
    Value if_true = shader_.source(instr, 1);
    Value if_false = shader_.source(instr, 2);
    // sel tests its condition for zero, so a comparison with zero needs no instruction.
    const nir::Instr& test = shader_.def(condition);
    if ((test.op == nir::Op::ine || test.op == nir::Op::ieq) && shader_.constant(shader_.source(test, 1)) == 0 &&
        class_of(shader_.source(test, 0)) == type && selected_[shader_.source(test, 0).index()].value.is_register()) {
        condition = shader_.source(test, 0);
        if (test.op == nir::Op::ieq)
            std::swap(if_true, if_false);
    }
    return compute({.op = type == Half ? adreno::Op::SelB16 : adreno::Op::SelB32}, type,
                   {source(if_true, Consts), with_width(condition, type), source(if_false, Consts)});
}

// There is no 32-bit multiply. The product is the sum of low * low and two shifted products of a low and a high half,
// less those that are known to be zero.
mir::Operand Selector::multiply(const nir::Instr& instr, Class type) {
    const Value a = shader_.source(instr, 0);
    const Value b = shader_.source(instr, 1);
    if (type == Half || (fits_bits(a, 24) && fits_bits(b, 24)))
        return binary({.op = adreno::Op::MulU24}, type, a, b);
    mir::Operand sum = binary({.op = adreno::Op::MullU}, type, a, b);
    for (const auto& [low, high] : {std::pair(a, b), std::pair(b, a)})
        if (!fits_bits(high, 16) && (shader_.constant(low).value_or(1) & 0xffff) != 0)
            sum = compute({.op = adreno::Op::MadshM16}, type, {source(low, Consts), in_register(high), sum});
    return sum;
}

// A sum with a 24-bit product, or with a shift that amounts to one, is mad.u24. A shifted value plus one that fits
// below it is shlg, which shifts and ors.
mir::Operand Selector::add(const nir::Instr& instr, Class type) {
    for (unsigned i = 0; i < 2 && type == Full; ++i) {
        const Value term = shader_.source(instr, i);
        const Value other = shader_.source(instr, 1 - i);
        const nir::Instr& def = shader_.def(term);
        if (sole_def(term, def.op) == nullptr || (def.op != nir::Op::imul && def.op != nir::Op::umul24 &&
                                                  def.op != nir::Op::imul24 && def.op != nir::Op::ishl))
            continue;
        const Value a = shader_.source(def, 0);
        const Value b = shader_.source(def, 1);
        if (def.op == nir::Op::imul24)
            return multiply_add(adreno::Op::MadS24, type, a, b, other);
        if (def.op == nir::Op::umul24 || (def.op == nir::Op::imul && fits_bits(a, 24) && fits_bits(b, 24)))
            return multiply_add(adreno::Op::MadU24, type, a, b, other);
        const auto count = unsigned(shader_.constant(b).value_or(32));
        if (def.op != nir::Op::ishl || count >= 24 || !selected_[a.index()].value.is_register())
            continue;
        if (fits_bits(a, 24))
            return compute({.op = adreno::Op::MadU24}, type,
                           {constant_source(1U << count, Full, Consts), in_register(a), source(other, Consts)});
        if (fits_bits(other, count) && shader_.constant(other).value_or(0) < 4096)
            return compute({.op = adreno::Op::Shlg}, type,
                           {source(b, ShortImmediates), in_register(a), source(other, ShortImmediates)});
    }
    if (const mir::Operand sum = context_.core.has_sad && type == Full ? add_three(instr) : mir::Operand{};
        sum.is_register())
        return sum;
    return binary({.op = adreno::Op::AddU}, type, shader_.source(instr, 0), shader_.source(instr, 1));
}

// `and` or `or`, together with a shift or an `and` that feeds it, if all their sources are registers or small numbers.
mir::Operand Selector::combine_bits(const nir::Instr& instr, Class type) {
    const bool masks = instr.op == nir::Op::iand;
    const auto is_register = [&](Value value) {
        return selected_[value.index()].value.is_register() && shader_.def(value).op != nir::Op::load_const_file;
    };
    const auto is_operand = [&](Value value) {
        return is_register(value) || shader_.constant(value).value_or(4096) < 4096;
    };
    for (unsigned i = 0; i < 2 && type == Full; ++i) {
        const Value inner = shader_.source(instr, i);
        const Value outer = shader_.source(instr, 1 - i);
        const nir::Instr& def = shader_.def(inner);
        const bool shifts = def.op == nir::Op::ushr || def.op == nir::Op::ishl;
        if (sole_def(inner, def.op) == nullptr || !(shifts || (def.op == nir::Op::iand && !masks)))
            continue;
        const Value a = shader_.source(def, 0);
        const Value b = shader_.source(def, 1);
        if (!is_register(a) || !is_operand(b) || !is_operand(outer))
            continue;
        using adreno::Op;
        const Op op = !shifts                   ? Op::Andg
                      : def.op == nir::Op::ushr ? (masks ? Op::Shrm : Op::Shrg)
                                                : (masks ? Op::Shlm : Op::Shlg);
        return compute({.op = op}, type, {source(b, ShortImmediates), in_register(a), source(outer, ShortImmediates)});
    }
    return compare(instr, type);
}

// clz gives -1 where there is no bit to find, and cbits counts the bits of a half register only.
mir::Operand Selector::count_bits(const nir::Instr& instr) {
    using adreno::Op;
    const Value value = shader_.source(instr, 0);
    const auto unary = [&](Op op, Class type, const Source& a) { return compute({.op = op}, type, {a}); };
    if (instr.op == nir::Op::bit_count) {
        if (class_of(value) == Half)
            return convert(adreno::Type::U16, adreno::Type::U32, unary(Op::CbitsB, Half, in_register(value)));
        const mir::Operand low =
            unary(Op::CbitsB, Half, convert(adreno::Type::U32, adreno::Type::U16, source(value, Consts)));
        const mir::Operand high = unary(Op::CbitsB, Half, binary(Op::ShrB, Half, source(value, Consts), 16));
        return compute({.op = Op::AddU}, Full, {low, high});
    }
    const BaseType base = instr.op == nir::Op::ifind_msb ? BaseType::Int : BaseType::Uint;
    const Source word = class_of(value) == Full ? source(value, Consts)
                                                : convert(type_of(base, 16), type_of(base, 32), in_register(value));
    if (instr.op == nir::Op::find_lsb)
        return unary(Op::ClzB, Full, unary(Op::BfrevB, Full, word));
    const mir::Operand zeros = unary(instr.op == nir::Op::ifind_msb ? Op::ClzS : Op::ClzB, Full, word);
    if (instr.op == nir::Op::clz)
        return binary(Op::MinU, Full, zeros, 32);
    // 31 - zeros, or -1.
    return compute({.op = Op::OrB}, Full, {binary(Op::XorB, Full, zeros, 31), binary(Op::AshrB, Full, zeros, 31)});
}

// A sum or a product can convert its own result. It then narrows towards zero, which is good enough for mediump but not
// for a declared 16-bit float.
mir::Operand Selector::conversion(const nir::Instr& instr, Class type) {
    const Value value = shader_.source(instr, 0);
    const nir::OpInfo& op = instr.info();
    if (instr.op == nir::Op::u2u || instr.op == nir::Op::b2i)
        return with_width(value, type);
    if (instr.op == nir::Op::f2f) {
        if (selected_[value.index()].value.type == type)
            return in_register(value); // a varying or a texel that is loaded at this width
        const Instruction* producer = adjustable(value);
        if (producer != nullptr && is_sum_or_product(producer->op) && producer->a.half == producer->dst.half &&
            (type == Half ? !context_.has_float16 : read_wide_[size_t(&instr - shader_.instrs.data())] != 0))
            return retype(value, type);
    }
    const adreno::Type to = type_of(op.result_type.base, instr.bit_size);
    const bool rounds = is_float(to) && instr.op != nir::Op::b2f && (instr.op != nir::Op::f2f || type == Half);
    return convert(type_of(op.source_types[0].base, shader_.bit_size(value)), to,
                   source(value, class_of(value) == Full ? Consts : 0),
                   rounds ? adreno::Rounding::Even : adreno::Rounding::Zero);
}

mir::Operand Selector::arithmetic(const nir::Instr& instr, Class type) {
    using adreno::Op;
    using adreno::Type;
    const Value a = shader_.source(instr, 0);
    const Value b = instr.source_count > 1 ? shader_.source(instr, 1) : Value{};
    if (const std::optional<Op> op = direct_op(instr.op, type == Half))
        return instr.has(nir::trait::shift) && type == Half ? shift_half(*op, a, b) : binary({.op = *op}, type, a, b);
    if (instr.info().converts)
        return conversion(instr, type);
    switch (instr.op) {
    case nir::Op::ffma:
        return multiply_add(type == Half ? Op::MadF16 : Op::MadF32, type, a, b, shader_.source(instr, 2));
    case nir::Op::fsat: return binary({.op = Op::MaxF, .sat = true}, type, a, a);
    case nir::Op::iadd: return add(instr, type);
    case nir::Op::imul: return multiply(instr, type);
    case nir::Op::iand:
    case nir::Op::ior: return combine_bits(instr, type);
    case nir::Op::udot_4x8:
    case nir::Op::sdot_4x8:
    case nir::Op::sudot_4x8: return dot_bytes(instr);
    case nir::Op::bcsel: return choose(instr, type);
    case nir::Op::inot:
        return instr.bit_size == 1 ? binary(Op::XorB, type, source(a, Consts), 1) : binary({.op = Op::NotB}, type, a);
    case nir::Op::ineg:
    case nir::Op::iabs: {
        Source operand = source(a, Consts);
        operand.operand.negate = instr.op == nir::Op::ineg;
        operand.operand.absolute = instr.op == nir::Op::iabs;
        return compute({.op = Op::AbsnegS}, type, {operand});
    }
    case nir::Op::bit_count:
    case nir::Op::clz:
    case nir::Op::find_lsb:
    case nir::Op::ufind_msb:
    case nir::Op::ifind_msb: return count_bits(instr);
    case nir::Op::unpack_half_low: return convert(Type::F16, Type::F32, with_width(a, Half));
    case nir::Op::pack_half: {
        const auto bits = [&](Value value) {
            return convert(Type::U16, Type::U32,
                           convert(Type::F32, Type::F16, source(value, Consts), adreno::Rounding::Even));
        };
        return compute({.op = Op::Shlg}, type, {constant_source(16, Full, ShortImmediates), bits(b), bits(a)});
    }
    default: return compare(instr, type);
    }
}

// Saturation and negation become part of the instruction that computes their source.
bool Selector::fold_into_producer(const nir::Instr& instr) {
    Instruction* producer = adjustable(shader_.source(instr, 0));
    if (producer == nullptr || producer->category() == 1 || producer->category() == 4 ||
        !adreno::info(producer->op).is_float)
        return false;
    if (instr.op == nir::Op::fsat)
        return producer->sat = true;
    // -(a + b) is (-a) + (-b) except for the sign of a zero, so an exact sum keeps its negation.
    const bool exact = instr.has_flag(nir::flag::exact);
    if (instr.op != nir::Op::fneg || producer->sat || !is_sum_or_product(producer->op) ||
        (exact && producer->op != adreno::Op::MulF))
        return false;
    producer->a.negate = !producer->a.negate;
    if (producer->op != adreno::Op::MulF) {
        adreno::Operand& addend = producer->op == adreno::Op::AddF ? producer->b : producer->c;
        addend.negate = !addend.negate;
    }
    return true;
}

void Selector::select_alu(nir::InstrId index, const nir::Instr& instr) {
    const Value first = shader_.source(instr, 0);
    Selected& result = selected_[index];
    if (fold_into_producer(instr)) {
        result = selected_[first.index()];
        return;
    }
    // These get no instruction here. source() turns them into modifiers of their users.
    const nir::Instr& def = shader_.def(first);
    const bool narrows_const = instr.op == nir::Op::f2f && !context_.has_float16 &&
                               def.op == nir::Op::load_const_file && !shader_.source(def, 0);
    if (instr.op == nir::Op::fneg || instr.op == nir::Op::fabs || narrows_const)
        return;
    const size_t instrs_before = code_.program.instrs.size();
    result.value = arithmetic(instr, class_of(Value(index)));
    if (!result.value.is_register())
        refuse(instr);
    if (code_.program.instrs.size() > instrs_before &&
        code_.program.defs(code_.program.instrs.back())[0].value == result.value.value &&
        result.value.value != selected_[first.index()].narrowed.value)
        result.producer = mir::InstrId(code_.program.instrs.size() - 1);
}

} // namespace tepui::ir3
