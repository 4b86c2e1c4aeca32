// The image and sampler descriptors that shaders pass in SGPRs, to and from the runtime's own forms.
#pragma once

#include "amd/simulator/descriptor.h"
#include "amd/simulator/image_layout.h"

namespace tepui::rdna {

using ImageDescriptor = std::array<uint32_t, 8>;
using SamplerDescriptor = std::array<uint32_t, 4>;

// What an image descriptor says. The texture points to the layout.
struct ImageView {
    ImageView() = default;
    ImageView(const ImageView&) = delete;

    // A null descriptor leaves the texture without an address.
    runtime::Texture texture;
    ImageLayout layout;
    // For each channel in memory, the channel of a border colour that stands in for it.
    std::array<uint8_t, 4> border_order{};
};

// The texture must lie as the hardware lays out an image of that swizzle mode. A texel buffer takes the first four
// words.
ImageDescriptor pack_descriptor(const runtime::Texture& texture, uint8_t swizzle_mode = linear_swizzle_mode,
                                Generation generation = Generation::Rdna2);
// `border_index` is the border colour's place in the table of such colours.
SamplerDescriptor pack_descriptor(const runtime::Sampler& sampler, uint32_t border_index,
                                  Generation generation = Generation::Rdna2);

// The view comes from a cache that each host thread has, and lasts until the thread's next call.
const ImageView& unpack_image(const ImageDescriptor& words, const ImageSupport& support,
                              Generation generation = Generation::Rdna2);
// `border_colors` is the address of the table.
runtime::Sampler unpack_sampler(const SamplerDescriptor& words, const ImageView& image, runtime::Memory& memory,
                                uint64_t border_colors, Generation generation = Generation::Rdna2);

} // namespace tepui::rdna
