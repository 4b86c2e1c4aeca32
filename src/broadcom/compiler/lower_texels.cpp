// Packs the texels of image stores. The TMU writes a texel's bits as they are, so the shader must convert and pack the
// channels. If the image declares its format, that is straight-line code. If not, the code asks the driver about the
// image that is bound (image_format) and handles every format at once.
#include "broadcom/compiler/lower.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

using Encoding = TexelEncoding;

// By SPIR-V's Image Format.
constexpr TexelFormat texel_formats[] = {
    {},
    {Encoding::Float, {32, 32, 32, 32}},
    {Encoding::Float, {16, 16, 16, 16}},
    {Encoding::Float, {32}},
    {Encoding::Unorm, {8, 8, 8, 8}},
    {Encoding::Snorm, {8, 8, 8, 8}},
    {Encoding::Float, {32, 32}},
    {Encoding::Float, {16, 16}},
    {Encoding::Float, {11, 11, 10}},
    {Encoding::Float, {16}},
    {Encoding::Unorm, {16, 16, 16, 16}},
    {Encoding::Unorm, {10, 10, 10, 2}},
    {Encoding::Unorm, {16, 16}},
    {Encoding::Unorm, {8, 8}},
    {Encoding::Unorm, {16}},
    {Encoding::Unorm, {8}},
    {Encoding::Snorm, {16, 16, 16, 16}},
    {Encoding::Snorm, {16, 16}},
    {Encoding::Snorm, {8, 8}},
    {Encoding::Snorm, {16}},
    {Encoding::Snorm, {8}},
    {Encoding::Int, {32, 32, 32, 32}},
    {Encoding::Int, {16, 16, 16, 16}},
    {Encoding::Int, {8, 8, 8, 8}},
    {Encoding::Int, {32}},
    {Encoding::Int, {32, 32}},
    {Encoding::Int, {16, 16}},
    {Encoding::Int, {8, 8}},
    {Encoding::Int, {16}},
    {Encoding::Int, {8}},
    {Encoding::Uint, {32, 32, 32, 32}},
    {Encoding::Uint, {16, 16, 16, 16}},
    {Encoding::Uint, {8, 8, 8, 8}},
    {Encoding::Uint, {32}},
    {Encoding::Uint, {10, 10, 10, 2}},
    {Encoding::Uint, {32, 32}},
    {Encoding::Uint, {16, 16}},
    {Encoding::Uint, {8, 8}},
    {Encoding::Uint, {16}},
    {Encoding::Uint, {8}},
};

nir::Value channel_or_zero(nir::Builder& b, nir::Value texel, unsigned i) {
    return i < texel.components() ? texel.channel(i) : b.u32(0);
}

// One channel, converted to its encoding and held in the low `bits` bits.
nir::Value encode_channel(nir::Builder& b, nir::Value value, Encoding encoding, unsigned bits) {
    const auto all = uint32_t(low_mask(bits));
    const uint32_t largest = all >> 1;
    if (bits == 32)
        return value;
    switch (encoding) {
    case Encoding::Unorm: return b.f2i(b.fround_even(b.fmul(b.fsat(value), b.f32(float(all)))));
    case Encoding::Snorm:
        value = b.fmul(b.fmin(b.fmax(value, b.f32(-1)), b.f32(1)), b.f32(float(largest)));
        return b.iand(b.f2i(b.fround_even(value)), b.u32(all));
    case Encoding::Int: return b.iand(b.imin(b.imax(value, b.u32(~largest)), b.u32(largest)), b.u32(all));
    case Encoding::Uint: return b.umin(value, b.u32(all));
    case Encoding::Float: break;
    }
    // The shorter floats are a half without its sign and its last bits.
    return bits == 16 ? b.pack_half(value, b.f32(0))
                      : b.ushr(b.pack_half(b.fmax(value, b.f32(0)), b.f32(0)), b.u32(15 - bits));
}

// As encode_channel(), for a width below 32 that is known only when the shader runs. The caller masks the result.
nir::Value encode_bound_channel(nir::Builder& b, nir::Value value, BaseType type, nir::Value encoding, nir::Value bits,
                                nir::Value all) {
    const nir::Value largest = b.ushr(all, b.u32(1));
    if (type == BaseType::Int)
        return b.imin(b.imax(value, b.inot(largest)), largest);
    if (type == BaseType::Uint)
        return b.umin(value, all);
    const nir::Value is_signed = b.ieq(encoding, b.u32(uint32_t(Encoding::Snorm)));
    const nir::Value clamped = b.fmin(b.fmax(value, b.bcsel(is_signed, b.f32(-1), b.f32(0))), b.f32(1));
    const nir::Value fixed = b.f2i(b.fround_even(b.fmul(clamped, b.u2f(b.bcsel(is_signed, largest, all)))));
    const nir::Value half = b.pack_half(b.fmax(value, b.f32(0)), b.f32(0));
    const nir::Value short_float = b.ushr(half, b.isub(b.u32(15), bits));
    const nir::Value is_half = b.ieq(bits, b.u32(16));
    const nir::Value real = b.bcsel(is_half, b.pack_half(value, b.f32(0)), short_float);
    return b.bcsel(b.ieq(encoding, b.u32(uint32_t(Encoding::Float))), real, fixed);
}

// Calls store(words) in a branch for each size of texel, because the number of words in a TMU write is fixed in the
// code.
void pack_bound_texel(nir::Builder& b, uint32_t image, nir::Value index, nir::Value texel, auto store) {
    const BaseType type = b.shader().interface.resources[image].texel_type;
    // UniformKind::TexelFormat lists the words.
    const auto format_word = [&](uint32_t which) { return b.image_format(index, image, which); };
    const nir::Value encoding = format_word(4), starts_with_blue = b.ine(format_word(5), b.u32(0));
    const auto channel = [&](unsigned i) { return channel_or_zero(b, texel, i); };
    const nir::Value red = channel(0), blue = channel(2);
    std::array<nir::Value, 4> words{b.bcsel(starts_with_blue, blue, red), channel(1),
                                    b.bcsel(starts_with_blue, red, blue), channel(3)};
    // Channels narrower than 32 bits fill at most two words. Channels of 32 bits are stored as they came.
    std::array<nir::Value, 2> narrow{b.u32(0), b.u32(0)};
    nir::Value at = b.u32(0);
    for (unsigned i = 0; i < 4; ++i) {
        const nir::Value bits = format_word(i), all = b.inot(b.ishl(b.u32(~0U), bits));
        const nir::Value encoded = b.iand(encode_bound_channel(b, words[i], type, encoding, bits, all), all);
        const nir::Value field = b.ishl(encoded, b.iand(at, b.u32(31)));
        const nir::Value in_first = i < 2 ? field : b.bcsel(b.ult(at, b.u32(32)), field, b.u32(0));
        narrow = {b.ior(narrow[0], in_first), b.ior(narrow[1], b.ixor(field, in_first))};
        at = b.iadd(at, bits);
    }
    for (unsigned i = 0; i < 2; ++i)
        words[i] = b.bcsel(b.ieq(format_word(0), b.u32(32)), words[i], narrow[i]);
    for (const unsigned count : {1, 2}) {
        b.begin_if(b.uge(b.u32(32 * count), at));
        store(b.vec(nir::Values(words.data(), count)));
        b.begin_else();
    }
    store(b.vec(nir::Values(words.data(), 4)));
    b.end_if();
    b.end_if();
}

} // namespace

nir::Value pack_texel(nir::Builder& b, const TexelFormat& format, nir::Value texel) {
    std::array<nir::Value, 4> words{b.u32(0), b.u32(0), b.u32(0), b.u32(0)};
    unsigned at = 0;
    for (unsigned i = 0; i < 4 && format.bits[i] != 0; at += format.bits[i++]) {
        const nir::Value channel = channel_or_zero(b, texel, i);
        words[at / 32] =
            b.ior(words[at / 32], b.ishl(encode_channel(b, channel, format.encoding, format.bits[i]), b.u32(at % 32)));
    }
    return b.vec(nir::Values(words.data(), divide_up(at, 32)));
}

void store_packed_texel(nir::Builder& b, const nir::Instr& store, nir::Values sources) {
    const Resource& image = b.shader().interface.resources[store.resource()];
    const std::array<nir::Value, 4> given{sources[0], sources[1], sources[2], sources[3]};
    const auto store_words = [&b, store, given](nir::Value words) {
        const std::array<nir::Value, 4> packed{given[0], given[1], given[2], words};
        b.copy(store, packed);
    };
    if (image.format != 0 && image.format < std::size(texel_formats))
        store_words(pack_texel(b, texel_formats[image.format], given[3]));
    else
        pack_bound_texel(b, store.resource(), given[0], given[3], store_words);
}

} // namespace tepui::v3d
