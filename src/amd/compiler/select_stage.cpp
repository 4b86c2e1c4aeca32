// Selects the code at the start and the end of a program: whole-quad mode, a pixel's exports, and the jump to another
// part.
#include <algorithm>

#include "amd/compiler/selector.h"

namespace tepui::rdna {

void Selector::begin_program() {
    if (arguments_.starts_without_exec)
        masks_.start_with_all_lanes();
    if (shader_->stage() != Stage::Fragment)
        return;
    if (shader_->ops.has(NirOp::load_interpolated))
        e_.emit(Op::s_mov_b32, {special(m0)}, {e_.argument(arguments_.primitive_mask)});
    masks_.track_live_lanes();
    if (last_quad_use_ != nir::no_instr)
        masks_.enter_whole_quads();
}

// A value that is live on every path through a construct is overwritten in no lane there.
void Selector::release_quad_values() {
    std::erase_if(quad_values_, [&](const std::pair<nir::InstrId, Operand>& kept) {
        if (kept.first < index_)
            e_.emit(KeepAlive, {}, {&kept.second, 1});
        return kept.first < index_;
    });
}

// A pixel's exports have waited until now, since they leave no helper lane on.
void Selector::end_program() {
    if (shader_->stage() == Stage::Fragment) {
        release_quad_values();
        masks_.keep_only_live_lanes(!next_part_);
        // A pixel wave must export something, and only the null export may have no active lane.
        if (exports_.empty() && !next_part_)
            exports_.push_back({NullTarget, {}, ExportDone});
        else if (next_part_ || exports_[0].target != NullTarget)
            masks_.need_lanes();
        for (size_t i = 0; i < exports_.size(); ++i) {
            const Export& entry = exports_[i];
            if (entry.line.known())
                e_.b.set_location(std::bit_cast<uint32_t>(entry.line));
            if (entry.target == DualSource0)
                emit_dual_source(entry, exports_.at(++i));
            else
                emit_export(entry);
        }
    }
    if (!next_part_) {
        e_.emit(Op::s_endpgm, {}, {}, {.epilog = 1}).flags |= mir::Instr::Terminator;
        return;
    }
    std::vector<Operand> srcs{e_.pointer(get_sgprs(next_part_))};
    for (const auto& [reg, value] : passed_) {
        const mir::ClassId type = is_vgpr(reg) ? Vgpr : Sgpr;
        const Operand given = get(value);
        srcs.push_back((given.type == type ? given : e_.move(type, given)).fixed(mir::Register(reg % first_vgpr)));
    }
    e_.emit(JumpToPart, {}, srcs).flags |= mir::Instr::Terminator;
}

} // namespace tepui::rdna
