// The table behind the builder's value numbering: an open-addressed hash table of the instructions built so far.
//
// Each entry belongs to the region (a branch, a loop body or a block) that was open when it was made, and expires when
// that closes. Control flow is structured, so an entry that has not expired dominates the code being built, and no
// dominator tree is needed.
#pragma once

#include <bit>

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

class ValueTable {
public:
    explicit ValueTable(size_t expected_values);

    struct Slot {
        uint32_t hash = 0;
        InstrId index; // no_instr if the slot is empty
        uint32_t region = 0;
    };

    // The slot of an equal instruction, or the empty one where it belongs. It lasts until the next find().
    [[gnu::always_inline]] Slot& find(const Code& code, const Instr& instr, std::span<const Value> sources) {
        if (used_ * 3 > size_t{mask_} * 2)
            grow();
        const uint32_t hash = hash_of(instr, sources);
        for (uint32_t position = hash & mask_;; position = (position + 1) & mask_) {
            Slot& slot = slots_[position];
            if (slot.index == 0) {
                slot.hash = hash;
                return slot;
            }
            if (slot.hash == hash && is_same(code, code[slot.index], instr, sources))
                return slot;
        }
    }
    bool is_visible(const Slot& slot) const { return slot.index != 0 && !closed_[slot.region]; }
    // Constants belong to no region, and never expire.
    void fill(Slot& slot, InstrId index, bool belongs_to_region) {
        used_ += slot.index == 0 ? 1 : 0;
        slot.index = index;
        slot.region = belongs_to_region ? region_ : 0;
    }

    uint32_t region() const { return region_; }
    void open_region();
    void close_region(uint32_t outer);

private:
    // Multiplicative hashing by 2^64 over the golden ratio (Knuth).
    static uint32_t hash_of(const Instr& instr, std::span<const Value> sources) {
        constexpr uint64_t odd = 0x9e3779b97f4a7c15;
        uint64_t hash = (uint64_t(instr.imm[0]) << 32 | unsigned(instr.op) << 8 | instr.bit_size) * odd;
        hash = (std::rotl(hash, 23) ^ instr.imm[1]) * odd;
        for (const Value source : sources)
            hash = (std::rotl(hash, 23) ^ source.bits()) * odd;
        return uint32_t(hash >> 32);
    }
    static bool is_same(const Code& code, const Instr& stored, const Instr& instr, std::span<const Value> sources);
    void grow();

    std::vector<Slot> slots_;
    uint32_t mask_;
    size_t used_ = 0;
    std::vector<uint8_t> closed_{0}; // for each region
    uint32_t region_ = 0;
};

} // namespace tepui::nir
