// A small Vulkan application for the tests. It goes through the loader, so the validation layer can watch it.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <vulkan/vulkan_core.h>

namespace tepui::vk::testing {

// Throws an Error unless the result is VK_SUCCESS.
void check(VkResult result);

struct MappedBuffer {
    VkBuffer handle = nullptr;
    std::span<uint32_t> words;

    VkDescriptorBufferInfo whole() const { return {handle, 0, VK_WHOLE_SIZE}; }
};

// What one binding holds: the member that its type calls for.
struct Bound {
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorBufferInfo buffer{};
    VkDescriptorImageInfo image{};
    VkBufferView texels = nullptr;
    uint32_t count = 1; // the elements of an array of buffers, each with the next `buffer.range` bytes
    std::vector<VkDescriptorImageInfo> images; // the elements of an array of images or samplers
    VkSampler immutable_sampler = nullptr;
};

struct DescriptorSet {
    VkDescriptorSetLayout layout = nullptr;
    VkDescriptorSet handle = nullptr;
};

struct Kernel {
    VkPipeline pipeline = nullptr;
    VkPipelineLayout layout = nullptr;
    std::vector<VkDescriptorSet> sets;

    void bind(VkCommandBuffer commands, std::span<const uint32_t> push = {},
              std::span<const uint32_t> dynamic_offsets = {}) const;
};

// The loader's first device, with every feature that it offers. What it makes lives as long as it does.
class Client {
public:
    explicit Client(bool robust_buffer_access = true);
    Client(const Client&) = delete;
    ~Client();

    // Its first 16 MiB are cleared. The rest is left alone, so that a huge buffer takes no time.
    MappedBuffer buffer(size_t words);
    // Images start in the general layout.
    VkImage image(const VkImageCreateInfo& info);
    VkImage image(VkFormat format, uint32_t width, uint32_t height, uint32_t levels = 1);
    VkImageView view(VkImage image, VkFormat format, uint32_t first_level = 0);
    DescriptorSet descriptor_set(const std::vector<Bound>& bindings);
    // `constants` are the values of specialization constants 0, 1 and so on.
    Kernel kernel_with_sets(std::span<const uint32_t> spirv, const std::vector<DescriptorSet>& sets,
                            std::span<const uint32_t> constants = {}, VkPipelineCache cache = nullptr);
    Kernel kernel(std::span<const uint32_t> spirv, const std::vector<Bound>& bindings,
                  std::span<const uint32_t> constants = {}, VkPipelineCache cache = nullptr);

    VkCommandBuffer record(const std::function<void(VkCommandBuffer)>& commands);
    // Records, submits and waits.
    VkResult run(const std::function<void(VkCommandBuffer)>& commands);

    template <typename Handle, typename Info>
    Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info) {
        Handle handle = nullptr;
        check(create(device, &info, nullptr, &handle));
        cleanups_.emplace_back([this, destroy, handle] { destroy(device, handle, nullptr); });
        return handle;
    }

    VkInstance instance = nullptr;
    VkPhysicalDevice physical = nullptr;
    VkPhysicalDeviceLimits limits{};
    VkDevice device = nullptr;
    VkQueue queue = nullptr;
    VkCommandPool pool = nullptr;
    VkPipelineCreateFlags pipeline_flags = 0;

protected:
    uint32_t* map(VkDeviceMemory memory) const;

    std::map<VkImage, VkDeviceMemory> image_memory;

private:
    VkDeviceMemory allocate(const VkMemoryRequirements& needs);

    std::vector<std::function<void()>> cleanups_;
};

VkImageAspectFlags aspect_of(VkFormat format);

// Makes every earlier write visible to every later command.
void barrier(VkCommandBuffer commands);

} // namespace tepui::vk::testing
