// vulkan-probe KERNEL.spv NUMBER: runs a compute shader on the Vulkan loader's first device, with one storage buffer
// and NUMBER as its push constant, and prints what came of it as JSON. The dispatch is indirect and between two
// timestamps, so it takes every kind of job that the kernel's CPU queue has.
#include <cstring>

#include <fmt/format.h>

#include "util/error.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"
#include "vulkan/tests/client.h"

namespace tepui::vk::testing {
namespace {

void probe(const std::string& path, uint32_t number) {
    const std::vector<uint8_t> bytes = read_file(path);
    std::vector<uint32_t> spirv(bytes.size() / 4);
    std::memcpy(spirv.data(), bytes.data(), spirv.size() * 4);

    Client client(false);
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(client.physical, &properties);
    const MappedBuffer output = client.buffer(64), workgroups = client.buffer(3), times = client.buffer(4);
    workgroups.words[0] = 4;
    workgroups.words[1] = workgroups.words[2] = 1;
    const Kernel kernel = client.kernel(spirv, {{.buffer = output.whole()}});
    VkQueryPool queries = client.make(vkCreateQueryPool, vkDestroyQueryPool,
                                      VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                                            .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                                            .queryCount = 2});
    VkCommandBuffer buffer = client.record([&](VkCommandBuffer commands) {
        vkCmdResetQueryPool(commands, queries, 0, 2);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, queries, 0);
        kernel.bind(commands, {&number, 1});
        vkCmdDispatchIndirect(commands, workgroups.handle, 0);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 1);
        vkCmdCopyQueryPoolResults(commands, queries, 0, 2, times.handle, 0, sizeof(uint64_t),
                                  VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    });
    VkFence fence = client.make(vkCreateFence, vkDestroyFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
    const VkSubmitInfo submit{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer};
    VkResult result = vkQueueSubmit(client.queue, 1, &submit, fence);
    if (result == VK_SUCCESS)
        result = vkWaitForFences(client.device, 1, &fence, VK_TRUE, UINT64_MAX);

    uint64_t nanoseconds[2];
    std::memcpy(nanoseconds, times.words.data(), sizeof nanoseconds);
    fmt::print(R"({{"device": "{}", "result": {}, "timestamps": [{}], "words": [{}]}})"
               "\n",
               properties.deviceName, int(result), fmt::join(nanoseconds, ", "), fmt::join(output.words, ", "));
}

} // namespace
} // namespace tepui::vk::testing

int main(int argc, char** argv) {
    try {
        const std::optional<int64_t> number = argc == 3 ? tepui::parse_integer(argv[2]) : std::nullopt;
        if (!number)
            tepui::fail(tepui::ErrorKind::Usage, "usage: vulkan-probe KERNEL.spv NUMBER");
        tepui::vk::testing::probe(argv[1], *number);
        return 0;
    } catch (const std::exception& error) {
        tepui::print_to(stderr, "{}\n", error.what());
        return 2;
    }
}
