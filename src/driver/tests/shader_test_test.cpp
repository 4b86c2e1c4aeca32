// The .shader_test executor, on the reference interpreter.
#include <gtest/gtest.h>

#include "api/compile.h"
#include "tools/shader_test/commands.h"
#include "tools/shader_test/run.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

constexpr const char* colour_program = R"([require]
GLSL >= 1.30
SIZE 64 32
[vertex shader passthrough]
[fragment shader]
uniform vec4 colours[2];
uniform bool gradient;
void main() { gl_FragColor = gradient ? vec4(gl_FragCoord.x / 64.0) : colours[1]; }
[test]
)";

RunResult run_text(const std::string& text) {
    return run(parse("case.shader_test", normalize_text(text)), {.target = "nir"});
}

RunResult run_commands(const std::string& commands) {
    return run_text(colour_program + commands);
}

} // namespace

TEST(ShaderTestFile, KeepsSourcesAndTheirLines) {
    const File file = parse("a", "# note\n[require]\nGLSL ES >= 3.00\n[vertex shader]\none\n[ Vertex  Shader ]\ntwo\n"
                                 "[test]\n\nclear # why\n");
    EXPECT_TRUE(file.es);
    EXPECT_EQ(file.glsl_version, 300U);
    ASSERT_EQ(file.shaders[0].size(), 2U);
    EXPECT_EQ(file.shaders[0][1].text, "two\n");
    EXPECT_EQ(file.shaders[0][1].first_line, 7U);
    ASSERT_EQ(file.test.size(), 1U);
    EXPECT_EQ(file.test[0].number, 10U);
    EXPECT_EQ(file.test[0].text, "clear");
    EXPECT_THROW(parse("a", "[fragmnet shader]\n"), Error);
}

TEST(ShaderTestFile, ReadsValuesAsPiglitDoes) {
    EXPECT_EQ(parse_value(BaseType::Float, "0x7f800000"), 0x7f800000U);
    EXPECT_EQ(parse_value(BaseType::Float, "-2"), 0xc0000000U);
    EXPECT_EQ(parse_value(BaseType::Int, "-1"), 0xffffffffU);
    EXPECT_EQ(parse_value(BaseType::Uint, "0x1fffffffe"), 0xfffffffeU);
    EXPECT_THROW(parse_value(BaseType::Uint, "4294967296"), Error);
    EXPECT_EQ(parse_type("mat2x3").rows, 3);
    EXPECT_EQ(parse_type("mat2x3").columns, 2);
}

TEST(ShaderTestRun, ProbesPassAndFail) {
    const std::string draw = "uniform vec4 colours[1] 0 1 0 1\r\ndraw rect ortho 0 0 64 31\r\n";
    EXPECT_EQ(run_commands(draw + "probe rect rgba (0, 0, 64, 31) (0, 1, 0, 1)").log, "");
    const RunResult result = run_commands(draw + "probe all rgb 0 1 0");
    EXPECT_EQ(result.outcome, Outcome::Fail);
    EXPECT_EQ(result.message, "case.shader_test:12: pixel (0, 31) is (0, 0, 0), and (0, 1, 0) was expected");
}

TEST(ShaderTestRun, AWarningHidesNoFailure) {
    const std::string warns = "probe warn all rgba 1 1 1 1\n", fails = "probe all rgba 1 1 1 1\n";
    EXPECT_EQ(run_commands(warns + warns).outcome, Outcome::Warn);
    EXPECT_EQ(run_commands(warns + fails).outcome, Outcome::Fail);
    EXPECT_EQ(run_commands(fails + warns).outcome, Outcome::Fail);
}

TEST(ShaderTestRun, AFailureHasTheWholePicture) {
    const RunResult result = run_commands("uniform int gradient 1\ndraw rect -1 -1 2 2\nprobe rgb 0 0 1 1 1");
    EXPECT_EQ(result.outcome, Outcome::Fail);
    ASSERT_EQ(result.rgba8.size(), 64U * 32 * 4);
    EXPECT_EQ(result.rgba8.back(), 253);
}

TEST(ShaderTestRun, MistakesAreFailures) {
    for (const char* commands :
         {"sparkle", "probe all rgba 0 0 0", "probe rgb 64 0 0 0 0", "uniform vec4 colurs 0 0 0 0",
          "draw arrays GL_HEXAGONS 0 6", "enable GL_FOG", "probe ssbo int 0 0 == 0", "link error",
          "texture rgbw 0 (100000, 8)", "fb tex 2d 3", "compute 1 1 1"}) {
        const RunResult result = run_commands(commands);
        EXPECT_EQ(result.outcome, Outcome::Fail) << commands;
        EXPECT_TRUE(result.message.starts_with("case.shader_test:10: ")) << result.message;
    }
}

TEST(ShaderTestRun, AUniformTakesOnlyItsOwnType) {
    const auto message = [](const std::string& command) {
        return run_commands(command + "\ndraw rect 0 0 1 1").message;
    };
    EXPECT_EQ(message("uniform ivec4 colours[1] 0 1 0 1"),
              "case.shader_test:10: the uniform 'colours' has the type vec4, and cannot be set as ivec4");
    EXPECT_TRUE(message("uniform float colours[1] 1").ends_with("vec4, and cannot be set as float"));
    EXPECT_TRUE(message("uniform vec2 gradient 1 1").ends_with("bool, and cannot be set as vec2"));
    for (const char* command : {"uniform float gradient 0.5", "uniform uint gradient 1", "uniform vec2 gradient 1"})
        EXPECT_EQ(message(command), "") << command;
}

TEST(ShaderTestRun, WhatTheRunnerLacksIsASkipThatNamesIt) {
    const std::pair<const char*, const char*> cases[] = {
        {"fb ms GL_RGBA8 8 8 16", "8 samples"},
        {"viewport swizzle 0 POSITIVE_Y POSITIVE_X POSITIVE_Z POSITIVE_W", "swizzles"},
        {"texture rgbw 0 (8, 8) GL_LUMINANCE8", "GL_LUMINANCE8"},
        {"verify program_query GL_INFO_LOG_LENGTH 0", "GL_INFO_LOG_LENGTH"},
        {"[require]\nGL_NV_fill_rectangle", "bounding box"},
        {"[require]\n!GL_ARB_gpu_shader5", "turning off"},
        {"[require]\nGL_MAX_VERTEX_ATTRIBS < 4", "a lower version or limit"}};
    for (const auto& [commands, feature] : cases) {
        const RunResult result = run_commands(commands);
        EXPECT_EQ(result.outcome, Outcome::Skip) << commands;
        EXPECT_NE(result.message.find(feature), std::string::npos) << result.message;
    }
}

TEST(ShaderTestRun, ANumberPastALimitNamesIt) {
    for (const auto& [commands, limit] : {std::pair{"ssbo 0 4000000000", "1073741824"},
                                          {"ssbo 0 4294967312", "1073741824"},
                                          {"compute 4000000000 1 1", "limit of 2147483647"}})
        EXPECT_NE(run_commands(commands).message.find(limit), std::string::npos) << run_commands(commands).message;
}

TEST(ShaderTestRun, ALimitIsASkipOnlyWhenAskedForOrRequired) {
    const std::string program = "GLSL >= 4.30\n[compute shader]\nlayout(local_size_x = 1024, local_size_y = 32) in;\n"
                                "void main() {}\n";
    const File plain = parse("a", "[require]\n" + program);
    EXPECT_EQ(run(plain, {.target = "nir"}).outcome, Outcome::Fail);
    EXPECT_EQ(run(plain, {.target = "nir", .skip_limits = true}).outcome, Outcome::Skip);
    EXPECT_EQ(run_text("[require]\nINT GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS >= 32768\n" + program).outcome,
              Outcome::Skip);
}

TEST(ShaderTestRun, SideEffectsSeeEveryPixelAndNoHelper) {
    EXPECT_EQ(run_text(R"([require]
GLSL >= 4.20
SIZE 40 40
[vertex shader passthrough]
[fragment shader]
layout(binding = 0) uniform atomic_uint count;
out vec4 colour;
void main() { atomicCounterIncrement(count); colour = vec4(1); }
[test]
atomic counters 1
draw rect ortho 1 1 37 35
probe atomic counter 0 == 1295
)")
                  .log,
              "");
}

TEST(ShaderTestRun, AnEndlessLoopMeetsTheStepLimit) {
    const File file = parse("case.shader_test", R"([require]
GLSL >= 1.30
[vertex shader passthrough]
[fragment shader]
uniform int stop;
void main() { for (gl_FragColor = vec4(0); stop == 0;) gl_FragColor += gl_FragCoord; }
[test]
draw rect -1 -1 2 2
probe rgba 0 0 0 0 0 0
)");
    for (const std::string target : {"nir", "v3d33", "v3d42", "v3d71", "a630", "gfx1030", "softpipe"}) {
        if (target != "nir" && backend_names().find(target) == std::string::npos)
            continue;
        const RunResult result = run(file, {.target = target, .step_limit = 1000});
        EXPECT_EQ(result.outcome, Outcome::Fail) << target;
        EXPECT_NE(result.message.find("step limit of 1000"), std::string::npos) << target << ": " << result.message;
    }
}

TEST(ShaderTestRun, ThreadsThatMeetAtABarrierShareTheStepLimit) {
    // No thread issues 20,000 instructions on its own, but the workgroup does.
    const File file = parse("case.shader_test", R"([require]
GLSL >= 4.30
[compute shader]
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint rounds, data[256]; };
shared uint tile[256];
void main() {
    uint id = gl_LocalInvocationIndex, sum = id;
    for (uint round = rounds; round < 600u; ++round) { tile[id] = sum; barrier(); sum += tile[255u - id]; barrier(); }
    data[id] = sum;
}
[test]
ssbo 0 8192
compute 1 1 1
)");
    for (const std::string target : {"nir", "v3d42", "a630", "gfx1030", "softpipe"}) {
        if (target == "nir" || backend_names().find(target) != std::string::npos) {
            EXPECT_NE(run(file, {.target = target, .step_limit = 20'000}).message.find("step limit"), std::string::npos)
                << target;
        }
    }
}

TEST(ShaderTestRun, AnUndefinedValueIsAFaultOnlyOnRequest) {
    const std::string path = TEPUI_SOURCE_DIR "/src/driver/tests/regressions/undefined-shared-value.shader_test";
    for (const std::string target : {"v3d42", "a630", "gfx1030", "softpipe"}) {
        if (backend_names().find(target) != std::string::npos) {
            EXPECT_NE(run(path, {.target = target}).message.find("undefined"), std::string::npos) << target;
            EXPECT_EQ(run(path, {.target = target, .trap_undefined = false}).log, "") << target;
        }
    }
}

// These files also pass with piglit's shader_runner on llvmpipe.
TEST(ShaderTestRun, SamplesPassWithAndWithoutShortCuts) {
    for (const char* name : {"fixed-function", "geometry-and-depth", "textures"})
        for (const bool shade_all : {false, true})
            EXPECT_EQ(run(fmt::format("{}/src/driver/tests/{}.shader_test", TEPUI_SOURCE_DIR, name),
                          {.target = "nir", .shade_all = shade_all})
                          .log,
                      "");
}

} // namespace tepui::shader_test
