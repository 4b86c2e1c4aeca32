// Makes piglit's standard textures with the texels and the initial parameters that piglit gives them, since its cases
// rely on both. An incomplete texture reads as unbound, as in OpenGL.
#include "tools/shader_test/textures.h"

#include <utility>

#include "driver/image_shape.h"
#include "runtime/format_names.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

using runtime::Layout;
using runtime::Numeric;
using runtime::Swizzle;
using runtime::Wrap;

constexpr uint32_t max_texture_bytes = 256U << 20;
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

runtime::Format parse_internal_format(const std::string& name) {
    if (const std::optional<runtime::Format> named = runtime::format_from_name(name))
        return *named;
    for (const char* kind : {"gl_compressed", "gl_alpha", "gl_luminance", "gl_intensity"})
        if (to_lower(name).starts_with(kind))
            fail(ErrorKind::Unsupported, "the texture format {} is not supported", name);
    fail(ErrorKind::InvalidInput, "unknown texture format '{}'", name);
}

uint32_t full_chain(const std::array<uint32_t, 3>& size) {
    return std::bit_width(std::max({size[0], size[1], size[2]}));
}

// What a 2D image sees of an array, a cube or a 3D texture.
runtime::Texture first_layer(runtime::Texture texture) {
    texture.dimension = runtime::Dimension::D2;
    texture.is_array = false;
    texture.size[2] = texture.layers = 1;
    return texture;
}

void set_numeric_parameter(const Command& command, runtime::Texture& texture, runtime::Sampler& sampler) {
    enum Name : uint8_t { LodBias, MinLod, MaxLod, BaseLevel, MaxLevel, BorderColor };
    constexpr Choice<Name> names[] = {{"lod_bias", LodBias},   {"min_lod", MinLod},
                                      {"max_lod", MaxLod},     {"base_level", BaseLevel},
                                      {"max_level", MaxLevel}, {"border_color", BorderColor}};
    const auto value = float(command.numbers[0]);
    switch (choose(command.words[1], names, "numeric texture parameter")) {
    case LodBias: sampler.lod_bias = value; break;
    case MinLod: sampler.min_lod = value; break;
    case MaxLod: sampler.max_lod = value; break;
    case BaseLevel: texture.base_level = uint8_t(std::clamp(value, 0.0F, 31.0F)); break;
    case MaxLevel: texture.max_level = uint8_t(std::clamp(value, 0.0F, 31.0F)); break;
    case BorderColor: sampler.border = command.floats(0); break;
    }
}

void set_min_filter(std::string_view name, runtime::Sampler& sampler) {
    const size_t index = find_choice(name,
                                     {"nearest", "linear", "nearest_mipmap_nearest", "linear_mipmap_nearest",
                                      "nearest_mipmap_linear", "linear_mipmap_linear"},
                                     "filter");
    sampler.min_filter = runtime::Filter(index % 2);
    sampler.mip_filter = runtime::MipFilter(index / 2);
}

} // namespace

bool is_wide(runtime::Format format) {
    const unsigned bits = format.bytes() * 8 / format.channels();
    return bits > 16 || (bits == 16 && format.numeric != Numeric::Float);
}

Textures::Target Textures::parse_target(std::string_view name) {
    constexpr Choice<Target> targets[] = {{"1D", {ImageDim::D1}},
                                          {"2D", {ImageDim::D2}},
                                          {"3D", {ImageDim::D3}},
                                          {"Rect", {ImageDim::Rect}},
                                          {"Cube", {ImageDim::Cube}},
                                          {"1DArray", {ImageDim::D1, true}},
                                          {"2DArray", {ImageDim::D2, true}},
                                          {"CubeArray", {ImageDim::Cube, true}},
                                          {"Buffer", {ImageDim::Buffer}},
                                          {"2DMS", {ImageDim::D2, false, true}},
                                          {"2DMSArray", {ImageDim::D2, true, true}}};
    return choose(name, targets, "texture target");
}

// `size` has the target's axes, then its layers. For a multisampled target, `levels` counts the samples.
Textures::Object& Textures::create(uint32_t unit, Target target, runtime::Format format, std::array<uint32_t, 3> size,
                                   uint32_t levels) {
    runtime::Texture texture = driver::shape_texture(target.dim, target.arrayed, format, size);
    if (!target.multisampled)
        texture.levels = std::clamp(levels, 1U, full_chain(texture.size));
    else if (levels == 2 || levels == 4)
        texture.samples = levels;
    else
        fail(ErrorKind::InvalidInput, "a multisampled texture has 2 or 4 samples");
    if (texture.total_bytes() > max_texture_bytes)
        fail(ErrorKind::Limit, "a texture holds at most {} bytes", max_texture_bytes);
    texture.address = memory_.allocate(fmt::format("texture {}", unit), texture.total_bytes()).address();

    Object& object = objects_.emplace_back(Object{texture});
    object.sampler.wrap.fill(Wrap::ClampToEdge);
    object.sampler.unnormalized = target.dim == ImageDim::Rect;
    object.depth_mode = profile == Profile::Compatibility ? DepthMode::Luminance : DepthMode::Red;
    latest_[unit] = bound_[{unit, target}] = &object;
    active_unit_ = unit;
    return object;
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
    enabled_for_fixed_function_ = true;
    if (!rgbw && profile != Profile::Es) {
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
    enabled_for_fixed_function_ = true;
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
    enabled_for_fixed_function_ |= to_lower(command.words[0]) == "shadow2d";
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

void Textures::set_parameter(const Command& command) {
    const auto found = bound_.find({active_unit_, parse_target(command.words[0])});
    if (found == bound_.end())
        fail(ErrorKind::InvalidInput, "unit {} has no {} texture", active_unit_, command.words[0]);
    Object& object = *found->second;
    runtime::Sampler& sampler = object.sampler;
    if (command.verb == Verb::TexParameterNumbers)
        return set_numeric_parameter(command, object.texture, sampler);
    const auto value = [&](const std::vector<std::string_view>& names) {
        return find_choice(command.words[2], names, "value");
    };
    const size_t name = find_choice(command.words[1],
                                    {"swizzle_r", "swizzle_g", "swizzle_b", "swizzle_a", "wrap_s", "wrap_t", "wrap_r",
                                     "min", "mag", "compare_func", "depth_mode"},
                                    "texture parameter");
    if (name < 4)
        object.texture.swizzle[name] = Swizzle(value({"red", "green", "blue", "alpha", "zero", "one"}));
    else if (name < 7)
        sampler.wrap[name - 4] =
            Wrap(value({"repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge"}));
    else if (name == 7)
        set_min_filter(command.words[2], sampler);
    else if (name == 8)
        sampler.mag_filter = runtime::Filter(value({"nearest", "linear"}));
    else if (name == 9)
        sampler.compare =
            runtime::Compare(value({"never", "less", "equal", "lequal", "greater", "notequal", "gequal", "always"}));
    else
        object.depth_mode = DepthMode(value({"luminance", "intensity", "alpha", "red"}));
}

bool Textures::run(const Command& command) {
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
    case Verb::TexParameter:
    case Verb::TexParameterNumbers: set_parameter(command); break;
    case Verb::ImageTexture: {
        runtime::Texture image = latest(number(0)).texture;
        const runtime::Format stored = std::exchange(image.format, parse_internal_format(command.words[0]));
        if (stored.bytes() != image.format.bytes())
            fail(ErrorKind::InvalidInput, "the texels of {} differ in size from the texture's", command.words[0]);
        image.swizzle = runtime::Texture().swizzle;
        image.base_level = image.max_level = 0;
        images_[number(0)] = image;
        active_unit_ = number(0);
        break;
    }
    default: return false;
    }
    return true;
}

const Textures::Object* Textures::bound(const Resource& resource, uint32_t unit) const {
    const auto found = bound_.find({unit, {resource.dim, resource.arrayed, resource.multisampled}});
    return found != bound_.end() ? found->second : nullptr;
}

const Textures::Object& Textures::latest(uint32_t unit) const {
    const auto found = latest_.find(unit);
    if (found == latest_.end())
        fail(ErrorKind::InvalidInput, "unit {} has no texture", unit);
    return *found->second;
}

// The depth mode, then the texture's own swizzle.
std::array<Swizzle, 4> Textures::full_swizzle(const Object& object) {
    constexpr Swizzle depth_modes[4][4] = {{Swizzle::R, Swizzle::R, Swizzle::R, Swizzle::One},
                                           {Swizzle::R, Swizzle::R, Swizzle::R, Swizzle::R},
                                           {Swizzle::Zero, Swizzle::Zero, Swizzle::Zero, Swizzle::R},
                                           {Swizzle::R, Swizzle::Zero, Swizzle::Zero, Swizzle::One}};
    std::array<Swizzle, 4> result = object.texture.swizzle;
    for (Swizzle& swizzle : result)
        if (object.is_depth && swizzle <= Swizzle::A)
            swizzle = depth_modes[unsigned(object.depth_mode)][unsigned(swizzle)];
    return result;
}

DepthMode Textures::depth_mode(const Resource& resource, uint32_t unit) const {
    const Object* object = bound(resource, unit);
    return object != nullptr ? object->depth_mode : DepthMode::Luminance;
}

driver::Descriptor Textures::descriptor(const Resource& resource, uint32_t unit) const {
    driver::Descriptor result{.texture = driver::shape_texture(resource.dim, resource.arrayed, {}, {1, 1, 1})};
    if (resource.kind == ResourceKind::StorageImage) {
        if (const auto found = images_.find(unit); found != images_.end())
            result.texture =
                resource.dim == ImageDim::D2 && !resource.arrayed ? first_layer(found->second) : found->second;
    } else if (const Object* object = bound(resource, unit)) {
        const runtime::Texture& texture = object->texture;
        const bool complete = object->immutable || object->sampler.mip_filter == runtime::MipFilter::None ||
                              texture.levels >= std::min(full_chain(texture.size), texture.max_level + 1U);
        if (complete)
            result.texture = texture;
        result.texture.swizzle = resource.shadow ? runtime::Texture().swizzle : full_swizzle(*object);
        result.sampler = object->sampler;
    }
    return result;
}

driver::Attachment Textures::attachment(uint32_t unit, uint32_t level, uint32_t layer) const {
    const runtime::Texture& texture = latest(unit).texture;
    const bool is_3d = texture.dimension == runtime::Dimension::D3;
    if (level >= texture.levels || layer >= (is_3d ? texture.level_size(level)[2] : texture.layers))
        fail(ErrorKind::InvalidInput, "the texture of unit {} has no layer {} at level {}", unit, layer, level);
    driver::Attachment attachment{texture, uint8_t(level), layer};
    attachment.texture.swizzle = runtime::Texture().swizzle;
    // GL_FRAMEBUFFER_SRGB is off, so nothing is converted.
    if (texture.format.numeric == Numeric::Srgb)
        attachment.texture.format.numeric = Numeric::Unorm;
    return attachment;
}

bool Textures::any_wide() const {
    return std::any_of(objects_.begin(), objects_.end(),
                       [](const Object& object) { return is_wide(object.texture.format); });
}

} // namespace tepui::shader_test
