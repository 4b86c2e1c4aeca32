// Every subgroup operation that the driver offers, on every type. The shader checks each result against a loop over
// the same values in a buffer, and reports the line of the first that is wrong.
#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

// The workgroup is a full subgroup and a part of one. Every third lane is inactive.
const char* const subgroup_frame = R"(
    layout(local_size_x_id = 0) in;
    layout(binding = 0) buffer Data { uint numbers[]; };
    layout(binding = 1) buffer Out { uint wrong_lines[]; };
    uint lane, first, lanes, wrong = 0;
    bool takes_part(uint i) { return i < lanes && i % 3 != 0; }
    T value(uint i) { return MAKE(numbers[first + i]); }
    #define EXPECT(condition) if (!(condition) && wrong == 0) wrong = __LINE__;
    void check(T own);
    void main() {
        lane = gl_SubgroupInvocationID;
        first = gl_SubgroupID * gl_SubgroupSize;
        lanes = min(gl_WorkGroupSize.x - first, gl_SubgroupSize);
        if (takes_part(lane)) check(value(lane));
        wrong_lines[first + lane] = wrong;
    }
    #line 1
)";

void check_subgroups(TestClient& client, const std::string& type, const std::string& make, const std::string& checks) {
    const uint32_t invocations = client.properties_11().subgroupSize + 6;
    Words numbers(invocations);
    for (uint32_t i = 0; i < invocations; ++i)
        numbers[i] = 0x9e3779b9 * (i + 1) | 1;
    const MappedBuffer wrong_lines = client.filled(Words(invocations, ~0U));
    const Words code =
        kernel_code("#define T " + type + "\n#define MAKE(n) T(" + make + ")\n" + subgroup_frame + checks);
    client.dispatch(client.kernel(code, {storage(client.filled(numbers)), storage(wrong_lines)}, Words{invocations}));
    EXPECT_EQ(contents(wrong_lines), Words(invocations, 0)) << type;
}

const char* const subgroup_moves = R"(
    void check_moves(T own) {
        EXPECT(subgroupBroadcastFirst(own) == value(1))
        EXPECT(subgroupBroadcast(own, 4) == value(4))
        EXPECT(subgroupBroadcast(own, 2 + 3 * (gl_NumWorkGroups.x & 1)) == value(5))
        uint other = lanes - 1 - lane;
        T shuffled = subgroupShuffle(own, other), exchanged = subgroupShuffleXor(own, 3);
        T up = subgroupShuffleUp(own, 3), down = subgroupShuffleDown(own, 3);
        EXPECT(!takes_part(other) || shuffled == value(other))
        EXPECT(!takes_part(lane ^ 3) || exchanged == value(lane ^ 3))
        EXPECT(lane < 3 || up == value(lane - 3))
        EXPECT(!takes_part(lane + 3) || down == value(lane + 3))
        T beside = subgroupQuadSwapVertical(own), second = subgroupQuadBroadcast(own, 1);
        EXPECT(!takes_part(lane ^ 2) || beside == value(lane ^ 2))
        EXPECT(!takes_part(lane / 4 * 4 + 1) || second == value(lane / 4 * 4 + 1))
        EXPECT(subgroupAllEqual(value(2)))
        EXPECT(!subgroupAllEqual(T(lane == 2)))
    }
    #define REDUCE(Name, combined, identity) { \
        T all = T(identity), before = all, through = all, cluster = all; \
        for (uint i = 0; i < lanes; i++) { \
            if (!takes_part(i)) continue; \
            T a = all, b = value(i); \
            all = combined; \
            if (i < lane) before = all; \
            if (i <= lane) through = all; \
            a = cluster; \
            if (i / 4 == lane / 4) cluster = combined; \
        } \
        EXPECT(subgroup##Name(own) == all) \
        EXPECT(subgroupInclusive##Name(own) == through) \
        EXPECT(subgroupExclusive##Name(own) == before) \
        EXPECT(subgroupClustered##Name(own, 4) == cluster) \
    }
)";

TEST_P(Driver, MovesAndReducesIntegersOfEveryWidthInASubgroup) {
    TestClient client;
    for (const unsigned bits : {8, 16, 32, 64}) {
        for (const bool is_signed : {false, true}) {
            const std::string least = is_signed ? fmt::format("T(1) << {}", bits - 1) : "0";
            check_subgroups(client, fmt::format("{}int{}_t", is_signed ? "" : "u", bits), "uint64_t(n) * n",
                            "#define LEAST T(" + least + ")\n" + subgroup_moves + R"(
                void check(T own) {
                    check_moves(own);
                    REDUCE(Add, a + b, 0)
                    REDUCE(Mul, a * b, 1)
                    REDUCE(Min, min(a, b), ~LEAST)
                    REDUCE(Max, max(a, b), LEAST)
                    REDUCE(And, a & b, ~T(0))
                    REDUCE(Or, a | b, 0)
                    REDUCE(Xor, a ^ b, 0)
                })");
        }
    }
}

// The values are -1, 1 and a few 2s, so that no order of adding or multiplying them rounds.
TEST_P(Driver, MovesAndReducesFloatsAndBooleansInASubgroup) {
    TestClient client;
    for (const char* type : {"float", "float16_t", "vec2"})
        check_subgroups(client, type, "n >> 28 == 3 ? 2 : int(n >> 8 & 2) - 1", std::string(subgroup_moves) + R"(
            void check(T own) {
                check_moves(own);
                REDUCE(Add, a + b, 0)
                REDUCE(Mul, a * b, 1)
                REDUCE(Min, min(a, b), uintBitsToFloat(0x7f800000))
                REDUCE(Max, max(a, b), uintBitsToFloat(0xff800000))
            })");
    check_subgroups(client, "bool", "n & 256", std::string(subgroup_moves) + R"(
        void check(T own) {
            check_moves(own);
            REDUCE(And, a && b, true)
            REDUCE(Or, a || b, false)
            REDUCE(Xor, a != b, false)
        })");
}

TEST_P(Driver, VotesAndCountsBallotsInASubgroup) {
    TestClient client;
    check_subgroups(client, "bool", "(n & 256) != 0 || n == numbers[first + 2]",
                    fmt::format("#define SIZE {}", client.properties_11().subgroupSize) + R"(
        uvec4 bit(uint i) { uvec4 mask = uvec4(0); mask[i / 32] = 1u << i % 32; return mask; }
        void check(T own) {
            uvec4 ballot = uvec4(0), below = ballot, above = ballot;
            uint count = 0, before = 0, lowest = SIZE, highest = 0, lane_sum = 0;
            for (uint i = 0; i < SIZE; i++) {
                if (i < lane) below |= bit(i);
                if (i > lane) above |= bit(i);
                if (takes_part(i)) lane_sum += i;
                if (!takes_part(i) || !value(i)) continue;
                ballot |= bit(i);
                count++;
                before += uint(i < lane);
                lowest = min(lowest, i);
                highest = i;
            }
            EXPECT(gl_SubgroupSize == SIZE && gl_NumSubgroups == (gl_WorkGroupSize.x + SIZE - 1) / SIZE)
            EXPECT(subgroupElect() == (lane == 1))
            EXPECT(subgroupAll(lane % 3 != 0) && !subgroupAll(lane != 4))
            EXPECT(subgroupAny(lane == 4) && !subgroupAny(lane == 3))
            EXPECT(subgroupBallot(own) == ballot)
            EXPECT(subgroupInverseBallot(ballot) == own && subgroupBallotBitExtract(ballot, lane) == own)
            EXPECT(subgroupBallotBitCount(ballot) == count)
            EXPECT(subgroupBallotExclusiveBitCount(ballot) == before)
            EXPECT(subgroupBallotInclusiveBitCount(ballot) == before + uint(own))
            EXPECT(subgroupBallotFindLSB(ballot) == lowest && subgroupBallotFindMSB(ballot) == highest)
            EXPECT(subgroupBallotBitCount(uvec4(~0u)) == SIZE && subgroupBallotFindMSB(uvec4(~0u)) == SIZE - 1)
            EXPECT(gl_SubgroupEqMask == bit(lane) && gl_SubgroupLtMask == below && gl_SubgroupGtMask == above)
            EXPECT(gl_SubgroupLeMask == (below | bit(lane)) && gl_SubgroupGeMask == (above | bit(lane)))
            EXPECT(subgroupClusteredAdd(lane, 1) == lane && subgroupClusteredAdd(lane, SIZE) == lane_sum)
        })");
}

// The last lane reads one that is not there. That gives an undefined value, which may be stored.
TEST_P(Driver, StoresAShuffleFromAnAbsentLane) {
    TestClient client;
    const MappedBuffer data = client.buffer(5);
    client.dispatch(R"(
        layout(local_size_x = 5) in;
        layout(binding = 0) buffer Data { uint data[]; };
        void main() { uint i = gl_LocalInvocationIndex; data[i] = subgroupShuffleDown(data[i] + i, 1u); })",
                    {storage(data)});
    EXPECT_EQ(Words(data.words.begin(), data.words.end() - 1), (Words{1, 2, 3, 4}));
}

} // namespace
} // namespace tepui::vk::testing
