// V3D's vertex shaders do the viewport transform themselves, but the shared rasteriser takes clip coordinates. This
// file turns the rendering variant's screen coordinates back into those. The binning variant writes both kinds, which
// gives a check on the transform and a fallback where the screen coordinates have overflowed.
#include <algorithm>
#include <cmath>

#include "driver/v3d/geometry.h"
#include "util/bits.h"

namespace tepui::driver {
namespace {

struct V3dScreenPosition {
    // From the viewport's centre.
    std::array<double, 2> subpixels;
    float z, inverse_w;

    // The integers saturate when w is near zero.
    bool is_representable() const {
        return std::abs(subpixels[0]) < 0x1p30 && std::abs(subpixels[1]) < 0x1p30 && std::isfinite(z) &&
               std::isnormal(inverse_w);
    }
};

std::array<double, 2> v3d_subpixel_position(const V3dVertices& vertices, uint32_t index) {
    const uint32_t* xy = vertices.vertex(index) + vertices.layout->screen_xy;
    return {double(int32_t(xy[0])), double(int32_t(xy[1]))};
}

std::array<float, 4> v3d_clip_position(const V3dVertices& binned, uint32_t index) {
    const uint32_t* clip = binned.vertex(index) + binned.layout->clip_position;
    return {as_float(clip[0]), as_float(clip[1]), as_float(clip[2]), as_float(clip[3])};
}

// The variants are optimised apart, so they may round differently: by a subpixel, and by a few float bits.
void check_binned_position(const runtime::Viewport& viewport, const V3dScreenPosition& screen,
                           const V3dVertices& binned, uint32_t index) {
    const auto check = [index](const char* what, double rendering, double binning, double slack) {
        if (std::abs(rendering - binning) > slack + 1e-4 * std::abs(rendering))
            fail(ErrorKind::Fault, "vertex {} has {} {:g} when rendering, but {:g} when binning", index, what,
                 rendering, binning);
    };
    const std::array<float, 4> clip = v3d_clip_position(binned, index);
    for (unsigned axis = 0; axis < 2; ++axis) {
        const char* what = axis == 0 ? "subpixel x" : "subpixel y";
        check(what, screen.subpixels[axis], v3d_subpixel_position(binned, index)[axis], 1);
        if (std::isfinite(clip[axis]))
            check(what, screen.subpixels[axis],
                  double{clip[axis]} / clip[3] * viewport.scale[axis] * binned.subpixels_per_pixel, 2);
    }
    check("depth", screen.z, double{clip[2]} / clip[3] * viewport.scale[2] + viewport.offset[2], 1e-5);
    check("1 / w", screen.inverse_w, 1.0 / clip[3], 0);
}

std::array<float, 4> v3d_position(const runtime::Viewport& viewport, const V3dVertices& rendered,
                                  const V3dVertices* binned, uint32_t index) {
    const uint32_t* depth = rendered.vertex(index) + rendered.layout->screen_z;
    const V3dScreenPosition screen{v3d_subpixel_position(rendered, index), as_float(depth[0]), as_float(depth[1])};
    if (binned && !screen.is_representable())
        return v3d_clip_position(*binned, index);
    if (binned)
        check_binned_position(viewport, screen, *binned, index);
    const auto window = [&](unsigned axis) {
        return float(screen.subpixels[axis] / rendered.subpixels_per_pixel + viewport.offset[axis]);
    };
    return viewport.to_clip({window(0), window(1), screen.z}, screen.inverse_w);
}

} // namespace

void to_shaded_vertices(const runtime::Viewport& viewport, const V3dVertices& rendered, const V3dVertices* binned,
                        runtime::ShadedVertices& out) {
    const v3d::VertexOutputs& layout = *rendered.layout;
    TEPUI_CHECK(layout.screen_xy != v3d::no_row && layout.screen_z != v3d::no_row);
    TEPUI_CHECK(!binned || (binned->layout->clip_position != v3d::no_row && binned->layout->screen_xy != v3d::no_row));
    if (binned && (binned->count != rendered.count || binned->strip_starts != rendered.strip_starts ||
                   binned->layers != rendered.layers))
        fail(ErrorKind::Fault, "the binning and rendering variants emit different primitives");
    out.reset(uint32_t(layout.varyings.size() + (binned ? binned->layout->varyings.size() : 0)));
    out.resize(rendered.count);
    for (uint32_t i = 0; i < rendered.count; ++i) {
        out[i].position = v3d_position(viewport, rendered, binned, i);
        if (layout.point_size != v3d::no_row) {
            out[i].point_size = as_float(rendered.vertex(i)[layout.point_size]);
            if (out[i].point_size < 1)
                fail(ErrorKind::Fault, "vertex {} has a point size of {:g}, which the shader must raise to 1", i,
                     out[i].point_size);
        }
        out[i].layer = rendered.layers.empty() ? 0 : rendered.layers[i];
        auto next = out.varyings(i).begin();
        for (const V3dVertices* pass : {&rendered, binned})
            if (pass != nullptr)
                next = std::copy_n(pass->vertex(i) + pass->layout->first_varying, pass->layout->varyings.size(), next);
    }
}

} // namespace tepui::driver
