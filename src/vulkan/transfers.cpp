// Copies, fills and clears, done by the host.
#include <cstring>

#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

// A box in an image. Its slices are a 3D image's depth or another's layers, so that a copy can go between the two.
struct ImageBox {
    VkImage image;
    VkImageSubresourceLayers subresource;
    VkOffset3D offset;

    // `y` counts rows of blocks.
    uint8_t* row(uint32_t slice, uint32_t y) const {
        const bool is_3d = image->type == VK_IMAGE_TYPE_3D;
        const Index3 first = image->layout.in_blocks({uint32_t(offset.x), uint32_t(offset.y), uint32_t(offset.z)});
        return image->place.host + image->layout.block_offset(subresource.mipLevel,
                                                              subresource.baseArrayLayer + (is_3d ? 0 : slice),
                                                              {first[0], first[1] + y, first[2] + (is_3d ? slice : 0)});
    }

    // Calls visit(slice, y, bytes in the row).
    template <typename Visit>
    void for_each_row(const VkExtent3D& extent, Visit visit) const {
        const Index3 blocks = image->layout.in_blocks({extent.width, extent.height, extent.depth});
        for (uint32_t slice = 0; slice < std::max(blocks[2], subresource.layerCount); ++slice)
            for (uint32_t y = 0; y < blocks[1]; ++y)
                visit(slice, y, size_t{blocks[0]} * image->layout.format.block_bytes());
    }
};

void record_buffer_image_copy(VkCommandBuffer commands, VkBuffer buffer, VkImage image, const VkBufferImageCopy& region,
                              bool to_image) {
    commands->commands.emplace_back([=](Execution&) {
        const ImageBox box{image, region.imageSubresource, region.imageOffset};
        const Index3 slice_blocks =
            image->layout.in_blocks({std::max(region.bufferRowLength, region.imageExtent.width),
                                     std::max(region.bufferImageHeight, region.imageExtent.height), 1});
        const size_t pitch = size_t{slice_blocks[0]} * image->layout.format.block_bytes();
        box.for_each_row(region.imageExtent, [&](uint32_t slice, uint32_t y, size_t bytes) {
            uint8_t* in_buffer =
                buffer->place.host + region.bufferOffset + (size_t{slice} * slice_blocks[1] + y) * pitch;
            uint8_t* in_image = box.row(slice, y);
            std::memcpy(to_image ? in_image : in_buffer, to_image ? in_buffer : in_image, bytes);
        });
    });
}

void clear_image(VkImage image, const runtime::Texel& color, const VkImageSubresourceRange& range) {
    const ImageLayout& layout = image->layout;
    const uint32_t layers = std::min(range.layerCount, layout.layers - range.baseArrayLayer);
    const uint32_t levels = std::min(range.levelCount, layout.levels - range.baseMipLevel);
    const uint64_t bytes = layout.level_offset(range.baseMipLevel + levels) - layout.level_offset(range.baseMipLevel);
    const uint32_t texel_bytes = layout.format.block_bytes();
    uint8_t texel[sizeof color];
    layout.format.stored.encode(color, texel);
    for (uint32_t layer = 0; layer < layers; ++layer) {
        uint8_t* first = image->place.host + layout.block_offset(range.baseMipLevel, range.baseArrayLayer + layer, {});
        for (uint64_t offset = 0; offset < bytes; offset += texel_bytes)
            std::memcpy(first + offset, texel, texel_bytes);
    }
}

} // namespace

void CmdCopyBuffer(VkCommandBuffer commandBuffer, VkBuffer srcBuffer, VkBuffer dstBuffer, uint32_t regionCount,
                   const VkBufferCopy* pRegions) {
    for (const VkBufferCopy& region : std::span(pRegions, regionCount))
        commandBuffer->commands.emplace_back([=](Execution&) {
            std::memmove(dstBuffer->place.host + region.dstOffset, srcBuffer->place.host + region.srcOffset,
                         region.size);
        });
}

void CmdUpdateBuffer(VkCommandBuffer commandBuffer, VkBuffer dstBuffer, VkDeviceSize dstOffset, VkDeviceSize dataSize,
                     const void* pData) {
    const std::string bytes(static_cast<const char*>(pData), dataSize);
    commandBuffer->commands.emplace_back(
        [=](Execution&) { std::copy(bytes.begin(), bytes.end(), dstBuffer->place.host + dstOffset); });
}

void CmdFillBuffer(VkCommandBuffer commandBuffer, VkBuffer dstBuffer, VkDeviceSize dstOffset, VkDeviceSize size,
                   uint32_t data) {
    commandBuffer->commands.emplace_back([=](Execution&) {
        std::fill_n(reinterpret_cast<uint32_t*>(dstBuffer->place.host + dstOffset),
                    dstBuffer->range(dstOffset, size) / 4, data);
    });
}

void CmdCopyBufferToImage(VkCommandBuffer commandBuffer, VkBuffer srcBuffer, VkImage dstImage, VkImageLayout,
                          uint32_t regionCount, const VkBufferImageCopy* pRegions) {
    for (const VkBufferImageCopy& region : std::span(pRegions, regionCount))
        record_buffer_image_copy(commandBuffer, srcBuffer, dstImage, region, true);
}

void CmdCopyImageToBuffer(VkCommandBuffer commandBuffer, VkImage srcImage, VkImageLayout, VkBuffer dstBuffer,
                          uint32_t regionCount, const VkBufferImageCopy* pRegions) {
    for (const VkBufferImageCopy& region : std::span(pRegions, regionCount))
        record_buffer_image_copy(commandBuffer, dstBuffer, srcImage, region, false);
}

void CmdCopyImage(VkCommandBuffer commandBuffer, VkImage srcImage, VkImageLayout, VkImage dstImage, VkImageLayout,
                  uint32_t regionCount, const VkImageCopy* pRegions) {
    for (const VkImageCopy& region : std::span(pRegions, regionCount)) {
        commandBuffer->commands.emplace_back([=](Execution&) {
            const ImageBox from{srcImage, region.srcSubresource, region.srcOffset};
            const ImageBox to{dstImage, region.dstSubresource, region.dstOffset};
            from.for_each_row(region.extent, [&](uint32_t slice, uint32_t y, size_t bytes) {
                std::memmove(to.row(slice, y), from.row(slice, y), bytes);
            });
        });
    }
}

void CmdClearColorImage(VkCommandBuffer commandBuffer, VkImage image, VkImageLayout, const VkClearColorValue* pColor,
                        uint32_t rangeCount, const VkImageSubresourceRange* pRanges) {
    const runtime::Texel color = std::to_array(pColor->uint32);
    for (const VkImageSubresourceRange& range : std::span(pRanges, rangeCount))
        commandBuffer->commands.emplace_back([=](Execution&) { clear_image(image, color, range); });
}

} // namespace tepui::vk
