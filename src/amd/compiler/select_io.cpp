// Arguments, interpolation and exports, and the system values that follow from a wave's own registers.
#include <utility>

#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {

Operand Selector::wave_index() {
    const bool compute = shader_->stage() == Stage::Compute;
    if (compute && shader_->interface.workgroup_invocations() <= e_.wave_size)
        return imm(0);
    return e_.shared(Op::s_bfe_u32, e_.argument(arguments_.wave_info), compute ? bit_field(20, 5) : bit_field(24, 4));
}

Operand Selector::thread_index() {
    return e_.valu(Op::v_lshl_add_u32, {wave_index(), imm(std::countr_zero(e_.wave_size)), lane_id()});
}

// The value at a point is P0 + i * P10 + j * P20, where the attribute's three parameters lie in LDS. v_interp_p1 adds
// the first two terms and v_interp_p2 the third. A flat attribute is just P0.
void Selector::interpolate(const NirInstr& instr) {
    constexpr int32_t parameter_p0 = 2;
    const Value barycentrics = source(instr, 0);
    for_each_bit(uses_.components[index_], [&](unsigned i) {
        const Operand result = e_.b.value(Vgpr);
        const Fields fields{
            .imm = barycentrics ? 0 : parameter_p0, .target = instr.location(), .channel = instr.component() + i};
        set(result, i);
        if (!barycentrics) {
            e_.emit(Op::v_interp_mov_f32, {result}, {}, fields);
            return;
        }
        const Operand partial = e_.b.value(Vgpr);
        e_.emit(Op::v_interp_p1_f32, {partial}, {get(barycentrics, 0)}, fields);
        e_.emit(Op::v_interp_p2_f32, {result.tied(1)}, {get(barycentrics, 1), partial}, fields);
    });
}

bool Selector::select_io(const NirInstr& instr) {
    switch (instr.op) {
    case NirOp::load_scalar_argument:
        set_loaded(e_.argument(sgpr(instr.argument()), instr.components * instr.bit_size / 32));
        break;
    case NirOp::load_vector_argument: set_loaded(e_.argument(vgpr(instr.argument()), instr.components)); break;
    case NirOp::load_interpolated: interpolate(instr); break;
    case NirOp::export_channels: {
        TEPUI_CHECK(depth_ == 0);
        Export& added = exports_.emplace_back(Export{instr.target(), {}, instr.slot() != 0});
        for (unsigned i = 0; i < 4; ++i)
            if (source(instr, i))
                added.channels[i] = get_source(instr, i);
        break;
    }
    case NirOp::load_local_invocation_index: set(thread_index()); break;
    case NirOp::load_subgroup_invocation: set(lane_id()); break;
    case NirOp::load_subgroup_id: set(wave_index()); break;
    case NirOp::load_subgroup_size: set(imm(e_.wave_size)); break;
    case NirOp::load_num_subgroups:
        set(imm(divide_up(shader_->interface.workgroup_invocations(), e_.wave_size)));
        break;
    default: return false;
    }
    return true;
}

// Converts four floats to 16 bits each, in two registers.
void Selector::compress_color(Export& color) {
    const Channels given = std::exchange(color.channels, {});
    for (const std::optional<Operand>& channel : given)
        result_.scalar_colors += channel && channel->type != Vgpr;
    for (unsigned i = 0; i < 4; i += 2)
        if (given[i] || given[i + 1])
            color.channels[i / 2] = e_.valu(Op::v_cvt_pkrtz_f16_f32,
                                            {given[i].value_or(imm(0)), given[i + 1].value_or(imm(0))}, {.epilog = 1});
}

// `done` marks the last export of a pixel, the last position of a vertex, and a primitive. Parameters follow those.
void Selector::emit_exports() {
    for (size_t at = 0; at < exports_.size(); ++at) {
        const auto& [target, channels, compressed] = exports_[at];
        const bool is_last = at + 1 == exports_.size() || exports_[at + 1].target >= Param0;
        Fields fields{
            .target = target, .compr = compressed, .done = is_last && target < Param0, .epilog = target <= NullTarget};
        std::array<Operand, 4> srcs;
        for (unsigned i = 0; i < 4; ++i) {
            const std::optional<Operand>& channel = channels[i];
            srcs[i] = channel ? e_.to_vgpr(*channel) : special(first_vgpr);
            fields.dmask |= !channel ? 0 : compressed ? 3 << 2 * i : 1 << i;
        }
        e_.emit(uint16_t(Op::exp), {}, srcs, fields);
    }
    exports_.clear();
}

} // namespace tepui::rdna
