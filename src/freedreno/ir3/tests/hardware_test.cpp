// Shaders that lead the compiler to the edge of a rule in docs/adreno-internals.md. Each is validated and run.
#include "driver/device.h"
#include "freedreno/ir3/tests/built.h"
#include "util/bits.h"

namespace tepui::ir3 {
namespace {

const std::string small_types = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n";
const std::string subgroup_extensions = "#extension GL_KHR_shader_subgroup_arithmetic : enable\n"
                                        "#extension GL_KHR_shader_subgroup_ballot : enable\n"
                                        "#extension GL_KHR_shader_subgroup_vote : enable\n"
                                        "#extension GL_KHR_shader_subgroup_shuffle : enable\n";

// Too long to be flattened or predicated.
std::string long_work(unsigned seed) {
    return fmt::format("for (uint k = 0u; k < 8u; ++k) atomicAdd(data[id & 255u], k + {}u);\n", seed);
}

TEST(Ir3Hardware, OnlySomeInstructionsNarrowTheirResult) {
    for (const char* value : {"(x >> 20) * (x & 255u) + id", "findLSB(x)", "bitfieldReverse(x)", "x + id"})
        EXPECT_TRUE(
            Built(kernel(small_types + "shared uint16_t halves[64];",
                         fmt::format("halves[id] = uint16_t({}); barrier(); data[id] = halves[63u - id];", value)))
                .matches_interpreter())
            << value;
    // These become a0.x.
    for (const char* index : {"(x >> 23) * (id & 3u) + (id & 1u)", "findLSB(id | 64u)"})
        EXPECT_TRUE(Built(kernel("uniform uint table[16] = uint[](3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3);",
                                 fmt::format("data[id] = table[{}];", index)))
                        .matches_interpreter())
            << index;
}

TEST(Ir3Hardware, SixteenBitFloatsRoundToNearest) {
    EXPECT_TRUE(Built(kernel(small_types + "uniform float u = 1.99999;",
                             "float16_t h = float16_t(float(x & 0xffffu) * 0.0137);\n"
                             "data[id] = packFloat2x16(f16vec2(h + h, h * float16_t(u)));"))
                    .matches_interpreter());
}

TEST(Ir3Hardware, AThirdSourceIsNeverIndexedWithoutAnOffset) {
    const Built built(kernel("uniform float table[4] = float[](1, 2, 3, 4);",
                             "data[id] = floatBitsToUint(fma(float(id), float(id & 7u), table[id & 3u]));"));
    EXPECT_EQ(built.count("mad.f32"), 1U);
    EXPECT_EQ(built.count("c<a0.x"), 1U);
    EXPECT_TRUE(built.matches_interpreter());
}

TEST(Ir3Hardware, TheBranchStackCountsEachPlaceWhereLanesWait) {
    const Built nested(kernel("", "if (id < 8u) { if (id < 4u) {" + long_work(1) + "} else {" + long_work(20) +
                                      "} data[id + 64u] = 1u; } else {" + long_work(40) + "}"));
    EXPECT_EQ(nested.launch.branch_stack, 3U);
    EXPECT_TRUE(nested.matches_interpreter());
    const Built killing(fragment("uniform int turns = 2; void main() { if (v.x < 0.5) discard; color = v;\n"
                                 "for (int i = 0; i < turns; ++i) color = color * color + v; }"));
    EXPECT_EQ(killing.launch.branch_stack, 1U);
    EXPECT_TRUE(killing.matches_interpreter());
}

TEST(Ir3Hardware, AFragmentShaderThatOverflowsTheStackGetsSingleWaves) {
    const auto lanes_at_depth = [](unsigned depth) {
        std::string body = "color.x += 0.25;";
        for (unsigned level = 0; level < depth; ++level)
            body = fmt::format("for (int i = 0; i < int(v.x * {}.0 + 0.5) && i < n; ++i) {{ {} color.y += w.x; }}",
                               level + 1, body);
        const Built built(fragment("uniform int n = 1; void main() { color = vec4(0);" + body + "}"));
        EXPECT_TRUE(built.matches_interpreter());
        return built.launch.wave_lanes;
    };
    EXPECT_EQ(lanes_at_depth(8), 128U);
    EXPECT_EQ(lanes_at_depth(66), 64U);
}

// Each level has work after its inner part, so that no two of them end at one address.
std::string deep_nest(unsigned depth) {
    std::string body = "sum += 1000u;";
    for (unsigned level = 0; level < depth; ++level) {
        const std::string work = fmt::format("atomicAdd(data[id & 255u], sum + {}u);", level);
        if (level % 5 == 3)
            body = fmt::format("for (uint i = 0u; i < 3u; ++i) {{ {} if ((x >> {}u & 3u) == i) break; sum += i; {} }}",
                               body, level, work);
        else
            body = fmt::format("if ((x >> {}u & 7u) != 0u) {{ {} {} }} else {{ sum ^= {}u; {} }}", level, body, work,
                               level, work);
    }
    return "uint sum = id;\n" + body + "\nbarrier(); atomicXor(data[255u - (id & 255u)], sum);";
}

TEST(Ir3Hardware, DeepNestingLeavesRoomForAllWavesOfABarrier) {
    const Built small(kernel("", deep_nest(12), 128));
    EXPECT_GT(small.launch.branch_stack, 8U);
    EXPECT_TRUE(small.matches_interpreter());
    for (const unsigned invocations : {1024, 2048}) {
        const Built large(kernel("", deep_nest(12), invocations));
        EXPECT_LE(large.launch.branch_stack, 8U);
        EXPECT_TRUE(large.matches_interpreter());
    }
}

TEST(Ir3Hardware, ABarrierLeavesRoomForTheRegistersOfAllWaves) {
    for (const unsigned invocations : {1024, 2048})
        EXPECT_TRUE(Built(kernel("",
                                 "uint a[100]; for (uint k = 0u; k < 100u; ++k) a[k] = x + k; a[x % 100u] = 7u;\n"
                                 "barrier(); atomicAdd(data[id & 255u], a[id % 100u]);",
                                 invocations))
                        .matches_interpreter());
}

TEST(Ir3Hardware, ADoubleWaveHoldsTwoSubgroups) {
    const std::string body =
        "uint r = subgroupShuffleXor(id, 33u) + gl_SubgroupSize + gl_SubgroupID;\n"
        "if (id % 3u == 1u) r += subgroupAdd(id) + subgroupExclusiveAdd(id) + subgroupBroadcastFirst(id);\n"
        "else if (id % 128u > 70u) r += subgroupBallot(id % 2u == 0u).y + (subgroupElect() ? 9u : 0u);\n"
        "if (id < 256u) data[id] = r + (subgroupAny(id == 5u) ? 100000u : 0u);";
    const Built single(kernel(subgroup_extensions, body, 256));
    const Built twice(kernel(subgroup_extensions, body, 2048));
    EXPECT_EQ(twice.launch.wave_lanes, 128U);
    EXPECT_EQ(single.ours.recorded.at(0), 33U + 64U + 100000U);
    EXPECT_EQ(twice.ours.recorded, single.ours.recorded) << twice.ours.message;
}

// The last `if` of the body must not branch straight to the loop's start, or its lanes would run a turn ahead.
TEST(Ir3Hardware, LanesRejoinBeforeEachTurnOfALoop) {
    const Built built(kernel(subgroup_extensions + "uniform uint n = 3u;",
                             "for (uint i = 0u; i++ < n;) { data[64u + id] += subgroupAdd(1u); if (id < 9u) {" +
                                 long_work(1) + "} }"));
    EXPECT_EQ(built.ours.recorded.at(64), 3U * 64U);
    EXPECT_EQ(built.ours.recorded.at(127), 3U * 64U);
}

TEST(Ir3Hardware, FineDerivativesArePairs) {
    const Built built(
        fragment("void main() { float f = v.x * v.y * 16.0; color = vec4(dFdxFine(f), dFdyFine(f), 0, 1); }", "450"));
    EXPECT_EQ(built.count("dsxpp.1"), 2U);
    EXPECT_EQ(built.count("dsypp.1"), 2U);
    EXPECT_TRUE(built.matches_interpreter());
}

TEST(Ir3Hardware, ShadingEachSampleTakesItsWeights) {
    const Built built(fragment("uniform sampler2D s; void main() { color = texture(s, v.xy) * w; }"));
    const CompiledPipeline pipeline = compile(find_backend("a630"), shader_test::compile_modules(built.file),
                                              {.sample_shading = true, .multisampled = true}, {});
    const auto launch = from_archive<ShaderLaunch>(pipeline.shaders.back().launch);
    ASSERT_EQ(launch.inputs.size(), 1U);
    EXPECT_EQ(launch.inputs[0].semantic, Semantic::PerspectiveSampleWeights);
    EXPECT_TRUE(launch.prefetches.empty());
}

TEST(Ir3Hardware, APrefetchMayStraddleTwoLocations) {
    std::string text = fragment("uniform sampler2D s; void main() { color = texture(s, vec2(v.w, w.x)) * v * w; }");
    const Built built(text.insert(text.find("clear\n"), "texture rgbw 0 (4, 4)\n"));
    ASSERT_EQ(built.launch.prefetches.size(), 1U);
    EXPECT_EQ(built.launch.prefetches[0].varying, 3U);
    EXPECT_TRUE(built.matches_interpreter());
}

TEST(Ir3Hardware, SinesGetAReducedAngle) {
    EXPECT_EQ(Built(fragment("void main() { color = vec4(sin(v.x * 100.0)); }")).count("rndne.f"), 1U);
}

TEST(Ir3Hardware, VolatileReadsAvoidTheTextureCache) {
    const Built built(
        kernel("layout(r32ui) volatile coherent uniform uimage2D image;\n"
               "layout(binding = 1) volatile coherent readonly buffer V { uint word; };",
               "data[id] = imageLoad(image, ivec2(0)).x * 3u + imageLoad(image, ivec2(0)).x + word * 5u + word;"));
    EXPECT_EQ(built.count("ldib.b"), 4U);
    EXPECT_EQ(built.count("isam"), 0U);
}

TEST(Ir3Hardware, PrefetchesStayInReachInALargeShader) {
    std::string body = "vec4 a[24]; for (int i = 0; i < 24; ++i) a[i] = v * float(i);\n"
                       "a[20] = texture(s, v.xy); a[22] = texture(t, v.xy); color = a[int(w.x * 23.0)];";
    const Built built(fragment("uniform sampler2D s, t; void main() {" + body + "}"));
    EXPECT_GT(built.launch.full_registers, 16U);
    EXPECT_EQ(built.launch.prefetches.size(), 2U);
    EXPECT_TRUE(built.matches_interpreter());
}

std::string geometry_with_atomic(unsigned vertices, const char* ticket) {
    return fmt::format("[require]\nGLSL >= 4.30\nSIZE {} 1\n[vertex shader]\nvoid main() {{}}\n[geometry shader]\n"
                       "layout(points) in; layout(points, max_vertices = {}) out;\n"
                       "layout(std430, binding = 0) buffer B {{ uint counter, log[]; }}; flat out uint ticket;\n"
                       "void main() {{ uint mine = atomicAdd(counter, 1u); if (mine > 2u) log[0] = mine;\n"
                       "for (int i = 0; i < {}; ++i) {{ ticket = {};\n"
                       "gl_Position = vec4((float(i) + 0.5) * 2.0 / {}.0 - 1.0, 0, 0, 1); EmitVertex(); }} }}\n"
                       "[fragment shader]\nflat in uint ticket; out vec4 c; void main() {{ c = vec4(ticket) / 8.0; }}\n"
                       "[test]\nssbo 0 8\nssbo 0 subdata uint 0 5\ndraw arrays GL_POINTS 0 1\nprobe rgba {} 0 0 0 0 0\n"
                       "probe ssbo uint 0 0 == 0\nprobe ssbo uint 0 4 == 0\n",
                       vertices, vertices, vertices, ticket, vertices, vertices - 1);
}

TEST(Ir3Hardware, TheWavesOfAGeometryShaderCannotShareAResult) {
    EXPECT_TRUE(Built(geometry_with_atomic(64, "mine")).matches_interpreter());
    EXPECT_TRUE(Built(geometry_with_atomic(128, "3u")).matches_interpreter());
    for (const char* ticket : {"mine", "log[1]"})
        EXPECT_NE(refusal(geometry_with_atomic(65, ticket)).find("over 64 vertices"), std::string::npos) << ticket;
}

TEST(Ir3Hardware, AGeometryInvocationIsItsOwnSubgroup) {
    std::string text = geometry_with_atomic(4, "subgroupElect() ? subgroupAdd(7u) + gl_SubgroupSize : 0u");
    const Built built(text.insert(text.find("layout(points) in"), subgroup_extensions));
    EXPECT_EQ(built.ours.recorded.at(0), as_bits(1.0F));
    EXPECT_EQ(built.count("movmsk"), 0U);
}

// Binding 0 is the result; each other buffer is the first `range` of the bytes 1 to 8.
class PartialBuffers final : public driver::Bindings {
public:
    PartialBuffers(runtime::Memory& memory, uint32_t range)
        : result(memory.allocate("result", 16).address()),
          data(memory.allocate_words("data", std::array{0x04030201U, 0x08070605U}).address()), range_(range) {}

    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}
    driver::Descriptor descriptor(const Resource& resource, uint32_t) override {
        return resource.binding == 0 ? driver::Descriptor{result, 16} : driver::Descriptor{data, range_};
    }

    uint64_t result;
    uint64_t data;

private:
    uint32_t range_;
};

TEST(Ir3Hardware, ARangeMayEndInsideAWord) {
    const auto run = [](uint32_t range, const char* type, const char* body) {
        const Built built(kernel(small_types + fmt::format("layout(std430, binding = 1) buffer S {{ {} items[]; }};\n"
                                                           "layout(binding = 2) uniform U {{ uint16_t a, b, c; }};",
                                                           type),
                                 body, 1));
        driver::Device device;
        PartialBuffers buffers(device.memory, range);
        device.dispatch(driver::Program(built.pipeline), buffers, {1, 1, 1});
        return std::pair(device.memory.load(buffers.result), device.memory.load(buffers.data + 4));
    };
    EXPECT_EQ(run(6, "uint16_t", "data[0] = items[2];").first, 0x0605U);
    EXPECT_EQ(run(6, "uint16_t", "items[2] = uint16_t(9);").second, 0x08070009U);
    EXPECT_EQ(run(6, "uint16_t", "data[0] = c;").first, 0x0605U);
    EXPECT_EQ(run(6, "uint16_t", "data[0] = items.length();").first, 3U);
    EXPECT_EQ(run(5, "uint8_t", "data[0] = items.length() * 16 + items[4];").first, 0x55U);
    EXPECT_EQ(run(6, "uint", "data[0] = items.length();").first, 1U);
}

} // namespace
} // namespace tepui::ir3
