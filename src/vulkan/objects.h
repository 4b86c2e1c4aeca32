// The objects behind Vulkan's handles. A handle is a pointer to one of these structs.
//
// This is a compute-only Vulkan driver, which lets real applications test the back ends on the simulators. Each chip
// that Mesa has a Vulkan driver for is one physical device. Pipelines are compiled through the C API, commands are
// recorded as closures, and a thread for each device runs them through src/driver. The loader's entry points are
// generated from Vulkan's registry.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <variant>

#include <vulkan/vk_icd.h>

#include "compiler/chip.h"
#include "driver/device.h"
#include "tepui/tepui.h"
#include "vulkan/config.h"
#include "vulkan/entry_points.h"
#include "vulkan/image_layout.h"
#include "vulkan/support.h"

namespace tepui::vk {

inline constexpr uint32_t max_bound_sets = 8;
inline constexpr uint32_t max_push_bytes = 256;
inline constexpr uint32_t max_workgroup_count = 65535;
inline constexpr uint32_t memory_alignment = 64;
inline constexpr uint32_t max_allocation_bytes = runtime::Memory::max_region_bytes;
inline constexpr uint32_t many_descriptors = 1U << 16;
inline constexpr uint32_t max_image_side = 4096;
inline constexpr uint32_t max_image_layers = 2048;

// The loader keeps its table in the first word of every dispatchable object.
struct Dispatchable {
    VK_LOADER_DATA loader_data{ICD_LOADER_MAGIC};
};

using Digest = std::array<uint8_t, VK_UUID_SIZE>;
Digest digest_of(std::string_view bytes);
std::span<const uint8_t> container_of(const tepui_pipeline& pipeline);
VkPhysicalDeviceLimits limits_of(const Chip& chip);
VkMemoryRequirements requirements_for(VkDeviceSize size);
void fill_requirements(VkMemoryRequirements2& out, VkDeviceSize size);

struct BoundSet {
    VkDescriptorSet set = nullptr;
    std::vector<uint32_t> dynamic_offsets;
};

// What the commands that have run so far have bound.
struct Execution {
    VkDevice device = nullptr;
    VkPipeline pipeline = nullptr;
    std::array<BoundSet, max_bound_sets> sets;
    std::array<uint8_t, max_push_bytes> push_constants{};
};

using Command = std::function<void(Execution&)>;

// Where an image or a buffer lies, for the host and for shaders.
struct Placement {
    uint8_t* host = nullptr;
    uint64_t address = 0;
};

} // namespace tepui::vk

struct VkPhysicalDevice_T : tepui::vk::Dispatchable {
    VkInstance instance = nullptr;
    const tepui::Chip* chip = nullptr; // always one that has Chip::vulkan

    tepui::vk::Digest cache_uuid() const;
    tepui::vk::Settings settings(const std::string& shader_hash) const;
};

struct VkInstance_T : tepui::vk::Dispatchable {
    std::deque<VkPhysicalDevice_T> physical_devices;
    tepui::vk::Config config;
    std::string application_name;
    std::string dump_dir;
};

struct VkQueue_T : tepui::vk::Dispatchable {
    VkDevice device = nullptr;
};

// One thread runs the queue's commands in order.
struct VkDevice_T : tepui::vk::Dispatchable {
    explicit VkDevice_T(VkPhysicalDevice physical_device);
    ~VkDevice_T();

    // Changes what fences, semaphores, events or queries hold, and wakes whoever waits for that.
    void signal(const std::function<void()>& change);
    // Until `done` holds, the device is lost or the time is over.
    VkResult wait(uint64_t timeout_ns, const std::function<bool()>& done);
    VkResult submit(std::vector<tepui::vk::Command> commands);
    VkResult wait_until_idle();

    VkPhysicalDevice physical;
    bool robust_buffer_access = false;
    VkQueue_T queue;
    std::mutex gpu_mutex; // guards `gpu`, which the queue's thread uses while the application allocates and frees
    tepui::driver::Device gpu;

private:
    void run_queue();

    std::mutex sync_mutex_;
    std::condition_variable changed_;
    std::deque<std::vector<tepui::vk::Command>> submissions_; // the first one is running
    bool lost_ = false;
    std::thread worker_;
};

struct VkDeviceMemory_T {
    std::unique_ptr<void, void (*)(void*)> allocation{nullptr, std::free};
    tepui::runtime::ScopedRegion region; // the aligned part of it

    tepui::vk::Placement at(VkDeviceSize offset) const {
        return {region->bytes().data() + offset, region->address() + offset};
    }
};

struct VkBuffer_T {
    VkDeviceSize size = 0;
    tepui::vk::Placement place;

    VkDeviceSize range(VkDeviceSize offset, VkDeviceSize wanted) const {
        return wanted == VK_WHOLE_SIZE ? size - offset : wanted;
    }
};

struct VkImage_T {
    VkImageType type{};
    tepui::vk::ImageLayout layout;
    tepui::vk::Placement place;
};

struct VkBufferView_T {
    tepui::runtime::Texture texture;
};

struct VkImageView_T {
    tepui::runtime::Texture texture;
    std::optional<tepui::vk::ImageLayout> encoded; // of what lies at the texture's address, if it must be decoded
};

struct VkSampler_T {
    tepui::runtime::Sampler sampler;
};

struct VkDescriptorSetLayout_T {
    struct Binding {
        VkDescriptorType type{};
        uint32_t count = 0;
        uint32_t first = 0; // in a set's slots
        uint32_t first_dynamic = 0; // in its dynamic offsets
        std::vector<tepui::runtime::Sampler> immutable_samplers;

        bool is_dynamic() const {
            return type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC ||
                   type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
        }
    };

    std::map<uint32_t, Binding> bindings;
    uint32_t descriptor_count = 0;
    uint32_t dynamic_count = 0;
};

struct VkDescriptorSet_T {
    struct Slot {
        tepui::driver::Descriptor descriptor;
        std::optional<tepui::vk::ImageLayout> encoded; // as in the image view
        bool has_immutable_sampler = false;
    };

    VkDescriptorSetLayout_T layout; // a copy, since a set may outlive it
    std::vector<Slot> slots;
};

struct VkPipelineLayout_T {
    std::vector<tepui_binding> bindings;
};

struct VkShaderModule_T {
    std::vector<uint32_t> words;
};

struct VkPipelineCache_T {
    // A pipeline is turned into bytes, or back, only when that form is asked for.
    using Entry = std::variant<std::string, std::shared_ptr<const tepui_pipeline>>;

    std::mutex mutex;
    std::map<tepui::vk::Digest, Entry> entries;
};

struct VkPipeline_T {
    std::shared_ptr<const tepui_pipeline> compiled;
    std::string hash;
    tepui::vk::Settings settings;
    std::optional<tepui::driver::Program> program; // decoded by the first dispatch
};

struct VkCommandBuffer_T : tepui::vk::Dispatchable {
    std::vector<tepui::vk::Command> commands;

    void append_to(std::vector<tepui::vk::Command>& list) const {
        list.insert(list.end(), commands.begin(), commands.end());
    }
};
