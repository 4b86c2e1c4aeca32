// Devices and their one queue. A fault in a simulator loses the device, as a fault in a GPU would.
#include "util/error.h"
#include "vulkan/objects.h"

using tepui::vk::Command;

VkDevice_T::VkDevice_T(VkPhysicalDevice physical_device)
    : physical(physical_device), queue{{}, this}, worker_([this] { run_queue(); }) {}

VkDevice_T::~VkDevice_T() {
    signal([&] { lost_ = true; });
    worker_.join();
}

void VkDevice_T::signal(const std::function<void()>& change) {
    const std::lock_guard lock(sync_mutex_);
    change();
    changed_.notify_all();
}

VkResult VkDevice_T::wait(uint64_t timeout_ns, const std::function<bool()>& done) {
    constexpr uint64_t years_ns = uint64_t{1} << 60; // the clock's arithmetic would overflow on UINT64_MAX
    std::unique_lock lock(sync_mutex_);
    const bool in_time = changed_.wait_for(lock, std::chrono::nanoseconds(std::min(timeout_ns, years_ns)),
                                           [&] { return lost_ || done(); });
    return lost_ ? VK_ERROR_DEVICE_LOST : in_time ? VK_SUCCESS : VK_TIMEOUT;
}

VkResult VkDevice_T::submit(std::vector<Command> commands) {
    VkResult result = VK_ERROR_DEVICE_LOST;
    signal([&] {
        if (!lost_) {
            submissions_.push_back(std::move(commands));
            result = VK_SUCCESS;
        }
    });
    return result;
}

VkResult VkDevice_T::wait_until_idle() {
    return wait(UINT64_MAX, [&] { return submissions_.empty(); });
}

void VkDevice_T::run_queue() {
    std::vector<Command> commands;
    const auto take_next = [&] {
        if (!submissions_.empty())
            commands = std::move(submissions_.front());
        return !submissions_.empty();
    };
    while (wait(UINT64_MAX, take_next) == VK_SUCCESS) {
        tepui::vk::Execution execution{this};
        try {
            for (const Command& command : commands)
                command(execution);
            signal([&] { submissions_.pop_front(); });
        } catch (...) {
            tepui::vk::result_of_exception("the device is lost");
            signal([&] { lost_ = true; });
        }
    }
}

namespace tepui::vk {

VkResult CreateDevice(VkPhysicalDevice physicalDevice, const VkDeviceCreateInfo* pCreateInfo,
                      const VkAllocationCallbacks*, VkDevice* pDevice) {
    const Chip& chip = *physicalDevice->chip;
    if (!has_extensions(device_extensions(chip),
                        {pCreateInfo->ppEnabledExtensionNames, pCreateInfo->enabledExtensionCount}))
        return VK_ERROR_EXTENSION_NOT_PRESENT;
    const auto* chained =
        find_in_chain<VkPhysicalDeviceFeatures2>(pCreateInfo->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    const VkPhysicalDeviceFeatures* features = chained != nullptr ? &chained->features : pCreateInfo->pEnabledFeatures;
    if (features != nullptr && !has_features(chip, *features))
        return VK_ERROR_FEATURE_NOT_PRESENT;
    for (const auto* link = static_cast<const VkBaseInStructure*>(pCreateInfo->pNext); link != nullptr;
         link = link->pNext)
        if (!has_features(chip, *link))
            return VK_ERROR_FEATURE_NOT_PRESENT;
    *pDevice = new VkDevice_T(physicalDevice);
    (*pDevice)->robust_buffer_access = features != nullptr && features->robustBufferAccess != VK_FALSE;
    return VK_SUCCESS;
}

void DestroyDevice(VkDevice device, const VkAllocationCallbacks*) {
    delete device;
}

void GetDeviceQueue(VkDevice device, uint32_t, uint32_t, VkQueue* pQueue) {
    *pQueue = &device->queue;
}

void GetDeviceQueue2(VkDevice device, const VkDeviceQueueInfo2*, VkQueue* pQueue) {
    *pQueue = &device->queue;
}

VkResult QueueWaitIdle(VkQueue queue) {
    return queue->device->wait_until_idle();
}

VkResult DeviceWaitIdle(VkDevice device) {
    return device->wait_until_idle();
}

} // namespace tepui::vk
