// Arithmetic, comparisons and conversions. Most are one nir opcode, whose entry in nir's table checks the operands.
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

// nir has only a few comparisons. The others swap the operands or invert the result, which also gives the unordered
// forms: "unordered or less" is "not ordered and greater or equal".
enum AluForm : uint8_t { swapped = 1, inverted = 2 };

struct AluRow {
    uint16_t opcode = 0;
    Op op = Op::nop;
    uint8_t form = 0;
};

constexpr AluRow alu_rows[] = {
    {SpvOpConvertFToU, Op::f2u},
    {SpvOpConvertFToS, Op::f2i},
    {SpvOpConvertSToF, Op::i2f},
    {SpvOpConvertUToF, Op::u2f},
    {SpvOpUConvert, Op::u2u},
    {SpvOpSConvert, Op::i2i},
    {SpvOpQuantizeToF16, Op::fquantize16},
    {SpvOpSNegate, Op::ineg},
    {SpvOpFNegate, Op::fneg},
    {SpvOpIAdd, Op::iadd},
    {SpvOpFAdd, Op::fadd},
    {SpvOpISub, Op::isub},
    {SpvOpFSub, Op::fsub},
    {SpvOpIMul, Op::imul},
    {SpvOpFMul, Op::fmul},
    {SpvOpVectorTimesScalar, Op::fmul},
    {SpvOpUDiv, Op::udiv},
    {SpvOpSDiv, Op::idiv},
    {SpvOpFDiv, Op::fdiv},
    {SpvOpUMod, Op::umod},
    {SpvOpSRem, Op::irem},
    {SpvOpSMod, Op::imod},
    {SpvOpFRem, Op::frem},
    {SpvOpFMod, Op::fmod},
    {SpvOpLogicalEqual, Op::ieq},
    {SpvOpLogicalNotEqual, Op::ine},
    {SpvOpLogicalOr, Op::ior},
    {SpvOpLogicalAnd, Op::iand},
    {SpvOpLogicalNot, Op::inot},
    {SpvOpIEqual, Op::ieq},
    {SpvOpINotEqual, Op::ine},
    {SpvOpUGreaterThan, Op::ult, swapped},
    {SpvOpSGreaterThan, Op::ilt, swapped},
    {SpvOpUGreaterThanEqual, Op::uge},
    {SpvOpSGreaterThanEqual, Op::ige},
    {SpvOpULessThan, Op::ult},
    {SpvOpSLessThan, Op::ilt},
    {SpvOpULessThanEqual, Op::uge, swapped},
    {SpvOpSLessThanEqual, Op::ige, swapped},
    {SpvOpFOrdEqual, Op::feq},
    {SpvOpFUnordNotEqual, Op::fneu},
    {SpvOpFOrdLessThan, Op::flt},
    {SpvOpFUnordLessThan, Op::fge, inverted},
    {SpvOpFOrdGreaterThan, Op::flt, swapped},
    {SpvOpFUnordGreaterThan, Op::fge, swapped | inverted},
    {SpvOpFOrdLessThanEqual, Op::fge, swapped},
    {SpvOpFUnordLessThanEqual, Op::flt, swapped | inverted},
    {SpvOpFOrdGreaterThanEqual, Op::fge},
    {SpvOpFUnordGreaterThanEqual, Op::flt, inverted},
    {SpvOpShiftRightLogical, Op::ushr},
    {SpvOpShiftRightArithmetic, Op::ishr},
    {SpvOpShiftLeftLogical, Op::ishl},
    {SpvOpBitwiseOr, Op::ior},
    {SpvOpBitwiseXor, Op::ixor},
    {SpvOpBitwiseAnd, Op::iand},
    {SpvOpNot, Op::inot},
    {SpvOpBitFieldInsert, Op::bitfield_insert},
    {SpvOpBitFieldSExtract, Op::bitfield_iextract},
    {SpvOpBitFieldUExtract, Op::bitfield_uextract},
    {SpvOpBitReverse, Op::bit_reverse},
};

constexpr auto alu_by_opcode = [] {
    std::array<AluRow, SpvOpBitReverse + 1> table{};
    for (const AluRow& row : alu_rows)
        table[row.opcode] = row;
    return table;
}();

Op derivative_op(uint32_t opcode, bool along_y) {
    if (opcode >= SpvOpDPdxFine && opcode <= SpvOpFwidthFine)
        return along_y ? Op::ddy_fine : Op::ddx_fine;
    return along_y ? Op::ddy : Op::ddx;
}

} // namespace

bool Reader::read_alu() {
    if (opcode() >= alu_by_opcode.size() || alu_by_opcode[opcode()].op == Op::nop)
        return false;
    const AluRow& row = alu_by_opcode[opcode()];
    if ((row.form & inverted) != 0)
        b.alu_flags |= nir::flag::exact; // the inversion is there for the NaNs
    const Value result = alu_on_operands(row.op, 3, (row.form & swapped) != 0);
    set_number((row.form & inverted) != 0 ? b.inot(result) : result);
    return true;
}

Value Reader::alu_on_operands(Op op, uint32_t first_operand, bool swap) {
    const nir::OpInfo& info = nir::info(op);
    const Type& type = number_result_type();
    const unsigned bit_size = type_of(first_operand).bit_size;
    Columns sources;
    for (unsigned i = 0; i < info.source_count; ++i) {
        sources[i] = alu_operand(op, i, first_operand + (swap ? 1 - i : i), bit_size);
        require(sources[i].components() == type.components || sources[i].components() == 1,
                "the operands' sizes differ");
    }
    if (!info.converts)
        return b.alu(op, sources[0], sources[1], sources[2], sources[3]);
    require(type.bit_size != 1 && (info.result_type.base == BaseType::Float) == (type.base == BaseType::Float),
            "the result type does not fit the conversion");
    return b.convert(op, sources[0], type.bit_size);
}

Value Reader::alu_operand(Op op, unsigned source, uint32_t operand, unsigned bit_size) {
    const nir::AluType wanted = nir::info(op).source_types[source];
    const Value value = number(operand);
    const Type& type = types_[ids_[current_[operand]].type];
    const bool takes_booleans = nir::info(op).has(nir::trait::logical);
    const bool fits =
        (wanted.base == BaseType::Float) == (type.base == BaseType::Float) && (type.bit_size != 1 || takes_booleans);
    if (fits && type.bit_size == (wanted.bit_size != 0 ? wanted.bit_size : bit_size))
        return value;
    if (!fits || wanted.bit_size != 32 || wanted.base == BaseType::Float || source == 0)
        wrong_id(operand, "of the type that the instruction needs");
    return to_32_bits(value, type.base); // a count, of any size
}

bool Reader::read_other_alu() {
    switch (opcode()) {
    case SpvOpFConvert: set_number(convert_float()); break;
    case SpvOpReadClockKHR: {
        const unsigned bit_size = number_result_type().bit_size;
        require(bit_size >= 32, "the result type does not fit the clock");
        set_number(
            repack(clock(constant_at(3) == SpvScopeSubgroup ? nir::Scope::Subgroup : nir::Scope::Device), bit_size));
        break;
    }
    case SpvOpDot: {
        const Value x = float_number(3);
        set_number(b.fdot(x, number(4, x.components(), b.bit_size(x))));
        break;
    }
    case SpvOpBitcast:
    case SpvOpConvertPtrToU:
    case SpvOpConvertUToPtr: read_bitcast(); break;
    case SpvOpAny:
    case SpvOpAll:
        set_number(
            reduce_components(b, opcode() == SpvOpAny ? Op::ior : Op::iand, number(3, number(3).components(), 1)));
        break;
    case SpvOpIsNan:
        b.alu_flags |= nir::flag::exact;
        set_number(b.fneu(float_number(3), float_number(3)));
        break;
    case SpvOpIsInf: {
        b.alu_flags |= nir::flag::exact;
        const Value magnitude = b.fabs(float_number(3));
        set_number(b.feq(magnitude, constant_like(magnitude, __builtin_inff())));
        break;
    }
    case SpvOpFOrdNotEqual:
    case SpvOpFUnordEqual: {
        b.alu_flags |= nir::flag::exact;
        const Value less = alu_on_operands(Op::flt, 3);
        const Value differs = b.ior(less, alu_on_operands(Op::flt, 3, true));
        set_number(opcode() == SpvOpFOrdNotEqual ? differs : b.inot(differs));
        break;
    }
    case SpvOpBitCount: set_number(to_result_size(alu_on_operands(Op::bit_count, 3))); break;
    case SpvOpIAddCarry: read_wide_arithmetic(Op::iadd, Op::uadd_carry); break;
    case SpvOpISubBorrow: read_wide_arithmetic(Op::isub, Op::usub_borrow); break;
    case SpvOpUMulExtended: read_wide_arithmetic(Op::imul, Op::umul_high); break;
    case SpvOpSMulExtended: read_wide_arithmetic(Op::imul, Op::imul_high); break;
    case SpvOpDPdx:
    case SpvOpDPdxFine:
    case SpvOpDPdxCoarse: set_number(derivative(derivative_op(opcode(), false), float_number(3))); break;
    case SpvOpDPdy:
    case SpvOpDPdyFine:
    case SpvOpDPdyCoarse: set_number(derivative(derivative_op(opcode(), true), float_number(3))); break;
    case SpvOpFwidth:
    case SpvOpFwidthFine:
    case SpvOpFwidthCoarse: {
        const Value along_x = b.fabs(derivative(derivative_op(opcode(), false), float_number(3)));
        set_number(b.fadd(along_x, b.fabs(derivative(derivative_op(opcode(), true), float_number(3)))));
        break;
    }
    default: return false;
    }
    return true;
}

Value Reader::clock(nir::Scope scope) {
    need(ShaderFeature::Clock);
    return b.read_clock(scope);
}

void Reader::read_wide_arithmetic(Op low, Op high) {
    const Value x = alu_operand(low, 0, 3, type_of(3).bit_size), y = number(4, x.components(), b.bit_size(x));
    set_pair({b.alu(low, x, y), b.alu(high, x, y)});
}

// The result is a struct of two scalars or vectors.
void Reader::set_pair(const std::array<Value, 2>& pair) {
    const Type& type = result_type();
    require(type.kind == TypeKind::Struct && type.length == 2, "the result type is not a struct of two members");
    for (unsigned i = 0; i < 2; ++i) {
        const Type& member = types_[members_[type.detail + i].type];
        require(member.kind == TypeKind::Number && member.components == pair[i].components() &&
                    member.bit_size == b.bit_size(pair[i]),
                "the result type does not fit the operands");
    }
    set_result(pair);
}

void Reader::read_bitcast() {
    const Id& source = value_id(3);
    const Type &from = types_[source.type], &to = result_type();
    require(!from.is_composite() && !to.is_composite() && from.bit_size > 1 && to.bit_size > 1 &&
                !from.is_logical_pointer() && !to.is_logical_pointer(),
            "the operand and the result must be numbers or device addresses");
    if (opcode() != SpvOpBitcast)
        return set_number(b.u2u(source.value, to.bit_size));
    require(from.components * from.bit_size == to.components * to.bit_size,
            "the operand and the result differ in size");
    set_number(repack(source.value, to.bit_size));
}

// The same bits as components of another size, the lowest first. The result must have at most four.
Value Reader::repack(Value value, unsigned bit_size) {
    const unsigned old_size = b.bit_size(value);
    if (old_size == bit_size)
        return value;
    Columns words, result;
    unsigned word_count = 0, count = 0;
    for (unsigned i = 0; i < value.components(); ++i) {
        const Value part = value.channel(i);
        const unsigned shift = i * old_size % 32;
        if (old_size == 64) {
            words[word_count++] = b.unpack_64_low(part);
            words[word_count++] = b.unpack_64_high(part);
        } else if (shift == 0) {
            words[word_count++] = b.u2u(part, 32);
        } else {
            words[word_count - 1] = b.ior(words[word_count - 1], b.ishl(b.u2u(part, 32), b.u32(shift)));
        }
    }
    for (unsigned bit = 0; bit < value.components() * old_size; bit += bit_size)
        result[count++] = bit_size == 64 ? b.pack_64(words[bit / 32], words[bit / 32 + 1])
                                         : b.u2u(b.ushr(words[bit / 32], b.u32(bit % 32)), bit_size);
    return b.vec(Values(result.data(), count));
}

} // namespace tepui::spirv
