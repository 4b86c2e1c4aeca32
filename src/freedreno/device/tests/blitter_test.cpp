#include "freedreno/device/tests/stream_bench.h"
#include "freedreno/simulator/surface.h"

namespace tepui::adreno::testing {
namespace {

class BlitterTest : public StreamBench {
protected:
    static constexpr uint32_t source = data + data_bytes / 2, pitch = 256;
    // Left, top, right and bottom, all inside.
    using Box = std::array<uint32_t, 4>;

    void set_source(uint32_t info, uint32_t width, uint32_t height) {
        write(reg::SP_PS_2D_SRC_INFO, {info, width | bits(reg::SP_PS_2D_SRC_SIZE_HEIGHT, height), source, 0,
                                       bits(reg::SP_PS_2D_SRC_PITCH_PITCH, pitch)});
    }
    void blit(uint32_t info, uint32_t control, Box to, Box from = {}) {
        write(reg::RB_2D_DST_INFO, {info, data, 0, pitch / 64});
        control |= bits(reg::RB_2D_BLIT_CNTL_MASK, 0xf);
        write(reg::RB_2D_BLIT_CNTL, {control});
        write(reg::GRAS_2D_BLIT_CNTL, {control, from[0] << 8, from[2] << 8, from[1] << 8, from[3] << 8,
                                       to[0] | to[1] << 16, to[2] | to[3] << 16});
        packet(reg::CP_BLIT, {reg::BLIT_OP_SCALE});
    }
    static uint32_t fill_with(reg::a6xx_2d_ifmt inner) {
        return bits(reg::RB_2D_BLIT_CNTL_SOLID_COLOR) | bits(reg::RB_2D_BLIT_CNTL_IFMT, inner);
    }
};

TEST_F(BlitterTest, FillsATiledRectangleAndNothingElse) {
    write(reg::RB_2D_SRC_SOLID_C0, {1, 2, 3, 4});
    blit(reg::FMT6_8_8_8_8_UNORM | bits(reg::RB_2D_DST_INFO_TILE_MODE, reg::TILE6_3), fill_with(reg::R2D_UNORM8),
         {3, 5, 40, 20});
    run();
    const Surface surface(reg::TILE6_3, pitch, 4);
    for (uint32_t y = 0; y < 32; ++y)
        for (uint32_t x = 0; x < 64; ++x)
            ASSERT_EQ(word(surface.offset(x, y) / 4), x >= 3 && x <= 40 && y >= 5 && y <= 20 ? 0x04030201U : 0U);
}

TEST_F(BlitterTest, ClearsDepthAndKeepsStencil) {
    gpu.memory.store(data, 0xabcdef12U);
    write(reg::RB_2D_SRC_SOLID_C0, {0x123456, 0x1234, 0x12, 0x77});
    write(reg::RB_2D_UNKNOWN_8C01, {0x08000041});
    blit(reg::FMT6_Z24_UNORM_S8_UINT_AS_R8G8B8A8, fill_with(reg::R2D_INT8), {});
    run();
    EXPECT_EQ(word(0), 0xab123456U);
}

TEST_F(BlitterTest, StretchesFiltersMirrorsAndConverts) {
    gpu.memory.store(source, std::array{0.0F, 1.0F});
    set_source(reg::FMT6_32_FLOAT | bits(reg::SP_PS_2D_SRC_INFO_FILTER), 2, 1);
    blit(reg::FMT6_8_UNORM, reg::ROTATE_HFLIP, {0, 0, 3, 0}, {0, 0, 1, 0});
    run();
    EXPECT_EQ(word(0), 0x0040bfffU);
}

TEST_F(BlitterTest, ResolvesToTheMeanOrToTheFirstSample) {
    gpu.memory.store(source, std::array<uint8_t, 8>{0, 0, 0, 0, 10, 20, 30, 60});
    for (const uint32_t averages : {0, 1}) {
        set_source(reg::FMT6_8_UNORM | bits(reg::SP_PS_2D_SRC_INFO_SAMPLES, reg::MSAA_FOUR) |
                       bits(reg::SP_PS_2D_SRC_INFO_SAMPLES_AVERAGE, averages),
                   2, 1);
        blit(reg::FMT6_8_UNORM, 0, {}, {1, 0, 1, 0});
        run();
        EXPECT_EQ(word(0), averages != 0 ? 30U : 10U);
    }
}

TEST_F(BlitterTest, CopiesInsideTheScissor) {
    gpu.memory.store(source, 0x04030201U);
    set_source(reg::FMT6_8_UINT, 4, 1);
    write(reg::GRAS_2D_RESOLVE_CNTL_1, {1, 2});
    blit(reg::FMT6_8_UINT, bits(reg::RB_2D_BLIT_CNTL_SCISSOR), {0, 0, 3, 0}, {0, 0, 3, 0});
    run();
    EXPECT_EQ(word(0), 0x00030200U);
}

TEST_F(BlitterTest, FaultsBeforeItLeavesTheBuffer) {
    write(reg::RB_2D_SRC_SOLID_C0, {1});
    blit(reg::FMT6_32_UINT, fill_with(reg::R2D_INT32), {0, 0, 0, data_bytes / pitch});
    EXPECT_NE(fault().find("outside mapped memory"), std::string::npos);
    EXPECT_EQ(word(0), 0U);
}

} // namespace
} // namespace tepui::adreno::testing
