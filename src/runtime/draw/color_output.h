// From a wave's colours to a colour target in memory: blending or a logic operation, conversion, and the write mask.
#pragma once

#include "runtime/draw/attachment_access.h"

namespace tepui::runtime {

class ColorOutput {
public:
    // Both must outlive this, and the state must have that target.
    ColorOutput(Memory& memory, const DrawState& state, unsigned index);

    // No two quads may share a sample.
    void write(std::span<const FragmentQuad> quads, const FragmentOutputs& outputs) const;

private:
    void encode(const FragmentOutputs& outputs, size_t first, const ColorLanes& old, ColorLanes& texels) const;
    void merge(const ColorLanes& old, const ColorLanes& texels, ColorLanes& merged) const;

    Memory& memory_;
    const DrawState& state_;
    unsigned index_;
    const ColorTarget& target_;
    ColorWrite conversion_;
    std::array<uint8_t, 4> shader_channel_{0, 1, 2, 3}; // of each stored one
    std::optional<FloatRange> blend_range_;
    bool blends_ = false, merges_ = false;
};

// Gives each covered pixel of the state's resolve target the mean of its samples in colour target 0. Integers have no
// mean, and take sample 0.
void resolve_quads(Memory& memory, const DrawState& state, std::span<const FragmentQuad> quads);

} // namespace tepui::runtime
