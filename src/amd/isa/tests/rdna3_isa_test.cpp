// What RDNA3 stores in another way than an Instr has it, its hazards, and its cycle model.
#include <gtest/gtest.h>

#include "amd/isa/estimate.h"
#include "amd/isa/text.h"
#include "amd/isa/validate.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

Program rdna3_program(const std::string& text) {
    return decode_program(assemble(text, Generation::Rdna3), Generation::Rdna3);
}

std::string rdna3_hazard(const std::string& text, unsigned wave_size = 64) {
    const std::vector<Hazard> hazards = find_hazards(rdna3_program(text), wave_size);
    return hazards.empty() ? "" : hazards[0].message;
}

TEST(Rdna3Isa, AnInstrIsTheSameInBothGenerations) {
    const std::pair<const char*, const char*> lines[] = {
        {"s_mov_b32 m0, null", "s_mov_b32 m0, null"},
        {"s_waitcnt vmcnt(37) expcnt(2) lgkmcnt(9)", "s_waitcnt vmcnt(37) expcnt(2) lgkmcnt(9)"},
        {"ds_cmpst_rtn_b32 v0, v1, v2, v3", "ds_cmpstore_rtn_b32 v0, v1, v3, v2"},
        {"scratch_load_dword v1, off, off offset:8", "scratch_load_b32 v1, off, off offset:8"},
        {"scratch_load_dword v1, v2, off", "scratch_load_b32 v1, v2, off"},
    };
    for (const auto& [rdna2, rdna3] : lines) {
        EXPECT_EQ(decode(assemble(rdna2)), rdna3_program(rdna3).instrs.at(0)) << rdna3;
        EXPECT_NE(assemble(rdna2), assemble(rdna3, Generation::Rdna3)) << rdna3;
    }
}

TEST(Rdna3Isa, RefusesWhatItCannotHold) {
    for (const char* line :
         {"v_mov_b32_sdwa v0, v1 src0_sel:BYTE_1", "v_add_f16_e32 v128, v1, v2", "exp param0 v0, v0, v0, v0",
          "exp mrt0 v0, v0, v1, v1 compr", "v_interp_p1_f32 v0, v1, attr0.x", "s_delay_alu instid0(VALU_DEP_5)",
          "image_sample_d v0, [v1, v3, v5, v7, v9, v11], s[8:15], s[4:7] dmask:1 dim:SQ_RSRC_IMG_2D",
          "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v2, v3", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v5",
          "v_dual_and_b32 v0, v1, v2 :: v_dual_mov_b32 v3, v4", "v_dual_mov_b32 v0, 0x100 :: v_dual_mov_b32 v1, 0x101",
          "v_dual_mov_b32 v0, v1", "v_dual_mov_b32 v0, v1 ::"})
        EXPECT_THROW(assemble(line, Generation::Rdna3), Error) << line;
    EXPECT_THROW(assemble("s_delay_alu 0"), Error);
}

TEST(Rdna3Isa, WhateverDecodesEncodesToTheSame) {
    uint64_t state = 1;
    unsigned decoded = 0;
    for (unsigned i = 0; i < 20000; ++i) {
        std::array<uint32_t, 4> words;
        for (uint32_t& word : words)
            word = (state = state * 6364136223846793005 + 1442695040888963407) >> 32;
        if (const std::optional<Instr> instr = decode(words, Generation::Rdna3)) {
            ASSERT_TRUE(is_encodable(*instr, Generation::Rdna3)) << print(*instr, 32, Generation::Rdna3);
            ASSERT_FALSE(print(*instr, 32, Generation::Rdna3).empty());
            ++decoded;
        }
    }
    EXPECT_GT(decoded, 3000U);
}

TEST(Rdna3Hazards, EachHasItsCure) {
    struct Case {
        std::string before, cure, after, complaint;
    };
    const std::string vgprs = "s_waitcnt_depctr 0x0fff", select = "v_cndmask_b32 v0, v1, v2, s[4:5]\n";
    const std::string product = "v_wmma_f16_16x16x16_f16 v[0:3], v[8:15], v[16:23], v[0:3]";
    const Case cases[] = {
        {"v_rcp_f32 v0, v1\nv_nop\nv_nop\nv_nop\nv_nop\nv_nop", "v_nop", "v_mov_b32 v2, v0", "transcendental"},
        {"v_rcp_f32 v0, v1\nv_rcp_f32 v3, v1", "v_rcp_f32 v4, v1", "v_mov_b32 v2, v0", "transcendental"},
        {"top: v_mov_b32 v2, v0\nv_rcp_f32 v0, v1", vgprs, "s_cbranch_scc0 top", "transcendental"},
        {"v_mov_b32 v0, 0\ns_mov_b64 exec, -1\nv_mov_b32 v1, 0", vgprs, "v_add_f32 v2, v0, v1", "both sides"},
        {select + "s_mov_b64 s[4:5], 0", "s_waitcnt_depctr 0xfffe", "s_mov_b32 s0, s5", "lane mask"},
        {select + "v_cmp_eq_u32 s[4:5], v0, v1", "s_waitcnt_depctr 0xf1ff", select, "lane mask"},
        {select, "v_mov_b32 v3, s9", "s_mov_b64 s[4:5], 0\ns_mov_b32 s0, s5", "lane mask"},
        {"v_mov_b32 v1, v0", "v_nop", "lds_param_load v0, attr0.x wait_vdst:1", "wait_vdst"},
        {"ds_store_b32 v0, v1", "s_waitcnt_depctr 0xffe3", "lds_param_load v1, attr0.x", "vm_vsrc"},
        {"v_cmpx_eq_u32 v0, v1", "v_nop", "v_permlane64_b32 v0, v1", "v_nop"},
        {product, "v_nop", "v_wmma_f16_16x16x16_f16 v[24:27], v[0:7], v[16:23], v[24:27]", "v_nop"},
        {"s_mov_b32 s0, 0", "s_nop 0", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", "s_nop"},
        {"global_load_b32 v0, v[2:3], off\ns_not_b64 exec, exec", "s_waitcnt vmcnt(0)", "v_mov_b32 v0, 0", "v0 needs"},
        {"lds_param_load v0, attr0.x", "lds_param_load v1, attr0.y", "v_interp_p10_f32 v2, v0, v3, v0 wait_exp:1",
         "v0 needs"},
    };
    for (const auto& [before, cure, after, complaint] : cases) {
        EXPECT_PRED_FORMAT2(testing::IsSubstring, complaint, rdna3_hazard(fmt::format("{}\n{}", before, after)))
            << before;
        EXPECT_EQ(rdna3_hazard(fmt::format("{}\n{}\n{}", before, cure, after)), "") << before;
    }
    EXPECT_EQ(rdna3_hazard(select + "s_mov_b32 s4, 0\ns_mov_b32 s0, s4", 32), "");
    EXPECT_NE(rdna3_hazard("v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v2"), "");
    EXPECT_NE(rdna3_hazard("s_clause 1\nglobal_load_b32 v0, v[2:3], off\nglobal_store_b32 v[2:3], v1, off\ns_endpgm"),
              "");
}

TEST(Rdna3Estimate, CountsDualIssueAndStallsWithoutHints) {
    const auto estimate = [](const std::string& text, unsigned wave_size = 32) {
        return estimate_cycles(rdna3_program(text), wave_size);
    };
    EXPECT_EQ(estimate("v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v2").busy, 1U);
    EXPECT_EQ(estimate("v_add_f32 v0, v1, v2", 64).busy, 1U);
    EXPECT_EQ(estimate("v_xor_b32 v0, v1, v2", 64).busy, 2U);
    const std::string first = "v_mov_b32 v0, 0\n", second = "v_mov_b32 v1, v0\n";
    const CycleEstimate stalled = estimate(first + second),
                        hinted = estimate(first + "s_delay_alu instid0(VALU_DEP_1)\n" + second);
    EXPECT_EQ(stalled.busy, 6U);
    EXPECT_EQ(hinted.busy, 2U);
    EXPECT_EQ(hinted.latency, stalled.latency);
    EXPECT_EQ(estimate("s_delay_alu instskip(NEXT) | instid1(VALU_DEP_1)\n" + first + second).busy, 2U);
}

} // namespace
} // namespace tepui::rdna
