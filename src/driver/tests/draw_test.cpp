// The draw state that .shader_test files have no command for, on the interpreter and each chip with compute shaders.
#include <gtest/gtest.h>

#include "api/compile.h"
#include "compiler/glsl/glsl.h"
#include "driver/device.h"

namespace tepui::driver {
namespace {

using runtime::Topology;

std::vector<std::string> drawing_targets() {
    std::vector<std::string> targets{std::string(nir_target)};
    for (const Backend* backend : backends())
        if (backend->chip().has_stage(Stage::Compute))
            targets.push_back(backend->chip().name);
    return targets;
}

// Draws into a float image. A vertex has a position and a value, which the fragment shader gets as `value`.
class Drawing : public testing::TestWithParam<std::string>, private Bindings {
protected:
    static constexpr uint32_t side = 32;

    Drawing() { attach(1, 1); }

    void attach(unsigned samples, uint32_t layers, runtime::Format format = depth_format) {
        framebuffer = {side,
                       side,
                       {allocate_attachment(device.memory, format, side, side, samples, layers)},
                       allocate_attachment(device.memory, depth_format, side, side, samples, layers),
                       allocate_attachment(device.memory, stencil_format, side, side, samples, layers)};
        clear(device.memory, *framebuffer.depth, {as_bits(1)});
        key.multisampled = samples > 1;
    }

    bool compiles(ShaderFeature feature) const {
        return GetParam() == nir_target || find_backend(GetParam()).chip().compiles.has(feature);
    }

    void draw(Topology topology, std::vector<std::array<float, 5>> vertices) {
        const auto module = [](Stage stage, const std::string& text) {
            return Module{glsl::compile(stage, {"shader", "#version 450\n" + text}).spirv};
        };
        const std::array modules{
            module(Stage::Vertex, "layout(location = 0) in vec4 p; layout(location = 1) in float v;"
                                  "layout(location = 0) out float value; void main() { gl_Position = p; value = v; }"),
            module(Stage::Fragment,
                   extension + "layout(location = 0) in float value; layout(location = 0) out vec4 color;" + fragment)};
        const std::span bytes(reinterpret_cast<const uint8_t*>(vertices.data()), 20 * vertices.size());
        state.attributes = {{0, {runtime::Layout::RGBA32, runtime::Numeric::Float}, bytes, 20},
                            {1, depth_format, bytes.subspan(16), 20}};
        state.call.topology = topology;
        state.call.count = state.call.index_bytes != 0 ? state.call.indices.size() : vertices.size();
        key.lines = topology == Topology::Lines;
        device.draw(Program(GetParam(), modules, key, {.validate = true}), *this, state, framebuffer);
    }

    void cover(float value, float z = 0, float right = 1) {
        draw(Topology::TriangleStrip,
             {{-1, -1, z, 1, value}, {right, -1, z, 1, value}, {-1, 1, z, 1, value}, {right, 1, z, 1, value}});
    }

    float at(uint32_t x, uint32_t y, uint32_t layer = 0) {
        const Surface surface = surface_of(device.memory, framebuffer.colors[0], layer);
        return as_float(surface.format.decode(surface.texel(x, y))[0]);
    }

    unsigned count(float value, uint32_t layer = 0) {
        unsigned pixels = 0;
        for (uint32_t i = 0; i < side * side; ++i)
            pixels += at(i % side, i / side, layer) == value;
        return pixels;
    }

    float resolved() {
        const Attachment mean = allocate_attachment(device.memory, depth_format, side, side);
        resolve(device.memory, framebuffer.colors[0], mean);
        return device.memory.load<float>(mean.texture.texel_address(0, 0, {side - 1, side - 1, 0}));
    }

    Device device;
    Framebuffer framebuffer;
    Draw state;
    VariantKey key;
    std::string extension, fragment = "void main() { color = vec4(value); }";

private:
    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}
    Descriptor descriptor(const Resource&, uint32_t) override { return {}; }
};

constexpr runtime::Blend sum_of_both{.color = {.target = {runtime::BlendSource::Zero, true}}};

TEST_P(Drawing, SharedEdgesAreBlendedOnce) {
    state.raster.colors[0].blend = sum_of_both;
    state.short_cuts = true;
    cover(1);
    cover(2);
    EXPECT_EQ(count(3), side * side);
}

TEST_P(Drawing, InterpolatesInPerspectiveThroughTheNearPlane) {
    // A floor at y = -1 that runs from behind the eye, seen with w = distance. The varying is the distance. The
    // corners fall on whole pixels, since V3D's shaders round them to subpixels before anything is clipped.
    draw(Topology::Triangles, {{-100, -1, -3, -1, -1}, {0, -1, 14, 16, 16}, {100, -1, -3, -1, -1}});
    EXPECT_NEAR(at(16, 7), 16 / 8.5, 1e-4);
    EXPECT_EQ(at(16, 20), 0);
}

TEST_P(Drawing, IndicesRestartAStripAndBackFacesAreCulled) {
    static constexpr uint8_t indices[] = {0, 1, 2, 255, 1, 2, 3};
    state.call = {.base_vertex = 1, .index_bytes = 1, .restart_index = 255, .indices = indices};
    state.raster.setup.back.is_culled = true;
    draw(Topology::TriangleStrip, {{}, {-1, -1, 0, 1, 5}, {1, -1, 0, 1, 5}, {-1, 1, 0, 1, 5}, {1, 1, 0, 1, 5}});
    EXPECT_EQ(at(2, 2), 5);
    EXPECT_EQ(at(30, 30), 0);
}

TEST_P(Drawing, ALineLeavesOutItsLastPixel) {
    const auto centre = [](float pixel) { return (pixel + 0.5F) / 16 - 1; };
    draw(Topology::Lines, {{centre(2), centre(0), 0, 1, 2}, {centre(10), centre(0), 0, 1, 10}});
    EXPECT_NEAR(at(2, 0), 2, 1e-4);
    EXPECT_NEAR(at(9, 0), 9, 1e-4);
    EXPECT_EQ(at(10, 0), 0);
    draw(Topology::Lines, {{centre(1.5F), centre(5), 0, 1, 20}, {centre(3.5F), centre(5), 0, 1, 20}});
    EXPECT_EQ((std::array{at(1, 5), at(2, 5), at(3, 5), at(4, 5)}), (std::array<float, 4>{0, 20, 20, 0}));
}

TEST_P(Drawing, OnlyEarlyTestsWriteForADiscardedFragment) {
    state.raster.tests = {.depth_compare = runtime::Compare::Less, .writes_depth = true};
    const std::string plain = std::exchange(fragment, "void main() { if (value > 0) discard; color = vec4(1); }");
    cover(1, -0.5F);
    fragment = "layout(early_fragment_tests) in;" + fragment;
    cover(1, -0.5F, 0);
    fragment = plain;
    cover(2);
    EXPECT_EQ(count(2), side * side / 2);
    EXPECT_EQ(at(20, 0), 2);
}

TEST_P(Drawing, TheStencilMasksALaterDraw) {
    state.raster.tests = {.tests_stencil = true, .front = {.on_pass = runtime::StencilOp::Replace, .reference = 7}};
    if (compiles(ShaderFeature::StencilExport)) {
        extension = "#extension GL_ARB_shader_stencil_export : require\n";
        fragment = "void main() { color = vec4(value); gl_FragStencilRefARB = 7; }";
        state.raster.tests.front.reference = 0;
    }
    cover(1, 0, 0);
    state.raster.tests.front = {.compare = runtime::Compare::NotEqual, .reference = 7};
    cover(2);
    EXPECT_EQ(count(1), side * side / 2);
    EXPECT_EQ(count(2), side * side / 2);
}

TEST_P(Drawing, TheSecondSourceWeighsTheTarget) {
    cover(8);
    fragment = "layout(location = 0, index = 1) out vec4 weight;"
               "void main() { color = vec4(value); weight = vec4(0.25); }";
    state.raster.colors[0].blend = runtime::Blend{.color = {.target = {runtime::BlendSource::SecondColor}}};
    cover(1);
    EXPECT_EQ(count(3), side * side);
}

TEST_P(Drawing, ALogicOperationActsOnTheStoredBits) {
    attach(1, 1, {});
    cover(0x0f / 255.0F);
    state.raster.colors[0].logic_op = 6; // exclusive or
    cover(0x3c / 255.0F);
    EXPECT_EQ(*surface_of(device.memory, framebuffer.colors[0]).texel(5, 5), 0x33);
}

TEST_P(Drawing, MasksAndAlphaChooseSamples) {
    attach(4, 1);
    state.raster.sample_mask = 0b0111;
    cover(8);
    EXPECT_EQ(resolved(), 6);
    state.raster.alpha_to_coverage = true;
    cover(0.5F);
    EXPECT_EQ(resolved(), (0.5F + 0.5F + 8) / 4);
}

TEST_P(Drawing, EachViewGoesToItsLayer) {
    if (!compiles(ShaderFeature::Multiview))
        GTEST_SKIP() << "the chip has no multiview";
    attach(1, 3);
    extension = "#extension GL_EXT_multiview : require\n";
    fragment = "void main() { color = vec4(value + gl_ViewIndex); }";
    state.view_mask = key.view_mask = 0b101;
    cover(10);
    EXPECT_EQ(count(10, 0), side * side);
    EXPECT_EQ(count(0, 1), side * side);
    EXPECT_EQ(count(12, 2), side * side);
    state.view_mask = key.view_mask = 0b1000;
    EXPECT_THROW(cover(10), Error);
}

TEST_P(Drawing, ShortCutsGiveTheSamePixels) {
    cover(1);
    const uint64_t for_all = std::exchange(device.counters.executed_instructions, 0);
    state.short_cuts = true;
    cover(2);
    EXPECT_EQ(count(2), side * side);
    EXPECT_LT(device.counters.executed_instructions, for_all / 2);

    std::vector<uint32_t> last_read(side * side / 4);
    last_read[17] = 1;
    state.last_read = last_read;
    cover(3);
    EXPECT_EQ(count(3), 4U);
    EXPECT_EQ(at(3, 3), 3);
}

INSTANTIATE_TEST_SUITE_P(Targets, Drawing, testing::ValuesIn(drawing_targets()),
                         [](const auto& info) { return info.param; });

} // namespace
} // namespace tepui::driver
