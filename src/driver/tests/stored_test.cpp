// Containers that released versions wrote, from examples/blur.comp. They must load and run for ever.
#include <filesystem>

#include <gtest/gtest.h>

#include "api/compile.h"
#include "api/container.h"
#include "driver/device.h"
#include "util/file.h"

namespace tepui::driver {
namespace {

class BlurBuffers : public Bindings {
public:
    explicit BlurBuffers(runtime::Memory& memory)
        : source(memory.allocate("source", 68 * 4)), result(memory.allocate("result", 64 * 4)) {}

    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}

    Descriptor descriptor(const Resource& resource, uint32_t) override {
        const runtime::Region& region = resource.binding == 0 ? source : result;
        return {region.address(), uint32_t(region.size())};
    }

    runtime::Region& source;
    runtime::Region& result;
};

TEST(StoredContainers, LoadWholeAndRun) {
    size_t count = 0;
    for (const auto& file : std::filesystem::directory_iterator(TEPUI_SOURCE_DIR "/src/driver/tests/containers")) {
        SCOPED_TRACE(file.path());
        CompiledPipeline pipeline = from_container(read_file(file.path()), file.path());
        ++count;
        ASSERT_EQ(pipeline.stages.size(), 1U);
        EXPECT_EQ(pipeline.stages[0].source_files, std::vector<std::string>{"examples/blur.comp"});
        EXPECT_EQ(pipeline.stages[0].interface.resources.at(1).name, "Result");
        EXPECT_GT(pipeline.shaders.at(0).statistics.instructions, 10U);
        if (backend_names().find(pipeline.target) == std::string::npos)
            continue;

        Device device;
        BlurBuffers buffers(device.memory);
        device.memory.store(buffers.source.address() + 4 * 4, 16.0F);
        device.dispatch(Program(std::move(pipeline)), buffers, {1, 1, 1});
        const float expected[] = {1, 4, 6, 4, 1, 0};
        for (size_t i = 0; i < std::size(expected); ++i)
            EXPECT_EQ(device.memory.load<float>(buffers.result.address() + 4 * i), expected[i]);
    }
    EXPECT_GE(count, 5U);
}

} // namespace
} // namespace tepui::driver
