// These names are public: add to them, and never rename or remove one. Each target's launch page lists them.
#include "api/launch_description.h"

#include "tepui_config.h"
#include "util/archive.h"

#if TEPUI_HAS_BROADCOM
#include "broadcom/compiler/launch.h"
#endif

namespace tepui {
namespace {

#if TEPUI_HAS_BROADCOM
void describe_v3d(Stage stage, const v3d::Launch& launch, LaunchDescription& out) {
    const auto slot_row = [](const v3d::Slot& slot) { return launch_row(slot.location, slot.component); };
    out.add("threads", launch.threads);
    out.add("single_segment", launch.single_segment);
    out.add("spill_bytes_per_thread", launch.spill_bytes_per_thread);
    out.add_table("uniforms", "kind resource element data", launch.uniforms, [](const v3d::Uniform& uniform) {
        return launch_row(uniform.kind, uniform.resource, uniform.element, uniform.data);
    });
    if (stage == Stage::Compute) {
        out.add("local_index_bits", launch.compute.local_index_bits);
        out.add("shared_bytes", launch.compute.shared_bytes);
        out.add("uses_barrier", launch.compute.uses_barrier);
        return;
    }
    if (stage == Stage::Fragment) {
        out.add("implicit_primitive_id", launch.fragment.implicit_primitive_id);
        out.add("implicit_point_coord", launch.fragment.implicit_point_coord);
        out.add("writes_z", launch.fragment.writes_z);
        out.add("discards", launch.fragment.discards);
        out.add("per_sample", launch.fragment.per_sample);
        out.add_table(
            "inputs", "location component mode centroid", launch.fragment.varyings, [](const v3d::Varying& varying) {
                return launch_row(varying.slot.location, varying.slot.component, varying.mode, varying.centroid);
            });
        return;
    }
    if (stage == Stage::Vertex) {
        out.add("reads_instance_id", launch.vertex_inputs.instance_id);
        out.add("reads_base_instance", launch.vertex_inputs.base_instance);
        out.add("reads_vertex_id", launch.vertex_inputs.vertex_id);
    } else {
        out.add("header_rows", launch.geometry.header_rows);
    }
    out.add_table("inputs", "location component",
                  stage == Stage::Vertex ? launch.vertex_inputs.attributes : launch.geometry.inputs, slot_row);
    out.add("clip_position_row", launch.outputs.clip_position);
    out.add("screen_xy_row", launch.outputs.screen_xy);
    out.add("screen_z_row", launch.outputs.screen_z);
    out.add("point_size_row", launch.outputs.point_size);
    out.add("first_varying_row", launch.outputs.first_varying);
    out.add_table("outputs", "location component", launch.outputs.varyings, slot_row);
}
#endif

} // namespace

LaunchDescription describe_launch([[maybe_unused]] std::string_view target,
                                  [[maybe_unused]] const CompiledShader& shader) {
    LaunchDescription description;
#if TEPUI_HAS_BROADCOM
    if (target.starts_with("v3d"))
        describe_v3d(shader.stage, from_archive<v3d::Launch>(shader.launch), description);
#endif
    return description;
}

} // namespace tepui
