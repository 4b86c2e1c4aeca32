#include "compiler/nir/optimization/rule_matcher.h"

#include <algorithm>
#include <cmath>

#include "compiler/nir/form/evaluate.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

template <typename Test>
bool each_constant(const Code& code, Value value, Test test) {
    for (unsigned i = 0; i < value.components(); ++i) {
        const std::optional<uint64_t> pattern = code.constant(value, i);
        if (!pattern || !test(*pattern))
            return false;
    }
    return true;
}

} // namespace

Value RuleMatcher::source(Value value, unsigned i) const {
    const Instr& instr = shader_.def(value);
    const Value operand = shader_.source(instr, i);
    if (instr.components == 1 && value.components() == 1)
        return operand;
    const Value swizzled = operand.swizzled_like(value);
    return swizzled.components() == 1 ? shader_.scalar(swizzled) : swizzled;
}

bool RuleMatcher::is_constant_vec(Value value) const {
    return each_constant(shader_, value, [](uint64_t) { return true; });
}

bool RuleMatcher::equals_int(Value value, int64_t number) const {
    const uint64_t wanted = uint64_t(number) & low_mask(bits(value));
    return each_constant(shader_, value, [&](uint64_t pattern) { return pattern == wanted; });
}

bool RuleMatcher::equals_float(Value value, double number, bool ignore_zero_sign) const {
    const unsigned size = bits(value);
    return size >= 16 && each_constant(shader_, value, [&](uint64_t pattern) {
               const auto found = float_from_bits<double>(pattern, size);
               return found == number && (ignore_zero_sign || std::signbit(found) == std::signbit(number));
           });
}

uint32_t RuleMatcher::u32(Value value) const {
    return uint32_t(shader_.constant(value).value_or(0));
}

bool RuleMatcher::is_splat(Value value) const {
    return each_constant(shader_, value, [&](uint64_t pattern) { return pattern == shader_.constant(value); });
}

bool RuleMatcher::is_power_of_two(Value value) const {
    return each_constant(shader_, value, [](uint64_t pattern) { return std::has_single_bit(pattern); });
}

bool RuleMatcher::is_positive(Value value) const {
    return is_between(value, 1, low_mask(bits(value) - 1));
}

bool RuleMatcher::is_between(Value value, uint64_t low, uint64_t high) const {
    return each_constant(shader_, value, [&](uint64_t pattern) { return pattern >= low && pattern <= high; });
}

bool RuleMatcher::covers(Value value, uint64_t mask) const {
    return each_constant(shader_, value, [&](uint64_t pattern) { return (pattern & mask) == mask; });
}

bool RuleMatcher::is_moderate(Value value) const {
    const double limit = bits(value) == 16 ? 0x1p7 : 0x1p60;
    return each_constant(shader_, value, [&](uint64_t pattern) {
        const double magnitude = std::fabs(float_from_bits<double>(pattern, bits(value)));
        return magnitude <= limit && magnitude >= 1 / limit;
    });
}

unsigned RuleMatcher::shift_sum(Value first, Value second) const {
    const bool plain = is_splat(first) && is_splat(second) && u32(first) < 32 && u32(second) < 32;
    return plain ? u32(first) + u32(second) : 128;
}

RuleMatcher::FloatRange RuleMatcher::range_of(Value value, unsigned depth) const {
    constexpr unsigned most_depth = 3;
    const Instr& instr = shader_.def(value);
    if (instr.op == Op::fsat || instr.op == Op::b2f)
        return FloatRange::Unit;
    if (instr.op == Op::fabs || instr.op == Op::u2f)
        return FloatRange::NotNegative;
    // The other operations can give a NaN, which only an inexact rule may ignore.
    if (!may_be_inexact())
        return FloatRange::Any;
    const auto of_source = [&](unsigned i) {
        return depth < most_depth ? range_of(shader_.source(instr, i), depth + 1) : FloatRange::Any;
    };
    switch (instr.op) {
    case Op::constant:
        return instr.bit_size != 32 || instr.imm[0] >= as_bits(INFINITY) ? FloatRange::Any
               : instr.imm[0] > as_bits(1.0F)                            ? FloatRange::NotNegative
                                                                         : FloatRange::Unit;
    case Op::ffract: return FloatRange::Unit;
    case Op::fexp2:
    case Op::fsqrt:
    case Op::frsq:
    case Op::fpow: return FloatRange::NotNegative;
    case Op::frcp: return std::min(of_source(0), FloatRange::NotNegative);
    case Op::fmul:
        if (shader_.source(instr, 0) == shader_.source(instr, 1))
            return std::max(of_source(0), FloatRange::NotNegative);
        [[fallthrough]];
    case Op::fadd:
    case Op::fmin: {
        const FloatRange first = of_source(0);
        const FloatRange second = first == FloatRange::Any ? first : of_source(1);
        if (instr.op == Op::fmin)
            return second == FloatRange::Any ? second : std::max(first, second);
        return std::min({first, second, instr.op == Op::fadd ? FloatRange::NotNegative : FloatRange::Unit});
    }
    case Op::fmax: {
        const auto [low, high] = std::minmax({of_source(0), of_source(1)});
        return high == FloatRange::Any ? high : std::max(low, FloatRange::NotNegative);
    }
    default: return FloatRange::Any;
    }
}

bool RuleMatcher::is_whole(Value value) const {
    const Op op = shader_.def(value).op;
    return op == Op::ffloor || op == Op::fceil || op == Op::ftrunc || op == Op::fround_even || op == Op::i2f ||
           op == Op::u2f || op == Op::b2f;
}

Value RuleMatcher::build(Op op, std::array<Value, 4> sources, unsigned result_bits) const {
    return info(op).converts ? builder.convert(op, sources[0], result_bits)
                             : builder.alu(op, sources[0], sources[1], sources[2], sources[3]);
}

} // namespace tepui::nir
