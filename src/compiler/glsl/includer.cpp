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

Includer::IncludeResult* Includer::open(const std::string& path, size_t depth) {
    constexpr size_t least_charge = 1024; // so that empty files cannot be included without end
    std::error_code ignored;
    if (failure_ || !std::filesystem::is_regular_file(path, ignored))
        return nullptr;
    try {
        if (depth > max_include_depth)
            fail_at({path}, ErrorKind::Limit, "includes are nested deeper than the limit of {}", max_include_depth);
        bytes_ += std::max(texts_.emplace_back(clean_source(read_text_file(path))).size(), least_charge);
        if (bytes_ > max_source_bytes)
            fail_at({path}, ErrorKind::Limit, "the included text is over the limit of {} bytes", max_source_bytes);
    } catch (const Error& error) {
        failure_ = error; // it cannot be thrown through glslang
        return nullptr;
    }
    if (std::find(files_.begin(), files_.end(), path) == files_.end())
        files_.push_back(path);
    return new IncludeResult(path, texts_.back().data(), texts_.back().size(), nullptr);
}

Includer::IncludeResult* Includer::includeLocal(const char* header, const char* includer, size_t depth) {
    const std::filesystem::path from = includer == std::string_view(source_label) ? source_name_ : includer;
    IncludeResult* result = open((from.parent_path() / header).lexically_normal(), depth);
    return result ? result : includeSystem(header, includer, depth);
}

Includer::IncludeResult* Includer::includeSystem(const char* header, const char*, size_t depth) {
    for (const std::string& folder : options_.include_dirs)
        if (IncludeResult* result = open((std::filesystem::path(folder) / header).lexically_normal(), depth))
            return result;
    return nullptr;
}

} // namespace tepui::glsl
