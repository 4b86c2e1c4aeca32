// Plays the part of V3D's fragment front end. The hardware hands a shader each varying as two terms, from which the
// shader computes the value itself, so the rasteriser's barycentrics are turned into those terms here.
#include "driver/v3d/fragment.h"

#include <algorithm>

#include "util/bits.h"

namespace tepui::driver {
namespace {

constexpr unsigned v3d_quads_per_thread = qpu::lane_count / 4;

// word(quad, lane of the quad) for each lane. The lanes of absent quads are zero.
template <typename Word>
qpu::Lanes v3d_pixel_lanes(std::span<const runtime::Quad> quads, Word word) {
    qpu::Lanes lanes{};
    for (unsigned lane = 0; lane < 4 * quads.size(); ++lane)
        lanes[lane] = word(quads[lane / 4], lane % 4);
    return lanes;
}

qpu::Lanes v3d_same_in_all_lanes(uint32_t word) {
    qpu::Lanes lanes;
    lanes.fill(word);
    return lanes;
}

// The constant term is the provoking vertex's value, so a varying that is the same at all vertices stays exact.
qpu::VaryingTerms v3d_varying_terms(const runtime::QuadBatch& batch, std::span<const runtime::Quad> quads,
                                    uint32_t word, v3d::VaryingMode mode) {
    const uint32_t v0 = batch.varyings[0][word], v1 = batch.varyings[1][word], v2 = batch.varyings[2][word];
    if (mode == v3d::VaryingMode::Flat || (v0 == v1 && v0 == v2))
        return {{}, v3d_same_in_all_lanes(v0)};
    const float to_1 = as_float(v1) - as_float(v0), to_2 = as_float(v2) - as_float(v0);
    const auto term = [&](const runtime::Quad& quad, unsigned lane) {
        if (mode == v3d::VaryingMode::Linear)
            return as_bits(quad.linear[lane].i * to_1 + quad.linear[lane].j * to_2);
        return as_bits((quad.perspective[lane].i * to_1 + quad.perspective[lane].j * to_2) * quad.inverse_w[lane]);
    };
    return {v3d_pixel_lanes(quads, term), v3d_same_in_all_lanes(v0)};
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
void V3dFragmentStage::set_up_varyings(const runtime::QuadBatch& batch, std::span<const runtime::Quad> quads) {
    pixels_.varyings.clear();
    if (info().implicit_primitive_id)
        pixels_.varyings.push_back({{}, v3d_same_in_all_lanes(batch.primitive_id)});
    // One switch turns on the two coordinates of points and the one of lines. Triangles have none.
    const bool gives_coordinates =
        shader_.device().always_gives_implicit_varyings || info().implicit_point_coord || info().implicit_line_coord;
    for (unsigned axis = 0; gives_coordinates && axis < 3U - batch.vertex_count; ++axis)
        pixels_.varyings.push_back({v3d_pixel_lanes(quads, [axis](const runtime::Quad& quad, unsigned lane) {
            return as_bits((axis == 0 ? quad.linear[lane].i : quad.linear[lane].j) * quad.inverse_w[lane]);
        })});
    for (uint32_t word = 0; word < info().varyings.size(); ++word)
        pixels_.varyings.push_back(v3d_varying_terms(batch, quads, word, info().varyings[word].mode));
}

void V3dFragmentStage::run_thread(const Launch& launch, const runtime::QuadBatch& batch,
                                  std::span<const runtime::Quad> quads) {
    // A driver gets an upper-left origin by drawing upside down; here the rows are renumbered instead.
    const FragmentInfo& modes = launch.stage(Stage::Fragment).interface->fragment;
    const bool flip = modes.origin_upper_left;
    pixels_.reset();
    pixels_.tested_early = modes.early_fragment_tests;
    pixels_.back_facing.fill(batch.front_facing ? 0 : 1);
    pixels_.x = v3d_pixel_lanes(quads, [](const runtime::Quad& quad, unsigned lane) { return quad.lane_x(lane); });
    pixels_.y = v3d_pixel_lanes(quads, [&](const runtime::Quad& quad, unsigned lane) {
        return flip ? launch.framebuffer_height - 1 - quad.lane_y(lane) : quad.lane_y(lane);
    });
    set_up_varyings(batch, quads);

    qpu::LaneMask covered = 0;
    for (unsigned i = 0; i < quads.size(); ++i)
        covered |= quads[i].coverage << 4 * i;
    pixels_.sample_flags = qpu::whole_pixel_flags(covered);
    qpu::Thread& thread = shader_.start_thread({.live = covered, .pixels = &pixels_});
    const qpu::Device::Payload& payload = shader_.device().payload;
    const qpu::Lanes w = v3d_pixel_lanes(
        quads, [](const runtime::Quad& quad, unsigned lane) { return as_bits(1 / quad.inverse_w[lane]); });
    thread.set_payload(payload.w, w);
    thread.set_payload(payload.centroid_w, w);
    // The hardware's Z is unpredictable unless the shader writes depth.
    if (info().writes_z)
        thread.set_payload(payload.z, v3d_pixel_lanes(quads, [](const runtime::Quad& quad, unsigned lane) {
                               return as_bits(quad.z[lane]);
                           }));
    shader_.finish_thread();

    if ((pixels_.depth_kind != qpu::Pixels::Depth::NotWritten) != info().writes_z)
        fail(ErrorKind::Fault, "the fragment shader's depth write does not match its launch state");
}

void V3dFragmentStage::read_quad(unsigned first_lane, runtime::QuadOutput& output) const {
    output.alive &= pixels_.survivors >> first_lane;
    for (unsigned target = 0; target < runtime::max_color_targets; ++target) {
        const qpu::Pixels::Color& color = pixels_.colors[target];
        if (color.channels != 0 && color.per_sample)
            fail(ErrorKind::Fault, "the fragment shader writes single samples, but the framebuffer has none");
        for (unsigned channel = 0; channel < color.channels; ++channel)
            for (unsigned lane = 0; lane < 4; ++lane)
                output.color[target][lane][channel] = color.samples[0][channel][first_lane + lane];
    }
    if (pixels_.depth_kind == qpu::Pixels::Depth::PerPixel)
        for (unsigned lane = 0; lane < 4; ++lane)
            output.depth[lane] = as_float(pixels_.depth[first_lane + lane]);
}

void V3dFragmentStage::shade(const Launch& launch, const runtime::QuadBatch& batch,
                             std::span<runtime::QuadOutput> outputs) {
    const bool tests_early = launch.stage(Stage::Fragment).interface->fragment.early_fragment_tests;
    for (size_t first = 0; first < batch.quads.size(); first += v3d_quads_per_thread) {
        const size_t count = std::min<size_t>(v3d_quads_per_thread, batch.quads.size() - first);
        run_thread(launch, batch, batch.quads.subspan(first, count));
        for (unsigned i = 0; i < count; ++i) {
            runtime::QuadOutput& output = outputs[first + i];
            read_quad(4 * i, output);
            // Without a depth write of the shader's own, the hardware has already stored the pixel's depth.
            if (output.alive != batch.quads[first + i].coverage && !info().writes_z && !tests_early)
                fail(ErrorKind::Fault,
                     "the fragment shader discards, but its launch state has the depth written early");
        }
    }
}

} // namespace tepui::driver
