// Draws with registers that are set by hand, into a linear target of 64 by 32 pixels.
#include <gtest/gtest.h>

#include "amd/device/draw/draw_engine.h"
#include "amd/device/registers/fields.h"
#include "amd/isa/text.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

// Vertices 0, 1 and 2 lie at the top left, top right and bottom left. Each exports its number as a parameter.
std::string corner_exports(const std::string& id) {
    return "v_and_b32 v10, 1, " + id + "\nv_bfe_u32 v11, " + id + ", 1, 1\nv_cvt_f32_u32 v13, " + id +
           "\nv_cvt_f32_u32 v10, v10\nv_cvt_f32_u32 v11, v11\nv_fma_f32 v10, v10, 2.0, -1.0\n"
           "v_fma_f32 v11, v11, 2.0, -1.0\nv_mov_b32 v12, 1.0\nexp pos0 v10, v11, v12, v12 done\n"
           "exp param0 v13, off, off, off\n";
}

class DrawTest : public testing::Test {
protected:
    DrawTest() {
        registers.set(reg::GE_MAX_VTX_INDX{~0U});
        registers.set(reg::VGT_PRIMITIVE_TYPE{reg::VGT_DI_PRIM_TYPE::DI_PT_TRISTRIP});
        registers.set(reg::VGT_GS_OUT_PRIM_TYPE{reg::VGT_GS_OUTPRIM_TYPE::TRISTRIP});
        registers.write(reg::SPI_SHADER_POS_FORMAT::address, reg::SPI_SHADER_FORMAT::SPI_SHADER_4COMP);
        registers.write(reg::PA_CL_VTE_CNTL::address, 0x43f);
        registers.set(reg::PA_SU_VTX_CNTL{.pix_center = 1, .quant_mode = reg::QUANT_MODE::X_16_8_FIXED_POINT_1_256TH});
        for (uint32_t i = 0; i < 4; ++i)
            registers.write(reg::PA_CL_VPORT_XSCALE::address + i, as_bits(i < 2 ? 32 : 16));
        registers.set(reg::CB_COLOR_CONTROL{.mode = reg::CBMode::CB_NORMAL, .rop3 = reg::ROP3::ROP3_COPY});
        registers.set(reg::CB_COLOR0_BASE{uint32_t(target >> 8)});
        registers.set(
            reg::CB_COLOR0_INFO{.format = reg::ColorFormat::COLOR_32, .number_type = reg::SurfaceNumber::NUMBER_FLOAT});
        registers.set(reg::CB_COLOR0_ATTRIB2{.mip0_height = 31, .mip0_width = 63});
        registers.set(reg::CB_SHADER_MASK{1});
        registers.set(reg::SPI_SHADER_COL_FORMAT{reg::SPI_SHADER_EX_FORMAT::SPI_SHADER_32_R});
        registers.set(reg::SPI_PS_INPUT_ENA{.persp_center_ena = 1});
        registers.set(reg::SPI_PS_INPUT_ADDR{.persp_center_ena = 1});
        registers.set(reg::SPI_PS_IN_CONTROL{.num_interp = 1});
        registers.set(reg::SPI_INTERP_CONTROL_0{.flat_shade_ena = 1});
        registers.set(reg::DB_COUNT_CONTROL{.zpass_enable = 1});
        load<reg::SPI_SHADER_PGM_LO_PS, reg::SPI_SHADER_PGM_RSRC1_PS>(
            "s_mov_b32 m0, s0\nv_interp_p1_f32 v2, v0, attr0.x\nv_interp_p2_f32 v2, v1, attr0.x\n"
            "exp mrt0 v2, off, off, off done vm\n");
        load<reg::SPI_SHADER_PGM_LO_VS, reg::SPI_SHADER_PGM_RSRC1_VS>(corner_exports("v0"));
    }

    template <typename Code, typename Resources>
    void load(const std::string& text) {
        std::vector<uint32_t> words = rdna::assemble(text + "s_endpgm");
        words.resize(words.size() + 64, rdna::assemble("s_code_end")[0]); // the chip fetches ahead
        registers.set(Code{uint32_t(gpu.memory.allocate_words("code", words).address() >> 8)});
        registers.set(Resources{.vgprs = 3});
    }

    void draw(uint32_t count, uint32_t instances = 1) { gpu.draw_engine().draw(registers, {count, instances}); }
    float pixel(uint64_t x, uint64_t y) { return gpu.memory.load<float>(target + 256 * y + 4 * x); }
    std::string failure() {
        try {
            draw(3);
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    Gpu gpu{navi21, {}, 3};
    Registers registers;
    uint64_t target = gpu.memory.allocate("target", uint64_t{256} * 32).address();
};

TEST_F(DrawTest, InterpolatesAStripAndCountsForQueries) {
    draw(4, 3);
    EXPECT_FLOAT_EQ(pixel(15, 7), 15.5F / 64 + 2 * 7.5F / 32);
    EXPECT_FLOAT_EQ(pixel(60, 30), 60.5F / 64 + 2 * 30.5F / 32);
    EXPECT_EQ(gpu.queries.samples_passed, 3U * 64 * 32);
    EXPECT_EQ(gpu.queries.statistics[InputPrimitives], 6U);
    EXPECT_EQ(gpu.queries.statistics[VertexInvocations], 12U);
    EXPECT_EQ(gpu.queries.statistics[PixelInvocations], 3U * 64 * 32);
}

TEST_F(DrawTest, AValueThatVariesAlongAColumnRoundsAlikeInARow) {
    // The strip's second triangle does not start at its right angle.
    std::string code = corner_exports("v0");
    code.insert(code.find("exp pos0"), "v_mul_f32 v13, 0x3e99999a, v11\n");
    load<reg::SPI_SHADER_PGM_LO_VS, reg::SPI_SHADER_PGM_RSRC1_VS>(code);
    draw(4);
    for (unsigned y = 17; y < 32; ++y) {
        EXPECT_NEAR(pixel(63, y), 0.3 * ((y + 0.5) / 16 - 1), 1e-6);
        for (unsigned x = 32; x < 63; ++x)
            ASSERT_EQ(pixel(x, y), pixel(63, y)) << x << ", " << y;
    }
}

TEST_F(DrawTest, AShaderThatReadsSingleVerticesSeesThemInOrder) {
    registers.set(reg::SPI_PS_INPUT_CNTL_0{.offset = 0x20, .flat_shade = 1});
    load<reg::SPI_SHADER_PGM_LO_PS, reg::SPI_SHADER_PGM_RSRC1_PS>(
        "s_mov_b32 m0, s0\nv_interp_mov_f32 v2, p0, attr0.x\nexp mrt0 v2, off, off, off done vm\n");
    draw(4);
    EXPECT_EQ(pixel(62, 30), 1.0F);
}

TEST_F(DrawTest, APrimitiveShaderKeepsTheProvokingVertexOfEitherMode) {
    registers.set(reg::VGT_SHADER_STAGES_EN{
        .es_en = reg::VGT_STAGES_ES_EN::ES_STAGE_REAL, .primgen_en = 1, .primgen_passthru_en = 1});
    registers.set(reg::VGT_GS_ONCHIP_CNTL{.es_verts_per_subgrp = 64, .gs_prims_per_subgrp = 64});
    registers.set(reg::SPI_PS_INPUT_CNTL_0{.flat_shade = 1});
    load<reg::SPI_SHADER_PGM_LO_ES, reg::SPI_SHADER_PGM_RSRC1_GS>(
        "s_mov_b32 m0, 0x2004\ns_sendmsg sendmsg(MSG_GS_ALLOC_REQ)\ns_mov_b64 exec, 3\n"
        "exp prim v0, off, off, off done\ns_waitcnt expcnt(0)\ns_mov_b64 exec, 15\n" +
        corner_exports("v5"));
    draw(4);
    EXPECT_EQ(std::pair(pixel(1, 1), pixel(62, 30)), std::pair(0.0F, 1.0F));
    registers.set(reg::PA_SU_SC_MODE_CNTL{.provoking_vtx_last = 1});
    draw(4);
    EXPECT_EQ(std::pair(pixel(1, 1), pixel(62, 30)), std::pair(2.0F, 3.0F));
}

TEST_F(DrawTest, ClipsByTheSecondVectorOfDistancesWithoutTheFirst) {
    registers.set(reg::PA_CL_VS_OUT_CNTL{.clip_dist_ena_5 = 1, .vs_out_ccdist1_vec_ena = 1});
    registers.write(reg::SPI_SHADER_POS_FORMAT::address, 0x11 * reg::SPI_SHADER_FORMAT::SPI_SHADER_4COMP);
    std::string code = corner_exports("v0");
    code.insert(code.find(" done"), "\nexp pos1 off, v10, off, off");
    load<reg::SPI_SHADER_PGM_LO_VS, reg::SPI_SHADER_PGM_RSRC1_VS>(code);
    draw(4);
    EXPECT_EQ(gpu.queries.samples_passed, 32U * 32);
    EXPECT_EQ(pixel(31, 7), 0.0F);
    EXPECT_GT(pixel(32, 7), 0.0F);
}

TEST_F(DrawTest, StreamoutTakesOnlyWholePrimitivesThatFit) {
    registers.set(reg::PA_CL_CLIP_CNTL{.dx_rasterization_kill = 1});
    registers.set(reg::VGT_STRMOUT_CONFIG{.streamout_0_en = 1});
    registers.set(reg::VGT_STRMOUT_BUFFER_CONFIG{.stream_0_buffer_en = 1});
    registers.set(reg::VGT_STRMOUT_VTX_STRIDE_0{2});
    registers.set(reg::VGT_STRMOUT_BUFFER_SIZE_0{155});
    draw(42);
    EXPECT_EQ(gpu.queries.streams[0].primitives_needed, 40U);
    EXPECT_EQ(gpu.queries.streams[0].primitives_written, 25U);
    EXPECT_EQ(gpu.queries.streamout_offsets[0], 600U);
    EXPECT_EQ(gpu.queries.samples_passed, 0U);
}

TEST_F(DrawTest, NamesWhatItDoesNotSimulateAndWhatIsWrong) {
    registers.set(reg::SPI_SHADER_COL_FORMAT{reg::SPI_SHADER_EX_FORMAT::SPI_SHADER_FP16_ABGR});
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "the pixel stage", failure());
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "`compr`", failure());
    registers.set(reg::CB_COLOR0_INFO{.format = reg::ColorFormat::COLOR_32, .dcc_enable = 1});
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "DCC", failure());
    registers.set(reg::VGT_SHADER_STAGES_EN{.gs_en = 1});
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "do not fit together", failure());
    registers.set(reg::VGT_PRIMITIVE_TYPE{reg::VGT_DI_PRIM_TYPE::DI_PT_QUADLIST});
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "VGT_PRIMITIVE_TYPE = 19", failure());
}

} // namespace
} // namespace tepui::amd_device
