// Generated programs go through the whole pipeline with the checker on, and must then compute what they did before.
#include <cstdlib>

#include <gtest/gtest.h>

#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/form/text.h"
#include "compiler/mir/passes.h"
#include "compiler/mir/tests/fixture.h"
#include "compiler/mir/tests/generator.h"
#include "compiler/mir/tests/interpreter.h"
#include "util/error.h"

namespace tepui::mir::test {
namespace {

enum class Mode { Roomy, Exact, Small, Pessimistic, Tight, SpillAll };

// MIR_SEEDS=20000 makes it a long run.
uint32_t seed_count() {
    const char* count = std::getenv("MIR_SEEDS");
    return count != nullptr ? uint32_t(std::strtoul(count, nullptr, 10)) : 30;
}

AllocateOptions options_for(const Machine& machine, Mode mode, const Program& program, uint32_t seed) {
    AllocateOptions options;
    options.check = true;
    options.skip_optimistic = mode == Mode::Pessimistic || (mode == Mode::Tight && seed % 2 == 0);
    options.tight_registers = mode == Mode::Tight;
    options.spill_all = mode == Mode::SpillAll;
    const bool exact = mode == Mode::Exact || (mode == Mode::Pessimistic && seed % 2 == 0);
    const Counts minimum = minimum_budget(program);
    const Counts required = measure_pressure(program).required;
    for (size_t bank = 0; bank < machine.target.banks.size() && (exact || mode == Mode::Small); ++bank) {
        // With room for the VGPRs that hold spilled SGPRs.
        const bool scarce = machine.target.banks[bank].size <= 4;
        const uint32_t least = scarce ? 1 : minimum[bank] + (machine.target.banks[bank].size == 256 ? 3 : 0);
        options.budget[bank] = std::max(least, exact ? required[bank] : machine.small_budget[bank]);
    }
    return options;
}

struct Totals : Allocation {
    uint32_t rematerialized = 0;
};

Totals run_seeds(const Machine& machine, Mode mode) {
    Totals total;
    for (uint32_t seed = 0; seed < seed_count(); ++seed) {
        Program program = generate(machine, seed, {10 + seed % 15 * 12, 6 + seed % 7 * 8, seed % 5});
        const Lanes expected = run_on_values(program);
        try {
            validate(program);
            prepare(program);
            const AllocateOptions options = options_for(machine, mode, program, seed);
            if (seed % 3 != 0)
                schedule(program, TestModel(), options.budget);
            const Allocation result = allocate(program, options);
            if (seed % 4 != 0)
                schedule_allocated(program, TestModel());
            if (run_on_registers(program) != expected)
                fail(ErrorKind::Internal, "the output differs");
            total.spills += result.spills;
            total.fills += result.fills;
            for (const InstrId id : program.order)
                if (program.instrs[id].has(Instr::Inserted) && !program.instrs[id].is_pseudo())
                    ++total.rematerialized;
            total.moves += result.moves;
            total.pessimistic += result.pessimistic;
        } catch (const Error& error) {
            ADD_FAILURE() << "seed " << seed << ": " << error.what() << "\n" << print(program, test_opcode_text);
            break;
        }
    }
    testing::Test::RecordProperty("spills", int(total.spills));
    testing::Test::RecordProperty("fills", int(total.fills));
    testing::Test::RecordProperty("moves", int(total.moves));
    return total;
}

class Generated : public testing::TestWithParam<const Machine*> {};

TEST_P(Generated, WithAllRegisters) {
    EXPECT_GT(run_seeds(*GetParam(), Mode::Roomy).moves, 0U);
}

TEST_P(Generated, WithNoRegisterToSpare) {
    const Totals total = run_seeds(*GetParam(), Mode::Exact);
    // Without tuples, a free register is always as good as any other.
    EXPECT_GT(GetParam()->kinds[0].widest_tuple > 1 ? total.pessimistic : total.moves, 0U);
}

TEST_P(Generated, WithASmallBudget) {
    const Totals total = run_seeds(*GetParam(), Mode::Small);
    EXPECT_GT(total.spills, 0U);
    EXPECT_GT(total.rematerialized, 0U);
}

TEST_P(Generated, OnThePessimisticPath) {
    EXPECT_GT(run_seeds(*GetParam(), Mode::Pessimistic).pessimistic, 30 * seed_count());
}

TEST_P(Generated, WithTightRegisters) {
    EXPECT_GT(run_seeds(*GetParam(), Mode::Tight).spills, seed_count());
}

TEST_P(Generated, WithEverythingSpilled) {
    EXPECT_GT(run_seeds(*GetParam(), Mode::SpillAll).fills, 50 * seed_count());
}

// Values that only pass through the inner levels are left out of their live sets, and must still come out right.
TEST_P(Generated, InADeepNest) {
    for (uint32_t seed = 0; seed < 1 + seed_count() / 15; ++seed) {
        Program program = generate(*GetParam(), seed, {500, 8, 0, 110 + seed % 3 * 20});
        const Lanes expected = run_on_values(program);
        prepare(program);
        ASSERT_TRUE(may_omit_live_through(program));
        schedule(program, TestModel(), {});
        allocate(program, {.check = true, .tight_registers = seed % 4 == 3});
        ASSERT_EQ(run_on_registers(program), expected) << "seed " << seed;
    }
}

// The same for values that wait through a long row of ifs and loops.
TEST_P(Generated, InALongRow) {
    for (uint32_t seed = 0; seed < 1 + seed_count() / 60; ++seed) {
        Program program = generate(*GetParam(), seed, {1500, 280, 1 + seed % 3});
        const Lanes expected = run_on_values(program);
        prepare(program);
        ASSERT_TRUE(may_omit_live_through(program));
        schedule(program, TestModel(), {});
        allocate(program, {.check = true});
        ASSERT_EQ(run_on_registers(program), expected) << "seed " << seed;
    }
}

TEST(MirLiveness, GrowsLinearlyWithNesting) {
    const auto size = [](unsigned levels) {
        Program program = generate(v3d_like(), 1, {0, 8, 0, levels});
        prepare(program);
        return program.live.size();
    };
    EXPECT_LT(size(600), 5 * size(150));
}

INSTANTIATE_TEST_SUITE_P(Mir, Generated, testing::Values(&v3d_like(), &adreno_like(), &rdna_like()),
                         [](const testing::TestParamInfo<const Machine*>& machine) { return machine.param->name; });

} // namespace
} // namespace tepui::mir::test
