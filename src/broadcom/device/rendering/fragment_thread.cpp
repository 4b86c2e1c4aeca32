// Starts a fragment thread on the queued quads: its payload, its multisample flags and its varyings.
//
// The hardware hands over each varying as two terms, from which the shader computes the value itself. The constant one
// is the first vertex's value, so a varying that is the same at all vertices stays exact.
#include "broadcom/device/rendering/fragment_stage.h"
#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

template <typename Word>
void set_quad_lanes(qpu::Lanes& lanes, unsigned quad, Word word) {
    runtime::QuadWords words;
    for (unsigned lane = 0; lane < 4; ++lane)
        words[lane] = word(lane);
    std::memcpy(&lanes[size_t{4} * quad], words.data(), sizeof words);
}

void fill_quad_lanes(qpu::Lanes& lanes, unsigned quad, uint32_t word) {
    set_quad_lanes(lanes, quad, [word](unsigned) { return word; });
}

} // namespace

runtime::QuadPlaces FragmentStage::shaded_places(const QueuedQuad& quad) const {
    const bool is_at_sample = state_->shades_each_sample && state_->rules.samples.count > 1;
    return runtime::QuadPlaces::at(quad.x, quad.y,
                                   is_at_sample ? four_samples.positions[quad.sample] : runtime::WindowPoint{0.5, 0.5});
}

runtime::QuadPlaces FragmentStage::centroid_places(const QueuedQuad& quad) const {
    runtime::QuadPlaces places = runtime::QuadPlaces::at(quad.x, quad.y, {0, 0});
    for (unsigned lane = 0; lane < 4; ++lane) {
        const runtime::WindowPoint& centroid = centroids_[runtime::covered_samples(quad.covered, lane)];
        places.x[lane] += centroid[0];
        places.y[lane] += centroid[1];
    }
    return places;
}

// Takes each quad at places(quad).
template <typename Places>
void FragmentStage::interpolate(Places places, WeightLanes& weights, qpu::Lanes& w) const {
    for (unsigned q = 0; q < quads_per_thread; ++q) {
        const runtime::QuadPlaces at = places(quads_[q]);
        const runtime::PrimitivePlanes& planes = quads_[q].primitive->planes;
        for (unsigned corner = 0; corner < 2; ++corner)
            std::memcpy(&weights[corner][size_t{4} * q], planes.weights[corner].at(at).data(), 4 * sizeof(float));
        std::memcpy(&w[size_t{4} * q], planes.inverse_w.at(at).data(), 4 * sizeof(float));
    }
    for (uint32_t& inverse_w : w)
        inverse_w = as_bits(1 / as_float(inverse_w));
}

void FragmentStage::set_coordinates_and_flags() {
    const bool is_multisampled = tile_->config().samples > 1;
    qpu::Lanes coverages;
    for (unsigned q = 0; q < quads_per_thread; ++q) {
        const QueuedQuad quad = quads_[q];
        set_quad_lanes(pixels_.x, q, [&](unsigned lane) { return quad.x + (lane & 1); });
        set_quad_lanes(pixels_.y, q, [&](unsigned lane) { return quad.y + (lane >> 1); });
        fill_quad_lanes(pixels_.back_facing, q, quad.primitive->source->front_facing ? 0 : 1);
        fill_quad_lanes(pixels_.sample_id, q, quad.sample);
        // A pixel with one sample still has four flags.
        fill_quad_lanes(coverages, q, is_multisampled ? quad.coverage : quad.coverage * 0x1111);
    }
    constexpr qpu::Lanes lane_of_quad{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
    for (unsigned lane = 0; lane < qpu::lane_count; ++lane)
        pixels_.sample_flags[lane] = runtime::covered_samples(coverages[lane], lane_of_quad[lane]);
    for (unsigned sample = 0; sample < (state_->shades_each_sample ? qpu::tile_samples : 1); ++sample) {
        const runtime::QuadPlaces places = shaded_places({.sample = uint8_t(sample)});
        pixels_.shaded_at[sample] = {float(places.x[0]), float(places.y[0])};
    }
}

// These come before the shader's own: the primitive's number, then a point's two coordinates or a line's one.
void FragmentStage::set_implicit_varyings(const qpu::Lanes& w) {
    const cle::GlShaderStateRecord& record = state_->draw.shaders;
    const unsigned corners = quads_[0].primitive->source->count;
    const unsigned ids = record.insert_primitive_id_as_first_varying_to_fragment_shader ? 1 : 0;
    const unsigned coordinates = record.disable_implicit_point_line_varyings ? 0 : 3 - corners;
    pixels_.varyings.resize(ids + coordinates + vertices_->varying_count);
    for (unsigned q = 0; ids + coordinates != 0 && q < quads_per_thread; ++q) {
        const SetUpPrimitive& primitive = *quads_[q].primitive;
        if (ids != 0) {
            fill_quad_lanes(pixels_.varyings[0].varying_term, q, 0);
            fill_quad_lanes(pixels_.varyings[0].constant_term, q, primitive.source->id);
        }
        for (unsigned axis = 0; axis < coordinates; ++axis) {
            // The hardware does not divide a line's coordinate by W, although the shader multiplies by it. Mesa's
            // smooth lines undo that, and so show that the constant term is 1.
            const bool is_line = corners == 2;
            const std::array<float, 4> values = primitive.planes.coordinates[axis].at(shaded_places(quads_[q]));
            qpu::VaryingTerms& terms = pixels_.varyings[ids + axis];
            set_quad_lanes(terms.varying_term, q, [&](unsigned lane) {
                return as_bits(is_line ? values[lane] - 1 : values[lane] / as_float(w[4 * q + lane]));
            });
            fill_quad_lanes(terms.constant_term, q, as_bits(is_line ? 1 : 0));
        }
    }
}

// For `Quads` quads of one primitive, from `first` on.
template <unsigned Quads>
void FragmentStage::set_varyings(unsigned first, const WeightLanes& weights, const WeightLanes& centroid_weights) {
    const SetUpPrimitive& primitive = *quads_[first].primitive;
    const auto words_of = [&](uint32_t vertex) { return vertices_->varyings(vertex).data(); };
    const uint32_t *provoking = words_of(primitive.source->provoking), *v0 = words_of(primitive.source->vertices[0]);
    const uint32_t *v1 = words_of(primitive.source->vertices[1]), *v2 = words_of(primitive.source->vertices[2]);
    const DrawState& draw = state_->draw;
    const uint64_t flat = draw.flat_flags, noperspective = draw.noperspective_flags, centroid = draw.centroid_flags;
    const uint32_t count = vertices_->varying_count;
    const size_t first_lane = size_t{4} * first;
    qpu::VaryingTerms* const terms = pixels_.varyings.data() + (pixels_.varyings.size() - count);
    for (uint32_t i = 0; i < count; ++i) {
        const bool is_flat = (flat >> i & 1) != 0;
        std::array<uint32_t, size_t{4} * Quads> varying{}, constant;
        constant.fill(is_flat ? provoking[i] : v0[i]);
        if (!is_flat && (v0[i] != v1[i] || v0[i] != v2[i])) {
            float to_1 = as_float(v1[i]) - as_float(v0[i]), to_2 = as_float(v2[i]) - as_float(v0[i]);
            if ((noperspective >> i & 1) != 0) {
                to_1 *= float(primitive.planes.w[0]);
                to_2 *= float(primitive.planes.w[1]);
            }
            const WeightLanes& at = (centroid >> i & 1) != 0 ? centroid_weights : weights;
            for (size_t lane = 0; lane < varying.size(); ++lane)
                varying[lane] = as_bits(at[0][first_lane + lane] * to_1 + at[1][first_lane + lane] * to_2);
        }
        std::memcpy(&terms[i].varying_term[first_lane], varying.data(), sizeof varying);
        std::memcpy(&terms[i].constant_term[first_lane], constant.data(), sizeof constant);
    }
}

void FragmentStage::run_thread() {
    const cle::GlShaderStateRecord& record = state_->draw.shaders;
    qpu::Lanes w, centroid_w, z;
    qpu::LaneMask live = 0;
    const bool has_centroids = state_->rules.samples.count > 1 && !state_->shades_each_sample;
    runtime::vectorized([&] {
        WeightLanes weights, centroid_weights;
        interpolate([this](const QueuedQuad& quad) { return shaded_places(quad); }, weights, w);
        if (has_centroids)
            interpolate([this](const QueuedQuad& quad) { return centroid_places(quad); }, centroid_weights, centroid_w);
        set_coordinates_and_flags();
        set_implicit_varyings(w);
        const bool has_one_primitive = quads_.front().primitive == quads_.back().primitive;
        if (has_one_primitive)
            set_varyings<quads_per_thread>(0, weights, has_centroids ? centroid_weights : weights);
        for (unsigned q = 0; !has_one_primitive && q < quads_per_thread; ++q)
            set_varyings<1>(q, weights, has_centroids ? centroid_weights : weights);
        for (unsigned q = 0; q < quads_per_thread; ++q) {
            live |= runtime::covered_lanes(quads_[q].coverage) << 4 * q;
            if (record.fragment_shader_does_z_writes) {
                const std::array<float, 4> depths = quads_[q].primitive->planes.z.at(shaded_places(quads_[q]));
                set_quad_lanes(z, q, [&](unsigned lane) {
                    return as_bits(float(depths[lane] + quads_[q].primitive->depth_offset));
                });
            }
        }
    });
    pixels_.reset();
    pixels_.tested_early = state_->tests_early;
    pixels_.scoreboard = record.do_scoreboard_wait_on_first_thread_switch ? qpu::Pixels::Scoreboard::AtFirstSwitch
                                                                          : qpu::Pixels::Scoreboard::AtLastSwitch;

    const Shader& shader = state_->shader;
    if (thread_program_ != shader.program.get()) {
        thread_program_ = shader.program.get();
        thread_.emplace(*thread_program_, machine_);
    }
    thread_->start(
        {.uniforms_address = shader.uniforms_address, .live = live, .thread_index = worker_, .pixels = &pixels_});
    thread_->set_payload(device_.payload.centroid_w, has_centroids ? centroid_w : w);
    if (record.fragment_shader_uses_real_pixel_centre_w_in_addition_to_centroid_w2)
        thread_->set_payload(device_.payload.w, w);
    // The hardware's Z is unpredictable unless the shader writes depth.
    if (record.fragment_shader_does_z_writes)
        thread_->set_payload(device_.payload.z, z);
    thread_->run_to_end();
    if ((pixels_.depth_kind != qpu::Pixels::Depth::NotWritten) != record.fragment_shader_does_z_writes)
        fail(ErrorKind::Fault, "the shader record says that the shader {} depth, but it {}",
             record.fragment_shader_does_z_writes ? "writes" : "does not write",
             record.fragment_shader_does_z_writes ? "does not" : "does");
}

} // namespace tepui::v3d_device
