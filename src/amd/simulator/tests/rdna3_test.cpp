// The instructions and launch rules that RDNA3 adds.
#include <gtest/gtest.h>

#include "amd/simulator/graphics/hull.h"
#include "amd/simulator/graphics/primitives.h"
#include "amd/simulator/tests/bench.h"

namespace tepui::rdna {
namespace {

const BenchSettings rdna3_wave64{.generation = Generation::Rdna3};
const BenchSettings rdna3_wave32{.threads = 32, .wave_size = 32, .generation = Generation::Rdna3};

TEST(Rdna3Simulator, ComputesItsNewOpcodes) {
    // What lane 5 has in v2 at the end.
    const std::pair<const char*, uint32_t> cases[] = {
        {"v_mov_b16 v2.h, v3", 0x02ff2222},
        {"v_swap_b16 v2.h, v3\nv_xor_b32 v2, v2, v3", 0x02ff2222 ^ 0x80011111},
        {"v_swap_b16 v2.h, v2", 0x22221111},
        {"v_cvt_i32_i16 v2, v3.h", 0xffff8001},
        {"v_cvt_u32_u16 v2, v3.h", 0x8001},
        {"v_xor_b16 v2, v2, v3 op_sel:[0,1,1]", 0xa2232222},
        {"v_mov_b32 v2, 0x40003c00\nv_fmac_f16 v2.h, v2, v2", 0x42003c00},
        {"v_mov_b32 v2, 0x40003c00\nv_pk_fmac_f16 v2, 2.0, v2", 0x46004200},
        {"v_maxmin_i32 v2, -3, v0, 4", 4},
        {"v_minmax_u32 v2, -3, v0, 4", 5},
        {"v_dot4_i32_iu8 v2, v3, v3, 0 neg_lo:[1,0,0]", uint32_t(-128 * 128 + 1 + 4 - 255)},
        {"v_cvt_pk_u8_f32 v2, 2.75, 0, v2", 0x11112202},
        {"v_permlane64_b32 v2, v0", 37},
        {"v_add3_u32 v2, v0, v0, 1 row_xmask:1", 10},
        {"s_pack_hl_b32_b16 s8, 0x12345678, 1\nv_mov_b32 v2, s8", 0x11234},
        {"v_mov_b32 v4, 7\nds_add_gs_reg_rtn v2, v4 offset:4 gds\nds_sub_gs_reg_rtn v2, v0 offset:4 gds\ns_waitcnt 0",
         7},
    };
    for (const auto& [text, value] : cases)
        EXPECT_EQ(
            run_assembly(std::string("v_mov_b32 v2, 0x11112222\nv_mov_b32 v3, 0x800102ff\n") + text, rdna3_wave64)[5],
            value)
            << text;
}

TEST(Rdna3Simulator, BothHalvesOfADualReadFirst) {
    const std::string swap = "v_mov_b32 v2, 1\nv_mov_b32 v3, 2\nv_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v3, v2\n";
    EXPECT_EQ(run_assembly(swap + "v_lshl_or_b32 v2, v2, 4, v3", rdna3_wave32)[0], 0x21U);
}

// Every byte of row N of the first factor is N, and every byte of column N of the second is -N.
TEST(Rdna3Simulator, MultipliesMatrices) {
    std::string text = "v_and_b32 v3, 15, v0\nv_sub_nc_u32 v2, 0, v3\n";
    for (unsigned i = 0; i < 4; ++i)
        text += fmt::format("v_perm_b32 v{}, v3, v3, 0\nv_perm_b32 v{}, v2, v2, 0\n", 4 + i, 8 + i);
    text += "v_wmma_i32_16x16x16_iu8 v[12:15], v[4:7], v[8:11], 1 neg_lo:[0,1,0]\nv_mov_b32 v2, v14";
    const std::vector<uint32_t> sums = run_assembly(text, rdna3_wave64);
    for (int lane = 0; lane < 64; ++lane)
        EXPECT_EQ(int32_t(sums[lane]), 1 - 16 * (8 + lane / 16) * (lane % 16));
}

template <typename Kind>
struct Rdna3Stage {
    explicit Rdna3Stage(const std::string& text)
        : executable(assemble(text + "\ns_endpgm", Generation::Rdna3),
                     {.vgpr_count = 16, .generation = Generation::Rdna3}) {
        launcher.user_sgprs = {0, 0};
    }

    runtime::Memory memory;
    runtime::Counters counters;
    Executable executable;
    Kind launcher{executable, memory, counters, nullptr};
};

// Each of 40 vertices stores its ID as the first word of its second parameter. Gives that of the last.
uint32_t parameter_through_ring(const std::string& wait) {
    Rdna3Stage<PrimitiveLauncher> stage(
        "s_bfm_b64 exec, 40, 0\ns_lshl_b32 s5, s5, 9\n"
        "buffer_store_b128 v[5:8], v5, s[8:11], s5 idxen offset:16\n" +
        wait + "\nexp pos0 v5, v5, v5, v5 done\ns_waitcnt 0\ns_mov_b64 exec, 1\nexp prim v0, off, off, off done");
    PrimitiveShaderState state{.layout = {.parameters = 2}, .allocates_itself = true, .attribute_offset = 1024};
    state.attribute_ring = stage.memory.allocate("ring", 1024 + state.attribute_bytes()).address();
    const Buffer ring{.address = state.attribute_ring,
                      .records = 256,
                      .stride = state.attribute_stride(),
                      .raw = false,
                      .is_attribute_ring = true};
    for (const uint32_t word : pack_descriptor(ring, Generation::Rdna3))
        stage.launcher.user_sgprs.emplace_back(word);
    Subgroup subgroup{.primitives = {{}}};
    for (uint32_t id = 0; id < 40; ++id)
        subgroup.vertices.push_back({id});
    runtime::ShadedVertices vertices;
    std::vector<runtime::Primitive> primitives;
    vertices.reset(8);
    stage.launcher.run(state, subgroup, vertices, primitives);
    return vertices.varyings(39)[4];
}

TEST(Rdna3Launch, ParametersGoThroughTheRingBeforeThePosition) {
    EXPECT_EQ(parameter_through_ring("s_waitcnt_vscnt null, 0"), 39U);
    EXPECT_THROW(parameter_through_ring(""), Error);
}

TEST(Rdna3Launch, AMessageCanStandForAllTessellationLevels) {
    Rdna3Stage<HullLauncher> stage("s_mov_b32 m0, 1\ns_sendmsg sendmsg(MSG_HS_TESSFACTOR)");
    const runtime::Primitive patch{};
    stage.launcher.run({.patches = {&patch, 1}});
    EXPECT_EQ(stage.launcher.levels(0, TessDomain::Quads, 0).inner[1], 1);
}

} // namespace
} // namespace tepui::rdna
