// Which formats there are, and what can be done with them.
#include <bit>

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
    {VK_FORMAT_B10G11R11_UFLOAT_PACK32, Layout::RG11B10, "f"},
    {VK_FORMAT_D16_UNORM, Layout::R16, "n"},
    {VK_FORMAT_D32_SFLOAT, Layout::R32, "f"},
};

VkFormatProperties features_of(VkFormat format) {
    const std::optional<runtime::Format> known = format_of(format);
    if (!known)
        return {};
    VkFormatFeatureFlags image =
        VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT | VK_FORMAT_FEATURE_TRANSFER_SRC_BIT | VK_FORMAT_FEATURE_TRANSFER_DST_BIT;
    VkFormatFeatureFlags buffer = 0;
    if (!known->is_integer())
        image |= VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    if (known->numeric != Numeric::Srgb && format != VK_FORMAT_D16_UNORM && format != VK_FORMAT_D32_SFLOAT) {
        image |= VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
        buffer |= VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT | VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT;
    }
    if (known->layout == Layout::R32 && known->is_integer()) {
        image |= VK_FORMAT_FEATURE_STORAGE_IMAGE_ATOMIC_BIT;
        buffer |= VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_ATOMIC_BIT;
    }
    return {image, image, buffer};
}

} // namespace

std::optional<runtime::Format> format_of(VkFormat format) {
    for (const FormatFamily& family : format_families)
        if (const uint32_t i = uint32_t(format) - family.first; i < family.numerics.size() && family.numerics[i] != '-')
            return runtime::Format{family.layout, Numeric(numeric_letters.find(family.numerics[i]))};
    return std::nullopt;
}

void GetPhysicalDeviceFormatProperties(VkPhysicalDevice, VkFormat format, VkFormatProperties* pFormatProperties) {
    *pFormatProperties = features_of(format);
}

void GetPhysicalDeviceFormatProperties2(VkPhysicalDevice, VkFormat format, VkFormatProperties2* pFormatProperties) {
    pFormatProperties->formatProperties = features_of(format);
}

VkResult GetPhysicalDeviceImageFormatProperties(VkPhysicalDevice, VkFormat format, VkImageType type, VkImageTiling,
                                                VkImageUsageFlags usage, VkImageCreateFlags flags,
                                                VkImageFormatProperties* pImageFormatProperties) {
    const VkFormatFeatureFlags features = features_of(format).optimalTilingFeatures;
    const VkImageUsageFlags usable =
        VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
        ((features & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT) != 0 ? VK_IMAGE_USAGE_STORAGE_BIT : 0);
    constexpr VkImageCreateFlags known_flags =
        VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT | VK_IMAGE_CREATE_ALIAS_BIT;
    *pImageFormatProperties = {};
    if (features == 0 || (usage & ~usable) != 0 || (flags & ~known_flags) != 0)
        return VK_ERROR_FORMAT_NOT_SUPPORTED;
    const bool is_3d = type == VK_IMAGE_TYPE_3D;
    const uint32_t side = is_3d ? max_image_layers : max_image_side;
    *pImageFormatProperties = {{side, type == VK_IMAGE_TYPE_1D ? 1 : side, is_3d ? side : 1},
                               uint32_t(std::bit_width(side)),
                               is_3d ? 1 : max_image_layers,
                               VK_SAMPLE_COUNT_1_BIT,
                               runtime::Memory::max_region_bytes};
    return VK_SUCCESS;
}

VkResult GetPhysicalDeviceImageFormatProperties2(VkPhysicalDevice physicalDevice,
                                                 const VkPhysicalDeviceImageFormatInfo2* pImageFormatInfo,
                                                 VkImageFormatProperties2* pImageFormatProperties) {
    const VkPhysicalDeviceImageFormatInfo2& info = *pImageFormatInfo;
    const auto* external = find_in_chain<VkPhysicalDeviceExternalImageFormatInfo>(
        info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO);
    const VkFormat format = external != nullptr && external->handleType != 0 ? VK_FORMAT_UNDEFINED : info.format;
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
