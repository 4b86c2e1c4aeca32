// A pixmap that Mesa takes to be the same memory as one of its buffers. An X server cannot share the simulated GPU's
// memory, so it gets an ordinary pixmap, and the pixels are copied whenever one side is about to look.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <xcb/xcb.h>

#include "mesa/shim/descriptor.h"

namespace tepui::shim {

struct PixmapLayout {
    uint16_t width = 0, height = 0;
    uint8_t depth = 0, bits_per_pixel = 0;
    uint32_t stride = 0; // in bytes

    bool operator==(const PixmapLayout&) const = default;
};

// How the server lays out an image of this size and depth. The stride is 0 if it has no such depth.
PixmapLayout server_layout(xcb_connection_t* connection, uint16_t width, uint16_t height, uint8_t depth);

class SharedPixmap {
public:
    // Refuses a buffer that is too small for the layout, or has other pixels than the server's.
    SharedPixmap(xcb_connection_t* connection, xcb_pixmap_t id, const PixmapLayout& layout, Descriptor dma_buffer);
    SharedPixmap(const SharedPixmap&) = delete;
    ~SharedPixmap();

    const PixmapLayout& layout() const { return layout_; }
    int dma_buffer() const { return dma_buffer_.get(); }

    // Each copies the rows that its side has changed since the last copy, so it keeps what the other side has drawn.
    enum class Rows : uint8_t { Changed, All };
    void send_to_server(Rows which = Rows::Changed);
    // Returns false if the server no longer has the pixmap.
    bool fetch_from_server();
    // For when the pixmap or its connection goes. Waits for another thread's copy.
    void detach();

private:
    xcb_connection_t* connection_;
    xcb_pixmap_t id_;
    PixmapLayout layout_;
    Descriptor dma_buffer_;
    uint32_t server_stride_;
    std::span<uint8_t> buffer_;
    std::mutex mutex_;
    // What both sides held after the last copy, in the server's layout.
    std::vector<uint8_t> agreed_;
};

} // namespace tepui::shim
