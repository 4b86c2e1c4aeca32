// Integer dot products, and the functions of SPV_INTEL_shader_integer_functions2. Both become plain arithmetic.
#include "compiler/nir/form/arithmetic.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

Value widen(nir::Builder& b, Value value, bool is_signed, unsigned bit_size) {
    return b.convert(is_signed ? Op::i2i : Op::u2u, value, bit_size);
}

// Fields of a word, each extended to 32 bits. No narrow type is built, since a chip may have none.
Value field_of(nir::Builder& b, Value word, Value offset, unsigned width, bool is_signed) {
    return b.alu(is_signed ? Op::bitfield_iextract : Op::bitfield_uextract, word, offset, b.u32(width));
}

} // namespace

bool Reader::read_integer_function() {
    if (opcode() >= SpvOpSDot && opcode() <= SpvOpSUDotAccSat)
        set_number(integer_dot_product());
    else if (opcode() >= SpvOpUCountLeadingZerosINTEL && opcode() <= SpvOpUMul32x16INTEL)
        set_number(intel_function());
    else
        return false;
    return true;
}

Value Reader::integer_dot_product() {
    need(ShaderFeature::DotProduct);
    const bool left_is_signed = opcode() != SpvOpUDot && opcode() != SpvOpUDotAccSat;
    const bool right_is_signed = opcode() == SpvOpSDot || opcode() == SpvOpSDotAccSat;
    const unsigned result_bits = number_result_type().bit_size;
    Value left = alu_operand(Op::imul, 0, 3, type_of(3).bit_size);
    Value right = number(4, left.components(), b.bit_size(left));
    const bool is_packed = left.components() == 1;
    require(result_bits != 1 && (!is_packed || b.bit_size(left) == 32), "the types do not fit a dot product");

    Value sum;
    if (has_byte_dot_products_ && (is_packed || (left.components() == 4 && b.bit_size(left) == 8))) {
        const Op op = right_is_signed ? Op::sdot_4x8 : left_is_signed ? Op::sudot_4x8 : Op::udot_4x8;
        left = repack(left, 32);
        right = repack(right, 32);
        sum = b.alu(op, left, right, b.u32(0));
    } else if (is_packed) {
        const Value offsets = b.vec({b.u32(0), b.u32(8), b.u32(16), b.u32(24)});
        left = field_of(b, left, offsets, 8, left_is_signed);
        sum = reduce_components(b, Op::iadd, b.imul(left, field_of(b, right, offsets, 8, right_is_signed)));
    } else {
        // Products of bytes always fit in 32 bits, and a narrower result is the low bits of a wider one.
        const unsigned bits = b.bit_size(left) == 8 ? 32 : std::max(result_bits, 32U);
        left = widen(b, left, left_is_signed, bits);
        sum = reduce_components(b, Op::iadd, b.imul(left, widen(b, right, right_is_signed, bits)));
    }
    sum = widen(b, sum, left_is_signed, result_bits);
    return opcode() < SpvOpSDotAccSat ? sum : saturating(b, Op::iadd, sum, number(5, 1, result_bits), left_is_signed);
}

Value Reader::intel_function() {
    const Value x = alu_operand(Op::imul, 0, 3, type_of(3).bit_size);
    const unsigned bits = b.bit_size(x);
    // Both searches give -1 for zero.
    if (opcode() == SpvOpUCountLeadingZerosINTEL) {
        const Value highest = b.ufind_msb(x);
        return b.u2u(b.isub(b.u32(bits - 1), highest), bits);
    }
    if (opcode() == SpvOpUCountTrailingZerosINTEL) {
        const Value lowest = b.find_lsb(x);
        return b.u2u(b.umin(lowest, b.u32(bits)), bits);
    }
    const Value y = number(4, x.components(), bits);
    switch (opcode()) {
    case SpvOpAbsISubINTEL: return absolute_difference(b, x, y, true);
    case SpvOpAbsUSubINTEL: return absolute_difference(b, x, y, false);
    case SpvOpIAddSatINTEL: return saturating(b, Op::iadd, x, y, true);
    case SpvOpUAddSatINTEL: return saturating(b, Op::iadd, x, y, false);
    case SpvOpISubSatINTEL: return saturating(b, Op::isub, x, y, true);
    case SpvOpUSubSatINTEL: return saturating(b, Op::isub, x, y, false);
    case SpvOpIAverageINTEL: return average(b, x, y, true, false);
    case SpvOpUAverageINTEL: return average(b, x, y, false, false);
    case SpvOpIAverageRoundedINTEL: return average(b, x, y, true, true);
    case SpvOpUAverageRoundedINTEL: return average(b, x, y, false, true);
    default:
        require(bits == 32, "the factors must have 32 bits");
        return b.imul(x, field_of(b, y, b.u32(0), 16, opcode() == SpvOpIMul32x16INTEL));
    }
}

} // namespace tepui::spirv
