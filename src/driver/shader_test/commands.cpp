// Each command is matched against a table of patterns, word by word. Brackets, commas and semicolons count as blanks.
#include "driver/shader_test/commands.h"

#include <algorithm>
#include <cmath>

#include "util/bits.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

constexpr std::string_view command_blanks = " \t(),;";

// In a pattern, a capital stands for an argument: N a whole number that is not negative, I any whole number, F a float,
// W a word, T a type, and V as many values as that type has. With ? after it, an argument may be missing; with *, it
// takes all that remain.
struct Pattern {
    Verb verb;
    std::string_view text;
    uint16_t forms = 0;
};

constexpr Pattern patterns[] = {
    {Verb::Uniform, "uniform T W V"},
    {Verb::DrawRect, "draw rect F F F F"},
    {Verb::DrawRect, "draw rect ortho F F F F", form::ortho},
    {Verb::DrawRect, "draw rect tex F F F F F F F F", form::textured},
    {Verb::DrawRect, "draw rect ortho tex F F F F F F F F", form::ortho | form::textured},
    {Verb::DrawRect, "draw instanced rect N F F F F", form::instanced},
    {Verb::DrawRect, "draw instanced rect ortho N F F F F", form::instanced | form::ortho},
    {Verb::DrawArrays, "draw arrays W N N"},
    {Verb::DrawArrays, "draw arrays instanced W N N N", form::instanced},
    {Verb::Compute, "compute N N N"},
    {Verb::ProbePixel, "probe rgba F F F F F F"},
    {Verb::ProbePixel, "probe rgb F F F F F F?", form::rgb},
    {Verb::ProbePixel, "relative probe rgba F F F F F F", form::relative},
    {Verb::ProbePixel, "relative probe rgb F F F F F F?", form::relative | form::rgb},
    {Verb::ProbeRect, "probe rect rgba N N N N F F F F"},
    {Verb::ProbeRect, "probe rect rgb N N N N F F F F?", form::rgb},
    {Verb::ProbeRect, "relative probe rect rgba F F F F F F F F", form::relative},
    {Verb::ProbeRect, "relative probe rect rgb F F F F F F F F?", form::relative | form::rgb},
    {Verb::ProbeRect, "relative probe rect rgba int F F F F I I I I", form::relative | form::integer},
    {Verb::ProbeAll, "probe all rgba F F F F"},
    {Verb::ProbeAll, "probe all rgb F F F F?", form::rgb},
    {Verb::ProbeDepth, "probe depth N N F"},
    {Verb::ProbeSsbo, "probe ssbo T N N W V"},
    {Verb::ProbeAtomicCounter, "probe atomic counter N W I"},
    {Verb::ProbeAtomicCounter, "probe atomic counter buffer N N W I", form::buffer},
    {Verb::Tolerance, "tolerance F F F F"},
    {Verb::Clear, "clear"},
    {Verb::ClearColor, "clear color F F F F"},
    {Verb::ClearDepth, "clear depth F"},
    {Verb::UboArrayIndex, "ubo array index N"},
    {Verb::Ortho, "ortho"},
    {Verb::Ortho, "ortho F F F F"},
    {Verb::Frustum, "frustum F F F F F F"},
    {Verb::ClipPlane, "clip plane N F F F F"},
    {Verb::Light, "light N W float F F*"},
    {Verb::Color, "color F F F F"},
    {Verb::TexCoord, "texcoord N F F F F"},
    {Verb::Enable, "enable W"},
    {Verb::Disable, "disable W"},
    {Verb::ShadeModel, "shade model W"},
    {Verb::Ssbo, "ssbo N N"},
    {Verb::SsboSubdata, "ssbo N subdata T N V"},
    {Verb::SsboRange, "ssbo N range N N N"},
    {Verb::AtomicCounters, "atomic counters N"},
    {Verb::AtomicCounterBuffer, "atomic counter buffer N N"},
    {Verb::AtomicCounter, "atomic counter N N I"},
    {Verb::TextureRgbw, "texture rgbw N N N W?"},
    {Verb::TextureStripes, "texture rgbw W N N? N? N?"},
    {Verb::TextureMiptree, "texture miptree N"},
    {Verb::TextureCheckerboard, "texture checkerboard N N N N F F F F F F F F"},
    {Verb::TextureQuads, "texture quads N N N N N N F F F F F F F F F F F F F F F F"},
    {Verb::TextureInteger, "texture integer N N N I I W"},
    {Verb::TextureJunk, "texture junk 2darray N N N N"},
    {Verb::TextureStorage, "texture storage N W W N N N? N?"},
    {Verb::TextureFill, "texture fill N I I*"},
    {Verb::TextureShadow, "texture W N N N? N?"},
    {Verb::TexParameterNumbers, "texparameter W W F F*"},
    {Verb::TexParameter, "texparameter W W W"},
    {Verb::ImageTexture, "image texture N W"},
    {Verb::FbTextures, "fb tex 2d N N*", form::read | form::draw},
    {Verb::FbTextures, "fb draw tex 2d N N*", form::draw},
    {Verb::FbTextures, "fb read tex 2d N N*", form::read},
    {Verb::FbWindow, "fb winsys", form::read | form::draw},
    {Verb::FbWindow, "fb draw winsys", form::draw},
    {Verb::FbWindow, "fb read winsys", form::read},
    {Verb::LinkSuccess, "link success"},
    {Verb::LinkError, "link error"},
    // Every command ends before the next begins, and a hint may be ignored.
    {Verb::Nothing, "memory barrier W W*"},
    {Verb::Nothing, "hint W W"},
};

bool same_letters(std::string_view a, std::string_view b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](unsigned char x, unsigned char y) { return x == y || std::tolower(x) == std::tolower(y); });
}

// C's suffix is allowed.
std::optional<double> parse_c_float(std::string_view text) {
    const std::optional<double> plain = parse_float(text);
    return plain || !text.ends_with('f') ? plain : parse_float(text.substr(0, text.size() - 1));
}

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
        } else if (sort == 'F') {
            const std::optional<double> number = parse_c_float(word);
            command_.numbers.push_back(number.value_or(0));
            return number && std::isfinite(*number);
        } else {
            const std::optional<int64_t> number = parse_integer(word);
            command_.numbers.push_back(double(number.value_or(0)));
            return number && *number >= (sort == 'N' ? 0 : INT32_MIN) &&
                   *number <= (sort == 'N' ? INT32_MAX : UINT32_MAX);
        }
        return true;
    }

    // As in piglit, whose cases rely on both, spare values are ignored and missing ones are zero.
    bool take_values() {
        for (; !done(); ++next_)
            command_.values.push_back(parse_value(command_.type.base, words_[next_]));
        command_.values.resize(size_t{command_.type.rows} * command_.type.columns);
        return true;
    }

    const std::vector<std::string_view>& words_;
    Command& command_;
    size_t next_ = 0;
};

// The words of each pattern.
const std::vector<std::vector<std::string_view>>& pattern_words() {
    static const auto all = [] {
        std::vector<std::vector<std::string_view>> words;
        for (const Pattern& pattern : patterns)
            words.push_back(split_words(pattern.text));
        return words;
    }();
    return all;
}

Command parse_command(const Line& line) {
    const std::vector<std::string_view> words = split_words(line.text, command_blanks);
    const std::string keyword = words.empty() ? "" : to_lower(words[0]);
    const auto& parts = pattern_words();
    bool known = false;
    for (size_t i = 0; i < parts.size(); ++i) {
        if (parts[i].front() != keyword)
            continue;
        known = true;
        Command command{patterns[i].verb, patterns[i].forms, line.number};
        if (Matcher(words, command).matches(parts[i]))
            return command;
    }
    fail(ErrorKind::InvalidInput, known ? "unknown form or wrong arguments: '%s'" : "unknown command '%s'",
         line.text.c_str());
}

} // namespace

runtime::Texel Command::floats(size_t first) const {
    runtime::Texel texel{};
    for (size_t i = 0; i < 4 && first + i < numbers.size(); ++i)
        texel[i] = as_bits(float(numbers[first + i]));
    return texel;
}

std::vector<Command> parse_commands(const File& file) {
    std::vector<Command> commands;
    for (const Line& line : file.test) {
        try {
            commands.push_back(parse_command(line));
        } catch (const Error& error) {
            throw Error(error.kind(), error.what(), {file.path, line.number});
        }
    }
    return commands;
}

ValueType parse_type(std::string_view name) {
    constexpr Choice<BaseType> scalars[] = {
        {"float", BaseType::Float}, {"int", BaseType::Int}, {"uint", BaseType::Uint}};
    constexpr Choice<BaseType> vectors[] = {
        {"vec", BaseType::Float}, {"ivec", BaseType::Int}, {"uvec", BaseType::Uint}};
    const auto size_at = [&](size_t i) { return uint8_t(name[i] >= '2' && name[i] <= '4' ? name[i] - '0' : 0); };
    for (const Choice<BaseType>& scalar : scalars)
        if (name == scalar.name)
            return {scalar.value};
    for (const Choice<BaseType>& vector : vectors)
        if (name.size() == vector.name.size() + 1 && name.starts_with(vector.name) && size_at(name.size() - 1) != 0)
            return {vector.value, size_at(name.size() - 1)};
    if (name.starts_with("mat") && (name.size() == 4 || (name.size() == 6 && name[4] == 'x')) && size_at(3) != 0 &&
        size_at(name.size() - 1) != 0)
        return {BaseType::Float, size_at(name.size() - 1), size_at(3)};
    const bool wide = name.starts_with('d') || name.find("64") != std::string_view::npos;
    fail(wide ? ErrorKind::Unsupported : ErrorKind::InvalidInput,
         "the type '%s' is not a float, int or uint scalar, vector or matrix", std::string(name).c_str());
}

uint32_t parse_value(BaseType type, std::string_view text) {
    if (type != BaseType::Float || text.starts_with("0x")) {
        const std::optional<int64_t> whole = parse_integer(text.substr(0, text.size() - (text.ends_with('u') ? 1 : 0)));
        if (whole && *whole >= INT32_MIN && *whole <= UINT32_MAX)
            return uint32_t(*whole);
    } else if (const std::optional<double> real = parse_c_float(text)) {
        return as_bits(float(*real));
    }
    fail(ErrorKind::InvalidInput, "'%s' is not a 32-bit %s", std::string(text).c_str(),
         type == BaseType::Float ? "float" : "integer");
}

size_t find_choice(std::string_view name, const std::vector<std::string_view>& names, const char* what) {
    for (size_t i = 0; i < names.size(); ++i)
        if (same_letters(name, names[i]))
            return i;
    fail(ErrorKind::InvalidInput, "unknown %s '%s' (known: %s)", what, std::string(name).c_str(),
         join({names.begin(), names.end()}, ", ").c_str());
}

} // namespace tepui::shader_test
