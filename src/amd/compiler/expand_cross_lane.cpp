// Expands reductions, scans and the general wave64 shuffle, after allocation.
//
// A reduction turns all lanes on, fills the inactive ones with the identity, and combines in log2(lanes) steps: by DPP
// within rows of 16 lanes, then across rows, then across the halves of a wave64. Writing inactive lanes would destroy
// values that the allocator keeps there, so the work is done in VGPRs that it does not use.
#include "amd/compiler/machine_code.h"
#include "amd/isa/rdna_build.h"

namespace tepui::rdna {
namespace {

class CrossLane {
public:
    CrossLane(MachineCode& code, uint32_t location) : code_(code), location_(location) {}

    // One turn for each different lane that is asked for.
    void shuffle(Reg result, Reg saved, Reg waiting, Reg scalar, Reg value, Reg lane) {
        const Label again = code_.new_label();
        add(build::s_mov_b64(saved, exec));
        code_.place_label(again);
        add(build::v_readfirstlane_b32(scalar, lane));
        add(build::s_mov_b64(waiting, exec));
        add(build::v_cmpx_eq_u32(scalar, lane)).instr.reg[Dst] = exec;
        add(build::v_readlane_b32(scalar, value, scalar));
        add(build::v_mov_b32(result, scalar));
        add(build::s_andn2_b64(exec, waiting, exec));
        add(build::s_cbranch_execnz()).label = again;
        add(build::s_mov_b64(exec, saved));
    }

    // ds_bpermute stays within a half of the wave. This does that, saves EXEC, and finds the lanes that ask for more.
    void shuffle_in_halves(Reg result, Reg saved, Reg crossing, Reg value, Reg address) {
        Instr wants_upper = build::v_cmp_lt_u32(crossing, literal, address);
        wants_upper.encoding = Encoding::Vop3ToSgpr;
        wants_upper.literal = 4 * 32 - 1;
        add(wants_upper);
        add(build::ds_bpermute_b32(result, address, value));
        add(build::s_mov_b64(saved, exec));
        add(build::s_andn2_b32(crossing + 1, saved + 1, crossing + 1));
    }

    // Those lanes then permute again, after the halves have changed places.
    void cross_by_permute(Reg result, Reg saved, Reg crossing, Reg value, Reg address, Reg swapped) {
        add(build::s_mov_b64(exec, minus_one));
        add(build::v_permlane64_b32(swapped, value));
        add(build::ds_bpermute_b32(swapped, address, swapped));
        add(build::s_mov_b64(exec, saved));
        add(build::v_cndmask_b32(result, result, swapped, crossing)).instr.encoding = Encoding::Vop3;
    }

    // A shared VGPR is one register for both halves, so each half leaves its values in one, permutes those that the
    // other has left, and takes them where its lanes ask for the other half.
    void cross_by_shared_vgprs(Reg result, Reg saved, Reg crossing, Reg value, Reg address, Reg shared) {
        const auto in_half = [&](unsigned half) {
            add(build::s_bfm_b64(exec, small_constant(32), small_constant(32 * half)));
        };
        for (unsigned half = 0; half < 2; ++half) {
            in_half(half);
            add(build::v_mov_b32(shared + half, value));
        }
        for (unsigned half = 0; half < 2; ++half) {
            in_half(half);
            add(build::ds_bpermute_b32(shared + (1 - half), address, shared + (1 - half)));
        }
        for (unsigned half = 0; half < 2; ++half) {
            add(build::s_mov_b32(exec + half, crossing + half));
            add(build::s_mov_b32(exec + (1 - half), zero));
            add(build::v_mov_b32(result, shared + (1 - half)));
        }
        add(build::s_mov_b64(exec, saved));
    }

    // Saves EXEC, and leaves each lane's value or the identity in `sum_`.
    void begin(Op op, uint32_t identity, Reg value, Reg saved, Reg scalar, Reg temporaries) {
        op_ = op;
        identity_ = identity;
        scalar_ = scalar;
        sum_ = temporaries;
        other_ = temporaries + 1;
        add(make_instr(masks(Op::s_or_saveexec_b32), {saved, {}, minus_one}));
        Instr fill = build::v_cndmask_b32(sum_, zero, value, saved);
        fill.encoding = Encoding::Vop3;
        add(with_identity(fill));
    }

    // Gives the register that holds the result.
    Reg reduce(unsigned cluster) {
        for (unsigned distance = 1; distance < std::min(cluster, 16U); distance *= 2)
            combine_dpp(DppRowXmask + distance);
        if (cluster >= 32) {
            read_other_row();
            combine(other_);
        }
        if (cluster == 64) {
            add(build::v_readlane_b32(scalar_, sum_, zero));
            combine(scalar_);
            add(build::v_readlane_b32(scalar_, sum_, small_constant(32)));
        }
        return cluster == 64 ? scalar_ : sum_;
    }

    // Moves each value up by one lane, which makes the scan that follows exclusive.
    void shift() {
        add(with_identity(build::v_mov_b32(other_, zero)));
        add(dpp(build::v_mov_b32(other_, sum_), DppRowShr + 1));
        for (unsigned lane = 16; lane < code_.wave_size; lane += 16) {
            add(build::v_readlane_b32(scalar_, sum_, small_constant(lane - 1)));
            add(build::v_writelane_b32(other_, scalar_, small_constant(lane)));
        }
        std::swap(sum_, other_);
    }

    // An inclusive scan: within each row first, after which later rows add the totals of those before them.
    Reg scan() {
        for (unsigned distance = 1; distance < 16; distance *= 2)
            combine_dpp(DppRowShr + distance);
        read_other_row();
        for (unsigned half = 0; half < code_.wave_size / 32; ++half)
            add(build::s_bfm_b32(exec + half, small_constant(16), small_constant(16)));
        combine(other_);
        if (code_.wave_size == 64) {
            add(build::v_readlane_b32(scalar_, sum_, small_constant(31)));
            add(build::s_bfm_b64(exec, small_constant(32), small_constant(32)));
            combine(scalar_);
        }
        return sum_;
    }

    void end(Reg result, Reg from, Reg saved) {
        add(make_instr(masks(Op::s_mov_b32), {exec, {}, saved}));
        add(build::v_mov_b32(result, from));
    }

private:
    Line& add(const Instr& instr) { return code_.add(instr, location_); }
    Op masks(Op op) const { return for_masks(op, code_.wave_size); }

    Instr with_identity(Instr instr) const {
        instr.reg[Src0] = find_inline_constant(identity_, Type::B32).value_or(literal);
        instr.literal = identity_;
        return instr;
    }

    // A lane whose source lies outside its row is left as it is.
    static Instr dpp(Instr instr, unsigned control) {
        instr.encoding = instr.encoding == Encoding::Vop1 ? Encoding::Vop1Dpp : Encoding::Vop2Dpp;
        instr.imm = int32_t(control);
        instr.row_mask = instr.bank_mask = 15;
        return instr;
    }

    void combine(Reg with) { add(make_instr(op_, {sum_, {}, with, sum_})); }

    void combine_dpp(unsigned control) {
        if (info(op_).has_form(Encoding::Vop2Dpp)) {
            add(dpp(make_instr(op_, {sum_, {}, sum_, sum_}), control));
            return;
        }
        add(with_identity(build::v_mov_b32(other_, zero)));
        add(dpp(build::v_mov_b32(other_, sum_), control));
        combine(other_);
    }

    // The last lane of the neighbouring row.
    void read_other_row() { add(build::v_permlanex16_b32(other_, sum_, minus_one, minus_one)); }

    MachineCode& code_;
    uint32_t location_, identity_ = 0;
    Op op_ = Op::none;
    Reg scalar_{}, sum_{}, other_{};
};

} // namespace

void expand_cross_lane(MachineCode& code, const mir::Instr& instr, std::span<const Operand> srcs,
                       std::span<const Reg> regs, const Layout& layout) {
    CrossLane lanes(code, instr.location);
    if (instr.opcode == ShuffleLoop)
        return lanes.shuffle(regs[0], regs[1], regs[2], regs[3], regs[4], regs[5]);
    if (instr.opcode == SharedShuffle) {
        lanes.shuffle_in_halves(regs[0], regs[1], regs[2], regs[3], regs[4]);
        if (info(Op::v_permlane64_b32).exists_in(code.generation))
            return lanes.cross_by_permute(regs[0], regs[1], regs[2], regs[3], regs[4], vgpr(layout.whole_wave_vgpr));
        return lanes.cross_by_shared_vgprs(regs[0], regs[1], regs[2], regs[3], regs[4], vgpr(layout.shared_vgpr));
    }
    lanes.begin(Op(uint32_t(srcs[2].value)), srcs[1].value, regs[3], regs[1], regs[2], vgpr(layout.whole_wave_vgpr));
    if (instr.opcode == ExclusiveScan)
        lanes.shift();
    lanes.end(regs[0], instr.opcode == Reduce ? lanes.reduce(Fields::of(instr).imm) : lanes.scan(), regs[1]);
}

} // namespace tepui::rdna
