#include <gtest/gtest.h>

#include "amd/isa/tables.h"
#include "amd/simulator/tests/bench.h"

#include "amd/simulator/image_descriptor.h"
namespace tepui::rdna {
namespace {

TEST(RdnaSimulator, ComputesWhatTheReferenceJobsLeaveOpen) {
    const std::pair<const char*, uint32_t> cases[] = {
        {"v_alignbit_b32 v2, 1, 0x20, 4", 0x10000002},
        {"v_ffbh_u32 v2, 0", ~0U},
        {"v_mov_b32 v3, 0x7f800000\nv_mul_legacy_f32 v2, 0, v3", 0},
        {"v_mul_f32_e64 v2, 1, 1.0", 0}, // a denormal is flushed
        {"v_fma_f32 v2, -2.0, |-2.0|, 0.5 mul:2", 0xc0e00000},
        {"v_mov_b32 v3, 0x40003c00\nv_pk_mul_f16 v2, v3, v3 op_sel:[1,0] neg_hi:[1,0]", 0xc4004000},
        {"v_mov_b32 v3, 0x8000\nv_mov_b32_sdwa v2, sext(v3) src0_sel:BYTE_1", 0xffffff80},
        {"v_perm_b32 v2, 1, 2, 0x0d0c0400", 0xff000102},
        {"v_mov_b32 v3, 0x100\nbuffer_load_dword v2, v3, s[0:3], 0 offen\ns_waitcnt vmcnt(0)", 0},
        {"s_bfe_i32 s4, -16, 0x40002\nv_mov_b32 v2, s4", 0xfffffffc},
    };
    for (const auto& [body, expected] : cases)
        EXPECT_EQ(run_assembly(body)[5], expected) << body;
}

TEST(RdnaSimulator, CrossesLanes) {
    const auto shifted = run_assembly("v_mov_b32 v2, 99\nv_mov_b32_dpp v2, v0 row_shr:2");
    EXPECT_EQ(shifted[17], 99U);
    EXPECT_EQ(shifted[18], 16U);
    EXPECT_EQ(run_assembly("v_permlanex16_b32 v2, v0, -1, -1")[33], 63U);
    EXPECT_EQ(run_assembly("v_mov_b32 v3, 12\nds_bpermute_b32 v2, v3, v0\ns_waitcnt lgkmcnt(0)")[40], 35U);
    EXPECT_EQ(run_assembly("v_mbcnt_lo_u32_b32 v2, -1, 0\nv_mbcnt_hi_u32_b32 v2, -1, v2")[50], 50U);
}

TEST(RdnaSimulator, WavesMeetAtBarriers) {
    const std::string body = "ds_write_b32 v1, v0\ns_waitcnt lgkmcnt(0)\ns_barrier\nv_sub_nc_u32 v3, 508, v1\n"
                             "ds_read_b32 v2, v3\ns_waitcnt lgkmcnt(0)";
    for (const uint32_t wave_size : {32, 64})
        EXPECT_EQ(run_assembly(body, {.threads = 128, .wave_size = wave_size})[3], 124U);
}

TEST(RdnaSimulator, FaultsNameTheirCause) {
    // The writes to EXEC hide the missing waits from the static validator.
    const std::pair<const char*, const char*> cases[] = {
        {"buffer_load_dword v2, v1, s[0:3], 0 offen\ns_mov_b64 exec, -1", "v2 is read before an s_waitcnt"},
        {"ds_read_b32 v2, v1\ns_mov_b64 exec, -1\nv_mov_b32 v2, 0", "v2 is overwritten before"},
        {"buffer_load_dword v2, v1, s[0:3], 0 offen\ns_mov_b64 exec, -1\nds_read_b32 v2, v1\ns_waitcnt 0",
         "v2 is overwritten before"},
        {"s_mov_b32 s8, 0\ns_mov_b32 s9, 0x1600000\ns_mov_b32 s10, 0\ns_mov_b32 s11, 0x80000000\n"
         "s_mov_b64 s[12:13], 0\ns_mov_b64 s[14:15], 0\n"
         "buffer_load_dword v2, v1, s[0:3], 0 offen\n"
         "image_get_lod v2, v0, s[8:15], s[12:15] dmask:0x1 dim:SQ_RSRC_IMG_1D\ns_waitcnt 0",
         "v2 is overwritten before"},
        {"ds_write_b32 v1, v0\ns_barrier", "still outstanding"},
        {"v_add_nc_u32 v2, v0, v5", "undefined in lane 0"},
        {"v_cmpx_gt_u32 7, v0\nv_mov_b32 v2, 0\ns_mov_b64 exec, -1", "undefined in lane 7"},
        {"ds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)", "is undefined"},
        {"s_cmp_eq_u32 s9, 0\ns_cbranch_scc1 0", "condition is undefined"},
        {"ds_write_b32 v1, v0 offset:4", "outside the workgroup's LDS"},
        {"s_mov_b64 s[4:5], 16\ns_load_dword s6, s[4:5], 0\ns_waitcnt 0", "s_load_dword"},
        {"v_mov_b32 v24, 0", "beyond those allocated"},
        {"s_branch -1", "s_branch"},
    };
    for (const auto& [body, complaint] : cases)
        EXPECT_NE(fault_of(body).find(complaint), std::string::npos) << body << ": " << fault_of(body);
}

TEST(RdnaSimulator, WaitsAreTrackedForEachLane) {
    const auto result = run_assembly("ds_write_b32 v1, v1\nv_cmpx_gt_u32 4, v0\nds_read_b32 v2, v1\n"
                                     "s_not_b64 exec, exec\nv_mov_b32 v2, 7\ns_mov_b64 exec, -1\ns_waitcnt lgkmcnt(0)");
    EXPECT_EQ(result[3], 12U);
    EXPECT_EQ(result[4], 7U);
}

TEST(RdnaSimulator, HasEveryArithmeticOpcode) {
    for (unsigned number = 1; number < op_count; ++number) {
        const OpInfo& op = info(Op(number));
        if ((op.unit != Unit::Salu && !op.is_valu()) || op.has(OpFlag::ReadsM0) || op.encoding == Encoding::Vopd ||
            op.types[Dst] == Type::Matrix)
            continue;
        Instr instr = make_instr(Op(number));
        const bool scalar_result =
            op.unit == Unit::Salu || op.encoding == Encoding::Vop1ToSgpr || instr.op == Op::v_readlane_b32;
        const bool scalar_lane =
            op.has(OpFlag::IgnoresExec) || (op.has(OpFlag::ReadsDst) && op.encoding == Encoding::Vop3);
        instr.reg = {scalar_result ? Reg(4) : vgpr(4), vcc,
                     op.unit == Unit::Salu || instr.op == Op::v_writelane_b32 ? zero : vgpr(0),
                     op.unit == Unit::Salu || scalar_lane ? zero : vgpr(0),
                     op.types[Src2] == Type::Mask || scalar_lane ? Reg(0) : vgpr(0)};
        std::vector<uint32_t> code;
        const Generation generation = op.exists_in(Generation::Rdna2) ? Generation::Rdna2 : Generation::Rdna3;
        encode(instr, code, generation);
        code.resize(code.size() + 1);
        const std::string text = print(decode(code, generation).value(), 64, generation);
        EXPECT_EQ(fault_of("v_mov_b32 v2, 0\ns_mov_b64 vcc, 0\n" + text, {.generation = generation}), "") << text;
    }
}

TEST(RdnaDescriptors, HoldWhatTheRuntimeNeeds) {
    runtime::Texture texture{.address = 0x12345600,
                             .format = {runtime::Layout::RG16, runtime::Numeric::Float},
                             .is_array = true,
                             .size = {301, 77, 1},
                             .layers = 5,
                             .levels = 4,
                             .base_level = 1};
    const ImageView& view = unpack_image(pack_descriptor(texture), {});
    const runtime::Texture& again = view.texture;
    // The rows of the levels take 1280, 768, 512 and 256 bytes. The smallest level comes first.
    constexpr uint32_t layer_bytes = 77 * 1280 + 39 * 768 + 20 * 512 + 10 * 256;
    EXPECT_EQ(again.address, texture.address);
    EXPECT_EQ(view.layout.offset(2, 5, 6, 3), 3 * layer_bytes + 10 * 256 + 6 * 512 + 5 * 4);
    EXPECT_EQ(again.query_size(1), texture.query_size(1));
    EXPECT_EQ(again.format, texture.format);
    // What RADV gives a raw buffer.
    EXPECT_EQ(pack_descriptor(Buffer{0x800100040000, 0x10000}),
              (BufferDescriptor{0x40000, 0x8001, 0x10000, 0x31016fac}));
}

} // namespace
} // namespace tepui::rdna
