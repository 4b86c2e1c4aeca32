// Each command is matched against a table of patterns, word by word. Brackets, commas and semicolons count as blanks.
#include "tools/shader_test/commands.h"

#include <algorithm>
#include <cmath>

#include "tools/shader_test/command_patterns.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

constexpr std::string_view command_blanks = " \t(),;";

constexpr int64_t max_whole_number = INT32_MAX;
constexpr size_t max_listed_commands = 1 << 16; // that all calls of display lists add

class Matcher {
public:
    Matcher(const std::vector<std::string_view>& words, Command& command) : words_(words), command_(command) {}

    bool matches(std::span<const std::string_view> pattern) {
        for (const std::string_view part : pattern) {
            const bool is_argument = part[0] >= 'A' && part[0] <= 'Z';
            if (!is_argument) {
                if (done() || !same_letters(words_[next_++], part))
                    return false;
            } else if (part.size() == 1) {
                if (done() || !take(part[0]))
                    return false;
            } else {
                for (bool more = true; more && !done(); more = part[1] == '*')
                    if (!take(part[0]))
                        return false;
            }
        }
        if (done() && !too_large_.empty())
            fail(ErrorKind::Limit, "{} is past the limit of {} for a count, a size or an index", too_large_,
                 max_whole_number);
        return done();
    }

private:
    bool done() const { return next_ == words_.size(); }

    bool take(char sort) {
        if (sort == 'V')
            return take_values();
        const std::string_view word = words_[next_++];
        if (sort == 'W') {
            command_.words.emplace_back(word);
        } else if (sort == 'T') {
            command_.type = parse_type(word);
        } else if (sort == 'F' || sort == 'X') {
            const std::optional<double> number = parse_c_float(word);
            command_.numbers.push_back(number.value_or(0));
            return number && (sort == 'X' || std::isfinite(*number));
        } else {
            const std::optional<int64_t> number = parse_integer(word);
            command_.numbers.push_back(double(number.value_or(0)));
            if (sort == 'N' && number > max_whole_number)
                too_large_ = word;
            return sort == 'I' ? number >= INT32_MIN && number <= UINT32_MAX : number >= 0;
        }
        return true;
    }

    // As in piglit, whose cases rely on both, spare values are ignored and missing ones are zero.
    bool take_values() {
        const ValueType& type = command_.type;
        for (; !done(); ++next_) {
            const uint64_t bits = parse_component(type, words_[next_]);
            for (unsigned word = 0; word < type.words; ++word)
                command_.values.push_back(uint32_t(bits >> 32 * word));
        }
        command_.values_given = command_.values.size() / type.words;
        command_.values.resize(size_t{type.rows} * type.columns * type.words);
        return true;
    }

    const std::vector<std::string_view>& words_;
    Command& command_;
    size_t next_ = 0;
    std::string_view too_large_;
};

// The words of each pattern.
const std::vector<std::vector<std::string_view>>& pattern_words() {
    static const auto all = [] {
        std::vector<std::vector<std::string_view>> words;
        for (const Pattern& pattern : command_patterns())
            words.push_back(split_words(pattern.text));
        return words;
    }();
    return all;
}

Command parse_command(const Line& line) {
    const std::vector<std::string_view> words = split_words(line.text, command_blanks);
    const std::string keyword = words.empty() ? "" : to_lower(words[0]);
    if (keyword == "viewport" && words.size() > 1 && same_letters(words[1], "swizzle"))
        fail(ErrorKind::Unsupported, "viewport swizzles are not supported");
    const auto& parts = pattern_words();
    bool known = false;
    for (size_t i = 0; i < parts.size(); ++i) {
        if (parts[i].front() != keyword)
            continue;
        known = true;
        Command command{command_patterns()[i].verb, command_patterns()[i].forms, line.number};
        if (Matcher(words, command).matches(parts[i]))
            return command;
    }
    fail(ErrorKind::InvalidInput,
         fmt::runtime(known ? "unknown form or wrong arguments: '{}'" : "unknown command '{}'"), line.text);
}

// As in OpenGL, a command that reads something back, or makes an object, is not put in a list but run at once.
bool can_be_listed(const Command& command) {
    return command.verb < Verb::Ssbo || (command.verb >= Verb::ClearColor && command.verb <= Verb::DrawArrays) ||
           command.verb == Verb::TexParameter || command.verb == Verb::TexParameterNumbers;
}

// Takes the commands in turn, and replaces each call of the display list with what the list holds.
class ListExpander {
public:
    void add(Command command) {
        if (command.verb == Verb::NewList || command.verb == Verb::EndList) {
            if (is_open_ == (command.verb == Verb::NewList))
                fail(ErrorKind::InvalidInput, "newlist and endlist must take turns");
            is_open_ = !is_open_;
            if (is_open_) {
                list_.clear();
                also_runs_ = find_choice(command.words[0], {"GL_COMPILE", "GL_COMPILE_AND_EXECUTE"}, "list mode") == 1;
            }
        } else if (command.verb == Verb::CallList || command.verb == Verb::DeleteList) {
            if (is_open_)
                fail(ErrorKind::InvalidInput, "the display list has not been ended");
            if (command.verb == Verb::DeleteList)
                list_.clear();
            if ((called_ += list_.size()) > max_listed_commands)
                fail(ErrorKind::Limit, "calls of display lists add at most {} commands", max_listed_commands);
            commands.insert(commands.end(), list_.begin(), list_.end());
        } else {
            const bool is_listed = is_open_ && can_be_listed(command);
            if (is_listed)
                list_.push_back(command);
            if (!is_listed || also_runs_)
                commands.push_back(std::move(command));
        }
    }

    std::vector<Command> commands;

private:
    std::vector<Command> list_;
    bool is_open_ = false, also_runs_ = false;
    size_t called_ = 0;
};

} // namespace

bool same_letters(std::string_view a, std::string_view b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](unsigned char x, unsigned char y) { return x == y || std::tolower(x) == std::tolower(y); });
}

Stage parse_shader_type(std::string_view name) {
    constexpr Choice<Stage> stages[] = {{"GL_VERTEX_SHADER", Stage::Vertex},
                                        {"GL_TESS_CONTROL_SHADER", Stage::TessControl},
                                        {"GL_TESS_EVALUATION_SHADER", Stage::TessEvaluation},
                                        {"GL_GEOMETRY_SHADER", Stage::Geometry},
                                        {"GL_FRAGMENT_SHADER", Stage::Fragment},
                                        {"GL_COMPUTE_SHADER", Stage::Compute}};
    return choose(name, stages, "shader type");
}

runtime::Texel Command::floats(size_t first) const {
    runtime::Texel texel{};
    for (size_t i = 0; i < 4 && first + i < numbers.size(); ++i)
        texel[i] = as_bits(float(numbers[first + i]));
    return texel;
}

std::vector<Command> parse_commands(const File& file) {
    ListExpander expander;
    for (const Line& line : file.test) {
        try {
            expander.add(parse_command(line));
        } catch (const Error& error) {
            throw Error(error.kind(), error.what(), {file.path, line.number});
        }
    }
    return std::move(expander.commands);
}

size_t find_choice(std::string_view name, const std::vector<std::string_view>& names, const char* what) {
    for (size_t i = 0; i < names.size(); ++i)
        if (same_letters(name, names[i]))
            return i;
    fail(ErrorKind::InvalidInput, "unknown {} '{}' (known: {})", what, name, join({names.begin(), names.end()}, ", "));
}

} // namespace tepui::shader_test
