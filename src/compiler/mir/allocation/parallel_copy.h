// Turns a parallel copy, whose moves all happen at once, into a sequence of copies and swaps.
#pragma once

#include <functional>

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

struct Move {
    Register to;
    Register from;
    ClassId type;
    bool swap = false;
};

// Works on one bank at a time. A source's register may be overwritten, unless a move from it to itself says that
// the value stays. Linear in the number of moves, but for a search for each cycle.
class CopySequencer {
public:
    // Returns a register of the class that holds nothing before or after the copy, or no_register to ask for swaps.
    using FindSpare = std::function<Register(ClassId)>;

    explicit CopySequencer(const Target& target) : target_(target) {}

    // Appends copies and swaps that have the effect of making all the moves at once.
    void run(std::span<const Move> moves, const FindSpare& find_spare, PoolVector<Move>& out);

private:
    uint32_t size_of(const Move& move) const { return target_.size_of(move.type); }
    void set_reader(const Move& move, uint32_t index);
    uint32_t blocker(const Move& move) const;
    void retire(uint32_t index);
    void drain(PoolVector<Move>& out);
    void break_cycle(uint32_t start, const FindSpare& find_spare, PoolVector<Move>& out);
    void exchange(uint32_t index, PoolVector<Move>& out);

    const Target& target_;
    PoolVector<Move> pending_; // one for each source; done when `to` equals `from`
    PoolVector<Move> duplicates_; // the other moves from each source, made last
    PoolVector<uint32_t> reader_; // for each register, the pending move that reads it
    PoolVector<uint32_t> writer_;
    PoolVector<uint32_t> work_;
    PoolVector<uint32_t> visited_;
    uint32_t searches_ = 0;
};

} // namespace tepui::mir
