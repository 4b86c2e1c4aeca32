// Expands the operations that a driver has no TGSI instruction for, and refuses values that are not 32 bits wide. TGSI
// has no subgroups, so each invocation is a subgroup of its own, and most subgroup operations return their operand.
//
// Afterwards every ALU opcode is one that the selector knows, or on a chip without integers one that lower_integers()
// takes. It copies the shader only for the kinds of operation that occur.
#include <algorithm>
#include <numbers>
#include <utility>

#include "compiler/nir/form/evaluate.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "gallium/auxiliary/ntt/nir_passes.h"
#include "util/bits.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

// virglrenderer has no PK2H or UP2H, so halves are converted with integer operations. Both directions avoid denormal
// floats, which a consumer may flush.
Value half_from_float(nir::Builder& b, Value x) {
    const Value size = b.iand(x, b.u32(0x7fffffff));
    const Value odd = b.iand(b.ushr(size, b.u32(13)), b.u32(1));
    const Value rounded = b.ushr(b.iadd(b.iadd(size, b.u32(0xfff - (112U << 23))), odd), b.u32(13));
    const Value tiny = b.f2u(b.fround_even(b.fmul(b.fabs(x), b.f32(0x1p24F))));
    const Value is_tiny = b.ult(size, b.u32(113U << 23));
    const Value number = b.bcsel(is_tiny, tiny, b.umin(rounded, b.u32(0x7c00)));
    const Value bits = b.bcsel(b.ult(b.u32(0x7f800000), size), b.u32(0x7e00), number);
    return b.ior(bits, b.iand(b.ushr(x, b.u32(16)), b.u32(0x8000)));
}

// From the low 16 bits.
Value float_from_half(nir::Builder& b, Value half) {
    const Value size = b.iand(half, b.u32(0x7fff));
    const Value bias = b.bcsel(b.ult(size, b.u32(0x7c00)), b.u32(112U << 23), b.u32(224U << 23));
    const Value normal = b.iadd(b.ishl(size, b.u32(13)), bias);
    const Value is_denormal = b.ult(size, b.u32(0x400));
    const Value bits = b.bcsel(is_denormal, b.fmul(b.u2f(size), b.f32(0x1p-24F)), normal);
    return b.ior(bits, b.ishl(b.iand(half, b.u32(0x8000)), b.u32(16)));
}

// sin(x + 2 pi phase), by an odd polynomial in turns that is within 1e-5 over a period.
Value polynomial_sine(nir::Builder& b, Value x, float phase) {
    const Value turns = b.ffma(x, b.f32(0.5F * std::numbers::inv_pi_v<float>), b.f32(phase + 0.5F));
    const Value t = b.fadd(b.ffract(turns), b.f32(-0.5F));
    const Value square = b.fmul(t, t);
    Value sum = b.f32(32.768902F);
    for (const float coefficient : {-74.470978F, 81.365499F, -41.331123F, 6.2830541F})
        sum = b.ffma(sum, square, b.f32(coefficient));
    return b.fmul(sum, t);
}

Value modulo_from_remainder(nir::Builder& b, Value x, Value y) {
    const Value remainder = b.irem(x, y);
    const Value is_inexact = b.ine(remainder, b.u32(0));
    const Value crosses = b.iand(is_inexact, b.ilt(b.ixor(remainder, y), b.u32(0)));
    return b.bcsel(crosses, b.iadd(remainder, y), remainder);
}

// TXP takes the projector in w, which leaves no room for a level or a layer. Such lookups divide in the shader.
std::optional<Value> divide_by_projector(nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
    namespace from = nir::tex_source;
    const Resource& resource = b.shader().interface.resources[instr.resource()];
    if (!sources[from::projector] || (instr.op == Op::tex && !resource.arrayed && resource.dim != ImageDim::Cube))
        return std::nullopt;
    nir::TexSources divided;
    std::copy(sources.begin(), sources.end(), divided.begin());
    const Value scale = b.frcp(std::exchange(divided[from::projector], {}));
    for (const unsigned which : {from::coord, from::comparator})
        if (divided[which])
            divided[which] = b.fmul(divided[which], scale);
    return b.copy(instr, divided);
}

std::optional<Value> lower_operation(nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
    const Value x = sources.empty() ? Value() : sources[0], y = sources.size() < 2 ? Value() : sources[1];
    switch (instr.op) {
    case Op::pack_half: {
        const Value low = half_from_float(b, x);
        return b.ior(low, b.ishl(half_from_float(b, y), b.u32(16)));
    }
    case Op::unpack_half_low: return float_from_half(b, x);
    case Op::imod: return modulo_from_remainder(b, x, y);
    case Op::fsin: return polynomial_sine(b, x, 0);
    case Op::fcos: return polynomial_sine(b, x, 0.25F);
    default: return divide_by_projector(b, instr, sources);
    }
}

std::optional<Value> lower_subgroup_operation(nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
    const Value x = sources.empty() ? Value() : sources[0];
    switch (instr.op) {
    case Op::elect: return b.boolean(true);
    case Op::ballot: return b.vec({b.b2i(x), b.u32(0).splat(3)});
    case Op::exclusive_scan:
        return b.constant(nir::reduction_identity(instr.reduction(), instr.bit_size), instr.bit_size);
    case Op::load_subgroup_invocation: return b.u32(0);
    case Op::load_subgroup_size: return b.u32(1);
    case Op::load_subgroup_id: return b.load_local_invocation_index();
    case Op::load_num_subgroups: return b.u32(b.shader().interface.workgroup_invocations());
    default: return x;
    }
}

// The old chips do not keep NaNs: zero times infinity is zero, and a fragment shader builds ==, != and >= from a
// difference or from two other comparisons. The GLSL versions that they were made for have no NaN. A newer shader is
// refused where it shows that it cares, by comparing a value with itself or by `precise`.
void refuse_nan_tests(const nir::Shader& shader, const tgsi::Limits& limits) {
    std::vector<bool> precise(shader.size());
    for (const nir::InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        const nir::Values sources = shader.sources(instr);
        const bool is_precise =
            instr.has_flag(nir::flag::exact) ||
            std::any_of(sources.begin(), sources.end(), [&](Value source) { return precise[source.index()]; });
        precise[index] = is_precise && instr.bit_size == 32;
        if ((instr.op == Op::fge || instr.op == Op::feq || instr.op == Op::fneu) &&
            (sources[0] == sources[1] || (is_precise && shader.stage() == Stage::Fragment)))
            refuse_feature(shader, instr.line, limits, "test for NaNs, which this comparison must make");
    }
}

nir::OpSet missing_alu(const tgsi::Limits& limits) {
    using enum tgsi::Opcode;
    nir::OpSet ops{Op::fmod, Op::frem};
    const std::pair<tgsi::Opcode, Op> optional[] = {
        {DIV, Op::fdiv},  {LRP, Op::flrp},   {FLR, Op::ffloor}, {CEIL, Op::fceil},        {TRUNC, Op::ftrunc},
        {SSG, Op::fsign}, {SQRT, Op::fsqrt}, {POW, Op::fpow},   {ROUND, Op::fround_even},
    };
    for (const auto& [opcode, op] : optional)
        if (!limits.has(opcode))
            ops.add(op);
    if (!limits.saturate)
        ops.add(Op::fsat);
    if (limits.has_integers())
        ops.add({Op::fldexp, Op::frexp_mantissa, Op::frexp_exponent, Op::fquantize16, Op::umul24, Op::uadd_carry,
                 Op::usub_borrow, Op::uror, Op::clz, Op::unpack_half_high});
    return ops;
}

} // namespace

void lower_subgroups(nir::Shader& shader, const tgsi::Limits& limits) {
    static const nir::OpSet subgroup_ops = nir::ops_with(nir::trait::subgroup);
    nir::OpSet ops = subgroup_ops;
    ops.add({Op::load_subgroup_invocation, Op::load_subgroup_size, Op::load_subgroup_id, Op::load_num_subgroups});
    if (limits.has(tgsi::Opcode::VOTE_ANY)) {
        ops.remove(Op::vote_any);
        ops.remove(Op::vote_all);
    }
    nir::lower_instructions(shader, ops, lower_subgroup_operation);
}

void lower_operations(nir::Shader& shader, const tgsi::Limits& limits) {
    for (const nir::Instr& instr : shader.instrs)
        if (instr.components != 0 && instr.bit_size != 1 && instr.bit_size != 32 && !instr.is_constant_or_undef())
            fail_at(shader.place(instr.line), ErrorKind::Unsupported, "{} has no {}-bit values", limits.chip,
                    instr.bit_size);
    if (!limits.modern_operands && !shader.interface.narrow_integers)
        refuse_nan_tests(shader, limits);
    nir::lower_alu(shader, missing_alu(limits));
    nir::OpSet ops;
    for (const nir::Instr& instr : shader.instrs)
        if (instr.has(nir::trait::texture) && shader.source(instr, nir::tex_source::projector))
            ops.add(instr.op);
    if (limits.has_integers())
        ops.add({Op::pack_half, Op::unpack_half_low, Op::imod});
    if (!limits.has(tgsi::Opcode::SIN))
        ops.add({Op::fsin, Op::fcos});
    nir::lower_instructions(shader, ops, lower_operation);
    nir::lower_local_index_to_id(shader);
}

} // namespace tepui::ntt
