// A small shader, compiled and run, for tests that look at its code and compare it with the nir interpreter.
#pragma once

#include <gtest/gtest.h>

#include "api/compile.h"
#include "freedreno/ir3/backend.h"
#include "freedreno/ir3/launch.h"
#include "freedreno/isa/assembly.h"
#include "tools/shader_test/run.h"
#include "util/archive.h"
#include "util/text.h"

namespace tepui::ir3 {

inline std::string buffer_probes() {
    std::string text;
    for (unsigned word = 0; word < 256; ++word)
        append_format(text, "probe ssbo uint 0 {} == 0\n", 4 * word);
    return text;
}

inline std::string pixel_probes() {
    std::string text;
    for (unsigned pixel = 0; pixel < 64; ++pixel)
        append_format(text, "probe rgba {} {} 0 0 0 0\n", pixel % 8, pixel / 8);
    return text;
}

inline std::string kernel(const std::string& declarations, const std::string& body, unsigned invocations = 64) {
    const std::string size =
        invocations > 1024 ? fmt::format("{}, local_size_y = 2", invocations / 2) : std::to_string(invocations);
    return fmt::format("[require]\nGLSL >= 4.50\n[compute shader]\n#version 450\n{}\nlayout(local_size_x = {}) in;\n"
                       "layout(std430, binding = 0) buffer B {{ uint data[]; }};\n"
                       "void main() {{ uint id = gl_LocalInvocationIndex; uint x = id * 2654435761u >> 7;\n{}\n}}\n"
                       "[test]\nssbo 0 1024\ncompute 1 1 1\n",
                       declarations, size, body) +
           buffer_probes();
}

inline std::string fragment(const std::string& text, const char* version = "150") {
    return fmt::format(
               "[require]\nGLSL >= 1.50\nSIZE 8 8\n[vertex shader]\n#version {}\nin vec4 piglit_vertex; out vec4 v; "
               "out vec4 "
               "w;\n"
               "void main() {{ gl_Position = piglit_vertex; v = piglit_vertex * 0.5 + 0.5; w = v.yxwz * v; }}\n"
               "[fragment shader]\n#version {}\nprecision mediump float;\nin vec4 v; in vec4 w; out vec4 color;\n{}\n"
               "[test]\nclear\ndraw rect -1 -1 2 2\n",
               version, version, text) +
           pixel_probes();
}

struct Built {
    explicit Built(const std::string& text, Stress stress = {}, const char* target = "a630")
        : file(shader_test::parse("test", text)) {
        const CompileOptions options{.stress = stress, .validate = true};
        pipeline = compile(find_backend(target), shader_test::compile_modules(file), {}, options);
        code = adreno::decode_program(pipeline.shaders.back().code, core_of(find_backend(target).chip()));
        launch = from_archive<ShaderLaunch>(pipeline.shaders.back().launch);
        ours = shader_test::run(file, {.target = target, .compile = options, .record = true, .step_limit = 2000000});
    }

    testing::AssertionResult matches_interpreter() const {
        const shader_test::RunResult expected = shader_test::run(file, {.target = "nir", .record = true});
        if (ours.outcome == shader_test::Outcome::Pass && !ours.recorded.empty() && ours.recorded == expected.recorded)
            return testing::AssertionSuccess();
        return testing::AssertionFailure() << ours.message << "\n" << adreno::disassemble(code);
    }

    // Issue slots of the instructions whose text holds `text`.
    unsigned count(const char* text) const {
        unsigned slots = 0;
        for (const adreno::Instruction& instruction : code)
            slots += adreno::to_text(instruction).find(text) != std::string::npos ? instruction.slots() : 0;
        return slots;
    }

    const Statistics& statistics() const { return pipeline.shaders.back().statistics; }

    shader_test::File file;
    CompiledPipeline pipeline;
    std::vector<adreno::Instruction> code;
    ShaderLaunch launch;
    shader_test::RunResult ours;
};

// The message with which a630 refuses the shaders, or nothing.
inline std::string refusal(const std::string& text) {
    try {
        compile(find_backend("a630"), shader_test::compile_modules(shader_test::parse("test", text)), {},
                {.validate = true});
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

} // namespace tepui::ir3
