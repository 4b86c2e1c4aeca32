// Liveness, and what each instruction does to register pressure.
#pragma once

#include <algorithm>
#include <utility>

#include "compiler/mir/form/edit.h"

namespace tepui::mir {

// A set of values that is cleared and listed at the cost of its members.
class ValueSet {
public:
    explicit ValueSet(size_t bound) : index_(bound, none) {}

    bool contains(ValueId value) const { return index_[value] != none; }
    bool insert(ValueId value) {
        if (contains(value))
            return false;
        index_[value] = uint32_t(members_.size());
        members_.push_back(value);
        return true;
    }
    bool erase(ValueId value) {
        if (!contains(value))
            return false;
        index_[members_.back()] = index_[value];
        members_[index_[value]] = members_.back();
        members_.pop_back();
        index_[value] = none;
        return true;
    }
    void clear() {
        for (const ValueId value : members_)
            index_[value] = none;
        members_.clear();
    }
    const std::vector<ValueId>& members() const { return members_; }

private:
    std::vector<uint32_t> index_;
    std::vector<ValueId> members_;
};

// For each key below a bound, a list of items in the order in which they were added.
template <typename Item>
class Buckets {
public:
    void add(uint32_t key, Item item) { pairs_.push_back({key, item}); }
    void finish(size_t bound) {
        begin_.assign(bound + 2, 0);
        for (const auto& pair : pairs_)
            ++begin_[pair.first + 2];
        for (size_t key = 2; key < begin_.size(); ++key)
            begin_[key] += begin_[key - 1];
        items_.resize(pairs_.size());
        for (const auto& pair : pairs_)
            items_[begin_[pair.first + 1]++] = pair.second;
        pairs_ = {};
    }
    std::span<const Item> operator[](uint32_t key) const {
        return {items_.data() + begin_[key], begin_[key + 1] - begin_[key]};
    }

private:
    std::vector<std::pair<uint32_t, Item>> pairs_;
    std::vector<uint32_t> begin_;
    std::vector<Item> items_;
};

// Whether live-in sets may leave out values that only pass through; live_in.cpp says which.
inline bool may_have_dormant_values(const Program& program) {
    return program.blocks.size() >= 512;
}

// Sets Block::live_in, for all values or for variables alone. A value may have several defs.
void compute_live_in(Program& program, bool variables_only = false);
// Sets the marks that say where values die, from Block::live_in. Of several uses by one instruction, one is marked.
void mark_deaths(Program& program);
void update_liveness(Program& program);

// Calls visit(value) for each value that is live at the end of a block, perhaps more than once.
template <typename Visit>
void for_each_live_out(const Program& program, BlockId id, Visit visit) {
    const Block& block = program.blocks[id];
    for (const Edges edges : {Edges::Logical, Edges::Linear}) {
        for (const BlockId succ_id : block.successors(edges)) {
            if (succ_id == none)
                continue;
            const Block& succ = program.blocks[succ_id];
            for (const ValueId value : program.live_in(succ))
                if (edges_of(program, program.values[value].type) == edges)
                    visit(value);
            const uint32_t phis_end = body_begin(program, succ);
            const uint32_t index = phis_end == succ.instrs.begin ? 0 : pred_index(program, succ, edges, id);
            for (uint32_t position = succ.instrs.begin; position < phis_end; ++position) {
                const Instr& phi = program.instrs[program.order[position]];
                if (edges_of(program, program.defs(phi)[0].type) == edges && !program.srcs(phi)[index].is_undefined())
                    visit(program.srcs(phi)[index].value);
            }
        }
    }
}

// The sources that defs are tied to, as a mask.
inline uint64_t tied_sources(const Program& program, const Instr& instr) {
    uint64_t mask = 0;
    for (const Operand& def : program.defs(instr))
        if (def.has(Operand::Tied))
            mask |= uint64_t{1} << def.tie;
    return mask;
}

inline bool is_tied(uint64_t tied, size_t source) {
    return source < 64 && (tied >> source & 1) != 0;
}

inline void set_dies(Program& program, Operand& operand, unsigned index, bool dies) {
    if (operand.count == 1)
        operand.flags = dies ? operand.flags | Operand::Dies : operand.flags & ~Operand::Dies;
    else
        program.components[operand.value + index].dies = dies;
}

// Marks each source for which is_last(value) holds. Those with constraints are asked first, so that they get the
// mark if is_last() holds only once for a value.
template <typename IsLast>
void mark_sources(Program& program, const Instr& instr, IsLast is_last) {
    const uint64_t tied = tied_sources(program, instr);
    const std::span<Operand> srcs = program.srcs(instr);
    const auto constrained = [&](size_t i) {
        return srcs[i].count > 1 || srcs[i].has(Operand::Fixed | Operand::LateKill) || is_tied(tied, i);
    };
    const auto mark = [&](Operand& src) {
        for (unsigned i = 0; i < src.count; ++i)
            set_dies(program, src, i, program.value_at(src, i) != no_value && is_last(program.value_at(src, i)));
    };
    unsigned any = 0;
    for (const Operand& src : srcs)
        any |= (src.count & ~1U) | (src.flags & (Operand::Fixed | Operand::LateKill));
    if (any == 0 && tied == 0) {
        for (Operand& src : srcs)
            if (src.count != 0)
                set_dies(program, src, 0, src.value != no_value && is_last(src.value));
        return;
    }
    for (const bool first : {true, false})
        for (size_t i = 0; i < srcs.size(); ++i)
            if (constrained(i) == first)
                mark(srcs[i]);
}

// What one instruction does to one bank, in that bank's units.
struct Effect {
    uint16_t dying = 0; // sources that end here
    uint16_t reusable = 0; // those of them whose registers the defs can take
    uint16_t defs = 0;
    uint16_t dead = 0; // defs that nothing uses
    uint16_t early = 0; // needed while the sources are read: early-clobber defs, and copies for tied ones
    uint16_t clobbered = 0; // ordinary registers
    uint16_t lent_clobbered = 0; // lendable extra registers
    uint16_t fixed_end = 0; // the least budget that holds the fixed operands

    // The registers in use during the instruction, given those that are live before it.
    uint32_t demand(uint32_t live) const { return std::max(live + early, live - reusable + std::max(defs, clobbered)); }
    // The same, if the lendable registers are counted as ordinary ones.
    uint32_t demand_with_lent(uint32_t live) const {
        return std::max(demand(live), live - reusable + clobbered + lent_clobbered);
    }
    int32_t growth() const { return defs - dead - dying; }
};

struct Footprint {
    std::array<Effect, max_banks> banks{};
    uint32_t touched = 0; // a mask of banks
};

// From the death marks. A phi's sources do not count.
Footprint footprint(const Program& program, const Instr& instr);
Counts live_in_counts(const Program& program, const Block& block);

} // namespace tepui::mir
