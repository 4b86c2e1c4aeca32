// Drives glslang. Its SPIR-V modes refuse old GLSL and the compatibility profile, so OpenGL shaders are parsed as
// plain OpenGL and only then handed to the SPIR-V generator. A shader is tried under each dialect that could apply.
#include <algorithm>
#include <deque>
#include <memory>

#include <glslang/MachineIndependent/localintermediate.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include "compiler/glsl/glsl.h"
#include "compiler/glsl/includer.h"
#include "compiler/glsl/large_stack.h"
#include "compiler/glsl/macro_growth.h"
#include "compiler/glsl/repair.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

enum class Dialect : uint8_t {
    Vulkan,
    OpenGl,
    // Version 460 compatibility, forced. glslang lacks some extensions' features at old versions.
    NewestOpenGl,
};

EShLanguage language_of(Stage stage) {
    constexpr EShLanguage languages[] = {EShLangVertex, EShLangGeometry, EShLangFragment, EShLangCompute};
    return languages[size_t(stage)];
}

TBuiltInResource built_in_limits() {
    TBuiltInResource limits = *GetDefaultResources();
    limits.maxLights = limits.maxClipPlanes = limits.maxTextureCoords = limits.maxDrawBuffers = 8;
    limits.maxAtomicCounterBindings = 8;
    return limits;
}

void set_vulkan_environment(glslang::TShader& shader, const std::string& target_env) {
    struct Environment {
        std::string_view name;
        glslang::EShTargetClientVersion client;
        glslang::EShTargetLanguageVersion spirv;
    };
    constexpr Environment environments[] = {
        {"vulkan", glslang::EShTargetVulkan_1_0, glslang::EShTargetSpv_1_0},
        {"vulkan1.0", glslang::EShTargetVulkan_1_0, glslang::EShTargetSpv_1_0},
        {"vulkan1.1", glslang::EShTargetVulkan_1_1, glslang::EShTargetSpv_1_3},
        {"vulkan1.2", glslang::EShTargetVulkan_1_2, glslang::EShTargetSpv_1_5},
        {"vulkan1.3", glslang::EShTargetVulkan_1_3, glslang::EShTargetSpv_1_6},
    };
    for (const Environment& environment : environments) {
        if (environment.name != target_env)
            continue;
        shader.setEnvInput(glslang::EShSourceGlsl, shader.getStage(), glslang::EShClientVulkan, 100);
        shader.setEnvClient(glslang::EShClientVulkan, environment.client);
        shader.setEnvTarget(glslang::EShTargetSpv, environment.spirv);
        return;
    }
    fail(ErrorKind::Usage, "unknown target environment '%s' (known: vulkan1.0 to vulkan1.3, opengl)",
         target_env.c_str());
}

// Calls visit(words, offset, length) for each preprocessor line, with the words that follow its '#'.
template <typename Visit>
void for_each_directive(const std::string& text, Visit visit) {
    for (size_t at = text.find('#'); at != std::string::npos; at = text.find('#', at)) {
        const size_t end = std::min(text.find('\n', at), text.size());
        const size_t before = at == 0 ? std::string::npos : text.find_last_not_of(" \t", at - 1);
        if (before == std::string::npos || text[before] == '\n' || text[before] == '/')
            visit(split_words(std::string_view(text).substr(at + 1, end - at - 1), " \t():"), at, end - at);
        at = end;
    }
}

struct PreparedSource {
    std::string text, label;
    const char* text_pointer = nullptr;
    const char* label_pointer = nullptr;
    int length = 0;
    bool has_version = false;
    bool invariant_outputs = false;
};

void prepare(PreparedSource& prepared, const Source& source, size_t index, Dialect dialect) {
    prepared.text = normalize_text(source.text);
    for_each_directive(prepared.text, [&](const std::vector<std::string_view>& words, size_t at, size_t length) {
        if (words.size() < 2)
            return;
        prepared.has_version |= words[0] == "version";
        prepared.invariant_outputs |=
            words.size() >= 4 && words[0] == "pragma" && words[2] == "invariant" && words[3] == "all";
        const bool core_but_unknown = words[1] == "GL_ARB_arrays_of_arrays" || words[1] == "GL_NV_image_formats" ||
                                      words[1] == "GL_ARB_texture_query_levels";
        if (dialect == Dialect::NewestOpenGl && words[0] == "extension" && core_but_unknown)
            std::fill_n(&prepared.text[at], std::min(length, prepared.text.find("/*", at) - at), ' ');
    });
    prepared.label = source_label(index);
    prepared.text_pointer = prepared.text.data();
    prepared.label_pointer = prepared.label.c_str();
    prepared.length = int(prepared.text.size());
}

// The first error of a log, whose lines read "ERROR: FILE:LINE: text" or "ERROR: text".
Error first_error(std::string_view log, std::span<const Source> sources) {
    constexpr std::string_view prefix = "ERROR: ";
    std::string_view message = trim(log);
    if (const size_t at = log.find(prefix); at != std::string_view::npos)
        message = trim(log.substr(at + prefix.size(), log.find('\n', at) - at - prefix.size()));
    Place place{sources.front().name};
    const size_t end = message.find(": ");
    const size_t colon = message.substr(0, end).rfind(':');
    if (end != std::string_view::npos && colon != std::string_view::npos) {
        if (const auto line = parse_integer(message.substr(colon + 1, end - colon - 1))) {
            const std::string_view file = message.substr(0, colon);
            const Source* source = find_labelled_source(sources, file);
            if (source || !parse_integer(file))
                place = {source ? source->name : std::string(file),
                         uint32_t(*line) + (source ? source->first_line - 1 : 0)};
            else if (*line > 0) // a #line directive gave a source string number
                place.line = uint32_t(*line);
            message = message.substr(end + 2);
        }
    }
    if (message.starts_with("'' :"))
        message = trim(message.substr(4));
    if (message.starts_with("memory exhausted")) // bison's words for a full stack
        return {ErrorKind::Limit, "brackets and statements are nested deeper than the 10000 states of glslang's parser",
                place};
    std::string text(message);
    const size_t line_end = std::min(log.find('\n', message.data() - log.data()), log.size());
    if (log.substr(line_end).starts_with("\n    ")) // a link error's subject
        text += " " + std::string(trim(split(log.substr(line_end + 1), '\n').front()));
    return {ErrorKind::InvalidInput, text, place};
}

// glslang's linker and generator recurse on the syntax tree, which a long chain of operators makes deep.
class DepthCheck final : public glslang::TIntermTraverser {
public:
    static constexpr int limit = 4096;
    std::optional<glslang::TSourceLoc> too_deep;

    bool visitBinary(glslang::TVisit, glslang::TIntermBinary* node) override { return enters(*node); }
    bool visitUnary(glslang::TVisit, glslang::TIntermUnary* node) override { return enters(*node); }
    bool visitAggregate(glslang::TVisit, glslang::TIntermAggregate* node) override { return enters(*node); }
    bool visitSelection(glslang::TVisit, glslang::TIntermSelection* node) override { return enters(*node); }

private:
    bool enters(const TIntermNode& node) {
        if (depth > limit)
            too_deep = node.getLoc();
        return !too_deep;
    }
};

void check_depth(const glslang::TShader& shader, const Source& source, const std::string& label) {
    DepthCheck check;
    if (TIntermNode* root = shader.getIntermediate()->getTreeRoot())
        root->traverse(&check);
    if (!check.too_deep)
        return;
    const std::string file = check.too_deep->getStringNameOrNum(false);
    const auto line = uint32_t(check.too_deep->line);
    fail_at(file == label ? Place{source.name, line + source.first_line - 1} : Place{file, line}, ErrorKind::Limit,
            "expressions and statements are nested deeper than the limit of %d", DepthCheck::limit);
}

class TreeSurvey final : public glslang::TIntermTraverser {
public:
    bool has_noise = false;
    bool has_vector_shadow_lookup = false;

    bool visitUnary(glslang::TVisit, glslang::TIntermUnary* node) override {
        has_noise |= node->getOp() == glslang::EOpNoise;
        return true;
    }

    bool visitAggregate(glslang::TVisit, glslang::TIntermAggregate* node) override {
        if (node->isTexture() && node->getVectorSize() == 4) {
            const glslang::TSampler& sampler = node->getSequence().front()->getAsTyped()->getType().getSampler();
            glslang::TCrackedTextureOp parts{};
            node->crackTexture(sampler, parts);
            has_vector_shadow_lookup |= sampler.shadow && !parts.gather;
        }
        return true;
    }
};

void survey_declarations(const glslang::TIntermediate& tree, Repairs& repairs) {
    auto note_smooth = [&](const glslang::TType& type, std::string_view name) {
        if ((name == "gl_Color" || name == "gl_SecondaryColor") && type.getQualifier().smooth)
            repairs.explicitly_smooth.emplace_back(name);
    };
    for (TIntermNode* node : tree.findLinkerObjects()->getSequence()) {
        const glslang::TIntermSymbol& symbol = *node->getAsSymbolNode();
        const glslang::TType& type = symbol.getType();
        const bool is_block = type.getBasicType() == glslang::EbtBlock;
        if (type.getQualifier().isUniformOrBuffer() && !type.getQualifier().hasBinding())
            repairs.without_binding.emplace_back((is_block ? type.getTypeName() : symbol.getName()).c_str());
        if (type.getQualifier().isPipeOutput())
            continue;
        note_smooth(type, symbol.getName().c_str());
        if (is_block)
            for (const glslang::TTypeLoc& member : *type.getStruct())
                note_smooth(*member.type, member.type->getFieldName().c_str());
    }
}

std::string make_preamble(Stage stage, const Options& options, Dialect dialect, bool define_noise) {
    std::string preamble = "#extension GL_GOOGLE_include_directive : enable\n";
    for (std::string define : options.defines) {
        if (define.empty() || define.front() == '=' || define.find_first_of("\r\n") != std::string::npos)
            fail(ErrorKind::Usage, "'%s' is not a macro definition: write NAME or NAME=VALUE", define.c_str());
        if (const size_t equals = define.find('='); equals != std::string::npos)
            define[equals] = ' ';
        else
            define += " 1";
        preamble += "#define " + define + "\n";
    }
    // The generator has no code for these functions. GLSL 4.40 defines noise as zero.
    if (dialect != Dialect::Vulkan && stage == Stage::Vertex)
        preamble += "#define ftransform() (gl_ModelViewProjectionMatrix * gl_Vertex)\n";
    if (define_noise)
        preamble += "#define noise1(x) ((x), 0.0)\n#define noise2(x) ((x), vec2(0.0))\n"
                    "#define noise3(x) ((x), vec3(0.0))\n#define noise4(x) ((x), vec4(0.0))\n";
    return preamble;
}

void parse(glslang::TShader& shader, const PreparedSource& source, const Options& options, Dialect dialect,
           Includer& includer, std::span<const Source> sources) {
    shader.setStringsWithLengthsAndNames(&source.text_pointer, &source.length, &source.label_pointer, 1);
    if (options.entry != "main") {
        shader.setEntryPoint(options.entry.c_str());
        shader.setSourceEntryPoint("main");
    }
    int version = int(options.default_version);
    EProfile profile = options.default_es && version >= 300 ? EEsProfile : ENoProfile;
    bool force = !source.has_version;
    auto messages = EShMsgDefault;
    // Without #version, a stage gets at least the first version that has it: glslang prints a complaint otherwise.
    if (shader.getStage() == EShLangCompute)
        version = std::max(version, profile == EEsProfile ? 310 : 430);
    else if (shader.getStage() == EShLangGeometry)
        version = std::max(version, profile == EEsProfile ? 320 : 150);
    if (dialect == Dialect::Vulkan) {
        if (!source.has_version)
            fail_at({sources.front().name}, ErrorKind::InvalidInput, "a Vulkan shader needs a #version");
        set_vulkan_environment(shader, options.target_env.empty() ? "vulkan1.2" : options.target_env);
        messages = EShMessages(EShMsgSpvRules | EShMsgVulkanRules);
    } else if (dialect == Dialect::NewestOpenGl) {
        version = 460;
        profile = ECompatibilityProfile;
        force = true;
    }
    const TBuiltInResource limits = built_in_limits();
    if (!shader.parse(&limits, version, profile, force, false, messages, includer))
        throw includer.failure().value_or(first_error(shader.getInfoLog(), sources));
}

std::vector<uint32_t> generate(glslang::TIntermediate& tree, Dialect dialect, const Source& source) {
    if (dialect != Dialect::Vulkan) {
        glslang::SpvVersion version;
        version.spv = glslang::EShTargetSpv_1_0;
        tree.setSpv(version);
    }
    tree.setSourceFile(source_label(0).c_str());
    glslang::SpvOptions options;
    options.generateDebugInfo = true;
    spv::SpvBuildLogger logger;
    std::vector<uint32_t> words;
    glslang::GlslangToSpv(tree, words, &logger, &options);
    if (const std::string log = logger.getAllMessages(); !log.empty())
        fail_at({source.name}, ErrorKind::Unsupported, "glslang cannot translate the shader: %s",
                std::string(trim(split(log, '\n').front())).c_str());
    return words;
}

Result translate(Stage stage, std::span<const Source> sources, const Options& options, Dialect dialect,
                 bool define_noise = false) {
    const std::string preamble = make_preamble(stage, options, dialect, define_noise);
    Includer includer(sources, options);
    Repairs repairs{.opengl = dialect != Dialect::Vulkan};
    std::vector<PreparedSource> prepared(sources.size());
    std::deque<glslang::TShader> shaders;
    glslang::TProgram program;
    for (size_t i = 0; i < sources.size(); ++i) {
        prepare(prepared[i], sources[i], i, dialect);
        repairs.invariant_outputs |= prepared[i].invariant_outputs;
        glslang::TShader& shader = shaders.emplace_back(language_of(stage));
        shader.setPreamble(preamble.c_str());
        parse(shader, prepared[i], options, dialect, includer, sources);
        check_depth(shader, sources[i], prepared[i].label);
        program.addShader(&shader);
    }
    if (!program.link(EShMsgDefault))
        throw first_error(program.getInfoLog(), sources);

    glslang::TIntermediate& tree = *program.getIntermediate(language_of(stage));
    TreeSurvey survey;
    tree.getTreeRoot()->traverse(&survey);
    if (survey.has_noise && !define_noise)
        return translate(stage, sources, options, dialect, true);
    repairs.vector_shadow_lookups = survey.has_vector_shadow_lookup;
    if (repairs.opengl)
        survey_declarations(tree, repairs);
    return {repair(generate(tree, dialect, sources.front()), sources, repairs), includer.files()};
}

// If every dialect fails, the one that read furthest has the user's real mistake.
Result translate_by_first(std::initializer_list<Dialect> dialects, Stage stage, std::span<const Source> sources,
                          const Options& options) {
    [[maybe_unused]] static const bool initialized = glslang::InitializeProcess();
    TEPUI_CHECK(!sources.empty());
    for (const Source& source : sources) {
        if (source.text.size() > max_source_bytes)
            fail_at({source.name}, ErrorKind::Limit, "the source is over the limit of %zu bytes", max_source_bytes);
        check_macro_growth(source, options);
    }
    auto progress = [](const Error& error) {
        return std::string_view(error.what()).starts_with("Linking") ? UINT32_MAX : error.place().line;
    };
    std::optional<Error> furthest;
    for (Dialect dialect : dialects) {
        try {
            Result result;
            run_on_large_stack([&] { result = translate(stage, sources, options, dialect); });
            return result;
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::InvalidInput)
                throw;
            if (!furthest || progress(error) > progress(*furthest))
                furthest = error;
        }
    }
    throw Error(furthest.value());
}

} // namespace

Result compile(Stage stage, const Source& source, const Options& options) {
    if (options.target_env.starts_with("opengl"))
        return compile_opengl(stage, {&source, 1}, options);
    if (!options.target_env.empty())
        return translate_by_first({Dialect::Vulkan}, stage, {&source, 1}, options);
    return translate_by_first({Dialect::Vulkan, Dialect::OpenGl, Dialect::NewestOpenGl}, stage, {&source, 1}, options);
}

Result compile_opengl(Stage stage, std::span<const Source> sources, const Options& options) {
    return translate_by_first({Dialect::OpenGl, Dialect::NewestOpenGl}, stage, sources, options);
}

} // namespace tepui::glsl
