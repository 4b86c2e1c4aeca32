// Draws one primitive at a time. PrimitiveSetup says which pixels it covers. Those are gathered into quads, tested
// against the user's clip planes and the early depth test, and shaded in batches, whose results go through the late
// depth test into the framebuffer. Running the shader on a simulator is by far the largest cost, which is why ShortCuts
// exist.
#include "runtime/rasterizer.h"

#include <algorithm>

#include "runtime/depth_stencil.h"
#include "runtime/setup.h"
#include "util/error.h"

namespace tepui::runtime {

namespace {

class Rasterizer {
public:
    Rasterizer(const RasterState& state, const ShortCuts& short_cuts, const FragmentShader& shader,
               const Framebuffer& framebuffer)
        : state_(state), short_cuts_(short_cuts), shader_(shader), framebuffer_(framebuffer),
          setup_(state.viewport, framebuffer.width, framebuffer.height),
          depth_test_(state.depth_test && !framebuffer.depth.empty()),
          color_mask_(state.color_mask & low_mask(framebuffer.colors.size())) {}

    void draw(const ShadedVertices& vertices, const Primitive& primitive) {
        if (!start(vertices, primitive))
            return;
        setup_.coverage().for_each_quad([this](int32_t x, int32_t y, QuadCoverage coverage) {
            if (is_read_later(x, y))
                add_quad(x, y, coverage);
            return !finished_;
        });
        flush();
    }

private:
    bool start(const ShadedVertices& vertices, const Primitive& primitive) {
        // The vertices are rotated so that the provoking one is first, which keeps the winding.
        for (unsigned v = 0; v < 3; ++v) {
            const uint32_t index = primitive.vertices[(primitive.provoking + v) % primitive.count];
            TEPUI_CHECK(index < vertices.size());
            vertices_[v] = &vertices[index];
            batch_.varyings[v] = vertices.varyings(index);
        }
        unsigned all_outside = 0xff, any_outside = 0;
        for (const Vertex* vertex : vertices_) {
            unsigned outside = 0;
            for_each_bit(state_.clip_mask | state_.cull_mask,
                         [&](unsigned i) { outside |= unsigned{vertex->distances[i] < 0} << i; });
            all_outside &= outside;
            any_outside |= outside;
        }
        const float point_size = state_.program_point_size ? vertices_[0]->point_size : 1;
        if (all_outside != 0 || !setup_.start(std::span(vertices_).first(primitive.count), point_size))
            return false;
        crossing_planes_ = any_outside & state_.clip_mask;
        batch_.vertex_count = primitive.count;
        batch_.front_facing = setup_.front_facing();
        batch_.primitive_id = primitive.id;
        const auto& [v0, v1, v2] = batch_.varyings;
        may_repeat_ = short_cuts_.position_independent && !depth_test_ && crossing_planes_ == 0 &&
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
        setup_.interpolate(quad);
        for_each_bit(crossing_planes_, [&](unsigned plane) { clip_lanes(quad, plane); });
        if (depth_test_ && state_.early_depth_test)
            quad.coverage = test_depth(quad, quad.coverage, quad.z);
        if (quad.coverage != 0 && ++quad_count_ == max_batch_quads)
            flush();
    }

    void clip_lanes(Quad& quad, unsigned plane) const {
        const float d0 = vertices_[0]->distances[plane];
        const float d1 = vertices_[1]->distances[plane] - d0, d2 = vertices_[2]->distances[plane] - d0;
        for (unsigned lane = 0; lane < 4; ++lane)
            if (d0 + quad.perspective[lane].i * d1 + quad.perspective[lane].j * d2 < 0)
                quad.coverage &= ~(1U << lane);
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
            for (int32_t y = setup_.coverage().rows().begin; y < setup_.coverage().rows().end; ++y)
                if (const Span span = setup_.coverage().span(y); !span.empty())
                    std::copy(row.texel(span.begin, 0), row.texel(span.end, 0), surface.texel(span.begin, y));
        });
    }

    const RasterState& state_;
    const ShortCuts& short_cuts_;
    const FragmentShader& shader_;
    const Framebuffer& framebuffer_;
    PrimitiveSetup setup_;
    bool depth_test_;
    uint8_t color_mask_;

    std::array<const Vertex*, 3> vertices_{};
    uint8_t crossing_planes_ = 0;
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
