// If-conversion of a whole compute shader. The waves of a core share its branch stack, so a shader that nests deeply
// may not have all waves of a workgroup resident, and could then never pass a barrier. This pass trades speed for a
// shallow stack.
//
// A boolean guard says which lanes would have reached each place. Arithmetic runs in all lanes, anything else in an
// `if` of its own on the guard, and phis become selects. A loop turns until none of its lanes is left, so the whole
// wave stays in it. Afterwards no divergent branch lies inside another.
//
// It must follow lower_subgroups(), since it uses a ballot over the whole wave. It takes one walk, and then promotes
// the variables that it added.
#include <algorithm>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

class Unnesting : public nir::Rewriter {
public:
    explicit Unnesting(nir::Shader& shader) : Rewriter(shader), phi_variables_(old.size()) {}

    void unnest() {
        levels_.push_back({b.boolean(true), {}, b.add_local(b.boolean(true))});
        for (const nir::InstrId index : old.ids()) {
            const nir::Instr& instr = old[index];
            b.line = instr.line;
            if (instr.has(nir::trait::control))
                follow_marker(index, instr);
            else if (instr.op == Op::phi)
                map(index, b.load_local(phi_variables_[index]));
            else if (!instr.is_constant_or_undef())
                copy_guarded(index, instr);
        }
    }

private:
    // An arm of an `if`, or the body of a loop.
    struct Level {
        Value taken; // the conditions that lead here from the innermost loop's start
        Value otherwise; // the same for the other arm
        nir::VariableId looping; // the variable that is true until a lane leaves that loop
    };

    Value guard() { return b.iand(levels_.back().taken, b.load_local(levels_.back().looping)); }

    Value zero_like(const nir::Instr& instr) {
        const Value zero = b.constant(0, instr.bit_size);
        const std::array parts = {zero, zero, zero, zero};
        return b.vec(nir::Values(parts.data(), instr.components));
    }

    void declare_phis(nir::InstrId marker) {
        for (const nir::InstrId phi : old.phis(marker))
            phi_variables_[phi] = b.add_local(zero_like(old[phi]));
    }

    // Gives the phis after `marker` their values, in the lanes that take this edge.
    void pass_edge(nir::InstrId marker, const nir::Instr& edge) {
        nir::InstrId phi = marker + 1;
        for (const Value value : old.sources(edge)) {
            const nir::VariableId variable = phi_variables_[phi++];
            const Value passes = guard();
            const Value passed = translate(value);
            b.store_local(variable, b.bcsel(passes, passed, b.load_local(variable)));
        }
    }

    void end_loop() {
        const Value left = b.ballot(guard());
        const Value low = b.ior(left.channel(0), left.channel(1));
        const Value any = b.ior(low, b.ior(left.channel(2), left.channel(3)));
        b.break_if(b.ieq(any, b.u32(0)));
        b.end_loop();
    }

    void follow_marker(nir::InstrId index, const nir::Instr& marker) {
        const Level level = levels_.back();
        switch (marker.op) {
        case Op::if_: {
            declare_phis(old.end_of(index));
            const Value condition = translate(old.source(marker, 0));
            return levels_.push_back(
                {b.iand(level.taken, condition), b.iand(level.taken, b.inot(condition)), level.looping});
        }
        case Op::else_:
            pass_edge(marker.partner(), marker);
            levels_.back().taken = level.otherwise;
            return;
        case Op::endif: pass_edge(index, marker); return levels_.pop_back();
        case Op::loop:
            declare_phis(index);
            declare_phis(marker.partner());
            pass_edge(index, marker);
            levels_.push_back({b.boolean(true), {}, b.add_local(guard())});
            b.begin_loop({}, nir::Hint::Keep);
            return;
        case Op::break_: {
            pass_edge(old[marker.partner()].partner(), marker);
            const Value was_looping = b.load_local(level.looping);
            return b.store_local(level.looping, b.iand(was_looping, b.inot(level.taken)));
        }
        default:
            TEPUI_CHECK(marker.op == Op::endloop);
            pass_edge(marker.partner(), marker);
            end_loop();
            levels_.pop_back();
        }
    }

    // Whether lanes that would not have reached the instruction may run it too.
    bool is_harmless(const nir::Instr& instr) const {
        if (instr.has(nir::trait::alu) || instr.op == Op::vec)
            return true;
        return instr.has(nir::trait::pure) && std::ranges::all_of(old.sources(instr), [&](Value source) {
                   return !source || old.def(source).is_constant_or_undef();
               });
    }

    void copy_guarded(nir::InstrId index, const nir::Instr& instr) {
        if (is_harmless(instr))
            return map(index, b.copy(instr, translate_sources(instr)));
        const nir::VariableId result = instr.components != 0 ? b.add_local(zero_like(instr)) : nir::VariableId();
        b.begin_if(guard(), nir::Hint::Keep);
        const Value value = b.copy(instr, translate_sources(instr));
        if (instr.components != 0)
            b.store_local(result, value);
        b.end_if();
        if (instr.components != 0)
            map(index, b.load_local(result));
    }

    std::vector<nir::VariableId> phi_variables_;
    std::vector<Level> levels_;
};

} // namespace

void unnest_control_flow(nir::Shader& shader) {
    Unnesting(shader).unnest();
    nir::promote_variables(shader);
}

} // namespace tepui::ir3
