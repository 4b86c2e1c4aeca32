#include "vulkan/tests/client.h"

#include <algorithm>
#include <utility>

#include "util/error.h"

namespace tepui::vk::testing {

void check(VkResult result) {
    if (result != VK_SUCCESS)
        fail(ErrorKind::Fault, "Vulkan returned {}", int(result));
}

VkImageAspectFlags aspect_of(VkFormat format) {
    const bool is_depth = format == VK_FORMAT_D16_UNORM || format == VK_FORMAT_D32_SFLOAT;
    return is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

void barrier(VkCommandBuffer commands) {
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all,
                         0, nullptr, 0, nullptr);
}

void Kernel::bind(VkCommandBuffer commands, std::span<const uint32_t> push,
                  std::span<const uint32_t> dynamic_offsets) const {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, sets.size(), sets.data(),
                            dynamic_offsets.size(), dynamic_offsets.data());
    if (!push.empty())
        vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, push.size_bytes(), push.data());
}

Client::Client(bool robust_buffer_access) {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pApplicationName = "tepui-tests",
                                        .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                             .pApplicationInfo = &application};
    check(vkCreateInstance(&instance_info, nullptr, &instance));
    uint32_t count = 1;
    check(std::min(VK_SUCCESS, vkEnumeratePhysicalDevices(instance, &count, &physical)));
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(physical, &properties);
    limits = properties.limits;

    // lavapipe lacks some of these.
    constexpr std::string_view wanted_extensions[] = {
        VK_KHR_FORMAT_FEATURE_FLAGS_2_EXTENSION_NAME,    VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME,
        VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME,         VK_KHR_ZERO_INITIALIZE_WORKGROUP_MEMORY_EXTENSION_NAME,
        VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,       VK_EXT_SHADER_ATOMIC_FLOAT_2_EXTENSION_NAME,
        VK_EXT_SHADER_IMAGE_ATOMIC_INT64_EXTENSION_NAME, VK_EXT_INLINE_UNIFORM_BLOCK_EXTENSION_NAME};
    check(vkEnumerateDeviceExtensionProperties(physical, nullptr, &count, nullptr));
    std::vector<VkExtensionProperties> offered(count);
    check(vkEnumerateDeviceExtensionProperties(physical, nullptr, &count, offered.data()));
    std::vector<const char*> extensions;
    for (const VkExtensionProperties& extension : offered)
        if (std::count(std::begin(wanted_extensions), std::end(wanted_extensions), extension.extensionName) != 0)
            extensions.push_back(extension.extensionName);

    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
    VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures zeroing{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES, &executables};
    VkPhysicalDeviceSynchronization2Features synchronization{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES, &zeroing};
    VkPhysicalDeviceVulkan12Features features_12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                 &synchronization};
    VkPhysicalDeviceVulkan11Features features_11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &features_12};
    VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features_11};
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_sums{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
    VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT float_extremes{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT};
    VkPhysicalDeviceShaderImageAtomicInt64FeaturesEXT wide_images{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT};
    VkPhysicalDeviceInlineUniformBlockFeatures inline_blocks{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_INLINE_UNIFORM_BLOCK_FEATURES};
    const auto chain_if_offered = [&](std::string_view extension, auto& link) {
        if (std::ranges::count(extensions, extension) != 0)
            link.pNext = std::exchange(features.pNext, &link);
    };
    chain_if_offered(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_sums);
    chain_if_offered(VK_EXT_SHADER_ATOMIC_FLOAT_2_EXTENSION_NAME, float_extremes);
    chain_if_offered(VK_EXT_SHADER_IMAGE_ATOMIC_INT64_EXTENSION_NAME, wide_images);
    chain_if_offered(VK_EXT_INLINE_UNIFORM_BLOCK_EXTENSION_NAME, inline_blocks);
    vkGetPhysicalDeviceFeatures2(physical, &features);
    if (!robust_buffer_access)
        features.features.robustBufferAccess = VK_FALSE;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue_info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device_info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                         .pNext = &features,
                                         .queueCreateInfoCount = 1,
                                         .pQueueCreateInfos = &queue_info,
                                         .enabledExtensionCount = uint32_t(extensions.size()),
                                         .ppEnabledExtensionNames = extensions.data()};
    check(vkCreateDevice(physical, &device_info, nullptr, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    pool = make(vkCreateCommandPool, vkDestroyCommandPool,
                VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                        VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT});
}

Client::~Client() {
    vkDeviceWaitIdle(device);
    std::for_each(cleanups_.rbegin(), cleanups_.rend(), [](const std::function<void()>& cleanup) { cleanup(); });
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
}

// On tepui and on lavapipe, memory type 0 is mappable and coherent.
VkDeviceMemory Client::allocate(const VkMemoryRequirements& needs) {
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    return make(vkAllocateMemory, vkFreeMemory,
                VkMemoryAllocateInfo{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, 0});
}

MappedBuffer Client::buffer(size_t words) {
    constexpr size_t most_cleared_words = size_t{1} << 22;
    constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                         VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                                         VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                         VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                                         VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    VkBuffer handle =
        make(vkCreateBuffer, vkDestroyBuffer,
             VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = words * 4, .usage = usage});
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, handle, &needs);
    VkDeviceMemory memory = allocate(needs);
    check(vkBindBufferMemory(device, handle, memory, 0));
    uint32_t* host = map(memory);
    std::fill_n(host, std::min(words, most_cleared_words), 0);
    return {handle, {host, words}};
}

uint32_t* Client::map(VkDeviceMemory memory) const {
    void* host = nullptr;
    check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &host));
    return static_cast<uint32_t*>(host);
}

VkImage Client::image(VkFormat format, uint32_t width, uint32_t height, uint32_t levels) {
    constexpr VkImageUsageFlags usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                                        VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT;
    return image(VkImageCreateInfo{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                   .imageType = VK_IMAGE_TYPE_2D,
                                   .format = format,
                                   .extent = {width, height, 1},
                                   .mipLevels = levels,
                                   .arrayLayers = 1,
                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                   .usage = usage});
}

VkImage Client::image(const VkImageCreateInfo& info) {
    VkImage handle = make(vkCreateImage, vkDestroyImage, info);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, handle, &needs);
    image_memory[handle] = allocate(needs);
    check(vkBindImageMemory(device, handle, image_memory[handle], 0));
    const VkImageMemoryBarrier to_general{
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .image = handle,
        .subresourceRange = {aspect_of(info.format), 0, info.mipLevels, 0, info.arrayLayers}};
    check(run([&](VkCommandBuffer commands) {
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                             nullptr, 0, nullptr, 1, &to_general);
    }));
    return handle;
}

VkImageView Client::view(VkImage image, VkFormat format, uint32_t first_level) {
    return make(vkCreateImageView, vkDestroyImageView,
                VkImageViewCreateInfo{
                    .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                    .image = image,
                    .viewType = VK_IMAGE_VIEW_TYPE_2D,
                    .format = format,
                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, first_level, VK_REMAINING_MIP_LEVELS, 0, 1}});
}

DescriptorSet Client::descriptor_set(const std::vector<Bound>& bindings) {
    std::vector<VkDescriptorSetLayoutBinding> slots;
    std::vector<VkDescriptorPoolSize> sizes;
    for (const Bound& bound : bindings) {
        const uint32_t count = bound.images.empty() ? bound.count : uint32_t(bound.images.size());
        const VkShaderStageFlags stage = bound.type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT
                                             ? VK_SHADER_STAGE_FRAGMENT_BIT
                                             : VK_SHADER_STAGE_COMPUTE_BIT;
        slots.push_back({uint32_t(slots.size()), bound.type, count, stage,
                         bound.immutable_sampler != nullptr ? &bound.immutable_sampler : nullptr});
        sizes.push_back({bound.type, count});
    }
    VkDescriptorSetLayout set_layout =
        make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
             VkDescriptorSetLayoutCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                             uint32_t(slots.size()), slots.data()});
    VkDescriptorPool sets = make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                                 VkDescriptorPoolCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0,
                                                            1, uint32_t(sizes.size()), sizes.data()});
    VkDescriptorSet set = nullptr;
    const VkDescriptorSetAllocateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, sets, 1,
                                               &set_layout};
    check(vkAllocateDescriptorSets(device, &set_info, &set));
    for (uint32_t i = 0; i < bindings.size(); ++i) {
        const Bound& bound = bindings[i];
        std::vector<VkDescriptorBufferInfo> buffers(bound.count, bound.buffer);
        for (uint32_t element = 1; element < bound.count; ++element)
            buffers[element].offset += element * bound.buffer.range;
        const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                         nullptr,
                                         set,
                                         i,
                                         0,
                                         slots[i].descriptorCount,
                                         bound.type,
                                         bound.images.empty() ? &bound.image : bound.images.data(),
                                         buffers.data(),
                                         &bound.texels};
        vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    }
    return {set_layout, set};
}

Kernel Client::kernel(std::span<const uint32_t> spirv, const std::vector<Bound>& bindings,
                      std::span<const uint32_t> constants, VkPipelineCache cache) {
    return kernel_with_sets(spirv, {descriptor_set(bindings)}, constants, cache);
}

Kernel Client::kernel_with_sets(std::span<const uint32_t> spirv, const std::vector<DescriptorSet>& sets,
                                std::span<const uint32_t> constants, VkPipelineCache cache) {
    Kernel kernel;
    std::vector<VkDescriptorSetLayout> set_layouts;
    for (const DescriptorSet& set : sets) {
        set_layouts.push_back(set.layout);
        kernel.sets.push_back(set.handle);
    }
    const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0, limits.maxPushConstantsSize};
    kernel.layout = make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                         VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0,
                                                    uint32_t(sets.size()), set_layouts.data(), 1, &push});
    VkShaderModule module = make(vkCreateShaderModule, vkDestroyShaderModule,
                                 VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                                          spirv.size_bytes(), spirv.data()});
    std::vector<VkSpecializationMapEntry> entries;
    for (uint32_t id = 0; id < constants.size(); ++id)
        entries.push_back({id, id * 4, 4});
    const VkSpecializationInfo specialization{uint32_t(entries.size()), entries.data(), constants.size_bytes(),
                                              constants.data()};
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .flags = pipeline_flags,
                                           .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &specialization},
                                           .layout = kernel.layout};
    check(vkCreateComputePipelines(device, cache, 1, &info, nullptr, &kernel.pipeline));
    cleanups_.emplace_back([this, kernel] { vkDestroyPipeline(device, kernel.pipeline, nullptr); });
    return kernel;
}

VkCommandBuffer Client::record(const std::function<void(VkCommandBuffer)>& commands) {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                           VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer buffer = nullptr;
    check(vkAllocateCommandBuffers(device, &info, &buffer));
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(buffer, &begin));
    commands(buffer);
    check(vkEndCommandBuffer(buffer));
    return buffer;
}

VkResult Client::run(const std::function<void(VkCommandBuffer)>& commands) {
    VkCommandBuffer buffer = record(commands);
    const VkSubmitInfo submit{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer};
    check(vkQueueSubmit(queue, 1, &submit, nullptr));
    return vkQueueWaitIdle(queue);
}

} // namespace tepui::vk::testing
