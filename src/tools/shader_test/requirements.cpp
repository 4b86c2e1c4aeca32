// A case is skipped only for what the target lacks. An extension that needs one of the optional features is judged by
// the chip's description, and a few that no target has are listed here. Any other shows where it is used, since the
// front end refuses by name what it lacks. A limit that is too low counts only once the program does not fit.
#include "tools/shader_test/requirements.h"

#include <algorithm>

#include "api/compile.h"
#include "compiler/glsl/offered_extensions.h"
#include "tools/shader_test/commands.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

struct MissingExtension {
    std::string_view name;
    const char* feature;
};

constexpr MissingExtension missing_extensions[] = {
    {"GL_ARB_geometry_shader4", "geometry shaders before GLSL 1.50"},
    {"GL_NV_fill_rectangle", "filling a triangle's bounding box"},
    {"GL_NV_viewport_array2", "viewport masks"},
    {"GL_NV_viewport_swizzle", "viewport swizzles"},
};

const MissingExtension* find_missing_extension(std::string_view name) {
    const auto* found = std::find_if(std::begin(missing_extensions), std::end(missing_extensions),
                                     [&](const MissingExtension& row) { return to_lower(row.name) == to_lower(name); });
    return found == std::end(missing_extensions) ? nullptr : found;
}

bool chip_lacks(std::string_view extension, std::string_view target) {
    const Backend* backend = backend_named(target);
    if (backend == nullptr)
        return false;
    const std::vector<std::string> lacking =
        glsl::extensions_beyond(backend->chip().compiles + backend->chip().opengl_offers);
    return std::any_of(lacking.begin(), lacking.end(),
                       [&](const std::string& name) { return same_letters(name, extension); });
}

// What glGetIntegerv would give, if the target's description says.
std::optional<int64_t> value_of(std::string_view name, std::string_view target) {
    const Backend* backend = backend_named(target);
    const ChipLimits limits = backend != nullptr ? backend->chip().limits : ChipLimits();
    const std::pair<std::string_view, uint32_t> values[] = {
        {"GL_MAX_VERTEX_ATTRIBS", limits.attributes},
        {"GL_MAX_VARYING_COMPONENTS", limits.varying_components},
        {"GL_MAX_FRAGMENT_INPUT_COMPONENTS", limits.varying_components},
        {"GL_MAX_GEOMETRY_INPUT_COMPONENTS", limits.geometry_input_components},
        {"GL_MAX_GEOMETRY_OUTPUT_VERTICES", limits.geometry_vertices},
        {"GL_MAX_GEOMETRY_SHADER_INVOCATIONS", limits.geometry_invocations},
        {"GL_MAX_DRAW_BUFFERS", limits.color_targets},
        {"GL_MAX_COMPUTE_SHARED_MEMORY_SIZE", limits.shared_bytes},
        {"GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS", limits.workgroup_invocations},
        {"GL_MAX_SAMPLES", max_samples},
        {"GL_NUM_PROGRAM_BINARY_FORMATS", 1}};
    for (const auto& [known, value] : values)
        if (same_letters(known, name) && value != no_limit)
            return value;
    return std::nullopt;
}

// A line such as "INT GL_MAX_SAMPLES >= 4".
struct LimitLine {
    bool is_upper_bound = false;
    std::optional<bool> holds; // unknown, if the description lacks the limit
};

std::optional<LimitLine> judge_limit(const std::string& text, std::string_view target) {
    std::vector<std::string_view> words = split_words(text, " \t<>=!");
    if (words.size() == 3 && same_letters(words[0], "INT"))
        words.erase(words.begin());
    const std::optional<int64_t> bound = words.size() == 2 ? parse_integer(words[1]) : std::nullopt;
    if (!bound || !to_lower(words[0]).starts_with("gl_"))
        return std::nullopt;
    const auto has = [&](char sign) { return text.find(sign) != std::string::npos; };
    LimitLine line{!has('>') && !has('!')};
    if (const std::optional<int64_t> value = value_of(words[0], target))
        line.holds = has('!') !=
                     ((has('<') && *value < *bound) || (has('>') && *value > *bound) || (has('=') && *value == *bound));
    return line;
}

void check_requirement(const std::string& text, const Place& place, std::string_view target) {
    const std::string word(split_words(text).front());
    if (const MissingExtension* missing = find_missing_extension(word))
        fail_at(place, ErrorKind::Unsupported, "{} ({}) is not supported", word, missing->feature);
    if (word.starts_with("GL_") && chip_lacks(word, target))
        fail_at(place, ErrorKind::Unsupported, "{} is not supported on {}", word, target);
    if (word.starts_with("!GL_") && find_missing_extension(word.substr(1)) == nullptr &&
        !chip_lacks(word.substr(1), target))
        fail_at(place, ErrorKind::Unsupported, "turning off the extension {} is not supported", word.substr(1));
    const std::optional<LimitLine> limit = judge_limit(text, target);
    const bool wants_less = limit ? limit->is_upper_bound && !limit->holds.value_or(false)
                                  : (word == "GL" || word == "GLSL") && text.find('<') != std::string::npos;
    if (wants_less)
        fail_at(place, ErrorKind::Unsupported, "a lower version or limit than tepui's is not supported: '{}'", text);
}

} // namespace

Profile profile_of(const File& file) {
    if (file.es)
        return Profile::Es;
    bool core = file.glsl_version >= 140;
    for (const Line& line : file.requirements) {
        const std::vector<std::string_view> words = split_words(line.text, " \t>=");
        if (words.size() < 2 || words[0] != "GL")
            continue;
        if (words[1] == "COMPAT")
            return Profile::Compatibility;
        core |= parse_float(words.back()) >= 3.1;
    }
    return core ? Profile::Core : Profile::Compatibility;
}

void check_requirements(const File& file, std::string_view target) {
    for (const Line& line : file.requirements)
        check_requirement(line.text, {file.path, line.number}, target);
}

bool may_lack_a_limit(const File& file, std::string_view target) {
    return std::any_of(file.requirements.begin(), file.requirements.end(), [&](const Line& line) {
        const std::optional<LimitLine> limit = judge_limit(line.text, target);
        return limit && !limit->holds.value_or(false);
    });
}

} // namespace tepui::shader_test
