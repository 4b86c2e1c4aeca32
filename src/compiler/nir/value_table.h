// The builder's index of the values that it may reuse: an open-addressed hash table over instructions. An entry
// expires when its region closes, so a hit always dominates.
#pragma once

#include "compiler/nir/nir.h"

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
    Slot& find(const Code& code, const Instr& instr, std::span<const Value> sources);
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
    void grow();

    std::vector<Slot> slots_;
    size_t used_ = 0;
    std::vector<uint8_t> closed_{0};
    uint32_t region_ = 0;
};

} // namespace tepui::nir
