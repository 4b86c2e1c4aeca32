#include "runtime/draw/renderer.h"

#include <functional>

#include <gtest/gtest.h>

#include "runtime/draw/assembly.h"
#include "util/error.h"

namespace tepui::runtime {
namespace {

// Draws in a window of 40 by 40 pixels, which has three bands.
class DrawBench : public WaveShader {
public:
    static constexpr int32_t side = 40;

    explicit DrawBench(unsigned samples = 1, unsigned threads = 1) : pool(threads) {
        state.samples = samples;
        state.setup.viewports = {
            {{{side / 2.0F, side / 2.0F, 1}, {side / 2.0F, side / 2.0F, 0}}, {0, side}, {0, side}}};
        state.colors[0] = {attachment({Layout::RGBA8, Numeric::Unorm})};
        geometry.vertices.reset(1);
    }

    Attachment attachment(Format format) {
        Texture texture{.format = format, .size = {side, side, 1}, .layers = 2, .samples = uint8_t(state.samples)};
        texture.address = memory.allocate("attachment", texture.total_bytes()).address();
        return {.texture = texture, .layers = 2};
    }

    // The one varying becomes red.
    void add(std::initializer_list<Vertex> vertices, std::array<float, 3> reds = {1, 1, 1}) {
        Primitive primitive;
        for (const Vertex& vertex : vertices) {
            const uint32_t index = primitive.vertices[primitive.count] = geometry.vertices.append();
            geometry.vertices[index] = vertex;
            geometry.vertices.varyings(index)[0] = as_bits(reds[primitive.count++]);
        }
        geometry.primitives.push_back(primitive);
    }
    void add_backdrop(float z, float red = 1) {
        add({{{-1, -1, z, 1}}, {{-1, 3, z, 1}}, {{3, -1, z, 1}}}, {red, red, red});
    }

    DrawCounts draw() { return Renderer(memory, pool).draw(state, {&geometry, 1}, this); }

    uint32_t word(const Attachment& in, uint32_t x, uint32_t y, uint32_t layer = 0, uint32_t sample = 0) {
        return memory.load(in.texture.texel_address(0, layer, {x, y, 0}) + 4 * sample);
    }
    uint32_t red(uint32_t x, uint32_t y, uint32_t layer = 0, uint32_t sample = 0) {
        return word(state.colors[0]->attachment, x, y, layer, sample) & 0xff;
    }

    void shade(unsigned, const FragmentWave& wave, FragmentOutputs& outputs) override {
        WaveWords i, j;
        wave.perspective_weights(PixelPlace::Centre, i.data(), j.data());
        for (size_t lane = 0; lane < 4 * wave.quads.size(); ++lane) {
            const auto at = [&](unsigned v) { return as_float(wave.quads[lane / 4].primitive->varyings[v][0]); };
            outputs.colors[0][0][lane] =
                as_bits(at(0) + as_float(i[lane]) * (at(1) - at(0)) + as_float(j[lane]) * (at(2) - at(0)));
        }
        if (then)
            then(wave, outputs);
    }

    Memory memory;
    WorkerPool pool;
    DrawState state;
    Geometry geometry;
    std::function<void(const FragmentWave&, FragmentOutputs&)> then;
};

constexpr Blend additive{.color = {.target = {BlendSource::Zero, true}}};

TEST(Assembly, StripsWithAdjacencyFollowTheSpecification) {
    std::vector<Primitive> primitives;
    assemble(Topology::TriangleStripAdjacency, 1, 11, primitives);
    ASSERT_EQ(primitives.size(), 3U);
    EXPECT_EQ(primitives[0].vertices, (std::array<uint32_t, 6>{1, 2, 3, 7, 5, 4}));
    EXPECT_EQ(primitives[1].vertices, (std::array<uint32_t, 6>{5, 1, 3, 6, 7, 9}));
    EXPECT_EQ(primitives[2].vertices, (std::array<uint32_t, 6>{5, 3, 7, 10, 9, 8}));
}

TEST(Renderer, BlendsOverlappingPrimitivesInOrderOnAnyNumberOfThreads) {
    for (const unsigned threads : {1, 3}) {
        DrawBench bench(1, threads);
        bench.state.colors[0]->blend = additive;
        for (unsigned i = 0; i < 5; ++i)
            bench.add({{.position = {0, -0.2F, 0, 1}, .point_size = 2}}, {10 / 255.0F});
        EXPECT_EQ(bench.draw().samples_passed, 20U);
        EXPECT_EQ(bench.red(19, 15), 50U);
        EXPECT_EQ(bench.red(20, 16), 50U);
        EXPECT_EQ(bench.red(21, 16), 0U);
    }
}

TEST(Renderer, CullsByTheWindingWithRowZeroAtTheTop) {
    DrawBench bench;
    bench.add_backdrop(0);
    bench.state.setup.back.is_culled = true;
    EXPECT_EQ(bench.draw().fragment_invocations, 1600U);
    bench.state.setup.front_is_clockwise = true;
    EXPECT_EQ(bench.draw().fragment_invocations, 0U);
}

TEST(Renderer, KeepsTheVerticesWeightsInAClippedTriangle) {
    DrawBench bench;
    bench.state.setup.clip_mask = 1;
    bench.add({{{-1, -1, 0, 1}, 1, {1}}, {{-1, 3, 0, 1}, 1, {1}}, {{3, -1, 0, 1}, 1, {-3}}}, {0, 0, 2});
    EXPECT_EQ(bench.draw().samples_passed, 800U);
    EXPECT_EQ(bench.red(19, 7), 124U); // 19.5 / 40
    EXPECT_EQ(bench.red(20, 7), 0U);
}

TEST(Renderer, SendsAPrimitiveToTheLayerAndViewportOfItsProvokingVertex) {
    DrawBench bench;
    bench.state.setup.viewports.push_back({{{2, 2, 1}, {4.5, 30.5, 0}}, {0, 40}, {0, 40}});
    bench.add({{.position = {0, 0, 0, 1}, .layer = 7, .viewport = 1}});
    bench.draw();
    EXPECT_EQ(bench.red(4, 30, 1), 255U);
    EXPECT_EQ(bench.red(4, 30, 0), 0U);
}

TEST(Renderer, WritesDepthAndStencilOnlyWhereTheShaderKeepsThePixel) {
    DrawBench bench;
    bench.state.stencil = bench.state.depth = bench.attachment({Layout::R24X8, Numeric::Unorm});
    bench.state.stencil_byte = 3;
    bench.state.tests = {Compare::Greater, true, false, 0, 0, true, {.on_pass = StencilOp::Increment}};
    bench.state.shader.may_discard = true;
    bench.then = [](const FragmentWave&, FragmentOutputs& outputs) { outputs.alive.fill(1); };
    for (const float z : {0.25F, 1.0F, 0.5F})
        bench.add_backdrop(z, z);
    EXPECT_EQ(bench.draw().samples_passed, 800U);
    EXPECT_EQ(bench.word(*bench.state.depth, 2, 2), 0x02ffffffU);
    EXPECT_EQ(bench.word(*bench.state.depth, 3, 2), 0U);
    EXPECT_EQ(bench.red(2, 2), 255U);
}

TEST(Renderer, OrdersNegativeFloatDepths) {
    DrawBench bench;
    bench.state.depth = bench.attachment({Layout::R32, Numeric::Float});
    bench.state.tests = {Compare::Less, true};
    bench.state.setup.clips_near = false;
    bench.state.setup.viewports[0].least_depth = -8;
    for (const float z : {-1.0F, -3.0F, -2.0F})
        bench.add_backdrop(z);
    bench.draw();
    EXPECT_EQ(as_float(bench.word(*bench.state.depth, 9, 9)), -3);
}

TEST(Renderer, TurnsAlphaIntoCoverageAndResolvesEightSamples) {
    DrawBench bench(8);
    bench.state.alpha_to_coverage = true;
    bench.then = [](const FragmentWave&, FragmentOutputs& outputs) { outputs.coverage_alpha.fill(as_bits(0.75F)); };
    bench.add_backdrop(0);
    EXPECT_EQ(bench.draw().samples_passed, 6U * 1600);
    EXPECT_EQ(bench.red(5, 5, 0, 5), 255U);
    EXPECT_EQ(bench.red(5, 5, 0, 6), 0U);
    bench.state.samples = 1;
    bench.state.resolve_target = bench.attachment({Layout::RGBA8, Numeric::Unorm});
    bench.draw();
    EXPECT_EQ(bench.word(*bench.state.resolve_target, 5, 5), 191U);
}

TEST(Renderer, AppliesALogicOperationThroughTheSwizzleAndWriteMask) {
    DrawBench bench;
    ColorTarget& target = *bench.state.colors[0];
    target.attachment.texture.swizzle = {Swizzle::B, Swizzle::G, Swizzle::R, Swizzle::A};
    target.write_mask = 0b1001;
    target.logic_op = 3; // the source, inverted
    bench.add_backdrop(0, 1 / 255.0F);
    bench.draw();
    EXPECT_EQ(bench.word(target.attachment, 0, 39), 0xfffe0000U);
}

TEST(Renderer, ContinuesAStippleAlongAStrip) {
    DrawBench bench;
    bench.state.setup.stipple = {0x0033, 1, true};
    const auto at = [](float x) { return Vertex{{(x + 0.5F) / 20 - 1, 0.025F, 0, 1}}; };
    bench.add({at(0), at(3)});
    bench.add({at(3), at(18)});
    bench.draw();
    uint32_t lit = 0;
    for (uint32_t x = 0; x < 20; ++x)
        lit |= (bench.red(x, 20) & 1) << x;
    EXPECT_EQ(lit, 0x30033U);
}

TEST(Renderer, AParallelogramCoversItsFirstPixelAndNotItsLast) {
    DrawBench bench;
    bench.state.setup.line_shape = LineShape::Parallelogram;
    const auto at = [](float x, float y) { return Vertex{{(x + 0.5F) / 20 - 1, (y + 0.5F) / 20 - 1, 0, 1}}; };
    bench.add({at(9, 9), at(4, 9)});
    bench.add({at(20, 9), at(20, 4)});
    EXPECT_EQ(bench.draw().samples_passed, 10U);
    EXPECT_EQ(std::pair(bench.red(9, 9), bench.red(4, 9)), std::pair(255U, 0U));
    EXPECT_EQ(std::pair(bench.red(20, 9), bench.red(20, 4)), std::pair(255U, 0U));
}

TEST(Renderer, FaultsOutsideEveryBuffer) {
    DrawBench bench;
    bench.state.colors[0]->attachment.texture.address += 8000;
    bench.add_backdrop(0);
    EXPECT_THROW(bench.draw(), Error);
}

TEST(Assembly, RestartsStripsAndLetsTheProvokingVertexLead) {
    const std::array<uint8_t, 8> indices{5, 6, 7, 8, 9, 5, 7, 6};
    const DrawCall call{
        .topology = Topology::TriangleStrip, .count = 8, .index_bytes = 1, .restart_index = 9, .indices = indices};
    const AssembledBatch batch = assemble_batch(call, {.provoking = Provoking::First, .provoking_leads = true}, {});
    ASSERT_EQ(batch.primitives.size(), 3U);
    std::vector<uint32_t> drawn;
    for (const Primitive& primitive : batch.primitives)
        for (unsigned v = 0; v < 3; ++v)
            drawn.push_back(batch.vertices[primitive.vertices[v]].index);
    EXPECT_EQ(drawn, (std::vector<uint32_t>{5, 6, 7, 6, 8, 7, 5, 7, 6}));
    EXPECT_EQ(batch.vertices.size(), 4U);
    EXPECT_EQ(count_vertices(call), 7U);
}

} // namespace
} // namespace tepui::runtime
