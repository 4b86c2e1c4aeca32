#include "api/c_pipeline.h"

#include <algorithm>

#include "api/container.h"
#include "api/statistics.h"

namespace tepui {
namespace {

static_assert(unsigned(BaseType::Bool) == TEPUI_TYPE_BOOL &&
              unsigned(ResourceKind::InputAttachment) == TEPUI_RESOURCE_INPUT_ATTACHMENT &&
              unsigned(TessDomain::Quads) == TEPUI_TESS_QUADS &&
              unsigned(TessSpacing::FractionalEven) == TEPUI_TESS_FRACTIONAL_EVEN);

void expose_shader(const std::string& target, CompiledShader& shader, tepui_pipeline::Shader& out) {
    const Statistics& figures = shader.statistics;
    for (const auto& [name, member] : common_statistics)
        out.statistics.push_back({name, figures.*member});
    out.statistics.push_back({"schedule_mode", uint32_t(figures.schedule_mode)});
    for (const Counter& counter : figures.counters)
        out.statistics.push_back({counter.name.c_str(), counter.value});

    out.launch = describe_launch(target, shader);
    for (const LaunchDescription::Value& value : out.launch.values)
        out.launch_values.push_back({value.name, value.value});
    for (const LaunchDescription::Table& table : out.launch.tables) {
        const size_t columns = 1 + size_t(std::ranges::count(std::string_view(table.columns), ' '));
        out.launch_tables.push_back(
            {table.name, table.columns, columns, table.words.size() / columns, table.words.data()});
    }

    shader.code.push_back(0);
    out.view = {c_stage(shader.stage),    uint8_t(shader.binning),  shader.code.data(),      shader.code.size() - 1,
                shader.listing.c_str(),   out.statistics.data(),    out.statistics.size(),   out.launch_values.data(),
                out.launch_values.size(), out.launch_tables.data(), out.launch_tables.size()};
}

void expose_varyings(const std::vector<Varying>& varyings, PoolVector<tepui_varying>& out,
                     PoolVector<tepui_varying_detail>& details) {
    for (const Varying& row : varyings) {
        out.push_back({row.name.c_str(), tepui_type(row.type), row.location, row.component, row.components});
        details.push_back({row.attribute(), row.bit_size, uint8_t(row.upper_half), uint8_t(row.per_patch), row.stream});
    }
}

// What the driver sets in the fixed-function units round the stage.
void expose_stage_state(const Interface& interface, tepui_pipeline::Interface& out) {
    tepui_interface& view = out.view;
    for (const FeedbackOutput& row : interface.feedback.outputs)
        out.feedback.push_back(
            {row.name.c_str(), row.location, row.component, row.components, row.stream, row.buffer, row.offset});
    view.feedback_outputs = out.feedback.data();
    view.feedback_output_count = out.feedback.size();
    std::ranges::copy(interface.feedback.strides, view.feedback_strides);

    const TessellationInfo& patch = interface.tessellation;
    view.tess_domain = tepui_tess_domain(patch.mode.domain);
    view.tess_spacing = tepui_tess_spacing(patch.mode.spacing);
    view.patch_input_vertices = patch.input_vertices;
    view.patch_output_vertices = patch.output_vertices;
    view.tess_clockwise = uint8_t(patch.mode.clockwise);
    view.tess_point_mode = uint8_t(patch.mode.point_mode);

    const FragmentInfo& fragment = interface.fragment;
    view.per_sample = uint8_t(fragment.per_sample);
    view.early_fragment_tests = uint8_t(fragment.early_fragment_tests);
    view.post_depth_coverage = uint8_t(fragment.post_depth_coverage);
    view.dual_source = uint8_t(fragment.dual_source);
    view.fetched_targets = fragment.fetched_targets;
}

void expose_interface(const Interface& interface, tepui_pipeline::Interface& out) {
    for (const Uniform& row : interface.uniforms)
        out.uniforms.push_back({row.name.c_str(), tepui_type(row.type), row.rows, row.columns, row.offset,
                                row.array_size, row.array_stride, row.matrix_stride});
    for (const Resource& row : interface.resources)
        out.resources.push_back(
            {row.name.c_str(), {row.set, row.binding, row.array_size, tepui_resource_kind(row.kind)}});
    expose_varyings(interface.inputs, out.inputs, out.input_details);
    expose_varyings(interface.outputs, out.outputs, out.output_details);
    out.stage = interface.stage;
    const std::array<uint32_t, 3>& size = interface.workgroup_size;
    out.view = {{size[0], size[1], size[2]},
                interface.shared_bytes,
                interface.uniform_bytes,
                out.uniforms.data(),
                out.uniforms.size(),
                out.resources.data(),
                out.resources.size(),
                out.inputs.data(),
                out.inputs.size(),
                out.outputs.data(),
                out.outputs.size(),
                interface.constant_data.data(),
                interface.constant_data.size(),
                out.input_details.data(),
                out.output_details.data()};
    expose_stage_state(interface, out);
}

} // namespace

tepui_stage c_stage(Stage stage) {
    switch (stage) {
    case Stage::Vertex: return TEPUI_STAGE_VERTEX;
    case Stage::Geometry: return TEPUI_STAGE_GEOMETRY;
    case Stage::Fragment: return TEPUI_STAGE_FRAGMENT;
    case Stage::Compute: return TEPUI_STAGE_COMPUTE;
    case Stage::TessControl: return TEPUI_STAGE_TESS_CONTROL;
    case Stage::TessEvaluation: return TEPUI_STAGE_TESS_EVALUATION;
    }
    fail(ErrorKind::Internal, "the C API has no number for a stage");
}

} // namespace tepui

tepui_pipeline::tepui_pipeline(tepui::CompiledPipeline compiled, std::vector<uint8_t> stored)
    : pipeline(std::move(compiled)), shaders(pipeline.shaders.size()), interfaces(pipeline.stages.size()),
      container_(std::move(stored)) {
    for (size_t i = 0; i < shaders.size(); ++i)
        tepui::expose_shader(pipeline.target, pipeline.shaders[i], shaders[i]);
    for (size_t i = 0; i < interfaces.size(); ++i)
        tepui::expose_interface(pipeline.stages[i].interface, interfaces[i]);
}

const std::vector<uint8_t>& tepui_pipeline::container() const {
    const std::lock_guard lock(container_mutex_);
    if (container_.empty()) {
        tepui::CompiledPipeline plain = pipeline;
        for (tepui::CompiledShader& shader : plain.shaders)
            shader.code.pop_back();
        container_ = tepui::to_container(plain);
    }
    return container_;
}
