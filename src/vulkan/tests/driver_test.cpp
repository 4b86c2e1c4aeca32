// The built driver, through the loader, on each of its devices.
#include <filesystem>
#include <numeric>

#include "util/bits.h"
#include "util/file.h"
#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

const char* const scale_source = R"(
    layout(local_size_x = 2) in;
    layout(constant_id = 0) const uint factor = 1;
    layout(binding = 0) buffer Data { uint data[]; };
    void main() { data[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x * factor + gl_NumWorkGroups.x; })";

TEST_P(Driver, DispatchesIndirectlyWithSpecializationsAndDynamicOffsets) {
    TestClient client;
    const MappedBuffer data = client.buffer(22);
    const MappedBuffer count = client.buffer(3);
    const Kernel kernel = client.kernel(kernel_code(scale_source),
                                        {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, {data.handle, 0, 24}}}, Words{10});
    check(client.run([&](VkCommandBuffer commands) {
        vkCmdUpdateBuffer(commands, count.handle, 0, 12, Words{3, 1, 1}.data());
        vkCmdFillBuffer(commands, data.handle, 4, VK_WHOLE_SIZE, 7);
        barrier(commands);
        kernel.bind(commands, {}, Words{64});
        vkCmdDispatchIndirect(commands, count.handle, 0);
        barrier(commands);
        const VkBufferCopy copy{84, 4, 4};
        vkCmdCopyBuffer(commands, data.handle, data.handle, 1, &copy);
    }));
    EXPECT_EQ(contents(data), (Words{0, 53, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 3, 13, 23, 33, 43, 53}));
}

TEST_P(Driver, AnUnsizedArrayOfDescriptorsHasTheLayoutsCount) {
    TestClient client;
    const MappedBuffer rows = client.buffer(192), picked = client.buffer(3);
    std::iota(rows.words.begin(), rows.words.end(), 0);
    const Kernel kernel = client.kernel(kernel_code(R"(
        layout(local_size_x = 3) in;
        layout(binding = 0) buffer Row { uint words[]; } rows[];
        layout(binding = 1) buffer Picked { uint picked[]; };
        void main() { uint i = gl_LocalInvocationIndex; picked[i] = rows[nonuniformEXT(2 - i)].words[i]; })"),
                                        {{.buffer = {rows.handle, 0, 256}, .count = 3}, {.buffer = picked.whole()}});
    check(client.run([&](VkCommandBuffer commands) {
        kernel.bind(commands);
        vkCmdDispatch(commands, 1, 1, 1);
    }));
    EXPECT_EQ(contents(picked), (Words{128, 65, 2}));
}

TEST_P(Driver, DispatchesFromABaseWorkgroup) {
    TestClient client;
    client.pipeline_flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
    const MappedBuffer data = client.buffer(6);
    const Kernel kernel = client.kernel(kernel_code(scale_source), {{.buffer = data.whole()}});
    check(client.run([&](VkCommandBuffer commands) {
        kernel.bind(commands);
        vkCmdDispatchBase(commands, 2, 0, 0, 1, 1, 1);
    }));
    EXPECT_EQ(contents(data), (Words{0, 0, 0, 0, 5, 6}));
}

TEST_P(Driver, SamplesAViewsLevelsAndStoresToImages) {
    TestClient client;
    const MappedBuffer texels = client.buffer(4);
    std::copy_n(Words{as_bits(1.0F), as_bits(2.0F), as_bits(3.0F), as_bits(6.0F)}.begin(), 4, texels.words.begin());
    VkImage source = client.image(VK_FORMAT_R32_SFLOAT, 4, 4, 2);
    VkImage written = client.image(VK_FORMAT_R8G8B8A8_UINT, 2, 1);
    VkImage copied = client.image(VK_FORMAT_R32_UINT, 2, 2);
    VkSampler sampler = client.make(vkCreateSampler, vkDestroySampler,
                                    VkSamplerCreateInfo{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                                        .magFilter = VK_FILTER_LINEAR,
                                                        .minFilter = VK_FILTER_LINEAR});
    const Kernel kernel =
        client.kernel(kernel_code(R"(
        layout(binding = 0) uniform texture2D source;
        layout(binding = 1) uniform sampler smooth_sampler;
        layout(binding = 2, rgba8ui) uniform writeonly uimage2D written;
        void main() {
            float mean = textureLod(sampler2D(source, smooth_sampler), vec2(0.5), 0.0).x;
            imageStore(written, ivec2(1, 0), uvec4(mean, textureSize(sampler2D(source, smooth_sampler), 0), 9));
        })"),
                      {{.type = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
                        .image = {nullptr, client.view(source, VK_FORMAT_R32_SFLOAT, 1), VK_IMAGE_LAYOUT_GENERAL}},
                       {.type = VK_DESCRIPTOR_TYPE_SAMPLER, .image = {sampler}},
                       {.type = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                        .image = {nullptr, client.view(written, VK_FORMAT_R8G8B8A8_UINT), VK_IMAGE_LAYOUT_GENERAL}}});
    check(client.run([&](VkCommandBuffer commands) {
        constexpr VkImageSubresourceLayers level_0{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
        const VkBufferImageCopy upload{0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 1, 0, 1}, {}, {2, 2, 1}};
        vkCmdCopyBufferToImage(commands, texels.handle, source, VK_IMAGE_LAYOUT_GENERAL, 1, &upload);
        const VkClearColorValue color{.uint32 = {5}};
        const VkImageSubresourceRange all{VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0,
                                          VK_REMAINING_ARRAY_LAYERS};
        vkCmdClearColorImage(commands, copied, VK_IMAGE_LAYOUT_GENERAL, &color, 1, &all);
        barrier(commands);
        kernel.bind(commands);
        vkCmdDispatch(commands, 1, 1, 1);
        barrier(commands);
        const VkImageCopy copy{level_0, {1, 0, 0}, level_0, {0, 1, 0}, {1, 1, 1}};
        vkCmdCopyImage(commands, written, VK_IMAGE_LAYOUT_GENERAL, copied, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
        barrier(commands);
        const VkBufferImageCopy download{0, 0, 0, level_0, {}, {2, 2, 1}};
        vkCmdCopyImageToBuffer(commands, copied, VK_IMAGE_LAYOUT_GENERAL, texels.handle, 1, &download);
    }));
    EXPECT_EQ(contents(texels), (Words{5, 5, 0x09020203, 5}));
}

TEST_P(Driver, ReadsAndWritesTexelBuffers) {
    TestClient client;
    const MappedBuffer data = client.buffer(18);
    data.words[1] = 0x04030201;
    const auto view = [&](VkFormat format, VkDeviceSize offset) {
        return client.make(vkCreateBufferView, vkDestroyBufferView,
                           VkBufferViewCreateInfo{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO, nullptr, 0, data.handle,
                                                  format, offset, 8});
    };
    const Kernel kernel =
        client.kernel(kernel_code(R"(
        layout(binding = 0) uniform usamplerBuffer source;
        layout(binding = 1, r32ui) uniform writeonly uimageBuffer written;
        void main() { imageStore(written, 1, uvec4(texelFetch(source, 1).z * 10 + textureSize(source))); })"),
                      {{.type = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, .texels = view(VK_FORMAT_R8G8B8A8_UINT, 0)},
                       {.type = VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, .texels = view(VK_FORMAT_R32_UINT, 64)}});
    check(client.run([&](VkCommandBuffer commands) {
        kernel.bind(commands);
        vkCmdDispatch(commands, 1, 1, 1);
    }));
    EXPECT_EQ(data.words[17], 32U);
}

TEST_P(Driver, FollowsDeviceAddressesWithSmallAndWideTypes) {
    TestClient client;
    const MappedBuffer data = client.buffer(4);
    const MappedBuffer sums = client.buffer(2);
    data.words[0] = 0x3c00fe03; // the bytes 3 and -2, and the half 1.0
    const Kernel kernel = client.kernel(kernel_code(R"(
        layout(local_size_x = 4) in;
        layout(buffer_reference) buffer Data { uint8_t a; int8_t b; float16_t h; float16_t twice; int64_t wide; };
        layout(push_constant) uniform Push { Data data; };
        layout(binding = 0) buffer Sums { uint total; uint size; };
        shared uint16_t halves[4];
        void main() {
            halves[gl_LocalInvocationIndex] = uint16_t(gl_LocalInvocationIndex);
            barrier();
            uint sum = subgroupAdd(uint(halves[3 - gl_LocalInvocationIndex]) + data.a);
            if (gl_LocalInvocationIndex != 0) return;
            data.twice = data.h + data.h;
            data.wide = int64_t(data.b) << 33;
            total = sum;
            size = gl_SubgroupSize;
        })"),
                                        {{.buffer = sums.whole()}});
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, data.handle};
    const VkDeviceAddress address = vkGetBufferDeviceAddress(client.device, &info);
    check(client.run([&](VkCommandBuffer commands) {
        kernel.bind(commands, Words{uint32_t(address), uint32_t(address >> 32)});
        vkCmdDispatch(commands, 1, 1, 1);
    }));
    VkPhysicalDeviceSubgroupProperties subgroup{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroup};
    vkGetPhysicalDeviceProperties2(client.physical, &properties);
    EXPECT_EQ(contents(data), (Words{0x3c00fe03, 0x4000, 0, 0xfffffffc}));
    EXPECT_EQ(contents(sums), (Words{18, subgroup.subgroupSize}));
}

TEST_P(Driver, WaitsForTheHostAndWritesTimestamps) {
    TestClient client;
    const MappedBuffer data = client.buffer(2);
    const Kernel kernel = client.kernel(kernel_code(scale_source), {{.buffer = data.whole()}});
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE, 0};
    VkSemaphore timeline = client.make(vkCreateSemaphore, vkDestroySemaphore,
                                       VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
    VkFence fence = client.make(vkCreateFence, vkDestroyFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
    VkEvent event = client.make(vkCreateEvent, vkDestroyEvent, VkEventCreateInfo{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
    VkQueryPool queries = client.make(
        vkCreateQueryPool, vkDestroyQueryPool,
        VkQueryPoolCreateInfo{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, 2});
    VkCommandBuffer buffer = client.record([&](VkCommandBuffer commands) {
        vkCmdResetQueryPool(commands, queries, 0, 2);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, queries, 0);
        kernel.bind(commands);
        vkCmdDispatch(commands, 1, 1, 1);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 1);
        vkCmdSetEvent(commands, event, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    });
    const uint64_t values[] = {1, 2};
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo steps{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, values, 1, values + 1};
    const VkSubmitInfo submit{VK_STRUCTURE_TYPE_SUBMIT_INFO, &steps, 1, &timeline, &stage, 1, &buffer, 1, &timeline};
    check(vkQueueSubmit(client.queue, 1, &submit, fence));
    EXPECT_EQ(vkWaitForFences(client.device, 1, &fence, VK_TRUE, 1000), VK_TIMEOUT);
    EXPECT_EQ(vkGetEventStatus(client.device, event), VK_EVENT_RESET);

    const VkSemaphoreSignalInfo go{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, timeline, 1};
    check(vkSignalSemaphore(client.device, &go));
    check(vkWaitForFences(client.device, 1, &fence, VK_TRUE, UINT64_MAX));
    uint64_t reached = 0;
    uint64_t times[2] = {};
    check(vkGetSemaphoreCounterValue(client.device, timeline, &reached));
    check(vkGetQueryPoolResults(client.device, queries, 0, 2, sizeof times, times, 8, VK_QUERY_RESULT_64_BIT));
    EXPECT_EQ(reached, 2U);
    EXPECT_GT(times[1], times[0]);
    EXPECT_EQ(vkGetEventStatus(client.device, event), VK_EVENT_SET);
    EXPECT_EQ(contents(data), (Words{1, 2}));
}

TEST_P(Driver, KeepsItsOwnPipelineCacheAndIgnoresADamagedOrForeignOne) {
    TestClient client;
    const auto open = [&](const std::string& data) { return client.pipeline_cache(data); };
    const auto save = [&](VkPipelineCache cache) { return client.data_of(cache); };
    const MappedBuffer data = client.buffer(2);
    const auto result_with = [&](VkPipelineCache cache, uint32_t factor) {
        const Kernel kernel =
            client.kernel(kernel_code(scale_source), {{.buffer = data.whole()}}, Words{factor}, cache);
        check(client.run([&](VkCommandBuffer commands) {
            kernel.bind(commands);
            vkCmdDispatch(commands, 1, 1, 1);
        }));
        return data.words[1];
    };
    VkPipelineCache cache = open("");
    const std::string empty = save(cache);
    EXPECT_EQ(result_with(cache, 5), 6U);
    const std::string saved = save(cache);
    EXPECT_EQ(save(open(saved)), saved);
    EXPECT_EQ(result_with(open(saved), 5), 6U);
    EXPECT_EQ(result_with(open(saved), 8), 9U);

    for (const size_t position : {size_t{8}, size_t{20}, size_t{40}, saved.size() - 9}) {
        std::string damaged = saved;
        damaged[position] ^= 1;
        EXPECT_EQ(save(open(damaged)), empty);
    }
    EXPECT_EQ(save(open(saved.substr(0, saved.size() - 1))), empty);
}

TEST_P(Driver, DumpsPipelinesAndLosesTheDeviceToAShaderThatNeverEnds) {
    configure("<application application_name='tepui-tests'><option name='step_limit' value='1000'/><option "
              "name='dump_dir' value='" +
              folder + "/dump'/></application>");
    TestClient client;
    const MappedBuffer data = client.buffer(2);
    const Kernel kernel = client.kernel(
        kernel_code(
            "layout(binding = 0) buffer Data { uint stop, turns; }; void main() { while (stop == 0) turns++; }"),
        {{.buffer = data.whole()}});
    std::vector<std::string> dumped;
    for (const auto& file : std::filesystem::directory_iterator(folder + "/dump"))
        dumped.push_back(file.file_size() != 0 ? file.path().extension() : "empty");
    std::sort(dumped.begin(), dumped.end());
    EXPECT_EQ(join(dumped, " "), ".s .spv .txt");

    ::testing::internal::CaptureStderr();
    const VkResult result = client.run([&](VkCommandBuffer commands) {
        kernel.bind(commands);
        vkCmdDispatch(commands, 1, 1, 1);
    });
    EXPECT_NE(::testing::internal::GetCapturedStderr().find("1000"), std::string::npos);
    EXPECT_EQ(result, VK_ERROR_DEVICE_LOST);
}

} // namespace
} // namespace tepui::vk::testing
