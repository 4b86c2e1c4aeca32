#include "compiler/nir/form/value_table.h"

#include <algorithm>

namespace tepui::nir {

bool ValueTable::is_same(const Code& code, const Instr& stored, const Instr& instr, std::span<const Value> sources) {
    // Equal instructions that differ in these flags still compute the same value; the builder merges the flags.
    constexpr uint32_t mergeable_flags = flag::exact | flag::relaxed;
    return stored.op == instr.op && stored.components == instr.components && stored.bit_size == instr.bit_size &&
           ((stored.flags ^ instr.flags) & ~mergeable_flags) == 0 && stored.imm[0] == instr.imm[0] &&
           stored.imm[1] == instr.imm[1] && stored.imm[2] == instr.imm[2] && stored.source_count == sources.size() &&
           std::equal(sources.begin(), sources.end(), code.sources(stored).begin());
}

bool ValueTable::is_in_gap(InstrId index) const {
    const auto ends_before = [&](InstrRange region) { return region.stop <= index; };
    return index < std::partition_point(closed_.begin(), closed_.end(), ends_before)->first;
}

void ValueTable::close_region(InstrRange region) {
    while (!closed_.empty() && closed_.back().first >= region.first)
        closed_.pop_back();
    closed_.push_back(region);
}

} // namespace tepui::nir
