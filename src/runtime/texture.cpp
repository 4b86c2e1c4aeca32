// Image layout, size queries and unfiltered access. sample.cpp has filtering.
#include "runtime/texture.h"

#include "runtime/texel_access.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::runtime {

template <size_t N>
void find_offsets(const Texture& texture, unsigned level, const TexelPlaces<N>& at, uint32_t* __restrict offsets) {
    const auto words = [](const IntLanes<N>& lanes) { return reinterpret_cast<const uint32_t*>(lanes.data()); };
    if (texture.placement != nullptr)
        return texture.placement->find_offsets(level, words(at.x), words(at.y), words(at.slice),
                                               at.sample != nullptr ? words(*at.sample) : nullptr, offsets, N);
    const std::array<uint32_t, 3> extent = texture.level_blocks(level);
    const uint32_t bytes = texture.format.bytes(), pixel = bytes * texture.samples, row = pixel * extent[0];
    const auto first = uint32_t(texture.level_offset(level));
    const bool has_layers = texture.dimension != Dimension::D3 && texture.layers > 1;
    const auto slice = uint32_t(has_layers ? texture.layer_bytes() : row * extent[1]);
    for (unsigned lane = 0; lane < N; ++lane)
        offsets[lane] = first + at.slice[lane] * slice + at.y[lane] * row + at.x[lane] * pixel;
    for (unsigned lane = 0; at.sample != nullptr && lane < N; ++lane)
        offsets[lane] += (*at.sample)[lane] * bytes;
}

template void find_offsets(const Texture&, unsigned, const TexelPlaces<batch_lanes>&, uint32_t*);

namespace {

// Smaller levels may lie below the texture's address.
uint64_t address_at_offset(const Texture& texture, uint32_t offset) {
    return texture.address + int32_t(offset);
}

const uint8_t* bytes_at_offset(Memory& memory, const Texture& texture, uint32_t offset) {
    return memory.view(address_at_offset(texture, offset), texture.format.bytes()).data();
}

// Unless a texture's state is wrong, all its texels are in the region of its address, and one test covers a batch.
// If so, returns that region's bytes and makes the offsets count from there.
template <size_t N>
const uint8_t* rebase_on_region(Memory& memory, const Texture& texture, uint32_t* offsets) {
    const Region* region = memory.find(texture.address, 1);
    if (region == nullptr)
        return nullptr;
    const auto start = uint32_t(texture.address - region->address());
    uint32_t last = 0;
    for (unsigned lane = 0; lane < N; ++lane)
        last = std::max(last, start + offsets[lane]);
    if (uint64_t{last} + texture.format.bytes() > region->size())
        return nullptr;
    for (unsigned lane = 0; lane < N; ++lane)
        offsets[lane] += start;
    return region->bytes().data();
}

template <size_t N>
void load_plain(Memory& memory, const Texture& texture, uint32_t* offsets, uint32_t lanes, TexelLanes<N>& stored) {
    for (unsigned lane = 0; lane < N; ++lane)
        offsets[lane] &= -uint32_t(has_lane(lanes, lane));
    const uint8_t* const region = rebase_on_region<N>(memory, texture, offsets);
    with_texel_size(texture.format.bytes(), [&](auto bytes) {
        if (region != nullptr) {
            for (unsigned lane = 0; lane < N; ++lane)
                load_lane<bytes(), N>(region + offsets[lane], stored, lane);
            return;
        }
        stored = {};
        for_each_bit(lanes, [&](unsigned lane) {
            load_lane<bytes(), N>(bytes_at_offset(memory, texture, offsets[lane]), stored, lane);
        });
    });
}

template <size_t N>
void load_compressed(Memory& memory, const Texture& texture, unsigned level, const TexelPlaces<N>& places,
                     uint32_t lanes, TexelLanes<N>& stored) {
    const int32_t width = texture.format.info().block_width, height = texture.format.info().block_height;
    IntLanes<N> block_x, block_y;
    // Unlike integer division, this vectorises. It is exact for coordinates below 2^22.
    for (unsigned lane = 0; lane < N; ++lane) {
        block_x[lane] = int32_t(float(places.x[lane] & 0x3fffff) / float(width));
        block_y[lane] = int32_t(float(places.y[lane] & 0x3fffff) / float(height));
    }
    uint32_t offsets[N];
    find_offsets<N>(texture, level, {block_x, block_y, places.slice}, offsets);
    stored = {};
    with_texel_size(decoded_format(texture.format).bytes(), [&](auto bytes) {
        const uint8_t* texels = nullptr;
        uint32_t latest = 0;
        for_each_bit(lanes, [&](unsigned lane) {
            if (texels == nullptr || offsets[lane] != latest) {
                latest = offsets[lane];
                texels = decoded_block(texture.format, bytes_at_offset(memory, texture, latest), texture.block_decoder);
            }
            const int32_t x = (places.x[lane] & 0x3fffff) - block_x[lane] * width;
            const int32_t y = (places.y[lane] & 0x3fffff) - block_y[lane] * height;
            load_lane<bytes(), N>(texels + (y * width + x) * bytes(), stored, lane);
        });
    });
}

// Calls visit(level as stored, places, lanes) for each level in which some lanes name a texel that the texture has.
template <size_t N, typename Visit>
void for_each_level_in_range(const Texture& texture, const TexelIndices<N>& indices, uint32_t lanes, Visit visit) {
    static constexpr IntLanes<N> zeros{};
    const unsigned axes = axis_count(texture.dimension);
    const uint32_t levels = texture.query_levels();
    lanes &= lanes_that<N>([&](unsigned lane) {
        return int(uint32_t(indices.level[lane]) < levels) & int(indices.level[lane] >= int32_t(texture.min_lod)) &
               int(uint32_t(indices.layer[lane]) < texture.layers) &
               int(uint32_t(indices.sample[lane]) < texture.samples);
    });
    while (lanes != 0) {
        const int32_t level = indices.level[std::countr_zero(lanes)];
        uint32_t here = lanes & lanes_that<N>([&](unsigned lane) { return indices.level[lane] == level; });
        lanes &= ~here;
        const std::array<uint32_t, 3> size = texture.level_size(texture.base_level + level);
        for (unsigned axis = 0; axis < axes; ++axis)
            here &= lanes_that<N>([&](unsigned lane) { return uint32_t(indices.coord[axis][lane]) < size[axis]; });
        if (here != 0)
            visit(texture.base_level + level,
                  TexelPlaces<N>{indices.coord[0], axes > 1 ? indices.coord[1] : zeros,
                                 axes > 2 ? indices.coord[2] : indices.layer, &indices.sample},
                  here);
    }
}

TexelIndices<1> one_index(const TexelIndex& index) {
    return {{{{index.coord[0]}, {index.coord[1]}, {index.coord[2]}}}, {index.layer}, {index.level}, {index.sample}};
}

} // namespace

template <size_t N>
void read_texels(Memory& memory, const Texture& texture, unsigned level, const TexelPlaces<N>& places, uint32_t lanes,
                 TexelLanes<N>& texels) {
    TexelLanes<N> stored;
    if (texture.format.is_compressed()) {
        load_compressed<N>(memory, texture, level, places, lanes, stored);
        return decode_lanes<N>(decoded_format(texture.format), stored, texels);
    }
    uint32_t offsets[N];
    find_offsets<N>(texture, level, places, offsets);
    across_lanes<N>([&] { load_plain<N>(memory, texture, offsets, lanes, stored); });
    decode_lanes<N>(texture.format, stored, texels);
}

template <size_t N>
uint32_t absent_lanes(Memory& memory, const Texture& texture, unsigned level, const TexelPlaces<N>& places,
                      uint32_t lanes) {
    IntLanes<N> x = places.x, y = places.y;
    for (unsigned lane = 0; lane < N; ++lane) {
        x[lane] /= texture.format.info().block_width;
        y[lane] /= texture.format.info().block_height;
    }
    uint32_t offsets[N], absent = 0;
    find_offsets<N>(texture, level, {x, y, places.slice, places.sample}, offsets);
    for_each_bit(lanes, [&](unsigned lane) {
        const uint64_t address = address_at_offset(texture, offsets[lane]);
        absent |= uint32_t{!memory.readable(address, 1).is_resident(address)} << lane;
    });
    return absent;
}

template <size_t N>
bool read_words(Memory& memory, const Texture& texture, unsigned level, const TexelPlaces<N>& places,
                std::array<uint32_t, N>& words) {
    uint32_t offsets[N];
    find_offsets<N>(texture, level, places, offsets);
    const uint8_t* const region = across_lanes<N>([&] { return rebase_on_region<N>(memory, texture, offsets); });
    if (region == nullptr)
        return false;
    with_texel_size(texture.format.bytes(), [&](auto bytes) {
        for (unsigned lane = 0; lane < N; ++lane) {
            uint32_t word = 0;
            std::memcpy(&word, region + offsets[lane], std::min(bytes(), 4U));
            words[lane] = word;
        }
    });
    return true;
}

template <size_t N>
TexelLanes<N> fetch(Memory& memory, const Texture& texture, const TexelIndices<N>& indices, uint32_t lanes) {
    TexelLanes<N> result{};
    for_each_level_in_range(texture, indices, lanes, [&](unsigned level, const TexelPlaces<N>& places, uint32_t here) {
        TexelLanes<N> texels;
        read_texels<N>(memory, texture, level, places, here, texels);
        copy_lanes<N>(result, apply_swizzle<N>(texture, texels), here);
        if (indices.absent != nullptr)
            *indices.absent |= absent_lanes<N>(memory, texture, level, places, here);
    });
    return result;
}

template <size_t N>
void image_store(Memory& memory, const Texture& texture, const TexelIndices<N>& indices, const TexelLanes<N>& texels,
                 uint32_t lanes) {
    TexelLanes<N> stored;
    encode_lanes<N>(texture.format, texels, stored);
    for_each_level_in_range(texture, indices, lanes, [&](unsigned level, const TexelPlaces<N>& places, uint32_t here) {
        uint32_t offsets[N];
        find_offsets<N>(texture, level, places, offsets);
        with_texel_size(texture.format.bytes(), [&](auto bytes) {
            for_each_bit(here, [&](unsigned lane) {
                memory.write(address_at_offset(texture, offsets[lane]), texel_of_lane<N>(stored, lane).data(), bytes());
            });
        });
    });
}

template void read_texels(Memory&, const Texture&, unsigned, const TexelPlaces<1>&, uint32_t, TexelLanes<1>&);
template void read_texels(Memory&, const Texture&, unsigned, const TexelPlaces<batch_lanes>&, uint32_t,
                          TexelLanes<batch_lanes>&);
template uint32_t absent_lanes(Memory&, const Texture&, unsigned, const TexelPlaces<1>&, uint32_t);
template uint32_t absent_lanes(Memory&, const Texture&, unsigned, const TexelPlaces<batch_lanes>&, uint32_t);
template void image_store(Memory&, const Texture&, const TexelIndices<batch_lanes>&, const TexelLanes<batch_lanes>&,
                          uint32_t);
template bool read_words(Memory&, const Texture&, unsigned, const TexelPlaces<4>&, std::array<uint32_t, 4>&);
template bool read_words(Memory&, const Texture&, unsigned, const TexelPlaces<4 * batch_lanes>&,
                         std::array<uint32_t, 4 * batch_lanes>&);
template TexelLanes<batch_lanes> fetch(Memory&, const Texture&, const TexelIndices<batch_lanes>&, uint32_t);

std::array<uint32_t, 3> Texture::level_blocks(unsigned level) const {
    const std::array<uint32_t, 3> extent = level_size(level);
    if (!format.is_compressed())
        return extent;
    return {divide_up(extent[0], format.info().block_width), divide_up(extent[1], format.info().block_height),
            extent[2]};
}

uint64_t Texture::level_offset(unsigned level) const {
    uint64_t blocks = 0;
    for (unsigned i = 0; i < level; ++i) {
        const std::array<uint32_t, 3> extent = level_blocks(i);
        blocks += uint64_t{extent[0]} * extent[1] * extent[2];
    }
    return blocks * samples * format.bytes();
}

uint64_t Texture::texel_address(unsigned level, uint32_t layer, const std::array<uint32_t, 3>& at) const {
    const std::array<uint32_t, 3> extent = level_blocks(level);
    const uint64_t texel = (uint64_t{at[2]} * extent[1] + at[1]) * extent[0] + at[0];
    return address + (layer == 0 ? 0 : layer * layer_bytes()) + level_offset(level) + texel * samples * format.bytes();
}

Texel Texture::query_size(uint32_t level) const {
    Texel result{};
    if (level >= query_levels())
        return result;
    const unsigned axes = axis_count(dimension);
    std::copy_n(level_size(base_level + level).begin(), axes, result.begin());
    if (is_array)
        result[axes] = dimension == Dimension::Cube ? layers / 6 : layers;
    return result;
}

TexelIndex texel_index(const Texture& texture, std::span<const uint32_t> coordinates) {
    TexelIndex index;
    const size_t axes = axis_count(texture.dimension);
    std::copy_n(coordinates.begin(), std::min(axes, coordinates.size()), index.coord.begin());
    if ((texture.is_array || texture.dimension == Dimension::Cube) && axes < coordinates.size())
        index.layer = int32_t(coordinates[axes]);
    return index;
}

Texel fetch(Memory& memory, const Texture& texture, const TexelIndex& index) {
    return texel_of_lane<1>(fetch(memory, texture, one_index(index), 1), 0);
}

std::optional<uint64_t> address_to_write(const Texture& texture, const TexelIndex& index) {
    if (texture.format.is_compressed())
        fail(ErrorKind::Fault, "a shader writes to a compressed image");
    std::optional<uint64_t> address;
    for_each_level_in_range(texture, one_index(index), 1, [&](unsigned level, const TexelPlaces<1>& place, uint32_t) {
        uint32_t offset = 0;
        find_offsets<1>(texture, level, place, &offset);
        address = address_at_offset(texture, offset);
    });
    return address;
}

void image_store(Memory& memory, const Texture& texture, const TexelIndex& index, const Texel& texel) {
    if (const std::optional<uint64_t> address = address_to_write(texture, index)) {
        uint8_t bytes[sizeof(Texel)];
        texture.format.encode(texel, bytes);
        memory.write(*address, bytes, texture.format.bytes());
    }
}

uint32_t image_atomic(Memory& memory, const Texture& texture, const TexelIndex& index, AtomicOp op, uint32_t operand,
                      uint32_t compare) {
    const std::optional<uint64_t> address = address_to_write(texture, index);
    if (address && texture.format.bytes() != 4)
        fail(ErrorKind::Fault, "atomic operation on an image whose texels have {} bytes, not 4",
             texture.format.bytes());
    return address ? memory.atomic(op, *address, operand, compare) : 0;
}

} // namespace tepui::runtime
