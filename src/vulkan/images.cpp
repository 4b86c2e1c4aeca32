// Images, views and samplers.
#include "util/bits.h"
#include "util/error.h"
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

ImageFormat supported_format(VkFormat format) {
    const std::optional<ImageFormat> known = format_of(format);
    if (!known)
        fail(ErrorKind::Unsupported, "format {} is not supported", int(format));
    return *known;
}

// A decoded copy may have an alpha channel that its format lacks, and which the border colour must not fill.
std::array<runtime::Swizzle, 4> convert_swizzles(const VkComponentMapping& mapping, const ImageFormat& format) {
    using enum runtime::Swizzle;
    const runtime::Swizzle alpha = !format.needs_decoding() || format.stored.channels() == 4 ? A : One;
    const auto convert = [&](VkComponentSwizzle swizzle, runtime::Swizzle identity) {
        return std::array{identity, Zero, One, R, G, B, alpha}.at(swizzle);
    };
    return {convert(mapping.r, R), convert(mapping.g, G), convert(mapping.b, B), convert(mapping.a, alpha)};
}

// The colours come in pairs, float then integer: transparent black, opaque black, opaque white.
runtime::Texel border_texel(VkBorderColor color) {
    const uint32_t one = color % 2 == 0 ? as_bits(1.0F) : 1;
    const uint32_t brightness = color / 2 == 2 ? one : 0;
    return {brightness, brightness, brightness, color / 2 == 0 ? 0 : one};
}

} // namespace

VkResult CreateImage(VkDevice, const VkImageCreateInfo* pCreateInfo, const VkAllocationCallbacks*, VkImage* pImage) {
    const VkImageCreateInfo& info = *pCreateInfo;
    if (info.samples != VK_SAMPLE_COUNT_1_BIT)
        fail(ErrorKind::Unsupported, "multisampled images are not supported");
    const Index3 size{info.extent.width, info.extent.height, info.extent.depth};
    *pImage =
        new VkImage_T{info.imageType, {supported_format(info.format), size, info.mipLevels, info.arrayLayers}, {}};
    return VK_SUCCESS;
}

void DestroyImage(VkDevice, VkImage image, const VkAllocationCallbacks*) {
    delete image;
}

void GetImageMemoryRequirements(VkDevice, VkImage image, VkMemoryRequirements* pMemoryRequirements) {
    *pMemoryRequirements = requirements_for(image->layout.total_bytes());
}

void GetImageMemoryRequirements2(VkDevice, const VkImageMemoryRequirementsInfo2* pInfo,
                                 VkMemoryRequirements2* pMemoryRequirements) {
    fill_requirements(*pMemoryRequirements, pInfo->image->layout.total_bytes());
}

void GetImageSparseMemoryRequirements(VkDevice, VkImage, uint32_t* pSparseMemoryRequirementCount,
                                      VkSparseImageMemoryRequirements*) {
    *pSparseMemoryRequirementCount = 0;
}

void GetImageSparseMemoryRequirements2(VkDevice, const VkImageSparseMemoryRequirementsInfo2*,
                                       uint32_t* pSparseMemoryRequirementCount, VkSparseImageMemoryRequirements2*) {
    *pSparseMemoryRequirementCount = 0;
}

VkResult BindImageMemory(VkDevice, VkImage image, VkDeviceMemory memory, VkDeviceSize memoryOffset) {
    image->place = memory->at(memoryOffset);
    return VK_SUCCESS;
}

VkResult BindImageMemory2(VkDevice device, uint32_t bindInfoCount, const VkBindImageMemoryInfo* pBindInfos) {
    for (const VkBindImageMemoryInfo& info : std::span(pBindInfos, bindInfoCount))
        BindImageMemory(device, info.image, info.memory, info.memoryOffset);
    return VK_SUCCESS;
}

void GetImageSubresourceLayout(VkDevice, VkImage image, const VkImageSubresource* pSubresource,
                               VkSubresourceLayout* pLayout) {
    const ImageLayout& layout = image->layout;
    const auto [width, height, depth] = layout.level_blocks(pSubresource->mipLevel);
    const VkDeviceSize row = VkDeviceSize{width} * layout.format.block_bytes();
    *pLayout = {layout.block_offset(pSubresource->mipLevel, pSubresource->arrayLayer, {}), row * height * depth, row,
                layout.layer_bytes(), row * height};
}

VkResult CreateImageView(VkDevice, const VkImageViewCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                         VkImageView* pView) {
    using enum runtime::Dimension;
    const ImageFormat format = supported_format(pCreateInfo->format);
    VkImageSubresourceRange range = pCreateInfo->subresourceRange;
    ImageLayout layout = pCreateInfo->image->layout;
    runtime::Texture texture;
    texture.address = pCreateInfo->image->place.address + layout.layer_bytes() * range.baseArrayLayer;
    layout.layers = std::min(range.layerCount, layout.layers - range.baseArrayLayer);
    // An uncompressed view of a compressed image has one level of one layer, whose texels are the image's blocks.
    if (format.block_side() != layout.format.block_side()) {
        texture.address += layout.level_offset(range.baseMipLevel);
        layout = {.size = layout.level_blocks(range.baseMipLevel)};
        range.baseMipLevel = 0;
    }
    layout.format = format;

    texture.format = format.texels;
    texture.dimension = std::array{D1, D2, D3, Cube, D1, D2, Cube}.at(pCreateInfo->viewType);
    texture.is_array = pCreateInfo->viewType >= VK_IMAGE_VIEW_TYPE_1D_ARRAY;
    texture.size = layout.size;
    texture.layers = layout.layers;
    texture.levels = uint8_t(layout.levels);
    texture.base_level = uint8_t(range.baseMipLevel);
    texture.max_level =
        uint8_t(range.baseMipLevel + std::min(range.levelCount, layout.levels - range.baseMipLevel) - 1);
    texture.swizzle = convert_swizzles(pCreateInfo->components, format);
    *pView = new VkImageView_T{texture, format.needs_decoding() ? std::optional(layout) : std::nullopt};
    return VK_SUCCESS;
}

void DestroyImageView(VkDevice, VkImageView imageView, const VkAllocationCallbacks*) {
    delete imageView;
}

VkResult CreateBufferView(VkDevice, const VkBufferViewCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                          VkBufferView* pView) {
    runtime::Texture texture;
    texture.address = pCreateInfo->buffer->place.address + pCreateInfo->offset;
    const ImageFormat format = supported_format(pCreateInfo->format);
    if (format.needs_decoding())
        fail(ErrorKind::Unsupported, "format {} is not supported in a texel buffer", int(pCreateInfo->format));
    texture.format = format.texels;
    texture.dimension = runtime::Dimension::Buffer;
    texture.size[0] =
        uint32_t(pCreateInfo->buffer->range(pCreateInfo->offset, pCreateInfo->range) / texture.format.bytes());
    *pView = new VkBufferView_T{texture};
    return VK_SUCCESS;
}

void DestroyBufferView(VkDevice, VkBufferView bufferView, const VkAllocationCallbacks*) {
    delete bufferView;
}

VkResult CreateSampler(VkDevice, const VkSamplerCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                       VkSampler* pSampler) {
    const VkSamplerCreateInfo& info = *pCreateInfo;
    runtime::Sampler sampler;
    sampler.mag_filter = runtime::Filter(info.magFilter);
    sampler.min_filter = runtime::Filter(info.minFilter);
    sampler.mip_filter =
        info.mipmapMode == VK_SAMPLER_MIPMAP_MODE_LINEAR ? runtime::MipFilter::Linear : runtime::MipFilter::Nearest;
    sampler.wrap = {runtime::Wrap(info.addressModeU), runtime::Wrap(info.addressModeV),
                    runtime::Wrap(info.addressModeW)};
    sampler.compare = info.compareEnable != VK_FALSE ? runtime::Compare(info.compareOp) : runtime::Compare::Always;
    sampler.unnormalized = info.unnormalizedCoordinates != VK_FALSE;
    sampler.lod_bias = info.mipLodBias;
    sampler.min_lod = info.minLod;
    sampler.max_lod = info.maxLod;
    sampler.border = border_texel(info.borderColor);
    *pSampler = new VkSampler_T{sampler};
    return VK_SUCCESS;
}

void DestroySampler(VkDevice, VkSampler sampler, const VkAllocationCallbacks*) {
    delete sampler;
}

} // namespace tepui::vk
