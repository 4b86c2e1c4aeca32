#include "amd/simulator/graphics/rasterized_quads.h"

#include "util/half.h"

namespace tepui::rdna {
namespace {

using runtime::PixelPlace;

// Equal values have no difference, even if they are infinite.
uint32_t float_difference(uint32_t to, uint32_t from) {
    return to == from ? 0 : as_bits(as_float(to) - as_float(from));
}

uint32_t half_differences(uint32_t to, uint32_t from) {
    const auto half = [&](unsigned shift) -> uint32_t {
        const auto a = uint16_t(to >> shift), b = uint16_t(from >> shift);
        return a == b ? 0 : float_to_half(half_to_float(a) - half_to_float(b)) << shift;
    };
    return half(0) | half(16);
}

} // namespace

RasterizedQuads::RasterizedQuads(const PixelControls& controls, const runtime::FragmentWave& wave,
                                 const runtime::FragmentOutputs& outputs)
    : controls_(controls), wave_(wave) {
    quad_count = wave.quads.size();
    for (size_t q = 0; q < quad_count; ++q)
        covered |= LaneMask{outputs.alive[q]} << 4 * q;
}

void RasterizedQuads::fill(PixelInput input, const std::array<uint32_t*, 3>& vgprs) const {
    if (input < PixelInput::LineStipple)
        return fill_weights(input, vgprs);
    uint32_t* const values = vgprs[0];
    runtime::WaveWords other;
    switch (input) {
    case PixelInput::PositionX: return wave_.position(controls_.position_place, values, other.data());
    case PixelInput::PositionY: return wave_.position(controls_.position_place, other.data(), values);
    case PixelInput::PositionZ: return wave_.depth(controls_.position_place, values);
    case PixelInput::PositionW:
        wave_.inverse_w(controls_.position_place, values);
        for (unsigned lane = 0; lane < 4 * quad_count; ++lane)
            values[lane] = as_bits(1 / as_float(values[lane]));
        return;
    default:
        for (unsigned lane = 0; lane < 4 * quad_count; ++lane)
            values[lane] = word(input, wave_.quads[lane / 4], lane % 4);
    }
}

void RasterizedQuads::fill_weights(PixelInput input, const std::array<uint32_t*, 3>& vgprs) const {
    constexpr std::array places{PixelPlace::Sample, PixelPlace::Centre, PixelPlace::Centroid, PixelPlace::Centre};
    PixelPlace place = places[unsigned(input) % 4];
    if (place == PixelPlace::Sample && !controls_.shades_samples)
        place = PixelPlace::Centre;
    if (input == PixelInput::PullModel) {
        wave_.weights_over_w(place, vgprs[0], vgprs[1]);
        wave_.inverse_w(place, vgprs[2]);
    } else if (input < PixelInput::LinearSample) {
        wave_.perspective_weights(place, vgprs[0], vgprs[1]);
    } else {
        wave_.linear_weights(place, vgprs[0], vgprs[1]);
    }
    // Nothing varies over a point but its own coordinates, so they serve as its weights.
    for (size_t q = 0; controls_.has_sprite_attribute && input != PixelInput::PullModel && q < quad_count; ++q)
        if (wave_.quads[q].primitive->corners == 1)
            runtime::FragmentWave{wave_.quads.subspan(q, 1), wave_.pattern}.point_coordinates(place, vgprs[0] + 4 * q,
                                                                                              vgprs[1] + 4 * q);
}

uint32_t RasterizedQuads::word(PixelInput input, const runtime::FragmentQuad& quad, unsigned lane) const {
    const runtime::DrawnPrimitive& primitive = *quad.primitive;
    switch (input) {
    case PixelInput::FrontFace:
        if (controls_.front_face_all_bits)
            return primitive.front_facing ? ~0U : 0;
        return as_bits(primitive.front_facing ? 1 : -1);
    case PixelInput::Ancillary: return (primitive.corners - 1) | quad.sample << 8 | primitive.layer << 16;
    case PixelInput::SampleCoverage: {
        // A helper has none, even if another of its pixel's invocations is covered.
        if (runtime::covered_samples(quad.coverage, lane) == 0)
            return 0;
        return runtime::covered_samples(controls_.post_depth_coverage ? quad.coverage : quad.covered, lane) &
               controls_.sample_mask & low_mask(wave_.pattern.count);
    }
    default: return (quad.x + lane % 2) | (quad.y + lane / 2) << 16;
    }
}

Parameter make_parameter(const runtime::DrawnPrimitive& primitive, unsigned word, ParameterMode mode) {
    const auto& [v0, v1, v2] = primitive.varyings;
    if (word >= v0.size())
        return {};
    if (mode == ParameterMode::PerVertex)
        return {v0[word], v1[word], v2[word]};
    if (mode == ParameterMode::Flat || primitive.corners == 1)
        return {
            primitive.varyings[mode == ParameterMode::Flat ? primitive.provoking : primitive.vertex_of_point()][word]};
    const auto difference = mode == ParameterMode::SmoothHalves ? half_differences : float_difference;
    return {v0[word], difference(v1[word], v0[word]), difference(v2[word], v0[word])};
}

} // namespace tepui::rdna
