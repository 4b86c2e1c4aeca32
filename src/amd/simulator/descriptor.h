// Buffer descriptors, and the formats and swizzles that they share with those of images.
#pragma once

#include "amd/isa/generation.h"
#include "runtime/texture.h"

namespace tepui::rdna {

using BufferDescriptor = std::array<uint32_t, 4>;

// Addresses have 48 bits; code may leave anything in the rest.
constexpr uint64_t address_mask = (uint64_t{1} << 48) - 1;

struct Buffer {
    uint64_t address = 0;
    uint32_t records = 0; // bytes if `raw`, otherwise elements
    uint32_t stride = 0;
    bool raw = true;
    runtime::Format format{runtime::Layout::R32, runtime::Numeric::Float};
    std::array<runtime::Swizzle, 4> swizzle = runtime::Texture{}.swizzle;
    bool interleaves_lanes = false; // each lane has a record, and 16 records have their words side by side
    bool is_attribute_ring = false; // 32 records have their vectors side by side
};

// Fails with ErrorKind::Unsupported for a format that the hardware lacks.
uint32_t format_number(runtime::Format format, Generation generation);
runtime::Format numbered_format(uint32_t number, Generation generation);
// The lowest 12 bits of a descriptor's fourth word.
uint32_t pack_swizzle(const std::array<runtime::Swizzle, 4>& swizzle, runtime::Format format);
std::array<runtime::Swizzle, 4> unpack_swizzle(uint32_t bits);

BufferDescriptor pack_descriptor(const Buffer& buffer, Generation generation = Generation::Rdna2);

// Stores go through a descriptor's swizzle backwards.
runtime::Texel undo_swizzle(const runtime::Texel& texel, const std::array<runtime::Swizzle, 4>& swizzle);

} // namespace tepui::rdna
