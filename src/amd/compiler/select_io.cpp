// Arguments, interpolation, exports, messages and the wave's own state.
#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {

// The value at a point is P0 + i * P10 + j * P20, where the attribute's three parameters lie in LDS. v_interp_p1 adds
// the first two terms and v_interp_p2 the third. v_interp_mov reads one parameter, and numbers them P10, P20, P0.
void Selector::interpolate(const NirInstr& instr) {
    const Value barycentrics = source(instr, 0);
    for_each_bit(uses_.components[index_], [&](unsigned i) {
        Fields fields{.target = instr.location(), .channel = instr.component() + i};
        if (traits().has_attribute_ring)
            return set(interpolate_in_registers(instr, fields), i);
        const Operand result = e_.b.value(Vgpr);
        set(result, i);
        if (!barycentrics) {
            fields.imm = int32_t((instr.variant() + 2) % 3);
            e_.emit(Op::v_interp_mov_f32, {result}, {}, fields);
            return;
        }
        const Operand along_i = e_.to_vgpr(get(barycentrics, 0)), along_j = e_.to_vgpr(get(barycentrics, 1));
        const Operand partial = e_.b.value(Vgpr);
        if (instr.variant() == InterpolatedWord) {
            e_.emit(Op::v_interp_p1_f32, {partial}, {along_i}, fields);
            e_.emit(Op::v_interp_p2_f32, {result.tied(1)}, {along_j, partial}, fields);
            return;
        }
        fields.high = instr.variant() == InterpolatedHighHalf;
        e_.emit(Op::v_interp_p1ll_f16, {partial}, {along_i}, fields);
        e_.emit(Op::v_interp_p2_f16, {result.prefers(1)}, {along_j, partial}, fields);
    });
}

// RDNA3 loads the three parameters into the first three lanes of each quad, whether those are on or not. Where some may
// be off, that would destroy their values, and a copy would lose the parameters. There, and for 16 bits, the steps stay
// together until they can have a VGPR that the allocator does not use.
Operand Selector::interpolate_in_registers(const NirInstr& instr, Fields fields) {
    const Value barycentrics = source(instr, 0);
    std::array<Operand, 2> along;
    for (unsigned i = 0; barycentrics && i < 2; ++i)
        along[i] = e_.to_vgpr(get(barycentrics, i));
    const Operand result = e_.b.value(Vgpr);
    const auto vertex_in_each_lane = int32_t(0x55 * instr.variant()); // as a DPP control
    fields.half = barycentrics && instr.variant() != InterpolatedWord;
    if (fields.half || !masks_.has_whole_quads()) {
        fields.high = fields.half && instr.variant() == InterpolatedHighHalf;
        fields.imm = barycentrics ? 0 : vertex_in_each_lane;
        const Operand def = result.early_clobber();
        e_.emit(Interpolate, {&def, 1}, std::span(along).first(barycentrics ? 2 : 0), fields);
        result_.uses_whole_wave_vgprs = true;
        return result;
    }
    fields.reorderable = 1;
    e_.emit(Op::lds_param_load, {result}, {}, fields);
    if (!barycentrics)
        return e_.valu(Op::v_mov_b32, {result}, {.imm = vertex_in_each_lane, .dpp = 1});
    return e_.valu(Op::v_interp_p2_f32_inreg,
                   {result, along[1], e_.valu(Op::v_interp_p10_f32, {result, along[0], result})});
}

// See ExportTarget. A lane's colour may leave through a neighbour that is off, so the exchange runs in whole quads, and
// nothing may be copied between it and the exports.
void Selector::emit_dual_source(const Export& first, const Export& second) {
    std::array exports{first, second};
    const Operand bits = e_.to_sgpr(imm(0x55555555)), words[] = {bits, bits};
    const Operand even = e_.wave_size == 64 ? e_.new_mask() : bits, def = even.early_clobber();
    if (e_.wave_size == 64)
        e_.emit(MakeMask, {&def, 1}, words);
    for (unsigned i = 0; i < 4; ++i)
        for (Export& entry : exports)
            if (first.channels[i] || second.channels[i])
                entry.channels[i] = e_.to_vgpr(entry.channels[i].value_or(imm(0)));
    e_.b.begin_group();
    const Operand saved = e_.move(e_.mask_class(), special(exec));
    e_.write_exec(Op::s_wqm_b32, {special(exec)});
    const auto of_neighbour = [&](Operand value) {
        return e_.valu(Op::v_mov_b32, {value}, {.imm = DppRowXmask + 1, .dpp = 1});
    };
    for (unsigned i = 0; i < 4; ++i) {
        if (!exports[0].channels[i])
            continue;
        const Operand one = *exports[0].channels[i], other = *exports[1].channels[i];
        exports[0].channels[i] = e_.select(even, one, of_neighbour(other));
        exports[1].channels[i] = e_.select(even, of_neighbour(one), other);
    }
    e_.write_exec(Op::s_mov_b32, {saved});
    for (const Export& entry : exports)
        emit_export(entry);
    e_.b.end_group();
}

void Selector::emit_export(const Export& entry) {
    // RDNA3 knows from the target's format that the words are packed.
    const bool compressed = (entry.flags & ExportCompressed) != 0 && traits().has_export_flags;
    Fields fields{.target = entry.target,
                  .compr = compressed,
                  .done = (entry.flags & ExportDone) != 0,
                  .epilog = entry.target <= NullTarget};
    std::array<Operand, 4> srcs;
    for (unsigned i = 0; i < 4; ++i) {
        const std::optional<Operand>& channel = entry.channels[i];
        srcs[i] = channel ? e_.to_vgpr(*channel) : special(first_vgpr);
        fields.dmask |= !channel ? 0 : compressed ? 3 << 2 * i : 1 << i;
    }
    e_.emit(uint16_t(Op::exp), {}, srcs, fields);
}

void Selector::select_export(const NirInstr& instr) {
    Export entry{instr.target(), {}, instr.slot(), instr.line};
    for (unsigned i = 0; i < 4; ++i)
        if (source(instr, i))
            entry.channels[i] = get_source(instr, i);
    if (shader_->stage() == Stage::Fragment) {
        TEPUI_CHECK(depth_ == 0);
        exports_.push_back(entry);
        ++result_.color_outputs;
    } else {
        masks_.need_lanes();
        emit_export(entry);
    }
}

void Selector::select_effect(const NirInstr& instr) {
    const Op op = Op(instr.kind());
    const Fields fields{.imm = int32_t(instr.slot()), .gds = info(op).unit == Unit::Lds};
    // An arm that no lane takes must have no effect. A wave that has discarded all its pixels must still have them.
    if (depth_ != 0)
        masks_.need_lanes();
    if (info(op).has(OpFlag::Streamout)) {
        const Operand data = get_vgprs(source(instr, 0));
        if (source(instr, 1))
            e_.emit(Op::s_mov_b32, {special(m0)}, {get_scalar(source(instr, 1))});
        e_.emit(op, {gds_result_ = e_.b.value(Vgpr)}, {data}, fields);
    } else if (fields.gds) {
        const Operand address = get_vgprs(source(instr, 0)), data = get_vgprs(source(instr, 1));
        e_.emit(Op::s_mov_b32, {special(m0)}, {get_scalar(source(instr, 2))});
        e_.emit(op, {}, {address, data}, fields);
    } else if (op == Op::s_setreg_b32) {
        e_.emit(op, {}, {get_sgprs(source(instr, 0))}, fields);
        masks_.in_ordered_section |= HardwareField::unpack(instr.slot()).id == HwPopsPacker;
    } else {
        const Value data = source(instr, 0);
        if (const NirInstr* fields_of = data && is_scalar(data) ? absorbable(data, NirOp::ior) : nullptr)
            e_.emit(Op::s_or_b32, {special(m0)}, {get_source(*fields_of, 0), get_source(*fields_of, 1)});
        else if (data)
            e_.emit(Op::s_mov_b32, {special(m0)}, {get_scalar(source(instr, 0))});
        e_.emit(op, {}, {}, fields);
        masks_.in_ordered_section |= op == Op::s_wait_event;
        masks_.in_ordered_section &= op != Op::s_sendmsg || instr.slot() != message_ordered_ps_done;
    }
}

// `slot` is the register that an s_mov reads, or else the instruction's immediate.
void Selector::select_state(const NirInstr& instr) {
    const Op op = Op(instr.kind());
    if (info(op).has(OpFlag::Streamout))
        return set(e_.move(Sgpr, gds_result_));
    const Operand result = e_.b.value(Sgpr, instr.components);
    mir::Instr& read = op == Op::s_mov_b32 ? e_.emit(op, {result}, {special(Reg(instr.slot()))})
                                           : e_.emit(op, {result}, {}, {.imm = int32_t(instr.slot())});
    read.flags |= mir::Instr::SideEffects;
    set_loaded(result);
}

bool Selector::select_io(const NirInstr& instr) {
    switch (instr.op) {
    case NirOp::load_scalar_argument:
        set_loaded(e_.argument(sgpr(instr.argument()), instr.components * instr.bit_size / 32));
        break;
    case NirOp::load_vector_argument: set_loaded(e_.argument(vgpr(instr.argument()), instr.components)); break;
    case NirOp::load_interpolated: interpolate(instr); break;
    case NirOp::export_channels: select_export(instr); break;
    case NirOp::pass_argument: passed_.emplace_back(Reg(instr.argument()), source(instr, 0)); break;
    case NirOp::continue_at: next_part_ = source(instr, 0); break;
    case NirOp::target_state: select_state(instr); break;
    case NirOp::texel_residency: set(statuses_.at(shader_->scalar(source(instr, 0)).index())); break;
    case NirOp::keep_for_quad: {
        const nir::InstrId user = uses_.last[index_];
        const nir::InstrId last = (*shader_)[user].op == NirOp::vec ? uses_.last[user] : user;
        set(quad_values_.emplace_back(last, get_vgprs(source(instr, 0))).second);
        break;
    }
    case NirOp::constant_data_address: {
        const Operand pair = e_.b.value(Sgpr, 2);
        e_.emit(ConstantData, {&pair, 1}, {});
        set(e_.b.split(pair, 0));
        break;
    }
    case NirOp::load_subgroup_invocation: set(lane_id()); break;
    case NirOp::lowest_lanes: set(lowest_lanes(instr)); break;
    case NirOp::count_lanes_below:
        set(e_.valu(instr.slot() == 0 ? Op::v_mbcnt_lo_u32_b32 : Op::v_mbcnt_hi_u32_b32,
                    {get_source(instr, 0), get_source(instr, 1)}));
        break;
    default: return false;
    }
    return true;
}

} // namespace tepui::rdna
