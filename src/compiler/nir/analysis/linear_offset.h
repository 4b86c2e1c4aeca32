// Describes a byte offset as a constant plus a few multiples of other values, modulo 2^32. Two accesses with the same
// terms are a known distance apart, and the factors give their alignment.
#pragma once

#include <array>

#include "compiler/nir/analysis/analysis.h"

namespace tepui::nir {

// The size of each component that a load, store or atomic moves.
inline unsigned accessed_bits(const Code& code, const Instr& access) {
    const int value = access.info().value_source;
    return value >= 0 ? code.bit_size(code.source(access, value)) : access.bit_size;
}

struct LinearOffset {
    struct Term {
        Value value;
        uint32_t factor = 0;
        bool operator==(const Term&) const = default;
    };
    static constexpr unsigned max_terms = 6;

    std::array<Term, max_terms> terms{}; // oldest value first; the unused ones are absent
    unsigned term_count = 0;
    uint32_t constant = 0;
    uint32_t align = 1U << 30; // of the sum of the terms
};

// Looks through sums and products with a constant only as far as it takes to bring the constants out, so that what the
// shader has already computed is not computed again.
class OffsetAnalysis {
public:
    explicit OffsetAnalysis(const Shader& shader);
    LinearOffset decompose(Value offset) const;

private:
    bool add_terms(LinearOffset& sum, Value value, uint32_t factor, unsigned depth) const;
    std::optional<uint32_t> constant_factor(const Instr& instr) const;
    bool is_sum(const Instr& instr) const;

    const Shader& shader_;
    std::vector<KnownBits> known_;
    PoolVector<uint8_t> hides_constant_;
};

} // namespace tepui::nir
