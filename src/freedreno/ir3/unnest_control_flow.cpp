// If-conversion of a whole shader. A boolean guard says which lanes would have reached each place. Arithmetic runs in
// all lanes, anything else in an `if` of its own on the guard, and phis become selects. A loop turns until none of its
// lanes is left, so all of a wave stays in it. No divergent branch then lies inside another. One walk, then promotion.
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
        levels_.push_back({b.boolean(true), {}, add_variable(b.boolean(true))});
        for (uint32_t index = 1; index < old.size(); ++index) {
            const nir::Instr& instr = old[index];
            b.line = instr.line;
            if (instr.has(nir::trait::control))
                follow_marker(index, instr);
            else if (instr.op == Op::phi)
                map(index, get(phi_variables_[index]));
            else if (!instr.is_constant_or_undef())
                copy_guarded(index, instr);
        }
    }

private:
    // An arm of an `if`, or the body of a loop.
    struct Level {
        Value taken; // the conditions that lead here from the innermost loop's start
        Value otherwise; // the same for the other arm
        uint32_t looping; // the variable that is true until a lane leaves that loop
    };

    Value get(uint32_t variable) { return b.load_var(variable, b.u32(0)); }
    void set(uint32_t variable, Value value) { b.store_var(variable, b.u32(0), value); }
    Value guard() { return b.iand(levels_.back().taken, get(levels_.back().looping)); }

    uint32_t add_variable(Value initial) {
        const uint32_t variable = b.shader().add_variable(
            {.components = uint8_t(initial.components()), .bit_size = uint8_t(b.bit_size(initial))});
        set(variable, initial);
        return variable;
    }

    Value zero_like(const nir::Instr& instr) {
        const Value zero = b.constant(0, instr.bit_size);
        const std::array parts = {zero, zero, zero, zero};
        return b.vec(nir::Values(parts.data(), instr.components));
    }

    void declare_phis(uint32_t marker) {
        for (uint32_t phi = marker + 1; phi <= marker + old.phi_count(marker); ++phi)
            phi_variables_[phi] = add_variable(zero_like(old[phi]));
    }

    void pass_edge(uint32_t marker, const nir::Instr& edge) {
        uint32_t phi = marker + 1;
        for (const Value value : old.sources(edge)) {
            const uint32_t variable = phi_variables_[phi++];
            const Value passes = guard();
            const Value passed = translate(value);
            set(variable, b.bcsel(passes, passed, get(variable)));
        }
    }

    void end_loop() {
        const Value left = b.ballot(guard());
        const Value low = b.ior(left.channel(0), left.channel(1));
        const Value any = b.ior(low, b.ior(left.channel(2), left.channel(3)));
        b.break_if(b.ieq(any, b.u32(0)));
        b.end_loop();
    }

    void follow_marker(uint32_t index, const nir::Instr& marker) {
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
            levels_.push_back({b.boolean(true), {}, add_variable(guard())});
            b.begin_loop({}, nir::Hint::Keep);
            return;
        case Op::break_:
            pass_edge(old[marker.partner()].partner(), marker);
            return set(level.looping, b.iand(get(level.looping), b.inot(level.taken)));
        default:
            TEPUI_CHECK(marker.op == Op::endloop);
            pass_edge(marker.partner(), marker);
            end_loop();
            levels_.pop_back();
        }
    }

    bool is_harmless(const nir::Instr& instr) const {
        if (instr.has(nir::trait::alu) || instr.op == Op::vec)
            return true;
        return instr.has(nir::trait::pure) && std::ranges::all_of(old.sources(instr), [&](Value source) {
                   return !source || old.def(source).is_constant_or_undef();
               });
    }

    void copy_guarded(uint32_t index, const nir::Instr& instr) {
        if (is_harmless(instr))
            return map(index, b.copy(instr, translate_sources(instr)));
        const uint32_t result = instr.components != 0 ? add_variable(zero_like(instr)) : 0;
        b.begin_if(guard(), nir::Hint::Keep);
        const Value value = b.copy(instr, translate_sources(instr));
        if (instr.components != 0)
            set(result, value);
        b.end_if();
        if (instr.components != 0)
            map(index, get(result));
    }

    std::vector<uint32_t> phi_variables_;
    std::vector<Level> levels_;
};

} // namespace

void unnest_control_flow(nir::Shader& shader) {
    Unnesting(shader).unnest();
    nir::promote_variables(shader);
}

} // namespace tepui::ir3
