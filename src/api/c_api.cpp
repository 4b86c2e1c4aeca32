// The functions of include/tepui/tepui.h. They check and convert the caller's structs, call the C++ interface, and turn
// its exceptions into a status. No exception may leave this file.
#include <algorithm>
#include <cstring>

#include "api/c_pipeline.h"
#include "api/compile.h"
#include "api/container.h"
#include "api/stress.h"
#include "tepui_config.h"

struct tepui_error {
    std::string message;
};

namespace tepui {
namespace {

void require_argument(bool given, const char* name) {
    if (!given)
        fail(ErrorKind::Usage, "{} must not be null", name);
}

// A struct from an older header lacks the last members, which then have their defaults. One from a newer header may
// not use what this library does not know.
template <typename Struct>
Struct read_versioned(const Struct* given, const char* name) {
    require_argument(given != nullptr, name);
    if (given->struct_size <= sizeof(size_t) || given->struct_size > 4096)
        fail(ErrorKind::Usage, "{}'s struct_size must be its sizeof", name);
    const auto* bytes = reinterpret_cast<const uint8_t*>(given);
    const size_t known = std::min(given->struct_size, sizeof(Struct));
    if (std::any_of(bytes + known, bytes + given->struct_size, [](uint8_t byte) { return byte != 0; }))
        fail(ErrorKind::Usage, "{} sets members that this version of tepui does not have", name);
    Struct copy{};
    std::memcpy(&copy, bytes, known);
    return copy;
}

template <typename Element>
std::span<const Element> array_argument(const Element* elements, size_t count, const char* name) {
    require_argument(elements != nullptr || count == 0, name);
    return {elements, count};
}

const char* or_empty(const char* text) {
    return text != nullptr ? text : "";
}

Module convert_module(const tepui_module* given) {
    const tepui_module in = read_versioned(given, "tepui_module");
    Module module;
    const std::span<const uint32_t> words = array_argument(in.spirv, in.word_count, "spirv");
    module.words.assign(words.begin(), words.end());
    module.path = or_empty(in.name);
    module.entry = or_empty(in.entry_point);
    for (const tepui_specialization& value :
         array_argument(in.specializations, in.specialization_count, "specializations"))
        module.specializations.push_back({value.id, "", value.bits});
    return module;
}

VariantKey convert_state(const tepui_state* given) {
    const tepui_state state = given != nullptr ? read_versioned(given, "tepui_state") : tepui_state{};
    if (state.clip_planes > 0xff || state.color_targets > 8)
        fail(ErrorKind::Usage, "there are at most 8 clip planes and 8 colour targets");
    if (state.patch_vertices > max_patch_vertices)
        fail(ErrorKind::Usage, "a patch has at most {} vertices", max_patch_vertices);
    VariantKey key;
    key.clip_planes = uint8_t(state.clip_planes);
    key.color_targets = uint8_t(std::max(state.color_targets, 1U));
    key.flat_shade = state.flat_shade != 0;
    key.two_sided_color = state.two_sided_color != 0;
    key.clamp_vertex_color = state.clamp_vertex_color != 0;
    key.points = state.points != 0;
    key.lines = state.lines != 0;
    key.multisampled = state.multisampled != 0;
    key.narrow_color_targets = state.narrow_color_targets != 0;
    key.narrow_textures = state.narrow_textures != 0;
    key.dispatch_base = state.dispatch_base != 0;
    key.robust_buffer_access = state.robust_buffer_access != 0;
    key.instance_attributes = state.instance_attributes;
    key.first_vertex_provokes = state.first_vertex_provokes != 0;
    key.sample_shading = state.sample_shading != 0;
    key.patch_vertices = uint8_t(state.patch_vertices);
    key.view_mask = state.view_mask;
    if (const float* levels = state.default_tess_levels)
        key.default_tess_levels = {{levels[0], levels[1], levels[2], levels[3]}, {levels[4], levels[5]}};
    for (const char* name : array_argument(state.feedback_varyings, state.feedback_varying_count, "feedback_varyings"))
        key.feedback_varyings.emplace_back(or_empty(name));
    key.separate_feedback = state.separate_feedback != 0;
    return key;
}

bool binding_serves(const tepui_binding& binding, const Resource& resource) {
    const auto offered = ResourceKind(binding.kind);
    const bool is_half = resource.kind == ResourceKind::Texture || resource.kind == ResourceKind::Sampler;
    const bool is_texel_buffer = resource.kind == ResourceKind::SampledImage && resource.dim == ImageDim::Buffer;
    return binding.set == resource.set && binding.binding == resource.binding &&
           (offered == resource.kind || (offered == ResourceKind::SampledImage && is_half) ||
            (offered == ResourceKind::Texture && is_texel_buffer));
}

void check_layout(const CompiledPipeline& pipeline, const tepui_layout& layout) {
    const std::span<const tepui_binding> bindings = array_argument(layout.bindings, layout.binding_count, "bindings");
    for (const CompiledStage& stage : pipeline.stages) {
        for (const Resource& resource : stage.interface.resources) {
            const auto serves = [&](const tepui_binding& binding) {
                return binding_serves(binding, resource) && binding.count >= resource.array_size;
            };
            if (std::none_of(bindings.begin(), bindings.end(), serves))
                fail(ErrorKind::InvalidInput,
                     "the {} shader's '{}' needs {} descriptors of its kind at set {}, binding {}, which the layout "
                     "lacks",
                     stage_name(stage.interface.stage), resource.name, resource.array_size, resource.set,
                     resource.binding);
        }
    }
}

CompiledPipeline compile_from_info(const tepui_compile_info* given) {
    const tepui_compile_info info = read_versioned(given, "tepui_compile_info");
    require_argument(info.target != nullptr, "target");
    if (info.wave_size != 0 && info.wave_size != 32 && info.wave_size != 64)
        fail(ErrorKind::Usage, "wave_size must be 0, 32 or 64");
    std::vector<Module> modules;
    for (const tepui_module* module : array_argument(info.modules, info.module_count, "modules"))
        modules.push_back(convert_module(module));
    const tepui_layout layout = info.layout != nullptr ? read_versioned(info.layout, "tepui_layout") : tepui_layout{};
    for (const tepui_binding& binding : array_argument(layout.bindings, layout.binding_count, "bindings"))
        for (Module& module : modules)
            module.descriptor_counts.push_back({binding.set, binding.binding, binding.count});
    CompileOptions options;
    options.stress = parse_stress_modes(or_empty(info.stress));
    options.wave_size = info.wave_size;
    options.validate = info.validate != 0;
    options.listing = info.listing != 0;

    CompiledPipeline pipeline = compile(find_backend(info.target), modules, convert_state(info.state), options);
    if (info.layout != nullptr)
        check_layout(pipeline, layout);
    return pipeline;
}

tepui_status status_of(ErrorKind kind) {
    switch (kind) {
    case ErrorKind::Usage: return TEPUI_ERROR_USAGE;
    case ErrorKind::InvalidInput: return TEPUI_ERROR_INVALID_INPUT;
    case ErrorKind::Unsupported: return TEPUI_ERROR_UNSUPPORTED;
    case ErrorKind::Limit: return TEPUI_ERROR_LIMIT;
    default: return TEPUI_ERROR_INTERNAL;
    }
}

// Where exceptions become values. With no memory left there is no error object either.
template <typename Make>
tepui_status make_pipeline(tepui_pipeline** pipeline, tepui_error** error, Make make) noexcept {
    if (pipeline != nullptr)
        *pipeline = nullptr;
    if (error != nullptr)
        *error = nullptr;
    try {
        const auto report = [&](tepui_status status, std::string message) {
            if (error != nullptr)
                *error = new tepui_error{std::move(message)};
            return status;
        };
        try {
            require_argument(pipeline != nullptr, "pipeline");
            *pipeline = make();
            return TEPUI_OK;
        } catch (const Error& caught) {
            return report(status_of(caught.kind()), caught.describe());
        } catch (const std::logic_error& caught) {
            return report(TEPUI_ERROR_INTERNAL, caught.what());
        }
    } catch (...) {
        return TEPUI_ERROR_OUT_OF_MEMORY;
    }
}

std::vector<tepui_target> list_targets() {
    std::vector<tepui_target> targets;
    for (const Backend* backend : backends()) {
        const Chip& chip = backend->chip();
        tepui_target& target = targets.emplace_back(tepui_target{chip.name, chip.hardware});
        for (const Stage stage : chip.stages)
            target.stages |= 1U << c_stage(stage);
        if (chip.vulkan) {
            target.subgroup_size = chip.features.subgroup_size;
            target.max_workgroup_invocations = chip.limits.workgroup_invocations;
            target.max_shared_bytes = chip.vulkan->shared_bytes;
            target.max_push_constant_bytes = chip.vulkan->push_constant_bytes;
        }
    }
    return targets;
}

template <typename Entry>
const Entry* find_named(const Entry* entries, size_t count, const char* name) {
    const Entry* found = std::find_if(entries, entries + count,
                                      [&](const Entry& entry) { return std::strcmp(entry.name, or_empty(name)) == 0; });
    return found == entries + count ? nullptr : found;
}

} // namespace
} // namespace tepui

const char* tepui_version() {
    return TEPUI_VERSION;
}

const char* tepui_error_message(const tepui_error* error) {
    return error != nullptr ? error->message.c_str() : "out of memory";
}

void tepui_error_destroy(tepui_error* error) {
    delete error;
}

const tepui_target* tepui_get_target(size_t index) {
    static const std::vector<tepui_target> targets = tepui::list_targets();
    return index < targets.size() ? &targets[index] : nullptr;
}

tepui_status tepui_compile(const tepui_compile_info* info, tepui_pipeline** pipeline, tepui_error** error) {
    return tepui::make_pipeline(pipeline, error, [&] { return new tepui_pipeline(tepui::compile_from_info(info)); });
}

tepui_status tepui_pipeline_load(const void* bytes, size_t size, tepui_pipeline** pipeline, tepui_error** error) {
    return tepui::make_pipeline(pipeline, error, [&] {
        const std::span<const uint8_t> stored =
            tepui::array_argument(static_cast<const uint8_t*>(bytes), size, "bytes");
        return new tepui_pipeline(tepui::from_container(stored, ""), {stored.begin(), stored.end()});
    });
}

void tepui_pipeline_destroy(tepui_pipeline* pipeline) {
    delete pipeline;
}

const char* tepui_pipeline_target(const tepui_pipeline* pipeline) {
    return pipeline != nullptr ? pipeline->pipeline.target.c_str() : nullptr;
}

const tepui_shader* tepui_pipeline_shader(const tepui_pipeline* pipeline, size_t index) {
    return pipeline != nullptr && index < pipeline->shaders.size() ? &pipeline->shaders[index].view : nullptr;
}

const tepui_interface* tepui_pipeline_interface(const tepui_pipeline* pipeline, tepui_stage stage) {
    if (pipeline != nullptr)
        for (const tepui_pipeline::Interface& interface : pipeline->interfaces)
            if (tepui::c_stage(interface.stage) == stage)
                return &interface.view;
    return nullptr;
}

const void* tepui_pipeline_bytes(const tepui_pipeline* pipeline, size_t* size) {
    std::span<const uint8_t> bytes;
    try {
        if (pipeline != nullptr)
            bytes = pipeline->container();
    } catch (const std::bad_alloc&) {
        bytes = {};
    }
    if (size != nullptr)
        *size = bytes.size();
    return bytes.data();
}

uint32_t tepui_shader_statistic(const tepui_shader* shader, const char* name, uint32_t otherwise) {
    const tepui_value* found =
        shader != nullptr ? tepui::find_named(shader->statistics, shader->statistic_count, name) : nullptr;
    return found != nullptr ? found->value : otherwise;
}

uint32_t tepui_shader_launch_value(const tepui_shader* shader, const char* name, uint32_t otherwise) {
    const tepui_value* found =
        shader != nullptr ? tepui::find_named(shader->launch_values, shader->launch_value_count, name) : nullptr;
    return found != nullptr ? found->value : otherwise;
}

const tepui_table* tepui_shader_launch_table(const tepui_shader* shader, const char* name) {
    return shader != nullptr ? tepui::find_named(shader->launch_tables, shader->launch_table_count, name) : nullptr;
}
