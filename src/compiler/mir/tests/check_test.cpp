// The checker must catch what it is there for: every corruption that changes what a program computes.
#include <random>

#include <gtest/gtest.h>

#include "compiler/mir/allocation/assign.h"
#include "compiler/mir/allocation/check.h"
#include "compiler/mir/tests/fixture.h"
#include "compiler/mir/tests/generator.h"
#include "util/text.h"

namespace tepui::mir::test {
namespace {

// A program with registers assigned, as the checker sees it.
struct Assigned {
    Assigned(const Machine& machine, std::string_view text) : Assigned(prepared(machine, text)) {}
    explicit Assigned(const Program& program) : before(program), after(before) {
        result.budget = before.target->largest_budget();
        EXPECT_EQ(assign_registers(after, {}, result), no_bank);
        result.used = result.budget;
        EXPECT_EQ(complaint(), "");
    }

    // Moves a value to another register wherever it appears.
    void put(uint32_t value, uint32_t reg) {
        for (Operand& operand : after.operands)
            if (operand.is_register() && after.value_at(operand, 0) == value)
                operand.reg = Register(reg);
    }
    void drop(uint16_t opcode) {
        Edits edits;
        edits.remove(uint32_t(std::find_if(after.order.begin(), after.order.end(),
                                           [&](InstrId id) { return after.instrs[id].opcode == opcode; }) -
                              after.order.begin()));
        edits.apply(after);
    }
    void insert(BlockId block, uint32_t position, uint16_t opcode, ClassId type) {
        const Operand operands[] = {Operand::physical(type, Register(20)), Operand::physical(type, Register(21))};
        Edits edits;
        edits.insert(block, position, add_inserted(after, opcode, {operands, 1}, {operands + 1, 1}, 0));
        edits.apply(after);
    }
    std::string complaint() const {
        return error_of([&] { check_allocation(before, after, {}, result); });
    }

    Program before;
    Program after;
    Allocation result;
};

constexpr const char* stale = "does not hold its source";

TEST(MirCheck, CatchesTwoLiveValuesInOneRegister) {
    Assigned program(rdna_like(), "block 0\n %0:v = mix\n %1:v = mix\n store %0:v %1:v");
    program.put(1, 0);
    EXPECT_CONTAINS(program.complaint(), stale);
}

// Two values that one instruction reads cannot share a register, wherever that instruction stands.
TEST(MirCheck, CatchesSharedRegistersInGeneratedProgramsOfEachMachine) {
    for (const Machine* machine : {&v3d_like(), &adreno_like(), &rdna_like()}) {
        unsigned corruptions = 0;
        for (uint32_t seed = 0; seed < 40; ++seed) {
            Program program = generate(*machine, seed, {.statements = 30, .live = 6});
            prepare(program);
            const Counts required = measure_pressure(program).required, budget = machine->target.largest_budget();
            if (!std::equal(required.begin(), required.end(), budget.begin(), std::less_equal()))
                continue;
            const Assigned sound(program);
            for (const InstrId id : program.order) {
                const Instr& instr = sound.after.instrs[id];
                const auto srcs = sound.after.srcs(instr);
                const auto is_single = [](const Operand& src) { return src.count == 1 && !src.is_undefined(); };
                if (instr.opcode != Mix || srcs.size() < 2 || !is_single(srcs[0]) || !is_single(srcs[1]) ||
                    srcs[0].type != srcs[1].type || srcs[0].value == srcs[1].value)
                    continue;
                Assigned corrupt = sound;
                corrupt.put(srcs[0].value, srcs[1].reg);
                EXPECT_NE(corrupt.complaint(), "") << machine->name << " seed " << seed << " instruction " << id;
                ++corruptions;
            }
        }
        EXPECT_GT(corruptions, 20U) << machine->name;
    }
}

TEST(MirCheck, CatchesAValueLostOnTheBackEdge) {
    Assigned program(
        rdna_like(),
        "block 0 logical=1 linear=1\n %0:v = mix\nblock 1 logical=1 linear=1\n store %0:v\n %1:v = mix\n store %1:v");
    program.put(1, 0);
    EXPECT_CONTAINS(program.complaint(), stale);
}

TEST(MirCheck, CatchesAMissingPhiCopy) {
    Assigned program(rdna_like(), "block 0 logical=1 linear=1\n %a:v %b:v = entry\nblock 1 logical=1 linear=1\n"
                                  "%x:v = phi %a:v %y:v\n %y:v = phi %b:v %x:v\n store %x:v");
    program.drop(pseudo::Swap);
    EXPECT_CONTAINS(program.complaint(), stale);
}

TEST(MirCheck, TellsLinearFromLogicalEdges) {
    for (const char* type : {"v", "s"}) {
        Assigned program(rdna_like(), fmt::format("block 0 logical=1,2 linear=1\n %0:{} = mix\n"
                                                  "block 1 logical=3 linear=2\n %1:{} = mix:effects\n"
                                                  "block 2 logical=3 linear=3\n store %0:{}\nblock 3",
                                                  type, type, type));
        program.put(1, 0);
        EXPECT_EQ(program.complaint().empty(), type[0] == 'v');
    }
}

TEST(MirCheck, CatchesHalfOfAPair) {
    Assigned aliased(adreno_like(), "block 0\n %0:full = mix\n %1:half = mix\n store %0:full %1:half");
    aliased.put(0, 6);
    aliased.put(1, 7);
    EXPECT_CONTAINS(aliased.complaint(), stale);
}

TEST(MirCheck, CatchesBrokenConstraints) {
    const struct {
        const char* line;
        uint32_t reg;
        const char* complaint;
    } cases[] = {
        {"%1:s:tied=0 = mix:effects %0:s", 9, "tied to"},
        {"%1:s:early = mix:effects %0:s", 0, "must not share"},
        {"%1:s = mix:effects %0:s:late", 0, "must not share"},
        {"%1:s:fixed=4 = mix:effects", 5, "fixed operand"},
        {"%1,%2:s = mix:effects", 3, "misaligned"},
        {"%1:s = mix:effects", 104, "outside its registers"},
    };
    for (const auto& entry : cases) {
        Assigned program(rdna_like(), std::string("block 0\n %0:s:fixed=0 = entry\n") + entry.line);
        program.put(1, entry.reg);
        EXPECT_CONTAINS(program.complaint(), entry.complaint);
    }
}

TEST(MirCheck, CatchesCodeInTheWrongPlace) {
    const Assigned sound(rdna_like(), "block 0 linear=1\n store\n store:nospill\n test:terminator\nmask 1");
    const auto complaint = [&](uint32_t block, uint32_t position, uint16_t opcode) {
        Assigned program = sound;
        program.insert(BlockId(block), position, opcode, 0);
        return program.complaint();
    };
    EXPECT_EQ(complaint(0, 2, pseudo::Copy), "");
    EXPECT_CONTAINS(complaint(0, 2, pseudo::Spill), "no-spill region");
    EXPECT_CONTAINS(complaint(0, 4, pseudo::Copy), "follows the terminator");
    EXPECT_CONTAINS(complaint(1, 4, pseudo::Copy), "per-lane register");
    EXPECT_CONTAINS(complaint(0, 1, Mix), "not an instruction of the original");
    Assigned shortened = sound;
    shortened.drop(TestLanes);
    EXPECT_CONTAINS(shortened.complaint(), "is missing");
}

// Singles may only lie in the low half, also on their way.
TEST(MirParallelCopy, MakesAnyMixOfMovesAtOnce) {
    constexpr uint32_t unit_count = 16;
    std::mt19937 random(1);
    CopySequencer sequencer(adreno_like().target);
    for (int round = 0; round < 5000; ++round) {
        std::vector<Move> moves;
        uint32_t read = 0;
        uint32_t written = 0;
        for (int tries = 0; tries < 40; ++tries) {
            const uint32_t size = 1 + random() % 2;
            const auto pick = [&] { return Register(random() % (unit_count / 2) * size); };
            Move move{pick(), pick(), ClassId(size == 1 ? 1 : 0)};
            const uint32_t mask = size == 1 ? 1 : 3;
            const bool again = std::any_of(moves.begin(), moves.end(),
                                           [&](const Move& m) { return m.from == move.from && m.type == move.type; });
            if ((written >> move.to & mask) != 0 || ((read >> move.from & mask) != 0 && !(again && random() % 8 == 0)))
                continue;
            read |= mask << move.from;
            written |= mask << move.to;
            moves.push_back(move);
        }
        PoolVector<Move> sequence;
        sequencer.run(
            moves,
            [&](ClassId type) -> Register { return type == 0 && round % 2 == 0 ? Register(unit_count) : no_register; },
            sequence);
        std::array<uint32_t, unit_count + 2> file{};
        for (uint32_t reg = 0; reg < file.size(); ++reg)
            file[reg] = reg;
        for (const Move& step : sequence) {
            ASSERT_TRUE(step.type == 0 || std::max(step.to, step.from) < unit_count / 2) << round;
            for (uint32_t unit = 0; unit < (step.type == 0 ? 2 : 1); ++unit)
                file[step.from + unit] = step.swap ? std::exchange(file[step.to + unit], file[step.from + unit])
                                                   : file[step.to + unit] = file[step.from + unit];
        }
        for (const Move& move : moves)
            for (uint32_t unit = 0; unit < (move.type == 0 ? 2 : 1); ++unit)
                ASSERT_EQ(file[move.to + unit], move.from + unit) << round;
    }
}

} // namespace
} // namespace tepui::mir::test
