// Categories 1 to 4. Sources are widened to 32 bits, the operation runs over all lanes, and the result is narrowed and
// written under the lane mask.
#include <algorithm>
#include <cmath>

#include "freedreno/simulator/wave.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::adreno {
namespace {

struct Sources {
    const uint32_t *a, *b, *c;
    unsigned width;
};

void map_words(const Sources& s, uint32_t* out, auto function) {
    for (unsigned lane = 0; lane < s.width; ++lane)
        out[lane] = uint32_t(function(s.a[lane], s.b[lane], s.c[lane]));
}

uint32_t flush_denormal(uint32_t bits) {
    return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits;
}

void map_floats(const Sources& s, uint32_t* out, auto function) {
    for (unsigned lane = 0; lane < s.width; ++lane)
        out[lane] = flush_denormal(as_bits(function(as_float(s.a[lane]), as_float(s.b[lane]), as_float(s.c[lane]))));
}

bool holds(Condition condition, auto a, auto b) {
    switch (condition) {
    case Condition::Lt: return a < b;
    case Condition::Le: return a <= b;
    case Condition::Gt: return a > b;
    case Condition::Ge: return a >= b;
    case Condition::Eq: return a == b;
    default: return a != b;
    }
}

uint32_t leading_zeros_or_minus_one(uint32_t value) {
    return value == 0 ? ~0U : std::countl_zero(value);
}

uint32_t product_s24(uint32_t a, uint32_t b) {
    return uint32_t(sign_extend(a, 24) * sign_extend(b, 24));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FLOATS(expression)                                                                                             \
    return map_floats(s, out, [&](float a, [[maybe_unused]] float b, [[maybe_unused]] float c) { return expression; })
#define WORDS(expression)                                                                                              \
    return map_words(s, out,                                                                                           \
                     [&](uint32_t a, [[maybe_unused]] uint32_t b, [[maybe_unused]] uint32_t c) { return expression; })
// NOLINTEND(bugprone-macro-parentheses)

// The operation itself, on sources that have been widened and have had their modifiers applied.
void compute(const Instruction& instruction, const Sources& s, uint32_t* out) {
    const uint32_t shift = instruction.a.half ? 15 : 31;
    switch (instruction.op) {
    case Op::AbsnegF:
    case Op::AbsnegS: WORDS(a);
    case Op::SignF: FLOATS(a > 0 ? 1.0F : a < 0 ? -1.0F : 0.0F);
    case Op::FloorF: FLOATS(std::floor(a));
    case Op::CeilF: FLOATS(std::ceil(a));
    case Op::RndneF: FLOATS(std::nearbyint(a));
    case Op::RndazF: FLOATS(std::round(a));
    case Op::TruncF: FLOATS(std::trunc(a));
    case Op::AddF: FLOATS(a + b);
    case Op::MulF: FLOATS(a * b);
    case Op::MinF: FLOATS(std::isnan(a) || b < a ? b : a);
    case Op::MaxF: FLOATS(std::isnan(a) || b > a ? b : a);
    case Op::MadF16:
    case Op::MadF32: FLOATS(a * b + c);
    case Op::Rcp: FLOATS(1 / a);
    case Op::Rsq:
    case Op::Hrsq: FLOATS(1 / std::sqrt(a));
    case Op::Log2:
    case Op::Hlog2: FLOATS(std::log2(a));
    case Op::Exp2:
    case Op::Hexp2: FLOATS(std::exp2(a));
    case Op::Sin: FLOATS(std::sin(a));
    case Op::Cos: FLOATS(std::cos(a));
    case Op::Sqrt: FLOATS(std::sqrt(a));
    case Op::CmpsF: WORDS(holds(instruction.condition, as_float(a), as_float(b)));
    case Op::CmpsU: WORDS(holds(instruction.condition, a, b));
    case Op::CmpsS: WORDS(holds(instruction.condition, int32_t(a), int32_t(b)));
    case Op::AddU:
    case Op::AddS: WORDS(a + b);
    case Op::SubU:
    case Op::SubS: WORDS(a - b);
    case Op::MinU: WORDS(std::min(a, b));
    case Op::MaxU: WORDS(std::max(a, b));
    case Op::MinS: WORDS(std::min(int32_t(a), int32_t(b)));
    case Op::MaxS: WORDS(std::max(int32_t(a), int32_t(b)));
    case Op::AndB: WORDS(a & b);
    case Op::OrB: WORDS(a | b);
    case Op::XorB: WORDS(a ^ b);
    case Op::NotB: WORDS(~a);
    case Op::BfrevB: WORDS(reverse_bits(a) >> (31 - shift));
    case Op::ClzB: WORDS(leading_zeros_or_minus_one(a));
    case Op::ClzS: WORDS(leading_zeros_or_minus_one(int32_t(a) < 0 ? ~a : a));
    case Op::CbitsB: WORDS(std::popcount(a & 0xffff));
    case Op::ShlB: WORDS(a << (b & shift));
    case Op::ShrB: WORDS(a >> (b & shift));
    case Op::AshrB: WORDS(int32_t(a) >> (b & shift));
    case Op::MulU24: WORDS((a & 0xffffff) * (b & 0xffffff));
    case Op::MulS24: WORDS(product_s24(a, b));
    case Op::MullU: WORDS((a & 0xffff) * (b & 0xffff));
    case Op::MadU16:
    case Op::MadU24: WORDS((a & 0xffffff) * (b & 0xffffff) + c);
    case Op::MadS16:
    case Op::MadS24: WORDS(product_s24(a, b) + c);
    case Op::MadshM16: WORDS(((a & 0xffff) * (b >> 16) << 16) + c);
    case Op::SelB16:
    case Op::SelB32: WORDS(b != 0 ? a : c);
    case Op::Shrm: WORDS(b >> (a & shift) & c);
    case Op::Shlm: WORDS(b << (a & shift) & c);
    case Op::Shrg: WORDS(b >> (a & shift) | c);
    case Op::Shlg: WORDS(b << (a & shift) | c);
    case Op::Andg: WORDS((a & b) | c);
    default: fail(ErrorKind::Fault, "the simulator does not model this instruction");
    }
}

#undef FLOATS
#undef WORDS

// `value` is exact. Rounds it to the nearest float or half, and then a step back if that was the wrong way.
uint32_t round_float(double value, bool half, Rounding rounding) {
    const uint32_t nearest = half ? float_to_half(float(value)) : as_bits(float(value));
    const double got = half ? half_to_float(uint16_t(nearest)) : as_float(nearest);
    if (rounding == Rounding::Even || got == value || std::isnan(value))
        return nearest;
    const bool away = rounding != Rounding::Zero && (rounding == Rounding::Up) == (value > 0);
    const bool went_away = std::fabs(got) > std::fabs(value);
    return away == went_away ? nearest : away ? nearest + 1 : nearest - 1;
}

// `bits` has been widened to 32.
uint32_t convert(const Instruction& move, uint32_t bits) {
    if (!is_float(move.source_type) && !is_float(move.type))
        return move.source_type == Type::U8 ? uint32_t(int8_t(bits)) : move.type == Type::U8 ? bits & 255 : bits;
    double value = is_float(move.source_type)    ? double(as_float(bits))
                   : is_signed(move.source_type) ? double(int32_t(bits))
                                                 : double(bits);
    if (is_float(move.type))
        return round_float(value, is_half(move.type), move.rounding);
    value = move.rounding == Rounding::Zero   ? std::trunc(value)
            : move.rounding == Rounding::Even ? std::nearbyint(value)
            : move.rounding == Rounding::Up   ? std::ceil(value)
                                              : std::floor(value);
    const double span = is_half(move.type) ? 0x1p16 : 0x1p32;
    const double lowest = is_signed(move.type) ? -span / 2 : 0;
    return std::isnan(value) ? 0 : uint32_t(int64_t(std::clamp(value, lowest, lowest + span - 1)));
}

} // namespace

// r<a0.x + N> or c<a0.x + N>. Each lane has its own a0.x, so the hazards are known only now.
Wave::Lanes Wave::read_relative(const Operand& operand, int32_t offset, Row& buffer) {
    LaneMask is_defined = 0;
    for_each_lane(executing(), [&](unsigned lane) {
        const int32_t number = int16_t(need(register_operand(a0), 0, lane, "the address")) + offset;
        if (operand.is_const()) {
            // Past the loaded constants lies stale data, which a shader may read as long as it does no harm.
            buffer[lane] =
                uint32_t(number) < const_words && shader_->const_defined[number] ? shader_->consts[number] : 0;
            is_defined |= LaneMask{1} << lane;
            return;
        }
        check_number(number < lane_registers ? number : -1, operand.half);
        const RegisterUse where{uint8_t(number), operand.half, 0};
        scoreboard_.check_read(where, LaneMask{1} << lane, true);
        buffer[lane] = load(where, lane);
        is_defined |= defined(where) & LaneMask{1} << lane;
    });
    return {buffer.data(), is_defined};
}

// `buffer` is used unless the operand is a full register, which is returned in place.
Wave::Lanes Wave::read(const Operand& operand, unsigned repetition, Widen widen, Row& buffer) {
    const int32_t number = operand.value + int32_t(operand.advance ? repetition : 0);
    Lanes lanes{buffer.data(), ~LaneMask{0}};
    if (operand.kind == Operand::Register) {
        check_number(number, operand.half);
        const RegisterUse where{uint8_t(number), operand.half, 0};
        lanes.defined = defined(where);
        if (!operand.half)
            return {registers_[number].data(), lanes.defined};
        for (unsigned lane = 0; lane < width_; ++lane)
            buffer[lane] = load(where, lane);
    } else if (operand.is_relative()) {
        lanes = read_relative(operand, number, buffer);
    } else if (operand.kind == Operand::Const) {
        if (number >= const_words || !shader_->const_defined[number])
            lanes.defined = 0;
        std::fill_n(buffer.begin(), width_, shader_->consts[number % const_words]);
    } else if (operand.kind == Operand::TableFloat) {
        std::fill_n(buffer.begin(), width_, as_bits(float_table[operand.value]));
    } else {
        std::fill_n(buffer.begin(), width_, uint32_t(number));
    }
    // A float operation on halves finds a 32-bit float in the constant file.
    const bool demotes = operand.is_const() || operand.kind == Operand::TableFloat;
    for (unsigned lane = 0; lane < width_ && operand.half; ++lane) {
        const auto low =
            demotes && widen == Widen::Float ? float_to_half(as_float(buffer[lane])) : uint16_t(buffer[lane]);
        buffer[lane] = widen == Widen::Float  ? as_bits(half_to_float(low))
                       : widen == Widen::Sign ? uint32_t(int16_t(low))
                                              : low;
    }
    return lanes;
}

// read(), followed by the (neg) and (abs) modifiers, whose meaning depends on the type of the op.
Wave::Lanes Wave::read_source(const Instruction& instruction, const Operand& operand, unsigned repetition,
                              Row& buffer) {
    if (operand.kind == Operand::None)
        return {registers_[0].data(), ~LaneMask{0}};
    const OpInfo& op = info(instruction.op);
    const Lanes lanes = read(operand, repetition,
                             op.is_float    ? Widen::Float
                             : op.is_signed ? Widen::Sign
                                            : Widen::Zero,
                             buffer);
    if (!operand.negate && !operand.absolute)
        return lanes;
    const uint32_t keep = operand.absolute ? 0x7fffffff : ~0U;
    const uint32_t flip = operand.negate ? 0x80000000 : 0;
    for (unsigned lane = 0; lane < width_; ++lane) {
        const uint32_t value = lanes.values[lane];
        const uint32_t magnitude = operand.absolute && int32_t(value) < 0 ? 0 - value : value;
        buffer[lane] = op.is_float      ? (value & keep) ^ flip
                       : op.is_bitwise  ? ~value
                       : operand.negate ? 0 - magnitude
                                        : magnitude;
    }
    return {buffer.data(), lanes.defined};
}

void Wave::write(const Operand& dst, unsigned repetition, const Row& values, LaneMask is_defined) {
    const LaneMask lanes = executing();
    const RegisterUse where = nth_register(dst, repetition);
    if (dst.kind == Operand::Register && dst.value + repetition >= no_register)
        return;
    if (dst.kind == Operand::Register && !dst.half && !where.is_shared()) {
        Row& row = registers_[where.number];
        if (lanes == first_lanes(width_))
            std::copy_n(values.begin(), width_, row.begin());
        else
            for_each_lane(lanes, [&](unsigned lane) { row[lane] = values[lane]; });
        for (const unsigned unit : {where.first_unit(), where.first_unit() + 1})
            defined_[unit] = (defined_[unit] & ~lanes) | (is_defined & lanes);
        return;
    }
    for_each_lane(lanes, [&](unsigned lane) {
        RegisterUse place = where;
        if (dst.is_relative()) {
            const int32_t number = int16_t(need(register_operand(a0), 0, lane, "the address")) + where.number;
            check_number(number < lane_registers ? number : -1, dst.half);
            place = {uint8_t(number), dst.half, uint8_t(repetition)};
            scoreboard_.check_write(place, LaneMask{1} << lane);
            scoreboard_.note_alu_write(place, LaneMask{1} << lane);
        }
        store(place, lane, values[lane], (is_defined >> lane & 1) != 0);
    });
}

void Wave::execute_move(const Instruction& instruction, unsigned repetition) {
    Row buffer;
    Row result;
    if (instruction.op == Op::Movmsk) {
        result.fill(uint32_t(executing() >> 32 * repetition));
        return write(instruction.dst, repetition, result, ~LaneMask{0});
    }
    const Type from = instruction.source_type;
    const bool keeps_bits = from == instruction.type && !(from == Type::F16 && instruction.a.is_const());
    const Widen widen = keeps_bits        ? Widen::Zero
                        : is_float(from)  ? Widen::Float
                        : is_signed(from) ? Widen::Sign
                                          : Widen::Zero;
    const Lanes source = read(instruction.a, instruction.a.kind == Operand::Immediate ? 0 : repetition, widen, buffer);
    for (unsigned lane = 0; lane < width_; ++lane)
        result[lane] = keeps_bits ? source.values[lane] : convert(instruction, source.values[lane]);
    const std::array<LaneMask, 2> halves = defined_halves(instruction.a, repetition);
    write(instruction.dst, repetition, result, source.defined);
    if (keeps_bits && !instruction.dst.half)
        carry_halves(instruction.dst, repetition, halves);
}

// A plain move of a full register carries its halves along, also if only one of them is defined.
void Wave::carry_halves(const Operand& dst, unsigned repetition, const std::array<LaneMask, 2>& halves) {
    const RegisterUse where = nth_register(dst, repetition);
    for (unsigned i = 0; i < 2 && dst.kind == Operand::Register && where.number < lane_registers; ++i)
        defined_[where.first_unit() + i] |= halves[i] & executing();
}

std::array<LaneMask, 2> Wave::defined_halves(const Operand& source, unsigned repetition) const {
    if (source.kind != Operand::Register || source.half)
        return {};
    const unsigned unit = nth_register(source, source.advance ? repetition : 0).first_unit();
    return {defined_[unit], defined_[unit + 1]};
}

void Wave::execute_swap(const Instruction& instruction) {
    if (instruction.type != instruction.source_type)
        fail(ErrorKind::Fault, "the simulator does not model a swz that converts");
    const std::array halves = {defined_halves(instruction.a, 0), defined_halves(instruction.b, 0)};
    std::array<Row, 2> values;
    std::array<LaneMask, 2> is_defined{};
    for (unsigned i = 0; i < 2; ++i) {
        Row buffer;
        const Lanes source = read(i == 0 ? instruction.a : instruction.b, 0, Widen::Zero, buffer);
        std::copy_n(source.values, width_, values[i].begin());
        is_defined[i] = source.defined;
    }
    for (unsigned i = 0; i < 2; ++i) {
        write(i == 0 ? instruction.dst : instruction.c, 0, values[i], is_defined[i]);
        carry_halves(i == 0 ? instruction.dst : instruction.c, 0, halves[i]);
    }
}

// bary.f and flat.b. Returns the lanes in which the result is defined.
LaneMask Wave::read_varying(const Instruction& instruction, unsigned repetition, Row& result) {
    const uint32_t word = instruction.a.value + (instruction.a.advance ? repetition : 0);
    if (varyings_released_)
        fail(ErrorKind::Fault, "the varyings were released by (ei)");
    if (instruction.dst.is_register(no_register))
        return 0;
    if (varyings == nullptr || instruction.a.kind != Operand::Immediate || word >= varyings->varyings[0].size())
        fail(ErrorKind::Fault, "there is no such varying");
    if (instruction.op == Op::FlatB) {
        result.fill(varyings->flat(word));
        return ~LaneMask{0};
    }
    const RegisterUse i = nth_register(instruction.b, 0);
    const RegisterUse j = nth_register(instruction.b, 1);
    for (unsigned lane = 0; lane < width_; ++lane)
        result[lane] = as_bits(varyings->interpolate(word, {as_float(load(i, lane)), as_float(load(j, lane))}));
    return defined(i) & defined(j);
}

void Wave::execute_arithmetic(const Instruction& instruction, unsigned repetition) {
    const OpInfo& op = info(instruction.op);
    std::array<Row, 3> buffers;
    Row result;
    LaneMask is_defined = 0;
    if (op.is_varying) {
        is_defined = read_varying(instruction, repetition, result);
    } else {
        const Lanes a = read_source(instruction, instruction.a, repetition, buffers[0]);
        const Lanes b = read_source(instruction, instruction.b, repetition, buffers[1]);
        const Lanes c = read_source(instruction, instruction.c, repetition, buffers[2]);
        compute(instruction, {a.values, b.values, c.values, width_}, result.data());
        is_defined = a.defined & b.defined & c.defined;
        // A select is defined if its condition and the source that it picks are.
        if ((instruction.op == Op::SelB16 || instruction.op == Op::SelB32) && (executing() & ~is_defined) != 0)
            for (unsigned lane = 0; lane < width_; ++lane)
                is_defined |= b.defined & (b.values[lane] != 0 ? a : c).defined & LaneMask{1} << lane;
    }
    const bool float_result = op.is_float && !op.is_compare;
    if (instruction.sat && !float_result)
        fail(ErrorKind::Fault, "the simulator does not model (sat) on integers");
    const bool narrow = instruction.a.half || (instruction.dst.half && float_result);
    for (unsigned lane = 0; lane < width_ && (narrow || instruction.sat); ++lane) {
        uint32_t& value = result[lane];
        if (instruction.sat)
            value = as_float(value) > 0 ? as_bits(std::min(as_float(value), 1.0F)) : 0;
        if (narrow && float_result) {
            // Half arithmetic rounds to nearest, but a conversion on the way out does not.
            const uint16_t half = (instruction.a.half ? float_to_half : float_to_half_toward_zero)(as_float(value));
            value = instruction.dst.half ? half : as_bits(half_to_float(half));
        } else if (narrow) {
            value = op.is_signed && !op.is_bitwise ? uint32_t(int16_t(value)) : uint16_t(value);
        }
    }
    write(instruction.dst, repetition, result, is_defined);
}

} // namespace tepui::adreno
