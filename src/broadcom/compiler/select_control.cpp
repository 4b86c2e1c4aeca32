// Selects branches and loops.
//
// Where all lanes agree, they become real branches. Otherwise they are *masked*: the thread runs every arm, and
// branches only to skip a long one that no lane wants. The mask is not kept in a register. It is the list of conditions
// passed since the innermost loop began, together with that loop's `exited` register, and is evaluated where it is
// needed.
//
// Each phi is a mir variable, written on the edges that lead to it; in masked code those writes are conditional.
#include <algorithm>

#include "broadcom/compiler/selector.h"

namespace tepui::v3d {
namespace {

// In the units of SelectionAnalysis::cost_before: shorter code is run with no active lane rather than branched around.
constexpr uint32_t cost_worth_a_branch = 20;
// More conditions than this are gathered into a register.
constexpr size_t max_mask_terms = 2;

} // namespace

void Selector::select_control(nir::InstrId index, const nir::Instr& instr) {
    // ldvary takes the varyings in a fixed order, each exactly once, so none may be read inside control flow. Nor may
    // the tile buffer.
    if (ifs_.empty() && loops_.empty())
        read_inputs_in(index);
    switch (instr.op) {
    case nir::Op::if_: return begin_if(index, instr);
    case nir::Op::else_:
        end_arm(instr);
        if (ifs_.back().masked) {
            terms_.back().wanted = false;
            flags_hold_mask_ = false;
            return begin_arm(index);
        }
        forget_flags();
        return flow_.begin_else();
    case nir::Op::endif: end_arm(instr); return end_if(index);
    case nir::Op::loop: return begin_loop(index, instr);
    case nir::Op::break_: return select_break(instr);
    case nir::Op::endloop: return end_loop(index, instr);
    default: refuse(instr, instr.info().name);
    }
}

void Selector::declare_phis(nir::InstrId marker) {
    phis_.declare(marker, [](nir::InstrId) { return register_class; });
}

void Selector::read_phis(nir::InstrId marker) {
    for (const nir::InstrId phi : shader_.phis(marker))
        result(phi) = value_of(phis_.read(phi));
}

void Selector::jump_if(qpu::Cond cond, uint8_t detail) {
    b_.emit(Jump, {}, {}, Payload{.cond = cond, .detail = detail}.bits()).flags |= mir::Instr::Terminator;
}

// The code up to skip_end() is left out if the jump is taken.
void Selector::skip_begin(qpu::Cond cond, uint8_t detail) {
    jump_if(cond, detail);
    flow_.begin_if(false);
}

void Selector::skip_end() {
    flow_.end_arm();
    flow_.begin_else();
    flow_.end_arm();
    flow_.end_if();
    forget_flags();
}

void Selector::begin_if(nir::InstrId index, const nir::Instr& instr) {
    const nir::Value condition = shader_.source(instr, 0);
    const nir::InstrId middle = instr.partner(), end = shader_[middle].partner();
    If& branch = ifs_.emplace_back();
    branch.index = index;
    branch.end = end;
    branch.masked = is_masked() || analysis_.divergent[index];
    declare_phis(end);
    if (!branch.masked) {
        // With every lane discarded, a test of all lanes holds and one of any fails. Either way, head for a break.
        const bool prefers_else = !analysis_.holds_break[index] && analysis_.holds_break[middle];
        return skip_begin(opposite(flags_for(condition)), prefers_else ? jump::in_all_lanes : 0);
    }
    // If one arm passes only values that exist before the `if`, it needs no code of its own. The results are set to the
    // else arm's values beforehand, or to the then arm's values afterwards, and so are not live through the other arm
    // twice.
    const auto are_older = [&](std::span<const nir::Value> values) {
        return !values.empty() && std::all_of(values.begin(), values.end(), [&](nir::Value value) {
            const nir::Instr& def = shader_.def(value);
            return value.index() < index || def.is_constant_or_undef() || def.op == nir::Op::load_driver_constant;
        });
    };
    const auto otherwise = shader_.sources(shader_[end]);
    branch.holds_default = are_older(otherwise);
    branch.then_comes_last = !branch.holds_default && !otherwise.empty() && are_older(shader_.sources(shader_[middle]));
    branch.sharing.resize(shader_.phi_count(end));
    for (uint32_t i = 0; branch.holds_default && i < branch.sharing.size(); ++i) {
        if (share_outer_result(i))
            continue;
        if (otherwise[i].index() > index)
            select(otherwise[i].index());
        // With a copy, a value that lives on is moved once, and not again on the edge that skips the arm.
        const mir::Operand value = in_register(scalar(otherwise[i]));
        b_.assign(phi_variable(branch.end, i), analysis_.saves_registers ? value : b_.copy(value));
    }
    branch.outer_first_term = first_term_;
    branch.outer_term_count = terms_.size();
    narrow_mask(condition);
    begin_arm(index);
}

// In `if (a) { if (b) x = y; }` both ifs leave x as it was, so the inner one can write the outer one's register.
bool Selector::share_outer_result(uint32_t result) {
    If& inner = ifs_.back();
    If* const outer = ifs_.size() > 1 ? &ifs_[ifs_.size() - 2] : nullptr;
    if (outer == nullptr || !outer->holds_default || (!loops_.empty() && loops_.back().index > outer->index))
        return false;
    const nir::Instr& outer_middle = shader_[shader_[outer->index].partner()];
    const nir::InstrId phi = inner.end + 1 + result;
    if (analysis_.uses.count[phi] != 1 || analysis_.uses.last[phi] != shader_[outer->index].partner())
        return false;
    // Lists of results mostly come in the same order, and the search must not make a long one quadratic.
    constexpr uint32_t max_tries = 32;
    for (uint32_t tries = 0; tries < std::min<uint32_t>(outer_middle.source_count, max_tries); ++tries) {
        const uint32_t i = (result + tries) % outer_middle.source_count;
        if (shader_.source(outer_middle, i).index() != phi)
            continue;
        if (shader_.source(shader_[outer->end], i) != shader_.source(shader_[inner.end], result))
            return false;
        phis_[phi] = phi_variable(outer->end, i);
        inner.sharing[result].is_outer = true;
        outer->sharing[i].is_written_inside = true;
        return true;
    }
    return false;
}

// Adds a condition to the mask. If the mask would get too costly to evaluate, or have two chains, which the flags
// cannot combine, its present terms are first collapsed into a register.
void Selector::narrow_mask(nir::Value condition) {
    const auto is_chain = [&](nir::Value value) { return value && analysis_.tests[value.index()] > 1; };
    const auto first = terms_.begin() + ptrdiff_t(first_term_);
    const bool two_chains = is_chain(condition) && std::any_of(first, terms_.end(), [&](const MaskTerm& term) {
                                return is_chain(term.condition);
                            });
    if (two_chains || terms_.size() - first_term_ >= max_mask_terms) {
        const mir::Operand inactive = in_register(choose(flags_for_mask(), constant(0), constant(1)));
        first_term_ = terms_.size();
        terms_.push_back({{}, true, inactive});
    }
    terms_.push_back({condition});
    flags_hold_mask_ = false;
}

void Selector::begin_arm(nir::InstrId marker) {
    If& branch = ifs_.back();
    branch.skippable =
        analysis_.cost_before[shader_[marker].partner()] - analysis_.cost_before[marker] > cost_worth_a_branch;
    const uint8_t lanes = analysis_.uses_quads ? jump::counts_helpers : 0;
    if (branch.skippable)
        skip_begin(opposite(flags_for_mask()), jump::in_all_lanes | lanes);
}

// Writes the results of the `if`. In masked code the arm that comes first may write all lanes, and the other overwrites
// its own.
void Selector::end_arm(const nir::Instr& edge) {
    If& branch = ifs_.back();
    const bool is_then = edge.op == nir::Op::else_;
    const bool is_default = is_then ? branch.then_comes_last : branch.holds_default;
    const bool overwrites = branch.masked && (branch.holds_default || !is_then) && !branch.then_comes_last;
    for (uint32_t i = 0; !is_default && i < edge.source_count; ++i) {
        if (overwrites && branch.sharing[i].is_written_inside)
            continue;
        const Scalar value = source(edge, i);
        if (!overwrites) {
            b_.assign(phi_variable(branch.end, i), in_register(value));
            continue;
        }
        if (branch.sharing[i].is_outer) {
            move_under_mask(phi_variable(branch.end, i), value);
            continue;
        }
        // Lanes that are inactive outside the `if` never read the result, so its own condition is mask enough.
        const qpu::Cond holds = flags_hold_mask_ ? flags_cond_ : flags_for(terms_.back().condition);
        write_masked(phi_variable(branch.end, i), move_of(value),
                     flags_hold_mask_ || is_then ? holds : opposite(holds));
    }
    if (!branch.masked)
        flow_.end_arm();
    else if (branch.skippable)
        skip_end();
}

void Selector::end_if(nir::InstrId index) {
    const If branch = std::move(ifs_.back());
    ifs_.pop_back();
    const nir::Instr& middle = shader_[shader_[branch.index].partner()];
    for (uint32_t i = 0; branch.then_comes_last && i < middle.source_count; ++i) {
        const mir::Operand variable = phi_variable(branch.end, i);
        const Operation move = move_of(source(middle, i));
        write_masked(variable, move, flags_for(terms_.back().condition));
    }
    if (branch.masked) {
        terms_.resize(branch.outer_term_count);
        first_term_ = branch.outer_first_term;
        flags_hold_mask_ = false;
    } else {
        flow_.end_if();
        forget_flags();
    }
    read_phis(index);

    if (loops_.empty() || !loops_.back().masked || loops_.back().if_depth != ifs_.size())
        return;
    // Past the last break, a long rest of the body would be run for nothing in the last turn.
    Loop& loop = loops_.back();
    const uint32_t rest = analysis_.cost_before[loop.end] - analysis_.cost_before[index];
    if (loop.last_break > branch.index && loop.last_break < index && rest > cost_worth_a_branch) {
        leave_if_all_exited();
        loop.checked_after_last_break = true;
    }
}

void Selector::begin_loop(nir::InstrId index, const nir::Instr& instr) {
    Loop loop;
    loop.index = index;
    loop.end = instr.partner();
    loop.masked = is_masked() || analysis_.divergent[index];
    loop.outer_first_term = first_term_;
    loop.if_depth = ifs_.size();
    declare_phis(index);
    declare_phis(loop.end);
    loop.held.resize(instr.source_count);
    loop.exit_is_carried.resize(shader_.phi_count(loop.end));
    phis_.pass(index, [this](nir::InstrId, nir::Value value) { return in_register(scalar(value)); });
    if (loop.masked) {
        loop.exited = b_.variable(register_class);
        b_.assign(loop.exited,
                  in_register(is_masked() ? choose(flags_for_mask(), constant(0), constant(1)) : constant(0)));
        find_held_values(loop);
    }
    first_term_ = terms_.size();
    flow_.begin_loop(false);
    forget_flags();
    read_phis(index);
    loops_.push_back(std::move(loop));
}

// An exit value can share a carried value's register if every break passes what that register holds at the time, and
// the register is only written in active lanes. That halves the registers of most masked loops.
void Selector::find_held_values(Loop& loop) {
    const nir::InstrId end = loop.end;
    std::vector<nir::InstrId> breaks;
    for (nir::InstrId index = loop.index + 1; index < end; ++index) {
        const nir::Instr& instr = shader_[index];
        if (instr.op == nir::Op::break_)
            breaks.push_back(index);
        if (instr.op == nir::Op::loop)
            index = instr.partner();
    }
    loop.last_break = breaks.empty() ? nir::no_instr : breaks.back();
    if (breaks.empty() || shader_[end].source_count == 0)
        return;

    const auto next = shader_.sources(shader_[end]);
    // The candidate for an exit value is the carried value that the first break passes: either its phi, or its next
    // value.
    std::vector<std::pair<uint32_t, uint32_t>> by_next;
    for (uint32_t i = 0; i < next.size(); ++i)
        by_next.emplace_back(next[i].bits(), i);
    std::sort(by_next.begin(), by_next.end());
    for (uint32_t exit = 0; exit < loop.exit_is_carried.size(); ++exit) {
        const nir::Value passed = shader_.source(shader_[breaks[0]], exit);
        uint32_t i = passed.index() - loop.index - 1;
        if (const auto found = std::lower_bound(by_next.begin(), by_next.end(), std::pair(passed.bits(), 0U));
            i >= next.size() && found != by_next.end() && found->first == passed.bits())
            i = found->second;
        if (i >= next.size())
            continue;
        const nir::Value phi(loop.index + 1 + i);
        const nir::InstrId made = next[i].index();
        const auto passes_contents = [&](nir::InstrId written) {
            return std::all_of(breaks.begin(), breaks.end(), [&](nir::InstrId at) {
                return shader_.source(shader_[at], exit) == (at < written ? phi : next[i]);
            });
        };
        // The register is written where the next value is computed, or failing that at the end of the body.
        const bool can_write_early = made > loop.index && shader_[made].has(nir::trait::alu) &&
                                     shader_[made].bit_size == 32 && held_in_[made] == 0;
        if (loop.held[i] != 0)
            continue;
        if (can_write_early && passes_contents(made))
            held_in_[made] = phi.index();
        else if (!passes_contents(end))
            continue;
        loop.held[i] = loop.exit_is_carried[exit] = 1;
        phi_variable(loop.end, exit) = phi_variable(loop.index, i);
    }
}

// Selects the next value of a held phi straight into the phi's register, under the mask.
void Selector::hold(nir::InstrId index) {
    const nir::Instr& instr = shader_[index];
    const mir::Operand variable = phis_[held_in_[index]];
    std::optional<Operation> operation = single_operation(instr);
    if (!operation) {
        select_alu(index, instr);
        operation = move_of(result(index));
    } else if (operation->negated) {
        operation = move_of(compute(*operation));
    }
    write_masked(variable, *operation, flags_for_mask());
    result(index) = value_of(b_.read(variable));
}

// In a masked loop a break is no jump: it records the exit values and marks the active lanes as exited.
void Selector::select_break(const nir::Instr& instr) {
    const Loop& loop = loops_.back();
    for (uint32_t i = 0; i < instr.source_count; ++i) {
        if (!loop.masked)
            b_.assign(phi_variable(loop.end, i), in_register(source(instr, i)));
        else if (!loop.exit_is_carried[i])
            move_under_mask(phi_variable(loop.end, i), source(instr, i));
    }
    if (!loop.masked)
        return flow_.add_break(false);
    move_under_mask(loop.exited, constant(1));
    flags_hold_mask_ = false;
}

// The real exit of a masked loop. Terminated lanes do not count, or a loop that only they are still in might not end.
void Selector::leave_if_all_exited() {
    const qpu::Cond active = flags_for_running();
    skip_begin(active, analysis_.uses_quads ? jump::counts_helpers : 0);
    flow_.add_break(false);
    skip_end();
    flags_hold_mask_ = !terminated_;
    flags_cond_ = active;
}

void Selector::end_loop(nir::InstrId index, const nir::Instr& instr) {
    Loop& loop = loops_.back();
    for (uint32_t i = 0; i < instr.source_count; ++i) {
        const bool is_written = held_in_[shader_.source(instr, i).index()] == loop.index + 1 + i;
        if (loop.held[i] && !is_written)
            move_under_mask(phi_variable(loop.index, i), source(instr, i));
    }
    if (loop.masked && !loop.checked_after_last_break)
        leave_if_all_exited();
    for (uint32_t i = 0; i < instr.source_count; ++i)
        if (!loop.held[i])
            b_.assign(phi_variable(loop.index, i), in_register(source(instr, i)));
    flow_.begin_latch();
    flow_.end_loop();
    forget_flags();
    if (!flow_.reachable())
        refuse(instr, "a loop that can never end");
    read_phis(index);
    first_term_ = loop.outer_first_term;
    loops_.pop_back();
}

} // namespace tepui::v3d
