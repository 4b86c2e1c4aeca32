// Undoes #line: finds the line of a text that the compiler knows by another number, or by another file's name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/source_line.h"

namespace tepui::tools {

class LineDirectives {
public:
    // Files must come in the order of their numbers.
    void scan(uint32_t file, const std::string& name, const std::vector<std::string>& lines);

    bool gives_name(const std::string& name) const { return runs_.contains(name); }
    // Several lines may have been given one number. The one that has code of `function` is then taken.
    std::optional<SourceLine> find(const std::string& name, uint32_t number, const std::string& function,
                                   std::optional<uint32_t> only_in) const;

private:
    // Lines that are numbered consecutively.
    struct Run {
        uint32_t file = 0;
        uint32_t first_line = 1;
        int64_t first_number = 1;
        uint32_t length = 0;
    };

    std::map<std::string, std::vector<Run>> runs_; // by the name that they go by; only of files with a directive
    std::map<uint32_t, std::vector<std::optional<std::string>>> functions_; // of each line of those that has code
    bool numbers_next_line_ = true; // before GLSL 3.30, a directive gave the number to its own line
};

} // namespace tepui::tools
