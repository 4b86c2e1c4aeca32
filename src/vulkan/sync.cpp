// Submission, fences, semaphores, events and timestamps. Their state is guarded by VkDevice_T::signal() and wait().
#include <cstring>

#include "util/error.h"
#include "vulkan/objects.h"

struct VkFence_T {
    bool signaled = false;
};

struct VkEvent_T {
    bool set = false;
};

// A binary semaphore holds 0 or 1.
struct VkSemaphore_T {
    uint64_t value = 0;
    bool timeline = false;
};

struct VkQueryPool_T {
    std::vector<std::optional<uint64_t>> timestamps;
};

namespace tepui::vk {
namespace {

void wait_in_queue(const Execution& execution, const std::function<bool()>& done) {
    if (execution.device->wait(UINT64_MAX, done) != VK_SUCCESS)
        fail(ErrorKind::Fault, "it was destroyed while its queue was waiting");
}

void add_batch(const VkSubmitInfo& batch, std::vector<Command>& commands) {
    const auto* values =
        find_in_chain<VkTimelineSemaphoreSubmitInfo>(batch.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (uint32_t i = 0; i < batch.waitSemaphoreCount; ++i) {
        VkSemaphore semaphore = batch.pWaitSemaphores[i];
        const uint64_t value = semaphore->timeline ? values->pWaitSemaphoreValues[i] : 1;
        commands.emplace_back([=](Execution& execution) {
            wait_in_queue(execution, [&] { return semaphore->value >= value; });
            if (!semaphore->timeline)
                execution.device->signal([&] { semaphore->value = 0; });
        });
    }
    for (VkCommandBuffer buffer : std::span(batch.pCommandBuffers, batch.commandBufferCount))
        commands.insert(commands.end(), buffer->commands.begin(), buffer->commands.end());
    for (uint32_t i = 0; i < batch.signalSemaphoreCount; ++i) {
        VkSemaphore semaphore = batch.pSignalSemaphores[i];
        const uint64_t value = semaphore->timeline ? values->pSignalSemaphoreValues[i] : 1;
        commands.emplace_back(
            [=](Execution& execution) { execution.device->signal([&] { semaphore->value = value; }); });
    }
}

template <typename Test>
bool any_or_all(bool any, uint32_t count, Test test) {
    uint32_t passed = 0;
    for (uint32_t i = 0; i < count; ++i)
        passed += test(i) ? 1 : 0;
    return any ? passed != 0 : passed == count;
}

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

VkResult QueueSubmit(VkQueue queue, uint32_t submitCount, const VkSubmitInfo* pSubmits, VkFence fence) {
    std::vector<Command> commands;
    for (const VkSubmitInfo& batch : std::span(pSubmits, submitCount))
        add_batch(batch, commands);
    if (fence != nullptr)
        commands.emplace_back([=](Execution& execution) { execution.device->signal([&] { fence->signaled = true; }); });
    return queue->device->submit(std::move(commands));
}

VkResult CreateFence(VkDevice, const VkFenceCreateInfo* pCreateInfo, const VkAllocationCallbacks*, VkFence* pFence) {
    *pFence = new VkFence_T{(pCreateInfo->flags & VK_FENCE_CREATE_SIGNALED_BIT) != 0};
    return VK_SUCCESS;
}

void DestroyFence(VkDevice, VkFence fence, const VkAllocationCallbacks*) {
    delete fence;
}

VkResult ResetFences(VkDevice device, uint32_t fenceCount, const VkFence* pFences) {
    for (VkFence fence : std::span(pFences, fenceCount))
        device->signal([&] { fence->signaled = false; });
    return VK_SUCCESS;
}

VkResult GetFenceStatus(VkDevice device, VkFence fence) {
    const VkResult result = WaitForFences(device, 1, &fence, VK_TRUE, 0);
    return result == VK_TIMEOUT ? VK_NOT_READY : result;
}

VkResult WaitForFences(VkDevice device, uint32_t fenceCount, const VkFence* pFences, VkBool32 waitAll,
                       uint64_t timeout) {
    return device->wait(timeout, [&] {
        return any_or_all(waitAll == VK_FALSE, fenceCount, [&](uint32_t i) { return pFences[i]->signaled; });
    });
}

VkResult CreateSemaphore(VkDevice, const VkSemaphoreCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                         VkSemaphore* pSemaphore) {
    const auto* type =
        find_in_chain<VkSemaphoreTypeCreateInfo>(pCreateInfo->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    const bool timeline = type != nullptr && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    *pSemaphore = new VkSemaphore_T{timeline ? type->initialValue : 0, timeline};
    return VK_SUCCESS;
}

void DestroySemaphore(VkDevice, VkSemaphore semaphore, const VkAllocationCallbacks*) {
    delete semaphore;
}

VkResult GetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore, uint64_t* pValue) {
    return device->wait(0, [&] {
        *pValue = semaphore->value;
        return true;
    });
}

VkResult SignalSemaphore(VkDevice device, const VkSemaphoreSignalInfo* pSignalInfo) {
    device->signal([&] { pSignalInfo->semaphore->value = pSignalInfo->value; });
    return VK_SUCCESS;
}

VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo* pWaitInfo, uint64_t timeout) {
    const auto reached = [&](uint32_t i) { return pWaitInfo->pSemaphores[i]->value >= pWaitInfo->pValues[i]; };
    return device->wait(timeout, [&] {
        return any_or_all((pWaitInfo->flags & VK_SEMAPHORE_WAIT_ANY_BIT) != 0, pWaitInfo->semaphoreCount, reached);
    });
}

VkResult CreateEvent(VkDevice, const VkEventCreateInfo*, const VkAllocationCallbacks*, VkEvent* pEvent) {
    *pEvent = new VkEvent_T;
    return VK_SUCCESS;
}

void DestroyEvent(VkDevice, VkEvent event, const VkAllocationCallbacks*) {
    delete event;
}

VkResult GetEventStatus(VkDevice device, VkEvent event) {
    const VkResult result = device->wait(0, [&] { return event->set; });
    return result == VK_SUCCESS ? VK_EVENT_SET : result == VK_TIMEOUT ? VK_EVENT_RESET : result;
}

VkResult SetEvent(VkDevice device, VkEvent event) {
    device->signal([&] { event->set = true; });
    return VK_SUCCESS;
}

VkResult ResetEvent(VkDevice device, VkEvent event) {
    device->signal([&] { event->set = false; });
    return VK_SUCCESS;
}

void CmdSetEvent(VkCommandBuffer commandBuffer, VkEvent event, VkPipelineStageFlags) {
    commandBuffer->commands.emplace_back([=](Execution& execution) { SetEvent(execution.device, event); });
}

void CmdResetEvent(VkCommandBuffer commandBuffer, VkEvent event, VkPipelineStageFlags) {
    commandBuffer->commands.emplace_back([=](Execution& execution) { ResetEvent(execution.device, event); });
}

void CmdWaitEvents(VkCommandBuffer commandBuffer, uint32_t eventCount, const VkEvent* pEvents, VkPipelineStageFlags,
                   VkPipelineStageFlags, uint32_t, const VkMemoryBarrier*, uint32_t, const VkBufferMemoryBarrier*,
                   uint32_t, const VkImageMemoryBarrier*) {
    for (VkEvent event : std::span(pEvents, eventCount))
        commandBuffer->commands.emplace_back(
            [=](Execution& execution) { wait_in_queue(execution, [&] { return event->set; }); });
}

VkResult CreateQueryPool(VkDevice, const VkQueryPoolCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                         VkQueryPool* pQueryPool) {
    if (pCreateInfo->queryType != VK_QUERY_TYPE_TIMESTAMP)
        fail(ErrorKind::Unsupported, "only timestamp queries are supported");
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
void CmdWriteTimestamp(VkCommandBuffer commandBuffer, VkPipelineStageFlagBits, VkQueryPool queryPool, uint32_t query) {
    commandBuffer->commands.emplace_back([=](Execution& execution) {
        execution.device->signal(
            [&] { queryPool->timestamps[query] = execution.device->gpu.counters.estimated_cycles; });
    });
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
