#include <gtest/gtest.h>

#include "gallium/auxiliary/tgsi/machine.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"
#include "util/bits.h"

namespace tepui::tgsi {
namespace {

std::string parse_error(const std::string& text) {
    try {
        parse(text);
    } catch (const Error& error) {
        return std::to_string(error.place().line) + ": " + error.what();
    }
    return "none";
}

TEST(TgsiText, PrintsWhatItReads) {
    const std::string text =
        "FRAG\nPROPERTY FS_COORD_ORIGIN LOWER_LEFT\nDCL IN[0].xy, GENERIC[3], PERSPECTIVE\n"
        "DCL OUT[0], COLOR\nDCL CONST[1][0..7]\nDCL TEMP[0..3], ARRAY(1)\nDCL ADDR[0]\nDCL SAMP[0]\n"
        "IMM[0] UINT32 {1, 2, 3, 4294967295}\n"
        "  0: UIF IMM[0].xxxx :2\n"
        "  1:   MAD_SAT TEMP[ADDR[0].x+1](1).xz, -|IN[0].yxyx|, CONST[1][ADDR[0].x-2], TEMP[3]\n"
        "  2: ENDIF\n  3: TXB OUT[0], TEMP[1], SAMP[0], 2D, IMM[0].xyx\n  4: END\n";
    EXPECT_EQ(print(parse(text)), text);
}

TEST(TgsiText, HasASecondIndexForTheVerticesOfAPatch) {
    const std::string start = "TESS_CTRL\nDCL IN[][0], GENERIC[0]\nDCL OUT[][0], GENERIC[0]\nDCL OUT[1], PATCH[0]\n";
    const std::string text = start + "  0: MOV OUT[2][0], IN[1][0]\n  1: MOV OUT[1], OUT[2][0]\n  2: END\n";
    EXPECT_EQ(print(parse(text)), text);
    EXPECT_EQ(parse_error(start + "MOV OUT[0][1], IN[1][0]\nEND"), "5: wrong number of indices");
    EXPECT_EQ(parse_error(start + "DCL OUT[2], GENERIC[1]\nEND"), "5: wrong number of indices");
}

TEST(TgsiText, KeepsTheStreamsOfAnOutput) {
    const std::string text = "GEOM\nDCL OUT[0], GENERIC[0], STREAM(0, 1, 1, 3)\n  0: END\n";
    EXPECT_EQ(print(parse(text)), text);
}

TEST(TgsiText, ReadsTextAsPeopleTypeIt) {
    EXPECT_EQ(print(parse("\xef\xbb\xbfvert\r\n\r\ndcl out[0] , position\r\nimm flt32 { 1.0, -2, 0x3f000000, 1e1 }\r\n"
                          "\tmov out[0],imm[0] \r\nend")),
              "VERT\nDCL OUT[0], POSITION\nIMM[0] UINT32 {1065353216, 3221225472, 1056964608, 1092616192}\n"
              "  0: MOV OUT[0], IMM[0]\n  1: END\n");
}

TEST(TgsiText, NamesTheWrongLine) {
    const std::string start = "VERT\nDCL IN[0]\nDCL TEMP[0]\n";
    EXPECT_EQ(parse_error(start + "MOV TEMP[1], IN[0]\nEND"), "4: this register is not declared");
    EXPECT_EQ(parse_error(start + "MOV IN[0], TEMP[0]\nEND"), "4: this register cannot be written");
    EXPECT_EQ(parse_error(start + "MOV TEMP[0], IN[0].x\nEND"), "4: wrong number of letters in the swizzle");
    EXPECT_EQ(parse_error(start + "FOO TEMP[0]\nEND"), "4: unknown or unsupported opcode 'FOO'");
    EXPECT_EQ(parse_error(start + "IF IN[0]\nEND"), "4: IF is never closed");
    EXPECT_EQ(parse_error(start + "BRK\nEND"), "4: BRK is outside any loop");
    EXPECT_EQ(parse_error(start + "DCL TEMP[1..99999]\nEND"), "4: expected a number from 0 to 32767");
    EXPECT_EQ(parse_error(start), "4: the shader does not finish with END");
}

// Runs four lanes with IN[0].x = 0, 1, 2, 3, and returns OUT[0].x of each.
std::vector<uint32_t> run_lanes(const std::string& body) {
    const Executable executable(
        parse("VERT\nDCL IN[0]\nDCL OUT[0]\nDCL TEMP[0..1]\nIMM UINT32 {0, 1, 2, 10}\n" + body + "END"),
        gallium::softpipe_driver().limits(Stage::Vertex));
    runtime::Counters counters;
    counters.step_limit = 1000;
    const Bindings bindings{nullptr, &counters};
    Host host;
    Machine machine(executable, bindings, host);
    machine.channel(File::Input, 0, 0).words = {0, 1, 2, 3};
    machine.start(4);
    EXPECT_TRUE(machine.run());
    const uint32_t* words = machine.channel(File::Output, 0, 0).words.data();
    return {words, words + 4};
}

TEST(TgsiMachine, ComputesOnPairsOfChannels) {
    // The carry of x * (2^32 - 1) + 10 reaches the high word.
    EXPECT_EQ(run_lanes("MOV TEMP[0], IMM[0].xxxx\nMOV TEMP[0].x, IN[0]\nNOT TEMP[0].z, IMM[0].xxxx\n"
                        "U64MUL TEMP[1].xy, TEMP[0], TEMP[0].zwzw\nU64ADD TEMP[1].xy, TEMP[1], IMM[0].wxxx\n"
                        "MOV OUT[0].x, TEMP[1].yyyy\n"),
              (std::vector<uint32_t>{0, 1, 2, 3}));
    EXPECT_EQ(run_lanes("U2D TEMP[0].xy, IN[0]\nDMAD TEMP[0].xy, TEMP[0], TEMP[0], TEMP[0]\nD2U OUT[0].x, TEMP[0]\n"),
              (std::vector<uint32_t>{0, 2, 6, 12}));
}

TEST(TgsiMachine, LanesLeaveALoopInTheirOwnTurns) {
    EXPECT_EQ(
        run_lanes("MOV TEMP[0], IMM[0].xxxx\nBGNLOOP\nUSEQ TEMP[1].x, TEMP[0], IN[0]\nUIF TEMP[1]\nBRK\nENDIF\n"
                  "UADD TEMP[0].x, TEMP[0], IMM[0].yyyy\nUSEQ TEMP[1].x, TEMP[0], IMM[0].zzzz\nUIF TEMP[1]\nCONT\n"
                  "ELSE\nUADD TEMP[0].y, TEMP[0], IMM[0].wwww\nENDIF\nENDLOOP\nMOV OUT[0].x, TEMP[0].yyyy\n"),
        (std::vector<uint32_t>{0, 10, 10, 20}));
}

TEST(TgsiMachine, ReadsAllSourcesBeforeItWrites) {
    EXPECT_EQ(run_lanes("MOV TEMP[0], IMM[0]\nMOV TEMP[0], TEMP[0].wzyx\nMOV OUT[0].x, TEMP[0].zzzz\n"),
              (std::vector<uint32_t>{1, 1, 1, 1}));
}

TEST(TgsiMachine, IsStrict) {
    EXPECT_THROW(run_lanes("UIF IN[0]\nMOV TEMP[0], IMM[0]\nENDIF\nNOT TEMP[1], TEMP[0]\nUIF TEMP[1]\nENDIF\n"), Error);
    EXPECT_THROW(run_lanes("BGNLOOP\nENDLOOP\n"), Error);
}

Measurement measure_fragment(const Driver& driver, const std::string& body) {
    return measure(
        parse("FRAG\nDCL IN[0], GENERIC[0]\nDCL OUT[0], COLOR\nDCL TEMP[0..1]\nDCL SAMP[0]\nDCL CONST[0..1]\n" + body +
              "END"),
        driver.limits(Stage::Fragment));
}

TEST(TgsiLimits, CountAsI915Does) {
    const auto usage = [](const char* body) {
        const Usage counted = measure_fragment(gallium::i915_driver(), body).usage;
        return std::array{counted.alu, counted.lookups, counted.indirections};
    };
    EXPECT_EQ(usage("TXP TEMP[0], IN[0], SAMP[0], 2D\n"), (std::array{0U, 1U, 1U}));
    EXPECT_EQ(usage("TEX TEMP[0], IN[0].zwzw, SAMP[0], 2D\n"), (std::array{1U, 1U, 2U}));
    EXPECT_EQ(usage("TEX TEMP[0].x, IN[0].xyxx, SAMP[0], 2D\n"), (std::array{1U, 1U, 1U}));
    EXPECT_EQ(usage("TEX OUT[0], IN[0], SAMP[0], 2D\n"), (std::array{0U, 1U, 2U}));
    EXPECT_EQ(usage("ADD TEMP[0], CONST[0], CONST[1]\nKILL_IF TEMP[0]\n"), (std::array{2U, 1U, 2U}));
}

TEST(TgsiLimits, RefusalsNameTheLimitTheNeedAndTheLine) {
    std::string chain = "TEX TEMP[0], IN[0], SAMP[0], 2D\n";
    for (unsigned i = 0; i < 5; ++i)
        chain += "TEX TEMP[0], TEMP[0], SAMP[0], 2D\n";
    const Refusal refusal = measure_fragment(gallium::r300_driver(), chain).refusal.value_or(Refusal{});
    EXPECT_EQ(refusal.message, "the fragment shader needs 6 texture indirections, and r300 has 4");
    EXPECT_EQ(refusal.line.line(), 11U);
    EXPECT_FALSE(measure_fragment(gallium::r500_driver(), chain).refusal);
    EXPECT_EQ(measure_fragment(gallium::r500_driver(), "NOT TEMP[0], IN[0]\n").refusal.value_or(Refusal{}).message,
              "r500 fragment shaders have no NOT instruction");
    EXPECT_THROW(Executable(parse("FRAG\nDCL TEMP[16]\nEND"), gallium::i915_driver().limits(Stage::Fragment)), Error);
}

} // namespace
} // namespace tepui::tgsi
