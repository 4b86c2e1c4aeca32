// The vector ALU's ways between lanes and to scalars: DPP, the row permutes, v_readlane and v_writelane. Also v_swap.
#include "amd/simulator/vector_instr.h"

namespace tepui::rdna {
namespace {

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

constexpr LaneMask first_of_rows = 0x0001000100010001;

// Moves the bits of a mask as the pattern moves values, in all four rows at once.
LaneMask move_bits(const RowPattern& pattern, LaneMask bits) {
    constexpr LaneMask even_rows = 0x0000ffff0000ffff;
    if (pattern.row_flip != 0)
        bits = (bits & even_rows) << 16 | (bits >> 16 & even_rows);
    LaneMask moved = 0;
    for (unsigned i = 0; i < 16; ++i)
        moved |= (bits >> pattern.from[i] & first_of_rows) << i;
    return moved & pattern.valid * first_of_rows;
}

void gather_rows(VectorInstr& v, const RowPattern& pattern, Lanes& out) {
    const Reg reg = v.step.instr.reg[Src0];
    const LaneMask active = v.wave.active();
    const Lanes& values = v.wave.read_lanes(reg, active);
    const bool all_supply = pattern.fetches_idle || active == v.wave.all_lanes();
    const LaneMask supplied = all_supply ? pattern.valid * first_of_rows : move_bits(pattern, active);
    if (const LaneMask unreliable = v.wave.unreliable_lanes(reg); unreliable != 0)
        v.undefined |= move_bits(pattern, unreliable) & supplied;
    if (!pattern.bound)
        v.lanes &= supplied;
    for (unsigned row = 0; row < v.count; row += 16)
        for (unsigned i = 0; i < 16; ++i)
            out[row + i] = values[(row ^ pattern.row_flip) + pattern.from[i]];
    for_each_bit(v.lanes & ~supplied, [&](unsigned lane) { out[lane] = 0; });
}

void run_row_permute(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Instr& instr = step.instr;
    const uint64_t selects = wave.read_defined(instr.reg[Src1], 1, instr, "the lane select") |
                             wave.read_defined(instr.reg[Src2], 1, instr, "the lane select") << 32;
    RowPattern pattern{.row_flip = instr.op == Op::v_permlanex16_b32 ? uint8_t{16} : uint8_t{0},
                       .fetches_idle = (instr.op_sel & 1) != 0,
                       .bound = (instr.op_sel & 2) != 0};
    for (unsigned i = 0; i < 16; ++i)
        pattern.from[i] = get_field(selects, 4 * i, 4);
    gather_rows(v, pattern, v.result);
    v.store(instr.reg[Dst], v.result, v.undefined);
}

unsigned selected_lane(const Wave& wave, const Instr& instr) {
    if (instr.op == Op::v_readfirstlane_b32)
        return wave.active() == 0 ? 0 : std::countr_zero(wave.active());
    return wave.read_defined(instr.reg[Src1], 1, instr, "the lane number") % wave.size();
}

void run_read_lane(Wave& wave, const Step& step) {
    const Reg reg = step.instr.reg[Src0];
    const unsigned lane = selected_lane(wave, step.instr);
    const LaneMask active = wave.read_sgprs(exec, wave.size() / 32).bits;
    const uint32_t value = wave.read_lanes(reg, LaneMask{1} << lane & active)[lane];
    wave.write(step.instr.reg[Dst], 1, {value, (wave.unreliable_lanes(reg) >> lane & 1) != 0 ? ~0U : 0});
}

void run_write_lane(Wave& wave, const Step& step) {
    const unsigned lane = selected_lane(wave, step.instr);
    const Scalar value = wave.read(step, Src0);
    const LaneMask undefined = value.undefined != 0 ? ~LaneMask{0} : 0;
    wave.write_lanes(step.instr.reg[Dst], LaneMask{1} << lane, undefined, step.latency)[lane] = value.bits;
}

// In a wave32 it does nothing. It reads idle lanes too.
void run_half_permute(Wave& wave, const Step& step) {
    if (wave.size() == 32)
        return;
    VectorInstr v(wave, step);
    const Reg reg = step.instr.reg[Src0];
    const Lanes& values = wave.read_lanes(reg, v.lanes);
    fill_lanes(v.result, v.count, [&](size_t lane) { return values[lane ^ 32]; });
    v.store(step.instr.reg[Dst], v.result, std::rotl(wave.unreliable_lanes(reg), 32));
}

// The two halves may lie in one register.
void run_half_swap(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const std::array<Reg, 2> regs{step.instr.reg[Dst], step.instr.reg[Src0]};
    const std::array<unsigned, 2> shifts{(step.instr.op_sel & 8U) * 2, (step.instr.op_sel & 1U) * 16};
    const LaneMask undefined = wave.undefined_lanes(regs[0]) & wave.undefined_lanes(regs[1]);
    for (unsigned i = 0; i < 2; ++i)
        v.buffers[i] = wave.read_lanes(regs[i], v.lanes);
    for (unsigned i = 0; i < 2; ++i) {
        const Lanes &old = wave.lanes_in_flight(regs[i]), &other = v.buffers[1 - i];
        fill_lanes(v.result, v.count, [&](size_t lane) {
            return (old[lane] & ~(0xffffU << shifts[i])) | (other[lane] >> shifts[1 - i] & 0xffff) << shifts[i];
        });
        v.store(regs[i], v.result, undefined);
    }
}

void run_swap(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Reg one = step.instr.reg[Dst], other = step.instr.reg[Src0];
    const LaneMask undefined = wave.undefined_lanes(one);
    v.result = wave.read_lanes(one, v.lanes);
    v.store(one, wave.read_lanes(other, v.lanes), wave.undefined_lanes(other));
    v.store(other, v.result, undefined);
}

} // namespace

RowPattern dpp_pattern(const Instr& instr) {
    const bool of_eight = is_dpp8(instr.encoding);
    RowPattern pattern{.fetches_idle = instr.fi != 0, .bound = of_eight || instr.bound_ctrl != 0};
    pattern.enabled = 0;
    for (unsigned i = 0; i < 16; ++i) {
        const int from = of_eight ? int((i & 8) | get_field(instr.imm, 3 * (i & 7), 3)) : dpp_source_lane(instr.imm, i);
        pattern.from[i] = std::max(from, 0);
        pattern.valid &= ~(uint32_t{from < 0} << i);
        // Sixteen is also the number of quads. A bank is the same quad of each row.
        if (of_eight || (instr.row_mask >> i / 4 & instr.bank_mask >> i % 4 & 1) != 0)
            pattern.enabled |= LaneMask{15} << 4 * i;
    }
    return pattern;
}

const Lanes& VectorInstr::dpp_source() {
    lanes &= step.dpp.enabled;
    gather_rows(*this, step.dpp, buffers[0]);
    return buffers[0];
}

Handler find_cross_lane_handler(Op op) {
    switch (op) {
    case Op::v_readfirstlane_b32:
    case Op::v_readlane_b32: return run_read_lane;
    case Op::v_writelane_b32: return run_write_lane;
    case Op::v_permlane64_b32: return run_half_permute;
    case Op::v_swap_b16: return run_half_swap;
    case Op::v_swap_b32: return run_swap;
    case Op::v_permlane16_b32:
    case Op::v_permlanex16_b32: return run_row_permute;
    default: return nullptr;
    }
}

} // namespace tepui::rdna
