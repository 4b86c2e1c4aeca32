// Times vkCreateComputePipelines on the Vulkan loader's first device, for creation.py and v3dv.py.
//
// usage: create-pipelines REPEAT MODULE.spv [CONSTANT...]    the values of specialization constants 0, 1 and so on
// It prints the driver's count of instructions, then the least processor time that creating the module and the
// pipeline took, in milliseconds. It stops repeating after half a second.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include <strings.h>
#include <vulkan/vulkan_core.h>

namespace {

// ggml and the shared kernels bind storage buffers alone.
constexpr uint32_t bindings = 12, max_push_bytes = 256;

void check(VkResult result) {
    if (result < 0)
        throw std::runtime_error("Vulkan returned " + std::to_string(result));
}

// Each creation gets a device of its own, so that no cache in memory can answer it.
class Device {
public:
    explicit Device(VkPhysicalDevice physical) {
        VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, nullptr, VK_TRUE};
        const float priority = 1;
        const VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
        const char* extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
        const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      .pNext = &statistics,
                                      .queueCreateInfoCount = 1,
                                      .pQueueCreateInfos = &queue,
                                      .enabledExtensionCount = 1,
                                      .ppEnabledExtensionNames = &extension};
        check(vkCreateDevice(physical, &info, nullptr, &device_));

        std::vector<VkDescriptorSetLayoutBinding> slots;
        for (uint32_t i = 0; i < bindings; ++i)
            slots.push_back({i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT});
        const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                                  bindings, slots.data()};
        check(vkCreateDescriptorSetLayout(device_, &set, nullptr, &set_));
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(physical, &properties);
        const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                       std::min(max_push_bytes, properties.limits.maxPushConstantsSize)};
        const VkPipelineLayoutCreateInfo layout{
            VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_, 1, &push};
        check(vkCreatePipelineLayout(device_, &layout, nullptr, &layout_));
    }
    Device(const Device&) = delete;

    ~Device() {
        vkDestroyPipeline(device_, pipeline_, nullptr);
        vkDestroyPipelineLayout(device_, layout_, nullptr);
        vkDestroyDescriptorSetLayout(device_, set_, nullptr);
        vkDestroyDevice(device_, nullptr);
    }

    void create(const std::vector<uint8_t>& spirv, const VkSpecializationInfo& constants, VkPipelineCreateFlags flags) {
        const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, spirv.size(),
                                            reinterpret_cast<const uint32_t*>(spirv.data())};
        VkShaderModule module = nullptr;
        check(vkCreateShaderModule(device_, &code, nullptr, &module));
        const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                               .flags = flags,
                                               .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr,
                                                         0, VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &constants},
                                               .layout = layout_};
        check(vkCreateComputePipelines(device_, nullptr, 1, &info, nullptr, &pipeline_));
        vkDestroyShaderModule(device_, module, nullptr);
    }

    uint64_t instructions() const {
        const auto query = reinterpret_cast<PFN_vkGetPipelineExecutableStatisticsKHR>(
            vkGetDeviceProcAddr(device_, "vkGetPipelineExecutableStatisticsKHR"));
        const VkPipelineExecutableInfoKHR executable{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                                     pipeline_};
        uint32_t count = 0;
        check(query(device_, &executable, &count, nullptr));
        std::vector<VkPipelineExecutableStatisticKHR> figures(count,
                                                              {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
        check(query(device_, &executable, &count, figures.data()));
        for (const VkPipelineExecutableStatisticKHR& figure : figures)
            if (strcasecmp(figure.name, "instructions") == 0 || strcasecmp(figure.name, "instruction count") == 0)
                return figure.value.u64;
        throw std::runtime_error("the driver does not count instructions");
    }

private:
    VkDevice device_ = nullptr;
    VkDescriptorSetLayout set_ = nullptr;
    VkPipelineLayout layout_ = nullptr;
    VkPipeline pipeline_ = nullptr;
};

std::vector<uint8_t> read_module(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file)
        throw std::runtime_error("cannot open " + path);
    return {std::istreambuf_iterator<char>(file), {}};
}

double processor_milliseconds() {
    return 1000.0 * double(std::clock()) / CLOCKS_PER_SEC;
}

VkPhysicalDevice first_physical_device() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance = nullptr;
    check(vkCreateInstance(&info, nullptr, &instance));
    VkPhysicalDevice physical = nullptr;
    uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical));
    if (count == 0)
        throw std::runtime_error("there is no Vulkan device");
    return physical;
}

} // namespace

int main(int argc, char** argv) try {
    if (argc < 3)
        throw std::runtime_error("usage: create-pipelines REPEAT MODULE.spv [CONSTANT...]");
    const std::vector<uint8_t> spirv = read_module(argv[2]);
    std::vector<uint32_t> values;
    std::vector<VkSpecializationMapEntry> entries;
    for (uint32_t id = 0; int(id) + 3 < argc; ++id) {
        values.push_back(std::stoul(argv[id + 3]));
        entries.push_back({id, 4 * id, 4});
    }
    const VkSpecializationInfo constants{uint32_t(entries.size()), entries.data(), 4 * values.size(), values.data()};

    VkPhysicalDevice physical = first_physical_device();
    Device counted(physical);
    const double first_start = processor_milliseconds(), deadline = first_start + 500;
    counted.create(spirv, constants, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
    double fastest = processor_milliseconds() - first_start;
    for (int left = std::stoi(argv[1]); left > 0 && processor_milliseconds() < deadline; --left) {
        Device device(physical);
        const double start = processor_milliseconds();
        device.create(spirv, constants, 0);
        fastest = std::min(fastest, processor_milliseconds() - start);
    }
    std::printf("%llu %.4f\n", static_cast<unsigned long long>(counted.instructions()), fastest);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
