// The tessellation stages, streams, framebuffer fetch and the wide and narrow types, each against the nir interpreter.
#include <cmath>

#include "compiler/explanation.h"
#include "compiler/glsl/glsl.h"
#include "driver/tests/compare_draws.h"
#include "freedreno/ir3/tests/built.h"

namespace tepui::ir3 {
namespace {

constexpr Stress stress_modes[] = {
    {}, {.fallback_scheduler = true, .skip_optimistic_ra = true}, {.tight_registers = true}, {.spill_all = true}};

void expect_right_under_stress(const std::string& text) {
    for (const Stress& stress : stress_modes)
        EXPECT_TRUE(Built(text, stress).matches_interpreter());
}

// The control shader has more input vertices than invocations, reads what its neighbours wrote, and leaves the first
// element of an array unwritten.
std::string tessellating(const std::string& geometry) {
    return R"([require]
GLSL >= 4.50
SIZE 8 8
[vertex shader]
layout(location = 0) out float id;
void main() { id = gl_VertexID; }
[tessellation control shader]
layout(vertices = 3) out;
layout(location = 0) in float id[];
layout(location = 0) out float parts[][4];
layout(location = 4) patch out vec2 sums;
void main() {
    for (int i = 1; i < 4; ++i) parts[gl_InvocationID][i] = id[(gl_InvocationID + i) % 5] * i;
    barrier();
    if (gl_InvocationID == 1) sums = vec2(parts[0][1] + parts[2][3], gl_PatchVerticesIn);
    gl_TessLevelOuter = float[](2, 2, 2, 2);
    gl_TessLevelInner = float[](2, 2);
}
[tessellation evaluation shader]
layout(quads) in;
layout(location = 0) in float parts[][4];
layout(location = 4) patch in vec2 sums;
layout(location = 0) flat out vec4 shade;
uniform int count = 4;
void main() {
    shade = vec4(sums, gl_PrimitiveID, 0);
    for (int i = 1; i < count; ++i) shade.w += parts[i - 1][i];
    gl_Position = vec4(gl_TessCoord.x + gl_PrimitiveID - 1.0, 2.0 * gl_TessCoord.y - 1.0, 0, 1);
}
)" + geometry +
           R"([fragment shader]
layout(location = 0) flat in vec4 shade;
out vec4 color;
void main() { color = shade / 255.0; }
[test]
patch parameter vertices 5
draw arrays GL_PATCHES 0 10
)" + pixel_probes();
}

const char* const passing_geometry = R"([geometry shader]
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) flat in vec4 given[];
layout(location = 0) flat out vec4 shade;
void main() {
    for (int i = 0; i < 3; ++i) { shade = given[i] + gl_PrimitiveIDIn; gl_Position = gl_in[i].gl_Position; EmitVertex(); }
}
)";

TEST(Ir3Features, Tessellation) {
    expect_right_under_stress(tessellating(""));
    expect_right_under_stress(tessellating(passing_geometry));
    // The second patch's sums are 6 + 3 * 5, and its five vertices.
    const Built built(tessellating(""));
    EXPECT_EQ(std::lround(255 * as_float(built.ours.recorded.at(4 * 7))), 21);
    EXPECT_EQ(std::lround(255 * as_float(built.ours.recorded.at(4 * 7 + 1))), 5);
    EXPECT_EQ(built.pipeline.shader(Stage::Vertex, true), nullptr);
}

TEST(Ir3Features, EveryStageIsExplained) {
    const shader_test::File file = shader_test::parse("test", tessellating(passing_geometry));
    const CompiledPipeline pipeline =
        compile(find_backend("a630"), shader_test::compile_modules(file), {.patch_vertices = 5}, {.explain = true});
    ASSERT_EQ(pipeline.shaders.size(), 5U);
    for (const CompiledShader& shader : pipeline.shaders) {
        ASSERT_NE(shader.explanation, nullptr);
        EXPECT_FALSE(shader.explanation->code.empty());
    }
}

// The other stream's vertices come between those of the strip that is drawn, which only Vulkan allows.
TEST(Ir3Features, StripsOfTwoStreamsMayInterleave) {
    const auto module = [](Stage stage, const std::string& text) {
        return Module{glsl::compile(stage, {"test", "#version 450\n" + text}).spirv, "test"};
    };
    const std::vector<Module> modules{
        module(Stage::Vertex, "layout(location = 0) in vec4 place; void main() { gl_Position = place; }"),
        module(Stage::Geometry, R"(
            layout(triangles) in;
            layout(triangle_strip, max_vertices = 6) out;
            void main() {
                for (int i = 0; i < 3; ++i) {
                    gl_Position = gl_in[i].gl_Position;
                    EmitStreamVertex(0);
                    EmitStreamVertex(2);
                    EndStreamPrimitive(2);
                }
            })"),
        module(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")};
    EXPECT_TRUE(driver::draws_like_interpreter("streams", modules, [&](const CompiledPipeline&) {
        return compile(find_backend("a630"), modules, {}, {.validate = true});
    }));
}

TEST(Ir3Features, AFetchedColourIsALookup) {
    const std::string text = R"([require]
GLSL >= 1.50
GL_EXT_shader_framebuffer_fetch
SIZE 8 8
[vertex shader passthrough]
[fragment shader]
#extension GL_EXT_shader_framebuffer_fetch : require
inout vec4 color;
void main() { color = color.yzwx + vec4(floor(gl_FragCoord.xy), 1, 0) / 255.0; }
[test]
clear
draw instanced rect 3 -1 -1 2 2
)" + pixel_probes();
    EXPECT_EQ(Built(text).count("isamm"), 1U);
    expect_right_under_stress(text);
}

TEST(Ir3Features, Doubles) {
    expect_right_under_stress(
        kernel("",
               "precise double d = (double(x) - 1e7lf) / (id + 0.3lf); d = sqrt(abs(d)) * d;\n"
               "uvec2 words = unpackDouble2x32(d); data[id] = words.x; data[64u + id] = words.y;\n"
               "data[128u + id] = floatBitsToUint(float(floor(d))) + uint(d < 5.0lf);",
               16));
}

TEST(Ir3Features, SixteenBitIntegersStayInHalfRegisters) {
    const std::string text = kernel("#extension GL_EXT_shader_explicit_arithmetic_types : require", R"(
        int16_t s = int16_t(x); uint16_t u = uint16_t(x >> 9);
        for (uint k = 0u; k < (id & 7u); ++k) {
            s = max(s * int16_t(-3), int16_t(u)) - (s >> int16_t(k)) + abs(s);
            u = min(u << 3, uint16_t(0xfff0)) ^ (~u >> k) ^ uint16_t(40000);
            if (s < int16_t(-600) || u > uint16_t(0xff00)) u += uint16_t(-s);
            if ((u >> 2 & uint16_t(9)) != uint16_t(0)) atomicAdd(data[192u + id], 1u);
        }
        data[id] = uint(int(s)); data[64u + id] = uint(u + uint16_t(65000));
        data[128u + id] = floatBitsToUint(float(s) + float(float16_t(u >> 4)));)");
    const Built built(text);
    for (const char* instruction : {"mul.u24 hr", "max.s hr", "ashr.b hr", "min.u hr"})
        EXPECT_GT(built.count(instruction), 0U) << instruction;
    expect_right_under_stress(text);
}

// A half would be extended for an integer target, and not converted.
TEST(Ir3Features, OnlyAFloatTargetTakesHalves) {
    const auto writing = [](const std::string& type, const std::string& value) {
        std::string text = fragment("void main() { vec4 product = v * w; color = " + value + "; }", "300 es");
        text.replace(text.find("out vec4 color"), 14, "out " + type + " color");
        const CompiledPipeline pipeline =
            compile(find_backend("a630"), shader_test::compile_modules(shader_test::parse("test", text)), {}, {});
        return from_archive<ShaderLaunch>(pipeline.shaders.back().launch).outputs.at(0).half;
    };
    EXPECT_TRUE(writing("vec4", "product"));
    EXPECT_FALSE(writing("mediump uvec4", "floatBitsToUint(product)"));
}

} // namespace
} // namespace tepui::ir3
