// Runs forward and inverse transforms with an unmodified VkFFT on the loader's first device, and compares them with
// the definition of the transform. VkFFT 1.3 is not in Debian 12 itself, so ci/suites/vulkan builds this, not Meson.
#include <complex>
#include <cstdio>
#include <cstring>
#include <numbers>
#include <random>

#include "vulkan/tests/client.h"

#define VKFFT_BACKEND 0
#include <vkFFT.h>

namespace {

using Signal = std::vector<std::complex<double>>;
using tepui::vk::testing::Client;

Signal transform_axis(const Signal& in, size_t length, size_t stride) {
    Signal out(in.size());
    for (size_t i = 0; i < in.size(); ++i) {
        const size_t k = i / stride % length;
        for (size_t n = 0; n < length; ++n)
            out[i] += in[i + (n - k) * stride] *
                      std::polar(1.0, -2 * std::numbers::pi * double(k * n % length) / double(length));
    }
    return out;
}

// The root of the squared error over the squared signal.
double relative_error(const Signal& expected, const std::complex<float>* found) {
    double error = 0;
    double energy = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
        error += std::norm(expected[i] - std::complex<double>(found[i]));
        energy += std::norm(expected[i]);
    }
    return std::sqrt(error / energy);
}

bool check_size(size_t width, size_t height) {
    Client client;
    tepui::vk::testing::MappedBuffer buffer = client.buffer(2 * width * height);
    auto* data = reinterpret_cast<std::complex<float>*>(buffer.words.data());
    std::mt19937 random(width);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::generate_n(data, width * height, [&] { return std::complex<float>{uniform(random), uniform(random)}; });
    const Signal input(data, data + width * height);

    VkFence fence = client.make(vkCreateFence, vkDestroyFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
    uint64_t bytes = buffer.words.size_bytes();
    VkFFTConfiguration plan{};
    plan.FFTdim = height == 1 ? 1 : 2;
    plan.size[0] = width;
    plan.size[1] = height;
    plan.physicalDevice = &client.physical;
    plan.device = &client.device;
    plan.queue = &client.queue;
    plan.commandPool = &client.pool;
    plan.fence = &fence;
    plan.buffer = &buffer.handle;
    plan.bufferSize = &bytes;
    plan.normalize = 1;
    VkFFTApplication application{};
    VkFFTResult result = initializeVkFFT(&application, plan);
    const auto error_after = [&](int direction, const Signal& expected) {
        tepui::vk::testing::check(client.run([&](VkCommandBuffer commands) {
            VkFFTLaunchParams launch{};
            launch.commandBuffer = &commands;
            result = result == VKFFT_SUCCESS ? VkFFTAppend(&application, direction, &launch) : result;
        }));
        return relative_error(expected, data);
    };
    const double forward = error_after(-1, transform_axis(transform_axis(input, width, 1), height, width));
    const double inverse = error_after(1, input);
    deleteVkFFT(&application);

    constexpr double tolerance = 1e-5;
    const bool passed = result == VKFFT_SUCCESS && forward < tolerance && inverse < tolerance;
    if (!passed)
        std::printf("%zu x %zu: VkFFT status %d, forward error %g, inverse error %g\n", width, height, result, forward,
                    inverse);
    return passed;
}

} // namespace

// Each argument is a size: WIDTH, or WIDTHxHEIGHT.
int main(int argc, char** argv) {
    try {
        int failures = 0;
        for (const char* size : std::span(argv + 1, argc - 1)) {
            const char* cross = std::strchr(size, 'x');
            failures += check_size(std::stoul(size), cross != nullptr ? std::stoul(cross + 1) : 1) ? 0 : 1;
        }
        return failures == 0 && argc > 1 ? 0 : 1;
    } catch (const std::exception& error) {
        std::puts(error.what());
        return 1;
    }
}
