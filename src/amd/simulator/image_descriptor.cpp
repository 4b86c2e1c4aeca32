// The bit layouts of image and sampler descriptors. Fields that only tune caches or the speed of filtering are ignored.
#include "amd/simulator/image_descriptor.h"

#include <cmath>

#include "runtime/thread_cache.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

enum ImageType : uint8_t { Type1D = 8, Type2D, Type3D, TypeCube, Type1DArray, Type2DArray, TypeMsaa, TypeMsaaArray };
enum BorderType : uint8_t { TransparentBlack, OpaqueBlack, OpaqueWhite, BorderFromTable };

constexpr std::array<uint8_t, 5> wrap_numbers = {0, 1, 2, 6, 3}; // by runtime::Wrap
// By BC_SWIZZLE.
constexpr std::array<uint8_t, 4> border_orders[] = {{0, 1, 2, 3}, {0, 3, 1, 2}, {3, 2, 1, 0},
                                                    {3, 0, 1, 2}, {2, 1, 0, 3}, {1, 0, 3, 2}};
constexpr uint32_t blue_first_border = 4;
// Without this bit of a sampler, coordinates are rounded to 1/256 of a texel.
constexpr unsigned truncate_coordinates_bit = 27;

// The places of the fields that RDNA3 has moved, in bits from the start of the descriptor.
struct MovedFields {
    uint16_t top_level, min_lod, border_index;
    uint8_t format_width;
};
constexpr MovedFields moved_fields[generation_count] = {{164, 40, 96, 9}, {48, 187, 114, 8}};

// It may run on into the next word.
uint32_t field_at(const ImageDescriptor& words, unsigned position, unsigned width) {
    return get_field(words[position / 32] | uint64_t{words[position / 32 + 1]} << 32, position % 32, width);
}

ImageType image_type(const runtime::Texture& texture) {
    if (texture.samples > 1)
        return texture.is_array ? TypeMsaaArray : TypeMsaa;
    const bool array = texture.is_array && texture.dimension <= runtime::Dimension::D2;
    return ImageType((array ? Type1DArray : Type1D) + unsigned(texture.dimension));
}

uint32_t fixed_point(float value, float lowest, float highest, unsigned width) {
    return get_field(std::lround(std::clamp(value, lowest, highest) * 256), 0, width);
}

// One pair of fields gives the levels, or else the number of samples.
void unpack_levels(const ImageDescriptor& words, MovedFields moved, runtime::Texture& texture) {
    const uint32_t top = field_at(words, moved.top_level, 4), last = get_field(words[3], 16, 4);
    if (words[3] >> 28 >= TypeMsaa) {
        if (last > 3)
            fail(ErrorKind::Fault, "the descriptor gives the image {} samples", 1 << last);
        texture.samples = 1 << last;
        return;
    }
    texture.levels = top + 1;
    texture.base_level = get_field(words[3], 12, 4);
    texture.max_level = last;
    texture.min_lod = std::max(float(field_at(words, moved.min_lod, 12)) / 256 - float(texture.base_level), 0.0F);
}

void unpack_view(const ImageDescriptor& words, const ImageSupport& support, Generation generation, ImageView& view) {
    const MovedFields moved = moved_fields[unsigned(generation)];
    const uint32_t format = get_field(words[1], 20, moved.format_width);
    runtime::Texture& texture = view.texture = {};
    const uint32_t type = words[3] >> 28, border_order = get_field(words[3], 25, 3);
    texture.swizzle = unpack_swizzle(words[3]);
    // Without a format there is no image. RADV makes such a descriptor from a format that the chip lacks, too.
    if (format == 0 && (words[3] == 0 || type >= Type1D))
        return;
    if (type < Type1D || border_order >= std::size(border_orders))
        fail(ErrorKind::Fault, "the descriptor is not that of an image");
    if (get_field(words[6], 21, 1) != 0)
        fail(ErrorKind::Unsupported, "the image is compressed with DCC or HTILE, which is not simulated");
    if (get_field(words[5], 23, 1) != 0)
        fail(ErrorKind::Unsupported, "corner-sampled images are not simulated");
    view.border_order = border_orders[border_order];
    texture.format = numbered_format(format, generation);
    texture.dimension = type >= TypeMsaa ? runtime::Dimension::D2 : runtime::Dimension(type & 3);
    texture.is_array = type >= TypeCube && type != TypeMsaa;
    texture.size = {(words[1] >> 30 | get_field(words[2], 0, 12) << 2) + 1, get_field(words[2], 14, 14) + 1, 1};
    texture.block_decoder = support.block_decoder;
    unpack_levels(words, moved, texture);

    const std::array<uint32_t, 3> blocks = texture.level_blocks(0);
    ImageShape shape{uint8_t(get_field(words[3], 20, 5)),
                     type == Type3D,
                     uint8_t(texture.format.bytes()),
                     texture.samples,
                     texture.levels,
                     blocks[0],
                     blocks[1]};
    // The same field holds the last slice, or for an image that has only one, perhaps a pitch.
    const uint32_t last = get_field(words[4], 0, 13);
    const bool is_whole_volume = type == Type3D && get_field(words[5], 0, 4) == 0;
    const uint32_t first = is_whole_volume ? 0 : get_field(words[4], 16, 13), slices = last + 1 - std::min(first, last);
    if (type == Type3D)
        texture.size[2] = is_whole_volume ? slices : slices << texture.base_level;
    else if (texture.is_array)
        texture.layers = slices;
    else if (shape.swizzle_mode == linear_swizzle_mode && type <= Type2D && texture.levels == 1)
        shape.pitch = (get_field(words[4], 0, 14) + 1) / texture.format.info().block_width;

    view.layout = lay_out_image(uint64_t{words[0]} << 8 | uint64_t{words[1] & 0xff} << 40, shape, support);
    view.layout.first_slice = first;
    // The runtime's offsets have 31 bits.
    if ((uint64_t{(first + slices - 1) >> view.layout.block_shifts[2]} + 1) * view.layout.slice_bytes > 1U << 31 &&
        (type == Type3D || texture.is_array))
        fail(ErrorKind::Limit, "the simulator takes images of at most 2 GiB");
    texture.address = view.layout.address;
    texture.placement = &view.layout;
}

runtime::Texel border_color(uint32_t word, uint32_t index, runtime::Format format, runtime::Memory& memory,
                            uint64_t table) {
    const uint32_t one = format.one();
    switch (word >> 30) {
    case TransparentBlack: return {};
    case OpaqueBlack: return {0, 0, 0, one};
    case OpaqueWhite: return {one, one, one, one};
    default: return memory.load<runtime::Texel>(table + sizeof(runtime::Texel) * index);
    }
}

} // namespace

ImageDescriptor pack_descriptor(const runtime::Texture& texture, uint8_t swizzle_mode, Generation generation) {
    if (texture.dimension == runtime::Dimension::Buffer) {
        const BufferDescriptor words =
            pack_descriptor(Buffer{texture.address, texture.address ? texture.size[0] : 0, texture.format.bytes(),
                                   false, texture.format, texture.swizzle},
                            generation);
        return {words[0], words[1], words[2], words[3]};
    }
    const uint32_t width = texture.size[0] - 1, height = texture.size[1] - 1;
    const uint32_t depth = (texture.dimension == runtime::Dimension::D3 ? texture.size[2] : texture.layers) - 1;
    if (width >> 14 != 0 || height >> 14 != 0 || depth >> 13 != 0)
        fail(ErrorKind::Limit, "an RDNA image is at most 16384 texels wide and high, and 8192 deep");
    const uint32_t top = texture.samples > 1 ? std::countr_zero(texture.samples) : texture.levels - 1;
    const uint32_t last = texture.samples > 1 ? top : std::min<uint32_t>(top, texture.max_level);
    const uint32_t base = texture.samples > 1 ? 0 : std::min<uint32_t>(texture.base_level, top);
    const uint32_t border_order = texture.format.layout == runtime::Layout::BGRA8 ? blue_first_border : 0;
    ImageDescriptor words{uint32_t(texture.address >> 8),
                          get_field(texture.address, 40, 8) | format_number(texture.format, generation) << 20 |
                              width << 30,
                          width >> 2 | height << 14 | uint32_t{generation < Generation::Rdna3} << 31,
                          pack_swizzle(texture.swizzle, texture.format) | base << 12 | last << 16 |
                              uint32_t{swizzle_mode} << 20 | border_order << 25 | uint32_t{image_type(texture)} << 28,
                          depth};
    const unsigned top_level = moved_fields[unsigned(generation)].top_level;
    words[top_level / 32] |= top << top_level % 32;
    return words;
}

const ImageView& unpack_image(const ImageDescriptor& words, const ImageSupport& support, Generation generation) {
    struct Entry {
        ImageDescriptor words{};
        const Tiler* tiler = nullptr;
        Generation generation{};
        bool is_valid = false;
        ImageView view;
    };
    constexpr unsigned cache_bits = 6;
    auto& cache = runtime::thread_cache<std::array<Entry, 1 << cache_bits>>();
    constexpr uint32_t golden_ratio = 0x9e3779b9;
    Entry& entry =
        cache[((words[0] * golden_ratio + words[3]) * golden_ratio + words[4]) * golden_ratio >> (32 - cache_bits)];
    if (!entry.is_valid || entry.words != words || entry.tiler != support.tiler || entry.generation != generation) {
        entry.is_valid = false;
        unpack_view(words, support, generation, entry.view);
        entry.generation = generation;
        entry.words = words;
        entry.tiler = support.tiler;
        entry.is_valid = true;
    }
    return entry.view;
}

SamplerDescriptor pack_descriptor(const runtime::Sampler& sampler, uint32_t border_index, Generation generation) {
    uint32_t wraps = 0;
    for (unsigned axis = 0; axis < 3; ++axis)
        wraps |= wrap_numbers[unsigned(sampler.wrap[axis])] << 3 * axis;
    return {
        wraps | uint32_t(sampler.compare) << 12 | uint32_t{sampler.unnormalized} << 15 | 1U << truncate_coordinates_bit,
        fixed_point(sampler.min_lod, 0, 15, 12) | fixed_point(sampler.max_lod, 0, 15, 12) << 12,
        fixed_point(sampler.lod_bias, -32, 31, 14) | uint32_t(sampler.mag_filter) << 20 |
            uint32_t(sampler.min_filter) << 22 | uint32_t(sampler.mip_filter) << 26,
        sampler.border == runtime::Texel{}
            ? 0
            : border_index << moved_fields[unsigned(generation)].border_index % 32 | uint32_t{BorderFromTable} << 30};
}

runtime::Sampler unpack_sampler(const SamplerDescriptor& words, const ImageView& image, runtime::Memory& memory,
                                uint64_t border_colors, Generation generation) {
    runtime::Sampler sampler;
    for (unsigned axis = 0; axis < 3; ++axis) {
        const uint32_t number = get_field(words[0], 3 * axis, 3);
        const auto* wrap = std::find(wrap_numbers.begin(), wrap_numbers.end(), number);
        if (wrap == wrap_numbers.end())
            fail(ErrorKind::Unsupported, "the sampler has wrap mode {}, which is not simulated", number);
        sampler.wrap[axis] = runtime::Wrap(wrap - wrap_numbers.begin());
    }
    const uint32_t reduction = get_field(words[0], 29, 2), mip_filter = get_field(words[2], 26, 2);
    constexpr uint32_t forces_or_skips_srgb = 1U << 20 | 1U << 31;
    if (reduction > 2 || mip_filter > 2 || (words[0] & forces_or_skips_srgb) != 0)
        fail(ErrorKind::Unsupported, "the sampler 0x{:08x} 0x{:08x} has a filter that is not simulated", words[0],
             words[2]);
    sampler.compare = runtime::Compare(get_field(words[0], 12, 3));
    sampler.unnormalized = get_field(words[0], 15, 1);
    sampler.subtexel_bits = get_field(words[0], truncate_coordinates_bit, 1) != 0 ? 0 : 8;
    sampler.seamless_cubes = get_field(words[0], 28, 1) == 0;
    sampler.reduction = runtime::Reduction(reduction);
    sampler.min_lod = float(get_field(words[1], 0, 12)) / 256;
    sampler.max_lod = float(get_field(words[1], 12, 12)) / 256;
    sampler.lod_bias = float(sign_extend(words[2], 14)) / 256;
    sampler.mag_filter = runtime::Filter(get_field(words[2], 20, 1));
    sampler.min_filter = runtime::Filter(get_field(words[2], 22, 1));
    sampler.mip_filter = runtime::MipFilter(mip_filter);
    const bool single_level_is_isotropic = get_field(words[2], 29, 1) != 0;
    if (get_field(words[2], 23, 1) != 0 && !(single_level_is_isotropic && image.texture.query_levels() == 1))
        sampler.max_anisotropy = 1 << std::min(get_field(words[0], 9, 3), 4U);
    if (std::ranges::count(sampler.wrap, runtime::Wrap::ClampToBorder) != 0) {
        const uint32_t index = get_field(words[3], moved_fields[unsigned(generation)].border_index % 32, 12);
        const runtime::Texel color = border_color(words[3], index, image.texture.format, memory, border_colors);
        for (unsigned i = 0; i < 4; ++i)
            sampler.border[i] = color[image.border_order[i]];
    }
    return sampler;
}

} // namespace tepui::rdna
