// Each limit of docs/adreno.md: the largest shader that works, and the refusal of one more.
#include <algorithm>

#include "compiler/link/check_limits.h"
#include "compiler/nir/form/builder.h"
#include "freedreno/ir3/tests/built.h"

namespace tepui::ir3 {
namespace {

// `line` once for each number below `count`, with that number for each @.
std::string for_each_number(unsigned count, std::string_view line) {
    std::string text;
    for (unsigned number = 0; number < count; ++number)
        for (const char c : line)
            text += c == '@' ? std::to_string(number) : std::string(1, c);
    return text;
}

std::string drawing(const std::string& vertex, const std::string& geometry, const std::string& fragment,
                    const std::string& commands = "draw rect -1 -1 2 2\n") {
    return "[require]\nGLSL >= 4.50\nSIZE 8 8\n[vertex shader]\nlayout(location = 0) in vec4 piglit_vertex;\n" +
           vertex + (geometry.empty() ? "" : "\n[geometry shader]\n" + geometry) + "\n[fragment shader]\n" + fragment +
           "\n[test]\n" + commands + pixel_probes();
}

void expect_edge(auto shader, unsigned most, const char* complaint) {
    EXPECT_TRUE(Built(shader(most)).matches_interpreter()) << complaint;
    const std::string message = refusal(shader(most + 1));
    EXPECT_NE(message.find(complaint), std::string::npos) << complaint << ": " << message;
}

TEST(Ir3Limits, Workgroup) {
    const auto sized = [](unsigned x, unsigned y) {
        std::string text = kernel("shared uint passed[2048];",
                                  "passed[id] = x; barrier(); atomicAdd(data[id & 255u], passed[id ^ 1023u]);", 1);
        return text.replace(text.find("= 1)"), 3, fmt::format("= {}, local_size_y = {}", x, y));
    };
    expect_edge([&](unsigned y) { return sized(128, y); }, 16, "invocations in a workgroup");
    EXPECT_TRUE(Built(sized(1024, 1)).matches_interpreter());
    EXPECT_NE(refusal(sized(1025, 1)), "");
}

TEST(Ir3Limits, SharedMemory) {
    expect_edge(
        [](unsigned words) {
            return kernel(fmt::format("shared uint s[{}];", words),
                          fmt::format("s[{}u - id] = x; s[id] = id; barrier(); data[id] = s[{}u + id] + s[63u - id];",
                                      words - 1, words - 64));
        },
        8192, "bytes of shared memory");
}

TEST(Ir3Limits, PrivateMemory) {
    expect_edge(
        [](unsigned words) {
            return kernel(
                "",
                fmt::format("uint a[{}]; a[{}u - id] = x; a[id] = 5u; data[id] = a[{}u - id + data[9]] + a[id];", words,
                            words - 1, words - 1),
                2);
        },
        32768, "bytes of private memory");
}

TEST(Ir3Limits, Attributes) {
    expect_edge(
        [](unsigned count) {
            return drawing(for_each_number(count - 1, "layout(location = @ + 1) in vec4 a@;") +
                               "out float f; void main() { gl_Position = piglit_vertex; f = (0.0" +
                               for_each_number(count - 1, " + a@.w") + ") / 64.0; }",
                           "", "in float f; out vec4 c; void main() { c = vec4(f); }");
        },
        32, "vertex attributes");
}

std::string with_varyings(unsigned count, const std::string& builtins) {
    return drawing(
        for_each_number(count, "out vec4 v@;") + "void main() { gl_Position = piglit_vertex;" + builtins +
            for_each_number(count, "v@ = floor(piglit_vertex.xyxy * vec4(@ + 1, @ + 41, @ + 81, @ + 121));") + "}",
        "",
        for_each_number(count, "in vec4 v@;") + "out vec4 c; void main() { c = vec4(0);" +
            for_each_number(count, "c = max(c * 0.5, abs(v@) / 256.0);") + "}");
}

TEST(Ir3Limits, Varyings) {
    expect_edge([](unsigned count) { return with_varyings(count, ""); }, 31, "components of varyings");
    const std::string distances = for_each_number(4, "gl_ClipDistance[@] = piglit_vertex.x + 2.0;");
    expect_edge([&](unsigned count) { return with_varyings(count, distances); }, 30, "built-in outputs");
}

TEST(Ir3Limits, ColourTargets) {
    const auto writing = [](unsigned target) {
        return drawing("void main() { gl_Position = piglit_vertex; }", "",
                       fmt::format("layout(location = {}) out vec4 c; void main() {{ c = vec4(0, 1, 0, 1); }}", target),
                       for_each_number(8, "texture storage @ 2D GL_RGBA8 (1 8 8)\n") + "fb tex 2d" +
                           for_each_number(8, " @") + "\ndraw rect -1 -1 2 2\nfb tex 2d 7\n");
    };
    EXPECT_TRUE(Built(writing(7)).matches_interpreter());
    EXPECT_EQ(Built(writing(7)).ours.recorded.at(1), as_bits(1.0F));
    // glslang itself refuses a ninth, which SPIR-V can name.
    nir::Shader ninth;
    ninth.interface = {.stage = Stage::Fragment, .outputs = {{.location = 8}}};
    nir::Builder b(ninth);
    b.store_output(b.f32(1), 8, 0);
    EXPECT_THROW(link::check_limits(find_backend("a630").chip(), ninth), Error);
}

// The last vertex of the last invocation decides each pixel.
std::string emitting(unsigned vertices, unsigned invocations, unsigned inputs) {
    return drawing(
        for_each_number(inputs, "out vec4 v@;") + "void main() {" +
            for_each_number(inputs, "v@ = vec4(gl_VertexID + 1) * vec4(@ + 1, @ + 41, @ + 81, @ + 121);") + "}",
        fmt::format("layout(points, invocations = {}) in; layout(points, max_vertices = {}) out;\n", invocations,
                    vertices) +
            for_each_number(inputs, "in vec4 v@[];") + "flat out vec3 g; void main() { vec4 sum = vec4(0);" +
            for_each_number(inputs, "sum += v@[0];") +
            fmt::format(
                "for (int i = 0; i < {}; ++i) {{ g = vec3(i, gl_InvocationID, dot(sum, vec4(1)) / 64.0) / 256.0;\n"
                "gl_Position = vec4((vec2(i & 7, i >> 3 & 7) + 0.5) / 4.0 - 1.0, 0, 1); EmitVertex(); }} }}",
                vertices),
        "flat in vec3 g; out vec4 c; void main() { c = vec4(g, 1); }", "draw arrays GL_POINTS 0 1\n");
}

TEST(Ir3Limits, Geometry) {
    expect_edge([](unsigned vertices) { return emitting(vertices, 2, 1); }, 256, "vertices");
    expect_edge([](unsigned invocations) { return emitting(3, invocations, 1); }, 32, "invocations");
    expect_edge([](unsigned inputs) { return emitting(3, 1, inputs); }, 32, "geometry input components");
}

// Past the end of the constant file, uniforms come from memory.
TEST(Ir3Limits, Uniforms) {
    for (const unsigned count : {240, 241, 1024}) {
        std::string text =
            kernel(fmt::format("uniform uvec4 u[{}];", count), fmt::format("data[id] = u[{}u - id].w;", count - 1));
        const Built built(text.insert(text.find("compute 1"), fmt::format("uniform uvec4 u[{}] 1 2 3 4\n", count - 1)));
        EXPECT_LE(built.launch.const_vec4s, 256U);
        EXPECT_EQ(built.count("ldc") != 0, count > 240);
        EXPECT_EQ(built.ours.recorded.at(0), 4U);
    }
}

// Past the end of a table, descriptors are bindless, where a texture and its sampler are two.
TEST(Ir3Limits, Descriptors) {
    for (const unsigned count : {16, 17}) {
        std::string text =
            kernel(fmt::format("layout(binding = 0) uniform sampler2D s[{}];", count),
                   fmt::format("data[id] = packUnorm4x8(textureLod(s[{}], vec2(id & 1u, 0), 0.0));", count - 1));
        const Built built(text.insert(text.find("compute 1"), fmt::format("texture rgbw {} (4, 4)\n", count - 1)));
        EXPECT_EQ(built.launch.bindless, count > 16);
        const auto is_apart = [](const ResourceSlots& slots) { return slots.sampler != slots.descriptor; };
        EXPECT_EQ(std::ranges::any_of(built.launch.slots.begin(), built.launch.slots.end() - 2, is_apart), count > 16);
        EXPECT_EQ(built.ours.recorded.at(1), 0xff00ff00U);
    }
    // The kernel's own buffer is the 64th.
    for (const unsigned count : {63, 64}) {
        std::string text = kernel(fmt::format("layout(binding = 1) buffer A {{ uint word; }} a[{}];", count),
                                  fmt::format("data[id] = atomicAdd(a[{}].word, 1u);", count - 1), 1);
        const Built built(
            text.insert(text.find("compute 1"), fmt::format("ssbo {} 4\nssbo {} subdata uint 0 7\n", count, count)));
        EXPECT_EQ(built.launch.bindless, count > 63);
        EXPECT_EQ(built.ours.recorded.at(0), 7U) << built.ours.message;
    }
}

} // namespace
} // namespace tepui::ir3
