#include "tools/run/buffers.h"

#include <gtest/gtest.h>

#include "tools/run/elements.h"
#include "util/error.h"

namespace tepui::tools {

TEST(RunArguments, PushWordsAreIntegersOrFloats) {
    EXPECT_EQ(parse_push_words({"8, -1,0x10", "2.0"}), (std::vector<uint32_t>{8, 0xffffffff, 16, 0x40000000}));
    for (const char* wrong : {"4294967296", "99999999999999999999999", "1,,2", "eight"})
        EXPECT_THROW(parse_push_words({wrong}), Error) << wrong;
}

TEST(RunArguments, BuffersNameTheirSlot) {
    const BufferArgument argument = BufferArgument::parse("--buffer", "1.2[3]=a=b.bin");
    EXPECT_EQ(argument.slot, (std::array<uint32_t, 3>{1, 2, 3}));
    EXPECT_EQ(argument.value, "a=b.bin");
    for (const char* wrong : {"0=a", "0.1", "0.1=", "0.-1=a", "x.y=a"})
        EXPECT_THROW(BufferArgument::parse("--buffer", wrong), Error) << wrong;
}

TEST(RunArguments, WhatTheShaderUsesMustBeGiven) {
    runtime::Memory memory;
    ArgumentBindings bindings(memory, {.buffers = {"0.1=zero:16"}, .push = {"1"}});
    EXPECT_EQ(bindings.descriptor({.binding = 1, .size = 16}, 0).size, 16U);
    EXPECT_THROW(bindings.descriptor({.binding = 1, .size = 20}, 0), Error);
    EXPECT_THROW(bindings.descriptor({.binding = 2}, 0), Error);
    std::array<uint8_t, 8> block{};
    EXPECT_THROW(bindings.fill_uniforms({}, block), Error);
}

TEST(RunArguments, ImagesTakeTheirShapeFromTheShader) {
    runtime::Memory memory;
    ArgumentBindings bindings(memory, {.images = {"0.0=r16f:1x2:f16:1,-2"}, .samplers = {"0.0=linear,clamp"}});
    const driver::Descriptor layers =
        bindings.descriptor({.kind = ResourceKind::SampledImage, .dim = ImageDim::D1, .arrayed = true}, 0);
    EXPECT_EQ(layers.texture.layers, 2U);
    EXPECT_EQ(layers.sampler.wrap[0], runtime::Wrap::ClampToEdge);
    EXPECT_EQ(runtime::fetch(memory, layers.texture, {.layer = 1})[0], as_bits(-2));
    EXPECT_THROW(bindings.descriptor({.kind = ResourceKind::StorageImage, .dim = ImageDim::D1}, 0), Error);
    for (const char* wrong : {"0.0=rgba8", "0.0=rgba9:4", "0.0=r8:0x4", "0.0=r8:4:u8:1,2", "0.0=r8:99999x99999"})
        EXPECT_THROW(ArgumentBindings(memory, {.images = {wrong}}), Error) << wrong;
}

TEST(RunArguments, TypedValuesAreCheckedAndCompared) {
    EXPECT_EQ(load_content("i16:-2, 258"), (std::vector<uint8_t>{0xfe, 0xff, 2, 1}));
    for (const char* wrong : {"u8:256", "u8:-1", "i8:128", "f32:one", "u32:1.5", "zero:-1"})
        EXPECT_THROW(load_content(wrong), Error) << wrong;
    const ElementType real{BaseType::Float, 4};
    EXPECT_EQ(real.compare(real.parse("100.1,nan,inf"), real.parse("100,nan,inf"), 1e-3), "");
    EXPECT_EQ(real.compare(real.parse("1,nan,1e30"), real.parse("1,2,inf"), 1e-3),
              "2 of 3 elements differ; element 1 is nan, and 2 was expected");
}

} // namespace tepui::tools
