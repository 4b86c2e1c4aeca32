#include "driver/image_shape.h"

#include "runtime/texel_access.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::driver {

runtime::Texture shape_texture(ImageDim dim, bool arrayed, runtime::Format format,
                               const std::array<uint32_t, 3>& size) {
    using runtime::Dimension;
    constexpr Dimension dimensions[] = {Dimension::D1,   Dimension::D2, Dimension::D3,
                                        Dimension::Cube, Dimension::D2, Dimension::Buffer};
    const uint32_t longest = dim == ImageDim::Buffer ? 1U << 27 : max_image_side;
    for (const uint32_t side : size)
        if (side == 0 || side > longest)
            fail(ErrorKind::Limit, "an image's sizes must be from 1 to {}", longest);
    runtime::Texture texture{.format = format, .dimension = dimensions[unsigned(dim)], .is_array = arrayed};
    const unsigned axes = runtime::axis_count(texture.dimension);
    std::copy_n(size.begin(), axes, texture.size.begin());
    if (arrayed && axes < size.size())
        texture.layers = size[axes];
    if (dim == ImageDim::Cube) {
        texture.size[1] = texture.size[0];
        texture.layers = align_up(texture.layers, 6);
    }
    return texture;
}

} // namespace tepui::driver
