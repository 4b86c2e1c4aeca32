#include "freedreno/ir3/context.h"

namespace tepui::ir3 {
namespace {

constexpr uint32_t words_kept_for_driver = 12;
constexpr uint32_t words_kept_for_singles = 64;

uint64_t key_of(ConstWord word) {
    return uint64_t(word.kind) << 32 | word.value;
}

} // namespace

uint32_t ConstFile::room() const {
    return (limit_ - std::min(limit_, used_words() + words_kept_for_singles)) & ~3U;
}

uint32_t ConstFile::take_range(uint32_t words) {
    TEPUI_CHECK(launch_.const_words.empty() && words <= room());
    const uint32_t first = launch_.first_const_word;
    launch_.first_const_word += align_up(words, 4);
    return first;
}

std::optional<uint32_t> ConstFile::find(ConstWord word) const {
    const auto found = placed_.find(key_of(word));
    return found == placed_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<uint32_t> ConstFile::place(ConstWord word) {
    if (const std::optional<uint32_t> number = find(word))
        return number;
    if (word.kind == ConstKind::Immediate && used_words() + words_kept_for_driver >= limit_)
        return std::nullopt;
    placed_[key_of(word)] = used_words();
    launch_.const_words.push_back(word);
    return used_words() - 1;
}

} // namespace tepui::ir3
