// The fixed-function hardware on both sides of the fragment shader. What the thread itself gets is in
// fragment_thread.cpp.
#include "broadcom/device/rendering/fragment_stage.h"

#include <cmath>

#include "runtime/host_vectors.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

using runtime::QuadCoverage;
using runtime::QuadWords;

// The largest point that the drivers offer, to which the hardware clamps.
constexpr float max_point_pixels = 512;

double size_of_point(const ScreenPrimitive& point) {
    return std::min(std::max(0.0F, point.size), max_point_pixels);
}

} // namespace

FragmentStage::FragmentStage(const qpu::Device& device, const qpu::Machine& machine, unsigned worker)
    : device_(device), machine_(machine), worker_(worker), pixels_(device) {
    pixels_.read_color = [this](unsigned target, unsigned sample) { return read_color(target, sample); };
    for (unsigned covered = 0; covered < centroids_.size(); ++covered)
        centroids_[covered] = four_samples.centroid(covered);
}

// A new thread for each tile, so that what a shader finds in a register that it never wrote does not depend on which
// tiles this worker had before.
void FragmentStage::begin_tile(const TileBuffer& tile) {
    tile_ = &tile;
    thread_program_ = nullptr;
}

void FragmentStage::draw(const FragmentState& state, const TileRun& run) {
    state_ = &state;
    vertices_ = &run.vertices;
    quad_count_ = samples_passed_ = 0;
    const TexelRect& area = tile_->area();
    coverage_.configure(state.rules, state.columns.within({int32_t(area.x), int32_t(area.x + area.width)}),
                        state.rows.within({int32_t(area.y), int32_t(area.y + area.height)}));
    runtime::vectorized([&] {
        for (const ScreenPrimitive& primitive : run.primitives)
            rasterize(primitive);
    });
    flush();
    if (state.draw.occlusion_query_address != 0)
        machine_.memory.atomic(runtime::AtomicOp::Add, state.draw.occlusion_query_address, samples_passed_);
}

void FragmentStage::rasterize(const ScreenPrimitive& primitive) {
    if (!cover(primitive))
        return;
    // Many small triangles cover no sample, so the planes wait for the first quad.
    const SetUpPrimitive* set_up_primitive = nullptr;
    const unsigned repeat = state_->rules.samples.count == 1 ? 0x1111 : 1;
    const unsigned enabled = runtime::coverage_of_samples(state_->enabled_samples) * 15;
    coverage_.for_each_quad([&](int32_t x, int32_t y, QuadCoverage covered) {
        if (set_up_primitive == nullptr)
            set_up_primitive = &set_up(primitive);
        add_quad({set_up_primitive, x, y, tile_->index_of(x, y), covered, QuadCoverage(covered * repeat & enabled)});
        return true;
    });
    if (state_->draw.shaders.no_prim_pack)
        flush();
}

runtime::WindowVertex FragmentStage::vertex(const ScreenPrimitive& primitive, unsigned corner) const {
    const ScreenVertex& screen = vertices_->positions[primitive.vertices[corner]];
    return {{double(screen.x) / screen_subpixels, double(screen.y) / screen_subpixels}, screen.z, screen.inverse_w};
}

// The diamond-exit rule knows only pixels, so oversampled lines are rectangles whatever the mode.
bool FragmentStage::has_diamond_lines() const {
    return state_->draw.config.line_rasterization == cle::LineRasterization::DiamondExit &&
           state_->rules.samples.count == 1;
}

bool FragmentStage::cover(const ScreenPrimitive& primitive) {
    const std::array corners{vertex(primitive, 0).place, vertex(primitive, 1).place, vertex(primitive, 2).place};
    if (primitive.count == 3)
        return coverage_.set_polygon(corners);
    if (primitive.count == 1)
        return coverage_.set_point(corners[0], size_of_point(primitive));
    if (has_diamond_lines())
        return coverage_.set_diamond_line(corners[0], corners[1], primitive.size);
    return coverage_.set_rectangular_line(corners[0], corners[1], primitive.size);
}

const FragmentStage::SetUpPrimitive& FragmentStage::set_up(const ScreenPrimitive& primitive) {
    // Queued quads are in the order of their primitives, so the entry after the last one's is free.
    const size_t next = quad_count_ == 0 ? 0 : quads_[quad_count_ - 1].primitive - primitives_.data() + 1;
    SetUpPrimitive& result = primitives_[next % primitives_.size()];
    result.source = &primitive;
    const std::array corners{vertex(primitive, 0), vertex(primitive, 1), vertex(primitive, 2)};
    if (primitive.count == 3)
        result.planes = runtime::PrimitivePlanes::of_triangle(corners);
    else if (primitive.count == 1)
        result.planes = runtime::PrimitivePlanes::of_point(corners[0], size_of_point(primitive));
    else
        result.planes = runtime::PrimitivePlanes::of_line(corners[0], corners[1], primitive.size,
                                                          has_diamond_lines() && primitive.size >= 1.5F);
    result.depth_offset = 0;
    if (state_->depth_offset && (primitive.count == 3 || primitive.from_triangle)) {
        const runtime::Plane& z = result.planes.z;
        const double slope = primitive.count == 3 ? std::max(std::abs(z.dx), std::abs(z.dy)) : primitive.z_slope;
        result.depth_offset =
            state_->depth_offset->of_polygon(slope, float(std::max({corners[0].z, corners[1].z, corners[2].z})));
    }
    return result;
}

void FragmentStage::add_quad(QueuedQuad quad) {
    if (state_->tests_early) {
        quad.coverage = test(state_->depth_stencil, quad, nullptr);
        count_samples(quad.coverage);
    } else if (state_->early_z) {
        quad.coverage = test(*state_->early_z, quad, nullptr);
    }
    if (!state_->shades_each_sample)
        return queue(quad);
    const QuadCoverage all = quad.coverage;
    for (quad.sample = 0; quad.sample < four_samples.count; ++quad.sample) {
        quad.coverage = all & 15U << 4 * quad.sample;
        queue(quad);
    }
}

void FragmentStage::queue(const QueuedQuad& quad) {
    if (quad.coverage == 0)
        return;
    bool overlaps = false;
    for (unsigned i = 0; i < quad_count_; ++i)
        overlaps |= quads_[i].index == quad.index && (quads_[i].coverage & quad.coverage) != 0;
    if (overlaps)
        flush();
    quads_[quad_count_++] = quad;
    if (quad_count_ == quads_per_thread)
        flush();
}

// The depths are the shader's four floats, or else the primitive's at each sample.
QuadCoverage FragmentStage::test(const runtime::DepthStencilState& tests, const QueuedQuad& quad,
                                 const uint32_t* shader_depths) const {
    if (!tests.uses_depth() && !tests.tests_stencil)
        return quad.coverage;
    const runtime::SamplePattern& pattern = state_->rules.samples;
    const runtime::DepthAdjustment adjustment{shader_depths != nullptr ? 0 : quad.primitive->depth_offset,
                                              state_->least_depth, state_->most_depth};
    QuadCoverage passed = 0;
    for (unsigned sample = 0; quad.coverage >> 4 * sample != 0; ++sample) {
        std::array<float, 4> depths;
        if (shader_depths != nullptr)
            std::memcpy(depths.data(), shader_depths, sizeof depths);
        else
            depths = quad.primitive->planes.z.at(
                runtime::QuadPlaces::at(quad.x, quad.y, pattern.positions[sample < pattern.count ? sample : 0]));
        const QuadWords fragment = runtime::encode_depths(tile_->config().depth_format, depths, adjustment);
        uint32_t* const stored_depth = tile_->plane(depth_buffer, sample) + quad.index;
        uint32_t* const stored_stencil = tile_->plane(stencil_buffer, sample) + quad.index;
        QuadWords depth = tile_->read_quad(stored_depth);
        QuadWords stencil = tests.tests_stencil ? tile_->read_quad(stored_stencil) : QuadWords{};
        passed |= runtime::test_depth_stencil(tests, quad.primitive->source->front_facing,
                                              quad.coverage >> 4 * sample & 15, fragment, depth, stencil)
                  << 4 * sample;
        tile_->write_quad(stored_depth, depth);
        if (tests.tests_stencil)
            tile_->write_quad(stored_stencil, stencil);
    }
    return passed;
}

void FragmentStage::count_samples(QuadCoverage passed) {
    samples_passed_ += std::popcount(passed);
}

[[gnu::noinline]] void FragmentStage::flush() {
    if (quad_count_ == 0)
        return;
    // The spare lanes run too, as helpers. Repeating a quad keeps their values within what the shader expects.
    for (unsigned i = quad_count_; i < quads_per_thread; ++i) {
        quads_[i] = quads_[quad_count_ - 1];
        quads_[i].coverage = 0;
    }
    run_thread();
    runtime::vectorized([this] { write_outputs(); });
    quad_count_ = 0;
}

void FragmentStage::write_outputs() {
    const bool is_multisampled = tile_->config().samples > 1;
    const bool has_depths = pixels_.depth_kind == qpu::Pixels::Depth::PerPixel;
    for (unsigned q = 0; q < quad_count_; ++q) {
        QueuedQuad& quad = quads_[q];
        unsigned survivors = is_multisampled ? 0 : pixels_.survivors >> 4 * q & 15;
        for (unsigned lane = 0; is_multisampled && lane < 4; ++lane)
            survivors |= runtime::coverage_of_samples(pixels_.surviving_flags[4 * q + lane]) << lane;
        quad.coverage &= survivors;
        if (!state_->tests_early) {
            quad.coverage = test(state_->depth_stencil, quad, has_depths ? &pixels_.depth[size_t{4} * q] : nullptr);
            count_samples(quad.coverage);
        }
    }
    for_each_bit(pixels_.written_targets, [this](unsigned target) {
        if (const std::optional<runtime::ColorWrite>& write = state_->targets[target])
            write_color(target, *write);
    });
}

void FragmentStage::write_color(unsigned target, const runtime::ColorWrite& write) {
    qpu::Pixels::Color& color = pixels_.colors[target];
    const unsigned word_count = tile_->config().words(target);
    runtime::ColorLanes old, texels;
    for (unsigned sample = 0; sample < tile_->config().samples; ++sample) {
        // One colour makes the same texel in every sample, unless it is blended.
        if (sample == 0 || color.per_sample || write.blend) {
            qpu::ColorLanes& source = color.samples[color.per_sample ? sample : 0];
            for (unsigned channel = color.channels; channel < 4; ++channel)
                source[channel].fill(channel == 3 ? write.format.one() : 0);
            if (write.blend)
                gather(target, sample, old);
            write.apply(source, old, texels);
        }
        for (unsigned word = 0; word < word_count; ++word) {
            uint32_t* const plane = tile_->plane(target, sample, word);
            for (unsigned q = 0; q < quad_count_; ++q) {
                QuadWords stored = tile_->read_quad(plane + quads_[q].index), written;
                std::memcpy(written.data(), &texels[word][size_t{4} * q], sizeof written);
                runtime::merge_quad(stored, written, quads_[q].coverage >> 4 * sample, write.written_bits[word]);
                tile_->write_quad(plane + quads_[q].index, stored);
            }
        }
    }
}

// The words that the thread's pixels hold in a target.
void FragmentStage::gather(unsigned target, unsigned sample, runtime::ColorLanes& words) const {
    for (unsigned word = 0; word < tile_->config().words(target); ++word)
        for (unsigned q = 0; q < quads_per_thread; ++q) {
            const QuadWords stored = tile_->read_quad(tile_->plane(target, sample, word) + quads_[q].index);
            std::memcpy(&words[word][size_t{4} * q], stored.data(), sizeof stored);
        }
}

qpu::ColorLanes FragmentStage::read_color(unsigned target, unsigned sample) const {
    const FrameConfig& config = tile_->config();
    qpu::ColorLanes channels{};
    // A shader may read an attachment that is not there, and gets a value that means nothing.
    if (const std::optional<runtime::ColorWrite>& stored = config.targets[target]) {
        runtime::ColorLanes words;
        gather(target, sample % config.samples, words);
        runtime::decode_lanes<runtime::batch_lanes>(stored->format, words, channels);
    }
    return channels;
}

} // namespace tepui::v3d_device
