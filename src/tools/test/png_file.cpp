#include "tools/test/png_file.h"

#include <png.h>

#include "util/error.h"

namespace tepui::tools {

std::vector<uint8_t> encode_png(uint32_t width, uint32_t height, std::span<const uint8_t> rgba, RowOrder order) {
    png_image image{.version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGBA};
    TEPUI_CHECK(rgba.size() == PNG_IMAGE_SIZE(image));
    const auto stride = static_cast<png_int_32>(PNG_IMAGE_ROW_STRIDE(image));
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::vector<uint8_t> bytes(size);
    if (!png_image_write_to_memory(&image, bytes.data(), &size, 0, rgba.data(),
                                   order == RowOrder::TopDown ? stride : -stride, nullptr))
        fail(ErrorKind::InvalidInput, "cannot encode the picture: {}", image.message);
    bytes.resize(size);
    return bytes;
}

} // namespace tepui::tools
