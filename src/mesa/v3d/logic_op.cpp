#include "mesa/v3d/logic_op.h"

#include "util/bits.h"

#include "util/format/u_format.h"

namespace tepui::mesa {
namespace {

// The number of a pipe_logicop is its truth table: bit 2 * s + d is the result for a source bit s and an old bit d.
nir::Value apply_truth_table(nir::Builder& b, unsigned table, nir::Value source, nir::Value old) {
    const auto for_source_bit = [&](unsigned bit) {
        const unsigned row = table >> 2 * bit & 3;
        return row == 0 ? b.u32(0) : row == 1 ? b.inot(old) : row == 2 ? old : b.u32(~0U);
    };
    const nir::Value if_clear = for_source_bit(0), if_set = for_source_bit(1);
    return b.ixor(if_clear, b.iand(source, b.ixor(if_clear, if_set)));
}

bool depends_on_target(unsigned table) {
    return ((table ^ table >> 1) & 0b0101) != 0;
}

// One channel, from and to the form in which the tile buffer gives and takes it.
nir::Value combine_channel(nir::Builder& b, unsigned table, pipe_format format, unsigned channel, nir::Value source,
                           nir::Value old) {
    const unsigned stored_bits = util_format_get_component_bits(format, UTIL_FORMAT_COLORSPACE_RGB, channel);
    const bool is_integer = util_format_is_pure_integer(format);
    const bool is_signed = util_format_is_pure_sint(format) || util_format_is_snorm(format);
    // The tile buffer holds the narrower normalised formats in eight bits, and rounds them only when it is stored.
    const bool is_widened = !is_integer && util_format_get_blocksizebits(format) <= 16 && stored_bits < 8;
    const unsigned bits = stored_bits == 0 || is_widened ? 8 : stored_bits;
    const auto scale = float(low_mask(bits - (is_signed ? 1 : 0)));
    const auto to_bits = [&](nir::Value value) {
        if (is_integer)
            return value;
        const nir::Value above = b.fmax(value, b.f32(is_signed ? -1 : 0));
        const nir::Value clamped = b.fmin(above, b.f32(1));
        return b.f2i(b.fround_even(b.fmul(clamped, b.f32(scale))));
    };
    const nir::Value source_bits = to_bits(source);
    const nir::Value result = apply_truth_table(b, table, source_bits, to_bits(old));
    // The tile buffer would clamp what has bits to spare.
    const nir::Value spare = b.u32(32 - bits);
    const nir::Value kept = b.alu(is_signed ? nir::Op::ishr : nir::Op::ushr, b.ishl(result, spare), spare);
    if (is_integer)
        return kept;
    const nir::Value real = b.i2f(kept);
    return b.fmul(real, b.f32(1 / scale));
}

} // namespace

bool store_with_logic_op(nir::Builder& b, const v3d_fs_key& key, uint32_t target, nir::Value colour) {
    const pipe_format format = key.color_fmt[target].format;
    const unsigned table = key.logicop_func;
    if (table == PIPE_LOGICOP_COPY || util_format_is_float(format) || util_format_is_srgb(format))
        return false;
    const unsigned channels = util_format_get_nr_components(format);
    const bool per_sample = key.msaa && depends_on_target(table);
    for (uint32_t sample = 0; sample < (per_sample ? V3D_MAX_SAMPLES : 1); ++sample) {
        const nir::Value old =
            depends_on_target(table) ? b.load_framebuffer(channels, 32, target, 0, sample) : b.u32(0).splat(4);
        std::array<nir::Value, 4> result;
        for (unsigned i = 0; i < channels; ++i)
            result[i] = combine_channel(b, table, format, i, colour.channel(i), old.channel(i));
        const nir::Value whole = b.vec(nir::Values(result.data(), channels));
        if (per_sample)
            b.store_output_sample(whole, target, 0, sample);
        else
            b.store_output(whole, target, 0);
    }
    return true;
}

} // namespace tepui::mesa
