// Orders a parallel copy as in Boissinot et al., "Revisiting Out-of-SSA Translation for Correctness, Code Quality, and
// Efficiency". A move is made once no other has still to read its destination. What is left then are cycles, and each
// is broken through a spare register, or else with swaps. Unlike in the paper, a value may be a pair, which can overlap
// two single values.
#include "compiler/mir/allocation/parallel_copy.h"

#include <algorithm>

namespace tepui::mir {

void CopySequencer::set_reader(const Move& move, uint32_t index) {
    std::fill_n(reader_.begin() + move.from, size_of(move), index);
}

// A pending move that still has to read this one's destination, or none.
uint32_t CopySequencer::blocker(const Move& move) const {
    return reader_[move.to] != none ? reader_[move.to] : reader_[move.to + size_of(move) - 1];
}

// The move no longer reads its source, so the moves that write there may be ready.
void CopySequencer::retire(uint32_t index) {
    const Move& move = pending_[index];
    set_reader(move, none);
    for (Register reg = move.from; reg < move.from + size_of(move); ++reg)
        if (writer_[reg] != none)
            work_.push_back(writer_[reg]);
}

// Makes every move that is ready, and those that this frees.
void CopySequencer::drain(PoolVector<Move>& out) {
    for (size_t i = 0; i < work_.size(); ++i) {
        Move& move = pending_[work_[i]];
        if (move.to == move.from || blocker(move) != none)
            continue;
        out.push_back(move);
        retire(work_[i]);
        move.from = move.to;
    }
    work_.clear();
}

// Completes a move with a swap, which takes whatever waited in its destination to its source.
void CopySequencer::exchange(uint32_t index, PoolVector<Move>& out) {
    const Move move = pending_[index];
    out.push_back({move.to, move.from, move.type, true});
    retire(index);
    pending_[index].from = move.to;
    for (Register reg = move.to; reg < move.to + size_of(move); ++reg) {
        const uint32_t displaced = reader_[reg];
        if (displaced == none)
            continue;
        Move& other = pending_[displaced];
        set_reader(other, none);
        other.from += move.from - move.to;
        if (other.from != other.to)
            set_reader(other, displaced);
    }
}

void CopySequencer::break_cycle(uint32_t start, const FindSpare& find_spare, PoolVector<Move>& out) {
    // Follow the blockers until one repeats: that move is on a cycle.
    ++searches_;
    for (; visited_[start] != searches_; start = blocker(pending_[start]))
        visited_[start] = searches_;
    // In a cycle of mixed sizes, swap a pair whose source a single register's move waits for. The singles that the
    // swap displaces then land where singles are allowed.
    uint32_t at = start;
    do {
        const uint32_t next = blocker(pending_[at]);
        if (size_of(pending_[next]) > size_of(pending_[at]))
            return exchange(next, out);
        at = next;
    } while (at != start);
    Move& move = pending_[start];
    if (const Register spare = find_spare(move.type); spare != no_register) {
        out.push_back({spare, move.from, move.type});
        retire(start);
        move.from = spare;
        reader_.resize(std::max<size_t>(reader_.size(), spare + 2), none);
        writer_.resize(reader_.size(), none);
        return;
    }
    while (at != none && pending_[at].to != pending_[at].from) {
        const uint32_t next = blocker(pending_[at]);
        exchange(at, out);
        at = next;
    }
}

void CopySequencer::run(std::span<const Move> moves, const FindSpare& find_spare, PoolVector<Move>& out) {
    pending_.clear();
    duplicates_.clear();
    for (const Move& move : moves)
        if (std::max(move.to, move.from) + 2 > reader_.size())
            reader_.resize(std::max(move.to, move.from) + 2, none);
    writer_.resize(reader_.size(), none);
    // Each source gets one pending move. Further moves from it copy from that one's destination at the end. A value
    // that stays is taken first, so that it is the one.
    for (const bool staying : {true, false}) {
        for (const Move& move : moves) {
            if ((move.to == move.from) != staying)
                continue;
            if (reader_[move.from] == none) {
                set_reader(move, uint32_t(pending_.size()));
                pending_.push_back(move);
            } else if (!staying) {
                duplicates_.push_back({move.to, pending_[reader_[move.from]].to, move.type});
            }
        }
    }
    for (uint32_t index = 0; index < pending_.size(); ++index) {
        std::fill_n(writer_.begin() + pending_[index].to, size_of(pending_[index]), index);
        if (pending_[index].to == pending_[index].from)
            set_reader(pending_[index], none);
        else
            work_.push_back(index);
    }
    visited_.resize(pending_.size());
    drain(out);
    for (uint32_t index = 0; index < pending_.size(); ++index) {
        while (pending_[index].to != pending_[index].from) {
            break_cycle(index, find_spare, out);
            drain(out);
        }
    }
    for (const Move& move : pending_)
        std::fill_n(writer_.begin() + move.to, size_of(move), none);
    out.insert(out.end(), duplicates_.begin(), duplicates_.end());
}

} // namespace tepui::mir
