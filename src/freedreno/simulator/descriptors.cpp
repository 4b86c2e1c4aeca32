// Reads descriptors into the runtime's textures and samplers.
#include "freedreno/simulator/descriptors.h"

#include "freedreno/simulator/descriptor_fields.h"
#include "freedreno/simulator/formats.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

using runtime::Dimension;
using runtime::Layout;
using runtime::Numeric;
using runtime::Swizzle;

constexpr uint32_t two_plane_format = 0x8e, three_plane_format = 0x90, depth_and_stencil_format = 0xea;

template <typename Value, size_t Count>
Value value_of_field(const Value (&values)[Count], uint32_t field, const char* name) {
    if (field >= Count)
        fail(ErrorKind::Fault, "a descriptor has the {} {}, which is unknown or not simulated", name, field);
    return values[field];
}

std::array<Swizzle, 4> swizzle_of(const TextureDescriptor& words, runtime::Format format) {
    constexpr Swizzle plain[] = {Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A, Swizzle::Zero, Swizzle::One};
    // The hardware gives luma first, which the runtime calls green.
    constexpr Swizzle packed_yuv[] = {Swizzle::G, Swizzle::B, Swizzle::R, Swizzle::A, Swizzle::Zero, Swizzle::One};
    const bool is_packed_yuv = format.layout == Layout::GBGR8 || format.layout == Layout::BGRG8;
    std::array<Swizzle, 4> swizzle;
    for (unsigned i = 0; i < 4; ++i)
        swizzle[i] =
            value_of_field(is_packed_yuv ? packed_yuv : plain, texture_field::swizzle.nth(i).of(words), "swizzle");
    return swizzle;
}

// The drivers use this format only to read stencil.
void view_stencil(runtime::Texture& texture) {
    for (Swizzle& channel : texture.swizzle) {
        if (channel == Swizzle::R)
            fail(ErrorKind::Unsupported, "reading the depth of Z24_UINT_S8_UINT is not simulated");
        if (channel <= Swizzle::A)
            channel = channel == Swizzle::G ? Swizzle::A : channel == Swizzle::B ? Swizzle::Zero : Swizzle::One;
    }
}

// The drivers subtract the view's first level from its limit. On an x86 host a negative difference wraps round, where
// Arm's conversion gives 0. No true limit lies past the last level, so that tells the two apart.
float min_lod_of(const TextureDescriptor& words) {
    const float limit = float(texture_field::min_lod.of(words)) / lod_steps;
    return limit > float(texture_field::last_level.of(words)) ? 0 : limit;
}

ImageLayout layout_of(const TextureDescriptor& words) {
    return {.tile_mode = texture_field::tile_mode.of(words),
            .pitch = texture_field::pitch.of(words),
            .array_pitch = texture_field::array_pitch.of(words),
            .pitch_alignment = 64U << texture_field::log_pitch_alignment.of(words),
            .min_slice_pitch = texture_field::min_slice_pitch.of(words),
            .tiles_all_levels = texture_field::tiles_all_levels.of(words) != 0};
}

std::unique_ptr<ChromaPlanes> chroma_of(const TextureDescriptor& words, runtime::Texture texture, unsigned planes) {
    auto chroma = std::make_unique<ChromaPlanes>();
    texture.format.layout = planes == 1 ? Layout::RG8 : Layout::R8;
    for (unsigned axis = 0; axis < 2; ++axis) {
        texture.size[axis] = divide_up(texture.size[axis], 2);
        if (texture_field::chroma_is_midpoint[axis].of(words) == 0)
            chroma->shift[axis] = 0.25F / float(texture.size[axis]);
    }
    ImageLayout layout = layout_of(words);
    layout.pitch = texture_field::chroma_pitch.of(words);
    if (!layout.tiles_all_levels && texture.size[0] < min_tiled_width)
        layout.tile_mode = 0;
    for (unsigned plane = 0; plane < planes; ++plane) {
        const unsigned word = texture_field::chroma_pitch.word + 1 + 2 * plane;
        texture.address = words[word] | uint64_t{get_field(words[word + 1], 0, 17)} << 32;
        chroma->images[plane] = {texture, layout};
    }
    return chroma;
}

runtime::Filter filter_of(uint32_t field) {
    // The third is anisotropic, by the sampler's own count.
    constexpr runtime::Filter filters[] = {runtime::Filter::Nearest, runtime::Filter::Linear, runtime::Filter::Linear};
    return value_of_field(filters, field, "filter");
}

} // namespace

TextureView::TextureView(const TextureDescriptor& words, runtime::BlockDecoder block_decoder) {
    namespace field = texture_field;
    if (field::is_compressed.of(words) != 0)
        fail_compression();
    const uint32_t number = field::format.of(words);
    if (field::elements.of(words) == 0) {
        const runtime::Format format = number == 0 ? runtime::Format{} : format_of(number);
        image = {{.format = format, .swizzle = swizzle_of(words, format)}, {}};
        return;
    }
    const unsigned chroma_planes = number == two_plane_format ? 1 : number == three_plane_format ? 2 : 0;
    runtime::Texture texture{.address = field::address_low.of(words) | uint64_t{field::address_high.of(words)} << 32,
                             .format = chroma_planes != 0
                                           ? runtime::Format{Layout::R8}
                                           : format_of(number, field::swap.of(words), field::srgb.of(words) != 0),
                             .dimension = value_of_field(dimension_of_type, field::type.of(words), "type"),
                             .block_decoder = block_decoder};
    swizzle = swizzle_of(words, texture.format);
    if (texture.address == 0)
        fail(ErrorKind::Fault, "a descriptor has a size but no address");
    if (chroma_planes == 0)
        texture.swizzle = swizzle;
    is_depth_and_stencil = number == depth_and_stencil_format;
    if (is_depth_and_stencil)
        view_stencil(texture);
    if (texture.dimension == Dimension::Buffer) {
        texture.address += field::first_element.of(words) * texture.format.bytes();
        texture.size[0] = field::elements.of(words);
        image = {texture, {}};
        return;
    }

    depth = std::max(field::depth.of(words), 1U);
    texture.size = {field::width.of(words), field::height.of(words), texture.dimension == Dimension::D3 ? depth : 1};
    if (texture.dimension != Dimension::D3) {
        texture.layers = texture.dimension == Dimension::Cube ? 6 * depth : depth;
        texture.is_array = depth > 1;
    }
    texture.samples = 1 << field::log_samples.of(words);
    if (chroma_planes != 0) {
        chroma = chroma_of(words, texture, chroma_planes);
    } else {
        texture.levels = field::last_level.of(words) + 1;
        texture.min_lod = min_lod_of(words);
    }
    image = {texture, layout_of(words)};
}

BorderPart border_part_for(runtime::Format format) {
    const runtime::LayoutInfo& info = format.info();
    const unsigned bits = info.bits[0] != 0 ? info.bits[0] : info.bits[3];
    if (bits == 32)
        return {0, {Layout::RGBA32, format.numeric}};
    // Narrower integers take the place of the halves.
    if (format.is_integer() || format.numeric == Numeric::Float)
        return {32, {Layout::RGBA16, format.numeric}};
    if (format.numeric == Numeric::Srgb)
        return {64, {Layout::RGBA16, Numeric::Float}};
    const bool is_signed = format.numeric == Numeric::Snorm;
    switch (bits) {
    case 4: return {44, {Layout::RGBA4}};
    case 5: return info.bits[1] == 6 ? BorderPart{40, {Layout::R5G6B5}} : BorderPart{42, {Layout::RGB5A1}};
    case 8: return {is_signed ? 52U : 48U, {Layout::RGBA8, format.numeric}};
    case 10: return {56, {Layout::RGB10A2}};
    case 24: return {60, {Layout::R24X8}};
    default: return {is_signed ? 24U : 16U, {Layout::RGBA16, format.numeric}};
    }
}

runtime::Sampler decode_sampler(const SamplerDescriptor& words, runtime::Format format, runtime::Memory& memory,
                                uint64_t border_colors) {
    namespace field = sampler_field;
    using runtime::MipFilter;
    using runtime::Reduction;
    constexpr Reduction reductions[] = {Reduction::Average, Reduction::Min, Reduction::Max};
    constexpr uint32_t anisotropic_filter = 2;
    runtime::Sampler sampler{.mag_filter = filter_of(field::mag_filter.of(words)),
                             .min_filter = filter_of(field::min_filter.of(words)),
                             .mip_filter = field::has_no_levels.of(words) != 0   ? MipFilter::None
                                           : field::blends_levels.of(words) != 0 ? MipFilter::Linear
                                                                                 : MipFilter::Nearest,
                             .compare = runtime::Compare(field::compare.of(words)),
                             .unnormalized = field::unnormalized.of(words) != 0,
                             .lod_bias =
                                 float(sign_extend(field::lod_bias.of(words), field::lod_bias.width)) / lod_steps,
                             .min_lod = float(field::min_lod.of(words)) / lod_steps,
                             .max_lod = float(field::max_lod.of(words)) / lod_steps,
                             .reduction = value_of_field(reductions, field::reduction.of(words), "reduction"),
                             .seamless_cubes = field::has_seams.of(words) == 0,
                             .subtexel_bits = 8};
    if (field::min_filter.of(words) == anisotropic_filter)
        sampler.max_anisotropy = 1 << std::min(field::log_anisotropy.of(words), 4U);
    for (unsigned axis = 0; axis < 3; ++axis)
        sampler.wrap[axis] = value_of_field(wrap_of_field, field::wrap.nth(axis).of(words), "wrap mode");
    if (std::ranges::count(sampler.wrap, runtime::Wrap::ClampToBorder) != 0) {
        const BorderPart part = border_part_for(format);
        const uint64_t address = border_colors + field::border_offset.of(words) + part.offset;
        sampler.border = part.format.decode(memory.view(address, part.format.bytes()).data());
    }
    return sampler;
}

runtime::Filter chroma_filter_of(const SamplerDescriptor& words) {
    return filter_of(sampler_field::chroma_is_linear.of(words));
}

} // namespace tepui::adreno
