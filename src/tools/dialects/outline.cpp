// Only comments, directives and brackets are understood. Whatever is wrong with the text is left for glslang to report.
#include "tools/dialects/outline.h"

#include <algorithm>
#include <utility>

#include "util/text.h"

namespace tepui::tools {
namespace {

// The word before the first '(' that is in no attribute, as in "[numthreads(8, 8, 1)] void blur(...)".
std::string function_name_in(std::string_view head) {
    int depth = 0;
    for (size_t i = 0; i < head.size(); ++i) {
        depth += head[i] == '[' ? 1 : head[i] == ']' ? -1 : 0;
        if (depth == 0 && (head[i] == '=' || head[i] == ':'))
            break;
        if (depth == 0 && head[i] == '(') {
            const std::vector<std::string_view> words = words_in(head.substr(0, i));
            return words.size() < 2 ? "" : std::string(words.back());
        }
    }
    return {};
}

} // namespace

std::string without_comments(std::string_view text) {
    std::string code(text);
    for (size_t at = 0; (at = code.find_first_of("/\"", at)) < code.size(); ++at) {
        if (code[at] == '"') {
            at = std::min(code.find_first_of("\"\n", at + 1), code.size());
            continue;
        }
        const bool is_block = code[at + 1] == '*';
        if (!is_block && code[at + 1] != '/')
            continue;
        const size_t close = code.find(is_block ? "*/" : "\n", at + 2);
        const size_t end = close == std::string::npos ? code.size() : close + (is_block ? 2 : 0);
        std::replace_if(
            &code[at], &code[end], [](char c) { return c != '\n'; }, ' ');
        at = end - 1;
    }
    return code;
}

std::vector<std::string_view> words_in(std::string_view text) {
    return split_words(text, " \t\n\v\f\r!\"#%&'()*+,-./:;<=>?[\\]^{|}~");
}

bool Definition::head_has(std::string_view word) const {
    return std::ranges::count(words_in(head), word) != 0;
}

std::vector<Definition> outline(std::string_view text) {
    std::vector<Definition> all;
    Definition open;
    unsigned number = 0, depth = 0;
    bool in_directive = false;
    const std::string code = without_comments(text);
    for (const std::string_view line : split(code, '\n')) {
        ++number;
        if (in_directive || trim(line).starts_with('#')) {
            in_directive = trim(line).ends_with('\\');
            continue;
        }
        for (const char c : line) {
            if (depth == 0 && c == '{') {
                open.function = function_name_in(open.head);
                open.line = number;
            }
            depth += c == '{' ? 1 : c == '}' && depth != 0 ? -1 : 0;
            if (depth == 0 && (c == ';' || c == '}'))
                all.push_back(std::exchange(open, {}));
            else
                (depth == 0 ? open.head : open.body) += c;
        }
        (depth == 0 ? open.head : open.body) += ' ';
    }
    if (depth != 0) // a brace is missing, or was opened on both sides of an #if
        all.push_back(std::move(open));
    return all;
}

const Definition* find_function(const std::vector<Definition>& definitions, std::string_view name) {
    const auto found = std::ranges::find(definitions, name, &Definition::function);
    return found == definitions.end() ? nullptr : &*found;
}

} // namespace tepui::tools
