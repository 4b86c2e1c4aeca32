// Loads a file by the ending of its name: SPIR-V as it is, and any source through glslang.
#include "tools/cli/source_arguments.h"

#include <algorithm>
#include <filesystem>

#include "api/compile.h"
#include "compiler/glsl/glsl.h"
#include "compiler/glsl/offered_extensions.h"
#include "compiler/spirv/read.h"
#include "tools/dialects/dialects.h"
#include "tools/shader_test/file.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

Stage glsl_stage(const std::string& path, const std::string& chosen) {
    const std::optional<Stage> stage = chosen.empty() ? glsl::stage_from_path(path) : glsl::stage_from_name(chosen);
    if (!stage && !chosen.empty())
        fail(ErrorKind::Usage, "unknown stage '{}'; there are: vert, tesc, tese, geom, frag, comp", chosen);
    if (!stage)
        fail_at({path}, ErrorKind::Usage,
                "the name must end in .spv, .vert, .tesc, .tese, .geom, .frag, .comp, .hlsl, .slang or .shader_test, "
                "or --stage must be given");
    return *stage;
}

std::vector<glsl::Result> compile_source(const DialectRequest& request) {
    switch (dialect_of(request.source)) {
    case Dialect::Hlsl: return compile_hlsl_file(request);
    case Dialect::Shadertoy: return {compile_shadertoy(request)};
    case Dialect::RetroArch: return compile_retroarch(request);
    default:
        return {glsl::compile(request.stage ? *request.stage : glsl_stage(request.source.name, ""), request.source,
                              request.options)};
    }
}

DescriptorCount parse_descriptor_count(const std::string& text) {
    const std::vector<std::string_view> sides = split(text, '='), slot = split(sides.front(), '.');
    const auto number = [&](std::string_view digits, int64_t least) {
        const int64_t value = parse_integer(trim(digits)).value_or(-1);
        if (sides.size() != 2 || slot.size() != 2 || value < least || value > UINT32_MAX)
            fail(ErrorKind::Usage, "--descriptors takes SET.BINDING=COUNT, such as 0.1=16, not '{}'", text);
        return uint32_t(value);
    };
    return {number(slot.front(), 0), number(slot.back(), 0), number(sides.back(), 1)};
}

} // namespace

bool is_spirv_file(const std::string& path) {
    return to_lower(path).ends_with(".spv");
}

bool is_shader_file(const std::string& path) {
    try {
        std::error_code ignored;
        return is_spirv_file(path) || is_shader_test(path) || glsl::stage_from_path(path) ||
               (may_be_in_dialect(path) && std::filesystem::is_regular_file(path, ignored) &&
                is_whole_shader({path, read_text_file(path)}));
    } catch (const Error&) {
        return true; // a stage that tepui lacks, or a file that is not text, which load() will say
    }
}

void SourceArguments::declare(Command& command) {
    command.option("-D,--define", defines, "Define a macro").value_name("NAME[=VALUE]");
    command.option("-I,--include-dir", include_dirs, "Search a folder for #include").value_name("DIR");
    command.option("--entry", entry, "The entry point (default: the only one, or main)").value_name("NAME");
    command.option("--spec", specializations, "Set a specialization constant, by id or name").value_name("ID=VALUE");
    command.option("--descriptors", descriptor_counts, "The size of an unsized array of descriptors")
        .value_name("SET.BINDING=COUNT");
    command.option("--stage", stage, "The stage of a source whose name does not tell").value_name("STAGE");
    command.option("--target-env", target_env, "GLSL's rules: vulkan1.0 to vulkan1.3, or opengl").value_name("ENV");
    command.flag("--narrow-textures", stated_key.narrow_textures,
                 "Promise that 16-bit floats hold every texture's channels");
    command.flag("--narrow-color-targets", stated_key.narrow_color_targets, "Promise the same of the colour targets");
    command.option("--patch-vertices", patch_vertices, "The size of the patches that are drawn").value_name("N");
    command.option("--view-mask", stated_key.view_mask, "The views of multiview").value_name("MASK");
    command.flag("--multisampled", stated_key.multisampled, "The framebuffer has several samples in a pixel");
    command.flag("--sample-shading", stated_key.sample_shading, "Shade each of them; implies --multisampled");
    command
        .option("--feedback", stated_key.feedback_varyings, "Capture an OpenGL shader's output by transform feedback")
        .value_name("NAME");
    command.flag("--separate-feedback", stated_key.separate_feedback, "Capture each into a buffer of its own");
}

VariantKey SourceArguments::key() const {
    if (patch_vertices > max_patch_vertices)
        fail(ErrorKind::Usage, "--patch-vertices must be at most {}", max_patch_vertices);
    VariantKey key = stated_key;
    key.patch_vertices = uint8_t(patch_vertices);
    key.multisampled |= key.sample_shading;
    return key;
}

SourceArguments SourceArguments::for_target(std::string_view target) const {
    SourceArguments narrowed = *this;
    if (const Backend* backend = backend_named(target))
        narrowed.features = features - (FeatureSet::all() - backend->chip().compiles);
    return narrowed;
}

std::vector<Module> SourceArguments::load(const std::string& path, std::vector<std::string>* included) const {
    glsl::Options options;
    options.defines = defines;
    options.include_dirs = include_dirs;
    options.target_env = target_env;
    options.hidden_extensions = glsl::extensions_beyond(features);
    if (is_shader_test(path))
        return shader_test::compile_modules(shader_test::read(path), options);

    Module module;
    module.path = path;
    module.entry = entry;
    // The last setting of a binding counts.
    for (auto text = descriptor_counts.rbegin(); text != descriptor_counts.rend(); ++text)
        module.descriptor_counts.push_back(parse_descriptor_count(*text));
    if (is_spirv_file(path)) {
        module.words = spirv::words_from_bytes(read_file(path), path);
        return {module};
    }
    options.entry = entry.empty() ? options.entry : entry;
    DialectRequest request{{path, read_text_file(path)}, options, {}, entry};
    if (!stage.empty())
        request.stage = glsl_stage(path, stage);
    std::vector<Module> modules;
    for (glsl::Result& result : compile_source(request)) {
        modules.emplace_back(module).words = std::move(result.spirv);
        for (const std::string& file : result.included_files)
            if (included != nullptr && std::ranges::count(*included, file) == 0)
                included->push_back(file);
    }
    return modules;
}

void SourceArguments::specialize(std::vector<Module>& modules) const {
    for (const std::string& setting : specializations) {
        const std::vector<std::string_view> sides = split(setting, '=');
        if (sides.size() != 2 || trim(sides[0]).empty() || trim(sides[1]).empty())
            fail(ErrorKind::Usage, "--spec takes ID=VALUE or NAME=VALUE, not '{}'", setting);
        const std::string key(trim(sides[0]));
        std::vector<std::string> offered;
        bool found = false;
        for (Module& module : modules) {
            for (const spirv::SpecConstantInfo& constant : spirv::inspect(module).spec_constants) {
                offered.push_back(
                    fmt::format(fmt::runtime(constant.name.empty() ? "{}" : "{} ({})"), constant.id, constant.name));
                if (key != constant.name && parse_integer(key) != constant.id)
                    continue;
                std::erase_if(module.specializations,
                              [&](const Specialization& earlier) { return earlier.id == constant.id; });
                module.specializations.push_back({constant.id, std::string(trim(sides[1]))});
                found = true;
            }
        }
        if (!found && !modules.empty())
            fail_at({modules.front().path}, ErrorKind::InvalidInput,
                    "there is no specialization constant '{}'; the shader has: {}", key,
                    offered.empty() ? "none" : join(offered, ", "));
    }
}

} // namespace tepui::tools
