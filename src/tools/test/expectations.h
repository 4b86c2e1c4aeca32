// Statuses, baselines and pattern lists, with the meanings that Mesa's deqp-runner gives them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "util/error.h"

namespace re2 {
class RE2;
}

namespace tepui::tools {

enum class Status : uint8_t {
    Pass,
    Fail,
    Crash,
    ImprovedToPass,
    ImprovedToSkip,
    ImprovedToWarn,
    ImprovedToFail,
    ExpectedFail,
    KnownFlake,
    Warn,
    Skip,
    Timeout,
    Missing,
    Flake,
};
inline constexpr size_t status_count = static_cast<size_t>(Status::Flake) + 1;

const char* status_name(Status status);
// Whether it makes the run fail.
bool is_failing(Status status);
// The status of a case that gave `raw` where the baseline says `expected`.
Status compare_with_baseline(Status raw, Status expected);

struct ListLine {
    std::string text;
    Place place;
};
// The trimmed lines of a list file, without blank lines and comments.
std::vector<ListLine> read_list(const std::string& path);

using Baseline = std::map<std::string, Status>;
// Reads `name,Status` lines, so also results.csv and failures.csv.
Baseline read_baseline(const std::string& path);

struct BaselineChange {
    Status status = Status::Pass; // Pass removes the line
    std::string cause; // a comment for a new line
};
// `text` with its entries changed in place and new ones at the end, grouped by cause. Comments stay.
std::string rewrite_baseline(std::string_view text, std::map<std::string, BaselineChange> changes);

// Unanchored regular expressions, of which any may match.
class PatternList {
public:
    void add(const std::string& pattern, const Place& place = {});
    void add_file(const std::string& path);
    bool empty() const { return patterns_.empty(); }
    bool matches(std::string_view name) const;

private:
    std::vector<std::shared_ptr<const re2::RE2>> patterns_;
};

} // namespace tepui::tools
