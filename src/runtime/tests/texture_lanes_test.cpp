#include "runtime/texture_lanes.h"

#include <random>

#include <gtest/gtest.h>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::runtime {
namespace {

class TextureBatches : public testing::Test {
protected:
    uint32_t below(uint32_t bound) { return random() % bound; }
    float around(float reach) { return (float(below(2001)) / 1000 - 1) * reach; }

    void make_random_state(Dimension dimension) {
        constexpr Format formats[] = {{}, {Layout::B5G6R5}, {Layout::RG16, Numeric::Sint}, {Layout::Etc2Rgba8}};
        const uint32_t width = 8 + below(9), faces = dimension == Dimension::Cube ? 6 : 1;
        const bool is_array = dimension != Dimension::D3 && below(2) == 0;
        texture = {.format = formats[below(4)],
                   .dimension = dimension,
                   .is_array = is_array,
                   .size = {width, dimension == Dimension::D1 ? 1 : width, dimension == Dimension::D3 ? 5U : 1U},
                   .layers = is_array ? 3 * faces : faces,
                   .levels = 4};
        const Region& region = memory.allocate("texture", texture.total_bytes());
        texture.address = region.address();
        for (uint8_t& byte : region.bytes())
            byte = uint8_t(random());
        sampler = {.mag_filter = Filter(below(2)),
                   .min_filter = Filter(below(2)),
                   .mip_filter = MipFilter(below(3)),
                   .wrap = {Wrap(below(5)), Wrap(below(5)), Wrap(below(5))},
                   .max_anisotropy = uint8_t(1 + 3 * below(2)),
                   .seamless_cubes = below(2) == 0};
    }

    std::mt19937 random{1};
    Memory memory;
    Texture texture;
    Sampler sampler;
};

// The lanes differ in level, filter, face and number of probes.
TEST_F(TextureBatches, EachLaneGetsWhatItWouldAlone) {
    for (unsigned round = 0; round < 400; ++round) {
        make_random_state(Dimension(round % 4));
        Lookups<batch_lanes> batch{.lod_source = LodSource::Quads, .compares = round % 7 == 0};
        std::array<Lookup, batch_lanes> alone;
        for (unsigned lane = 0; lane < batch_lanes; ++lane) {
            for (unsigned axis = 0; axis < 3; ++axis) {
                const float start = lane % 4 == 0 ? around(3) : alone[lane & ~3U].coord[axis];
                batch.coord[axis][lane] = alone[lane].coord[axis] = start + around(0.2F);
            }
            batch.layer[lane] = alone[lane].layer = around(4);
            batch.lod[lane] = alone[lane].bias = around(2);
            if (batch.compares)
                alone[lane].reference = batch.reference[lane] = around(1);
        }
        for (unsigned first = 0; first < batch_lanes; first += 4)
            set_quad_gradients(std::span<Lookup, 4>(&alone[first], 4));
        const uint32_t lanes = round % 3 == 0 ? below(0x10000) : 0xffff;
        const TexelLanes<batch_lanes> sampled = sample(memory, texture, sampler, batch, lanes);
        const TexelLanes<batch_lanes> gathered = gather(memory, texture, sampler, batch, lanes, 1);
        for_each_bit(lanes, [&](unsigned lane) {
            ASSERT_EQ(texel_of_lane(sampled, lane), sample(memory, texture, sampler, alone[lane])) << round;
            ASSERT_EQ(texel_of_lane(gathered, lane), gather(memory, texture, sampler, alone[lane], 1)) << round;
        });
    }
}

TEST_F(TextureBatches, NoCoordinateLeavesTheTexture) {
    const float extremes[] = {NAN, INFINITY, -INFINITY, 3e38F, -2147483648.0F, 0, 1e-40F};
    for (unsigned round = 0; round < 200; ++round) {
        make_random_state(Dimension(round % 4));
        Lookups<batch_lanes> batch{.lod_source = round % 3 == 0 ? LodSource::Explicit : LodSource::Quads};
        for (FloatLanes<batch_lanes>* operand :
             {&batch.coord[0], &batch.coord[1], &batch.coord[2], &batch.layer, &batch.lod})
            for (float& value : *operand)
                value = extremes[below(std::size(extremes))];
        ASSERT_NO_THROW(sample(memory, texture, sampler, batch, 0xffff)) << round;
    }
}

TEST_F(TextureBatches, OnlyLanesThatTakePartCanFault) {
    texture = {.address = memory.allocate_words("half a texture", std::vector<uint32_t>{5, 6}).address(),
               .format = {Layout::R32, Numeric::Uint},
               .size = {4, 1, 1}};
    const TexelIndices<batch_lanes> indices{{{{1, 3, 4}}}};
    EXPECT_EQ(fetch(memory, texture, indices, 0b101)[0][0], 6U);
    EXPECT_THROW(fetch(memory, texture, indices, 0b111), Error);
}

TEST_F(TextureBatches, ARewrittenBlockIsDecodedAgain) {
    texture = {.address = memory.allocate("blocks", 32).address(), .format = {Layout::Bc1}, .size = {7, 5, 1}};
    EXPECT_THROW(fetch(memory, texture, {}), Error);
    texture.block_decoder = [](Format, const uint8_t* block, uint8_t* texels) {
        for (unsigned i = 0; i < 16; ++i)
            texels[4 * i] = uint8_t(block[0] + i);
    };
    for (const uint8_t first : {100, 200}) {
        memory.store(texture.address + 24, first);
        EXPECT_EQ(as_float(fetch(memory, texture, {{6, 4}})[0]), float(first + 2) / 255);
    }
}

// Programs destroy their contexts from atexit(), which flushes their last draws.
TEST_F(TextureBatches, AnExitHandlerCanStillReadBlocks) {
    static const uint8_t block[8] = {0xff, 0xff, 0xff};
    const auto read_before_and_during_exit = [] {
        decoded_block({Layout::Etc2Rgb8}, block, nullptr);
        std::atexit([] { _Exit(decoded_block({Layout::Etc2Rgb8}, block, nullptr)[0]); });
        std::exit(0);
    };
    EXPECT_EXIT(read_before_and_during_exit(), testing::ExitedWithCode(255), "");
}

} // namespace
} // namespace tepui::runtime
