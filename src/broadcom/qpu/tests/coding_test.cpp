#include <gtest/gtest.h>

#include <random>
#include <set>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/effects.h"
#include "broadcom/qpu/text.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::qpu {
namespace {

uint64_t word_of(const Device& device, const char* text) {
    return assemble(device, text).words.at(0);
}

Instruction instruction_of(const Device& device, const char* text) {
    Instruction instruction = decode(device, word_of(device, text)).value();
    instruction.ports.reset();
    return instruction;
}

std::string assembly_error(const Device& device, const char* text) {
    try {
        assemble(device, text);
    } catch (const Error& error) {
        return fmt::format("{}: {}", error.place().line, error.what());
    }
    return "accepted";
}

bool is_legal(const Device& device, const char* text) {
    const Instruction instruction = instruction_of(device, text);
    return find_conflict(device, instruction, effects_of(device, instruction)) == nullptr;
}

TEST(QpuCoding, GivesTheWordsThatMesaDoes) {
    EXPECT_EQ(word_of(v3d42, "nop"), 0x3c003186bb800000U);
    EXPECT_EQ(word_of(v3d42, "shr rf10, rf2, r5; nop; ldunifrf.rf11"), 0x3d82e18a7d82e080U);
    EXPECT_EQ(word_of(v3d42, "xor.pushz -, rf10, 0; add r0, r4, rf10"), 0x05e07006b7d3e280U);
    EXPECT_EQ(word_of(v3d42, "bu.allna 48, r:unif"), 0x020000370000d000U);
}

TEST(QpuCoding, EveryDecodedWordSurvivesItsText) {
    std::mt19937_64 random(1);
    for (const Device* device : {&v3d33, &v3d42, &v3d71}) {
        std::vector<uint64_t> words;
        std::set<Op> seen;
        for (int i = 0; i < 30000; ++i) {
            const uint64_t word = random();
            if (const std::optional<Instruction> instruction = decode(*device, word)) {
                words.push_back(word);
                seen.insert({instruction->add.op, instruction->mul.op});
            }
        }
        EXPECT_GT(seen.size(), 40U) << device->name;
        EXPECT_EQ(assemble(*device, disassemble(*device, words)).words, words) << device->name;
    }
}

TEST(QpuCoding, OrdersSourcesToTellCommutativeOperationsApart) {
    for (const Device* device : {&v3d42, &v3d71})
        for (const char* name : {"fadd", "faddnf", "fmin", "fmax"})
            for (const char* sources : {"rf4, rf5", "rf5, rf4", "rf4.abs, rf5", "rf5.h, rf4.l", "1.0, rf4", "rf4, 1.0"})
                EXPECT_STREQ(
                    info(instruction_of(*device, fmt::format("{} rf3, {}", name, sources).c_str()).add.op).name, name);
}

TEST(QpuCoding, SmallImmediatesAreExactlyTheirTable) {
    for (unsigned code = 0; code < small_immediate_count; ++code)
        EXPECT_EQ(small_immediate(small_immediate_value(code)), (Reg{File::Imm, uint8_t(code)}));
    for (const uint32_t bits : {16U, uint32_t(-17), as_bits(256), as_bits(-1), as_bits(0x1p-9F), as_bits(1.5F)})
        EXPECT_FALSE(small_immediate(bits));
}

TEST(QpuCoding, RefusesWordsThatAreNoInstruction) {
    EXPECT_FALSE(decode(v3d42, 0));
    EXPECT_FALSE(decode(v3d42, 0x3c003186bb800000U | uint64_t{26} << 53));
    EXPECT_THROW(words_from_bytes(std::vector<uint8_t>(12)), Error);
}

TEST(QpuAssembly, ResolvesLabelsInBothDirections) {
    const Assembly assembly = assemble(v3d42, "top: nop\nb.anyap out\nnop\nnop\nnop\nbu top\nout:\nnop");
    const std::vector<Instruction> program = decode_program(v3d42, assembly.words);
    EXPECT_EQ(branch_target_index(program[1].branch.value(), 1), 6);
    EXPECT_EQ(program[1].branch.value().lanes, BranchLanes::LivePixels);
    EXPECT_EQ(branch_target_index(program[5].branch.value(), 5), 0);
    EXPECT_EQ(assembly.lines.back(), 8U);
}

TEST(QpuAssembly, TakesTextAsPeopleWriteIt) {
    const uint64_t word = word_of(v3d42, "nop; fmul rf3, r1.abs, 0x3f000000; ldtmu.r0");
    for (const char* text : {"\xef\xbb\xbf# caf\xc3\xa9\r\n\r\n\tFMUL RF3 ,R1.ABS,0.5 ;LDTMU.R0 // half\r\n",
                             "  12 3c403186bb800000  nop ; fmul rf3, r1.abs, 0x3f000000 ; ldtmu.r0 (push[3])"})
        EXPECT_EQ(word_of(v3d42, text), word) << text;
}

TEST(QpuAssembly, NamesTheLineAndTheCause) {
    EXPECT_EQ(assembly_error(v3d42, "nop\nfrob r0"), "2: unknown operation 'frob'");
    EXPECT_EQ(assembly_error(v3d42, "\n\nb away"), "3: undefined label 'away'");
    EXPECT_EQ(assembly_error(v3d42, "add r0, r1"), "1: add takes 3 operands, found 2");
    EXPECT_EQ(assembly_error(v3d42, "add r0, r1, rf64"), "1: unknown source 'rf64'");
    EXPECT_EQ(assembly_error(v3d42, "x: nop\nx: nop"), "2: second definition of label 'x'");
    for (const char* text : {"add r0, rf1, rf2; add r1, rf3, rf1", "add.pushz r0, r1, r2; ldtmu.r3",
                             "add r0, r1.abs, 1", "add r0, r1, 1; ldunif", "ldvpmv_in r0, 0", "fmov r0, r1.sat"})
        EXPECT_TRUE(assembly_error(v3d42, text).starts_with("1: not a v3d42 instruction")) << text;
    EXPECT_TRUE(assembly_error(v3d71, "mov r0, rf1").starts_with("1: not a v3d71 instruction"));
    EXPECT_TRUE(assembly_error(v3d33, "recip rf3, rf1").starts_with("1: not a v3d33 instruction"));
}

TEST(QpuEffects, SignalsWriteWhereTheGenerationPutsThem) {
    EXPECT_TRUE(effects_of(v3d33, instruction_of(v3d33, "ldtmu")).writes.has(acc(4)));
    EXPECT_TRUE(effects_of(v3d42, instruction_of(v3d42, "ldunif")).writes.has(acc(5)));
    const Effects varying = effects_of(v3d71, instruction_of(v3d71, "ldvary.rf7"));
    EXPECT_EQ(varying.writes.rf, 1U << 7);
    EXPECT_EQ(varying.late_writes.rf, 1U);
}

TEST(QpuEffects, TellsWhatOneInstructionCanDo) {
    EXPECT_TRUE(is_legal(v3d42, "mov tmut, r0; wrtmuc"));
    EXPECT_FALSE(is_legal(v3d42, "mov tmuau, r0; ldunif"));
    EXPECT_FALSE(is_legal(v3d42, "mov tmud, r0; ldtmu.rf3"));
    EXPECT_TRUE(is_legal(v3d71, "mov tmud, rf1; ldtmu.rf3"));
}

} // namespace
} // namespace tepui::qpu
