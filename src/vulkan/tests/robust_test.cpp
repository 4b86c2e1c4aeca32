// robustBufferAccess. Each bound range lies in the middle of a larger buffer, whose other words must be neither seen
// nor changed. Vulkan would allow more than these tests do: they hold the driver to what docs/vulkan.md promises.
#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

constexpr uint32_t guard_word = 0x5a5a5a5a;
constexpr uint32_t guard_words = 64;
constexpr VkDeviceSize guard_bytes = guard_words * 4;

Words between_guards(const Words& range) {
    Words words(2 * guard_words + range.size(), guard_word);
    std::copy(range.begin(), range.end(), words.begin() + guard_words);
    return words;
}

// For arrays of four elements: the last, the next, one in the guard, one before the start, and two that no allocation
// holds. None wraps round to the start when it is multiplied by an element's size.
const Words probed_indices = {3, 4, 7, uint32_t(-2), 1U << 20, (1U << 26) - 3};
const char* const probe_source = R"(
    layout(local_size_x = 6) in;
    layout(binding = 0) readonly buffer Indices { uint indices[]; };
    layout(binding = 1) buffer Out { uint results[]; };
    #define LANE gl_LocalInvocationIndex
    #define INDEX indices[LANE]
)";

struct ProbedType {
    const char* name;
    uint32_t bytes;
    const char* as_word; // of the value `v`
};
constexpr ProbedType probed_types[] = {{"uint8_t", 1, "v"},        {"uint16_t", 2, "v"},
                                       {"uint", 4, "v"},           {"uint64_t", 8, "v >> 32"},
                                       {"u8vec4", 4, "v.x & v.w"}, {"uvec3", 12, "v.x & v.z"},
                                       {"uvec4", 16, "v.x & v.w"}, {"u64vec4", 32, "v.x & v.w >> 32"}};

std::string probe_with(const ProbedType& type, const char* code) {
    return fmt::format("#define T {}\n#define AS_WORD uint({})\n", type.name, type.as_word) + probe_source + code;
}

TEST_P(Driver, RobustLoadsGiveZeroOutsideTheRange) {
    TestClient client(true);
    for (const ProbedType& type : probed_types) {
        const MappedBuffer data = client.filled(between_guards(Words(type.bytes, 0x81818181))), out = client.buffer(18);
        const VkDeviceSize range = 4 * type.bytes;
        client.dispatch(probe_with(type, R"(
            layout(binding = 2, scalar) buffer Writable { T writable[]; };
            layout(binding = 3, scalar) readonly buffer Fixed { T fixed_values[]; };
            layout(binding = 4, scalar) uniform Constants { T constants[8]; };
            uint low_byte(T v) { return AS_WORD & 0xff; }
            void main() {
                results[LANE] = low_byte(writable[INDEX]);
                results[6 + LANE] = low_byte(fixed_values[INDEX]);
                results[12 + LANE] = low_byte(constants[INDEX]);
            })"),
                        {storage(client.filled(probed_indices)), storage(out), storage(data, range, guard_bytes),
                         storage(data, range, guard_bytes), uniform(data, range, guard_bytes)});
        EXPECT_EQ(contents(out), (Words{0x81, 0, 0, 0, 0, 0, 0x81, 0, 0, 0, 0, 0, 0x81, 0, 0, 0, 0, 0})) << type.name;
    }
}

TEST_P(Driver, RobustStoresAreDroppedOutsideTheRange) {
    TestClient client(true);
    for (const ProbedType& type : probed_types) {
        const MappedBuffer data = client.filled(between_guards(Words(type.bytes)));
        client.dispatch(probe_with(type, R"(
            layout(binding = 2, scalar) buffer Data { T values[]; };
            void main() { values[INDEX] = ~T(LANE); })"),
                        {storage(client.filled(probed_indices)), storage(client.buffer(1)),
                         storage(data, 4 * type.bytes, guard_bytes)});
        Words expected(type.bytes);
        std::fill_n(reinterpret_cast<uint8_t*>(expected.data()) + 3 * type.bytes, type.bytes, 0xff);
        EXPECT_EQ(contents(data), between_guards(expected)) << type.name;
    }
}

TEST_P(Driver, RobustAtomicsGiveZeroAndChangeNothingOutsideTheRange) {
    TestClient client(true);
    const MappedBuffer data = client.filled(between_guards({1, 2, 3, 4})), out = client.buffer(6);
    client.dispatch(std::string(probe_source) + R"(
        layout(binding = 2) buffer Data { uint values[]; };
        void main() {
            atomicAdd(values[INDEX], 1);
            results[LANE] = atomicCompSwap(values[INDEX], 5, 9) + atomicMax(values[INDEX], 20);
        })",
                    {storage(client.filled(probed_indices)), storage(out), storage(data, 16, guard_bytes)});
    EXPECT_EQ(contents(out), (Words{14, 0, 0, 0, 0, 0}));
    EXPECT_EQ(contents(data), between_guards({1, 2, 3, 20}));
}

TEST_P(Driver, RobustTexelBuffersEndWithTheirView) {
    TestClient client(true);
    const MappedBuffer read = client.filled(between_guards({1, 2, 3, 4})), written = client.filled(contents(read));
    const MappedBuffer out = client.buffer(18);
    const auto view = [&](VkDescriptorType type, const MappedBuffer& buffer) {
        return client.texel_buffer(type, buffer, VK_FORMAT_R32_UINT, 16, guard_bytes);
    };
    client.dispatch(std::string(probe_source) + R"(
        layout(binding = 2) uniform usamplerBuffer fetched;
        layout(binding = 3, r32ui) coherent uniform uimageBuffer stored;
        void main() {
            results[LANE] = texelFetch(fetched, int(INDEX)).x;
            results[6 + LANE] = imageLoad(stored, int(INDEX)).x;
            imageStore(stored, int(INDEX), uvec4(10));
            results[12 + LANE] = imageAtomicAdd(stored, int(INDEX), 5);
        })",
                    {storage(client.filled(probed_indices)), storage(out),
                     view(VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, read),
                     view(VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, written)});
    EXPECT_EQ(contents(out), (Words{4, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 10, 0, 0, 0, 0, 0}));
    EXPECT_EQ(contents(written), between_guards({1, 2, 3, 15}));
}

// These offsets are the same in all lanes, so they take the scalar and the constant paths.
TEST_P(Driver, RobustRangesMoveWithDynamicOffsets) {
    TestClient client(true);
    const MappedBuffer data = client.filled(between_guards({1, 2, 3, 4})), out = client.buffer(8);
    client.dispatch(R"(
        layout(binding = 0) uniform Constants { uvec4 constants[4]; };
        layout(binding = 1) readonly buffer Fixed { uint fixed_values[]; };
        layout(binding = 2) buffer Data { uint values[]; };
        layout(binding = 3) buffer Out { uint results[8]; };
        layout(push_constant) uniform Push { uint one, far; };
        void main() {
            results = uint[](constants[0].w, constants[1].x, constants[one].y, constants[far].x, fixed_values[one],
                             fixed_values[9], fixed_values[far], values.length());
            values[9] = values[far] = 7;
        })",
                    {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, {data.handle, 0, 16}},
                     {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, {data.handle, 0, 16}},
                     {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, {data.handle, 128, 16}},
                     storage(out)},
                    {.push = {1, 1U << 24}, .dynamic_offsets = {guard_bytes, guard_bytes, guard_bytes - 128}});
    EXPECT_EQ(contents(out), (Words{4, 0, 0, 0, 2, 0, 0, 4}));
    EXPECT_EQ(contents(data), between_guards({1, 2, 3, 4}));
}

// The optimiser would like to merge these accesses. Those in range must still happen, at both ends.
TEST_P(Driver, RobustNeighboursKeepTheirOwnBounds) {
    TestClient client(true);
    const MappedBuffer source = client.filled(between_guards({1, 2, 3, 4, 5, 6}));
    const MappedBuffer target = client.filled(between_guards(Words(6))), sums = client.buffer(6);
    client.dispatch(R"(
        layout(local_size_x = 6) in;
        layout(binding = 0) buffer In { uint source[]; };
        layout(binding = 1) buffer Out { uint target[]; };
        layout(binding = 2) buffer Sums { uint sums[]; };
        void main() {
            int i = int(gl_LocalInvocationIndex);
            sums[i] = source[i - 1] * 100 + source[i] * 10 + source[i + 1];
            for (int k = 0; k < 4; k++)
                target[4 * i - 1 + k] = 4 * i + k;
        })",
                    {storage(source, 24, guard_bytes), storage(target, 24, guard_bytes), storage(sums)});
    EXPECT_EQ(contents(sums), (Words{12, 123, 234, 345, 456, 560}));
    EXPECT_EQ(contents(target), between_guards({1, 2, 3, 4, 5, 6}));
}

TEST_P(Driver, RobustVectorsThatStraddleTheEndStopThere) {
    TestClient client(true);
    const MappedBuffer data = client.filled(between_guards({1, 2, 3, 4, 5, 6})), out = client.buffer(12);
    client.dispatch(R"(
        layout(binding = 0) buffer Vectors { uvec4 vectors[]; };
        layout(binding = 1) buffer Wide { u64vec4 wide; };
        layout(binding = 2) buffer Out { uvec4 straddling; u64vec2 inside, beyond; };
        void main() {
            straddling = vectors[gl_LocalInvocationIndex + 1];
            u64vec4 all = wide;
            inside = all.xy;
            beyond = all.zw;
            vectors[gl_LocalInvocationIndex + 1] = uvec4(5, 6, 7, 8);
        })",
                    {storage(data, 24, guard_bytes), storage(data, 24, guard_bytes), storage(out)});
    const Words got = contents(out);
    EXPECT_TRUE(got == (Words{5, 6, 0, 0, 1, 2, 3, 4, 5, 6, 0, 0}) ||
                got == (Words{0, 0, 0, 0, 1, 2, 3, 4, 0, 0, 0, 0}))
        << ::testing::PrintToString(got);
    EXPECT_EQ(contents(data), between_guards({1, 2, 3, 4, 5, 6}));
}

TEST_P(Driver, RobustArraysOfBuffersHaveARangeForEachElement) {
    TestClient client(true);
    const MappedBuffer data = client.filled(counting(48, 1)), out = client.buffer(4);
    client.dispatch(R"(
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Row { uint words[]; } rows[2];
        layout(binding = 1) buffer Out { uint results[]; };
        void main() { uint i = gl_LocalInvocationIndex; results[i] = rows[nonuniformEXT(i % 2)].words[15 + i / 2]; })",
                    {{.buffer = {data.handle, 0, 64}, .count = 2}, storage(out)});
    EXPECT_EQ(contents(out), (Words{16, 32, 0, 0}));
}

TEST_P(Driver, APipelineCacheKeepsRobustCodeApart) {
    const Words code = kernel_code(R"(
        layout(binding = 0) buffer Data { uint index, words[]; };
        void main() { words[index] = 7; })");
    std::string saved;
    for (const bool robust : {false, true}) {
        TestClient client(robust);
        const MappedBuffer data = client.filled({2, 0, 0, 0});
        VkPipelineCache cache = client.pipeline_cache(saved);
        client.dispatch(client.kernel(code, {storage(data, robust ? 8 : 16)}, {}, cache));
        EXPECT_EQ(data.words[3], robust ? 0U : 7U);
        saved = client.data_of(cache);
    }
}

} // namespace
} // namespace tepui::vk::testing
