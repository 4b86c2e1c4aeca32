// The object behind the C API's tepui_pipeline: a compiled pipeline, and the C structs that point into it.
#pragma once

#include <deque>

#include "api/launch_description.h"
#include "tepui/tepui.h"

struct tepui_pipeline {
    // `stored` is its container, if that is already at hand.
    explicit tepui_pipeline(tepui::CompiledPipeline compiled, std::vector<uint8_t> stored = {});
    tepui_pipeline(const tepui_pipeline&) = delete;

    struct Shader {
        tepui_shader view{};
        tepui::LaunchDescription launch;
        std::vector<tepui_value> statistics;
        std::vector<tepui_value> launch_values;
        std::vector<tepui_table> launch_tables;
    };

    struct Interface {
        tepui::Stage stage{};
        tepui_interface view{};
        std::vector<tepui_uniform> uniforms;
        std::vector<tepui_resource> resources;
        std::vector<tepui_varying> inputs;
        std::vector<tepui_varying> outputs;
        std::vector<tepui_varying_detail> input_details;
        std::vector<tepui_varying_detail> output_details;
        std::vector<tepui_feedback_output> feedback;
    };

    tepui::CompiledPipeline pipeline;
    std::vector<uint8_t> container;
    std::deque<Shader> shaders;
    std::deque<Interface> interfaces;
};

namespace tepui {

// The C API numbers the stages by itself.
tepui_stage c_stage(Stage stage);

} // namespace tepui
