#include <algorithm>
#include <cstring>
#include <random>

#include <gtest/gtest.h>

#include "compiler/tests/harness.h"
#include "util/text.h"

namespace tepui::test {
namespace {

void expect_refusal(const Module& module, ErrorKind kind, const std::string& words) {
    const Error error = error_of([&] { spirv::read(module); });
    EXPECT_EQ(error.kind(), kind) << error.what();
    EXPECT_NE(error.describe().find(words), std::string::npos) << error.describe();
    EXPECT_EQ(error.place().file, module.path);
}

Module varied_module() {
    return from_glsl(Stage::Fragment, R"(#version 450
        layout(binding = 0) uniform sampler2DArray maps[2];
        layout(binding = 1, row_major) buffer B { mat3 m; uint n; vec2 list[]; };
        layout(location = 0) in vec3 uv[2]; layout(location = 0) out vec4 color;
        float f(inout vec3 v) { if (v.x > 1) return 2; v = normalize(m * v); return v[n]; }
        void main() {
            vec3 v = uv[n];
            for (uint i = 0; i < n; ++i)
                switch (i) { case 1: continue; case 2: v.y = f(v); default: if (v.z < 0) discard; }
            color = texture(maps[n], v) * list[atomicAdd(n, 1)].xyxy;
        })");
}

} // namespace

TEST(SpirvBadInput, Headers) {
    Module module = assemble(kernel_assembly("OpReturn"));
    expect_refusal({{0x20202020, 1, 2, 3, 4}, "a.spv"}, ErrorKind::InvalidInput, "magic number");
    module.words[3] = spirv::max_id_bound + 1;
    expect_refusal(module, ErrorKind::Limit, "id bound");
    module.words[3] = 4;
    expect_refusal(module, ErrorKind::InvalidInput, "below the id bound");
    module.words[1] = 0x10700;
    expect_refusal(module, ErrorKind::Unsupported, "SPIR-V 1.7");
}

TEST(SpirvBadInput, FilesOfEitherByteOrderButOnlyWholeWords) {
    const std::vector<uint8_t> big_endian{7, 0x23, 2, 3, 0, 1, 5, 0};
    EXPECT_EQ(spirv::words_from_bytes(big_endian, "a.spv"), (Words{0x07230203, 0x10500}));
    EXPECT_THROW(spirv::words_from_bytes(std::span(big_endian).first(7), "a.spv"), Error);
    EXPECT_THROW(spirv::words_from_bytes({}, "a.spv"), Error);
}

TEST(SpirvBadInput, EveryTruncationIsRefused) {
    for (Module module = varied_module(); !module.words.empty();) {
        module.words.pop_back();
        ASSERT_EQ(error_of([&] { spirv::read(module); }).kind(), ErrorKind::InvalidInput) << module.words.size();
    }
}

TEST(SpirvBadInput, ADamagedWordGivesAnErrorOrAValidShader) {
    const Module intact = varied_module();
    std::minstd_rand random(1); // NOLINT: the same cases in each run
    unsigned accepted = 0;
    for (size_t at = 5; at < intact.words.size(); ++at) {
        for (const uint32_t word : {intact.words[at] + 1, uint32_t(random() % intact.words[3]), ~0U}) {
            Module module = intact;
            module.words[at] = word;
            const Error error = error_of([&] { prepared(module); });
            const bool is_accepted = std::strcmp(error.what(), "no error") == 0;
            accepted += is_accepted ? 1 : 0;
            ASSERT_TRUE(is_accepted || error.kind() != ErrorKind::Internal)
                << at << " " << word << ": " << error.what();
        }
    }
    EXPECT_LT(accepted, intact.words.size() * 2);
}

TEST(SpirvBadInput, MistakesAreNamedAndPlaced) {
    auto expect_invalid = [](const std::string& body, const std::string& words) {
        expect_refusal(assemble(kernel_assembly(body + "\nOpReturn")), ErrorKind::InvalidInput, words);
    };
    expect_invalid("%x = OpFAdd %float %c1 %c2", "(OpFAdd at word ");
    expect_invalid("%x = OpIAdd %uint %x %c2", "is not a value that is defined here");
    expect_invalid("%x = OpFunctionCall %void %main", "calls itself");
    expect_invalid("OpBranch %a\n%a = OpLabel\nOpBranch %a\n%b = OpLabel", "not structured");
    expect_invalid("OpEmitVertex", "belongs in a geometry shader");
}

TEST(SpirvBadInput, MissingFeaturesAreRefusedByName) {
    const std::string text = kernel_assembly("OpReturn");
    expect_refusal(assemble("OpCapability Kernel\n" + text), ErrorKind::Unsupported, "Kernel");
    expect_refusal(assemble("OpCapability CooperativeMatrixNV\n" + text), ErrorKind::Unsupported,
                   "cooperative matrices");
    expect_refusal(assemble("OpCapability AtomicFloat16AddEXT\n" + text), ErrorKind::Unsupported,
                   "AtomicFloat16AddEXT");
    for (const auto& [model, words] : {std::pair{"MeshEXT", "mesh"}, {"RayGenerationKHR", "ray-tracing"}})
        expect_refusal(assemble(std::string(text).replace(text.find("GLCompute"), 9, model)), ErrorKind::Unsupported,
                       words);
}

TEST(SpirvBadInput, Limits) {
    std::string types = "%t0 = OpTypeStruct %uint\n", nest, functions;
    auto id = [](const char* prefix, unsigned number) { return prefix + std::to_string(number); };
    for (unsigned i = 0; i < spirv::max_type_depth; ++i)
        types += id("%t", i + 1) + id(" = OpTypeStruct %t", i) + "\n";
    expect_refusal(assemble(kernel_assembly("OpReturn", types)), ErrorKind::Limit, "nesting of a type");

    for (unsigned i = 0; i < spirv::max_nesting; ++i)
        nest += id("OpSelectionMerge %m", i) + id(" None\nOpBranchConditional %c %n", i) + id(" %m", i) +
                id("\n%m", i) + id(" = OpLabel\nOpReturn\n%n", i) + " = OpLabel\n";
    expect_refusal(assemble(kernel_assembly("%x = OpLoad %uint %p0\n%c = OpIEqual %bool %x %c0\n" + nest + "OpReturn")),
                   ErrorKind::Limit, "nesting of control flow");

    for (unsigned i = 0; i <= 40; ++i) {
        functions += id("%f", i) + id(" = OpFunction %void None %procedure\n%l", i) + " = OpLabel\n";
        for (const char* result : {"%x", "%y"})
            functions += i == 40 ? "" : id(result, i) + id(" = OpFunctionCall %void %f", i + 1) + "\n";
        functions += "OpReturn\nOpFunctionEnd\n";
    }
    expect_refusal(assemble(kernel_assembly("%r = OpFunctionCall %void %f0\nOpReturn", "", functions)),
                   ErrorKind::Limit, "calls inlined");

    expect_refusal(kernel("", "float big[1000000]; big[id] = 1;"), ErrorKind::Limit, "private variable");
    expect_refusal(kernel("shared vec4 big[100000000];", "big[id].x = 1;"), ErrorKind::Limit, "size in bytes");
    expect_refusal(
        kernel("layout(binding = 1) uniform sampler2D maps[65537];", "data[0] = textureSize(maps[id], 0).x;"),
        ErrorKind::Limit, "the limit is 65536");
    expect_refusal(from_glsl(Stage::Vertex, "#version 450\nlayout(location = 0) out vec4 many[129];\n"
                                            "void main() { many[gl_VertexIndex] = vec4(1); }"),
                   ErrorKind::Limit, "the limit is 126");

    std::string crowded = kernel_assembly("OpReturn");
    crowded.replace(crowded.find("LocalSize 1 1 1"), 15, "LocalSize 129 128 1");
    expect_refusal(assemble(crowded), ErrorKind::Limit, "16384");

    Module padded = assemble(kernel_assembly("OpReturn"));
    padded.words.resize(spirv::max_module_words + 1);
    expect_refusal(padded, ErrorKind::Limit, "the module has 16777217 words");
}

TEST(SpirvBadInput, UnrollingStopsBeforeItGrowsWithoutBound) {
    std::string nest;
    for (const char* name : {"a", "b", "c", "d", "e"})
        append_format(nest, "[[unroll]] for (uint {0} = 0; {0} < 64; ++{0}) ", name);
    const nir::Shader shader = prepared(
        kernel("#extension GL_EXT_control_flow_attributes : require\n", nest + "data[a ^ b] += data[c ^ d] * e;"));
    EXPECT_GT(count(shader, nir::Op::loop), 0U);
    EXPECT_LT(shader.size(), 1U << 19);
}

TEST(SpirvBadInput, TheValidatorIsAnAidThatKnowsSlangsSourceWord) {
    Module module = kernel("", "data[0] = 1;");
    const auto source =
        std::find_if(module.words.begin(), module.words.end(), [](uint32_t word) { return word == 450; });
    ASSERT_NE(source, module.words.end());
    source[-1] = 11;
    EXPECT_NO_THROW(spirv::validate(module));
    EXPECT_EQ(run(module, {0}), Words{1});
    EXPECT_THROW(spirv::validate(assemble(kernel_assembly("%x = OpFAdd %float %c1 %c2\nOpReturn"))), Error);
}

} // namespace tepui::test
