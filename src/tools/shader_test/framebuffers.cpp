// Only the window has a depth buffer, and nothing has a stencil buffer, since no command can attach one.
#include "tools/shader_test/framebuffers.h"

#include <cmath>

#include "util/bits.h"

namespace tepui::shader_test {

namespace {

// The colour at a place in texels, with the edges clamped.
runtime::Texel filtered_texel(const driver::Surface& surface, float x, float y) {
    const float left = std::floor(x - 0.5F), bottom = std::floor(y - 0.5F);
    const float across = x - 0.5F - left, up = y - 0.5F - bottom;
    std::array<float, 4> sum{};
    for (unsigned corner = 0; corner < 4; ++corner) {
        const bool right = corner % 2 == 1, top = corner >= 2;
        const runtime::Texel texel =
            surface.format.decode(surface.texel(std::clamp(int(left) + int(right), 0, int(surface.width) - 1),
                                                std::clamp(int(bottom) + int(top), 0, int(surface.height) - 1)));
        for (unsigned c = 0; c < 4; ++c)
            sum[c] += as_float(texel[c]) * (right ? across : 1 - across) * (top ? up : 1 - up);
    }
    return std::bit_cast<runtime::Texel>(sum);
}

// Stretches all of one surface over all of another.
void copy_pixels(const driver::Surface& from, const driver::Surface& to, bool linear) {
    const bool filters = linear && (from.width != to.width || from.height != to.height);
    for (uint32_t y = 0; y < to.height; ++y)
        for (uint32_t x = 0; x < to.width; ++x) {
            const float u = (float(x) + 0.5F) / float(to.width) * float(from.width);
            const float v = (float(y) + 0.5F) / float(to.height) * float(from.height);
            const runtime::Texel texel =
                filters ? filtered_texel(from, u, v) : from.format.decode(from.texel(uint32_t(u), uint32_t(v)));
            for (size_t sample = 0; sample < to.samples; ++sample)
                to.format.encode(texel, to.texel(x, y) + sample * to.format.bytes());
        }
}

} // namespace

Framebuffers::Framebuffers(const File& file, runtime::Memory& memory, const Textures& textures)
    : memory_(memory),
      textures_(textures), window_{file.width,
                                   file.height,
                                   {driver::allocate_attachment(memory, {}, file.width, file.height)}} {}

void Framebuffers::add_depth_buffer() {
    if (window_.depth)
        return;
    window_.depth = driver::allocate_attachment(memory_, driver::depth_format, window_.width, window_.height);
    driver::clear(memory_, *window_.depth, {as_bits(1)});
}

// As in OpenGL, it may get more samples than were asked for. Every target has four, but not every one has two.
driver::Attachment Framebuffers::make_renderbuffer(const Command& command) {
    const uint32_t width = command.whole(0), height = command.whole(1), samples = command.whole(2);
    if (samples > max_samples)
        fail(ErrorKind::Unsupported, "framebuffers with over {} samples are not supported", max_samples);
    if (std::min(width, height) == 0 || std::max(width, height) > max_window_side)
        fail(ErrorKind::Limit, "a renderbuffer's sizes must be from 1 to {}", max_window_side);
    return driver::allocate_attachment(memory_, parse_internal_format(command.words[0]), width, height,
                                       samples == 0 ? 1 : std::bit_ceil(std::max(samples, 4U)));
}

std::optional<driver::Framebuffer> Framebuffers::make_framebuffer(const Command& command) {
    driver::Framebuffer made{UINT32_MAX, UINT32_MAX};
    switch (command.verb) {
    case Verb::FbSlice:
        made.colors = {textures_.attachment(command.whole(0), command.whole(1), command.whole(2))};
        break;
    case Verb::FbLayered: made.colors = {textures_.attachment(command.whole(0), 0, std::nullopt)}; break;
    case Verb::FbMultisampled: made.colors = {make_renderbuffer(command)}; break;
    case Verb::FbTextures:
        if (command.numbers.size() > runtime::max_color_targets)
            fail(ErrorKind::Limit, "a framebuffer has at most {} colour targets", runtime::max_color_targets);
        for (size_t i = 0; i < command.numbers.size(); ++i)
            made.colors.push_back(textures_.attachment(command.whole(i), 0, 0));
        break;
    default: return std::nullopt;
    }
    for (const driver::Attachment& color : made.colors) {
        if (color.texture.samples != made.colors[0].texture.samples)
            fail(ErrorKind::InvalidInput, "the textures differ in their numbers of samples");
        made.width = std::min(made.width, color.texture.level_size(color.level)[0]);
        made.height = std::min(made.height, color.texture.level_size(color.level)[1]);
    }
    return made;
}

// As in piglit, only what has been given a clear value.
void Framebuffers::clear() {
    const driver::Framebuffer& framebuffer = for_drawing();
    for (const driver::Attachment& color : framebuffer.colors)
        if (clear_color_)
            driver::clear(memory_, color, *clear_color_);
    if (clear_depth_ && framebuffer.depth)
        driver::clear(memory_, *framebuffer.depth, {as_bits(*clear_depth_)});
}

driver::Surface Framebuffers::resolved_colors() {
    const driver::Attachment& colors = for_reading().colors[0];
    const driver::Surface surface = driver::surface_of(memory_, colors);
    if (surface.samples == 1)
        return surface;
    const driver::Attachment mean = driver::allocate_attachment(memory_, surface.format, surface.width, surface.height);
    driver::resolve(memory_, colors, mean);
    return driver::surface_of(memory_, mean);
}

// OpenGL ignores a buffer that one side lacks, which leaves only colour.
void Framebuffers::blit(const Command& command) {
    const bool is_color = find_choice(command.words[0], {"color", "depth", "stencil"}, "buffer") == 0;
    const bool linear = find_choice(command.words[1], {"nearest", "linear"}, "filter") == 1;
    if (!is_color)
        return;
    const driver::Surface from = resolved_colors();
    for (const driver::Attachment& color : for_drawing().colors) {
        const driver::Surface to = driver::surface_of(memory_, color);
        if (from.format.is_integer() != to.format.is_integer() || (from.format.is_integer() && linear))
            fail(ErrorKind::InvalidInput, "integers are only blitted to integers, and with the filter 'nearest'");
        copy_pixels(from, to, linear);
    }
}

bool Framebuffers::run(const Command& command) {
    switch (command.verb) {
    case Verb::ClearColor: clear_color_ = command.floats(0); return true;
    case Verb::ClearDepth:
        clear_depth_ = std::clamp(float(command.numbers[0]), 0.0F, 1.0F);
        add_depth_buffer();
        return true;
    case Verb::Clear: clear(); return true;
    case Verb::Blit: blit(command); return true;
    default: break;
    }
    if (!command.has(form::draw | form::read))
        return false;
    const std::optional<driver::Framebuffer> framebuffer = make_framebuffer(command);
    if (command.has(form::draw))
        draw_ = framebuffer;
    if (command.has(form::read))
        read_ = framebuffer;
    return true;
}

driver::Surface Framebuffers::probed(const Command& command) {
    const driver::Framebuffer& framebuffer = for_reading();
    if (framebuffer.samples() != 1)
        fail(ErrorKind::InvalidInput, "a multisampled framebuffer cannot be probed; blit it to another first");
    if (command.verb != Verb::ProbeDepth)
        return driver::surface_of(memory_, framebuffer.colors[0]);
    add_depth_buffer();
    if (!framebuffer.depth)
        fail(ErrorKind::InvalidInput, "the framebuffer has no depth buffer");
    return driver::surface_of(memory_, *framebuffer.depth);
}

void Framebuffers::capture(RunResult& result) {
    const driver::Surface surface = resolved_colors();
    result.width = surface.width;
    result.height = surface.height;
    result.rgba8.resize(size_t{4} * result.width * result.height);
    const runtime::Numeric numeric = surface.format.is_integer() ? surface.format.numeric : runtime::Numeric::Unorm;
    copy_pixels(surface, {{runtime::Layout::RGBA8, numeric}, result.width, result.height, result.rgba8.data()}, false);
}

} // namespace tepui::shader_test
