// Gives out ir3::ShaderLaunch under the public names of docs/embedding.md.
#include "api/launch/describers.h"
#include "freedreno/ir3/launch.h"

namespace tepui {

LaunchDescription describe_adreno_launch(const CompiledShader& shader) {
    const auto launch = from_archive<ir3::ShaderLaunch>(shader.launch);
    LaunchDescription out;
    out.add("full_registers", launch.full_registers);
    out.add("const_vec4s", launch.const_vec4s);
    out.add("branch_stack", launch.branch_stack);
    out.add("private_bytes", launch.private_bytes);
    out.add("first_const_word", launch.first_const_word);
    out.add("bindless", launch.bindless);
    out.add("varying_words", launch.varying_words);
    out.add("point_coord_varying", launch.point_coord_varying);
    out.add("primitive_id_varying", launch.primitive_id_varying);
    out.add("vertex_stride", launch.vertex_stride);
    out.add("dispatch_base", launch.dispatch_base);
    out.add("wave_lanes", launch.wave_lanes != 0 ? launch.wave_lanes : 64);
    out.add("byte_ranges", launch.byte_ranges);
    out.add("patch_stride", launch.patch_stride);
    out.add("first_target_texture", launch.first_target_texture);
    out.add("layer_varying", launch.layer_varying);
    out.add("early_preamble", launch.early_preamble);
    out.add("aliased_components", launch.aliased_components);
    out.add_table(
        "uploads", "resource element first_word words first_const", launch.uploads, [](const ir3::ConstUpload& upload) {
            return launch_row(upload.row, upload.element, upload.first_word, upload.words, upload.first_const);
        });
    out.add_table("const_words", "kind value", launch.const_words,
                  [](const ir3::ConstWord& word) { return launch_row(word.kind, word.value); });
    out.add_table("slots", "descriptor sampler", launch.slots,
                  [](const ir3::ResourceSlots& slots) { return launch_row(slots.descriptor, slots.sampler); });
    const auto register_row = [](const ir3::RegisterBinding& binding) {
        return launch_row(binding.semantic, binding.location, binding.mask, binding.first_register, binding.half);
    };
    out.add_table("inputs", "semantic location mask first_register half", launch.inputs, register_row);
    out.add_table("outputs", "semantic location mask first_register half", launch.outputs, register_row);
    out.add_table("prefetches", "varying texture sampler mask first_register half bindless", launch.prefetches,
                  [](const ir3::TexturePrefetch& fetch) {
                      return launch_row(fetch.varying, fetch.texture, fetch.sampler, fetch.mask, fetch.first_register,
                                        fetch.half, fetch.bindless);
                  });
    return out;
}

} // namespace tepui
