// The files that authors have besides plain GLSL: HLSL, Shadertoy's `mainImage`, and RetroArch's .slang. Each compiles
// with its own line numbers and names.
#pragma once

#include <map>

#include "compiler/glsl/glsl.h"

namespace tepui::tools {

enum class Dialect : uint8_t { Glsl, Hlsl, Shadertoy, RetroArch };

// By the ending of the name; or it is Shadertoy's if it defines mainImage() and no main().
Dialect dialect_of(const glsl::Source& source);
// Whether the name is one that only the file's text can show to be a shader, and not something to include.
bool may_be_in_dialect(const std::string& path);
// For such a file.
bool is_whole_shader(const glsl::Source& source);

struct PipelineOrder {
    bool operator()(Stage a, Stage b) const { return precedes(a, b); }
};

struct DialectRequest {
    glsl::Source source;
    glsl::Options options;
    std::optional<Stage> stage; // if the user has chosen
    std::string entry; // likewise
};

// hlsl_files.cpp: a module for each stage that the file has an entry point for, or for the chosen one.
std::vector<glsl::Result> compile_hlsl_file(const DialectRequest& request);
bool has_hlsl_entry_point(const glsl::Source& source);

// shadertoy.cpp
glsl::Result compile_shadertoy(const DialectRequest& request);

// retroarch.cpp: the vertex and the fragment stage, or the chosen one.
std::vector<glsl::Result> compile_retroarch(const DialectRequest& request);
// The initial value of each `#pragma parameter`.
std::map<std::string, float> retroarch_parameters(const glsl::Source& source,
                                                  const std::vector<std::string>& include_dirs);

} // namespace tepui::tools
