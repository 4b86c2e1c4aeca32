// Filtered lookups, by the equations of the Vulkan and OpenGL specifications, in float precision.
//
// The lanes of a batch are filtered together, a level at a time, so that sizes and strides are the same in all of them.
// Neighbouring pixels seldom differ by more than a level, so a batch takes one to three passes.
#include <cmath>
#include <utility>

#include "runtime/cube.h"
#include "runtime/filtering.h"
#include "runtime/level_of_detail.h"
#include "runtime/texel_access.h"
#include "util/bits.h"

namespace tepui::runtime {

namespace {

// A border colour is read as a texel of the format would be: within its range, and without the channels that it lacks.
Texel border_texel(Format format, Texel color) {
    if (format.is_integer() || (format.numeric == Numeric::Float && format.info().bits[0] == 32)) {
        uint8_t bytes[sizeof(Texel)];
        format.encode(color, bytes);
        return format.decode(bytes);
    }
    constexpr float largest_half = 65504;
    const float most = format.numeric >= Numeric::Uscaled || format.numeric == Numeric::Float ? largest_half : 1;
    const bool is_signed =
        format.numeric == Numeric::Snorm || format.numeric == Numeric::Sscaled ||
        (format.numeric == Numeric::Float && format.info().bits[0] == 16 && format.layout != Layout::Bc6);
    for (unsigned i = 0; i < 4; ++i)
        color[i] = as_bits(format.info().bits[i] != 0 ? std::clamp(as_float(color[i]), is_signed ? -most : 0, most)
                                                      : (i == 3 ? 1 : 0));
    return color;
}

// A batch of lookups at given coordinates: what is the same in every level.
template <size_t N>
class Probe {
public:
    Probe(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups,
          const VectorLanes<N>& coord)
        : memory_(memory), texture_(texture), sampler_(sampler), lookups_(lookups), coord_(coord),
          axes_(axis_count(texture.dimension)), is_cube_(texture.dimension == Dimension::Cube),
          channels_(lookups.compares ? 1 : texture.format.channels()) {
        const int32_t faces = is_cube_ ? 6 : 1;
        if (texture.is_array) {
            const auto last = float(std::max(int32_t(texture.layers) / faces - 1, 0));
            // The sum has no room for a fraction, so it rounds to nearest even.
            for (unsigned lane = 0; lane < N; ++lane)
                layer_[lane] = faces * int32_t(std::min(std::max(0.0F, lookups.layer[lane]), last) + 0x1p23F - 0x1p23F);
        }
        for (unsigned lane = 0; is_cube_ && lane < N; ++lane) {
            const Vec3 direction{coord[0][lane], coord[1][lane], coord[2][lane]};
            const unsigned face = major_face(direction);
            const Vec3 on_face = face_coordinates(face, direction);
            coord_[0][lane] = on_face[0];
            coord_[1][lane] = on_face[1];
            layer_[lane] += int32_t(face);
        }
    }

    // Lanes in `linear` blend the texels around them. A lane whose level has a fraction also blends two levels.
    TexelLanes<N> filter(const FloatLanes<N>& levels, uint32_t lanes, uint32_t linear) {
        IntLanes<N> lower;
        FloatLanes<N> fraction;
        uint32_t wanted = 0; // a bit for each level
        const float blends_levels = texture_.format.is_integer() ? 0 : 1;
        for (unsigned lane = 0; lane < N; ++lane) {
            lower[lane] = int32_t(levels[lane]);
            fraction[lane] = (levels[lane] - float(lower[lane])) * blends_levels;
            wanted |= select_bits(has_lane(lanes, lane), fraction[lane] > 0 ? 3 : 1, 0) << (lower[lane] & 31);
        }
        // The lowest level goes straight into the result. Lanes that start higher are overwritten in their turn.
        TexelLanes<N> result, texels;
        bool is_lowest = true;
        for_each_bit(std::max(wanted, 1U), [&](int32_t level) {
            FloatLanes<N> weights;
            for (unsigned lane = 0; lane < N; ++lane)
                weights[lane] = lower[lane] + 1 == level ? fraction[lane] : 0;
            const uint32_t first = lanes & lanes_that<N>([&](unsigned lane) { return lower[lane] == level; });
            const uint32_t second = lanes & lanes_that<N>([&](unsigned lane) { return weights[lane] > 0; });
            filter_level(level, first | second, linear, is_lowest ? result : texels);
            if (std::exchange(is_lowest, false))
                return;
            if (second != 0)
                combine_texels<N>(sampler_.reduction, result, texels, weights, channels_);
            if (first != 0)
                copy_lanes<N>(result, texels, first);
        });
        return result;
    }

    // Finds the texels around each lane in a level, which counts from the base. Without `linear`, only the nearest.
    void place(unsigned level, uint32_t linear) {
        level_ = texture_.base_level + level;
        size_ = texture_.level_size(level_);
        const float half_step = sampler_.subtexel_bits == 0 ? 0 : 0.5F / float(1U << sampler_.subtexel_bits);
        for (unsigned axis = 0; axis < axes_; ++axis) {
            const auto size = int32_t(size_[axis]);
            const float scale = sampler_.unnormalized ? 1 : float(size);
            Axis& along = along_[axis];
            const IntLanes<N>& offsets = lookups_.has_offsets ? lookups_.offset[axis] : zeros;
            for (unsigned lane = 0; lane < N; ++lane) {
                const bool blends = has_lane(linear, lane);
                const float x = bounded(coord_[axis][lane] * scale - (blends ? 0.5F : -half_step));
                const int32_t whole = floor_to_int(x);
                along.weight[lane] = blends ? x - float(whole) : 0;
                along.index[0][lane] = int32_t(uint32_t(whole) + offsets[lane]);
                along.index[1][lane] = int32_t(uint32_t(along.index[0][lane]) + 1);
            }
            if (!crosses_faces()) {
                for (unsigned side = 0; side < (linear != 0 ? 2 : 1); ++side)
                    along.border[side] = wrap_texels<N>(sampler_.wrap[axis], size, along.index[side]);
                continue;
            }
            // The nearest texel is always on the lane's own face.
            for_each_bit(~linear & low_mask(N), [&](unsigned lane) {
                along.index[0][lane] = along.index[1][lane] = std::clamp(along.index[0][lane], 0, size - 1);
            });
        }
    }

    // One of the texels that place() found: bit n of `corner` steps along axis n.
    void read_corner(unsigned corner, uint32_t lanes, TexelLanes<N>& texels) const {
        const auto index = [&](unsigned axis) -> const IntLanes<N>& { return along_[axis].index[corner >> axis & 1]; };
        if (crosses_faces()) {
            IntLanes<N> x = index(0), y = index(1), layer = layer_;
            step_across_faces(x.data(), y.data(), layer.data());
            read({x, y, layer}, lanes, texels);
        } else {
            uint32_t border = 0;
            for (unsigned axis = 0; axis < axes_; ++axis)
                border |= along_[axis].border[corner >> axis & 1] & lanes;
            read({index(0), axes_ > 1 ? index(1) : zeros, axes_ > 2 ? index(2) : layer_}, lanes & ~border, texels);
            if (border != 0)
                copy_lanes<N>(texels, in_every_lane<N>(border_texel(texture_.format, sampler_.border)), border);
        }
        if (lookups_.compares)
            compare(texels);
    }

private:
    static constexpr IntLanes<N> zeros{};

    struct Axis {
        IntLanes<N> index[2]; // of the texels on either side
        uint32_t border[2]; // the lanes in which that texel is the border
        FloatLanes<N> weight; // of the second
    };

    bool crosses_faces() const { return is_cube_ && sampler_.seamless_cubes; }

    void read(const TexelPlaces<N>& places, uint32_t lanes, TexelLanes<N>& texels) const {
        read_texels<N>(memory_, texture_, level_, places, lanes, texels);
        if (lookups_.absent != nullptr)
            *lookups_.absent |= absent_lanes<N>(memory_, texture_, level_, places, lanes);
    }

    // Blends along each axis in turn, as soon as both of its sides are known, so at most four texels wait at a time.
    void filter_level(unsigned level, uint32_t lanes, uint32_t linear, TexelLanes<N>& texels) {
        linear &= lanes;
        place(level, linear);
        if (linear != 0 && filter_words(texels))
            return;
        TexelLanes<N> waiting[3];
        const auto stacked = [&](unsigned depth) -> TexelLanes<N>& { return depth == 0 ? texels : waiting[depth - 1]; };
        for (unsigned corner = 0; corner < (linear != 0 ? 1U << axes_ : 1); ++corner) {
            unsigned top = std::popcount(corner);
            read_corner(corner, lanes, stacked(top));
            for (unsigned axis = 0; corner >> axis & 1; ++axis, --top)
                combine_texels<N>(sampler_.reduction, stacked(top - 1), stacked(top), along_[axis].weight, channels_);
        }
    }

    // The common case, which finds all four corners in one call. Returns false if it does not apply.
    bool filter_words(TexelLanes<N>& texels) const {
        const bool has_border = sampler_.wrap[0] == Wrap::ClampToBorder || sampler_.wrap[1] == Wrap::ClampToBorder;
        if (axes_ != 2 || lookups_.compares || has_border || !is_unorm_word(texture_.format) ||
            sampler_.reduction != Reduction::Average || lookups_.absent != nullptr)
            return false;
        IntLanes<4 * N> x, y, layer;
        for (unsigned corner = 0; corner < 4; ++corner) {
            std::memcpy(&x[corner * N], &along_[0].index[corner & 1], sizeof(IntLanes<N>));
            std::memcpy(&y[corner * N], &along_[1].index[corner >> 1], sizeof(IntLanes<N>));
            std::memcpy(&layer[corner * N], &layer_, sizeof(IntLanes<N>));
            if (crosses_faces())
                step_across_faces(&x[corner * N], &y[corner * N], &layer[corner * N]);
        }
        std::array<uint32_t, 4 * N> words;
        if (!read_words<4 * N>(memory_, texture_, level_, {x, y, layer}, words))
            return false;
        texels = blend_unorm_words<N>(texture_.format, words, along_[0].weight, along_[1].weight);
        return true;
    }

    // A texel past an edge is the nearest one on the neighbouring face.
    void step_across_faces(int32_t* x, int32_t* y, int32_t* layer) const {
        const auto side = float(size_[0]);
        const auto is_outside = [&](unsigned lane) { return std::max<uint32_t>(x[lane], y[lane]) >= size_[0]; };
        for_each_bit(lanes_that<N>(is_outside), [&](unsigned lane) {
            const int32_t own_face = layer[lane] % 6;
            const Vec3 direction =
                cube_direction(own_face, (float(x[lane]) + 0.5F) / side, (float(y[lane]) + 0.5F) / side);
            const unsigned face = major_face(direction);
            const Vec3 on_face = face_coordinates(face, direction);
            x[lane] = std::clamp(floor_to_int(bounded(on_face[0] * side)), 0, int32_t(size_[0]) - 1);
            y[lane] = std::clamp(floor_to_int(bounded(on_face[1] * side)), 0, int32_t(size_[0]) - 1);
            layer[lane] += int32_t(face) - own_face;
        });
    }

    void compare(TexelLanes<N>& texels) const {
        const bool is_unorm = texture_.format.numeric == Numeric::Unorm;
        const Compare function = sampler_.compare;
        TexelLanes<N> results = in_every_lane<N>({0, 0, 0, as_bits(1)});
        for (unsigned lane = 0; lane < N; ++lane) {
            const float given = lookups_.reference[lane];
            const float reference = is_unorm ? std::min(std::max(given, 0.0F), 1.0F) : given;
            results[0][lane] = as_bits(1) & -uint32_t(passes(function, reference, as_float(texels[0][lane])));
        }
        texels = results;
    }

    Memory& memory_;
    const Texture& texture_;
    const Sampler& sampler_;
    const Lookups<N>& lookups_;
    VectorLanes<N> coord_; // for a cube, on the lane's face
    unsigned axes_;
    bool is_cube_;
    unsigned channels_; // the others are the same in every texel
    IntLanes<N> layer_{}; // with the face

    unsigned level_ = 0;
    std::array<uint32_t, 3> size_{};
    Axis along_[3];
};

Lookups<1> one_lookup(const Lookup& lookup) {
    const auto lanes = [](const Vec3& vector) { return VectorLanes<1>{{{vector[0]}, {vector[1]}, {vector[2]}}}; };
    return {.coord = lanes(lookup.coord),
            .layer = {lookup.layer},
            .lod_source = lookup.lod ? LodSource::Explicit : LodSource::Gradients,
            .lod = {lookup.lod.value_or(0) + lookup.bias},
            .ddx = lanes(lookup.ddx),
            .ddy = lanes(lookup.ddy),
            .has_offsets = true,
            .offset = {{{lookup.offset[0]}, {lookup.offset[1]}, {lookup.offset[2]}}},
            .compares = lookup.reference.has_value(),
            .reference = {lookup.reference.value_or(0)}};
}

} // namespace

template <size_t N>
TexelLanes<N> sample(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups,
                     uint32_t lanes) {
    if (texture.query_levels() == 0)
        return in_every_lane<N>({0, 0, 0, texture.format.one()});
    Detail<N> detail;
    FloatLanes<N> levels{};
    uint32_t minified = 0;
    if (depends_on_lod(texture, sampler) || texture.min_lod > 0) {
        find_detail(texture, sampler, lookups, detail);
        for (unsigned lane = 0; lookups.has_min_lod && lane < N; ++lane)
            detail.lod[lane] = std::max(lookups.min_lod[lane], detail.lod[lane]);
        levels = levels_read<N>(texture, sampler, detail.lod);
        minified = lanes_that<N>([&](unsigned lane) { return clamped_lod(sampler, detail.lod[lane]) > 0; });
    }
    const auto linear_in = [&](Filter filter, uint32_t those) {
        return filter == Filter::Linear && !texture.format.is_integer() ? those : 0;
    };
    const uint32_t linear = linear_in(sampler.min_filter, minified) | linear_in(sampler.mag_filter, ~minified);
    const auto probe = [&](const VectorLanes<N>& coord, uint32_t those) {
        return across_lanes<N>([&] {
            return apply_swizzle<N>(texture,
                                    Probe<N>(memory, texture, sampler, lookups, coord).filter(levels, those, linear));
        });
    };
    if (detail.most_probes == 1)
        return probe(lookups.coord, lanes);

    TexelLanes<N> mean{};
    for (int32_t i = 0; i < detail.most_probes; ++i) {
        VectorLanes<N> coord;
        FloatLanes<N> weights;
        for (unsigned lane = 0; lane < N; ++lane) {
            const int32_t probes = detail.probes[lane];
            const float step = (float(i) + 0.5F) / float(probes) - 0.5F;
            for (unsigned axis = 0; axis < 3; ++axis)
                coord[axis][lane] = lookups.coord[axis][lane] + (probes > 1 ? step * detail.major_axis[axis][lane] : 0);
            weights[lane] = i < probes ? 1 / float(i + 1) : 0;
        }
        const uint32_t probing = lanes & lanes_that<N>([&](unsigned lane) { return weights[lane] > 0; });
        combine_texels<N>(sampler.reduction, mean, probe(coord, probing), weights, 4);
    }
    return mean;
}

template <size_t N>
TexelLanes<N> gather(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookups<N>& lookups,
                     uint32_t lanes, unsigned component) {
    if (texture.query_levels() == 0) {
        const uint32_t word = component % 4 == 3 && !lookups.compares ? texture.format.one() : 0;
        return in_every_lane<N>({word, word, word, word});
    }
    Probe<N> probe(memory, texture, sampler, lookups, lookups.coord);
    probe.place(0, ~0U);
    constexpr unsigned corners[4] = {2, 3, 1, 0};
    TexelLanes<N> result, texels;
    for (unsigned i = 0; i < 4; ++i) {
        probe.read_corner(corners[i], lanes, texels);
        result[i] = lookups.compares ? texels[0] : apply_swizzle<N>(texture, texels)[component % 4];
    }
    return result;
}

template TexelLanes<batch_lanes> sample(Memory&, const Texture&, const Sampler&, const Lookups<batch_lanes>&, uint32_t);
template TexelLanes<batch_lanes> gather(Memory&, const Texture&, const Sampler&, const Lookups<batch_lanes>&, uint32_t,
                                        unsigned);

std::array<float, 3> cube_direction(unsigned face, float s, float t) {
    const CubeFace& info = cube_faces[face % 6];
    const Vec3 on_face{2 * s - 1, 2 * t - 1, 1};
    Vec3 direction{};
    for (unsigned i = 0; i < 3; ++i)
        direction[info.axis[i]] = on_face[i] * info.sign[i];
    return direction;
}

Texel sample(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookup& lookup) {
    return texel_of_lane<1>(sample(memory, texture, sampler, one_lookup(lookup), 1), 0);
}

Texel gather(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookup& lookup, unsigned component) {
    return texel_of_lane<1>(gather(memory, texture, sampler, one_lookup(lookup), 1, component), 0);
}

std::array<float, 2> query_lod(const Texture& texture, const Sampler& sampler, const Lookup& lookup) {
    const TexelLanes<1> levels = query_lod(texture, sampler, one_lookup(lookup));
    return {as_float(levels[0][0]), as_float(levels[1][0])};
}

} // namespace tepui::runtime
