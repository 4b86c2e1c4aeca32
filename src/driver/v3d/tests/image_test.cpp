// Image stores, which V3D packs in the shader, must leave the bytes that the runtime's own encoder gives.
#include <cstring>

#include "driver/device.h"
#include "driver/v3d/tests/pipelines.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::driver {
namespace {

using runtime::Layout;
using runtime::Numeric;

class OneTexelImage final : public Bindings {
public:
    OneTexelImage(runtime::Memory& memory, runtime::Format format, const runtime::Texel& texel)
        : region(memory.allocate("image", format.bytes())), format_(format), texel_(texel) {}

    void fill_uniforms(const Interface&, std::span<uint8_t> block) override {
        std::memcpy(block.data(), texel_.data(), std::min(block.size(), sizeof(texel_)));
    }
    Descriptor descriptor(const Resource&, uint32_t) override { return {.texture = {region.address(), format_}}; }

    const runtime::Region& region;

private:
    runtime::Format format_;
    runtime::Texel texel_;
};

void expect_stored_bytes(runtime::Format bound, const std::string& layout) {
    const char* prefix = bound.numeric == Numeric::Sint ? "i" : bound.numeric == Numeric::Uint ? "u" : "";
    const std::string text = fmt::format("[require]\nGLSL >= 4.30\n[compute shader]\nlayout(local_size_x = 1) in;\n"
                                         "{} writeonly uniform {}image2D image; uniform {}vec4 texel;\n"
                                         "void main() {{ imageStore(image, ivec2(0), texel); }}\n",
                                         layout, prefix, prefix);
    const runtime::Texel texel = bound.is_integer()
                                     ? runtime::Texel{5, uint32_t(-70000), 300, 1}
                                     : runtime::Texel{as_bits(0.375F), as_bits(-0.625F), as_bits(1.5F), as_bits(0.75F)};
    Device device;
    const Program program(compile_test_text("v3d42", text));
    OneTexelImage image(device.memory, bound, texel);
    device.dispatch(program, image, {1, 1, 1});
    std::vector<uint8_t> expected(bound.bytes());
    bound.encode(texel, expected.data());
    EXPECT_EQ(std::vector(image.region.bytes().begin(), image.region.bytes().end()), expected) << text;
}

TEST(V3dImages, StoresPackDeclaredAndUndeclaredFormatsAlike) {
    const std::pair<const char*, runtime::Format> formats[] = {
        {"rgba8", {Layout::RGBA8, Numeric::Unorm}},       {"rg8_snorm", {Layout::RG8, Numeric::Snorm}},
        {"rgba16", {Layout::RGBA16, Numeric::Unorm}},     {"rgb10_a2", {Layout::RGB10A2, Numeric::Unorm}},
        {"rgba16f", {Layout::RGBA16, Numeric::Float}},    {"r11f_g11f_b10f", {Layout::RG11B10, Numeric::Float}},
        {"r32f", {Layout::R32, Numeric::Float}},          {"rgba32f", {Layout::RGBA32, Numeric::Float}},
        {"rgba8i", {Layout::RGBA8, Numeric::Sint}},       {"rg32i", {Layout::RG32, Numeric::Sint}},
        {"rgb10_a2ui", {Layout::RGB10A2, Numeric::Uint}}, {"rg16ui", {Layout::RG16, Numeric::Uint}},
    };
    for (const auto& [name, bound] : formats) {
        SCOPED_TRACE(name);
        expect_stored_bytes(bound, fmt::format("layout({})", name));
        expect_stored_bytes(bound, "");
    }
}

TEST(V3dImages, StoresWithoutAFormatFollowTheOrderOfTheBoundChannels) {
    for (const Numeric numeric : {Numeric::Unorm, Numeric::Snorm, Numeric::Uint, Numeric::Sint})
        for (const Layout layout : {Layout::BGRA8, Layout::R8, Layout::RGB8, Layout::R16, Layout::RGB16})
            expect_stored_bytes({layout, numeric}, "");
    EXPECT_THROW(expect_stored_bytes({Layout::RGBA8, Numeric::Srgb}, ""), Error);
}

} // namespace
} // namespace tepui::driver
