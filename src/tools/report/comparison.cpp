// A total is dominated by the largest shaders, and a geometric mean by the many small ones, so both are given. As in
// shader-db's report.py, a measure counts as helped or hurt only if the confidence intervals of its change exclude
// zero.
#include "tools/report/comparison.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "tools/report/wording.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

using ShadersByName = std::map<std::string, const ShaderFigures*>;

// The 97.5th percentile of Student's t: tabulated where the Cornish-Fisher series is off by over 0.001.
double student_t_quantile(size_t degrees) {
    constexpr double few[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
    if (degrees <= std::size(few))
        return few[degrees - 1];
    const double z = 1.959964, z2 = z * z, n = static_cast<double>(degrees);
    return z * (1 + (z2 + 1) / (4 * n) + ((5 * z2 + 16) * z2 + 3) / (96 * n * n) +
                (((3 * z2 + 19) * z2 + 17) * z2 - 15) / (384 * n * n * n));
}

double mean_of(const std::vector<double>& samples) {
    return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

// A mean needs a figure for a rise from zero too.
double finite_percent(const ShaderChange& change) {
    return change.before == 0 ? 100 * (change.ratio() - 1) : change.percent();
}

ShadersByName index_shaders(const StatisticsFile& file, const std::string& prefix) {
    ShadersByName shaders;
    for (const ShaderFigures& shader : file.shaders)
        shaders[shader.path.substr(shader.path.starts_with(prefix) ? prefix.size() : 0) + " " + shader.stage] = &shader;
    return shaders;
}

void add_intervals(MeasureComparison& measure) {
    std::vector<double> changes, percents;
    for (const std::vector<ShaderChange>* list : {&measure.helped, &measure.hurt}) {
        for (const ShaderChange& change : *list) {
            changes.push_back(change.after - change.before);
            percents.push_back(finite_percent(change));
        }
    }
    measure.has_intervals = changes.size() > 1;
    if (measure.has_intervals) {
        measure.change = confidence_interval(changes);
        measure.percent_change = confidence_interval(percents);
    }
}

MeasureComparison compare_measure(const std::string& name, const ShadersByName& before, const ShadersByName& after) {
    MeasureComparison measure{name, name == "threads" || name == "waves"};
    std::vector<double> logarithms;
    for (const auto& [shader, old_figures] : before) {
        const auto other = after.find(shader);
        if (other == after.end() || !old_figures->values.contains(name) || !other->second->values.contains(name))
            continue;
        const ShaderChange change{shader, old_figures->values.at(name), other->second->values.at(name)};
        ++measure.shaders;
        measure.before += change.before;
        measure.after += change.after;
        if (change.before != 0 || change.after != 0)
            logarithms.push_back(std::log(change.ratio()));
        if (change.before == change.after)
            continue;
        measure.affected_before += change.before;
        measure.affected_after += change.after;
        ((change.after > change.before) == measure.higher_is_better ? measure.helped : measure.hurt).push_back(change);
    }
    if (!logarithms.empty())
        measure.geometric_mean = std::exp(mean_of(logarithms));
    for (std::vector<ShaderChange>* list : {&measure.helped, &measure.hurt})
        std::stable_sort(list->begin(), list->end(), [](const ShaderChange& a, const ShaderChange& b) {
            return std::pair(std::abs(a.percent()), std::abs(a.after - a.before)) >
                   std::pair(std::abs(b.percent()), std::abs(b.after - b.before));
        });
    add_intervals(measure);
    return measure;
}

} // namespace

double MeasureComparison::total_ratio() const {
    return before != 0 ? after / before : after == 0 ? 1 : std::numeric_limits<double>::infinity();
}

const char* MeasureComparison::verdict() const {
    if (helped.empty() && hurt.empty())
        return "unchanged";
    const bool rose = change.low > 0 && percent_change.low > 0;
    const bool fell = change.high < 0 && percent_change.high < 0;
    return !rose && !fell ? "inconclusive" : rose == higher_is_better ? "helped" : "HURT";
}

Interval confidence_interval(const std::vector<double>& samples) {
    const double mean = mean_of(samples), count = static_cast<double>(samples.size());
    double squares = 0;
    for (const double sample : samples)
        squares += (sample - mean) * (sample - mean);
    const double half = student_t_quantile(samples.size() - 1) * std::sqrt(squares / (count - 1) / count);
    return {mean - half, mean + half};
}

Spread change_spread(const std::vector<ShaderChange>& changes, bool percent) {
    std::vector<double> sizes;
    sizes.reserve(changes.size());
    for (const ShaderChange& change : changes)
        sizes.push_back(std::abs(percent ? finite_percent(change) : change.after - change.before));
    std::sort(sizes.begin(), sizes.end());
    return {sizes.front(), sizes.back(), mean_of(sizes), (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2};
}

Comparison compare_statistics(const StatisticsFile& before, const StatisticsFile& after) {
    Comparison result{find_path_prefixes(before, after)};
    const ShadersByName old_shaders = index_shaders(before, result.prefixes.before);
    const ShadersByName new_shaders = index_shaders(after, result.prefixes.after);
    for (const auto& shader : old_shaders)
        if (!new_shaders.contains(shader.first))
            result.lost.push_back(shader.first);
    for (const auto& shader : new_shaders)
        if (!old_shaders.contains(shader.first))
            result.gained.push_back(shader.first);
    result.shaders = old_shaders.size() - result.lost.size();
    if (result.shaders == 0)
        fail(ErrorKind::InvalidInput, "the two files share no shader, such as '{}' and '{}': are they of one target?",
             old_shaders.begin()->first, new_shaders.begin()->first);
    for (const std::string& name : before.measures)
        if (std::find(after.measures.begin(), after.measures.end(), name) != after.measures.end())
            result.measures.push_back(compare_measure(name, old_shaders, new_shaders));
    return result;
}

GateResult check_gate(const Comparison& comparison, GateKind kind, const std::string& gate) {
    const size_t equals = gate.rfind('=');
    const std::optional<double> limit =
        equals == std::string::npos ? std::nullopt : parse_float(trim(gate.substr(equals + 1)));
    if (!limit || std::isnan(*limit))
        fail(ErrorKind::Usage, "expected MEASURE=RATIO, found '{}'", gate);
    const MeasureComparison& measure = comparison.measure(std::string(trim(gate.substr(0, equals))));
    const bool at_most = kind == GateKind::MaxRatio || kind == GateKind::MaxTotal;
    const bool twice = kind == GateKind::MaxRatio || kind == GateKind::MinRatio;
    const auto within = [&](double ratio) { return at_most ? ratio <= *limit : ratio >= *limit; };
    const bool holds = within(measure.total_ratio()) && (!twice || within(measure.geometric_mean));
    std::string text = fmt::format("{}: total {:.4f}", measure.name, measure.total_ratio());
    if (twice)
        append_format(text, ", geometric mean {:.4f}", measure.geometric_mean);
    append_format(text, " (at {} {:g})", at_most ? "most" : "least", *limit);
    return {holds, text};
}

std::vector<std::string> Comparison::alarms() const {
    std::vector<std::string> sentences;
    if (!lost.empty())
        sentences.push_back(
            fmt::format("{} LOST, and left out of every figure", counted(double(lost.size()), "shaders")));
    for (const GateResult& gate : gates)
        if (!gate.holds)
            sentences.push_back("Gate FAILED: " + gate.text);
    return sentences;
}

const MeasureComparison& Comparison::measure(const std::string& name) const {
    std::vector<std::string> known;
    for (const MeasureComparison& candidate : measures) {
        if (candidate.name == name)
            return candidate;
        known.push_back(candidate.name);
    }
    fail(ErrorKind::Usage, "no measure '{}' is in both files; they share: {}", name, join(known, ", "));
}

} // namespace tepui::tools
