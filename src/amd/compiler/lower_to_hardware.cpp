// Turns an allocated mir program into real instructions, in one walk. It fills in operands and modifiers, and expands
// copies, spills, fences, jumps and the other pseudo instructions.
//
// A vector instruction comes out in its long encoding, which holds any operands, and there are no waits yet. Later
// passes see to both.
#include <algorithm>
#include <utility>

#include "amd/compiler/machine_code.h"
#include "amd/isa/rdna_build.h"
#include "compiler/mir/form/flow.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

class HardwareLowering {
public:
    HardwareLowering(const mir::Program& program, const Layout& layout, const Arguments& arguments)
        : program_(program), layout_(layout), traits_(traits(arguments.generation)) {
        code_.generation = arguments.generation;
        code_.wave_size = arguments.wave_size;
        code_.label_count = program.blocks.size() + 3;
        code_.lines.reserve(program.order.size() + program.order.size() / 4);
    }

    MachineCode run(const Arguments& arguments) {
        // This comes before any copy or spill of an argument.
        if (arguments.starts_without_exec)
            add(make_instr(masks(Op::s_mov_b32), {exec, {}, *find_inline_constant(~0U, Type::B32)}));
        if (layout_.has_scratch && !traits_.sets_scratch_base)
            set_up_scratch(arguments);
        const std::vector<mir::Exit> exits = mir::plan_jumps(program_, mir::Edges::Linear);
        std::vector<bool> is_target(exits.size() + 1);
        for (const mir::Exit& exit : exits)
            for (const mir::BlockId target : {exit.taken, exit.jump})
                if (exit.emitted && target != mir::no_block)
                    is_target[target] = true;
        for (mir::BlockId id{0}; id < exits.size(); ++id) {
            if (is_target[id]) {
                code_.place_label(label_of(id));
                spill_base_ = 0;
            }
            if (exits[id].emitted)
                lower_block(program_.blocks[id], exits[id]);
        }
        // Only a shader that never ends can lack its last block.
        if (is_target.back() || !has_ended()) {
            code_.place_label(Label(exits.size()));
            add(build::s_endpgm());
        }
        if (ends_early_)
            end_early();
        return std::move(code_);
    }

private:
    Line& add(const Instr& instr) { return code_.add(instr, location_); }
    Op masks(Op op) const { return for_masks(op, code_.wave_size); }

    bool has_ended() const {
        const Op last = code_.lines.empty() ? Op::none : code_.lines.back().instr.op;
        return last == Op::s_endpgm || last == Op::s_setpc_b64;
    }
    // The labels are those of the blocks, then that of the end, then the two of end_early().
    static Label label_of(mir::BlockId block) { return Label(uint32_t{block}); }
    Label early_end(bool in_ordered_section) const {
        return Label(program_.blocks.size() + (in_ordered_section ? 2 : 1));
    }

    static Reg physical(const Operand& operand) {
        const uint32_t reg = operand.reg == mir::no_register ? 0 : uint32_t{operand.reg};
        return operand.type == Vgpr ? vgpr(reg) : sgpr(reg);
    }

    // Scratch instructions take their base from FLAT_SCRATCH, which the shader must set. This comes before all other
    // code, so any SGPRs past the arguments are free.
    void set_up_scratch(const Arguments& arguments) {
        const Reg base = sgpr(align_up(arguments.sgprs, 2));
        const Reg address = arguments.scratch_is_indirect ? base : arguments.scratch_pointer;
        if (arguments.scratch_is_indirect)
            add(build::s_load_dwordx2(base, arguments.scratch_pointer, null_reg));
        add(build::s_add_u32(base, address, arguments.scratch_offset));
        Instr& upper = add(build::s_addc_u32(base + 1, address + 1, zero)).instr;
        set_source(upper, Src1, imm(arguments.scratch_high_addend));
        add(build::s_setreg_b32(base)).instr.imm = hwreg_flat_scratch_lo;
        add(build::s_setreg_b32(base + 1)).instr.imm = hwreg_flat_scratch_hi;
    }

    // Where a pixel wave goes once it has lost all its lanes. It must still export, and with no active lane any export
    // but the null one may hang the chip.
    void end_early() {
        if (leaves_ordered_section_) {
            code_.place_label(early_end(true));
            fence(FenceMemory);
            if (!info(Op::s_wait_event).exists_in(code_.generation))
                add(build::s_sendmsg()).instr.imm = message_ordered_ps_done;
        }
        code_.place_label(early_end(false));
        Instr nothing = make_instr(Op::exp, {Reg{}, {}, first_vgpr, first_vgpr, first_vgpr, first_vgpr});
        nothing.target = NullTarget;
        nothing.done = 1;
        finish_export(add(nothing).instr);
        add(build::s_endpgm());
    }

    // RDNA3 has no null target, and takes an export of no channels to one that the shader uses anyway.
    void finish_export(Instr& out) {
        exports_depth_ |= out.target == MrtZ;
        exports_color_ |= out.target < MrtZ || out.target == DualSource0;
        if (traits_.has_export_flags)
            out.vm = out.done && out.target <= NullTarget;
        else if (out.target == NullTarget)
            out.target = exports_depth_ && !exports_color_ ? MrtZ : Mrt0;
    }

    void lower_block(const mir::Block& block, const mir::Exit& exit) {
        for (const mir::InstrId id : program_.instrs_of(block)) {
            const mir::Instr& instr = program_.instrs[id];
            location_ = instr.location;
            if (instr.opcode == BranchIfNoLane ||
                (instr.opcode < op_count && info(Op(instr.opcode)).unit == Unit::Branch))
                lower_branch(instr, exit);
            else if (instr.opcode < op_count)
                lower_instr(instr);
            else
                lower_pseudo(instr);
        }
        if (exit.jump != mir::no_block && !has_ended())
            add(build::s_branch()).label = label_of(exit.jump);
    }

    void lower_branch(const mir::Instr& instr, const mir::Exit& exit) {
        if (exit.taken == mir::no_block)
            return;
        Op op = Op(instr.opcode);
        if (instr.opcode == BranchIfNoLane) {
            const Reg mask = physical(program_.srcs(instr)[0]);
            op = mask == vcc ? Op::s_cbranch_vccz : Op::s_cbranch_scc0;
            if (mask != vcc)
                add(make_instr(masks(Op::s_cmp_lg_u32), {Reg{}, {}, mask, zero}));
        }
        add(make_instr(exit.inverted ? info(op).inverse : op)).label = label_of(exit.taken);
    }

    static void set_source(Instr& out, Slot slot, const Operand& operand) {
        const OpInfo& op = info(out.op);
        const unsigned bit = 1 << (slot - Src0);
        if (operand.is_register()) {
            // An undefined mask may be anything, and a constant needs no wait.
            out.reg[slot] = operand.reg == mir::no_register && op.unit == Unit::Salu ? zero : physical(operand);
        } else if (operand.payload & Special) {
            out.reg[slot] = special_register(operand);
        } else {
            const Type type = operand.payload & Narrow ? Type::F16 : op.types[slot];
            const bool wide = is_64_bit(type);
            out.reg[slot] =
                find_inline_constant(wide ? uint64_t(int32_t(operand.value)) : uint32_t(operand.value), type)
                    .value_or(literal);
            out.literal = out.reg[slot] == literal ? uint32_t(operand.value) : out.literal;
        }
        out.neg |= operand.payload & Negate ? bit : 0;
        out.abs |= operand.payload & Absolute ? bit : 0;
        out.sext |= operand.payload & SignExtend ? bit : 0;
        out.op_sel_hi |= operand.payload & Narrow ? bit : 0;
    }

    void choose_vector_encoding(Instr& out, std::span<const Operand> srcs, Fields fields) const {
        // RDNA3's dot product says for each source whether its bytes are signed.
        if (out.op == Op::v_dot4_i32_i8 && !info(out.op).exists_in(code_.generation)) {
            out.op = Op::v_dot4_i32_iu8;
            out.neg = 3;
        }
        const OpInfo& op = info(out.op);
        auto part = [&](unsigned i) { return i < srcs.size() ? srcs[i].payload >> SelectShift : 0; };
        if (op.encoding == Encoding::Vop3Interp) {
            out.high = fields.high;
        } else if (op.encoding == Encoding::Vop3p) {
            // A packed operation that is given one half uses it for both results.
            for (unsigned i = 0; i < 3; ++i) {
                out.op_sel |= part(i) == Word1 + 1 ? 1 << i : 0;
                out.op_sel_hi |= op.has(OpFlag::Mixed) || part(i) == Word0 + 1 ? 0 : 1 << i;
            }
        } else if (fields.dpp) {
            out.encoding = op.encoding == Encoding::Vop1 ? Encoding::Vop1Dpp : Encoding::Vop2Dpp;
            out.row_mask = out.bank_mask = 15;
            out.bound_ctrl = 1;
            out.fi = !fields.active_only;
        } else if ((part(0) | part(1)) != 0 && !traits_.has_true16) {
            const Encoding compare = out.reg[Dst] == vcc ? Encoding::VopcSdwaVcc : Encoding::VopcSdwa;
            out.encoding = op.encoding == Encoding::Vop1   ? Encoding::Vop1Sdwa
                           : op.encoding == Encoding::Vop2 ? Encoding::Vop2Sdwa
                                                           : compare;
            out.dst_sel = op.encoding == Encoding::Vopc ? 0 : Dword;
            out.src0_sel = part(0) != 0 ? part(0) - 1 : unsigned{Dword};
            out.src1_sel = srcs.size() < 2 ? 0 : part(1) != 0 ? part(1) - 1 : unsigned{Dword};
        } else {
            for (const Encoding form : {Encoding::Vop3, Encoding::Vop3ToSgpr, Encoding::Vop3Carry})
                out.encoding = op.has_form(form, code_.generation) ? form : out.encoding;
            for (unsigned i = 0; i < 2; ++i)
                out.op_sel |= part(i) == Word1 + 1 ? 1 << i : 0;
        }
    }

    // Addresses that happen to be consecutive need no NSA words.
    void set_image_addresses(Instr& out, std::span<const Operand> rest) const {
        bool consecutive = true;
        unsigned count = 0;
        for (const Operand& address : rest) {
            consecutive &= physical(address) == out.reg[Src0] + count + 1;
            for (unsigned i = 0; i < address.count; ++i)
                out.nsa[count++] = address.reg + i;
        }
        if (consecutive)
            out.nsa = {};
        else
            out.nsa_dwords = std::min<unsigned>(divide_up(count, 4), traits_.max_nsa_dwords);
    }

    void interpolate(Reg result, std::span<const Operand> along, Fields fields) {
        const Reg loaded = vgpr(layout_.whole_wave_vgpr);
        Instr& load = add(make_instr(Op::lds_param_load, {loaded})).instr;
        load.target = fields.target;
        load.channel = fields.channel;
        if (along.empty())
            return choose_vector_encoding(add(make_instr(Op::v_mov_b32, {result, {}, loaded}, fields.imm)).instr, {},
                                          {.dpp = 1});
        const Op first = fields.half ? Op::v_interp_p10_f16_f32 : Op::v_interp_p10_f32;
        const Op second = fields.half ? Op::v_interp_p2_f16_f32 : Op::v_interp_p2_f32_inreg;
        add(make_instr(first, {result, {}, loaded, physical(along[0]), loaded})).instr.op_sel = fields.high ? 5 : 0;
        add(make_instr(second, {result, {}, loaded, physical(along[1]), result})).instr.op_sel = fields.high;
    }

    void lower_instr(const mir::Instr& instr) {
        const Fields fields = Fields::of(instr);
        Line& line = add(make_instr(Op(instr.opcode), {}, fields.imm));
        Instr& out = line.instr;
        const OpInfo& op = info(out.op);
        const std::span<const Operand> defs = program_.defs(instr), srcs = program_.srcs(instr);
        for (unsigned i = 0; i < defs.size(); ++i)
            out.reg[i] = defs[i].is_register() ? physical(defs[i]) : special_register(defs[i]);
        unsigned next = 0;
        for (const Slot slot : {Src0, Src1, Src2, Src3}) {
            if (op.types[slot] == Type::None)
                continue;
            line.dying |= srcs[next].count == 1 && srcs[next].has(Operand::Dies) ? 1 << slot : 0;
            set_source(out, slot, srcs[next++]);
        }
        line.epilog = fields.epilog;
        line.before_stores = op.unit == Unit::Smem && !fields.reorderable;
        out.clamp = fields.clamp;
        out.omod = fields.omod;
        out.target = fields.target;
        out.channel = fields.channel;
        if (op.is_valu())
            return choose_vector_encoding(out, srcs, fields);
        has_stored_ |= op.unit == Unit::Vmem && op.has(OpFlag::Stores) && op.encoding != Encoding::Scratch;
        out.glc = fields.glc && (op.has(OpFlag::Loads) || !traits_.has_coherent_stores);
        // On RDNA2, a coherent load must miss both the L0 cache (glc) and the L1 cache (dlc).
        out.dlc = fields.glc && !op.has(OpFlag::Stores) && !traits_.has_coherent_stores;
        out.slc = fields.slc;
        out.tfe = fields.tfe;
        out.gds = fields.gds;
        out.format = fields.format;
        out.offen = fields.offen;
        out.idxen = fields.idxen;
        out.dmask = fields.dmask;
        out.dim = fields.dim;
        out.unorm = fields.unorm;
        out.compr = fields.compr;
        out.done = fields.done;
        if (op.unit == Unit::Export)
            finish_export(out);
        if (out.encoding == Encoding::DsPair) {
            out.offset1 = uint8_t(out.imm >> 8);
            out.offset0 = uint8_t(std::exchange(out.imm, 0));
        }
        if (is_mimg(out.encoding))
            set_image_addresses(out, srcs.subspan(next, srcs.size() - next - fields.tfe));
    }

    void lower_pseudo(const mir::Instr& instr) {
        const std::span<const Operand> defs = program_.defs(instr), srcs = program_.srcs(instr);
        switch (instr.opcode) {
        case mir::pseudo::Entry:
        case KeepAlive: return;
        case MakeMask:
            for (unsigned i = 0; i < 2; ++i) {
                Instr move = build::s_mov_b32(physical(defs[0]) + i, zero);
                set_source(move, Src0, srcs[i]);
                add(move);
            }
            return;
        case ConstantData: // code and data share the upper word of their addresses
            add(build::s_getpc_b64(physical(defs[0])));
            add(build::s_add_u32(physical(defs[0]), physical(defs[0]), literal)).addresses_data = true;
            return;
        case JumpToPart:
            // On RDNA3 the next part may free the wave's VGPRs early, and its scratch with them.
            has_stored_ |= layout_.has_scratch && traits_.sets_scratch_base;
            fence(FenceLds | FenceAll | (has_stored_ ? FenceMemory : 0));
            add(build::s_setpc_b64(physical(srcs[0])));
            return;
        case mir::pseudo::Copy: return copy(defs[0], srcs[0]);
        case mir::pseudo::Swap: return swap(defs[0], defs[1]);
        case mir::pseudo::Spill: return transfer_all(srcs, defs, true);
        case mir::pseudo::Reload: return transfer_all(defs, srcs, false);
        case MaskWord:
            if (const Reg word = physical(srcs[0]) + Fields::of(instr).imm; word != physical(defs[0]))
                add(build::s_mov_b32(physical(defs[0]), word));
            return;
        case EndIfNoLane:
            add(build::s_cbranch_execz()).label = early_end(Fields::of(instr).imm != 0);
            ends_early_ = true;
            leaves_ordered_section_ |= Fields::of(instr).imm != 0;
            return;
        case Interpolate: return interpolate(physical(defs[0]), srcs, Fields::of(instr));
        case Fence: return fence(Fields::of(instr).imm);
        default: break;
        }
        std::vector<Reg> regs;
        for (const std::span<const Operand> operands : {defs, srcs.first(2)})
            for (const Operand& operand : operands)
                regs.push_back(physical(operand));
        expand_cross_lane(code_, instr, srcs, regs, layout_);
    }

    void copy(const Operand& to, const Operand& from) {
        const Op op = to.type == Vgpr ? Op::v_mov_b32 : to.type == SgprPair ? Op::s_mov_b64 : Op::s_mov_b32;
        add(make_instr(op, {physical(to), {}, physical(from)}));
    }

    void swap(const Operand& one, const Operand& other) {
        const Reg a = physical(one), b = physical(other);
        if (one.type == Vgpr) {
            add(build::v_swap_b32(a, b));
            return;
        }
        const Op move = one.type == SgprPair ? Op::s_mov_b64 : Op::s_mov_b32;
        add(make_instr(move, {spill_base_sgpr, {}, a}));
        add(make_instr(move, {a, {}, b}));
        add(make_instr(move, {b, {}, spill_base_sgpr}));
        spill_base_ = 0;
    }

    // VGPRs that are neighbours both in the file and in scratch go in one access.
    void transfer_all(std::span<const Operand> values, std::span<const Operand> slots, bool store) {
        for (size_t first = 0, count = 0; first < values.size(); first += count) {
            for (count = 1; values[first].type == Vgpr && count < 4 && first + count < values.size(); ++count)
                if (values[first + count].reg != values[first].reg + count ||
                    slots[first + count].reg != slots[first].reg + count)
                    break;
            transfer(values[first], slots[first], count, store);
        }
    }

    void transfer_lanes(Reg reg, unsigned size, Reg host, unsigned lane, bool store) {
        for (unsigned i = 0; i < size; ++i)
            add(store ? build::v_writelane_b32(host, reg + i, small_constant(lane + i))
                      : build::v_readlane_b32(reg + i, host, small_constant(lane + i)));
    }

    // Spills or reloads SGPRs. Where no VGPR could be spared for their slot, they go on to scratch through a transit
    // VGPR, with only the slot's own lanes on for the access.
    void transfer_scalar(Reg reg, unsigned size, uint32_t slot, bool store) {
        const unsigned lane = slot % code_.wave_size;
        if (slot < layout_.resident_lane_slots)
            return transfer_lanes(reg, size, vgpr(layout_.lane_vgpr + slot / code_.wave_size), lane, store);
        const Reg data = vgpr(layout_.transit_vgpr), address = data + 1;
        add(make_instr(masks(Op::s_mov_b32), {spill_base_sgpr, {}, exec}));
        spill_base_ = 0;
        add(make_instr(masks(Op::s_bfm_b32), {exec, {}, small_constant(size), small_constant(lane)}));
        add(build::v_mov_b32(address, literal)).instr.literal =
            layout_.first_lane_slot_byte + 4 * ((slot - layout_.resident_lane_slots) / code_.wave_size);
        if (!store)
            add(build::scratch_load_dword(data, address, null_reg));
        transfer_lanes(reg, size, data, lane, store);
        if (store)
            add(build::scratch_store_dword(address, null_reg, data));
        add(make_instr(masks(Op::s_mov_b32), {exec, {}, spill_base_sgpr}));
    }

    // Spills or reloads `count` registers.
    void transfer(const Operand& value, const Operand& slot, unsigned count, bool store) {
        const Reg reg = physical(value);
        if (value.type != Vgpr)
            return transfer_scalar(reg, value.type == SgprPair ? 2 : 1, slot.reg, store);
        // The offset has 12 bits and a sign.
        const uint32_t byte = layout_.first_spill_byte + 4 * slot.reg, base = (byte + 2048) & ~4095U;
        if (base != 0 && base != spill_base_)
            add(build::s_mov_b32(spill_base_sgpr, literal)).instr.literal = spill_base_ = base;
        const Reg address = base == 0 ? no_scratch_address : spill_base_sgpr;
        Instr access = store ? build::scratch_store_dword(first_vgpr, address, reg)
                             : build::scratch_load_dword(reg, first_vgpr, address);
        access.op = with_size(access.op, 4 * count);
        access.imm = int32_t(byte - base);
        add(access);
    }

    void fence(unsigned flags) {
        if (flags & (FenceLds | FenceMemory))
            add(build::s_waitcnt()).fence = flags;
        if (flags & FenceMemory)
            add(build::s_waitcnt_vscnt(null_reg));
        if (flags & FenceBarrier)
            add(build::s_barrier());
        if (flags & FenceL1)
            add(build::buffer_gl1_inv());
        if (flags & FenceL0)
            add(build::buffer_gl0_inv());
    }

    const mir::Program& program_;
    const Layout& layout_;
    const GenerationTraits& traits_;
    MachineCode code_;
    uint32_t location_ = 0, spill_base_ = 0;
    bool has_stored_ = false; // to a buffer or an image
    bool exports_depth_ = false, exports_color_ = false;
    bool ends_early_ = false, leaves_ordered_section_ = false;
};

} // namespace

MachineCode lower_to_hardware(const mir::Program& program, const Arguments& arguments, const Layout& layout) {
    return HardwareLowering(program, layout, arguments).run(arguments);
}

} // namespace tepui::rdna
