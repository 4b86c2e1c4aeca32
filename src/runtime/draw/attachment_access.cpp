// Unless a draw's state is wrong or the image is sparse, all its texels lie in the region of its address. Any other
// is looked up by itself, which faults if nothing is there.
#include "runtime/draw/attachment_access.h"

#include "runtime/host_vectors.h"
#include "runtime/texel_access.h"

namespace tepui::runtime {

std::span<uint8_t> packed_layer(Memory& memory, const Attachment& attachment, uint32_t layer) {
    const Texture& texture = attachment.texture;
    const uint32_t slice = attachment.first_layer + layer;
    const bool is_3d = texture.dimension == Dimension::D3;
    const std::array<uint32_t, 3> size = texture.level_size(attachment.level);
    return memory.writable_view(texture.texel_address(attachment.level, is_3d ? 0 : slice, {0, 0, is_3d ? slice : 0}),
                                uint64_t{size[0]} * size[1] * texture.samples * texture.format.bytes());
}

// Each copy doubles the filled part.
void fill_with_copies(std::span<uint8_t> bytes, std::span<const uint8_t> texel) {
    if (!bytes.empty())
        std::memcpy(bytes.data(), texel.data(), texel.size());
    for (size_t done = texel.size(); done < bytes.size(); done *= 2)
        std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
}

void QuadTexels::find(Memory& memory, const Attachment& attachment, std::span<const FragmentQuad> quads,
                      unsigned sample, QuadCoverage stands_for) {
    const Texture& texture = attachment.texture;
    const Region* region = memory.find(texture.address, 1);
    const uint64_t bytes = texture.format.bytes();
    const bool is_plain = region != nullptr && !region->read_only && region->size() >= bytes;
    uint8_t* const host = is_plain ? region->bytes().data() : nullptr;
    const uint64_t base = is_plain ? region->address() : 0, end = is_plain ? region->size() - bytes + 1 : 0;

    IntLanes<batch_lanes> x{}, y{}, slice{}, samples;
    samples.fill(int32_t(sample));
    for (size_t first = 0; first < quads.size(); first += batch_lanes / 4) {
        unsigned covered = 0;
        for (unsigned q = 0; q < batch_lanes / 4 && first + q < quads.size(); ++q) {
            const FragmentQuad& quad = quads[first + q];
            covered |= covered_lanes(quad.coverage & stands_for) << 4 * q;
            for (unsigned lane = 0; lane < 4; ++lane) {
                x[4 * q + lane] = quad.x + int32_t(lane % 2);
                y[4 * q + lane] = quad.y + int32_t(lane / 2);
                slice[4 * q + lane] = attachment.first_layer + std::min(quad.primitive->layer, attachment.layers - 1);
            }
        }
        std::array<uint32_t, batch_lanes> offsets;
        find_offsets<batch_lanes>(texture, attachment.level, {x, y, slice, sample == 0 ? nullptr : &samples},
                                  offsets.data());
        for (unsigned lane = 0; lane < batch_lanes; ++lane) {
            const uint64_t address = texture.address + int32_t(offsets[lane]);
            uint8_t*& texel = texels_[4 * first + lane];
            if ((covered >> lane & 1) == 0)
                texel = spare_.data();
            else
                texel = address - base < end ? host + (address - base) : memory.writable_view(address, bytes).data();
        }
    }
}

} // namespace tepui::runtime
