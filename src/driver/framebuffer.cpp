#include "driver/framebuffer.h"

#include "driver/raster_state.h"
#include "runtime/draw/attachment_access.h"
#include "runtime/draw/renderer.h"
#include "util/error.h"

namespace tepui::driver {

namespace {

runtime::Texture attachment_texture(runtime::Format format, uint32_t width, uint32_t height, unsigned samples,
                                    uint32_t layers) {
    return {.format = format,
            .is_array = layers > 1,
            .size = {width, height, 1},
            .layers = layers,
            .samples = uint8_t(samples)};
}

} // namespace

unsigned Framebuffer::samples() const {
    return !colors.empty() ? colors[0].texture.samples
           : depth         ? depth->texture.samples
           : stencil       ? stencil->texture.samples
                           : 1;
}

void Surface::clear(const runtime::Texel& value) const {
    uint8_t encoded[sizeof(runtime::Texel)];
    format.encode(value, encoded);
    runtime::fill_with_copies({bytes, texel(0, height)}, {encoded, format.bytes()});
}

Attachment allocate_attachment(runtime::Memory& memory, runtime::Format format, uint32_t width, uint32_t height,
                               unsigned samples, uint32_t layers) {
    runtime::Texture texture = attachment_texture(format, width, height, samples, layers);
    texture.address = memory.allocate("an attachment", texture.total_bytes()).address();
    return {.texture = texture, .layers = layers};
}

Attachment borrow_attachment(runtime::Memory& memory, const Surface& surface) {
    runtime::Texture texture = attachment_texture(surface.format, surface.width, surface.height, surface.samples, 1);
    texture.address = memory.allocate_borrowed("an attachment", {surface.bytes, texture.total_bytes()}).address();
    return {texture};
}

Surface surface_of(runtime::Memory& memory, const Attachment& attachment, uint32_t layer) {
    const runtime::Texture& texture = attachment.texture;
    const std::array<uint32_t, 3> size = texture.level_size(attachment.level);
    return {texture.format, size[0], size[1], runtime::packed_layer(memory, attachment, layer).data(), texture.samples};
}

void clear(runtime::Memory& memory, const Attachment& attachment, const runtime::Texel& value) {
    for (uint32_t layer = 0; layer < attachment.layers; ++layer)
        surface_of(memory, attachment, layer).clear(value);
}

// As on the Radeon, it is a draw that shades nothing.
void resolve(runtime::Memory& memory, const Attachment& from, const Attachment& to) {
    if (to.texture.samples != 1 || from.texture.format.is_integer() != to.texture.format.is_integer())
        fail(ErrorKind::InvalidInput,
             "a resolve needs a target with one sample, and integers on both sides or neither");
    const std::array<uint32_t, 3> a = from.texture.level_size(from.level), b = to.texture.level_size(to.level);
    runtime::DrawState state{.samples = from.texture.samples, .colors = {runtime::ColorTarget{from}}};
    state.resolve_target = to;
    state.setup.viewports = {
        confined_viewport(runtime::Viewport::covering(std::min(a[0], b[0]), std::min(a[1], b[1])))};
    runtime::Geometry triangle{.primitives = {{3, {0, 1, 2}}}};
    triangle.vertices.resize(3);
    for (unsigned v = 0; v < 3; ++v)
        triangle.vertices[v].position = {v == 1 ? 3.0F : -1.0F, v == 2 ? 3.0F : -1.0F, 0, 1};
    runtime::WorkerPool pool(1);
    runtime::Renderer(memory, pool).draw(state, {&triangle, 1}, nullptr);
}

} // namespace tepui::driver
