// Memory and buffers. Each allocation is a region of simulated memory, so an access beyond it faults.
#include "vulkan/objects.h"

namespace tepui::vk {

VkMemoryRequirements requirements_for(VkDeviceSize size) {
    return {(size + memory_alignment - 1) / memory_alignment * memory_alignment, memory_alignment, 1};
}

void fill_requirements(VkMemoryRequirements2& out, VkDeviceSize size) {
    out.memoryRequirements = requirements_for(size);
    if (auto* dedicated =
            find_in_chain<VkMemoryDedicatedRequirements>(out.pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS))
        dedicated->prefersDedicatedAllocation = dedicated->requiresDedicatedAllocation = VK_FALSE;
}

VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo* pAllocateInfo, const VkAllocationCallbacks*,
                        VkDeviceMemory* pMemory) {
    if (pAllocateInfo->allocationSize > max_allocation_bytes)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    const size_t size = requirements_for(pAllocateInfo->allocationSize).size;
    size_t padded_size = size + memory_alignment;
    auto memory = std::make_unique<VkDeviceMemory_T>();
    // calloc() leaves a large allocation's pages untouched, so the host pays only for those that are used.
    memory->allocation.reset(std::calloc(padded_size, 1));
    void* start = memory->allocation.get();
    if (start == nullptr)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    const std::span bytes(static_cast<uint8_t*>(std::align(memory_alignment, size, start, padded_size)), size);
    const std::lock_guard lock(device->gpu_mutex);
    runtime::Memory& space = device->gpu.memory;
    memory->region = {space, space.allocate_borrowed("an allocation", bytes)};
    *pMemory = memory.release();
    return VK_SUCCESS;
}

void FreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks*) {
    const std::lock_guard lock(device->gpu_mutex);
    delete memory;
}

VkResult MapMemory(VkDevice, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize, VkMemoryMapFlags,
                   void** ppData) {
    *ppData = memory->at(offset).host;
    return VK_SUCCESS;
}

VkResult CreateBuffer(VkDevice, const VkBufferCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                      VkBuffer* pBuffer) {
    *pBuffer = new VkBuffer_T{pCreateInfo->size, {}};
    return VK_SUCCESS;
}

void DestroyBuffer(VkDevice, VkBuffer buffer, const VkAllocationCallbacks*) {
    delete buffer;
}

void GetBufferMemoryRequirements(VkDevice, VkBuffer buffer, VkMemoryRequirements* pMemoryRequirements) {
    *pMemoryRequirements = requirements_for(buffer->size);
}

void GetBufferMemoryRequirements2(VkDevice, const VkBufferMemoryRequirementsInfo2* pInfo,
                                  VkMemoryRequirements2* pMemoryRequirements) {
    fill_requirements(*pMemoryRequirements, pInfo->buffer->size);
}

VkResult BindBufferMemory(VkDevice, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize memoryOffset) {
    buffer->place = memory->at(memoryOffset);
    return VK_SUCCESS;
}

VkResult BindBufferMemory2(VkDevice device, uint32_t bindInfoCount, const VkBindBufferMemoryInfo* pBindInfos) {
    for (const VkBindBufferMemoryInfo& info : std::span(pBindInfos, bindInfoCount))
        BindBufferMemory(device, info.buffer, info.memory, info.memoryOffset);
    return VK_SUCCESS;
}

VkDeviceAddress GetBufferDeviceAddress(VkDevice, const VkBufferDeviceAddressInfo* pInfo) {
    return pInfo->buffer->place.address;
}

} // namespace tepui::vk
