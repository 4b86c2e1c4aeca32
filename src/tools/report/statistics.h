// Reads shader-db output, ours or Mesa's: "PATH - STAGE shader: 12 inst, 0:0 spills:fills, ...", or radeonsi's form.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tepui::tools {

struct ShaderFigures {
    std::string path;
    // A stage that a program reports again is numbered: "FS", "FS#2".
    std::string stage;
    std::map<std::string, double> values;
};

struct StatisticsFile {
    std::vector<std::string> measures; // in order of first appearance
    std::vector<ShaderFigures> shaders;
};

// Lines that report no shader are passed over, since drivers print other things too. `file` is for messages.
StatisticsFile parse_statistics(std::string_view text, const std::string& file);

struct PathPrefixes {
    std::string before;
    std::string after;
};

// The leading folders that, dropped from each side, make the most paths equal. Linear in the paths' length.
PathPrefixes find_path_prefixes(const StatisticsFile& before, const StatisticsFile& after);

} // namespace tepui::tools
