// The queue: the second form of synchronisation, queries, secondary command buffers, and how a device is lost.
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

#define DEVICE_COMMAND(name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(client.device, #name))

// What the driver prints when these commands lose the device.
std::string cause_of_loss(TestClient& client, const std::function<void(VkCommandBuffer)>& commands) {
    ::testing::internal::CaptureStderr();
    EXPECT_EQ(client.run(commands), VK_ERROR_DEVICE_LOST);
    return ::testing::internal::GetCapturedStderr();
}

TEST_P(Driver, SynchronisesInTheSecondFormAcrossTheWholeTimeline) {
    TestClient client;
    const uint64_t last_value = client.properties_12().maxTimelineSemaphoreValueDifference;
    const MappedBuffer data = client.buffer(3);
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphore timeline = client.make(vkCreateSemaphore, vkDestroySemaphore,
                                       VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
    VkSemaphore binary = client.make(vkCreateSemaphore, vkDestroySemaphore,
                                     VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO});
    VkEvent event = client.make(vkCreateEvent, vkDestroyEvent, VkEventCreateInfo{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
    VkQueryPool queries = client.make(
        vkCreateQueryPool, vkDestroyQueryPool,
        VkQueryPoolCreateInfo{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, 1});
    vkResetQueryPool(client.device, queries, 0, 1);
    constexpr VkPipelineStageFlags2 all = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT;
    const VkMemoryBarrier2 memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, nullptr, all,
                                  VK_ACCESS_2_MEMORY_WRITE_BIT,       all,     VK_ACCESS_2_MEMORY_READ_BIT};
    const VkDependencyInfo dependency{VK_STRUCTURE_TYPE_DEPENDENCY_INFO, nullptr, 0, 1, &memory};
    VkCommandBuffer buffer = client.record([&](VkCommandBuffer commands) {
        vkCmdFillBuffer(commands, data.handle, 0, 4, 7);
        DEVICE_COMMAND(vkCmdSetEvent2KHR)(commands, event, &dependency);
        DEVICE_COMMAND(vkCmdWaitEvents2KHR)(commands, 1, &event, &dependency);
        DEVICE_COMMAND(vkCmdWriteTimestamp2KHR)(commands, all, queries, 0);
        DEVICE_COMMAND(vkCmdPipelineBarrier2KHR)(commands, &dependency);
        DEVICE_COMMAND(vkCmdResetEvent2KHR)(commands, event, all);
        vkCmdCopyQueryPoolResults(commands, queries, 0, 1, data.handle, 4, 8,
                                  VK_QUERY_RESULT_WAIT_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
    });
    const auto step = [](VkSemaphore semaphore, uint64_t value) {
        return VkSemaphoreSubmitInfo{VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, nullptr, semaphore, value, all};
    };
    // A binary semaphore's value is ignored.
    const VkSemaphoreSubmitInfo start = step(timeline, 1), between = step(binary, 99), end = step(timeline, last_value);
    const VkCommandBufferSubmitInfo work{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, buffer};
    const VkSubmitInfo2 first{VK_STRUCTURE_TYPE_SUBMIT_INFO_2, nullptr, 0, 1, &start, 1, &work, 1, &between};
    const VkSubmitInfo2 second{VK_STRUCTURE_TYPE_SUBMIT_INFO_2, nullptr, 0, 1, &between, 0, nullptr, 1, &end};
    check(DEVICE_COMMAND(vkQueueSubmit2KHR)(client.queue, 1, &first, nullptr));
    uint32_t timestamp = 0;
    EXPECT_EQ(vkGetQueryPoolResults(client.device, queries, 0, 1, 4, &timestamp, 4, 0), VK_NOT_READY);

    const VkSemaphoreSignalInfo go{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, timeline, 1};
    check(vkSignalSemaphore(client.device, &go));
    check(DEVICE_COMMAND(vkQueueSubmit2KHR)(client.queue, 1, &second, nullptr));
    const VkSemaphoreWaitInfo done{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline, &last_value};
    check(vkWaitSemaphores(client.device, &done, UINT64_MAX));
    check(vkGetQueryPoolResults(client.device, queries, 0, 1, 4, &timestamp, 4, 0));
    EXPECT_EQ(contents(data), (Words{7, timestamp, 1}));
    EXPECT_EQ(vkGetEventStatus(client.device, event), VK_EVENT_RESET);
}

TEST_P(Driver, RunsSecondaryCommandBuffersInPlace) {
    TestClient client;
    const MappedBuffer data = client.buffer(3);
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, client.pool,
                                           VK_COMMAND_BUFFER_LEVEL_SECONDARY, 1};
    VkCommandBuffer secondary = nullptr;
    check(vkAllocateCommandBuffers(client.device, &info, &secondary));
    const VkCommandBufferInheritanceInfo inherited{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, 0, &inherited};
    const auto fill_from = [&](VkCommandBuffer commands, uint32_t word) {
        vkCmdFillBuffer(commands, data.handle, 4 * word, VK_WHOLE_SIZE, word + 1);
        barrier(commands);
    };
    check(vkBeginCommandBuffer(secondary, &begin));
    fill_from(secondary, 1);
    check(vkEndCommandBuffer(secondary));
    check(client.run([&](VkCommandBuffer commands) {
        fill_from(commands, 0);
        vkCmdExecuteCommands(commands, 1, &secondary);
        fill_from(commands, 2);
    }));
    EXPECT_EQ(contents(data), (Words{1, 2, 3}));
}

TEST_P(Driver, DescribesAPipelinesExecutable) {
    TestClient client;
    client.pipeline_flags =
        VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR | VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR;
    const Kernel kernel = client.kernel(
        kernel_code("layout(binding = 0) buffer Out { uint size; }; void main() { size = gl_SubgroupSize; }"),
        {storage(client.buffer(1))});
    const VkPipelineInfoKHR pipeline{VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, kernel.pipeline};
    const VkPipelineExecutableInfoKHR executable{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                                 kernel.pipeline};
    uint32_t one = 1;
    VkPipelineExecutablePropertiesKHR properties{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR};
    check(DEVICE_COMMAND(vkGetPipelineExecutablePropertiesKHR)(client.device, &pipeline, &one, &properties));
    EXPECT_EQ(properties.subgroupSize, client.properties_11().subgroupSize);

    VkPipelineExecutableStatisticKHR statistic{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    EXPECT_EQ(DEVICE_COMMAND(vkGetPipelineExecutableStatisticsKHR)(client.device, &executable, &one, &statistic),
              VK_INCOMPLETE);
    EXPECT_STREQ(statistic.name, "instructions");
    EXPECT_GT(statistic.value.u64, 1U);

    std::string text(1 << 16, '\0');
    VkPipelineExecutableInternalRepresentationKHR listing{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR,
        .dataSize = text.size(),
        .pData = text.data()};
    check(
        DEVICE_COMMAND(vkGetPipelineExecutableInternalRepresentationsKHR)(client.device, &executable, &one, &listing));
    EXPECT_EQ(text.find('\0') + 1, listing.dataSize);
    EXPECT_GT(std::count(text.begin(), text.end(), '\n'), 1);
}

TEST_P(Driver, LosesTheDeviceAndNamesTheBufferAndTheWorkgroupOfAFault) {
    TestClient client;
    client.pipeline_flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
    const MappedBuffer other = client.buffer(16), table = client.buffer(16);
    const VkDeviceAddress address = client.address_of(table);
    // A pointer, because two of the chips check a descriptor's range themselves.
    const Kernel kernel = client.kernel(kernel_code(R"(
        layout(buffer_reference) buffer Far { uint far_words[]; };
        layout(push_constant) uniform Push { Far far; };
        layout(binding = 0) buffer Other { uint other; };
        layout(binding = 1) buffer Table { uint first; };
        void main() { other = first + far.far_words[gl_WorkGroupID == uvec3(3, 2, 0) ? 20 : 0]; })"),
                                        {storage(other), storage(table)});
    const std::string cause = cause_of_loss(client, [&](VkCommandBuffer commands) {
        kernel.bind(commands, Words{uint32_t(address), uint32_t(address >> 32)});
        vkCmdDispatchBase(commands, 0, 1, 0, 5, 3, 1);
    });
    EXPECT_NE(cause.find("byte 80 of the nearest bound buffer, 'Table' at set 0, binding 1, whose range has 64 bytes; "
                         "in workgroup (3, 2, 0)"),
              std::string::npos)
        << cause;
}

TEST_P(Driver, LosesTheDeviceAndNamesACommandThatNeedsGraphics) {
    TestClient client;
    const std::string cause = cause_of_loss(client, [](VkCommandBuffer commands) { vkCmdDraw(commands, 3, 1, 0, 0); });
    EXPECT_NE(cause.find("vkCmdDraw needs a queue"), std::string::npos) << cause;
}

} // namespace
} // namespace tepui::vk::testing
