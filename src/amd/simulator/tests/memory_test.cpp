// Buffers, LDS and GDS, jumps between the parts of a shader, and what waves may leave outstanding at a barrier.
#include <gtest/gtest.h>

#include "amd/simulator/tests/bench.h"

namespace tepui::rdna {
namespace {

// The thread's result, once all has been waited for. s[8:11] starts as a copy of the buffer's descriptor.
uint32_t loaded(const std::string& body, unsigned thread = 5, const BenchSettings& settings = {}) {
    const std::string start = "v_mov_b32 v2, 0x11112222\ns_mov_b64 s[8:9], s[0:1]\ns_mov_b64 s[10:11], s[2:3]\n";
    return run_assembly(start + body + "\ns_waitcnt 0", settings)[thread];
}

bool mentions(const std::string& fault, const char* part) {
    return fault.find(part) != std::string::npos;
}

TEST(RdnaMemory, LoadsPartsOfRegisters) {
    EXPECT_EQ(loaded("buffer_load_sbyte v2, v1, s[0:3], 3 offen"), 0xffffff80);
    EXPECT_EQ(loaded("buffer_load_sbyte_d16 v2, v1, s[0:3], 3 offen"), 0x1111ff80U);
    EXPECT_EQ(loaded("buffer_load_short_d16_hi v2, v1, s[0:3], 0 offen\nbuffer_load_ubyte_d16 v2, v1, s[0:3], 2 offen"),
              0x20050040U);
    EXPECT_EQ(loaded("ds_write_b16_d16_hi v1, v2\nds_read_i8_d16_hi v2, v1"), 0x00112222U);
    EXPECT_EQ(loaded("v_add_nc_u32 v4, s0, v1\nv_mov_b32 v5, 0\nflat_load_ushort v2, v[4:5]"), 0x2005U);
}

TEST(RdnaMemory, ChecksEachKindOfRange) {
    const std::string pair = "buffer_load_dwordx2 v[2:3], v1, s[0:3], 0 offen\ns_waitcnt 0\n";
    EXPECT_EQ(loaded(pair, 63), 0x8040203f);
    EXPECT_EQ(loaded(pair + "v_mov_b32 v2, v3", 63), 0U);
    // Six records of eight bytes, with each value of OOB_SELECT.
    const auto indexed = [](unsigned check, unsigned offset, unsigned thread) {
        return loaded(fmt::format("s_mov_b32 s9, 0x80000\ns_mov_b32 s10, 6\ns_mov_b32 s11, {}\nv_and_b32 v3, 7, v0\n"
                                  "buffer_load_dword v2, v3, s[8:11], 0 idxen offset:{}",
                                  check << 28 | 0x16fac, offset),
                      thread);
    };
    EXPECT_EQ(indexed(0, 4, 5), 0x8040200b);
    EXPECT_EQ(indexed(0, 8, 5), 0U);
    EXPECT_EQ(indexed(1, 8, 5), 0x8040200c);
    EXPECT_EQ(indexed(1, 0, 6), 0U);
    EXPECT_EQ(indexed(2, 0, 6), 0x8040200c);
    EXPECT_EQ(indexed(3, 4, 5), 0U);
    EXPECT_EQ(loaded("s_buffer_load_dwordx2 s[4:5], s[0:3], 0xfc\ns_waitcnt 0\nv_add_nc_u32_e64 v2, s4, s5"),
              0x8040203f);
}

TEST(RdnaMemory, SwizzlesRings) {
    // Records of eight bytes, eight side by side, indexed by the lane: lane 9's second dword is word 16 + 8 + 1.
    EXPECT_EQ(loaded("s_mov_b32 s9, 0x80080000\ns_mov_b32 s10, 16\ns_mov_b32 s11, 0x10816fac\n"
                     "buffer_load_dwordx2 v[4:5], off, s[8:11], 0\ns_waitcnt 0\nv_mov_b32 v2, v5",
                     9),
              0x80402019);
}

TEST(RdnaMemory, ConvertsFormats) {
    const std::string address = ", v1, s[0:3], 0 offen format:";
    EXPECT_EQ(loaded("tbuffer_load_format_x v2" + address + "58"), as_bits(5)); // 8_8_8_8_USCALED
    EXPECT_EQ(loaded("tbuffer_load_format_d16_xy v2" + address + "60"), 0x00200005U); // 8_8_8_8_UINT
    EXPECT_EQ(loaded("tbuffer_load_format_xyzw v[4:7]" + address + "20\ns_waitcnt 0\nv_mov_b32 v2, v7"), 1U);
    EXPECT_EQ(loaded("v_mov_b32 v3, 1.0\ntbuffer_store_format_x v3" + address +
                     "7\n" // 16_UNORM
                     "buffer_load_dword v2, v1, s[0:3], 0 offen"),
              0x8040ffff);
    EXPECT_EQ(loaded("s_mov_b32 s11, 0\nbuffer_load_format_x v2, v0, s[8:11], 0 idxen"), 0U);
}

TEST(RdnaMemory, HasWideAndFloatAtomics) {
    const std::string ones = "v_mov_b32 v4, -1\nv_mov_b32 v5, 0\nv_mov_b32 v6, 0\n";
    EXPECT_EQ(loaded(ones + "buffer_atomic_add_x2 v[4:5], off, s[0:3], 0 glc\ns_waitcnt 0\nv_mov_b32 v2, v5"),
              0x80402006);
    EXPECT_EQ(
        loaded(ones + "ds_write_b64 v6, v[5:6]\nds_add_rtn_u64 v[4:5], v6, v[4:5]\ns_waitcnt 0\nv_mov_b32 v2, v5"), 4U);
    EXPECT_EQ(loaded(ones + "v_mov_b32 v3, 0.5\nds_write_b32 v6, v6\nds_add_rtn_f32 v2, v6, v3"), as_bits(2.5F));
    EXPECT_EQ(loaded(ones + "v_mov_b32 v3, 3\nds_write_b32 v6, v6\nds_inc_rtn_u32 v2, v6, v3"), 1U);
    EXPECT_EQ(loaded(ones + "ds_write_b32 v6, v6\nds_append v3\nds_consume v2"), 64U);
    EXPECT_EQ(loaded(ones +
                     "ds_write_b32 v1, v0\nds_read2_b32 v[4:5], v6 offset0:1 offset1:9\ns_waitcnt 0\nv_mov_b32 v2, v5"),
              9U);
}

TEST(RdnaMemory, GdsHoldsItsSources) {
    const std::string add = "s_movk_i32 m0, 0x100\nv_mov_b32 v3, 0\nds_add_u32 v3, v0 gds\n";
    EXPECT_EQ(loaded(add + "ds_read_b32 v2, v3 gds"), 63U * 32);
    EXPECT_TRUE(mentions(fault_of(add + "v_mov_b32 v3, 0"), "v3 needs an s_waitcnt"));
    EXPECT_TRUE(mentions(fault_of(add + "s_mov_b64 exec, 1"), "a GDS access is outstanding"));
}

TEST(RdnaMemory, ADeviceSurvivesWhatTheSourceLeftUndefined) {
    const BenchSettings device{.trap_undefined = false};
    EXPECT_EQ(fault_of("s_cmp_eq_u32 s20, 0\ns_cbranch_scc1 0\nv_mov_b32 v2, v7", device), "");
    EXPECT_EQ(loaded("ds_write_b32 v1, v0 offset:256\nds_read_b32 v2, v1 offset:256", 5, device), 0U);
}

TEST(RdnaParts, LoadsStayOutstandingAcrossAJump) {
    const std::string prolog = "buffer_load_dword v2, v1, s[0:3], 0 offen\ns_setpc_b64 s[4:5]";
    EXPECT_EQ(run_assembly(prolog, {.later_part = "s_waitcnt vmcnt(0)"})[5], 0x80402005);
    EXPECT_TRUE(mentions(fault_of(prolog, {.later_part = "s_nop 0"}), "v2 is read before"));
    EXPECT_TRUE(
        mentions(fault_of("s_buffer_load_dword s6, s[0:3], 0\ns_setpc_b64 s[4:5]", {.later_part = "v_mov_b32 v2, s6"}),
                 "s6 is read before"));
    EXPECT_EQ(loaded("s_getpc_b64 s[4:5]\ns_getpc_b64 s[6:7]\nv_sub_nc_u32_e64 v2, s6, s4"), 4U);
}

TEST(RdnaParts, TheCacheNoticesNewCode) {
    runtime::Memory memory;
    const uint64_t address = memory.allocate("code", 256).address();
    ProgramCache cache;
    memory.store(address, assemble("s_endpgm")[0]);
    const auto first = cache.find(memory, address, {});
    EXPECT_EQ(cache.find(memory, address, {}), first);
    memory.write(address, assemble("s_nop 0\ns_endpgm").data(), 8);
    EXPECT_EQ(cache.find(memory, address, {})->steps().size(), 2U);
}

TEST(RdnaBarriers, OnlyARaceIsAFault) {
    const BenchSettings device{.threads = 128, .trap_undefined = false};
    const std::string other = "\ns_barrier\nv_xor_b32 v3, 256, v1\n", wait = "\ns_waitcnt 0";
    EXPECT_TRUE(mentions(fault_of("ds_write_b32 v1, v0" + other + "ds_read_b32 v2, v3" + wait, device), "races"));
    EXPECT_TRUE(mentions(fault_of("ds_read_b32 v2, v1" + other + "ds_write_b32 v3, v0" + wait, device), "races"));
    EXPECT_EQ(fault_of("ds_write_b32 v1, v0" + other + "ds_read_b32 v2, v1" + wait, device), "");

    const std::string store = "buffer_store_dword v0, v1, s[0:3], 0 offen glc";
    const std::string load = other + "buffer_load_dword v2, v3, s[0:3], 0 offen glc dlc" + wait;
    EXPECT_TRUE(mentions(fault_of(store + load, device), "s_waitcnt_vscnt"));
    EXPECT_TRUE(mentions(fault_of(store + "\ns_waitcnt_vscnt null, 1" + load, device), "s_waitcnt_vscnt"));
    EXPECT_EQ(fault_of(store + "\ns_waitcnt_vscnt null, 0" + load, device), "");
    EXPECT_EQ(fault_of(store + load, {.threads = 128, .trap_undefined = false, .wgp_mode = false}), "");
}

TEST(RdnaBarriers, AWaveMaySpinUntilALaterOneWrites) {
    const std::string body = "v_mov_b32 v3, 0\nv_readfirstlane_b32 s4, v0\nv_mov_b32 v4, s4\nds_max_u32 v3, v4\n"
                             "spin: ds_read_b32 v2, v3\ns_waitcnt 0\nv_cmp_eq_u32 vcc, 0, v2\ns_cbranch_vccnz spin";
    EXPECT_EQ(run_assembly(body, {.threads = 128, .trap_undefined = false, .step_limit = 100000})[0], 64U);
}

} // namespace
} // namespace tepui::rdna
