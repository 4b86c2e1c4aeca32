// Tells the kinds of file apart. In a folder, a file without an entry point is taken for one that others include.
#include "tools/dialects/dialects.h"

#include <algorithm>
#include <filesystem>

#include "tools/dialects/outline.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

std::string ending_of(const std::string& path) {
    return to_lower(std::filesystem::path(path).extension().string());
}

} // namespace

Dialect dialect_of(const glsl::Source& source) {
    const std::string ending = ending_of(source.name);
    if (ending == ".hlsl")
        return Dialect::Hlsl;
    if (ending == ".slang")
        return Dialect::RetroArch;
    if (source.text.find("mainImage") == std::string::npos)
        return Dialect::Glsl;
    const std::vector<Definition> definitions = outline(source.text);
    return find_function(definitions, "mainImage") != nullptr && find_function(definitions, "main") == nullptr
               ? Dialect::Shadertoy
               : Dialect::Glsl;
}

bool may_be_in_dialect(const std::string& path) {
    constexpr std::string_view endings[] = {".hlsl", ".slang", ".glsl", ".shadertoy", ".fs"};
    return std::ranges::count(endings, ending_of(path)) != 0;
}

bool is_whole_shader(const glsl::Source& source) {
    switch (dialect_of(source)) {
    case Dialect::Hlsl: return has_hlsl_entry_point(source);
    case Dialect::RetroArch: return trim(without_comments(source.text)).starts_with("#version");
    case Dialect::Shadertoy: return true;
    default: return false;
    }
}

} // namespace tepui::tools
