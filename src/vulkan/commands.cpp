// Command buffers, binding and dispatch. A command is a closure that the queue runs.
#include <cstring>

#include "api/container.h"
#include "util/error.h"
#include "vulkan/objects.h"

struct VkCommandPool_T {
    std::map<VkCommandBuffer, std::unique_ptr<VkCommandBuffer_T>> buffers;
};

namespace tepui::vk {
namespace {

class BoundState : public driver::Bindings {
public:
    explicit BoundState(const Execution& execution) : execution_(execution) {}

    void fill_uniforms(const Interface&, std::span<uint8_t> block) override {
        std::copy_n(execution_.push_constants.begin(), std::min<size_t>(block.size(), max_push_bytes), block.begin());
    }

    driver::Descriptor descriptor(const Resource& resource, uint32_t element) override {
        const BoundSet& bound = execution_.sets.at(resource.set);
        if (bound.set == nullptr || !bound.set->layout.bindings.contains(resource.binding))
            fail(ErrorKind::Fault, "nothing is bound at set %u, binding %u", resource.set, resource.binding);
        const VkDescriptorSetLayout_T::Binding& binding = bound.set->layout.bindings.at(resource.binding);
        driver::Descriptor descriptor = bound.set->descriptors.at(binding.first + element);
        if (binding.is_dynamic())
            descriptor.address += bound.dynamic_offsets.at(binding.first_dynamic + element);
        if (!binding.immutable_samplers.empty())
            descriptor.sampler = binding.immutable_samplers.at(element);
        return descriptor;
    }

private:
    const Execution& execution_;
};

void run_dispatch(Execution& execution, const std::array<uint32_t, 3>& base, const std::array<uint32_t, 3>& count) {
    if (execution.pipeline == nullptr)
        fail(ErrorKind::Fault, "a dispatch has no pipeline");
    VkPipeline_T& pipeline = *execution.pipeline;
    const std::lock_guard lock(execution.device->gpu_mutex);
    try {
        if (!pipeline.program) {
            size_t size = 0;
            const auto* bytes = static_cast<const uint8_t*>(tepui_pipeline_bytes(pipeline.compiled.get(), &size));
            pipeline.program.emplace(from_container({bytes, size}, ""));
        }
        BoundState state(execution);
        execution.device->gpu.counters.step_limit = pipeline.settings.step_limit;
        execution.device->gpu.counters.trap_undefined = pipeline.settings.trap_undefined;
        if (count[0] != 0 && count[1] != 0 && count[2] != 0)
            execution.device->gpu.dispatch(*pipeline.program, state, count, base);
    } catch (const Error& error) {
        throw error.in_file("shader " + pipeline.hash);
    }
}

} // namespace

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
        commandBuffer->commands.insert(commandBuffer->commands.end(), inner->commands.begin(), inner->commands.end());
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
            fail(ErrorKind::Fault, "push constants end past the limit of %u bytes", max_push_bytes);
        std::copy(bytes.begin(), bytes.end(), execution.push_constants.begin() + offset);
    });
}

void CmdDispatchBase(VkCommandBuffer commandBuffer, uint32_t baseGroupX, uint32_t baseGroupY, uint32_t baseGroupZ,
                     uint32_t groupCountX, uint32_t groupCountY, uint32_t groupCountZ) {
    commandBuffer->commands.emplace_back([=](Execution& execution) {
        run_dispatch(execution, {baseGroupX, baseGroupY, baseGroupZ}, {groupCountX, groupCountY, groupCountZ});
    });
}

void CmdDispatch(VkCommandBuffer commandBuffer, uint32_t groupCountX, uint32_t groupCountY, uint32_t groupCountZ) {
    CmdDispatchBase(commandBuffer, 0, 0, 0, groupCountX, groupCountY, groupCountZ);
}

void CmdDispatchIndirect(VkCommandBuffer commandBuffer, VkBuffer buffer, VkDeviceSize offset) {
    commandBuffer->commands.emplace_back([=](Execution& execution) {
        std::array<uint32_t, 3> count{};
        std::memcpy(count.data(), buffer->place.host + offset, sizeof count);
        run_dispatch(execution, {}, count);
    });
}

} // namespace tepui::vk
