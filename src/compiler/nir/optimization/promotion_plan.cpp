// Two walks. The first finds how each variable is used, and which values escape their region. The second lists the
// slots that each construct writes, and costs as much as the phis that it plans.
#include "compiler/nir/optimization/promotion_plan.h"

#include <algorithm>
#include <utility>

#include "util/bits.h"

namespace tepui::nir {

PromotionPlan::PromotionPlan(const Shader& shader) : variables_(shader.variables.size()) {
    scan(shader);
    make_variable_slots(shader);
    if (has_work_ && shader.ops.has_any({Op::if_, Op::loop}))
        list_writes(shader);
}

void PromotionPlan::scan(const Shader& shader) {
    PoolVector<InstrId> visible_until(shader.size(), shader.end_id());
    PoolVector<InstrId> region_ends{shader.end_id()};
    PoolVector<InstrId> loops;
    for (const InstrId index : shader.ids()) {
        const Instr& instr = shader[index];
        for (const Value source : shader.sources(instr))
            if (visible_until[source.index()] < index)
                note_escape(shader, source.index(), loops.empty() ? index : shader[loops.front()].partner());
        if (!instr.is_constant_or_undef())
            visible_until[index] = region_ends.back();
        switch (instr.op) {
        case Op::loop: loops.push_back(index); [[fallthrough]];
        case Op::if_: region_ends.push_back(instr.partner()); break;
        case Op::else_: region_ends.back() = instr.partner(); break;
        case Op::endloop: loops.pop_back(); [[fallthrough]];
        case Op::endif: region_ends.pop_back(); break;
        case Op::load_var:
        case Op::store_var: note_access(shader, index, region_ends.back(), loops); break;
        default: break;
        }
    }
}

// A variable that is wholly written before any read, and only read within that region, is local to it. Most temporaries
// are, and they then need no phis in the loops around.
void PromotionPlan::note_access(const Shader& shader, InstrId index, InstrId region_end,
                                const PoolVector<InstrId>& loops) {
    const Instr& access = shader[index];
    const Variable& variable = shader.variables[access.variable()];
    VariableUse& use = variables_[access.variable()];
    use.indexed = use.indexed || (variable.length > 1 && !shader.constant(shader.source(access, 0)));
    if (use.first_access == 0) {
        use.first_access = index;
        if (access.op == Op::store_var && variable.length == 1 && access.write_mask() == low_mask(variable.components))
            use.scope_end = region_end;
    }
    if (access.op == Op::store_var)
        return;
    if (index > use.scope_end)
        use.scope_end = no_instr;
    const auto inner_loop = std::lower_bound(loops.begin(), loops.end(), use.first_access);
    use.last_read = loops.empty() ? index : shader[loops.front()].partner();
    use.last_read_in_scope = inner_loop == loops.end() ? index : shader[*inner_loop].partner();
}

void PromotionPlan::note_escape(const Shader& shader, InstrId value, InstrId read_until) {
    escape_slots_.resize(shader.size(), no_slot);
    if (escape_slots_[value] == no_slot) {
        escape_slots_[value] = uint32_t(slots_.size());
        slots_.push_back(
            {no_instr, no_instr, value, shader[value].name, shader[value].components, shader[value].bit_size});
    }
    slots_[escape_slots_[value]].last_read = read_until;
    has_work_ = true;
}

void PromotionPlan::make_variable_slots(const Shader& shader) {
    for (size_t i = 0; i < variables_.size(); ++i) {
        VariableUse& use = variables_[i];
        const Variable& variable = shader.variables[i];
        has_work_ = has_work_ || (use.first_access != 0 && (!use.indexed || use.last_read == 0));
        if (use.indexed || use.last_read == 0)
            continue;
        if (slots_.size() + variable.length > max_instructions)
            fail(ErrorKind::Limit, "the private variables pass the limit of {} elements", max_instructions);
        use.first_slot = uint32_t(slots_.size());
        use.length = variable.length;
        const bool local = use.scope_end != 0;
        slots_.insert(slots_.end(), variable.length,
                      {local ? use.first_access : no_instr, local ? use.last_read_in_scope : use.last_read, no_instr,
                       variable.name, variable.components, variable.bit_size});
    }
}

uint32_t PromotionPlan::slot_of(const Code& code, const Instr& access) const {
    const VariableUse& use = variables_[access.variable()];
    const uint64_t element = code.constant(code.source(access, 0)).value_or(0);
    return element < use.length ? use.first_slot + uint32_t(element) : no_slot;
}

void PromotionPlan::list_writes(const Shader& shader) {
    list_starts_.resize(shader.size());
    PoolVector<uint32_t> written; // by the open constructs, outermost first
    PoolVector<size_t> open;
    PoolVector<InstrId> listed_for(slots_.size());
    for (const InstrId index : shader.ids()) {
        const Instr& instr = shader[index];
        const uint32_t slot = instr.op == Op::store_var ? slot_of(shader, instr) : slot_of_value(index);
        if (slot != no_slot && !open.empty()) {
            written.push_back(slot);
        } else if (instr.op == Op::if_ || instr.op == Op::loop) {
            open.push_back(written.size());
        } else if (instr.op == Op::endif || instr.op == Op::endloop) {
            const InstrId start = instr.partner();
            const auto first = written.begin() + ptrdiff_t(open.back());
            const auto needless = [&](uint32_t candidate) {
                const PromotedSlot& planned = slots_[candidate];
                return planned.first_write > start || planned.last_read < start ||
                       std::exchange(listed_for[candidate], start) == start;
            };
            written.erase(std::remove_if(first, written.end(), needless), written.end());
            list_starts_[start] = uint32_t(lists_.size());
            lists_.push_back(uint32_t(written.size() - open.back()));
            lists_.insert(lists_.end(), written.begin() + ptrdiff_t(open.back()), written.end());
            if (lists_.size() > 8 * size_t{max_instructions})
                fail(ErrorKind::Limit, "the shader grows past the limit of {} instructions", max_instructions);
            open.pop_back();
            if (open.empty())
                written.clear();
        }
    }
}

std::span<const uint32_t> PromotionPlan::written_in(InstrId start) const {
    const uint32_t* list = &lists_[list_starts_[start]];
    return {list + 1, *list};
}

} // namespace tepui::nir
