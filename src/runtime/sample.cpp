// Filtered lookups, by the equations of the Vulkan and OpenGL specifications, in float precision.
// Filtering is isotropic, and cubes are seamless.
#include <cmath>

#include "runtime/texel_access.h"
#include "runtime/texture.h"
#include "util/bits.h"

namespace tepui::runtime {

namespace {

using Vec3 = std::array<float, 3>;
using Int3 = std::array<int32_t, 3>;

// For each face: the axis and sign of s, of t, and of the major axis.
struct CubeFace {
    std::array<uint8_t, 3> axis;
    Vec3 sign;
};
constexpr CubeFace cube_faces[6] = {
    {{2, 1, 0}, {-1, -1, 1}}, {{2, 1, 0}, {1, -1, -1}}, {{0, 2, 1}, {1, 1, 1}},
    {{0, 2, 1}, {1, -1, -1}}, {{0, 1, 2}, {1, -1, 1}},  {{0, 1, 2}, {-1, -1, -1}},
};

unsigned major_face(const Vec3& direction) {
    const float x = std::fabs(direction[0]), y = std::fabs(direction[1]), z = std::fabs(direction[2]);
    const unsigned axis = z >= x && z >= y ? 2 : y >= x ? 1 : 0;
    return axis * 2 + (direction[axis] < 0 ? 1 : 0);
}

Vec3 in_face_axes(unsigned face, const Vec3& vector) {
    const CubeFace& info = cube_faces[face];
    return {vector[info.axis[0]] * info.sign[0], vector[info.axis[1]] * info.sign[1],
            vector[info.axis[2]] * info.sign[2]};
}

Vec3 face_coordinates(unsigned face, const Vec3& direction) {
    const Vec3 v = in_face_axes(face, direction);
    return {0.5F * v[0] / v[2] + 0.5F, 0.5F * v[1] / v[2] + 0.5F, 0};
}

Vec3 face_gradient(const Vec3& direction, const Vec3& gradient) {
    const unsigned face = major_face(direction);
    const Vec3 v = in_face_axes(face, direction);
    const Vec3 d = in_face_axes(face, gradient);
    const float scale = 0.5F / (v[2] * v[2]);
    return {(d[0] * v[2] - v[0] * d[2]) * scale, (d[1] * v[2] - v[1] * d[2]) * scale, 0};
}

// Safe for any float; NaN gives the lower bound.
int32_t floor_to_int(float x) {
    return int32_t(std::floor(x > -1e9F ? std::min(x, 1e9F) : -1e9F));
}

// The texel that `i` stands for, or -1 for the border.
int32_t wrap_texel(Wrap wrap, int32_t i, int32_t size) {
    if (i >= 0 && i < size)
        return i;
    switch (wrap) {
    case Wrap::Repeat: return (i % size + size) % size;
    case Wrap::MirroredRepeat: i = (i % (2 * size) + 2 * size) % (2 * size); return i < size ? i : 2 * size - 1 - i;
    case Wrap::ClampToEdge: return std::clamp(i, 0, size - 1);
    case Wrap::MirrorClampToEdge: return std::min(i < 0 ? -1 - i : i, size - 1);
    case Wrap::ClampToBorder: break;
    }
    return -1;
}

float unclamped_lod(const Texture& texture, const Sampler& sampler, const Lookup& lookup) {
    if (lookup.lod)
        return *lookup.lod + lookup.bias + sampler.lod_bias;
    const std::array<uint32_t, 3> size = texture.level_size(texture.base_level);
    const auto squared_length = [&](const Vec3& gradient) {
        const Vec3 g = texture.dimension == Dimension::Cube ? face_gradient(lookup.coord, gradient) : gradient;
        float sum = 0;
        for (unsigned axis = 0; axis < axis_count(texture.dimension); ++axis) {
            const float texels = sampler.unnormalized ? g[axis] : g[axis] * float(size[axis]);
            sum += texels * texels;
        }
        return sum;
    };
    const float longest = std::max(squared_length(lookup.ddx), squared_length(lookup.ddy));
    return 0.5F * std::log2(longest) + lookup.bias + sampler.lod_bias;
}

float clamped_lod(const Sampler& sampler, float lod) {
    return lod > sampler.min_lod ? std::min(lod, sampler.max_lod) : sampler.min_lod;
}

// The level that is read, counted from the base. A fraction blends two.
float level_read(const Texture& texture, const Sampler& sampler, float lod) {
    if (sampler.mip_filter == MipFilter::None || lod <= 0)
        return 0;
    const float level = std::min(lod, float(texture.query_levels() - 1));
    return sampler.mip_filter == MipFilter::Linear ? level : std::ceil(level + 0.5F) - 1;
}

// A border colour is read as a texel of the format would be: within its range, and without the channels that it lacks.
Texel border_texel(Format format, Texel color) {
    if (format.is_integer() || (format.numeric == Numeric::Float && format.bytes() == 4 * format.channels())) {
        uint8_t bytes[sizeof(Texel)];
        format.encode(color, bytes);
        return format.decode(bytes);
    }
    constexpr float largest_half = 65504;
    const float most = format.numeric == Numeric::Float ? largest_half : 1;
    const bool is_signed =
        format.numeric == Numeric::Snorm || (format.numeric == Numeric::Float && format.layout != Layout::RG11B10);
    for (unsigned i = 0; i < 4; ++i)
        color[i] = as_bits(i < format.channels() ? std::clamp(as_float(color[i]), is_signed ? -most : 0, most)
                                                 : (i == 3 ? 1 : 0));
    return color;
}

// A texel whose weight is zero does not affect the result, even if it is infinite.
Texel mix_texels(const Texel& a, const Texel& b, float weight) {
    Texel result;
    for (unsigned i = 0; i < 4; ++i)
        result[i] =
            a[i] == b[i] || weight == 0 ? a[i] : as_bits(as_float(a[i]) * (1 - weight) + as_float(b[i]) * weight);
    return result;
}

// One lookup's view of one level.
class LevelReader {
public:
    LevelReader(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookup& lookup, unsigned level)
        : memory_(memory), texture_(texture), sampler_(sampler), lookup_(lookup), level_(texture.base_level + level),
          axes_(axis_count(texture.dimension)), size_(texture.level_size(level_)), position_(lookup.coord) {
        const bool cube = texture.dimension == Dimension::Cube;
        const int32_t faces = cube ? 6 : 1;
        if (texture.is_array)
            first_layer_ = faces * std::clamp(floor_to_int(std::nearbyint(lookup.layer)), 0,
                                              std::max(int32_t(texture.layers) / faces - 1, 0));
        if (cube) {
            face_ = major_face(lookup.coord);
            position_ = face_coordinates(face_, lookup.coord);
        }
        for (unsigned axis = 0; axis < axes_ && !sampler.unnormalized; ++axis)
            position_[axis] *= float(size_[axis]);
    }

    Texel nearest() const {
        Int3 at{};
        for (unsigned axis = 0; axis < axes_; ++axis) {
            at[axis] = floor_to_int(position_[axis]) + lookup_.offset[axis];
            if (texture_.dimension == Dimension::Cube)
                at[axis] = wrap_texel(Wrap::ClampToEdge, at[axis], size_[axis]);
        }
        return texel(at);
    }

    // The texels around the position; bit n of an index steps along axis n.
    std::array<Texel, 8> footprint(Vec3& weights) const {
        Int3 first{};
        for (unsigned axis = 0; axis < axes_; ++axis) {
            const float x = position_[axis] - 0.5F;
            first[axis] = floor_to_int(x) + lookup_.offset[axis];
            weights[axis] = x - std::floor(x);
        }
        std::array<Texel, 8> texels{};
        for (int32_t i = 0; i < 1 << axes_; ++i)
            texels[i] = texel({first[0] + (i & 1), first[1] + (i >> 1 & 1), first[2] + (i >> 2)});
        return texels;
    }

    Texel linear() const {
        Vec3 weights{};
        std::array<Texel, 8> texels = footprint(weights);
        for (unsigned axis = 0; axis < axes_; ++axis)
            for (unsigned i = 0; i < 1U << (axes_ - axis - 1); ++i)
                texels[i] = mix_texels(texels[2 * i], texels[2 * i + 1], weights[axis]);
        return texels[0];
    }

private:
    Texel texel(const Int3& at) const {
        const Texel stored = texture_.dimension == Dimension::Cube ? cube_texel(at) : wrapped_texel(at);
        if (!lookup_.reference)
            return stored;
        const bool unorm = texture_.format.numeric == Numeric::Unorm;
        const float reference = unorm ? std::clamp(*lookup_.reference, 0.0F, 1.0F) : *lookup_.reference;
        return {as_bits(passes(sampler_.compare, reference, as_float(stored[0])) ? 1 : 0), 0, 0, as_bits(1)};
    }

    Texel wrapped_texel(const Int3& at) const {
        std::array<uint32_t, 3> wrapped{};
        for (unsigned axis = 0; axis < axes_; ++axis) {
            const int32_t i = wrap_texel(sampler_.wrap[axis], at[axis], size_[axis]);
            if (i < 0)
                return border_texel(texture_.format, sampler_.border);
            wrapped[axis] = i;
        }
        return read_texel(memory_, texture_.format, texture_.texel_address(level_, first_layer_, wrapped));
    }

    // A texel past an edge is the nearest one on the neighbouring face.
    Texel cube_texel(const Int3& at) const {
        const auto size = float(size_[0]);
        const Vec3 direction = cube_direction(face_, (float(at[0]) + 0.5F) / size, (float(at[1]) + 0.5F) / size);
        const unsigned face = major_face(direction);
        const Vec3 on_face = face_coordinates(face, direction);
        std::array<uint32_t, 3> clamped{};
        for (unsigned axis = 0; axis < 2; ++axis)
            clamped[axis] = wrap_texel(Wrap::ClampToEdge, floor_to_int(on_face[axis] * size), size_[0]);
        return read_texel(memory_, texture_.format, texture_.texel_address(level_, first_layer_ + face, clamped));
    }

    Memory& memory_;
    const Texture& texture_;
    const Sampler& sampler_;
    const Lookup& lookup_;
    unsigned level_;
    unsigned axes_;
    std::array<uint32_t, 3> size_;
    Vec3 position_; // in texels
    uint32_t first_layer_ = 0;
    unsigned face_ = 0;
};

} // namespace

void set_quad_gradients(std::span<Lookup, 4> quad) {
    for (Lookup& lookup : quad)
        for (unsigned axis = 0; axis < 3; ++axis) {
            lookup.ddx[axis] = quad[1].coord[axis] - quad[0].coord[axis];
            lookup.ddy[axis] = quad[2].coord[axis] - quad[0].coord[axis];
        }
}

std::array<float, 3> cube_direction(unsigned face, float s, float t) {
    const CubeFace& info = cube_faces[face % 6];
    const Vec3 on_face{2 * s - 1, 2 * t - 1, 1};
    Vec3 direction{};
    for (unsigned i = 0; i < 3; ++i)
        direction[info.axis[i]] = on_face[i] * info.sign[i];
    return direction;
}

Texel sample(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookup& lookup) {
    if (texture.query_levels() == 0)
        return {0, 0, 0, texture.format.one()};
    const bool needs_lod = sampler.mip_filter != MipFilter::None || sampler.min_filter != sampler.mag_filter;
    const float lod = needs_lod ? clamped_lod(sampler, unclamped_lod(texture, sampler, lookup)) : 0;
    const bool blends = !texture.format.is_integer();
    const bool linear = blends && (lod > 0 ? sampler.min_filter : sampler.mag_filter) == Filter::Linear;
    const auto read_level = [&](unsigned level) {
        const LevelReader reader(memory, texture, sampler, lookup, level);
        return linear ? reader.linear() : reader.nearest();
    };
    const float level = level_read(texture, sampler, lod);
    const auto lower = unsigned(level);
    Texel result = read_level(lower);
    if (blends && level > float(lower))
        result = mix_texels(result, read_level(lower + 1), level - float(lower));
    return apply_swizzle(texture, result);
}

Texel gather(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookup& lookup, unsigned component) {
    Texel result{};
    if (texture.query_levels() == 0) {
        result.fill(component % 4 == 3 && !lookup.reference ? texture.format.one() : 0);
        return result;
    }
    Vec3 weights{};
    const std::array<Texel, 8> texels = LevelReader(memory, texture, sampler, lookup, 0).footprint(weights);
    constexpr unsigned order[4] = {2, 3, 1, 0};
    for (unsigned i = 0; i < 4; ++i)
        result[i] = lookup.reference ? texels[order[i]][0] : apply_swizzle(texture, texels[order[i]])[component % 4];
    return result;
}

std::array<float, 2> query_lod(const Texture& texture, const Sampler& sampler, const Lookup& lookup) {
    if (texture.query_levels() == 0)
        return {};
    const float lod = unclamped_lod(texture, sampler, lookup);
    return {level_read(texture, sampler, clamped_lod(sampler, lod)), lod};
}

} // namespace tepui::runtime
