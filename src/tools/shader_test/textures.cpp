// What is bound to each unit, with its parameters. An incomplete texture reads as unbound, as in OpenGL.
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

runtime::Format parse_internal_format(const std::string& name) {
    if (const std::optional<runtime::Format> named = runtime::format_from_name(name))
        return *named;
    // These leave the choice of a format to the driver, which need not compress at all.
    if (same_letters(name, "GL_COMPRESSED_RGBA") || same_letters(name, "GL_COMPRESSED_RGB"))
        return {same_letters(name, "GL_COMPRESSED_RGB") ? Layout::RGB8 : Layout::RGBA8};
    for (const char* kind : {"gl_compressed", "gl_alpha", "gl_luminance", "gl_intensity"})
        if (to_lower(name).starts_with(kind))
            fail(ErrorKind::Unsupported, "the texture format {} is not supported", name);
    fail(ErrorKind::InvalidInput, "unknown texture format '{}'", name);
}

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
    object.depth_mode = profile_ == Profile::Compatibility ? DepthMode::Luminance : DepthMode::Red;
    latest_[unit] = bound_[{unit, target}] = &object;
    active_unit_ = unit;
    return object;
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
    switch (command.verb) {
    case Verb::ResidentTexture: latest(command.whole(0)); break; // its handle is its unit
    case Verb::TexParameter:
    case Verb::TexParameterNumbers: set_parameter(command); break;
    case Verb::ImageTexture: {
        runtime::Texture image = latest(command.whole(0)).texture;
        const runtime::Format stored = std::exchange(image.format, parse_internal_format(command.words[0]));
        if (stored.bytes() != image.format.bytes())
            fail(ErrorKind::InvalidInput, "the texels of {} differ in size from the texture's", command.words[0]);
        image.swizzle = runtime::Texture().swizzle;
        image.base_level = image.max_level = 0;
        images_[command.whole(0)] = image;
        active_unit_ = command.whole(0);
        break;
    }
    default: return make_texture(command);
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

driver::Attachment Textures::attachment(uint32_t unit, uint32_t level, std::optional<uint32_t> layer) const {
    driver::Attachment attachment{latest(unit).texture, uint8_t(level), layer.value_or(0)};
    runtime::Texture& texture = attachment.texture;
    const bool is_3d = texture.dimension == runtime::Dimension::D3;
    const uint32_t layers = level >= texture.levels ? 0 : is_3d ? texture.level_size(level)[2] : texture.layers;
    if (attachment.first_layer >= layers)
        fail(ErrorKind::InvalidInput, "the texture of unit {} has no layer {} at level {}", unit,
             attachment.first_layer, level);
    attachment.layers = layer ? 1 : layers;
    texture.swizzle = runtime::Texture().swizzle;
    // GL_FRAMEBUFFER_SRGB is off, so nothing is converted.
    if (texture.format.numeric == Numeric::Srgb)
        texture.format.numeric = Numeric::Unorm;
    return attachment;
}

FixedTexturing Textures::fixed_texturing() const {
    FixedTexturing texturing{fixed_function_units_};
    for (uint32_t unit = 0; unit < fixed_texture_units; ++unit)
        if (const Object* object = bound({}, unit); object != nullptr && object->is_depth)
            texturing.shadow_units |= 1U << unit;
    return texturing;
}

bool Textures::any_wide() const {
    return std::any_of(objects_.begin(), objects_.end(),
                       [](const Object& object) { return is_wide(object.texture.format); });
}

} // namespace tepui::shader_test
