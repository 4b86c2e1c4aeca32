#include <algorithm>
#include <filesystem>

#include <gtest/gtest.h>

#include "compiler/tests/harness.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::test {
namespace {

constexpr const char* kernel_start =
    "#version 450\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer D { uint data[]; };\n";

class GlslFiles : public testing::Test {
protected:
    void SetUp() override {
        folder = testing::TempDir() + "tepui-glsl-XXXXXX";
        ASSERT_NE(mkdtemp(folder.data()), nullptr);
        std::filesystem::create_directory(folder + "/library");
    }
    void TearDown() override { std::filesystem::remove_all(folder); }

    glsl::Result compile(const std::string& text) {
        return glsl::compile(Stage::Compute, {folder + "/a.comp", kernel_start + text},
                             {.defines = {"FLAG", "SIZE=3"}, .include_dirs = {folder + "/library"}});
    }

    std::string folder;
};

} // namespace

TEST_F(GlslFiles, IncludesAndDefines) {
    write_text_file(folder + "/near.h", "\xef\xbb\xbf// caf\xc3\xa9\r\n#include <far.h>\r\n");
    write_text_file(folder + "/library/far.h", "\nuint f() { return data[0] * SIZE + FLAG; }\n");
    const glsl::Result result = compile("#include \"near.h\"\nvoid main() { data[0] = f(); }");
    EXPECT_EQ(result.included_files, (std::vector{folder + "/near.h", folder + "/library/far.h"}));
    EXPECT_EQ(run(Module{result.spirv}, {5}), Words{16});
    const nir::Shader shader = prepared({result.spirv});
    for (const nir::Instr& instr : shader.instrs) {
        if (instr.op == nir::Op::imul) {
            EXPECT_EQ(shader.place(instr.line).file, folder + "/library/far.h");
        }
    }
}

TEST_F(GlslFiles, BadIncludes) {
    write_text_file(folder + "/wrong.h", "\n\nint x = y;\n");
    write_text_file(folder + "/endless.h", "#include \"endless.h\"\n#include \"endless.h\"\n");
    EXPECT_EQ(error_of([&] { compile("#include \"wrong.h\"\n"); }).describe(),
              folder + "/wrong.h:3: 'y' : undeclared identifier");
    EXPECT_EQ(error_of([&] { compile("#include \"absent.h\"\n"); }).place().line, 4U);
    EXPECT_NE(error_of([&] { compile("#include \"endless.h\"\n"); }).describe().find("limit"), std::string::npos);
}

TEST_F(GlslFiles, MacrosThatGrowWithoutBoundAreRefusedWhereTheyAreUsed) {
    const auto doubling = [](const char* first, const char* pattern, unsigned levels) {
        std::string text = fmt::format("#define M0{}\n", first);
        for (unsigned i = 1; i <= levels; ++i)
            append_format(text, fmt::runtime(pattern), i, i - 1);
        return text;
    };
    const auto refusal = [&](const std::string& macros, const std::string& use) {
        write_text_file(folder + "/macros.h", macros);
        const Error error = error_of([&] { compile("#include \"macros.h\"\n" + use + "\nvoid main() {}"); });
        return error.kind() == ErrorKind::Limit ? error.describe().substr(folder.size()) : "";
    };
    const std::string too_many = "/a.comp:5: macros expand to more than the limit of 2097152 tokens";
    const char* sums = "#define M{0} (M{1} + /* and */ \\\n M{1})\n";
    EXPECT_EQ(refusal(doubling(" 1", sums, 40), "uint x = M40;"), too_many);
    EXPECT_EQ(refusal(doubling(" 1", sums, 40), "#if M40\n#endif"), too_many);
    EXPECT_EQ(refusal(doubling("", "#define M{0} M{1} M{1}\n", 40), "M40"), too_many);
    EXPECT_EQ(refusal(doubling("(x) x + x", "#define M{0}(x) M{1}(M{1}(x))\n", 6), "uint x = M6\n(\n1);"), too_many);
    EXPECT_EQ(refusal("#define CALL(f, n) f##n\n" + doubling(" 1", sums, 40), "uint x = CALL(M, 40);"), too_many);
    EXPECT_EQ(refusal("#if 1\n" + doubling(" 1", sums, 40) + "#else\n#define M40 1\n#endif\n", "uint x = M40;"),
              too_many);
    EXPECT_EQ(refusal(doubling(" 1", "#define M{} M{}\n", 300), "uint x = M300;"),
              "/a.comp:5: macros are nested deeper than the limit of 256");

    const std::string unused = doubling(" 1", sums, 40) + "#undef M40\n#define M40 M9\n";
    EXPECT_EQ(run(Module{compile(unused + "void main() { data[0] = M40; }").spirv}, {0}), Words{512});
}

TEST_F(GlslFiles, BlanksMayFollowTheBackslashOfAContinuedLine) {
    write_text_file(folder + "/macros.h", "#define TWICE(x) \\\t\n ((x) * 2)\n");
    const std::string text = "#include \"macros.h\"\n#define NEXT(x) \\  \r\n ((x) + 1)\n// no continuation \\ \n"
                             "void main() { data[0] = NEXT(TWICE(data[0])); }";
    EXPECT_EQ(run(Module{compile(text).spirv}, {5}), Words{11});
}

TEST_F(GlslFiles, LinesGoOnAfterAnIncludeAndFollowLineDirectives) {
    write_text_file(folder + "/near.h", "\n\nint a;");
    EXPECT_EQ(error_of([&] { compile("#include \"near.h\"\n\nint x = y;"); }).describe(),
              folder + "/a.comp:6: 'y' : undeclared identifier");
    EXPECT_EQ(error_of([&] { compile("#line 40 \"other.glsl\"\n\nint x = y;"); }).describe(),
              "other.glsl:41: 'y' : undeclared identifier");
    EXPECT_EQ(error_of([&] { from_opengl(Stage::Vertex, "#version 120\n#line 40\nint x = y;"); }).place().line, 41U);
}

TEST(Glsl, LinesCountFromEachSourcesStart) {
    std::vector<glsl::Source> sources{{"a.shader_test", "vec4 f();\nvoid main() { gl_Position = f(); }", 10},
                                      {"a.shader_test", "vec4 f() {\nreturn sin(gl_Vertex); }", 20}};
    const nir::Shader shader = prepared({glsl::compile_opengl(Stage::Vertex, sources).spirv});
    const auto sine = std::find_if(shader.instrs.begin(), shader.instrs.end(),
                                   [](const nir::Instr& instr) { return instr.op == nir::Op::fsin; });
    ASSERT_NE(sine, shader.instrs.end());
    EXPECT_EQ(shader.place(sine->line).line, 21U);

    sources[1].text += "\nint x = y;";
    EXPECT_EQ(error_of([&] { glsl::compile_opengl(Stage::Vertex, sources); }).describe(),
              "a.shader_test:22: 'y' : undeclared identifier");
    sources.pop_back();
    EXPECT_NE(error_of([&] { glsl::compile_opengl(Stage::Vertex, sources); }).describe().find("f("), std::string::npos);
}

TEST(Glsl, AnOpenGlShaderGetsItsOwnMistakeAndNotVulkansRules) {
    const std::string text = "#version 330\nuniform vec4 tint;\nout vec4 color;\nvoid main() { color = tint";
    EXPECT_EQ(prepared(from_glsl(Stage::Fragment, text + "; }")).interface.uniforms.at(0).name, "tint");
    EXPECT_EQ(error_of([&] { from_glsl(Stage::Fragment, text + "s; }"); }).describe(),
              "test.glsl:4: 'tints' : undeclared identifier");
}

TEST(Glsl, FunctionsThatTheGeneratorLacks) {
    const nir::Shader shader =
        prepared(from_glsl(Stage::Vertex, "void main() { gl_Position = ftransform() + noise4(gl_Normal); }"));
    EXPECT_EQ(shader.interface.uniforms.at(0).name, "gl_ModelViewProjectionMatrix");
    EXPECT_EQ(count(shader, nir::Op::fadd), 12U);
}

TEST(Glsl, InvariantAllMakesArithmeticExact) {
    const nir::Shader shader = prepared(from_opengl(
        Stage::Vertex, "#version 120\n#pragma STDGL invariant(all)\nvoid main() { gl_Position = gl_Vertex * 0.0; }"));
    EXPECT_EQ(count(shader, nir::Op::fmul), 4U);
}

TEST(Glsl, AVeryLongExpressionIsRefusedAtItsLine) {
    std::string text = "uniform float x;\nvoid main() { gl_FragDepth = x";
    for (int i = 0; i < 100000; ++i)
        text += "+x";
    const Error error = error_of([&] { from_opengl(Stage::Fragment, text + "; }"); });
    EXPECT_EQ(error.kind(), ErrorKind::Limit);
    EXPECT_TRUE(error.describe().starts_with("test.glsl:2: ")) << error.describe();
}

TEST(Glsl, DeepBracketsAndDoublingStructuresAreRefusedAtTheirLine) {
    const auto refusal = [](const std::string& text) {
        const Error error = error_of([&] { from_opengl(Stage::Fragment, text); });
        return error.kind() == ErrorKind::Limit ? error.describe() : "";
    };
    EXPECT_EQ(refusal("void main() {\ngl_FragDepth = " + std::string(20000, '(')),
              "test.glsl:2: brackets and statements are nested deeper than the 10000 states of glslang's parser");
    const auto doubling = [](unsigned levels) {
        std::string text = "struct S0 { float a, b; };\n";
        for (unsigned i = 1; i <= levels; ++i)
            append_format(text, "struct S{} {{ S{} a, b; }};\n", i, i - 1);
        return text + fmt::format("S{} whole;\nvoid main() {{}}", levels);
    };
    EXPECT_EQ(refusal(doubling(8)), "");
    EXPECT_EQ(refusal(doubling(40)),
              "test.glsl:18: a structure and those in it have more than the limit of 262144 members");
}

TEST(Glsl, HugeArraysAreNotComparedOrCopied) {
    const auto refusal = [](unsigned length, const char* op) {
        return error_of(
            [&] { kernel(fmt::format("const uint n = {}; uint a[n], b[n];", length), fmt::format("a {} b;", op)); });
    };
    EXPECT_STREQ(refusal(100'000'000, "==").what(), "a value has more scalars and vectors than the limit of 262144");
    EXPECT_EQ(refusal(262'145, "=").kind(), ErrorKind::Limit);
    EXPECT_STREQ(refusal(262'144, "=").what(), "no error");
}

TEST(Glsl, ConstantTablesMayBeLongerThanOneInstruction) {
    for (const unsigned length : {65'532U, 65'533U, 131'070U}) {
        std::string table = "const uint table[] = uint[](";
        for (unsigned i = 1; i < length; ++i)
            table += i % 2 == 0 ? "2," : "1,";
        const Module module = kernel(table + "9);", "data[0] = table[data[0]]; data[1] = table[data[1]];");
        spirv::validate(module);
        EXPECT_EQ(run(prepared(module), {length - 1, 65'530}), (Words{9, 1})) << length;
    }
}

TEST(Glsl, WhatOneInstructionCannotHoldIsRefused) {
    const auto repeated = [](const char* pattern, unsigned count) {
        std::string text;
        for (unsigned i = 0; i < count; ++i)
            append_format(text, fmt::runtime(pattern), i);
        return text;
    };
    EXPECT_STREQ(error_of([&] { kernel("", "switch (id) {" + repeated("case {}:", 32'767) + "break; }"); }).what(),
                 "a switch has more than the limit of 32766 cases");
    EXPECT_STREQ(error_of([&] { kernel("struct S {" + repeated("int m{};", 65'534) + "};", ""); }).what(),
                 "a structure has more than the limit of 65533 members");
    EXPECT_STREQ(error_of([&] { kernel("", "uint a[] = uint[](" + repeated("id,", 65'532) + "id);"); }).what(),
                 "the shader needs a SPIR-V instruction of more than the limit of 65535 words");
}

TEST(Glsl, AnotherEntryPoint) {
    const glsl::Source source{"a.comp", kernel_start + std::string("void start() { data[0] = 7; }")};
    EXPECT_EQ(run(Module{glsl::compile(Stage::Compute, source, {.entry = "start"}).spirv, "", "start"}, {0}), Words{7});
}

TEST(Glsl, StagesByFileName) {
    EXPECT_EQ(glsl::stage_from_path("v1.2/Blur.FRAG"), Stage::Fragment);
    EXPECT_EQ(glsl::stage_from_path("a.comp.glsl"), Stage::Compute);
    EXPECT_EQ(glsl::stage_from_path("a.vert/frag"), std::nullopt);
    EXPECT_EQ(glsl::stage_from_path("a.tesc"), Stage::TessControl);
    EXPECT_STREQ(error_of([] { glsl::stage_from_path("a.mesh"); }).what(), "mesh shaders are not supported");
}

} // namespace tepui::test
