// tepui's own binding ABI. Its words are exactly the UniformKinds of launch.h, which docs/v3d.md states for drivers.
#pragma once

#include "broadcom/compiler/bindings.h"
#include "compiler/options.h"

namespace tepui::v3d {

class OwnAbi final : public BindingAbi {
public:
    explicit OwnAbi(const VariantKey& key)
        : narrow_textures_(key.narrow_textures), narrow_targets_(key.narrow_color_targets) {}

    StreamWord word_for(const Uniform& wanted) const override;
    StreamWord scratch_stride() const override;
    std::string describe(StreamWord word) const override;
    bool returns_halves(nir::Op lookup, const Resource& texture, const Uniform& sampler) const override;
    bool takes_halves(uint32_t) const override { return narrow_targets_; }

    // The word as the launch metadata stores it.
    static Uniform to_launch_uniform(StreamWord word);

private:
    bool narrow_textures_;
    bool narrow_targets_;
};

} // namespace tepui::v3d
