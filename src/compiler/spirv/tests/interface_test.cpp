#include <gtest/gtest.h>

#include "compiler/link/link.h"
#include "compiler/tests/harness.h"
#include "util/bits.h"

namespace tepui::test {
namespace {

template <typename Row>
Row named(const std::vector<Row>& rows, const std::string& name) {
    for (const Row& row : rows)
        if (row.name == name)
            return row;
    ADD_FAILURE() << "no row is named " << name;
    return {};
}

} // namespace

TEST(SpirvInterface, LooseUniformsTakeSlotsOrArePacked) {
    const Module module = from_opengl(Stage::Fragment, R"(#version 120
        struct Light { float power; vec2 where[2]; };
        uniform Light lights[2]; uniform vec4 unused; uniform mat2 turn = mat2(1, 2, 3, 4);
        void main() { gl_FragColor = vec4(lights[1].where[1], turn[1]); })");
    const Interface slots = prepared(module).interface, packed = prepared(module, {.pack_uniforms = true}).interface;
    EXPECT_EQ(named(slots.uniforms, "lights[1].where").offset, 64U);
    EXPECT_EQ(named(slots.uniforms, "lights[1].where").array_stride, 16U);
    EXPECT_EQ(slots.uniform_bytes, 128U);
    EXPECT_EQ(named(packed.uniforms, "lights[1].where").offset, 24U);
    EXPECT_EQ(packed.uniform_bytes, 56U);
    EXPECT_EQ(named(packed.uniforms, "turn").initial, (Words{as_bits(1), as_bits(2), as_bits(3), as_bits(4)}));
}

TEST(SpirvInterface, BlocksWithoutALayoutGetTheStandardOnes) {
    const Interface interface = prepared(from_opengl(Stage::Compute, R"(#version 430
        layout(local_size_x = 1) in;
        uniform U { bool flag; float few[2]; layout(row_major) mat2x3 m; vec2 last; } u;
        layout(binding = 0) buffer S { float few[2]; layout(row_major) mat2x3 m; vec2 last; };
        void main() { last = u.flag ? u.last : u.m[0].xy; })"))
                                    .interface;
    const Resource uniform = named(interface.resources, "U"), storage = named(interface.resources, "S");
    EXPECT_FALSE(uniform.has_binding);
    EXPECT_TRUE(storage.has_binding);
    EXPECT_EQ(named(uniform.members, "U.m").offset, 48U);
    EXPECT_TRUE(named(uniform.members, "U.m").row_major);
    EXPECT_EQ(named(uniform.members, "U.last").offset, 96U);
    EXPECT_EQ(named(storage.members, "m").matrix_stride, 8U);
    EXPECT_EQ(named(storage.members, "last").offset, 32U);
}

TEST(SpirvInterface, SamplersInStructsShareARow) {
    const Interface interface = prepared(from_opengl(Stage::Fragment, R"(#version 120
        struct Layer { float weight; sampler2D maps[2]; };
        uniform Layer layers[3];
        void main() { gl_FragColor = layers[2].weight * texture2D(layers[2].maps[1], vec2(0)); })"))
                                    .interface;
    const Resource maps = named(interface.resources, "layers.maps");
    EXPECT_EQ(maps.array_size, 6U);
    EXPECT_EQ(named(maps.members, "layers[2].maps[1]").offset, 5U);
}

TEST(SpirvInterface, SeparateSamplersAliasedBuffersAndAttachments) {
    const nir::Shader shader = prepared(from_glsl(Stage::Fragment, R"(#version 450
        #extension GL_EXT_demote_to_helper_invocation : require
        layout(binding = 0) uniform texture2D image; layout(binding = 0) uniform samplerShadow filtering;
        layout(binding = 1) readonly buffer A { float a[]; }; layout(binding = 1) readonly buffer B { vec4 b[]; };
        layout(binding = 2, input_attachment_index = 0) uniform subpassInput earlier;
        layout(location = 0) out vec4 color;
        void main() {
            if (a[0] < 0) demote;
            color = b[1] * texture(sampler2DShadow(image, filtering), vec3(0)) + subpassLoad(earlier);
        })"));
    ASSERT_EQ(shader.interface.resources.size(), 4U);
    EXPECT_EQ(named(shader.interface.resources, "filtering").kind, ResourceKind::Sampler);
    EXPECT_TRUE(named(shader.interface.resources, "image").shadow);
    EXPECT_EQ(named(shader.interface.resources, "earlier").kind, ResourceKind::InputAttachment);
    EXPECT_EQ(count(shader, nir::Op::tex_fetch), 1U);
    EXPECT_EQ(count(shader, nir::Op::demote_if), 1U);
}

TEST(SpirvInterface, TheShadeModelYieldsToAnExplicitSmooth) {
    const Module module = from_opengl(Stage::Fragment, R"(#version 130
        smooth in vec4 gl_Color;
        void main() { gl_FragColor = gl_Color + gl_SecondaryColor; })");
    const Interface interface = prepared(module, {}, {.flat_shade = true}).interface;
    EXPECT_EQ(named(interface.inputs, "gl_Color").interpolation, Interpolation::Smooth);
    EXPECT_EQ(named(interface.inputs, "gl_SecondaryColor").interpolation, Interpolation::Flat);
}

TEST(SpirvInterface, OnlyAMultisampledTargetIsShadedForEachSample) {
    const Module module = from_glsl(Stage::Fragment, R"(#version 450
        layout(location = 0) out vec2 color;
        void main() { color = gl_SamplePosition; })");
    for (const bool multisampled : {false, true}) {
        nir::Shader shader = spirv::read(module);
        link::settle_key_uses(shader, {.multisampled = multisampled});
        EXPECT_EQ(shader.interface.fragment.per_sample, multisampled);
        EXPECT_EQ(shader.ops.has(nir::Op::load_sample_pos), multisampled);
    }
}

TEST(SpirvInterface, OnlyOldShadowLookupsFollowTheDepthMode) {
    const VariantKey key{.depth_modes = {{"depth", DepthMode::Alpha}}};
    auto lookups_in_red = [&](const std::string& lookup) {
        const std::string text = "#version 130\nuniform sampler2DShadow depth; out float red; void main() { red = ";
        return count(prepared(from_opengl(Stage::Fragment, text + lookup + ".r; }"), {}, key), nir::Op::tex);
    };
    EXPECT_EQ(lookups_in_red("shadow2D(depth, vec3(0))"), 0U);
    EXPECT_EQ(lookups_in_red("vec4(texture(depth, vec3(0)))"), 1U);
}

TEST(SpirvInterface, TheEntryPointIsChosenByName) {
    Module module = assemble(R"(OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %first "first"
        OpEntryPoint Fragment %second "second"
        OpSource Unknown 1
        %void = OpTypeVoid
        %procedure = OpTypeFunction %void
        %first = OpFunction %void None %procedure
        %a = OpLabel
        OpReturn
        OpFunctionEnd
        %second = OpFunction %void None %procedure
        %b = OpLabel
        OpKill
        OpFunctionEnd)");
    EXPECT_STREQ(error_of([&] { prepared(module); }).what(),
                 "the module has no entry point 'main'; it has: first, second");
    module.entry = "second";
    EXPECT_EQ(spirv::stage_of(module), Stage::Fragment);
    EXPECT_EQ(count(prepared(module), nir::Op::terminate_if), 1U);
}

} // namespace tepui::test
