// Command buffers and binding. A command is a closure that the queue runs.
#include "util/error.h"
#include "vulkan/objects.h"

struct VkCommandPool_T {
    std::map<VkCommandBuffer, std::unique_ptr<VkCommandBuffer_T>> buffers;
};

namespace tepui::vk {

VkResult CreateCommandPool(VkDevice, const VkCommandPoolCreateInfo*, const VkAllocationCallbacks*,
                           VkCommandPool* pCommandPool) {
    *pCommandPool = new VkCommandPool_T;
    return VK_SUCCESS;
}

void DestroyCommandPool(VkDevice, VkCommandPool commandPool, const VkAllocationCallbacks*) {
    delete commandPool;
}

VkResult ResetCommandPool(VkDevice, VkCommandPool commandPool, VkCommandPoolResetFlags) {
    for (const auto& [handle, buffer] : commandPool->buffers)
        buffer->commands.clear();
    return VK_SUCCESS;
}

VkResult AllocateCommandBuffers(VkDevice, const VkCommandBufferAllocateInfo* pAllocateInfo,
                                VkCommandBuffer* pCommandBuffers) {
    for (VkCommandBuffer& handle : std::span(pCommandBuffers, pAllocateInfo->commandBufferCount)) {
        auto buffer = std::make_unique<VkCommandBuffer_T>();
        handle = buffer.get();
        pAllocateInfo->commandPool->buffers.emplace(handle, std::move(buffer));
    }
    return VK_SUCCESS;
}

void FreeCommandBuffers(VkDevice, VkCommandPool commandPool, uint32_t commandBufferCount,
                        const VkCommandBuffer* pCommandBuffers) {
    for (VkCommandBuffer buffer : std::span(pCommandBuffers, commandBufferCount))
        commandPool->buffers.erase(buffer);
}

VkResult ResetCommandBuffer(VkCommandBuffer commandBuffer, VkCommandBufferResetFlags) {
    commandBuffer->commands.clear();
    return VK_SUCCESS;
}

VkResult BeginCommandBuffer(VkCommandBuffer commandBuffer, const VkCommandBufferBeginInfo*) {
    return ResetCommandBuffer(commandBuffer, 0);
}

void CmdExecuteCommands(VkCommandBuffer commandBuffer, uint32_t commandBufferCount,
                        const VkCommandBuffer* pCommandBuffers) {
    for (VkCommandBuffer inner : std::span(pCommandBuffers, commandBufferCount))
        inner->append_to(commandBuffer->commands);
}

void CmdBindPipeline(VkCommandBuffer commandBuffer, VkPipelineBindPoint, VkPipeline pipeline) {
    commandBuffer->commands.emplace_back([=](Execution& execution) { execution.pipeline = pipeline; });
}

void CmdBindDescriptorSets(VkCommandBuffer commandBuffer, VkPipelineBindPoint, VkPipelineLayout, uint32_t firstSet,
                           uint32_t descriptorSetCount, const VkDescriptorSet* pDescriptorSets, uint32_t,
                           const uint32_t* pDynamicOffsets) {
    for (uint32_t i = 0; i < descriptorSetCount; ++i) {
        const uint32_t* end = pDynamicOffsets + pDescriptorSets[i]->layout.dynamic_count;
        const BoundSet bound{pDescriptorSets[i], {pDynamicOffsets, end}};
        commandBuffer->commands.emplace_back([=](Execution& execution) { execution.sets.at(firstSet + i) = bound; });
        pDynamicOffsets = end;
    }
}

void CmdPushConstants(VkCommandBuffer commandBuffer, VkPipelineLayout, VkShaderStageFlags, uint32_t offset,
                      uint32_t size, const void* pValues) {
    const std::string bytes(static_cast<const char*>(pValues), size);
    commandBuffer->commands.emplace_back([=](Execution& execution) {
        if (offset + bytes.size() > max_push_bytes)
            fail(ErrorKind::Fault, "push constants end past the limit of {} bytes", max_push_bytes);
        std::copy(bytes.begin(), bytes.end(), execution.push_constants.begin() + offset);
    });
}

void record_refusal(VkCommandBuffer commands, const char* name) {
    commands->commands.emplace_back([=](Execution&) { refuse_command(name); });
}

} // namespace tepui::vk
