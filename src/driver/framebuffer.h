// The images that a draw writes. They lie packed in simulated memory, as textures do, and row 0 is the bottom one.
#pragma once

#include <optional>
#include <vector>

#include "runtime/draw/state.h"

namespace tepui::driver {

using runtime::Attachment;

inline constexpr runtime::Format depth_format{runtime::Layout::R32, runtime::Numeric::Float};
inline constexpr runtime::Format stencil_format{runtime::Layout::R8, runtime::Numeric::Uint};

// All attachments have the same number of samples: 1, 2, 4 or 8.
struct Framebuffer {
    uint32_t width = 0; // no attachment is smaller
    uint32_t height = 0;
    std::vector<Attachment> colors;
    std::optional<Attachment> depth, stencil; // a test whose attachment is missing passes

    unsigned samples() const;
};

// The host's view of one layer of an attachment.
struct Surface {
    runtime::Format format;
    uint32_t width = 0;
    uint32_t height = 0;
    uint8_t* bytes = nullptr;
    uint32_t samples = 1;

    // The pixel's first sample, which the others follow.
    uint8_t* texel(uint32_t x, uint32_t y) const { return bytes + (size_t{y} * width + x) * samples * format.bytes(); }
    void clear(const runtime::Texel& value) const;
};

// A new image of zeros, which lasts as long as the memory.
Attachment allocate_attachment(runtime::Memory& memory, runtime::Format format, uint32_t width, uint32_t height,
                               unsigned samples = 1, uint32_t layers = 1);
// The same on the surface's own bytes.
Attachment borrow_attachment(runtime::Memory& memory, const Surface& surface);

// `layer` counts from the attachment's first.
Surface surface_of(runtime::Memory& memory, const Attachment& attachment, uint32_t layer = 0);
// Every sample of every layer.
void clear(runtime::Memory& memory, const Attachment& attachment, const runtime::Texel& value);
// Gives each pixel that both first layers have the mean of its samples in `from`, or sample 0 if they are integers.
void resolve(runtime::Memory& memory, const Attachment& from, const Attachment& to);

} // namespace tepui::driver
