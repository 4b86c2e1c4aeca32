#include "amd/compiler/abi/descriptor_table.h"

#include <algorithm>

#include "util/bits.h"

namespace tepui::rdna {
namespace {

// The offset of a scalar load has 20 bits and a sign.
constexpr uint32_t max_table_bytes = 1 << 20;

uint32_t descriptor_words(TableEntry::Kind kind) {
    return kind == TableEntry::Kind::Images || kind == TableEntry::Kind::ColorTarget ? 8 : 4;
}

uint32_t descriptor_count(const Interface& interface, TableEntry::Kind kind, uint32_t row) {
    using enum TableEntry::Kind;
    return kind == Buffers || kind == Images || kind == Samplers ? std::max(interface.resources[row].array_size, 1U)
                                                                 : 1;
}

// A descriptor is read in 64-bit components.
nir::Value load_from_table(nir::Builder& b, uint32_t words, nir::Value byte_offset) {
    const nir::Value table = b.load_scalar_argument(1, 64, 0, 0);
    return b.load_global_constant(divide_up(words, 2), words == 1 ? 32 : 64, table, byte_offset);
}

} // namespace

DescriptorTable::DescriptorTable(const Chip& chip, ShaderLaunch& launch) : chip_(chip), launch_(launch) {
    launch.table = {TableEntry{Kind::ScratchAddress}};
    launch.table_words = 4;
}

// Every entry takes a multiple of four words, which keeps the descriptors aligned.
uint32_t DescriptorTable::entry(const Interface& interface, Kind kind, uint32_t row) {
    const auto [found, is_new] = entries_.try_emplace({unsigned(interface.stage), kind, row}, launch_.table_words);
    if (is_new) {
        const uint64_t words = kind == Kind::Uniforms
                                   ? align_up(interface.uniform_bytes, 16) / 4
                                   : uint64_t{descriptor_words(kind)} * descriptor_count(interface, kind, row);
        chip_.check_limit(4 * (launch_.table_words + words), max_table_bytes, "bytes of uniforms and descriptors");
        launch_.table.push_back({kind, interface.stage, row, launch_.table_words});
        launch_.table_words += words;
    }
    return found->second;
}

// Gives nothing if the index is known only at run time. An index past the end of the array takes its last element.
std::optional<DescriptorTable::Slice> DescriptorTable::fixed_slice(const nir::Shader& shader,
                                                                   const Descriptor& descriptor) {
    const auto& [kind, row, index] = descriptor;
    const std::optional<uint64_t> element = index ? shader.constant(index) : 0;
    if (!element)
        return std::nullopt;
    const uint32_t size = descriptor_words(kind), last = descriptor_count(shader.interface, kind, row) - 1;
    return Slice{entry(shader.interface, kind, row) + size * std::min(uint32_t(*element), last), size};
}

void DescriptorTable::note_descriptor(const nir::Shader& shader, const Descriptor& descriptor, bool feeds_scalar_load) {
    if (const std::optional<Slice> slice = fixed_slice(shader, descriptor))
        slices_.push_back({slice->word, slice->size, feeds_scalar_load});
}

// What spares the most loads goes first: the descriptors that other scalar loads wait for, then all the single words if
// they fit, then the other descriptors, and then as many single words as there is room for.
void DescriptorTable::choose_user_sgprs(uint32_t first, uint32_t count) {
    std::sort(slices_.begin(), slices_.end(), [](const Slice& a, const Slice& b) {
        return a.word != b.word ? a.word < b.word : a.feeds_scalar_load > b.feeds_scalar_load;
    });
    const auto same_word = [](const Slice& a, const Slice& b) { return a.word == b.word; };
    slices_.erase(std::unique(slices_.begin(), slices_.end(), same_word), slices_.end());

    // A descriptor must start at a multiple of four SGPRs.
    uint32_t room = count, descriptor_room = (first + count - align_up(first, 4)) & ~3U;
    const auto choose = [&](Slice& slice) {
        if (slice.chosen || slice.size > (slice.size == 1 ? room : std::min(room, descriptor_room)))
            return;
        slice.chosen = true;
        room -= slice.size;
        descriptor_room -= slice.size == 1 ? 0 : slice.size;
    };
    for (Slice& slice : slices_)
        if (slice.feeds_scalar_load)
            choose(slice);
    const bool singles_fit =
        std::count_if(slices_.begin(), slices_.end(), [](const Slice& slice) { return slice.size == 1; }) <= room;
    // Single words are taken from the end, so that those left over stay together for wide loads.
    for (const bool single : {singles_fit, !singles_fit})
        for (size_t i = 0; i < slices_.size(); ++i)
            if (Slice& slice = slices_[single ? slices_.size() - 1 - i : i]; (slice.size == 1) == single)
                choose(slice);
    place_chosen_slices(first);
}

// The descriptors come first, aligned. Single words fill the gap before them, and go on after them.
void DescriptorTable::place_chosen_slices(uint32_t first) {
    first_user_sgpr_ = first;
    std::vector<uint32_t>& words = launch_.user_words;
    for (const Slice& slice : slices_) {
        if (!slice.chosen || slice.size == 1)
            continue;
        words.resize(align_up(first + words.size(), 4) - first, ShaderLaunch::unused_sgpr);
        for (uint32_t i = 0; i < slice.size; ++i)
            words.push_back(slice.word + i);
    }
    for (const Slice& slice : slices_) {
        if (!slice.chosen || slice.size != 1)
            continue;
        const auto gap = std::find(words.begin(), words.end(), ShaderLaunch::unused_sgpr);
        (gap != words.end() ? *gap : words.emplace_back()) = slice.word;
    }
}

nir::Value DescriptorTable::read(nir::Builder& b, Slice slice, uint32_t maximum) const {
    const std::vector<uint32_t>& words = launch_.user_words;
    const auto found = std::find(words.begin(), words.end(), slice.word);
    if (found == words.end())
        return load_from_table(b, slice.size, b.u32(4 * slice.word));
    return b.load_scalar_argument(divide_up(slice.size, 2), slice.size == 1 ? 32 : 64,
                                  first_user_sgpr_ + (found - words.begin()), maximum);
}

nir::Value DescriptorTable::read_word(nir::Builder& b, uint32_t word, uint32_t maximum) const {
    return read(b, {word}, maximum);
}

nir::Value DescriptorTable::read_descriptor(nir::Builder& b, const Descriptor& descriptor) {
    if (const std::optional<Slice> slice = fixed_slice(b.shader(), descriptor))
        return read(b, *slice, 0);
    const auto& [kind, row, index] = descriptor;
    const Interface& interface = b.shader().interface;
    // The index is the same in all lanes, but may lie in a VGPR.
    const nir::Value scalar = b.read_first_lane(1, 32, index);
    const nir::Value element = b.umin(scalar, b.u32(descriptor_count(interface, kind, row) - 1));
    const nir::Value offset = b.imul(element, b.u32(4 * descriptor_words(kind)));
    return load_from_table(b, descriptor_words(kind), b.iadd(offset, b.u32(4 * entry(interface, kind, row))));
}

} // namespace tepui::rdna
