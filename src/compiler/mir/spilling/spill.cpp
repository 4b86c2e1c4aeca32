// Lowers one bank's pressure to its budget, so that register assignment never runs out. It follows Braun and Hack,
// "Register Spilling and Live-Range Splitting for SSA-Form Programs": walk the blocks in order with the set of values
// that are held in registers, and when that is full, evict the one whose next use is farthest away.
//
// A value is stored once, in the block that defines it. So the store holds on every path and for every lane that has
// the value, whatever the lane mask is where it is evicted. A rematerialisable value is recomputed and not stored, and
// a phi that gets no register becomes a phi of slots.
//
// It needs SSA form and liveness. It leaves a program whose pressure is within the budget at every instruction. Each
// eviction scans the held values, whose number the budget bounds.
#include "compiler/mir/spilling/spiller.h"
#include "util/error.h"

namespace tepui::mir {

void Spiller::run() {
    find_rematerializable();
    find_loop_peaks();
    for (block_ = BlockId(0); block_ < program_.blocks.size(); ++block_) {
        const Block& block = program_.blocks[block_];
        if (!block.in(edges_))
            continue;
        enter_block(block);
        entries_[block_] = save_held();
        for (uint32_t first = body_begin(program_, block); first < block.instrs.end; first = step_.end) {
            step_ = {first, region_end(program_, block, first)};
            take_step();
        }
        exits_[block_] = save_held();
    }
    // The edges come last, since what a loop's latch holds is known only after the walk.
    for (block_ = BlockId(0); block_ < program_.blocks.size(); ++block_)
        if (program_.preds_of(program_.blocks[block_], edges_).size() > 1)
            join_edges(program_.blocks[block_]);
    emit();
}

void Spiller::find_rematerializable() {
    const Target& target = *program_.target;
    for (const InstrId id : program_.order) {
        const Instr& instr = program_.instrs[id];
        if (!instr.has(Instr::Rematerializable) || instr.has(Instr::Inserted) ||
            !in_bank(program_.defs(instr)[0].value))
            continue;
        // Repeating it must not raise the pressure of this bank or of one that is already settled.
        bool repeatable = true;
        for (const Operand& src : program_.srcs(instr))
            repeatable = repeatable && (!src.is_register() || target.classes[src.type].bank > bank_);
        if (repeatable)
            states_[program_.defs(instr)[0].value].remat = id;
    }
}

// Finds the highest pressure in each loop, its inner loops included. Going backwards, an inner loop is complete before
// it is added to the outer one.
void Spiller::find_loop_peaks() {
    loop_peaks_.assign(program_.blocks.size(), 0);

    for (auto id = BlockId(program_.blocks.size()); id-- > 0;) {
        const Block& block = program_.blocks[id];
        if (block.loop == no_block)
            continue;
        uint32_t& peak = loop_peaks_[block.loop];
        for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position)
            peak = std::max(peak, profile_[position]);
        if (block.outer_loop != no_block)
            loop_peaks_[block.outer_loop] = std::max(loop_peaks_[block.outer_loop], peak);
    }
}

// Keeps a copy of the held set, for the edges.
Range Spiller::save_held() {
    const auto begin = uint32_t(saved_.size());
    saved_.insert(saved_.end(), held_.members().begin(), held_.members().end());
    return {begin, uint32_t(saved_.size())};
}

void Spiller::hold(ValueId value, uint32_t position) {
    if (held_.insert(value))
        used_ += size_of(value);
    State& state = states_[value];
    state.next = uses_.next(value, block_, position);
    // A phi of slots reads the value from memory, so that use needs no register.
    if (state.feeds_slot && state.next == uses_.last_position(value))
        state.next = NextUses::never;
}

void Spiller::release(ValueId value) {
    if (held_.erase(value))
        used_ -= size_of(value);
}

ValueId Spiller::add_slot(ValueId value) {
    return states_[value].slot = program_.add_value(program_.class_of(value).spill_class, program_.values[value].name);
}

// Stores the value before `position` if that is in its def's block, and otherwise at the end of that block.
ValueId Spiller::store(ValueId value, uint32_t position) {
    if (states_[value].slot != no_value)
        return states_[value].slot;
    const BlockId home = uses_.def_block(value);
    const uint32_t end = body_end(program_, program_.blocks[home]);
    stores_.push_back({value, home, home == block_ ? std::min(position, end) : end});
    return add_slot(value);
}

void Spiller::refuse() const {
    fail(ErrorKind::Limit, "the shader needs more than {} {} registers at once", budget_, description_.name);
}

// The higher the score, the better the victim. A value that is already stored costs only a reload, and a
// rematerialisable one less, so their distances count for more.
NextUses::Time Spiller::eviction_score(ValueId value) const {
    const State& state = states_[value];
    const Time distance = state.next - std::min<Time>(state.next, step_.begin);
    return distance * (state.remat != no_instr ? 8 : state.slot != no_value ? 3 : 2);
}

// The best of the held values that are not needed before `horizon`, or no_value.
ValueId Spiller::find_victim(Time horizon) const {
    ValueId best = no_value;
    Time best_score = 0;
    for (const ValueId value : held_.members()) {
        const Time score = eviction_score(value) + 1;
        if (score <= best_score || states_[value].next < horizon || states_[value].pinned_until > position_ ||
            !evictable(value))
            continue;
        // Stores go before the step, where a value that the step defines does not exist yet.
        if (!needs_no_store(value) && uses_.def_block(value) == block_ && uses_.def_position(value) >= step_.begin)
            continue;
        best = value;
        best_score = score;
    }
    return best;
}

// Evicts the victim. If that takes a store, fills the batch with the next best victims, but only as far as pressure is
// about to rise anyway.
void Spiller::evict_batch(ValueId victim) {
    constexpr uint32_t reach = 48;
    const bool stored = !needs_no_store(victim) && uses_.def_block(victim) == block_;
    evict(victim);
    if (!stored || description_.spill_batch == 1)
        return;
    const uint32_t end = std::min(position_ + reach, program_.blocks[block_].instrs.end);
    uint32_t count = 1;
    for (uint32_t later = position_; later < end && count < description_.spill_batch; ++later) {
        for (; profile_[later] >= profile_[position_] + count && count < description_.spill_batch; ++count)
            if (const ValueId next = find_victim(later + 1); next != no_value)
                evict(next);
    }
}

void Spiller::evict(ValueId value) {
    if (states_[value].remat == no_instr)
        store(value, step_.begin);
    release(value);
}

// Evicts values that are not needed before `horizon` until `units` are free, and returns whether they are.
bool Spiller::make_room(uint32_t units, Time horizon) {
    while (used_ + units > budget_) {
        const ValueId victim = find_victim(horizon);
        if (victim == no_value)
            return false;
        evict(victim);
    }
    return true;
}

void Spiller::reload(ValueId value) {
    reloads_.push_back({value, block_, step_.begin});
    hold(value, step_.begin);
}

// Whether a source of the present step must be reloaded.
bool Spiller::is_missing(ValueId value) const {
    return !held_.contains(value) && (uses_.def_block(value) != block_ || uses_.def_position(value) < step_.begin);
}

// Fills a batch of reloads with the values that come next, while that evicts only what is needed much later.
void Spiller::prefetch(uint32_t reloaded) {
    constexpr uint32_t reach = 24;
    const uint32_t end = std::min(step_.end + reach, program_.blocks[block_].instrs.end);
    for (uint32_t position = step_.end; position < end && reloaded % description_.spill_batch != 0; ++position) {
        for_each_in_bank(program_.srcs(program_.instr_at(position)), [&](ValueId value) {
            if (reloaded % description_.spill_batch == 0 || !is_missing(value) || states_[value].remat != no_instr)
                return;
            if (make_room(size_of(value), position + 2 * (position - step_.begin) + 1)) {
                reload(value);
                ++reloaded;
            }
        });
    }
}

bool Spiller::touches_bank(const Instr& instr) const {
    const std::span<const Operand> operands = program_.operands_of(instr);
    return std::any_of(operands.begin(), operands.end(), [&](const Operand& operand) {
        return operand.is_register() && program_.target->classes[operand.type].bank == bank_;
    });
}

// Reloads what the step reads, and then runs its instructions. No spill code may come inside a step, so all of its
// reloads come first, and so do the stores of what it evicts.
void Spiller::take_step() {
    bool touched = false;
    position_ = step_.begin;
    for (uint32_t position = step_.begin; position < step_.end; ++position) {
        touched = touched || touches_bank(program_.instr_at(position));
        for_each_in_bank(program_.srcs(program_.instr_at(position)),
                         [&](ValueId value) { states_[value].pinned_until = position + 1; });
    }
    if (!touched)
        return;
    for (size_t i = held_.members().size(); everything_ && i-- > 0;)
        evict(held_.members()[i]);
    uint32_t reloaded = 0;
    for (uint32_t position = step_.begin; position < step_.end; ++position) {
        for_each_in_bank(program_.srcs(program_.instr_at(position)), [&](ValueId value) {
            if (!is_missing(value))
                return;
            if (!make_room(size_of(value), 0))
                refuse();
            reload(value);
            reloaded += states_[value].remat == no_instr ? 1 : 0;
        });
    }
    if (!everything_)
        prefetch(reloaded);
    for (; position_ < step_.end; ++position_)
        execute(program_.instr_at(position_));
}

// With nothing else left to evict, lets a source give up its register once it is read. Returns whether one did.
bool Spiller::evict_after_use(const Instr& instr) {
    ValueId victim = no_value;
    for_each_in_bank(program_.srcs(instr), [&](ValueId value) {
        const bool storable =
            needs_no_store(value) || uses_.def_block(value) != block_ || uses_.def_position(value) < step_.begin;
        const bool needed = states_[value].pinned_until > position_ + 1;
        if (evictable(value) && storable && !needed &&
            std::find(leaving_.begin(), leaving_.end(), value) == leaving_.end())
            victim = value;
    });
    if (victim == no_value)
        return false;
    if (states_[victim].remat == no_instr)
        store(victim, step_.begin);
    leaving_.push_back(victim);
    std::vector<ValueId> unmarked(leaving_.begin(), leaving_.end());
    mark_sources(program_, instr, [&](ValueId value) { return std::erase(unmarked, value) != 0; });
    return true;
}

// Makes room for an instruction's defs, and updates the held set. leaving_ lists the sources that give up their
// registers here.
void Spiller::execute(const Instr& instr) {
    leaving_.clear();
    for (const Operand& src : program_.srcs(instr))
        for (unsigned i = 0; i < src.count; ++i)
            if (program_.dies_at(src, i) && in_bank(program_.value_at(src, i)))
                leaving_.push_back(program_.value_at(src, i));

    for (Effect effect = footprint(program_, instr).banks[bank_]; effect.demand(used_) > budget_;) {
        if (const ValueId victim = find_victim(0); victim != no_value)
            evict_batch(victim);
        else if (evict_after_use(instr))
            effect = footprint(program_, instr).banks[bank_];
        else
            refuse();
    }
    for_each_in_bank(program_.srcs(instr), [&](ValueId value) { hold(value, position_ + 1); });
    for (const ValueId value : leaving_)
        release(value);
    for (const Operand& def : program_.defs(instr))
        for (unsigned i = 0; i < def.count; ++i)
            if (!program_.dies_at(def, i) && in_bank(program_.value_at(def, i)))
                hold(program_.value_at(def, i), position_ + 1);
}

void spill(Program& program, BankId bank, uint32_t budget, bool everything, std::vector<Clone>& clones,
           Allocation& result) {
    Spiller(program, bank, budget, everything, clones).run();
    remove_unused_spill_code(program, bank);
    batch_spill_code(program, bank, result);
    rename_local_ranges(program, bank);
    mark_deaths(program);
}

} // namespace tepui::mir
