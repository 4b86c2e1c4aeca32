// Where the fields of the hardware's descriptors lie, as A6XX_TEX_CONST and A6XX_TEX_SAMP in Mesa's register
// descriptions have them. They are written out because the simulator builds without Mesa.
#pragma once

#include <span>

#include "runtime/texture.h"
#include "util/bits.h"

namespace tepui::adreno {

struct DescriptorField {
    uint8_t word, low, width;
    uint8_t shift = 0; // so many low bits of the value are not stored

    uint32_t of(std::span<const uint32_t> words) const { return get_field(words[word], low, width) << shift; }
    // The field must be 0 before. Bits of the value that do not fit are dropped.
    void put(std::span<uint32_t> words, uint32_t value) const { words[word] |= get_field(value, shift, width) << low; }
    bool holds(uint32_t value) const { return value >> shift >> width == 0; }
    // The field in a run of equal ones.
    constexpr DescriptorField nth(unsigned index) const { return {word, uint8_t(low + index * width), width, shift}; }
};

namespace texture_field {

inline constexpr DescriptorField tile_mode{0, 0, 2}, srgb{0, 2, 1}, swizzle{0, 4, 3}, last_level{0, 16, 4};
inline constexpr DescriptorField log_samples{0, 20, 2}, format{0, 22, 8}, swap{0, 30, 2};
inline constexpr DescriptorField width{1, 0, 15}, height{1, 15, 15};
inline constexpr DescriptorField log_pitch_alignment{2, 0, 4}, pitch{2, 7, 22}, type{2, 29, 3};
inline constexpr DescriptorField array_pitch{3, 0, 23, 12}, min_slice_pitch{3, 23, 4, 12};
inline constexpr DescriptorField tiles_all_levels{3, 27, 1}, is_compressed{3, 28, 1};
inline constexpr DescriptorField address_low{4, 5, 27, 5}, address_high{5, 0, 17}, depth{5, 17, 13};
inline constexpr DescriptorField min_lod{6, 0, 12};
// A buffer has these in place of the size and the pitch.
inline constexpr DescriptorField elements{1, 0, 30}, element_texels{2, 4, 12}, first_element{2, 16, 6};
// An image in several planes has these in place of the levels. Two more addresses follow the pitch.
inline constexpr DescriptorField chroma_is_midpoint[] = {{0, 16, 1}, {0, 18, 1}}, chroma_pitch{6, 8, 24};

} // namespace texture_field

namespace sampler_field {

inline constexpr DescriptorField blends_levels{0, 0, 1}, mag_filter{0, 1, 2}, min_filter{0, 3, 2}, wrap{0, 5, 3};
inline constexpr DescriptorField log_anisotropy{0, 14, 3}, lod_bias{0, 19, 13};
inline constexpr DescriptorField compare{1, 1, 3}, has_seams{1, 4, 1}, unnormalized{1, 5, 1}, has_no_levels{1, 6, 1};
inline constexpr DescriptorField max_lod{1, 8, 12}, min_lod{1, 20, 12};
inline constexpr DescriptorField reduction{2, 0, 2}, chroma_is_linear{2, 5, 1}, border_offset{2, 7, 25, 7};

} // namespace sampler_field

// Levels of detail are fixed-point numbers.
inline constexpr float lod_steps = 256;

// By the values of their fields.
inline constexpr runtime::Dimension dimension_of_type[] = {runtime::Dimension::D1, runtime::Dimension::D2,
                                                           runtime::Dimension::Cube, runtime::Dimension::D3,
                                                           runtime::Dimension::Buffer};
inline constexpr runtime::Wrap wrap_of_field[] = {runtime::Wrap::Repeat, runtime::Wrap::ClampToEdge,
                                                  runtime::Wrap::MirroredRepeat, runtime::Wrap::ClampToBorder,
                                                  runtime::Wrap::MirrorClampToEdge};

// Which part of a border colour serves a texture of this format.
struct BorderPart {
    uint32_t offset;
    runtime::Format format;
};
BorderPart border_part_for(runtime::Format format);

} // namespace tepui::adreno
