// The features that the rewriter spells in plain GLSL.
#include <gtest/gtest.h>

#include "compiler/glsl/offered_extensions.h"
#include "compiler/tests/harness.h"

namespace tepui::test {
namespace {

std::string compute_text(const std::string& globals, const std::string& body) {
    return "#version 430\n" + globals + "\nlayout(local_size_x = 1) in; buffer D { uint d[]; };\nvoid main() {" + body +
           "}";
}

uint32_t opengl_result(const std::string& globals, const std::string& body) {
    return run(from_opengl(Stage::Compute, compute_text(globals, body)), {0}).at(0);
}

Error fragment_verdict(const std::string& text) {
    return error_of([&] { from_opengl(Stage::Fragment, "#version " + text); });
}

const std::string subroutines = R"(
    subroutine uint Step(uint, out uint[2] pair);
    subroutine(Step) uint twice(uint x, out uint[2] pair) { pair[1] = 1u; return 2u * x; }
    layout(index = 0) subroutine(Step) uint thrice(uint x, out uint[2] pair) { pair[1] = 2u; return 3u * x; }
    layout(location = 3) subroutine uniform Step steps[2];
)";

} // namespace

TEST(GlslExtensions, ASubroutineUniformHoldsAnIndex) {
    const glsl::Source source{"a", compute_text(subroutines, "uint p[2]; d[0] = steps[d[0]](7u, p) + 100u * p[1];")};
    const glsl::Result result = glsl::compile_opengl(Stage::Compute, {&source, 1});
    EXPECT_EQ(result.subroutines, (std::vector<std::string>{"thrice", "twice"}));
    const nir::Shader shader = prepared({result.spirv});
    EXPECT_TRUE(shader.interface.uniforms.at(0).name.starts_with(glsl::subroutine_uniform(Stage::Compute, "steps")));
}

TEST(GlslExtensions, WrongSubroutinesAreRefused) {
    for (const char* wrong : {
             "layout(index = 0) subroutine(Step) uint other(uint x, out uint[2] pair) { return x; }",
             "subroutine(Step) uint other(vec2 x) { return 1u; }",
             "subroutine(Step) int other(uint x, out uint[2] pair) { return 1; }",
             "subroutine(Unknown) void other() {}",
             "subroutine void Unused(); subroutine uniform Unused unused;",
         })
        EXPECT_EQ(fragment_verdict("430\n" + subroutines + wrong + "void main() {}").kind(), ErrorKind::InvalidInput)
            << wrong;
    EXPECT_EQ(fragment_verdict("330\nsubroutine void S(); void main() {}").kind(), ErrorKind::InvalidInput);
}

TEST(GlslExtensions, OnlyVersion110DefinesAStructureInsideAnother) {
    const std::string text = R"(
        uniform struct Outer { struct Middle { struct { float x; } inner[2]; } middle; } outer;
        float second(Middle middle) { return middle.inner[1].x; }
        void main() {
            const struct Local { struct Pair { float a, b; } pair; } local = Local(Pair(1.0, 2.0));
            gl_FragColor = vec4(second(outer.middle) + local.pair.b);
        })";
    EXPECT_STREQ(fragment_verdict("110" + text).what(), "no error");
    EXPECT_EQ(fragment_verdict("120" + text).kind(), ErrorKind::InvalidInput);
}

TEST(GlslExtensions, AmdsLayerIsAMemberOfThePerVertexBlock) {
    const nir::Shader shader = prepared(from_opengl(Stage::Vertex, R"(#version 150
        #extension GL_AMD_vertex_shader_layer : require
        out gl_PerVertex { vec4 gl_Position; int gl_Layer; };
        void main() { gl_Position = vec4(0); gl_Layer = gl_InstanceID; })"));
    EXPECT_EQ(std::ranges::count(shader.interface.outputs, location::layer, &Varying::location), 1);
}

TEST(GlslExtensions, AHandleIndexesTheUnits) {
    const std::string start = "#version 400\n#extension GL_ARB_bindless_texture : require\n";
    const nir::Shader shader = prepared(from_opengl(Stage::Fragment, start + R"(
        struct Material { sampler2D maps[2]; };
        uniform Block { Material material; };
        out vec4 colour;
        sampler2D next(sampler2D s) { return sampler2D(uvec2(s) + uvec2(1, 0)); }
        void main() { colour = texture(next(material.maps[1]), vec2(0)); })"));
    EXPECT_EQ(std::ranges::count(shader.interface.resources, glsl::bindless_texture_units, &Resource::array_size), 1);
}

TEST(GlslExtensions, NamedStringsAreIncluded) {
    const glsl::Source source{
        "a", compute_text("#extension GL_ARB_shading_language_include : require\n#include <x/a>", "d[0] = A + B;")};
    const glsl::Options options{.named_strings = {{"/lib/x/a", "#include \"b\"\n#define A 1u\n"},
                                                  {"/lib/b", "#define B 10u\n"},
                                                  {"/lib/x/./b", "#define B 20u\n"}},
                                .named_string_paths = {"/other", "/lib"}};
    const glsl::Result result = glsl::compile_opengl(Stage::Compute, {&source, 1}, options);
    EXPECT_EQ(run(Module{result.spirv}, {0}), Words{21});
    EXPECT_TRUE(result.included_files.empty());
}

TEST(GlslExtensions, AVariableWorkgroupSizeIsSpecialized) {
    const glsl::Source source{"a", R"(#version 430
        #extension GL_ARB_compute_variable_group_size : require
        layout(local_size_variable) in;
        buffer D { uint d[]; };
        void main() { d[gl_LocalInvocationIndex] = gl_LocalGroupSizeARB.x * 10u + gl_LocalGroupSizeARB.z; })"};
    const glsl::Result result = glsl::compile_opengl(Stage::Compute, {&source, 1});
    EXPECT_TRUE(result.has_variable_group_size);
    EXPECT_EQ(run(Module{.words = result.spirv, .specializations = {{0, "2"}}}, {0, 0, 0}), (Words{21, 21, 0}));
}

TEST(GlslExtensions, AFixedWorkgroupSizeHasTheSameName) {
    EXPECT_EQ(opengl_result("#extension GL_ARB_compute_variable_group_size : require\nlayout(local_size_y = 3) in;",
                            "d[0] = gl_LocalGroupSizeARB.y;"),
              3U);
}

TEST(GlslExtensions, AMacroIsDefinedOnlyWhereTheChipHasTheFeature) {
    const auto result = [](const char* start, FeatureSet features) {
        const glsl::Source source{"a", compute_text(start + std::string(R"(
            #if defined GL_ARB_gpu_shader_fp64 && defined __VERSION__
            #define N __VERSION__
            #else
            #define N 1
            #endif)"),
                                                    "d[0] = N;")};
        const glsl::Options options{.hidden_extensions = glsl::extensions_beyond(features)};
        return run(Module{glsl::compile_opengl(Stage::Compute, {&source, 1}, options).spirv}, {0});
    };
    EXPECT_EQ(result("", {ShaderFeature::Float64}), Words{430});
    EXPECT_EQ(result("", {ShaderFeature::Int64}), Words{1});
    EXPECT_EQ(error_of([&] { result("#undef GL_ARB_gpu_shader5", {}); }).kind(), ErrorKind::InvalidInput);
}

TEST(GlslExtensions, FramebufferFetchNeedsItsExtension) {
    const std::string coherent = "300 es\n#extension GL_EXT_shader_framebuffer_fetch : require\n";
    const std::string other = "300 es\n#extension GL_EXT_shader_framebuffer_fetch_non_coherent : require\n";
    const std::string rest = "inout lowp vec4 c; void main() { c += c; }";
    EXPECT_STREQ(fragment_verdict(coherent + rest).what(), "no error");
    EXPECT_STREQ(fragment_verdict(other + "layout(noncoherent, location = 1) " + rest).what(), "no error");
    EXPECT_EQ(fragment_verdict(other + rest).kind(), ErrorKind::InvalidInput);
    EXPECT_EQ(fragment_verdict("300 es\n" + rest).kind(), ErrorKind::InvalidInput);
}

TEST(GlslExtensions, Shader4HasItsOwnSpellings) {
    EXPECT_STREQ(fragment_verdict(R"(120
        #extension GL_EXT_gpu_shader4 : require
        uniform isampler2D i; uniform samplerCubeShadow s; uniform sampler2DArray a;
        flat varying unsigned int n;
        varying out vec4 colour;
        void main() {
            colour = vec4(texture2D(i, vec2(0)) + texelFetch2DOffset(i, textureSize2D(i, 0), 0, ivec2(1))) +
                     shadowCube(s, vec4(truncate(float(n >> unsigned int(1))))).x +
                     texture2DArrayGrad(a, vec3(0), vec2(0), vec2(0));
        })")
                     .what(),
                 "no error");
}

TEST(GlslExtensions, TheSubgroupSizeIsNoUniform) {
    EXPECT_NE(opengl_result("#extension GL_ARB_shader_ballot : require", "d[0] = gl_SubGroupSizeARB;"), 0U);
}

TEST(GlslExtensions, MaximalReconvergenceIsTaken) {
    const std::string main = "void main() [[maximally_reconverges]] {}";
    EXPECT_STREQ(fragment_verdict("450\n#extension GL_EXT_maximal_reconvergence : require\n" + main).what(),
                 "no error");
    EXPECT_EQ(fragment_verdict("450\n" + main).kind(), ErrorKind::InvalidInput);
}

TEST(GlslExtensions, AnImplicitLengthCountsLaterIndices) {
    EXPECT_EQ(opengl_result("float g[];", "int a[]; d[0] = a.length() * 10 + g.length(); a[4] = 1; g[1] = 0.0;"), 52U);
}

TEST(GlslExtensions, ConstantsOfDoublesRoundWhereTheyAreFloats) {
    for (const char* truth :
         {"double(0.1) != 0.1lf", "widened == 0.100000001490116119384765625lf", "0.1lf + 0.2lf != 0.3lf",
          "fma(2.0lf, 1e300lf, 1.0lf) == 2e300lf", "unpackDouble2x32(ldexp(1.5lf, -1000)) == uvec2(0, 0x01780000)",
          "packDouble2x32(uvec2(1, 0)) > 0.0lf"})
        EXPECT_EQ(opengl_result("const double widened = 0.1;",
                                std::string("int a[") + truth + " ? 2 : 1]; d[0] = a.length();"),
                  2U)
            << truth;
}

} // namespace tepui::test
