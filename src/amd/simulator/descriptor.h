// The buffer, image and sampler descriptors that shaders pass in SGPRs, to and from the runtime's own forms.
#pragma once

#include "runtime/texture.h"

namespace tepui::rdna {

using BufferDescriptor = std::array<uint32_t, 4>;
using ImageDescriptor = std::array<uint32_t, 8>;
using SamplerDescriptor = std::array<uint32_t, 4>;

// Addresses have 48 bits; code may leave anything in the rest.
constexpr uint64_t address_mask = (uint64_t{1} << 48) - 1;

struct Buffer {
    uint64_t address = 0;
    uint32_t records = 0; // bytes if `raw`, otherwise elements
    uint32_t stride = 0;
    bool raw = true;
    runtime::Format format{runtime::Layout::R32, runtime::Numeric::Float};
    std::array<runtime::Swizzle, 4> swizzle = runtime::Texture{}.swizzle;
};

// These fail with ErrorKind::Unsupported for a format that the hardware lacks.
BufferDescriptor pack_descriptor(const Buffer& buffer);
// A texel buffer takes the first four words.
ImageDescriptor pack_descriptor(const runtime::Texture& texture);
// `border_index` is the border colour's place in the table of such colours.
SamplerDescriptor pack_descriptor(const runtime::Sampler& sampler, uint32_t border_index);

Buffer unpack_buffer(const BufferDescriptor& words);
runtime::Texture unpack_texture(const ImageDescriptor& words);
runtime::Sampler unpack_sampler(const SamplerDescriptor& words, runtime::Memory& memory, uint64_t border_colors);

runtime::Texel apply_swizzle(const runtime::Texel& texel, const std::array<runtime::Swizzle, 4>& swizzle, uint32_t one);
// Stores go through a descriptor's swizzle backwards.
runtime::Texel undo_swizzle(const runtime::Texel& texel, const std::array<runtime::Swizzle, 4>& swizzle);

} // namespace tepui::rdna
