#include "mesa/shim/x11/shared_pixmap.h"

#include <cstdlib>
#include <cstring>

#include <sys/mman.h>

#include "mesa/shim/request.h"
#include "mesa/shim/x11/libraries.h"

namespace tepui::shim {

PixmapLayout server_layout(xcb_connection_t* connection, uint16_t width, uint16_t height, uint8_t depth) {
    const xcb_setup_t* setup = TEPUI_X11(libxcb, xcb_get_setup)(connection);
    for (const xcb_format_t& format :
         std::span(TEPUI_X11(libxcb, xcb_setup_pixmap_formats)(setup), setup->pixmap_formats_len)) {
        if (format.depth != depth)
            continue;
        const uint32_t units = (width * format.bits_per_pixel + format.scanline_pad - 1U) / format.scanline_pad;
        return {width, height, depth, format.bits_per_pixel, units * format.scanline_pad / 8};
    }
    return {};
}

SharedPixmap::SharedPixmap(xcb_connection_t* connection, xcb_pixmap_t id, const PixmapLayout& layout,
                           Descriptor dma_buffer)
    : connection_(connection), id_(id), layout_(layout), dma_buffer_(std::move(dma_buffer)) {
    const PixmapLayout server = server_layout(connection, layout.width, layout.height, layout.depth);
    const size_t size = size_t{layout.stride} * layout.height;
    if (server.stride == 0 || server.bits_per_pixel != layout.bits_per_pixel ||
        layout.stride * 8 < uint32_t{layout.width} * layout.bits_per_pixel ||
        expect_file(dma_buffer_.get(), FileKind::DmaBuffer, "dma-buf").size < size)
        refuse(EINVAL, "the X server cannot show a buffer of depth {} with {} bits to a pixel", layout.depth,
               layout.bits_per_pixel);
    server_stride_ = server.stride;
    agreed_.resize(size_t{server_stride_} * layout.height);
    buffer_ = {static_cast<uint8_t*>(map_file(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, dma_buffer_.get(), 0)),
               size};
}

SharedPixmap::~SharedPixmap() {
    munmap(buffer_.data(), buffer_.size());
}

void SharedPixmap::send_to_server(Rows which) {
    const std::lock_guard lock(mutex_);
    const size_t row_bytes = std::min(server_stride_, layout_.stride);
    size_t first = layout_.height, end = 0;
    for (size_t row = 0; row < layout_.height; ++row) {
        if (which == Rows::Changed &&
            std::memcmp(&agreed_[row * server_stride_], &buffer_[row * layout_.stride], row_bytes) == 0)
            continue;
        std::memcpy(&agreed_[row * server_stride_], &buffer_[row * layout_.stride], row_bytes);
        first = std::min(first, row);
        end = row + 1;
    }
    if (connection_ == nullptr || end == 0)
        return;

    // The program may have freed the pixmap through Xlib, unseen. The errors must not reach its handler.
    const auto ignore_error = [this](xcb_void_cookie_t cookie) {
        TEPUI_X11(libxcb, xcb_discard_reply)(connection_, cookie.sequence);
    };
    const xcb_gcontext_t context = TEPUI_X11(libxcb, xcb_generate_id)(connection_);
    ignore_error(TEPUI_X11(libxcb, xcb_create_gc_checked)(connection_, context, id_, 0, nullptr));
    const size_t max_request_bytes = size_t{TEPUI_X11(libxcb, xcb_get_maximum_request_length)(connection_)} * 4;
    const size_t max_rows = std::max<size_t>(1, max_request_bytes / 2 / server_stride_);
    for (size_t row = first; row < end; row += max_rows) {
        const size_t rows = std::min(max_rows, end - row);
        ignore_error(TEPUI_X11(libxcb, xcb_put_image_checked)(connection_, XCB_IMAGE_FORMAT_Z_PIXMAP, id_, context,
                                                              layout_.width, rows, 0, row, 0, layout_.depth,
                                                              rows * server_stride_, &agreed_[row * server_stride_]));
    }
    ignore_error(TEPUI_X11(libxcb, xcb_free_gc_checked)(connection_, context));
    TEPUI_X11(libxcb, xcb_flush)(connection_);
}

bool SharedPixmap::fetch_from_server() {
    const std::lock_guard lock(mutex_);
    if (connection_ == nullptr)
        return false;
    xcb_generic_error_t* error = nullptr;
    const xcb_get_image_cookie_t cookie = TEPUI_X11(libxcb, xcb_get_image)(connection_, XCB_IMAGE_FORMAT_Z_PIXMAP, id_,
                                                                           0, 0, layout_.width, layout_.height, ~0U);
    const std::unique_ptr<xcb_get_image_reply_t, decltype(&std::free)> image(
        TEPUI_X11(libxcb, xcb_get_image_reply)(connection_, cookie, &error), &std::free);
    std::free(error);
    if (!image || size_t{image->length} * 4 < agreed_.size())
        return false;

    const uint8_t* pixels = TEPUI_X11(libxcb, xcb_get_image_data)(image.get());
    const size_t row_bytes = std::min(server_stride_, layout_.stride);
    for (size_t row = 0; row < layout_.height; ++row, pixels += server_stride_) {
        if (std::memcmp(&agreed_[row * server_stride_], pixels, row_bytes) == 0)
            continue;
        std::memcpy(&agreed_[row * server_stride_], pixels, row_bytes);
        std::memcpy(&buffer_[row * layout_.stride], pixels, row_bytes);
    }
    return true;
}

void SharedPixmap::detach() {
    const std::lock_guard lock(mutex_);
    connection_ = nullptr;
}

} // namespace tepui::shim
