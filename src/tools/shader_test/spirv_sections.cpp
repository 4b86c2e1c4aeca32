// ARB_gl_spirv. Its names mean nothing, and may be missing: a uniform is known by its location. The runner keeps values
// by name, so each uniform is given one that all stages agree on.
#include <cstring>

#include "compiler/link/rules/declarations.h"
#include "compiler/spirv/binary.h"
#include "compiler/spirv/read.h"
#include "tepui_config.h"
#include "tools/shader_test/commands.h"
#include "tools/shader_test/modules.h"
#include "util/text.h"

#if TEPUI_HAS_GLSLANG
#include <spirv-tools/libspirv.hpp>
#endif

namespace tepui::shader_test {

namespace {

std::vector<uint32_t> assemble(const glsl::Source& source) {
    Place place{source.name, source.first_line};
#if TEPUI_HAS_GLSLANG
    // The file's own comments start with #, and SPIR-V's with a semicolon.
    std::string text, complaint;
    for (const std::string_view line : split(source.text, '\n'))
        text.append(trim(line).starts_with('#') ? "" : line).push_back('\n');
    spvtools::SpirvTools tools(SPV_ENV_OPENGL_4_5);
    tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t& at, const char* message) {
        complaint = trim(message);
        place.line = source.first_line + uint32_t(at.line);
    });
    std::vector<uint32_t> words;
    if (!tools.Assemble(text, &words))
        fail_at(place, ErrorKind::InvalidInput, "invalid SPIR-V assembly: {}", complaint);
    return words;
#else
    fail_at(place, ErrorKind::Unsupported, "this build has no SPIRV-Tools, which assembles SPIR-V");
#endif
}

void append_name(std::vector<uint32_t>& words, SpvOp opcode, std::initializer_list<uint32_t> ids,
                 const std::string& name) {
    const size_t name_words = name.size() / 4 + 1;
    words.push_back(uint32_t(1 + ids.size() + name_words) << SpvWordCountShift | opcode);
    words.insert(words.end(), ids);
    words.resize(words.size() + name_words);
    std::memcpy(&words[words.size() - name_words], name.data(), name.size());
}

std::vector<uint32_t> new_names(const Module& module) {
    std::vector<uint32_t> names;
    for (const link::Declaration& declared : link::read_declarations(module))
        if (declared.storage == link::Storage::Uniform && !declared.is_block())
            append_name(names, SpvOpName, {declared.id},
                        declared.location
                            ? fmt::format("location{}", *declared.location)
                            : fmt::format("binding{}_{}", declared.binding.value_or(0), declared.offset.value_or(0)));
    for (spirv::Binary in(module); in.advance();)
        for (uint32_t member = 0; in.opcode() == SpvOpTypeStruct && member + 2 < in.word_count(); ++member)
            append_name(names, SpvOpMemberName, {in.word(1), member}, fmt::format("member{}", member));
    return names;
}

void replace_names(Module& module) {
    constexpr size_t header_words = 5;
    std::vector<uint32_t> names = new_names(module);
    std::vector<uint32_t> words(module.words.begin(), module.words.begin() + header_words);
    for (spirv::Binary in(module); in.advance();) {
        // Names come before the decorations and the types.
        const bool is_type = in.opcode() >= SpvOpTypeVoid && in.opcode() <= SpvOpTypeFunction;
        if (is_type || in.opcode() == SpvOpDecorate || in.opcode() == SpvOpMemberDecorate) {
            words.insert(words.end(), names.begin(), names.end());
            names.clear();
        }
        if (in.opcode() != SpvOpName && in.opcode() != SpvOpMemberName)
            words.insert(words.end(), &module.words[in.offset()], &module.words[in.offset()] + in.word_count());
    }
    module.words = std::move(words);
}

Specialization parse_specialization(const Line& line, const std::string& path) {
    constexpr Choice<BaseType> types[] = {{"uint", BaseType::Uint}, {"float", BaseType::Float}};
    const std::vector<std::string_view> words = split_words(line.text);
    try {
        if (words.size() != 3)
            fail(ErrorKind::InvalidInput, "expected a type, an id and a value, as in 'uint 0 42'");
        const BaseType type = choose(words[0], types, "type");
        return {.id = parse_value(BaseType::Uint, words[1]), .bits = parse_value(type, words[2])};
    } catch (const Error& error) {
        throw Error(error.kind(), error.what(), {path, line.number});
    }
}

} // namespace

Module assemble_section(const File& file, Stage stage) {
    const glsl::Source& source = file.spirv[unsigned(stage)].value();
    Module module{.words = assemble(source), .path = file.path, .opengl = true};
    if (const Stage found = spirv::stage_of(module); found != stage)
        fail_at({file.path, source.first_line}, ErrorKind::InvalidInput, "the module holds a {} shader, not a {} one",
                stage_name(found), stage_name(stage));
    replace_names(module);
    for (const Line& line : file.specializations[unsigned(stage)])
        module.specializations.push_back(parse_specialization(line, file.path));
    return module;
}

} // namespace tepui::shader_test
