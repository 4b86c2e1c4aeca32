// Descriptor sets and layouts. A set's descriptors lie in the order of their bindings, so an update that runs past one
// binding goes on into the next, as Vulkan asks.
#include "util/error.h"
#include "vulkan/objects.h"

struct VkDescriptorPool_T {
    std::map<VkDescriptorSet, std::unique_ptr<VkDescriptorSet_T>> sets;
};

struct VkDescriptorUpdateTemplate_T {
    std::vector<VkDescriptorUpdateTemplateEntry> entries;
};

namespace tepui::vk {
namespace {

tepui_resource_kind resource_kind(VkDescriptorType type) {
    switch (type) {
    case VK_DESCRIPTOR_TYPE_SAMPLER: return TEPUI_RESOURCE_SAMPLER;
    case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER: return TEPUI_RESOURCE_SAMPLED_IMAGE;
    case VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE:
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER: return TEPUI_RESOURCE_TEXTURE;
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE:
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER: return TEPUI_RESOURCE_STORAGE_IMAGE;
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC: return TEPUI_RESOURCE_UNIFORM_BUFFER;
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC: return TEPUI_RESOURCE_STORAGE_BUFFER;
    default: return TEPUI_RESOURCE_INPUT_ATTACHMENT;
    }
}

bool is_buffer(VkDescriptorType type) {
    return resource_kind(type) == TEPUI_RESOURCE_UNIFORM_BUFFER || resource_kind(type) == TEPUI_RESOURCE_STORAGE_BUFFER;
}

bool is_texel_buffer(VkDescriptorType type) {
    return type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER || type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
}

bool has_sampler(VkDescriptorType type) {
    return type == VK_DESCRIPTOR_TYPE_SAMPLER || type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

VkDescriptorSet_T::Slot& slot_at(VkDescriptorSet set, uint32_t binding, uint32_t element) {
    return set->slots.at(set->layout.bindings.at(binding).first + element);
}

// A copy takes an immutable sampler along, and does not replace one.
void copy_descriptor(const VkDescriptorSet_T::Slot& from, VkDescriptorSet_T::Slot& to) {
    const runtime::Sampler sampler = (to.has_immutable_sampler ? to : from).descriptor.sampler;
    to.descriptor = from.descriptor;
    to.descriptor.sampler = sampler;
    to.encoded = from.encoded;
}

// `data` holds VkDescriptorBufferInfo, VkBufferView or VkDescriptorImageInfo, as the entry's type says.
void write_descriptors(VkDescriptorSet set, const VkDescriptorUpdateTemplateEntry& entry, const void* data) {
    for (uint32_t i = 0; i < entry.descriptorCount; ++i) {
        VkDescriptorSet_T::Slot& slot = slot_at(set, entry.dstBinding, entry.dstArrayElement + i);
        driver::Descriptor& descriptor = slot.descriptor;
        const void* source = static_cast<const uint8_t*>(data) + entry.offset + i * entry.stride;
        if (is_buffer(entry.descriptorType)) {
            const auto& info = *static_cast<const VkDescriptorBufferInfo*>(source);
            // A null buffer is invalid, but programs bind one; only a shader that uses it then faults.
            descriptor.address = info.buffer != nullptr ? info.buffer->place.address + info.offset : 0;
            descriptor.size = info.buffer != nullptr ? uint32_t(info.buffer->range(info.offset, info.range)) : 0;
        } else if (is_texel_buffer(entry.descriptorType)) {
            descriptor.texture = (*static_cast<const VkBufferView*>(source))->texture;
        } else {
            const auto& info = *static_cast<const VkDescriptorImageInfo*>(source);
            if (entry.descriptorType != VK_DESCRIPTOR_TYPE_SAMPLER) {
                descriptor.texture = info.imageView->texture;
                slot.encoded = info.imageView->encoded;
            }
            if (has_sampler(entry.descriptorType) && !slot.has_immutable_sampler)
                descriptor.sampler = info.sampler->sampler;
        }
    }
}

} // namespace

VkResult CreateDescriptorSetLayout(VkDevice, const VkDescriptorSetLayoutCreateInfo* pCreateInfo,
                                   const VkAllocationCallbacks*, VkDescriptorSetLayout* pSetLayout) {
    auto layout = std::make_unique<VkDescriptorSetLayout_T>();
    for (const VkDescriptorSetLayoutBinding& given : std::span(pCreateInfo->pBindings, pCreateInfo->bindingCount)) {
        VkDescriptorSetLayout_T::Binding& binding = layout->bindings[given.binding];
        binding.type = given.descriptorType;
        binding.count = given.descriptorCount;
        if (has_sampler(binding.type) && given.pImmutableSamplers != nullptr)
            for (VkSampler sampler : std::span(given.pImmutableSamplers, binding.count))
                binding.immutable_samplers.push_back(sampler->sampler);
    }
    for (auto& [number, binding] : layout->bindings) {
        binding.first = layout->descriptor_count;
        binding.first_dynamic = layout->dynamic_count;
        layout->descriptor_count += binding.count;
        layout->dynamic_count += binding.is_dynamic() ? binding.count : 0;
    }
    *pSetLayout = layout.release();
    return VK_SUCCESS;
}

void DestroyDescriptorSetLayout(VkDevice, VkDescriptorSetLayout descriptorSetLayout, const VkAllocationCallbacks*) {
    delete descriptorSetLayout;
}

void GetDescriptorSetLayoutSupport(VkDevice, const VkDescriptorSetLayoutCreateInfo*,
                                   VkDescriptorSetLayoutSupport* pSupport) {
    pSupport->supported = VK_TRUE;
    if (auto* variable = find_in_chain<VkDescriptorSetVariableDescriptorCountLayoutSupport>(
            pSupport->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_LAYOUT_SUPPORT))
        variable->maxVariableDescriptorCount = 0;
}

VkResult CreatePipelineLayout(VkDevice, const VkPipelineLayoutCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                              VkPipelineLayout* pPipelineLayout) {
    if (pCreateInfo->setLayoutCount > max_bound_sets)
        fail(ErrorKind::Limit, "a layout has at most {} sets", max_bound_sets);
    std::vector<tepui_binding> bindings;
    for (uint32_t set = 0; set < pCreateInfo->setLayoutCount; ++set)
        for (const auto& [number, binding] : pCreateInfo->pSetLayouts[set]->bindings)
            bindings.push_back({set, number, binding.count, resource_kind(binding.type)});
    *pPipelineLayout = new VkPipelineLayout_T{std::move(bindings)};
    return VK_SUCCESS;
}

void DestroyPipelineLayout(VkDevice, VkPipelineLayout pipelineLayout, const VkAllocationCallbacks*) {
    delete pipelineLayout;
}

VkResult CreateDescriptorPool(VkDevice, const VkDescriptorPoolCreateInfo*, const VkAllocationCallbacks*,
                              VkDescriptorPool* pDescriptorPool) {
    *pDescriptorPool = new VkDescriptorPool_T;
    return VK_SUCCESS;
}

void DestroyDescriptorPool(VkDevice, VkDescriptorPool descriptorPool, const VkAllocationCallbacks*) {
    delete descriptorPool;
}

VkResult ResetDescriptorPool(VkDevice, VkDescriptorPool descriptorPool, VkDescriptorPoolResetFlags) {
    descriptorPool->sets.clear();
    return VK_SUCCESS;
}

VkResult AllocateDescriptorSets(VkDevice, const VkDescriptorSetAllocateInfo* pAllocateInfo,
                                VkDescriptorSet* pDescriptorSets) {
    for (uint32_t i = 0; i < pAllocateInfo->descriptorSetCount; ++i) {
        auto set = std::make_unique<VkDescriptorSet_T>();
        set->layout = *pAllocateInfo->pSetLayouts[i];
        set->slots.resize(set->layout.descriptor_count);
        for (const auto& [number, binding] : set->layout.bindings)
            for (uint32_t slot = binding.first; const runtime::Sampler& sampler : binding.immutable_samplers)
                set->slots[slot++] = {.descriptor = {.sampler = sampler}, .has_immutable_sampler = true};
        pDescriptorSets[i] = set.get();
        pAllocateInfo->descriptorPool->sets.emplace(pDescriptorSets[i], std::move(set));
    }
    return VK_SUCCESS;
}

VkResult FreeDescriptorSets(VkDevice, VkDescriptorPool descriptorPool, uint32_t descriptorSetCount,
                            const VkDescriptorSet* pDescriptorSets) {
    for (VkDescriptorSet set : std::span(pDescriptorSets, descriptorSetCount))
        descriptorPool->sets.erase(set);
    return VK_SUCCESS;
}

void UpdateDescriptorSets(VkDevice, uint32_t descriptorWriteCount, const VkWriteDescriptorSet* pDescriptorWrites,
                          uint32_t descriptorCopyCount, const VkCopyDescriptorSet* pDescriptorCopies) {
    for (const VkWriteDescriptorSet& write : std::span(pDescriptorWrites, descriptorWriteCount)) {
        const auto from = [&](const auto* data, size_t stride) {
            write_descriptors(
                write.dstSet,
                {write.dstBinding, write.dstArrayElement, write.descriptorCount, write.descriptorType, 0, stride},
                data);
        };
        if (is_buffer(write.descriptorType))
            from(write.pBufferInfo, sizeof(VkDescriptorBufferInfo));
        else if (is_texel_buffer(write.descriptorType))
            from(write.pTexelBufferView, sizeof(void*));
        else
            from(write.pImageInfo, sizeof(VkDescriptorImageInfo));
    }
    for (const VkCopyDescriptorSet& copy : std::span(pDescriptorCopies, descriptorCopyCount))
        for (uint32_t i = 0; i < copy.descriptorCount; ++i)
            copy_descriptor(slot_at(copy.srcSet, copy.srcBinding, copy.srcArrayElement + i),
                            slot_at(copy.dstSet, copy.dstBinding, copy.dstArrayElement + i));
}

VkResult CreateDescriptorUpdateTemplate(VkDevice, const VkDescriptorUpdateTemplateCreateInfo* pCreateInfo,
                                        const VkAllocationCallbacks*,
                                        VkDescriptorUpdateTemplate* pDescriptorUpdateTemplate) {
    const VkDescriptorUpdateTemplateEntry* entries = pCreateInfo->pDescriptorUpdateEntries;
    *pDescriptorUpdateTemplate =
        new VkDescriptorUpdateTemplate_T{{entries, entries + pCreateInfo->descriptorUpdateEntryCount}};
    return VK_SUCCESS;
}

void DestroyDescriptorUpdateTemplate(VkDevice, VkDescriptorUpdateTemplate descriptorUpdateTemplate,
                                     const VkAllocationCallbacks*) {
    delete descriptorUpdateTemplate;
}

void UpdateDescriptorSetWithTemplate(VkDevice, VkDescriptorSet descriptorSet,
                                     VkDescriptorUpdateTemplate descriptorUpdateTemplate, const void* pData) {
    for (const VkDescriptorUpdateTemplateEntry& entry : descriptorUpdateTemplate->entries)
        write_descriptors(descriptorSet, entry, pData);
}

} // namespace tepui::vk
