#include "tools/profile/programs.h"

#include <gtest/gtest.h>

#include "compiler/glsl/glsl.h"
#include "compiler/spirv/read.h"
#include "tools/profile/blake3.h"
#include "tools/shader_test/file.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// The inputs of BLAKE3's published test vectors count up to 250 and start again.
TEST(Blake3, MatchesThePublishedVectors) {
    for (const auto& [size, start] :
         {std::pair{0, "af1349b9"}, {1, "2d3adedf"}, {1024, "42214739"}, {1025, "d00278ae"}}) {
        std::string input, digits;
        for (int i = 0; i < size; ++i)
            input += char(i % 251);
        for (const char byte : blake3(input).substr(0, 4))
            append_format(digits, "{:02x}", uint8_t(byte));
        EXPECT_EQ(digits, start);
    }
}

TEST(Capture, AModuleCarriesItsPipelinesConstants) {
    const std::vector<uint32_t> words = glsl::compile(Stage::Compute, {"k.comp", R"(#version 450
        layout(constant_id = 1) const bool flag = false;
        layout(constant_id = 2) const double wide = 1;
        layout(constant_id = 3) const uint kept = 7;
        layout(binding = 0) buffer Data { double data; };
        void main() { data = flag ? wide : kept; })"},
                                                      {.entry = "start"})
                                            .spirv;
    const std::string module = specialize_module({reinterpret_cast<const char*>(words.data()), 4 * words.size()},
                                                 Stage::Compute, "start", {{1, 1}, {2, 0x4000000000000001}});
    const spirv::ModuleInfo info = spirv::inspect({spirv::words_from_bytes(bytes_of(module), "")});
    std::map<uint32_t, uint64_t> defaults;
    for (const spirv::SpecConstantInfo& constant : info.spec_constants)
        defaults[constant.id] = constant.default_bits;
    EXPECT_EQ(defaults, (std::map<uint32_t, uint64_t>{{1, 1}, {2, 0x4000000000000001}, {3, 7}}));
    ASSERT_EQ(info.entry_points.size(), 1);
    EXPECT_EQ(info.entry_points[0].name, "start");
}

TEST(Capture, AProgramGetsTheVersionThatItCompilesAt) {
    const std::pair<const char*, const char*> cases[] = {
        {"precision mediump float;\nvoid main() { gl_FragColor = vec4(1); }", "GLSL ES >= 1.00"},
        {"#ifndef GL_ES\n#define lowp\n#endif\nvoid main() { gl_FragColor = gl_Color; }", "GLSL >= 1.10"},
        {"// a\r\n#version 330 core\r\nout vec4 c; uniform vec4 u\r\n[2];\r\nvoid main() { c = u[1]; }",
         "GLSL >= 3.30"},
    };
    for (const auto& [source, requirement] : cases) {
        const AppProgram program{.shaders = {{Stage::Fragment, source}}, .name = "p"};
        const shader_test::File file = shader_test::parse("p", program.files().at("p.shader_test"));
        EXPECT_EQ(file.requirements.at(0).text, requirement);
        EXPECT_EQ(shader_test::compile_modules(file).size(), 1);
    }
}

} // namespace
} // namespace tepui::tools
