#include <gtest/gtest.h>

#include "compiler/tests/harness.h"

namespace tepui::test {
namespace {

Error verdict(const std::string& start, const std::string& body, Stage stage = Stage::Vertex) {
    return error_of([&] { from_glsl(stage, "#version " + start + "\nvoid main() {\n" + body + "\n}\n"); });
}

bool is_invalid(const std::string& start, const std::string& body) {
    return verdict(start, body).kind() == ErrorKind::InvalidInput;
}

} // namespace

TEST(GlslVersion, WhatTheVersionLacksIsRefused) {
    EXPECT_TRUE(is_invalid("110\nuniform int n;", "gl_Position = vec4(uint(n) & 1u);"));
    EXPECT_TRUE(is_invalid("110", "gl_Position = ivec4(1);"));
    EXPECT_TRUE(is_invalid("120", "switch (1) { default: break; }"));
    EXPECT_TRUE(is_invalid("130", "gl_Position = vec4(gl_InstanceID);"));
    EXPECT_TRUE(is_invalid("330", "gl_Position = vec4(bitCount(3));"));
    EXPECT_TRUE(is_invalid("330", "gl_Position = gl_Vertex;"));
    EXPECT_TRUE(is_invalid("330\nuniform float u;", "const float f = sin(u);"));
    EXPECT_TRUE(is_invalid("420", "float a[2][2];"));
    EXPECT_TRUE(is_invalid("100", "int i = 3 % 2;"));
    EXPECT_TRUE(is_invalid("300 es", "float f = 1;"));
    EXPECT_EQ(verdict("330", "", Stage::Compute).kind(), ErrorKind::InvalidInput);
    EXPECT_EQ(verdict("120", "", Stage::Geometry).kind(), ErrorKind::InvalidInput);
}

TEST(GlslVersion, AnExtensionExcusesOnlyItsOwnFeatures) {
    const std::string start = "120\n#extension GL_ARB_arrays_of_arrays : require";
    EXPECT_STREQ(verdict(start, "float a[2][2];").what(), "no error");
    EXPECT_TRUE(is_invalid(start, "int i = 1 << 2;"));
    EXPECT_EQ(verdict(start, "float a[2][2];\nint i = 1 << 2;").place().line, 5U);
    EXPECT_EQ(verdict(start, "float a[2][2];\nint i = bitCount(2);").place().line, 5U);
}

TEST(GlslVersion, MacrosAreThoseOfTheSourcesOwnVersion) {
    const char* text = R"(#version 330
        #extension GL_ARB_compute_shader : require
        #extension GL_ARB_shader_storage_buffer_object : require
        #extension GL_ARB_arrays_of_arrays : require
        #if defined GL_compatibility_profile || !defined GL_ARB_arrays_of_arrays
        #error wrong macros
        #endif
        layout(local_size_x = 1) in;
        buffer D { uint data[1][1]; };
        void main() { data[0][0] = uint(__VERSION__); })";
    EXPECT_EQ(run(from_opengl(Stage::Compute, text), {0}), Words{330});
}

TEST(GlslVersion, AnExtensionsIntegerOverloadsAreChosen) {
    const auto result = [](const std::string& extension, const std::string& value) {
        return run(from_opengl(Stage::Compute,
                               "#version 430\n#extension " + extension + " : require\n" +
                                   "layout(local_size_x = 1) in; buffer D { uint d; }; void main() { d = uint(" +
                                   value + "); }"),
                   {16777217});
    };
    EXPECT_EQ(result("GL_EXT_shader_integer_mix", "mix(0u, d, d > 0u)"), Words{16777217});
    EXPECT_EQ(result("GL_ARB_gpu_shader_int64", "abs(-int64_t(d))"), Words{16777217});
}

TEST(GlslVersion, AnAddedExtensionLeavesEsItsPrecision) {
    const nir::Shader shader = prepared(from_opengl(Stage::Fragment, R"(// The version need not be on the first line.
        #version 310 es
        #extension GL_NV_image_formats : require
        in mediump float x;
        out mediump float y;
        void main() { y = x * x * float(GL_ES); })"));
    EXPECT_TRUE(std::any_of(shader.instrs.begin(), shader.instrs.end(), [](const nir::Instr& instr) {
        return instr.op == nir::Op::fmul && (instr.flags & nir::flag::relaxed) != 0;
    }));
}

TEST(GlslVersion, WhatGlslangWronglyRefusesOrMesaTakesIsTaken) {
    for (const auto& [start, body] : {
             std::pair{"110\n#define F(a, b) \\\n a##b", "F(gl_, Position) = vec4(1.0f);"},
             {"110\nuniform sampler2DRect s;", "gl_Position = texture2DRect(s, vec2(1));"},
             {"120", "const mat2 m = transpose(mat2(1));"},
             {"150\nuniform sampler2DShadow s;", "gl_Position = shadow2D(s, vec3(1));"},
             {"130\n#extension GL_ARB_draw_instanced : require\nuniform sampler1D s;",
              "int i = gl_InstanceID;\ngl_Position = texelFetch(s, gl_InstanceID, 0).wzyx;"},
             {"140", "gl_Position = inverse(mat4(2))[0];"},
             {"150\nout gl_PerVertex { vec4 gl_Position; };", "gl_Position = vec4(1);"},
             {"110\n#extension GL_ARB_draw_instanced : require", "int i = gl_InstanceIDARB;"},
             {"110\n#if GL_ARB_draw_buffers != 1\n#error\n#endif", ""},
             {"140\n#extension GL_ARB_shader_atomic_counters : require\n"
              "#extension GL_ARB_shader_atomic_counter_ops : require\nlayout(binding = 0) uniform atomic_uint a;",
              "atomicCounterAddARB(a, 2u);"},
             {"100", "float a[(2, 3)]; const float f = (1.0, 2.0); a[2] = f;"},
             {"100", "float[2] a, b; a[1] = b[1];"},
         })
        EXPECT_STREQ(verdict(start, body).what(), "no error") << start << '\n' << body;
}

TEST(GlslVersion, OneSourceMayDeclareALayoutForItsStage) {
    const auto link = [](Stage stage, const std::string& first, const std::string& second) {
        const glsl::Source sources[] = {{"a", "#version 150\n" + first + "void f(); void main() { f(); }"},
                                        {"b", "#version 150\n" + second}};
        return error_of([&] { glsl::compile_opengl(stage, sources); });
    };
    const std::string origin = "layout(origin_upper_left) in vec4 gl_FragCoord;";
    EXPECT_STREQ(link(Stage::Fragment, origin, "void f() {}").what(), "no error");
    EXPECT_EQ(link(Stage::Fragment, origin, "void f() { gl_FragColor = gl_FragCoord; }").kind(),
              ErrorKind::InvalidInput);
    const std::string integer = "layout(pixel_center_integer) in vec4 gl_FragCoord;";
    EXPECT_STREQ(link(Stage::Fragment, integer, integer + "void f() {}").what(), "no error");
    EXPECT_EQ(link(Stage::Fragment, integer, "in vec4 gl_FragCoord; void f() {}").kind(), ErrorKind::InvalidInput);
    const std::string tessellation = "#extension GL_ARB_tessellation_shader : require\n";
    EXPECT_STREQ(link(Stage::TessControl, tessellation + "layout(vertices = 3) out;",
                      tessellation + "void f() { gl_out[gl_InvocationID].gl_Position = vec4(0); }")
                     .what(),
                 "no error");
    EXPECT_STREQ(link(Stage::TessEvaluation, tessellation + "layout(quads, fractional_odd_spacing, cw) in;",
                      tessellation + "void f() {}")
                     .what(),
                 "no error");
    EXPECT_STREQ(link(Stage::Geometry, "layout(triangles) in; layout(points, max_vertices = 1) out;",
                      "in vec4 v[]; varying vec4 w; void f() { w = v[1]; }")
                     .what(),
                 "no error");
}

TEST(GlslVersion, OnlyAFunctionThatIsReachedNeedsABody) {
    EXPECT_STREQ(verdict("120\nfloat f(int);", "if (sin(0.0) != 0.0) f(1);").what(), "no error");
    EXPECT_TRUE(is_invalid("120\nvoid f();", "if (sin(0.0) == 0.0) f();"));
}

TEST(GlslVersion, AnUnknownExtensionIsRefusedByName) {
    for (const char* behaviour : {"require", "enable"}) {
        const Error error = verdict(std::string("330\n#extension GL_XYZ_magic : ") + behaviour, "magicXYZ();");
        EXPECT_EQ(error.kind(), ErrorKind::Unsupported);
        EXPECT_NE(error.describe().find("GL_XYZ_magic"), std::string::npos) << error.describe();
    }
}

} // namespace tepui::test
