// Sets glslang up for each step, and splits its log into complaints. glslang reports only through that log, so the
// wording of its messages is part of the interface here.
#include "compiler/glsl/glslang_calls.h"

#include <algorithm>

#include <glslang/Public/ResourceLimits.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include "compiler/glsl/extensions.h"
#include "compiler/glsl/tokens.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

constexpr int hlsl_messages = EShMsgReadHlsl | EShMsgHlslOffsets | EShMsgHlslLegalization | EShMsgDebugInfo;

EShLanguage language_of(Stage stage) {
    [[maybe_unused]] static const bool initialized = glslang::InitializeProcess();
    constexpr EShLanguage languages[stage_count] = {EShLangVertex,  EShLangGeometry,    EShLangFragment,
                                                    EShLangCompute, EShLangTessControl, EShLangTessEvaluation};
    return languages[size_t(stage)];
}

TBuiltInResource built_in_limits() {
    TBuiltInResource limits = *GetDefaultResources();
    limits.maxLights = limits.maxClipPlanes = limits.maxTextureCoords = limits.maxDrawBuffers = 8;
    limits.maxAtomicCounterBindings = 8;
    return limits;
}

// Reads "FILE:LINE: text", or just "text". A file's name may have colons of its own.
Complaint read_complaint(std::string_view text, bool is_error) {
    Complaint complaint{is_error};
    for (size_t end = text.find(": "); end != text.npos && !text.starts_with('\''); end = text.find(": ", end + 1)) {
        const size_t colon = text.substr(0, end).rfind(':');
        const auto line = colon == text.npos ? std::nullopt : parse_integer(text.substr(colon + 1, end - colon - 1));
        if (!line)
            continue;
        complaint.file = parse_integer(text.substr(0, colon)) ? "" : text.substr(0, colon);
        complaint.line = uint32_t(*line);
        text.remove_prefix(end + 2);
        break;
    }
    complaint.text = trim(text.substr(text.starts_with("'' :") ? 4 : 0));
    return complaint;
}

std::vector<Complaint> read_log(std::string_view log, bool succeeded) {
    std::vector<Complaint> all;
    bool has_error = false;
    for (const std::string_view line : split(log, '\n')) {
        const bool is_error = line.starts_with("ERROR: ");
        if (is_error && line.find(" compilation errors.") != line.npos)
            continue;
        has_error |= is_error;
        if (is_error || line.starts_with("WARNING: "))
            all.push_back(read_complaint(line.substr(line.find(' ') + 1), is_error && !succeeded));
        else if (line.starts_with("    ") && !all.empty()) // a link error's subject
            all.back().text.append(" ").append(trim(line));
    }
    if (!succeeded && !has_error)
        all.push_back({.text = std::string(trim(log))});
    return all;
}

} // namespace

std::string Complaint::missing_extension(const Version& version) const {
    if (!mentions("extension not supported"))
        return {};
    const std::string_view name = split_words(text).back();
    return std::string(std::ranges::count(added_extensions(version), name) == 0 ? name : "");
}

Error error_for(const Complaint& complaint, const Place& place, std::span<const Complaint> all,
                const Version& version) {
    if (!complaint.missing_extension(version).empty())
        return {ErrorKind::Unsupported, complaint.text, place};
    for (const Complaint& other : all)
        if (const std::string name = other.missing_extension(version); !name.empty())
            return {ErrorKind::Unsupported,
                    complaint.text + " (the shader enables " + name + ", which is not supported)", place};
    return {ErrorKind::InvalidInput, complaint.text, place};
}

Glslang::Glslang(Stage stage, Rules rules, const Options& options)
    : language_(language_of(stage)), rules_(rules), options_(options) {}

EShMessages Glslang::set_environment(glslang::TShader& shader) const {
    struct Environment {
        std::string_view name;
        glslang::EShTargetClientVersion client;
        glslang::EShTargetLanguageVersion spirv;
    };
    constexpr Environment environments[] = {
        {"", glslang::EShTargetVulkan_1_2, glslang::EShTargetSpv_1_5},
        {"vulkan", glslang::EShTargetVulkan_1_0, glslang::EShTargetSpv_1_0},
        {"vulkan1.0", glslang::EShTargetVulkan_1_0, glslang::EShTargetSpv_1_0},
        {"vulkan1.1", glslang::EShTargetVulkan_1_1, glslang::EShTargetSpv_1_3},
        {"vulkan1.2", glslang::EShTargetVulkan_1_2, glslang::EShTargetSpv_1_5},
        {"vulkan1.3", glslang::EShTargetVulkan_1_3, glslang::EShTargetSpv_1_6},
    };
    if (rules_ == Rules::OpenGl)
        return EShMsgCascadingErrors;
    for (const Environment& environment : environments) {
        if (environment.name != options_.target_env)
            continue;
        const bool is_hlsl = rules_ == Rules::Hlsl;
        shader.setEnvInput(is_hlsl ? glslang::EShSourceHlsl : glslang::EShSourceGlsl, language_,
                           glslang::EShClientVulkan, 100);
        shader.setEnvClient(glslang::EShClientVulkan, environment.client);
        shader.setEnvTarget(glslang::EShTargetSpv, environment.spirv);
        return EShMessages(EShMsgSpvRules | EShMsgVulkanRules | (is_hlsl ? hlsl_messages : 0));
    }
    fail(ErrorKind::Usage, "unknown target environment '{}' (known: vulkan1.0 to vulkan1.3, opengl)",
         options_.target_env);
}

std::vector<Complaint> Glslang::preprocess(const std::string& text, const std::string& preamble, const Version& version,
                                           Includer& includer, std::string& output) {
    const char* start = text.data();
    const int length = int(text.size());
    glslang::TShader shader(language_);
    shader.setStringsWithLengthsAndNames(&start, &length, &source_label, 1);
    shader.setPreamble(preamble.c_str());
    const EProfile profile = version.profile == "es"              ? EEsProfile
                             : version.profile == "compatibility" ? ECompatibilityProfile
                             : version.profile == "core"          ? ECoreProfile
                                                                  : ENoProfile;
    const TBuiltInResource limits = built_in_limits();
    const auto messages = EShMessages(set_environment(shader) | EShMsgCascadingErrors);
    const bool succeeded =
        shader.preprocess(&limits, int(version.number), profile, true, false, messages, &output, includer);
    return read_log(shader.getInfoLog(), succeeded);
}

std::vector<Complaint> Glslang::parse(const std::string& text) {
    const char* start = text.c_str();
    glslang::TShader& shader = shaders_.emplace_back(language_);
    shader.setStrings(&start, 1);
    if (options_.entry != "main") {
        shader.setEntryPoint(options_.entry.c_str());
        shader.setSourceEntryPoint("main");
    }
    const TBuiltInResource limits = built_in_limits();
    const bool succeeded = shader.parse(&limits, 110, false, set_environment(shader));
    program_.addShader(&shader);
    return read_log(shader.getInfoLog(), succeeded);
}

std::vector<Complaint> Glslang::parse_hlsl(const Source& source, const std::string& preamble, Includer& includer) {
    const char *start = source.text.c_str(), *name = source.name.c_str();
    glslang::TShader& shader = shaders_.emplace_back(language_);
    shader.setStringsWithLengthsAndNames(&start, nullptr, &name, 1);
    shader.setPreamble(preamble.c_str());
    shader.setEntryPoint(options_.entry.c_str());
    shader.setHlslIoMapping(true);
    shader.setAutoMapBindings(true);
    shader.setAutoMapLocations(true);
    const TBuiltInResource limits = built_in_limits();
    const bool succeeded = shader.parse(&limits, 100, false, set_environment(shader), includer);
    program_.addShader(&shader);
    return read_log(shader.getInfoLog(), succeeded);
}

void Glslang::shift_registers(unsigned t, unsigned s, unsigned u) {
    shaders_.front().setShiftBinding(glslang::EResTexture, t);
    shaders_.front().setShiftBinding(glslang::EResSampler, s);
    shaders_.front().setShiftBinding(glslang::EResUav, u);
}

std::vector<Complaint> Glslang::link() {
    const bool succeeded = rules_ == Rules::Hlsl ? program_.link(EShMessages(hlsl_messages)) && program_.mapIO()
                                                 : program_.link(EShMsgDefault);
    return read_log(program_.getInfoLog(), succeeded);
}

std::vector<Complaint> Glslang::generate(std::vector<uint32_t>& words) {
    glslang::SpvOptions options;
    options.generateDebugInfo = true;
    spv::SpvBuildLogger logger;
    glslang::GlslangToSpv(*program_.getIntermediate(language_), words, &logger, &options);
    if (const std::string log = logger.getAllMessages(); !log.empty())
        return {{.text = std::string(trim(split(log, '\n').front()))}};
    // Plain OpenGL names no version of SPIR-V, and the generator then keeps to the first.
    words[1] = std::max<uint32_t>(words[1], glslang::EShTargetSpv_1_0);
    return {};
}

} // namespace tepui::glsl
