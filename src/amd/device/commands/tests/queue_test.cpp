// Command streams that are written by hand, with compute shaders in assembly.
#include "amd/device/commands/queue.h"

#include <gtest/gtest.h>

#include "amd/device/registers/fields.h"
#include "amd/isa/text.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

using StreamWords = std::vector<uint32_t>;

enum TestOpcode : uint8_t {
    SetBase = 0x11,
    DispatchDirect = 0x15,
    DispatchIndirect = 0x16,
    SetPredication = 0x20,
    CondExec = 0x22,
    WriteData = 0x37,
    IndirectBuffer = 0x3f,
    CopyData = 0x40,
    EventWrite = 0x46,
    ReleaseMem = 0x49,
    DmaData = 0x50,
    SetContextReg = 0x69,
    SetShReg = 0x76,
};

StreamWords packet(TestOpcode opcode, StreamWords body, bool predicated = false) {
    body.insert(body.begin(), 3U << 30 | uint32_t(body.size() - 1) << 16 | opcode << 8 | uint32_t{predicated});
    return body;
}

StreamWords operator+(StreamWords first, const StreamWords& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

class Commands : public testing::Test {
protected:
    uint32_t place(const StreamWords& words) { return gpu.memory.allocate_words("stream", words).address(); }
    void run(const StreamWords& words) { queue->run(place(words), words.size()); }
    uint32_t word(uint32_t index) { return gpu.memory.load(data + 4 * index); }
    StreamWords write(uint32_t index, uint32_t value, bool predicated = false) const {
        return packet(WriteData, {5 << 8, data + 4 * index, 0, value}, predicated);
    }
    std::string fault_of(const StreamWords& words) {
        try {
            run(words);
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    // Thread x of workgroup g stores x + 1 in word 8 * g + x. Whole workgroups have 8 threads, and partial ones 3.
    StreamWords counting_shader() {
        StreamWords program = rdna::assemble("v_lshl_add_u32 v1, s2, 3, v0\nv_lshlrev_b32 v1, 2, v1\n"
                                             "v_add_nc_u32 v0, 1, v0\nglobal_store_dword v1, v0, s[0:1]\ns_endpgm");
        program.resize(1024); // the chip fetches ahead
        const uint32_t code = place(program);
        const auto set = [](uint32_t address, const StreamWords& values) {
            return packet(SetShReg, StreamWords{address - shader_space} + values);
        };
        constexpr uint32_t two_user_sgprs_and_group_x = 2 << 1 | 1 << 7;
        return set(reg::COMPUTE_PGM_LO::address, {code >> 8, 0}) +
               set(reg::COMPUTE_PGM_RSRC1::address, {1, two_user_sgprs_and_group_x}) +
               set(reg::COMPUTE_USER_DATA_0::address, {data, 0}) +
               set(reg::COMPUTE_START_X::address, {1, 0, 0, 8 | 3 << 16, 1 | 1 << 16, 1 | 1 << 16});
    }

    Gpu gpu{navi21, {}, 3};
    std::unique_ptr<Queue> queue = std::make_unique<Queue>(gpu, Engine::Graphics);
    uint32_t data = gpu.memory.allocate("data", 4096).address();
};

TEST_F(Commands, ACallReturnsAndAChainDoesNot) {
    const uint32_t called = place(write(0, 1)), chained = place(write(2, 3));
    run(packet(IndirectBuffer, {called, 0, 5}) + write(1, 2) + packet(IndirectBuffer, {chained, 0, 5 | 1 << 20}) +
        write(3, 4));
    EXPECT_EQ((StreamWords{word(0), word(1), word(2), word(3)}), (StreamWords{1, 2, 3, 0}));
}

TEST_F(Commands, ConditionsSkipPackets) {
    constexpr uint32_t if_word_is_set = 4 << 16 | 1 << 8;
    run(packet(SetPredication, {if_word_is_set, data, 0}) + write(1, 1, true) + write(2, 1) +
        packet(CondExec, {data, 0, 0, 5}) + write(3, 1) + packet(SetPredication, {0, 0, 0}) + write(4, 1, true));
    EXPECT_EQ((StreamWords{word(1), word(2), word(3), word(4)}), (StreamWords{0, 1, 0, 1}));
}

TEST_F(Commands, DataMoveBetweenMemoryAndTheGds) {
    constexpr uint32_t fill_gds = 2U << 29 | 1 << 20, two_words_from_gds = 3 | 5 << 8 | 1 << 16;
    run(packet(DmaData, {fill_gds, 7, 0, 16, 0, 8}) + packet(CopyData, {two_words_from_gds, 16, 0, data, 0}) +
        packet(DmaData, {0, data, 0, data + 13, 0, 1}));
    EXPECT_EQ((StreamWords{word(0), word(1), word(2), word(3)}), (StreamWords{7, 7, 0, 0x700}));
}

TEST_F(Commands, OnlyEnabledRenderBackendsReportSamples) {
    gpu.queries.samples_passed = 9;
    run(packet(EventWrite, {reg::VGT_EVENT_TYPE::ZPASS_DONE, data, 0}));
    for (uint32_t backend = 0; backend < 16; ++backend) {
        EXPECT_EQ(word(4 * backend), backend == 0 ? 9U : 0U);
        EXPECT_EQ(word(4 * backend + 1) >> 31, navi21.render_backend_mask >> backend & 1);
    }
}

TEST_F(Commands, ADispatchStartsAtItsBaseAndEndsInAPartialWorkgroup) {
    constexpr uint32_t with_partial_groups = 3;
    run(counting_shader() + packet(DispatchDirect, {3, 1, 1, with_partial_groups}));
    for (uint32_t i = 0; i < 32; ++i)
        EXPECT_EQ(word(i), i >= 8 && i < 19 ? i % 8 + 1 : 0) << i;
    EXPECT_EQ(gpu.queries.statistics[ComputeInvocations], 11U);
    EXPECT_EQ(gpu.counters.executed_instructions, 10U);
}

TEST_F(Commands, AnIndirectDispatchMayCountThreads) {
    constexpr uint32_t threads_from_zero = 1 | 1 << 2 | 1 << 5;
    run(counting_shader() + packet(SetBase, {1, place({0, 13, 1, 1}), 0}) +
        packet(DispatchIndirect, {4, threads_from_zero}));
    for (uint32_t i = 0; i < 16; ++i)
        EXPECT_EQ(word(i), i < 13 ? i % 8 + 1 : 0) << i;
}

TEST_F(Commands, AFaultNamesItsPacket) {
    const auto expect_fault = [&](const StreamWords& words, const char* text) {
        EXPECT_PRED_FORMAT2(testing::IsSubstring, text, fault_of(words));
    };
    expect_fault({0xc000fe00, 0}, "header 0xc000fe00 is unknown");
    expect_fault({0xc0053700, 0}, "passes the end");
    expect_fault(packet(ReleaseMem, {0}), "RELEASE_MEM at 0x");
    expect_fault(packet(SetContextReg, {0x3ff, 0}), "no register at 0x28ffc");
    expect_fault(packet(EventWrite, {reg::VGT_EVENT_TYPE::THREAD_TRACE_START}), "event 51");
    expect_fault(write(1 << 20, 0), "outside mapped memory");
    gpu.memory.write(data, packet(IndirectBuffer, {data, 0, 4 | 1 << 20}).data(), 16);
    expect_fault(packet(IndirectBuffer, {data, 0, 4}), "does not end");
    queue = std::make_unique<Queue>(gpu, Engine::Compute);
    expect_fault(packet(SetContextReg, {0, 0}), "a compute queue does not take it");
}

} // namespace
} // namespace tepui::amd_device
