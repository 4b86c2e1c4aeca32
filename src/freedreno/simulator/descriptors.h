// The hardware's descriptors of textures, storage images, buffers and samplers, and what they mean. A
// storage image or buffer has the same sixteen words as a texture.
#pragma once

#include <memory>

#include "freedreno/simulator/image.h"
#include "util/bits.h"

namespace tepui::adreno {

using TextureDescriptor = std::array<uint32_t, 16>;
using SamplerDescriptor = std::array<uint32_t, 4>;

// The further planes of a YUV image, at half the size of its luma.
struct ChromaPlanes {
    std::array<Image, 2> images; // the second is unused if the first holds both channels
    // Added to a coordinate from 0 to 1, for chroma that lies on the even luma samples and not between two.
    std::array<float, 2> shift{};
};

// What a texture descriptor means. One without a size is null, and gives a texture at address 0.
struct TextureView {
    TextureView() : TextureView({}, nullptr) {}
    // Throws a fault for a descriptor that is not valid.
    TextureView(const TextureDescriptor& words, runtime::BlockDecoder block_decoder);

    const runtime::Texture& texture() const { return image.texture(); }
    bool is_null() const { return texture().address == 0; }

    Image image;
    uint32_t depth = 0; // the slices, layers or cubes
    // Applies to the texels of an image with chroma planes, in place of the texture's own.
    std::array<runtime::Swizzle, 4> swizzle{};
    // Its format is depth and then stencil, as integers. The runtime reads it as four bytes, with the stencil in alpha.
    bool is_depth_and_stencil = false;
    std::unique_ptr<ChromaPlanes> chroma;
};

// The border colour is read from the table at `border_colors`, if the sampler can reach the border.
runtime::Sampler decode_sampler(const SamplerDescriptor& words, runtime::Format format, runtime::Memory& memory,
                                uint64_t border_colors);
runtime::Filter chroma_filter_of(const SamplerDescriptor& words);

// A uniform buffer's descriptor is its address, and above that its size in vec4s.
inline constexpr unsigned uniform_buffer_size_bit = 49;
constexpr uint64_t uniform_buffer_address(uint64_t descriptor) {
    return descriptor & low_mask(uniform_buffer_size_bit);
}
constexpr uint64_t uniform_buffer_bytes(uint64_t descriptor) {
    return (descriptor >> uniform_buffer_size_bit) * 16;
}

} // namespace tepui::adreno
