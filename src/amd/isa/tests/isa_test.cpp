#include <gtest/gtest.h>

#include "amd/isa/estimate.h"
#include "amd/isa/rdna_build.h"
#include "amd/isa/tables.h"
#include "amd/isa/text.h"
#include "amd/isa/validate.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

using Words = std::vector<uint32_t>;

// The words are llvm-mc 15's.
const std::pair<const char*, Words> known_encodings[] = {
    {"s_and_b32 s0, s3, 0xf000000", {0x8700ff03, 0x0f000000}},
    {"s_load_dwordx4 s[4:7], s[2:3], 0x10", {0xf4080101, 0xfa000010}},
    {"s_waitcnt vmcnt(1) lgkmcnt(0)", {0xbf8c0071}},
    {"v_fma_f32 v1, -v1, 0x41200000, 1.0", {0xd54b0001, 0x23c9ff01, 0x41200000}},
    {"v_sub_co_u32 v4, vcc, 31, v3", {0xd7106a04, 0x0002069f}},
    {"v_fmamk_f32 v8, v5, 0x3f7ffffe, v15", {0x58101f05, 0x3f7ffffe}},
    {"v_cvt_f32_u32_sdwa v0, v15 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1", {0x7e000cf9, 0x0005060f}},
    {"v_add_f32_dpp v7, |v7|, |v8| quad_perm:[1,1,1,1] row_mask:0xf bank_mask:0xf bound_ctrl:1 fi:1",
     {0x060e10fa, 0xffac5507}},
    {"v_interp_mov_f32_e32 v22, p0, attr2.w", {0xc85a0b02}},
    {"ds_read_b128 v[12:15], v2", {0xdbfc0000, 0x0c000002}},
    {"buffer_atomic_umax v2, v5, s[12:15], 0 offen offset:256", {0xe0e01100, 0x80030205}},
    {"image_sample v9, [v9, v2], s[24:31], s[20:23] dmask:0x1 dim:SQ_RSRC_IMG_2D", {0xf080010a, 0x00a60909, 2}},
    {"exp pos0 v3, v6, v7, v1 done", {0xf80008cf, 0x01070603}},
    {"s_getreg_b32 s3, hwreg(HW_REG_SHADER_CYCLES, 0, 20)", {0xb903981d}},
    {"s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)", {0xbf900122}},
};

TEST(RdnaIsa, AssemblesAndPrintsKnownWords) {
    for (const auto& [text, words] : known_encodings) {
        EXPECT_EQ(assemble(text), words) << text;
        EXPECT_EQ(print(decode_program(words).instrs.at(0), 64), text);
    }
}

TEST(RdnaIsa, BuilderGivesTheShortestEncoding) {
    Words words;
    encode(build::v_add_f32(vgpr(1), sgpr(5), vgpr(2)), words);
    EXPECT_EQ(words, assemble("v_add_f32 v1, s5, v2"));
    EXPECT_EQ(words.size(), 1U);
    EXPECT_EQ(assemble("v_add_f32 v1, v2, s5").size(), 2U);
}

TEST(RdnaIsa, WhateverDecodesEncodesBack) {
    uint64_t state = 1;
    unsigned decoded = 0;
    for (unsigned i = 0; i < 30000; ++i) {
        Words words(5), again;
        for (uint32_t& word : words)
            word = (state = state * 6364136223846793005 + 1442695040888963407) >> 32;
        if (const std::optional<Instr> instr = decode(words)) {
            encode(*instr, again);
            words.resize(again.size());
            ASSERT_EQ(again, words) << print(*instr, 64);
            ASSERT_FALSE(print(*instr, 32).empty());
            ++decoded;
        }
    }
    EXPECT_GT(decoded, 5000U);
}

TEST(RdnaIsa, TextMayBeUntidy) {
    EXPECT_EQ(assemble("\xef\xbb\xbf Top : // \xc3\xa9\r\n\r\n V_MOV_B32  V1 ,S[ 2 ]\r\ns_branch top ; again\r\n"),
              assemble("v_mov_b32 v1, s2\ns_branch -2"));
}

TEST(RdnaIsa, MistakesNameTheirLine) {
    for (const char* line : {"v_frobnicate v0", "v_mov_b32 v256, 0", "s_mov_b64 s0, 0", "s_add_u32 s0, 100, 200",
                             "s_mov_b32 s0, v1", "s_branch nowhere", "v_mov_b32 v0", "v_mov_b32 v0, v1 glc",
                             "buffer_load_dword v0, v1, s[0:3], 0 offen offset:4096"}) {
        try {
            assemble(std::string("s_nop 0\n") + line);
            ADD_FAILURE() << line;
        } catch (const Error& error) {
            EXPECT_EQ(error.place().line, 2U) << line;
        }
    }
}

TEST(RdnaIsa, CodeOfUnknownLengthEndsWhereNoPathGoesOn) {
    Words words = assemble("s_cbranch_execz late\ns_setpc_b64 s[0:1]\nlate: s_endpgm");
    words.push_back(0xffffffff);
    EXPECT_EQ(decode_reachable(words).instrs.size(), 3U);
    EXPECT_THROW(decode_reachable(assemble("s_nop 0")), Error);
}

TEST(RdnaEstimate, CountsStallsAndWeighsLoops) {
    const auto estimate = [](const char* text) { return estimate_cycles(decode_program(assemble(text)), 32); };
    EXPECT_EQ(estimate("v_mov_b32 v0, 0\nv_mov_b32 v1, 0").latency, 2U);
    EXPECT_EQ(estimate("v_mov_b32 v0, 0\nv_mov_b32 v1, v0").latency, 6U);
    // Only the first turn waits for a load that comes before the loop.
    const CycleEstimate loop =
        estimate("global_load_dword v0, v[0:1], off\ntop: s_waitcnt vmcnt(0)\nv_rcp_f32 v2, 1.0\ns_cbranch_scc0 top");
    EXPECT_EQ(loop.latency, 320U + 8 * 6);
    EXPECT_EQ(loop.busy, 8U * 4);
    EXPECT_EQ(loop.loops, 1U);
    EXPECT_EQ(estimate("a: s_nop 0\nb: s_cbranch_scc0 b\ns_cbranch_scc0 a").latency, 8U * (2 + 8));
    EXPECT_EQ(estimate("a: s_nop 0\nb: s_cbranch_scc0 a\ns_cbranch_scc0 b").loops, 1U);
}

std::string first_hazard(const char* text) {
    const std::vector<Hazard> hazards = find_hazards(decode_program(assemble(text)), 64);
    return hazards.empty() ? "" : hazards[0].message;
}

TEST(RdnaHazards, EachRuleIsCaught) {
    const std::pair<const char*, const char*> cases[] = {
        {"v_fma_f32 v0, s0, s1, s2", "constant bus"},
        {"v_cndmask_b32 v0, s0, 0x1234, s[2:3]", "constant bus"},
        {"v_lshlrev_b64 v[0:1], s0, s[2:3]", "constant bus"},
        {"s_mov_b64 s[1:2], 0", "misaligned"},
        {"v_readlane_b32 s0, v0, v1", "lane select"},
        {"s_clause 1\ns_load_dword s0, s[2:3], 0\ns_nop 0\ns_endpgm", "one kind"},
        {"s_clause 1\ns_load_dword s4, s[2:3], 0\nbuffer_load_dword v0, off, s[0:3], 0\ns_endpgm", "one kind"},
        {"s_branch 3\ns_clause 1\ns_load_dword s0, s[2:3], 0\ns_load_dword s1, s[2:3], 4\ns_endpgm",
         "enters the clause"},
        {"s_branch 1\ns_mov_b32 s0, 0x1234", "does not land"},
        {"s_load_dword s0, s[2:3], 0\ns_load_dword s1, s[2:3], 4\ns_waitcnt lgkmcnt(1)\ns_mov_b32 s4, s0", "s0 needs"},
        {"ds_read_b32 v0, v1\nds_read_b32 v2, v1\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v3, v2", "v2 needs"},
        {"exp param0 v0, off, off, off\nv_mov_b32 v0, 0", "v0 needs"},
        {"exp pos0 v0, off, off, off\nexp param0 v1, off, off, off\ns_waitcnt expcnt(1)\nv_mov_b32 v0, 0", "v0 needs"},
        {"exp prim v0, off, off, off done\ns_mov_b64 exec, s[0:1]", "EXEC is written"},
        {"exp mrt0 v0, off, off, off\nv_cmpx_eq_u32 0, v1", "EXEC is written"},
        {"buffer_load_dword v0, off, s[0:3], 0\nv_mov_b32 v1, v0", "v0 needs"},
        {"s_load_dword s0, s[2:3], 0\ns_cbranch_scc0 1\ns_waitcnt 0\ns_mov_b32 s4, s0", "s0 needs"},
        {"top: v_mov_b32 v1, v0\nds_read_b32 v0, v2\ns_cbranch_scc0 top", "v0 needs"},
        {"ds_read_b32 v0, v1\ns_cbranch_scc0 2\nds_read_b32 v2, v1\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v3, v0",
         "v0 needs"},
        {"ds_add_u32 v0, v1 gds\ns_mov_b32 m0, 0", "m0 is written while a GDS access"},
        {"buffer_load_dword v0, off, s[0:3], 0 glc", "both glc and dlc"},
        {"buffer_store_dword v0, off, s[0:3], 0 glc dlc", "must not set dlc"},
        {"buffer_load_dword v0, off, s[0:3], 0x1234", "literal"},
        {"s_buffer_load_dword s4, s[0:3], -4", "negative offset"},
        {"v_frexp_mant_f32 v0, v1 mul:2", "no output modifier"},
        {"v_cndmask_b32 v0, v1, v2, v[4:5]", "mask must be scalar"},
        {"v_permlanex16_b32 v0, s1, 0, 0", "must be a VGPR"},
        {"v_writelane_b32 v0, v1, 0", "value must be scalar"},
    };
    for (const auto& [text, complaint] : cases)
        EXPECT_NE(first_hazard(text).find(complaint), std::string::npos) << text;
    const auto clause = [](unsigned length) {
        std::string text = "s_clause " + std::to_string(length - 1);
        for (unsigned i = 0; i < length; ++i)
            text += "\nbuffer_load_dword v0, off, s[0:3], 0";
        return first_hazard((text + "\ns_endpgm").c_str());
    };
    EXPECT_EQ(clause(63), "");
    EXPECT_EQ(
        first_hazard(
            "s_clause 1\nbuffer_load_dword v0, off, s[0:3], 0\nbuffer_atomic_add v1, off, s[0:3], 0 glc\ns_endpgm"),
        "");
    EXPECT_NE(clause(64).find("2 to 63"), std::string::npos);
    EXPECT_EQ(
        first_hazard("exp pos0 v0, off, off, off\nexp pos1 v1, off, off, off\ns_waitcnt expcnt(1)\nv_mov_b32 v0, 0"),
        "");
    EXPECT_EQ(first_hazard("v_fma_f32 v0, s0, s1, s0"), "");
    EXPECT_EQ(first_hazard("s_load_dwordx16 s[92:107], s[0:1], 0"), "");
    EXPECT_STREQ(find_operand_hazard(build::s_load_dwordx8(sgpr(104), sgpr(0), null_reg), 64),
                 "an operand runs past vcc");
    EXPECT_EQ(first_hazard("ds_read_b32 v0, v1\ns_not_b64 exec, exec\nv_mov_b32 v0, 0"), "");
    EXPECT_EQ(first_hazard("ds_read_b32 v0, v1\nds_read_b32 v2, v1\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v3, v0"), "");
}

} // namespace
} // namespace tepui::rdna
