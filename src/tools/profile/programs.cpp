// Mesa writes a program down before it links it, so its files lack the language's version. They are taken apart here,
// and written again as files that compile.
#include "tools/profile/programs.h"

#include <algorithm>
#include <filesystem>

#include <re2/re2.h>
#include <sys/stat.h>

#include "compiler/glsl/offered_extensions.h"
#include "compiler/spirv/binary.h"
#include "compiler/spirv/read.h"
#include "tools/profile/blake3.h"
#include "tools/shader_test/file.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

uint32_t number_of_stage(Stage stage) {
    return uint32_t(std::ranges::find(numbered_stages, stage) - numbered_stages);
}

// Each shader is a line such as "[vertex shader]", its source and a newline.
AppProgram parse_mesa_capture(std::string_view text) {
    AppProgram program;
    for (const std::string_view line : split(text.substr(0, text.rfind('\n')), '\n')) {
        const auto* heading = std::ranges::find_if(
            numbered_stages, [&](Stage stage) { return line == fmt::format("[{} shader]", stage_name(stage)); });
        if (heading != std::end(numbered_stages))
            program.shaders.push_back({*heading});
        else if (!program.shaders.empty())
            program.shaders.back().content.append(line) += '\n';
        else
            program.is_separable |= line == "SSO ENABLED";
    }
    for (AppShader& shader : program.shaders)
        if (!shader.content.empty())
            shader.content.pop_back();
    // That is how a shader in SPIR-V, or one that was given no source, is printed.
    if (std::ranges::count(program.shaders, "(null)", &AppShader::content) != 0)
        program.shaders.clear();
    return program;
}

shader_test::File glsl_file(const AppProgram& program, uint32_t version, bool es) {
    shader_test::File file{.path = program.name, .glsl_version = version, .es = es};
    file.linkage = program.is_separable ? link::Linkage::SeparableProgram : link::Linkage::OneProgram;
    for (size_t i = 0; i < program.shaders.size(); ++i)
        file.shaders[unsigned(program.shaders[i].stage)].push_back(
            {program.file_of(i), normalize_text(program.shaders[i].content)});
    return file;
}

// The program at the latest #version of its shaders. Without any it is in ES 1.00 or in desktop 1.10, and Mesa does not
// say which. It is taken for ES if it speaks of precision and compiles so.
shader_test::File versioned_file(const AppProgram& program) {
    static const RE2 directive(R"((?m)^[ \t]*#[ \t]*version[ \t]+([1-9]\d\d)[ \t]*(es)?)", RE2::Latin1);
    uint32_t latest = 0;
    bool es = false;
    for (const AppShader& shader : program.shaders) {
        std::string profile;
        if (uint32_t version = 0; RE2::PartialMatch(normalize_text(shader.content), directive, &version, &profile)) {
            latest = std::max(latest, version);
            es = version == 100 || !profile.empty();
        }
    }
    if (latest != 0)
        return glsl_file(program, latest, es);
    if (shader_test::File file = glsl_file(program, 100, true);
        file.mentions("precision") || file.mentions("mediump") || file.mentions("highp") || file.mentions("lowp")) {
        try {
            shader_test::compile_modules(file);
            return file;
        } catch (const Error&) {
            // So it is desktop GLSL, with macros of those names.
        }
    }
    return glsl_file(program, 110, false);
}

// `type_words` are those of its OpTypeInt or OpTypeFloat.
void set_constant(std::span<uint32_t> words, std::span<const uint32_t> type_words, uint64_t value) {
    if ((words[0] & SpvOpCodeMask) != SpvOpSpecConstant) {
        words[0] = (words[0] & ~SpvOpCodeMask) | (value != 0 ? SpvOpSpecConstantTrue : SpvOpSpecConstantFalse);
        return;
    }
    // A narrow signed literal fills its word with its sign.
    if (type_words.size() == 4 && (type_words[0] & SpvOpCodeMask) == SpvOpTypeInt && type_words[3] != 0)
        value = type_words[2] == 8 ? int8_t(value) : type_words[2] == 16 ? int16_t(value) : value;
    for (size_t i = 3; i < words.size(); ++i, value >>= 32)
        words[i] = uint32_t(value);
}

} // namespace

bool AppProgram::has(Stage stage) const {
    return std::ranges::count(shaders, stage, &AppShader::stage) != 0;
}

std::string AppProgram::file_of(size_t shader) const {
    constexpr const char* endings[] = {"vert", "tesc", "tese", "geom", "frag", "comp"};
    const Stage stage = shaders[shader].stage;
    const auto earlier = std::ranges::count(std::span(shaders).first(shader), stage, &AppShader::stage);
    return fmt::format("{}{}.{}{}", name, earlier == 0 ? "" : fmt::format("-{}", earlier + 1),
                       endings[number_of_stage(stage)], is_spirv ? ".spv" : "");
}

std::string AppProgram::source_hash(Stage stage) const {
    std::string hashes;
    for (const AppShader& shader : shaders)
        if (shader.stage == stage)
            hashes += blake3(shader.content);
    return std::ranges::count(shaders, stage, &AppShader::stage) == 1 ? hashes : blake3(hashes);
}

PipelineSource AppProgram::load(FeatureSet features) const {
    PipelineSource source;
    for (size_t i = 0; i < shaders.size(); ++i) {
        const std::string& file = source.files.emplace_back(file_of(i));
        if (is_spirv)
            source.modules.push_back({spirv::words_from_bytes(bytes_of(shaders[i].content), file), file});
        else
            source.texts[file] = normalize_text(shaders[i].content);
    }
    if (is_spirv)
        return source;
    const shader_test::File file = versioned_file(*this);
    source.modules = shader_test::compile_modules(file, {.hidden_extensions = glsl::extensions_beyond(features)});
    for (Module& module : source.modules)
        module.path = file.shaders[unsigned(spirv::stage_of(module))].front().name;
    return source;
}

std::map<std::string, std::string> AppProgram::files() const {
    std::map<std::string, std::string> all;
    if (is_spirv) {
        for (size_t i = 0; i < shaders.size(); ++i)
            all[file_of(i)] = shaders[i].content;
        return all;
    }
    const shader_test::File file = versioned_file(*this);
    std::string& text = all[name + ".shader_test"];
    text = fmt::format("[require]\nGLSL{} >= {}.{:02}\n", file.es ? " ES" : "", file.glsl_version / 100,
                       file.glsl_version % 100);
    if (is_separable)
        text += "GL_ARB_separate_shader_objects\nSEPARABLE PROGRAM ENABLED\n";
    for (const AppShader& shader : shaders) {
        append_format(text, "\n[{} shader]\n", stage_name(shader.stage));
        const std::string source = normalize_text(shader.content);
        // A bracket in the first column would start a section.
        for (const std::string_view line : split(source, '\n'))
            append_format(text, "{}{}\n", line.starts_with('[') ? "/**/" : "", line);
    }
    return all;
}

std::vector<GlLink> read_gl_links(const std::string& folder) {
    // Files are named NUMBER or NUMBER-REPEAT. Their times are coarse, and the names settle a tie.
    std::map<std::array<uint64_t, 3>, AppProgram> in_order;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
        const std::string stem = path.stem();
        const std::vector<std::string_view> numbers = split(stem, '-');
        const auto number = [&](size_t i) { return i < numbers.size() ? parse_integer(numbers[i]).value_or(0) : 0; };
        struct stat status {};
        stat(path.c_str(), &status);
        const std::vector<uint8_t> bytes = read_file(path);
        in_order[{uint64_t(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec, uint64_t(number(1)),
                  uint64_t(number(0))}] = parse_mesa_capture(std::string(bytes.begin(), bytes.end()));
    }
    std::vector<GlLink> links;
    for (auto& [order, program] : in_order)
        if (!program.shaders.empty())
            links.push_back({std::move(program), order[2], order[0]});
    return links;
}

std::string specialize_module(std::string_view module, Stage stage, std::string_view entry,
                              const std::map<uint64_t, uint64_t>& constants) {
    constexpr size_t header_words = 5;
    const Module given{spirv::words_from_bytes(bytes_of(module), "")};
    spirv::Binary in(given);
    std::vector<uint32_t> words(given.words.begin(), given.words.begin() + header_words);
    std::map<uint32_t, uint64_t> values; // by result id
    std::map<uint32_t, std::span<const uint32_t>> types;
    for (uint32_t function = 0; in.advance();) {
        const uint32_t op = in.opcode();
        const std::span current(&given.words[in.offset()], in.word_count());
        if (op == SpvOpEntryPoint) {
            if (in.word(1) != number_of_stage(stage) || in.string(3) != entry)
                continue;
            function = in.word(2);
        }
        if ((op == SpvOpExecutionMode || op == SpvOpExecutionModeId) && in.word(1) != function)
            continue;
        if (op == SpvOpDecorate && in.word(2) == SpvDecorationSpecId && constants.contains(in.word(3)))
            values[in.word(1)] = constants.at(in.word(3));
        if (op == SpvOpTypeInt || op == SpvOpTypeFloat)
            types[in.word(1)] = current;
        words.insert(words.end(), current.begin(), current.end());
        if (op >= SpvOpSpecConstantTrue && op <= SpvOpSpecConstant && values.contains(in.word(2)))
            set_constant(std::span(words).last(current.size()), types[in.word(1)], values[in.word(2)]);
    }
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

} // namespace tepui::tools
