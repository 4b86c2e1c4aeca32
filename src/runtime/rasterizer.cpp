// Draws one primitive at a time, with the set-up and the scan that the simulated devices use. Its quads go through the
// early depth test and are shaded in batches, whose results go through the late depth test into the framebuffer.
// Running the shader on a simulator is by far the largest cost, which is why ShortCuts exist.
#include "runtime/rasterizer.h"

#include <algorithm>
#include <cmath>

#include "runtime/depth_stencil.h"
#include "runtime/draw/shapes.h"
#include "util/error.h"

namespace tepui::runtime {

namespace {

// Row 0 is at the bottom here, so what is counter-clockwise looks clockwise to the set-up.
SetupState setup_state_of(const RasterState& state, const Framebuffer& framebuffer) {
    const auto pixels = [&](unsigned axis, uint32_t size) {
        const float centre = state.viewport.offset[axis], half = std::fabs(state.viewport.scale[axis]);
        return Coverage::pixels_between(centre - half, centre + half).within({0, int32_t(size)});
    };
    constexpr float max_point_size = 1024;
    return {.viewports = {{state.viewport, pixels(0, framebuffer.width), pixels(1, framebuffer.height)}},
            .near_is_zero = false,
            .clip_mask = state.clip_mask,
            .cull_mask = state.cull_mask,
            .front_is_clockwise = true,
            .least_point_size = 1,
            .most_point_size = state.program_point_size ? max_point_size : 1};
}

class Rasterizer {
public:
    Rasterizer(const RasterState& state, const ShortCuts& short_cuts, const FragmentShader& shader,
               const Framebuffer& framebuffer)
        : state_(state), short_cuts_(short_cuts), shader_(shader), framebuffer_(framebuffer),
          setup_(setup_state_of(state, framebuffer)), depth_test_(state.depth_test && !framebuffer.depth.empty()),
          color_mask_(state.color_mask & low_mask(framebuffer.colors.size())) {
        coverage_.configure(setup_.rules, setup_.viewports[0].columns, setup_.viewports[0].rows);
    }

    void draw(const ShadedVertices& vertices, const Primitive& primitive) {
        if (!start(vertices, primitive))
            return;
        coverage_.for_each_quad([this](int32_t x, int32_t y, QuadCoverage coverage) {
            if (is_read_later(x, y))
                add_quad(x, y, coverage);
            return !finished_;
        });
        flush();
    }

private:
    bool start(const ShadedVertices& vertices, const Primitive& primitive) {
        // The vertices are rotated so that the provoking one is first, which keeps the winding.
        Primitive rotated{primitive.count};
        for (unsigned v = 0; v < 3; ++v)
            rotated.vertices[v] = primitive.vertices[(primitive.provoking + v) % primitive.count];
        set_up_shapes(setup_, vertices, rotated, shapes_);
        if (shapes_.shapes.empty() || !shapes_.cover(setup_, shapes_.shapes[0], coverage_))
            return false;
        for (unsigned v = 0; v < 3; ++v)
            batch_.varyings[v] = vertices.varyings(rotated.vertices[v]);
        batch_.vertex_count = primitive.count;
        batch_.front_facing = shapes_.shapes[0].primitive.front_facing;
        batch_.primitive_id = primitive.id;
        const auto& [v0, v1, v2] = batch_.varyings;
        may_repeat_ = short_cuts_.position_independent && !depth_test_ &&
                      std::equal(v0.begin(), v0.end(), v1.begin()) && std::equal(v0.begin(), v0.end(), v2.begin());
        finished_ = false;
        return true;
    }

    bool is_read_later(int32_t x, int32_t y) const {
        return short_cuts_.last_read.empty() ||
               short_cuts_.last_read[y / 2 * divide_up(framebuffer_.width, 2) + x / 2] > short_cuts_.now;
    }

    void add_quad(int32_t x, int32_t y, unsigned coverage) {
        Quad& quad = quads_[quad_count_];
        quad.x = x;
        quad.y = y;
        quad.coverage = coverage;
        interpolate(quad);
        if (depth_test_ && state_.early_depth_test)
            quad.coverage = test_depth(quad, quad.coverage, quad.z);
        if (quad.coverage != 0 && ++quad_count_ == max_batch_quads)
            flush();
    }

    void interpolate(Quad& quad) const {
        const PrimitivePlanes& planes = shapes_.shapes[0].primitive.planes;
        for (unsigned lane = 0; lane < 4; ++lane) {
            const double x = quad.lane_x(lane) + 0.5, y = quad.lane_y(lane) + 0.5;
            const double q1 = planes.weights[0].at(x, y), q2 = planes.weights[1].at(x, y);
            const double inverse_w = planes.inverse_w.at(x, y), w = 1 / inverse_w;
            quad.inverse_w[lane] = float(inverse_w);
            quad.z[lane] = float(planes.z.at(x, y));
            quad.perspective[lane] = {float(q1 * w), float(q2 * w)};
            quad.linear[lane] =
                batch_.vertex_count == 1
                    ? Barycentric{float(planes.coordinates[0].at(x, y)), float(planes.coordinates[1].at(x, y))}
                    : Barycentric{float(q1 * planes.w[0]), float(q2 * planes.w[1])};
        }
    }

    uint8_t test_depth(const Quad& quad, uint8_t lanes, const std::array<float, 4>& depths) const {
        const auto stored = [&](unsigned lane) -> float& {
            return framebuffer_.depth[size_t{quad.lane_y(lane)} * framebuffer_.width + quad.lane_x(lane)];
        };
        QuadWords words{}, no_stencil{};
        for_each_bit(lanes, [&](unsigned lane) { words[lane] = as_bits(stored(lane)); });
        const unsigned passed = test_depth_stencil({state_.depth_compare, true}, true, lanes,
                                                   encode_depths(DepthFormat::Float32, depths), words, no_stencil);
        for_each_bit(passed, [&](unsigned lane) { stored(lane) = as_float(words[lane]); });
        return passed;
    }

    void flush() {
        if (quad_count_ == 0)
            return;
        batch_.quads = std::span(quads_).first(quad_count_);
        if (outputs_.size() < quad_count_)
            outputs_.resize(quad_count_);
        for (unsigned q = 0; q < quad_count_; ++q) {
            outputs_[q].alive = quads_[q].coverage;
            outputs_[q].depth = quads_[q].z;
            for_each_bit(color_mask_, [&](unsigned target) { outputs_[q].color[target] = {}; });
        }
        shader_(batch_, std::span(outputs_).first(quad_count_));
        may_repeat_ = may_repeat_ && quad_count_ == max_batch_quads && results_agree();
        if (may_repeat_) {
            repeat_result();
            finished_ = true;
        } else {
            for (unsigned q = 0; q < quad_count_; ++q)
                write_quad(quads_[q], outputs_[q]);
        }
        quad_count_ = 0;
    }

    void write_quad(const Quad& quad, const QuadOutput& output) const {
        uint8_t lanes = quad.coverage & output.alive;
        if (depth_test_ && !state_.early_depth_test)
            lanes = test_depth(quad, lanes, output.depth);
        for_each_bit(color_mask_, [&](unsigned target) {
            const Surface& surface = framebuffer_.colors[target];
            for_each_bit(lanes, [&](unsigned lane) {
                surface.format.encode(output.color[target][lane], surface.texel(quad.lane_x(lane), quad.lane_y(lane)));
            });
        });
    }

    // Whether every covered pixel of the batch got the same colours, or every one was discarded.
    bool results_agree() const {
        const unsigned first = std::countr_zero(quads_[0].coverage);
        const bool alive = (outputs_[0].alive >> first & 1) != 0;
        bool agree = true;
        for (unsigned q = 0; q < quad_count_; ++q) {
            const uint8_t coverage = quads_[q].coverage;
            agree &= (outputs_[q].alive & coverage) == (alive ? coverage : 0);
            for_each_bit(alive ? color_mask_ : 0, [&](unsigned target) {
                for_each_bit(coverage, [&](unsigned lane) {
                    agree &= outputs_[q].color[target][lane] == outputs_[0].color[target][first];
                });
            });
        }
        return agree;
    }

    // Gives the whole primitive the result of its first pixel.
    void repeat_result() const {
        const unsigned lane = std::countr_zero(quads_[0].coverage);
        for_each_bit((outputs_[0].alive >> lane & 1) != 0 ? color_mask_ : 0, [&](unsigned target) {
            const Surface& surface = framebuffer_.colors[target];
            std::vector<uint8_t> bytes(size_t{framebuffer_.width} * surface.format.bytes());
            const Surface row{surface.format, framebuffer_.width, 1, bytes.data()};
            row.clear(outputs_[0].color[target][lane]);
            for (int32_t y = coverage_.rows().begin; y < coverage_.rows().end; ++y)
                if (const Span span = coverage_.span(y); !span.empty())
                    std::copy(row.texel(span.begin, 0), row.texel(span.end, 0), surface.texel(span.begin, y));
        });
    }

    const RasterState& state_;
    const ShortCuts& short_cuts_;
    const FragmentShader& shader_;
    const Framebuffer& framebuffer_;
    SetupState setup_;
    bool depth_test_;
    uint8_t color_mask_;

    ShapeList shapes_; // at most one
    Coverage coverage_;
    bool may_repeat_ = false;
    bool finished_ = false;
    QuadBatch batch_;
    unsigned quad_count_ = 0;
    std::array<Quad, max_batch_quads> quads_;
    std::vector<QuadOutput> outputs_;
};

} // namespace

void rasterize(const RasterState& state, const ShortCuts& short_cuts, const ShadedVertices& vertices,
               std::span<const Primitive> primitives, const FragmentShader& shader, const Framebuffer& framebuffer) {
    Rasterizer rasterizer(state, short_cuts, shader, framebuffer);
    for (const Primitive& primitive : primitives)
        rasterizer.draw(vertices, without_adjacency(primitive));
}

} // namespace tepui::runtime
