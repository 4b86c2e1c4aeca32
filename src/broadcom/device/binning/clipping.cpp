// The clipper and the primitive tile binner. Primitives are not cut at the viewport, which is left to the clip window,
// but only at a guard band far outside it and at the near and far planes. So a wide point slides out of view instead of
// vanishing with its centre. A vertex that survives keeps the screen coordinates that its shader wrote.
#include "broadcom/device/binning/clipping.h"

#include <algorithm>
#include <cmath>

#include "broadcom/device/binning/screen_space.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// From the viewport's centre. The hardware's size is not published; this is twice the largest frame.
constexpr double guard_band_pixels = 8192;

// 4.2 has no Z clipping mode. Its planes are given in window depth, which is how it serves both Vulkan and OpenGL.
void set_planes_from_depths(const Draw& draw, runtime::ClipVolume& volume) {
    const float scale = draw.viewport.z_scale, offset = draw.viewport.z_offset;
    if (scale == 0)
        return;
    const auto plane_at = [&](float depth, double usual) {
        // The driver rounded the depth to a float, which must not move the plane.
        return float(offset + usual * scale) == depth ? usual : (double{depth} - offset) / scale;
    };
    const cle::ClipperZMinMaxClippingPlanes& planes = draw.state.z_planes;
    volume.near = plane_at(scale > 0 ? planes.minimum_zw : planes.maximum_zw, -1);
    volume.far = plane_at(scale > 0 ? planes.maximum_zw : planes.minimum_zw, 1);
}

runtime::ClipVolume clip_volume_of(const Model& model, const Draw& draw) {
    runtime::ClipVolume volume;
    for (unsigned axis = 0; axis < 2; ++axis)
        volume.guard_band[axis] = guard_band_pixels / std::fmax(std::fabs(draw.viewport.half_size[axis]), 1.0 / 256);
    if (model.version == 42) {
        set_planes_from_depths(draw, volume);
    } else {
        volume.clips_near = volume.clips_far = draw.state.config.z_clipping_mode != cle::ZClipMode::None;
        volume.near = draw.state.config.z_clipping_mode == cle::ZClipMode::ZeroToOne ? 0 : -1;
    }
    return volume;
}

class BatchClipper {
public:
    BatchClipper(const Model& model, const TileGrid& grid, const Draw& draw, const ShadedBatch& shaded)
        : grid_(grid), draw_(draw), config_(draw.state.config), shaded_(shaded), screen_(model.core, draw.viewport),
          volume_(clip_volume_of(model, draw)), first_cut_(shaded.vertices.size()) {
        const cle::ClipWindow& window = draw.state.clip_window;
        const uint32_t left = window.clip_window_left_pixel_coordinate;
        const uint32_t bottom = window.clip_window_bottom_pixel_coordinate;
        first_pixel_ = {int32_t(left), int32_t(bottom)};
        last_pixel_ = {int32_t(std::min(left + window.clip_window_width_in_pixels, grid.width)) - 1,
                       int32_t(std::min(bottom + window.clip_window_height_in_pixels, grid.height)) - 1};
    }

    ClippedBatch run() {
        positions_.resize(first_cut_);
        outcodes_.resize(first_cut_);
        for (uint32_t vertex = 0; vertex < first_cut_; ++vertex) {
            positions_[vertex] = screen_.from_shader(shaded_.vertices[vertex] + binning_row::ScreenX);
            outcodes_[vertex] = volume_.outcode(clip_position(vertex));
        }
        out_.primitives.reserve(shaded_.primitives.size());
        out_.boxes.reserve(shaded_.primitives.size());
        for (const runtime::Primitive& primitive : shaded_.primitives) {
            const std::array<uint32_t, 6>& v = primitive.vertices;
            const ScreenPrimitive shared{.provoking = v[primitive.provoking], .id = primitive.id};
            if (primitive.count == 1)
                add_point(shared, v[0]);
            else if (primitive.count == 2)
                add_line(shared, v[0], v[1]);
            else
                add_triangle(shared, {v[0], v[1], v[2]});
        }
        return std::move(out_);
    }

private:
    using Corners = std::array<uint32_t, 3>;

    runtime::ClipPosition clip_position(uint32_t vertex) const {
        const uint32_t* rows = shaded_.vertices[vertex] + binning_row::ClipX;
        return {as_float(rows[0]), as_float(rows[1]), as_float(rows[2]), as_float(rows[3])};
    }

    void add_point(ScreenPrimitive point, uint32_t vertex) {
        if (outcodes_[vertex] != 0)
            return;
        const bool has_own_size = draw_.pipeline->record.point_size_in_shaded_vertex_data;
        point.size =
            usable_size(has_own_size ? as_float(shaded_.vertices[vertex][binning_row::Count]) : draw_.state.point_size);
        point.count = 1;
        bin(point, {vertex, vertex, vertex});
    }

    void add_line(ScreenPrimitive line, uint32_t from, uint32_t to) {
        line.size = usable_size(draw_.state.line_width);
        line.count = 2;
        if ((outcodes_[from] | outcodes_[to]) == 0)
            bin(line, {from, to, to});
        else if (const std::vector<uint32_t>& ends = clip({from, to, to}, 2); !ends.empty())
            bin(line, {ends[0], ends[1], ends[1]});
    }

    void add_triangle(ScreenPrimitive triangle, const Corners& v) {
        if ((outcodes_[v[0]] & outcodes_[v[1]] & outcodes_[v[2]]) != 0)
            return;
        const bool is_inside = (outcodes_[v[0]] | outcodes_[v[1]] | outcodes_[v[2]]) == 0;
        const double area = is_inside ? double(area_of(v)) : unclipped_orientation(v);
        triangle.front_facing = faces_front(config_, area > 0);
        if (is_culled(config_, triangle.front_facing))
            return;
        if (config_.direct3d_wireframe_triangles_mode)
            return add_outline(triangle, v);
        triangle.count = 3;
        if (is_inside) {
            if (area != 0)
                bin(triangle, v);
            return;
        }
        const std::vector<uint32_t>& polygon = clip(v, 3);
        for (size_t i = 2; i < polygon.size(); ++i)
            // Snapping can turn a sliver over, and then it would cover its neighbour's pixels again.
            if (const Corners fan{polygon[0], polygon[i - 1], polygon[i]}; double(area_of(fan)) * area > 0)
                bin(triangle, fan);
    }

    // The polygon modes: a triangle's edges, or its corners.
    void add_outline(ScreenPrimitive part, const Corners& v) {
        part.from_triangle = true;
        part.z_slope = steepest_z_slope(v);
        for (unsigned i = 0; i < 3; ++i) {
            if (config_.direct3d_point_fill_mode)
                add_point(part, v[i]);
            else
                add_line(part, v[i], v[(i + 1) % 3]);
        }
    }

    int64_t area_of(const Corners& v) const {
        return signed_area(positions_[v[0]], positions_[v[1]], positions_[v[2]]);
    }

    // Of the matrix that has these three coordinates of each corner.
    double determinant(const Corners& v, unsigned i, unsigned j, unsigned k) const {
        const runtime::ClipPosition a = clip_position(v[0]), b = clip_position(v[1]), c = clip_position(v[2]);
        return a[i] * (b[j] * c[k] - b[k] * c[j]) - a[j] * (b[i] * c[k] - b[k] * c[i]) +
               a[k] * (b[i] * c[j] - b[j] * c[i]);
    }

    // Has the sign of the visible part's area, even when a corner lies behind the eye.
    double unclipped_orientation(const Corners& v) const {
        return determinant(v, 0, 1, 3) * draw_.viewport.half_size[0] * draw_.viewport.half_size[1];
    }

    // Cramer's rule on z = a x + b y + c w.
    float steepest_z_slope(const Corners& v) const {
        const ViewportState& viewport = draw_.viewport;
        const double scale = viewport.z_scale / determinant(v, 0, 1, 3);
        const double slope = std::fmax(std::fabs(determinant(v, 2, 1, 3) * scale / viewport.half_size[0]),
                                       std::fabs(determinant(v, 0, 2, 3) * scale / viewport.half_size[1]));
        return std::isfinite(slope) ? float(slope) : 0;
    }

    // The vertices of what is left, which last until the next call.
    const std::vector<uint32_t>& clip(const Corners& v, unsigned count) {
        const std::array<runtime::ClipPosition, 3> from{clip_position(v[0]), clip_position(v[1]), clip_position(v[2])};
        const runtime::ClipPolygon polygon = volume_.clip(std::span(from).first(count));
        clipped_.clear();
        for (const runtime::ClipCorner& corner : polygon.view()) {
            if (corner.vertex != runtime::ClipCorner::made_by_cut) {
                clipped_.push_back(v[corner.vertex]);
                continue;
            }
            CutVertex cut{screen_.from_clip(corner.position), v, corner.weights};
            for (unsigned i = 0; i < 3; ++i)
                cut.linear_weights[i] = corner.weights[i] * from[i][3] / corner.position[3];
            clipped_.push_back(positions_.size());
            positions_.push_back(cut.position);
            out_.cuts.push_back(cut);
        }
        return clipped_;
    }

    // The first and last pixel of the clip window that a primitive may cover.
    std::array<int32_t, 2> pixel_range(unsigned axis, const ScreenPrimitive& primitive, int32_t a, int32_t b,
                                       int32_t c) const {
        // A triangle must reach a pixel's centre, unless it is multisampled. The others are wider than their vertices.
        int32_t margin = config_.rasterizer_oversample_mode != 0 ? screen_subpixels / 2 : 0;
        if (primitive.count < 3)
            margin = int32_t((primitive.size / 2 + 1.5F) * screen_subpixels);
        constexpr int32_t centre = screen_subpixels / 2, shift = std::countr_zero(unsigned{screen_subpixels});
        return {std::max((std::min({a, b, c}) - margin + centre - 1) >> shift, first_pixel_[axis]),
                std::min((std::max({a, b, c}) + margin - centre) >> shift, last_pixel_[axis])};
    }

    void bin(ScreenPrimitive primitive, const Corners& v) {
        const ScreenVertex &a = positions_[v[0]], &b = positions_[v[1]], &c = positions_[v[2]];
        const auto [left, right] = pixel_range(0, primitive, a.x, b.x, c.x);
        const auto [top, bottom] = pixel_range(1, primitive, a.y, b.y, c.y);
        if (left > right || top > bottom)
            return;
        const uint16_t layer = shaded_.layers.empty() ? 0 : shaded_.layers[primitive.provoking];
        if (layer >= grid_.layers)
            fail(ErrorKind::Fault, "a primitive goes to layer {}, but the frame has tile lists for only {}", layer,
                 grid_.layers);
        const int column_shift = std::countr_zero(grid_.tile_width), row_shift = std::countr_zero(grid_.tile_height);
        primitive.vertices = v;
        out_.primitives.push_back(primitive);
        out_.boxes.push_back({uint16_t(left >> column_shift), uint16_t(right >> column_shift),
                              uint16_t(top >> row_shift), uint16_t(bottom >> row_shift), layer});
    }

    const TileGrid& grid_;
    const Draw& draw_;
    const cle::CfgBits& config_;
    const ShadedBatch& shaded_;
    ScreenSpace screen_;
    runtime::ClipVolume volume_;
    uint32_t first_cut_;
    std::array<int32_t, 2> first_pixel_{}, last_pixel_{};
    // Of the shaded vertices, then of the cuts.
    std::vector<ScreenVertex> positions_;
    std::vector<uint8_t> outcodes_;
    std::vector<uint32_t> clipped_;
    ClippedBatch out_;
};

} // namespace

ClippedBatch clip_batch(const Model& model, const TileGrid& grid, const Draw& draw, const ShadedBatch& shaded) {
    // This is how the drivers discard: it drops points and lines too.
    if (is_culled(draw.state.config, true) && is_culled(draw.state.config, false))
        return {};
    return BatchClipper(model, grid, draw, shaded).run();
}

} // namespace tepui::v3d_device
