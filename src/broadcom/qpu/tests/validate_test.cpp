#include <gtest/gtest.h>

#include <algorithm>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/text.h"
#include "broadcom/qpu/validate.h"
#include "util/text.h"

namespace tepui::qpu {
namespace {

constexpr Threading one_segment{4, true}, threaded{4, false};

// "INDEX: MESSAGE", or "" for a valid program. Instructions are separated by '|'.
std::string verdict(const Device& device, std::string text, Threading threading) {
    std::replace(text.begin(), text.end(), '|', '\n');
    const auto violation = find_violation(device, decode_program(device, assemble(device, text).words), threading);
    return violation ? fmt::format("{}: {}", violation->index, violation->message) : "";
}

struct RuleCase {
    const Device& device;
    const char* body;
    // How the verdict starts.
    const char* expected;
    Threading threading = one_segment;
};

void expect_verdicts(std::initializer_list<RuleCase> cases, const char* ending) {
    for (const RuleCase& rule : cases) {
        const std::string found = verdict(rule.device, std::string(rule.body) + ending, rule.threading);
        EXPECT_TRUE(*rule.expected ? found.starts_with(rule.expected) : found.empty())
            << rule.device.name << ": " << rule.body << "\n  gave '" << found << "'";
    }
}

TEST(QpuValidator, RulesWithinAndBetweenInstructions) {
    expect_verdicts(
        {
            {v3d42, "or tmud, r0, r0; mov tmua, r1", "0: it uses one peripheral"},
            {v3d42, "recip rf3, r0; mov tmud, r1", "0: it uses two peripherals"},
            {v3d42, "stvpmv r0, r1; ldtmu.r2", ""},
            {v3d42, "or r0, r1, r1; mov r0, r2", "0: it uses one peripheral, one destination"},
            {v3d42, "recip r1, r0", "0: a special function must write"},
            {v3d71, "rsqrt tmud, rf4", "0: a special function must write"},
            {v3d71, "ldvary.rf0", "0: ldvary's destination"},
            {v3d42, "mov tmuau, r0; ldunif", "0: it uses one peripheral, one destination or the uniform"},
            {v3d42, "mov tlbu, r0; ldunifa", "0: it loads from both"},
            {v3d42, "mov tmuc, r0; wrtmuc", "0: it writes the TMU's configuration twice"},
            {v3d71, "mov tlb, rf4; ldtlb.rf5", "0: it both reads and writes"},
            {v3d42, "mov tmud, r0; ldtmu.r1", "0: it uses two peripherals"},
            {v3d71, "mov tmud, rf4; ldtmu.rf5", ""},
            {v3d42, "mov rf32, r0", "0: it uses a register beyond"},
            {v3d42, "mov rf32, r0", "", {2, true}},
            {v3d33, "mov rf16, r0", "0: it uses a register beyond"},
            {v3d42, "nop", "0: v3d42 cannot run 1 threads", {1, true}},
            {v3d42, "ldvary.r0|ldunif", "1: it writes the register that"},
            {v3d42, "ldvary.r0|ldunifrf.r1", ""},
            {v3d71, "ldvary.rf4|mov rf0, rf1", "1: it writes the register that"},
            {v3d42, "mov unifa, r0|nop|nop|ldunifa", "3: a branch or ldunifa"},
            {v3d42, "mov unifa, r0|nop|nop|nop|ldunifa", ""},
            {v3d33, "mov recip, r0|nop|mov r0, r4", "2: it reads r4 before"},
            {v3d33, "mov recip, r0|ldtmu", "1: it writes r4 while"},
            {v3d33, "mov recip, r0|nop|nop|mov r0, r4", ""},
        },
        "|thrsw|nop|nop");
}

TEST(QpuValidator, RulesAroundBranches) {
    expect_verdicts(
        {
            {v3d42, "b.anya out|nop|nop|ldunif|out: nop", "3: it takes a uniform"},
            {v3d42, "b.anya out|nop|b out|nop|nop|nop|out: nop", "2: a branch or thrsw"},
            {v3d42, "b.anya out|nop|nop|mov unifa, r0|nop|nop|nop|out: nop", "3: it takes a uniform or writes unifa"},
            {v3d42, "mov unifa, r0|nop|nop|b out|nop|nop|nop|out: nop", "3: a branch or ldunifa"},
            {v3d42, "b 800|nop|nop|nop", "0: the branch leaves"},
            {v3d42, "b out|nop|nop|ldvary.r0|nop|out: ldunif", "5: it writes the register that"},
            {v3d42, "b out|nop|nop|ldvary.r0|ldunif|out: nop", ""},
            {v3d42, "setmsf -, 0|b.anyap out|nop|nop|nop|out: nop", "1: a branch reads the multisample"},
            {v3d71, "setmsf -, 0|b.anyap out|nop|nop|nop|out: nop", ""},
        },
        "|thrsw|nop|nop");
}

TEST(QpuValidator, RulesForSwitches) {
    expect_verdicts(
        {
            {v3d42, "thrsw|nop|nop|thrsw|thrsw|nop|mov tlb, r0", "", threaded},
            {v3d42, "thrsw|nop|nop", "5: the program has no last switch", threaded},
            {v3d42, "thrsw|thrsw|nop", "1: it marks a last switch"},
            {v3d42, "thrsw|nop|thrsw|nop|nop|thrsw|thrsw|nop", "2: a thrsw stands in the second", threaded},
            {v3d42, "thrsw|thrsw|mov tlb, r0", "2: it writes the tile buffer before", threaded},
            {v3d42, "thrsw|thrsw; ldvary.r0|nop", "1: ldvary stands in a delay slot", threaded},
            {v3d71, "thrsw|thrsw; ldvary.rf4|nop", "", threaded},
            {v3d71, "thrsw|thrsw|recip rf4, rf5", "2: a special function starts", threaded},
            {v3d42, "thrsw|thrsw|mov recip, r0", "2: a special function starts", threaded},
            {v3d71, "thrsw|thrsw|ldvary.rf4", "2: ldvary stands in a delay slot", threaded},
            {v3d42, "mov unifa, r0; thrsw|thrsw|nop", "0: a thread switch comes within", threaded},
            {v3d42, "thrsw|nop|b out|nop|nop|nop|out: thrsw|thrsw|nop", "2: a branch stands in the delay", threaded},
            {v3d42, "ldtlb.r0|thrsw|thrsw|nop", "0: it reads the tile buffer before", threaded},
            {v3d42, "thrsw|thrsw|recip rf4, rf5", "", threaded},
            {v3d42, "b.anya out|nop|nop|nop|thrsw|thrsw|nop|out: nop", "0: the branch crosses the last", threaded},
            {v3d42, "top: thrsw|thrsw|nop|b.anya top|nop|nop|nop", "3: the branch crosses the last", threaded},
        },
        "|thrsw|nop|nop");
}

TEST(QpuValidator, RulesForTheEnd) {
    expect_verdicts(
        {
            {v3d42, "nop", "0: the program has no thrsw"},
            {v3d42, "thrsw|nop", "0: the program ends inside"},
            {v3d42, "thrsw|nop|nop|mov r0, r1", "3: it lies past"},
            {v3d42, "thrsw|mov rf9, r0|nop", "1: it writes the register file"},
            {v3d71, "thrsw|mov rf9, rf8|nop", ""},
            {v3d71, "mov rf9, rf8; thrsw|nop|nop", "0: it writes the register file"},
            {v3d42, "thrsw|mov tlb, rf1|nop", "1: it uses a register that the next"},
            {v3d71, "thrsw|mov tlb, rf3|nop", "1: it uses a register that the next"},
            {v3d42, "thrsw|mov tlbu, r0|nop", "1: it takes a uniform"},
            {v3d42, "thrsw|nop|tmuwt -", "2: vpmwt is one of the last three"},
            {v3d42, "vpmwt -; thrsw|nop|nop", "0: vpmwt is one of the last three"},
            {v3d71, "thrsw; ldvary.rf4|nop|nop", "0: ldvary is one of the last three"},
            {v3d71, "thrsw|nop|tmuwt -", ""},
            {v3d33, "thrsw|setmsf -, 0|nop", "1: setmsf is one of the last three"},
            {v3d42, "thrsw|setmsf -, 0|nop", ""},
        },
        "");
}

} // namespace
} // namespace tepui::qpu
