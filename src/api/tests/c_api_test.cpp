#include <cstring>
#include <functional>
#include <memory>
#include <thread>

#include <gtest/gtest.h>

#include "compiler/glsl/glsl.h"
#include "tepui/tepui.h"
#include "util/file.h"

namespace tepui {
namespace {

struct Outcome {
    tepui_status status = TEPUI_OK;
    std::string message;
    std::shared_ptr<tepui_pipeline> pipeline;

    template <typename Call>
    explicit Outcome(Call call) {
        tepui_pipeline* made = nullptr;
        tepui_error* error = nullptr;
        status = call(&made, &error);
        pipeline.reset(made, tepui_pipeline_destroy);
        message = error != nullptr ? tepui_error_message(error) : "";
        tepui_error_destroy(error);
    }

    std::string bytes() const {
        size_t size = 0;
        const void* data = tepui_pipeline_bytes(pipeline.get(), &size);
        return {static_cast<const char*>(data), size};
    }
};

Outcome load_container(const std::string& bytes) {
    return Outcome([&](auto... out) { return tepui_pipeline_load(bytes.data(), bytes.size(), out...); });
}

class CApi : public testing::Test {
protected:
    void SetUp() override {
        for (size_t i = 0; const tepui_target* target = tepui_get_target(i); ++i)
            if ((target->stages & 1U << TEPUI_STAGE_COMPUTE) != 0)
                targets.push_back(target->name);
        if (targets.empty())
            GTEST_SKIP() << "this build has no back end";
        info.target = targets.front();
    }

    static Outcome compile(const tepui_compile_info& request) {
        return Outcome([&](auto... out) { return tepui_compile(&request, out...); });
    }

    const std::vector<uint32_t> spirv =
        glsl::compile(Stage::Compute, {"blur.comp", read_text_file(TEPUI_SOURCE_DIR "/examples/blur.comp")}).spirv;
    tepui_module module{sizeof module, spirv.data(), spirv.size(), nullptr, "blur.spv"};
    const tepui_module* modules[1] = {&module};
    tepui_compile_info info{sizeof info, nullptr, modules, 1};
    std::vector<const char*> targets;
};

TEST_F(CApi, DescribesTessellationAndTransformFeedback) {
    const auto has_tessellation = [](const char* name) {
        for (size_t i = 0; const tepui_target* target = tepui_get_target(i); ++i)
            if (target->name == name)
                return (target->stages & 1U << TEPUI_STAGE_TESS_CONTROL) != 0;
        return false;
    };
    std::erase_if(targets, std::not_fn(has_tessellation));
    if (targets.empty())
        GTEST_SKIP() << "no target of this build has tessellation";
    const std::vector<uint32_t> vertex = glsl::compile(Stage::Vertex, {"a.vert", R"(#version 450
        layout(location = 2) in dvec3 p; void main() { gl_Position = vec4(p, 1); })"})
                                             .spirv;
    const std::vector<uint32_t> evaluation = glsl::compile(Stage::TessEvaluation, {"a.tese", R"(#version 450
        layout(quads, fractional_odd_spacing) in; layout(location = 0, xfb_buffer = 1, xfb_offset = 4) out vec3 v;
        void main() { v = gl_in[4].gl_Position.xyz; })"})
                                                 .spirv;
    const tepui_module first{sizeof first, vertex.data(), vertex.size()},
        second{sizeof second, evaluation.data(), evaluation.size()};
    const tepui_module* const both[] = {&first, &second};
    tepui_state state{sizeof state};
    state.patch_vertices = 5;
    for (const char* target : targets) {
        const Outcome compiled = compile({sizeof info, target, both, 2, nullptr, &state});
        ASSERT_EQ(compiled.status, TEPUI_OK) << compiled.message;
        const Outcome loaded = load_container(compiled.bytes());
        const tepui_interface* patch = tepui_pipeline_interface(loaded.pipeline.get(), TEPUI_STAGE_TESS_EVALUATION);
        ASSERT_NE(patch, nullptr) << loaded.message;
        EXPECT_EQ(patch->tess_domain, TEPUI_TESS_QUADS);
        EXPECT_EQ(patch->tess_spacing, TEPUI_TESS_FRACTIONAL_ODD);
        EXPECT_EQ(patch->patch_output_vertices, 5U);
        ASSERT_EQ(patch->feedback_output_count, 1U);
        EXPECT_EQ(patch->feedback_outputs[0].offset, 4U);
        EXPECT_EQ(patch->feedback_strides[1], 16U);
        const tepui_interface* inputs = tepui_pipeline_interface(loaded.pipeline.get(), TEPUI_STAGE_VERTEX);
        ASSERT_EQ(inputs->input_count, 2U);
        EXPECT_EQ(inputs->inputs[1].location, 3U);
        EXPECT_EQ(inputs->input_details[1].attribute, 2U);
    }
}

TEST_F(CApi, GivesCodeStatisticsAndTheInterfaceOnEveryTarget) {
    info.listing = info.validate = 1;
    for (const char* target : targets) {
        info.target = target;
        const Outcome outcome = compile(info);
        ASSERT_EQ(outcome.status, TEPUI_OK) << outcome.message;
        const tepui_shader* shader = tepui_pipeline_shader(outcome.pipeline.get(), 0);
        EXPECT_EQ(tepui_pipeline_shader(outcome.pipeline.get(), 1), nullptr);
        EXPECT_EQ(shader->stage, TEPUI_STAGE_COMPUTE);
        EXPECT_GT(tepui_shader_statistic(shader, "instructions", 0), 10U);
        EXPECT_EQ(tepui_shader_statistic(shader, "no such figure", 77), 77U);
        EXPECT_GT(std::strlen(shader->listing), 100U);
        EXPECT_GT(shader->launch_value_count + shader->launch_table_count, 0U) << target;

        const tepui_interface* interface = tepui_pipeline_interface(outcome.pipeline.get(), TEPUI_STAGE_COMPUTE);
        EXPECT_EQ(interface->workgroup_size[0], 64U);
        ASSERT_EQ(interface->resource_count, 2U);
        EXPECT_STREQ(interface->resources[1].name, "Result");
        EXPECT_EQ(interface->resources[1].binding.binding, 1U);
        EXPECT_EQ(tepui_pipeline_interface(outcome.pipeline.get(), TEPUI_STAGE_VERTEX), nullptr);
    }
}

TEST_F(CApi, ErrorsAreValues) {
    tepui_compile_info wrong = info;
    wrong.target = "vga";
    EXPECT_EQ(compile(wrong).status, TEPUI_ERROR_USAGE);
    EXPECT_TRUE(compile(wrong).message.starts_with("unknown target 'vga'"));
    wrong = info;
    wrong.struct_size = 0;
    EXPECT_EQ(compile(wrong).message, "tepui_compile_info's struct_size must be its sizeof");
    EXPECT_EQ(tepui_compile(nullptr, nullptr, nullptr), TEPUI_ERROR_USAGE);

    module.word_count /= 2;
    EXPECT_EQ(compile(info).status, TEPUI_ERROR_INVALID_INPUT);
    EXPECT_TRUE(compile(info).message.starts_with("blur.")) << compile(info).message;
    EXPECT_EQ(compile(info).pipeline, nullptr);
}

TEST_F(CApi, RefusesAShaderThatTheLayoutDoesNotServe) {
    tepui_binding bindings[] = {{0, 0, 1, TEPUI_RESOURCE_STORAGE_BUFFER}, {0, 1, 1, TEPUI_RESOURCE_STORAGE_BUFFER}};
    const tepui_layout layout{sizeof layout, bindings, 2};
    info.layout = &layout;
    EXPECT_EQ(compile(info).status, TEPUI_OK);
    bindings[1].kind = TEPUI_RESOURCE_UNIFORM_BUFFER;
    EXPECT_NE(compile(info).message.find("'Result' needs 1 descriptors of its kind at set 0, binding 1"),
              std::string::npos);
}

TEST_F(CApi, TakesStructsFromOlderAndNewerHeaders) {
    info.stress = "no such mode";
    info.struct_size = offsetof(tepui_compile_info, stress);
    EXPECT_EQ(compile(info).status, TEPUI_OK);

    struct {
        tepui_module known;
        uint64_t later;
    } newer{module, 0};
    newer.known.struct_size = sizeof newer;
    modules[0] = &newer.known;
    EXPECT_EQ(compile(info).status, TEPUI_OK);
    newer.later = 1;
    EXPECT_EQ(compile(info).status, TEPUI_ERROR_USAGE);
}

TEST_F(CApi, AContainerLoadsBackAndADamagedOneIsRefused) {
    const Outcome compiled = compile(info);
    std::string bytes = compiled.bytes();
    const Outcome loaded = load_container(bytes);
    ASSERT_EQ(loaded.status, TEPUI_OK);
    const tepui_shader* before = tepui_pipeline_shader(compiled.pipeline.get(), 0);
    const tepui_shader* after = tepui_pipeline_shader(loaded.pipeline.get(), 0);
    ASSERT_EQ(after->code_bytes, before->code_bytes);
    EXPECT_EQ(std::memcmp(after->code, before->code, before->code_bytes), 0);

    EXPECT_EQ(load_container("hello").message, "this is not a compiled shader container");
    EXPECT_TRUE(load_container(bytes.substr(0, 40)).message.starts_with("the container is damaged: it has 40 bytes"));
    bytes[bytes.size() / 2] ^= 4;
    EXPECT_EQ(load_container(bytes).message, "the container is damaged: its checksum does not match");
    bytes[8] = 2;
    EXPECT_EQ(load_container(bytes).message, "the container has version 2, and this release reads up to 1");
}

TEST_F(CApi, EightThreadsGiveTheSameBytesAsOne) {
    const auto compile_all = [&] {
        std::string bytes;
        tepui_compile_info request = info;
        for (const char* stress : {"", "spill-all", "fallback-scheduler,skip-optimistic-ra"}) {
            for (const char* target : targets) {
                request.target = target;
                request.stress = stress;
                bytes += compile(request).bytes();
            }
        }
        return bytes;
    };
    std::vector<std::string> results(8);
    {
        std::vector<std::jthread> threads;
        threads.reserve(results.size());
        for (std::string& result : results)
            threads.emplace_back([&] { result = compile_all(); });
    }
    const std::string alone = compile_all();
    EXPECT_GT(alone.size(), 1000U);
    for (const std::string& result : results)
        EXPECT_TRUE(result == alone);
}

} // namespace
} // namespace tepui
