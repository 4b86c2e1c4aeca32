#include "broadcom/simulator/tests/bench.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::qpu {
namespace {

// Takes the first uniform as a base, and leaves each lane's index in rf10 and its own address in rf11.
const std::string lane_addresses = "eidx rf10|ldunifrf.rf11|shl rf12, rf10, 2|add rf11, rf11, rf12|";
const std::string store_rf4 = "|mov tmud, rf4|mov tmua, rf11|tmuwt -";

std::string stored(const std::string& body) {
    return lane_addresses + body + store_rf4;
}

using QpuCompute = QpuBench;

TEST_F(QpuCompute, BothAlusReadBeforeEitherWrites) {
    ASSERT_EQ(run(stored("mov r0, 3|mov r1, 5|or r0, r1, r1; mov r1, r0|sub rf4, r0, r1"), {buffer}), "");
    EXPECT_EQ(word(7), 2U);
}

TEST_F(QpuCompute, FlagUpdatesCombineWithFlagA) {
    // A is "lane is odd", and the update tests bit 1 of the lane for zero. The expectations are for lanes 0 to 3.
    const std::pair<const char*, uint32_t> cases[] = {
        {"andz", 0b0010}, {"andnz", 0b1000}, {"nornz", 0b0001}, {"norz", 0b0100}};
    for (const auto& [update, expected] : cases) {
        ASSERT_EQ(run(stored(fmt::format("not r0, rf10|and.pushz -, r0, 1|and.{} -, rf10, 2|mov rf4, 0|mov.ifa rf4, 1",
                                         update)),
                      {buffer}),
                  "");
        EXPECT_EQ(word(0) | word(1) << 1 | word(2) << 2 | word(3) << 3, expected) << update;
    }
}

TEST_F(QpuCompute, APushKeepsTheOldFlagInB) {
    ASSERT_EQ(run(stored("mov.pushz -, rf10|xor.pushz -, rf10, 1|mov rf4, 0|mov.ifb rf4, 7"), {buffer}), "");
    EXPECT_EQ(word(0), 7U);
    EXPECT_EQ(word(1), 0U);
}

TEST_F(QpuCompute, UndefinedValuesFaultOnlyWhereTheyMatter) {
    EXPECT_TRUE(mentions(run(stored("add rf4, rf20, 1"), {buffer}), "rf20, which nothing wrote"));
    const std::string only_lane_0 = lane_addresses + "mov.pushz -, rf10|mov.ifa rf4, 9|mov tmud, rf4|";
    EXPECT_EQ(run(only_lane_0 + "mov.ifa tmua, rf11|tmuwt -", {buffer}), "");
    EXPECT_TRUE(mentions(run(only_lane_0 + "mov tmua, rf11|tmuwt -", {buffer}), "undefined in lane 1"));
    EXPECT_EQ(run(stored("mov rf4, rf20"), {scratch}), "");
    EXPECT_TRUE(mentions(run(lane_addresses + "mov tmua, rf11|ldtmu.r0|mov tmua, r0|ldtmu.r0", {scratch}),
                         "an address is undefined"));
    const std::string branch = "|b.anya out|nop|nop|nop|out: nop";
    EXPECT_TRUE(mentions(run("mov.pushz -, rf20" + branch), "the branch's condition is undefined"));
    EXPECT_EQ(run("mov.pushz -, 1|mov.andz -, rf20" + branch), "");
}

TEST_F(QpuCompute, ASwitchDestroysAccumulatorsAndMultopState) {
    const std::string last_switch = "|thrsw|thrsw|nop|";
    EXPECT_TRUE(mentions(run(lane_addresses + "mov r1, 1" + last_switch + "mov rf4, r1" + store_rf4, {buffer}),
                         "r1, which a thread switch destroyed"));
    EXPECT_TRUE(
        mentions(run(lane_addresses + "multop -, 1, 1" + last_switch + "umul24 rf4, 1, 1" + store_rf4, {buffer}),
                 "a thread switch destroyed"));
    EXPECT_EQ(run(lane_addresses + "mov.pushz -, 0" + last_switch + "mov.ifa rf4, 1" + store_rf4, {buffer}), "");
}

TEST_F(QpuCompute, Version33LosesFlagsAndNeedsALookupAtASwitch) {
    device = &v3d33;
    EXPECT_TRUE(mentions(run("thrsw|thrsw|nop"), "no lookup outstanding"));
    EXPECT_TRUE(mentions(
        run("ldunif|mov tmua, r5|mov.pushz -, 0|thrsw|thrsw|nop|ldtmu|b.anya out|nop|nop|nop|out: nop", {buffer}),
        "a thread switch destroyed"));
}

TEST_F(QpuCompute, Version71CanLoseRf0AtASwitch) {
    device = &v3d71;
    const std::string risky = lane_addresses + "mov tmua, rf11|ldtmu.rf5; ldunif|thrsw|thrsw|";
    EXPECT_TRUE(mentions(run(risky + "ldunifrf.rf6|mov rf4, rf0" + store_rf4, {buffer, 1, 2}), "rf0, which a thread"));
    EXPECT_EQ(run(risky + "nop|mov rf4, rf0" + store_rf4, {buffer, 1}), "");
}

TEST_F(QpuCompute, Version71VotesAmongSelectedLiveLanes) {
    device = &v3d71;
    start.live = first_lanes(8);
    const std::pair<const char*, uint32_t> cases[] = {{"ballot.ifna rf4, rf10", 0xaa},
                                                      {"bcastf.ifna rf4, rf10", 1},
                                                      {"alleq.ifna rf4, rf10", 0},
                                                      {"alleq.ifna rf4, rf5", 1},
                                                      {"shuffle rf4, rf10, 9", 9}};
    for (const auto& [operation, expected] : cases) {
        ASSERT_EQ(run(stored(fmt::format("mov rf4, 0|and.pushz rf5, rf10, 1|{}", operation)), {buffer}), "");
        EXPECT_EQ(word(3), expected) << operation;
    }
}

TEST_F(QpuCompute, TmuQueuesAreSharedBetweenThreads) {
    const std::string five_loads = "ldunif|mov tmuau, r5|mov tmua, r5|ldtmu.r0|ldtmu.r0|ldtmu.r0|ldtmu.r0|ldtmu.r0";
    EXPECT_TRUE(mentions(run(five_loads, {buffer, 0xfffffffc}), "output queue overflows"));
    EXPECT_EQ(run(five_loads + "|mov rf40, 0", {buffer, 0xfffffffc}), "");
    const std::string four_words = "ldunif|mov tmud, 1|mov tmud, 2|mov tmud, 3|mov tmud, 4|mov tmuau, r5|tmuwt -";
    EXPECT_TRUE(mentions(run(four_words, {buffer, 0xfffffffc}), "input queue overflows"));
    EXPECT_EQ(run(four_words + "|mov rf40, 0", {buffer, 0xfffffffc}), "");
    EXPECT_EQ(word(3), 4U);
}

TEST_F(QpuCompute, OnlyTheFirstLdtmuAfterASwitchMakesRoomAtOnce) {
    device = &v3d71;
    const std::string full_queue = "ldunifrf.rf4|mov tmuau, rf4|thrsw|thrsw|nop|", refill = "mov tmua, rf4; ldtmu.rf5";
    const std::string drain = "|ldtmu.rf5|ldtmu.rf5|ldtmu.rf5|ldtmu.rf5";
    EXPECT_EQ(run(full_queue + refill + drain, {buffer, 0xfffffffc}), "");
    EXPECT_TRUE(mentions(run(full_queue + refill + "|" + refill + drain, {buffer, 0xfffffffc}), "queue overflows"));
}

TEST_F(QpuCompute, TmuProtocolErrorsFault) {
    EXPECT_TRUE(mentions(run("ldunif|mov tmud, 0|mov tmud, 1|mov tmuau, r5", {buffer, 0xffffff9f}), "atomic's type"));
    EXPECT_TRUE(mentions(run("ldunif|mov tmua, r5|barrierid syncb|thrsw|thrsw|nop", {buffer}), "unread at a barrier"));
    EXPECT_TRUE(mentions(run("ldtmu.r0"), "instruction 0 (nop ; nop ; ldtmu.r0): ldtmu would wait for ever"));
    EXPECT_TRUE(mentions(run("ldunif|mov tmua, r5", {buffer}), "unread when the thread ends"));
    EXPECT_TRUE(mentions(run("ldunif|mov tmud, 0|mov tmua, r5", {buffer}), "tmuwt is missing"));
    EXPECT_TRUE(mentions(run("mov tmud, 0|thrsw|thrsw|nop"), "in the middle of a TMU request"));
    EXPECT_TRUE(mentions(run("ldunif|mov tmua, r5", {buffer + 1024}), "buffer"));
    EXPECT_TRUE(mentions(run("ldunif|mov tmua, r5", {buffer + 2}), "not a multiple of 4"));
    EXPECT_TRUE(mentions(run("ldunif|mov tmuau, r5", {buffer + 12, 0xfffffffa}), "crosses a 16-byte boundary"));
    EXPECT_TRUE(mentions(run("ldunif|ldunif", {1}), "the uniform stream has no word 1"));
}

TEST_F(QpuCompute, AtomicsRunLaneByLaneAndOnlyInLiveLanes) {
    start.live = first_lanes(5);
    ASSERT_EQ(run(stored("ldunif|mov tmud, 2|mov tmuau, r5|ldtmu.rf4"), {buffer, buffer + 512, 0xffffff87}), "");
    EXPECT_EQ(word(4), 8U);
    EXPECT_EQ(word(128), 10U);
}

TEST_F(QpuCompute, UnifaStreamsMemory) {
    memory.store(buffer + 516, 77U);
    ASSERT_EQ(run(stored("ldunif|mov unifa, r5|nop|nop|nop|ldunifa|ldunifarf.rf4"), {buffer, buffer + 512}), "");
    EXPECT_EQ(word(15), 77U);
}

TEST_F(QpuCompute, UnifaReadsWholeWordsThatTheTmuHasNotWritten) {
    const std::string load = "|ldunif|mov unifa, r5|nop|nop|nop|ldunifa";
    EXPECT_TRUE(mentions(run("nop" + load, {buffer + 2}), "not a multiple of 4"));
    EXPECT_TRUE(mentions(run(stored("mov rf4, 1") + load, {buffer, buffer + 60}), "would miss what the TMU"));
    EXPECT_EQ(run(stored("mov rf4, 1") + load, {buffer, buffer + 64}), "");
}

TEST_F(QpuCompute, ASpecialFunctionRegisterDeliversToR4) {
    device = &v3d33;
    ASSERT_EQ(run("ldunif|mov recip, 4.0|nop|nop|mov tmud, r4|mov tmua, r5|tmuwt -", {buffer}), "");
    EXPECT_EQ(as_float(word(0)), 0.25F);
}

TEST_F(QpuCompute, CountsInstructionsAndStalls) {
    ASSERT_EQ(run("recip rf4, 2.0|mov r0, rf4"), "");
    EXPECT_EQ(counters.executed_instructions, 5U);
    EXPECT_EQ(counters.estimated_cycles, 6U);
    counters = {};
    ASSERT_EQ(run("ldunif|mov tmua, r5|ldtmu.r0", {buffer}), "");
    EXPECT_EQ(counters.estimated_cycles, 5 + Tmu::latency);
    counters.step_limit = 100;
    EXPECT_TRUE(mentions(run("top: b top|nop|nop|nop"), "100"));
}

TEST_F(QpuCompute, ABarrierHoldsThreadsAtTheirNextSwitch) {
    // Each of 32 invocations stores its index to shared memory, then reads the word of invocation 31 - index.
    const auto mirror = [&](const std::string& barrier) {
        const Program program =
            load("ldunif|shr rf10, rf2, r5|shl rf11, rf10, 2|mov tmud, rf10; ldunif|"
                 "add tmua, r5, rf11|tmuwt -|" +
                 barrier + "|ldunif|sub tmua, r5, rf11|ldtmu.rf4; ldunif|add rf11, r5, rf11" + store_rf4);
        dispatch(program, {memory, states, counters},
                 {.workgroup_size = 32,
                  .uniforms_address = stream({26, shared, shared + 124, buffer}),
                  .shared = memory.find(shared, 1),
                  .shared_bytes_per_workgroup = 128});
    };
    mirror("barrierid syncb|thrsw|thrsw|nop");
    EXPECT_EQ(word(0), 31U);
    EXPECT_EQ(word(31), 0U);
    EXPECT_TRUE(mentions(fault_of([&] { mirror("nop"); }), "memory that holds no defined value"));
    EXPECT_TRUE(mentions(
        fault_of([&] { mirror("mov.pushz -, rf10|b.na0 on|nop|nop|nop|barrierid syncb|on: thrsw|thrsw|nop"); }),
        "a barrier waits for ever"));
}

TEST_F(QpuCompute, AConditionSeesTheFlagsFromBeforeItsInstruction) {
    ASSERT_EQ(run(stored("mov rf4, 0|mov.pushz -, rf10|xor.pushz -, rf10, 1; mov.ifa rf4, 1"), {buffer}), "");
    EXPECT_EQ(word(0), 1U);
    EXPECT_EQ(word(1), 0U);
}

TEST_F(QpuCompute, AMoveSeesItsSourceFromBeforeASignal) {
    ASSERT_EQ(run(lane_addresses + "ldunif|mov tmud, r5; ldunif|mov tmua, rf11|tmuwt -", {buffer, 3, 4}), "");
    EXPECT_EQ(word(0), 3U);
}

TEST_F(QpuCompute, ARunDoesNotSeeTheRegistersOfTheOneBefore) {
    counters.trap_undefined = false;
    const Program program = load(stored("mov.pushz -, rf10|mov.ifa rf4, 1") + "|mov rf4, 9");
    Thread thread(program, {memory, states, counters});
    for (int run = 0; run < 2; ++run) {
        thread.start({.uniforms_address = stream({buffer})});
        thread.run_to_end();
        EXPECT_EQ(word(1), 0U);
    }
}

TEST_F(QpuCompute, ASpillToAPlainBufferKeepsAValueUndefined) {
    counters.trap_undefined = false;
    const std::string spill = lane_addresses + "tidx rf5|add rf5, rf5, rf11|mov r1, 1|thrsw|thrsw|nop|"
                                               "mov tmud, r1|mov tmua, rf5|tmuwt -|";
    const std::string fill = "mov tmua, rf5|ldtmu.rf4";
    EXPECT_EQ(run(spill + fill, {buffer}), "");
    EXPECT_TRUE(mentions(run(spill + fill + store_rf4, {buffer}), "r1, which a thread switch destroyed"));
    EXPECT_EQ(run(spill + "mov tmud, 2|mov tmua, rf5|tmuwt -|" + fill + store_rf4, {buffer}), "");
}

TEST_F(QpuCompute, ASupergroupPacksWorkgroupsIntoOneThread) {
    // Each invocation stores its second payload register at 3 * workgroup x + local index.
    const Program program = load("ldunif|shr rf10, rf2, r5|add rf10, rf10, rf0|add rf10, rf10, rf0|add rf10, rf10, rf0|"
                                 "shl rf10, rf10, 2|ldunif|add rf11, rf10, r5|mov rf4, rf2" +
                                 store_rf4);
    dispatch(program, {memory, states, counters},
             {.workgroups = {7, 1, 1},
              .workgroup_size = 3,
              .workgroups_per_supergroup = 6,
              .uniforms_address = stream({26, buffer})});
    for (uint32_t i = 0; i < 21; ++i)
        EXPECT_EQ(word(i), i % 3 << 26 | i / 3 % 6 << 16) << i;
    EXPECT_EQ(word(21), 0U);
    EXPECT_EQ(counters.executed_instructions, 3 * program.instructions().size());
}

} // namespace
} // namespace tepui::qpu
