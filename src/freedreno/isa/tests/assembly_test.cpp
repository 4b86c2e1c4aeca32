#include "freedreno/isa/assembly.h"

#include <random>

#include <gtest/gtest.h>

#include "freedreno/isa/core.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

TEST(AdrenoAssembly, KnownWords) {
    const std::pair<const char*, uint64_t> known[] = {
        {"(sy)(ss)shpe", 0x1402100000000000},
        {"brao p0.y, p0.x, #12", 0x00a000200000000c},
        {"mova a0.x, hr26.z", 0x201100f40000006a},
        {"swz.u32u32 r5.z, r5.w, r5.w, r5.z", 0x240cc01600171617},
        {"(nop3) cmps.f.ne p0.x, hr9.x, h(0.0)", 0x40ad08f82c000024},
        {"(rpt2)bary.f (ei)r1.z, (r)0, r0.x", 0x47308a0600002000},
        {"(rpt2)mad.f16 r2.z, (r)hc10.w, hr2.z, (r)hr3.w", 0x63054a0a200f102b},
        {"mad.f32 r6.z, c<a0.x + 254>, r5.w, c<a0.x + 255>", 0x638b801a0cff0cfe},
        {"sam.a.s2en.uniform (f32)(xyzw)r19.w, r19.x, hr37.x", 0xa0ca1f4f12800099},
        {"stp.u32 p[r19.z+1496], r9.z, 2", 0xc1469dd802800a4c},
        {"stc.u32 c[a1.x+125], r26.z, 3", 0xc706017d038000d4},
        {"stib.b.untyped.1d.u32.2.imm.base0 r1.z, r1.x, 1", 0xc026020604675100},
    };
    for (const auto& [text, word] : known) {
        EXPECT_EQ(encode(assemble(text).at(0)), word) << text;
        EXPECT_EQ(to_text(decode(word, a630_core).value_or(Instruction{})), text);
    }
}

TEST(AdrenoAssembly, EveryWordThatDecodesSurvivesText) {
    std::mt19937_64 random(1);
    unsigned decoded = 0;
    for (unsigned i = 0; i < 6000; ++i) {
        const OpInfo& op = op_infos[i % op_count];
        uint64_t sparse = random();
        sparse &= random();
        sparse &= random();
        const uint64_t word = op.opcode_bits | uint64_t(op.category) << 61 | sparse >> 3;
        if (const std::optional<Instruction> instruction = decode(word, word % 3 == 0 ? a750_core : a660_core)) {
            ++decoded;
            ASSERT_EQ(encode(assemble(to_text(*instruction)).at(0)), word) << to_text(*instruction);
        }
    }
    EXPECT_GT(decoded, 500U);
}

TEST(AdrenoAssembly, LabelsSpacingAndCase) {
    const auto program =
        assemble("\xef\xbb\xbfTop:  MOV.F32F32\tR0.x ,(1.5) ; \xc3\xa9\r\n\r\n  br !p0.z , #top\r\nend");
    ASSERT_EQ(program.size(), 3U);
    EXPECT_EQ(program[0].a.value, 0x3fc00000);
    EXPECT_EQ(program[1].target, -1);
    EXPECT_EQ(assemble(disassemble(program)), program);
}

TEST(AdrenoAssembly, MistakesHaveAPlace) {
    for (const char* line : {"add.f r0.x, r0.q, r0.y", "add.u r0.x, r0.x, 5000", "add.f r0.x, hr0.x, r0.y", "jump #far",
                             "mad.f32 r0.x, r0.x, c0.x, r0.x", "(ss)ldl.u32 r0.x, l[r0.y], 1", "rcp r64.x, r0.x"}) {
        try {
            assemble(std::string("nop\n") + line);
            ADD_FAILURE() << line;
        } catch (const Error& error) {
            EXPECT_EQ(error.place().line, 2U) << line;
        }
    }
}

} // namespace
} // namespace tepui::adreno
