#include "freedreno/ir3/context.h"

namespace tepui::ir3 {
namespace {

// Ranges leave this many words, so the driver parameters always fit, and most literals do.
constexpr uint32_t words_kept_for_singles = 64;

uint64_t key_of(ConstWord word) {
    return uint64_t(word.kind) << 32 | word.value;
}

} // namespace

uint32_t ConstFile::room() const {
    return (limit_ - std::min(limit_, used_words() + words_kept_for_singles)) & ~3U;
}

uint32_t ConstFile::take_range(uint32_t words) {
    TEPUI_CHECK(words <= room());
    const uint32_t first = launch_.first_const_word;
    launch_.first_const_word += align_up(words, 4);
    return first;
}

std::optional<uint32_t> ConstFile::place(ConstWord word) {
    if (const auto found = placed_.find(key_of(word)); found != placed_.end())
        return launch_.first_const_word + found->second;
    if (used_words() >= limit_)
        return std::nullopt;
    placed_[key_of(word)] = uint32_t(launch_.const_words.size());
    launch_.const_words.push_back(word);
    return used_words() - 1;
}

// Fragment shaders run in double waves, as in Mesa. So does a workgroup that single waves could not hold.
Context::Context(const Settings& settings, nir::Shader& code, uint32_t const_vec4s)
    : Settings(settings), shader(code), tuning(tuning_for(code.stage())), consts(launch, const_vec4s) {
    const bool needs_double = code.interface.workgroup_invocations() > core.max_waves * adreno::single_wave_lanes;
    launch.wave_lanes =
        stage() == Stage::Fragment || needs_double ? adreno::double_wave_lanes : adreno::single_wave_lanes;
}

} // namespace tepui::ir3
