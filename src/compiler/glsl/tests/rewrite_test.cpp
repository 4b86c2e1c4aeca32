#include <gtest/gtest.h>

#include "compiler/tests/harness.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::test {
namespace {

uint32_t result_of(const std::string& declarations, const std::string& body) {
    return run(kernel(declarations, body), {0}).at(0);
}

bool has_relaxed_product(const nir::Shader& shader) {
    return std::any_of(shader.instrs.begin(), shader.instrs.end(), [](const nir::Instr& instr) {
        return instr.op == nir::Op::fmul && (instr.flags & nir::flag::relaxed) != 0;
    });
}

} // namespace

// Each is false if the constants are doubles.
TEST(GlslRewrite, ConstantExpressionsRoundAsFloatsDo) {
    const char* declarations = R"(
        const float tenth = 0.1, big = 16777216;
        struct Pair { int i; vec2 v[2]; };
        const Pair pair = Pair(1, vec2[](vec2(0.1, 0.2), vec2(0.3)));
        const mat2 listed = {{0.1, 0.2}, vec2(1, 0)};
        const float table[][2] = {{1, 2}, {0.1, 0.3}};
    )";
    for (const char* truth : {
             "0.1 + 0.2 == 0.3",
             "0.1 == 0.10000000001",
             "int(degrees(3.1415926535)) == 180",
             "big + 1.0 - big == 0.0",
             "16777217 == big",
             "uint(float(16777217u)) == 16777216u",
             "isinf(1e38 * 10.0 / 10.0)",
             "1e-30 * 1e-30 == 0.0",
             "floor(0.99999999999) == 1.0",
             "1.0 / -0.0 < 0.0",
             "!(0.0 / 0.0 <= 1.0)",
             "tenth + 0.2 == 0.3",
             "pair.v[0].x + pair.v[0].g == pair.v[pair.i].y",
             "pair == Pair(1, vec2[](vec2(0.10000000001, 0.2), vec2(0.3)))",
             "(vec2(1) * listed).x == 0.3",
             "(listed * vec2(1, 0.2)).x == 0.3",
             "(mat2(0.1) * mat2(3.0))[1][1] == 0.3",
             "table[1][0] * (table.length() + 1) == table[1][1]",
             "(1 < 2 ? 0.1 : 5) + 0.2 == 0.3",
             "all(equal(vec3(tenth) * 3, vec3(0.3)))",
             "dot(vec2(0.1, 0.2), vec2(1)) == 0.3",
             "length(vec2(1)) == 1.4142135",
             "normalize(vec2(1)).y == 0.70710677",
             "cross(vec3(0.1, 0, 0), vec3(0, 3, 0)).z == 0.3",
             "step(0.10000000001, 0.1) == 1.0",
             "mix(0.0, 0.1, true) * float((7 % 4 << 1) / 2) == 0.3",
             "2048.0hf + 1.0hf == 2048.0hf",
         })
        EXPECT_EQ(result_of(declarations, fmt::format("const bool b = {}; data[0] = uint(b);", truth)), 1U) << truth;
    EXPECT_EQ(result_of("uint a[int(16777217.0) - 16777210];", "data[0] = a.length();"), 6U);
    EXPECT_EQ(result_of("", "switch (data[0]) { case uint(16777217.0 - 16777216.0): data[0] = 4; }"), 4U);
}

TEST(GlslRewrite, EveryBuiltInFunctionOfConstantsIsAConstant) {
    for (const char* truth : {
             "bitCount(ivec2(-1, 5)) == ivec2(32, 2)",
             "findLSB(uvec2(0, 12)) == ivec2(-1, 2) && findMSB(ivec2(-1, -5)) == ivec2(-1, 2)",
             "bitfieldReverse(1u) == 0x80000000u",
             "bitfieldExtract(0x60, 4, 3) == -2 && bitfieldExtract(0x60u, 4, 3) == 6u",
             "bitfieldInsert(-1, 2, 28, 4) == 0x2fffffff",
             "fma(2.0, 3.0, 1.0) == ldexp(1.75, 2) && cosh(0.0) == 1.0",
             "floatBitsToUint(-2.0) == 0xc0000000u && intBitsToFloat(0x3f000000) == 0.5",
             "packSnorm4x8(vec4(-2, 0, 0.25, 1)) == 0x7f200081u && packHalf2x16(vec2(1, -2)) == 0xc0003c00u",
             "unpackSnorm2x16(0x7fff8000u) == vec2(-1, 1) && unpackUnorm4x8(0x3300u).y == 0.2",
             "abs(-77l) == 77l && abs(2 * min(-3s, 1s)) == 6 && abs(i8vec2(-5, 5)) == i8vec2(5)",
             "sign(-0x100000000l) == -1l && sign(i16vec2(-9, 0)) == i16vec2(-1, 0) && sign(2s * 0.25) == 1.0",
             "transpose(mat2x3(1, 2, 3, 4, 5, 6)) == mat3x2(1, 4, 2, 5, 3, 6)",
             "determinant(mat3(2, 0, 1, 1, 3, 0, 0, 1, 4)) == 25.0",
             "inverse(mat2(1, 2, 3, 4)) == mat2(-2, 1, 1.5, -0.5)",
         })
        EXPECT_EQ(result_of(fmt::format("const bool b = {}; uint a[b ? 3 : 2];", truth), "data[0] = a.length();"), 3U)
            << truth;
}

TEST(GlslRewrite, OnlyTheVisibleConstantIsFolded) {
    const char* declarations = R"(
        const float x = 0.1;
        layout(constant_id = 0) const float special = 0.1;
        float parameter(const float x) { return x * 10.0; }
        float sqrt(int i) { return 0.5; }
    )";
    const auto bits = [&](const char* body) { return result_of(declarations, body); };
    EXPECT_EQ(bits("data[0] = floatBitsToUint(parameter(2.0));"), as_bits(20));
    EXPECT_EQ(bits("float x = x * 30.0, y = x * 0.5; data[0] = floatBitsToUint(y);"), as_bits(1.5F));
    EXPECT_EQ(bits("for (float x = 1.0; x < 2.0; ++x) data[0] = uint(x * 3.0); data[0] += uint(x * 10.0);"), 4U);
    EXPECT_EQ(bits("if (id == 0) float x = 5.0; data[0] = uint(x * 10.0);"), 1U);
    EXPECT_EQ(bits("data[0] = uint(sqrt(4) * 10.0);"), 5U);
    Module module = kernel(declarations, "data[0] = uint(special * 10.0);");
    module.specializations.push_back({.id = 0, .text = "7"});
    EXPECT_EQ(run(module, {0}), Words{70});
}

TEST(GlslRewrite, AReplacedConstantKeepsItsMistakesAndItsPrecision) {
    const std::string start = "#version 300 es\nprecision mediump float;\nin float x;\nout float y;\n";
    EXPECT_EQ(error_of([&] { from_opengl(Stage::Fragment, start + "void main() { y = 0.1 * 3; }"); }).kind(),
              ErrorKind::InvalidInput);
    const auto is_relaxed = [&](const std::string& qualifier) {
        return has_relaxed_product(prepared(from_opengl(
            Stage::Fragment, start + "const " + qualifier + " float k = 0.1; void main() { y = (k * 3.0) * x; }")));
    };
    EXPECT_TRUE(is_relaxed(""));
    EXPECT_FALSE(is_relaxed("highp"));
}

TEST(GlslRewrite, TheLargestFloatsOfGlslEsAreFinite) {
    const char* text = "#version 310 es\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer D { float f; };\n"
                       "void main() { f = 3.4e38; }";
    EXPECT_EQ(run(from_opengl(Stage::Compute, text), {0}), Words{as_bits(3.4e38F)});
}

TEST(GlslRewrite, TheBodyOfADoLoopIsAScope) {
    EXPECT_EQ(result_of("", "int i = 17; do int i = int(data[0]++ * 0); while (i <= 0 && data[0] < 5);"), 1U);
}

TEST(GlslRewrite, ConvertedOutArgumentsAreIndexedInOrder) {
    const char* declarations = R"(
        int i = 1;
        struct Holder { float f[4]; } held[2];
        vec4 v = vec4(0);
        void f(int a, out int x, int b) { x = a * 10 + b; i = 0; }
        int g(out int x) { x = 7; return i++; }
    )";
    EXPECT_EQ(result_of(declarations, "f(4, v[i], 2); data[0] = uint(v.y);"), 42U);
    EXPECT_EQ(result_of(declarations, "data[0] = g(held[i].f[i + 1]); data[0] += uint(held[1].f[2]);"), 8U);
    EXPECT_EQ(result_of(declarations, "f(i++, v[i], i++); data[0] = uint(v.z);"), 12U);
    EXPECT_EQ(result_of(declarations, "f(i, v[i++], i); data[0] = uint(v.y);"), 12U);
    EXPECT_EQ(result_of(declarations, "uint u = 1; umulExtended(3, 5, u, v[u]); data[0] = uint(v.y);"), 15U);
}

TEST(GlslRewrite, BufferReferencesAdvanceWhereverTheyAreKept) {
    const char* declarations = R"(
        layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint w; };
        layout(push_constant) uniform P { Word first; };
        struct Cursor { Word p; };
    )";
    const char* body = R"(
        Cursor c = Cursor(first);
        c.p += 1;
        c.p.w = 7;
        Word all[2] = {first, first + 4};
        uint i = 1;
        (all[i++] -= 1 + 1).w = 8;
        all[1].w += i;
    )";
    EXPECT_EQ(run(kernel(declarations, body), {0, 0, 0}), (Words{0, 7, 10}));
}

TEST(GlslRewrite, ABufferReferenceKeepsItsScopedCoherence) {
    const auto loads = [](const std::string& qualifiers) {
        const std::string declarations = "#extension GL_KHR_memory_scope_semantics : require\n"
                                         "#pragma use_vulkan_memory_model\nlayout(buffer_reference) " +
                                         qualifiers +
                                         " buffer Word { uint w; }; layout(push_constant) uniform P { Word p; };";
        return kernel(declarations, "data[0] = p.w;").words;
    };
    EXPECT_NE(loads(""), loads("coherent"));
    EXPECT_EQ(loads("workgroupcoherent"), loads("coherent"));
    EXPECT_EQ(loads("nonprivate devicecoherent"), loads("coherent"));
}

TEST(GlslRewrite, PreciseReachesBuiltInFunctions) {
    const char* body = "precise float r = fma(uintBitsToFloat(data[0]), 0.0, 1.0); data[0] = uint(isnan(r));";
    EXPECT_EQ(run(kernel("", body), {0x7f800000}), Words{1});
}

TEST(GlslRewrite, RareSyntaxIsFollowed) {
    const char* text = R"(#version 450
        #extension GL_EXT_control_flow_attributes : require
        #extension GL_EXT_debug_printf : require
        #extension GL_EXT_null_initializer : require
        #define ONE 1
        shared uint zeros[3] = {};
        layout(local_size_x = 1) in;;
        layout(binding = 0) buffer D { uint data[]; };
        struct { int a, b[2]; } anonymous;
        float[2] pair(const in float[2], out int);
        void main(void) {
            [[unroll]] for (int i = 0; bool more = i < 2; ++i)
                data[0] += ONE .xx.y + 0xe+010;
            float f;
            precise f;
            if (data[0] == 0) debugPrintfEXT("\"%d\"\n", 1);
        })";
    EXPECT_NO_THROW(from_glsl(Stage::Compute, text));
}

} // namespace tepui::test
