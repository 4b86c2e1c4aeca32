// The ALUs' results, each worked out from the instruction set manual's definition.
#include <gtest/gtest.h>

#include "amd/simulator/tests/bench.h"

namespace tepui::rdna {
namespace {

// A body, and what it leaves in lane 5 of v2. It starts with v2 at 0x11112222.
using AluCases = std::initializer_list<std::pair<const char*, uint32_t>>;

void expect_results(AluCases cases) {
    for (const auto& [body, expected] : cases)
        EXPECT_EQ(run_assembly(std::string("v_mov_b32 v2, 0x11112222\n") + body)[5], expected) << body;
}

TEST(RdnaAlu, FollowsTheFloatMode) {
    expect_results({
        {"s_denorm_mode 15\nv_mul_f32_e64 v2, 3, 1.0", 3},
        {"s_denorm_mode 15\nv_add_f32_e64 v2, 1.0, 1.0 mul:2", 0x40000000}, // no scaling where denormals are kept
        {"s_denorm_mode 15\nv_sqrt_f32 v2, 3", 0},
        {"v_cmp_eq_f32_e64 vcc, 3, 0\nv_cndmask_b32_e64 v2, 0, 1, vcc", 1},
        {"v_add_f16_e64 v2, 3, 0", 0x11110003},
        {"s_denorm_mode 0\nv_add_f16_e64 v2, 3, 0", 0x11110000},
        {"v_add_f32_e64 v2, 1.0, 0x33c00000", 0x3f800001},
        {"s_round_mode 3\nv_add_f32_e64 v2, 1.0, 0x33c00000", 0x3f800000},
        {"s_round_mode 3\nv_rndne_f32 v2, 0x3fe00000", 0x40000000},
        {"s_round_mode 3\nv_cvt_f32_u32 v2, -1", 0x4f7fffff},
        {"s_round_mode 4\nv_cvt_f16_f32 v2, 0x3f800001", 0x11113c01},
        {"s_round_mode 8\nv_cvt_f16_f32 v2, 0xbf800001", 0x1111bc01},
        {"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 2, 2), 0x3\nv_cvt_f16_f32 v2, 0x7f000000", 0x11117bff},
        {"v_cvt_pkrtz_f16_f32_e64 v2, 0x3f803fff, -2.0", 0xc0003c01},
    });
}

TEST(RdnaAlu, ComputesWithFloats) {
    expect_results({
        {"v_min_f32_e64 v2, 0, 0x80000000", 0x80000000},
        {"v_max_f32_e64 v2, 0x80000000, 0", 0},
        {"v_max_f32_e64 v2, 0x7fc00000, -1.0", 0xbf800000},
        {"v_med3_f32 v2, 4.0, 0x7fc00000, 2.0", 0x40000000},
        {"v_fma_legacy_f32 v2, 0, 0x7fc00000, 2.0", 0x40000000},
        {"v_sin_f32 v2, 0x3f400000", 0xbf800000},
        {"v_cos_f32 v2, 0.5", 0xbf800000},
        {"v_ldexp_f32 v2, 1.0, -2", 0x3e800000},
        {"v_cvt_u32_f32 v2, 0x4f800000", 0xffffffff},
        {"v_cvt_u32_f32 v2, 0x4f400000", 0xc0000000},
        {"v_cvt_i32_f32 v2, 0x7fc00000", 0},
        {"v_cvt_pk_u8_f32 v2, 4.0, 2, v2", 0x11042222},
        {"v_cmp_nge_f32_e64 vcc, 0x7fc00000, 0\nv_cndmask_b32_e64 v2, 0, -4.0, vcc", 0xc0800000},
        // 1.5 * 1.001 lies half-way between two halves, and only a single rounding sees the small addend.
        {"v_mov_b32 v3, 0x3c01\nv_mov_b32 v4, 0x8001\nv_fma_f16 v2, v3, 0x3e00, v4", 0x11113e01},
        {"v_mov_b32 v3, 0xfd013c00\nv_pack_b32_f16 v2, v3, -v3 op_sel:[1,0,0]", 0xbc00fd01},
        {"v_mov_b32 v3, 0x40003c00\nv_mov_b32 v2, v3\nv_pk_fmac_f16 v2, v3, v3", 0x46004000},
        {"v_mov_b32 v3, 0x40003c00\nv_dot2_f32_f16 v2, v3, v3, 1.0", 0x40c00000},
        {"v_mov_b32 v3, 0x40003c00\nv_fma_mixhi_f16 v2, v3, 2.0, 0 op_sel:[1,0,0] op_sel_hi:[1,0,0]", 0x44002222},
        {"v_cvt_i16_f16 v2, 0xfc00", 0x11118000},
        {"v_cmp_class_f16_e64 vcc, 1, 0x80\nv_cndmask_b32_e64 v2, 0, 1, vcc", 1},
    });
}

TEST(RdnaAlu, ComputesWithDoubles) {
    expect_results({
        {"v_fma_f64 v[4:5], 2.0, -4.0, 0x40240000\nv_mov_b32 v2, v5", 0x40000000},
        {"v_cvt_f64_i32 v[4:5], -3\nv_mul_f64 v[4:5], |v[4:5]|, 0.5\nv_cvt_f32_f64 v2, v[4:5]", 0x3fc00000},
        {"v_ldexp_f64 v[4:5], 1.0, 40\nv_cvt_u32_f64 v2, v[4:5]", 0xffffffff},
        {"v_add_f64 v[2:3], 7, 0", 7},
        {"s_denorm_mode 0\nv_add_f64 v[2:3], 7, 0", 0},
        {"s_round_mode 4\nv_add_f64 v[2:3], 1.0, 1", 1},
        {"v_cmp_lt_f64_e64 vcc, -1.0, 0.5\nv_cndmask_b32_e64 v2, 0, 1, vcc", 1},
        {"v_frexp_exp_i32_f64 v2, 4.0", 3},
    });
}

TEST(RdnaAlu, ComputesWithIntegers) {
    expect_results({
        {"v_add_nc_u16 v2, v2, -3 op_sel:[1,0,1]", 0x110e2222},
        {"v_add_nc_u16 v2, v2, -3 clamp", 0x1111ffff},
        {"v_sub_nc_i16 v2, 0x8000, v2 clamp", 0x11118000},
        {"v_ashrrev_i16 v2, 17, 0x8000", 0x1111c000},
        {"v_lshrrev_b16 v2, 17, 0x8000", 0x11114000},
        {"v_pk_sub_u16 v2, 0x20002000, v2 clamp", 0x0eef0000},
        {"v_pk_max_i16 v2, 0x7000f000, v2", 0x70002222},
        {"v_mad_i32_i16 v2, -2, v2, 4 op_sel:[0,1,0,0]", 0xffffdde2},
        {"v_add_nc_i32 v2, 0x7fffffff, v2 clamp", 0x7fffffff},
        {"v_dot4_i32_i8 v2, 0xff020000, v2, 1", 0x12},
        {"v_dot4_u32_u8 v2, -1, v2, -2 clamp", 0xffffffff},
        {"v_dot2_u32_u16 v2, 2, v2, 0 op_sel_hi:[0,1,1]", 0x6666},
        {"v_msad_u8 v2, v2, 0x00100020, 1", 4},
        {"v_sub_co_u32 v2, vcc, 1, 2\nv_subrev_co_ci_u32 v2, vcc, 1, v0, vcc", 3},
        {"v_add_co_u32 v2, vcc, -1, v0\nv_add_co_ci_u32_e64 v2, vcc, -1, 0, vcc\nv_cndmask_b32_e64 v2, 7, 9, vcc", 9},
        {"v_add_co_u32 v2, vcc, -1, v0 clamp", 0xffffffff},
        {"v_mad_i64_i32 v[4:5], vcc, -2, v0, 0\nv_mov_b32 v2, v5", 0xffffffff},
        {"v_ashrrev_i64 v[4:5], 4, 0x80000000\nv_mov_b32 v2, v5", 0xffffffff},
        {"v_bfe_i32 v2, 0xf0, 4, 4", 0xffffffff},
        {"v_alignbyte_b32 v2, 7, v2, 1", 0x07111122},
        {"v_mov_b32 v3, 0x8000\nv_perm_b32 v2, v3, v2, 0x0a080603", 0xff000011},
        {"v_cmp_lt_i16 vcc, 0x8000, v2\nv_cndmask_b32_e64 v2, 0, 1, vcc", 1},
        {"v_cmp_lt_u32 vcc, -1, v2\nv_cndmask_b32_e64 v2, 0, 1, vcc", 0},
        {"v_mov_b32_sdwa v2, v0 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE", 0x11052222},
        {"v_not_b32_sdwa v2, v0 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", 0xfffffa00},
        {"s_bitreplicate_b64_b32 s[4:5], 5\nv_mov_b32 v2, s4", 0x33},
        {"s_mov_b64 exec, 3\ns_andn2_wrexec_b64 s[4:5], 38\nv_mov_b32 v2, s4\ns_mov_b64 exec, -1", 36},
        {"s_absdiff_i32 s4, 2, 5\nv_mov_b32 v2, s4", 3},
        {"s_bfe_i64 s[4:5], 12, 0x20002\nv_mov_b32 v2, s5", 0xffffffff},
    });
}

TEST(RdnaAlu, MovesBetweenLanes) {
    expect_results({
        {"v_mov_b32_dpp v2, v0 dpp8:[0,0,0,0,0,3,0,0]", 3},
        {"v_mov_b32_dpp v2, v0 row_mirror bank_mask:0xd", 0x11112222},
        {"v_mov_b32_dpp v2, v0 row_shr:6 bound_ctrl:1", 0},
        {"v_cmp_lt_u32_dpp vcc, v0, v0 row_shr:1\nv_cndmask_b32_e64 v2, 0, 1, vcc", 1},
        {"ds_swizzle_b32 v2, v0 offset:0x0c1f\ns_waitcnt 0", 6},
        {"ds_swizzle_b32 v2, v0 offset:0xc060\ns_waitcnt 0", 8},
        {"v_xor_b32 v3, 8, v1\nds_permute_b32 v2, v3, v0\ns_waitcnt 0", 7},
        // The upper half writes a shared VGPR, and the lower half reads it.
        {"v_mov_b32_dpp v16, v0 quad_perm:[0,1,2,3] row_mask:0xc\nv_mov_b32 v2, v16", 37},
    });
}

} // namespace
} // namespace tepui::rdna
