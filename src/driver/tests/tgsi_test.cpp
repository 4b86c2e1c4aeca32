// GLSL through ntt and the interpreter, on each TGSI target.
#include <gtest/gtest.h>

#include "api/compile.h"
#include "gallium/auxiliary/tgsi/chip_limits.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "tools/shader_test/run.h"

namespace tepui::driver {
namespace {

shader_test::File tgsi_case(const std::string& fragment, const std::string& commands = "",
                            const char* version = "1.20") {
    return shader_test::parse(
        "case", std::string("[require]\nGLSL >= ") + version +
                    "\nSIZE 4 4\n[vertex shader]\n"
                    "varying vec2 a, b;\nvoid main() { gl_Position = gl_Vertex; a = gl_Vertex.xy * 0.5 + 0.5;"
                    " b = gl_Vertex.yx * 0.25; }\n[fragment shader]\nvarying vec2 a, b;\n" +
                    fragment + "\n[test]\n" + commands);
}

CompiledShader tgsi_fragment(const char* target, const shader_test::File& file) {
    return compile(find_backend(target), shader_test::compile_modules(file), {}, {.validate = true, .listing = true})
        .shaders.back();
}

std::string tgsi_refusal(const char* target, const shader_test::File& file) {
    try {
        return tgsi_fragment(target, file).listing;
    } catch (const Error& error) {
        return error.describe();
    }
}

void expect_tgsi_picture(const shader_test::File& file,
                         std::initializer_list<const char*> targets = {"softpipe", "i915", "r300", "r500"}) {
    for (const char* target : targets) {
        const shader_test::RunResult result = shader_test::run(file, {target, {.validate = true}});
        EXPECT_EQ(result.outcome, shader_test::Outcome::Pass) << target << ": " << result.message;
    }
}

TEST(Tgsi, FoldsModifiersAndMergesScalars) {
    const CompiledShader shader =
        tgsi_fragment("softpipe", tgsi_case("uniform vec4 u, v;\nvoid main() { vec4 c;"
                                            " c.x = u.y * v.x; c.y = u.x * v.x; c.z = u.w * v.z; c.w = u.z * v.w; "
                                            "gl_FragColor = clamp(c - abs(u), 0.0, 1.0); }"));
    EXPECT_NE(shader.listing.find("0: MAD_SAT OUT[0], "), std::string::npos) << shader.listing;
    EXPECT_EQ(shader.statistics.shader_db_line, "FS shader: 2 inst, 0 loops, 0 temps, 2 const, 0 imm");
    EXPECT_EQ(shader.source_lines.at(0).line(), 10U);
}

TEST(Tgsi, IntegersAsFloatsDivideExactly) {
    expect_tgsi_picture(tgsi_case(
        "uniform ivec2 n; uniform bool flip;\nvoid main() { int k = flip ? 3 : -2;"
        " gl_FragColor = vec4(n.x / n.y, -n.x / 20 * k, int(-1.5) + 4, n.y * 4 - 190) * 0.125; }",
        "uniform ivec2 n 49 49\nuniform int flip 0\ndraw rect -1 -1 2 2\nprobe all rgba 0.125 0.5 0.375 0.75"));
}

TEST(Tgsi, SinesAreRightWithOrWithoutTheInstruction) {
    expect_tgsi_picture(tgsi_case("uniform vec2 x;\nvoid main() { gl_FragColor = vec4(sin(x), cos(x)) * 0.5 + 0.5; }",
                                  "uniform vec2 x 1 -20\ntolerance 0.003 0.003 0.003 0.003\ndraw rect -1 -1 2 2\n"
                                  "probe all rgba 0.92074 0.04353 0.77015 0.70404"));
}

TEST(Tgsi, PhisThatSwapKeepBothValues) {
    expect_tgsi_picture(
        tgsi_case("uniform int n; uniform vec2 s;\nvoid main() { vec2 p = s, q = s * 0.5;"
                  " for (int i = 0; i < n; i++) { vec2 t = p.yx; p = q; q = t; } gl_FragColor = vec4(p, q); }",
                  "uniform int n 3\nuniform vec2 s 1 0.5\ndraw rect -1 -1 2 2\nprobe all rgba 0.25 0.5 1 0.5"),
        {"softpipe", "r500"});
}

TEST(Tgsi, ArraysGoThroughTheAddressRegisterOrSelects) {
    const shader_test::File file =
        tgsi_case("uniform int i, j; uniform vec4 u[3];\nvoid main() { vec4 t[3] = u; t[i] = u[j].wzyx;"
                  " gl_FragColor = t[j - 1]; }",
                  "uniform int i 1\nuniform int j 2\nuniform vec4 u[2] 0 0.25 0.5 1\n"
                  "draw rect -1 -1 2 2\nprobe all rgba 1 0.5 0.25 0");
    expect_tgsi_picture(file);
    EXPECT_NE(tgsi_fragment("softpipe", file).listing.find("TEMP[ADDR[0].x](1)"), std::string::npos);
}

TEST(Tgsi, CoordinatesFromInputsCostNoMove) {
    const shader_test::File file = tgsi_case("uniform sampler2D t;\nvoid main() { gl_FragColor = texture2D(t, a) * "
                                             "texture2D(t, b) + texture2DProj(t, vec3(b, a.y)); }");
    for (const char* target : {"i915", "r300"})
        EXPECT_TRUE(tgsi_fragment(target, file).statistics.shader_db_line.ends_with(" 1 alu, 3 tex, 1 tex_indirect"))
            << tgsi_fragment(target, file).listing;
}

TEST(Tgsi, IndependentLookupsShareAPhase) {
    const shader_test::File file =
        tgsi_case("uniform sampler2D t;\nvoid main() { vec4 sum = vec4(0); for (int i = 1; i < 7; i++)"
                  " sum += texture2D(t, texture2D(t, a + float(i)).xy * 0.5); gl_FragColor = sum; }");
    for (const char* target : {"i915", "r300"})
        EXPECT_TRUE(tgsi_fragment(target, file).statistics.shader_db_line.ends_with(" 12 tex, 3 tex_indirect"));
}

TEST(Tgsi, AGeometryShaderMayReadPastItsPrimitive) {
    expect_tgsi_picture(
        shader_test::parse("case", "[require]\nGLSL >= 1.50\nSIZE 4 4\n[vertex shader passthrough]\n[geometry shader]\n"
                                   "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; out float id;\n"
                                   "void main() { for (int i = 0; i < 4; i++) { gl_Position = gl_in[i].gl_Position; id "
                                   "= min(gl_PrimitiveIDIn + 1, 1); EmitVertex(); } }\n"
                                   "[fragment shader]\nin float id; void main() { gl_FragColor = vec4(id); "
                                   "}\n[test]\ndraw rect -1 -1 2 2\nprobe all rgba 1 1 1 1"),
        {"softpipe"});
}

TEST(Tgsi, SoftpipesStackOfBranchesIsNotPassed) {
    std::string ladder = "uniform int i; uniform sampler2D t;\nvoid main() {";
    for (unsigned i = 0; i < 40; ++i)
        ladder += "if (i == " + std::to_string(i) + ") gl_FragColor = texture2D(t, a); else ";
    const tgsi::Program program = tgsi::parse(tgsi_fragment("softpipe", tgsi_case(ladder + "discard; }")).listing);
    EXPECT_EQ(measure(program, {}).usage.branch_depth, 32U);
}

TEST(Tgsi, AnEmptyFragmentShaderRuns) {
    expect_tgsi_picture(tgsi_case("void main() {}", "draw rect -1 -1 2 2"));
}

TEST(Tgsi, RefusalsNameTheirCause) {
    const shader_test::File facing = tgsi_case("void main() { gl_FragColor = vec4(gl_FrontFacing); }",
                                               "draw rect 1 -1 -2 2\nprobe all rgba 0 0 0 0\n"
                                               "draw rect -1 -1 2 2\nprobe all rgba 1 1 1 1");
    expect_tgsi_picture(facing, {"softpipe", "r500"});
    EXPECT_EQ(tgsi_refusal("r300", facing), "case:9: r300 fragment shaders have no gl_FrontFacing");
    EXPECT_EQ(tgsi_refusal("r300", tgsi_case("void main() { gl_FragColor = vec4(isnan(a.x)); }", "", "1.30")),
              "case:9: r300 fragment shaders have no test for NaNs, which this comparison must make");
    std::string chain = "uniform sampler2D t;\nvoid main() { vec4 c = texture2D(t, a);\n";
    for (unsigned i = 0; i < 5; ++i)
        chain += "c = texture2D(t, c.xy);\n";
    EXPECT_EQ(tgsi_refusal("i915", tgsi_case(chain + "gl_FragColor = c; }")),
              "case:14: the fragment shader needs 6 texture indirections, and i915 has 4");
    EXPECT_EQ(
        tgsi_refusal("r300",
                     tgsi_case("void main() { float x = a.x;\nwhile (x < 9.0) x *= b.x; gl_FragColor = vec4(x); }")),
        "case:10: r300 fragment shaders have no loops, and this one cannot be unrolled");
    EXPECT_TRUE(tgsi_refusal("r500", tgsi_case("void main() { gl_FragColor = vec4(int(a.x) * 99991); }", "", "1.30"))
                    .starts_with("case:9: r500 has no 32-bit integers"));
}

} // namespace
} // namespace tepui::driver
