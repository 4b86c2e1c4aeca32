// The profile's page is `explain`'s, under a ranking of the shaders and of their lines. Those are plain HTML, and their
// buttons name a shader and a line for explain.js to show.
#include <algorithm>
#include <numeric>

#include "tools/html/page.h"
#include "tools/profile/profile.h"
#include "tools/report/wording.h"

namespace tepui::tools {
namespace {

constexpr size_t hot_lines_shown = 10;

struct Column {
    const char* heading;
    bool is_number = false;
};

// A table that stacks on a narrow screen. Its cells are HTML.
class ProfileTable {
public:
    explicit ProfileTable(std::vector<Column> columns) : columns_(std::move(columns)) {}

    void add_row(const std::string& attributes, const std::vector<std::string>& cells) {
        append_format(rows_, "<tr {}>", attributes);
        for (size_t i = 0; i < cells.size(); ++i)
            append_format(rows_, R"(<td data-heading="{}"{}>{}</td>)", columns_[i].heading, class_of(i), cells[i]);
        rows_ += "</tr>\n";
    }

    std::string html() const {
        std::string out = R"(<table class="stacks"><thead><tr>)";
        for (size_t i = 0; i < columns_.size(); ++i)
            append_format(out, "<th{}>{}</th>", class_of(i), columns_[i].heading);
        return out + "</tr></thead><tbody>\n" + rows_ + "</tbody></table>";
    }

private:
    const char* class_of(size_t column) const { return columns_[column].is_number ? R"( class="number")" : ""; }

    std::vector<Column> columns_;
    std::string rows_;
};

std::string with_commas(uint64_t number) {
    return number < 1000 ? std::to_string(number) : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string share_cell(double percent) {
    return fmt::format(R"(<span class="share" style="--share: {0:.1f}%">{0:.1f}%</span>)", percent);
}

std::string faint_note(const std::string& text) {
    return fmt::format(R"( <span class="faint">{}</span>)", html::escape(text));
}

// In tenths of a percent. Those with the largest remainders are rounded up, so that they add up to 100%.
std::vector<uint64_t> rounded_shares(const Recording& recording) {
    std::vector<uint64_t> shares;
    std::vector<std::pair<double, size_t>> remainders;
    for (const ShaderRuns& runs : recording.shaders) {
        const double exact = 1000 * double(runs.cycles) / double(std::max<uint64_t>(recording.cycles, 1));
        remainders.emplace_back(double(uint64_t(exact)) - exact, shares.size());
        shares.push_back(uint64_t(exact));
    }
    std::ranges::sort(remainders);
    const uint64_t missing = 1000 - std::accumulate(shares.begin(), shares.end(), uint64_t{0});
    for (size_t i = 0; i < std::min<uint64_t>(missing, shares.size()); ++i)
        ++shares[remainders[i].second];
    return shares;
}

class ProfilePage {
public:
    explicit ProfilePage(const Profile& profile) : profile_(profile), recording_(profile.recording) {}

    std::string summary(const ProfileHeading& heading) const {
        std::string out = R"(<section id="summary">)";
        if (!heading.warning.empty())
            append_format(out, R"(<p class="bad">{} This is what had run by then.</p>)", html::escape(heading.warning));
        append_format(out, R"(<p>{} ran for <b id="total">{}</b> estimated cycles on the simulated {} ({}), )",
                      counted(double(profile_.rows.size()), "shaders"), with_commas(recording_.cycles),
                      profile_.backend.name(), html::escape(profile_.backend.chip().hardware));
        append_format(out, "with {}'s compiler.</p>\n", heading.compiler == "mesa" ? "Mesa" : "tepui");
        return out +
               R"(<p class="faint">Cycles are estimates, and nothing was measured on a GPU. A shader's are those of the )"
               "instructions that it really ran, under a model without caches, summed over its launches: its hardware "
               "threads or waves. Blending and other fixed-function work is not counted. Lines are charged by tepui's "
               "own compile of the source, in which both sides of each branch count, and loops of unknown length are "
               "fitted to the shader's cycles.</p></section>\n";
    }

    std::string ranking() const {
        ProfileTable table({{"Shader"},
                            {"Stage"},
                            {"Share", true},
                            {"Cycles", true},
                            {"Launches", true},
                            {"Cycles each", true},
                            {"Occupancy"},
                            {"Limited by"},
                            {"Hottest line"}});
        const std::vector<uint64_t> shares = rounded_shares(recording_);
        for (size_t i = 0; i < shares.size(); ++i) {
            const ProfileRow& row = profile_.rows[i];
            const ShaderRuns& runs = row.runs;
            const std::vector<HotLine> lines = lines_of(row);
            table.add_row(row.findings ? fmt::format(R"(data-shader="{}")", *row.findings) : "",
                          {name_cell(row), stage_cell(runs), share_cell(double(shares[i]) / 10),
                           with_commas(runs.cycles), with_commas(runs.launches),
                           with_commas(runs.cycles / std::max<uint64_t>(runs.launches, 1)), occupancy_cell(row),
                           limit_cell(row), lines.empty() ? "" : line_button(lines.front(), false)});
        }
        return R"(<section id="ranking" aria-label="Shaders by their share of the cycles">)" + table.html() +
               "</section>\n";
    }

    std::string hot_lines() const {
        std::vector<HotLine> lines;
        for (const ProfileRow& row : profile_.rows)
            std::ranges::copy(lines_of(row), std::back_inserter(lines));
        if (lines.empty())
            return {};
        std::ranges::stable_sort(lines, std::greater(), &HotLine::cycles);
        ProfileTable table({{"Line"}, {"Share", true}, {"Source"}});
        for (const HotLine& line : std::span(lines).first(std::min(lines.size(), hot_lines_shown))) {
            const Findings& findings = profile_.report.shaders[line.findings];
            table.add_row("", {line_button(line, true) + (findings.shader.binning ? faint_note("binning") : ""),
                               share_cell(100 * line.cycles / double(recording_.cycles)),
                               "<code>" + html::escape(trim(findings.sources->text(line.line))) + "</code>"});
        }
        return R"(<section id="hot-lines"><h2>The hottest lines of the whole run</h2>)" + table.html() + "</section>\n";
    }

private:
    struct HotLine {
        size_t findings;
        SourceLine line;
        double cycles;
    };

    // The costliest first.
    std::vector<HotLine> lines_of(const ProfileRow& row) const {
        std::vector<HotLine> lines;
        if (!row.findings)
            return lines;
        const Findings& findings = profile_.report.shaders[*row.findings];
        const double scale = double(row.runs.cycles) / double(std::max<uint64_t>(findings.flow.whole.cycles, 1));
        for (const LineCharge& charge : findings.charges.lines)
            if (lines.size() < hot_lines_shown && findings.sources->locate(charge.line).known())
                lines.push_back({*row.findings, charge.line, double(charge.cycles) * scale});
        return lines;
    }

    std::string line_button(const HotLine& line, bool with_file) const {
        const Place place = profile_.report.shaders[line.findings].sources->place(line.line);
        const std::string file = html::escape(place.file);
        return fmt::format(
            R"(<button type="button" class="link" data-shader="{}" data-file="{}" data-line="{}">{}{}</button>)",
            line.findings, file, place.line, with_file ? html::escape(split(place.file, '/').back()) + ":" : "line ",
            place.line);
    }

    std::string name_cell(const ProfileRow& row) const {
        const CodeOwner& owner = row.runs.owner;
        std::string cell;
        if (row.findings)
            cell = fmt::format(R"(<button type="button" class="link" data-shader="{}">{}</button>)", *row.findings,
                               html::escape(profile_.report.shaders[*row.findings].file));
        else if (owner.program)
            cell = recording_.programs[*owner.program].name + faint_note(row.trouble);
        else if (owner.is_drivers)
            cell = "The driver's own" + faint_note(owner.title);
        else
            cell = html::escape(owner.title) + faint_note("no source");
        if (const std::vector<size_t>& twins = row.runs.twins; !twins.empty())
            cell +=
                faint_note(fmt::format("may include {}{}, whose code is the same", recording_.programs[twins[0]].name,
                                       twins.size() > 1 ? fmt::format(" and {} more", twins.size() - 1) : ""));
        return cell;
    }

    static std::string stage_cell(const ShaderRuns& runs) {
        return fmt::format(
            "{}{}{}", runs.owner.stage ? stage_name(*runs.owner.stage) : "", runs.owner.binning ? ", binning" : "",
            runs.variants.size() > 1 ? faint_note(fmt::format("{} variants", runs.variants.size())) : "");
    }

    const OccupancyReport* occupancy_of(const ProfileRow& row) const {
        if (!row.findings)
            return nullptr;
        const std::optional<OccupancyReport>& report = profile_.report.shaders[*row.findings].facts().occupancy;
        return report ? &*report : nullptr;
    }

    std::string occupancy_cell(const ProfileRow& row) const {
        const VariantRuns& ran = row.runs.variants.front();
        if (const OccupancyReport* report = occupancy_of(row);
            report != nullptr && ran.occupancy <= report->steps.front().occupancy)
            return fmt::format("{} of {} {}", ran.occupancy, report->steps.front().occupancy, report->unit);
        return ran.occupancy == 0 ? "" : html::escape(counted(double(ran.occupancy), ran.unit));
    }

    // The cause is known only for tepui's own compile, which the driver's state or Mesa's compiler may not match.
    std::string limit_cell(const ProfileRow& row) const {
        const OccupancyReport* report = occupancy_of(row);
        if (report == nullptr)
            return {};
        const Findings& findings = profile_.report.shaders[row.findings.value()];
        const uint64_t ran = row.runs.variants.front().occupancy, own = findings.shader.statistics.occupancy;
        if (ran == own)
            return html::escape(findings.limit_text());
        if (ran >= report->steps.front().occupancy)
            return "nothing";
        return "the driver's compile" + faint_note(fmt::format("tepui alone has {}, limited by {}",
                                                               findings.occupancy_text(own), findings.limit_text()));
    }

    const Profile& profile_;
    const Recording& recording_;
};

} // namespace

std::string profile_html(const Profile& profile, const ProfileHeading& heading) {
    const ProfilePage page(profile);
    const std::string title = "Profile of " + heading.command;
    const std::string preface = R"(<div id="profile">)" + page.summary(heading) +
                                (profile.rows.empty() ? "" : page.ranking()) + page.hot_lines() + "</div>\n";
    if (profile.report.shaders.empty())
        return html::page(title, html::asset("explain.css"), "<main>" + preface + "</main>\n");
    return explain_html(profile.report, title, preface);
}

} // namespace tepui::tools
