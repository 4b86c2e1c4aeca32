// A dense set of indices whose bound is chosen at run time.
#pragma once

#include <algorithm>
#include <vector>

#include "util/bits.h"

namespace tepui {

class BitSet {
public:
    BitSet() = default;
    explicit BitSet(size_t size) : words_((size + 63) / 64) {}

    bool test(size_t index) const { return (words_[index / 64] >> (index % 64) & 1) != 0; }
    void set(size_t index) { words_[index / 64] |= uint64_t{1} << (index % 64); }
    void reset(size_t index) { words_[index / 64] &= ~(uint64_t{1} << (index % 64)); }
    void clear() { std::fill(words_.begin(), words_.end(), 0); }

    // Adds the members of a set of the same size, and says whether any was new.
    bool merge(const BitSet& other) {
        uint64_t added = 0;
        for (size_t i = 0; i < words_.size(); ++i) {
            added |= other.words_[i] & ~words_[i];
            words_[i] |= other.words_[i];
        }
        return added != 0;
    }

    template <typename Visit>
    void for_each(Visit visit) const {
        for (size_t i = 0; i < words_.size(); ++i)
            for_each_bit(words_[i], [&](unsigned bit) { visit(uint32_t(i * 64 + bit)); });
    }

    bool operator==(const BitSet&) const = default;

private:
    std::vector<uint64_t> words_;
};

} // namespace tepui
