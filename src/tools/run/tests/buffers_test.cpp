#include "tools/run/buffers.h"

#include <gtest/gtest.h>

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
    ArgumentBindings bindings(memory, {"0.1=zero:16"}, {1});
    EXPECT_EQ(bindings.descriptor({.binding = 1, .size = 16}, 0).size, 16U);
    EXPECT_THROW(bindings.descriptor({.binding = 1, .size = 20}, 0), Error);
    EXPECT_THROW(bindings.descriptor({.binding = 2}, 0), Error);
    std::array<uint8_t, 8> block{};
    EXPECT_THROW(bindings.fill_uniforms({}, block), Error);
}

} // namespace tepui::tools
