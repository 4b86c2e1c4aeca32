// The reference interpreter, on optimised and unoptimised nir, against results worked out here.
#include <gtest/gtest.h>

#include <functional>

#include "compiler/glsl/glsl.h"
#include "driver/device.h"
#include "util/error.h"

namespace tepui::driver {

namespace {

constexpr uint32_t test_invocations = 80;

class OneBuffer final : public Bindings {
public:
    explicit OneBuffer(const runtime::Region& region) : region_(region) {}
    void fill_uniforms(const Interface& /*interface*/, std::span<uint8_t> /*block*/) override {}
    Descriptor descriptor(const Resource& /*resource*/, uint32_t /*element*/) override {
        return {region_.address(), uint32_t(region_.size())};
    }

private:
    const runtime::Region& region_;
};

class Interpreter : public testing::TestWithParam<std::string_view> {
protected:
    // `body` ends a function that gets the invocation's index `i`, and returns its word.
    static std::vector<uint32_t> run(const std::string& body) {
        const std::string text = "#version 450\n"
                                 "#extension GL_KHR_shader_subgroup_clustered : enable\n"
                                 "#extension GL_KHR_shader_subgroup_arithmetic : enable\n"
                                 "#extension GL_KHR_shader_subgroup_ballot : enable\n"
                                 "#extension GL_KHR_shader_subgroup_shuffle : enable\n"
                                 "layout(local_size_x = 10, local_size_y = 8) in;\n"
                                 "layout(binding = 0) buffer Out { uint words[]; };\n"
                                 "shared uint cells[80];\n"
                                 "uint work(uint i) {\n" +
                                 body +
                                 "}\n"
                                 "void main() { words[gl_LocalInvocationIndex] = work(gl_LocalInvocationIndex); }\n";
        const Module module{glsl::compile(Stage::Compute, {"test.comp", text}).spirv};
        Device device;
        const runtime::Region& output = device.memory.allocate("output", 4 * test_invocations);
        OneBuffer bindings(output);
        device.dispatch(Program(GetParam(), {&module, 1}, {}, {.validate = true}), bindings, {1, 1, 1});
        std::vector<uint32_t> words(test_invocations);
        device.memory.read(output.address(), words.data(), output.size());
        return words;
    }

    static void expect(const std::string& body, const std::function<uint32_t(uint32_t)>& expected) {
        std::vector<uint32_t> words;
        for (uint32_t i = 0; i < test_invocations; ++i)
            words.push_back(expected(i));
        EXPECT_EQ(run(body), words) << body;
    }
};

} // namespace

TEST_P(Interpreter, KeepsTheValuesOfLanesThatLeftALoop) {
    expect("uint a = 1, b = 2;"
           "for (uint n = 0; n < i % 7; ++n) {"
           "    uint t = a; a = b; b = t;"
           "    if (n == 1) continue;"
           "    if (n == 4 && i > 40) return 99;"
           "    a += 10;"
           "}"
           "return a * 100 + b;",
           [](uint32_t i) {
               return i % 7 > 4 && i > 40 ? 99 : std::array{102, 1201, 112, 2201, 1122, 3211, 2132}[i % 7];
           });
}

TEST_P(Interpreter, WaitsForTheOtherWavesAtABarrier) {
    expect("cells[i] = gl_LocalInvocationID.y * 100 + gl_LocalInvocationID.x; barrier(); return cells[79 - i];",
           [](uint32_t i) { return (79 - i) / 10 * 100 + (79 - i) % 10; });
}

TEST_P(Interpreter, CombinesOnlyActiveLanes) {
    expect("if (i % 2 == 0) return 0; return subgroupAdd(1u);", [](uint32_t i) {
        return i % 2 == 0 ? 0 : i < 64 ? 16 : 8;
    });
    expect("return subgroupExclusiveMin(100 - i);", [](uint32_t i) { return i % 32 == 0 ? UINT32_MAX : 101 - i; });
    expect("return subgroupClusteredMax(i, 4);", [](uint32_t i) { return i | 3; });
    expect("return subgroupShuffleXor(i, 5);", [](uint32_t i) { return i ^ 5; });
    expect("if (i % 32 < 3) return 0; return subgroupBroadcastFirst(i) + subgroupBallot(i % 32 < 5).x;",
           [](uint32_t i) { return i % 32 < 3 ? 0 : i / 32 * 32 + 3 + 0b11000; });
}

TEST_P(Interpreter, NamesTheLineOfAStoreOutOfRange) {
    try {
        run("words[i + 1] = 1; return 0;");
        FAIL() << "the run ended";
    } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::Fault);
        EXPECT_EQ(error.place().line, 10U);
    }
}

INSTANTIATE_TEST_SUITE_P(Forms, Interpreter, testing::Values(nir_target, unoptimized_nir_target));

} // namespace tepui::driver
