// Spills one bank, after Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs": walk the
// blocks in order with the set of values in registers, and evict the one that is next needed latest. A value is
// stored once, in the block that defines it, so the store holds on every path and for every lane that has the value.
// A phi that gets no register becomes a phi of slots. Each eviction scans the register set, which the budget bounds.
#include "compiler/mir/spilling/spiller.h"
#include "util/error.h"

namespace tepui::mir {

void Spiller::run() {
    find_rematerializable();
    find_loop_peaks();
    for (block_ = 0; block_ < program_.blocks.size(); ++block_) {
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
    for (block_ = 0; block_ < program_.blocks.size(); ++block_)
        if (program_.preds_of(program_.blocks[block_], edges_).size() > 1)
            join_edges(program_.blocks[block_]);
    emit();
}

void Spiller::find_rematerializable() {
    const Target& target = *program_.target;
    for (const InstrId id : program_.order) {
        const Instr& instr = program_.instrs[id];
        if (!instr.has(Instr::Rematerializable) || instr.has(Instr::Inserted) || !mine(program_.defs(instr)[0].value))
            continue;
        // Repeating it must not raise the pressure of this bank or of one that is already settled.
        bool repeatable = true;
        for (const Operand& src : program_.srcs(instr))
            repeatable = repeatable && (!src.is_register() || target.classes[src.type].bank > bank_);
        for (size_t i = 0; i < target.clobbers.size(); ++i)
            repeatable = repeatable && ((instr.clobbers >> i & 1) == 0 || target.clobbers[i].bank > bank_);
        if (repeatable)
            states_[program_.defs(instr)[0].value].recipe = id;
    }
}

void Spiller::find_loop_peaks() {
    loop_peaks_.assign(program_.blocks.size(), 0);

    for (auto id = BlockId(program_.blocks.size()); id-- > 0;) {
        const Block& block = program_.blocks[id];
        if (block.loop == none)
            continue;
        uint32_t& peak = loop_peaks_[block.loop];
        for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position)
            peak = std::max(peak, profile_[position]);
        if (block.outer_loop != none)
            loop_peaks_[block.outer_loop] = std::max(loop_peaks_[block.outer_loop], peak);
    }
}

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
    if (state.feeds_slot && state.next == uses_.last_position(value))
        state.next = NextUses::never;
}

void Spiller::release(ValueId value) {
    if (held_.erase(value))
        used_ -= size_of(value);
}

ValueId Spiller::add_shadow(ValueId value) {
    return states_[value].shadow =
               program_.add_value(program_.class_of(value).spill_class, program_.values[value].name);
}

// Stores the value before `position` if that is in its def's block, and otherwise at the end of that block.
ValueId Spiller::store(ValueId value, uint32_t position) {
    if (states_[value].shadow != none)
        return states_[value].shadow;
    const BlockId home = uses_.def_block(value);
    const uint32_t end = body_end(program_, program_.blocks[home], edges_);
    stores_.push_back({value, home, home == block_ ? std::min(position, end) : end});
    return add_shadow(value);
}

void Spiller::refuse() const {
    fail(ErrorKind::Limit, "the shader needs more than {} {} registers at once", budget_ + overhead_.everywhere,
         description_.name);
}

// A clean value costs only a reload, and a rematerialisable one less, so they count as needed later.
NextUses::Time Spiller::eviction_score(ValueId value) const {
    const State& state = states_[value];
    const Time distance = state.next - std::min<Time>(state.next, step_.begin);
    return distance * (state.recipe != none ? 8 : state.shadow != none ? 3 : 2);
}

// The best of the held values that are not needed before `horizon`, or none.
ValueId Spiller::find_victim(Time horizon) const {
    ValueId best = none;
    Time best_score = 0;
    for (const ValueId value : held_.members()) {
        const Time score = eviction_score(value) + 1;
        if (score <= best_score || states_[value].next < horizon || states_[value].pinned_until > position_ ||
            !evictable(value))
            continue;
        if (!clean(value) && uses_.def_block(value) == block_ && uses_.def_position(value) >= step_.begin)
            continue;
        best = value;
        best_score = score;
    }
    return best;
}

// Fills a batch of stores with the next best victims, as far as pressure is about to rise anyway.
void Spiller::evict_with_company(ValueId victim) {
    constexpr uint32_t reach = 48;
    const bool stored = !clean(victim) && uses_.def_block(victim) == block_;
    evict(victim);
    if (!stored || description_.spill_batch == 1)
        return;
    const uint32_t end = std::min(position_ + reach, program_.blocks[block_].instrs.end);
    uint32_t count = 1;
    for (uint32_t later = position_; later < end && count < description_.spill_batch; ++later) {
        for (; profile_[later] >= profile_[position_] + count && count < description_.spill_batch; ++count)
            if (const ValueId next = find_victim(later + 1); next != none)
                evict(next);
    }
}

void Spiller::evict(ValueId value) {
    if (states_[value].recipe == none)
        store(value, step_.begin);
    release(value);
}

bool Spiller::make_room(uint32_t units, Time horizon) {
    while (used_ + units > budget_) {
        const ValueId victim = find_victim(horizon);
        if (victim == none)
            return false;
        evict(victim);
    }
    return true;
}

void Spiller::reload(ValueId value) {
    reloads_.push_back({value, block_, step_.begin});
    hold(value, step_.begin);
}

bool Spiller::is_missing(ValueId value) const {
    return !held_.contains(value) && (uses_.def_block(value) != block_ || uses_.def_position(value) < step_.begin);
}

// Fills a batch of reloads with the values that come next, while that evicts only what is needed much later.
void Spiller::prefetch(uint32_t reloaded) {
    constexpr uint32_t reach = 24;
    const uint32_t end = std::min(step_.end + reach, program_.blocks[block_].instrs.end);
    for (uint32_t position = step_.end; position < end && reloaded % description_.spill_batch != 0; ++position) {
        for_each_mine(program_.srcs(instr_at(position)), [&](ValueId value) {
            if (reloaded % description_.spill_batch == 0 || !is_missing(value) || states_[value].recipe != none)
                return;
            if (make_room(size_of(value), position + 2 * (position - step_.begin) + 1)) {
                reload(value);
                ++reloaded;
            }
        });
    }
}

bool Spiller::touches_bank(const Instr& instr) const {
    const Target& target = *program_.target;
    for (uint32_t i = instr.first_operand; i < instr.first_operand + instr.def_count + instr.src_count; ++i)
        if (program_.operands[i].is_register() && target.classes[program_.operands[i].type].bank == bank_)
            return true;
    return instr.clobbers != 0 && (footprint(program_, instr).touched >> bank_ & 1) != 0;
}

// One instruction, or one no-spill region: its reloads come first, and so do the stores of what it evicts.
void Spiller::take_step() {
    bool touched = false;
    position_ = step_.begin;
    for (uint32_t position = step_.begin; position < step_.end; ++position) {
        touched = touched || touches_bank(instr_at(position));
        for_each_mine(program_.srcs(instr_at(position)),
                      [&](ValueId value) { states_[value].pinned_until = position + 1; });
    }
    if (!touched)
        return;
    for (size_t i = held_.members().size(); everything_ && i-- > 0;)
        if (always_evicted(held_.members()[i]))
            evict(held_.members()[i]);
    uint32_t reloaded = 0;
    for (uint32_t position = step_.begin; position < step_.end; ++position) {
        for_each_mine(program_.srcs(instr_at(position)), [&](ValueId value) {
            if (!is_missing(value))
                return;
            if (!make_room(size_of(value), 0))
                refuse();
            reload(value);
            reloaded += states_[value].recipe == none ? 1 : 0;
        });
    }
    if (!everything_)
        prefetch(reloaded);
    for (; position_ < step_.end; ++position_)
        execute(instr_at(position_));
}

// With nothing else left to evict, lets a source give up its register once it is read. Returns whether one did.
bool Spiller::evict_after_use(const Instr& instr) {
    ValueId victim = none;
    for_each_mine(program_.srcs(instr), [&](ValueId value) {
        const bool storable =
            clean(value) || uses_.def_block(value) != block_ || uses_.def_position(value) < step_.begin;
        const bool needed = states_[value].pinned_until > position_ + 1;
        if (evictable(value) && storable && !needed &&
            std::find(leaving_.begin(), leaving_.end(), value) == leaving_.end())
            victim = value;
    });
    if (victim == none)
        return false;
    if (states_[victim].recipe == none)
        store(victim, step_.begin);
    leaving_.push_back(victim);
    std::vector<ValueId> unmarked = leaving_;
    mark_sources(program_, instr, [&](ValueId value) { return std::erase(unmarked, value) != 0; });
    return true;
}

void Spiller::execute(const Instr& instr) {
    leaving_.clear();
    for (const Operand& src : program_.srcs(instr))
        for (unsigned i = 0; i < src.count; ++i)
            if (program_.dies_at(src, i) && mine(program_.value_at(src, i)))
                leaving_.push_back(program_.value_at(src, i));

    for (Effect effect = footprint(program_, instr).banks[bank_]; effect.demand(used_) > budget_;) {
        if (const ValueId victim = find_victim(0); victim != none)
            evict_with_company(victim);
        else if (evict_after_use(instr))
            effect = footprint(program_, instr).banks[bank_];
        else
            refuse();
    }
    for_each_mine(program_.srcs(instr), [&](ValueId value) { hold(value, position_ + 1); });
    for (const ValueId value : leaving_)
        release(value);
    for (const Operand& def : program_.defs(instr))
        for (unsigned i = 0; i < def.count; ++i)
            if (!program_.dies_at(def, i) && mine(program_.value_at(def, i)))
                hold(program_.value_at(def, i), position_ + 1);
}

void spill(Program& program, BankId bank, uint32_t budget, bool everything, std::vector<Clone>& clones,
           Allocation& result) {
    const auto first_inserted = InstrId(program.instrs.size());
    Spiller(program, bank, budget, everything, clones).run();
    remove_unused_spill_code(program, bank);
    batch_spill_code(program, bank, first_inserted, result);
    rename_local_ranges(program, bank);
    mark_deaths(program);
}

} // namespace tepui::mir
