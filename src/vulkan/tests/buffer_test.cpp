// Buffers that overlap, ranges that end inside a word, and every type in every kind of memory.
#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

TEST_P(Driver, ReadsThroughOneBlockWhatItWroteThroughAnother) {
    TestClient client;
    const MappedBuffer data = client.filled({1, 0, 0, 0});
    client.dispatch(R"(
        layout(binding = 0) readonly buffer In { uint source[]; };
        layout(binding = 1) writeonly buffer Out { uint target[]; };
        void main() { for (int i = 0; i < 3; i++) target[i + 1] = source[i] + 1u; })",
                    {storage(data), storage(data)});
    EXPECT_EQ(contents(data), (Words{1, 2, 3, 4}));
}

TEST_P(Driver, ReadsThroughOneBlockBeforeItWritesThroughAnother) {
    TestClient client;
    const MappedBuffer data = client.filled({1, 2});
    client.dispatch(R"(
        layout(binding = 0) readonly buffer In { uint source[]; };
        layout(binding = 1) writeonly buffer Out { uint target[]; };
        void main() {
            uint i = gl_LocalInvocationIndex, first = source[i], second = source[i + 1u];
            target[i] = 9u;
            if (second != 0u) target[i + 1u] = first;
        })",
                    {storage(data), storage(data)});
    EXPECT_EQ(contents(data), (Words{9, 1}));
}

TEST_P(Driver, ReadsThroughOnePointerWhatItWroteThroughAnother) {
    TestClient client;
    const MappedBuffer data = client.filled({1, 0, 0, 0});
    const VkDeviceAddress address = client.address_of(data);
    const auto low = uint32_t(address), high = uint32_t(address >> 32);
    client.dispatch(R"(
        layout(buffer_reference) readonly buffer In { uint word[]; };
        layout(buffer_reference) buffer Out { uint word[]; };
        layout(binding = 0) buffer Pointers { In first; Out second; };
        void main() {
            In source = first;
            Out target = second;
            for (int i = 0; i < 3; i++) target.word[i + 1] = source.word[i] + 1u;
        })",
                    {storage(client.filled({low, high, low, high}))});
    EXPECT_EQ(contents(data), (Words{1, 2, 3, 4}));
}

TEST_P(Driver, ReachesTheLastBytesOfARangeThatEndsInsideAWord) {
    for (const bool robust : {false, true}) {
        TestClient client(robust);
        const MappedBuffer halves = client.filled({0x00020001, 0xaaaa0003});
        const MappedBuffer bytes = client.filled({0x04030201, 0xbbbbbb05});
        const MappedBuffer constants = client.filled({0x00020001, 0xcccc0003}), out = client.buffer(6);
        client.dispatch(
            R"(
            layout(binding = 0) buffer Halves { uint16_t halves[]; };
            layout(binding = 1) buffer Bytes { uint8_t bytes[]; };
            layout(binding = 2) uniform Constants { uint16_t a, b, c; };
            layout(binding = 3) uniform ByteConstants { uint first; uint8_t last; };
            layout(binding = 4) buffer Out { uint results[6]; };
            void main() {
                results = uint[](halves[2], halves.length(), bytes[4], bytes.length(), c, last);
                halves[2] = uint16_t(7);
                bytes[4] = uint8_t(8);
            })",
            {storage(halves, 6), storage(bytes, 5), uniform(constants, 6), uniform(constants, 5), storage(out)});
        EXPECT_EQ(contents(out), (Words{3, 3, 5, 5, 3, 3})) << "robust: " << robust;
        EXPECT_EQ(contents(halves), (Words{0x00020001, 0xaaaa0007}));
        EXPECT_EQ(contents(bytes), (Words{0x04030201, 0xbbbbbb08}));
    }
}

// The shader copies vectors of three from a uniform buffer through shared memory and a pointer to a storage buffer. In
// the scalar layout they are packed tightly, so most are not aligned to their size.
TEST_P(Driver, MovesEveryTypeThroughEveryMemoryInTheScalarLayout) {
    TestClient client;
    for (const auto& [type, bytes] : {std::pair{"u8", 1U},
                                      {"i8", 1U},
                                      {"u16", 2U},
                                      {"i16", 2U},
                                      {"f16", 2U},
                                      {"u", 4U},
                                      {"u64", 8U},
                                      {"i64", 8U}}) {
        Words pattern(bytes * 3 * 8 / 4);
        for (uint32_t i = 0; i < pattern.size(); ++i)
            pattern[i] = (0x9e3779b9 * (i + 1) & 0xbfffbfff) | 0x04000400; // each half is a normal float
        const MappedBuffer middle = client.buffer(pattern.size()), out = client.buffer(pattern.size());
        const VkDeviceAddress address = client.address_of(middle);
        client.dispatch(fmt::format("#define T {}vec3\n#define ALIGNMENT {}\n", type, bytes) + R"(
            layout(local_size_x = 8) in;
            layout(binding = 0, scalar) uniform In { T given[8]; };
            layout(binding = 1, scalar) buffer Out { T results[8]; };
            layout(buffer_reference, scalar, buffer_reference_align = ALIGNMENT) coherent buffer Far { T values[8]; };
            layout(push_constant) uniform Push { Far far; };
            shared T near[8];
            void main() {
                uint i = gl_LocalInvocationIndex;
                near[7 - i] = given[i];
                barrier();
                far.values[i] = near[7 - i];
                memoryBarrierBuffer();
                barrier();
                results[i ^ 1] = far.values[i ^ 1];
            })",
                        {uniform(client.filled(pattern)), storage(out)},
                        {.push = {uint32_t(address), uint32_t(address >> 32)}});
        EXPECT_EQ(contents(middle), pattern) << type;
        EXPECT_EQ(contents(out), pattern) << type;
    }
}

TEST_P(Driver, ReadsAUniformBufferInTheStorageLayout) {
    TestClient client;
    const MappedBuffer out = client.buffer(4);
    client.dispatch(R"(
        layout(local_size_x = 4) in;
        layout(binding = 0, std430) uniform In { uint words[5]; uvec2 pairs[4]; };
        layout(binding = 1) buffer Out { uint results[]; };
        void main() { uint i = gl_LocalInvocationIndex; results[i] = words[i + 1] * 100 + pairs[i].y; })",
                    {uniform(client.filled(counting(14))), storage(out)});
    EXPECT_EQ(contents(out), (Words{107, 209, 311, 413}));
}

TEST_P(Driver, ComputesAtTheEdgesOfSmallAndWideTypes) {
    TestClient client;
    const MappedBuffer data = client.filled({0x7fffffff, 1, 0, 0, 0, 0, 0, 0});
    client.dispatch(R"(
        layout(binding = 0) buffer Data { int most, one, results[6]; };
        void main() {
            int64_t wide = int64_t(most) * int64_t(most) * int64_t(-one) / 3l;
            results = int[](int8_t(127 * one) + int8_t(one), uint8_t(most) + uint8_t(one),
                            int16_t(32767 * one) + int16_t(one), int(float16_t(2048 * one) + float16_t(one)),
                            int(wide), int(wide >> 32));
        })",
                    {storage(data)});
    constexpr int64_t wide = int64_t{0x7fffffff} * -0x7fffffff / 3;
    EXPECT_EQ(contents(data),
              (Words{0x7fffffff, 1, uint32_t(-128), 0, uint32_t(-32768), 2048, uint32_t(wide), uint32_t(wide >> 32)}));
}

} // namespace
} // namespace tepui::vk::testing
