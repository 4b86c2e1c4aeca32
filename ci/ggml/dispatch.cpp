// Runs compute modules on the Vulkan loader's first device, for ci/check-ggml.
//
// It prints the device's subgroup size, then reads jobs from stdin: the module's path, then four lists that each begin
// with their length: specialization constants, push constants, workgroups, and the files of bindings 0, 1 and so on.
// Paths have a line each. Each buffer's final bytes go to its file's path with ".out" added.
#include <cstdio>
#include <cstring>
#include <iostream>

#include "util/error.h"
#include "util/file.h"
#include "vulkan/tests/client.h"

namespace {

using tepui::vk::testing::Client;

std::vector<uint32_t> read_numbers() {
    size_t count = 0;
    std::cin >> count;
    std::vector<uint32_t> numbers(count);
    for (uint32_t& number : numbers)
        std::cin >> number;
    return numbers;
}

std::string read_path() {
    std::string path;
    std::getline(std::cin >> std::ws, path);
    return path;
}

std::vector<uint32_t> read_words(const std::string& path) {
    const std::vector<uint8_t> bytes = tepui::read_file(path);
    std::vector<uint32_t> words(bytes.size() / 4);
    std::memcpy(words.data(), bytes.data(), words.size() * 4);
    return words;
}

void run_job(Client& client, const std::string& module) {
    const std::vector<uint32_t> constants = read_numbers(), push = read_numbers(), groups = read_numbers();
    size_t count = 0;
    std::cin >> count;
    std::vector<tepui::vk::testing::Bound> bindings;
    std::vector<std::pair<std::string, std::span<uint32_t>>> outputs;
    for (size_t i = 0; i < count; ++i) {
        const std::string path = read_path();
        const std::vector<uint32_t> words = read_words(path);
        const tepui::vk::testing::MappedBuffer buffer = client.buffer(words.size());
        std::copy(words.begin(), words.end(), buffer.words.begin());
        bindings.push_back({.buffer = buffer.whole()});
        outputs.emplace_back(path + ".out", buffer.words);
    }
    const tepui::vk::testing::Kernel kernel = client.kernel(read_words(module), bindings, constants);
    tepui::vk::testing::check(client.run([&](VkCommandBuffer commands) {
        kernel.bind(commands, push);
        vkCmdDispatch(commands, groups.at(0), groups.at(1), groups.at(2));
    }));
    for (const auto& [path, words] : outputs)
        tepui::write_file(path, {reinterpret_cast<const uint8_t*>(words.data()), words.size_bytes()});
}

} // namespace

int main() try {
    Client client;
    VkPhysicalDeviceSubgroupProperties subgroups{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
    vkGetPhysicalDeviceProperties2(client.physical, &properties);
    std::printf("%u\n", subgroups.subgroupSize);
    for (std::string module = read_path(); !module.empty(); module = read_path())
        run_job(client, module);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
