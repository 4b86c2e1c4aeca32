// GLSL's rules for which shaders make an OpenGL program. They concern declarations, also unused ones, so they are
// checked on the SPIR-V and the source text, before anything is optimised. docs/inputs.md lists them.
#pragma once

#include <span>

#include "compiler/glsl/glsl.h"
#include "compiler/options.h"

namespace tepui::link {

enum class Linkage : uint8_t {
    OneProgram,
    SeparableProgram, // one program, which may be used in a program pipeline
    ProgramForEachStage,
};

struct GlslProgram {
    std::span<Module> modules; // from glsl::compile_opengl()
    std::span<const std::vector<glsl::Source>, stage_count> sources;
    uint32_t default_version = 110; // of sources without #version
    bool default_es = false;
    Linkage linkage = Linkage::OneProgram;
    bool complete = true; // false for stages that are only compiled, which may lack what a draw or a dispatch needs
};

// Throws ErrorKind::InvalidInput, naming the variable and its line, unless the program links. Then writes into each
// module what it learns from the others.
void apply_rules(const GlslProgram& program);

} // namespace tepui::link
