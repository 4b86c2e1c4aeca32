// The builder's index of the values that it may reuse: an open-addressed hash table over instructions. An entry
// expires when its region closes, so a hit always dominates.
#pragma once

#include <bit>

#include "compiler/nir/form/shader.h"

namespace tepui::nir {

class ValueTable {
public:
    explicit ValueTable(size_t expected_values);

    struct Slot {
        uint32_t hash = 0;
        uint32_t index = 0;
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
    void fill(Slot& slot, uint32_t index, bool belongs_to_region) {
        used_ += slot.index == 0 ? 1 : 0;
        slot.index = index;
        slot.region = belongs_to_region ? region_ : 0;
    }

    uint32_t region() const { return region_; }
    void open_region();
    void close_region(uint32_t outer);

private:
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
    std::vector<uint8_t> closed_{0};
    uint32_t region_ = 0;
};

} // namespace tepui::nir
