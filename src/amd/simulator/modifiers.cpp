// What happens to a vector instruction's sources before its kernel, and to the result after it: the choice of a byte or
// a half (SDWA, op_sel), signs, 16-bit floats and their denormals, scaling, clamping and rounding.
#include <algorithm>
#include <cfenv>

#include "amd/simulator/halves.h"
#include "amd/simulator/vector_instr.h"

namespace tepui::rdna {
namespace {

// A byte, a half or all of a register.
struct Part {
    unsigned shift = 0, width = 32;

    static Part selected(unsigned select) {
        return select < Word0 ? Part{8 * select, 8} : select < Dword ? Part{16 * (select - Word0), 16} : Part{};
    }
    uint32_t mask() const { return uint32_t(low_mask(width)); }
};

// Every source modifier, as one formula without branches.
struct Extraction {
    uint32_t shift = 0, mask = ~0U, sign = 0, kept = ~0U, flipped = 0;

    uint32_t operator()(uint32_t x) const { return ((((x >> shift & mask) ^ sign) - sign) & kept) ^ flipped; }
};

bool is_half(Type type) {
    return type == Type::F16 || type == Type::F16x2;
}

// The third source of an opcode that reads its destination has the destination's type, and no modifiers.
Type type_of_source(const Step& step, unsigned index) {
    return index == 2 && step.op->has(OpFlag::ReadsDst) ? step.op->types[Dst]
                                                        : source_type(step.instr, Slot(Src0 + index));
}

// A dot product takes both halves at once, though op_sel still says where each comes from.
bool takes_both_halves(const Step& step, unsigned index) {
    const bool long_dot = is_vop3p(step.instr.encoding) && !step.op->has(OpFlag::Mixed);
    return index < 2 && !is_pair(step.op->types[Dst]) && (long_dot || is_pair(step.op->types[Src0]));
}

Extraction extraction_of(const Step& step, unsigned index, unsigned half, Type type) {
    const Instr& instr = step.instr;
    const auto bit = [index](unsigned bits) { return (bits >> index & 1) != 0; };
    Part part =
        is_sdwa(instr.encoding) && index < 2 ? Part::selected(index == 0 ? instr.src0_sel : instr.src1_sel) : Part{};
    bool is_signed = bit(instr.sext);
    const bool narrow = is_16_bit(type) || is_pair(type);
    if (narrow && part.width >= 16) {
        const bool selects = is_vop3p(instr.encoding) || !is_pair(type);
        const bool is_destination = index == 2 && step.op->has(OpFlag::ReadsDst);
        const bool high = selects ? bit(half != 0 ? instr.op_sel_hi : instr.op_sel >> is_destination) : half != 0;
        part = {high ? 16 : part.shift, 16};
        is_signed = type == Type::I16 || type == Type::I16x2;
    }
    // Packed opcodes have a second set of negations in place of absolute values.
    const uint32_t float_sign = narrow ? 0x8000 : sign_bit;
    const bool absolute = !is_pair(type) && bit(instr.abs);
    const bool negated = bit(is_pair(type) && half != 0 ? instr.abs : instr.neg);
    const uint32_t range = type == Type::B16 || is_half(type) ? 0xffff : ~0U;
    return {part.shift, part.mask(), is_signed ? 1U << (part.width - 1) : 0, range & ~(absolute ? float_sign : 0),
            negated ? float_sign : 0};
}

template <typename Change>
void change_lanes(Lanes& lanes, unsigned count, Change change) {
    fill_lanes(lanes, count, [change, from = lanes.data()](size_t i) { return change(from[i]); });
}

void finish_float(Lanes& result, unsigned count, const Instr& instr, Type type, FloatMode mode) {
    const uint32_t flushed = flushed_bits(mode, type, FloatMode::KeepResults);
    // Scaling does nothing where denormal results are kept, and never gives -0.
    if (instr.omod != 0 && flushed != 0)
        change_lanes(result, count, [scale = instr.omod == 3 ? 0.5F : 2.0F * instr.omod](uint32_t x) {
            return as_bits(as_float(flush_float(as_bits(as_float(x) * scale), ~sign_bit)) + 0.0F);
        });
    if (instr.clamp)
        change_lanes(result, count, [](uint32_t x) {
            return select_bits(as_float(x) > 0, select_bits(as_float(x) < 1, x, as_bits(1)), 0);
        });
    if (type == Type::F32)
        return;
    narrow_floats(result, result, count, mode.rounding(type));
    if (flushed != 0)
        change_lanes(result, count, [flushed](uint32_t x) { return flush_half(x, flushed); });
}

} // namespace

bool has_source_modifiers(const Step& step, unsigned index) {
    const Instr& instr = step.instr;
    const Type type = type_of_source(step, index);
    const bool signs = ((instr.neg | instr.abs) >> index & 1) != 0;
    if (takes_both_halves(step, index))
        return signs || (index == 0 && (is_dpp(instr.encoding) || is_dpp8(instr.encoding))) ||
               (is_vop3p(instr.encoding) && ((instr.op_sel | ~instr.op_sel_hi) >> index & 1) != 0);
    return signs || is_16_bit(type) || is_pair(type) || (index < 2 && is_sdwa(instr.encoding)) ||
           (index == 0 && (is_dpp(instr.encoding) || is_dpp8(instr.encoding)));
}

bool has_result_modifiers(const Step& step) {
    const Instr& instr = step.instr;
    const Type type = step.op->types[Dst];
    return is_16_bit(type) || is_pair(type) || (is_float(type) && (instr.clamp || instr.omod != 0)) ||
           (is_sdwa(instr.encoding) && instr.dst_sel != Dword);
}

const Lanes& VectorInstr::modified_source(unsigned index, LaneMask needed, unsigned half) {
    const Instr& instr = step.instr;
    const Type type = type_of_source(step, index);
    Lanes& out = buffers[index];
    runtime::vectorized([&] {
        const bool moved = index == 0 && (is_dpp(instr.encoding) || is_dpp8(instr.encoding));
        const uint32_t* from = (moved ? dpp_source() : raw(index, needed)).data();
        if (takes_both_halves(step, index)) {
            const Type pair = is_half(type) ? Type::F16x2 : Type::B16x2;
            const Extraction low = extraction_of(step, index, 0, pair), high = extraction_of(step, index, 1, pair);
            return fill_lanes(out, count, [=](size_t i) { return low(from[i]) | high(from[i]) << 16; });
        }
        const Extraction extract = extraction_of(step, index, half, type);
        fill_lanes(out, count, [=](size_t i) { return extract(from[i]); });
        // A test of a float's class takes its bits as they are, and a pack keeps those of a NaN.
        if (!is_half(type) || (step.op->encoding == Encoding::Vopc && step.op->condition == 0))
            return;
        if (const uint32_t flushed = flushed_bits(wave.float_mode(), type, FloatMode::KeepInputs); flushed != 0)
            change_lanes(out, count, [flushed](uint32_t x) { return flush_half(x, flushed); });
        if (instr.op != Op::v_pack_b32_f16)
            widen_halves(out, out, count);
    });
    return out;
}

void VectorInstr::finish_result() {
    const Type type = step.op->types[Dst];
    runtime::vectorized([&] {
        if (is_float(type))
            finish_float(result, count, step.instr, type, wave.float_mode());
        else if (step.instr.clamp && (type == Type::B16 || type == Type::B16x2))
            change_lanes(result, count, [](uint32_t x) { return std::min(x, 0xffffU); });
        else if (step.instr.clamp && (type == Type::I16 || type == Type::I16x2))
            change_lanes(result, count, [](uint32_t x) { return uint32_t(std::clamp(int32_t(x), -0x8000, 0x7fff)); });
    });
}

// A register counts as defined once any part of it is.
void VectorInstr::place_result() {
    const Instr& instr = step.instr;
    const bool narrow = is_16_bit(step.op->types[Dst]);
    const bool sdwa = is_sdwa(instr.encoding);
    const bool high = instr.op == Op::v_fma_mixhi_f16 || (instr.op_sel & 8) != 0;
    // A 16-bit result without SDWA keeps the other half.
    const Part part = sdwa ? Part::selected(instr.dst_sel) : narrow ? Part::selected(high ? Word1 : Word0) : Part{};
    const unsigned unused = sdwa ? instr.dst_unused : unsigned{UnusedPreserve};
    if (part.width == 32 && !narrow)
        return;
    const uint32_t mask = narrow ? part.mask() & 0xffff : part.mask();
    const uint32_t sign = unused == UnusedSext ? mask / 2 + 1 : 0,
                   kept = unused == UnusedPreserve ? ~(mask << part.shift) : 0;
    const uint32_t* old = wave.lanes_in_flight(instr.reg[Dst]).data();
    runtime::vectorized([&] {
        fill_lanes(result, count, [=, from = result.data()](size_t i) {
            return (((from[i] & mask) ^ sign) - sign) << part.shift | (old[i] & kept);
        });
    });
}

// The special functions and the roundings to whole numbers do not follow the mode.
void RoundingScope::enter(FloatMode mode, const Step& step) {
    static constexpr int host_modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const Op op = step.instr.op;
    const Type type = step.op->types[Dst];
    entered_ = is_float(type) && mode.rounding(type) != FloatMode::NearestEven && step.op->unit != Unit::SlowValu &&
               op != Op::v_rndne_f16 && op != Op::v_rndne_f32 && op != Op::v_rndne_f64;
    if (entered_)
        std::fesetround(host_modes[mode.rounding(type)]);
}

void RoundingScope::leave() {
    std::fesetround(FE_TONEAREST);
}

} // namespace tepui::rdna
