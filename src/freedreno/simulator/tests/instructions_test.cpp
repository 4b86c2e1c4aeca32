// The results of single instructions, and what a wave does on a simulated device that it does not under `tepui run`.
#include <cmath>
#include <thread>

#include <gtest/gtest.h>

#include "freedreno/simulator/tests/bench.h"
#include "util/text.h"

namespace tepui::adreno {
namespace {

using Words = std::vector<uint32_t>;

void as_on_device(ShaderState& shader) {
    shader.forgiving = true;
}

// The sources are in r2.x and r2.y, whose low halves are hr4.x and hr4.z. The result is in r1.x or its low half, hr2.x.
uint32_t result_of(const std::string& operation, uint32_t a, uint32_t b = 0) {
    const std::string text =
        fmt::format("mov.u32u32 r1.x, 0\n mov.u32u32 r2.x, {}\n mov.u32u32 r2.y, {}\n (rpt5)nop\n {}\n (ss)nop", a, b,
                    operation) +
        store_r1x;
    const Outcome strict = simulate(text), on_device = simulate(text, 4, as_on_device);
    EXPECT_EQ(strict.fault + on_device.fault, "") << operation;
    EXPECT_EQ(strict.words, on_device.words) << operation;
    return strict.words[3];
}

struct Case {
    const char* operation;
    uint32_t a, b, result;
};

void check_cases(std::initializer_list<Case> cases) {
    for (const Case& test : cases)
        EXPECT_EQ(result_of(test.operation, test.a, test.b), test.result) << test.operation << " of " << test.a;
}

TEST(AdrenoInstructions, Integers) {
    check_cases({{"(sat)add.u r1.x, r2.x, r2.y", 0xfffffff0, 0x20, 0xffffffff},
                 {"(sat)sub.u r1.x, r2.x, r2.y", 3, 5, 0},
                 {"(sat)add.s r1.x, r2.x, r2.y", 0x7ffffff0, 0x20, 0x7fffffff},
                 {"(sat)sub.s r1.x, r2.x, r2.y", 0x80000005, 6, 0x80000000},
                 {"(sat)add.u hr2.x, hr4.x, hr4.z", 0xfff0, 0x20, 0xffff},
                 {"(sat)sub.s hr2.x, hr4.x, hr4.z", 0x8005, 6, 0x8000},
                 {"add.u (ei)r1.x, r2.x, r2.y", 0xffffffff, 0xfffffffd, 0xfffffffe},
                 {"add.s (ei)r1.x, r2.x, r2.y", uint32_t(-7), 2, uint32_t(-3)},
                 {"add.s r1.x, hr4.x, hr4.z", 0x7fff, 1, 0xffff8000},
                 {"add.u r1.x, hr4.x, hr4.z", 0xffff, 2, 1},
                 {"shr.b hr2.x, (neg)hr4.x, hr4.z", 0x00ff, 4, 0x0ff0},
                 {"ashr.b hr2.x, hr4.x, hr4.z", 0x8000, 17, 0xc000},
                 {"clz.b hr2.x, hr4.x", 0x0100, 0, 7},
                 {"clz.s r1.x, r2.x", 0xffffffff, 0, 0xffffffff},
                 {"clz.s r1.x, r2.x", 0xfffffff0, 0, 28},
                 {"cbits.b r1.x, hr4.x", 0xf0ff, 0, 12},
                 {"mul.s24 r1.x, r2.x, r2.y", 0x01ffffff, 5, uint32_t(-5)}});
}

TEST(AdrenoInstructions, Conversions) {
    check_cases({{"cov.u32f32 r1.x, r2.x", 0xffffffff, 0, 0x4f7fffff},
                 {"cov.u32f32 (even)r1.x, r2.x", 0xffffffff, 0, 0x4f800000},
                 {"cov.s32f32 (neg_infinity)r1.x, r2.x", uint32_t(-0x1000001), 0, 0xcb800001},
                 {"cov.s32f16 hr2.x, r2.x", 100000, 0, 0x7bff},
                 {"cov.f32f16 (pos_infinity)hr2.x, r2.x", as_bits(1.0001F), 0, 0x3c01},
                 {"cov.f32f16 (even)hr2.x, r2.x", as_bits(65520.0F), 0, 0x7c00},
                 {"cov.f32s32 r1.x, r2.x", as_bits(3e9F), 0, 0x7fffffff},
                 {"cov.f32s32 r1.x, r2.x", as_bits(-3e9F), 0, 0x80000000},
                 {"cov.f32s32 r1.x, r2.x", 0x7fc00000, 0, 0},
                 {"cov.f32s32 (even)r1.x, r2.x", as_bits(-2.5F), 0, uint32_t(-2)},
                 {"cov.f32u32 r1.x, r2.x", as_bits(3e9F), 0, 3000000000},
                 {"cov.f32u32 r1.x, r2.x", as_bits(5e9F), 0, 0xffffffff},
                 {"cov.f32u32 r1.x, r2.x", as_bits(-1.0F), 0, 0},
                 {"cov.f16s16 hr2.x, hr4.x", 0xfc00, 0, 0x8000},
                 {"cov.u8s32 r1.x, hr4.x", 0x0180, 0, 0xffffff80},
                 {"cov.u32u8 hr2.x, r2.x", 0x1234, 0, 0x34}});
}

TEST(AdrenoInstructions, SineAndCosineOfAnyAngle) {
    for (const float angle : {0.0F, 1.0F, -2.5F, 3.14159F, 7.0F, -1000.0F}) {
        EXPECT_NEAR(as_float(result_of("sin r1.x, r2.x", as_bits(angle))), std::sin(angle), 1e-7);
        EXPECT_NEAR(as_float(result_of("cos r1.x, r2.x", as_bits(angle))), std::cos(angle), 1e-7);
    }
}

TEST(AdrenoInstructions, ParallelMovesReadBeforeTheyWrite) {
    EXPECT_EQ(result_of("gat.u32u32 r0.z, r2.x, r2.x, r2.y, r1.x", 5, 6), 6U);
    EXPECT_EQ(result_of("sct.u32u32 r2.y, r1.x, r3.x, r3.y, r2.x", 5, 6), 6U);
}

TEST(AdrenoInstructions, Shuffles) {
    const auto shuffled = [](const std::string& how) { return simulate(how + "\n (ss)nop" + store_r1x, 64).words; };
    EXPECT_EQ(shuffled("shfl.xor.u32 r1.x, r0.x, 5")[9], 12U);
    EXPECT_EQ(shuffled("shfl.up.u32 r1.x, r0.x, 5")[9], 4U);
    EXPECT_EQ(shuffled("shfl.rdown.u32 r1.x, r0.x, 5")[62], 3U);
    EXPECT_EQ(shuffled("shfl.rup.u32 r1.x, r0.x, 5")[2], 61U);
    EXPECT_TRUE(faults_with("shfl.xor.u32 r1.x, r0.x, r0.x\n end", "disagree"));
}

TEST(AdrenoInstructions, ASharedRegisterTakesTheFirstLane) {
    EXPECT_EQ(simulate("cmps.u.ge p0.x, r0.x, 2\n (rpt5)nop\n predt\n mov.u32u32 r49.x, r0.x\n prede\n"
                       "(ss)mov.u32u32 r1.x, r49.x" +
                       store_r1x)
                  .words,
              Words(4, 2));
}

// The uniform buffer is the result buffer, whose word n the lanes first set to n.
TEST(AdrenoInstructions, UniformsReachConstantsAndRegisters) {
    const std::string count = "stib.b.untyped.1d.u32.1.imm r0.x, r0.x, 0\n";
    EXPECT_EQ(simulate(count + "mova1 a1.x, 16\n (rpt5)nop\n ldc.2.k.imm c[a1.x], 1, 0\n (sy)add.u r1.x, c5.y, r0.y" +
                           store_r1x,
                       16)
                  .words[0],
              9U);
    const Words rows = simulate(count + "ldc.offset2.1.imm r1.x, r0.x, 0\n (sy)nop" + store_r1x, 16).words;
    EXPECT_EQ(rows[3], 14U);
    EXPECT_EQ(rows[4], 0U);
}

TEST(AdrenoInstructions, GlobalMemoryByIndex) {
    runtime::Memory memory;
    runtime::Counters counters;
    const uint64_t address = memory.map("high", uint64_t{3} << 32, 64).address();
    ShaderState shader(
        a630_core, encode_program(assemble(
                       "mov.u32u32 r1.x, 0\n mov.u32u32 r1.y, 3\n (rpt5)nop\n stg.a.u32 g[r1.x+r0.x<<3+1<<2], r0.x, 1\n"
                       "ldg.a.u32 r2.x, g[r1.x+(r0.x+3)<<2], 1\n (sy)stg.a.u32 g[r1.x+r0.x<<4<<2], r2.x, 1\n end")));
    run_dispatch(shader, {.local_size = {4, 1, 1}, .local_id_register = 0}, memory, counters);
    EXPECT_EQ(memory.load(address + 28), 3U);
    EXPECT_EQ(memory.load(address + 32), 2U);
}

TEST(AdrenoWave, ADeviceSurvivesWhatAProgramMayDo) {
    for (const char* overrun : {"mova a0.x, 100\n (rpt5)nop\n mov.u32u32 r1.x, r<a0.x + 0>",
                                "ldl.u32 r1.x, l[r0.y+512], 1\n (ss)nop", "ldp.u32 r1.x, p[r0.y+8], 1\n (sy)nop"}) {
        EXPECT_NE(simulate(overrun + store_r1x).fault, "");
        const Outcome outcome = simulate("mov.u32u32 r1.x, 7\n" + (overrun + store_r1x), 4, as_on_device);
        EXPECT_EQ(outcome.fault, "");
        EXPECT_EQ(outcome.words, Words(4, 0));
    }
    EXPECT_EQ(simulate(store_r1x, 4, as_on_device).fault, "");
}

TEST(AdrenoWave, ABrokenRuleIsAFaultOnADeviceToo) {
    const auto fault_of = [](const char* text) {
        return simulate(text, 4,
                        [](ShaderState& shader) {
                            as_on_device(shader);
                            shader.const_vec4s = 4;
                        })
            .fault;
    };
    const std::pair<const char*, const char*> cases[] = {{"rcp r1.x, r0.x\n mov.u32u32 r2.x, r1.x\n end", "(ss)"},
                                                         {"add.u r1.x, c0.x, c0.y\n end", "two constants"},
                                                         {"mov.u32u32 r1.x, c4.x\n end", "outside"},
                                                         {"stc.u32 c[15], r0.x, 2\n end", "outside"},
                                                         {"mov.u32u32 r57.x, 0\n end", "does not exist"},
                                                         {"shps #2\n (ss)shpe\n end", "(sy)"},
                                                         {"shps #1\n end", "shpe"}};
    for (const auto& [text, complaint] : cases)
        EXPECT_NE(fault_of(text).find(complaint), std::string::npos) << text;
}

TEST(AdrenoWave, RunsStoredCodeOfTheFirstRelease) {
    const std::string text = "(sy)(ss)bar.g\n quad_shuffle.vert (u32)(x)r1.x, r0.x\n (sy)nop" + store_r1x;
    EXPECT_NE(simulate(text).fault, "");
    const Outcome stored = simulate(text, 4, [&](ShaderState& shader) {
        shader.program = std::make_shared<Program>(encode_program(assemble(text)), a630_core, Rules::FirstRelease);
    });
    EXPECT_EQ(stored.words, (Words{2, 3, 0, 1})) << stored.fault;
}

TEST(AdrenoWave, ThreadsShareOnePreamble) {
    runtime::Memory memory;
    ShaderState shader(
        a630_core,
        encode_program(assemble(
            "shps #main\n getone #main\n add.u r0.x, c0.x, 1\n (rpt5)nop\n stc.u32 c[0], r0.x, 1\n (sy)(ss)shpe\n"
            "main: (jp)mov.u32u32 r0.x, c0.x\n end")));
    shader.branch_stack = 1;
    std::array<uint32_t, 4> seen{};
    std::vector<std::thread> threads;
    threads.reserve(seen.size());
    for (uint32_t& value : seen)
        threads.emplace_back([&] {
            runtime::Counters counters{.trap_undefined = false};
            Wave wave(memory, counters);
            wave.start(shader, first_lanes(64));
            wave.run();
            Row buffer;
            value = wave.output({0, false, 0}, first_lanes(64), buffer)[63];
        });
    for (std::thread& thread : threads)
        thread.join();
    EXPECT_EQ(seen, (std::array<uint32_t, 4>{1, 1, 1, 1}));
}

// Two quads of two primitives, in which only the first lane of each is alive. r0.x and r0.y are the weights.
class AdrenoQuads : public testing::Test {
protected:
    std::string run(const std::string& text, LaneMask launched = 0xff) {
        shader_.emplace(a630_core, encode_program(assemble(text + "\n (sy)end")));
        wave_.start(*shader_, launched);
        wave_.has_quads = true;
        wave_.alive = 0x11;
        wave_.varyings = {std::span(varyings_).first(1), std::span(varyings_).last(1)};
        const uint32_t one = as_bits(1.0F);
        wave_.set_input({0, false, 0}, std::array{0U, one, 0U, one, 0U, one, 0U, one});
        wave_.set_input({1, false, 0}, std::array{0U, 0U, one, one, 0U, 0U, one, one});
        try {
            wave_.run();
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    float r1x(unsigned lane) {
        Row buffer;
        return as_float(wave_.output({4, false, 0}, LaneMask{1} << lane, buffer)[lane]);
    }

    const std::array<Varying, 2> varyings_ = {Varying{as_bits(1.0F), 2, 4}, Varying{as_bits(10.0F), 20, 40}};
    runtime::Memory memory_;
    runtime::Counters counters_;
    std::optional<ShaderState> shader_;
    Wave wave_{memory_, counters_};
};

TEST_F(AdrenoQuads, EachQuadHasItsOwnVaryings) {
    ASSERT_EQ(run("bary.f r1.x, 0, r0.x"), "");
    EXPECT_EQ(r1x(3), 7);
    EXPECT_EQ(r1x(6), 50);
    ASSERT_EQ(run("ldlv.u32 r1.x, l[0], 1\n (ss)nop"), "");
    EXPECT_EQ(r1x(7), 10);
    ASSERT_EQ(run("bary.f r2.x, 0, r0.x\n (rpt5)nop\n dsy (f32)(x)r1.x, r2.x"), "");
    EXPECT_EQ(r1x(4), 40);
}

TEST_F(AdrenoQuads, ADerivativeNeedsItsHelpers) {
    EXPECT_EQ(run("dsx (f32)(x)r1.x, r0.x\n (eq)nop"), "");
    EXPECT_EQ(run("(eq)nop\n dsx (f32)(x)r1.x, r0.x"), "");
    EXPECT_NE(run("(eq)nop\n add.f r0.x, r0.x, r0.x\n (rpt5)nop\n dsx (f32)(x)r1.x, r0.x").find("(eq)"),
              std::string::npos);
    EXPECT_NE(run("dsx (f32)(x)r1.x, r0.x", 0x11).find("not asked for"), std::string::npos);
}

} // namespace
} // namespace tepui::adreno
