// Engines paste a prelude and several pieces together, each after `#line 1`. The module has only the numbers that
// result, so the text is scanned for the directives again. Macros and #if are not followed.
#include "tools/explain/line_directives.h"

#include <algorithm>

#include "util/text.h"

namespace tepui::tools {
namespace {

// The words after a line's '#', or none.
std::vector<std::string_view> directive_words(std::string_view line) {
    line = trim(line);
    return line.starts_with('#') ? split_words(line.substr(1), " \t/") : std::vector<std::string_view>();
}

bool is_line_directive(const std::string& line) {
    const std::vector<std::string_view> words = directive_words(line);
    return words.size() > 1 && words[0] == "line";
}

// For each line that has code, the name before the latest '(' outside all braces and brackets.
std::vector<std::optional<std::string>> find_functions(const std::vector<std::string>& lines) {
    std::vector<std::optional<std::string>> functions(lines.size());
    std::string function, word;
    int depth = 0;
    bool in_comment = false, in_word = false;
    for (size_t number = 0; number < lines.size(); ++number) {
        const std::string_view line = trim(lines[number]);
        for (size_t i = 0; i < line.size() && (in_comment || (line[0] != '#' && line.substr(i, 2) != "//")); ++i) {
            if (line.substr(i, 2) == (in_comment ? "*/" : "/*")) {
                in_comment = !in_comment;
                ++i;
            } else if (!in_comment) {
                const bool is_letter = std::isalnum(static_cast<unsigned char>(line[i])) != 0 || line[i] == '_';
                if (is_letter)
                    word = (in_word && i != 0 ? word : "") + line[i];
                in_word = is_letter;
                if (line[i] == '(' && depth == 0)
                    function = word;
                depth += line[i] == '(' || line[i] == '{'                  ? 1
                         : (line[i] == ')' || line[i] == '}') && depth > 0 ? -1
                                                                           : 0;
                functions[number] = function;
            }
        }
    }
    return functions;
}

} // namespace

void LineDirectives::scan(uint32_t file, const std::string& name, const std::vector<std::string>& lines) {
    const bool has_directive = std::any_of(lines.begin(), lines.end(), is_line_directive);
    const bool has_sections = to_lower(name).ends_with(".shader_test");
    std::string current = name;
    Run run{file};
    uint32_t section = 0; // a directive in a section counts from that section's heading
    const auto begin_run = [&](uint32_t line, int64_t number) {
        run.length = line - run.first_line;
        if (has_directive)
            runs_[current].push_back(run);
        run = {file, line, number};
    };
    for (uint32_t line = 1; line <= lines.size(); ++line) {
        const std::string& text = lines[line - 1];
        const std::vector<std::string_view> words = directive_words(text);
        if (has_sections && text.starts_with('[')) {
            begin_run(line, line);
            current = name;
            section = line;
        } else if (words.size() > 1 && words[0] == "version") {
            const int64_t version = parse_integer(words[1]).value_or(0);
            numbers_next_line_ = version >= 300 || version == 100;
        } else if (const auto number = is_line_directive(text) ? parse_integer(words[1]) : std::nullopt) {
            const std::vector<std::string_view> quoted = split(text, '"');
            const bool numbers_string = words.size() > 2 && parse_integer(words[2]);
            section = quoted.size() > 2 || numbers_string ? 0 : section;
            begin_run(line + 1, std::clamp<int64_t>(*number, 0, INT32_MAX) + section + (numbers_next_line_ ? 0 : 1));
            current = quoted.size() > 2 ? std::string(quoted[1]) : numbers_string ? name : current;
        }
    }
    begin_run(uint32_t(lines.size()) + 1, 0);
    if (has_directive)
        functions_[file] = find_functions(lines);
}

std::optional<SourceLine> LineDirectives::find(const std::string& name, uint32_t number, const std::string& function,
                                               std::optional<uint32_t> only_in) const {
    const auto runs = runs_.find(name);
    if (runs == runs_.end())
        return std::nullopt;
    std::optional<SourceLine> best;
    int best_score = 0;
    for (const Run& run : runs->second) {
        const int64_t offset = number - run.first_number;
        if (offset < 0 || offset >= run.length || only_in.value_or(run.file) != run.file)
            continue;
        const auto line = uint32_t(run.first_line + offset);
        const std::optional<std::string>& owner = functions_.at(run.file)[line - 1];
        if (const int score = owner == function ? 2 : owner ? 1 : 0; score >= best_score) {
            best = SourceLine(run.file, line);
            best_score = score;
        }
    }
    return best;
}

} // namespace tepui::tools
