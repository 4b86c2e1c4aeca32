// Draws with shaders in assembly and registers set by hand, as the drivers would set them.
#include "freedreno/device/tests/stream_bench.h"
#include "freedreno/isa/assembly.h"

namespace tepui::adreno {
namespace {

class AdrenoDraw : public testing::StreamBench {
protected:
    // Parts of the buffer. The colour target has a float in each pixel.
    static constexpr uint32_t vertices = data, captured = data + 0x1000, colors = data + 0x2000;
    static constexpr uint32_t depths = data + 0x10000, levels = data + 0x3000, side = 16;

    // The vertex shader passes on a position in r0 and one varying in r1.x, and the fragment shader paints that.
    AdrenoDraw() {
        using namespace reg;
        load(SP_VS_OBJ_START, SP_VS_INSTRLEN, SP_VS_CONFIG_ENABLED, SP_VS_CTRL_REG0_FULLREGFOOTPRINT, "end");
        load(SP_FS_OBJ_START, SP_FS_INSTRLEN, SP_FS_CONFIG_ENABLED, SP_FS_CTRL_REG0_FULLREGFOOTPRINT,
             "bary.f r1.x, 0, r0.x\n (rpt5)nop\n end");
        for (const Field numbers : {VFD_CONTROL_1, VFD_CONTROL_2, VFD_CONTROL_3, VFD_CONTROL_5, HLSQ_CONTROL_2_REG,
                                    HLSQ_CONTROL_3_REG, HLSQ_CONTROL_4_REG})
            set({{numbers, 0xfcfcfcfc}});
        set({{VFD_CONTROL_0_DECODE_CNT, 2}, {VFD_FETCH_BASE, vertices}, {VFD_FETCH_STRIDE, 20}});
        set({{VFD_DECODE_INSTR_FORMAT, FMT6_32_32_32_32_FLOAT}, {VFD_DEST_CNTL_INSTR_WRITEMASK, 15}});
        set({{VFD_DECODE_INSTR_FORMAT, FMT6_32_FLOAT}, {VFD_DECODE_INSTR_OFFSET, 16}}, 1);
        set({{VFD_DEST_CNTL_INSTR_WRITEMASK, 1}, {VFD_DEST_CNTL_INSTR_REGID, 4}}, 1);
        set({{SP_VS_PRIMITIVE_CNTL_OUT, 2}, {SP_VS_OUT_REG, 0x0f000104}, {SP_VS_VPC_DST_REG_OUTLOC1, 1}});
        set({{VPC_VS_PACK_STRIDE_IN_VPC, 5}, {VPC_VS_PACK_POSITIONLOC, 1}, {VPC_CNTL_0, 0xff00ff01}});
        set({{HLSQ_CONTROL_3_REG_IJ_PERSP_PIXEL, 0}, {SP_FS_OUTPUT_REG_REGID, 4}});

        // Positions are in pixels.
        set({{GRAS_CL_CNTL_VP_XFORM_DISABLE, 1}, {PC_POLYGON_MODE_MODE, POLYMODE6_TRIANGLES}});
        for (const Field corner : {GRAS_SC_SCREEN_SCISSOR_BR, GRAS_SC_VIEWPORT_SCISSOR_BR, GRAS_SC_WINDOW_SCISSOR_BR})
            set({{corner, (side - 1) * 0x10001}});
        set({{RB_BIN_CONTROL_BUFFERS_LOCATION, BUFFERS_IN_SYSMEM}, {RB_BLEND_CNTL_SAMPLE_MASK, 0xffff}});
        set({{RB_FS_OUTPUT_CNTL1_MRT, 1}, {RB_RENDER_COMPONENTS_RT0, 15}, {RB_MRT_CONTROL_COMPONENT_ENABLE, 15}});
        set({{RB_MRT_BUF_INFO_COLOR_FORMAT, FMT6_32_FLOAT}, {RB_MRT_PITCH, 4 * side}, {RB_MRT_BASE, colors}});
    }

    void set(std::initializer_list<std::pair<Field, uint64_t>> values, unsigned index = 0) {
        for (const auto& [field, value] : values)
            gpu.registers.set(field, value, index);
    }

    void load(Field start, Field length, Field enabled, Field footprint, const std::string& text) {
        std::vector<uint8_t> code = encode_program(assemble(text));
        code.resize(align_up(code.size(), 128));
        const uint64_t address = gpu.memory.allocate_copy("code", code).address();
        set({{start, address}, {length, code.size() / 128}, {enabled, 1}, {footprint, 4}});
    }

    // Each has x, y, z and its varying.
    void set_vertices(std::initializer_list<std::array<float, 4>> list) {
        uint32_t size = 0;
        for (const auto& [x, y, z, varying] : list) {
            gpu.memory.store(vertices + size, std::array{x, y, z, 1.0F, varying});
            size += 20;
        }
        set({{reg::VFD_FETCH_SIZE, size}});
    }

    // Streams out location 0 in place of drawing.
    void capture(uint32_t words) {
        gpu.streamout.program[0] = bits(reg::VPC_SO_PROG_A_EN);
        set({{reg::VPC_SO_STREAM_CNTL_STREAM_ENABLE, 1}, {reg::VPC_SO_STREAM_CNTL_BUF0_STREAM, 1}});
        set({{reg::VPC_SO_BUFFER_BASE, captured}, {reg::VPC_SO_BUFFER_SIZE, 4 * words}});
        set({{reg::VPC_SO_BUFFER_STRIDE, 4}, {reg::PC_RASTER_CNTL_DISCARD, 1}});
    }

    void draw(uint32_t initiator, uint32_t count, uint32_t instances = 1) {
        packet(
            reg::CP_DRAW_INDX_OFFSET,
            {initiator | bits(reg::CP_DRAW_INDX_OFFSET_0_SOURCE_SELECT, reg::DI_SRC_SEL_AUTO_INDEX), instances, count});
    }

    float pixel(uint32_t x, uint32_t y) { return gpu.memory.load<float>(colors + 4 * (y * side + x)); }

    std::vector<float> captured_floats() {
        std::vector<float> values;
        for (uint32_t offset = 0; offset < gpu.registers.get(reg::VPC_SO_BUFFER_OFFSET); offset += 4)
            values.push_back(gpu.memory.load<float>(captured + offset));
        return values;
    }
};

TEST_F(AdrenoDraw, InterpolatesOrTakesTheProvokingVertex) {
    set_vertices({{0, 0, 0, 1}, {16, 0, 0, 17}, {0, 16, 0, 33}});
    draw(reg::DI_PT_TRILIST, 3);
    run();
    EXPECT_EQ(pixel(2, 3), 1 + 2.5F + 2 * 3.5F);
    EXPECT_EQ(pixel(15, 15), 0);

    set({{reg::VPC_VARYING_INTERP_MODE, reg::INTERP_FLAT}, {reg::PC_PRIMITIVE_CNTL_0_PROVOKING_VTX_LAST, 1}});
    draw(reg::DI_PT_TRILIST, 3);
    run();
    EXPECT_EQ(pixel(2, 3), 33);
}

TEST_F(AdrenoDraw, ARectanglesVaryingRunsAlongTheAxisOfItsMode) {
    set_vertices({{2, 4, 0, 10}, {6, 12, 0, 18}});
    set({{reg::VPC_VARYING_PS_REPL_MODE, reg::PS_REPL_T}});
    draw(reg::DI_PT_RECTLIST, 2);
    run();
    EXPECT_EQ(gpu.samples_passed, 4U * 8);
    EXPECT_EQ(pixel(2, 4), 10.5F);
    EXPECT_EQ(pixel(5, 11), 17.5F);
}

TEST_F(AdrenoDraw, APointSpriteReplacesItsVarying) {
    set_vertices({{8, 8, 0, 100}});
    set({{reg::GRAS_SU_POINT_SIZE, 4 * 16}, {reg::GRAS_SU_POINT_MINMAX_MAX, 64 * 16}});
    set({{reg::GRAS_CL_CNTL_VP_CLIP_CODE_IGNORE, 1}});
    draw(reg::DI_PT_POINTLIST, 1);
    run();
    EXPECT_EQ(pixel(6, 6), 100);

    set({{reg::VPC_VARYING_PS_REPL_MODE, reg::PS_REPL_ONE_MINUS_T}});
    draw(reg::DI_PT_POINTLIST, 1);
    run();
    EXPECT_EQ(pixel(9, 6), 0.875F);
}

TEST_F(AdrenoDraw, CountsTheSamplesThatPassTheDepthTest) {
    set_vertices({{0, 0, 0.5F, 1}, {8, 8, 0.5F, 1}, {0, 0, 0.25F, 2}, {16, 8, 0.25F, 2}});
    set({{reg::RB_DEPTH_BUFFER_INFO_DEPTH_FORMAT, reg::DEPTH6_24_8}, {reg::RB_DEPTH_BUFFER_BASE, depths}});
    set({{reg::RB_DEPTH_BUFFER_PITCH, 256}, {reg::RB_DEPTH_CNTL_ZFUNC, reg::FUNC_GREATER}});
    set({{reg::RB_DEPTH_CNTL_Z_TEST_ENABLE, 1}, {reg::RB_DEPTH_CNTL_Z_WRITE_ENABLE, 1}});
    draw(reg::DI_PT_RECTLIST, 4);
    run();
    EXPECT_EQ(pixel(7, 7), 1);
    EXPECT_EQ(pixel(8, 7), 2);
    EXPECT_EQ(gpu.samples_passed, 128U);
}

TEST_F(AdrenoDraw, FetchesByInstanceAndReadsZerosPastTheBuffer) {
    set_vertices({{0, 0, 0, 1}, {0, 0, 0, 2}, {0, 0, 0, 3}});
    set({{reg::VFD_DECODE_INSTR_INSTANCED, 1}, {reg::VFD_DECODE_STEP_RATE, 2}}, 1);
    set({{reg::VFD_INSTANCE_START_OFFSET, 1}});
    capture(100);
    draw(reg::DI_PT_POINTLIST, 1, 5);
    run();
    EXPECT_EQ(captured_floats(), (std::vector<float>{2, 2, 3, 3, 0}));
}

TEST_F(AdrenoDraw, ConvertsFixedPointAndScaledAttributes) {
    set_vertices({{0, 0, 0, as_float(0xfffe8000)}});
    capture(100);
    for (const uint32_t format : {reg::FMT6_32_FIXED, reg::FMT6_16_SINT, reg::FMT6_16_UINT}) {
        set({{reg::VFD_DECODE_INSTR_FORMAT, format}, {reg::VFD_DECODE_INSTR_FLOAT, 1}}, 1);
        draw(reg::DI_PT_POINTLIST, 1);
        run();
    }
    EXPECT_EQ(captured_floats(), (std::vector<float>{-1.5F, -32768, 32768}));
}

TEST_F(AdrenoDraw, StreamsOutOnlyWholePrimitives) {
    set_vertices({{0, 0, 0, 1}, {0, 0, 0, 2}, {0, 0, 0, 3}, {0, 0, 0, 4}, {0, 0, 0, 5}});
    capture(8);
    draw(reg::DI_PT_TRISTRIP, 5);
    run();
    EXPECT_EQ(captured_floats(), (std::vector<float>{1, 2, 3, 3, 2, 4}));
    EXPECT_EQ(gpu.streamout.counts[0].written, 2U);
    EXPECT_EQ(gpu.streamout.counts[0].generated, 3U);
}

// Each of the 70 lanes of the invocation, which take two waves, emits a point that holds its own number.
TEST_F(AdrenoDraw, AGeometryShaderHasALaneForEachVertexThatItMayEmit) {
    using namespace reg;
    load(SP_VS_OBJ_START, SP_VS_INSTRLEN, SP_VS_CONFIG_ENABLED, SP_VS_CTRL_REG0_FULLREGFOOTPRINT, "chmask\n chsh");
    load(SP_GS_OBJ_START, SP_GS_INSTRLEN, SP_GS_CONFIG_ENABLED, SP_GS_CTRL_REG0_FULLREGFOOTPRINT,
         "(sy)(ss)shr.b r0.x, r2.x, 16\n mov.u32u32 r0.y, 4\n (rpt5)nop\n cov.u32f32 r0.x, r0.x\n (rpt5)nop\n end");
    set({{VFD_CONTROL_5_REGID_GSHEADER, 8}, {PC_PRIMITIVE_CNTL_5_GS_VERTICES_OUT, 69}});
    set({{SP_GS_PRIMITIVE_CNTL_OUT, 1}, {SP_GS_PRIMITIVE_CNTL_FLAGS_REGID, 1}});
    set({{SP_GS_OUT_REG_A_COMPMASK, 1}, {VPC_GS_PACK_STRIDE_IN_VPC, 1}});
    capture(1000);
    draw(DI_PT_LINELIST | bits(CP_DRAW_INDX_OFFSET_0_GS_ENABLE), 4);
    run();
    const std::vector<float> numbers = captured_floats();
    ASSERT_EQ(numbers.size(), 2U * 70);
    for (size_t i = 0; i < numbers.size(); ++i)
        EXPECT_EQ(numbers[i], float(i % 70));
}

// The hull shader stores nothing, so each patch has the levels that lie at its place in the subdraw.
TEST_F(AdrenoDraw, TessellatesEachSubdrawFromTheStartOfTheBuffer) {
    using namespace reg;
    load(SP_VS_OBJ_START, SP_VS_INSTRLEN, SP_VS_CONFIG_ENABLED, SP_VS_CTRL_REG0_FULLREGFOOTPRINT, "chmask\n chsh");
    load(SP_HS_OBJ_START, SP_HS_INSTRLEN, SP_HS_CONFIG_ENABLED, SP_HS_CTRL_REG0_FULLREGFOOTPRINT, "(sy)(ss)nop\n end");
    load(SP_DS_OBJ_START, SP_DS_INSTRLEN, SP_DS_CONFIG_ENABLED, SP_DS_CTRL_REG0_FULLREGFOOTPRINT, "end");
    set({{PC_TESS_NUM_VERTEX, 1}, {PC_TESSFACTOR_ADDR, levels}, {VFD_CONTROL_3_REGID_TESSX, 0}});
    set({{SP_DS_PRIMITIVE_CNTL_OUT, 1}, {SP_DS_OUT_REG_A_COMPMASK, 1}, {VPC_DS_PACK_STRIDE_IN_VPC, 1}});
    gpu.memory.store(levels, std::array<float, 6>{0, 1, 2, 0, 1, 1});
    capture(100);
    packet(CP_SET_SUBDRAW_SIZE, {2 * 4});
    draw((DI_PT_PATCHES0 + 4) | bits(CP_DRAW_INDX_OFFSET_0_TESS_ENABLE) |
             bits(CP_DRAW_INDX_OFFSET_0_PATCH_TYPE, TESS_ISOLINES),
         3 * 4);
    run();
    EXPECT_EQ(captured_floats(), (std::vector<float>{0, 0.5F, 1, 0, 1, 0, 0.5F, 1}));
}

TEST_F(AdrenoDraw, AVertexWaveKeepsNothingOfTheFragmentWaveBeforeIt) {
    using namespace reg;
    set_vertices({{0, 0, 0, 1}, {16, 16, 0, 1}});
    draw(DI_PT_RECTLIST, 2);
    run();
    load(SP_VS_OBJ_START, SP_VS_INSTRLEN, SP_VS_CONFIG_ENABLED, SP_VS_CTRL_REG0_FULLREGFOOTPRINT,
         "bary.f r1.x, 0, r0.x\n (rpt5)nop\n end");
    draw(DI_PT_RECTLIST, 2);
    EXPECT_NE(fault().find("varying"), std::string::npos);
}

TEST_F(AdrenoDraw, EachViewGoesToItsOwnLayer) {
    using namespace reg;
    set_vertices({{0, 0, 0, 0}, {16, 16, 0, 0}});
    set({{PC_MULTIVIEW_CNTL_ENABLE, 1}, {PC_MULTIVIEW_CNTL_VIEWS, 3}, {VPC_CNTL_0_VIEWIDLOC, 0}});
    set({{GRAS_SU_CNTL_RENDERTARGETINDEXINCR, 1}, {GRAS_MAX_LAYER_INDEX, 2}, {RB_MRT_ARRAY_PITCH, 4 * side * side}});
    draw(DI_PT_RECTLIST, 2);
    run();
    EXPECT_EQ(gpu.samples_passed, 3 * side * side);
    for (uint32_t view = 0; view < 3; ++view)
        EXPECT_EQ(as_bits(pixel(5, view * side + 5)), view);
}

TEST_F(AdrenoDraw, NamesWhatItCannotDraw) {
    const auto fault_of = [&](uint32_t type) {
        draw(type, 3);
        return fault();
    };
    EXPECT_NE(fault_of(reg::DI_PT_NONE).find("DI_PT_NONE"), std::string::npos);
    set({{reg::RB_MRT_CONTROL_BLEND, 1}, {reg::RB_MRT_BLEND_CONTROL_RGB_SRC_FACTOR, 30}});
    EXPECT_NE(fault_of(reg::DI_PT_TRILIST).find("unknown factor 30"), std::string::npos);
    set({{reg::RB_BIN_CONTROL_BUFFERS_LOCATION, reg::BUFFERS_IN_GMEM}});
    EXPECT_NE(fault_of(reg::DI_PT_TRILIST).find("tile memory"), std::string::npos);
}

} // namespace
} // namespace tepui::adreno
