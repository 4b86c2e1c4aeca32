// Compares two sets of statistics, measure by measure, over the shaders that both hold.
#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "tools/report/statistics.h"

namespace tepui::tools {

struct ShaderChange {
    std::string shader; // "PATH STAGE"
    double before = 0;
    double after = 0;

    // after / before, with one added to both when either is zero, so that it is finite and has a logarithm.
    double ratio() const { return before == 0 || after == 0 ? (after + 1) / (before + 1) : after / before; }
    // The true change, which is infinite if it rose from zero.
    double percent() const { return before == 0 ? INFINITY : 100 * (after - before) / before; }
};

struct Interval {
    double low = 0;
    double high = 0;
};

struct Spread {
    double min = 0;
    double max = 0;
    double mean = 0;
    double median = 0;
};

struct MeasureComparison {
    std::string name;
    bool higher_is_better = false;
    double before = 0;
    double after = 0;
    double affected_before = 0;
    double affected_after = 0;
    size_t shaders = 0; // that have it on both sides
    // Of ShaderChange::ratio(), over the shaders where either side is not zero.
    double geometric_mean = 1;
    // Each with its largest relative change first.
    std::vector<ShaderChange> helped;
    std::vector<ShaderChange> hurt;
    // 95% confidence intervals for the mean change in affected shaders. They need two such shaders.
    bool has_intervals = false;
    Interval change;
    Interval percent_change;

    // Infinite when something rose from nothing.
    double total_ratio() const;
    // "helped", "HURT", "inconclusive" or "unchanged", from the intervals.
    const char* verdict() const;
};

struct GateResult {
    bool holds = true;
    std::string text; // "inst: total 1.0300 (at most 1.01)"
};

struct Comparison {
    PathPrefixes prefixes;
    size_t shaders = 0; // on both sides
    std::vector<MeasureComparison> measures;
    std::vector<std::string> lost;
    std::vector<std::string> gained;
    std::vector<GateResult> gates;

    // An unknown name is a usage error.
    const MeasureComparison& measure(const std::string& name) const;
    // What a reader must not miss, a sentence for each: the lost shaders, and then the gates that failed.
    std::vector<std::string> alarms() const;
};

Comparison compare_statistics(const StatisticsFile& before, const StatisticsFile& after);

// Student's t interval. Needs two samples or more.
Interval confidence_interval(const std::vector<double>& samples);
// Of the size of the changes, in units or in percent. Needs one change or more.
Spread change_spread(const std::vector<ShaderChange>& changes, bool percent);

enum class GateKind { MaxRatio, MinRatio, MaxTotal, MinTotal };

// Checks "MEASURE=RATIO" against the total, and for the Ratio kinds against the geometric mean too.
GateResult check_gate(const Comparison& comparison, GateKind kind, const std::string& gate);

} // namespace tepui::tools
