// HLSL goes to glslang as it is. Its SPIR-V is not optimised, so that the names and lines are all there.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/glsl/glslang_calls.h"
#include "compiler/glsl/preprocess.h"
#include "compiler/glsl/translate.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

// Direct3D numbers each kind of register apart, and Vulkan has one row of bindings. A texture may share its binding
// with a sampler. The answer comes from the text, so that it is the same for all stages in a file.
bool do_registers_collide(const std::string& text) {
    if (text.find("vk::binding") != std::string::npos)
        return false;
    std::map<std::pair<std::string, int64_t>, std::set<char>> kinds; // by space and number
    const std::string lower = to_lower(text);
    const std::vector<std::string_view> words = split_words(lower, " \t\n(),:;{");
    for (size_t i = 0; i + 2 < words.size(); ++i) {
        const std::optional<int64_t> number = parse_integer(words[i + 1].substr(1));
        if (const char kind = words[i + 1][0]; words[i] == "register" && number && kind != 'c')
            kinds[{std::string(words[i + 2].starts_with("space") ? words[i + 2] : "space0"), *number}].insert(
                kind == 's' ? 't' : kind);
    }
    return std::ranges::any_of(kinds, [](const auto& entry) { return entry.second.size() > 1; });
}

} // namespace

Result translate_hlsl(Stage stage, const Source& source, const Options& options) {
    const Source clean{source.name, clean_source(source.text) + "\n\n"};
    const std::string preamble = macro_definitions(options);
    Includer includer(source.name, options);
    Glslang glslang(stage, Rules::Hlsl, options);
    const auto check = [&](const std::vector<Complaint>& complaints) {
        for (const Complaint& complaint : complaints) {
            // To glslang this is only a warning.
            if (complaint.mentions("Entry point not found"))
                fail_at({source.name}, ErrorKind::InvalidInput, "there is no function {}(); choose one with --entry",
                        options.entry);
            if (complaint.is_error)
                throw includer.failure().value_or(
                    Error(ErrorKind::InvalidInput, complaint.text,
                          {complaint.file.empty() ? source.name : complaint.file, complaint.line}));
        }
    };
    check(glslang.parse_hlsl(clean, preamble, includer));
    Result result{.included_files = includer.files()};
    std::string all_text = clean.text;
    for (const std::string& file : result.included_files)
        all_text += read_text_file(file) + "\n";
    if (do_registers_collide(all_text))
        glslang.shift_registers(100, 200, 300);
    check(glslang.link());
    check(glslang.generate(result.spirv));
    return result;
}

} // namespace tepui::glsl
