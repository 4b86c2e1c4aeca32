// Selects a fragment shader's dealings with the tile buffer: it may read what a colour target holds, and it ends by
// writing its sample mask, depth and colours. What it writes decides whether the depth test can come first.
#include <algorithm>

#include "broadcom/compiler/inputs.h"
#include "broadcom/compiler/lower.h"
#include "broadcom/compiler/selector.h"

namespace tepui::v3d {
namespace {

// A byte for each access to the tile buffer says what it is.
namespace tile_config {
constexpr uint32_t plain = 0xff; // four 16-bit floats to target 0, which is what a byte is when none is left
constexpr uint32_t per_pixel = 1 << 2;

uint32_t depth(const qpu::Device& device, bool from_shader) {
    const uint32_t own_value = 1U << device.per_pixel_depth_bit;
    return 0x80 | (per_pixel & ~own_value) | (from_shader ? own_value : 0);
}

// `words` counts those of one sample.
uint32_t colour(const qpu::Device& device, const BindingAbi& abi, const nir::Shader& shader, uint32_t target,
                uint32_t words, bool per_sample) {
    const bool names_integers = device.tile_buffer_names_integers && is_integer_target(shader, target);
    const uint32_t type = is_half_target(shader, abi, target) ? 0xc2 : names_integers ? 0x40 : 0;
    return type | (7 - target) << 3 | (per_sample ? 0 : per_pixel) | (words - 1);
}
} // namespace tile_config

} // namespace

// A pixel has four multisample flags even if the framebuffer has one sample.
Scalar Selector::covered_samples() {
    const Scalar flags = compute(qpu::Op::Msf);
    return compute(qpu::Op::And, flags, uniform(abi_.global_word(UniformKind::AllSamples)));
}

// One configuration reads all samples of a target in turn, so the first load of any of them reads the others too.
const std::vector<Scalar>& Selector::read_target(const nir::Instr& load) {
    std::vector<Scalar>& words = old_colours_.at(load.location());
    const uint32_t config =
        tile_config::colour(device_, abi_, shader_, load.location(), load.components, key_.multisampled);
    while (words.size() < size_t{load.components} * (key_.multisampled ? samples_per_pixel : 1)) {
        const mir::Operand word = b_.value(register_class);
        mir::Instr& read = words.empty() ? b_.emit(TileRead, {word}, {operand_of(constant(0xffffff00 | config))})
                                         : b_.emit(TileRead, {word}, {});
        read.flags |= mir::Instr::SideEffects;
        words.push_back(value_of(word));
    }
    return words;
}

// Emits the writes to the tile buffer, which must come last: depth, if it is needed, and then the colour targets.
void Selector::finish_fragment() {
    if (!outputs_[location::sample_mask].empty())
        emit({qpu::Op::Setmsf, compute(qpu::Op::And, covered_samples(), outputs_[location::sample_mask][0])}, {},
             nullptr);
    const bool has_colour = std::any_of(outputs_.begin(), outputs_.begin() + location::first_builtin,
                                        [](const std::vector<Scalar>& words) { return !words.empty(); });
    const bool asks_early_tests = shader_.interface.fragment.early_fragment_tests;
    const bool has_depth = !outputs_[location::depth].empty() && !asks_early_tests;
    FragmentLaunch& fragment = launch_.fragment;
    fragment.discards = analysis_.discards || !outputs_[location::sample_mask].empty();
    // The depth test comes first unless the shader has a say in it, or has nothing else to write to the tile buffer.
    fragment.allows_early_z =
        asks_early_tests || (has_colour && !has_depth && !fragment.discards && !analysis_.writes_memory);
    // The payload's Z is only reliable in a shader that writes depth.
    fragment.writes_z = !fragment.allows_early_z || reads_depth_ || (!has_colour && device_.always_needs_tile_write);

    struct Write {
        uint32_t config;
        std::vector<Scalar> words;
        SourceLine line;
    };
    std::vector<Write> writes;
    if (fragment.writes_z)
        writes.push_back({tile_config::depth(device_, has_depth),
                          {has_depth ? outputs_[location::depth][0] : constant(0)},
                          output_lines_[location::depth]});
    for (uint32_t target = 0; target < device_.color_targets; ++target) {
        const bool per_sample = (per_sample_targets_ >> target & 1) != 0;
        const auto words = uint32_t(outputs_[target].size() / (per_sample ? samples_per_pixel : 1));
        if (words != 0)
            writes.push_back({tile_config::colour(device_, abi_, shader_, target, words, per_sample), outputs_[target],
                              output_lines_[target]});
    }
    // A reload is a TMU request, and so may not come between these.
    b_.begin_no_spill();
    for (size_t i = 0; i < writes.size(); ++i) {
        if (writes[i].line.known())
            b_.set_location(location_of(writes[i].line));
        // One uniform configures four writes, and is left out if all four are the default.
        uint32_t configs = 0;
        for (size_t byte = 4; byte-- > 0;)
            configs = configs << 8 | (i + byte < writes.size() ? writes[i + byte].config : tile_config::plain);
        for (size_t word = 0; word < writes[i].words.size(); ++word) {
            const bool configures = word == 0 && i % 4 == 0 && configs != ~0U;
            write_magic(configures ? qpu::Magic::Tlbu : qpu::Magic::Tlb, writes[i].words[word],
                        configures ? std::optional(configs) : std::nullopt);
        }
    }
    b_.end_no_spill();
}

} // namespace tepui::v3d
