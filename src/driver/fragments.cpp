#include "driver/fragments.h"

namespace tepui::driver {

using runtime::PixelPlace;

uint64_t Fragments::covered() const {
    uint64_t mask = 0;
    for (size_t q = 0; q < quads.size(); ++q)
        mask |= uint64_t{runtime::covered_lanes(quads[q].coverage)} << 4 * q;
    return mask;
}

// Samples that have failed an early test stay in the mask, unless the shader asks otherwise.
uint32_t Fragments::sample_mask_in(unsigned lane) const {
    const runtime::FragmentQuad& quad = quads[lane / 4];
    const unsigned left = runtime::covered_samples(quad.coverage, lane % 4);
    const bool shows_tests =
        launch_.shades_samples() || launch_.stage(Stage::Fragment).interface->fragment.post_depth_coverage;
    const unsigned covered = runtime::covered_samples(quad.covered, lane % 4) & launch_.draw->sample_mask;
    if (pattern.count == 1)
        return left != 0 ? 1 : 0;
    return left == 0 || shows_tests ? left : covered;
}

PixelPlace Fragments::effective(PixelPlace place) const {
    if (launch_.shades_samples())
        return place == PixelPlace::Centroid ? PixelPlace::Sample : place;
    return place == PixelPlace::Sample ? PixelPlace::Centre : place;
}

runtime::WindowPoint Fragments::place_in_pixel(unsigned lane, PixelPlace place) const {
    const runtime::QuadPlaces at = places(quads[lane / 4], effective(place));
    return {at.x[lane % 4] - x(lane), at.y[lane % 4] - y(lane)};
}

runtime::Barycentric Fragments::weights(unsigned lane, const runtime::WindowPoint& in_pixel, bool perspective) const {
    const runtime::PrimitivePlanes& planes = primitive().planes;
    const double column = x(lane) + in_pixel[0], row = y(lane) + in_pixel[1];
    const double i = planes.weights[0].at(column, row), j = planes.weights[1].at(column, row);
    if (!perspective)
        return {float(i * planes.w[0]), float(j * planes.w[1])};
    const double w = 1 / planes.inverse_w.at(column, row);
    return {float(i * w), float(j * w)};
}

std::span<const uint32_t> Fragments::varyings(unsigned vertex) const {
    return primitive().varyings[primitive().corners == 1 ? primitive().vertex_of_point() : vertex];
}

float Fragments::interpolate(uint32_t word, runtime::Barycentric at) const {
    const uint32_t v0 = varyings(0)[word], v1 = varyings(1)[word], v2 = varyings(2)[word];
    const float base = as_float(v0);
    return v0 == v1 && v0 == v2 ? base : base + at.i * (as_float(v1) - base) + at.j * (as_float(v2) - base);
}

std::array<float, 4> Fragments::frag_coord(unsigned lane) const {
    const FragmentInfo& info = launch_.stage(Stage::Fragment).interface->fragment;
    const runtime::WindowPoint place = place_in_pixel(lane, PixelPlace::Sample);
    const double column = x(lane) + place[0], row = y(lane) + place[1], shift = info.pixel_center_integer ? 0.5 : 0;
    const runtime::PrimitivePlanes& planes = primitive().planes;
    return {float(column - shift), float((info.origin_upper_left ? launch_.framebuffer_height - row : row) - shift),
            float(planes.z.at(column, row) + primitive().depth_offset), float(planes.inverse_w.at(column, row))};
}

std::array<float, 2> Fragments::point_coord(unsigned lane) const {
    const std::array<runtime::Plane, 2>& planes = primitive().planes.coordinates;
    const double column = x(lane) + 0.5, row = y(lane) + 0.5;
    return {float(planes[0].at(column, row)), float(planes[1].at(column, row))};
}

runtime::Texel Fragments::stored_color(unsigned lane, unsigned target, unsigned sample) const {
    if (target >= runtime::max_color_targets || !launch_.draw->colors[target])
        return {};
    const runtime::Attachment& attachment = launch_.draw->colors[target]->attachment;
    runtime::Texture texture = attachment.texture;
    texture.base_level = texture.max_level = attachment.level;
    const auto layer = int32_t(attachment.first_layer + std::min(primitive().layer, attachment.layers - 1));
    const bool is_3d = texture.dimension == runtime::Dimension::D3;
    return runtime::fetch(launch_.memory, texture,
                          {.coord = {int32_t(x(lane)), int32_t(y(lane)), is_3d ? layer : 0},
                           .layer = is_3d ? 0 : layer,
                           .sample = int32_t(sample)});
}

} // namespace tepui::driver
