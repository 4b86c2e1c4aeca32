// Parses the lines of statistics, and matches up the paths of two files that were made in different folders.
#include "tools/report/statistics.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include <re2/re2.h>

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
            fail_at(place, ErrorKind::InvalidInput, "expected a count and its name, found '{}'", trim(field));
        add_figure(file, std::string(names[i]), *value);
    }
}

// "PATH - STAGE shader: FIGURE, FIGURE". Says whether the line reports a shader.
bool parse_line(StatisticsFile& file, std::string_view line, const Place& place) {
    constexpr std::string_view marker = " shader:";
    const size_t end = to_lower(line).rfind(marker);
    if (end == std::string_view::npos)
        return false;
    const size_t dash = line.rfind(" - ", end);
    if (dash == std::string_view::npos || dash + 3 > end)
        fail_at(place, ErrorKind::InvalidInput, "expected 'PATH - STAGE shader: FIGURES'");
    file.shaders.push_back(
        {std::string(trim(line.substr(0, dash))), std::string(trim(line.substr(dash + 3, end - dash - 3)))});
    for (std::string_view field : split(line.substr(end + marker.size()), ','))
        parse_figure(file, field, place);
    return true;
}

// radeonsi's "PATH - Shader Stats: SGPRS: 16 Code Size: 48 (PS, W64)". Its figures get the names that ours have.
bool parse_radeonsi_line(StatisticsFile& file, std::string_view line, const Place& place) {
    static const re2::RE2 marker(R"((?i)shader\s+stats:)");
    static const re2::RE2 whole(R"((?i)\s*(.*\S)\s+-\s+shader\s+stats:(.*)\((\w+),\s*W\d+\)\s*)");
    static const re2::RE2 figure(R"(\s*([A-Za-z ]+):\s*(\d+))");
    static const std::map<std::string, std::string> our_names = {
        {"max-waves", "waves"}, {"spilled-vgprs", "spills"}, {"psoutputs", "color-outputs"}};
    if (!re2::RE2::PartialMatch({line.data(), line.size()}, marker))
        return false;
    std::string path, stage, name;
    re2::StringPiece figures;
    if (re2::RE2::FullMatch({line.data(), line.size()}, whole, &path, &figures, &stage)) {
        file.shaders.push_back({path, to_lower(stage) == "ps" ? "FS" : stage});
        for (double value = 0; re2::RE2::Consume(&figures, figure, &name, &value);) {
            const std::vector<std::string_view> words = split_words(name);
            name = to_lower(join({words.begin(), words.end()}, "-"));
            add_figure(file, our_names.contains(name) ? our_names.at(name) : name, value);
        }
    }
    if (stage.empty() || !trim({figures.data(), figures.size()}).empty())
        fail_at(place, ErrorKind::InvalidInput, "expected 'PATH - Shader Stats: NAME: COUNT ... (STAGE, W64)'");
    return true;
}

// For a last line without a line end. If it lacks a figure that all the others have, a write stopped half-way.
void refuse_cut_line(const StatisticsFile& file, const Place& place) {
    for (const std::string& measure : file.measures) {
        const auto has_it = [&](const ShaderFigures& shader) { return shader.values.contains(measure); };
        if (!has_it(file.shaders.back()) && std::all_of(file.shaders.begin(), file.shaders.end() - 1, has_it))
            fail_at(place, ErrorKind::InvalidInput, "the file is cut short: its last line has no '{}'", measure);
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
    // Text that went through a web page or a word processor has no-break spaces.
    std::string plain(text);
    re2::RE2::GlobalReplace(&plain, R"(\p{Zs})", " ");
    StatisticsFile result;
    std::map<std::pair<std::string, std::string>, unsigned> times_seen;
    Place place{file};
    for (const std::string_view line : split(plain, '\n')) {
        place.line++;
        if (trim(line).starts_with('#') ||
            !(parse_radeonsi_line(result, line, place) || parse_line(result, line, place)))
            continue;
        ShaderFigures& shader = result.shaders.back();
        if (const unsigned times = ++times_seen[{shader.path, shader.stage}]; times > 1)
            append_format(shader.stage, "#{}", times);
        // Adreno's preamble is outside `inst`, so work could hide there.
        if (shader.values.contains("inst") && shader.values.contains("preamble inst"))
            add_figure(result, "inst-and-preamble", shader.values.at("inst") + shader.values.at("preamble inst"));
        if (line.end() == std::string_view(plain).end())
            refuse_cut_line(result, place);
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
