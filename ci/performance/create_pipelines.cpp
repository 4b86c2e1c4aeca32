// Times the creation of pipelines on the Vulkan loader's first device. Their layouts and state follow from the modules.
//
// usage: create-pipelines REPEAT MODULE.spv [CONSTANT...]    the values of specialization constants 0, 1 and so on
// It prints the driver's count of instructions, then the least processor time that creating the module and the
// pipeline took, in milliseconds. It stops repeating after half a second.
//
// usage: create-pipelines REPEAT --list SECONDS    for pipelines.py
// Each line of the input has a pipeline's modules, between tabs. For each, this prints "pipeline", then "attempt"
// before each creation, the driver's statistics as "STAGE shader: FIGURE, FIGURE", and "created MILLISECONDS" or "lacks
// CAPABILITY". A pipeline that takes longer than SECONDS ends the process.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>

#include <strings.h>
#include <unistd.h>

#include "spirv_interface.h"

namespace {

constexpr uint32_t max_push_bytes = 256;

void check(VkResult result) {
    if (result < 0)
        throw std::runtime_error("Vulkan returned " + std::to_string(result));
}

double processor_milliseconds() {
    return 1000.0 * double(std::clock()) / CLOCKS_PER_SEC;
}

struct Module {
    explicit Module(const std::string& path) {
        std::ifstream file(path, std::ios::binary);
        if (!file)
            throw std::runtime_error("cannot open " + path);
        for (uint32_t word = 0; file.read(reinterpret_cast<char*>(&word), 4);)
            words.push_back(word);
        interface = SpirvReader(words).interface;
    }

    std::vector<uint32_t> words;
    SpirvInterface interface;
};

struct Device {
    Device() {
        const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                            .apiVersion = VK_API_VERSION_1_2};
        const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                                 .pApplicationInfo = &application};
        VkInstance instance = nullptr;
        check(vkCreateInstance(&instance_info, nullptr, &instance));
        VkPhysicalDevice physical = nullptr;
        uint32_t count = 1;
        check(vkEnumeratePhysicalDevices(instance, &count, &physical));
        if (count == 0)
            throw std::runtime_error("there is no Vulkan device");
        read_properties(physical);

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
        check(vkCreateDevice(physical, &info, nullptr, &handle));
    }

    void read_properties(VkPhysicalDevice physical) {
        VkPhysicalDeviceVulkan11Properties more_properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
        VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &more_properties};
        vkGetPhysicalDeviceProperties2(physical, &properties);
        push_bytes = std::min(max_push_bytes, properties.properties.limits.maxPushConstantsSize);
        VkPhysicalDeviceVulkan12Features newer{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
        VkPhysicalDeviceVulkan11Features older{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &newer};
        VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &older};
        vkGetPhysicalDeviceFeatures2(physical, &features);
        const VkSubgroupFeatureFlags subgroups = more_properties.subgroupSupportedOperations;
        offered = {{spv::CapabilityStorageBuffer16BitAccess, older.storageBuffer16BitAccess},
                   {spv::CapabilityStorageBuffer8BitAccess, newer.storageBuffer8BitAccess},
                   {spv::CapabilityDrawParameters, older.shaderDrawParameters},
                   {spv::CapabilityInt8, newer.shaderInt8},
                   {spv::CapabilityInt16, features.features.shaderInt16},
                   {spv::CapabilityInt64, features.features.shaderInt64},
                   {spv::CapabilityFloat16, newer.shaderFloat16},
                   {spv::CapabilityFloat64, features.features.shaderFloat64},
                   {spv::CapabilityGroupNonUniformArithmetic, subgroups & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT},
                   {spv::CapabilityGroupNonUniformClustered, subgroups & VK_SUBGROUP_FEATURE_CLUSTERED_BIT}};
    }

    template <typename Function>
    Function function(const char* name) const {
        return reinterpret_cast<Function>(vkGetDeviceProcAddr(handle, name));
    }

    VkDevice handle = nullptr;
    uint32_t push_bytes = 0;
    std::map<uint32_t, uint32_t> offered; // of the capabilities in which Mesa's drivers differ
};

// One pipeline, which can be created again and again.
class Pipeline {
public:
    Pipeline(const Device& device, std::vector<Module> modules) : device_(device), modules_(std::move(modules)) {
        make_layout();
        if (modules_[0].interface.stage != VK_SHADER_STAGE_COMPUTE_BIT)
            make_render_pass();
    }
    Pipeline(const Pipeline&) = delete;

    ~Pipeline() {
        vkDestroyPipeline(device_.handle, pipeline_, nullptr);
        vkDestroyRenderPass(device_.handle, pass_, nullptr);
        vkDestroyPipelineLayout(device_.handle, layout_, nullptr);
        for (VkDescriptorSetLayout set : sets_)
            vkDestroyDescriptorSetLayout(device_.handle, set, nullptr);
    }

    // Returns the time that it took. An empty cache takes the place of the driver's own, which would know the answer.
    double create(const VkSpecializationInfo& constants, VkPipelineCreateFlags flags) {
        vkDestroyPipeline(device_.handle, pipeline_, nullptr);
        pipeline_ = nullptr;
        const VkPipelineCacheCreateInfo cache_info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
        VkPipelineCache cache = nullptr;
        check(vkCreatePipelineCache(device_.handle, &cache_info, nullptr, &cache));
        const double start = processor_milliseconds();
        std::vector<VkPipelineShaderStageCreateInfo> stages;
        for (const Module& module : modules_) {
            const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                                4 * module.words.size(), module.words.data()};
            stages.push_back({VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, module.interface.stage,
                              nullptr, module.interface.entry_point.c_str(), &constants});
            check(vkCreateShaderModule(device_.handle, &code, nullptr, &stages.back().module));
        }
        const VkComputePipelineCreateInfo compute{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, flags,
                                                  stages[0], layout_};
        check(pass_ != nullptr ? create_graphics(stages, cache, flags)
                               : vkCreateComputePipelines(device_.handle, cache, 1, &compute, nullptr, &pipeline_));
        for (const VkPipelineShaderStageCreateInfo& stage : stages)
            vkDestroyShaderModule(device_.handle, stage.module, nullptr);
        const double time = processor_milliseconds() - start;
        vkDestroyPipelineCache(device_.handle, cache, nullptr);
        return time;
    }

    // Calls visit(executable, name, value) for each whole number that the driver reports.
    void for_each_statistic(auto visit) const {
        const auto list =
            device_.function<PFN_vkGetPipelineExecutablePropertiesKHR>("vkGetPipelineExecutablePropertiesKHR");
        const auto query =
            device_.function<PFN_vkGetPipelineExecutableStatisticsKHR>("vkGetPipelineExecutableStatisticsKHR");
        const VkPipelineInfoKHR pipeline{VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, pipeline_};
        uint32_t count = 0;
        check(list(device_.handle, &pipeline, &count, nullptr));
        std::vector<VkPipelineExecutablePropertiesKHR> executables(
            count, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR});
        check(list(device_.handle, &pipeline, &count, executables.data()));
        for (uint32_t index = 0; index < executables.size(); ++index) {
            const VkPipelineExecutableInfoKHR executable{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                                         pipeline_, index};
            check(query(device_.handle, &executable, &count, nullptr));
            std::vector<VkPipelineExecutableStatisticKHR> figures(
                count, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
            check(query(device_.handle, &executable, &count, figures.data()));
            for (const VkPipelineExecutableStatisticKHR& figure : figures)
                if (figure.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
                    visit(executables[index].name, figure.name, figure.value.u64);
        }
    }

private:
    SpirvInterface interface_of(VkShaderStageFlagBits stage) const {
        const auto found =
            std::ranges::find(modules_, stage, [](const Module& module) { return module.interface.stage; });
        return found != modules_.end() ? found->interface : SpirvInterface {};
    }

    void make_layout() {
        std::vector<std::map<uint32_t, VkDescriptorSetLayoutBinding>> sets;
        VkShaderStageFlags stages = 0;
        for (const Module& module : modules_) {
            stages |= module.interface.stage;
            for (const auto& [set, binding, count, type] : module.interface.descriptors) {
                sets.resize(std::max<size_t>(sets.size(), set + 1));
                VkDescriptorSetLayoutBinding& slot = sets[set][binding];
                // DXC puts a texture and its sampler on one binding.
                const bool is_pair = slot.descriptorCount != 0 && slot.descriptorType != type;
                slot = {binding, is_pair ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER : type,
                        std::max(slot.descriptorCount, count), slot.stageFlags | module.interface.stage};
            }
        }
        for (const auto& set : sets) {
            std::vector<VkDescriptorSetLayoutBinding> slots;
            slots.reserve(set.size());
            for (const auto& [binding, slot] : set)
                slots.push_back(slot);
            const VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                                       uint32_t(slots.size()), slots.data()};
            check(vkCreateDescriptorSetLayout(device_.handle, &info, nullptr, &sets_.emplace_back()));
        }
        const VkPushConstantRange push{stages, 0, device_.push_bytes};
        const VkPipelineLayoutCreateInfo layout{
            VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, uint32_t(sets_.size()), sets_.data(), 1, &push};
        check(vkCreatePipelineLayout(device_.handle, &layout, nullptr, &layout_));
    }

    // Colours of floats go to 8 bits a channel, as most do.
    void make_render_pass() {
        const SpirvInterface fragment = interface_of(VK_SHADER_STAGE_FRAGMENT_BIT);
        std::vector<VkAttachmentDescription> attachments;
        const auto attach = [&](VkFormat format) {
            attachments.push_back({.format = format,
                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                   .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                                   .finalLayout = VK_IMAGE_LAYOUT_GENERAL});
            return VkAttachmentReference{uint32_t(attachments.size() - 1), VK_IMAGE_LAYOUT_GENERAL};
        };
        std::vector<VkAttachmentReference> colors, inputs(fragment.input_attachments);
        for (const auto& [location, format] : fragment.outputs) {
            colors.resize(location, {VK_ATTACHMENT_UNUSED});
            colors.push_back(attach(format == VK_FORMAT_R32G32B32A32_SFLOAT ? VK_FORMAT_R8G8B8A8_UNORM : format));
        }
        for (VkAttachmentReference& input : inputs)
            input = attach(VK_FORMAT_R8G8B8A8_UNORM);
        color_count_ = uint32_t(colors.size());
        const VkAttachmentReference depth = attach(VK_FORMAT_D32_SFLOAT);
        const VkSubpassDescription subpass{0,
                                           VK_PIPELINE_BIND_POINT_GRAPHICS,
                                           uint32_t(inputs.size()),
                                           inputs.data(),
                                           color_count_,
                                           colors.data(),
                                           nullptr,
                                           &depth};
        const VkRenderPassCreateInfo info{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                          nullptr,
                                          0,
                                          uint32_t(attachments.size()),
                                          attachments.data(),
                                          1,
                                          &subpass};
        check(vkCreateRenderPass(device_.handle, &info, nullptr, &pass_));

        for (const auto& [location, format] : interface_of(VK_SHADER_STAGE_VERTEX_BIT).inputs)
            attributes_.push_back({location, 0, format, 16 * location});
        topology_ = interface_of(VK_SHADER_STAGE_GEOMETRY_BIT).topology;
    }

    VkResult create_graphics(const std::vector<VkPipelineShaderStageCreateInfo>& stages, VkPipelineCache cache,
                             VkPipelineCreateFlags flags) {
        const VkVertexInputBindingDescription buffer{0, attributes_.empty() ? 0 : attributes_.back().offset + 16};
        const VkPipelineVertexInputStateCreateInfo input{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
                                                         nullptr,
                                                         0,
                                                         1,
                                                         &buffer,
                                                         uint32_t(attributes_.size()),
                                                         attributes_.data()};
        const VkPipelineInputAssemblyStateCreateInfo assembly{
            VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0, topology_};
        const VkViewport viewport{0, 0, 1024, 1024, 0, 1};
        const VkRect2D scissor{{0, 0}, {1024, 1024}};
        const VkPipelineViewportStateCreateInfo view{
            VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
        const VkPipelineRasterizationStateCreateInfo raster{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
        const VkPipelineMultisampleStateCreateInfo samples{VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                           nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
        const VkPipelineDepthStencilStateCreateInfo depth{VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
                                                          nullptr,
                                                          0,
                                                          VK_TRUE,
                                                          VK_TRUE,
                                                          VK_COMPARE_OP_LESS};
        const std::vector<VkPipelineColorBlendAttachmentState> targets(color_count_, {.colorWriteMask = 15});
        const VkPipelineColorBlendStateCreateInfo blend{.sType =
                                                            VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                        .attachmentCount = color_count_,
                                                        .pAttachments = targets.data()};
        const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                                .flags = flags,
                                                .stageCount = uint32_t(stages.size()),
                                                .pStages = stages.data(),
                                                .pVertexInputState = &input,
                                                .pInputAssemblyState = &assembly,
                                                .pViewportState = &view,
                                                .pRasterizationState = &raster,
                                                .pMultisampleState = &samples,
                                                .pDepthStencilState = &depth,
                                                .pColorBlendState = &blend,
                                                .layout = layout_,
                                                .renderPass = pass_};
        return vkCreateGraphicsPipelines(device_.handle, cache, 1, &info, nullptr, &pipeline_);
    }

    const Device& device_;
    std::vector<Module> modules_;
    std::vector<VkDescriptorSetLayout> sets_;
    VkPipelineLayout layout_ = nullptr;
    VkRenderPass pass_ = nullptr;
    uint32_t color_count_ = 0;
    std::vector<VkVertexInputAttributeDescription> attributes_;
    VkPrimitiveTopology topology_{};
    VkPipeline pipeline_ = nullptr;
};

// The first creation captures statistics and is followed by report(); the others are only timed.
double least_time(Pipeline& pipeline, const VkSpecializationInfo& constants, int repeat, bool marks, auto report) {
    const auto attempt = [&](VkPipelineCreateFlags flags) {
        if (marks)
            std::cout << "attempt" << std::endl;
        return pipeline.create(constants, flags);
    };
    const double deadline = processor_milliseconds() + 500;
    double fastest = attempt(VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
    report();
    for (; repeat > 0 && processor_milliseconds() < deadline; --repeat)
        fastest = std::min(fastest, attempt(0));
    return fastest;
}

void create_listed(const Device& device, const std::string& line, int repeat) {
    std::vector<Module> modules;
    std::istringstream paths(line);
    for (std::string path; std::getline(paths, path, '\t');) {
        for (const uint32_t capability : modules.emplace_back(path).interface.capabilities) {
            if (device.offered.contains(capability) && device.offered.at(capability) == 0) {
                std::cout << "lacks " << capability << std::endl;
                return;
            }
        }
    }
    Pipeline pipeline(device, std::move(modules));
    const double time = least_time(pipeline, {}, repeat, true, [&] {
        std::map<std::string, std::string> lines;
        pipeline.for_each_statistic([&](const char* executable, const char* name, uint64_t value) {
            std::string& figures = lines[executable];
            figures += (figures.empty() ? "" : ", ") + std::to_string(value) + ' ' + name;
        });
        for (const auto& [executable, figures] : lines)
            std::cout << executable << " shader: " << figures << std::endl;
    });
    std::cout << "created " << time << std::endl;
}

void create_single(const Device& device, const std::vector<std::string>& arguments) {
    std::vector<uint32_t> values;
    std::vector<VkSpecializationMapEntry> entries;
    for (uint32_t id = 0; id + 2 < arguments.size(); ++id) {
        values.push_back(std::stoul(arguments[id + 2]));
        entries.push_back({id, 4 * id, 4});
    }
    const VkSpecializationInfo constants{uint32_t(entries.size()), entries.data(), 4 * values.size(), values.data()};
    Pipeline pipeline(device, {Module(arguments[1])});
    uint64_t instructions = 0;
    const double time = least_time(pipeline, constants, std::stoi(arguments[0]), false, [&] {
        pipeline.for_each_statistic([&](const char* /*executable*/, const char* name, uint64_t value) {
            if (strcasecmp(name, "instructions") == 0 || strcasecmp(name, "instruction count") == 0)
                instructions = value;
        });
    });
    if (instructions == 0)
        throw std::runtime_error("the driver does not count instructions");
    std::printf("%llu %.4f\n", static_cast<unsigned long long>(instructions), time);
}

} // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() < 2)
        throw std::runtime_error("usage: create-pipelines REPEAT MODULE.spv [CONSTANT...], or REPEAT --list SECONDS");
    // Only v3dv looks in its own cache as well as the caller's.
    setenv("V3DV_ENABLE_PIPELINE_CACHE", "no-default-cache", 1);
    const Device device;
    if (arguments[1] != "--list") {
        create_single(device, arguments);
        return 0;
    }
    for (std::string line; std::getline(std::cin, line);) {
        std::cout << "pipeline" << std::endl;
        alarm(std::stoul(arguments.at(2)));
        create_listed(device, line, std::stoi(arguments[0]));
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
