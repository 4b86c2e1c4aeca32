#include "mesa/v3d/pack_texels.h"

#include <algorithm>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/form/rewriter.h"

#include "util/format/u_format.h"

namespace tepui::mesa {
namespace {

// SPIR-V's R32ui, Rg32ui and Rgba32ui, by the number of words. No format of three words can be bound.
constexpr uint32_t word_formats[] = {0, 33, 35, 30, 30};

// Three mantissas of nine bits under one exponent, as EXT_texture_shared_exponent defines them.
nir::Value pack_shared_exponent(nir::Builder& b, nir::Value texel) {
    constexpr float largest = 65408;
    constexpr uint32_t float_bias = 127, mantissa_bits = 9, lowest_exponent = float_bias - 16;
    const nir::Value positive = b.fmax(texel.channels(0, 3), b.f32(0));
    const nir::Value colour = b.fmin(positive, b.f32(largest));
    const nir::Value brightest = b.fmax(b.fmax(colour.channel(0), colour.channel(1)), colour.channel(2));
    // Rounding the brightest channel to its mantissa may carry into the exponent.
    const nir::Value rounded = b.iadd(brightest, b.u32(1U << (23 - mantissa_bits)));
    const nir::Value own_exponent = b.ushr(rounded, b.u32(23));
    const nir::Value exponent = b.umax(own_exponent, b.u32(lowest_exponent));
    const nir::Value scale_exponent = b.isub(b.u32(2 * float_bias + mantissa_bits - 1), exponent);
    const nir::Value scaled = b.fmul(colour, b.ishl(scale_exponent, b.u32(23)));
    const nir::Value mantissas = b.f2u(b.fadd(scaled, b.f32(0.5F)));
    nir::Value word = b.isub(exponent, b.u32(lowest_exponent));
    for (unsigned i = 3; i-- > 0;)
        word = b.ior(b.ishl(word, b.u32(mantissa_bits)), mantissas.channel(i));
    return word;
}

v3d::TexelEncoding encoding_of(const util_format_channel_description& field) {
    using enum v3d::TexelEncoding;
    const bool is_signed = field.type == UTIL_FORMAT_TYPE_SIGNED;
    if (field.type == UTIL_FORMAT_TYPE_FLOAT)
        return Float;
    return field.normalized != 0 ? (is_signed ? Snorm : Unorm) : (is_signed ? Int : Uint);
}

nir::Value pack_in_format(nir::Builder& b, pipe_format format, nir::Value texel) {
    if (format == PIPE_FORMAT_R9G9B9E5_FLOAT)
        return pack_shared_exponent(b, texel);
    if (format == PIPE_FORMAT_R11G11B10_FLOAT)
        return v3d::pack_texel(b, {v3d::TexelEncoding::Float, {11, 11, 10}}, texel);
    const auto& description = *util_format_description(format);
    const int typed = util_format_get_first_non_void_channel(format);
    if (description.layout != UTIL_FORMAT_LAYOUT_PLAIN || typed < 0 || description.channel[typed].size > 32)
        fail(ErrorKind::Unsupported, "an image of format {} cannot be stored to", description.short_name);

    v3d::TexelFormat layout{encoding_of(description.channel[typed])};
    std::array<nir::Value, 4> fields;
    for (unsigned field = 0; field < description.nr_channels; ++field) {
        // The swizzle says which field each channel is loaded from.
        const auto channel = unsigned(std::ranges::find(description.swizzle, field) - description.swizzle);
        fields[field] = channel < texel.components() ? texel.channel(channel) : b.u32(0);
        layout.bits[field] = description.channel[field].size;
    }
    return v3d::pack_texel(b, layout, b.vec(nir::Values(fields.data(), description.nr_channels)));
}

} // namespace

void pack_stored_texels(nir::Shader& shader) {
    std::vector<pipe_format> formats;
    for (const Resource& resource : shader.interface.resources)
        formats.push_back(pipe_format(resource.format));
    nir::lower_instructions(shader, {nir::Op::image_store},
                            [&](nir::Builder& b, const nir::Instr& store, nir::Values given) {
                                std::array sources{given[0], given[1], given[2], given[3]};
                                Resource& image = b.shader().interface.resources[store.resource()];
                                sources[3] = pack_in_format(b, formats[store.resource()], sources[3]);
                                image.format = word_formats[sources[3].components()];
                                b.copy(store, sources);
                                return nir::Value();
                            });
}

} // namespace tepui::mesa
