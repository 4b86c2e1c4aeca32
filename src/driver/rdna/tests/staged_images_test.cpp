// Images reach a shader through the hardware's descriptors and layouts, and its stores come back.
#include "driver/rdna/staged_images.h"

#include <gtest/gtest.h>

namespace tepui::driver {
namespace {

class Staging : public testing::Test {
protected:
    // Each texel holds its own address.
    runtime::Texture make(runtime::Texture texture) {
        texture.format = {runtime::Layout::R32, runtime::Numeric::Uint};
        texture.address = memory.allocate("image", texture.total_bytes()).address();
        for (uint32_t at = texture.address; at < texture.address + texture.total_bytes(); at += 4)
            memory.store(at, at);
        return texture;
    }
    void bind(const std::vector<runtime::Texture>& textures) {
        interface.resources = {{.kind = ResourceKind::StorageImage}};
        StageState& stage = launch.stages[unsigned(Stage::Compute)];
        stage.interface = &interface;
        stage.resources.assign(1, {});
        for (const runtime::Texture& texture : textures)
            stage.resources[0].push_back({.texture = texture});
        images.copy_in(launch);
    }
    const runtime::Texture& as_shaders_see(const runtime::Texture& texture) const {
        return rdna::unpack_image(images.descriptor_of(texture), StagedImages::support()).texture;
    }

    runtime::Memory memory;
    runtime::Counters counters;
    Interface interface;
    Launch launch{memory, counters};
    StagedImages images{rdna::Generation::Rdna2};
};

TEST_F(Staging, EveryKindOfImageKeepsItsTexels) {
    const std::pair<runtime::Texture, runtime::TexelIndex> cases[] = {
        {make({.is_array = true, .size = {70, 9, 1}, .layers = 3, .levels = 3}), {{16, 1, 0}, 2, 2}},
        {make({.dimension = runtime::Dimension::D3, .size = {5, 7, 9}, .levels = 2}), {{1, 2, 3}, 0, 1}},
        {make({.dimension = runtime::Dimension::Cube, .size = {4, 4, 1}, .layers = 6}), {{3, 2, 0}, 5}},
        {make({.is_array = true, .size = {70, 67, 1}, .layers = 2, .samples = 4}), {{69, 66, 0}, 1, 0, 3}}};
    for (const auto& [texture, index] : cases) {
        bind({texture});
        const runtime::Texel wanted = runtime::fetch(memory, texture, index);
        ASSERT_NE(wanted[0], 0U);
        EXPECT_EQ(runtime::fetch(memory, as_shaders_see(texture), index), wanted);
        runtime::image_store(memory, as_shaders_see(texture), index, {7});
        images.copy_out(memory);
        EXPECT_EQ(memory.load(wanted[0]), 7U);
        EXPECT_EQ(memory.load(texture.address), texture.address);
    }
}

TEST_F(Staging, ALayerSharesTheCopyOfItsImage) {
    const runtime::Texture whole = make({.is_array = true, .size = {3, 3, 1}, .layers = 2});
    const runtime::Texture layer{
        .address = whole.address + whole.layer_bytes(), .format = whole.format, .size = whole.size};
    bind({layer, whole});
    runtime::image_store(memory, as_shaders_see(layer), {{2, 1, 0}}, {7});
    EXPECT_EQ(runtime::fetch(memory, as_shaders_see(whole), {{2, 1, 0}, 1})[0], 7U);
}

} // namespace
} // namespace tepui::driver
