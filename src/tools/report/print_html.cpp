// A comparison as a page: what went wrong, the totals, and for each measure a histogram of the changes and the
// shaders at its two ends.
#include <algorithm>
#include <array>
#include <cmath>

#include "tools/html/page.h"
#include "tools/report/print.h"
#include "tools/report/wording.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// The upper ends of the bins on each side of "unchanged", in percent.
constexpr std::array<double, 6> bin_ends{2, 5, 10, 20, 50, INFINITY};

const char* verdict_class(const MeasureComparison& measure) {
    const std::string_view verdict = measure.verdict();
    return verdict == "helped" ? "good" : verdict == "HURT" ? "bad" : "faint";
}

// A cell names its column, for a screen so narrow that the table stacks.
std::string number_cell(const char* heading, const std::string& text, const char* kind = "") {
    return fmt::format(R"(<td class="number {}" data-heading="{}">{})", kind, heading, text);
}

std::string list_html(const std::vector<std::string>& lines, const char* kind = "") {
    std::string items;
    for (const std::string& line : lines)
        items += "<li>" + html::escape(line) + "\n";
    return lines.empty() ? "" : fmt::format("<ul class=\"{}\">{}</ul>", kind, items);
}

// The first `top` names are in view, and the rest one key away.
std::string names_html(const char* title, const std::vector<std::string>& names, size_t top) {
    if (names.empty())
        return "";
    const auto middle = names.begin() + std::ptrdiff_t(std::min(names.size(), top));
    const std::string rest = middle == names.end()
                                 ? ""
                                 : fmt::format("<details><summary>and {} more</summary>{}</details>",
                                               names.end() - middle, list_html({middle, names.end()}));
    return fmt::format("<section><h2>{}: {}</h2>{}{}</section>\n", title, names.size(),
                       list_html({names.begin(), middle}), rest);
}

std::string summary_html(const Comparison& comparison) {
    const std::vector<std::string> alarms = comparison.alarms();
    std::vector<std::string> held;
    for (const GateResult& gate : comparison.gates)
        if (gate.holds)
            held.push_back("Gate holds: " + gate.text);
    return fmt::format("<section id=summary{}><h2>Summary</h2>{}{}{}</section>\n", alarms.empty() ? "" : " class=alarm",
                       list_html(alarms, "bad"), comparison.lost.empty() ? "<p>No shader was lost.</p>" : "",
                       list_html(held, "good"));
}

std::string totals_html(const Comparison& comparison) {
    std::string out = fmt::format("<section><h2>{} on both sides</h2><table class=stacks><thead><tr><th>Measure",
                                  counted(double(comparison.shaders), "shaders"));
    constexpr const char* headings[] = {"Before", "After", "Ratio", "Geometric mean", "Helped", "HURT"};
    for (const char* heading : headings)
        append_format(out, "<th class=number>{}", heading);
    out += "<th>Verdict<tbody>\n";
    for (const MeasureComparison& measure : comparison.measures) {
        const std::string name = html::escape(measure.name);
        out += measure.helped.empty() && measure.hurt.empty()
                   ? "<tr><td>" + name
                   : fmt::format("<tr><td><a href=\"#{}\">{}</a>", name, name);
        const std::string cells[] = {
            fmt::format("{:.15g}", measure.before),       fmt::format("{:.15g}", measure.after),
            fmt::format("{:.4f}", measure.total_ratio()), fmt::format("{:.4f}", measure.geometric_mean),
            std::to_string(measure.helped.size()),        std::to_string(measure.hurt.size())};
        for (size_t i = 0; i < std::size(cells); ++i)
            out += number_cell(headings[i], cells[i]);
        append_format(out, "<td class={} data-heading=\"\">{}\n", verdict_class(measure), measure.verdict());
    }
    return out + "</table></section>\n";
}

std::string bin_label(int side, size_t bin) {
    const char* sign = side < 0 ? "&minus;" : "+";
    const double start = bin == 0 ? 0 : bin_ends[bin - 1];
    return bin + 1 == bin_ends.size() ? fmt::format("past {}{:g}%", sign, start)
                                      : fmt::format("{}{:g} to {:g}%", sign, start, bin_ends[bin]);
}

// Its bars stand upright on a wide screen, and lie flat on a narrow one.
std::string histogram_html(const MeasureComparison& measure) {
    constexpr int middle = int(bin_ends.size());
    std::array<size_t, 2 * middle + 1> counts{};
    counts[middle] = measure.shaders - measure.helped.size() - measure.hurt.size();
    for (const std::vector<ShaderChange>* changes : {&measure.helped, &measure.hurt}) {
        for (const ShaderChange& change : *changes) {
            const auto bin =
                int(std::lower_bound(bin_ends.begin(), bin_ends.end(), std::abs(change.percent())) - bin_ends.begin());
            ++counts[change.after < change.before ? middle - 1 - bin : middle + 1 + bin];
        }
    }
    const size_t tallest = *std::max_element(counts.begin(), counts.end());
    std::string out = R"(<ol class="histogram" aria-label="Shaders by their change">)";
    for (int i = 0; i < int(counts.size()); ++i) {
        const int side = i - middle;
        const double size = counts[i] == 0 ? 0 : std::max(0.01, double(counts[i]) / double(tallest));
        const char* kind = side == 0 ? "faint" : (side > 0) == measure.higher_is_better ? "good" : "bad";
        append_format(out,
                      R"(<li><span class="bin">{}</span><span class="column {}" style="--size: {:.3f}"></span>)"
                      R"(<span class="count">{}</span>)",
                      side == 0 ? "unchanged" : bin_label(side, std::abs(side) - 1), kind, size, counts[i]);
    }
    return out + "</ol>\n";
}

std::string changes_html(const char* title, const char* kind, const std::vector<ShaderChange>& changes, size_t top) {
    std::string out = fmt::format("<div><h3>{}</h3>", title);
    if (changes.empty())
        return out + "<p class=faint>None.</div>\n";
    out += "<table class=stacks><thead><tr><th>Shader<th class=number>Before<th class=number>After<th "
           "class=number>Change<tbody>\n";
    for (size_t i = 0; i < std::min(changes.size(), top); ++i) {
        const ShaderChange& change = changes[i];
        out += "<tr><td>" + html::escape(change.shader) + number_cell("Before", fmt::format("{:.15g}", change.before)) +
               number_cell("After", fmt::format("{:.15g}", change.after)) +
               number_cell("Change", change.before == 0 ? "new" : fmt::format("{:+.1f}%", change.percent()), kind) +
               "\n";
    }
    out += "</table>";
    if (changes.size() > top)
        append_format(out, "<p class=faint>And {} more, which --top or --json lists.", changes.size() - top);
    return out + "</div>\n";
}

} // namespace

std::string comparison_html(const Comparison& comparison, size_t top, const std::string& title) {
    std::string body =
        "<main>\n" + summary_html(comparison) + names_html("LOST", comparison.lost, top) + totals_html(comparison);
    for (const MeasureComparison& measure : comparison.measures) {
        if (measure.helped.empty() && measure.hurt.empty())
            continue;
        const std::string name = html::escape(measure.name);
        append_format(body, "<section id=\"{}\"><h2>{}</h2>\n", name, name);
        body += histogram_html(measure) + "<div class=lists>\n" +
                changes_html("Most helped", "good", measure.helped, top) +
                changes_html("Most HURT", "bad", measure.hurt, top) + "</div></section>\n";
    }
    body += names_html("GAINED", comparison.gained, top) + "</main>\n";
    return html::page(title, html::asset("report.css"), body);
}

} // namespace tepui::tools
