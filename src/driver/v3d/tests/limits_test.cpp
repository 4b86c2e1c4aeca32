// Each limit of the V3D targets at its edge: the largest shader that fits runs right, and the next is refused by name.
#include "compiler/spirv/read.h"
#include "driver/v3d/tests/pipelines.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::driver {
namespace {

const std::initializer_list<const char*> all_generations = {"v3d33", "v3d42", "v3d71"};
const std::initializer_list<const char*> with_all_stages = {"v3d42", "v3d71"};

const std::string limits_header = "[require]\nGLSL >= 4.50\nSIZE 16 16\n";
const std::string corner_shader = "[vertex shader]\nin vec4 piglit_vertex;\n"
                                  "void main() { gl_Position = piglit_vertex; }\n";
const std::string white_shader = "[fragment shader]\nout vec4 colour;\nvoid main() { colour = vec4(1); }\n";
const std::string expect_white = "draw rect -1 -1 2 2\nprobe all rgba 1 1 1 1\n";

// `pattern` for each number below `count`, which stands in place of every '@'.
std::string repeated(unsigned count, std::string_view pattern) {
    std::string text;
    for (unsigned i = 0; i < count; ++i)
        for (const char c : pattern)
            text += c == '@' ? std::to_string(i) : std::string(1, c);
    return text;
}

std::string attributes_test(unsigned count) {
    std::string text = limits_header + "[vertex shader]\n" + repeated(count, "in vec4 a@;\n") +
                       "out vec4 sum;\nvoid main() {\n"
                       "gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, gl_InstanceID, 1);\n"
                       "sum = vec4(1);\n" +
                       repeated(count, "sum += abs(a@ - vec4(@, 1, 2, 3));\n") +
                       "}\n[fragment shader]\nin vec4 sum;\nout vec4 colour;\nvoid main() { colour = 1.0 / sum; }\n"
                       "[vertex data]\n" +
                       repeated(count, "a@/float/4 ") + "\n";
    for (unsigned vertex = 0; vertex < 3; ++vertex)
        text += repeated(count, "@ 1 2 3 ") + "\n";
    return text + "[test]\ndraw arrays GL_TRIANGLES 0 3\nprobe all rgba 1 1 1 1\n";
}

// The vertex shader's output i is x + i + 0.5.
std::string numbered_outputs(unsigned count) {
    return limits_header + "[vertex shader]\nin vec4 piglit_vertex;\n" + fmt::format("out float v[{}];\n", count) +
           "void main() {\ngl_Position = piglit_vertex;\n" + repeated(count, "v[@] = piglit_vertex.x + @.5;\n") + "}\n";
}

std::string varyings_test(unsigned count) {
    return numbered_outputs(count) + fmt::format("[fragment shader]\nin float v[{}];\n", count) +
           "out vec4 colour;\nvoid main() {\nfloat x = gl_FragCoord.x / 8.0 - 1.0;\nbool ok = true;\n" +
           repeated(count, "ok = ok && abs(floor(v[@] * 8.0) / 8.0 - x - @.5) < 0.1;\n") +
           "colour = vec4(ok);\n}\n[test]\n" + expect_white;
}

// The position takes four more components.
std::string geometry_inputs_test(unsigned count) {
    return numbered_outputs(count - 4) +
           "[geometry shader]\nlayout(triangles) in;\nlayout(triangle_strip, max_vertices = 3) out;\n" +
           fmt::format("in float v[][{}];\n", count - 4) +
           "void main() {\nfor (int i = 0; i < 3; ++i) {\nbool ok = true;\n" +
           repeated(count - 4, "ok = ok && v[i][@] == gl_in[i].gl_Position.x + @.5;\n") +
           "gl_Position = ok ? gl_in[i].gl_Position : vec4(0, 0, 0, 1);\nEmitVertex();\n}\n}\n" + white_shader +
           "[test]\n" + expect_white;
}

// Between them, the invocations emit a point for each of the window's 256 pixels.
std::string geometry_output_test(unsigned invocations, unsigned varyings) {
    const unsigned vertices = divide_up(256U, invocations);
    return limits_header + corner_shader +
           fmt::format("[geometry shader]\nlayout(triangles, invocations = {}) in;\n"
                       "layout(points, max_vertices = {}) out;\nout float v[{}];\n"
                       "void main() {{\nfor (int i = 0; i < {}; ++i) {{\nint n = gl_InvocationID * {} + i;\n"
                       "gl_Position = vec4((vec2(n % 16, n / 16) + 0.5) / 8.0 - 1.0, 0, 1);\n",
                       invocations, vertices, varyings, vertices, vertices) +
           repeated(varyings, "v[@] = n % 16 + @.5;\n") + "EmitVertex();\n}\n}\n" +
           fmt::format("[fragment shader]\nin float v[{}];\n", varyings) +
           "out vec4 colour;\nvoid main() {\nbool ok = true;\n" +
           repeated(varyings, "ok = ok && v[@] == gl_FragCoord.x + @.0;\n") + "colour = vec4(ok);\n}\n[test]\n" +
           expect_white;
}

std::string targets_test(unsigned count) {
    return limits_header + corner_shader + "[fragment shader]\n" +
           repeated(count, "layout(location = @) out vec4 c@;\n") + "void main() {\n" +
           repeated(count, "c@ = vec4(0.@, 1, 0, 1);\n") + "}\n[test]\n" +
           repeated(count, "texture storage @ 2D GL_RGBA32F (1 16 16)\n") + "fb tex 2d " + repeated(count, "@ ") +
           "\ndraw rect -1 -1 2 2\n" + repeated(count, "fb read tex 2d @\nprobe all rgba 0.@ 1 0 1\n");
}

// The first invocation sums what all have put into an array, from its far end on.
std::string compute_test(unsigned invocations, const char* storage, unsigned words) {
    const bool is_shared = *storage != '\0';
    return limits_header +
           fmt::format("[compute shader]\nlayout(local_size_x = {}) in;\n{} uint array[{}];\n"
                       "layout(binding = 0) buffer Out {{ uint sums[]; }};\nuniform uint count;\nvoid main() {{\n"
                       "uint id = gl_LocalInvocationIndex, last = array.length() - 1u;\n"
                       "array[last - id] = id + 1u;\nbarrier();\nuint sum = 0u;\n"
                       "for (uint i = 0u; i < count && id == 0u; ++i) sum += array[last - i];\n"
                       "if (id == 0u) sums[gl_WorkGroupID.x] = sum;\n}}\n"
                       "[test]\nssbo 0 12\nuniform uint count {}\ncompute 3 1 1\nprobe ssbo uint 0 8 == {}\n",
                       invocations, storage, words, is_shared ? invocations : 1,
                       is_shared ? invocations * (invocations + 1) / 2 : 1);
}

std::string offset_test(int offset) {
    return limits_header + corner_shader +
           fmt::format("[fragment shader]\nuniform isampler2D texels;\nout vec4 colour;\nvoid main() {{\n"
                       "colour = vec4(textureOffset(texels, vec2(0.51), ivec2({}, 0)).x == {});\n}}\n"
                       "[test]\ntexture integer 0 (32, 32) (0, 0) GL_RGBA32I\n",
                       offset, 16 + offset) +
           expect_white;
}

// For a limit that glslang has too: the compiler's message once a number in the SPIR-V is one larger. That number is
// the last of the four words of an instruction.
std::string refusal_of_one_more(const char* target, const std::string& text, uint32_t opcode, uint32_t number) {
    std::vector<Module> modules = shader_test::compile_modules(shader_test::parse("test", text));
    for (Module& module : modules)
        for (size_t i = 3; i < module.words.size(); ++i)
            if (module.words[i - 3] == (4 << 16 | opcode) && module.words[i] == number)
                ++module.words[i];
    try {
        compile(find_backend(target), modules, {}, {});
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

constexpr uint32_t op_execution_mode = 16, op_constant = 43, op_decorate = 71;

TEST(V3dLimits, Attributes) {
    for (const char* target : all_generations) {
        expect_pass(target, attributes_test(16));
        expect_refusal(target, attributes_test(17), "17 vertex attributes");
    }
}

TEST(V3dLimits, Varyings) {
    for (const char* target : all_generations) {
        expect_pass(target, varyings_test(64));
        expect_refusal(target, varyings_test(65), "65 components of varyings");
    }
}

TEST(V3dLimits, GeometryInputs) {
    for (const char* target : with_all_stages) {
        expect_pass(target, geometry_inputs_test(120));
        expect_refusal(target, geometry_inputs_test(121), "121 geometry input components");
    }
}

// A vertex takes a header, four rows for its position, and one for each varying.
TEST(V3dLimits, GeometryVerticesAndInvocations) {
    for (const char* target : with_all_stages) {
        expect_pass(target, geometry_output_test(1, 2));
        expect_refusal(target, geometry_output_test(1, 3), "2049 words for the vertices");
        const std::string most_invocations = geometry_output_test(32, 64);
        expect_pass(target, most_invocations);
        EXPECT_TRUE(
            mentions(refusal_of_one_more(target, most_invocations, op_execution_mode, 32), "33 geometry invocations"));
    }
}

// Only a shader with no fragment stage after it can get this far. Its position takes four of the rows.
TEST(V3dLimits, GeometryVertexSize) {
    const auto text = [](unsigned varyings) {
        return limits_header + "[geometry shader]\nlayout(points) in;\nlayout(points, max_vertices = 1) out;\n" +
               fmt::format("out vec4 v[62];\nout vec{} rest;\nvoid main() {{\nrest = vec{}(1);\n", varyings - 248,
                           varyings - 248) +
               repeated(62, "v[@] = vec4(1);\n") + "EmitVertex();\n}\n";
    };
    const auto compile_alone = [](const std::string& source) {
        std::vector<Module> modules = shader_test::compile_modules(shader_test::parse("test", source));
        std::erase_if(modules, [](const Module& module) { return spirv::stage_of(module) != Stage::Geometry; });
        return compile(find_backend("v3d42"), modules, {}, {.validate = true});
    };
    EXPECT_EQ(launch_of(compile_alone(text(251)), Stage::Geometry).outputs.rows(), 255U);
    EXPECT_THROW(compile_alone(text(252)), Error);
}

TEST(V3dLimits, ColourTargets) {
    for (const char* target : {"v3d33", "v3d42"}) {
        expect_pass(target, targets_test(4));
        expect_refusal(target, targets_test(5), "5 colour targets");
    }
    expect_pass("v3d71", targets_test(8));
    EXPECT_TRUE(mentions(refusal_of_one_more("v3d71", targets_test(8), op_decorate, 7), "9 colour targets"));
}

// Shared memory is ordinary memory, so there may be more than Mesa's driver offers.
TEST(V3dLimits, WorkgroupsAndSharedMemory) {
    for (const char* target : with_all_stages) {
        expect_pass(target, compute_test(256, "shared", 16384 / 4));
        expect_pass(target, compute_test(256, "shared", 65536 / 4));
        expect_refusal(target, compute_test(257, "shared", 257), "257 invocations");
    }
}

TEST(V3dLimits, PrivateArrays) {
    for (const char* target : with_all_stages) {
        expect_pass(target, compute_test(2, "", 65536));
        expect_refusal(target, compute_test(2, "", 65537), "bytes of private arrays");
    }
}

// Push constants are the same block, and only 128 bytes long.
TEST(V3dLimits, DefaultBlock) {
    const std::string text = limits_header + corner_shader +
                             "[fragment shader]\nuniform vec4 u[1024];\nuniform int last;\nout vec4 colour;\n"
                             "void main() { colour = u[1023] + u[last]; }\n"
                             "[test]\nuniform vec4 u[1023] 0.5 0.5 0.5 0.5\nuniform int last 1023\n" +
                             expect_white;
    for (const char* target : all_generations)
        expect_pass(target, text);
}

TEST(V3dLimits, Textures) {
    const std::string text = limits_header + corner_shader + "[fragment shader]\n" +
                             repeated(24, "layout(binding = @) uniform isampler2D t@;\n") +
                             "out vec4 colour;\nvoid main() {\nbool ok = true;\n" +
                             repeated(24, "ok = ok && texture(t@, vec2(0)).w == @;\n") +
                             "colour = vec4(ok);\n}\n[test]\n" +
                             repeated(24, "texture integer @ (2, 2) (0, @) GL_RGBA32I\n") + expect_white;
    for (const char* target : all_generations) {
        expect_pass(target, text);
        expect_pass(target, offset_test(7));
        expect_pass(target, offset_test(-8));
        EXPECT_TRUE(mentions(refusal_of_one_more(target, offset_test(7), op_constant, 7), "offsets from -8 to 7"));
    }
}

TEST(V3dLimits, MissingFeaturesAreNamed) {
    const auto fragment = [](const char* declarations, const char* value) {
        return limits_header + corner_shader +
               fmt::format("[fragment shader]\n{}\nout vec4 colour;\nvoid main() {{ colour = vec4({}); }}\n[test]\n",
                           declarations, value);
    };
    expect_refusal("v3d33", fragment("", "gl_PrimitiveID"), "gl_PrimitiveID");
    expect_refusal("v3d33", fragment("uniform samplerCubeArray t;", "texture(t, vec4(1))"), "cube map arrays");
    expect_refusal("v3d33", fragment("uniform sampler2D t;", "textureGather(t, vec2(0), 1)"), "any channel but");
    expect_refusal("v3d33",
                   fragment("uniform sampler2D t;", "texture(t, vec2(0))") +
                       "texture rgbw 0 (2, 2) GL_RGBA32F\ntexparameter 2D mag linear\ndraw rect -1 -1 2 2\n",
                   "linear filtering");
    expect_refusal("v3d42",
                   limits_header +
                       "[vertex shader]\n#extension GL_ARB_shader_viewport_layer_array : require\n"
                       "void main() { gl_Position = vec4(1); gl_Layer = 1; }\n" +
                       white_shader,
                   "layer and viewport from a vertex shader");
    expect_refusal("v3d42",
                   limits_header +
                       "[vertex shader]\nin vec4 p;\nvoid main() { gl_Position = p; gl_CullDistance[0] = p.x; }\n"
                       "[fragment shader]\nlayout(early_fragment_tests) in;\n"
                       "void main() { if (gl_FragCoord.x < 1.0) discard; }\n"
                       "[test]\nenable GL_DEPTH_TEST\ndraw rect -1 -1 2 2\n",
                   "early fragment tests");
}

} // namespace
} // namespace tepui::driver
