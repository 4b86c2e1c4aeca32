// Each pass on small programs in the text form.
#include <gtest/gtest.h>

#include "compiler/mir/scheduling/dependency_graph.h"
#include "compiler/mir/tests/fixture.h"
#include "util/text.h"

namespace tepui::mir::test {
namespace {

constexpr BankId sgpr_bank = 0, lane_slots = 1, vgpr_bank = 2;

Counts vgpr_budget(uint32_t count) {
    Counts budget{};
    budget[vgpr_bank] = count;
    return budget;
}

TEST(MirText, PrintsWhatItParsed) {
    const std::string text = "block 0 logical=1,2 linear=1,2\n"
                             "    %0:v:fixed=2 %1,%2:s = entry\n"
                             "    %3:v:tied=0 = mix:bits=0x5:effects %0:v #7:bits=0x1 %1,_:s:late\n"
                             "    branch_below:terminator %2:s\n"
                             "block 1\n"
                             "mask 2\n";
    EXPECT_EQ(print(parse(text, rdna_like().target, test_opcode_names), test_opcode_text), text);
    std::string saved = "\xef\xbb\xbf; caf\xc3\xa9\r\n\r\n";
    for (const char c : text)
        saved += c == '\n' ? " \t\r\n" : std::string(1, c);
    EXPECT_EQ(print(parse(saved, rdna_like().target, test_opcode_names), test_opcode_text), text);
}

TEST(MirText, NamesTheLineOfAMistake) {
    for (const char* line : {"%a:q = mix", "%a:v = frob", "%a:v =", "store a:v", "store #x", "block 7",
                             "store %a:v:odd", "store %a:v %a:s", "block 1 linear=1,1,1"})
        EXPECT_CONTAINS(
            error_of([&] { parse(std::string("block 0\n") + line, rdna_like().target, test_opcode_names); }), "2");
    EXPECT_CONTAINS(error_of([] { parse("block 0 linear=3", rdna_like().target); }), "does not exist");
}

TEST(MirValidate, NamesTheBrokenRule) {
    const char* const cases[][2] = {
        {"block 0\n store %a:v", "without its def"},
        {"block 0\n %a:v = mix\n %a:v = mix", "exactly one def"},
        {"block 0 linear=1\nmask 1\n %a:v = mix", "only linear operands"},
        {"block 0 linear=1,2\nmask 1 linear=2\nmask 2", "critical"},
        {"block 0\n %a:v = mix\n %b:s:tied=0 = mix %a:v", "one class and count"},
        {"block 0\n %a,%b:s:fixed=3 = mix", "misaligned"},
        {"block 0\n store:terminator\n store", "terminator comes last"},
        {"block 0\n %a,%b:v = mix:remat", "one def of one value"},
        {"block 0\nblock 1", "no earlier block"},
    };
    for (const auto& entry : cases)
        EXPECT_CONTAINS(error_of([&] { prepared(rdna_like(), entry[0]); }), entry[1]);
}

TEST(MirPrepare, RemovesADeadCycleOfPhis) {
    const Program program = prepared(v3d_like(), R"(
        block 0 logical=1 linear=1
            %a:r = mix
            %kept:r = mix:effects
        block 1 logical=1 linear=1
            %p:r = phi %a:r %n:r
            %n:r = mix %p:r)");
    EXPECT_EQ(opcodes_of(program), "entry mix");
}

TEST(MirPrepare, KeepsWhatOnlyABackEdgeNeeds) {
    const Program program = prepared(v3d_like(), R"(
        block 0 logical=1 linear=1
            %a:r = mix
        block 1 logical=1 linear=1
            %p:r = phi %a:r %n:r
            %q:r = phi %a:r %m:r
            store %p:r
            %n:r = mix %q:r
            %m:r = load
            %dead:r = count %m:r)");
    EXPECT_EQ(opcodes_of(program), "entry mix phi phi store mix load");
}

TEST(MirPressure, CountsEachConstraint) {
    const auto peak = [](const std::string& line) {
        return measure_pressure(prepared(rdna_like(), "block 0\n %a:v %b:v = entry\n" + line + "\n store %c:v"))
            .peak[vgpr_bank];
    };
    EXPECT_EQ(peak("%c:v = mix %a:v %b:v"), 2U);
    EXPECT_EQ(peak("%c:v:early = mix %a:v %b:v"), 3U);
    EXPECT_EQ(peak("%c:v = mix %a:v:late %b:v:late"), 3U);
    EXPECT_EQ(peak("%c:v:tied=0 = mix %a:v %b:v"), 2U);
    EXPECT_EQ(peak("%c:v:tied=0 = mix %a:v %b:v\n store %a:v"), 3U);
    EXPECT_EQ(peak("%c,%d,%e,%f:v = mix %a,%b:v"), 4U);
    EXPECT_EQ(peak("%c:v = mix %a,%a,%b:v"), 3U);
}

TEST(MirPressure, ListsTheValuesAtThePeak) {
    const Program program = prepared(
        rdna_like(), "block 0\n %0:v = entry\n %1:v = mix %0:v\n %2:v = mix %0:v\n store %0:v %1:v\n store %2:v");
    EXPECT_EQ(pressure_profile(program, vgpr_bank), (std::vector<uint32_t>{1, 2, 3, 3, 1}));
    EXPECT_EQ(live_values_at(program, program.order[2]), (std::vector{ValueId(0), ValueId(1), ValueId(2)}));
}

// %x is dead for the lanes in the first arm, but the wave passes through that arm on its way to the second.
TEST(MirPressure, FollowsEachBanksOwnEdges) {
    const auto peak = [](const std::string& type, BankId bank) {
        const char* name = type.c_str();
        return measure_pressure(
                   prepared(rdna_like(), fmt::format("block 0 logical=1,2 linear=1\n %x:{} = mix\n"
                                                     "block 1 logical=3 linear=2\n %y:{} = mix\n store %y:{}\n"
                                                     "block 2 logical=3 linear=3\n store %x:{}\nblock 3",
                                                     name, name, name, name)))
            .peak[bank];
    };
    EXPECT_EQ(peak("v", vgpr_bank), 1U);
    EXPECT_EQ(peak("s", sgpr_bank), 2U);
}

constexpr const char* two_loads = R"(
    block 0
        %a:v = entry
        %x,%y:v = load %a:v
        %p:v = mix %x:v %y:v
        %z,%w:v = load %a:v
        %q:v = mix %z:v %w:v
        store %p:v %q:v %a:v)";

TEST(MirSchedule, HidesLatencyWithinTheBudget) {
    Program roomy = prepared(rdna_like(), two_loads);
    schedule(roomy, TestModel(), vgpr_budget(5));
    EXPECT_EQ(opcodes_of(roomy), "entry load load mix mix store");
    Program tight = prepared(rdna_like(), two_loads);
    schedule(tight, TestModel(), vgpr_budget(4));
    EXPECT_EQ(opcodes_of(tight), "entry load mix load mix store");
}

TEST(MirSchedule, KeepsRegisterDependenciesAfterAllocation) {
    Program roomy = prepared(adreno_like(), "block 0\n %a:full = entry\n %x:full = load %a:full\n store %x:full\n "
                                            "%y:full = load %a:full\n store %y:full %a:full");
    Program tight = roomy;
    allocate_checked(roomy);
    schedule_allocated(roomy, TestModel());
    EXPECT_EQ(opcodes_of(roomy), "entry load load store store");
    allocate_checked(tight, {0, 0, 4});
    schedule_allocated(tight, TestModel());
    EXPECT_EQ(opcodes_of(tight), "entry load store load store");
}

TEST(MirSchedule, GraphHasOneEdgeForAPairAndKnowsDepths) {
    const Program program = prepared(rdna_like(), two_loads);
    const TestModel model;
    DependencyGraph graph(program, model, false);
    ASSERT_TRUE(graph.build(BlockId(0)));
    const std::span<const DependencyGraph::Node> nodes = graph.nodes();
    ASSERT_EQ(nodes.size(), 5U);
    EXPECT_EQ(nodes[1].predecessors, 1U);
    EXPECT_EQ(nodes[1].depth, nodes[1].latency + nodes[4].depth);
    EXPECT_EQ(nodes[0].depth, nodes[0].latency + nodes[1].depth);
}

// `count` values wait through as many ifs, each of which reads one of them.
std::string row_of_ifs(unsigned count) {
    std::string text, start = "block 0 logical=1 linear=1\n", end;
    for (unsigned i = 0, head = 1; i < count; ++i, head += 3) {
        append_format(start, "%{}:r = mix\n", i);
        append_format(text, "block {0} logical={1},{2} linear={1},{2}\n branch_below:terminator %{3}:r\n", head,
                      head + 1, head + 2, i);
        append_format(text, "block {0} logical={2} linear={2}\nblock {1} logical={2} linear={2}\n", head + 1, head + 2,
                      head + 3);
        append_format(end, "store %{}:r\n", i);
    }
    return fmt::format("{}{}block {}\n{}", start, text, 1 + 3 * count, end);
}

TEST(MirLiveness, GrowsLittleMoreThanLinearlyAlongARowOfIfs) {
    Program shorter = prepared(v3d_like(), row_of_ifs(250));
    // Exact sets would be 16 times as large.
    EXPECT_LT(prepared(v3d_like(), row_of_ifs(1000)).live.size(), 8 * shorter.live.size());
    EXPECT_GT(allocate_checked(shorter).spills, 100U);
}

TEST(MirAllocate, CoalescesPhisTiesAndTuples) {
    Program program = prepared(rdna_like(), R"(
        block 0 logical=1 linear=1
            %u:v:fixed=0 = entry
            %a0:v = mix %u:v
            %b0:v = mix %u:v
        block 1 logical=2,3 linear=2,3
            %a:v = phi %a0:v %a1:v
            %b:v = phi %b0:v %b1:v
            %v:v = mix %a:v
            %x,%y,%z,%w:v = load %u,%v:v
            %a1:v:tied=0 = mix %a:v %x:v %y:v
            %b1:v = mix %b:v %z:v %w:v
            branch_below:terminator #0
        block 2 logical=1 linear=1
        block 3
            %c:v = mix %u:v
            store %b1,%c,%a1:v:fixed=8)");
    EXPECT_EQ(allocate_checked(program).moves, 0U);
}

TEST(MirAllocate, ClearsARangeInAFragmentedFile) {
    Program program = prepared(rdna_like(), R"(
        block 0
            %a:v:fixed=1 %b:v:fixed=3 %c:v:fixed=5 = entry
            %x,%y,%z:v = load
            store %a:v %b:v %c:v %x,%y,%z:v)");
    const Allocation result = allocate_checked(program, vgpr_budget(6));
    EXPECT_EQ(result.pessimistic, 1U);
    EXPECT_EQ(result.moves, 1U);
    EXPECT_EQ(result.spills, 0U);
}

TEST(MirAllocate, SwapsOnlyWhereItIsCheapOrNoRegisterIsFree) {
    const auto code = [](const char* type, uint32_t sgprs) {
        Program program = prepared(
            rdna_like(), fmt::format("block 0\n %a,%b:{}:fixed=0 = entry\n store %b,%a:{}:fixed=0", type, type));
        allocate_checked(program, {sgprs});
        return opcodes_of(program);
    };
    EXPECT_EQ(code("v", 0), "entry swap store");
    EXPECT_EQ(code("s", 0), "entry copy copy copy store");
    EXPECT_EQ(code("s", 2), "entry swap store");
}

TEST(MirAllocate, GivesAnExtraRegisterToAValueThatAsksForIt) {
    Program program = prepared(rdna_like(), "block 0\n %0:mask = mix\n %1:mask = mix\n store %0:mask %1:mask");
    program.values[1].extra = 3;
    allocate_checked(program);
    EXPECT_EQ(program.defs(program.instrs[1])[0].reg, 0U);
    EXPECT_EQ(program.defs(program.instrs[2])[0].reg, 106U);
}

TEST(MirSpill, EvictsWhatIsNeededLast) {
    Program program =
        prepared(rdna_like(), "block 0\n %0:v = mix\n %1:v = mix\n %2:v = mix\n store %2:v\n store %0:v\n store %1:v");
    EXPECT_EQ(allocate_checked(program, vgpr_budget(2)).spilled, std::vector{ValueId(1)});
    EXPECT_EQ(opcodes_of(program), "entry mix mix spill mix store store reload store");
}

TEST(MirSpill, KeepsSpillCodeOutOfALoop) {
    Program program = prepared(rdna_like(), R"(
        block 0 logical=1 linear=1
            %after:v = mix
            %inside:v = mix
        block 1 logical=2,3 linear=2,3
            store %inside:v
            %t:v = mix
            store %t:v
            branch_below:terminator #0
        block 2 logical=1 linear=1
        block 3
            store %after:v)");
    allocate_checked(program, vgpr_budget(2));
    EXPECT_EQ(opcodes_of(program, BlockId(1)), "store mix store branch_below");
    EXPECT_EQ(opcodes_of(program, BlockId(2)), "");
    EXPECT_EQ(opcodes_of(program, BlockId(3)), "reload store");
}

// Both address values are live at once, whatever the order.
TEST(MirSpill, RecomputesAnAddressAtADeadEnd) {
    Program program = prepared(adreno_like(), R"(
        block 0
            %i:full %j:full = entry
            %a:a = count:remat %i:full
            %b:a = count:remat %j:full
            %x:full = load %a:a
            %y:full = load %b:a %x:full
            store %a:a %y:full)");
    schedule(program, TestModel(), {});
    const Allocation result = allocate_checked(program);
    EXPECT_EQ(opcodes_of(program), "entry count load count load count store");
    EXPECT_EQ(result.spills, 0U);
}

TEST(MirSpill, KeepsOutOfNoSpillRegions) {
    Program program = prepared(rdna_like(), R"(
        block 0
            %a:v = mix
            %b:v = mix
            %c:v = mix
            store %b:v %c:v
            store %b:v
            store:nospill %a:v
            store %c:v)");
    allocate_checked(program, vgpr_budget(2));
    EXPECT_EQ(opcodes_of(program), "entry mix mix spill mix store spill reload store store reload store");
}

TEST(MirSpill, ReusesSlotsAndTakesLanesOffTheHost) {
    std::string text = "block 0\n";
    for (int round = 0; round < 4; ++round)
        text += fmt::format("%a{}:s = mix\n %b{}:s = mix\n store %b{}:s\n store %a{}:s\n", round, round, round, round);
    Program program = prepared(rdna_like(), text);
    const Allocation result = allocate_checked(program, {1, 0, 24});
    EXPECT_EQ(result.spills, 4U);
    EXPECT_EQ(result.used[lane_slots], 1U);
    EXPECT_EQ(result.budget[vgpr_bank], 23U);
}

TEST(MirSpill, BatchesNeighbours) {
    std::string defs = "block 0\n";
    std::string uses;
    for (int i = 0; i < 32; ++i) {
        defs += fmt::format("%{}:v = mix\n", i);
        uses += fmt::format("store %{}:v\n", i);
    }
    Program program = prepared(rdna_like(), defs + uses);
    const Allocation result = allocate_checked(program, vgpr_budget(16));
    const auto count = [&](uint16_t opcode) {
        return std::count_if(program.order.begin(), program.order.end(),
                             [&](InstrId id) { return program.instrs[id].opcode == opcode; });
    };
    EXPECT_EQ(result.spills, 16U);
    EXPECT_LE(count(pseudo::Spill), 5);
    EXPECT_LE(count(pseudo::Reload), 5);
    for (const InstrId id : program.order) {
        if (const Instr& instr = program.instrs[id]; instr.opcode == pseudo::Reload) {
            EXPECT_EQ(program.srcs(instr).back().reg - program.srcs(instr)[0].reg + 1, instr.src_count);
        }
    }
}

TEST(MirSpill, NamesTheBankThatCannotFit) {
    Program program = prepared(rdna_like(), "block 0\n %a,%b,%c:v = load\n store %a,%b,%c:v");
    EXPECT_EQ(minimum_budget(program)[vgpr_bank], 3U);
    EXPECT_CONTAINS(error_of([&] { allocate_checked(program, vgpr_budget(2)); }), "more than 2 v registers");
    Program fixed = prepared(rdna_like(), "block 0\n %a:v:fixed=7 = load\n store %a:v");
    EXPECT_CONTAINS(error_of([&] { allocate_checked(fixed, vgpr_budget(4)); }), "8 v registers for its fixed operands");
}

} // namespace
} // namespace tepui::mir::test
