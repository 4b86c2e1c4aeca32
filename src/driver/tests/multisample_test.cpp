// Every target must fetch the same sample of a multisampled texture.
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "api/compile.h"
#include "compiler/glsl/glsl.h"
#include "driver/device.h"

namespace tepui::driver {
namespace {

constexpr uint32_t width = 3, height = 2, layers = 2, samples = 4, all_samples = width * height * layers * samples;

// Each sample holds its own position in memory.
class NumberedSamples final : public Bindings {
public:
    explicit NumberedSamples(runtime::Memory& memory)
        : texels_(memory.allocate("texture", 4 * all_samples)), output_(memory.allocate("output", 4 * all_samples)) {
        for (uint32_t i = 0; i < all_samples; ++i)
            memory.store(texels_.address() + 4 * i, i);
    }

    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}
    Descriptor descriptor(const Resource&, uint32_t) override {
        return {.address = output_.address(),
                .size = 4 * all_samples,
                .texture = {.address = texels_.address(),
                            .format = {runtime::Layout::R32, runtime::Numeric::Uint},
                            .is_array = true,
                            .size = {width, height, 1},
                            .layers = layers,
                            .samples = samples}};
    }

    std::vector<uint32_t> output() const {
        std::vector<uint32_t> words(all_samples);
        std::memcpy(words.data(), output_.bytes().data(), 4 * all_samples);
        return words;
    }

private:
    const runtime::Region &texels_, &output_;
};

TEST(Multisampling, FetchesEachSampleOfEachLayer) {
    const Module module{glsl::compile(Stage::Compute, {"fetch.comp", R"(#version 450
        layout(local_size_x = 48) in;
        layout(binding = 0) uniform usampler2DMSArray source;
        layout(binding = 1) buffer Output { uint fetched[]; };
        void main() {
            int i = int(gl_LocalInvocationIndex);
            ivec3 size = textureSize(source);
            fetched[i] = texelFetch(source, ivec3(i / 4 % size.x, i / 12 % size.y, i / 24 % size.z), i % 4).x;
        })"})
                            .spirv};
    std::vector<uint32_t> expected(all_samples);
    std::iota(expected.begin(), expected.end(), 0);
    for (const Backend* backend : backends()) {
        if (!backend->chip().has_stage(Stage::Compute))
            continue;
        Device device;
        NumberedSamples bindings(device.memory);
        device.dispatch(Program(compile(*backend, {&module, 1}, {}, {.validate = true})), bindings, {1, 1, 1});
        EXPECT_EQ(bindings.output(), expected) << backend->name();
    }
}

} // namespace
} // namespace tepui::driver
