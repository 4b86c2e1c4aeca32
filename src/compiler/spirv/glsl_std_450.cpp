// The GLSL.std.450 instruction set: one nir opcode where there is one, and otherwise a short expansion.
#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/spirv/reader.h"
#include "compiler/spirv/trigonometry.h"

namespace tepui::spirv {
namespace {

constexpr uint32_t first_argument = 5;
constexpr float log2_e = 1.44269504F, ln_2 = 0.693147181F, radians_per_degree = 0.0174532925F;

Op single_op(uint32_t function) {
    switch (function) {
    case GLSLstd450Round:
    case GLSLstd450RoundEven: return Op::fround_even;
    case GLSLstd450Trunc: return Op::ftrunc;
    case GLSLstd450FAbs: return Op::fabs;
    case GLSLstd450SAbs: return Op::iabs;
    case GLSLstd450FSign: return Op::fsign;
    case GLSLstd450SSign: return Op::isign;
    case GLSLstd450Floor: return Op::ffloor;
    case GLSLstd450Ceil: return Op::fceil;
    case GLSLstd450Fract: return Op::ffract;
    case GLSLstd450Sin: return Op::fsin;
    case GLSLstd450Cos: return Op::fcos;
    case GLSLstd450Pow: return Op::fpow;
    case GLSLstd450Exp2: return Op::fexp2;
    case GLSLstd450Log2: return Op::flog2;
    case GLSLstd450Sqrt: return Op::fsqrt;
    case GLSLstd450InverseSqrt: return Op::frsq;
    case GLSLstd450FMin:
    case GLSLstd450NMin: return Op::fmin;
    case GLSLstd450UMin: return Op::umin;
    case GLSLstd450SMin: return Op::imin;
    case GLSLstd450FMax:
    case GLSLstd450NMax: return Op::fmax;
    case GLSLstd450UMax: return Op::umax;
    case GLSLstd450SMax: return Op::imax;
    case GLSLstd450FMix: return Op::flrp;
    case GLSLstd450Fma: return Op::ffma;
    case GLSLstd450FindILsb: return Op::find_lsb;
    case GLSLstd450FindSMsb: return Op::ifind_msb;
    case GLSLstd450FindUMsb: return Op::ufind_msb;
    default: return Op::nop;
    }
}

constexpr Value rotated(Value v, unsigned by) {
    return v.channel(by).append(v.swizzle((by + 1) % 3)).append(v.swizzle((by + 2) % 3));
}

} // namespace

void Reader::read_extended() {
    if (id_at(3).kind == IdKind::IgnoredInstructions)
        return read_non_semantic();
    if (id_at(3).kind == IdKind::AmdInstructions)
        return set_number(amd_instruction());
    id_at(3, IdKind::GlslInstructions, "an instruction set");
    const uint32_t function = word(4);
    if (function >= GLSLstd450NMin && function <= GLSLstd450NClamp)
        b.alu_flags |= nir::flag::exact;
    if (function >= GLSLstd450Radians && function <= GLSLstd450Log2)
        require(type_of(first_argument).bit_size != 64, "this function takes no 64-bit floats");
    if (const Op op = single_op(function); op != Op::nop) {
        const Value result = alu_on_operands(op, first_argument);
        const bool counts_bits = function >= GLSLstd450FindILsb && function <= GLSLstd450FindUMsb;
        return set_number(counts_bits ? to_result_size(result) : result);
    }
    switch (function) {
    case GLSLstd450Ldexp: return set_number(glsl_ldexp());
    case GLSLstd450Determinant: return set_number(determinant(matrix_at(first_argument)));
    case GLSLstd450MatrixInverse: return set_matrix(inverse(matrix_at(first_argument)));
    case GLSLstd450Modf:
    case GLSLstd450ModfStruct:
    case GLSLstd450Frexp:
    case GLSLstd450FrexpStruct: return read_two_results(function);
    case GLSLstd450InterpolateAtCentroid:
    case GLSLstd450InterpolateAtSample:
    case GLSLstd450InterpolateAtOffset: return set_number(read_interpolation(function));
    case GLSLstd450UClamp:
    case GLSLstd450SClamp: {
        const bool is_signed = function == GLSLstd450SClamp;
        const Value raised = alu_on_operands(is_signed ? Op::imax : Op::umax, first_argument);
        const Value top = number(first_argument + 2, raised.components(), b.bit_size(raised));
        return set_number(b.alu(is_signed ? Op::imin : Op::umin, raised, top));
    }
    default: break;
    }
    if (function >= GLSLstd450PackSnorm4x8 && function <= GLSLstd450UnpackDouble2x32)
        set_number(glsl_packing(function));
    else if (function >= GLSLstd450Length && function <= GLSLstd450Refract)
        set_number(glsl_geometry(function));
    else if (function >= GLSLstd450Asin && function <= GLSLstd450Atan2)
        set_number(b.f2f(glsl_angle_function(function), type_of(first_argument).bit_size));
    else
        set_number(glsl_function(function));
}

// A float argument with the first one's type.
Value Reader::glsl_operand(unsigned i) {
    const Value first = float_number(first_argument);
    return i == 0 ? first : number(first_argument + i, first.components(), b.bit_size(first));
}

// The exponent is signed whatever its type says, and one of 64 bits must not wrap.
Value Reader::glsl_ldexp() {
    const Value x = glsl_operand(0);
    Value exponent = number(first_argument + 1);
    require(exponent.components() == x.components() && b.bit_size(exponent) != 1, "the exponent does not fit");
    if (b.bit_size(exponent) == 64) {
        exponent = b.imin(exponent, b.constant(INT32_MAX, 64));
        exponent = b.imax(exponent, b.constant(uint64_t{0} - INT32_MAX, 64));
    }
    return b.fldexp(x, to_32_bits(exponent, BaseType::Int));
}

Value Reader::glsl_function(uint32_t function) {
    const Value x = glsl_operand(0);
    switch (function) {
    case GLSLstd450Radians: return b.fmul(x, constant_like(x, radians_per_degree));
    case GLSLstd450Degrees: return b.fmul(x, constant_like(x, 1 / radians_per_degree));
    case GLSLstd450Tan: {
        const Value sine = b.fsin(x);
        return b.fdiv(sine, b.fcos(x));
    }
    case GLSLstd450Exp: return b.fexp2(b.fmul(x, constant_like(x, log2_e)));
    case GLSLstd450Log: return b.fmul(b.flog2(x), constant_like(x, ln_2));
    case GLSLstd450FClamp:
    case GLSLstd450NClamp: return b.fmin(b.fmax(x, glsl_operand(1)), glsl_operand(2));
    case GLSLstd450Step: {
        // With a NaN the result is 1, which costs an inversion.
        const bool exact = (b.alu_flags & nir::flag::exact) != 0;
        return b.b2f(exact ? b.inot(b.flt(glsl_operand(1), x)) : b.fge(glsl_operand(1), x), b.bit_size(x));
    }
    case GLSLstd450SmoothStep: {
        const Value width = b.fsub(glsl_operand(1), x);
        const Value t = b.fsat(b.fdiv(b.fsub(glsl_operand(2), x), width));
        const Value square = b.fmul(t, t);
        return b.fmul(square, b.fadd(b.fmul(t, constant_like(x, -2)), constant_like(x, 3)));
    }
    default: unsupported("GLSL.std.450 instruction {} is not supported", function);
    }
}

// Inverse and hyperbolic functions, in 32 bits whatever the argument has.
Value Reader::glsl_angle_function(uint32_t function) {
    const Value x = to_32_bits(glsl_operand(0), BaseType::Float), one = b.f32(1);
    auto logarithm = [&](Value value, float scale) { return b.fmul(b.flog2(value), b.f32(ln_2 * scale)); };
    switch (function) {
    case GLSLstd450Asin: return build_asin(b, x);
    case GLSLstd450Acos: return build_acos(b, x);
    case GLSLstd450Atan: return build_atan(b, x);
    case GLSLstd450Atan2: return build_atan2(b, x, to_32_bits(glsl_operand(1), BaseType::Float));
    case GLSLstd450Sinh:
    case GLSLstd450Cosh: {
        const Value power = b.fmul(x, b.f32(log2_e));
        const Value rising = b.fexp2(power), falling = b.fexp2(b.fneg(power));
        return b.fmul(b.alu(function == GLSLstd450Sinh ? Op::fsub : Op::fadd, rising, falling), b.f32(0.5F));
    }
    case GLSLstd450Tanh: {
        // Past 10 the result is 1 anyway, and the exponential would overflow.
        const Value exponential = b.fexp2(b.fmul(b.fmin(x, b.f32(10)), b.f32(2 * log2_e)));
        const Value numerator = b.fsub(exponential, one);
        const Value result = b.fdiv(numerator, b.fadd(exponential, one));
        // The formula loses a NaN and the sign of a zero.
        return (b.alu_flags & nir::flag::exact) != 0 ? b.bcsel(b.flt(b.f32(0), b.fabs(x)), result, x) : result;
    }
    case GLSLstd450Asinh: {
        const Value root = b.fsqrt(b.fadd(b.fmul(x, x), one));
        const Value magnitude = logarithm(b.fadd(b.fabs(x), root), 1);
        return b.fmul(magnitude, b.fsign(x));
    }
    case GLSLstd450Acosh: return logarithm(b.fadd(x, b.fsqrt(b.fsub(b.fmul(x, x), one))), 1);
    default: {
        const Value numerator = b.fadd(one, x);
        return logarithm(b.fdiv(numerator, b.fsub(one, x)), 0.5F);
    }
    }
}

Value Reader::glsl_geometry(uint32_t function) {
    const Value x = glsl_operand(0);
    auto length = [&](Value vector) {
        return vector.components() == 1 ? b.fabs(vector) : b.fsqrt(b.fdot(vector, vector));
    };
    switch (function) {
    case GLSLstd450Length: return length(x);
    case GLSLstd450Distance: return length(b.fsub(x, glsl_operand(1)));
    case GLSLstd450Normalize: return x.components() == 1 ? b.fsign(x) : b.fmul(x, b.frsq(b.fdot(x, x)));
    case GLSLstd450Cross: {
        require(x.components() == 3, "a cross product needs three components");
        const Value y = glsl_operand(1), subtracted = b.fmul(rotated(x, 2), rotated(y, 1));
        return b.fsub(b.fmul(rotated(x, 1), rotated(y, 2)), subtracted);
    }
    case GLSLstd450FaceForward: {
        const Value faces = b.flt(b.fdot(glsl_operand(2), glsl_operand(1)), constant_like(x, 0));
        return b.bcsel(faces, x, b.fneg(x));
    }
    case GLSLstd450Reflect: {
        const Value normal = glsl_operand(1);
        return b.fadd(x, b.fmul(normal, b.fmul(b.fdot(normal, x), constant_like(x, -2))));
    }
    default: {
        const Value normal = glsl_operand(1), cosine = b.fdot(normal, x);
        const Value eta = b.f2f(float_number(first_argument + 2).channel(0), b.bit_size(x));
        const Value sine_squared = b.fsub(constant_like(x, 1), b.fmul(cosine, cosine));
        const Value k = b.fsub(constant_like(x, 1), b.fmul(b.fmul(eta, eta), sine_squared));
        const Value root = b.fsqrt(k);
        const Value bend = b.fmul(normal, b.fadd(b.fmul(eta, cosine), root));
        const Value refracted = b.fsub(b.fmul(x, eta), bend);
        return b.bcsel(b.flt(k, constant_like(x, 0)), constant_like(x, 0), refracted);
    }
    }
}

Value Reader::glsl_packing(uint32_t function) {
    if (function == GLSLstd450PackDouble2x32)
        return repack(number(first_argument, 2, 32), 64);
    if (function == GLSLstd450UnpackDouble2x32)
        return repack(number(first_argument, 1, 64), 32);
    if (function == GLSLstd450PackHalf2x16)
        return b.pack_half(number(first_argument, 2, 32).channel(0), number(first_argument).channel(1));
    if (function == GLSLstd450UnpackHalf2x16)
        return b.vec({b.unpack_half_low(number(first_argument, 1, 32)), b.unpack_half_high(number(first_argument))});

    const bool is_signed = function == GLSLstd450PackSnorm4x8 || function == GLSLstd450PackSnorm2x16 ||
                           function == GLSLstd450UnpackSnorm4x8 || function == GLSLstd450UnpackSnorm2x16;
    const unsigned count = function <= GLSLstd450PackUnorm4x8 || function >= GLSLstd450UnpackSnorm4x8 ? 4 : 2;
    if (function >= GLSLstd450UnpackSnorm2x16)
        return unpack_normalized(b, number(first_argument, 1, 32), count, is_signed);
    return pack_normalized(b, number(first_argument, count, 32), is_signed);
}

void Reader::read_two_results(uint32_t function) {
    const Value x = glsl_operand(0);
    const bool is_modf = function == GLSLstd450Modf || function == GLSLstd450ModfStruct;
    Value second = is_modf ? b.ftrunc(x) : b.frexp_exponent(x);
    Value first = is_modf ? b.fsub(x, second) : b.frexp_mantissa(x);
    // The difference loses the sign of a zero fraction, and is a NaN for an infinity.
    if (const unsigned bits = b.bit_size(x); is_modf && (b.alu_flags & nir::flag::exact) != 0) {
        const Value signed_zero = b.iand(x, b.constant(uint64_t{1} << (bits - 1), bits));
        first = b.bcsel(b.feq(x, second), signed_zero, first);
    }
    auto fit_exponent = [&](const Type& type) {
        require(type.kind == TypeKind::Number && type.components == x.components() && type.bit_size != 1,
                "the second result does not fit the operand");
        second = is_modf ? second : b.i2i(second, type.bit_size);
        require(type.bit_size == b.bit_size(second), "the second result does not fit the operand");
    };
    if (function == GLSLstd450ModfStruct || function == GLSLstd450FrexpStruct) {
        if (const Type& pair = result_type(); pair.kind == TypeKind::Struct && pair.length == 2)
            fit_exponent(types_[members_[pair.detail + 1].type]);
        return set_pair({first, second});
    }
    const Pointer pointer = pointer_at(first_argument + 1);
    fit_exponent(types_[pointer.type]);
    store_part(pointer, second);
    set_number(first);
}

Value Reader::read_interpolation(uint32_t function) {
    const Pointer pointer = pointer_at(first_argument);
    if (function == GLSLstd450InterpolateAtCentroid)
        return load_interpolant(pointer, {.interpolate = Op::load_varying_centroid});
    const bool is_offset = function == GLSLstd450InterpolateAtOffset;
    return load_interpolant(pointer,
                            {.interpolate = is_offset ? Op::load_varying_at_offset : Op::load_varying_at_sample,
                             .at = number32(first_argument + 1, is_offset ? 2 : 1)});
}

} // namespace tepui::spirv
