// Submission, fences, semaphores and events.
//
// The one queue runs its commands strictly in order, so a wait or a signal is just another command among them. These
// objects change only inside VkDevice_T::signal() and are read only inside wait(), which share one lock.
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

namespace tepui::vk {
namespace {

void wait_in_queue(const Execution& execution, const std::function<bool()>& done) {
    if (execution.device->wait(UINT64_MAX, done) != VK_SUCCESS)
        fail(ErrorKind::Fault, "it was destroyed while its queue was waiting");
}

// `value` counts only for a timeline semaphore.
Command wait_for_semaphore(VkSemaphore semaphore, uint64_t value) {
    return [=](Execution& execution) {
        wait_in_queue(execution, [&] { return semaphore->value >= (semaphore->timeline ? value : 1); });
        if (!semaphore->timeline)
            execution.device->signal([&] { semaphore->value = 0; });
    };
}

Command signal_semaphore(VkSemaphore semaphore, uint64_t value) {
    return [=](Execution& execution) {
        execution.device->signal([&] { semaphore->value = semaphore->timeline ? value : 1; });
    };
}

void add_batch(const VkSubmitInfo& batch, std::vector<Command>& commands) {
    const auto* values =
        find_in_chain<VkTimelineSemaphoreSubmitInfo>(batch.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (uint32_t i = 0; i < batch.waitSemaphoreCount; ++i) {
        VkSemaphore semaphore = batch.pWaitSemaphores[i];
        commands.push_back(wait_for_semaphore(semaphore, semaphore->timeline ? values->pWaitSemaphoreValues[i] : 0));
    }
    for (VkCommandBuffer buffer : std::span(batch.pCommandBuffers, batch.commandBufferCount))
        buffer->append_to(commands);
    for (uint32_t i = 0; i < batch.signalSemaphoreCount; ++i) {
        VkSemaphore semaphore = batch.pSignalSemaphores[i];
        commands.push_back(signal_semaphore(semaphore, semaphore->timeline ? values->pSignalSemaphoreValues[i] : 0));
    }
}

void add_batch(const VkSubmitInfo2& batch, std::vector<Command>& commands) {
    for (const VkSemaphoreSubmitInfo& wait : std::span(batch.pWaitSemaphoreInfos, batch.waitSemaphoreInfoCount))
        commands.push_back(wait_for_semaphore(wait.semaphore, wait.value));
    for (const VkCommandBufferSubmitInfo& work : std::span(batch.pCommandBufferInfos, batch.commandBufferInfoCount))
        work.commandBuffer->append_to(commands);
    for (const VkSemaphoreSubmitInfo& signal : std::span(batch.pSignalSemaphoreInfos, batch.signalSemaphoreInfoCount))
        commands.push_back(signal_semaphore(signal.semaphore, signal.value));
}

template <typename Batch>
VkResult submit_batches(VkQueue queue, std::span<const Batch> batches, VkFence fence) {
    std::vector<Command> commands;
    for (const Batch& batch : batches)
        add_batch(batch, commands);
    if (fence != nullptr)
        commands.emplace_back([=](Execution& execution) { execution.device->signal([&] { fence->signaled = true; }); });
    return queue->device->submit(std::move(commands));
}

template <typename Test>
bool any_or_all(bool any, uint32_t count, Test test) {
    uint32_t passed = 0;
    for (uint32_t i = 0; i < count; ++i)
        passed += test(i) ? 1 : 0;
    return any ? passed != 0 : passed == count;
}

} // namespace

VkResult QueueSubmit(VkQueue queue, uint32_t submitCount, const VkSubmitInfo* pSubmits, VkFence fence) {
    return submit_batches(queue, std::span(pSubmits, submitCount), fence);
}

VkResult QueueSubmit2(VkQueue queue, uint32_t submitCount, const VkSubmitInfo2* pSubmits, VkFence fence) {
    return submit_batches(queue, std::span(pSubmits, submitCount), fence);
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

void CmdSetEvent2(VkCommandBuffer commandBuffer, VkEvent event, const VkDependencyInfo*) {
    commandBuffer->commands.emplace_back([=](Execution& execution) { SetEvent(execution.device, event); });
}

void CmdSetEvent(VkCommandBuffer commandBuffer, VkEvent event, VkPipelineStageFlags) {
    CmdSetEvent2(commandBuffer, event, nullptr);
}

void CmdResetEvent2(VkCommandBuffer commandBuffer, VkEvent event, VkPipelineStageFlags2) {
    commandBuffer->commands.emplace_back([=](Execution& execution) { ResetEvent(execution.device, event); });
}

void CmdResetEvent(VkCommandBuffer commandBuffer, VkEvent event, VkPipelineStageFlags stageMask) {
    CmdResetEvent2(commandBuffer, event, stageMask);
}

void CmdWaitEvents(VkCommandBuffer commandBuffer, uint32_t eventCount, const VkEvent* pEvents, VkPipelineStageFlags,
                   VkPipelineStageFlags, uint32_t, const VkMemoryBarrier*, uint32_t, const VkBufferMemoryBarrier*,
                   uint32_t, const VkImageMemoryBarrier*) {
    CmdWaitEvents2(commandBuffer, eventCount, pEvents, nullptr);
}

void CmdWaitEvents2(VkCommandBuffer commandBuffer, uint32_t eventCount, const VkEvent* pEvents,
                    const VkDependencyInfo*) {
    for (VkEvent event : std::span(pEvents, eventCount))
        commandBuffer->commands.emplace_back(
            [=](Execution& execution) { wait_in_queue(execution, [&] { return event->set; }); });
}

} // namespace tepui::vk
