// A small macro expander that only counts tokens. It cannot evaluate #if, since a condition may depend on glslang's own
// macros. So it reads every branch, gives a macro all the definitions that could reach its use, and goes on with the
// longest of their results.
#include "compiler/glsl/macro_growth.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>

#include "compiler/glsl/includer.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

struct Spelling;
using Token = Spelling*;
using Spellings = std::vector<Token>;

struct Definition {
    bool takes_arguments = false;
    Spellings parameters;
    Spellings body;
    size_t serial = 0;
};

// Each distinct text exists once, so tokens compare as pointers. It is a macro if it has definitions.
struct Spelling {
    std::string_view text;
    std::vector<Definition> definitions;
    bool expanding = false;
};

bool is_word_character(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// Splits a text into logical lines of words and single characters, without its comments.
class LineReader {
public:
    LineReader(std::string_view text, uint32_t first_line) : text_(text), next_number_(first_line) {}

    bool next() {
        if (at_ >= text_.size())
            return false;
        number = next_number_;
        joined_.clear();
        for (bool in_comment = false; at_ < text_.size();) {
            const std::string_view rest = text_.substr(at_);
            if (rest.starts_with("\\\n")) {
                skip(2);
            } else if (!in_comment && rest.starts_with("/*")) {
                skip(std::min(rest.find("*/", 2), rest.size() - 2) + 2);
                joined_ += ' ';
            } else if (skip(1); rest[0] == '\n') {
                break;
            } else if (in_comment = in_comment || rest.starts_with("//"); !in_comment) {
                joined_ += rest[0];
            }
        }
        split_line();
        return true;
    }

    uint32_t number = 0;
    std::vector<std::string_view> words;

private:
    void skip(size_t count) {
        for (; count > 0; --count)
            next_number_ += text_[at_++] == '\n' ? 1 : 0;
    }

    void split_line() {
        const std::string_view line = joined_;
        words.clear();
        for (size_t start = 0, end = 0; start < line.size(); start = end) {
            end = start + (line.substr(start).starts_with("##") ? 2 : 1);
            while (is_word_character(line[start]) && end < line.size() && is_word_character(line[end]))
                ++end;
            if (std::isspace(static_cast<unsigned char>(line[start])) == 0)
                words.push_back(line.substr(start, end - start));
        }
    }

    std::string_view text_;
    size_t at_ = 0;
    uint32_t next_number_;
    std::string joined_;
};

class GrowthCheck {
public:
    explicit GrowthCheck(const Options& options) : includer_({}, options) {}

    void read(std::string_view text, const std::string& file, uint32_t first_line, size_t depth) {
        Spellings pending; // the arguments of a macro may span lines
        int open = 0;
        for (LineReader line(text, first_line); line.next();) {
            if (line.words.empty())
                continue;
            const bool is_directive = line.words[0] == "#";
            if (is_directive || (open <= 0 && line.words[0] != "(")) {
                expand(std::exchange(pending, {}), 0);
                place_ = {file, line.number};
                open = 0;
            }
            if (is_directive) {
                read_directive(line.words, file, depth);
                continue;
            }
            for (const std::string_view word : line.words) {
                pending.push_back(token(word));
                open += word == "(" ? 1 : word == ")" ? -1 : 0;
            }
        }
        expand(pending, 0);
    }

private:
    Token token(std::string_view text) {
        if (const auto known = spellings_.find(text); known != spellings_.end())
            return &known->second;
        const std::string_view kept = texts_.emplace_back(text);
        return &(spellings_[kept] = {kept});
    }

    Spellings tokens(std::span<const std::string_view> words) {
        Spellings all;
        for (const std::string_view word : words)
            all.push_back(token(word));
        return all;
    }

    void read_directive(std::span<const std::string_view> words, const std::string& file, size_t depth) {
        const std::string_view name = words.size() > 1 ? words[1] : "";
        const auto rest = words.subspan(std::min<size_t>(words.size(), 2));
        if ((name == "endif" || name == "else" || name == "elif") && branch_starts_.size() > 1)
            branch_starts_.pop_back();
        if (name.starts_with("if") || name == "else" || name == "elif")
            branch_starts_.push_back(serial_);
        if (rest.empty())
            return;
        if (name == "define" || name == "undef")
            std::erase_if(token(rest[0])->definitions,
                          [&](const Definition& earlier) { return earlier.serial >= branch_starts_.back(); });
        if (name == "define")
            define(rest);
        else if (name == "include" && rest.size() > 2)
            include(std::string(rest[0].data() + 1, rest.back().data()), rest[0] == "<", file, depth + 1);
        else if (name == "if" || name == "elif" || name == "line")
            expand(tokens(rest), 0);
    }

    void define(std::span<const std::string_view> words) {
        Definition made{.takes_arguments = words.size() > 1 && words[1] == "(" && words[1].begin() == words[0].end(),
                        .serial = serial_++};
        size_t next = 1;
        while (made.takes_arguments && next < words.size() && words[next++] != ")")
            if (is_word_character(words[next - 1][0]))
                made.parameters.push_back(token(words[next - 1]));
        made.body = tokens(words.subspan(next));
        std::vector<Definition>& all = token(words[0])->definitions;
        charge(all.size());
        if (std::none_of(all.begin(), all.end(), [&](const Definition& other) {
                return other.takes_arguments == made.takes_arguments && other.parameters == made.parameters &&
                       other.body == made.body;
            }))
            all.push_back(std::move(made));
    }

    // Each file is read once, as if it had a guard.
    void include(const std::string& header, bool is_system, const std::string& from, size_t depth) {
        if (!included_.insert(from + '\n' + header).second)
            return;
        const size_t known_files = includer_.files().size();
        const std::unique_ptr<Includer::IncludeResult> found(
            is_system ? includer_.includeSystem(header.c_str(), from.c_str(), depth)
                      : includer_.includeLocal(header.c_str(), from.c_str(), depth));
        if (includer_.files().size() != known_files)
            read({found->headerData, found->headerLength}, found->headerName, 1, depth);
    }

    void charge(size_t count) {
        if ((count_ += count) > max_macro_tokens)
            fail_at(place_, ErrorKind::Limit, "macros expand to more than the limit of {} tokens", max_macro_tokens);
    }

    // Moves `at` past the closing bracket.
    std::vector<Spellings> take_arguments(const Spellings& input, size_t& at) {
        std::vector<Spellings> arguments(1);
        for (int open = 0; ++at < input.size();) {
            const std::string_view text = input[at]->text;
            if (open += text == "(" ? 1 : text == ")" ? -1 : 0; open < 0)
                break;
            charge(1);
            if (open == 0 && text == ",")
                arguments.emplace_back();
            else
                arguments.back().push_back(input[at]);
        }
        at = std::min(at + 1, input.size());
        return arguments;
    }

    Spellings substitute(const Definition& definition, const std::vector<Spellings>& written,
                         const std::vector<Spellings>& expanded) {
        const Spellings& body = definition.body;
        const auto is_paste = [&](size_t i) { return i < body.size() && body[i]->text == "##"; };
        Spellings result;
        for (size_t i = 0; i < body.size(); ++i) {
            if (is_paste(i))
                continue;
            const auto index = size_t(std::find(definition.parameters.begin(), definition.parameters.end(), body[i]) -
                                      definition.parameters.begin());
            std::span<const Token> part(&body[i], 1);
            if (index < std::min(definition.parameters.size(), written.size()))
                part = is_paste(i - 1) || is_paste(i + 1) ? written[index] : expanded[index];
            charge(std::max<size_t>(part.size(), 1));
            if (is_paste(i - 1) && !result.empty() && !part.empty()) {
                result.back() = token(std::string(result.back()->text).append(part.front()->text));
                charge(result.back()->text.size());
                part = part.subspan(1);
            }
            result.insert(result.end(), part.begin(), part.end());
        }
        return result;
    }

    // `at` is the position after the macro's name, and moves past its arguments.
    Spellings invoke(Token macro, const Spellings& input, size_t& at, unsigned depth) {
        if (depth >= max_macro_depth)
            fail_at(place_, ErrorKind::Limit, "macros are nested deeper than the limit of {}", max_macro_depth);
        const size_t start = at;
        std::vector<Spellings> written, expanded;
        if (is_call(macro, input, at))
            written = take_arguments(input, at);
        for (const Spellings& argument : written)
            expanded.push_back(expand(argument, depth + 1));
        Spellings longest;
        macro->expanding = true;
        for (const Definition& definition : macro->definitions) {
            charge(1);
            Spellings result{macro};
            if (!definition.takes_arguments || at != start)
                result = expand(substitute(definition, written, expanded), depth + 1);
            if (result.size() > longest.size())
                longest = std::move(result);
        }
        macro->expanding = false;
        return longest;
    }

    static bool is_call(Token macro, const Spellings& input, size_t at) {
        return !macro->expanding && at < input.size() && input[at]->text == "(" &&
               std::any_of(macro->definitions.begin(), macro->definitions.end(),
                           [](const Definition& definition) { return definition.takes_arguments; });
    }

    Spellings expand(const Spellings& input, unsigned depth) {
        Spellings out;
        for (size_t at = 0; at < input.size();) {
            out.push_back(input[at++]);
            // A result that ends in a macro's name takes its arguments from what follows.
            for (bool again = !out.back()->definitions.empty() && !out.back()->expanding; again;
                 again = !out.empty() && is_call(out.back(), input, at)) {
                const Spellings result = invoke(out.back(), input, at, depth);
                out.pop_back();
                out.insert(out.end(), result.begin(), result.end());
            }
        }
        return out;
    }

    Includer includer_;
    std::set<std::string> included_;
    std::deque<std::string> texts_;
    std::unordered_map<std::string_view, Spelling> spellings_;
    // The first serial number of each open branch. What a branch has defined itself, it can also replace.
    std::vector<size_t> branch_starts_{0};
    size_t serial_ = 0;
    size_t count_ = 0;
    Place place_;
};

} // namespace

void check_macro_growth(const Source& source, const Options& options) {
    const auto has = [&](const char* word) { return source.text.find(word) != std::string::npos; };
    if (options.defines.empty() && !has("define") && !has("include"))
        return;
    GrowthCheck check(options);
    for (std::string define : options.defines) {
        if (const size_t equals = define.find('='); equals != std::string::npos)
            define[equals] = ' ';
        check.read("#define " + define, source.name, 0, 0);
    }
    check.read(clean_source(source.text), source.name, source.first_line, 0);
}

} // namespace tepui::glsl
