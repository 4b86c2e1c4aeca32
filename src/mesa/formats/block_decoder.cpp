// The BC decoders are in Mesa's utility library. The ASTC decoder belongs to its OpenGL front end, so the build
// compiles that one file, and the three questions that it asks about formats are answered here from the utility
// library.
#include "mesa/formats/block_decoder.h"

#include <cstring>

#include "main/texcompress_astc.h"
#include "util/format/u_format.h"

bool _mesa_is_format_astc_2d(mesa_format format) {
    return util_format_description(format)->layout == UTIL_FORMAT_LAYOUT_ASTC;
}

bool _mesa_is_format_srgb(mesa_format format) {
    return util_format_is_srgb(format);
}

void _mesa_get_format_block_size(mesa_format format, unsigned* bw, unsigned* bh) {
    *bw = util_format_get_blockwidth(format);
    *bh = util_format_get_blockheight(format);
}

namespace tepui::mesa {

namespace {

pipe_format mesa_format_of(runtime::Format format) {
    if (format.numeric == runtime::Numeric::Snorm)
        return format.layout == runtime::Layout::Bc4 ? PIPE_FORMAT_RGTC1_SNORM : PIPE_FORMAT_RGTC2_SNORM;
    // From Layout::Bc1 on.
    static constexpr pipe_format formats[] = {
        PIPE_FORMAT_DXT1_RGBA,   PIPE_FORMAT_DXT3_RGBA,       PIPE_FORMAT_DXT5_RGBA,      PIPE_FORMAT_RGTC1_UNORM,
        PIPE_FORMAT_RGTC2_UNORM, PIPE_FORMAT_BPTC_RGB_UFLOAT, PIPE_FORMAT_BPTC_RGB_FLOAT, PIPE_FORMAT_BPTC_RGBA_UNORM,
        PIPE_FORMAT_ASTC_4x4,    PIPE_FORMAT_ASTC_5x4,        PIPE_FORMAT_ASTC_5x5,       PIPE_FORMAT_ASTC_6x5,
        PIPE_FORMAT_ASTC_6x6,    PIPE_FORMAT_ASTC_8x5,        PIPE_FORMAT_ASTC_8x6,       PIPE_FORMAT_ASTC_8x8,
        PIPE_FORMAT_ASTC_10x5,   PIPE_FORMAT_ASTC_10x6,       PIPE_FORMAT_ASTC_10x8,      PIPE_FORMAT_ASTC_10x10,
        PIPE_FORMAT_ASTC_12x10,  PIPE_FORMAT_ASTC_12x12};
    return formats[unsigned(format.layout) - unsigned(runtime::Layout::Bc1)];
}

void decode_float_block(runtime::Format format, const uint8_t* block, uint8_t* texels) {
    float colors[16][4];
    util_format_unpack_rgba_rect(mesa_format_of(format), colors, 4 * sizeof colors[0], block, format.bytes(), 4, 4);
    const unsigned bytes = runtime::decoded_format(format).bytes();
    for (unsigned i = 0; i < 16; ++i)
        std::memcpy(texels + i * bytes, colors[i], bytes);
}

} // namespace

void decode_block(runtime::Format format, const uint8_t* block, uint8_t* texels) {
    if (runtime::decoded_format(format).numeric == runtime::Numeric::Float)
        return decode_float_block(format, block, texels);
    const pipe_format linear = mesa_format_of(format);
    const unsigned width = format.info().block_width, height = format.info().block_height;
    if (!_mesa_is_format_astc_2d(linear))
        return util_format_unpack_rgba_8unorm_rect(linear, texels, 4 * width, block, format.bytes(), width, height);
    // ASTC interpolates sRGB endpoints in its own way. The result is still sRGB.
    _mesa_unpack_astc_2d_ldr(texels, 4 * width, block, format.bytes(), width, height,
                             format.numeric == runtime::Numeric::Srgb ? util_format_srgb(linear) : linear);
}

} // namespace tepui::mesa
