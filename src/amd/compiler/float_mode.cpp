#include "amd/compiler/float_mode.h"

#include "amd/compiler/lower.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::rdna {
namespace {

using nir::Value;

// The slow unit flushes its source whatever the mode, so a denormal is scaled up first, and the result corrected.
nir::Value on_denormals(nir::Builder& b, nir::Op op, nir::Value x) {
    b.alu_flags |= nir::flag::exact;
    const nir::Value magnitude = b.fabs(x), is_denormal = b.flt(magnitude, b.f32(0x1p-126F));
    const auto choose = [&](float for_denormal, float otherwise) {
        const nir::Value special = b.f32(for_denormal);
        return b.bcsel(is_denormal, special, b.f32(otherwise));
    };
    const nir::Value result = b.alu(op, b.fmul(x, choose(0x1p24F, 1)));
    if (op == nir::Op::flog2)
        return b.fadd(result, choose(-24, 0));
    return b.fmul(result, choose(op == nir::Op::frcp ? 0x1p24F : op == nir::Op::frsq ? 0x1p12F : 0x1p-12F, 1));
}

} // namespace

FloatMode float_mode_for(const FloatControls& controls) {
    constexpr unsigned others = 16 | 64;
    const auto rounding = [&](unsigned sizes) {
        return (controls.rounds_to_zero & sizes) != 0 ? FloatMode::TowardZero : FloatMode::NearestEven;
    };
    return {uint8_t(rounding(32) | rounding(others) << 2 |
                    ((controls.keeps_denormals & 32) != 0 ? FloatMode::Keep : FloatMode::Flush) << 4 |
                    ((controls.flushes_denormals & others) != 0 ? FloatMode::Flush : FloatMode::Keep) << 6)};
}

void set_float_mode(nir::Builder& b, FloatMode mode) {
    b.target_effect({}, {}, {}, uint32_t(Op::s_round_mode), mode.bits & 15);
    b.target_effect({}, {}, {}, uint32_t(Op::s_denorm_mode), mode.bits >> 4);
}

nir::Value to_half_towards_zero(nir::Builder& b, Value source) {
    return b.u2u(machine_alu(b, Op::v_cvt_pkrtz_f16_f32, source, b.u32(0)), 16);
}

// The midpoint of two halves is exact as a float.
nir::Value to_nearest_half(nir::Builder& b, Value source) {
    b.alu_flags |= nir::flag::exact;
    const Value below = to_half_towards_zero(b, source), above = b.iadd(below, b.constant(1, 16));
    const Value lower = b.fabs(b.f2f(below, 32)), next = b.fabs(b.f2f(above, 32));
    const Value sum = b.fadd(lower, b.fmin(next, b.f32(65536))), middle = b.fmul(sum, b.f32(0.5F));
    const Value magnitude = b.fabs(source), last_bit = b.iand(below, b.constant(1, 16));
    const Value is_odd = b.ine(last_bit, b.constant(0, 16)), breaks_tie = b.iand(is_odd, b.feq(magnitude, middle));
    return b.bcsel(b.ior(b.flt(middle, magnitude), breaks_tie), above, below);
}

Value under_float_controls(nir::Builder& b, const FloatControls& controls, nir::Op op, Value x, unsigned result_bits) {
    using enum nir::Op;
    const unsigned bits = b.bit_size(x);
    const bool truncates = float_mode_for(controls).rounding(Type::F16) == FloatMode::TowardZero;
    switch (op) {
    case f2f: return truncates && bits == 32 && result_bits == 16 ? to_half_towards_zero(b, x) : Value();
    case fquantize16: return truncates ? b.fquantize16(b.f2f(to_nearest_half(b, x), 32)) : Value();
    case frcp:
    case frsq:
    case fsqrt:
    case flog2: return (controls.keeps_denormals & bits) == 32 ? on_denormals(b, op, x) : Value();
    // These only change a bit, so it takes a product to flush their result.
    case fneg:
    case fabs: {
        if ((controls.flushes_denormals & bits) == 0)
            return {};
        const Value changed = b.alu(op, x);
        return b.fmul(changed, b.float_constant(1, bits));
    }
    default: return {};
    }
}

void lower_float_controls(nir::Shader& shader) {
    using enum nir::Op;
    const FloatControls controls = shader.interface.float_controls;
    if ((controls.keeps_denormals | controls.flushes_denormals | controls.rounds_to_zero) == 0)
        return;
    nir::lower_instructions(shader, {f2f, fquantize16, frcp, frsq, fsqrt, flog2, fneg, fabs},
                            [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
                                const Value result =
                                    under_float_controls(b, controls, instr.op, sources[0], instr.bit_size);
                                return result ? std::optional(result) : std::nullopt;
                            });
}

} // namespace tepui::rdna
