// Every member of a sampler, and the limits of lookups.
#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

// Runs GLSL statements that read `image`, which is of that type, and returns the floats that they put().
Floats look_up(TestClient& client, const Bound& image, const std::string& statements, size_t floats,
               const char* type = "sampler2D") {
    const MappedBuffer out = client.buffer(floats);
    client.dispatch(fmt::format(R"(
        layout(binding = 0) uniform {} image;
        layout(binding = 1) buffer Out {{ float results[]; }};
        uint count = 0;
        void put(float value) {{ results[count++] = value; }}
        void put(vec4 value) {{ for (int i = 0; i < 4; i++) put(value[i]); }}
        void main() {{ {} }})",
                                type, statements),
                    {image, storage(out)});
    return float_contents(out);
}

VkImageView four_texels(TestClient& client) {
    return client.view_of(client.row_image(VK_FORMAT_R32_SFLOAT, 4, bits_of({10, 20, 30, 40})));
}

// Every texel of level i holds i.
VkImageView numbered_levels(TestClient& client, const View& view = {}) {
    const Image image = client.create({.format = VK_FORMAT_R32_SFLOAT, .extent = {16, 1, 1}, .levels = 5});
    for (uint32_t level = 0; level < image.levels; ++level)
        client.upload(image, bits_of(Floats(16, float(level))), {level});
    return client.view_of(image, view);
}

TEST_P(Driver, WrapsInEveryAddressMode) {
    TestClient client;
    VkImageView view = four_texels(client);
    const std::pair<VkSamplerAddressMode, Floats> modes[] = {
        {VK_SAMPLER_ADDRESS_MODE_REPEAT, {30, 40, 10, 20}},
        {VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT, {20, 10, 40, 30}},
        {VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, {10, 10, 40, 40}},
        {VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER, {0, 0, 0, 0}},
        {VK_SAMPLER_ADDRESS_MODE_MIRROR_CLAMP_TO_EDGE, {20, 10, 40, 40}}};
    for (const auto& [mode, expected] : modes)
        EXPECT_EQ(look_up(client, sampled(view, client.sampler(mode)), R"(
            for (int i = 0; i < 4; i++) put(textureLod(image, vec2(vec4(-3, -1, 9, 11)[i] / 8, 0.5), 0).x);)",
                          4),
                  expected)
            << "mode " << mode;
}

TEST_P(Driver, ABorderColourReplacesOnlyTheChannelsThatTheFormatHas) {
    TestClient client;
    const std::tuple<VkFormat, VkBorderColor, Floats> cases[] = {
        {VK_FORMAT_R8G8B8A8_UNORM, VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK, {0, 0, 0, 0}},
        {VK_FORMAT_R8G8B8A8_UNORM, VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK, {0, 0, 0, 1}},
        {VK_FORMAT_B8G8R8A8_SRGB, VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE, {1, 1, 1, 1}},
        {VK_FORMAT_R8_UNORM, VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE, {1, 0, 0, 1}},
        {VK_FORMAT_R8G8_UNORM, VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK, {0, 0, 0, 1}},
        {VK_FORMAT_R5G6B5_UNORM_PACK16, VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK, {0, 0, 0, 1}},
        {VK_FORMAT_R8G8B8A8_UINT, VK_BORDER_COLOR_INT_TRANSPARENT_BLACK, {0, 0, 0, 0}},
        {VK_FORMAT_R8G8B8A8_UINT, VK_BORDER_COLOR_INT_OPAQUE_BLACK, {0, 0, 0, 1}},
        {VK_FORMAT_R16G16_UINT, VK_BORDER_COLOR_INT_OPAQUE_WHITE, {1, 1, 0, 1}}};
    for (const auto& [format, color, expected] : cases) {
        const Bound image = sampled(client.view_of(client.row_image(format, 1, {0x80808080})),
                                    client.sampler(VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER, {.borderColor = color}));
        EXPECT_EQ(look_up(client, image, "put(vec4(textureLod(image, vec2(-3, 0.5), 0)));", 4,
                          color % 2 == 0 ? "sampler2D" : "usampler2D"),
                  expected)
            << "format " << format << ", colour " << color;
    }
}

TEST_P(Driver, CountsUnnormalizedCoordinatesInTexels) {
    TestClient client;
    const auto image = [&](VkFilter filter) {
        return sampled(four_texels(client),
                       client.sampler(VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                      {.magFilter = filter, .minFilter = filter, .unnormalizedCoordinates = VK_TRUE}));
    };
    const char* lookups = "put(textureLod(image, vec2(1.5, 0.5), 0).x); put(textureLod(image, vec2(2.75, 0.5), 0).x);";
    EXPECT_EQ(look_up(client, image(VK_FILTER_NEAREST), lookups, 2), (Floats{20, 30}));
    EXPECT_EQ(look_up(client, image(VK_FILTER_LINEAR), lookups, 2), (Floats{20, 32.5}));
}

TEST_P(Driver, FiltersWithTheAdvertisedPrecision) {
    TestClient client;
    const float texel_step = 1.0F / float(1U << client.limits.subTexelPrecisionBits);
    const float level_step = 1.0F / float(1U << client.limits.mipmapPrecisionBits);
    VkSampler smooth = client.sampler(
        VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
        {.magFilter = VK_FILTER_LINEAR, .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR, .maxLod = VK_LOD_CLAMP_NONE});
    // The second lookup minifies, and that filter is nearest.
    EXPECT_EQ(
        look_up(client, sampled(four_texels(client), smooth),
                fmt::format("for (int i = 0; i < 2; i++) put(textureLod(image, vec2((0.5 + {:.9f}) / 4, 0.5), i).x);",
                            texel_step),
                2),
        (Floats{10 + 10 * texel_step, 10}));
    EXPECT_EQ(look_up(client, sampled(numbered_levels(client), smooth),
                      fmt::format("put(textureLod(image, vec2(0.5), 1 + {:.9f}).x);", level_step), 1),
              Floats{1 + level_step});
}

TEST_P(Driver, BiasesAndClampsTheLevelOfDetail) {
    TestClient client;
    const auto levels_read = [&](VkSamplerCreateInfo info, float lod, const View& view = {}) {
        // The gradients ask for the same level, unless the view's first level is smaller.
        const std::string lookups = fmt::format(R"(
            put(textureLod(image, vec2(0.5), {:f}).x);
            put(textureGrad(image, vec2(0.5), vec2(exp2({:f}) / 16, 0), vec2(0)).x);)",
                                                lod, lod);
        const Bound image =
            sampled(numbered_levels(client, view), client.sampler(VK_SAMPLER_ADDRESS_MODE_REPEAT, info));
        return look_up(client, image, lookups, 2);
    };
    const float bias = client.limits.maxSamplerLodBias;
    EXPECT_EQ(levels_read({.mipLodBias = bias, .maxLod = VK_LOD_CLAMP_NONE}, 2 - bias), (Floats{2, 2}));
    EXPECT_EQ(levels_read({.mipLodBias = -bias, .maxLod = VK_LOD_CLAMP_NONE}, 3 + bias), (Floats{3, 3}));
    EXPECT_EQ(levels_read({.minLod = 2, .maxLod = 3}, 0), (Floats{2, 2}));
    EXPECT_EQ(levels_read({.minLod = 2, .maxLod = 3}, 4), (Floats{3, 3}));
    EXPECT_EQ(levels_read({.maxLod = VK_LOD_CLAMP_NONE}, 2, {.level = 1}), (Floats{3, 2}));
    EXPECT_EQ(levels_read({.maxLod = VK_LOD_CLAMP_NONE}, 9, {.level = 1, .levels = 2}), (Floats{2, 2}));
}

TEST_P(Driver, OffsetsLookupsAndGathersAsFarAsAdvertised) {
    TestClient client;
    const VkPhysicalDeviceLimits& limits = client.limits;
    // Texel (x, y) holds 100 * y + x, and the lookups start from (32, 32).
    const Image image = client.create({VK_FORMAT_R32_SFLOAT, {65, 65, 1}});
    Floats texels;
    for (int y = 0; y < 65; ++y)
        for (int x = 0; x < 65; ++x)
            texels.push_back(float(100 * y + x));
    client.upload(image, bits_of(texels));
    const int low = limits.minTexelOffset, high = int(limits.maxTexelOffset);
    const int gather_low = limits.minTexelGatherOffset, gather_high = int(limits.maxTexelGatherOffset);
    const auto at = [](int x, int y) { return float(3232 + 100 * y + x); };
    const auto gathered = [&](int x, int y) { return Floats{at(x, y + 1), at(x + 1, y + 1), at(x + 1, y), at(x, y)}; };
    const Bound bound = sampled(client.view_of(image), client.sampler());
    const std::string names =
        fmt::format("const int low = {}, high = {}, glow = {}, ghigh = {}; vec2 corner = vec2(33.0 / 65);", low, high,
                    gather_low, gather_high);
    EXPECT_EQ(look_up(client, bound, names + R"(
        put(textureLodOffset(image, vec2(0.5), 0, ivec2(low, high)).x);
        put(textureGradOffset(image, vec2(0.5), vec2(0), vec2(0), ivec2(high, low)).x);
        put(texelFetchOffset(image, ivec2(32), 0, ivec2(low, high)).x);)",
                      3),
              (Floats{at(low, high), at(high, low), at(low, high)}));
    EXPECT_EQ(look_up(client, bound, names + "put(textureGatherOffset(image, corner, ivec2(glow, ghigh)));", 4),
              gathered(gather_low, gather_high));
    // shaderImageGatherExtended: an offset that is not a constant, and one for each texel.
    EXPECT_EQ(look_up(client, bound,
                      names + "put(textureGatherOffset(image, corner, ivec2(ghigh, glow + gl_LocalInvocationIndex)));",
                      4),
              gathered(gather_high, gather_low));
    EXPECT_EQ(
        look_up(client, bound, names + R"(
        const ivec2 offsets[] = {{glow, glow}, {ghigh, ghigh}, {glow, ghigh}, {0, 1}};
        put(textureGatherOffsets(image, corner, offsets));)",
                4),
        (Floats{at(gather_low, gather_low), at(gather_high, gather_high), at(gather_low, gather_high), at(0, 1)}));
}

TEST_P(Driver, ComparesDepthWithEveryOperation) {
    TestClient client;
    VkImageView view = client.view_of(client.row_image(VK_FORMAT_D32_SFLOAT, 1, bits_of({0.5})));
    // An operation's bits say whether it passes on less, equal and greater.
    for (unsigned op = VK_COMPARE_OP_NEVER; op <= VK_COMPARE_OP_ALWAYS; ++op) {
        VkSampler sampler = client.sampler(VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                           {.compareEnable = VK_TRUE, .compareOp = VkCompareOp(op)});
        EXPECT_EQ(look_up(client, sampled(view, sampler), R"(
            for (int i = 1; i <= 3; i++) put(textureLod(image, vec3(0.5, 0.5, i / 4.0), 0));
            put(textureGather(image, vec2(0.5), 0.5).y);)",
                          4, "sampler2DShadow"),
                  (Floats{float(op & 1), float(op >> 1 & 1), float(op >> 2), float(op >> 1 & 1)}))
            << "operation " << op;
    }
}

TEST_P(Driver, ClampsTheDepthReferenceOnlyForAFixedPointFormat) {
    TestClient client;
    VkSampler sampler = client.sampler(VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                       {.compareEnable = VK_TRUE, .compareOp = VK_COMPARE_OP_LESS_OR_EQUAL});
    const auto passes = [&](VkFormat format, const Words& one) {
        return look_up(client, sampled(client.view_of(client.row_image(format, 1, one)), sampler),
                       "put(textureLod(image, vec3(0.5, 0.5, 1.5), 0));", 1, "sampler2DShadow");
    };
    EXPECT_EQ(passes(VK_FORMAT_D16_UNORM, {0xffff}), Floats{1});
    EXPECT_EQ(passes(VK_FORMAT_D32_SFLOAT, bits_of({1})), Floats{0});
}

} // namespace
} // namespace tepui::vk::testing
