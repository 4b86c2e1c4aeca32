// Branches and loops. Where all lanes agree they are real branches. Otherwise the thread runs every arm, skipping only
// long ones that no lane wants, and the mask is the conditions passed since the loop began and that loop's `left`.
#include <algorithm>

#include "broadcom/compiler/selector.h"

namespace tepui::v3d {
namespace {

// In the units of ShaderFacts::cost_before: shorter code is run with no active lane rather than branched around.
constexpr uint32_t cost_worth_a_branch = 20;
// More conditions than this are gathered into a register.
constexpr size_t most_mask_terms = 2;

} // namespace

void Selector::select_control(uint32_t index, const nir::Instr& instr) {
    if (ifs_.empty() && loops_.empty())
        read_varyings_in(index);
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

std::vector<mir::Operand> Selector::new_variables(uint32_t count) {
    std::vector<mir::Operand> variables(count);
    for (mir::Operand& variable : variables)
        variable = b_.variable(register_class);
    return variables;
}

void Selector::read_phis(uint32_t marker, const std::vector<mir::Operand>& variables) {
    for (uint32_t i = 0; i < variables.size(); ++i)
        result(marker + 1 + i) = value_of(b_.read(variables[i]));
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

void Selector::begin_if(uint32_t index, const nir::Instr& instr) {
    const nir::Value condition = shader_.source(instr, 0);
    const uint32_t middle = instr.partner(), end = shader_[middle].partner();
    If& branch = ifs_.emplace_back();
    branch.index = index;
    branch.masked = is_masked() || facts_.divergent[index];
    branch.results = new_variables(shader_.phi_count(end));
    if (!branch.masked) {
        // With every lane discarded, a test of all lanes holds and one of any fails. Either way, head for a break.
        const bool prefers_else = !facts_.holds_break[index] && facts_.holds_break[middle];
        return skip_begin(opposite(flags_for(condition)), prefers_else ? jump::in_all_lanes : 0);
    }
    const auto are_older = [&](std::span<const nir::Value> values) {
        return !values.empty() && std::all_of(values.begin(), values.end(), [&](nir::Value value) {
            const nir::Instr& def = shader_.def(value);
            return value.index() < index || def.is_constant_or_undef() ||
                   (def.op == nir::Op::load_uniform && shader_.constant(shader_.source(def, 0)));
        });
    };
    const auto otherwise = shader_.sources(shader_[end]);
    branch.holds_default = are_older(otherwise);
    branch.then_comes_last = !branch.holds_default && !otherwise.empty() && are_older(shader_.sources(shader_[middle]));
    branch.homes.resize(branch.results.size());
    for (uint32_t i = 0; branch.holds_default && i < branch.results.size(); ++i) {
        if (share_outer_result(i))
            continue;
        if (otherwise[i].index() > index)
            select(otherwise[i].index());
        // With a copy, a value that lives on is moved once, and not again on the edge that skips the arm.
        const mir::Operand value = in_register(scalar(otherwise[i]));
        b_.assign(branch.results[i], facts_.is_frugal ? value : b_.copy(value));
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
    const uint32_t end = shader_[shader_[inner.index].partner()].partner();
    const nir::Instr& outer_middle = shader_[shader_[outer->index].partner()];
    const uint32_t phi = end + 1 + result;
    if (facts_.uses.count[phi] != 1 || facts_.uses.last[phi] != shader_[outer->index].partner())
        return false;
    // Lists of results mostly come in the same order, and the search must not make a long one quadratic.
    constexpr uint32_t most_tries = 32;
    for (uint32_t tries = 0; tries < std::min<uint32_t>(outer_middle.source_count, most_tries); ++tries) {
        const uint32_t i = (result + tries) % outer_middle.source_count;
        if (shader_.source(outer_middle, i).index() != phi)
            continue;
        if (shader_.source(shader_[outer_middle.partner()], i) != shader_.source(shader_[end], result))
            return false;
        inner.results[result] = outer->results[i];
        inner.homes[result].is_outer = true;
        outer->homes[i].is_written_inside = true;
        return true;
    }
    return false;
}

void Selector::narrow_mask(nir::Value condition) {
    const auto is_chain = [&](nir::Value value) { return value && facts_.tests[value.index()] > 1; };
    const auto first = terms_.begin() + ptrdiff_t(first_term_);
    const bool two_chains = is_chain(condition) && std::any_of(first, terms_.end(), [&](const MaskTerm& term) {
                                return is_chain(term.condition);
                            });
    if (two_chains || terms_.size() - first_term_ >= most_mask_terms) {
        const mir::Operand parked = in_register(choose(flags_for_mask(), constant(0), constant(1)));
        first_term_ = terms_.size();
        terms_.push_back({{}, true, parked});
    }
    terms_.push_back({condition});
    flags_hold_mask_ = false;
}

void Selector::begin_arm(uint32_t marker) {
    If& branch = ifs_.back();
    branch.skippable = facts_.cost_before[shader_[marker].partner()] - facts_.cost_before[marker] > cost_worth_a_branch;
    const uint8_t lanes = facts_.uses_quads ? jump::counts_helpers : 0;
    if (branch.skippable)
        skip_begin(opposite(flags_for_mask()), jump::in_all_lanes | lanes);
}

void Selector::end_arm(const nir::Instr& edge) {
    If& branch = ifs_.back();
    const bool is_then = edge.op == nir::Op::else_;
    const bool is_default = is_then ? branch.then_comes_last : branch.holds_default;
    const bool overwrites = branch.masked && (branch.holds_default || !is_then) && !branch.then_comes_last;
    for (uint32_t i = 0; !is_default && i < edge.source_count; ++i) {
        if (overwrites && branch.homes[i].is_written_inside)
            continue;
        const Scalar value = source(edge, i);
        if (!overwrites) {
            b_.assign(branch.results[i], in_register(value));
            continue;
        }
        if (branch.homes[i].is_outer) {
            write_masked(branch.results[i], move_of(value), flags_for_mask());
            continue;
        }
        const qpu::Cond holds = flags_hold_mask_ ? flags_cond_ : flags_for(terms_.back().condition);
        write_masked(branch.results[i], move_of(value), flags_hold_mask_ || is_then ? holds : opposite(holds));
    }
    if (!branch.masked)
        flow_.end_arm();
    else if (branch.skippable)
        skip_end();
}

void Selector::end_if(uint32_t index) {
    const If branch = std::move(ifs_.back());
    ifs_.pop_back();
    const nir::Instr& middle = shader_[shader_[branch.index].partner()];
    for (uint32_t i = 0; branch.then_comes_last && i < middle.source_count; ++i)
        write_masked(branch.results[i], move_of(source(middle, i)), flags_for(terms_.back().condition));
    if (branch.masked) {
        terms_.resize(branch.outer_term_count);
        first_term_ = branch.outer_first_term;
        flags_hold_mask_ = false;
    } else {
        flow_.end_if();
        forget_flags();
    }
    read_phis(index, branch.results);

    if (loops_.empty() || !loops_.back().masked || loops_.back().if_depth != ifs_.size())
        return;
    // Past the last break, a long rest of the body would be run for nothing in the last turn.
    Loop& loop = loops_.back();
    const uint32_t rest = facts_.cost_before[shader_[loop.index].partner()] - facts_.cost_before[index];
    if (loop.last_break > branch.index && loop.last_break < index && rest > cost_worth_a_branch) {
        leave_if_all_have_left();
        loop.checked_after_last_break = true;
    }
}

void Selector::begin_loop(uint32_t index, const nir::Instr& instr) {
    Loop loop;
    loop.index = index;
    loop.masked = is_masked() || facts_.divergent[index];
    loop.outer_first_term = first_term_;
    loop.if_depth = ifs_.size();
    loop.carried = new_variables(instr.source_count);
    loop.exits = new_variables(shader_.phi_count(instr.partner()));
    loop.held.resize(loop.carried.size());
    loop.exit_is_carried.resize(loop.exits.size());
    for (uint32_t i = 0; i < instr.source_count; ++i)
        b_.assign(loop.carried[i], in_register(source(instr, i)));
    if (loop.masked) {
        loop.left = b_.variable(register_class);
        b_.assign(loop.left,
                  in_register(is_masked() ? choose(flags_for_mask(), constant(0), constant(1)) : constant(0)));
        find_held_values(loop);
    }
    first_term_ = terms_.size();
    flow_.begin_loop(false);
    forget_flags();
    read_phis(index, loop.carried);
    loops_.push_back(std::move(loop));
}

// An exit value can share a carried value's register if every break passes what that register holds at the time, and
// the register is only written in active lanes. That halves the registers of most loops.
void Selector::find_held_values(Loop& loop) {
    const uint32_t end = shader_[loop.index].partner();
    std::vector<uint32_t> breaks;
    for (uint32_t index = loop.index + 1; index < end; ++index) {
        const nir::Instr& instr = shader_[index];
        if (instr.op == nir::Op::break_)
            breaks.push_back(index);
        if (instr.op == nir::Op::loop)
            index = instr.partner();
    }
    loop.last_break = breaks.empty() ? 0 : breaks.back();
    if (breaks.empty() || shader_[end].source_count == 0)
        return;

    const auto next = shader_.sources(shader_[end]);
    std::vector<std::pair<uint32_t, uint32_t>> by_next;
    for (uint32_t i = 0; i < next.size(); ++i)
        by_next.emplace_back(next[i].bits(), i);
    std::sort(by_next.begin(), by_next.end());
    for (uint32_t exit = 0; exit < loop.exits.size(); ++exit) {
        const nir::Value passed = shader_.source(shader_[breaks[0]], exit);
        uint32_t i = passed.index() - loop.index - 1;
        if (const auto found = std::lower_bound(by_next.begin(), by_next.end(), std::pair(passed.bits(), 0U));
            i >= next.size() && found != by_next.end() && found->first == passed.bits())
            i = found->second;
        if (i >= next.size())
            continue;
        const nir::Value phi(loop.index + 1 + i);
        const uint32_t made = next[i].index();
        const auto passes_contents = [&](uint32_t written) {
            return std::all_of(breaks.begin(), breaks.end(), [&](uint32_t at) {
                return shader_.source(shader_[at], exit) == (at < written ? phi : next[i]);
            });
        };
        const bool can_write_early = made > loop.index && shader_[made].has(nir::trait::alu) &&
                                     shader_[made].bit_size == 32 && held_in_[made] == 0;
        if (loop.held[i] != 0)
            continue;
        if (can_write_early && passes_contents(made))
            held_in_[made] = phi.index();
        else if (!passes_contents(end))
            continue;
        loop.held[i] = loop.exit_is_carried[exit] = 1;
        loop.exits[exit] = loop.carried[i];
    }
}

void Selector::hold(uint32_t index) {
    const nir::Instr& instr = shader_[index];
    const mir::Operand variable = loops_.back().carried[held_in_[index] - loops_.back().index - 1];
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

void Selector::select_break(const nir::Instr& instr) {
    const Loop& loop = loops_.back();
    for (uint32_t i = 0; i < instr.source_count; ++i) {
        if (!loop.masked)
            b_.assign(loop.exits[i], in_register(source(instr, i)));
        else if (!loop.exit_is_carried[i])
            write_masked(loop.exits[i], move_of(source(instr, i)), flags_for_mask());
    }
    if (!loop.masked)
        return flow_.add_break(false);
    write_masked(loop.left, move_of(constant(1)), flags_for_mask());
    flags_hold_mask_ = false;
}

// Terminated lanes never count, or a loop that only they are still in might not end.
void Selector::leave_if_all_have_left() {
    const qpu::Cond active = flags_for_running();
    skip_begin(active, facts_.uses_quads ? jump::counts_helpers : 0);
    flow_.add_break(false);
    skip_end();
    flags_hold_mask_ = !terminated_;
    flags_cond_ = active;
}

void Selector::end_loop(uint32_t index, const nir::Instr& instr) {
    Loop& loop = loops_.back();
    for (uint32_t i = 0; i < instr.source_count; ++i) {
        const bool is_written = held_in_[shader_.source(instr, i).index()] == loop.index + 1 + i;
        if (loop.held[i] && !is_written)
            write_masked(loop.carried[i], move_of(source(instr, i)), flags_for_mask());
    }
    if (loop.masked && !loop.checked_after_last_break)
        leave_if_all_have_left();
    for (uint32_t i = 0; i < instr.source_count; ++i)
        if (!loop.held[i])
            b_.assign(loop.carried[i], in_register(source(instr, i)));
    flow_.begin_latch();
    flow_.end_loop();
    forget_flags();
    if (!flow_.reachable())
        refuse(instr, "a loop that can never end");
    read_phis(index, loop.exits);
    first_term_ = loop.outer_first_term;
    loops_.pop_back();
}

} // namespace tepui::v3d
