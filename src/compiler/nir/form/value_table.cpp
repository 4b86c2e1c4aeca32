#include "compiler/nir/form/value_table.h"

#include <algorithm>
#include <bit>

namespace tepui::nir {

ValueTable::ValueTable(size_t expected_values)
    : slots_(std::bit_ceil(std::max<size_t>(128, expected_values * 3 / 2))), mask_(uint32_t(slots_.size() - 1)) {}

bool ValueTable::is_same(const Code& code, const Instr& stored, const Instr& instr, std::span<const Value> sources) {
    // Equal instructions that differ in these flags still compute the same value; the builder merges the flags.
    constexpr uint32_t mergeable_flags = flag::exact | flag::relaxed;
    return stored.op == instr.op && stored.components == instr.components && stored.bit_size == instr.bit_size &&
           ((stored.flags ^ instr.flags) & ~mergeable_flags) == 0 && stored.imm[0] == instr.imm[0] &&
           stored.imm[1] == instr.imm[1] && stored.imm[2] == instr.imm[2] && stored.source_count == sources.size() &&
           std::equal(sources.begin(), sources.end(), code.sources(stored).begin());
}

// Expired entries are kept too. They are overwritten when an equal instruction is built again.
void ValueTable::grow() {
    std::vector<Slot> larger(slots_.size() * 4);
    const size_t mask = larger.size() - 1;
    for (const Slot& slot : slots_) {
        if (slot.index == 0)
            continue;
        size_t position = slot.hash & mask;
        while (larger[position].index != 0)
            position = (position + 1) & mask;
        larger[position] = slot;
    }
    slots_ = std::move(larger);
    mask_ = uint32_t(mask);
}

void ValueTable::open_region() {
    region_ = uint32_t(closed_.size());
    closed_.push_back(0);
}

void ValueTable::close_region(uint32_t outer) {
    closed_[region_] = 1;
    region_ = outer;
}

} // namespace tepui::nir
