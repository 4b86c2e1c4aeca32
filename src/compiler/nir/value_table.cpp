#include "compiler/nir/value_table.h"

#include <algorithm>
#include <bit>

namespace tepui::nir {
namespace {

// Equal instructions that differ in these flags still compute the same value; the builder merges the flags.
constexpr uint32_t mergeable_flags = flag::exact | flag::relaxed;

uint32_t hash_instr(const Instr& instr, std::span<const Value> sources) {
    constexpr uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = (uint64_t(instr.imm[0]) << 32 | unsigned(instr.op) << 8 | instr.bit_size) * odd;
    hash = (std::rotl(hash, 23) ^ instr.imm[1]) * odd;
    for (const Value source : sources)
        hash = (std::rotl(hash, 23) ^ source.bits()) * odd;
    return uint32_t(hash >> 32);
}

bool same_instr(const Code& code, const Instr& stored, const Instr& instr, std::span<const Value> sources) {
    return stored.op == instr.op && stored.components == instr.components && stored.bit_size == instr.bit_size &&
           ((stored.flags ^ instr.flags) & ~mergeable_flags) == 0 && stored.imm[0] == instr.imm[0] &&
           stored.imm[1] == instr.imm[1] && stored.imm[2] == instr.imm[2] && stored.source_count == sources.size() &&
           std::equal(sources.begin(), sources.end(), code.sources(stored).begin());
}

} // namespace

ValueTable::ValueTable(size_t expected_values)
    : slots_(std::bit_ceil(std::max<size_t>(128, expected_values * 3 / 2))) {}

ValueTable::Slot& ValueTable::find(const Code& code, const Instr& instr, std::span<const Value> sources) {
    if (used_ * 3 > slots_.size() * 2)
        grow();
    const uint32_t hash = hash_instr(instr, sources);
    const size_t mask = slots_.size() - 1;
    for (size_t position = hash & mask;; position = (position + 1) & mask) {
        Slot& slot = slots_[position];
        if (slot.index == 0) {
            slot.hash = hash;
            return slot;
        }
        if (slot.hash == hash && same_instr(code, code[slot.index], instr, sources))
            return slot;
    }
}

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
