// The object behind the C API's tepui_pipeline: a compiled pipeline, and the C structs that point into it.
#pragma once

#include <mutex>

#include "api/launch_description.h"
#include "tepui/tepui.h"
#include "util/pool_vector.h"

struct tepui_pipeline {
    // `stored` is its container, if that is already at hand.
    explicit tepui_pipeline(tepui::CompiledPipeline compiled, std::vector<uint8_t> stored = {});
    tepui_pipeline(const tepui_pipeline&) = delete;

    struct Shader {
        tepui_shader view{};
        tepui::LaunchDescription launch;
        tepui::PoolVector<tepui_value> statistics;
        tepui::PoolVector<tepui_value> launch_values;
        tepui::PoolVector<tepui_table> launch_tables;
    };

    struct Interface {
        tepui::Stage stage{};
        tepui_interface view{};
        tepui::PoolVector<tepui_uniform> uniforms;
        tepui::PoolVector<tepui_resource> resources;
        tepui::PoolVector<tepui_varying> inputs;
        tepui::PoolVector<tepui_varying> outputs;
        tepui::PoolVector<tepui_varying_detail> input_details;
        tepui::PoolVector<tepui_varying_detail> output_details;
        tepui::PoolVector<tepui_feedback_output> feedback;
    };

    // Most pipelines are never stored, so this is made when it is first asked for, by any thread.
    const std::vector<uint8_t>& container() const;

    tepui::CompiledPipeline pipeline; // with a zero byte after each shader's code
    std::vector<Shader> shaders;
    std::vector<Interface> interfaces;

private:
    mutable std::mutex container_mutex_;
    mutable std::vector<uint8_t> container_;
};

namespace tepui {

// The C API numbers the stages by itself.
tepui_stage c_stage(Stage stage);

} // namespace tepui
