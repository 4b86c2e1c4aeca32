#include "compiler/link/rules/source_text.h"

#include <algorithm>

namespace tepui::link {
namespace {

bool is_part_of_name(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// The length of the comment, line continuation, name or other character that `text` starts with.
size_t first_word_length(std::string_view text) {
    if (text.starts_with("//"))
        return std::min(text.find('\n'), text.size());
    if (text.starts_with("/*"))
        return std::min(text.find("*/", 2), text.size() - 2) + 2;
    if (text.starts_with("\\\n"))
        return 2;
    return std::max<size_t>(std::find_if_not(text.begin(), text.end(), is_part_of_name) - text.begin(), 1);
}

} // namespace

SourceText::SourceText(const glsl::Source& source) : source_(&source) {
    bool in_directive = false;
    int open_conditionals = 0;
    for (std::string_view rest = source.text; !rest.empty();) {
        const std::string_view word = rest.substr(0, first_word_length(rest));
        rest.remove_prefix(word.size());
        in_directive = word == "#" || (in_directive && word != "\n");
        if (!is_part_of_name(word[0]) && (word.size() > 1 || std::isspace(static_cast<unsigned char>(word[0])) != 0))
            continue;
        if (!words_.empty() && words_.back().text == "#") {
            open_conditionals += word.starts_with("if") ? 1 : word == "endif" ? -1 : 0;
            includes_ |= word == "include";
        }
        words_.push_back({word, !in_directive && open_conditionals == 0});
    }
}

const SourceText::Word* SourceText::find(Words words, bool only_sure) const {
    const auto found = std::search(
        words_.begin(), words_.end(), words.begin(), words.end(),
        [&](const Word& word, std::string_view wanted) { return word.text == wanted && (word.sure || !only_sure); });
    return found == words_.end() ? nullptr : &*found;
}

std::optional<std::string_view> SourceText::after(Words words) const {
    const Word* first = find(words, false);
    if (first == nullptr || first + words.size() > &words_.back())
        return std::nullopt;
    return first[words.size()].text;
}

std::optional<Place> SourceText::place_of(std::string_view name) const {
    const Word* word = find({name}, false);
    if (word == nullptr)
        return std::nullopt;
    const auto lines_before = uint32_t(std::count(source_->text.data(), word->text.data(), '\n'));
    return Place{source_->name, source_->first_line + lines_before};
}

std::vector<std::string_view> SourceText::initialized_globals() const {
    std::vector<std::string_view> names;
    std::string_view last_name;
    int depth = 0;
    for (size_t i = 0; i + 1 < words_.size(); ++i) {
        const auto [word, sure] = words_[i];
        const int step = word == "(" || word == "[" || word == "{"   ? 1
                         : word == ")" || word == "]" || word == "}" ? -1
                                                                     : 0;
        // Each branch of a conditional may open a function of its own, and then the depth is lost.
        if (!sure && (word == "{" || word == "}"))
            break;
        depth += sure ? step : 0;
        if (depth == 0 && sure && word == "=" && words_[i + 1].text != "=" && !last_name.empty())
            names.push_back(last_name);
        if (depth == 0 && word != "]")
            last_name = sure && is_part_of_name(word[0]) ? word : std::string_view();
    }
    return names;
}

} // namespace tepui::link
