// Every feature of every uncompressed format.
#include <cstring>
#include <set>

#include "vulkan/tests/format_model.h"

namespace tepui::vk::testing {
namespace {

struct NamedFormat {
    VkFormat format;
    std::string name;
};

// clang-format off
#define FORMAT(name) NamedFormat{VK_FORMAT_##name, #name}
#define INTEGERS(stem, pack) FORMAT(stem##_UINT##pack), FORMAT(stem##_SINT##pack)
#define NORMS(stem, pack) FORMAT(stem##_UNORM##pack), FORMAT(stem##_SNORM##pack), INTEGERS(stem, pack)
const NamedFormat named_formats[] = {
    NORMS(R8,), NORMS(R8G8,), NORMS(R8G8B8A8,), NORMS(A8B8G8R8, _PACK32), NORMS(R16,), NORMS(R16G16,),
    NORMS(R16G16B16A16,), INTEGERS(R32,), INTEGERS(R32G32,), INTEGERS(R32G32B32A32,),
    FORMAT(R16_SFLOAT), FORMAT(R16G16_SFLOAT), FORMAT(R16G16B16A16_SFLOAT),
    FORMAT(R32_SFLOAT), FORMAT(R32G32_SFLOAT), FORMAT(R32G32B32A32_SFLOAT),
    FORMAT(R8G8B8A8_SRGB), FORMAT(A8B8G8R8_SRGB_PACK32), FORMAT(B8G8R8A8_UNORM), FORMAT(B8G8R8A8_SRGB),
    FORMAT(A2B10G10R10_UNORM_PACK32), FORMAT(A2B10G10R10_UINT_PACK32), FORMAT(B10G11R11_UFLOAT_PACK32),
    FORMAT(B4G4R4A4_UNORM_PACK16), FORMAT(R5G6B5_UNORM_PACK16), FORMAT(A1R5G5B5_UNORM_PACK16),
    FORMAT(E5B9G9R9_UFLOAT_PACK32), FORMAT(D16_UNORM), FORMAT(D32_SFLOAT),
};
// clang-format on

// One format on one device, with a row of texels and the values that they stand for.
struct FormatCase {
    // Runs `statement` for each texel x, with `bound` at binding 2, and returns what it leaves in results[x].
    std::vector<double> run(const Bound& bound, const std::string& declaration, const char* statement) const {
        const MappedBuffer out = client.buffer(4 * tested_texels);
        client.dispatch(fmt::format(R"(
            layout(local_size_x = 4) in;
            layout(binding = 0) buffer In {{ {}vec4 given[]; }};
            layout(binding = 1) buffer Out {{ {}vec4 results[]; }};
            layout(binding = 2) {} bound;
            void main() {{ int x = int(gl_LocalInvocationIndex); {}; }})",
                                    model.glsl_prefix(), model.glsl_prefix(), declaration, statement),
                        {storage(client.filled(model.for_shader(values))), storage(out), bound});
        return model.from_shader(out.words);
    }

    std::string declare(const char* type, const std::string& qualifier = "") const {
        return (qualifier.empty() ? "" : "layout(" + qualifier + ")") + " uniform " + model.glsl_prefix() + type;
    }
    // With no format in the shader, and with the one that GLSL has for it.
    std::set<std::string> qualifiers() const { return {"", model.glsl_qualifier()}; }

    TestClient& client;
    VkFormat format;
    FormatModel model;
    Words raw = model.sample_texels();
    std::vector<double> values = model.decode(raw);
};

// Visits the formats that have the feature, for images or else for buffers.
void for_each_format(VkFormatFeatureFlags2 feature, const std::function<void(const FormatCase&)>& visit) {
    TestClient client;
    unsigned visited = 0;
    for (const NamedFormat& named : named_formats) {
        const VkFormatProperties3 features = client.format_features(named.format);
        if (((features.optimalTilingFeatures | features.bufferFeatures) & feature) == 0)
            continue;
        SCOPED_TRACE(named.name);
        visit({client, named.format, FormatModel(named.name)});
        ++visited;
    }
    EXPECT_GT(visited, 0U);
}

TEST_P(Driver, OffersNoFormatThatTheTestsLeaveOut) {
    TestClient client;
    for (int number = VK_FORMAT_UNDEFINED; number <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK; ++number) {
        const bool is_etc2 = number >= VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK && number <= VK_FORMAT_EAC_R11G11_SNORM_BLOCK;
        const bool is_named = std::any_of(std::begin(named_formats), std::end(named_formats),
                                          [&](const NamedFormat& named) { return named.format == number; });
        const VkFormatProperties3 wide = client.format_features(VkFormat(number));
        if (number == VK_FORMAT_R64_UINT || number == VK_FORMAT_R64_SINT) // features_test.cpp has these
            continue;
        EXPECT_EQ((wide.optimalTilingFeatures | wide.bufferFeatures) != 0, is_etc2 || is_named) << "format " << number;
        EXPECT_EQ(wide.linearTilingFeatures, wide.optimalTilingFeatures);
        VkFormatProperties narrow;
        vkGetPhysicalDeviceFormatProperties(client.physical, VkFormat(number), &narrow);
        EXPECT_EQ(narrow.optimalTilingFeatures, wide.optimalTilingFeatures & 0x7fffffff);
        EXPECT_EQ(narrow.bufferFeatures, wide.bufferFeatures & 0x7fffffff);
    }
}

TEST_P(Driver, SamplesEveryFormat) {
    for_each_format(VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_BIT, [](const FormatCase& c) {
        const Bound image =
            sampled(c.client.view_of(c.client.row_image(c.format, tested_texels, c.raw)), c.client.sampler());
        for (const char* lookup : {"results[x] = texelFetch(bound, ivec2(x, 0), 0)",
                                   "results[x] = textureLod(bound, vec2((x + 0.5) / 4, 0.5), 0)"})
            EXPECT_TRUE(c.model.agree(c.run(image, c.declare("sampler2D"), lookup), c.values)) << lookup;
    });
}

TEST_P(Driver, FiltersEveryFormat) {
    for_each_format(VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_FILTER_LINEAR_BIT, [](const FormatCase& c) {
        const Bound image = sampled(c.client.view_of(c.client.row_image(c.format, tested_texels, c.raw)),
                                    c.client.sampler(VK_SAMPLER_ADDRESS_MODE_REPEAT, {.magFilter = VK_FILTER_LINEAR}));
        const std::vector<double> got =
            c.run(image, c.declare("sampler2D"), "results[x] = textureLod(bound, vec2((x + 0.75) / 4, 0.5), 0)");
        for (size_t i = 0; i < got.size(); ++i) {
            const double left = c.values[i], right = c.values[(i + 4) % got.size()];
            EXPECT_NEAR(got[i], 0.75 * left + 0.25 * right, 1e-6 * (std::abs(left) + std::abs(right))) << "value " << i;
        }
    });
}

TEST_P(Driver, LoadsAndStoresEveryStorageFormat) {
    for_each_format(VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT, [](const FormatCase& c) {
        for (const std::string& qualifier : c.qualifiers()) {
            SCOPED_TRACE("qualifier '" + qualifier + "'");
            const Image image = c.client.create({c.format, {tested_texels, 2, 1}});
            c.client.upload(image, c.raw, {.extent = {tested_texels, 1, 1}});
            EXPECT_TRUE(c.model.agree(
                c.run(storage(c.client.view_of(image)), c.declare("image2D", qualifier),
                      "results[x] = imageLoad(bound, ivec2(x, 0)); imageStore(bound, ivec2(x, 1), given[x])"),
                c.values));
            const Words stored =
                c.client.download(image, c.raw.size(), {.offset = {0, 1}, .extent = {tested_texels, 1, 1}});
            EXPECT_EQ(c.model.decode(stored), c.values);
        }
    });
}

TEST_P(Driver, FetchesFromEveryUniformTexelBufferFormat) {
    for_each_format(VK_FORMAT_FEATURE_2_UNIFORM_TEXEL_BUFFER_BIT, [](const FormatCase& c) {
        const Bound view =
            c.client.texel_buffer(VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, c.client.filled(c.raw), c.format);
        EXPECT_TRUE(
            c.model.agree(c.run(view, c.declare("samplerBuffer"), "results[x] = texelFetch(bound, x)"), c.values));
    });
}

TEST_P(Driver, LoadsAndStoresEveryStorageTexelBufferFormat) {
    for_each_format(VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_BIT, [](const FormatCase& c) {
        for (const std::string& qualifier : c.qualifiers()) {
            SCOPED_TRACE("qualifier '" + qualifier + "'");
            const MappedBuffer texels = c.client.buffer(2 * c.raw.size());
            std::copy(c.raw.begin(), c.raw.end(), texels.words.begin());
            const Bound view = c.client.texel_buffer(VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, texels, c.format);
            EXPECT_TRUE(c.model.agree(c.run(view, c.declare("imageBuffer", qualifier),
                                            "results[x] = imageLoad(bound, x); imageStore(bound, 4 + x, given[x])"),
                                      c.values));
            EXPECT_EQ(c.model.decode({texels.words.begin() + c.raw.size(), texels.words.end()}), c.values);
        }
    });
}

// The largest and the least value are among the texels, so the comparison's sign shows.
TEST_P(Driver, AppliesAtomicsToEveryFormatThatHasThem) {
    const auto check_atomics = [](const FormatCase& c, const Bound& bound, const char* type, const char* at) {
        const std::string statement =
            fmt::format("imageAtomicMax(bound, {}, 5); results[x].x = imageAtomicAdd(bound, {}, 1)", at, at);
        const std::vector<double> got = c.run(bound, c.declare(type, c.model.glsl_qualifier()), statement.c_str());
        for (size_t i = 0; i < got.size(); i += 4)
            EXPECT_EQ(got[i], std::max(c.values[i], 5.0)) << type;
    };
    for_each_format(VK_FORMAT_FEATURE_2_STORAGE_IMAGE_ATOMIC_BIT, [&](const FormatCase& c) {
        check_atomics(c, storage(c.client.view_of(c.client.row_image(c.format, tested_texels, c.raw))), "image2D",
                      "ivec2(x, 0)");
    });
    for_each_format(VK_FORMAT_FEATURE_2_STORAGE_TEXEL_BUFFER_ATOMIC_BIT, [&](const FormatCase& c) {
        check_atomics(c,
                      c.client.texel_buffer(VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, c.client.filled(c.raw), c.format),
                      "imageBuffer", "x");
    });
}

// Each layer is cleared to one texel's value. A compute queue cannot clear depth.
TEST_P(Driver, ClearsAndCopiesEveryColourFormat) {
    for_each_format(VK_FORMAT_FEATURE_2_TRANSFER_DST_BIT, [](const FormatCase& c) {
        if (aspect_of(c.format) != VK_IMAGE_ASPECT_COLOR_BIT)
            return;
        const Image layers = c.client.create({.format = c.format, .layers = tested_texels});
        const Image row = c.client.create({c.format, {tested_texels, 1, 1}});
        const Words colors = c.model.for_shader(c.values);
        check(c.client.run([&](VkCommandBuffer commands) {
            for (uint32_t i = 0; i < tested_texels; ++i) {
                VkClearColorValue color;
                std::memcpy(&color, &colors[4 * i], sizeof color);
                const VkImageSubresourceRange range{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, i, 1};
                vkCmdClearColorImage(commands, layers.handle, VK_IMAGE_LAYOUT_GENERAL, &color, 1, &range);
                barrier(commands);
                const VkImageCopy copy{{VK_IMAGE_ASPECT_COLOR_BIT, 0, i, 1},
                                       {},
                                       {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                       {int32_t(i)},
                                       {1, 1, 1}};
                vkCmdCopyImage(commands, layers.handle, VK_IMAGE_LAYOUT_GENERAL, row.handle, VK_IMAGE_LAYOUT_GENERAL, 1,
                               &copy);
            }
        }));
        EXPECT_EQ(c.model.decode(c.client.download(row, c.raw.size())), c.values);
    });
}

} // namespace
} // namespace tepui::vk::testing
