// Makes piglit's standard textures with the texels and the initial parameters that piglit gives them, since its cases
// rely on both.
#include "driver/image_shape.h"
#include "tools/shader_test/textures.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

using runtime::Layout;
using runtime::Numeric;
using runtime::Wrap;

constexpr uint32_t float_one = as_bits(1);
constexpr runtime::Texel red_green_blue_white[] = {{float_one, 0, 0, float_one},
                                                   {0, float_one, 0, float_one},
                                                   {0, 0, float_one, float_one},
                                                   {float_one, float_one, float_one, float_one}};
constexpr runtime::Texel yellow_magenta_cyan_black[] = {{float_one, float_one, 0, float_one},
                                                        {float_one, 0, float_one, float_one},
                                                        {0, float_one, float_one, float_one},
                                                        {0, 0, 0, float_one}};
// OpenGL's, for the textures whose parameters piglit leaves alone.
constexpr runtime::Sampler initial_sampler{.mag_filter = runtime::Filter::Linear,
                                           .mip_filter = runtime::MipFilter::Linear};

} // namespace

// piglit turns on GL_TEXTURE_2D with most of its 2D textures.
void Textures::enable_for_fixed_function(uint32_t unit) {
    if (profile_ == Profile::Compatibility && unit < fixed_texture_units)
        fixed_function_units_ |= 1U << unit;
}

void Textures::paint(const Object& object, uint32_t level, const Pattern& pattern) {
    const std::array<uint32_t, 3> size = object.texture.level_size(level);
    for (uint32_t layer = 0; layer < object.texture.layers; ++layer)
        for (uint32_t z = 0; z < size[2]; ++z)
            for (uint32_t y = 0; y < size[1]; ++y)
                for (uint32_t x = 0; x < size[0]; ++x)
                    runtime::image_store(memory_, object.texture,
                                         {{int32_t(x), int32_t(y), int32_t(z)}, int32_t(layer), int32_t(level)},
                                         pattern(x, y, z + layer));
}

// rgbw, checkerboard and quads.
void Textures::make_quadrants(const Command& command) {
    const bool rgbw = command.verb == Verb::TextureRgbw;
    const uint32_t level = rgbw ? 0 : std::min(command.whole(1), 13U);
    const uint32_t width = command.whole(rgbw ? 1 : 2), height = command.whole(rgbw ? 2 : 3);
    const runtime::Format format = command.words.empty() ? runtime::Format{} : parse_internal_format(command.words[0]);
    const auto at_level_0 = [&](uint32_t side) { return std::min(side, driver::max_image_side + 1) << level; };
    Object& object = create(command.whole(0), {}, format, {at_level_0(width), at_level_0(height), 1}, level + 1);
    enable_for_fixed_function(command.whole(0));
    if (!rgbw && profile_ != Profile::Es) {
        object.sampler.wrap.fill(Wrap::ClampToBorder);
        object.sampler.border = red_green_blue_white[0];
    }
    paint(object, level, [&](uint32_t x, uint32_t y, uint32_t) {
        if (rgbw)
            return red_green_blue_white[(x >= width / 2 ? 1 : 0) + (y >= height / 2 ? 2 : 0)];
        const bool quads = command.verb == Verb::TextureQuads;
        const uint32_t column = x / std::max(quads ? command.whole(4) : width / 2, 1U) % 2;
        const uint32_t row = y / std::max(quads ? command.whole(5) : height / 2, 1U) % 2;
        return command.floats(quads ? 6 + 4 * (column + 2 * row) : 4 + 4 * (column ^ row));
    });
}

void Textures::make_stripes(const Command& command) {
    const Target target = parse_target(command.words[0]);
    std::array<uint32_t, 3> size = target.dim == ImageDim::D3 ? std::array{2U, 2U, 2U} : std::array{4U, 1U, 1U};
    for (size_t i = 1; i < command.numbers.size(); ++i)
        size[i - 1] = command.whole(i);
    paint(create(command.whole(0), target, {}, size), 0, [&](uint32_t x, uint32_t y, uint32_t layer) {
        if (target.arrayed)
            return red_green_blue_white[layer % 4];
        return (layer % 2 == 0 ? red_green_blue_white : yellow_magenta_cyan_black)[(x + 2 * y) % 4];
    });
}

void Textures::make_miptree(uint32_t unit) {
    Object& object = create(unit, {}, {}, {8, 8, 1}, 4);
    object.sampler.mip_filter = runtime::MipFilter::Nearest;
    enable_for_fixed_function(unit);
    for (uint32_t level = 0; level < 4; ++level)
        paint(object, level, [&](uint32_t, uint32_t, uint32_t) { return red_green_blue_white[level]; });
}

// Depth rises from 0 to 1 along x.
void Textures::make_shadow(const Command& command) {
    if (!to_lower(command.words[0]).starts_with("shadow"))
        fail(ErrorKind::InvalidInput, "unknown texture '{}', or wrong arguments", command.words[0]);
    std::array<uint32_t, 3> size{1, 1, 1};
    for (size_t i = 1; i < command.numbers.size(); ++i)
        size[i - 1] = command.whole(i);
    Object& object = create(command.whole(0), parse_target(command.words[0].substr(6)), {Layout::R24X8}, size);
    object.is_depth = true;
    if (same_letters(command.words[0], "shadow2D"))
        enable_for_fixed_function(command.whole(0));
    object.sampler.compare = runtime::Compare::Greater;
    paint(object, 0,
          [&](uint32_t x, uint32_t, uint32_t) { return runtime::Texel{as_bits(float(x) / float(size[0] - 1))}; });
}

// The position and the two numbers are folded into the channels that the format has.
void Textures::make_integers(const Command& command) {
    const runtime::Format format = parse_internal_format(command.words[0]);
    const uint32_t b = command.whole(3), a = command.whole(4);
    paint(create(command.whole(0), {}, format, {command.whole(1), command.whole(2), 1}), 0,
          [&](uint32_t x, uint32_t y, uint32_t) {
              const runtime::Texel by_channel_count[] = {{x + y * b + a}, {x + b, y + a}, {x, y, b + a}, {x, y, b, a}};
              runtime::Texel texel = by_channel_count[format.channels() - 1];
              // They are passed as signed integers.
              for (uint32_t& value : texel)
                  value = format.numeric == Numeric::Uint && int32_t(value) < 0 ? 0 : value;
              return texel;
          });
}

void Textures::make_storage(const Command& command) {
    constexpr Choice<runtime::Format> depth_formats[] = {{"GL_DEPTH_COMPONENT16", {Layout::R16}},
                                                         {"GL_DEPTH_COMPONENT24", {Layout::R24X8}},
                                                         {"GL_DEPTH_COMPONENT32F", {Layout::R32, Numeric::Float}}};
    const std::string& name = command.words[1];
    const bool is_depth = to_lower(name).starts_with("gl_depth");
    const runtime::Format format = is_depth ? choose(name, depth_formats, "depth format") : parse_internal_format(name);
    std::array<uint32_t, 3> size{1, 1, 1};
    for (size_t i = 2; i < command.numbers.size(); ++i)
        size[i - 2] = command.whole(i);
    Object& object = create(command.whole(0), parse_target(command.words[0]), format, size, command.whole(1));
    object.is_depth = is_depth;
    object.immutable = true;
    if (object.sampler.unnormalized) // a rectangle
        object.sampler.min_filter = object.sampler.mag_filter = runtime::Filter::Linear;
    else
        object.sampler = initial_sampler;
}

// The words repeat through all of the texture's memory.
void Textures::fill(const Command& command) {
    const runtime::Texture& texture = latest(command.whole(0)).texture;
    std::vector<uint32_t> words(divide_up(texture.total_bytes(), 4));
    for (size_t i = 0; i < words.size(); ++i)
        words[i] = command.whole(1 + i % (command.numbers.size() - 1));
    memory_.write(texture.address, words.data(), texture.total_bytes());
}

bool Textures::make_texture(const Command& command) {
    const auto number = [&](size_t i) { return i < command.numbers.size() ? command.whole(i) : 1; };
    switch (command.verb) {
    case Verb::TextureRgbw:
    case Verb::TextureCheckerboard:
    case Verb::TextureQuads: make_quadrants(command); break;
    case Verb::TextureStripes: make_stripes(command); break;
    case Verb::TextureMiptree: make_miptree(number(0)); break;
    case Verb::TextureShadow: make_shadow(command); break;
    case Verb::TextureInteger: make_integers(command); break;
    case Verb::TextureJunk:
        create(number(0), {ImageDim::D2, true}, {}, {number(1), number(2), number(3)}).sampler = initial_sampler;
        break;
    case Verb::TextureStorage: make_storage(command); break;
    case Verb::TextureFill: fill(command); break;
    default: return false;
    }
    return true;
}

} // namespace tepui::shader_test
