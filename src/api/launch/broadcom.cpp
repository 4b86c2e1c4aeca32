// Gives out v3d::Launch under the public names of docs/embedding.md.
#include "api/launch/describers.h"
#include "broadcom/compiler/launch.h"

namespace tepui {

LaunchDescription describe_v3d_launch(const CompiledShader& shader) {
    const auto launch = from_archive<v3d::Launch>(shader.launch);
    const Stage stage = shader.stage;
    LaunchDescription out;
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
        out.add("dispatch_base", launch.compute.dispatch_base);
        return out;
    }
    if (stage == Stage::Fragment) {
        out.add("implicit_primitive_id", launch.fragment.implicit_primitive_id);
        out.add("implicit_point_coord", launch.fragment.implicit_point_coord);
        out.add("implicit_line_coord", launch.fragment.implicit_line_coord);
        out.add("allows_early_z", launch.fragment.allows_early_z);
        out.add("writes_z", launch.fragment.writes_z);
        out.add("discards", launch.fragment.discards);
        out.add("per_sample", launch.fragment.per_sample);
        out.add("locks_on_first_switch", launch.fragment.locks_on_first_switch);
        out.add("clips_after_tests", launch.fragment.clips_after_tests);
        out.add_table(
            "inputs", "location component mode centroid", launch.fragment.varyings, [](const v3d::Varying& varying) {
                return launch_row(varying.slot.location, varying.slot.component, varying.mode, varying.centroid);
            });
        return out;
    }
    if (stage == Stage::Vertex) {
        out.add("reads_instance_id", launch.vertex_inputs.instance_id);
        out.add("reads_base_instance", launch.vertex_inputs.base_instance);
        out.add("reads_vertex_id", launch.vertex_inputs.vertex_id);
    } else {
        out.add("header_rows", launch.geometry.header_rows);
        out.add("reads_primitive_id", launch.geometry.reads_primitive_id);
    }
    out.add_table("inputs", "location component",
                  stage == Stage::Vertex ? launch.vertex_inputs.attributes : launch.geometry.inputs, slot_row);
    out.add("clip_position_row", launch.outputs.clip_position);
    out.add("screen_xy_row", launch.outputs.screen_xy);
    out.add("screen_z_row", launch.outputs.screen_z);
    out.add("point_size_row", launch.outputs.point_size);
    out.add("first_varying_row", launch.outputs.first_varying);
    out.add_table("outputs", "location component", launch.outputs.varyings, slot_row);
    return out;
}

} // namespace tepui
