// The limits of dispatches, buffers and memory, each at the value that the device reports.
#include "util/error.h"
#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

// The driver's message must name what is short, and how much of it is needed.
void expect_refusal(TestClient& client, const std::string& body, const char* what, uint32_t needed) {
    const Words code = kernel_code(body);
    ::testing::internal::CaptureStderr();
    EXPECT_THROW(client.kernel(code, {storage(client.buffer(1))}), Error);
    const std::string message = ::testing::internal::GetCapturedStderr();
    EXPECT_NE(message.find(what), std::string::npos) << message;
    EXPECT_NE(message.find(fmt::format(" {}", needed)), std::string::npos) << message;
}

TEST_P(Driver, RunsTheLargestWorkgroupInEveryShape) {
    TestClient client;
    const uint32_t most = client.limits.maxComputeWorkGroupInvocations;
    const Words code = kernel_code(R"(
        layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
        layout(binding = 0) buffer Out { uint results[]; };
        shared uint numbers[gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z];
        void main() {
            uvec3 id = gl_LocalInvocationID, size = gl_WorkGroupSize;
            uint last = size.x * size.y * size.z - 1;
            numbers[last - gl_LocalInvocationIndex] = last - ((id.z * size.y + id.y) * size.x + id.x);
            barrier();
            results[gl_LocalInvocationIndex] = numbers[gl_LocalInvocationIndex];
        })");
    for (unsigned axis = 0; axis < 3; ++axis) {
        Words size{1, 1, 1};
        size[axis] = client.limits.maxComputeWorkGroupSize[axis];
        size[(axis + 1) % 3] = most / size[axis];
        const MappedBuffer out = client.buffer(most);
        client.dispatch(client.kernel(code, {storage(out)}, size));
        EXPECT_EQ(contents(out), counting(most)) << "axis " << axis;
    }
}

TEST_P(Driver, RefusesAWorkgroupOrSharedMemoryPastTheLimit) {
    TestClient client;
    const uint32_t invocations = client.limits.maxComputeWorkGroupInvocations + 4;
    const uint32_t bytes = client.limits.maxComputeSharedMemorySize + 4;
    const std::string rest = R"(
        layout(binding = 0) buffer Data { uint word; };
        void main() { words[words.length() - 1 - word] = 7; barrier(); word = words[words.length() - 1]; })";
    const std::string wide =
        fmt::format("layout(local_size_x = {}, local_size_y = 4) in; shared uint words[2];", invocations / 4);
    const std::string large = fmt::format("shared uint words[{}];", bytes / 4);
    expect_refusal(client, wide + rest, "workgroup", invocations);
    // V3D keeps shared variables in ordinary memory, so only its driver sets a limit, and more still works.
    if (GetParam().starts_with("v3d")) {
        const MappedBuffer data = client.buffer(1);
        client.dispatch(large + rest, {storage(data)});
        EXPECT_EQ(data.words[0], 7U);
    } else {
        expect_refusal(client, large + rest, "shared memory", bytes);
    }
}

TEST_P(Driver, RunsTheMostWorkgroupsOnEachAxis) {
    TestClient client;
    const MappedBuffer out = client.buffer(6);
    const Kernel kernel = client.kernel(kernel_code(R"(
        layout(binding = 0, scalar) buffer Out { uvec3 last, count; };
        void main() {
            if (gl_WorkGroupID + 1 != gl_NumWorkGroups) return;
            last = gl_WorkGroupID;
            count = gl_NumWorkGroups;
        })"),
                                        {storage(out)});
    for (unsigned axis = 0; axis < 3; ++axis) {
        std::array<uint32_t, 3> count{1, 1, 1};
        count[axis] = client.limits.maxComputeWorkGroupCount[axis];
        client.dispatch(kernel, {count});
        EXPECT_EQ(contents(out), (Words{count[0] - 1, count[1] - 1, count[2] - 1, count[0], count[1], count[2]}));
    }
}

TEST_P(Driver, UsesAllSharedMemoryInTheLargestWorkgroups) {
    TestClient client;
    const uint32_t words = client.limits.maxComputeSharedMemorySize / 4;
    const uint32_t invocations = client.limits.maxComputeWorkGroupInvocations;
    const MappedBuffer sums = client.buffer(2);
    // On v3d42 the subgroup operation itself goes through memory, which must not count against the limit.
    client.dispatch(client.kernel(kernel_code(R"(
        layout(local_size_x_id = 0, local_size_y = 2) in;
        layout(constant_id = 1) const uint count = 1;
        layout(binding = 0) buffer Sums { uint sums[]; };
        shared uint words[count];
        void main() {
            uint stride = 2 * gl_WorkGroupSize.x, sum = 0;
            for (uint i = gl_LocalInvocationIndex; i < count; i += stride) words[i] = i + gl_WorkGroupID.x;
            barrier();
            for (uint i = gl_LocalInvocationIndex; i < count; i += stride) sum += words[count - 1 - i];
            sum = subgroupAdd(sum);
            if (subgroupElect()) atomicAdd(sums[gl_WorkGroupID.x], sum);
        })"),
                                  {storage(sums)}, Words{invocations / 2, words}),
                    {{2, 1, 1}});
    EXPECT_EQ(contents(sums), (Words{words * (words - 1) / 2, words * (words + 1) / 2}));
}

// Each workgroup leaves its variables dirty for the next.
TEST_P(Driver, ZeroesSharedVariablesThatHaveAnInitialiser) {
    TestClient client;
    const MappedBuffer out = client.filled(Words(40, 9));
    client.dispatch(R"(
        layout(local_size_x = 70) in;
        layout(binding = 0) buffer Out { uint sums[]; };
        shared uint16_t halves[333] = {};
        shared uint total = {};
        void main() {
            for (uint i = gl_LocalInvocationIndex; i < 333; i += 70) atomicAdd(total, ++halves[332 - i]);
            barrier();
            sums[gl_WorkGroupID.x] = total;
        })",
                    {storage(out)}, {{40, 1, 1}});
    EXPECT_EQ(contents(out), Words(40, 333));
}

TEST_P(Driver, ReadsAllPushConstants) {
    TestClient client;
    const uint32_t words = client.limits.maxPushConstantsSize / 4;
    const MappedBuffer out = client.buffer(words + 1);
    const Kernel kernel = client.kernel(kernel_code(fmt::format("#define COUNT {}\n", words) + R"(
        layout(local_size_x = COUNT) in;
        layout(push_constant) uniform Push { uint pushed[COUNT]; };
        layout(binding = 0) buffer Out { uint results[COUNT], last; };
        void main() {
            for (uint i = 0; i < pushed[COUNT - 1]; i++) results[i] = pushed[i];
            last = pushed[COUNT - 1] + 1;
        })"),
                                        {storage(out)});
    check(client.run([&](VkCommandBuffer commands) {
        kernel.bind(commands, counting(words - 1, 1));
        vkCmdPushConstants(commands, kernel.layout, VK_SHADER_STAGE_COMPUTE_BIT, 4 * (words - 1), 4, &words);
        vkCmdDispatch(commands, 1, 1, 1);
    }));
    EXPECT_EQ(contents(out), counting(words + 1, 1));
}

TEST_P(Driver, ReachesTheEndOfTheLargestRangesAtTheLeastOffsets) {
    for (const bool robust : {false, true}) {
        TestClient client(robust);
        const VkPhysicalDeviceLimits& limits = client.limits;
        // The storage range may be all that an allocation holds, so it starts at 0.
        const MappedBuffer large = client.buffer(limits.maxStorageBufferRange / 4);
        const VkDeviceSize uniform_offset = limits.minUniformBufferOffsetAlignment;
        const VkDeviceSize texel_offset = limits.minTexelBufferOffsetAlignment;
        const VkDeviceSize out_offset = limits.minStorageBufferOffsetAlignment;
        const MappedBuffer constants = client.buffer((uniform_offset + limits.maxUniformBufferRange) / 4);
        const MappedBuffer texels = client.buffer(texel_offset / 4 + limits.maxTexelBufferElements);
        const MappedBuffer out = client.buffer(out_offset / 4 + 8);
        large.words.back() = 11, constants.words.back() = 22, texels.words.back() = 33;
        const auto view = [&](VkDescriptorType type) {
            return client.texel_buffer(type, texels, VK_FORMAT_R32_UINT, VK_WHOLE_SIZE, texel_offset);
        };
        client.dispatch(fmt::format("#define ROWS {}\n", limits.maxUniformBufferRange / 16) + R"(
            layout(binding = 0) buffer Large { uint words[]; };
            layout(binding = 1) uniform Constants { uvec4 rows[ROWS]; };
            layout(binding = 2) uniform usamplerBuffer fetched;
            layout(binding = 3, r32ui) uniform uimageBuffer stored;
            layout(binding = 4) buffer Out { uint results[8]; };
            void main() {
                int back = 1 + int(gl_LocalInvocationIndex);
                results = uint[](words.length(), words[words.length() - back], rows[ROWS - 1].w, rows[ROWS - back].w,
                                 textureSize(fetched), texelFetch(fetched, textureSize(fetched) - back).x,
                                 imageSize(stored), imageLoad(stored, imageSize(stored) - back).x);
                words[words.length() - back - 1] = 44;
                imageStore(stored, imageSize(stored) - back - 1, uvec4(55));
            })",
                        {storage(large), uniform(constants, VK_WHOLE_SIZE, uniform_offset),
                         view(VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER), view(VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER),
                         storage(out, VK_WHOLE_SIZE, out_offset)});
        const uint32_t elements = limits.maxTexelBufferElements;
        EXPECT_EQ(Words(out.words.end() - 8, out.words.end()),
                  (Words{limits.maxStorageBufferRange / 4, 11, 22, 22, elements, 33, elements, 33}));
        EXPECT_EQ(large.words.end()[-2], 44U);
        EXPECT_EQ(texels.words.end()[-2], 55U);
    }
}

TEST_P(Driver, FillsItsHeapWithTheLargestAllocations) {
    TestClient client;
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(client.physical, &memory);
    const VkDeviceSize largest = client.properties_11().maxMemoryAllocationSize;
    std::vector<MappedBuffer> buffers;
    for (VkDeviceSize left = memory.memoryHeaps[0].size; left != 0; left -= buffers.back().words.size_bytes())
        buffers.push_back(client.buffer(std::min(left, largest) / 4));
    // The last word of the heap has the highest address that a shader can meet.
    const MappedBuffer& top = buffers.back();
    EXPECT_EQ(reinterpret_cast<uintptr_t>(top.words.data()) % client.limits.minMemoryMapAlignment, 0U);
    const VkDeviceAddress address = client.address_of(top) + top.words.size_bytes() - 4;
    top.words.back() = 5;
    client.dispatch(R"(
        layout(buffer_reference, buffer_reference_align = 4) buffer Far { uint word; };
        layout(push_constant) uniform Push { Far far; };
        layout(binding = 0) buffer Data { uint first; };
        void main() { first = far.word++; })",
                    {storage(top, 4)}, {.push = {uint32_t(address), uint32_t(address >> 32)}});
    EXPECT_EQ(top.words.front(), 5U);
    EXPECT_EQ(top.words.back(), 6U);

    const VkMemoryAllocateInfo too_large{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, largest + 1, 0};
    VkDeviceMemory refused = nullptr;
    EXPECT_EQ(vkAllocateMemory(client.device, &too_large, nullptr, &refused), VK_ERROR_OUT_OF_DEVICE_MEMORY);
}

TEST_P(Driver, MakesTheMostAllocationsAndSamplers) {
    TestClient client;
    // The image, its upload and the result take the last three allocations.
    for (uint32_t i = 3; i < client.limits.maxMemoryAllocationCount; ++i)
        client.make(vkAllocateMemory, vkFreeMemory,
                    VkMemoryAllocateInfo{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 1, 0});
    VkSampler last = nullptr;
    for (uint32_t i = 0; i < client.limits.maxSamplerAllocationCount; ++i)
        last = client.sampler();
    const MappedBuffer out = client.buffer(1);
    client.dispatch(R"(
        layout(binding = 0) uniform usampler2D image;
        layout(binding = 1) buffer Out { uint texel; };
        void main() { texel = textureLod(image, vec2(0.5), 0).x; })",
                    {sampled(client.view_of(client.row_image(VK_FORMAT_R32_UINT, 1, {77})), last), storage(out)});
    EXPECT_EQ(out.words[0], 77U);
}

} // namespace
} // namespace tepui::vk::testing
