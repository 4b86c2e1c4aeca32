// Arithmetic. Most of Mesa's opcodes have an equal in nir, and the others are built from several.
#include <cmath>

#include "compiler/nir/form/arithmetic.h"
#include "mesa/import/walk.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

#define SAME(name)                                                                                                     \
    { nir_op_##name, Op::name }
// clang-format off
constexpr std::pair<nir_op, Op> equal_opcodes[] = {
    SAME(fneg), SAME(fabs), SAME(fsat), SAME(fsign), SAME(ffloor), SAME(fceil), SAME(ftrunc), SAME(fround_even),
    SAME(ffract), SAME(fadd), SAME(fsub), SAME(fmul), SAME(ffma), SAME(fdiv), SAME(fmod), SAME(frem), SAME(fmin),
    SAME(fmax), SAME(flrp), SAME(frcp), SAME(frsq), SAME(fsqrt), SAME(fexp2), SAME(flog2), SAME(fpow), SAME(fsin),
    SAME(fcos), SAME(flt), SAME(fge), SAME(feq), SAME(fneu),
    SAME(ineg), SAME(iabs), SAME(isign), SAME(iadd), SAME(isub), SAME(imul), SAME(imul_high), SAME(umul_high),
    SAME(umul24), SAME(uadd_carry), SAME(usub_borrow), SAME(udiv), SAME(umod), SAME(idiv), SAME(irem), SAME(imod),
    SAME(imin), SAME(imax), SAME(umin), SAME(umax), SAME(inot), SAME(iand), SAME(ior), SAME(ixor), SAME(ishl),
    SAME(ishr), SAME(ushr), SAME(bit_count), SAME(find_lsb), SAME(ufind_msb), SAME(ifind_msb), SAME(bitfield_insert),
    SAME(ilt), SAME(ige), SAME(ult), SAME(uge), SAME(ieq), SAME(ine), SAME(bcsel),
    {nir_op_ldexp, Op::fldexp},
    {nir_op_frexp_sig, Op::frexp_mantissa},
    {nir_op_frexp_exp, Op::frexp_exponent},
    {nir_op_fquantize2f16, Op::fquantize16},
    {nir_op_amul, Op::imul},
    {nir_op_imul24_relaxed, Op::imul},
    {nir_op_umul24_relaxed, Op::umul24},
    {nir_op_bitfield_reverse, Op::bit_reverse},
    {nir_op_uclz, Op::clz},
    {nir_op_ubitfield_extract, Op::bitfield_uextract},
    {nir_op_ibitfield_extract, Op::bitfield_iextract},
    {nir_op_pack_half_2x16_split, Op::pack_half},
    {nir_op_unpack_half_2x16_split_x, Op::unpack_half_low},
    {nir_op_unpack_half_2x16_split_y, Op::unpack_half_high},
    {nir_op_pack_64_2x32_split, Op::pack_64},
    {nir_op_unpack_64_2x32_split_x, Op::unpack_64_low},
    {nir_op_unpack_64_2x32_split_y, Op::unpack_64_high},
};
// clang-format on
#undef SAME

constexpr auto equivalents = [] {
    std::array<Op, nir_num_opcodes> table{};
    for (const auto& [theirs, ours] : equal_opcodes)
        table[theirs] = ours;
    return table;
}();

// Opcodes that compare their two sources, and then join the components or turn the outcome into a float.
struct Comparison {
    nir_op op;
    Op compare;
    Op join = Op::nop;
};
#define EACH_WIDTH(name, ...)                                                                                          \
    {nir_op_##name##2, __VA_ARGS__}, {nir_op_##name##3, __VA_ARGS__}, {                                                \
        nir_op_##name##4, __VA_ARGS__                                                                                  \
    }
constexpr Comparison comparisons[] = {
    EACH_WIDTH(ball_fequal, Op::feq, Op::iand),
    EACH_WIDTH(bany_fnequal, Op::fneu, Op::ior),
    EACH_WIDTH(ball_iequal, Op::ieq, Op::iand),
    EACH_WIDTH(bany_inequal, Op::ine, Op::ior),
    EACH_WIDTH(fall_equal, Op::feq, Op::iand),
    EACH_WIDTH(fany_nequal, Op::fneu, Op::ior),
    {nir_op_slt, Op::flt},
    {nir_op_sge, Op::fge},
    {nir_op_seq, Op::feq},
    {nir_op_sne, Op::fneu},
    {nir_op_flt32, Op::flt},
    {nir_op_fge32, Op::fge},
    {nir_op_feq32, Op::feq},
    {nir_op_fneu32, Op::fneu},
    {nir_op_ilt32, Op::ilt},
    {nir_op_ige32, Op::ige},
    {nir_op_ult32, Op::ult},
    {nir_op_uge32, Op::uge},
    {nir_op_ieq32, Op::ieq},
    {nir_op_ine32, Op::ine},
};
#undef EACH_WIDTH

// nir has one flag for `precise` and for the float controls that preserve signed zeros, infinities and NaNs.
bool is_exact(const nir_alu_instr& alu, unsigned execution_mode) {
    const unsigned controls = alu.fp_fast_math | execution_mode;
    if (alu.exact || controls == 0)
        return alu.exact;
    const auto preserves = [&](unsigned bits) {
        return nir_is_float_control_signed_zero_preserve(controls, bits) ||
               nir_is_float_control_inf_preserve(controls, bits) || nir_is_float_control_nan_preserve(controls, bits);
    };
    return preserves(alu.def.bit_size) || preserves(alu.src[0].src.ssa->bit_size);
}

// The `index`th field of `width` bits.
Value extract_field(nir::Builder& b, Value value, Value index, unsigned width, bool is_signed) {
    const unsigned bits = b.bit_size(value);
    const Value position = b.u2u(index, 32);
    const Value field = b.ushr(value, b.imul(position, b.u32(width)));
    if (!is_signed)
        return b.iand(field, b.constant(low_mask(width), bits));
    const Value unused = b.u32(bits - width);
    return b.ishr(b.ishl(field, unused), unused);
}

// The sum of the products of the fields of two words.
Value dot_fields(nir::Builder& b, Value x, Value y, unsigned width, bool x_is_signed, bool y_is_signed) {
    Value sum = b.u32(0);
    for (unsigned i = 0; i < 32 / width; ++i) {
        const Value index = b.u32(i);
        const Value left = extract_field(b, x, index, width, x_is_signed);
        sum = b.iadd(sum, b.imul(left, extract_field(b, y, index, width, y_is_signed)));
    }
    return sum;
}

} // namespace

Op equivalent_of(nir_op op) {
    return equivalents[op];
}

void Importer::Walk::import_alu(const nir_alu_instr& alu) {
    b.alu_flags = is_exact(alu, source_.info.float_controls_execution_mode) ? nir::flag::exact : 0;
    if (importer_.import_alu(alu))
        return;
    if (nir_op_is_vec_or_mov(alu.op)) {
        Scalars parts;
        for (unsigned i = 0; i < alu.def.num_components; ++i) {
            const nir_alu_src& source = alu.src[alu.op == nir_op_mov ? 0 : i];
            parts.push_back(channel(*source.src.ssa, source.swizzle[alu.op == nir_op_mov ? i : 0]));
        }
        return define(alu.def, parts);
    }
    const nir_op_info& info = nir_op_infos[alu.op];
    std::array<Value, 4> sources;
    for (unsigned i = 0; i < info.num_inputs; ++i)
        sources.at(i) = importer_.value(alu, i);
    if (const Op op = equivalents[alu.op]; op != Op::nop)
        return define(alu.def, b.alu(op, sources[0], sources[1], sources[2], sources[3]));
    const Value result = info.is_conversion ? convert(alu, sources[0]) : expand_alu(alu, sources);
    if (!result)
        refuse("the opcode {}", info.name);
    define(alu.def, result);
}

Value Importer::Walk::convert(const nir_alu_instr& alu, Value source) {
    const nir_op_info& info = nir_op_infos[alu.op];
    const BaseType from = base_type_of(info.input_types[0]), to = base_type_of(info.output_type);
    const unsigned bits = alu.def.bit_size;
    if (bits == 1 && to != BaseType::Bool)
        return {};
    if (from == BaseType::Bool && to != BaseType::Bool)
        return b.convert(to == BaseType::Float ? Op::b2f : Op::b2i, resize(source, from, 1), bits);
    if (from == BaseType::Float && to != BaseType::Float)
        return b.convert(to == BaseType::Int ? Op::f2i : Op::f2u, source, bits);
    if (from != BaseType::Float && to == BaseType::Float)
        return b.convert(from == BaseType::Int ? Op::i2f : Op::u2f, source, bits);
    const bool truncates =
        alu.op == nir_op_f2f16_rtz ||
        (alu.op == nir_op_f2f16 && nir_is_rounding_mode_rtz(source_.info.float_controls_execution_mode, 16));
    return truncates ? nir::narrow_float(b, source, 16, nir::Rounding::TowardsZero) : resize(source, from, bits);
}

// An absent value for an unknown opcode.
Value Importer::Walk::expand_alu(const nir_alu_instr& alu, const std::array<Value, 4>& sources) {
    const Value x = sources[0];
    const unsigned bits = alu.def.bit_size;
    Scalars parts;
    switch (alu.op) {
    case nir_op_pack_32_4x8:
    case nir_op_pack_32_2x16:
    case nir_op_pack_64_2x32:
    case nir_op_pack_64_4x16:
    case nir_op_unpack_32_4x8:
    case nir_op_unpack_32_2x16:
    case nir_op_unpack_64_2x32:
    case nir_op_unpack_64_4x16: parts.append(x); return b.vec(reinterpret(parts, bits));
    case nir_op_pack_32_2x16_split:
    case nir_op_pack_32_4x8_split:
        return nir::for_each_component(b, x, [&](Value, unsigned component) {
            parts = {};
            for (unsigned i = 0; i < nir_op_infos[alu.op].num_inputs; ++i)
                parts.push_back(sources[i].channel(component));
            return reinterpret(parts, 32)[0];
        });
    case nir_op_unpack_32_2x16_split_x: return b.u2u(x, 16);
    case nir_op_unpack_32_2x16_split_y: return b.u2u(b.ushr(x, b.u32(16)), 16);
    case nir_op_pack_half_2x16: return b.pack_half(x.channel(0), x.channel(1));
    case nir_op_unpack_half_2x16: return b.vec({b.unpack_half_low(x), b.unpack_half_high(x)});
    case nir_op_pack_unorm_2x16:
    case nir_op_pack_unorm_4x8: return nir::pack_normalized(b, b.f2f(x, 32), false);
    case nir_op_pack_snorm_2x16:
    case nir_op_pack_snorm_4x8: return nir::pack_normalized(b, b.f2f(x, 32), true);
    case nir_op_unpack_unorm_2x16:
    case nir_op_unpack_unorm_4x8: return nir::unpack_normalized(b, x, alu.def.num_components, false);
    case nir_op_unpack_snorm_2x16:
    case nir_op_unpack_snorm_4x8: return nir::unpack_normalized(b, x, alu.def.num_components, true);
    case nir_op_b32csel: return b.bcsel(resize(x, BaseType::Bool, 1), sources[1], sources[2]);
    default: break;
    }
    for (const Comparison& row : comparisons) {
        if (row.op != alu.op)
            continue;
        const Value each = b.alu(row.compare, x, sources[1]);
        const Value outcome = row.join == Op::nop ? each : nir::reduce_components(b, row.join, each);
        const BaseType type = base_type_of(nir_op_infos[alu.op].output_type);
        return type == BaseType::Float ? b.b2f(outcome, bits) : resize(outcome, type, bits);
    }
    const bool takes_floats = base_type_of(nir_op_infos[alu.op].input_types[0]) == BaseType::Float;
    return takes_floats ? expand_float_alu(alu, sources) : expand_integer_alu(alu.op, sources);
}

Value Importer::Walk::expand_float_alu(const nir_alu_instr& alu, const std::array<Value, 4>& sources) {
    const Value x = sources[0], y = sources[1], z = sources[2];
    const auto number = [&](double value) { return b.float_constant(value, b.bit_size(x)); };
    switch (alu.op) {
    case nir_op_fdot2:
    case nir_op_fdot3:
    case nir_op_fdot4:
    case nir_op_fdot2_replicated:
    case nir_op_fdot3_replicated:
    case nir_op_fdot4_replicated: return b.fdot(x, y).splat(4);
    case nir_op_fdph:
    case nir_op_fdph_replicated: return b.fadd(b.fdot(x, y.channels(0, 3)), y.channel(3)).splat(4);
    case nir_op_fsum2:
    case nir_op_fsum3:
    case nir_op_fsum4: return nir::reduce_components(b, Op::fadd, x);
    case nir_op_fcsel: return b.bcsel(b.fneu(x, number(0)), y, z);
    case nir_op_fcsel_gt: return b.bcsel(b.flt(number(0), x), y, z);
    case nir_op_fcsel_ge: return b.bcsel(b.fge(x, number(0)), y, z);
    case nir_op_fclamp_pos: return b.fmax(x, number(0));
    case nir_op_fsat_signed: {
        const Value above = b.fmax(x, number(-1));
        return b.fmin(above, number(1));
    }
    // In these, zero times anything is zero.
    case nir_op_fmulz:
    case nir_op_ffmaz: {
        const Value zero = number(0), x_is_zero = b.feq(x, zero);
        const Value vanishes = b.ior(x_is_zero, b.feq(y, zero));
        return z ? b.bcsel(vanishes, z, b.ffma(x, y, z)) : b.bcsel(vanishes, zero, b.fmul(x, y));
    }
    default: break;
    }

    // The rest are about NaNs.
    b.alu_flags |= nir::flag::exact;
    switch (alu.op) {
    case nir_op_fltu: return b.inot(b.fge(x, y));
    case nir_op_fgeu: return b.inot(b.flt(x, y));
    case nir_op_fneo:
    case nir_op_fequ:
    case nir_op_ford:
    case nir_op_funord: {
        const Value less = b.flt(x, y);
        const bool with_equal = alu.op == nir_op_ford || alu.op == nir_op_funord;
        const Value holds = b.ior(less, with_equal ? b.fge(x, y) : b.flt(y, x));
        return alu.op == nir_op_fneo || alu.op == nir_op_ford ? holds : b.inot(holds);
    }
    case nir_op_fisfinite:
    case nir_op_fisnormal: {
        const Value magnitude = b.fabs(x), is_finite = b.flt(magnitude, number(INFINITY));
        const double least_normal = b.bit_size(x) == 16 ? 0x1p-14 : b.bit_size(x) == 32 ? 0x1p-126 : 0x1p-1022;
        return alu.op == nir_op_fisfinite ? is_finite : b.iand(is_finite, b.fge(magnitude, number(least_normal)));
    }
    default: return {};
    }
}

Value Importer::Walk::expand_integer_alu(nir_op op, const std::array<Value, 4>& sources) {
    const Value x = sources[0], y = sources[1], z = sources[2];
    const unsigned bits = b.bit_size(x);
    const bool is_signed = base_type_of(nir_op_infos[op].input_types[0]) == BaseType::Int;
    switch (op) {
    case nir_op_pack_uvec2_to_uint:
    case nir_op_pack_uvec4_to_uint: {
        const unsigned width = 32 / nir_op_infos[op].input_sizes[0];
        Value word = b.u32(0);
        for (unsigned i = 0; i * width < 32; ++i) {
            const Value field = b.iand(x.channel(i), b.u32(uint32_t(low_mask(width))));
            word = b.ior(word, b.ishl(field, b.u32(i * width)));
        }
        return word;
    }
    case nir_op_iadd3: return b.iadd(b.iadd(x, y), z);
    case nir_op_imad: return b.iadd(b.imul(x, y), z);
    case nir_op_umad24: return b.iadd(b.umul24(x, y), z);
    case nir_op_uadd_sat: return nir::saturating(b, Op::iadd, x, y, false);
    case nir_op_usub_sat: return nir::saturating(b, Op::isub, x, y, false);
    case nir_op_iadd_sat: return nir::saturating(b, Op::iadd, x, y, true);
    case nir_op_isub_sat: return nir::saturating(b, Op::isub, x, y, true);
    case nir_op_uabs_isub:
    case nir_op_uabs_usub: return nir::absolute_difference(b, x, y, is_signed);
    case nir_op_ihadd:
    case nir_op_uhadd: return nir::average(b, x, y, is_signed, false);
    case nir_op_irhadd:
    case nir_op_urhadd: return nir::average(b, x, y, is_signed, true);
    case nir_op_imul_2x32_64:
    case nir_op_umul_2x32_64: {
        const Value low = b.imul(x, y);
        return b.pack_64(low, b.alu(is_signed ? Op::imul_high : Op::umul_high, x, y));
    }
    case nir_op_imul_32x16:
    case nir_op_umul_32x16: return b.imul(x, extract_field(b, y, b.u32(0), 16, is_signed));
    case nir_op_extract_u8:
    case nir_op_extract_i8: return extract_field(b, x, y, 8, is_signed);
    case nir_op_extract_u16:
    case nir_op_extract_i16: return extract_field(b, x, y, 16, is_signed);
    case nir_op_insert_u8:
    case nir_op_insert_u16: {
        const unsigned width = op == nir_op_insert_u8 ? 8 : 16;
        const Value field = b.iand(x, b.constant(low_mask(width), bits)), position = b.u2u(y, 32);
        return b.ishl(field, b.imul(position, b.u32(width)));
    }
    case nir_op_uror:
    case nir_op_urol: {
        const Value right = op == nir_op_uror ? y : b.ineg(y);
        if (bits == 32)
            return b.uror(x, right);
        const Value low = b.ushr(x, right);
        return b.ior(low, b.ishl(x, b.ineg(right)));
    }
    case nir_op_bitz:
    case nir_op_bitnz: {
        const Value bit = b.iand(x, b.ishl(b.constant(1, bits), y));
        return b.alu(op == nir_op_bitz ? Op::ieq : Op::ine, bit, b.constant(0, bits));
    }
    case nir_op_bitfield_select: return b.ixor(z, b.iand(x, b.ixor(y, z)));
    case nir_op_bfm: return b.ishl(b.inot(b.ishl(b.u32(~0U), x)), y);
    case nir_op_bfi: return b.ixor(z, b.iand(x, b.ixor(b.ishl(y, b.find_lsb(x)), z)));
    // These take their offset and count modulo 32, and a field may run past the top.
    case nir_op_ubfe:
    case nir_op_ibfe: {
        const Value mask = b.u32(31), offset = b.iand(y, mask), wanted = b.iand(z, mask);
        const Value count = b.umin(wanted, b.isub(b.u32(32), offset));
        return b.alu(is_signed ? Op::bitfield_iextract : Op::bitfield_uextract, x, offset, count);
    }
    case nir_op_udot_4x8_uadd: return b.iadd(dot_fields(b, x, y, 8, false, false), z);
    case nir_op_sdot_4x8_iadd: return b.iadd(dot_fields(b, x, y, 8, true, true), z);
    case nir_op_sudot_4x8_iadd: return b.iadd(dot_fields(b, x, y, 8, true, false), z);
    case nir_op_udot_4x8_uadd_sat: return nir::saturating(b, Op::iadd, dot_fields(b, x, y, 8, false, false), z, false);
    case nir_op_sdot_4x8_iadd_sat: return nir::saturating(b, Op::iadd, dot_fields(b, x, y, 8, true, true), z, true);
    case nir_op_sudot_4x8_iadd_sat: return nir::saturating(b, Op::iadd, dot_fields(b, x, y, 8, true, false), z, true);
    case nir_op_udot_2x16_uadd: return b.iadd(dot_fields(b, x, y, 16, false, false), z);
    case nir_op_sdot_2x16_iadd: return b.iadd(dot_fields(b, x, y, 16, true, true), z);
    case nir_op_udot_2x16_uadd_sat:
        return nir::saturating(b, Op::iadd, dot_fields(b, x, y, 16, false, false), z, false);
    case nir_op_sdot_2x16_iadd_sat: return nir::saturating(b, Op::iadd, dot_fields(b, x, y, 16, true, true), z, true);
    default: return {};
    }
}

} // namespace tepui::mesa
