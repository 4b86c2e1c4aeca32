// Runs a vector ALU instruction, apart from the arithmetic itself (vector_ops.cpp). It reads the sources through DPP,
// SDWA and their modifiers, tracks which lanes are undefined, applies the output modifiers, and writes the active
// lanes.
#include <cmath>
#include <utility>

#include "amd/simulator/vector_ops.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

constexpr uint32_t sign_bit = 0x80000000;

constexpr uint32_t flush_denormal(uint32_t bits) {
    return (bits & 0x7f800000) != 0 ? bits : bits & sign_bit;
}

// The lane that DPP reads, or -1 if that lies outside the row.
int dpp_source_lane(unsigned control, unsigned lane) {
    const unsigned row = lane & ~15U, at = lane & 15, n = control & 15;
    if (control < DppRowShl)
        return (lane & ~3U) | (control >> 2 * (lane & 3) & 3);
    switch (control & ~15U) {
    case DppRowShl: return at + n < 16 ? int(lane + n) : -1;
    case DppRowShr: return at >= n ? int(lane - n) : -1;
    case DppRowRor: return row | ((at - n) & 15);
    case DppRowShare: return row | n;
    case DppRowXmask: return lane ^ n;
    default: return lane ^ (control == DppRowMirror ? 15 : 7);
    }
}

struct SdwaField {
    unsigned shift, width;
    explicit SdwaField(unsigned select)
        : shift(select < Word0    ? 8 * select
                : select == Word1 ? 16
                                  : 0),
          width(select < Word0   ? 8
                : select < Dword ? 16
                                 : 32) {}
};

class VectorInstr {
public:
    VectorInstr(Wave& wave, const Step& step)
        : wave_(wave), step_(step), instr_(step.instr), op_(*step.op),
          lanes_(op_.has(OpFlag::IgnoresExec) ? 0 : wave.active()), count_(std::bit_width(lanes_)) {}

    void execute() {
        switch (instr_.op) {
        case Op::v_cndmask_b32: return select();
        case Op::v_readfirstlane_b32:
        case Op::v_readlane_b32: return read_lane();
        case Op::v_writelane_b32: return write_lane();
        case Op::v_swap_b32: return swap();
        case Op::v_permlane16_b32:
        case Op::v_permlanex16_b32: return permute_rows();
        case Op::v_interp_p1_f32:
        case Op::v_interp_p2_f32:
        case Op::v_interp_mov_f32: return interpolate();
        default: break;
        }
        if (step_.sizes[Src1] == 2 || step_.sizes[Sdst] != 0)
            return wide_arithmetic();
        if (op_.encoding == Encoding::Vopc)
            return compare();
        if (op_.types[Dst] == Type::F16x2)
            return packed();
        compute(0);
        finish_float();
        write_result();
    }

private:
    // One dword of a source, before modifiers.
    const Lanes& raw(Slot slot, Type type, Lanes& buffer, unsigned dword = 0) {
        const Reg reg = instr_.reg[slot];
        if (is_vgpr(reg)) {
            undefined_ |= wave_.undefined_lanes(reg + dword);
            return wave_.read_lanes(reg + dword, lanes_);
        }
        const Scalar value = wave_.read(reg, step_.sizes[slot], instr_, type);
        undefined_ |= value.undefined != 0 ? ~LaneMask{0} : 0;
        fill_lanes(buffer, count_, [bits = uint32_t(value.bits >> 32 * dword)](size_t) { return bits; });
        return buffer;
    }

    // Reads Src0 across lanes. A lane with no valid source reads 0 if `bound`, and is otherwise switched off.
    template <typename SourceLane>
    const Lanes& gather(Lanes& buffer, bool fetch_inactive, bool bound, SourceLane source_lane) {
        const Reg reg = instr_.reg[Src0];
        const LaneMask readable = fetch_inactive ? wave_.all_lanes() : wave_.active();
        const LaneMask undefined = wave_.undefined_lanes(reg);
        const Lanes& values = wave_.read_lanes(reg, 0);
        LaneMask touched = 0;
        buffer.fill(0);
        for_each_bit(lanes_, [&](unsigned lane) {
            if (const int from = source_lane(lane); from >= 0 && (readable >> from & 1)) {
                buffer[lane] = values[from];
                undefined_ |= (undefined >> from & 1) << lane;
                touched |= LaneMask{1} << from;
            } else if (!bound) {
                lanes_ &= ~(LaneMask{1} << lane);
            }
        });
        wave_.read_lanes(reg, touched);
        return buffer;
    }

    const Lanes& dpp_source(Lanes& buffer) {
        for (unsigned lane = 0; lane < count_; ++lane)
            if (!(instr_.row_mask >> lane / 16 & instr_.bank_mask >> lane / 4 % 4 & 1))
                lanes_ &= ~(LaneMask{1} << lane);
        return gather(buffer, instr_.fi, instr_.bound_ctrl,
                      [&](unsigned lane) { return dpp_source_lane(instr_.imm, lane); });
    }

    // A source with its modifiers applied; 16-bit floats are widened unless `keep_bits`. `half` is for packed ones.
    const Lanes& source(unsigned index, unsigned half = 0, bool keep_bits = false) {
        const auto slot = Slot(Src0 + index);
        Lanes& buffer = buffers_[index];
        Type type = op_.types[slot];
        if (op_.has(OpFlag::Mixed) && (instr_.op_sel_hi >> index & 1))
            type = Type::F16;
        const Lanes* values = index == 0 && is_dpp(instr_.encoding) ? &dpp_source(buffer) : &raw(slot, type, buffer);
        auto transform = [&](auto function) {
            fill_lanes(buffer, count_, [function, from = values->data()](size_t i) { return function(from[i]); });
            values = &buffer;
        };
        if (is_sdwa(instr_.encoding) && index < 2) {
            const SdwaField field(index == 0 ? instr_.src0_sel : instr_.src1_sel);
            transform([field, sign = instr_.sext >> index & 1](uint32_t x) {
                return sign ? uint32_t(sign_extend(x >> field.shift, field.width))
                            : get_field(x, field.shift, field.width);
            });
        }
        const bool is_half = type == Type::F16 || type == Type::F16x2;
        if (is_half && ((half ? instr_.op_sel_hi : instr_.op_sel) >> index & 1))
            transform([](uint32_t x) { return x >> 16; });
        if (is_half && !keep_bits)
            transform([](uint32_t x) { return as_bits(half_to_float(x)); });
        if (type == Type::F32 && !keep_bits && wave_.config().flush_f32_denormals)
            transform([](uint32_t x) { return flush_denormal(x); });
        const bool pair = type == Type::F16x2;
        const uint32_t sign = is_half && keep_bits ? 0x8000 : sign_bit;
        const uint32_t clear = !pair && (instr_.abs >> index & 1) ? sign : 0;
        const uint32_t flip = (pair && half ? instr_.abs : instr_.neg) >> index & 1 ? sign : 0;
        if ((clear | flip) != 0)
            transform([=](uint32_t x) { return (x & ~clear) ^ flip; });
        return *values;
    }

    void compute(unsigned half) {
        LaneSources sources;
        sources.fill(&source(0, half));
        for (unsigned i = 1; i < 3; ++i)
            if (step_.sizes[Src0 + i] != 0)
                sources[i] = &source(i, half);
        if (op_.has(OpFlag::ReadsDst))
            sources[2] = &raw(Dst, Type::F32, buffers_[2]);
        compute_lanes(instr_.op, sources, result_, count_);
    }

    template <typename Function>
    void change_result(Function function) {
        fill_lanes(result_, count_, [function, from = result_.data()](size_t i) { return function(from[i]); });
    }

    // Applies the output modifiers, and then rounds to 16 bits or flushes denormals.
    void finish_float() {
        const Type type = op_.types[Dst];
        if (type != Type::F32 && type != Type::F16 && type != Type::F16x2) {
            if (instr_.clamp || instr_.omod)
                fail(ErrorKind::Fault, "the simulator does not model output modifiers on integers");
            return;
        }
        const ProgramConfig& config = wave_.config();
        // Output modifiers do nothing where denormals are kept, as they always are for 16-bit floats.
        if (instr_.omod != 0 && type == Type::F32 && config.flush_f32_denormals)
            change_result([scale = instr_.omod == 3 ? 0.5F : 2.0F * instr_.omod](uint32_t x) {
                return as_bits(as_float(x) * scale + 0.0F);
            });
        if (instr_.clamp)
            change_result([](uint32_t x) { return as_bits(as_float(x) > 0 ? std::min(as_float(x), 1.0F) : 0.0F); });
        if (type != Type::F32)
            change_result([narrow = config.round_f16_to_zero ? float_to_half_toward_zero : float_to_half](uint32_t x) {
                return uint32_t{narrow(as_float(x))};
            });
        else if (config.flush_f32_denormals)
            change_result([](uint32_t x) { return flush_denormal(x); });
    }

    // Puts the result into its part of the register. A register counts as defined once any part of it is.
    void place_result() {
        const bool sdwa = is_sdwa(instr_.encoding) && instr_.dst_sel != Dword;
        const bool high = instr_.op == Op::v_fma_mixhi_f16 || (instr_.op_sel & 8) != 0;
        const SdwaField field(sdwa ? SdwaSelect(instr_.dst_sel) : high ? Word1 : Word0);
        const unsigned unused = sdwa ? instr_.dst_unused : unsigned{UnusedPreserve};
        const Lanes& old = wave_.read_lanes(instr_.reg[Dst], lanes_);
        const auto mask = uint32_t(low_mask(field.width) << field.shift);
        fill_lanes(result_, count_, [&](size_t i) {
            const auto placed = uint32_t(sign_extend(result_[i], field.width) << field.shift);
            return unused == UnusedSext ? placed : (placed & mask) | (unused == UnusedPreserve ? old[i] & ~mask : 0);
        });
    }

    void write_result() {
        if (op_.types[Dst] == Type::F16 || (is_sdwa(instr_.encoding) && instr_.dst_sel != Dword))
            place_result();
        store(instr_.reg[Dst], result_, undefined_);
    }

    void store(Reg reg, const Lanes& values, LaneMask undefined) {
        Lanes& out = wave_.write_lanes(reg, lanes_, undefined);
        if (lanes_ == low_mask(count_))
            std::memcpy(out.data(), values.data(), 4 * count_);
        else
            for_each_bit(lanes_, [&](unsigned lane) { out[lane] = values[lane]; });
    }

    void write_mask(Reg reg, LaneMask bits) {
        wave_.write(reg, wave_.size() / 32, {bits & lanes_, undefined_ & lanes_});
    }
    void write_comparison(LaneMask bits) { write_mask(op_.has(OpFlag::WritesExec) ? exec : instr_.reg[Dst], bits); }

    void packed() {
        compute(0);
        finish_float();
        const Lanes low = result_;
        compute(1);
        finish_float();
        fill_lanes(result_, count_, [&](size_t i) { return low[i] | result_[i] << 16; });
        write_result();
    }

    void compare() {
        const bool classifies = op_.condition == 0;
        const Lanes& a = source(0, 0, classifies);
        const Lanes& b = source(1);
        LaneMask bits = classifies ? 0 : compare_lanes(op_, a, b, count_);
        for (unsigned lane = 0; classifies && lane < count_; ++lane) {
            const unsigned kind =
                op_.types[Src0] == Type::F16 ? float_class(a[lane], 5, 10) : float_class(a[lane], 8, 23);
            bits |= LaneMask{b[lane] >> kind & 1} << lane;
        }
        write_comparison(bits);
    }

    // Only the chosen source has to be defined.
    void select() {
        const Scalar mask = wave_.read(instr_.reg[Src2], step_.sizes[Src2], instr_);
        const Lanes& no = source(0);
        const LaneMask undefined_no = std::exchange(undefined_, 0);
        const Lanes& yes = source(1);
        undefined_ = mask.undefined | (undefined_ & mask.bits) | (undefined_no & ~mask.bits);
        fill_lanes(result_, count_, [&](size_t i) { return mask.bits >> i & 1 ? yes[i] : no[i]; });
        write_result();
    }

    std::array<uint64_t, 64> wide_source(unsigned index) {
        std::array<uint64_t, 64> values{};
        const auto slot = Slot(Src0 + index);
        if (op_.types[slot] == Type::Mask) {
            const Scalar mask = wave_.read(instr_.reg[slot], step_.sizes[slot], instr_);
            undefined_ |= mask.undefined;
            for_each_bit(mask.bits, [&](unsigned lane) { values[lane] = 1; });
            return values;
        }
        for (unsigned dword = 0; dword < step_.sizes[slot]; ++dword) {
            const Lanes& part =
                step_.sizes[slot] == 1 ? source(index) : raw(slot, op_.types[slot], buffers_[index], dword);
            for (unsigned lane = 0; lane < count_; ++lane)
                values[lane] |= uint64_t{part[lane]} << 32 * dword;
        }
        return values;
    }

    // Gives the result, and sets `flag` to the carry or the outcome of a comparison.
    uint64_t wide_lane(uint64_t a, uint64_t b, uint64_t c, bool& flag) const {
        auto with_carry = [&](uint64_t sum) { return flag = sum >> 32 != 0, sum; };
        switch (instr_.op) {
        case Op::v_add_co_u32:
        case Op::v_add_co_ci_u32: return with_carry(a + b + c);
        case Op::v_sub_co_u32:
        case Op::v_sub_co_ci_u32: return with_carry(a - b - c);
        case Op::v_mad_u64_u32: return flag = a * b + c < c, a * b + c;
        case Op::v_lshlrev_b64: return b << (a & 63);
        case Op::v_lshrrev_b64: return b >> (a & 63);
        case Op::v_ashrrev_i64: return int64_t(b) >> (a & 63);
        default: break;
        }
        const bool less = op_.types[Src0] == Type::I64 ? int64_t(a) < int64_t(b) : a < b;
        flag = (op_.condition & (less ? 1 : a == b ? 2 : 4)) != 0;
        return 0;
    }

    // Instructions with a 64-bit operand or a carry.
    void wide_arithmetic() {
        const std::array<uint64_t, 64> a = wide_source(0), b = wide_source(1), c = wide_source(2);
        LaneMask flags = 0;
        Lanes high{};
        for (unsigned lane = 0; lane < count_; ++lane) {
            bool flag = false;
            const uint64_t value = wide_lane(a[lane], b[lane], c[lane], flag);
            result_[lane] = uint32_t(value);
            high[lane] = uint32_t(value >> 32);
            flags |= LaneMask{flag} << lane;
        }
        if (op_.encoding == Encoding::Vopc)
            return write_comparison(flags);
        // A shift by 0 moves two registers, each as defined as it was.
        const Reg moved = instr_.reg[Src0] == zero && step_.sizes[Sdst] == 0 ? instr_.reg[Src1] : zero;
        const LaneMask undefined_high = is_vgpr(moved) ? wave_.undefined_lanes(moved + 1) : undefined_;
        undefined_ = is_vgpr(moved) ? wave_.undefined_lanes(moved) : undefined_;
        write_result();
        if (step_.sizes[Dst] == 2)
            store(instr_.reg[Dst] + 1, high, undefined_high);
        if (step_.sizes[Sdst] != 0)
            write_mask(instr_.reg[Sdst], flags);
    }

    unsigned selected_lane() const {
        if (instr_.op == Op::v_readfirstlane_b32)
            return lanes_ == 0 ? 0 : std::countr_zero(lanes_);
        return wave_.read_defined(instr_.reg[Src1], 1, instr_, "the lane number") % wave_.size();
    }

    void read_lane() {
        const unsigned lane = selected_lane();
        const uint32_t value = wave_.read_lanes(instr_.reg[Src0], LaneMask{1} << lane)[lane];
        wave_.write(instr_.reg[Dst], 1, {value, wave_.undefined_lanes(instr_.reg[Src0]) >> lane & 1 ? ~0U : 0});
    }

    void write_lane() {
        const unsigned lane = selected_lane();
        const Scalar value = wave_.read(instr_.reg[Src0], 1, instr_);
        wave_.write_lanes(instr_.reg[Dst], LaneMask{1} << lane, value.undefined ? ~LaneMask{0} : 0)[lane] = value.bits;
    }

    void swap() {
        const Reg one = instr_.reg[Dst], other = instr_.reg[Src0];
        const LaneMask undefined = wave_.undefined_lanes(one);
        result_ = wave_.read_lanes(one, lanes_);
        buffers_[0] = wave_.read_lanes(other, lanes_);
        store(one, buffers_[0], wave_.undefined_lanes(other));
        store(other, result_, undefined);
    }

    void permute_rows() {
        const uint64_t selects = wave_.read_defined(instr_.reg[Src1], 1, instr_, "the lane select") |
                                 wave_.read_defined(instr_.reg[Src2], 1, instr_, "the lane select") << 32;
        const unsigned cross = instr_.op == Op::v_permlanex16_b32 ? 16 : 0;
        gather(result_, instr_.op_sel & 1, instr_.op_sel & 2,
               [&](unsigned lane) { return int(((lane & ~15U) ^ cross) | get_field(selects, 4 * (lane & 15), 4)); });
        write_result();
    }

    void interpolate() {
        const Environment& environment = wave_.environment();
        const unsigned index = 4 * instr_.target + instr_.channel;
        if (index >= environment.parameters.size())
            fail(ErrorKind::Fault, "the stage has no such attribute");
        if (wave_.read_defined(m0, 1, instr_, "m0") != environment.primitive_mask)
            fail(ErrorKind::Fault, "m0 does not hold the primitive mask");
        const Parameter parameter = environment.parameters[index];
        if (instr_.op == Op::v_interp_mov_f32) {
            result_.fill(instr_.imm == 0 ? parameter.p10 : instr_.imm == 1 ? parameter.p20 : parameter.p0);
            return write_result();
        }
        const bool first = instr_.op == Op::v_interp_p1_f32;
        buffers_[1].fill(first ? parameter.p10 : parameter.p20);
        buffers_[2].fill(parameter.p0);
        const Lanes& base = first ? buffers_[2] : raw(Dst, Type::F32, buffers_[2]);
        compute_lanes(Op::v_fma_f32, {&raw(Src0, Type::F32, buffers_[0]), &buffers_[1], &base}, result_, count_);
        finish_float();
        write_result();
    }

    Wave& wave_;
    const Step& step_;
    const Instr& instr_;
    const OpInfo& op_;
    LaneMask lanes_;
    unsigned count_; // one past the highest active lane
    LaneMask undefined_ = 0;
    std::array<Lanes, 3> buffers_;
    Lanes result_;
};

} // namespace

void execute_vector_alu(Wave& wave, const Step& step) {
    VectorInstr(wave, step).execute();
}

} // namespace tepui::rdna
