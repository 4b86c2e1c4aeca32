// A fill encodes one texel and then doubles the filled part with each copy.
#include "runtime/framebuffer.h"

#include <algorithm>
#include <cstring>

namespace tepui::runtime {

void Surface::fill(uint32_t x, uint32_t y, size_t count, const uint8_t* encoded) const {
    if (count == 0)
        return;
    uint8_t* start = texel(x, y);
    const size_t total = count * format.bytes();
    std::memcpy(start, encoded, format.bytes());
    for (size_t done = format.bytes(); done < total; done *= 2)
        std::memcpy(start + done, start, std::min(done, total - done));
}

void Surface::clear(const Texel& color) const {
    uint8_t encoded[sizeof(Texel)];
    format.encode(color, encoded);
    fill(0, 0, size_t{width} * height, encoded);
}

} // namespace tepui::runtime
