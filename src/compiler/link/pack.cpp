// Packs varyings into locations of four components, since chips limit and pay for locations.
//
// This is first-fit decreasing bin packing. Varyings share a location only if they are interpolated in the same way. It
// is quadratic in the number of locations, which is at most 128.
#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/link/passes.h"
#include "util/bits.h"

namespace tepui::link {
namespace {

// A vector target pays for a swizzled texture coordinate, so its varyings stay apart while they fit the smallest chip.
constexpr size_t most_unpacked_locations = 8;
// Past this, or for a vector target past the number above, vectors are split to fill every gap.
constexpr size_t most_unsplit_locations = 15;

struct Piece {
    const Varying* row;
    unsigned mask; // of the row's components
    unsigned size() const { return unsigned(std::popcount(mask)); }
};

struct Bin {
    Interpolation interpolation;
    SamplePoint sample_point;
    unsigned used = 0;
};

struct Packing {
    ChannelMap map;
    std::vector<Varying> rows;
    std::vector<Bin> bins;
};

Packing place_pieces(const std::vector<Piece>& pieces, bool shares_locations) {
    Packing packing;
    packing.map.fill(unmatched);
    for (const Piece& piece : pieces) {
        Varying row = *piece.row;
        auto bin = std::find_if(packing.bins.begin(), packing.bins.end(), [&](const Bin& candidate) {
            return shares_locations && candidate.used + piece.size() <= 4 &&
                   candidate.interpolation == row.interpolation && candidate.sample_point == row.sample_point;
        });
        if (bin == packing.bins.end())
            bin = packing.bins.insert(bin, {row.interpolation, row.sample_point});
        row.location = uint32_t(bin - packing.bins.begin());
        row.component = uint8_t(bin->used);
        row.components = uint8_t(piece.size());
        row.has_location = true;
        for_each_bit(piece.mask, [&](unsigned i) {
            packing.map[first_channel(*piece.row) + i] = uint16_t(row.location * 4 + bin->used++);
        });
        packing.rows.push_back(std::move(row));
    }
    return packing;
}

// Moves the rows' locations together from `next` on, in their order. Returns the location after them.
uint32_t place_whole_locations(std::vector<Varying>& rows, uint32_t next, ChannelMap& map) {
    std::ranges::stable_sort(rows, {}, &Varying::location);
    for (Varying& row : rows) {
        if (map[4 * row.location] == unmatched) {
            std::iota(&map[4 * row.location], &map[4 * row.location + 4], uint16_t(4 * next));
            ++next;
        }
        row.location = map[4 * row.location] / 4;
        row.has_location = true;
    }
    return next;
}

} // namespace

ChannelMap pack_varyings(std::vector<Varying>& rows, const ChannelSet& kept, bool scalar) {
    std::vector<Piece> pieces;
    ChannelSet left = kept;
    for (const Varying& row : rows) {
        unsigned mask = 0;
        for (unsigned i = 0; i < row.components; ++i) {
            mask |= left[first_channel(row) + i] ? 1U << i : 0;
            left.reset(first_channel(row) + i);
        }
        if (mask != 0)
            pieces.push_back({&row, mask});
    }
    const bool shares_locations = scalar || pieces.size() > most_unpacked_locations;
    if (shares_locations)
        std::stable_sort(pieces.begin(), pieces.end(),
                         [](const Piece& x, const Piece& y) { return x.size() > y.size(); });
    Packing packing = place_pieces(pieces, shares_locations);
    if (packing.bins.size() > (scalar ? most_unsplit_locations : most_unpacked_locations)) {
        std::vector<Piece> scalars;
        for (const Piece& piece : pieces)
            for_each_bit(piece.mask, [&](unsigned i) { scalars.push_back({piece.row, 1U << i}); });
        if (Packing split = place_pieces(scalars, true); split.bins.size() < packing.bins.size())
            packing = std::move(split);
    }
    if (packing.bins.size() > location::first_builtin)
        fail(ErrorKind::Limit, "the varyings take {} locations, and the limit is {}", packing.bins.size(),
             location::first_builtin);
    std::sort(packing.rows.begin(), packing.rows.end(),
              [](const Varying& x, const Varying& y) { return first_channel(x) < first_channel(y); });
    rows = std::move(packing.rows);
    return packing.map;
}

ChannelMap pack_patch_varyings(std::vector<Varying>& rows, const ChannelSet& kept, const LocationSet& pinned) {
    ChannelMap map;
    map.fill(unmatched);
    const std::vector<Varying> declared = std::exchange(rows, {});
    for (const bool per_patch : {false, true}) {
        std::vector<Varying> fixed, loose;
        for (const Varying& row : declared)
            if (row.per_patch == per_patch)
                (pinned[row.location] ? fixed : loose).push_back(row);
        const uint32_t first = per_patch ? location::first_patch : 0;
        const uint32_t next = place_whole_locations(fixed, first, map);

        // Nothing is interpolated on the way to a tessellation stage, so any two rows may share a location.
        for (Varying& row : loose) {
            row.interpolation = Interpolation::Flat;
            row.sample_point = SamplePoint::Center;
        }
        const ChannelMap packed = pack_varyings(loose, kept, true);
        for (uint32_t channel = 0; channel < channel_count; ++channel)
            if (packed[channel] != unmatched)
                map[channel] = uint16_t(packed[channel] + 4 * next);
        const uint32_t needed = next + locations_spanned(loose) - first;
        const uint32_t room = (per_patch ? location::first_builtin : location::first_patch) - first;
        if (needed > room)
            fail(ErrorKind::Limit, "the varyings of a {} take {} locations, and the limit is {}",
                 per_patch ? "patch" : "patch's vertex", needed, room);
        for (Varying& row : loose)
            row.location += next;
        rows.insert(rows.end(), fixed.begin(), fixed.end());
        rows.insert(rows.end(), loose.begin(), loose.end());
    }
    return map;
}

} // namespace tepui::link
