// Two peephole passes on machine code, each one walk. They must run before insert_waits().
//
// merge_neighbours() removes and merges neighbouring instructions, above all those that change EXEC. Each line is tried
// against the last ones kept, so one merge can enable the next. Most rules need an arm to be empty, and only after
// allocation is it known that no copy went there.
//
// shorten_encodings() gives each instruction the shortest encoding that its registers and modifiers allow.
#include <algorithm>

#include "amd/compiler/machine_code.h"
#include "amd/isa/rdna_build.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

class Peephole {
public:
    explicit Peephole(MachineCode& code)
        : lines_(code.lines), wave_size_(code.wave_size),
          has_dual_moves_(traits(code.generation).has_dual_issue && wave_size_ == 32) {}

    void run() {
        for (const Line& line : lines_) {
            lines_[kept_++] = line;
            while (kept_ >= 2 && (remove_dead_exec_write() || merge(lines_[kept_ - 2], lines_[kept_ - 1]))) {
            }
        }
        lines_.resize(kept_);
    }

private:
    bool is(const Line& line, Op narrow) const { return line.instr.op == for_masks(narrow, wave_size_); }
    static bool sets_exec(const Instr& instr) {
        return info(instr.op).unit == Unit::Salu && instr.reg[Dst] == exec && info(instr.op).types[Dst] != Type::None;
    }
    static bool ignores_exec(const Instr& instr) {
        const auto is_exec = [](Reg reg) { return reg == exec || reg == exec + 1; };
        constexpr Op plain[] = {Op::s_mov_b32, Op::s_mov_b64, Op::s_lshl_b32, Op::s_bfe_u32, Op::s_bfe_u64};
        return instr.op == Op::s_waitcnt || instr.op == Op::s_barrier ||
               (std::ranges::count(plain, instr.op) != 0 && std::ranges::none_of(instr.reg, is_exec));
    }
    static bool dies(const Line& line, Slot slot) { return (line.dying >> slot & 1) != 0; }

    void erase(size_t index) {
        std::move(lines_.begin() + index + 1, lines_.begin() + kept_, lines_.begin() + index);
        --kept_;
    }

    // A write to EXEC is dead if the next instruction that minds it overwrites it or ends the wave.
    bool remove_dead_exec_write() {
        const Line& last = lines_[kept_ - 1];
        const bool overwrites = (is(last, Op::s_mov_b32) || is(last, Op::s_bfe_u32)) && last.instr.reg[Dst] == exec &&
                                last.instr.reg[Src0] != exec;
        if (!overwrites && last.instr.op != Op::s_endpgm)
            return false;
        size_t index = kept_ - 2;
        while (index > 0 && (lines_[index].is_label() || ignores_exec(lines_[index].instr)))
            --index;
        if (!sets_exec(lines_[index].instr))
            return false;
        erase(index);
        return true;
    }

    // On success the two have become one, or have changed into a pair that no rule takes again.
    bool merge(Line& first, Line& second) {
        const Unit unit = info(second.instr.op).unit;
        if (reuse_flag(first, second))
            return true;
        if (unit == Unit::Salu && second.instr.reg[Dst] == exec)
            return merge_exec_writes(first, second) || merge_comparison(first, second);
        return first.instr.op == second.instr.op && merge_moves(first, second);
    }

    bool replace_both(Line& first, const Instr& instr, uint8_t dying = 0) {
        first.instr = instr;
        first.dying = dying;
        --kept_;
        return true;
    }

    // Bitwise instructions set SCC if their result is not zero, so a test of that is needless. SCC is only ever read by
    // the instruction after a test, and that one can as well take its opposite.
    bool reuse_flag(const Line& test, Line& user) {
        const bool is_opposite = test.instr.op == Op::s_cmp_eq_u32;
        const bool selects = user.instr.op == Op::s_cselect_b32 || user.instr.op == Op::s_cselect_b64;
        if ((!is_opposite && test.instr.op != Op::s_cmp_lg_u32) || test.instr.reg[Src1] != zero || kept_ < 3 ||
            (!selects && user.instr.op != Op::s_cbranch_scc0 && user.instr.op != Op::s_cbranch_scc1))
            return false;
        constexpr Op bitwise[] = {Op::s_and_b32,  Op::s_or_b32,   Op::s_xor_b32, Op::s_andn2_b32,
                                  Op::s_lshl_b32, Op::s_lshr_b32, Op::s_bfe_u32};
        const Instr& before = lines_[kept_ - 3].instr;
        if (std::ranges::count(bitwise, before.op) == 0 || before.reg[Dst] != test.instr.reg[Src0])
            return false;
        if (is_opposite && selects) {
            std::swap(user.instr.reg[Src0], user.instr.reg[Src1]);
            user.dying = 0;
        } else if (is_opposite) {
            user.instr.op = info(user.instr.op).inverse;
        }
        erase(kept_ - 2);
        return true;
    }

    bool merge_exec_writes(Line& first, Line& second) {
        const Instr &a = first.instr, &b = second.instr;
        const Op and_not = for_masks(Op::s_andn2_b32, wave_size_);
        if (is(second, Op::s_mov_b32) && dies(second, Src0) && is(first, Op::s_bfe_u32) && a.reg[Dst] == b.reg[Src0]) {
            Instr direct = a;
            direct.reg[Dst] = exec;
            return replace_both(first, direct);
        }
        //     exec = t; exec &= c    ->    exec = t & c
        if (is(first, Op::s_mov_b32) && a.reg[Dst] == exec && a.reg[Src0] < sgpr_count && is(second, Op::s_and_b32) &&
            b.reg[Src0] == exec && b.reg[Src1] != exec && !has_literal(b))
            return replace_both(first, make_instr(b.op, {exec, {}, a.reg[Src0], b.reg[Src1]}));
        // A break that copies nothing only has to turn its lanes off:
        //     s = exec; exec &= c; exec = s & ~exec    ->    exec &= ~c
        if (b.op == and_not && b.reg[Src1] == exec && is(first, Op::s_and_saveexec_b32) && a.reg[Dst] == b.reg[Src0] &&
            dies(second, Src0))
            return replace_both(first, make_instr(and_not, {exec, {}, exec, a.reg[Src0]}), dies(first, Src0) << Src1);
        // An empty else only has to turn its lanes back on:
        //     u = exec; exec = t; exec |= u    ->    exec |= t
        if (kept_ >= 3 && is(second, Op::s_or_b32) && b.reg[Src0] == exec && dies(second, Src1) &&
            is(first, Op::s_mov_b32) && a.reg[Dst] == exec) {
            Line& save = lines_[kept_ - 3];
            if (is(save, Op::s_mov_b32) && save.instr.reg[Dst] == b.reg[Src1] && save.instr.reg[Src0] == exec) {
                save.instr = make_instr(b.op, {exec, {}, exec, a.reg[Src0]});
                kept_ -= 2;
                return true;
            }
        }
        return false;
    }

    // A v_cmp whose result only narrows EXEC becomes a v_cmpx, which writes EXEC itself.
    bool merge_comparison(Line& first, Line& second) {
        const bool moves = is(second, Op::s_mov_b32), keeps = moves || is(second, Op::s_and_b32);
        const Slot mask = moves ? Src0 : Src1;
        const OpInfo& compare = info(first.instr.op);
        if ((!keeps && !is(second, Op::s_andn2_b32)) || (!moves && second.instr.reg[Src0] != exec) ||
            !dies(second, mask) || compare.writing_exec == Op::none || first.instr.reg[Dst] != second.instr.reg[mask] ||
            is_sdwa(first.instr.encoding))
            return false;
        Instr merged = first.instr;
        merged.op = keeps ? compare.writing_exec : info(compare.inverse).writing_exec;
        merged.reg[Dst] = exec;
        return replace_both(first, merged);
    }

    // Two moves between neighbouring registers become one of 64 bits. For VGPRs that is a shift by zero.
    bool merge_moves(Line& first, Line& second) {
        const bool vector = first.instr.op == Op::v_mov_b32;
        if ((vector ? has_dual_moves_ : first.instr.op != Op::s_mov_b32) || is_dpp(first.instr.encoding) ||
            is_dpp(second.instr.encoding))
            return false;
        const bool ascending = first.instr.reg[Dst] < second.instr.reg[Dst];
        const Instr &low = (ascending ? first : second).instr, &high = (ascending ? second : first).instr;
        const Reg to = low.reg[Dst], from = low.reg[Src0];
        const bool zeros = from == zero && high.reg[Src0] == zero;
        const bool pair = high.reg[Src0] == from + 1 && (is_vgpr(from) || (from < sgpr_count && from % 2 == 0));
        if (high.reg[Dst] != to + 1 || (!zeros && !pair) || second.instr.reg[Src0] == first.instr.reg[Dst] ||
            (!vector && (to % 2 != 0 || to >= m0)))
            return false;
        return replace_both(first, vector ? build::v_lshrrev_b64(to, zero, from) : build::s_mov_b64(to, from));
    }

    std::vector<Line>& lines_;
    unsigned wave_size_;
    bool has_dual_moves_; // which are faster than a shift of 64 bits
    size_t kept_ = 0;
};

void swap_sources(Instr& instr, Op op) {
    instr.op = op;
    std::swap(instr.reg[Src0], instr.reg[Src1]);
    instr.neg = (instr.neg & 4) | (instr.neg & 1) << 1 | (instr.neg & 2) >> 1;
}

// The short forms have the addend in the result's register (v_fmac), or a literal as one source.
void shorten_fma(Instr& instr) {
    const auto& [dst, sdst, a, b, c, unused] = instr.reg;
    // The second factor must be a VGPR, except in v_fmamk, where it is the literal.
    const bool literal_second = c != dst && (a == literal || b == literal);
    if (literal_second ? a == literal : !is_vgpr(b))
        swap_sources(instr, instr.op);
    if (is_vgpr(b) && c == dst)
        instr.op = Op::v_fmac_f32;
    else if (is_vgpr(b) && c == literal)
        instr.op = Op::v_fmaak_f32;
    else if (b == literal && is_vgpr(c))
        instr.op = Op::v_fmamk_f32;
    instr.encoding = info(instr.op).encoding;
}

// A literal that fits in 16 bits can go into the instruction word.
void shorten_scalar(Instr& instr) {
    const bool small = has_literal(instr) && int32_t(instr.literal) == int16_t(instr.literal);
    const int32_t bits = uint16_t(instr.literal);
    if (small && instr.op == Op::s_mov_b32)
        instr = make_instr(Op::s_movk_i32, {instr.reg[Dst]}, bits);
    else if (small && instr.op == Op::s_add_i32 && instr.reg[Src0] == instr.reg[Dst])
        instr = make_instr(Op::s_addk_i32, {instr.reg[Dst]}, bits);
}

// A short vector encoding has no modifiers, needs a VGPR as its second source, and has vcc as its only lane mask.
void shorten(Instr& instr) {
    if (info(instr.op).unit == Unit::Salu)
        return shorten_scalar(instr);
    if (!is_vop3(instr.encoding) || (instr.abs | instr.clamp | instr.omod | instr.op_sel) != 0)
        return;
    if (instr.op == Op::v_add_f32 && (instr.neg == 1 || instr.neg == 2)) {
        instr.op = instr.neg == 2 ? Op::v_sub_f32 : Op::v_subrev_f32;
        instr.neg = 0;
    }
    if (instr.neg != 0)
        return;
    if (instr.op == Op::v_fma_f32)
        return shorten_fma(instr);
    const OpInfo& op = info(instr.op);
    const bool implies_other = (op.types[Dst] == Type::Mask && instr.reg[Dst] != vcc) ||
                               (op.types[Sdst] == Type::Mask && instr.reg[Sdst] != vcc) ||
                               (op.types[Src2] == Type::Mask && instr.reg[Src2] != vcc);
    if (is_vop3(op.encoding) || implies_other)
        return;
    if (op.encoding != Encoding::Vop1 && !is_vgpr(instr.reg[Src1])) {
        if (!is_vgpr(instr.reg[Src0]) || op.swapped == Op::none)
            return;
        swap_sources(instr, op.swapped);
    }
    instr.encoding = op.encoding;
}

// With true16, the short encodings have only 7 bits for the VGPR of a 16-bit operand.
bool has_high_vgpr_of_halves(const Instr& instr) {
    return std::ranges::any_of(std::array{Dst, Src0, Src1}, [&](Slot slot) {
        return is_16_bit(info(instr.op).types[slot]) && instr.reg[slot] >= vgpr(128);
    });
}

} // namespace

void merge_neighbours(MachineCode& code) {
    Peephole(code).run();
}

void shorten_encodings(MachineCode& code) {
    for (Line& line : code.lines)
        if (!traits(code.generation).has_true16 || !has_high_vgpr_of_halves(line.instr))
            shorten(line.instr);
}

} // namespace tepui::rdna
