// Runs groups of cases in worker processes, and judges each against its baseline and flakes.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "tools/test/cases.h"
#include "tools/test/expectations.h"
#include "tools/workers/pool.h"

namespace tepui::tools {

// What running one file gave.
struct CaseOutcome {
    Status status = Status::Fail;
    std::string message; // why it did not pass
    std::string log;
    uint32_t width = 0;
    uint32_t height = 0;
    std::vector<uint8_t> rgba; // the bottom row first

    void fields(auto& archive) { archive(status, message, log, width, height, rgba); }
};

using CaseRunner = std::function<CaseOutcome(const std::string& path)>;

// Cases that share their settings: one table of a suite, or all that a command line names.
struct CaseGroup {
    std::vector<TestCase> cases;
    std::string prefix;
    std::string baseline_path;
    Baseline baseline;
    PatternList skips;
    PatternList flakes;
    PoolOptions pool;
    CaseRunner run;
    // The command that runs one case of this group again, up to its output folder and path.
    std::vector<std::string> repeat_command;
};

struct RunSettings {
    std::string output;
    bool retry = true;
    std::FILE* totals = nullptr; // gets the line of counts at the end
};

struct CaseResult {
    std::string name;
    Status status = Status::Missing;
    Status raw = Status::Missing; // before the baseline and the flakes list
    double seconds = 0;
    std::string message;
    size_t group = 0;
    bool ran = false;
    std::string file_error; // why its log or picture could not be written
};

// Sorted by name. Each case that fails, expectedly or not, leaves its files in OUTPUT/logs.
std::vector<CaseResult> run_groups(const std::vector<CaseGroup>& groups, const RunSettings& settings);

// "Pass: 3, Fail: 1, Duration: 1:05".
std::string totals_text(const std::vector<CaseResult>& results, double seconds);

} // namespace tepui::tools
