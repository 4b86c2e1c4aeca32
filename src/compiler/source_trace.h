// What a compile that is being explained knows of the source, beyond plain lines: the chain of calls through which each
// inlined line was reached, and the line that assigned each named value.
//
// Neither adds anything to an instruction, so an ordinary compile pays nothing. A line of an inlined function is a
// SourceLine in a file that does not exist, whose number is a row of the table here. An assignment's line is a suffix
// of the value's name. Passes carry both along without knowing.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "compiler/source_line.h"

namespace tepui {

// All the inlined copies of a function that one line of one caller makes.
struct InlinedCall {
    std::string function; // empty if the module does not name it
    SourceLine line; // in the caller
    uint32_t caller = 0;
};

class SourceTrace {
public:
    // The files that do not exist: that of inlined lines, and that of Explanation::spill_code.
    static constexpr uint32_t inlined_file = 1023, spill_file = 1022;

    // Of all stages that have been read, so that a line means the same in each.
    std::vector<std::string> files;
    // The first stands for the entry point. A caller comes before its callees.
    std::vector<InlinedCall> calls{1};

    uint32_t add_call(std::string_view function, SourceLine line, uint32_t caller) {
        const auto [row, is_new] = call_rows_.emplace(
            std::tuple{caller, std::bit_cast<uint32_t>(line), std::string(function)}, uint32_t(calls.size()));
        if (is_new)
            calls.push_back({std::string(function), line, caller});
        return row->second;
    }

    // What stands for a plain line when it is reached through `call`.
    SourceLine inlined(SourceLine line, uint32_t call) {
        if (call == 0)
            return line;
        const auto [row, is_new] =
            line_rows_.emplace(std::pair{std::bit_cast<uint32_t>(line), call}, uint32_t(lines_.size()));
        if (is_new)
            lines_.emplace_back(line, call);
        return {inlined_file, row->second + 1};
    }

    SourceLine plain(SourceLine line) const { return row_of(line).first; }
    uint32_t call_of(SourceLine line) const { return row_of(line).second; }

private:
    std::pair<SourceLine, uint32_t> row_of(SourceLine line) const {
        if (line.file() != inlined_file)
            return {line, 0};
        return line.line() - 1 < lines_.size() ? lines_[line.line() - 1] : std::pair<SourceLine, uint32_t>{};
    }

    std::vector<std::pair<SourceLine, uint32_t>> lines_;
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> line_rows_;
    std::map<std::tuple<uint32_t, uint32_t, std::string>, uint32_t> call_rows_;
};

// A value's name, taken apart. A merged load has several variables, with commas between them.
struct AssignedName {
    static constexpr char separator = '\x1f';

    std::string variables;
    std::vector<SourceLine> lines;

    explicit AssignedName(const std::string& name) {
        for (size_t at = 0; at < name.size();) {
            const size_t suffix = std::min(name.find(separator, at), name.size());
            variables.append(name, at, suffix - at);
            if (suffix != name.size())
                lines.push_back(std::bit_cast<SourceLine>(uint32_t(std::strtoul(&name[suffix + 1], nullptr, 10))));
            at = name.find(',', suffix);
        }
    }

    static std::string of(const std::string& variable, SourceLine line) {
        return variable + separator + std::to_string(std::bit_cast<uint32_t>(line));
    }
};

} // namespace tepui
