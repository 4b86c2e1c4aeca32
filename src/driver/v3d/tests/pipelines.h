// Compiles and runs .shader_test text for the tests of the V3D stages.
#pragma once

#include <gtest/gtest.h>

#include "api/compile.h"
#include "broadcom/compiler/launch.h"
#include "tools/shader_test/run.h"
#include "util/archive.h"

namespace tepui::driver {

inline CompiledPipeline compile_test_text(const std::string& target, const std::string& text, Stress stress = {},
                                          const VariantKey& key = {}) {
    return compile(find_backend(target), shader_test::compile_modules(shader_test::parse("test", text)), key,
                   {.stress = stress, .validate = true, .listing = true});
}

inline v3d::Launch launch_of(const CompiledPipeline& pipeline, Stage stage) {
    return from_archive<v3d::Launch>(pipeline.shader(stage)->launch);
}

inline testing::AssertionResult mentions(const std::string& message, const char* part) {
    if (message.find(part) != std::string::npos)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "'" << message << "' lacks '" << part << "'";
}

inline shader_test::RunResult run_test_text(const std::string& target, const std::string& text) {
    return shader_test::run(shader_test::parse("test", text),
                            {.target = target, .compile = {.validate = true}, .trap_undefined = true});
}

inline void expect_pass(const std::string& target, const std::string& text) {
    const shader_test::RunResult result = run_test_text(target, text);
    EXPECT_EQ(result.outcome, shader_test::Outcome::Pass) << target << ": " << result.message;
}

inline void expect_refusal(const std::string& target, const std::string& text, const char* reason) {
    EXPECT_TRUE(mentions(run_test_text(target, text).message, reason)) << target;
}

inline void expect_image_of_interpreter(const std::string& target, const std::string& text, Stress stress = {}) {
    const shader_test::File file = shader_test::parse("test", text);
    const auto draw = [&](const std::string& on) {
        const shader_test::RunResult result =
            shader_test::run(file, {on, {.stress = stress, .validate = true}, true, true});
        EXPECT_EQ(result.outcome, shader_test::Outcome::Pass) << on << ": " << result.log;
        return result.rgba8;
    };
    EXPECT_EQ(draw(target), draw("nir")) << target;
}

} // namespace tepui::driver
