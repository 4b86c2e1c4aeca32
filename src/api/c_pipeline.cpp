#include "api/c_pipeline.h"

#include "api/container.h"
#include "api/statistics.h"
#include "util/text.h"

namespace tepui {
namespace {

static_assert(unsigned(BaseType::Bool) == TEPUI_TYPE_BOOL &&
              unsigned(ResourceKind::InputAttachment) == TEPUI_RESOURCE_INPUT_ATTACHMENT);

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
        const size_t columns = split_words(table.columns).size();
        out.launch_tables.push_back(
            {table.name, table.columns, columns, table.words.size() / columns, table.words.data()});
    }

    shader.code.push_back(0);
    out.view = {c_stage(shader.stage),    uint8_t(shader.binning),  shader.code.data(),      shader.code.size() - 1,
                shader.listing.c_str(),   out.statistics.data(),    out.statistics.size(),   out.launch_values.data(),
                out.launch_values.size(), out.launch_tables.data(), out.launch_tables.size()};
}

std::vector<tepui_varying> expose_varyings(const std::vector<Varying>& varyings) {
    std::vector<tepui_varying> out;
    out.reserve(varyings.size());
    for (const Varying& row : varyings)
        out.push_back({row.name.c_str(), tepui_type(row.type), row.location, row.component, row.components});
    return out;
}

void expose_interface(const Interface& interface, tepui_pipeline::Interface& out) {
    for (const Uniform& row : interface.uniforms)
        out.uniforms.push_back({row.name.c_str(), tepui_type(row.type), row.rows, row.columns, row.offset,
                                row.array_size, row.array_stride, row.matrix_stride});
    for (const Resource& row : interface.resources)
        out.resources.push_back(
            {row.name.c_str(), {row.set, row.binding, row.array_size, tepui_resource_kind(row.kind)}});
    out.inputs = expose_varyings(interface.inputs);
    out.outputs = expose_varyings(interface.outputs);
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
                interface.constant_data.size()};
}

} // namespace

tepui_stage c_stage(Stage stage) {
    switch (stage) {
    case Stage::Vertex: return TEPUI_STAGE_VERTEX;
    case Stage::Geometry: return TEPUI_STAGE_GEOMETRY;
    case Stage::Fragment: return TEPUI_STAGE_FRAGMENT;
    case Stage::Compute: return TEPUI_STAGE_COMPUTE;
    default: break;
    }
    fail(ErrorKind::Internal, "the C API has no number for a stage");
}

} // namespace tepui

tepui_pipeline::tepui_pipeline(tepui::CompiledPipeline compiled, std::vector<uint8_t> stored)
    : pipeline(std::move(compiled)), container(stored.empty() ? tepui::to_container(pipeline) : std::move(stored)) {
    for (tepui::CompiledShader& shader : pipeline.shaders)
        tepui::expose_shader(pipeline.target, shader, shaders.emplace_back());
    for (const tepui::CompiledStage& stage : pipeline.stages)
        tepui::expose_interface(stage.interface, interfaces.emplace_back());
}
