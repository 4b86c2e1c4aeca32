#include "broadcom/device/binning/tests/binning_bench.h"

namespace tepui::v3d_device {
namespace {

using Binning = BinningBench;
using Mode = cle::Primitive;
INSTANTIATE_TEST_SUITE_P(Chips, Binning, testing::Values(&raspberry_pi_4, &raspberry_pi_5));

#define EXPECT_BINNING_FAULT(message, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, message)

TEST_P(Binning, PutsATriangleInTheTilesThatItsBoxTouches) {
    draw(Mode::Triangles, {vertex(-0.5F, -0.5F, 1), vertex(0.5F, -0.5F, 2), vertex(0, -0.25F, 3)});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(listing(0) + "," + listing(1) + "," + listing(2) + "," + listing(4), "0:123/3,0:123/3,,");
    EXPECT_EQ(tile(0)[0].corners[1].x, 96 * 256);
    EXPECT_EQ(tile(0)[0].corners[1].y, 32 * 256);
    EXPECT_THROW(tile(8), Error);
}

TEST_P(Binning, AssemblesEachTopologyWithEitherProvokingVertex) {
    draw(Mode::LineLoop, numbered_vertices(3));
    draw(Mode::TrianglesAdjacency, numbered_vertices(7));
    config.direct3d_provoking_vertex = true;
    draw(Mode::TriangleStrip, numbered_vertices(4));
    draw(Mode::TriangleFan, numbered_vertices(4));
    ASSERT_EQ(run(), "");
    EXPECT_EQ(listing(), "0:01/1 1:12/2 2:20/0 0:024/4 0:012/0 1:213/1 0:012/1 1:023/2");
}

TEST_P(Binning, RestartsStripsAndAppliesTheBaseVertexOnce) {
    bind(arrays_of(numbered_vertices(8)));
    list.add(cle::IndexBufferSetup{upload<uint16_t>({9, 0, 1, 0xffff, 0xffff, 2, 3, 4}), 16})
        .add(cle::BaseVertexBaseInstance{.base_vertex = 3})
        .add(cle::IndexedInstancedPrimList{2, 2, true, 7, 1, Mode::LineStrip})
        .add(cle::IndexedPrimList{14, false, 2, 1, Mode::Points});
    ASSERT_EQ(run(), "");
    // The last point's index lies past the buffer.
    EXPECT_EQ(listing(), "0:34/4 1:56/6 2:67/7 0:34/4 1:56/6 2:67/7 0:4/4 1:0/0");
}

TEST_P(Binning, DrawsIndirectInstancesWithADivisorAndAMaximumIndex) {
    std::vector<Attribute> arrays = arrays_of(numbered_vertices(8));
    arrays[3].instance_divisor = 2;
    arrays[3].maximum_index = 6;
    bind(arrays);
    list.add(cle::IndirectVertexArrayInstancedPrims{4, upload<uint32_t>({1, 3, 0, 1, 1, 1, 0, 7}), 2, Mode::Points});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(listing(), "0:1/1 0:1/1 0:2/2 0:6/6");
}

TEST_P(Binning, ConvertsAttributes) {
    const uint32_t data = upload<uint32_t>({0xbc008080}), captured = upload(std::vector<uint32_t>(20));
    list.add(cle::TransformFeedbackBuffer{captured, 20, 0})
        .add(cle::TransformFeedbackSpecs{true, 1})
        .add(cle::TransformFeedbackOutputDataSpec{0, 4});
    for (const Attribute& attribute : {Attribute{data, 3, Attribute::AttributeByte, true, true, false, 4},
                                       Attribute{data, 2, Attribute::AttributeShort, false, false, false, 4},
                                       Attribute{data, 2, Attribute::AttributeHalfFloat, false, false, false, 4},
                                       Attribute{data, 1, Attribute::AttributeFixed, false, false, false, 4},
                                       Attribute{data, 0, Attribute::AttributeInt2101010, true, false, false, 4}}) {
        bind({attribute});
        list.add(cle::VertexArrayPrims{0, 1, Mode::Points}).add(cle::TransformFeedbackFlushAndCount{});
    }
    list.add(cle::TransformFeedbackSpecs{});
    ASSERT_EQ(run(), "");
    using Vectors = std::array<std::array<float, 4>, 5>;
    const Vectors expected{{{-1, -1, 0, 1},
                            {0x8080, 0xbc00, 0, 1},
                            {-0x1p-17F, -1, 0, 1},
                            {-0x43ff7f80 / 65536.0F, 0, 0, 1},
                            {128, 32, -64, -2}}};
    EXPECT_EQ(gpu.memory.load<Vectors>(captured), expected);
}

TEST_P(Binning, CapturesWholePrimitivesAndCountsTheRest) {
    const uint32_t captured = upload(std::vector<float>(8)), counts = upload(std::vector<uint32_t>(8));
    config = {};
    list.add(cle::TransformFeedbackBuffer{captured, 8, 1})
        .add(cle::TransformFeedbackSpecs{true, 1})
        .add(cle::TransformFeedbackOutputDataSpec{6, 1, 1});
    draw(Mode::TriangleStrip, numbered_vertices(5));
    list.add(cle::TransformFeedbackFlushAndCount{})
        .add(cle::PrimitiveCountsFeedback{counts})
        .add(cle::TransformFeedbackSpecs{});
    ASSERT_EQ(run(), "");
    EXPECT_EQ((gpu.memory.load<std::array<float, 8>>(captured)), (std::array<float, 8>{0, 1, 2, 2, 1, 3, 0, 0}));
    EXPECT_EQ((gpu.memory.load<std::array<uint32_t, 7>>(counts)), (std::array<uint32_t, 7>{0, 6, 0, 0, 3, 2, 1}));
    EXPECT_EQ(listing(), "");
}

TEST_P(Binning, CullsByFacingAndThenAppliesThePolygonMode) {
    const BenchVertex a = vertex(-0.9F, -0.9F, 1), b = vertex(-0.2F, -0.9F, 2), c = vertex(-0.9F, -0.2F, 3);
    config.enable_reverse_facing_primitive = false;
    draw(Mode::Triangles, {a, b, c, a, c, b});
    config.clockwise_primitives = config.direct3d_wireframe_triangles_mode = true;
    draw(Mode::Triangles, {a, b, c, a, c, b});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(listing(), "0:123/3 1:13/2 1:32/2 1:21/2");
}

TEST_P(Binning, ClipsAtTheNearPlaneAndMixesVaryingsAsTheirFlagsSay) {
    // The near plane is halfway in clip space, and three quarters of the way on the screen.
    const std::vector<BenchVertex> line{vertex(-1, -0.5F, 0, -2, 1), vertex(0, -1.5F, 8, -2, 3)};
    draw(Mode::Lines, line);
    list.add(cle::NonPerspectiveFlags{1});
    draw(Mode::Lines, line);
    draw(Mode::Points, {vertex(-0.5F, -0.5F, 0, 1.01F), vertex(-0.5F, -0.5F, 0, NAN)});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(listing(), "0:48/8 0:68/8");
    const ScreenVertex cut = tile(0)[0].corners[0];
    EXPECT_EQ(std::tuple(cut.x, cut.y, cut.z, cut.inverse_w), std::tuple(48 * 256, 32 * 256, 0.0F, 0.5F));
}

TEST_P(Binning, ClipsToVulkansDepthRangeAndToTheGuardBand) {
    config.z_clipping_mode = cle::ZClipMode::ZeroToOne;
    list.add(cle::ClipperZScaleAndOffset{0, 1});
    draw(Mode::Lines, {vertex(-0.9F, -0.5F, 0, -0.25F), vertex(-0.5F, -0.5F, 4, 0.75F)});
    draw(Mode::Lines, {vertex(-0.5F, -0.5F, 0), vertex(-2, -0.5F, 0), vertex(-0.5F, -0.5F), vertex(-999, -0.5F)});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(listing(), "0:14/4 0:00/0 1:00/0");
    EXPECT_EQ(tile(0)[1].corners[1].x, -64 * 256);
    EXPECT_NEAR(tile(0)[2].corners[1].x, (64 - 8192) * 256, 4);
}

TEST_P(Binning, KeepsAWidePointWhoseCentreHasLeftTheViewport) {
    list.add(cle::PointSize{5});
    draw(Mode::Points, {vertex(-1.01F, -0.5F, 1), vertex(-1.1F, -0.5F, 2)});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(listing(), "0:1/1");
}

TEST_P(Binning, TheCoordinateShaderChoosesTheTilesAndTheVertexShaderThePlace) {
    BenchVertex point = vertex(-0.5F, -0.5F);
    point.rendering_xy = vertex(0.5F, -0.5F).rendering_xy;
    draw(Mode::Points, {point});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(tile(0).at(0).corners[0].x, 96 * 256);
    EXPECT_EQ(listing(1), "");
}

TEST_P(Binning, ShadesASharedVertexOnceInEachPass) {
    bind(arrays_of(numbered_vertices(16)));
    std::vector<uint8_t> indices(200);
    for (size_t i = 0; i < indices.size(); ++i)
        indices[i] = i % 16;
    list.add(cle::IndexBufferSetup{upload(indices), 200}).add(cle::IndexedPrimList{0, false, 200, 0, Mode::Points});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(gpu.counters.executed_instructions, 2 * 5U);
}

TEST_P(Binning, ALongStripGivesTheSameWhenItsBatchesAreShadedAgain) {
    draw(Mode::TriangleStrip, numbered_vertices(3000));
    ASSERT_EQ(run(), "");
    ASSERT_EQ(tile(0).size(), 2998U);
    EXPECT_EQ(tile(0)[1025].varyings, (std::array<float, 3>{1026, 1025, 1027}));
    const std::string kept = listing();
    gpu.bins().geometry_budget = 0;
    ASSERT_EQ(run(false), "");
    const uint64_t before = gpu.counters.executed_instructions;
    EXPECT_EQ(listing(), kept);
    EXPECT_GT(gpu.counters.executed_instructions, before);
}

// Invocation i copies its input point to layer i.
TEST_P(Binning, RunsGeometryShaderInvocationsInNarrowThreads) {
    std::string text = "ldunifrf.rf5\nstvpmv 0, rf5\niid rf6\nshl rf6, rf6, 8\nshl rf6, rf6, 8\nldunifrf.rf5\n"
                       "or rf6, rf6, rf5\nstvpmv 1, rf6\nmov rf7, 0\n";
    for (unsigned row = 0; row < 6; ++row)
        text += fmt::format("ldvpmg_in rf5, {}, rf7\nstvpmv {}, rf5\n", row, row + 2);
    const uint32_t code = upload_shader(text), headers = upload<uint32_t>({1 << 16 | 2, 6 << 8 | 1});
    const cle::TessellationGeometryShaderParams params{.gs_output_segment_size_in_sectors = 1,
                                                       .gs_output_segment_pack_mode = cle::PackMode::Mode4Way,
                                                       .gbg_min_gs_output_segments_required_in_play = 1};
    cle::ListWriter records(gpu.model.version, gpu.memory);
    records.add(cle::GeometryShaderStateRecord{code, false, true, false, headers, code, false, true, false, headers})
        .add(cle::TessellationGeometryCommonParams{.geometry_shader_instances = 2})
        .add(params)
        .add(params);
    add_records(records, arrays_of(numbered_vertices(3)));
    list.add(config).add(cle::GlShaderStateIncludingGs{records.start(), 4}).add(cle::VertexArrayPrims{0, 3});
    ASSERT_EQ(run(), "");
    EXPECT_EQ(listing(0), "0:0/0 0:1/1 0:2/2");
    EXPECT_EQ(listing(4), "0:0/0 0:1/1 0:2/2");
}

TEST_P(Binning, NamesTheDrawThatReadsOutsideItsArray) {
    bind(arrays_of(numbered_vertices(2)));
    const uint32_t address = list.end();
    list.add(cle::VertexArrayPrims{0, 3, Mode::Points});
    const std::string start = fmt::format(
        "binning list: \"Vertex Array Prims\" at 0x{:08x}: coordinate shader: element 2 of attribute 0: ", address);
    EXPECT_EQ(run().substr(0, start.size()), start);
}

TEST_P(Binning, RefusesOutputsThatOverrunTheirSegment) {
    record.vertex_shader_output_vpm_segment_size = 1;
    record.number_of_varyings_in_fragment_shader = 5;
    draw(Mode::Points, numbered_vertices(1));
    EXPECT_BINNING_FAULT(run(), "vertex shader: VPM row 8 lies outside");
}

TEST_P(Binning, RefusesADrawThatWouldTakeHours) {
    bind(arrays_of(numbered_vertices(1)));
    list.add(cle::VertexArrayInstancedPrims{0, ~0U, ~0U, Mode::Points});
    EXPECT_BINNING_FAULT(run(), "takes too long");
}

TEST_P(Binning, RefusesAListThatEndsBadly) {
    EXPECT_BINNING_FAULT(run(false), "without \"Flush\"");
    list.add(cle::TransformFeedbackSpecs{true});
    EXPECT_BINNING_FAULT(run(), "SWVC5-718");
}

} // namespace
} // namespace tepui::v3d_device
