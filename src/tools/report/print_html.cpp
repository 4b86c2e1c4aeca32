// A comparison as a page: the totals, and for each measure a histogram of the changes and the shaders at its two ends.
#include <algorithm>
#include <array>
#include <cmath>

#include "tools/html/page.h"
#include "tools/report/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// The upper ends of the bins on each side of "unchanged", in percent.
constexpr std::array<double, 6> bin_ends{2, 5, 10, 20, 50, INFINITY};

double percent_of(const ShaderChange& change) {
    return 100 * (change.ratio() - 1);
}

const char* verdict_class(const MeasureComparison& measure) {
    const std::string_view verdict = measure.verdict();
    return verdict == "helped" ? "good" : verdict == "HURT" ? "bad" : "faint";
}

std::string totals_html(const Comparison& comparison) {
    std::string out =
        fmt::format("<section><h2>{} shaders on both sides</h2><table><tr><th>Measure", comparison.shaders);
    for (const char* heading : {"Before", "After", "Ratio", "Geometric mean", "Helped", "HURT"})
        append_format(out, "<th class=number>{}", heading);
    out += "<th>Verdict\n";
    for (const MeasureComparison& measure : comparison.measures) {
        const std::string name = html::escape(measure.name);
        out += measure.helped.empty() && measure.hurt.empty()
                   ? "<tr><td>" + name
                   : fmt::format("<tr><td><a href=\"#{}\">{}</a>", name, name);
        append_format(out,
                      "<td class=number>{:.10g}<td class=number>{:.10g}<td class=number>{:.3f}<td class=number>{:.3f}"
                      "<td class=number>{}<td class=number>{}<td class={}>{}\n",
                      measure.before, measure.after, measure.total_ratio(), measure.geometric_mean,
                      measure.helped.size(), measure.hurt.size(), verdict_class(measure), measure.verdict());
    }
    return out + "</table></section>\n";
}

std::string bin_label(int side, size_t bin) {
    const char* sign = side < 0 ? "&minus;" : "+";
    const double start = bin == 0 ? 0 : bin_ends[bin - 1];
    return bin + 1 == bin_ends.size() ? fmt::format("past {}{:g}%", sign, start)
                                      : fmt::format("{}{:g} to {:g}%", sign, start, bin_ends[bin]);
}

std::string histogram_html(const MeasureComparison& measure, size_t shaders) {
    constexpr int middle = int(bin_ends.size()), pitch = 88, height = 110;
    std::array<size_t, 2 * middle + 1> counts{};
    counts[middle] = shaders - measure.helped.size() - measure.hurt.size();
    for (const std::vector<ShaderChange>* changes : {&measure.helped, &measure.hurt}) {
        for (const ShaderChange& change : *changes) {
            const auto bin = int(std::lower_bound(bin_ends.begin(), bin_ends.end(), std::abs(percent_of(change))) -
                                 bin_ends.begin());
            ++counts[change.after < change.before ? middle - 1 - bin : middle + 1 + bin];
        }
    }
    const size_t tallest = *std::max_element(counts.begin(), counts.end());
    std::string out = fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Shaders by their change">)",
                                  counts.size() * pitch, height + 36);
    for (int i = 0; i < int(counts.size()); ++i) {
        const int side = i - middle;
        const double size = counts[i] == 0 ? 0 : std::max(1.0, double(height) * counts[i] / tallest);
        const char* kind = side == 0 ? "faint" : (side > 0) == measure.higher_is_better ? "good" : "bad";
        append_format(
            out,
            R"svg(<g transform="translate({} 16)"><rect class="{}" x="6" y="{:.1f}" width="{}" height="{:.1f}"/>)svg"
            R"(<text class="count" x="{}" y="{:.1f}">{}</text><text x="{}" y="{}">{}</text></g>)",
            i * pitch, kind, height - size, pitch - 12, size, pitch / 2, height - size - 4, counts[i], pitch / 2,
            height + 15, side == 0 ? "unchanged" : bin_label(side, std::abs(side) - 1));
    }
    return out + "</svg>\n";
}

std::string changes_html(const char* title, const char* kind, const std::vector<ShaderChange>& changes, size_t top) {
    std::string out =
        fmt::format("<table><tr><th>{}<th class=number>Before<th class=number>After<th class=number>Change\n", title);
    for (size_t i = 0; i < std::min(changes.size(), top); ++i)
        append_format(
            out, "<tr><td>{}<td class=number>{:.10g}<td class=number>{:.10g}<td class=\"number {}\">{}\n",
            html::escape(changes[i].shader), changes[i].before, changes[i].after, kind,
            changes[i].before == 0 ? "new" : fmt::format("{:+.1f}%", 100 * (changes[i].after / changes[i].before - 1)));
    return out + (changes.empty() ? "<tr><td class=faint>none" : "") + "</table>\n";
}

std::string names_html(const char* title, const std::vector<std::string>& names) {
    std::string items;
    for (const std::string& name : names)
        items += "<li>" + html::escape(name) + "\n";
    return names.empty() ? ""
                         : fmt::format("<section><h2>{}: {}</h2><ul>{}</ul></section>\n", title, names.size(), items);
}

} // namespace

std::string comparison_html(const Comparison& comparison, size_t top, const std::string& title) {
    std::string body = "<main>\n" + totals_html(comparison);
    for (const MeasureComparison& measure : comparison.measures) {
        if (measure.helped.empty() && measure.hurt.empty())
            continue;
        const std::string name = html::escape(measure.name);
        append_format(body, "<section id=\"{}\"><h2>{}</h2>\n", name, name);
        body += histogram_html(measure, comparison.shaders) + "<div class=lists>\n" +
                changes_html("Most helped", "good", measure.helped, top) +
                changes_html("Most HURT", "bad", measure.hurt, top) + "</div></section>\n";
    }
    body += names_html("LOST", comparison.lost) + names_html("GAINED", comparison.gained) + "</main>\n";
    return html::page(title, html::asset("report.css"), body);
}

} // namespace tepui::tools
