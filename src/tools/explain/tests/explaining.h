// What the tests of `tepui explain` share: loading a shader from its text, explaining it, and running it.
#pragma once

#include <gtest/gtest.h>

#include "api/compile.h"
#include "tools/explain/print.h"
#include "tools/run/buffers.h"
#include "tools/run/named_uniforms.h"
#include "tools/run/picture.h"
#include "tools/test/tests/scratch_folder.h"
#include "util/text.h"

namespace tepui::tools {

inline constexpr const char* native_targets[] = {"v3d42", "v3d71", "a630", "gfx1030"};

inline bool contains(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
}

class Explaining : public testing::Test {
protected:
    // `count` is the value of the macros COUNT and EDIT.
    PipelineSource load(const std::string& name, const std::string& text, unsigned count = 0) const {
        const SourceArguments arguments{.defines = {fmt::format("COUNT={}", count), fmt::format("EDIT={}", count)}};
        return load_pipelines({folder.write(name, text)}, arguments, [](const Error& error) { throw error; }).at(0);
    }
    static Findings explain(const char* target, const PipelineSource& source) {
        return std::move(explain_pipeline(find_backend(target), source, {}).at(0));
    }
    static ExplainReport report_of(Findings findings) {
        ExplainReport report;
        report.shaders.push_back(std::move(findings));
        return report;
    }

    // The cycles that `tepui run` counts for a small picture. Bindings 0 and 1 are textures.
    static uint64_t run(const char* target, const PipelineSource& fragment,
                        const std::vector<std::string>& uniforms = {}) {
        driver::Device device;
        const std::string texels = "rgba8:2x2:u8:250,20,90,200,10,240,60,40,130,70,220,120,200,210,30,255";
        ArgumentBindings resources(device.memory, {.images = {"0.0=" + texels, "0.1=" + texels}});
        NamedUniforms bindings(resources, uniforms, false);
        Picture picture = Picture::of_size("16x16");
        shade_picture(device, compile_for_picture(target, fragment.modules, {}, {}), bindings, picture);
        return device.counters.estimated_cycles;
    }

    ScratchFolder folder;
};

} // namespace tepui::tools
