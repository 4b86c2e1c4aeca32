// Whole pipelines through the reader and the linker: tessellation, transform feedback, 64-bit attributes and state.
#include <gtest/gtest.h>

#include "api/compile.h"
#include "compiler/link/link.h"
#include "compiler/nir/form/text.h"
#include "compiler/tests/harness.h"
#include "driver/nir/executor.h"
#include "tools/shader_test/run.h"

namespace tepui::test {
namespace {

using nir::Op;
using StageTexts = std::initializer_list<std::pair<Stage, std::string>>;

std::vector<nir::Shader> linked_pipeline(StageTexts texts, const VariantKey& key = {}, bool opengl = true) {
    std::vector<Module> modules;
    for (const auto& [stage, text] : texts)
        modules.push_back((opengl ? from_opengl : from_glsl)(stage, "#version 450\n" + text));
    std::vector<nir::Shader> stages = prepare_stages(driver::interpreter_backend(), modules, key, {.validate = true});
    for (const nir::Shader& stage : stages)
        EXPECT_EQ(nir::print(nir::parse(nir::print(stage))), nir::print(stage));
    return stages;
}

// Such as "a@0.0 b@0.2".
std::string places_of(const std::vector<Varying>& rows) {
    std::string text;
    for (const Varying& row : rows)
        text += fmt::format("{}{}@{}.{}", text.empty() ? "" : " ", row.name, row.location, row.component);
    return text;
}

// Such as "a:1+8=2.0x3": three words at byte 8 of buffer 1, from location 2 and component 0.
std::string captures_of(const nir::Shader& shader) {
    std::string text;
    for (const FeedbackOutput& row : shader.interface.feedback.outputs)
        text += fmt::format("{}{}:{}+{}={}.{}x{}", text.empty() ? "" : " ", row.name, row.buffer, row.offset,
                            row.location, row.component, row.components);
    return text;
}

void expect_green_patches(const std::string& stages) {
    const std::string text = "[require]\nGLSL >= 4.50\nSIZE 4 4\n[vertex shader passthrough]\n" + stages + R"(
[fragment shader]
flat in int ok; out vec4 color;
void main() { color = vec4(0, ok, 0, 1); }
[test]
uniform int one 1
patch parameter vertices 4
draw rect patch -1 -1 2 2
probe all rgba 0 1 0 1
)";
    const shader_test::RunResult result = shader_test::run(shader_test::parse("a", text), {.target = "nir"});
    EXPECT_EQ(result.outcome, shader_test::Outcome::Pass) << result.log;
}

constexpr const char* plain_vertex = "in vec4 p; void main() { gl_Position = p; }";

} // namespace

TEST(LinkPatches, KeepsIndexedArraysTogetherAndPacksTheRest) {
    const std::vector<nir::Shader> stages = linked_pipeline({{Stage::Vertex, plain_vertex},
                                                             {Stage::TessControl, R"(
        layout(vertices = 2) out; out vec2 dead[], a[], b[]; out float list[][3]; patch out float own;
        void main() {
            vec4 p = gl_in[gl_PatchVerticesIn - 1].gl_Position;
            dead[gl_InvocationID] = a[gl_InvocationID] = p.xy; b[gl_InvocationID] = p.zw;
            list[gl_InvocationID] = float[](p.x, p.y, p.z); own = p.w;
            barrier();
            gl_TessLevelOuter = float[](own, own, own, own); gl_TessLevelInner[0] = 1;
        })"},
                                                             {Stage::TessEvaluation, R"(
        layout(isolines) in; in vec2 a[], b[]; in float list[][3]; uniform int i;
        void main() { gl_Position = vec4(a[0], b[1]) * list[1][i] * gl_TessLevelOuter[1] + gl_TessCoord.z; })"}},
                                                            {.patch_vertices = 5});
    const std::string passed = "list@0.0 list@1.0 list@2.0 a@3.0 b@3.2 own@96.0 gl_TessLevelOuter@96.1";
    EXPECT_EQ(places_of(stages[2].interface.inputs), passed);
    EXPECT_EQ(places_of(stages[1].interface.outputs), passed + " gl_TessLevelOuter@141.0");
    EXPECT_EQ(stages[1].interface.outputs.back().components, 2) << "isolines have two levels";
    EXPECT_EQ(count(stages[2], Op::load_tess_coord), 0U) << "only triangles have a third coordinate";
    EXPECT_EQ(stages[1].interface.tessellation.mode.domain, TessDomain::Isolines);
    EXPECT_EQ(stages[2].interface.tessellation.input_vertices, 5U);
    EXPECT_EQ(stages[2].interface.tessellation.output_vertices, 2U);
}

TEST(LinkPatches, IndexesStructsWideVectorsComponentsAndLevels) {
    const std::string declarations = "uniform int one; struct S { float f; mat2 m; dvec3 d; };\n";
    expect_green_patches("[tessellation control shader]\n" + declarations + R"(
layout(vertices = 4) out; out B { S s[2]; } block[]; patch out ivec4 ids;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    for (int i = 0; i <= one; ++i) block[gl_InvocationID].s[i] = S(i, mat2(1, 2, 3, 4) + i, dvec3(i, 7, gl_InvocationID));
    block[gl_InvocationID].s[one].d[one] = 9;
    ids[gl_InvocationID] = 10 + gl_InvocationID;
    gl_TessLevelOuter[gl_InvocationID] = 1; gl_TessLevelInner[gl_InvocationID / 2] = 2;
}
[tessellation evaluation shader]
)" + declarations + R"(
layout(quads) in; in B { S s[2]; } block[]; patch in ivec4 ids; flat out int ok;
void main() {
    gl_Position = vec4(gl_TessCoord.xy * 2 - 1, 0, 1);
    ok = int(block[3].s[one].d == dvec3(1, 9, 3) && block[one].s[one - 1].d == dvec3(0, 7, 1) &&
             block[2].s[one].m[one] == vec2(4, 5) && block[0].s[one].f == 1 && ids == ivec4(10, 11, 12, 13) &&
             gl_TessLevelInner[one] == 2 && gl_PatchVerticesIn == 4);
})");
}

TEST(LinkPatches, MakesAMissingControlStage) {
    const std::vector<nir::Shader> stages = linked_pipeline(
        {{Stage::Vertex, plain_vertex},
         {Stage::TessEvaluation, "layout(quads) in; void main() { gl_Position = gl_in[5].gl_Position; }"}},
        {.patch_vertices = 6});
    ASSERT_EQ(stages.size(), 3U);
    EXPECT_EQ(stages[1].interface.tessellation.output_vertices, 6U);
    EXPECT_EQ(places_of(stages[1].interface.inputs), "gl_Position@0.0");
}

TEST(LinkPatches, TakesTheModeFromEitherStageAndRefusesAConflict) {
    const auto stage = [](const char* model, const std::string& modes) {
        return assemble(fmt::format("OpCapability Tessellation\nOpMemoryModel Logical GLSL450\n"
                                    "OpEntryPoint Tessellation{} %main \"main\"\n{}\n"
                                    "%void = OpTypeVoid\n%f = OpTypeFunction %void\n"
                                    "%main = OpFunction %void None %f\n%l = OpLabel\nOpReturn\nOpFunctionEnd\n",
                                    model, modes));
    };
    const auto link_with = [&](const char* control_modes) {
        const std::vector modules{
            stage("Control", control_modes),
            stage("Evaluation", "OpExecutionMode %main OutputVertices 7\nOpExecutionMode %main VertexOrderCw")};
        return prepare_stages(driver::interpreter_backend(), modules, {}, {});
    };
    for (const nir::Shader& shader : link_with("OpExecutionMode %main Quads\nOpExecutionMode %main PointMode")) {
        EXPECT_EQ(shader.interface.tessellation.mode, (TessMode{TessDomain::Quads, TessSpacing::Equal, true, true}));
        EXPECT_EQ(shader.interface.tessellation.output_vertices, 7U);
    }
    EXPECT_EQ(error_of([&] { link_with(""); }).kind(), ErrorKind::InvalidInput);
    EXPECT_STREQ(error_of([&] { link_with("OpExecutionMode %main VertexOrderCcw"); }).what(),
                 "the tessellation stages disagree about the order of vertices");
}

TEST(LinkFeedback, KeepsWhatIsCapturedAndSharesWhatIsRead) {
    const std::vector<nir::Shader> stages = linked_pipeline(
        {{Stage::Vertex, R"(
        in vec4 p; out vec4 dead; out vec2 shown;
        layout(xfb_buffer = 0, xfb_offset = 8) out vec2 both;
        layout(xfb_buffer = 1, xfb_stride = 64) out B { layout(xfb_offset = 0) float f; float no; layout(xfb_offset = 8) dvec3 d; } b[2];
        void main() { gl_Position = dead = p; both = p.xy; shown = p.zw; b[1].f = p.x; b[1].d = p.xyz; })"},
         {Stage::Fragment, "in vec2 both, shown; out vec4 c; void main() { c = sin(vec4(both, shown)); }"}});
    const std::string all = captures_of(stages[0]);
    EXPECT_NE(all.find("both:0+8=0.0x2"), std::string::npos) << all;
    EXPECT_NE(all.find("B[1].f:2+0=2.3x1 B[1].d:2+8=3.0x4 B[1].d:2+24=4.0x2"), std::string::npos) << all;
    EXPECT_EQ(stages[0].interface.feedback.strides, (std::array<uint32_t, 4>{16, 64, 64, 0}));
}

TEST(LinkFeedback, CapturesByNameAndByStream) {
    const auto capture = [](std::vector<std::string> names) {
        return linked_pipeline({{Stage::Vertex, plain_vertex},
                                {Stage::Geometry, R"(
            layout(points) in; layout(points, max_vertices = 2) out; out float list[3]; layout(stream = 2) out vec2 side;
            void main() { gl_Position = gl_in[0].gl_Position; list[1] = 4; EmitVertex(); side = vec2(1); EmitStreamVertex(2); })"},
                                {Stage::Fragment, "void main() {}"}},
                               {.feedback_varyings = std::move(names)})[1];
    };
    const nir::Shader geometry = capture({"gl_Position", "gl_SkipComponents2", "list[1]", "gl_NextBuffer", "side"});
    EXPECT_EQ(captures_of(geometry), "gl_Position:0+0=0.0x4 list[1]:0+24=1.0x1 side:1+0=2.0x2");
    EXPECT_EQ(geometry.interface.geometry.streams, 0b101);
    EXPECT_EQ(count(geometry, Op::store_output), 4U) << "three before the first vertex, and one before the second";
    for (const char* wrong : {"lis", "list[3]", "side", "gl_Position"})
        EXPECT_EQ(error_of([&] { capture({"gl_Position", wrong}); }).kind(), ErrorKind::InvalidInput) << wrong;
}

TEST(LinkAttributes, AWideVectorIsOneAttributeInOpenGlAndTwoInVulkan) {
    const auto numbers = [](unsigned second, bool opengl) {
        const std::string text = fmt::format("layout(location = 1) in dvec4 wide; layout(location = {}) in vec4 next;"
                                             "void main() {{ gl_Position = vec4(wide) + next; }}",
                                             second);
        std::string found;
        const nir::Shader shader = linked_pipeline({{Stage::Vertex, text}}, {}, opengl)[0];
        for (const Varying& row : shader.interface.inputs)
            found += fmt::format("{}:{} ", row.attribute(), row.location);
        return found;
    };
    EXPECT_EQ(numbers(2, true), "1:1 1:2 2:3 ");
    EXPECT_EQ(numbers(3, false), "1:1 1:2 3:3 ");
}

TEST(LinkState, SampleShadingMovesEveryInputToTheSample) {
    const auto fragment = [](const VariantKey& key) {
        return linked_pipeline(
            {{Stage::Fragment, R"(in float a, b; centroid in float c; flat in float d; out vec4 color;
            void main() { color = vec4(a, interpolateAtSample(b, 1), c, d); })"}},
            key)[0];
    };
    EXPECT_EQ(count(fragment({}), Op::load_varying), 3U);
    EXPECT_EQ(count(fragment({.multisampled = true}), Op::load_varying_at_sample), 1U);
    EXPECT_FALSE(fragment({.multisampled = true}).interface.fragment.per_sample);
    const nir::Shader shaded = fragment({.sample_shading = true, .multisampled = true});
    EXPECT_EQ(count(shaded, Op::load_varying_sample), 2U);
    EXPECT_TRUE(shaded.interface.fragment.per_sample);
}

TEST(LinkState, OnlySeveralViewsNeedAUniform) {
    const auto uniforms = [](uint32_t mask) {
        return linked_pipeline(
                   {{Stage::Vertex,
                     "#extension GL_EXT_multiview : require\nvoid main() { gl_Position = vec4(gl_ViewIndex); }"}},
                   {.view_mask = mask}, false)[0]
            .interface.uniforms;
    };
    EXPECT_TRUE(uniforms(0b100).empty());
    EXPECT_EQ(uniforms(0b101).at(0).name, view_index_uniform);
}

TEST(LinkState, BarycentricsAndPerVertexInputsReachTheBackEnd) {
    const std::vector<nir::Shader> stages = linked_pipeline(
        {{Stage::Vertex, "layout(location = 0) in vec4 p; layout(location = 3) out float v; void main() { v = p.x; }"},
         {Stage::Fragment, R"(#extension GL_EXT_fragment_shader_barycentric : require
            layout(location = 3) pervertexEXT in float v[]; layout(location = 0) out vec3 color;
            void main() { color = gl_BaryCoordEXT * v[2]; })"}},
        {}, false);
    EXPECT_EQ(stages[1].interface.inputs.at(0).interpolation, Interpolation::PerVertex);
    EXPECT_EQ(count(stages[1], Op::load_vertex_input), 1U);
    EXPECT_EQ(count(stages[1], Op::load_barycentrics), 1U);
}

} // namespace tepui::test
