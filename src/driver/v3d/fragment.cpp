// Plays the part of V3D's fragment front end. The hardware hands a shader each varying as two terms, from which the
// shader computes the value itself, so the rasteriser's barycentrics are turned into those terms here.
#include "driver/v3d/fragment.h"

#include <algorithm>

#include "util/bits.h"

namespace tepui::driver {
namespace {

// word(lane) for each lane. The lanes of absent quads are zero.
qpu::Lanes v3d_pixel_lanes(const Fragments& fragments, auto word) {
    qpu::Lanes lanes{};
    for (unsigned lane = 0; lane < fragments.lanes(); ++lane)
        lanes[lane] = word(lane);
    return lanes;
}

qpu::Lanes v3d_same_in_all_lanes(uint32_t word) {
    qpu::Lanes lanes;
    lanes.fill(word);
    return lanes;
}

qpu::Lanes v3d_w_at(const Fragments& fragments, runtime::PixelPlace place) {
    qpu::Lanes inverse{};
    fragments.inverse_w(place, inverse.data());
    return v3d_pixel_lanes(fragments, [&](unsigned lane) { return as_bits(1 / as_float(inverse[lane])); });
}

// The weights of vertices 1 and 2. With perspective they are divided by W, since the shader multiplies by it.
using V3dWeights = std::array<qpu::Lanes, 2>;

V3dWeights v3d_weights(const Fragments& fragments, runtime::PixelPlace place, bool is_linear) {
    V3dWeights weights{};
    if (is_linear)
        fragments.linear_weights(place, weights[0].data(), weights[1].data());
    else
        fragments.weights_over_w(place, weights[0].data(), weights[1].data());
    return weights;
}

// The constant term is the first vertex's value, so a varying that is the same at all vertices stays exact.
qpu::VaryingTerms v3d_varying_terms(const Fragments& fragments, uint32_t word, const V3dWeights& weights) {
    const uint32_t v0 = fragments.varyings(0)[word], v1 = fragments.varyings(1)[word], v2 = fragments.varyings(2)[word];
    if (v0 == v1 && v0 == v2)
        return {{}, v3d_same_in_all_lanes(v0)};
    const float to_1 = as_float(v1) - as_float(v0), to_2 = as_float(v2) - as_float(v0);
    const auto term = [&](unsigned lane) {
        return as_bits(as_float(weights[0][lane]) * to_1 + as_float(weights[1][lane]) * to_2);
    };
    return {v3d_pixel_lanes(fragments, term), v3d_same_in_all_lanes(v0)};
}

} // namespace

V3dFragmentStage::V3dFragmentStage(const qpu::Device& device, const CompiledShader& compiled)
    : shader_(device, compiled), pixels_(device) {
    if (info().varyings.size() > qpu::max_varyings)
        fail(ErrorKind::Fault, "the fragment shader has {} varyings, but a shader record has room for {}",
             info().varyings.size(), qpu::max_varyings);
    if (shader_.info().single_segment && shader_.info().threads > 1)
        fail(ErrorKind::Fault, "a fragment shader that shares its QPU needs a switch at which to take the scoreboard");
}

// Lists the varyings in the order in which ldvary yields them: the implicit ones, then the shader's own.
void V3dFragmentStage::set_up_varyings(const Fragments& fragments, runtime::PixelPlace place,
                                       runtime::PixelPlace centroid) {
    pixels_.varyings.clear();
    if (info().implicit_primitive_id)
        pixels_.varyings.push_back({{}, v3d_same_in_all_lanes(fragments.primitive().id)});
    // One switch turns on the two coordinates of points and the one of lines. Triangles have none.
    const bool gives_coordinates =
        shader_.device().always_gives_implicit_varyings || info().implicit_point_coord || info().implicit_line_coord;
    for (unsigned axis = 0; gives_coordinates && axis < 3U - fragments.primitive().corners; ++axis) {
        const qpu::Lanes w = v3d_w_at(fragments, place);
        pixels_.varyings.push_back({v3d_pixel_lanes(
            fragments, [&](unsigned lane) { return as_bits(fragments.point_coord(lane)[axis] / as_float(w[lane])); })});
    }
    std::array<std::array<std::optional<V3dWeights>, 2>, 2> known; // by whether linear, then whether at the centroid
    for (uint32_t word = 0; word < info().varyings.size(); ++word) {
        const v3d::Varying& varying = info().varyings[word];
        if (varying.mode == v3d::VaryingMode::Flat) {
            pixels_.varyings.push_back({{}, v3d_same_in_all_lanes(fragments.flat(word))});
            continue;
        }
        const bool is_linear = varying.mode == v3d::VaryingMode::Linear;
        std::optional<V3dWeights>& weights = known[is_linear][varying.centroid];
        if (!weights)
            weights = v3d_weights(fragments, varying.centroid ? centroid : place, is_linear);
        pixels_.varyings.push_back(v3d_varying_terms(fragments, word, *weights));
    }
}

void V3dFragmentStage::set_up_pixels(const Launch& launch, const Fragments& fragments) {
    using Scoreboard = qpu::Pixels::Scoreboard;
    const FragmentInfo& modes = launch.stage(Stage::Fragment).interface->fragment;
    pixels_.reset();
    pixels_.tested_early = modes.early_fragment_tests;
    pixels_.scoreboard = shader_.info().single_segment  ? Scoreboard::AtStart
                         : info().locks_on_first_switch ? Scoreboard::AtFirstSwitch
                                                        : Scoreboard::AtLastSwitch;
    pixels_.back_facing.fill(fragments.primitive().front_facing ? 0 : 1);
    pixels_.x = v3d_pixel_lanes(fragments, [&](unsigned lane) { return fragments.x(lane); });
    // A driver gets an upper-left origin by drawing upside down; here the rows are renumbered instead.
    pixels_.y = v3d_pixel_lanes(fragments, [&](unsigned lane) {
        return modes.origin_upper_left ? launch.framebuffer_height - 1 - fragments.y(lane) : fragments.y(lane);
    });
    pixels_.sample_id = v3d_pixel_lanes(fragments, [&](unsigned lane) { return fragments.sample_id(lane); });
    for (unsigned sample = 0; sample < qpu::tile_samples; ++sample) {
        const runtime::WindowPoint at =
            launch.shades_samples() ? fragments.pattern.positions[sample] : runtime::WindowPoint{0.5, 0.5};
        pixels_.shaded_at[sample] = {float(at[0]), float(at[1])};
    }
    // A pixel with one sample still has four flags.
    pixels_.sample_flags =
        fragments.pattern.count == 1
            ? qpu::whole_pixel_flags(qpu::LaneMask(fragments.covered()))
            : v3d_pixel_lanes(fragments, [&](unsigned lane) { return fragments.sample_mask_in(lane); });
    pixels_.read_color = [&launch, &fragments](unsigned target, unsigned sample) {
        qpu::ColorLanes channels{};
        for (unsigned lane = 0; lane < fragments.lanes(); ++lane) {
            const runtime::Texel texel = fragments.stored_color(lane, target, sample % launch.draw->samples);
            for (unsigned channel = 0; channel < texel.size(); ++channel)
                channels[channel][lane] = texel[channel];
        }
        return channels;
    };
}

void V3dFragmentStage::read_tile_writes(const Fragments& fragments, runtime::FragmentOutputs& outputs) const {
    for (unsigned quad = 0; quad < fragments.quads.size(); ++quad)
        outputs.alive[quad] &= pixels_.survivors >> 4 * quad;
    std::ranges::copy(pixels_.surviving_flags, outputs.sample_mask.begin());
    for_each_bit(pixels_.written_targets, [&](unsigned target) {
        const qpu::Pixels::Color& color = pixels_.colors[target];
        if (color.per_sample)
            fail(ErrorKind::Fault, "the fragment shader writes each sample apart, which tepui's own code never does");
        for (unsigned channel = 0; channel < color.channels; ++channel)
            std::ranges::copy(color.samples[0][channel], outputs.colors[target][channel].begin());
    });
    if (pixels_.depth_kind == qpu::Pixels::Depth::PerPixel)
        std::ranges::copy(pixels_.depth, outputs.depth.begin());
}

void V3dFragmentStage::shade(const Launch& launch, const Fragments& fragments, runtime::FragmentOutputs& outputs) {
    // Where each sample is shaded, the hardware interpolates everything at the sample.
    const runtime::PixelPlace place = fragments.effective(runtime::PixelPlace::Sample);
    const runtime::PixelPlace centroid = fragments.effective(runtime::PixelPlace::Centroid);
    set_up_pixels(launch, fragments);
    set_up_varyings(fragments, place, centroid);

    const auto covered = qpu::LaneMask(fragments.covered());
    qpu::Thread& thread = shader_.start_thread({.live = covered, .pixels = &pixels_});
    const qpu::Device::Payload& payload = shader_.device().payload;
    const qpu::Lanes w = v3d_w_at(fragments, place);
    thread.set_payload(payload.w, w);
    thread.set_payload(payload.centroid_w, fragments.pattern.count == 1 ? w : v3d_w_at(fragments, centroid));
    // The hardware's Z is unpredictable unless the shader writes depth.
    if (info().writes_z) {
        qpu::Lanes z{};
        fragments.depth(place, z.data());
        thread.set_payload(payload.z, z);
    }
    shader_.finish_thread();

    if ((pixels_.depth_kind != qpu::Pixels::Depth::NotWritten) != info().writes_z)
        fail(ErrorKind::Fault, "the fragment shader's depth write does not match its launch state");
    // Without a depth write of the shader's own, the hardware has already stored the pixel's depth.
    if ((covered & ~pixels_.survivors) != 0 && !info().writes_z && !pixels_.tested_early)
        fail(ErrorKind::Fault, "the fragment shader discards, but its launch state has the depth written early");
    read_tile_writes(fragments, outputs);
}

} // namespace tepui::driver
