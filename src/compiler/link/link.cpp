// The order of linking. It needs optimised stages that are already lowered for the key. It leaves each stage storing
// exactly the varyings that the next one loads, at the same packed locations, and every interface trimmed to match.
#include "compiler/link/link.h"

#include <algorithm>

#include "compiler/link/passes.h"
#include "compiler/nir/passes.h"

namespace tepui::link {
namespace {

// OpenGL's uniforms belong to the program, so an initialiser in one stage holds for all.
void share_initializers(std::span<nir::Shader> stages) {
    for (const nir::Shader& owner : stages)
        for (const Uniform& initialized : owner.interface.uniforms)
            for (size_t i = 0; i < stages.size() && !initialized.initial.empty(); ++i)
                for (Uniform& uniform : stages[i].interface.uniforms)
                    if (uniform.initial.empty() && uniform.name == initialized.name)
                        uniform.initial = initialized.initial;
}

// With no stage to match them against, the last outputs keep their locations and are only brought into linked form.
void finish_last_outputs(nir::Shader& shader) {
    if (shader.stage() == Stage::TessControl) {
        pack_unlinked_outputs(shader);
    } else {
        ChannelMap passed;
        for (uint32_t channel = 0; channel < channel_count; ++channel)
            passed[channel] = channel < first_builtin_channel ? uint16_t(channel) : unmatched;
        const std::vector<ChannelCopy> captured = place_captured_outputs(shader, passed);
        rewrite_outputs(shader, [&](nir::Builder& b, ChannelValues& values) {
            copy_captured(b, captured, values, values);
            std::fill_n(&values[4 * location::clip_vertex], 4, nir::Value());
        });
    }
    nir::remove_dead_code(shader);
}

void finish_first_inputs(nir::Shader& shader) {
    if (shader.stage() == Stage::Vertex)
        place_attributes(shader);
    else if (is_tessellation(shader.stage()))
        pack_unlinked_inputs(shader);
    else
        keep_rows_in(shader.interface.inputs, find_read_inputs(shader));
}

} // namespace

void link(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings) {
    TEPUI_CHECK(!stages.empty() && stages.size() == tunings.size());
    if (stages.front().stage() == Stage::Compute)
        return;
    share_initializers(stages);
    if (stages.back().stage() != Stage::Fragment)
        finish_last_outputs(stages.back());
    // Backwards, so that what a later stage drops frees the inputs of the one before.
    for (size_t i = stages.size() - 1; i > 0; --i) {
        const auto link_pair = stages[i - 1].stage() == Stage::TessControl ? link_patches : link_varyings;
        link_pair(stages[i - 1], stages[i], tunings[i - 1], tunings[i]);
    }
    finish_first_inputs(stages.front());
}

void note_fragment_behaviour(nir::Shader& shader) {
    if (shader.stage() != Stage::Fragment)
        return;
    using enum nir::Op;
    static const nir::OpSet differs_by_pixel{
        load_frag_coord,          load_point_coord, load_sample_mask_in, load_sample_id,    load_sample_pos,
        load_subgroup_invocation, load_output,      load_framebuffer,    load_barycentrics, load_fully_covered};
    FragmentInfo& info = shader.interface.fragment;
    info.has_side_effects = info.depends_on_position = false;
    for (const nir::Instr& instr : shader.instrs) {
        const nir::Memory memory = instr.info().memory;
        info.has_side_effects |=
            instr.has(nir::trait::writes) && (memory == nir::Memory::Buffer || memory == nir::Memory::Image);
        info.depends_on_position |= instr.has(nir::trait::convergent) || differs_by_pixel.has(instr.op);
        if (instr.op == load_output && instr.location() < 8)
            info.fetched_targets |= 1U << instr.location();
    }
}

} // namespace tepui::link
