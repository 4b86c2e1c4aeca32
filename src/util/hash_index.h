// An open-addressed hash table of row numbers. The rows, and so the keys, stay in the caller's own array, which spares
// an allocation for each entry.
#pragma once

#include <bit>
#include <cstdint>

#include "util/pool_vector.h"

namespace tepui {

// Multiplicative hashing by 2^64 over the golden ratio (Knuth). The upper bits of the result are the good ones.
constexpr uint64_t mix_hash(uint64_t hash, uint64_t word) {
    return (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15;
}

class HashIndex {
public:
    struct Slot {
        uint32_t hash = 0;
        uint32_t row = 0; // 0 if the slot is empty
    };

    explicit HashIndex(size_t expected_rows) { make_slots(std::bit_ceil(std::max<size_t>(64, 2 * expected_rows))); }

    // The slot of the row for which is_wanted(row) holds, or the empty one where that belongs. It lasts until fill().
    template <typename Test>
    [[gnu::always_inline]] Slot& find(uint64_t full_hash, Test is_wanted) {
        const auto hash = uint32_t(full_hash >> 32);
        for (uint32_t position = hash >> shift_;; position = (position + 1) & (~0U >> shift_)) {
            Slot& slot = slots_[position];
            if (slot.row == 0) {
                slot.hash = hash;
                return slot;
            }
            if (slot.hash == hash && is_wanted(slot.row))
                return slot;
        }
    }

    void fill(Slot& slot, uint32_t row) {
        if (std::exchange(slot.row, row) == 0 && --room_ == 0) [[unlikely]]
            grow();
    }

private:
    void make_slots(size_t count) {
        slots_.resize(count);
        shift_ = 32 - std::countr_zero(count);
        room_ = count / 2;
    }
    void grow();

    PoolVector<Slot> slots_;
    unsigned shift_ = 0; // takes a hash to its first position
    size_t room_ = 0; // for further rows, before the table is half full
};

} // namespace tepui
