// Compute pipelines, compiled through the C API alone, and what can be asked about them.
#include <cstring>
#include <filesystem>

#include "util/error.h"
#include "util/file.h"
#include "util/text.h"
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

template <typename Element>
std::string_view bytes_of(const std::vector<Element>& elements) {
    return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)};
}

std::string short_hex(const Digest& digest) {
    std::string text(16, '0');
    for (size_t i = 0; i < text.size(); ++i)
        text[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15];
    return text;
}

const tepui_shader& shader_of(VkPipeline pipeline) {
    return *tepui_pipeline_shader(pipeline->compiled.get(), 0);
}

// Makes one pipeline, from the cache if it can. The cache's key covers everything that the code depends on, while the
// pipeline's hash covers only the SPIR-V, so that a configuration file can name a shader.
class PipelineCompile {
public:
    PipelineCompile(VkDevice device, const VkComputePipelineCreateInfo& info)
        : device_(device), info_(info), pipeline_(std::make_unique<VkPipeline_T>()) {
        module_digest_ = digest_of(bytes_of(info.stage.module->words));
        pipeline_->hash = short_hex(module_digest_);
        pipeline_->settings = device->physical->settings(pipeline_->hash);
        read_specializations();
    }

    std::unique_ptr<VkPipeline_T> run(VkPipelineCache cache) {
        const bool dumps = !pipeline_->settings.dump_dir.empty();
        const bool needs_listing =
            dumps || (info_.flags & VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR) != 0;
        if (cache != nullptr || dumps)
            key_ = cache_key();
        // The SPIR-V is written first, so that it is there for a shader that fails to compile.
        if (dumps)
            dump(pipeline_->hash + ".spv", bytes_of(info_.stage.module->words));
        if (cache == nullptr || needs_listing || !load(*cache))
            compile(needs_listing);
        if (cache != nullptr)
            store(*cache, needs_listing);
        if (dumps)
            dump_results();
        return std::move(pipeline_);
    }

private:
    bool has_dispatch_base() const { return (info_.flags & VK_PIPELINE_CREATE_DISPATCH_BASE_BIT) != 0; }

    Digest cache_key() const {
        const Settings& settings = pipeline_->settings;
        std::string identity(module_digest_.begin(), module_digest_.end());
        append_format(identity, "{}|{}|{}|{}|{}|{}|", int(has_dispatch_base()), int(device_->robust_buffer_access),
                      info_.stage.pName, settings.stress, settings.wave_size, specialization_text());
        return digest_of(identity += bytes_of(info_.layout->bindings));
    }

    std::string specialization_text() const {
        std::string text;
        for (const tepui_specialization& value : specializations_)
            append_format(text, "specialization {}: 0x{:x}\n", value.id, value.bits);
        return text;
    }

    void read_specializations() {
        const VkSpecializationInfo* given = info_.stage.pSpecializationInfo;
        if (given == nullptr)
            return;
        for (const VkSpecializationMapEntry& entry : std::span(given->pMapEntries, given->mapEntryCount)) {
            uint64_t bits = 0;
            std::memcpy(&bits, static_cast<const uint8_t*>(given->pData) + entry.offset,
                        std::min(entry.size, sizeof bits));
            specializations_.push_back({entry.constantID, bits});
        }
    }

    bool load(VkPipelineCache_T& cache) {
        const std::lock_guard lock(cache.mutex);
        const auto found = cache.entries.find(key_);
        if (found == cache.entries.end())
            return false;
        tepui_pipeline* loaded = nullptr;
        if (const auto* bytes = std::get_if<std::string>(&found->second); bytes == nullptr)
            pipeline_->compiled = std::get<std::shared_ptr<const tepui_pipeline>>(found->second);
        else if (tepui_pipeline_load(bytes->data(), bytes->size(), &loaded, nullptr) == TEPUI_OK)
            pipeline_->compiled.reset(loaded, tepui_pipeline_destroy);
        return pipeline_->compiled != nullptr;
    }

    // A later pipeline that did not ask for a listing must not get one, so that goes in as bytes, which have none.
    void store(VkPipelineCache_T& cache, bool has_listing) const {
        VkPipelineCache_T::Entry entry = pipeline_->compiled;
        if (has_listing) {
            const std::span<const uint8_t> bytes = container_of(*pipeline_->compiled);
            entry = std::string(bytes.begin(), bytes.end());
        }
        const std::lock_guard lock(cache.mutex);
        cache.entries[key_] = std::move(entry);
    }

    void compile(bool listing) {
        const Settings& settings = pipeline_->settings;
        const std::vector<uint32_t>& words = info_.stage.module->words;
        const std::string name = "shader " + pipeline_->hash;
        const tepui_module module{sizeof module,          words.data(), words.size(),
                                  info_.stage.pName,      name.c_str(), specializations_.data(),
                                  specializations_.size()};
        const tepui_module* const modules[] = {&module};
        const tepui_layout layout{sizeof layout, info_.layout->bindings.data(), info_.layout->bindings.size()};
        tepui_state state{};
        state.struct_size = sizeof state;
        state.dispatch_base = has_dispatch_base() ? 1 : 0;
        state.robust_buffer_access = device_->robust_buffer_access ? 1 : 0;
        tepui_compile_info request{};
        request.struct_size = sizeof request;
        request.target = device_->physical->chip->name;
        request.modules = modules;
        request.module_count = 1;
        request.layout = &layout;
        request.state = &state;
        request.stress = settings.stress.c_str();
        request.wave_size = settings.wave_size;
        request.validate = settings.validate ? 1 : 0;
        request.listing = listing ? 1 : 0;

        tepui_pipeline* compiled = nullptr;
        tepui_error* error = nullptr;
        const tepui_status status = tepui_compile(&request, &compiled, &error);
        const std::unique_ptr<tepui_error, void (*)(tepui_error*)> owned_error(error, tepui_error_destroy);
        if (status != TEPUI_OK)
            throw std::runtime_error(tepui_error_message(error));
        pipeline_->compiled.reset(compiled, tepui_pipeline_destroy);
    }

    void dump(const std::string& name, std::string_view content) const {
        std::filesystem::create_directories(pipeline_->settings.dump_dir);
        write_text_file(pipeline_->settings.dump_dir + "/" + name, content);
    }

    void dump_results() const {
        const tepui_shader& shader = shader_of(pipeline_.get());
        const std::string stem = pipeline_->hash + "-" + short_hex(key_) + "-" + device_->physical->chip->name;
        std::string statistics = specialization_text();
        for (const tepui_value& figure : std::span(shader.statistics, shader.statistic_count))
            append_format(statistics, "{}: {}\n", figure.name, figure.value);
        dump(stem + ".txt", statistics);
        dump(stem + ".s", shader.listing);
    }

    VkDevice device_;
    const VkComputePipelineCreateInfo& info_;
    std::unique_ptr<VkPipeline_T> pipeline_;
    std::vector<tepui_specialization> specializations_;
    Digest module_digest_{};
    Digest key_{};
};

} // namespace

VkResult CreateShaderModule(VkDevice, const VkShaderModuleCreateInfo* pCreateInfo, const VkAllocationCallbacks*,
                            VkShaderModule* pShaderModule) {
    *pShaderModule = new VkShaderModule_T{{pCreateInfo->pCode, pCreateInfo->pCode + pCreateInfo->codeSize / 4}};
    return VK_SUCCESS;
}

void DestroyShaderModule(VkDevice, VkShaderModule shaderModule, const VkAllocationCallbacks*) {
    delete shaderModule;
}

VkResult CreateComputePipelines(VkDevice device, VkPipelineCache pipelineCache, uint32_t createInfoCount,
                                const VkComputePipelineCreateInfo* pCreateInfos, const VkAllocationCallbacks*,
                                VkPipeline* pPipelines) {
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < createInfoCount; ++i) {
        try {
            pPipelines[i] = PipelineCompile(device, pCreateInfos[i]).run(pipelineCache).release();
        } catch (...) {
            pPipelines[i] = nullptr;
            result = result_of_exception("vkCreateComputePipelines");
        }
    }
    return result;
}

void DestroyPipeline(VkDevice device, VkPipeline pipeline, const VkAllocationCallbacks*) {
    const std::lock_guard lock(device->gpu_mutex);
    delete pipeline;
}

VkResult GetPipelineExecutablePropertiesKHR(VkDevice device, const VkPipelineInfoKHR* pPipelineInfo,
                                            uint32_t* pExecutableCount,
                                            VkPipelineExecutablePropertiesKHR* pProperties) {
    return enumerate(1, pExecutableCount, pProperties, [&](uint32_t, VkPipelineExecutablePropertiesKHR& out) {
        out.stages = VK_SHADER_STAGE_COMPUTE_BIT;
        set_text(out.name, "Compute shader");
        set_text(out.description, "Shader " + pPipelineInfo->pipeline->hash + " for " + device->physical->chip->name);
        out.subgroupSize = tepui_shader_launch_value(&shader_of(pPipelineInfo->pipeline), "wave_size",
                                                     device->physical->chip->features.subgroup_size);
    });
}

VkResult GetPipelineExecutableStatisticsKHR(VkDevice, const VkPipelineExecutableInfoKHR* pExecutableInfo,
                                            uint32_t* pStatisticCount, VkPipelineExecutableStatisticKHR* pStatistics) {
    const tepui_shader& shader = shader_of(pExecutableInfo->pipeline);
    return enumerate(shader.statistic_count, pStatisticCount, pStatistics,
                     [&](uint32_t i, VkPipelineExecutableStatisticKHR& out) {
                         set_text(out.name, shader.statistics[i].name);
                         set_text(out.description, "The figure of this name in `tepui compile --json`");
                         out.format = VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR;
                         out.value.u64 = shader.statistics[i].value;
                     });
}

VkResult GetPipelineExecutableInternalRepresentationsKHR(
    VkDevice, const VkPipelineExecutableInfoKHR* pExecutableInfo, uint32_t* pInternalRepresentationCount,
    VkPipelineExecutableInternalRepresentationKHR* pInternalRepresentations) {
    const std::string_view listing = shader_of(pExecutableInfo->pipeline).listing;
    bool cut = false;
    const VkResult result = enumerate(listing.empty() ? 0 : 1, pInternalRepresentationCount, pInternalRepresentations,
                                      [&](uint32_t, VkPipelineExecutableInternalRepresentationKHR& out) {
                                          set_text(out.name, "Assembly");
                                          set_text(out.description, "The machine code");
                                          out.isText = VK_TRUE;
                                          auto* text = static_cast<char*>(out.pData);
                                          cut = text != nullptr && out.dataSize <= listing.size();
                                          if (text != nullptr && out.dataSize != 0)
                                              text[listing.copy(text, out.dataSize - 1)] = '\0';
                                          out.dataSize = cut ? out.dataSize : listing.size() + 1;
                                      });
    return cut ? VK_INCOMPLETE : result;
}

} // namespace tepui::vk
