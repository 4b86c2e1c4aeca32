// The programs that an application has linked through OpenGL, and the pipelines that it has created through Vulkan.
#pragma once

#include <map>

#include "tools/compile/pipelines.h"

namespace tepui::tools {

// By the numbers that SPIR-V and Mesa give them.
inline constexpr Stage numbered_stages[] = {Stage::Vertex,   Stage::TessControl, Stage::TessEvaluation,
                                            Stage::Geometry, Stage::Fragment,    Stage::Compute};

struct AppShader {
    Stage stage = Stage::Compute;
    std::string content; // GLSL as the application gave it, or the bytes of SPIR-V

    bool operator==(const AppShader&) const = default;
    bool operator<(const AppShader& other) const {
        return stage != other.stage ? precedes(stage, other.stage) : content < other.content;
    }
};

struct AppProgram {
    bool is_spirv = false;
    bool is_separable = false;
    std::vector<AppShader> shaders; // a stage of OpenGL's may have several
    // "program-003" or "pipeline-003". They are numbered in the order of their making, so that a name outlasts an edit.
    std::string name;

    bool has(Stage stage) const;
    // "program-003.frag", or "pipeline-003.frag.spv".
    std::string file_of(size_t shader) const;
    // Mesa's hash of a stage's GLSL.
    std::string source_hash(Stage stage) const;
    // Its GLSL is compiled so that each shader keeps its own line numbers. Throws if tepui cannot read it.
    PipelineSource load(FeatureSet features) const;
    // By name, the files that the other commands take.
    std::map<std::string, std::string> files() const;
};

// One call of glLinkProgram().
struct GlLink {
    AppProgram program;
    uint64_t number = 0; // the program's name in its context
    uint64_t time = 0; // in nanoseconds, as in the shader log
};

// Reads what Mesa has written under MESA_SHADER_CAPTURE_PATH, in the order of time.
std::vector<GlLink> read_gl_links(const std::string& folder);

// The module with only this entry point, and with these values, by id, as its specialization constants' defaults. So it
// needs no options to be the shader that the pipeline had.
std::string specialize_module(std::string_view module, Stage stage, std::string_view entry,
                              const std::map<uint64_t, uint64_t>& constants);

} // namespace tepui::tools
