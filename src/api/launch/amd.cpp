// Gives out rdna::ShaderLaunch under the public names of docs/embedding.md.
#include "amd/compiler/launch.h"
#include "api/launch/describers.h"

namespace tepui {

LaunchDescription describe_rdna_launch(const CompiledShader& shader) {
    const auto launch = from_archive<rdna::ShaderLaunch>(shader.launch);
    LaunchDescription out;
    out.add("wave_size", launch.wave_size);
    out.add("vgprs", launch.vgprs);
    out.add("lds_bytes", launch.lds_bytes);
    out.add("scratch_bytes_per_wave", launch.scratch_bytes_per_wave);
    out.add("float_mode", launch.float_mode);
    out.add("table_words", launch.table_words);
    out.add_table("table", "kind stage resource first_word", launch.table, [](const rdna::TableEntry& entry) {
        return launch_row(entry.kind, entry.stage, entry.row, entry.first_word);
    });
    out.add_table("user_sgprs", "table_word", launch.user_words, launch_row<uint32_t>);
    if (shader.stage == Stage::Compute) {
        const std::array<bool, 3>& has_id = launch.has_workgroup_id;
        out.add("workgroup_id_mask", (has_id[0] ? 1 : 0) | (has_id[1] ? 2 : 0) | (has_id[2] ? 4 : 0));
        out.add("has_group_info", launch.has_group_info);
        out.add("local_id_components", launch.local_id_components);
    } else if (shader.stage == Stage::Fragment) {
        out.add("pixel_inputs", launch.pixel_inputs);
        out.add("color_targets", launch.color_targets);
        out.add("per_sample", launch.per_sample);
        out.add("depth_outputs", launch.depth_outputs);
        out.add("has_collision_sgpr", launch.has_collision_sgpr);
        out.add("has_provoking_sgpr", launch.has_provoking_sgpr);
        out.add("inner_coverage", launch.inner_coverage);
        out.add("packed_colors", launch.packed_colors);
        out.add_table("attributes", "kind parameter", launch.attributes,
                      [](const rdna::Attribute& attribute) { return launch_row(attribute.kind, attribute.parameter); });
    } else {
        out.add("max_vertices", launch.max_vertices);
        out.add("max_primitives", launch.max_primitives);
        out.add("amplification", launch.amplification);
        out.add("has_misc_export", launch.has_misc_export);
        out.add("distance_exports", launch.distance_exports);
        out.add("parameters", launch.parameters);
        out.add("misc_outputs", launch.misc_outputs);
        out.add("exports_primitive_id", launch.exports_primitive_id);
        out.add("first_vertex_provokes", launch.first_vertex_provokes);
        out.add("instance_attributes", launch.instance_attributes);
        out.add("hardware_stage", uint32_t(launch.hardware_stage));
        out.add("evaluates", launch.evaluates);
        out.add("patches", launch.patches);
        out.add("offchip_bytes", launch.offchip_bytes);
        out.add("streamout_buffers", launch.streamout_buffers);
        out.add("counted_streams", launch.counted_streams);
        out.add_table("streams", "words", launch.stream_words, launch_row<uint32_t>);
    }
    return out;
}

} // namespace tepui
