// Timestamp queries. Their state is guarded by VkDevice_T::signal() and wait().
#include <cstring>

#include "util/error.h"
#include "vulkan/objects.h"

struct VkQueryPool_T {
    std::vector<std::optional<uint64_t>> timestamps;
};

namespace tepui::vk {
namespace {

VkResult write_query_results(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, uint8_t* out,
                             VkDeviceSize stride, VkQueryResultFlags flags) {
    const size_t width = (flags & VK_QUERY_RESULT_64_BIT) != 0 ? 8 : 4;
    const auto write_all = [&] {
        bool complete = true;
        for (uint32_t i = 0; i < count; ++i) {
            const std::optional<uint64_t>& timestamp = pool->timestamps[first + i];
            const uint64_t available = timestamp ? 1 : 0;
            if (timestamp)
                std::memcpy(out + i * stride, &*timestamp, width);
            if ((flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT) != 0)
                std::memcpy(out + i * stride + width, &available, width);
            complete = complete && timestamp;
        }
        return complete;
    };
    const VkResult result = device->wait((flags & VK_QUERY_RESULT_WAIT_BIT) != 0 ? UINT64_MAX : 0, write_all);
    return result == VK_TIMEOUT ? VK_NOT_READY : result;
}

} // namespace

VkResult CreateQueryPool(VkDevice, const VkQueryPoolCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                         VkQueryPool* pQueryPool) {
    // Every device can make a pool of occlusion queries, though only a graphics queue could begin one.
    if (pCreateInfo->queryType != VK_QUERY_TYPE_TIMESTAMP && pCreateInfo->queryType != VK_QUERY_TYPE_OCCLUSION)
        fail(ErrorKind::Unsupported, "queries of type {} are not supported", int(pCreateInfo->queryType));
    *pQueryPool = new VkQueryPool_T{std::vector<std::optional<uint64_t>>(pCreateInfo->queryCount)};
    return VK_SUCCESS;
}

void DestroyQueryPool(VkDevice, VkQueryPool queryPool, const VkAllocationCallbacks*) {
    delete queryPool;
}

void ResetQueryPool(VkDevice device, VkQueryPool queryPool, uint32_t firstQuery, uint32_t queryCount) {
    device->signal([&] { std::fill_n(queryPool->timestamps.begin() + firstQuery, queryCount, std::nullopt); });
}

VkResult GetQueryPoolResults(VkDevice device, VkQueryPool queryPool, uint32_t firstQuery, uint32_t queryCount, size_t,
                             void* pData, VkDeviceSize stride, VkQueryResultFlags flags) {
    return write_query_results(device, queryPool, firstQuery, queryCount, static_cast<uint8_t*>(pData), stride, flags);
}

void CmdResetQueryPool(VkCommandBuffer commandBuffer, VkQueryPool queryPool, uint32_t firstQuery, uint32_t queryCount) {
    commandBuffer->commands.emplace_back(
        [=](Execution& execution) { ResetQueryPool(execution.device, queryPool, firstQuery, queryCount); });
}

// The clock counts the simulator's estimated cycles, so timings repeat exactly and do not depend on the host.
void CmdWriteTimestamp2(VkCommandBuffer commandBuffer, VkPipelineStageFlags2, VkQueryPool queryPool, uint32_t query) {
    commandBuffer->commands.emplace_back([=](Execution& execution) {
        execution.device->signal(
            [&] { queryPool->timestamps[query] = execution.device->gpu.counters.estimated_cycles; });
    });
}

void CmdWriteTimestamp(VkCommandBuffer commandBuffer, VkPipelineStageFlagBits pipelineStage, VkQueryPool queryPool,
                       uint32_t query) {
    CmdWriteTimestamp2(commandBuffer, pipelineStage, queryPool, query);
}

void CmdCopyQueryPoolResults(VkCommandBuffer commandBuffer, VkQueryPool queryPool, uint32_t firstQuery,
                             uint32_t queryCount, VkBuffer dstBuffer, VkDeviceSize dstOffset, VkDeviceSize stride,
                             VkQueryResultFlags flags) {
    commandBuffer->commands.emplace_back([=](Execution& execution) {
        write_query_results(execution.device, queryPool, firstQuery, queryCount, dstBuffer->place.host + dstOffset,
                            stride, flags);
    });
}

} // namespace tepui::vk
