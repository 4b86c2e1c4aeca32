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

// Drops the inputs that nothing reads. Attributes without a stated location are then renumbered without gaps.
void trim_inputs(nir::Shader& shader) {
    std::vector<Varying>& rows = shader.interface.inputs;
    keep_rows_in(rows, find_read_inputs(shader));
    if (shader.stage() != Stage::Vertex)
        return;
    std::bitset<location::count> taken;
    std::array<uint32_t, location::count> moved{};
    for (const Varying& row : rows)
        taken[row.location] = row.has_location;
    uint32_t next = 0;
    for (Varying& row : rows) {
        while (taken[next])
            ++next;
        const uint32_t location = row.has_location ? row.location : next++;
        row.location = moved[row.location] = location;
    }
    for (nir::Instr& instr : shader.instrs)
        if (instr.op == nir::Op::load_input)
            instr.imm[0] = moved[instr.location()];
}

} // namespace

void link(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings) {
    TEPUI_CHECK(!stages.empty() && stages.size() == tunings.size());
    if (stages.front().stage() == Stage::Compute)
        return;
    share_initializers(stages);
    // With no stage to match them against, the last outputs are only brought into their linked form.
    if (stages.back().stage() != Stage::Fragment) {
        rewrite_outputs(stages.back(), [](nir::Builder&, ChannelValues&) {});
        nir::remove_dead_code(stages.back());
    }
    // Backwards, so that what a later stage drops frees the inputs of the one before.
    for (size_t i = stages.size() - 1; i > 0; --i)
        link_varyings(stages[i - 1], stages[i], tunings[i - 1], tunings[i]);
    trim_inputs(stages.front());
}

void note_fragment_behaviour(nir::Shader& shader) {
    if (shader.stage() != Stage::Fragment)
        return;
    FragmentInfo& info = shader.interface.fragment;
    info.has_side_effects = info.depends_on_position = false;
    for (const nir::Instr& instr : shader.instrs) {
        const nir::Memory memory = instr.info().memory;
        info.has_side_effects |=
            instr.has(nir::trait::writes) && (memory == nir::Memory::Buffer || memory == nir::Memory::Image);
        info.depends_on_position |= instr.has(nir::trait::convergent) || instr.op == nir::Op::load_frag_coord ||
                                    instr.op == nir::Op::load_point_coord || instr.op == nir::Op::load_sample_mask_in ||
                                    instr.op == nir::Op::load_subgroup_invocation;
    }
}

nir::Shader cut_to_position(const nir::Shader& shader, const nir::Tuning& tuning) {
    nir::Shader cut = shader;
    rewrite_outputs(cut, [](nir::Builder&, ChannelValues& values) {
        std::fill_n(values.begin(), first_builtin_channel, nir::Value());
    });
    nir::reoptimize(cut, tuning);
    return cut;
}

} // namespace tepui::link
