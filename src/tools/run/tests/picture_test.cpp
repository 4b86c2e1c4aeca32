#include "tools/run/picture.h"

#include <gtest/gtest.h>

#include "api/compile.h"
#include "compiler/glsl/glsl.h"
#include "tools/run/buffers.h"
#include "tools/run/named_uniforms.h"

namespace tepui::tools {
namespace {

using Rgba = std::array<int, 4>;

// The pixel at (1, 3) of a picture of 4 by 4.
Rgba shaded_pixel(std::string_view target, const std::string& text, const std::vector<std::string>& uniforms) {
    const Module module{glsl::compile(Stage::Fragment, {"shader", text}).spirv};
    driver::Device device;
    const driver::Program program = compile_for_picture(target, {&module, 1}, {}, {.validate = true});
    ArgumentBindings resources(device.memory, {});
    NamedUniforms bindings(resources, uniforms, false);
    bindings.check_names(program.pipeline());
    Picture picture = Picture::of_size("4x4");
    shade_picture(device, program, bindings, picture);
    const uint8_t* pixel = &picture.rgba.at(size_t{4} * (3 * 4 + 1));
    return {pixel[0], pixel[1], pixel[2], pixel[3]};
}

constexpr const char* old_style_source = R"(#version 120
    varying vec2 place; uniform mat2 turn; uniform float alpha = 0.2; uniform bool lit;
    void main() { gl_FragColor = vec4(turn * place, lit, alpha); })";

TEST(Picture, InputsAreThePositionAndUniformsAreSetByName) {
    for (const Backend* backend : backends())
        EXPECT_EQ(shaded_pixel(backend->chip().name, old_style_source, {"turn=0,1,0.5,0", " lit = True"}),
                  (Rgba{112, 96, 255, 51}))
            << backend->chip().name;
}

TEST(Picture, VulkansRowsAndDerivativesRunTheSameWay) {
    EXPECT_EQ(shaded_pixel("nir", R"(#version 450
        layout(location = 2) in vec4 place; layout(location = 0) out uvec4 color;
        layout(push_constant) uniform Push { float unused; int number; };
        void main() { color = uvec4(gl_FragCoord.y, 8 * place.y + 0.5, 5 + dFdy(gl_FragCoord.y), number); })",
                           {"number=9"}),
              (Rgba{3, 7, 6, 9}));
}

TEST(Picture, AUniformIsReadByItsOwnWidth) {
    EXPECT_EQ(shaded_pixel("nir", R"(#version 400
        uniform dvec2 wide; uniform double given = 0.2LF; out vec4 color;
        void main() { color = vec4(wide - 4294967296.0LF, given, 1); })",
                           {"wide=4294967296.4,4294967296.6"}),
              (Rgba{102, 153, 51, 255}));
}

TEST(Picture, TheValuesOfInputsAreNotFoldedIntoTheShader) {
    const Module module{glsl::compile(Stage::Fragment, {"shader", R"(#version 450
        layout(location = 0) in vec3 ray; layout(location = 1) in vec2 place; layout(location = 0) out vec4 color;
        void main() { color = vec4(exp2(ray.z), sqrt(ray.x - place.x), 0, 1); })"})
                            .spirv};
    const std::string nir =
        compile_for_picture(backends()[0]->name(), {&module, 1}, {}, {.print_nir = true}).pipeline().nir;
    EXPECT_NE(nir.find("fexp2"), std::string::npos) << nir;
    EXPECT_NE(nir.find("fsqrt"), std::string::npos) << nir;
}

TEST(Picture, BadArgumentsAreRefused) {
    for (const char* uniform : {"trun=1,0,0,1", "turn=1,0,0", "alpha=1,1", "alpha=x", "alpha"})
        EXPECT_THROW(shaded_pixel("nir", old_style_source, {uniform}), Error) << uniform;
    for (const char* size : {"4", "0x4", "4x4x4", "4x4097"})
        EXPECT_THROW(Picture::of_size(size), Error) << size;
}

} // namespace
} // namespace tepui::tools
