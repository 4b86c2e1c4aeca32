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

// Drops the inputs that nothing reads. Attributes without a stated location then close ranks.
void trim_inputs(nir::Shader& shader) {
    const ChannelSet read = find_read_inputs(shader);
    std::vector<Varying>& rows = shader.interface.inputs;
    std::erase_if(rows, [&](const Varying& row) {
        for (unsigned i = 0; i < row.components; ++i)
            if (read[first_channel(row) + i])
                return false;
        return true;
    });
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

void link(std::span<nir::Shader> stages, std::span<const nir::Tuning> tunings, const VariantKey& key) {
    TEPUI_CHECK(!stages.empty() && stages.size() == tunings.size());
    if (stages.front().stage() == Stage::Compute)
        return;
    share_initializers(stages);
    const bool has_fragment_stage = stages.back().stage() == Stage::Fragment;
    if (has_fragment_stage)
        lower_fragment_stage(stages.back(), key);
    if (const size_t vertex_stages = stages.size() - (has_fragment_stage ? 1 : 0); vertex_stages != 0)
        lower_last_vertex_stage(stages[vertex_stages - 1], key);
    if (!has_fragment_stage) {
        rewrite_outputs(stages.back(), [](nir::Builder&, ChannelValues&) {});
        nir::remove_dead_code(stages.back());
    }
    // Backwards, so that what a later stage drops frees the inputs of the one before.
    for (size_t i = stages.size() - 1; i > 0; --i)
        link_varyings(stages[i - 1], stages[i], tunings[i - 1], tunings[i]);
    trim_inputs(stages.front());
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
