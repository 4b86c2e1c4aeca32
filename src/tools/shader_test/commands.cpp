// Each command is matched against a table of patterns, word by word. Brackets, commas and semicolons count as blanks.
#include "tools/shader_test/commands.h"

#include <algorithm>
#include <cmath>

#include "util/bits.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

constexpr std::string_view command_blanks = " \t(),;";

// In a pattern, a capital stands for an argument: N a whole number that is not negative, S a size in bytes, I any whole
// number, F a float, W a word, T a type, and V as many values as that type has. With ? after it, an argument may be
// missing; with *, it takes all that remain.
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
    {Verb::ProbeAll, "probe warn all rgba F F F F", form::warn},
    {Verb::ProbeDepth, "probe depth N N F"},
    {Verb::ProbeSsbo, "probe ssbo T N N W V"},
    {Verb::ProbeAtomicCounter, "probe atomic counter N W I"},
    {Verb::ProbeAtomicCounter, "probe atomic counter buffer N N W I", form::buffer},
    {Verb::Tolerance, "tolerance F F F F"},
    {Verb::Clear, "clear"},
    {Verb::ClearColor, "clear color F F F F"},
    {Verb::ClearDepth, "clear depth F"},
    {Verb::UboArrayIndex, "ubo array index N"},
    {Verb::UboArrayIndex, "block array index N"},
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
    {Verb::DepthFunc, "depthfunc W"},
    {Verb::Ssbo, "ssbo N S"},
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
    {Verb::FbSlice, "fb tex slice W N N N", form::read | form::draw},
    {Verb::FbSlice, "fb draw tex slice W N N N", form::draw},
    {Verb::FbSlice, "fb read tex slice W N N N", form::read},
    {Verb::FbWindow, "fb winsys", form::read | form::draw},
    {Verb::FbWindow, "fb draw winsys", form::draw},
    {Verb::FbWindow, "fb read winsys", form::read},
    {Verb::LinkSuccess, "link success"},
    {Verb::LinkError, "link error"},
    // Every command ends before the next begins, and a hint may be ignored.
    {Verb::Nothing, "memory barrier W W*"},
    {Verb::Nothing, "hint W W"},
    {Verb::Nothing, "provoking vertex last"},
};

// The rest of piglit's commands, by their first words.
struct MissingCommand {
    std::string_view words;
    const char* feature;
};

constexpr MissingCommand missing_commands[] = {
    {"active shader program", "uniforms of separate programs"},
    {"active uniform", "OpenGL's queries"},
    {"verify", "OpenGL's queries"},
    {"blend barrier", "advanced blending"},
    {"blit", "blits"},
    {"block binding", "uniform blocks without names"},
    {"block matrix stride", "uniform blocks without names"},
    {"block offset", "uniform blocks without names"},
    {"block row major", "uniform blocks without names"},
    {"calllist", "display lists"},
    {"deletelist", "display lists"},
    {"endlist", "display lists"},
    {"newlist", "display lists"},
    {"compute group size", "a workgroup size that the dispatch gives"},
    {"draw arrays gl_patches", "tessellation"},
    {"draw arrays instanced gl_patches", "tessellation"},
    {"draw rect patch", "tessellation"},
    {"draw rect ortho patch", "tessellation"},
    {"draw instanced rect ortho patch", "tessellation"},
    {"patch parameter", "tessellation"},
    {"enable gl_depth_clamp", "depth clamping"},
    {"fb ms", "multisampled framebuffers"},
    {"fb draw ms", "multisampled framebuffers"},
    {"fb read ms", "multisampled framebuffers"},
    {"fb tex layered", "layered framebuffers"},
    {"fb draw tex layered", "layered framebuffers"},
    {"fb read tex layered", "layered framebuffers"},
    {"fbfetch barrier", "framebuffer fetch"},
    {"parameter", "ARB assembly"},
    {"polygon mode", "polygon modes"},
    {"probe xfb", "transform feedback"},
    {"xfb", "transform feedback"},
    {"program binary", "program binaries"},
    {"provoking vertex first", "the first vertex as the provoking one"},
    {"resident", "bindless textures"},
    {"uniform handle", "bindless textures"},
    {"vertex attrib", "bindless textures"},
    {"subuniform", "subroutines"},
    {"viewport", "viewport arrays and swizzles"},
};

constexpr int64_t max_whole_number = INT32_MAX;

bool same_letters(std::string_view a, std::string_view b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](unsigned char x, unsigned char y) { return x == y || std::tolower(x) == std::tolower(y); });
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
        } else if (sort == 'F') {
            const std::optional<double> number = parse_c_float(word);
            command_.numbers.push_back(number.value_or(0));
            return number && std::isfinite(*number);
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
            const uint64_t bits =
                type.words == 2 ? parse_64_bit_integer(words_[next_]) : parse_value(type.base, words_[next_]);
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
        for (const Pattern& pattern : patterns)
            words.push_back(split_words(pattern.text));
        return words;
    }();
    return all;
}

void refuse_missing_command(const std::vector<std::string_view>& words) {
    const std::string text = to_lower(join({words.begin(), words.end()}, " ")) + " ";
    for (const MissingCommand& missing : missing_commands)
        if (text.starts_with(missing.words) && text[missing.words.size()] == ' ')
            fail(ErrorKind::Unsupported, "the command '{}' ({}) is not supported", missing.words, missing.feature);
}

Command parse_command(const Line& line) {
    const std::vector<std::string_view> words = split_words(line.text, command_blanks);
    const std::string keyword = words.empty() ? "" : to_lower(words[0]);
    refuse_missing_command(words);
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
    fail(ErrorKind::InvalidInput,
         fmt::runtime(known ? "unknown form or wrong arguments: '{}'" : "unknown command '{}'"), line.text);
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

size_t find_choice(std::string_view name, const std::vector<std::string_view>& names, const char* what) {
    for (size_t i = 0; i < names.size(); ++i)
        if (same_letters(name, names[i]))
            return i;
    fail(ErrorKind::InvalidInput, "unknown {} '{}' (known: {})", what, name, join({names.begin(), names.end()}, ", "));
}

} // namespace tepui::shader_test
