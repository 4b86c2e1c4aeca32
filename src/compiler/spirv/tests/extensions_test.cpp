// The optional parts of the language. Each kernel runs on the interpreter, before and after optimising, and on every
// target whose description has the features that it uses.
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "api/compile.h"
#include "compiler/tests/harness.h"
#include "util/bits.h"

namespace tepui::test {
namespace {

// `lanes` is how many invocations must share a subgroup.
Words run_everywhere(const Module& module, const Words& data, unsigned lanes = 0) {
    Words expected = run(module, data);
    const std::vector<FeatureUse> uses = spirv::read(module).features;
    for (const Backend* backend : backends()) {
        const Chip& chip = backend->chip();
        if (!chip.has_stage(Stage::Compute) || chip.features.subgroup_size < lanes ||
            !std::ranges::all_of(uses, [&](const FeatureUse& use) { return chip.compiles.has(use.feature); }))
            continue;
        const Error error = error_of([&] { EXPECT_EQ(run_on(chip.name, module, data), expected) << chip.name; });
        EXPECT_STREQ(error.what(), "no error") << chip.name;
    }
    return expected;
}

Module kernel_with(std::initializer_list<const char*> extensions, const std::string& declarations,
                   const std::string& body, unsigned invocations = 1) {
    std::string text;
    for (const char* extension : extensions)
        text += fmt::format("#extension GL_{} : require\n", extension);
    return kernel(text + declarations, body, invocations);
}

Words run_assembly(const std::string& declarations, const std::string& body, const Words& data,
                   const std::string& functions = "") {
    return run_everywhere(assemble(kernel_assembly(body + "\nOpReturn", declarations, functions)), data);
}

template <typename To, typename From>
std::vector<To> bits_as(const std::vector<From>& from) {
    std::vector<To> to(from.size() * sizeof(From) / sizeof(To));
    std::memcpy(to.data(), from.data(), to.size() * sizeof(To));
    return to;
}

constexpr const char* doubles = "layout(binding = 0) buffer Doubles { double d[]; };";

TEST(SpirvDoubles, QuotientsAndRootsAreCorrectlyRounded) {
    const std::vector<double> values{3, 0.1, 1e300, 7e-310, 1.9999999999999998, 123456.789, 0, INFINITY};
    std::vector<double> data, expected;
    for (const double x : values) {
        for (const double y : {3.0, -0.7, 1e-300, 1e308}) {
            data.insert(data.end(), {x, y});
            expected.insert(expected.end(), {x / y, std::sqrt(x)});
        }
    }
    const Module module =
        kernel(doubles, "double x = d[2 * id]; d[2 * id] /= d[2 * id + 1]; d[2 * id + 1] = sqrt(x);", 32);
    EXPECT_EQ(bits_as<double>(run_everywhere(module, bits_as<uint32_t>(data))), expected);
}

TEST(SpirvDoubles, FunctionsKeepAllBits) {
    const Module module = kernel(doubles, R"(double x = d[0], whole; int exponent;
        d[0] = modf(x, whole); d[1] = whole; d[2] = frexp(x, exponent); d[3] = exponent; d[4] = ldexp(x, -exponent - 3);
        d[5] = mod(whole, 7.0lf); d[6] = inversesqrt(whole - 1.0lf); d[7] = roundEven(x); d[8] = double(int64_t(-x));
        d[9] = packDouble2x32(unpackDouble2x32(x) ^ uvec2(1, 0)) - x; d[10] = clamp(x, 0.0lf, 0.1lf);
        d[11] = determinant(dmat2(x, 1, 2, 4));)");
    constexpr double x = 0x1p40 + 1.5;
    std::vector<double> data(12, x);
    EXPECT_EQ(bits_as<double>(run_everywhere(module, bits_as<uint32_t>(data))),
              (std::vector<double>{0.5, 0x1p40 + 1, x * 0x1p-41, 41, x * 0x1p-44, 3, 0x1p-20, 0x1p40 + 2, -0x1p40 - 1,
                                   0x1p-12, 0.1, 4 * x - 2}));
}

TEST(SpirvDoubles, SpecialisationKeepsAllBits) {
    Module module = kernel(doubles + std::string("layout(constant_id = 1) const double k = 1;"), "d[0] = k;");
    module.specializations = {{.id = 1, .text = "0.1"}};
    EXPECT_EQ(bits_as<double>(run(module, {0, 0}))[0], 0.1);
}

TEST(SpirvFeatures, AChipRefusesWhatItLacksAtTheLineOfItsUse) {
    const Module module = from_glsl(Stage::Compute, "#version 450\nlayout(binding = 0) buffer B { double b; };\n"
                                                    "void main() {\nb *= b;\n}\n");
    for (const Backend* backend : backends()) {
        const Chip& chip = backend->chip();
        if (!chip.has_stage(Stage::Compute) || chip.compiles.has(ShaderFeature::Float64))
            continue;
        const Error error = error_of([&] { compile(*backend, {&module, 1}, {}, {}); });
        EXPECT_EQ(error.what(), fmt::format("{} does not support 64-bit floats", chip.name));
        EXPECT_EQ(error.place().line, 4U);
    }
}

constexpr const char* second_buffer = R"(OpDecorate %other Binding 1
    OpDecorate %word_pointer ArrayStride 4
    %other = OpVariable %Data_pointer StorageBuffer
    %holder = OpTypePointer Function %word_pointer
    %null = OpConstantNull %word_pointer
    %chooser = OpTypeFunction %word_pointer %bool %word_pointer %word_pointer)";

// Both bindings are the same memory, so the second buffer shows only in comparisons.
TEST(SpirvVariablePointers, GoThroughCallsVariablesAndComparisons) {
    const std::string choose = R"(%choose = OpFunction %word_pointer None %chooser
        %which = OpFunctionParameter %bool
        %left = OpFunctionParameter %word_pointer
        %right = OpFunctionParameter %word_pointer
        %start = OpLabel
        %chosen = OpSelect %word_pointer %which %left %right
        OpReturnValue %chosen
        OpFunctionEnd)";
    const std::string body = R"(%variable = OpVariable %holder Function %null
        %q1 = OpAccessChain %word_pointer %other %c0 %c1
        %x = OpLoad %uint %p0
        %first = OpIEqual %bool %x %c0
        %result = OpFunctionCall %word_pointer %choose %first %p2 %q1
        %before = OpLoad %word_pointer %variable
        OpStore %variable %result
        %after = OpLoad %word_pointer %variable
        %old = OpAtomicIAdd %uint %after %c1 %c0 %c4
        %was_null = OpPtrEqual %bool %before %null
        %differs = OpPtrNotEqual %bool %after %p2
        %both = OpLogicalAnd %bool %was_null %differs
        %flag = OpSelect %uint %both %old %c3
        OpStore %p3 %flag)";
    EXPECT_EQ(run_assembly(second_buffer, body, {0, 10, 20, 0}, choose), (Words{0, 10, 24, 3}));
    EXPECT_EQ(run_assembly(second_buffer, body, {1, 10, 20, 0}, choose), (Words{1, 14, 20, 10}));
}

TEST(SpirvVariablePointers, ALoopBringsBackABufferThatIsSeenLater) {
    const std::string body = R"(%turns = OpLoad %uint %p0
        OpBranch %head
        %head = OpLabel
        %p = OpPhi %word_pointer %p1 %entry %next %head
        %i = OpPhi %uint %c1 %entry %j %head
        OpStore %p %i
        %q1 = OpAccessChain %word_pointer %other %c0 %c1
        %next = OpPtrAccessChain %word_pointer %q1 %i
        %j = OpIAdd %uint %i %c1
        %more = OpULessThan %bool %i %turns
        OpLoopMerge %end %head None
        OpBranchConditional %more %head %end
        %end = OpLabel
        %distance = OpPtrDiff %uint %q1 %next
        OpStore %p0 %distance)";
    EXPECT_EQ(run_assembly(second_buffer, body, {3, 0, 0, 0, 0}), (Words{uint32_t(-3), 1, 2, 3, 0}));
}

TEST(SpirvVariablePointers, StepThroughSharedMemory) {
    const std::string declarations = R"(%array = OpTypeArray %uint %c4
        %array_pointer = OpTypePointer Workgroup %array
        %cell = OpTypePointer Workgroup %uint
        %zeros = OpConstantNull %array
        %none = OpConstantNull %cell
        %a = OpVariable %array_pointer Workgroup
        %b = OpVariable %array_pointer Workgroup)";
    const std::string body = R"(OpStore %a %zeros
        OpStore %b %zeros
        %x = OpLoad %uint %p0
        %first = OpIEqual %bool %x %c0
        %whole = OpSelect %array_pointer %first %a %b
        %base = OpAccessChain %cell %whole %c0
        %third = OpPtrAccessChain %cell %base %c2
        OpStore %third %c4
        %a2 = OpAccessChain %cell %a %c2
        %b2 = OpAccessChain %cell %b %c2
        OpCopyMemory %p1 %a2
        OpCopyMemory %p2 %b2
        %is_null = OpPtrEqual %bool %base %none
        %flag = OpSelect %uint %is_null %c1 %c0
        OpStore %p3 %flag)";
    EXPECT_EQ(run_assembly(declarations, body, {0, 9, 9, 9}), (Words{0, 4, 0, 0}));
    EXPECT_EQ(run_assembly(declarations, body, {1, 9, 9, 9}), (Words{1, 0, 4, 0}));
}

TEST(SpirvSharedMemory, BlocksAreViewsOfTheSameBytes) {
    const Module module = kernel_with(
        {"EXT_shared_memory_block"}, "shared A { uvec4 v[2]; } a; shared B { layout(offset = 20) float f; } b;",
        "a.v[1] = uvec4(data[0]); barrier(); b.f = 2.0; barrier(); data[0] = a.v[1].x; data[1] = a.v[1].y;");
    EXPECT_EQ(prepared(module).interface.shared_bytes, 32U);
    EXPECT_EQ(run_everywhere(module, {7, 0}), (Words{7, as_bits(2.0F)}));
}

TEST(SpirvAtomics, OnFloats) {
    const Module module = kernel_with({"EXT_shader_atomic_float", "EXT_shader_atomic_float2"},
                                      "layout(binding = 0) buffer Floats { float f[]; }; shared float total;",
                                      R"(if (id == 0) total = 0.5; barrier();
        atomicAdd(f[0], float(id)); atomicMin(f[1], 3.0 - float(id)); atomicMax(f[2], -1.0 - float(id));
        if (id % 3 == 0) atomicAdd(total, 1.0);
        barrier(); f[3] = total;)",
                                      40);
    EXPECT_EQ(bits_as<float>(run_everywhere(module, bits_as<uint32_t>(std::vector<float>{0.25, 0, -9, 0}))),
              (std::vector<float>{780.25, -36, -1, 14.5}));
    const Module wide = kernel_with({"EXT_shader_atomic_float", "EXT_shader_atomic_float2"}, doubles,
                                    "atomicAdd(d[0], double(id)); atomicMax(d[1], double(id));", 8);
    EXPECT_EQ(bits_as<double>(run_everywhere(wide, bits_as<uint32_t>(std::vector<double>{0x1p50, 0}))),
              (std::vector<double>{0x1p50 + 28, 7}));
}

TEST(SpirvAtomics, On64BitIntegers) {
    const Module module = kernel_with({"EXT_shader_atomic_int64"},
                                      "layout(binding = 0) buffer Wide { int64_t w[]; }; shared int64_t least;",
                                      R"(if (id == 0) least = 0l; barrier();
        atomicAdd(w[0], 0xffffffffl); atomicMin(least, -int64_t(id) << 32); atomicCompSwap(w[1], 5l, -1l);
        barrier(); w[2] = least;)",
                                      8);
    EXPECT_EQ(bits_as<int64_t>(run_everywhere(module, {8, 0, 5, 0, 0, 0})),
              (std::vector<int64_t>{int64_t{8} << 32, -1, -(int64_t{7} << 32)}));
}

TEST(SpirvIntegers, DotProductsAndSaturation) {
    const std::string body = R"(%x = OpLoad %uint %p0
        %y = OpLoad %uint %p1
        %z = OpLoad %uint %p2
        %unsigned = OpUDot %uint %x %y PackedVectorFormat4x8Bit
        %mixed = OpSUDot %uint %x %y PackedVectorFormat4x8Bit
        %clamped = OpSDotAccSat %uint %x %y %z PackedVectorFormat4x8Bit
        %product = OpIMul32x16INTEL %uint %c3 %y
        OpStore %p0 %unsigned
        OpStore %p1 %mixed
        OpStore %p2 %clamped
        OpStore %p3 %product)";
    EXPECT_EQ(run_assembly("", body, {0x0102ff80, 0x0304fffe, 0x7fffff00, 0}),
              (Words{3 + 8 + 255 * 255 + 128 * 254, uint32_t(3 + 8 - 255 - 128 * 254), 0x7fffffff, uint32_t(-6)}));
}

constexpr const char* half_type = "%half = OpTypeFloat 16\n%short = OpTypeInt 16 0\n";

// Converts a float to a half, and returns the bits of that.
uint32_t to_half(const std::string& modes, float value) {
    const std::string body = R"(%word = OpLoad %uint %p0
        %x = OpBitcast %float %word
        %narrow = OpFConvert %half %x
        %bits = OpBitcast %short %narrow
        %wide = OpUConvert %uint %bits
        OpStore %p0 %wide)";
    return run_assembly(modes + "\n" + half_type, body, {as_bits(value), 0, 0, 0})[0];
}

TEST(SpirvFloatControls, ConversionsRoundAsAsked) {
    constexpr float tie = 1 + 0x3p-11F; // half-way between 0x3c01 and 0x3c02
    const std::string truncating = "OpExecutionMode %main RoundingModeRTZ 16\n",
                      mode = "OpDecorate %narrow FPRoundingMode ";
    EXPECT_EQ(to_half(mode + "RTZ", 1e6F), 0x7bffU);
    EXPECT_EQ(to_half(mode + "RTP", -tie), 0xbc01U);
    EXPECT_EQ(to_half(mode + "RTN", -tie), 0xbc02U);
    EXPECT_EQ(to_half(truncating, tie), 0x3c01U);
    EXPECT_EQ(to_half(truncating + mode + "RTE", tie), 0x3c02U);
    EXPECT_EQ(to_half(truncating + mode + "RTE", 65520), 0x7c00U);
    EXPECT_EQ(to_half("OpExecutionMode %main DenormPreserve 16", 0x1p-20F), 0x10U);
    EXPECT_EQ(to_half("OpExecutionMode %main DenormFlushToZero 16", -0x1p-20F), 0x8000U);
}

TEST(SpirvFloatControls, ProductsFollowTheModeEvenIfConstant) {
    const auto product = [](const char* mode, float x, float y) {
        const std::string declarations = fmt::format(
            "OpExecutionMode %main {} 32\n%x = OpConstant %float {:a}\n%y = OpConstant %float {:a}", mode, x, y);
        return as_float(run_assembly(declarations, "%z = OpFMul %float %x %y\n%w = OpBitcast %uint %z\nOpStore %p0 %w",
                                     Words(4))[0]);
    };
    EXPECT_EQ(product("DenormPreserve", 0x1p-100F, 0x1p-40F), 0x1p-140F);
    EXPECT_EQ(product("DenormFlushToZero", 0x1p-100F, 0x1p-40F), 0);
    EXPECT_EQ(product("RoundingModeRTZ", 1 + 0x1p-23F, 1.75F), 1.75F + 0x1p-23F);
}

TEST(SpirvFloatControls, TheInterpreterComparesALoadedDenormalEqualToAComputedOne) {
    const Module module = kernel(doubles, "data[3] = uint(float(d[0]) == uintBitsToFloat(data[2]));");
    EXPECT_EQ(run(module, {0, 0x36a00000, 1, 0})[3], 1U);
}

TEST(SpirvSubgroups, OlderAndVendorFormsAgreeWithTheirDefinitions) {
    const Module module =
        kernel_with({"ARB_shader_ballot", "ARB_shader_group_vote", "AMD_shader_ballot", "AMD_shader_trinary_minmax"},
                    "", R"(uint x = data[id];
        if (id != 5) {
            uint swizzled = swizzleInvocationsAMD(x, uvec4(1, 1, 3, 0)), mirrored = swizzleInvocationsMaskedAMD(x, uvec3(31, 0, 7));
            uint below = mbcntAMD(ballotARB(x > 2)), sum = addInvocationsInclusiveScanNonUniformAMD(x);
            data[id] = swizzled | mirrored << 4 | below << 8 | sum << 12 | readInvocationARB(x, 6) << 20 |
                       mid3(x, 3u, 6u) << 24 | uint(anyInvocationARB(x == 6)) << 28;
        })",
                    8);
    EXPECT_EQ(run_everywhere(module, {1, 2, 3, 4, 5, 6, 7, 8}, 8),
              (Words{0x3701082, 0x3703072, 0x3706004, 0x470a151, 0x570f240, 6, 0x6716328, 0x671e415}));
}

TEST(SpirvSubgroups, RotateWrapsWithinItsCluster) {
    const std::string declarations = R"(OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        %input = OpTypePointer Input %uint
        %index = OpVariable %input Input)";
    std::string text = kernel_assembly(R"(%id = OpLoad %uint %index
        %rotated = OpGroupNonUniformRotateKHR %uint %c3 %id %c3 %c4
        %p = OpAccessChain %word_pointer %data %c0 %id
        OpStore %p %rotated
        OpReturn)",
                                       declarations);
    text.insert(text.find("%data"), "%index ");
    EXPECT_EQ(run_everywhere(assemble(text), Words(8), 8), (Words{3, 0, 1, 2, 7, 4, 5, 6}));
}

// The oldest assembler that tepui builds with lacks the newer opcodes, so "!" gives an instruction's first word.
TEST(SpirvSubgroups, AQuadVotesAmongItsActiveLanes) {
    const std::string declarations = R"(OpExecutionMode %main LocalSize 12 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        %input = OpTypePointer Input %uint
        %index = OpVariable %input Input)";
    std::string text = kernel_assembly(R"(%id = OpLoad %uint %index
        %p = OpAccessChain %word_pointer %data %c0 %id
        %x = OpLoad %uint %p
        %active = OpINotEqual %bool %x %c4
        OpSelectionMerge %end None
        OpBranchConditional %active %vote %end
        %vote = OpLabel
        %set = OpIEqual %bool %x %c1
        !0x000413f6 %bool %all %set
        !0x000413f7 %bool %any %set
        %some = OpSelect %uint %any %c1 %c0
        %result = OpSelect %uint %all %c2 %some
        OpStore %p %result
        OpBranch %end
        %end = OpLabel
        OpReturn)",
                                       declarations);
    text.insert(text.find("%data"), "%index ");
    EXPECT_EQ(run_everywhere(assemble(text), {1, 1, 4, 1, 0, 0, 1, 0, 4, 0, 0, 0}),
              (Words{2, 2, 4, 2, 1, 1, 1, 1, 4, 0, 0, 0}));
}

TEST(SpirvComposites, OneValueIsReplicated) {
    const std::string declarations = R"(%pair = OpTypeVector %uint 2
        %list = OpTypeArray %pair %c3
        !0x0004116d %pair %fours %c4
        !0x0004116e %list %constant %fours)";
    const std::string body = R"(%x = OpLoad %uint %p0
        %y = OpIAdd %uint %x %c1
        !0x0004116f %pair %both %y
        !0x0004116f %list %built %both
        %last = OpCompositeExtract %uint %built 2 1
        %four = OpCompositeExtract %uint %constant 2 1
        OpStore %p1 %last
        OpStore %p2 %four)";
    EXPECT_EQ(run_assembly(declarations, body, {6, 0, 0, 0}), (Words{6, 7, 4, 0}));
}

TEST(SpirvFloatControls, ADefaultWithoutLibertiesKeepsTheSignOfZero) {
    const std::string declarations = R"(!0x0005014b %main 6028 %float %c0
        %zero = OpConstant %float 0)";
    const std::string body = R"(%word = OpLoad %uint %p0
        %x = OpBitcast %float %word
        %product = OpFMul %float %x %zero
        %bits = OpBitcast %uint %product
        OpStore %p0 %bits)";
    EXPECT_EQ(run_assembly(declarations, body, {as_bits(-3.0F), 0, 0, 0})[0], as_bits(-0.0F));
}

TEST(SpirvDerivatives, AComputeShadersQuadsAreSquares) {
    const Module module = from_glsl(Stage::Compute, R"(#version 450
        #extension GL_NV_compute_shader_derivatives : require
        layout(local_size_x = 4, local_size_y = 2, derivative_group_quadsNV) in;
        layout(binding = 0) buffer Data { float f[]; };
        void main() {
            float x = f[gl_LocalInvocationID.y * 4 + gl_LocalInvocationID.x];
            f[8 + gl_LocalInvocationIndex] = dFdxFine(x) + 100 * dFdyCoarse(x);
        })");
    std::vector<float> data{0, 1, 3, 7, 2, 5, 9, 9};
    data.resize(16);
    const std::vector<float> result = bits_as<float>(run_everywhere(module, bits_as<uint32_t>(data), 8));
    EXPECT_EQ(std::vector(result.begin() + 8, result.end()),
              (std::vector<float>{201, 201, 604, 604, 203, 203, 600, 600}));
}

TEST(SpirvClock, Advances) {
    const Module module = kernel_with({"ARB_shader_clock"}, "", R"(uint64_t before = clockARB();
        for (uint i = 0; i < data[0]; ++i) atomicAdd(data[1], 1u);
        data[2] = uint(clockARB() > before);)");
    EXPECT_EQ(run_everywhere(module, {3, 0, 0}), (Words{3, 3, 1}));
}

} // namespace
} // namespace tepui::test
