// Settles the parts of a shader whose meaning depends on draw state.
//
// The reader knows nothing of the key, so it reads a shader as written and notes where state matters: the colour inputs
// that follow the shade model, a sample mask that counts only with multisampling, and the depth mode of shadow2D().
// This pass needs those notes, and leaves neither them nor any load_depth_mode. A shader without any is not copied.
#include <algorithm>
#include <utility>

#include "compiler/link/link.h"
#include "compiler/link/passes.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::link {
namespace {

DepthMode depth_mode_of(const Resource& sampler, const VariantKey& key) {
    for (const SamplerDepthMode& entry : key.depth_modes)
        if (entry.sampler == sampler.name)
            return entry.mode;
    return DepthMode::Luminance;
}

} // namespace

bool settle_key_uses(nir::Shader& shader, const VariantKey& key) {
    const KeyUses uses = std::exchange(shader.interface.key_uses, {});
    if (key.multisampled && uses.shades_samples)
        fail(ErrorKind::Unsupported, "shading each sample is not supported with a multisampled target");

    std::bitset<location::count> made_flat;
    if (key.flat_shade) {
        for (const uint32_t row : uses.shade_model_inputs) {
            shader.interface.inputs[row].interpolation = Interpolation::Flat;
            made_flat.set(shader.interface.inputs[row].location);
        }
    }
    const bool drops_mask = uses.mask_needs_multisampling && !key.multisampled;
    if (made_flat.none() && !drops_mask && !shader.ops.has(nir::Op::load_depth_mode))
        return false;

    using enum nir::Op;
    const auto settle = [&](nir::Builder& b, const nir::Instr& instr, nir::Values) -> std::optional<nir::Value> {
        if (instr.op == load_depth_mode)
            return b.u32(uint32_t(depth_mode_of(b.shader().interface.resources[instr.resource()], key)));
        if (instr.op == store_output)
            return drops_mask && instr.location() == location::sample_mask ? std::optional(nir::Value()) : std::nullopt;
        if (!made_flat[instr.location()])
            return std::nullopt;
        // A flat input is the same at every point of the pixel.
        const std::array immediates{instr.location(), instr.component(), uint32_t(Interpolation::Flat)};
        return b.intrinsic(load_varying, instr.components, 32, {}, immediates, instr.flags);
    };
    nir::lower_instructions(
        shader, {load_depth_mode, store_output, load_varying, load_varying_centroid, load_varying_at_offset}, settle);
    return true;
}

} // namespace tepui::link
