// Every included file counts towards the limits in glsl.h, so neither a cycle of includes nor a huge file can exhaust
// glslang.
#include "compiler/glsl/includer.h"

#include <algorithm>
#include <filesystem>

#include "compiler/glsl/tokens.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::glsl {

// In a comment the backslash is left as it is, since the next line would otherwise join the comment.
std::string clean_source(std::string_view text) {
    std::string clean;
    const std::string normal = normalize_text(text);
    for (const std::string_view line : split(normal, '\n')) {
        const std::string_view trimmed = line.substr(0, line.find_last_not_of(" \t") + 1);
        clean.append(trimmed.ends_with('\\') && line.find("//") == line.npos ? trimmed : line) += '\n';
    }
    clean.pop_back();
    return clean;
}

Includer::IncludeResult* Includer::open(const std::string& path, bool is_named_string, size_t depth) {
    constexpr size_t least_charge = 1024; // so that empty files cannot be included without end
    std::error_code ignored;
    const Source* named = nullptr;
    for (const Source& string : options_.named_strings) // a later one replaces an earlier one
        if (is_named_string && std::filesystem::path(string.name).lexically_normal() == path)
            named = &string;
    if (failure_ || (is_named_string ? named == nullptr : !std::filesystem::is_regular_file(path, ignored)))
        return nullptr;
    try {
        if (depth > max_include_depth)
            fail_at({path}, ErrorKind::Limit, "includes are nested deeper than the limit of {}", max_include_depth);
        texts_.push_back(clean_source(named != nullptr ? named->text : read_text_file(path)));
        bytes_ += std::max(texts_.back().size(), least_charge);
        if (bytes_ > max_source_bytes)
            fail_at({path}, ErrorKind::Limit, "the included text is over the limit of {} bytes", max_source_bytes);
    } catch (const Error& error) {
        failure_ = error; // it cannot be thrown through glslang
        return nullptr;
    }
    if (!is_named_string && std::find(files_.begin(), files_.end(), path) == files_.end())
        files_.push_back(path);
    return new IncludeResult(path, texts_.back().data(), texts_.back().size(), nullptr);
}

Includer::IncludeResult* Includer::search(const char* header, const std::optional<std::string>& folder, size_t depth) {
    for (const bool is_named_string : {true, false}) {
        std::vector<std::string> folders = is_named_string ? options_.named_string_paths : options_.include_dirs;
        if (folder || (is_named_string && header[0] == '/'))
            folders.insert(folders.begin(), folder.value_or(""));
        for (const std::filesystem::path start : folders)
            if (IncludeResult* result = open((start / header).lexically_normal(), is_named_string, depth))
                return result;
    }
    return nullptr;
}

Includer::IncludeResult* Includer::includeLocal(const char* header, const char* includer, size_t depth) {
    const std::filesystem::path from = includer == std::string_view(source_label) ? source_name_ : includer;
    return search(header, from.parent_path(), depth);
}

Includer::IncludeResult* Includer::includeSystem(const char* header, const char*, size_t depth) {
    return search(header, std::nullopt, depth);
}

} // namespace tepui::glsl
