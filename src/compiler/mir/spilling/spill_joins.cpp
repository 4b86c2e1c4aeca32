// The spiller's work between blocks: chooses the values that each block starts with in registers, and reloads them on
// the edges that lack them.
//
// An ordinary join keeps what all its predecessors hold. A loop's header is entered before its latch is known, so it
// takes what the loop uses, and leaves out as many values as the loop's peak is over the budget. That moves spill code
// out of the loop.
#include "compiler/mir/spilling/spiller.h"

namespace tepui::mir {

// Lists the live-in values and phis that could start the block in registers, and returns the size of the others.
uint32_t Spiller::list_candidates(const Block& block, bool header) {
    const std::span<const BlockId> preds = program_.preds_of(block, edges_);
    const auto known = uint32_t(std::lower_bound(preds.begin(), preds.end(), block_) - preds.begin());
    const uint32_t begin = body_begin(program_, block);
    candidates_.clear();
    for (const BlockId pred : preds.first(known))
        for (const ValueId value : saved(exits_[pred]))
            ++states_[value].votes;
    uint32_t left_out = 0;
    const auto consider = [&](ValueId value, uint32_t phi, bool arrives_held) {
        const Time next = header || arrives_held ? uses_.next(value, block_, begin) : NextUses::never;
        const bool used_in_loop = header && next < NextUses::loop_exit;
        // Phis are kept first, since in a loop a spilled phi costs a store as well as a reload. Then come loop
        // invariants, then those that can be rematerialised, and last the values that the loop does not use.
        const Time cost_class = !used_in_loop ? 3 : phi != none ? 0 : states_[value].remat == no_instr ? 1 : 2;
        if (!evictable(value) || (phi != none && !has_slots_))
            candidates_.push_back({value, 0, phi});
        else if ((arrives_held || used_in_loop) && !everything_)
            candidates_.push_back({value, 1 + next + cost_class * NextUses::loop_exit, phi});
        else if (phi != none)
            spill_phi(value, phi);
        if (candidates_.empty() || candidates_.back().value != value)
            left_out += size_of(value);
    };
    for (const ValueId value : program_.live_in(block))
        if (in_bank(value))
            consider(value, none, states_[value].votes == known);
    for_each_phi(block, [&](ValueId def, uint32_t position) {
        const std::span<const Operand> srcs = program_.srcs(program_.instr_at(position)).first(known);
        consider(def, position, std::any_of(srcs.begin(), srcs.end(), [&](const Operand& src) {
                     return !src.is_undefined() &&
                            (states_[src.value].votes != 0 || states_[src.value].remat != no_instr);
                 }));
    });
    for (const BlockId pred : preds.first(known))
        for (const ValueId value : saved(exits_[pred]))
            states_[value].votes = 0;
    return left_out;
}

void Spiller::spill_phi(ValueId def, uint32_t position) {
    add_slot(def);
    slot_phis_ = true;
    program_.for_each_value(program_.srcs(program_.instr_at(position)),
                            [&](ValueId value) { states_[value].feeds_slot = true; });
    spilled_phis_.push_back({def, block_, position});
}

void Spiller::enter_block(const Block& block) {
    const bool header = block.loop == block_;
    slot_phis_ = false;
    const uint32_t left_out = list_candidates(block, header);
    uint32_t total = 0;
    for (const Candidate& candidate : candidates_)
        total += size_of(candidate.value);
    // A value that would be evicted somewhere in the loop is better left out of all of it.
    uint32_t limit = budget_;
    if (header && loop_peaks_[block_] > budget_ + left_out)
        limit = std::min(limit, total - std::min(total, loop_peaks_[block_] - budget_ - left_out));
    const auto too_many = [&] { return total > limit || (slot_phis_ && total + slot_move_units_ > budget_); };
    if (too_many())
        std::stable_sort(candidates_.begin(), candidates_.end(),
                         [](const Candidate& a, const Candidate& b) { return a.rank < b.rank; });
    // Rank 0 marks the candidates that cannot be evicted.
    for (; too_many() && !candidates_.empty() && candidates_.back().rank != 0; candidates_.pop_back()) {
        const Candidate& last = candidates_.back();
        total -= size_of(last.value);
        if (last.phi != none)
            spill_phi(last.value, last.phi);
    }
    if (total + (slot_phis_ ? slot_move_units_ : 0) > budget_)
        refuse();
    held_.clear();
    used_ = 0;
    const uint32_t begin = body_begin(program_, block);
    for (const Candidate& candidate : candidates_)
        hold(candidate.value, begin);
    for (const ValueId value : program_.live_in(block))
        // What is live but not held must be in memory.
        if (in_bank(value) && !held_.contains(value) && states_[value].remat == no_instr)
            store(value, none);
}

// Reloads on each incoming edge what the block expects in registers.
void Spiller::join_edges(const Block& block) {
    const std::span<const BlockId> preds = program_.preds_of(block, edges_);
    const uint32_t phis_end = body_begin(program_, block);
    for (size_t index = 0; index < preds.size(); ++index) {
        held_.clear();
        for (const ValueId value : saved(exits_[preds[index]]))
            held_.insert(value);
        const uint32_t end = body_end(program_, program_.blocks[preds[index]]);
        for (ValueId value : saved(entries_[block_])) {
            // For a phi, the edge must bring its source.
            if (uses_.def_block(value) == block_ && uses_.def_position(value) < phis_end)
                value = program_.srcs(program_.instr_at(uses_.def_position(value)))[index].value;
            if (value != no_value && held_.insert(value))
                reloads_.push_back({value, preds[index], end});
        }
    }
}

} // namespace tepui::mir
