// Liveness, and what each instruction does to register pressure.
//
// Liveness is kept in two parts: the values that are live into each block, and a mark on the operand at which a value
// dies. A forward walk can then follow the live values, or just their number, without a set for each instruction. Each
// bank is analysed along its own edges.
#pragma once

#include <algorithm>
#include <utility>

#include "compiler/mir/form/edit.h"

namespace tepui::mir {

// A sparse set (Briggs and Torczon, "An Efficient Representation for Sparse Sets"): it is cleared and listed at the
// cost of its members, and not of all values.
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
    const PoolVector<ValueId>& members() const { return members_; }

private:
    PoolVector<uint32_t> index_;
    PoolVector<ValueId> members_;
};

// For each key below a bound, a list of items in the order in which they were added. Add all the items, then call
// finish(), which sorts them by counting into one array, and only then look keys up.
template <typename Item>
class Buckets {
public:
    void reserve(size_t items) { pairs_.reserve(items); }
    void add(uint32_t key, Item item) { pairs_.push_back({key, item}); }
    void finish(size_t bound) {
        begin_.assign(bound + 2, 0);
        for (const auto& pair : pairs_)
            ++begin_[pair.key + 2];
        for (size_t key = 2; key < begin_.size(); ++key)
            begin_[key] += begin_[key - 1];
        items_.resize(pairs_.size());
        for (const auto& pair : pairs_)
            items_[begin_[pair.key + 1]++] = pair.item;
        pairs_ = {};
    }
    std::span<const Item> operator[](uint32_t key) const {
        return {items_.data() + begin_[key], begin_[key + 1] - begin_[key]};
    }

private:
    struct Pair {
        uint32_t key;
        Item item;
    };

    PoolVector<Pair> pairs_;
    PoolVector<uint32_t> begin_;
    PoolVector<Item> items_;
};

// Whether live-in sets may leave out values that are only live through a block. live_in.cpp says which, and why.
inline bool may_omit_live_through(const Program& program) {
    return program.blocks.size() >= 512;
}

// Sets Block::live_in, for all values or for variables alone. A value may have several defs.
void compute_live_in(Program& program, bool variables_only = false);

// Sets the marks that say where values die, from Block::live_in. Of several uses by one instruction, one is marked.
class DeathMarker {
public:
    explicit DeathMarker(Program& program) : program_(program), live_in_block_(program.values.size(), no_block) {}

    // At most once for each block.
    void mark(BlockId block);

private:
    Program& program_;
    // A value is live at the present point if its entry names the present block, so nothing is cleared between blocks.
    PoolVector<BlockId> live_in_block_;
};

// Does that for every block.
void mark_deaths(Program& program);
// Computes the live-in sets, and then the marks.
void update_liveness(Program& program);

// Calls visit(value) for each value that is live at the end of a block, perhaps more than once.
template <typename Visit>
void for_each_live_out(const Program& program, BlockId id, Visit visit) {
    const Block& block = program.blocks[id];
    for (const Edges edges : {Edges::Logical, Edges::Linear}) {
        for (const BlockId succ : block.successors(edges)) {
            if (succ == no_block)
                continue;
            for (const ValueId value : program.live_in(program.blocks[succ]))
                if (edges_of(program, program.values[value].type) == edges)
                    visit(value);
        }
        for_each_phi_source(program, id, edges, [&](const Operand& src) { visit(src.value); });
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
        program.components[operand.first_component() + index].dies = dies;
}

// Marks as dying each source for which is_last(value) holds. An instruction may read a value twice, and is_last() then
// holds only for the first that is asked. Operands with constraints are asked first, since for them the mark saves a
// copy or a register.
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
    uint16_t fixed_end = 0; // the least budget that holds the fixed operands

    // The units in use during the instruction, given those that are live before it: the larger of the need while it
    // reads and the need while it writes.
    uint32_t demand(uint32_t live) const { return std::max(live + early, live - reusable + defs); }
    // How many more units are live after the instruction than before it.
    int32_t growth() const { return defs - dead - dying; }
};

// What one instruction does to every bank.
struct Footprint {
    std::array<Effect, max_banks> banks{};
    uint32_t touched = 0; // a mask of banks
};

// It is computed from the death marks. A phi's sources do not count.
Footprint footprint(const Program& program, const Instr& instr);
// The units that are live at the start of a block, without its phis.
Counts live_in_counts(const Program& program, const Block& block);

} // namespace tepui::mir
