// Each limit of gfx1030: the largest shader within it gives the right result, and the next is refused by name.
#include <gtest/gtest.h>

#include <functional>
#include <regex>

#include "tools/shader_test/run.h"

namespace tepui::rdna {
namespace {

// `text` with each @ replaced by the number.
std::string with_number(const std::string& text, unsigned number) {
    return std::regex_replace(text, std::regex("@"), std::to_string(number));
}

std::string for_each_number(unsigned count, const std::string& text) {
    std::string all;
    for (unsigned i = 0; i < count; ++i)
        all += with_number(text, i) + "\n";
    return all;
}

shader_test::RunResult run_text(const std::string& text, const CompileOptions& options) {
    return shader_test::run(shader_test::parse("limit", "[require]\nGLSL >= 4.50\nSIZE 4 4\n" + text),
                            {"gfx1030", options});
}

void expect_pass(const std::string& text, const Stress& stress = {}) {
    for (const uint32_t wave_size : {32, 64}) {
        const shader_test::RunResult result =
            run_text(text, {.stress = stress, .validate = true, .wave_size = wave_size});
        EXPECT_EQ(result.outcome, shader_test::Outcome::Pass) << "wave" << wave_size << ": " << result.message;
    }
}

void expect_refusal(const std::string& text, const char* words) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, run_text(text, {}).message);
}

void expect_edge(const std::function<std::string(unsigned)>& make, unsigned largest, const char* words) {
    expect_pass(make(largest));
    expect_refusal(make(largest + 1), words);
}

std::string kernel_test(const std::string& code, unsigned expected) {
    return "[compute shader]\nlayout(binding = 0) buffer B { uint result, zero; };\n" + code +
           with_number("\n[test]\nssbo 0 8\ncompute 1 1 1\nprobe ssbo uint 0 0 == @\n", expected);
}

const std::string all_green = "[test]\ndraw rect -1 -1 2 2\nprobe all rgba 0 1 0 1\n";
const std::string green_fragments = "[fragment shader]\nout vec4 color; void main() { color = vec4(0, 1, 0, 1); }\n";

TEST(RdnaLimits, Workgroup) {
    const auto make = [](const std::string& size) {
        return kernel_test("layout(" + size +
                               ") in; shared uint ids[1024]; void main() { uint i = gl_LocalInvocationIndex;"
                               "ids[i] = i; barrier(); atomicAdd(result, ids[1023 - i]); }",
                           1024 * 1023 / 2);
    };
    for (const char* size : {"local_size_x = 1024", "local_size_y = 1024", "local_size_x = 16, local_size_z = 64"})
        expect_pass(make(size));
    expect_refusal(make("local_size_x = 25, local_size_y = 41"),
                   "1025 invocations in a workgroup, but gfx1030 allows 1024");
}

TEST(RdnaLimits, SharedMemory) {
    expect_edge(
        [](unsigned n) {
            return kernel_test(with_number("layout(local_size_x = 128) in; shared uint words[@]; void main() {"
                                           "uint i = gl_LocalInvocationIndex; words[@ - 1 - i] = i + 7; barrier(); if "
                                           "(i == 127) result = words[@ - 1 - zero]; }",
                                           n),
                               7);
        },
        16384, "shared memory, but gfx1030 allows 65536");
}

TEST(RdnaLimits, Scratch) {
    const auto make = [](unsigned n) {
        return kernel_test(
            with_number("layout(local_size_x = 64) in; void main() { uint words[@], i = gl_LocalInvocationIndex;"
                        "words[@ - 1 - zero] = i; words[zero] = 1; atomicAdd(result, words[@ - 1 - 2 * zero] + words[2 "
                        "* zero]); }",
                        n),
            2080);
    };
    expect_edge(make, 8191 * 1024 / 256, "bytes of scratch");
}

TEST(RdnaLimits, Varyings) {
    const auto make = [](unsigned n, const std::string& more) {
        return "[vertex shader]\nin vec4 piglit_vertex; uniform int k = 3;" + for_each_number(n, "flat out ivec4 v@;") +
               "void main() { gl_Position = piglit_vertex; int w = int(piglit_vertex.w);" +
               for_each_number(n, "v@ = w * k * (4 * @ + ivec4(1, 2, 3, 4));") +
               "}\n[fragment shader]\nout vec4 color;" + for_each_number(n, "flat in ivec4 v@;") +
               "void main() { bool ok = " + more + ";" +
               for_each_number(n, "ok = ok && v@ == 3 * (4 * @ + ivec4(1, 2, 3, 4));") +
               "color = vec4(0, ok, 0, 1); }\n" + all_green;
    };
    expect_edge([&](unsigned n) { return make(n, "true"); }, 32,
                "33 varyings of four components, but gfx1030 allows 32");
    expect_edge([&](unsigned n) { return make(n, "gl_PrimitiveID < 2"); }, 31,
                "33 varyings of four components, but gfx1030 allows 32");
}

TEST(RdnaLimits, ColorTargets) {
    const auto make = [](unsigned n) {
        return "[vertex shader passthrough]\n[fragment shader]\n" +
               with_number("layout(location = 0) out vec4 c[@];", n) + "void main() {" +
               for_each_number(n, "c[@] = vec4(@) / 8;") + "}\n[test]\n" +
               for_each_number(8, "texture rgbw @ (4, 4) GL_RGBA32F") +
               "fb tex 2d 0 1 2 3 4 5 6 7\ndraw rect -1 -1 2 2\n"
               "fb tex 2d 7\nprobe all rgba 0.875 0.875 0.875 0.875\n";
    };
    expect_edge(make, 8, "9 colour targets, but gfx1030 allows 8");
}

TEST(RdnaLimits, ClipAndCullDistances) {
    const auto make = [](unsigned n) {
        return with_number(
                   "[vertex shader]\nin vec4 piglit_vertex; out float gl_ClipDistance[4], gl_CullDistance[@ - 4];"
                   "void main() { gl_Position = piglit_vertex;"
                   "for (int i = 0; i < 4; ++i) gl_ClipDistance[i] = 1;"
                   "for (int i = 0; i < @ - 4; ++i) gl_CullDistance[i] = i == @ - 5 ? piglit_vertex.x + 0.01 : 1; }\n",
                   n) +
               green_fragments +
               "[test]\nclear color 0 0 0 0\nclear\ndraw rect -1 -1 0.5 2\ndraw rect -0.5 -1 1.5 2\n"
               "probe rgba 0 0 0 0 0 0\nprobe rgba 1 0 0 1 0 1\n";
    };
    expect_edge(make, 8, "9 clip and cull distances together, but gfx1030 allows 8");
}

// Each invocation emits `vertices` points of `varyings` vectors, and only the very last one reaches the probed pixel.
std::string geometry_test(unsigned vertices, unsigned invocations, unsigned varyings) {
    return "[vertex shader]\nvoid main() { gl_Position = vec4(gl_VertexID); }\n[geometry shader]\n" +
           with_number("const int vertices = @;", vertices) + with_number("const int invocations = @;", invocations) +
           "layout(points, invocations = invocations) in; layout(points, max_vertices = vertices) out;" +
           for_each_number(varyings, "flat out ivec4 v@;") +
           "void main() { for (int i = 0; i < vertices; ++i) {"
           "bool last = i == vertices - 1 && gl_InvocationID == invocations - 1 && gl_in[0].gl_Position.x == 2;"
           "gl_Position = vec4(last ? 0.25 : -0.75, 0.25, 0, 1);" +
           for_each_number(varyings, "v@ = i + 4 * @ + ivec4(0, 1, 2, 3);") +
           "EmitVertex(); } }\n[fragment shader]\nout vec4 color;" + for_each_number(varyings, "flat in ivec4 v@;") +
           with_number("void main() { bool ok = true; int i = @ - 1;", vertices) +
           for_each_number(varyings, "ok = ok && v@ == i + 4 * @ + ivec4(0, 1, 2, 3);") +
           "color = vec4(0, ok, 0, 1); }\n[test]\ndraw arrays GL_POINTS 0 3\nprobe rgba 2 2 0 1 0 1\n";
}

TEST(RdnaLimits, GeometryShaders) {
    expect_edge([](unsigned n) { return geometry_test(n, 1, 1); }, 256, "max_vertices");
    expect_edge([](unsigned n) { return geometry_test(3, n, 1); }, 32, "invocations");
    expect_edge([](unsigned n) { return geometry_test(256, 2, n); }, 14, "bytes of LDS");
    expect_edge([](unsigned n) { return geometry_test(4, 3, n); }, 32,
                "33 varyings of four components, but gfx1030 allows 32");
    expect_pass(geometry_test(20, 5, 1)); // 12 invocations would fit, which is no whole number of primitives
}

// The texture is 64 texels wide, red on the left and green on the right. Each offset just reaches the other half.
TEST(RdnaLimits, TexelOffsets) {
    expect_pass(
        "[vertex shader passthrough]\n[fragment shader]\nuniform sampler2D image; uniform int low = -32, high = 31;"
        "out vec4 color; void main() { color = vec4(textureGatherOffset(image, vec2(64, 1) / 64, ivec2(low, 0), 0).x,"
        "textureGatherOffset(image, vec2(2, 1) / 64, ivec2(high, 0), 1).x, 0, 1); }\n"
        "[test]\ntexture rgbw 0 (64, 64)\ndraw rect -1 -1 2 2\nprobe all rgba 1 1 0 1\n");
}

// The table holds four words, the buffer's descriptor, that of the default block, and the block.
TEST(RdnaLimits, UniformsAndDescriptors) {
    const auto make = [](unsigned n) {
        return kernel_test(with_number("layout(local_size_x = 1) in; uniform uvec4 u[@]; void main() {"
                                       "result = u[@ - 1].w + u[@ - 1 - zero].z; }",
                                       n),
                           0) +
               with_number("uniform uvec4 u[@] 1 2 30 400\ncompute 1 1 1\nprobe ssbo uint 0 0 == 430\n", n - 1);
    };
    expect_edge(make, (1 << 20) / 16 - 3, "descriptors, but gfx1030 allows 1048576");
}

// Each level of nesting holds a lane mask, and there are more than the VGPRs that may be spent on them can hold.
TEST(RdnaLimits, SgprsSpillPastTheVgprs) {
    const auto nest = [](unsigned depth) {
        unsigned expected = 0;
        for (unsigned lane = 0; lane < 64; ++lane)
            expected += std::min(lane * lane, depth);
        return kernel_test(
            "layout(local_size_x = 64) in; void main() { uint n = gl_LocalInvocationIndex * gl_LocalInvocationIndex;" +
                for_each_number(depth, "if (n > @) {") + for_each_number(depth, "atomicAdd(result, 1); }") + "}",
            expected);
    };
    expect_pass(nest(1100));
    expect_pass(nest(150), {.tight_registers = true});
}

} // namespace
} // namespace tepui::rdna
