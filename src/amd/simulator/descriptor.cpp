// The bit layouts of descriptors. Only the fields that the runtime has a use for are modelled, and images are never
// tiled or compressed.
#include "amd/simulator/descriptor.h"

#include <cmath>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

using runtime::Dimension;
using runtime::Layout;
using runtime::Numeric;
using runtime::Swizzle;
using Swizzles = std::array<Swizzle, 4>;

// The hardware's format number for each Numeric; 0 where there is none.
struct FormatRow {
    Layout layout;
    std::array<uint8_t, 6> numbers;
};
constexpr FormatRow format_rows[] = {
    {Layout::R8, {1, 2, 5, 6, 0, 128}},
    {Layout::R16, {7, 8, 11, 12, 13}},
    {Layout::RG8, {14, 15, 18, 19, 0, 129}},
    {Layout::R32, {0, 0, 20, 21, 22}},
    {Layout::RG16, {23, 24, 27, 28, 29}},
    {Layout::RG11B10, {0, 0, 0, 0, 36}},
    {Layout::RGB10A2, {50, 51, 54, 55}},
    {Layout::RGBA8, {56, 57, 60, 61, 0, 130}},
    {Layout::RG32, {0, 0, 62, 63, 64}},
    {Layout::RGBA16, {65, 66, 69, 70, 71}},
    {Layout::RGB32, {0, 0, 72, 73, 74}},
    {Layout::RGBA32, {0, 0, 75, 76, 77}},
    {Layout::R24X8, {141}},
};

uint32_t format_number(runtime::Format format) {
    const Layout layout = format.layout == Layout::BGRA8 ? Layout::RGBA8 : format.layout;
    for (const FormatRow& row : format_rows)
        if (row.layout == layout && row.numbers[unsigned(format.numeric)] != 0)
            return row.numbers[unsigned(format.numeric)];
    fail(ErrorKind::Unsupported, "RDNA2 has no format of {} such channels in {} bytes", format.channels(),
         format.bytes());
}

runtime::Format numbered_format(uint32_t number) {
    for (const FormatRow& row : format_rows)
        for (unsigned numeric = 0; numeric < row.numbers.size(); ++numeric)
            if (row.numbers[numeric] == number && number != 0)
                return {row.layout, Numeric(numeric)};
    fail(ErrorKind::Fault, "the descriptor has format {}, which the simulator does not know", number);
}

uint32_t pack_swizzle(const Swizzles& swizzle, runtime::Format format) {
    uint32_t bits = 0;
    for (unsigned i = 0; i < 4; ++i) {
        auto from = unsigned(swizzle[i]);
        if (format.layout == Layout::BGRA8 && (from == 0 || from == 2))
            from ^= 2;
        bits |= (from ^ 4) << 3 * i; // 0 and 1 are the constants, 4 to 7 the channels
    }
    return bits;
}

Swizzles unpack_swizzle(uint32_t bits) {
    Swizzles swizzle;
    for (unsigned i = 0; i < 4; ++i)
        swizzle[i] = Swizzle(std::min(get_field(bits, 3 * i, 3) ^ 4, 5U));
    return swizzle;
}

enum ImageType : uint8_t { Type1D = 8, Type2D, Type3D, TypeCube, Type1DArray, Type2DArray, TypeMsaa, TypeMsaaArray };

ImageType image_type(const runtime::Texture& texture) {
    if (texture.samples > 1)
        return texture.is_array ? TypeMsaaArray : TypeMsaa;
    const bool array = texture.is_array && texture.dimension <= Dimension::D2;
    return ImageType((array ? Type1DArray : Type1D) + unsigned(texture.dimension));
}

constexpr std::array<uint8_t, 5> wrap_numbers = {0, 1, 2, 6, 3}; // by runtime::Wrap

uint32_t fixed_point(float value, float lowest, float highest, unsigned width) {
    return get_field(std::lround(std::clamp(value, lowest, highest) * 256), 0, width);
}

} // namespace

BufferDescriptor pack_descriptor(const Buffer& buffer) {
    return {uint32_t(buffer.address), get_field(buffer.address, 32, 16) | buffer.stride << 16, buffer.records,
            pack_swizzle(buffer.swizzle, buffer.format) | format_number(buffer.format) << 12 | 1 << 24 |
                (buffer.raw ? 3 : 1) << 28};
}

Buffer unpack_buffer(const BufferDescriptor& words) {
    Buffer buffer{(words[0] | uint64_t{words[1]} << 32) & address_mask, words[2], get_field(words[1], 16, 14),
                  get_field(words[3], 28, 2) == 3};
    if (words[1] >> 31 != 0)
        fail(ErrorKind::Fault, "the simulator does not model swizzled buffers");
    if (const uint32_t format = get_field(words[3], 12, 7); format != 0)
        buffer.format = numbered_format(format);
    buffer.swizzle = unpack_swizzle(words[3]);
    return buffer;
}

ImageDescriptor pack_descriptor(const runtime::Texture& texture) {
    if (texture.dimension == Dimension::Buffer) {
        const BufferDescriptor words =
            pack_descriptor(Buffer{texture.address, texture.address ? texture.size[0] : 0, texture.format.bytes(),
                                   false, texture.format, texture.swizzle});
        return {words[0], words[1], words[2], words[3]};
    }
    const uint32_t width = texture.size[0] - 1, height = texture.size[1] - 1;
    const uint32_t depth = (texture.dimension == Dimension::D3 ? texture.size[2] : texture.layers) - 1;
    if (width >> 14 != 0 || height >> 14 != 0 || depth >> 13 != 0)
        fail(ErrorKind::Limit, "an RDNA2 image is at most 16384 texels wide and high, and 8192 deep");
    const uint32_t top = texture.samples > 1 ? std::countr_zero(texture.samples) : texture.levels - 1;
    const uint32_t last = std::min<uint32_t>(top, texture.max_level),
                   base = std::min<uint32_t>(texture.base_level, top);
    // Layers of the runtime's untiled images need not start at a multiple of 256. The rest goes where a compressed
    // image keeps the address of its metadata.
    return {uint32_t(texture.address >> 8),
            get_field(texture.address, 40, 8) | format_number(texture.format) << 20 | width << 30,
            width >> 2 | height << 14 | 1U << 31,
            pack_swizzle(texture.swizzle, texture.format) | base << 12 | last << 16 |
                uint32_t{image_type(texture)} << 28,
            depth,
            top << 4,
            0,
            get_field(texture.address, 0, 8)};
}

runtime::Texture unpack_texture(const ImageDescriptor& words) {
    const uint32_t type = words[3] >> 28, depth = get_field(words[4], 0, 13) + 1, top = get_field(words[5], 4, 4);
    if (type < Type1D)
        fail(ErrorKind::Fault, "the descriptor is not that of an image");
    runtime::Texture texture;
    texture.address = uint64_t{words[0]} << 8 | uint64_t{words[1] & 0xff} << 40 | (words[7] & 0xff);
    texture.format = numbered_format(get_field(words[1], 20, 9));
    texture.dimension = type >= TypeMsaa ? Dimension::D2 : Dimension(type & 3);
    texture.is_array = (type >= Type1DArray && type != TypeMsaa) || (type == TypeCube && depth > 6);
    texture.size = {(words[1] >> 30 | get_field(words[2], 0, 12) << 2) + 1, get_field(words[2], 14, 14) + 1,
                    type == Type3D ? depth : 1};
    texture.layers = type == Type3D ? 1 : depth;
    texture.swizzle = unpack_swizzle(words[3]);
    if (type >= TypeMsaa) {
        texture.samples = 1 << std::min(top, 4U);
        return texture;
    }
    texture.levels = top + 1;
    texture.base_level = get_field(words[3], 12, 4);
    texture.max_level = get_field(words[3], 16, 4);
    return texture;
}

SamplerDescriptor pack_descriptor(const runtime::Sampler& sampler, uint32_t border_index) {
    uint32_t wraps = 0;
    for (unsigned axis = 0; axis < 3; ++axis)
        wraps |= wrap_numbers[unsigned(sampler.wrap[axis])] << 3 * axis;
    return {wraps | uint32_t(sampler.compare) << 12 | uint32_t{sampler.unnormalized} << 15,
            fixed_point(sampler.min_lod, 0, 15, 12) | fixed_point(sampler.max_lod, 0, 15, 12) << 12,
            fixed_point(sampler.lod_bias, -32, 31, 14) | uint32_t(sampler.mag_filter) << 20 |
                uint32_t(sampler.min_filter) << 22 | uint32_t(sampler.mip_filter) << 26,
            sampler.border == runtime::Texel{} ? 0 : border_index | 3U << 30};
}

runtime::Sampler unpack_sampler(const SamplerDescriptor& words, runtime::Memory& memory, uint64_t border_colors) {
    runtime::Sampler sampler;
    for (unsigned axis = 0; axis < 3; ++axis) {
        const auto* wrap = std::find(wrap_numbers.begin(), wrap_numbers.end(), get_field(words[0], 3 * axis, 3));
        if (wrap == wrap_numbers.end())
            fail(ErrorKind::Fault, "the sampler has a wrap mode that the simulator does not know");
        sampler.wrap[axis] = runtime::Wrap(wrap - wrap_numbers.begin());
    }
    sampler.compare = runtime::Compare(get_field(words[0], 12, 3));
    sampler.unnormalized = get_field(words[0], 15, 1);
    sampler.min_lod = float(get_field(words[1], 0, 12)) / 256;
    sampler.max_lod = float(get_field(words[1], 12, 12)) / 256;
    sampler.lod_bias = float(sign_extend(words[2], 14)) / 256;
    sampler.mag_filter = runtime::Filter(get_field(words[2], 20, 1));
    sampler.min_filter = runtime::Filter(get_field(words[2], 22, 1));
    sampler.mip_filter = runtime::MipFilter(std::min(get_field(words[2], 26, 2), 2U));
    const uint32_t border = words[3] >> 30, one = as_bits(1), color = border == 2 ? one : 0;
    sampler.border = border == 3 ? memory.load<runtime::Texel>(border_colors + 16 * get_field(words[3], 0, 12))
                                 : runtime::Texel{color, color, color, border != 0 ? one : 0};
    return sampler;
}

runtime::Texel apply_swizzle(const runtime::Texel& texel, const Swizzles& swizzle, uint32_t one) {
    runtime::Texel result;
    for (unsigned i = 0; i < 4; ++i)
        result[i] = swizzle[i] <= Swizzle::A ? texel[unsigned(swizzle[i])] : swizzle[i] == Swizzle::One ? one : 0;
    return result;
}

runtime::Texel undo_swizzle(const runtime::Texel& texel, const Swizzles& swizzle) {
    runtime::Texel result{};
    for (unsigned i = 4; i-- > 0;)
        if (swizzle[i] <= Swizzle::A)
            result[unsigned(swizzle[i])] = texel[i];
    return result;
}

} // namespace tepui::rdna
