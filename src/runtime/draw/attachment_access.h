// Finds the host's bytes for the texels under a run of quads. Tiled addressing costs a call, so it is done for a
// whole wave at once.
#pragma once

#include "runtime/draw/fragments.h"
#include "runtime/draw/state.h"

namespace tepui::runtime {

// A lane that is not covered points at spare bytes, since its texel may lie outside the image. So loops over lanes can
// read and write without a test.
class QuadTexels {
public:
    // Finds one sample of each lane. `stands_for` has the samples of a quad's coverage that make it count as covered.
    void find(Memory& memory, const Attachment& attachment, std::span<const FragmentQuad> quads, unsigned sample,
              QuadCoverage stands_for);

    // There are entries up to a multiple of batch_lanes.
    uint8_t* operator[](size_t lane) const { return texels_[lane]; }

private:
    std::array<uint8_t*, max_wave_lanes> texels_;
    std::array<uint8_t, sizeof(Texel)> spare_{};
};

// One layer of an attachment that has no placement, counted from its first.
std::span<uint8_t> packed_layer(Memory& memory, const Attachment& attachment, uint32_t layer);
// Repeats the texel throughout `bytes`, which has room for a whole number of them.
void fill_with_copies(std::span<uint8_t> bytes, std::span<const uint8_t> texel);

// The bits of a quad's coverage that belong to one sample of the attachments.
inline QuadCoverage coverage_of_stored_sample(const DrawState& state, unsigned sample) {
    return state.samples == 1 ? ~QuadCoverage{0} : QuadCoverage{15} << 4 * sample;
}

} // namespace tepui::runtime
