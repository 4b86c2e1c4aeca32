// Spills one bank, after Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs": walk the
// blocks in order with the set of values in registers, and evict the one that is next needed latest. A value is
// stored once, in the block that defines it, so the store holds on every path and for every lane that has the value.
// A phi that gets no register becomes a phi of slots. Each eviction scans the register set, which the budget bounds.
#include "compiler/mir/spill.h"

#include "util/bits.h"
#include "util/error.h"

namespace tepui::mir {
namespace {

using Time = NextUses::Time;

class Spiller {
public:
    Spiller(Program& program, BankId bank, uint32_t budget, bool everything, std::vector<Clone>& clones)
        : program_(program), bank_(bank), description_(program.target->banks[bank]), edges_(description_.edges),
          overhead_(spill_overhead(*program.target, bank)), budget_(budget - std::min(budget, overhead_.everywhere)),
          everything_(everything), clones_(clones), uses_(program, bank), states_(program.values.size()),
          profile_(pressure_profile(program, bank)), held_(program.values.size()), entries_(program.blocks.size()),
          exits_(program.blocks.size()) {}

    void run() {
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

private:
    struct State {
        Time next = 0;
        ValueId shadow = kNone; // its copy in the spill class
        InstrId recipe = kNone; // the instruction that recomputes it
        uint32_t pinned_until = 0; // the present step reads it, up to this position
        uint32_t votes = 0; // at a join: the predecessors that have it in a register
        bool feeds_slot = false; // its last use is a phi of slots
    };
    struct Code {
        ValueId value;
        BlockId block;
        uint32_t position;
    };
    struct Candidate {
        ValueId value;
        Time rank; // the lowest keep their registers
        uint32_t phi; // its position, or kNone
    };

    const Instr& instr_at(uint32_t position) const { return program_.instrs[program_.order[position]]; }
    bool mine(ValueId value) const { return program_.class_of(value).bank == bank_; }
    uint32_t size_of(ValueId value) const { return program_.class_of(value).size; }
    bool evictable(ValueId value) const {
        return states_[value].recipe != kNone || program_.class_of(value).spill_class != kNoClass;
    }
    bool always_evicted(ValueId value) const {
        return everything_ && spills_to_memory(*program_.target, program_.values[value].type);
    }
    bool clean(ValueId value) const { return states_[value].recipe != kNone || states_[value].shadow != kNone; }
    std::span<const ValueId> saved(Range range) const { return {saved_.data() + range.begin, range.size()}; }

    template <typename Visit>
    void for_each_mine(std::span<const Operand> operands, Visit visit) {
        program_.for_each_value(operands, [&](ValueId value) {
            if (mine(value))
                visit(value);
        });
    }

    template <typename Visit>
    void for_each_phi(const Block& block, Visit visit) {
        const uint32_t end = body_begin(program_, block);
        for (uint32_t position = block.instrs.begin; position < end; ++position)
            if (const ValueId def = program_.defs(instr_at(position))[0].value; mine(def))
                visit(def, position);
    }

    void find_rematerializable() {
        const Target& target = *program_.target;
        for (const InstrId id : program_.order) {
            const Instr& instr = program_.instrs[id];
            if (!instr.has(Instr::Rematerializable) || instr.has(Instr::Inserted) ||
                !mine(program_.defs(instr)[0].value))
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

    void find_loop_peaks() {
        loop_peaks_.assign(program_.blocks.size(), 0);

        for (auto id = BlockId(program_.blocks.size()); id-- > 0;) {
            const Block& block = program_.blocks[id];
            if (block.loop == kNone)
                continue;
            uint32_t& peak = loop_peaks_[block.loop];
            for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position)
                peak = std::max(peak, profile_[position]);
            if (block.outer_loop != kNone)
                loop_peaks_[block.outer_loop] = std::max(loop_peaks_[block.outer_loop], peak);
        }
    }

    Range save_held() {
        const auto begin = uint32_t(saved_.size());
        saved_.insert(saved_.end(), held_.members().begin(), held_.members().end());
        return {begin, uint32_t(saved_.size())};
    }

    void hold(ValueId value, uint32_t position) {
        if (held_.insert(value))
            used_ += size_of(value);
        State& state = states_[value];
        state.next = uses_.next(value, block_, position);
        if (state.feeds_slot && state.next == uses_.last_position(value))
            state.next = NextUses::kNever;
    }

    void release(ValueId value) {
        if (held_.erase(value))
            used_ -= size_of(value);
    }

    ValueId add_shadow(ValueId value) {
        return states_[value].shadow =
                   program_.add_value(program_.class_of(value).spill_class, program_.values[value].name);
    }

    // Stores the value before `position` if that is in its def's block, and otherwise at the end of that block.
    ValueId store(ValueId value, uint32_t position) {
        if (states_[value].shadow != kNone)
            return states_[value].shadow;
        const BlockId home = uses_.def_block(value);
        const uint32_t end = body_end(program_, program_.blocks[home], edges_);
        stores_.push_back({value, home, home == block_ ? std::min(position, end) : end});
        return add_shadow(value);
    }

    [[noreturn]] void refuse() const {
        fail(ErrorKind::Limit, "the shader needs more than %u %s registers at once", budget_ + overhead_.everywhere,
             description_.name);
    }

    // Within a block.

    // A clean value costs only a reload, and a rematerialisable one less, so they count as needed later.
    Time eviction_score(ValueId value) const {
        const State& state = states_[value];
        const Time distance = state.next - std::min<Time>(state.next, step_.begin);
        return distance * (state.recipe != kNone ? 8 : state.shadow != kNone ? 3 : 2);
    }

    // The best of the held values that are not needed before `horizon`, or kNone.
    ValueId find_victim(Time horizon) const {
        ValueId best = kNone;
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
    void evict_with_company(ValueId victim) {
        constexpr uint32_t kReach = 48;
        const bool stored = !clean(victim) && uses_.def_block(victim) == block_;
        evict(victim);
        if (!stored || description_.spill_batch == 1)
            return;
        const uint32_t end = std::min(position_ + kReach, program_.blocks[block_].instrs.end);
        uint32_t count = 1;
        for (uint32_t later = position_; later < end && count < description_.spill_batch; ++later) {
            for (; profile_[later] >= profile_[position_] + count && count < description_.spill_batch; ++count)
                if (const ValueId next = find_victim(later + 1); next != kNone)
                    evict(next);
        }
    }

    void evict(ValueId value) {
        if (states_[value].recipe == kNone)
            store(value, step_.begin);
        release(value);
    }

    bool make_room(uint32_t units, Time horizon) {
        while (used_ + units > budget_) {
            const ValueId victim = find_victim(horizon);
            if (victim == kNone)
                return false;
            evict(victim);
        }
        return true;
    }

    void reload(ValueId value) {
        reloads_.push_back({value, block_, step_.begin});
        hold(value, step_.begin);
    }

    bool is_missing(ValueId value) const {
        return !held_.contains(value) && (uses_.def_block(value) != block_ || uses_.def_position(value) < step_.begin);
    }

    // Fills a batch of reloads with the values that come next, while that evicts only what is needed much later.
    void prefetch(uint32_t reloaded) {
        constexpr uint32_t kReach = 24;
        const uint32_t end = std::min(step_.end + kReach, program_.blocks[block_].instrs.end);
        for (uint32_t position = step_.end; position < end && reloaded % description_.spill_batch != 0; ++position) {
            for_each_mine(program_.srcs(instr_at(position)), [&](ValueId value) {
                if (reloaded % description_.spill_batch == 0 || !is_missing(value) || states_[value].recipe != kNone)
                    return;
                if (make_room(size_of(value), position + 2 * (position - step_.begin) + 1)) {
                    reload(value);
                    ++reloaded;
                }
            });
        }
    }

    // One instruction, or one no-spill region: its reloads come first, and so do the stores of what it evicts.
    void take_step() {
        uint32_t touched = 0;
        position_ = step_.begin;
        for (uint32_t position = step_.begin; position < step_.end; ++position) {
            touched |= footprint(program_, instr_at(position)).touched;
            for_each_mine(program_.srcs(instr_at(position)),
                          [&](ValueId value) { states_[value].pinned_until = position + 1; });
        }
        if ((touched >> bank_ & 1) == 0)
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
                reloaded += states_[value].recipe == kNone ? 1 : 0;
            });
        }
        if (!everything_)
            prefetch(reloaded);
        for (; position_ < step_.end; ++position_)
            execute(instr_at(position_));
    }

    // With nothing else left to evict, lets a source give up its register once it is read. Returns whether one did.
    bool evict_after_use(const Instr& instr) {
        ValueId victim = kNone;
        for_each_mine(program_.srcs(instr), [&](ValueId value) {
            const bool storable =
                clean(value) || uses_.def_block(value) != block_ || uses_.def_position(value) < step_.begin;
            const bool needed = states_[value].pinned_until > position_ + 1;
            if (evictable(value) && storable && !needed &&
                std::find(leaving_.begin(), leaving_.end(), value) == leaving_.end())
                victim = value;
        });
        if (victim == kNone)
            return false;
        if (states_[victim].recipe == kNone)
            store(victim, step_.begin);
        leaving_.push_back(victim);
        std::vector<ValueId> unmarked = leaving_;
        mark_sources(program_, instr, [&](ValueId value) { return std::erase(unmarked, value) != 0; });
        return true;
    }

    void execute(const Instr& instr) {
        leaving_.clear();
        for (const Operand& src : program_.srcs(instr))
            for (unsigned i = 0; i < src.count; ++i)
                if (program_.dies_at(src, i) && mine(program_.value_at(src, i)))
                    leaving_.push_back(program_.value_at(src, i));

        for (Effect effect = footprint(program_, instr).banks[bank_]; effect.demand(used_) > budget_;) {
            if (const ValueId victim = find_victim(0); victim != kNone)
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

    // Between blocks.

    // Lists the live-in values and phis that could start the block in registers, and returns the size of the others.
    uint32_t list_candidates(const Block& block, bool header) {
        const std::span<const BlockId> preds = program_.preds_of(block, edges_);
        const auto known = uint32_t(std::lower_bound(preds.begin(), preds.end(), block_) - preds.begin());
        const uint32_t begin = body_begin(program_, block);
        candidates_.clear();
        for (const BlockId pred : preds.first(known))
            for (const ValueId value : saved(exits_[pred]))
                ++states_[value].votes;
        uint32_t left_out = 0;
        const auto consider = [&](ValueId value, uint32_t phi, bool arrives_held) {
            const Time next = uses_.next(value, block_, begin);
            const bool used_in_loop = header && next < NextUses::kLoopExit;
            // In a loop, a spilled phi costs a store as well as a reload, and a rematerialised value costs least.
            const Time cost_class = !used_in_loop ? 3 : phi != kNone ? 0 : states_[value].recipe == kNone ? 1 : 2;
            if (!evictable(value) || (phi != kNone && program_.class_of(value).spill_class == kNoClass))
                candidates_.push_back({value, 0, phi});
            else if ((arrives_held || used_in_loop) && !always_evicted(value))
                candidates_.push_back({value, 1 + next + cost_class * NextUses::kLoopExit, phi});
            else if (phi != kNone)
                spill_phi(value, phi);
            if (candidates_.empty() || candidates_.back().value != value)
                left_out += size_of(value);
        };
        for (const ValueId value : program_.live_in(block))
            if (mine(value))
                consider(value, kNone, states_[value].votes == known);
        for_each_phi(block, [&](ValueId def, uint32_t position) {
            const std::span<const Operand> srcs = program_.srcs(instr_at(position)).first(known);
            consider(def, position, std::any_of(srcs.begin(), srcs.end(), [&](const Operand& src) {
                         return !src.is_undefined() &&
                                (states_[src.value].votes != 0 || states_[src.value].recipe != kNone);
                     }));
        });
        for (const BlockId pred : preds.first(known))
            for (const ValueId value : saved(exits_[pred]))
                states_[value].votes = 0;
        return left_out;
    }

    void spill_phi(ValueId def, uint32_t position) {
        add_shadow(def);
        slot_phis_ = slot_phis_ || spills_to_memory(*program_.target, program_.values[def].type);
        program_.for_each_value(program_.srcs(instr_at(position)),
                                [&](ValueId value) { states_[value].feeds_slot = true; });
        spilled_phis_.push_back({def, block_, position});
    }

    void enter_block(const Block& block) {
        const bool header = block.loop == block_;
        slot_phis_ = false;
        const uint32_t left_out = list_candidates(block, header);
        uint32_t total = 0;
        for (const Candidate& candidate : candidates_)
            total += size_of(candidate.value);
        // What must go somewhere in a loop is best left out of all of it.
        uint32_t limit = budget_;
        if (header && loop_peaks_[block_] > budget_ + left_out)
            limit = std::min(limit, total - std::min(total, loop_peaks_[block_] - budget_ - left_out));
        const auto too_many = [&] { return total > limit || (slot_phis_ && total + overhead_.on_edges > budget_); };
        if (too_many())
            std::stable_sort(candidates_.begin(), candidates_.end(),
                             [](const Candidate& a, const Candidate& b) { return a.rank < b.rank; });
        for (; too_many() && !candidates_.empty() && candidates_.back().rank != 0; candidates_.pop_back()) {
            const Candidate& last = candidates_.back();
            total -= size_of(last.value);
            if (last.phi != kNone)
                spill_phi(last.value, last.phi);
        }
        if (total + (slot_phis_ ? overhead_.on_edges : 0) > budget_)
            refuse();
        held_.clear();
        used_ = 0;
        const uint32_t begin = body_begin(program_, block);
        for (const Candidate& candidate : candidates_)
            hold(candidate.value, begin);
        for (const ValueId value : program_.live_in(block))
            if (mine(value) && !held_.contains(value) && states_[value].recipe == kNone)
                store(value, kNone);
    }

    // Reloads on each incoming edge what the block expects in registers.
    void join_edges(const Block& block) {
        const std::span<const BlockId> preds = program_.preds_of(block, edges_);
        const uint32_t phis_end = body_begin(program_, block);
        for (size_t index = 0; index < preds.size(); ++index) {
            held_.clear();
            for (const ValueId value : saved(exits_[preds[index]]))
                held_.insert(value);
            const uint32_t end = body_end(program_, program_.blocks[preds[index]], edges_);
            for (ValueId value : saved(entries_[block_])) {
                if (uses_.def_block(value) == block_ && uses_.def_position(value) < phis_end)
                    value = program_.srcs(instr_at(uses_.def_position(value)))[index].value;
                if (value != kUndefined && held_.insert(value))
                    reloads_.push_back({value, preds[index], end});
            }
        }
    }

    // Output.

    void rewrite_spilled_phis() {
        block_ = kNone;
        for (const Code& phi : spilled_phis_) {
            const Instr& instr = instr_at(phi.position);
            Operand& def = program_.defs(instr)[0];
            def = program_.operand(states_[phi.value].shadow);
            for (Operand& src : program_.srcs(instr))
                src = src.is_undefined() ? Operand::undefined(def.type) : program_.operand(store_for_phi(src.value));
        }
    }

    // A rematerialisable value may have left its register without a store, so that follows its def at once.
    ValueId store_for_phi(ValueId value) {
        if (states_[value].shadow != kNone || states_[value].recipe == kNone)
            return store(value, kNone);
        const BlockId home = uses_.def_block(value);
        stores_.push_back({value, home, region_end(program_, program_.blocks[home], uses_.def_position(value))});
        return add_shadow(value);
    }

    void insert(Edits& edits, const Code& code, uint16_t opcode, ValueId to, ValueId from) {
        const Operand operands[] = {program_.operand(to), program_.operand(from)};
        const uint32_t location = location_near(program_, program_.blocks[code.block], code.position);
        edits.insert(code.block, code.position,
                     add_inserted(program_, opcode, {operands, 1}, {operands + 1, 1}, location));
    }

    void insert_clone(Edits& edits, const Code& code) {
        const InstrId original = states_[code.value].recipe;
        const Instr model = program_.instrs[original];
        const std::vector<Operand> operands(program_.defs(model).begin(),
                                            program_.defs(model).begin() + 1 + model.src_count);
        const InstrId id =
            add_inserted(program_, model.opcode, {operands.data(), 1}, std::span(operands).subspan(1), model.location);
        program_.instrs[id].payload = model.payload;
        program_.instrs[id].clobbers = model.clobbers;
        program_.instrs[id].flags |= Instr::Rematerializable;
        clones_.push_back({id, original});
        edits.insert(code.block, code.position, id);
    }

    // On each edge into a block with phis of slots, holds a register of each class free to move them through.
    void reserve_on_edges(Edits& edits) {
        std::vector<Operand> defs;
        for (size_t first = 0, end = 0; first < spilled_phis_.size(); first = end) {
            uint64_t types = 0;
            for (; end < spilled_phis_.size() && spilled_phis_[end].block == spilled_phis_[first].block; ++end)
                if (const ClassId type = program_.values[spilled_phis_[end].value].type;
                    spills_to_memory(*program_.target, type))
                    types |= uint64_t{1} << type;
            for (const BlockId pred : program_.preds_of(program_.blocks[spilled_phis_[first].block], edges_)) {
                defs.clear();
                for_each_bit(types, [&](unsigned type) {
                    defs.push_back(program_.operand(program_.add_value(ClassId(type))).with_flag(Operand::Ordinary));
                });
                const uint32_t position = body_end(program_, program_.blocks[pred], edges_);
                if (types != 0)
                    edits.insert(pred, position,
                                 add_spill_code(program_, bank_, kReserve, defs, {},
                                                location_near(program_, program_.blocks[pred], position)));
            }
        }
    }

    // Moves stores up to join earlier ones, which costs no register.
    void gather_stores() {
        std::stable_sort(stores_.begin(), stores_.end(), [](const Code& a, const Code& b) {
            return a.block != b.block ? a.block < b.block : a.position < b.position;
        });
        const Code* leader = nullptr;
        uint32_t count = 0;
        for (Code& code : stores_) {
            if (leader == nullptr || leader->block != code.block || count == description_.spill_batch) {
                leader = &code;
                count = 0;
            } else if (uses_.def_position(code.value) >= leader->position) {
                leader = &code;
                count = 0;
            }
            code.position = leader->position;
            ++count;
        }
    }

    void emit() {
        rewrite_spilled_phis();
        if (description_.spill_batch > 1)
            gather_stores();
        Edits edits;
        for (const Code& code : stores_)
            insert(edits, code, kSpill, states_[code.value].shadow, code.value);
        for (const Code& code : reloads_)
            if (states_[code.value].recipe == kNone)
                insert(edits, code, kReload, code.value, states_[code.value].shadow);
        for (const Code& code : reloads_)
            if (states_[code.value].recipe != kNone)
                insert_clone(edits, code);
        reserve_on_edges(edits);
        edits.apply(program_);
    }

    Program& program_;
    BankId bank_;
    const Bank& description_;
    Edges edges_;
    SpillOverhead overhead_;
    uint32_t budget_;
    bool everything_;
    std::vector<Clone>& clones_;
    NextUses uses_;
    std::vector<State> states_;
    std::vector<uint32_t> profile_; // the pressure before spilling
    std::vector<uint32_t> loop_peaks_;

    BlockId block_ = 0;
    Range step_;
    uint32_t position_ = 0;
    ValueSet held_; // in registers now
    uint32_t used_ = 0;
    std::vector<ValueId> leaving_;
    std::vector<Candidate> candidates_;
    bool slot_phis_ = false;

    std::vector<ValueId> saved_;
    std::vector<Range> entries_; // in saved_: what each block holds at its start
    std::vector<Range> exits_;
    std::vector<Code> stores_;
    std::vector<Code> reloads_;
    std::vector<Code> spilled_phis_;
};

} // namespace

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
