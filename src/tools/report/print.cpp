// A comparison as text, in the words of shader-db's report.py, and as Markdown for a merge request.
#include "tools/report/print.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "tools/report/wording.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

std::string change_text(double before, double after) {
    std::string text = fmt::format("{:.15g} -> {:.15g}", before, after);
    if (before != 0)
        append_format(text, " ({:+.2f}%)", 100 * (after / before - 1));
    return text;
}

std::string markdown_text(std::string_view text) {
    std::string out;
    for (const char c : text) {
        if (std::string_view("\\`*_[]<>|&~#!$@").find(c) != std::string_view::npos)
            out += '\\';
        out += c;
    }
    return out;
}

std::vector<std::string> change_lines(const std::vector<ShaderChange>& changes) {
    std::vector<std::string> lines;
    lines.reserve(changes.size());
    for (const ShaderChange& change : changes)
        lines.push_back(change.shader + ": " + change_text(change.before, change.after));
    return lines;
}

void append_text_list(std::string& out, const std::string& label, const std::vector<std::string>& lines, size_t top) {
    for (size_t i = 0; i < std::min(top, lines.size()); i++)
        append_format(out, "{}: {}\n", label, lines[i]);
    if (top > 0 && lines.size() > top)
        append_format(out, "{}: and {} more\n", label, lines.size() - top);
}

void append_markdown_list(std::string& out, const std::string& title, const std::vector<std::string>& lines,
                          size_t top) {
    if (lines.empty() || top == 0)
        return;
    append_format(out, "\n### {}\n\n", markdown_text(title));
    for (size_t i = 0; i < std::min(top, lines.size()); i++)
        append_format(out, "- {}\n", markdown_text(lines[i]));
    if (lines.size() > top)
        append_format(out, "- and {} more\n", lines.size() - top);
}

void append_spreads(std::string& out, const char* label, const std::vector<ShaderChange>& changes) {
    if (changes.empty())
        return;
    const Spread units = change_spread(changes, false), percent = change_spread(changes, true);
    append_format(out, "{} by: min {:g}, max {:g}, mean {:.2f}, median {:g}\n", label, units.min, units.max, units.mean,
                  units.median);
    append_format(out, "{} by: min {:.2f}%, max {:.2f}%, mean {:.2f}%, median {:.2f}%\n", label, percent.min,
                  percent.max, percent.mean, percent.median);
}

void append_measure_text(std::string& out, const MeasureComparison& measure, size_t top) {
    const std::string& name = measure.name;
    append_format(out, "total {} in shared programs: {}\n", name, change_text(measure.before, measure.after));
    if (measure.helped.empty() && measure.hurt.empty()) {
        out += "\n";
        return;
    }
    append_format(out, "{} in affected programs: {}\n", name,
                  change_text(measure.affected_before, measure.affected_after));
    append_format(out, "ratio: total {:.4f}, geometric mean per shader {:.4f}\n", measure.total_ratio(),
                  measure.geometric_mean);
    append_format(out, "helped: {}\nHURT: {}\n", measure.helped.size(), measure.hurt.size());
    append_spreads(out, "helped", measure.helped);
    append_spreads(out, "HURT", measure.hurt);
    if (measure.has_intervals)
        append_format(out, "95% confidence interval for the mean change: {:.2f} to {:.2f}, {:.2f}% to {:.2f}%\n",
                      measure.change.low, measure.change.high, measure.percent_change.low, measure.percent_change.high);
    append_format(out, "verdict: {}\n", measure.verdict());
    append_text_list(out, "  " + measure.name + " helped", change_lines(measure.helped), top);
    append_text_list(out, "  " + measure.name + " HURT", change_lines(measure.hurt), top);
    out += "\n";
}

std::string matching_text(const Comparison& comparison) {
    std::string text = counted(double(comparison.shaders), "shaders") + " on both sides";
    if (comparison.prefixes.before != comparison.prefixes.after)
        append_format(text, ", taking the paths' prefixes '{}' and '{}' as the same", comparison.prefixes.before,
                      comparison.prefixes.after);
    return text;
}

} // namespace

std::string comparison_text(const Comparison& comparison, size_t top) {
    std::string out;
    for (const std::string& alarm : comparison.alarms())
        out += alarm + "\n";
    out += matching_text(comparison) + "\n\n";
    for (const MeasureComparison& measure : comparison.measures)
        append_measure_text(out, measure, top);
    append_format(out, "LOST:   {}\n", comparison.lost.size());
    append_text_list(out, "  LOST", comparison.lost, top);
    append_format(out, "GAINED: {}\n", comparison.gained.size());
    append_text_list(out, "  GAINED", comparison.gained, top);
    return out;
}

std::string comparison_markdown(const Comparison& comparison, size_t top) {
    std::string out;
    for (const std::string& alarm : comparison.alarms())
        append_format(out, "**{}.**\n\n", markdown_text(alarm));
    append_format(out, "{}. LOST: {}. GAINED: {}.\n\n", markdown_text(matching_text(comparison)),
                  comparison.lost.size(), comparison.gained.size());
    out += "| Measure | Before | After | Total ratio | Geometric mean | Helped | HURT | Mean change (95%) | Verdict |\n"
           "|---|---:|---:|---:|---:|---:|---:|---|---|\n";
    for (const MeasureComparison& measure : comparison.measures) {
        const std::string interval =
            measure.has_intervals
                ? fmt::format("{:.2f}% to {:.2f}%", measure.percent_change.low, measure.percent_change.high)
                : "";
        append_format(out, "| {} | {:.15g} | {:.15g} | {:.4f} | {:.4f} | {} | {} | {} | {} |\n",
                      markdown_text(measure.name), measure.before, measure.after, measure.total_ratio(),
                      measure.geometric_mean, measure.helped.size(), measure.hurt.size(), interval, measure.verdict());
    }
    append_markdown_list(out, "LOST", comparison.lost, top);
    for (const MeasureComparison& measure : comparison.measures) {
        append_markdown_list(out, measure.name + " helped", change_lines(measure.helped), top);
        append_markdown_list(out, measure.name + " HURT", change_lines(measure.hurt), top);
    }
    append_markdown_list(out, "GAINED", comparison.gained, top);
    return out;
}

} // namespace tepui::tools
