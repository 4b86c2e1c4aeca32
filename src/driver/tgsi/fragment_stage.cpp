// The fragment stage. TGSI has no barycentric coordinates, so the driver interpolates every input before the shader
// starts, where its declaration says, and again for each INTERP instruction.
#include <algorithm>

#include "driver/tgsi/stage.h"

namespace tepui::driver {

void TgsiFragmentStage::shade(const Fragments& fragments, runtime::FragmentOutputs& results) {
    fragments_ = &fragments;
    for (const std::vector<const tgsi::Declaration*>* list : {&inputs_, &system_values_})
        for (const tgsi::Declaration* entry : *list)
            fill_input(*entry);
    run(fragments.lanes(), ~fragments.covered());
    store_fragments(results);
}

void TgsiFragmentStage::fill_input(const tgsi::Declaration& entry) {
    const Fragments& fragments = *fragments_;
    const std::string name = entry.semantic();
    const auto fill = [&](auto value) { fill_register(machine_, entry, fragments.lanes(), value); };
    // value(lane) gives all four channels at once.
    const auto fill_floats = [&](auto value) {
        std::array<std::array<float, 4>, tgsi::max_lanes> values{};
        for (unsigned lane = 0; lane < fragments.lanes(); ++lane)
            values[lane] = value(lane);
        fill([&](unsigned lane, unsigned c) { return as_bits(values[lane][c]); });
    };
    const bool old_chip = executable.limits.interpolators.has_value();
    if (name == "POSITION")
        fill_floats([&](unsigned lane) {
            const std::array<float, 4> position = fragments.frag_coord(lane);
            // The old chips know only their own rows and columns.
            const float x = float(fragments.x(lane)) + 0.5F, y = float(fragments.y(lane)) + 0.5F;
            return old_chip ? std::array{x, y, position[2], position[3]} : position;
        });
    else if (name == "PCOORD")
        fill_floats([&](unsigned lane) {
            const std::array<float, 2> at = fragments.point_coord(lane);
            return std::array{at[0], at[1], 0.0F, 1.0F};
        });
    else if (name == "SAMPLEPOS")
        fill_floats([&](unsigned lane) {
            const runtime::WindowPoint at = fragments.place_in_pixel(lane, runtime::PixelPlace::Sample);
            return std::array{float(at[0]), float(at[1]), 0.0F, 0.0F};
        });
    else if (name == "FACE")
        fill([&](unsigned, unsigned) { return as_bits(fragments.primitive().front_facing ? 1 : old_chip ? 0 : -1); });
    else if (name == "PRIM_ID")
        fill([&](unsigned, unsigned) { return fragments.primitive().id; });
    else if (name == "SAMPLEID")
        fill([&](unsigned lane, unsigned) { return fragments.sample_id(lane); });
    else if (name == "SAMPLEMASK")
        fill([&](unsigned lane, unsigned) { return fragments.sample_mask_in(lane); });
    else if (name == "HELPER_INVOCATION")
        fill([covered = fragments.covered()](unsigned lane, unsigned) { return uint32_t(covered >> lane & 1) - 1; });
    else if (entry.file == tgsi::File::SystemValue)
        refuse_semantic(entry);
    else
        fill_varying(entry);
}

void TgsiFragmentStage::fill_varying(const tgsi::Declaration& entry) {
    using runtime::PixelPlace;
    const Fragments& fragments = *fragments_;
    const auto fill = [&](auto value) { fill_register(machine_, entry, fragments.lanes(), value); };
    const auto back = back_colors_.find(entry.first);
    const bool takes_back = back != back_colors_.end() && !fragments.primitive().front_facing;
    const uint32_t word = takes_back ? back->second : 4 * entry.first;
    if (entry.has_word("CONSTANT"))
        return fill([&](unsigned, unsigned c) { return fragments.flat(word + c); });
    const PixelPlace place = fragments.effective(entry.has_word("SAMPLE")     ? PixelPlace::Sample
                                                 : entry.has_word("CENTROID") ? PixelPlace::Centroid
                                                                              : PixelPlace::Centre);
    runtime::WaveWords i, j;
    if (entry.has_word("LINEAR"))
        fragments.linear_weights(place, i.data(), j.data());
    else
        fragments.perspective_weights(place, i.data(), j.data());
    fill([&](unsigned lane, unsigned c) {
        return as_bits(fragments.interpolate(word + c, {as_float(i[lane]), as_float(j[lane])}));
    });
}

runtime::Texel TgsiFragmentStage::interpolate(tgsi::Opcode opcode, uint32_t input, unsigned lane,
                                              std::array<uint32_t, 2> where) {
    const Fragments& fragments = *fragments_;
    const tgsi::Declaration& entry = *program().declaration(tgsi::File::Input, input);
    runtime::WindowPoint at{0.5 + as_float(where[0]), 0.5 + as_float(where[1])};
    if (opcode == tgsi::Opcode::INTERP_CENTROID)
        at = fragments.place_in_pixel(lane, runtime::PixelPlace::Centroid);
    else if (opcode == tgsi::Opcode::INTERP_SAMPLE)
        at = fragments.pattern.positions[where[0] % fragments.pattern.count];
    const runtime::Barycentric weights = fragments.weights(lane, at, !entry.has_word("LINEAR"));
    const bool is_flat = entry.has_word("CONSTANT");
    runtime::Texel values;
    for (uint32_t c = 0; c < 4; ++c)
        values[c] = is_flat ? fragments.flat(4 * input + c) : as_bits(fragments.interpolate(4 * input + c, weights));
    return values;
}

runtime::Texel TgsiFragmentStage::stored_color(uint32_t output, unsigned lane) {
    const uint32_t target = program().declaration(tgsi::File::Output, output)->semantic_index();
    return fragments_->stored_color(lane, target, fragments_->sample_id(lane));
}

void TgsiFragmentStage::store_fragments(runtime::FragmentOutputs& results) {
    for (size_t quad = 0; quad < fragments_->quads.size(); ++quad)
        results.alive[quad] &= machine_.alive() >> 4 * quad;
    for (const tgsi::Declaration* output : outputs_) {
        const auto store = [&](unsigned channel, runtime::WaveWords& to) {
            const tgsi::Lanes& value = machine_.channel(tgsi::File::Output, output->first, channel);
            for_each_bit(machine_.alive() & ~value.undefined, [&](unsigned lane) { to[lane] = value.words[lane]; });
        };
        const std::string name = output->semantic();
        const uint32_t target = output->semantic_index();
        for (unsigned c = 0; name == "COLOR" && target < runtime::max_color_targets && c < 4; ++c)
            store(c, results.colors[target][c]);
        if (name == "POSITION")
            store(2, results.depth);
        else if (name == "STENCIL")
            store(1, results.stencil);
        else if (name == "SAMPLEMASK")
            store(0, results.sample_mask);
    }
}

} // namespace tepui::driver
