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
             {"140", "gl_Position = inverse(mat4(2))[0];"},
             {"150\nout gl_PerVertex { vec4 gl_Position; };", "gl_Position = vec4(1);"},
             {"100", "float[2] a, b; a[1] = b[1];"},
         })
        EXPECT_STREQ(verdict(start, body).what(), "no error") << start << '\n' << body;
}

TEST(GlslVersion, AnUnknownExtensionIsRefusedByName) {
    for (const char* behaviour : {"require", "enable"}) {
        const Error error = verdict(std::string("330\n#extension GL_XYZ_magic : ") + behaviour, "magicXYZ();");
        EXPECT_EQ(error.kind(), ErrorKind::Unsupported);
        EXPECT_NE(error.describe().find("GL_XYZ_magic"), std::string::npos) << error.describe();
    }
}

} // namespace tepui::test
