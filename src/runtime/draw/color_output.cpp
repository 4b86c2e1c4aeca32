// Works on 16 lanes at a time. Blending sees the shader's channels, so stored ones are swizzled on the way in and out.
#include "runtime/draw/color_output.h"

#include <cstring>

#include "runtime/texel_access.h"

namespace tepui::runtime {
namespace {

void load_stored(const QuadTexels& texels, size_t first, Format format, ColorLanes& words) {
    with_texel_size(format.bytes(), [&](auto bytes) {
        for (unsigned lane = 0; lane < batch_lanes; ++lane)
            load_lane<bytes(), batch_lanes>(texels[first + lane], words, lane);
    });
}

void store_stored(const QuadTexels& texels, size_t first, Format format, const ColorLanes& words) {
    with_texel_size(format.bytes(), [&](auto bytes) {
        for (unsigned lane = 0; lane < batch_lanes; ++lane)
            std::memcpy(texels[first + lane], texel_of_lane<batch_lanes>(words, lane).data(), bytes());
    });
}

void take_colors(const std::array<WaveWords, 4>& channels, size_t first, const std::array<uint8_t, 4>& order,
                 ColorLanes& colors) {
    for (unsigned i = 0; i < 4; ++i)
        std::copy_n(&channels[order[i]][first], batch_lanes, colors[i].begin());
}

} // namespace

ColorOutput::ColorOutput(Memory& memory, const DrawState& state, unsigned index)
    : memory_(memory), state_(state), index_(index), target_(*state.colors[index]) {
    const Texture& texture = target_.attachment.texture;
    conversion_.format = texture.format;
    conversion_.wraps = target_.wraps;
    // Where several channels are read from one, as with luminance, the first is stored.
    for (unsigned i = 4; i-- != 0;)
        if (texture.swizzle[i] <= Swizzle::A)
            shader_channel_[unsigned(texture.swizzle[i])] = i;
    unsigned stored_mask = 0;
    for (unsigned i = 0; i < 4; ++i)
        stored_mask |= (target_.write_mask >> shader_channel_[i] & 1) << i;
    conversion_.set_write_mask(15);
    const Texel all_bits = conversion_.written_bits;
    conversion_.set_write_mask(stored_mask);
    merges_ = target_.logic_op || conversion_.written_bits != all_bits;
    // The exponent belongs to no channel.
    if (texture.format.layout == Layout::RGB9E5 && stored_mask != 0)
        conversion_.written_bits[0] |= ~all_bits[0];

    blends_ = target_.blend && !texture.format.is_integer();
    if (texture.format.numeric != Numeric::Float)
        blend_range_ = {texture.format.numeric == Numeric::Snorm ? -1.0F : 0.0F, 1};
}

void ColorOutput::encode(const FragmentOutputs& outputs, size_t first, const ColorLanes& old,
                         ColorLanes& texels) const {
    ColorLanes colors;
    if (blends_) {
        ColorLanes source, second_source, stored, blended;
        take_colors(outputs.colors[index_], first, {0, 1, 2, 3}, source);
        if (target_.blend->has_second_source())
            take_colors(outputs.colors[1], first, {0, 1, 2, 3}, second_source);
        decode_lanes<batch_lanes>(conversion_.format, old, stored);
        blend_lanes(*target_.blend, blend_range_, source, second_source,
                    apply_swizzle<batch_lanes>(target_.attachment.texture, stored), blended);
        for (unsigned i = 0; i < 4; ++i)
            colors[i] = blended[shader_channel_[i]];
    } else {
        take_colors(outputs.colors[index_], first, shader_channel_, colors);
    }
    conversion_.apply(colors, old, texels);
}

void ColorOutput::merge(const ColorLanes& old, const ColorLanes& texels, ColorLanes& merged) const {
    const unsigned table = target_.logic_op.value_or(12);
    const auto entry = [table](unsigned row) { return -(table >> row & 1); };
    for (unsigned word = 0; word < divide_up(conversion_.format.bytes(), 4); ++word)
        for (unsigned lane = 0; lane < batch_lanes; ++lane) {
            const uint32_t source = texels[word][lane], stored = old[word][lane];
            const uint32_t result = (~source & ~stored & entry(0)) | (~source & stored & entry(1)) |
                                    (source & ~stored & entry(2)) | (source & stored & entry(3));
            merged[word][lane] = stored ^ ((stored ^ result) & conversion_.written_bits[word]);
        }
}

void ColorOutput::write(std::span<const FragmentQuad> quads, const FragmentOutputs& outputs) const {
    QuadTexels places;
    // One colour makes the same texel in every sample, unless it is blended.
    std::array<ColorLanes, max_wave_lanes / batch_lanes> encoded;
    ColorLanes old{}, merged{};
    for (unsigned sample = 0; sample < state_.samples; ++sample) {
        places.find(memory_, target_.attachment, quads, sample, coverage_of_stored_sample(state_, sample));
        vectorized([&] {
            for (size_t first = 0; first < 4 * quads.size(); first += batch_lanes) {
                ColorLanes& texels = encoded[first / batch_lanes];
                if (blends_ || merges_)
                    load_stored(places, first, conversion_.format, old);
                if (blends_ || sample == 0)
                    encode(outputs, first, old, texels);
                if (merges_)
                    merge(old, texels, merged);
                store_stored(places, first, conversion_.format, merges_ ? merged : texels);
            }
        });
    }
}

void resolve_quads(Memory& memory, const DrawState& state, std::span<const FragmentQuad> quads) {
    const Attachment &from = state.colors[0]->attachment, &to = *state.resolve_target;
    const Format format = from.texture.format;
    const unsigned count = format.is_integer() ? 1 : from.texture.samples;
    QuadTexels places;
    std::array<ColorLanes, max_samples> samples{};
    for (size_t first = 0; first < quads.size(); first += batch_lanes / 4) {
        const auto some = quads.subspan(first, std::min<size_t>(batch_lanes / 4, quads.size() - first));
        for (unsigned sample = 0; sample < count; ++sample) {
            places.find(memory, from, some, sample, ~QuadCoverage{0});
            load_stored(places, 0, format, samples[sample]);
        }
        ColorLanes mean, texels;
        if (count == 1)
            decode_lanes<batch_lanes>(format, samples[0], mean);
        else
            resolve_samples(format, std::span(samples).first(count), mean);
        encode_lanes<batch_lanes>(to.texture.format, mean, texels);
        places.find(memory, to, some, 0, ~QuadCoverage{0});
        store_stored(places, 0, to.texture.format, texels);
    }
}

} // namespace tepui::runtime
