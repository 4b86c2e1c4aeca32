// Which formats there are, and what can be done with them.
#include <bit>

#include "util/bits.h"
#include "util/error.h"
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

using runtime::Layout;
using runtime::Numeric;

// Vulkan numbers the formats of one layout consecutively. A dash skips a scaled format.
struct FormatFamily {
    VkFormat first;
    Layout layout;
    std::string_view numerics; // unorm, snorm, uint, int, float, srgb
};

constexpr std::string_view numeric_letters = "nsuifg";
constexpr FormatFamily format_families[] = {
    {VK_FORMAT_R8_UNORM, Layout::R8, "ns--ui"},
    {VK_FORMAT_R8G8_UNORM, Layout::RG8, "ns--ui"},
    {VK_FORMAT_R8G8B8A8_UNORM, Layout::RGBA8, "ns--uig"},
    {VK_FORMAT_B8G8R8A8_UNORM, Layout::BGRA8, "n-----g"},
    {VK_FORMAT_A8B8G8R8_UNORM_PACK32, Layout::RGBA8, "ns--uig"},
    {VK_FORMAT_A2B10G10R10_UNORM_PACK32, Layout::RGB10A2, "n---u"},
    {VK_FORMAT_R16_UNORM, Layout::R16, "ns--uif"},
    {VK_FORMAT_R16G16_UNORM, Layout::RG16, "ns--uif"},
    {VK_FORMAT_R16G16B16A16_UNORM, Layout::RGBA16, "ns--uif"},
    {VK_FORMAT_R32_UINT, Layout::R32, "uif"},
    {VK_FORMAT_R32G32_UINT, Layout::RG32, "uif"},
    {VK_FORMAT_R32G32B32A32_UINT, Layout::RGBA32, "uif"},
    {VK_FORMAT_R64_UINT, Layout::RG32, "ui"}, // a shader moves these as two words
    {VK_FORMAT_B10G11R11_UFLOAT_PACK32, Layout::RG11B10, "f"},
    {VK_FORMAT_D16_UNORM, Layout::R16, "n"},
    {VK_FORMAT_D32_SFLOAT, Layout::R32, "f"},
};
// Every Vulkan device must sample these too.
constexpr FormatFamily decoded_families[] = {
    {VK_FORMAT_B4G4R4A4_UNORM_PACK16, Layout::ARGB4, "n"},
    {VK_FORMAT_R5G6B5_UNORM_PACK16, Layout::B5G6R5, "n"},
    {VK_FORMAT_A1R5G5B5_UNORM_PACK16, Layout::BGR5A1, "n"},
    {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, Layout::RGB9E5, "f"},
    {VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK, Layout::Etc2Rgb8, "ng"},
    {VK_FORMAT_ETC2_R8G8B8A1_UNORM_BLOCK, Layout::Etc2Rgb8A1, "ng"},
    {VK_FORMAT_ETC2_R8G8B8A8_UNORM_BLOCK, Layout::Etc2Rgba8, "ng"},
    {VK_FORMAT_EAC_R11_UNORM_BLOCK, Layout::EacR11, "ns"},
    {VK_FORMAT_EAC_R11G11_UNORM_BLOCK, Layout::EacRg11, "ns"},
};

std::optional<runtime::Format> find_in_families(std::span<const FormatFamily> families, VkFormat format) {
    for (const FormatFamily& family : families)
        if (const uint32_t i = uint32_t(format) - family.first; i < family.numerics.size() && family.numerics[i] != '-')
            return runtime::Format{family.layout, Numeric(numeric_letters.find(family.numerics[i]))};
    return std::nullopt;
}

struct FormatFeatures {
    VkFormatFeatureFlags2 image = 0; // in both tilings
    VkFormatFeatureFlags2 buffer = 0;
};

bool has_64_bits(VkFormat format) {
    return format == VK_FORMAT_R64_UINT || format == VK_FORMAT_R64_SINT;
}

FormatFeatures features_of(const Chip& chip, VkFormat format) {
    const std::optional<ImageFormat> known = format_of(format);
    if (!known || (has_64_bits(format) && !chip.compiles.has(ShaderFeature::Int64Images)))
        return {};
    FormatFeatures features{VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_BIT | VK_FORMAT_FEATURE_2_TRANSFER_SRC_BIT |
                            VK_FORMAT_FEATURE_2_TRANSFER_DST_BIT};
    if (!known->texels.is_integer())
        features.image |= VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    if (format == VK_FORMAT_D16_UNORM || format == VK_FORMAT_D32_SFLOAT) {
        features.image |= VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_DEPTH_COMPARISON_BIT;
    } else if (!known->needs_decoding() && known->texels.numeric != Numeric::Srgb) {
        constexpr VkFormatFeatureFlags2 without_format =
            VK_FORMAT_FEATURE_2_STORAGE_READ_WITHOUT_FORMAT_BIT | VK_FORMAT_FEATURE_2_STORAGE_WRITE_WITHOUT_FORMAT_BIT;
        features.image |= VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT | without_format;
        features.buffer |= VK_FORMAT_FEATURE_2_UNIFORM_TEXEL_BUFFER_BIT | VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_BIT |
                           without_format;
    }
    if ((known->texels.layout == Layout::R32 && format != VK_FORMAT_D32_SFLOAT) || has_64_bits(format)) {
        features.image |= VK_FORMAT_FEATURE_2_STORAGE_IMAGE_ATOMIC_BIT;
        features.buffer |= VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_ATOMIC_BIT;
    }
    return features;
}

bool supports_image(const Chip& chip, VkFormat format, VkImageType type, VkImageUsageFlags usage,
                    VkImageCreateFlags flags) {
    constexpr VkImageCreateFlags known_flags =
        VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT | VK_IMAGE_CREATE_ALIAS_BIT |
        VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT | VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT |
        VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
    const std::optional<ImageFormat> known = format_of(format);
    const VkFormatFeatureFlags2 features = features_of(chip, format).image;
    if (!known || features == 0 || (flags & ~known_flags) != 0 ||
        (known->block_side() != 1 && type == VK_IMAGE_TYPE_1D))
        return false;
    VkImageUsageFlags usable =
        VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;
    // Extended usage asks only for the format of some view, and every size of block has one that can be stored to.
    if ((features & VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT) != 0 || (flags & VK_IMAGE_CREATE_EXTENDED_USAGE_BIT) != 0)
        usable |= VK_IMAGE_USAGE_STORAGE_BIT;
    return (usage & ~usable) == 0;
}

} // namespace

std::optional<ImageFormat> format_of(VkFormat format) {
    constexpr runtime::Format floats{Layout::RGBA32, Numeric::Float};
    if (const std::optional<runtime::Format> plain = find_in_families(format_families, format))
        return ImageFormat{*plain};
    if (const std::optional<runtime::Format> stored = find_in_families(decoded_families, format))
        return ImageFormat{*stored, stored->is_compressed() ? runtime::decoded_format(*stored) : floats};
    return std::nullopt;
}

void GetPhysicalDeviceFormatProperties(VkPhysicalDevice physicalDevice, VkFormat format,
                                       VkFormatProperties* pFormatProperties) {
    // The older flags are the lowest 31 of the newer.
    const FormatFeatures features = features_of(*physicalDevice->chip, format);
    const VkFormatFeatureFlags image = get_field(features.image, 0, 31);
    *pFormatProperties = {image, image, get_field(features.buffer, 0, 31)};
}

void GetPhysicalDeviceFormatProperties2(VkPhysicalDevice physicalDevice, VkFormat format,
                                        VkFormatProperties2* pFormatProperties) {
    GetPhysicalDeviceFormatProperties(physicalDevice, format, &pFormatProperties->formatProperties);
    if (auto* wide =
            find_in_chain<VkFormatProperties3>(pFormatProperties->pNext, VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3)) {
        const FormatFeatures features = features_of(*physicalDevice->chip, format);
        *wide = {wide->sType, wide->pNext, features.image, features.image, features.buffer};
    }
}

VkResult GetPhysicalDeviceImageFormatProperties(VkPhysicalDevice physicalDevice, VkFormat format, VkImageType type,
                                                VkImageTiling, VkImageUsageFlags usage, VkImageCreateFlags flags,
                                                VkImageFormatProperties* pImageFormatProperties) {
    // Vulkan's minimum. It is only a bound: the image's memory may still be more than one allocation holds.
    constexpr VkDeviceSize max_resource_bytes = VkDeviceSize{1} << 31;
    *pImageFormatProperties = {};
    if (!supports_image(*physicalDevice->chip, format, type, usage, flags))
        return VK_ERROR_FORMAT_NOT_SUPPORTED;
    const bool is_3d = type == VK_IMAGE_TYPE_3D;
    const uint32_t side = is_3d ? max_image_layers : max_image_side;
    *pImageFormatProperties = {{side, type == VK_IMAGE_TYPE_1D ? 1 : side, is_3d ? side : 1},
                               uint32_t(std::bit_width(side)),
                               is_3d ? 1 : max_image_layers,
                               VK_SAMPLE_COUNT_1_BIT,
                               max_resource_bytes};
    return VK_SUCCESS;
}

VkResult GetPhysicalDeviceImageFormatProperties2(VkPhysicalDevice physicalDevice,
                                                 const VkPhysicalDeviceImageFormatInfo2* pImageFormatInfo,
                                                 VkImageFormatProperties2* pImageFormatProperties) {
    const VkPhysicalDeviceImageFormatInfo2& info = *pImageFormatInfo;
    const auto* external = find_in_chain<VkPhysicalDeviceExternalImageFormatInfo>(
        info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO);
    const VkFormat format = external != nullptr && external->handleType != 0 ? VK_FORMAT_UNDEFINED : info.format;
    if (auto* conversion = find_in_chain<VkSamplerYcbcrConversionImageFormatProperties>(
            pImageFormatProperties->pNext, VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_IMAGE_FORMAT_PROPERTIES))
        conversion->combinedImageSamplerDescriptorCount = 1;
    return GetPhysicalDeviceImageFormatProperties(physicalDevice, format, info.type, info.tiling, info.usage,
                                                  info.flags, &pImageFormatProperties->imageFormatProperties);
}

void GetPhysicalDeviceSparseImageFormatProperties(VkPhysicalDevice, VkFormat, VkImageType, VkSampleCountFlagBits,
                                                  VkImageUsageFlags, VkImageTiling, uint32_t* pPropertyCount,
                                                  VkSparseImageFormatProperties*) {
    *pPropertyCount = 0;
}

void GetPhysicalDeviceSparseImageFormatProperties2(VkPhysicalDevice, const VkPhysicalDeviceSparseImageFormatInfo2*,
                                                   uint32_t* pPropertyCount, VkSparseImageFormatProperties2*) {
    *pPropertyCount = 0;
}

} // namespace tepui::vk
