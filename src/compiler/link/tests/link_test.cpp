#include <gtest/gtest.h>

#include "compiler/link/link.h"
#include "compiler/nir/form/validate.h"
#include "compiler/tests/harness.h"
#include "tools/shader_test/run.h"

namespace tepui::test {
namespace {

std::vector<nir::Shader> linked(const std::string& vertex, const std::string& fragment, const VariantKey& key = {},
                                const nir::Tuning& tuning = {}) {
    std::vector stages{prepared(from_opengl(Stage::Vertex, "#version 130\n" + vertex), tuning, key),
                       prepared(from_opengl(Stage::Fragment, "#version 130\n" + fragment), tuning, key)};
    link::lower_for_key(stages, std::vector{tuning, tuning}, key);
    link::link(stages, std::vector{tuning, tuning});
    for (const nir::Shader& stage : stages)
        nir::validate(stage, "linking");
    return stages;
}

// Such as "a@0.0+2 b@0.2+1".
std::string layout(const std::vector<Varying>& rows) {
    std::string text;
    for (const Varying& row : rows)
        text += (text.empty() ? "" : " ") + row.name + "@" + std::to_string(row.location) + "." +
                std::to_string(row.component) + "+" + std::to_string(row.components);
    return text;
}

void expect_green(const std::string& shaders, const std::string& commands = "") {
    const std::string text = "[require]\nGLSL >= 1.50\nSIZE 4 4\n" + shaders + "\n[test]\n" + commands +
                             "\ndraw rect -1 -1 2 2\nprobe all rgba 0 1 0 1\n";
    const shader_test::RunResult result = shader_test::run(shader_test::parse("a", text), {.target = "nir"});
    EXPECT_EQ(result.outcome, shader_test::Outcome::Pass) << result.log;
}

constexpr const char* mixed_vertex = R"(
    in vec4 p, q, unread; out vec4 dead, half_known; out vec2 same; out vec3 three; flat out float level;
    void main() { gl_Position = p; dead = unread; half_known = vec4(p.xy, 0, 1); same = p.yx; three = q.xyz; level = p.x; })";
constexpr const char* mixed_fragment = R"(
    in vec4 half_known; in vec2 same; in vec3 three; flat in float level;
    void main() { gl_FragColor = half_known * vec4(same, three.z, 1) + vec4(same.x * level, three.z * level, same); })";

} // namespace

TEST(Link, DropsDeadConstantAndDuplicateVaryingsAndPacksTheRest) {
    const std::vector<nir::Shader> stages = linked(mixed_vertex, mixed_fragment);
    EXPECT_EQ(layout(stages[1].interface.inputs), "half_known@0.0+2 three@0.2+1 level@1.0+1");
    EXPECT_EQ(layout(stages[0].interface.outputs), "gl_Position@128.0+4 " + layout(stages[1].interface.inputs));
    EXPECT_EQ(layout(stages[0].interface.inputs), "p@0.0+4 q@1.0+4");
}

TEST(Link, AVectorTargetKeepsVectorsWhole) {
    EXPECT_EQ(layout(linked(mixed_vertex, mixed_fragment, {}, {.scalar = false})[1].interface.inputs),
              "half_known@0.0+4 three@1.0+1 level@2.0+1");
}

TEST(Link, AConstantVaryingFreesWhatItMultiplies) {
    const std::vector<nir::Shader> stages =
        linked("out float gain; out vec4 c; void main() { gl_Position = c = gl_Vertex; gain = 0; }",
               "in float gain; in vec4 c; void main() { gl_FragColor = c * gain; }");
    EXPECT_EQ(layout(stages[1].interface.inputs), "");
}

TEST(Link, AVaryingThatIsAUniformBecomesOne) {
    const std::vector<nir::Shader> stages =
        linked("uniform vec2 tints[3]; out vec2 c; void main() { gl_Position = gl_Vertex; c = tints[2].yx; }",
               "in vec2 c; void main() { gl_FragColor = c.xyxy; }");
    EXPECT_EQ(layout(stages[1].interface.inputs), "");
    EXPECT_EQ(stages[1].interface.uniforms.at(0).name, "tints");
}

TEST(Link, LinearArithmeticMovesToTheVertexStage) {
    const std::string vertex = "in vec4 p; out vec2 a, b; void main() { gl_Position = p; a = p.xy; b = p.zw; }";
    auto fragment = [&](const std::string& color) {
        return linked(vertex, "in vec2 a, b; uniform float u; void main() { gl_FragColor = " + color + "; }")[1];
    };
    const nir::Shader moved = fragment("sin(a * u + b).xyxy");
    EXPECT_EQ(count(moved, nir::Op::fmul) + count(moved, nir::Op::fadd), 0U);
    EXPECT_EQ(layout(moved.interface.inputs), "@0.0+1 @0.1+1");
    EXPECT_EQ(count(fragment("(a * b).xyxy"), nir::Op::fmul), 2U) << "a product of varyings is not linear";
    EXPECT_EQ(count(fragment("vec4(a + u, a)"), nir::Op::fadd), 2U) << "it would take more varyings";
}

TEST(Link, MovedArithmeticKeepsItsValue) {
    expect_green(R"(
[vertex shader]
in vec4 piglit_vertex; uniform mat2 m;
out vec2 up, down, fixed_pair; flat out int n;
void main() { gl_Position = piglit_vertex; up = piglit_vertex.xy; down = -2 * up; fixed_pair = m[1] * 2; n = int(piglit_vertex.w); }
[fragment shader]
in vec2 up, down, fixed_pair; flat in int n; uniform vec3 list[2]; out vec4 color;
void main() { color = vec4(up * list[1].y + down + vec2(0, 1), fixed_pair.y - 8, (n << 2) - 3); })",
                 "uniform mat2 m 1 2 3 4\nuniform vec3 list[1] 7 2 7");
}

TEST(Link, LowersTheKey) {
    const VariantKey key{.clip_planes = 0b101, .two_sided_color = true, .color_targets = 3, .clamp_vertex_color = true};
    const std::vector<nir::Shader> stages = linked(
        "void main() { gl_Position = gl_ClipVertex = gl_Vertex; gl_FrontColor = gl_Color; gl_BackColor = -gl_Color; }",
        "void main() { gl_FragColor = gl_Color; }", key);
    EXPECT_EQ(layout(stages[0].interface.outputs),
              "gl_Position@128.0+4 gl_ClipDistance@130.0+1 gl_ClipDistance@130.1+1 "
              "gl_ClipDistance@130.2+1 gl_FrontColor@0.0+4 gl_BackColor@1.0+4");
    EXPECT_EQ(stages[0].interface.uniforms.at(0).name, "gl_ClipPlane");
    EXPECT_EQ(count(stages[0], nir::Op::fsat), 8U);
    EXPECT_EQ(count(stages[1], nir::Op::bcsel), 4U);
    EXPECT_EQ(count(stages[1], nir::Op::store_output), 3U);
}

TEST(Link, VulkanStagesMatchByLocationAndComponent) {
    std::vector stages{prepared(from_glsl(Stage::Vertex, R"(#version 450
                           layout(location = 0) in vec4 p; layout(location = 5) out vec4 a;
                           void main() { gl_Position = p; a = vec4(p.xyz, 2); })")),
                       prepared(from_glsl(Stage::Fragment, R"(#version 450
                           layout(location = 5, component = 2) in vec2 b; layout(location = 0) out vec2 c;
                           void main() { c = b; })"))};
    link::link(stages, std::vector<nir::Tuning>(2));
    EXPECT_EQ(layout(stages[1].interface.inputs), "b@0.0+1");
}

TEST(Link, ValuesSurviveThreeStages) {
    expect_green(R"(
[vertex shader]
in vec4 piglit_vertex; uniform float one = 1.0;
out Block { float list[20]; flat ivec3 whole; } block;
void main() {
    gl_Position = piglit_vertex;
    for (int i = 0; i < 20; ++i) block.list[i] = i % 3 == 0 ? float(i) : one * i;
    block.whole = ivec3(one, 2, 3 * one);
}
[geometry shader]
layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
in Block { float list[20]; flat ivec3 whole; } blocks[]; uniform int pick;
out vec2 picked; flat out int sum;
void main() {
    for (int i = 0; i < 3; ++i) {
        gl_Position = gl_in[i].gl_Position; gl_PrimitiveID = 7;
        picked = vec2(blocks[i].list[pick], blocks[i].list[pick + 1]); sum = blocks[i].whole.y + blocks[i].whole.z;
        EmitVertex();
    }
}
[fragment shader]
in vec2 picked; flat in int sum; uniform float one; out vec4 color;
void main() { color = vec4(0, distance(picked, vec2(17, 18)) < 0.01 && sum == 5 && gl_PrimitiveID == 7, 0, one); })",
                 "uniform int pick 17");
}

} // namespace tepui::test
