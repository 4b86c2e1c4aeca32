#include "compiler/spirv/trigonometry.h"

#include <utility>

namespace tepui::spirv {
namespace {

using nir::Value;

constexpr float pi = 3.14159265F;

// The coefficients come highest first.
Value polynomial(nir::Builder& b, Value x, std::initializer_list<float> coefficients) {
    Value sum;
    for (const float coefficient : coefficients)
        sum = sum ? b.fadd(b.fmul(sum, x), b.f32(coefficient)) : b.f32(coefficient);
    return sum;
}

// For 0 <= t <= 1.
Value atan_of_ratio(nir::Builder& b, Value t) {
    return b.fmul(t,
                  polynomial(b, b.fmul(t, t), {0.023866484F, -0.091932451F, 0.18521928F, -0.33170161F, 0.99997007F}));
}

Value negate_if_negative(nir::Builder& b, Value value, Value sign) {
    const Value is_negative = b.flt(sign, b.f32(0));
    return b.bcsel(is_negative, b.fneg(value), value);
}

// What `angle` lacks of `whole` where the condition holds, and otherwise the angle itself.
Value complement_if(nir::Builder& b, Value condition, float whole, Value angle) {
    return b.bcsel(condition, b.fsub(b.f32(whole), angle), angle);
}

} // namespace

Value build_asin(nir::Builder& b, Value x) {
    const Value magnitude = b.fabs(x);
    const Value factor = polynomial(b, magnitude, {-0.027325913F, 0.083660428F, -0.2144184F, pi / 2});
    const Value angle = b.fsub(b.f32(pi / 2), b.fmul(b.fsqrt(b.fsub(b.f32(1), magnitude)), factor));
    // The subtraction leaves no correct digits near 0, where asin(x) is x.
    const Value is_tiny = b.flt(magnitude, b.f32(0x1p-6F));
    return b.bcsel(is_tiny, x, negate_if_negative(b, angle, x));
}

Value build_acos(nir::Builder& b, Value x) {
    const Value magnitude = b.fabs(x);
    const Value factor = polynomial(b, magnitude, {-0.01861625F, 0.074093743F, -0.21205316F, 1.5707255F});
    const Value angle = b.fmul(b.fsqrt(b.fsub(b.f32(1), magnitude)), factor);
    return complement_if(b, b.flt(x, b.f32(0)), pi, angle);
}

Value build_atan(nir::Builder& b, Value x) {
    const Value magnitude = b.fabs(x);
    const Value angle = atan_of_ratio(b, b.fmin(magnitude, b.frcp(magnitude)));
    return negate_if_negative(b, complement_if(b, b.flt(b.f32(1), magnitude), pi / 2, angle), x);
}

Value build_atan2(nir::Builder& b, Value y, Value x) {
    const Value rise = b.fabs(y), run = b.fabs(x);
    // The reciprocal of a huge number is a denormal, which chips flush to zero. Its square root is not, so the division
    // takes two steps, which are exact so that no rule merges them again.
    const Value smaller = b.fmin(rise, run), root = b.frsq(b.fmax(rise, run));
    const uint8_t outer_flags = std::exchange(b.alu_flags, uint8_t(b.alu_flags | nir::flag::exact));
    const Value ratio = b.fmul(b.fmul(smaller, root), root);
    b.alu_flags = outer_flags;
    // The clamp turns the NaNs of 0 / 0 and infinity / infinity into an angle.
    Value angle = atan_of_ratio(b, b.fsat(ratio));
    angle = complement_if(b, b.flt(run, rise), pi / 2, angle);
    angle = complement_if(b, b.flt(x, b.f32(0)), pi, angle);
    return negate_if_negative(b, angle, y);
}

} // namespace tepui::spirv
