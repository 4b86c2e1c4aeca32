#include "tools/report/statistics.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "util/error.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

void add_figure(StatisticsFile& file, const std::string& measure, double value) {
    if (std::find(file.measures.begin(), file.measures.end(), measure) == file.measures.end())
        file.measures.push_back(measure);
    file.shaders.back().values[measure] = value;
}

// "12 inst", "3 preamble inst" or "1:2 spills:fills".
void parse_figure(StatisticsFile& file, std::string_view field, const Place& place) {
    const std::vector<std::string_view> words = split_words(field);
    const std::string name = words.size() < 2 ? "" : join({words.begin() + 1, words.end()}, " ");
    const std::vector<std::string_view> numbers = split(words.empty() ? "" : words[0], ':');
    const std::vector<std::string_view> names = split(name, ':');
    for (size_t i = 0; i < names.size(); i++) {
        const std::optional<double> value = numbers.size() == names.size() ? parse_float(numbers[i]) : std::nullopt;
        if (!value || !std::isfinite(*value) || *value < 0 || names[i].empty())
            fail_at(place, ErrorKind::InvalidInput, "expected a count and its name, found '%s'",
                    std::string(trim(field)).c_str());
        add_figure(file, std::string(names[i]), *value);
    }
}

// The offsets at which the parts of a path begin.
std::vector<size_t> path_part_offsets(const std::string& path) {
    std::vector<size_t> offsets = {0};
    for (size_t i = 0; i < path.size(); i++)
        if (path[i] == '/')
            offsets.push_back(i + 1);
    return offsets;
}

std::set<std::string> distinct_paths(const StatisticsFile& file) {
    std::set<std::string> paths;
    for (const ShaderFigures& shader : file.shaders)
        paths.insert(shader.path);
    return paths;
}

} // namespace

StatisticsFile parse_statistics(std::string_view text, const std::string& file) {
    constexpr std::string_view marker = " shader:";
    StatisticsFile result;
    std::map<std::pair<std::string, std::string>, unsigned> times_seen;
    Place place{file};
    for (std::string_view line : split(text, '\n')) {
        place.line++;
        const size_t end = to_lower(line).rfind(marker);
        if (end == std::string_view::npos || trim(line).starts_with('#'))
            continue;
        const size_t dash = line.rfind(" - ", end);
        if (dash == std::string_view::npos || dash + 3 > end)
            fail_at(place, ErrorKind::InvalidInput, "expected 'PATH - STAGE shader: FIGURES'");
        ShaderFigures shader{std::string(trim(line.substr(0, dash))),
                             std::string(trim(line.substr(dash + 3, end - dash - 3)))};
        if (const unsigned times = ++times_seen[{shader.path, shader.stage}]; times > 1)
            append_format(shader.stage, "#%u", times);
        result.shaders.push_back(std::move(shader));
        for (std::string_view field : split(line.substr(end + marker.size()), ','))
            parse_figure(result, field, place);
        // Adreno's preamble is outside `inst`, so work could hide there.
        const std::map<std::string, double>& values = result.shaders.back().values;
        if (values.contains("inst") && values.contains("preamble inst"))
            add_figure(result, "inst-and-preamble", values.at("inst") + values.at("preamble inst"));
    }
    if (result.shaders.empty())
        fail_at({file}, ErrorKind::InvalidInput, "no line has the form 'PATH - STAGE shader: FIGURES'");
    return result;
}

PathPrefixes find_path_prefixes(const StatisticsFile& before, const StatisticsFile& after) {
    // For each tail of a path, what precedes it; nothing when several paths share the tail.
    std::unordered_map<std::string, std::optional<std::string>> heads;
    for (const std::string& path : distinct_paths(before))
        for (const size_t offset : path_part_offsets(path))
            if (const auto [entry, fresh] = heads.try_emplace(path.substr(offset), path.substr(0, offset)); !fresh)
                entry->second.reset();

    std::map<std::pair<std::string, std::string>, size_t> votes;
    for (const std::string& path : distinct_paths(after)) {
        for (const size_t offset : path_part_offsets(path)) {
            const auto entry = heads.find(path.substr(offset));
            if (entry == heads.end())
                continue;
            if (const std::optional<std::string>& head = entry->second)
                votes[{*head, path.substr(0, offset)}]++;
            break;
        }
    }
    // Ties go to the first, which is no prefix at all if that is among them.
    const auto best =
        std::max_element(votes.begin(), votes.end(), [](auto& a, auto& b) { return a.second < b.second; });
    return best == votes.end() ? PathPrefixes() : PathPrefixes{best->first.first, best->first.second};
}

} // namespace tepui::tools
