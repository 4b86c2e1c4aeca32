#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/spirv/read.h"
#include "tools/fuzz/check.h"
#include "tools/fuzz/texels.h"

namespace tepui::fuzz {

TEST(Fuzz, ASeedAlwaysGivesOneProgram) {
    EXPECT_EQ(render(generate(7, Stage::Compute).tree), render(generate(7, Stage::Compute).tree));
    EXPECT_NE(render(generate(7, Stage::Compute).tree), render(generate(8, Stage::Compute).tree));
}

TEST(Fuzz, ProgramsLackWhatIsOmitted) {
    const auto texts = [](const Omissions& without) {
        std::string text;
        for (uint64_t seed = 1; seed <= 100; ++seed)
            text += render(generate(seed, Stage::Compute, without).tree);
        return text;
    };
    const std::string all = texts({});
    const std::string fewer =
        texts(parse_omissions("nans,readonly-aliases,sized-types,subgroups,multisampling,es,doubles,wide-atomics"));
    for (const char* const sign : {"isnan", " twin", "int64_t", "subgroup", "2DMS", "GLSL ES", "dvec3", "slots[id]"}) {
        EXPECT_NE(all.find(sign), std::string::npos) << sign;
        EXPECT_EQ(fewer.find(sign), std::string::npos) << sign;
    }
    EXPECT_EQ(texts(parse_omissions("resources")).find("texture fill"), std::string::npos);
    EXPECT_LT(2 * texts(parse_omissions("size")).size(), all.size());
    EXPECT_ANY_THROW(parse_omissions("nan"));
}

TEST(Fuzz, TheOptimiserAgreesWithTheReferenceInEveryStage) {
    for (uint64_t seed = 0; seed < 12; ++seed) {
        const Program program = generate(seed, stages_in_order[seed % stage_count]);
        EXPECT_EQ(
            check({program, program.tree}, target_subject({.target = "nir", .compile = {.validate = true}})).message,
            "")
            << seed;
    }
}

TEST(Fuzz, EveryKindOfValueAndResourceAppears) {
    std::string text;
    for (uint64_t seed = 0; seed < 400; ++seed)
        text += render(generate(seed, seed % 2 == 0 ? Stage::Compute : Stage::Fragment).tree);
    const auto expect = [&](const std::string& part) { EXPECT_NE(text.find(part), std::string::npos) << part; };
    for (const Shape& shape : shapes) {
        for (const std::string prefix : {" ", " i", " u"}) {
            expect(prefix + "sampler" + shape.name + " sampled");
            expect(prefix + "image" + shape.name + " image");
        }
        if (shape.dim != ImageDim::D3 && shape.dim != ImageDim::Buffer)
            expect(std::string("sampler") + shape.name + "Shadow");
    }
    for (const std::string form :
         {"", "Offset", "Proj", "ProjOffset", "Lod", "LodOffset", "ProjLod", "ProjLodOffset", "Grad", "GradOffset",
          "ProjGrad", "ProjGradOffset", "Gather", "GatherOffset", "GatherOffsets", "Size", "QueryLevels", "QueryLod"})
        expect("texture" + form + "(sampled");
    for (const char* part :
         {"texelFetch(sampled", "texelFetchOffset(sampled", "imageSize(", "imageStore(twin", "imageAtomicCompSwap(",
          "imageAtomicMin(image", "readonly buffer View", "writeonly buffer View", " range 2 256 ", "uint64_t view",
          "i64vec2 view", "u64vec3 v", "canonical(result", "isinf(special(", "mediump vec3 v", "mediump sampler",
          "sampler2DMS ", "sampler2DMSArray ", "textureSamples("})
        expect(part);
}

// Text alone would not show that glslang ignores mediump outside GLSL ES.
TEST(Fuzz, MediumpReachesTheCompiler) {
    unsigned relaxed = 0;
    for (uint64_t seed = 0; seed < 8; ++seed) {
        const Program program = generate(seed, Stage::Fragment);
        const nir::Shader shader = spirv::read(Sample(program, program.tree).modules.back(), {}, false);
        relaxed += std::ranges::count_if(shader.instrs, [](const nir::Instr& instr) {
            return instr.op == nir::Op::fmul && instr.has_flag(nir::flag::relaxed);
        });
    }
    EXPECT_GT(relaxed, 0U);
}

// The subject stands for a compiler that turns every sum into a difference.
TEST(Fuzz, FindsAndShrinksAMiscompile) {
    const auto run = [](const std::string& text) {
        return shader_test::run(shader_test::parse("program", text), {.target = "nir"});
    };
    const auto run_faulty = [&](std::string text) {
        for (size_t at = text.find(" += "); at != std::string::npos; at = text.find(" += "))
            text[at + 1] = '-';
        return run(text);
    };
    const Subject faulty = [&](const Sample& sample) { return run_faulty(sample.text); };
    const Program program = generate(10, Stage::Fragment);
    const Finding whole = check({program, program.tree}, faulty);
    ASSERT_NE(whole.message, "");
    const Finding shrunk = shrink_finding(program, faulty, 500, [](const Finding&) {});
    EXPECT_FALSE(shrunk.in_reference);
    EXPECT_NE(run_faulty(shrunk.file_text).outcome, shader_test::Outcome::Pass);
    EXPECT_EQ(run(shrunk.file_text).outcome, shader_test::Outcome::Pass);
    const size_t sum = shrunk.file_text.find(" += ");
    EXPECT_EQ(shrunk.file_text.find(" += ", sum + 1), std::string::npos) << shrunk.file_text;
}

} // namespace tepui::fuzz
