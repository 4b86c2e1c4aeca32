// Whole frames from lists built by hand. The frame has 128 by 128 pixels, and its target is in raster order.
#include "broadcom/device/binning/tests/binning_bench.h"

namespace tepui::v3d_device {
namespace {

using Load = cle::LoadTileBufferGeneral;
using Store = cle::StoreTileBufferGeneral;
using cle::OutputImageFormat;

class Rendering : public BinningBench {
protected:
    static constexpr uint32_t clear_color = 0x44332211;

    Rendering() {
        record.fragment_shader_uniforms_address = upload<uint32_t>({0xffffff84});
        record.fragment_shader_uses_real_pixel_centre_w_in_addition_to_centroid_w2 = true;
        record.disable_implicit_point_line_varyings = true;
        config.depth_test_function = cle::CompareFunction::Always;
        // Red is the varying, and the other channels are 0, 0 and 1.
        use_shader("mov rf10, 0|vfpack tlb, rf9, rf10|mov rf11, 1.0|vfpack tlb, rf10, rf11");
    }

    // The varying is in rf9 when `writes` starts.
    void use_shader(const std::string& writes) {
        const qpu::Device& core = gpu.model.core;
        std::string text =
            fmt::format("ldvary.rf8|fmul rf8, rf8, rf{}|fadd rf9, rf8, {}|thrsw|thrsw|nop|{}|thrsw|nop|nop",
                        core.payload.w, core.has_accumulators ? "r5" : "rf0", writes);
        std::replace(text.begin(), text.end(), '|', '\n');
        record.fragment_shader_code_address = upload(qpu::assemble(core, text).words);
    }

    void draw_square(float half_side, float varying, float z = 0) {
        draw(cle::Primitive::TriangleStrip,
             {vertex(-half_side, -half_side, varying, z), vertex(half_side, -half_side, varying, z),
              vertex(-half_side, half_side, varying, z), vertex(half_side, half_side, varying, z)});
    }

    Store store_to(uint32_t address, OutputImageFormat format = OutputImageFormat::Rgba8, uint32_t buffer = 0) const {
        return {.address = address,
                .height_in_ub_or_stride = 4 * frame_pixels,
                .output_image_format = format,
                .buffer_to_store = buffer};
    }
    Load load_from(uint32_t address, OutputImageFormat format = OutputImageFormat::Rgba8, uint32_t buffer = 0) const {
        return {.address = address,
                .height_in_ub_or_stride = 4 * frame_pixels,
                .input_image_format = format,
                .buffer_to_load = buffer};
    }

    void add_clear(cle::ListWriter& to) const {
        if (gpu.model.version == 42)
            to.add(cle::ClearTileBuffers{true, true});
        else
            to.add(cle::ClearRenderTargets{});
    }

    void configure(cle::ListWriter& to) const {
        to.add(cle::TileRenderingModeCfgCommon{.internal_depth_type = cle::InternalDepthType::Depth24,
                                               .image_height_pixels = frame_pixels,
                                               .image_width_pixels = frame_pixels,
                                               .number_of_render_targets = 1,
                                               .log2_tile_height = 3,
                                               .log2_tile_width = 3});
        if (gpu.model.version == 42)
            to.add(cle::TileRenderingModeCfgClearColorsPart1{.clear_color_low_32_bits = clear_color})
                .add(cle::TileRenderingModeCfgColor{.render_target_0_internal_type = cle::InternalType::Type8});
        else
            to.add(cle::TileRenderingModeCfgRenderTargetPart1{clear_color, cle::RenderTargetTypeClamp::Clamp8, {}, 32});
        to.add(cle::TileRenderingModeCfgZsClearValues{1, 0x55})
            .add(cle::TileListInitialBlockSize{true})
            .add(cle::MulticoreRenderingTileListSetBase{zeros})
            .add(cle::MulticoreRenderingSupertileCfg{1, false, false, 2, 2, 1, 1, 2, 2});
        for (unsigned i = 0; i < 2; ++i) {
            to.add(cle::TileCoordinates{}).add(cle::EndOfLoads{}).add(Store{.buffer_to_store = Store::None});
            add_clear(to);
            to.add(cle::EndOfTileMarker{});
        }
    }

    // Returns the fault's message, or "".
    std::string render() {
        cle::ListWriter tile(gpu.model.version, gpu.memory), frame(gpu.model.version, gpu.memory);
        tile.add(cle::TileCoordinatesImplicit{});
        for (const Load& load : loads)
            tile.add(load);
        tile.add(cle::EndOfLoads{}).add(cle::BranchToImplicitTileList{});
        for (const Store& store : stores)
            tile.add(store);
        if (clears_each_tile)
            add_clear(tile);
        tile.add(cle::EndOfTileMarker{}).add(cle::ReturnFromSubList{});
        configure(frame);
        frame.add(cle::StartAddressOfGenericTileList{tile.start(), tile.end()})
            .add(cle::SupertileCoordinates{})
            .add(cle::EndOfRendering{});
        list.add(cle::Flush{});
        try {
            gpu.run(ClJob{list.list(), frame.list(), zeros, 4096, zeros});
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    void expect_fault(const char* packet, const char* cause) {
        const std::string message = render();
        EXPECT_NE(message.find(packet), std::string::npos) << message;
        EXPECT_NE(message.find(cause), std::string::npos) << message;
    }

    uint32_t new_image(uint32_t texel) {
        return upload(std::vector<uint32_t>(size_t{frame_pixels} * frame_pixels, texel));
    }
    uint32_t pixel(uint32_t image, uint32_t x, uint32_t y) {
        return gpu.memory.load(image + 4 * (y * frame_pixels + x));
    }

    uint32_t target = new_image(0);
    std::vector<Load> loads;
    std::vector<Store> stores{store_to(target)};
    bool clears_each_tile = true;
};

INSTANTIATE_TEST_SUITE_P(Boards, Rendering, testing::Values(&raspberry_pi_4, &raspberry_pi_5));

TEST_P(Rendering, DrawsAcrossTilesOverTheClearColour) {
    draw(cle::Primitive::Triangles, {vertex(-1, -1, 0), vertex(1, -1, 1), vertex(-1, 1, 0)});
    ASSERT_EQ(render(), "");
    EXPECT_EQ(pixel(target, 10, 100), 0xff000015);
    EXPECT_EQ(pixel(target, 100, 10), 0xff0000c8);
    EXPECT_EQ(pixel(target, 100, 100), clear_color);
}

TEST_P(Rendering, OnlyTheFirstTileFindsTheFramesOwnClear) {
    clears_each_tile = false;
    draw_square(0.5F, 1);
    ASSERT_EQ(render(), "");
    EXPECT_EQ(pixel(target, 0, 0), clear_color);
    EXPECT_NE(pixel(target, 127, 0), clear_color);
}

TEST_P(Rendering, TestsDepthAndCountsWhatPasses) {
    const uint32_t counter = upload<uint32_t>({5}), depths = new_image(0x77);
    stores.push_back(store_to(depths, OutputImageFormat::D24s8, Store::Z));
    config.depth_test_function = cle::CompareFunction::Less;
    config.z_updates_enable = true;
    draw_square(0.25F, 1, -0.5F);
    list.add(cle::OcclusionQueryCounter{counter});
    draw_square(0.5F, 0);
    ASSERT_EQ(render(), "");
    EXPECT_EQ(gpu.memory.load(counter), 5U + 64 * 64 - 32 * 32);
    EXPECT_EQ(pixel(target, 64, 64), 0xff0000ff);
    // The stencil in memory stays.
    EXPECT_EQ(pixel(depths, 64, 64), 0x40000077U);
}

TEST_P(Rendering, MovesDepthOrStencilAloneUnderTheFormatOfAStencilView) {
    const uint32_t source = new_image(0x12345678), depths = new_image(0xaabbccdd), stencils = new_image(0xaabbccdd);
    for (const auto& [buffer, image] : {std::pair{Store::Z, depths}, std::pair{Store::Stencil, stencils}}) {
        loads.push_back(load_from(source, OutputImageFormat::Rgba8ui, buffer));
        stores.push_back(store_to(image, OutputImageFormat::Rgba8ui, buffer));
    }
    ASSERT_EQ(render(), "");
    EXPECT_EQ(pixel(depths, 70, 3), 0x123456ddU);
    EXPECT_EQ(pixel(stencils, 70, 3), 0xaabbcc78U);
}

TEST_P(Rendering, ADiscardComesBeforeALateDepthTest) {
    const uint32_t depths = new_image(0);
    stores.push_back(store_to(depths, OutputImageFormat::D24s8, Store::ZStencil));
    use_shader("xcd rf10|and.pushz -, rf10, 1|setmsf.ifa -, 0|mov tlbu, rf9");
    record.fragment_shader_does_z_writes = config.z_updates_enable = true;
    draw_square(1, 0, -1);
    ASSERT_EQ(render(), "");
    EXPECT_EQ(pixel(depths, 2, 3), 0xffffff55);
    EXPECT_EQ(pixel(depths, 3, 3), 0x55U);
}

TEST_P(Rendering, PointsOnOnePixelBlendInTurn) {
    config.blend_enable = true;
    list.add(cle::BlendEnables{1}).add(cle::BlendCfg{1, cle::BlendFactor::One, cle::BlendFactor::One});
    const BenchVertex point = vertex(1.0F / 128, 1.0F / 128, 2.0F / 255);
    draw(cle::Primitive::Points, {point, point, point});
    ASSERT_EQ(render(), "");
    EXPECT_EQ(pixel(target, 64, 64), 0x00332217U);
}

TEST_P(Rendering, ConvertsOnTheWayInAndOut) {
    const uint32_t source = new_image(0xff804000), packed = new_image(0);
    gpu.memory.store(source, 0x01020304U);
    loads = {load_from(source)};
    loads[0].channel_reverse = loads[0].r_b_swap = true;
    stores[0].flip_y = true;
    stores[0].height = frame_pixels;
    stores.push_back(store_to(packed, OutputImageFormat::Bgr565));
    ASSERT_EQ(render(), "");
    EXPECT_EQ(pixel(target, 0, 127), 0x04010203U);
    EXPECT_EQ(pixel(target, 0, 0), 0x00ff8040U);
    EXPECT_EQ(pixel(packed, 1, 0), 0x441f441fU);
}

TEST_P(Rendering, TilesLoadWhatWasThereBeforeTheFrame) {
    // The store moves the image down by one tile, over what later tiles load.
    const uint32_t tall = upload(std::vector<uint32_t>(size_t{2} * frame_pixels * frame_pixels, 7));
    gpu.memory.store(tall, 1U);
    loads = {load_from(tall)};
    stores = {store_to(tall + 64 * 4 * frame_pixels)};
    ASSERT_EQ(render(), "");
    EXPECT_EQ(pixel(tall, 0, 64), 1U);
    EXPECT_EQ(pixel(tall, 0, 128), 7U);
}

TEST_P(Rendering, AStoreOutsideMemoryNamesItsPacket) {
    stores[0].address += 4096;
    expect_fault("Store Tile Buffer General", "tile (0, 1)");
}

TEST_P(Rendering, AFormatMustSuitTheInternalType) {
    loads = {load_from(target, OutputImageFormat::R32f)};
    expect_fault("Load Tile Buffer General", "internal type");
}

TEST_P(Rendering, ATileNeedsAStore) {
    stores.clear();
    expect_fault("Clear", "after a store");
}

TEST_P(Rendering, TheRecordMustAgreeAboutTheDepthWrite) {
    record.fragment_shader_does_z_writes = true;
    draw_square(1, 0);
    expect_fault("fragment stage of the draw", "writes depth");
}

} // namespace
} // namespace tepui::v3d_device
