// Serves #include as glslc does: "name" beside the including file first, then in the include folders. The named
// strings of GL_ARB_shading_language_include are a tree of their own, which is searched in the same way, and first.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include <glslang/Public/ShaderLang.h>

#include "compiler/glsl/glsl.h"
#include "util/error.h"

namespace tepui::glsl {

// The text with normal line endings, and without blanks after a backslash that continues a line.
std::string clean_source(std::string_view text);

class Includer final : public glslang::TShader::Includer {
public:
    Includer(std::string source_name, const Options& options)
        : source_name_(std::move(source_name)), options_(options) {}

    IncludeResult* includeLocal(const char* header, const char* includer, size_t depth) override;
    IncludeResult* includeSystem(const char* header, const char* includer, size_t depth) override;
    void releaseInclude(IncludeResult* result) override { delete result; }

    const std::vector<std::string>& files() const { return files_; }
    // Why a file that exists could not be included.
    const std::optional<Error>& failure() const { return failure_; }

private:
    // `folder` is that of the including text, if it is to be searched.
    IncludeResult* search(const char* header, const std::optional<std::string>& folder, size_t depth);
    IncludeResult* open(const std::string& path, bool is_named_string, size_t depth);

    std::string source_name_;
    const Options& options_;
    std::deque<std::string> texts_;
    std::vector<std::string> files_;
    size_t bytes_ = 0;
    std::optional<Error> failure_;
};

} // namespace tepui::glsl
