// Each rule of docs/tgsi-internals.md, tripped by a program in TGSI text.
#include <gtest/gtest.h>

#include <cmath>

#include "api/compile.h"
#include "gallium/auxiliary/tgsi/machine.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::gallium {
namespace {

const std::string common_declarations = "DCL TEMP[0..2]\nDCL CONST[0..2]\nIMM FLT32 {0, 1, 0.5, 2}\n";
const std::string vert = "VERT\nDCL IN[0]\nDCL OUT[0], POSITION\nDCL ADDR[0..1]\n" + common_declarations;
const std::string frag =
    "FRAG\nDCL IN[0], GENERIC[0], PERSPECTIVE\nDCL OUT[0], COLOR\nDCL SAMP[0]\n" + common_declarations;
const std::string write_color = "MOV OUT[0], IN[0]\n";

tgsi::Measurement measure_on(const char* chip, const std::string& text) {
    const tgsi::Program program = tgsi::parse(text + "END");
    return measure(program, driver_of(find_backend(chip).chip()).limits(program.stage));
}

std::string verdict(const char* chip, const std::string& text) {
    const std::optional<tgsi::Refusal> refusal = measure_on(chip, text).refusal;
    return refusal ? refusal->message : "fits";
}

// `line` for each number from `first` up to `end`, which stands for each # in it.
std::string numbered(const std::string& line, unsigned end, unsigned first = 0) {
    std::string text;
    for (unsigned i = first; i < end; ++i)
        for (const char c : line)
            text += c == '#' ? std::to_string(i) : std::string(1, c);
    return text;
}

TEST(ChipRules, MissingFeaturesAreNamed) {
    struct Case {
        const char* chips;
        std::string text;
        const char* feature;
    };
    const Case cases[] = {
        {"r300 r500", frag + "SLT OUT[0], IN[0], CONST[0]\n", "SLT instruction"},
        {"r300 r500", frag + "SGE OUT[0], IN[0], CONST[0]\n", "SGE instruction"},
        {"r300 r500", frag + "SEQ OUT[0], IN[0], CONST[0]\n", "SEQ instruction"},
        {"r300 r500", frag + "SNE OUT[0], IN[0], CONST[0]\n", "SNE instruction"},
        {"r300 r500", frag + "POW OUT[0], IN[0], CONST[0]\n", "POW instruction"},
        {"i915 r300", frag + "DDX OUT[0], IN[0]\n", "DDX instruction"},
        {"i915 r300", frag + "SIN OUT[0], IN[0]\n", "SIN instruction"},
        {"i915 r300", frag + "IF IN[0]\nENDIF\n", "IF instruction"},
        {"r300", vert + "CMP OUT[0], IN[0], CONST[0], CONST[0]\n", "CMP instruction"},
        {"r500", vert + "CMP OUT[0], TEMP[0], TEMP[1], TEMP[2]\n", "CMP of three different temporaries"},
        {"r300", vert + "MOV OUT[0], |IN[0]|\n", "absolute-value modifier"},
        {"r300", vert + "MOV_SAT OUT[0], IN[0]\n", "saturate modifier"},
        {"softpipe", vert + "UADD OUT[0], |IN[0]|, IN[0]\n", "absolute-value modifier for integers"},
        {"i915", frag + "TEX TEMP[0], |IN[0]|, SAMP[0], 2D\n", "absolute-value modifier for coordinates"},
        {"i915 r300 r500", frag + "TEX_SAT TEMP[0], IN[0], SAMP[0], 2D\n", "saturate modifier for lookups"},
        {"r300 r500", frag + "TEX TEMP[0], IN[0], SAMP[0], SHADOW2D\n", "SHADOW2D textures"},
        {"i915 r300 r500", frag + "TEX TEMP[0], IN[0], SAMP[0], 2D_ARRAY\n", "2D_ARRAY textures"},
        {"i915 r300 r500", frag + "TEX TEMP[0], IN[0], SAMP[0], 2D, IMM[0].xxx\n", "texel offsets"},
        {"i915 r300 r500", frag + "DCL ADDR[0]\nMOV OUT[0], CONST[ADDR[0].x]\n", "indexed constants"},
        {"r300 r500", vert + "MOV TEMP[ADDR[0].x], IN[0]\n", "indexed temporaries"},
        {"r300 r500", vert + "MOV OUT[0], CONST[ADDR[0].x-1]\n", "negative offsets from an address"},
        {"r300 r500", vert + "MOV OUT[0], CONST[ADDR[1].x]\n", "second address register"},
        {"r300 r500", vert + "DCL SV[0], VERTEXID\nMOV OUT[0], SV[0]\n", "system values"},
        {"i915 r300 r500", frag + "DCL CONST[1][0]\nMOV OUT[0], CONST[1][0]\n", "uniform buffers"},
        {"i915", vert + "DCL CONST[1][0]\n", "buffers or images"},
        {"i915 r300 r500", vert + "DCL SAMP[0]\n", "samplers"},
        {"i915 r300", frag + "DCL IN[1], FACE, CONSTANT\n", "gl_FrontFacing"},
        {"i915 r300 r500", frag + "DCL IN[1], GENERIC[1], CONSTANT\n", "flat inputs"},
        {"i915 r300 r500", frag + "DCL IN[1], GENERIC[1], LINEAR\n", "noperspective inputs"},
        {"i915 r300 r500", frag + "DCL IN[1], GENERIC[32], PERSPECTIVE\n", "varyings past location 31"},
        {"i915 r300 r500", frag + "DCL IN[1], COLOR[2], PERSPECTIVE\n", "third colour input"},
        {"i915", frag + "DCL IN[1], COLOR[1], PERSPECTIVE\nMOV OUT[0], IN[1]\n", "alpha in the second colour"},
        {"i915 r300 r500", frag + "DCL IN[1], PRIM_ID, CONSTANT\n", "PRIM_ID input"},
        {"i915 r300 r500", frag + "DCL OUT[1], SAMPLEMASK\n", "SAMPLEMASK output"},
        {"r300 r500", vert + "DCL OUT[1], CLIPDIST[0]\n", "clip or cull distances"},
        {"r300 r500", vert + "DCL OUT[1], LAYER\n", "LAYER output"},
        {"i915 r300 r500", frag + "PROPERTY FS_COORD_ORIGIN LOWER_LEFT\n", "lower-left origin"},
        {"i915 r300 r500", frag + "PROPERTY FS_COORD_PIXEL_CENTER INTEGER\n", "integer pixel centres"},
        {"i915 r300 r500", frag + "PROPERTY FS_EARLY_DEPTH_STENCIL 1\n", "early fragment tests"},
    };
    for (const Case& entry : cases) {
        const char* stage = entry.text.starts_with("VERT") ? "vertex" : "fragment";
        for (const std::string_view word : split_words(entry.chips)) {
            const std::string chip(word);
            EXPECT_EQ(verdict(chip.c_str(), entry.text),
                      fmt::format("{} {} shaders have no {}", chip, stage, entry.feature));
        }
    }
    EXPECT_EQ(verdict("r500", vert + "CMP OUT[0], TEMP[0], TEMP[1], TEMP[0].yyyy\n"), "fits");
}

TEST(ChipRules, EachAmountFitsUpToItsLimit) {
    using Text = std::function<std::string(unsigned)>;
    const auto repeated = [](const std::string& start, const char* line, const std::string& end = "") -> Text {
        return [=](unsigned n) { return start + numbered(line, n) + end; };
    };
    const auto nested = [](const std::string& start, const char* open, const char* close) -> Text {
        return [=](unsigned n) { return start + numbered(open, n) + numbered(close, n); };
    };
    const auto declared = [](const std::string& start, const char* line, unsigned first) -> Text {
        return [=](unsigned n) { return start + numbered(line, n, first) + write_color; };
    };
    const char *generic = "DCL IN[#], GENERIC[#], PERSPECTIVE\n", *dot = "DP4 OUT[0], IN[0], IN[0]\n",
               *lookup = "TEX TEMP[0], IN[0], SAMP[0], 2D\n", *dependent = "TEX TEMP[0], TEMP[0], SAMP[0], 2D\n";
    const std::string position = "DCL IN[20], POSITION, LINEAR\n";
    struct Case {
        const char* chips;
        Text text;
        unsigned most; // the largest n that fits
        const char* need; // with one more
    };
    const Case cases[] = {
        {"i915 r300", declared(frag, generic, 1), 8, "9 generic inputs"},
        {"i915 r300", declared(frag + position, generic, 1), 7, "9 generic inputs"},
        {"r500", declared(frag, generic, 1), 10, "11 inputs"},
        {"r500", declared(frag + "DCL IN[20], FACE, CONSTANT\n", generic, 1), 8, "9 generic inputs"},
        {"i915 r300 r500", declared(frag + "DCL IN[20], PCOORD, LINEAR\n", generic, 1), 7, "9 generic inputs"},
        {"r300 r500", declared(vert, "DCL IN[#]\n", 1), 16, "17 inputs"},
        {"r300 r500", declared(vert, "DCL OUT[#], GENERIC[#]\n", 1), 11, "11 outputs"},
        {"i915", declared(frag, "DCL OUT[#], COLOR[#]\n", 1), 1, "2 outputs"},
        {"r300 r500", declared(frag, "DCL OUT[#], COLOR[#]\n", 1), 4, "5 outputs"},
        {"i915", declared(frag, "DCL SAMP[#]\n", 1), 8, "9 samplers"},
        {"r300 r500", declared(frag, "DCL SAMP[#]\n", 1), 16, "17 samplers"},
        {"i915", declared(frag, "DCL TEMP[#]\n", 3), 16, "17 temporaries"},
        {"r300", declared(frag, "DCL TEMP[#]\n", 3), 31, "33 temporaries"},
        {"r500", declared(frag, "DCL TEMP[#]\n", 3), 127, "129 temporaries"},
        {"r300 r500", declared(vert, "DCL TEMP[#]\n", 3), 32, "33 temporaries"},
        {"r500", [](unsigned n) { return vert + numbered("DCL TEMP[#]\n", n, 3) + "IF IN[0]\nENDIF\n"; }, 31,
         "33 temporaries"},
        {"i915 r300", declared(frag, "DCL CONST[#]\n", 3), 31, "33 constants and immediates"},
        {"r300", declared(frag + position, "DCL CONST[#]\n", 3), 29, "33 constants and immediates"},
        {"r500", declared(frag, "DCL CONST[#]\n", 3), 255, "257 constants and immediates"},
        {"r300 r500", declared(vert, "DCL CONST[#]\n", 3), 255, "257 constants and immediates"},
        {"i915 r300", repeated(frag, dot), 64, "65 ALU instructions"},
        {"i915", repeated(frag + "DCL OUT[1], POSITION\n", dot), 63, "65 ALU instructions"},
        {"i915", repeated(frag + lookup, dot), 63, "65 instructions"},
        {"r300", repeated(frag + position, dot), 61, "65 ALU instructions"},
        {"r500", repeated(frag, dot), 512, "513 instructions"},
        {"r300", repeated(vert, dot), 256, "257 instructions"},
        {"r500", repeated(vert, dot), 1024, "1025 instructions"},
        {"r300", repeated(vert, "ADD OUT[0], CONST[0], CONST[1]\n"), 128, "258 instructions"},
        {"i915 r300", repeated(frag, lookup), 32, "33 texture instructions"},
        {"i915 r300", repeated(frag + lookup, dependent), 3, "5 texture indirections"},
        {"i915", repeated(frag, "TEX TEMP[0], IN[0], SAMP[0], 1D\n"), 3, "5 texture indirections"},
        {"r500", nested(frag, "IF IN[0].xxxx\n", "ENDIF\n"), 32, "33 nested branches"},
        {"r500", nested(vert, "BGNLOOP\n", "BRK\nENDLOOP\n"), 4, "5 nested loops"},
        {"r500", repeated(vert, "BGNLOOP\nBRK\nENDLOOP\n"), 16, "17 loops"},
    };
    for (const Case& entry : cases) {
        for (const std::string_view word : split_words(entry.chips)) {
            const std::string chip(word), refusal = verdict(chip.c_str(), entry.text(entry.most + 1));
            EXPECT_EQ(verdict(chip.c_str(), entry.text(entry.most)), "fits") << entry.need;
            EXPECT_NE(refusal.find(fmt::format("needs {}, and {} has", entry.need, chip)), std::string::npos)
                << chip << ", " << entry.need << ": " << refusal;
        }
    }
}

TEST(ChipRules, I915WritesEveryColourToItsOneTarget) {
    EXPECT_EQ(verdict("i915", "FRAG\nDCL IN[0], GENERIC[0]\nDCL OUT[0], COLOR[1]\n" + write_color),
              "the fragment shader needs 2 outputs, and i915 has 1");
}

TEST(ChipRules, I915HasThreeScratchRegisters) {
    EXPECT_EQ(verdict("i915", frag + "LRP OUT[0], |IN[0]|, |TEMP[0]|, TEMP[1]\n"), "fits");
    EXPECT_EQ(verdict("i915", frag + "LRP OUT[0], |IN[0]|, |TEMP[0]|, |TEMP[1]|\n"),
              "the fragment shader needs 4 scratch registers, and i915 has 3");
}

TEST(ChipRules, I915CopiesConstantsForEachStepOfAnExpansion) {
    EXPECT_EQ(measure_on("i915", frag + "LRP OUT[0], CONST[0], CONST[1], CONST[2]\n").usage.alu, 5U);
    EXPECT_EQ(measure_on("i915", frag + "SEQ OUT[0], CONST[0], CONST[1]\n").usage.alu, 5U);
    EXPECT_EQ(measure_on("i915", frag + "SEQ OUT[0], CONST[0], IMM[0].xxxx\n").usage.alu, 2U);
}

TEST(ChipRules, I915sOptimiserIsKeptFromWrongMerges) {
    const tgsi::Limits& limits = i915_driver().limits(Stage::Fragment);
    for (const char* body : {
             "ADD TEMP[0], IN[0], IN[0]\nMOV OUT[0], TEMP[0]\nKILL_IF TEMP[0]\n",
             "DP3 OUT[0].x, IN[0], CONST[0]\nMOV OUT[0].w, IN[0]\n",
             "MUL OUT[0].xyz, -CONST[0], IN[0]\nMOV OUT[0].w, IN[0]\n",
             "MOV_SAT TEMP[0].xy, IN[0]\nTEX TEMP[1], TEMP[0], SAMP[0], 2D\n",
             "MOV TEMP[0].x, IN[0]\nTEX TEMP[1], TEMP[0], SAMP[0], 2D\n",
             ("MOV TEMP[0].x, IN[0].xxxx\nMOV TEMP[0].y, IN[0].yyyy\nTEX TEMP[1], TEMP[0], SAMP[0], 2D\n"
              "MOV OUT[0].x, TEMP[0]\n"),
         }) {
        EXPECT_EQ(verdict("i915", frag + body), "i915's driver would wrongly merge this instruction and the next")
            << body;
        tgsi::Program program = tgsi::parse(frag + body + "END");
        limits.work_around(program);
        EXPECT_FALSE(measure(program, limits).refusal) << body;
    }
    EXPECT_EQ(verdict("i915", frag + "MUL OUT[0].xyz, CONST[0], IN[0]\nMOV OUT[0].w, IN[0]\n"), "fits");
    EXPECT_EQ(measure_on("i915", frag + "TEX TEMP[0], IN[0], SAMP[0], 2D\nMOV OUT[0], TEMP[0]\n").usage.indirections,
              2U);
    EXPECT_EQ(verdict("i915", frag), "i915 takes no empty fragment shader");
}

TEST(ChipRules, R500ReadsAConditionFromZUnlessItIsX) {
    EXPECT_EQ(verdict("r500", frag + "IF IN[0].yxxx\nENDIF\n"),
              "r500 would read this condition from the wrong channel");
    EXPECT_EQ(verdict("r500", frag + "IF IN[0].yyyy\nENDIF\n"), "fits");
}

TEST(ChipRules, TheTextIsInOrder) {
    EXPECT_THROW(tgsi::parse(frag + "DCL TEMP[2]\nEND"), Error);
    EXPECT_THROW(tgsi::parse(frag + write_color + "DCL TEMP[3]\nEND"), Error);
    EXPECT_THROW(tgsi::parse(frag + "END\nEND"), Error);
}

// OUT[0].x of one invocation.
float run_on(const char* chip, const std::string& text, float input) {
    tgsi::Program program = tgsi::parse(text + "END");
    const tgsi::Limits& limits = driver_of(find_backend(chip).chip()).limits(program.stage);
    const tgsi::Executable executable(std::move(program), limits);
    runtime::Counters counters;
    const tgsi::Bindings bindings{nullptr, &counters};
    tgsi::Host host;
    tgsi::Machine machine(executable, bindings, host);
    machine.channel(tgsi::File::Input, 0, 0).words[0] = as_bits(input);
    machine.start(1);
    machine.run();
    return as_float(machine.channel(tgsi::File::Output, 0, 0).words[0]);
}

TEST(ChipRules, R500TakesAnglesWithinOnePeriod) {
    const std::string sine = "SIN OUT[0].x, IN[0].xxxx\n";
    EXPECT_NEAR(run_on("r500", frag + sine, 0.25F), 1, 1e-6);
    EXPECT_THROW(run_on("r500", frag + sine, 2), Error);
    EXPECT_NEAR(run_on("r500", vert + sine, 3), 0.14112, 1e-5);
    EXPECT_THROW(run_on("r500", vert + sine, 4), Error);
}

TEST(ChipRules, R500CountsALoopsTurns) {
    const std::string loop = "MOV TEMP[0].x, IN[0]\nBGNLOOP\nADD TEMP[0].x, TEMP[0], -IMM[0].yyyy\n"
                             "IF TEMP[0].xxxx\nELSE\nBRK\nENDIF\nENDLOOP\nMOV OUT[0].x, IMM[0].wwww\n";
    EXPECT_EQ(run_on("r500", vert + loop, 128), 2);
    EXPECT_THROW(run_on("r500", vert + loop, 129), Error);
    EXPECT_EQ(run_on("r500", frag + loop, 255), 2);
    EXPECT_THROW(run_on("r500", frag + loop, 256), Error);
}

TEST(ChipRules, R300VertexProductsWithZeroAreZero) {
    const std::string product = vert + "MAD OUT[0].x, IN[0], IMM[0].xxxx, IMM[0].wwww\n";
    EXPECT_EQ(run_on("r300", product, INFINITY), 2);
    EXPECT_TRUE(std::isnan(run_on("softpipe", product, INFINITY)));
}

} // namespace
} // namespace tepui::gallium
