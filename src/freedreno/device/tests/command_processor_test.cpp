#include <random>

#include "freedreno/device/tests/stream_bench.h"

namespace tepui::adreno::testing {
namespace {

using CommandProcessorTest = StreamBench;

bool mentions(const std::string& message, const char* part) {
    return message.find(part) != std::string::npos;
}

TEST_F(CommandProcessorTest, AccumulatesAQueryIn64Bits) {
    packet(reg::CP_MEM_WRITE, {data, 0, 0xffffffff, 0, 7, 1, 5, 1});
    packet(reg::CP_MEM_TO_MEM, {bits(reg::CP_MEM_TO_MEM_0_DOUBLE) | bits(reg::CP_MEM_TO_MEM_0_NEG_C), data, 0, data, 0,
                                data + 8, 0, data + 16, 0});
    run();
    EXPECT_EQ(gpu.memory.load<uint64_t>(data), 0x100000001U);
}

TEST_F(CommandProcessorTest, TurnsAStreamoutCounterIntoBytes) {
    const uint32_t scratch = reg::CP_SCRATCH_REG.word;
    write(reg::VPC_SO_BUFFER_OFFSET, {48, data, 0});
    packet(reg::CP_EVENT_WRITE, {reg::FLUSH_SO_0});
    packet(reg::CP_MEM_TO_REG, {scratch | bits(reg::CP_MEM_TO_REG_0_SHIFT_BY_2), data, 0});
    packet(reg::CP_REG_RMW, {scratch | bits(reg::CP_REG_RMW_0_SRC1_ADD), ~0U, uint32_t(-8)});
    packet(reg::CP_REG_TO_MEM, {scratch, data + 4, 0});
    run();
    EXPECT_EQ(word(0), 12U);
    EXPECT_EQ(word(1), 40U);
}

TEST_F(CommandProcessorTest, SkipsWhatIsOnlyForGmemOrWhoseConditionFails) {
    const uint32_t by_mode = bits(reg::CP_COND_REG_EXEC_0_MODE, reg::RENDER_MODE);
    packet(reg::CP_COND_REG_EXEC, {by_mode | bits(reg::CP_COND_REG_EXEC_0_GMEM), 4});
    packet(reg::CP_MEM_WRITE, {data, 0, 1});
    packet(reg::CP_COND_REG_EXEC, {by_mode | bits(reg::CP_COND_REG_EXEC_0_SYSMEM), 4});
    packet(reg::CP_MEM_WRITE, {data + 4, 0, 1});
    for (const uint32_t tested : {0, 1}) {
        packet(reg::CP_COND_EXEC, {data + 4 * tested, 0, data + 4 * tested, 0, 2, 4});
        packet(reg::CP_MEM_WRITE, {data + 8 + 4 * tested, 0, 1});
    }
    run();
    EXPECT_EQ((Stream{word(0), word(1), word(2), word(3)}), (Stream{0, 1, 0, 1}));
}

TEST_F(CommandProcessorTest, RunsDrawStatesAtTheNextLaunchInTheOrderOfTheirGroups) {
    Stream entries;
    for (const uint32_t group : {5, 2}) {
        packet(reg::CP_MEM_WRITE, {data, 0, group});
        const CommandStream state = finish();
        entries.insert(entries.end(), {state.words | bits(reg::CP_SET_DRAW_STATE_0_SYSMEM) |
                                           bits(reg::CP_SET_DRAW_STATE_0_GROUP_ID, group),
                                       uint32_t(state.address), 0});
    }
    packet(reg::CP_SET_DRAW_STATE, entries);
    packet(reg::CP_MEM_TO_MEM, {0, data + 4, 0, data, 0});
    // The first of two empty dispatches is dropped, and leaves the states due.
    packet(reg::CP_DRAW_PRED_ENABLE_GLOBAL, {1});
    packet(reg::CP_DRAW_PRED_SET, {bits(reg::CP_DRAW_PRED_SET_0_SRC, reg::PRED_SRC_MEM), data + 64, 0});
    packet(reg::CP_EXEC_CS, {0, 0, 0, 0});
    packet(reg::CP_MEM_TO_MEM, {0, data + 8, 0, data, 0});
    packet(reg::CP_DRAW_PRED_ENABLE_GLOBAL, {0});
    packet(reg::CP_EXEC_CS, {0, 0, 0, 0});
    run();
    EXPECT_EQ((Stream{word(0), word(1), word(2)}), (Stream{5, 0, 0}));
}

TEST_F(CommandProcessorTest, LoadsConstantsOfOneStageAndSharedOnes) {
    const auto load = [&](uint32_t block, uint32_t type, uint32_t first, uint32_t count) {
        packet(reg::CP_LOAD_STATE6,
               {first | bits(reg::CP_LOAD_STATE6_0_STATE_TYPE, type) | bits(reg::CP_LOAD_STATE6_0_STATE_BLOCK, block) |
                    bits(reg::CP_LOAD_STATE6_0_NUM_UNIT, count),
                0, 0, 1, 2, 3, 4});
    };
    load(reg::SB6_GS_SHADER, reg::ST6_CONSTANTS, 2, 1);
    load(reg::SB6_IBO, reg::ST6_UBO, 2, 4);
    run();
    EXPECT_EQ(gpu.loaded[unsigned(Stage::Geometry)].consts[11], 4U);
    EXPECT_EQ(gpu.shared_consts[1][5], 4U);
    load(reg::SB6_VS_SHADER, reg::ST6_CONSTANTS, 512, 1);
    EXPECT_TRUE(mentions(fault(), "of a table that has 512"));
}

TEST_F(CommandProcessorTest, CountsOnlyBetweenStartAndStop) {
    for (const uint32_t event : {reg::START_FRAGMENT_CTRS, reg::STOP_FRAGMENT_CTRS}) {
        packet(reg::CP_EVENT_WRITE, {event});
        run();
        gpu.count(Statistic::FragmentInvocations, uint64_t{3} << 31);
        gpu.count(Statistic::InputVertices, 1);
    }
    EXPECT_EQ(gpu.registers.pair(reg::RBBM_PRIMCTR_9_LO.word), uint64_t{3} << 31);
    EXPECT_EQ(gpu.registers.pair(reg::RBBM_PRIMCTR_0_LO.word), 0U);
}

TEST_F(CommandProcessorTest, NamesWhatItDoesNotKnow) {
    packet(reg::CP_SET_BIN_DATA5, {0});
    EXPECT_TRUE(mentions(fault(), "packet CP_SET_BIN_DATA5 at 0x"));
    packet(reg::CP_SET_MARKER, {reg::RM6_BIN_VISIBILITY});
    EXPECT_TRUE(mentions(fault(), "RM6_BIN_VISIBILITY"));
    packet(reg::CP_EVENT_WRITE, {reg::BLIT});
    EXPECT_TRUE(mentions(fault(), "event BLIT"));
    write({.word = 0x7fff}, {0});
    EXPECT_TRUE(mentions(fault(), "no register 0x7fff"));
    packet(reg::CP_NOP);
    stream[0] ^= 1 << 23;
    EXPECT_TRUE(mentions(fault(), "parity"));
    packet(reg::CP_MEM_WRITE, {data + data_bytes, 0, 1});
    EXPECT_TRUE(mentions(fault(), "outside mapped memory"));
}

TEST_F(CommandProcessorTest, StopsAStreamThatCallsItself) {
    packet(reg::CP_INDIRECT_BUFFER, {data, 0, 4});
    gpu.memory.write(data, stream.data(), 16);
    EXPECT_TRUE(mentions(fault(), "nest more than"));
}

// Every opcode but the wait, with words that are mostly small numbers and addresses in the buffer.
TEST_F(CommandProcessorTest, RunsOrRefusesRandomPackets) {
    std::mt19937 random(1);
    unsigned faults = 0;
    constexpr unsigned rounds = 3000;
    for (unsigned round = 0; round < rounds; ++round) {
        Stream words(random() % 12);
        for (uint32_t& each : words) {
            const uint32_t any = random();
            each = std::array{0U, 0U, any % 4, data + any % 64 * 4, any}[random() % 5];
        }
        const uint32_t opcode = random() % 128;
        packet(opcode == reg::CP_WAIT_REG_MEM ? reg::CP_NOP : opcode, words);
        const std::string message = fault();
        faults += message.empty() ? 0 : 1;
        ASSERT_TRUE(message.empty() || message.starts_with("packet ")) << message;
    }
    EXPECT_LT(faults, rounds);
}

} // namespace
} // namespace tepui::adreno::testing
