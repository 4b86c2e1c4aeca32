#include "compiler/glsl/includer.h"

#include <algorithm>
#include <filesystem>

#include "compiler/glsl/repair.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::glsl {

// To glslang, a result without a name is a failure, and its text is the message.
Includer::IncludeResult* Includer::refuse(std::string message) {
    const std::string& text = texts_.emplace_back(std::move(message));
    return new IncludeResult("", text.data(), text.size(), nullptr);
}

Includer::IncludeResult* Includer::open(const std::string& path, size_t depth) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored))
        return nullptr;
    constexpr size_t least_charge = 256; // so that empty files cannot be included without end
    if (depth > max_include_depth)
        return refuse(format("includes are nested deeper than the limit of %zu", max_include_depth));
    try {
        texts_.push_back(read_text_file(path));
    } catch (const Error& error) {
        return refuse(error.describe());
    }
    const std::string& text = texts_.back();
    bytes_ += std::max(text.size(), least_charge);
    if (bytes_ > max_source_bytes)
        return refuse(format("the included text is over the limit of %zu bytes", max_source_bytes));
    if (std::find(files_.begin(), files_.end(), path) == files_.end())
        files_.push_back(path);
    return new IncludeResult(path, text.data(), text.size(), nullptr);
}

Includer::IncludeResult* Includer::includeLocal(const char* header, const char* includer, size_t depth) {
    const Source* source = find_labelled_source(sources_, includer);
    const std::filesystem::path from = source ? source->name : includer;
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
