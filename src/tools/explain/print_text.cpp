// The report for a terminal, and its one-line form for editors. Long lists are cut short here; the JSON has them in
// full.
#include <algorithm>
#include <utility>

#include "tools/explain/print.h"
#include "tools/report/wording.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

constexpr size_t most_rows = 12;
constexpr size_t text_width = 110;

using TextRow = std::vector<std::string>;

// Names and source text are the user's, and must not steer the terminal or begin a line of their own.
std::string inert(std::string_view text) {
    std::string out(text);
    for (size_t i = 0; i < out.size(); ++i) {
        const auto byte = static_cast<unsigned char>(out[i]);
        const bool is_c1_control = i != 0 && text[i - 1] == '\xc2' && byte < 0xa0;
        if (byte < 0x20 || byte == 0x7f || is_c1_control)
            out[i] = ' ';
        if (is_c1_control)
            out[i - 1] = ' ';
    }
    return out;
}

class TextWriter {
public:
    std::string take() { return std::move(out_); }
    void line(const std::string& text) { out_ += inert(text) + "\n"; }
    void heading(const std::string& text) { out_ += "\n" + inert(text) + "\n"; }

    void paragraph(const std::string& text, const std::string& bullet = "  ") {
        std::string row = bullet;
        for (const std::string_view word : split_words(text)) {
            if (row.size() > bullet.size() && row.size() + word.size() >= text_width)
                line(std::exchange(row, std::string(bullet.size(), ' ')));
            (row += row.size() > bullet.size() ? " " : "") += word;
        }
        line(row);
    }

    // `alignment` has an 'l' or an 'r' for each column. Rows past `limit`, not counting the first, are left out.
    void table(std::vector<TextRow> rows, std::string_view alignment, size_t limit = most_rows) {
        const size_t left_out = rows.size() - std::min(rows.size(), limit + 1);
        rows.resize(rows.size() - left_out);
        std::vector<size_t> widths(alignment.size());
        for (const TextRow& row : rows)
            for (size_t i = 0; i < row.size(); ++i)
                widths[i] = std::max(widths[i], row[i].size());
        for (const TextRow& row : rows) {
            std::string text;
            for (size_t i = 0; i < row.size(); ++i)
                append_format(text, fmt::runtime(alignment[i] == 'r' ? "  {:>{}}" : "  {:<{}}"), row[i], widths[i]);
            line(text.erase(text.find_last_not_of(' ') + 1));
        }
        if (left_out != 0)
            line(fmt::format("  ... and {} more, which --json lists", left_out));
    }

private:
    std::string out_;
};

void print_peak(TextWriter& out, const Findings& findings) {
    const PressureReport& pressure = findings.facts().pressure;
    const SourceFiles& sources = *findings.sources;
    const PressurePoint peak = pressure.peak();
    std::string heading = fmt::format("Peak pressure: {}{}", pressure.is_lower_bound ? "at least " : "",
                                      counted(peak.registers, pressure.unit));
    if (sources.locate(peak.line).known())
        heading += " at " + sources.label(peak.line);
    if (!pressure.loops.empty())
        heading += ", in " + findings.loop_text(pressure.loops.back());
    out.heading(heading);
    if (const std::string_view text = trim(sources.text(peak.line)); !text.empty())
        out.line(fmt::format("  {} | {}", sources.locate(peak.line).line(), text.substr(0, 2 * text_width)));
    if (const uint32_t call = sources.trace().call_of(peak.line); call != 0)
        out.paragraph("That is in " + sources.chain_label(call) + ".");
    if (const uint32_t spare = findings.spare_registers(); spare != 0)
        out.paragraph(
            fmt::format("The allocator needs {} more beside them, which makes {}.", spare, peak.registers + spare));
    std::vector<TextRow> rows{{pressure.unit, "live there", "defined at", "next use", ""}};
    for (const VariableGroup& group : findings.variables)
        rows.push_back({fmt::format("{:g}", group.registers), group.title(), sources.label(group.defined_at),
                        sources.label(std::vector{group.next_use}), findings.role_text(group)});
    if (rows.size() > 1)
        out.table(rows, "rllll");
}

void print_spills(TextWriter& out, const Findings& findings) {
    std::vector<TextRow> rows{{"stores", "reloads", "variable", "defined at", ""}};
    for (const SpilledVariable& row : findings.facts().spills)
        rows.push_back({std::to_string(row.stores), std::to_string(row.reloads),
                        row.name.empty() ? "an intermediate result" : row.name, findings.sources->label(row.defined_at),
                        row.in_memory ? "" : "to VGPR lanes"});
    if (rows.size() == 1)
        return;
    out.heading("Spills");
    out.table(rows, "rrlll");
}

void print_cycles(TextWriter& out, const Findings& findings) {
    const CycleEstimate& whole = findings.flow.whole;
    const auto is_guessed = [](const CodeLoop& loop) { return loop.source.trips.basis != TripBasis::Counted; };
    const auto guesses = std::ranges::count_if(findings.flow.loops, is_guessed);
    const std::string caveat =
        guesses == 0 ? "" : fmt::format(", with the turns of {} guessed", counted(double(guesses), "loops"));
    if (!findings.facts().occupancy || whole.units.empty())
        return out.heading(fmt::format("Instructions run in one pass: about {}{}", whole.cycles, caveat));
    const std::string bound = ", bound by " + whole.units.front().unit;
    const bool is_alone = whole.overlapped != whole.cycles;
    out.heading(fmt::format("Cycles for one pass: about {}{}{}", whole.cycles, is_alone ? "" : bound, caveat));
    if (is_alone)
        out.paragraph(fmt::format("That and the shares are for a wave alone, as `tepui run` counts. When the other "
                                  "waves fill its waits, about {} are left{}.",
                                  whole.overlapped, bound));
    std::vector<TextRow> rows{{"unit", "issuing", "waiting if alone", "waiting among others"}};
    for (const UnitCycles& unit : whole.units)
        rows.push_back(
            {unit.unit, std::to_string(unit.busy), std::to_string(unit.wait_alone), std::to_string(unit.wait)});
    out.table(rows, "lrrr");
}

void print_loops(TextWriter& out, const Findings& findings) {
    const bool has_units = findings.facts().occupancy.has_value();
    std::vector<TextRow> rows{{"share", "at", "a turn", has_units ? "bound by" : "", "turns", ""}};
    for (const CodeLoop& loop : findings.flow.loops)
        rows.push_back({findings.share_text(loop.all_turns), findings.sources->label(loop.line),
                        std::to_string(loop.turn.cycles),
                        has_units && !loop.turn.units.empty() ? loop.turn.units.front().unit : "",
                        std::to_string(loop.source.trips.turns), loop.source.trips.describe()});
    if (rows.size() == 1)
        return;
    out.heading("Loops");
    out.table(rows, "rlrlrl");
}

// Only what takes a good part of the cost, or of the registers.
void print_charges(TextWriter& out, const Findings& findings) {
    constexpr uint64_t least_part = 20;
    constexpr size_t most_lines = 5;
    const SourceFiles& sources = *findings.sources;
    const PressureReport& pressure = findings.facts().pressure;
    const auto matters = [&](uint64_t cycles) { return least_part * cycles >= findings.flow.whole.cycles; };
    std::vector<TextRow> rows{{"share", fmt::format("{} at the peak", pressure.unit), "function", "called at"}};
    for (const CallCharge& call : findings.charges.calls)
        if (matters(call.cycles) || 4 * call.registers > pressure.peak().registers)
            rows.push_back({findings.share_text(call.cycles), fmt::format("{:g}", call.registers),
                            std::string(size_t{2} * (call.depth - 1), ' ') + call.function, sources.label(call.lines)});
    if (rows.size() > 1) {
        out.heading("Calls, with what they call");
        out.table(rows, "rrll", 2 * most_rows);
    }
    rows.clear();
    for (const LineCharge& line : findings.charges.lines)
        if (rows.size() < most_lines && matters(line.cycles) && sources.locate(line.line).known())
            rows.push_back({findings.share_text(line.cycles), sources.label(line.line),
                            std::string(trim(sources.text(line.line)).substr(0, text_width))});
    if (!rows.empty()) {
        out.heading("Costliest lines, without what they call");
        out.table(rows, "rll");
    }
}

void print_limits(TextWriter& out, const Findings& findings) {
    const Explanation& facts = findings.facts();
    std::vector<TextRow> rows{{"", "used", "limit", ""}};
    for (const LimitUse& use : facts.limits)
        rows.push_back(
            {use.name, std::to_string(use.used), std::to_string(use.limit), use.used > use.limit ? "too many" : ""});
    if (rows.size() > 1) {
        out.heading("Limits");
        out.table(rows, "lrrl");
    }
    if (facts.lookup_chain.empty())
        return;
    out.heading(fmt::format("Longest chain of dependent lookups: {}", facts.lookup_chain.size()));
    rows.clear();
    for (const uint32_t index : facts.lookup_chain) {
        const MachineInstruction& lookup = facts.code[index];
        const std::string_view text = trim(findings.sources->text(lookup.line));
        rows.push_back({findings.sources->label(lookup.line),
                        text.empty() ? lookup.text : std::string(text.substr(0, text_width))});
    }
    out.table(rows, "ll", 3 * most_rows);
}

void print_shader(TextWriter& out, const Findings& findings) {
    out.line(fmt::format("{}: {} on {} ({}), {}", findings.file, findings.stage_title(), findings.backend->name(),
                         findings.backend->chip().hardware,
                         counted(findings.shader.statistics.instructions, "instructions")));
    for (const Remark& remark : findings.verdict)
        out.paragraph(remark.text);
    out.paragraph(findings.summary.text);
    // A binning variant is a part of the shader above it.
    if (findings.shader.binning && findings.verdict.front().severity == Remark::Severity::Note)
        return;
    print_limits(out, findings);
    print_peak(out, findings);
    print_spills(out, findings);
    print_cycles(out, findings);
    print_loops(out, findings);
    print_charges(out, findings);
    out.heading("Decisions");
    const std::vector<Decision>& decisions = findings.facts().decisions;
    size_t placed = 0;
    for (const Decision& decision : decisions) {
        const bool has_line = findings.sources->locate(decision.line).known();
        if (!has_line || ++placed <= most_rows)
            out.paragraph((has_line ? findings.sources->label(decision.line) + ": " : "") + decision.text, "  - ");
    }
    if (placed > most_rows)
        out.line(fmt::format("  ... and {} more, which --json lists", placed - most_rows));
    if (!findings.advice.empty())
        out.heading("Advice");
    for (const Remark& remark : findings.advice)
        out.paragraph(remark.text, "  - ");
    if (!findings.missing.empty())
        out.heading("Missing debug information");
    for (const std::string& text : findings.missing)
        out.paragraph(text, "  - ");
}

void print_comparison(TextWriter& out, const ExplainReport& report) {
    std::vector<TextRow> rows{
        {"target", "stage", "instructions", "occupancy", "limited by", "peak", "spills", "cycles", "bound by"}};
    for (const Findings& findings : report.shaders) {
        const Statistics& statistics = findings.shader.statistics;
        const std::optional<OccupancyReport>& occupancy = findings.facts().occupancy;
        const CycleEstimate& cycles = findings.flow.whole;
        std::string runs = findings.facts().refusal.empty() ? "" : "does not fit";
        if (occupancy)
            runs = fmt::format("{} of {}", statistics.occupancy,
                               findings.occupancy_text(occupancy->steps.front().occupancy));
        rows.push_back({findings.backend->name(),
                        std::string(stage_name(findings.shader.stage)) + (findings.shader.binning ? " bin" : ""),
                        std::to_string(statistics.instructions), runs, findings.limit_text(),
                        std::to_string(findings.facts().pressure.peak().registers), std::to_string(statistics.spills),
                        occupancy ? std::to_string(cycles.cycles) : "",
                        !occupancy || cycles.units.empty() ? "" : cycles.units.front().unit});
    }
    out.table(rows, "llrllrrrl", rows.size());
    for (const TargetRefusal& refusal : report.refusals)
        out.line("  " + refusal.target + " refuses it: " + refusal.error.describe());
}

} // namespace

const char* topic_name(Decision::Topic topic) {
    constexpr const char* names[] = {"unrolling", "array", "schedule", "occupancy"};
    return names[unsigned(topic)];
}

const char* severity_name(Remark::Severity severity) {
    constexpr const char* names[] = {"note", "warning", "error"};
    return names[unsigned(severity)];
}

std::string explain_text(const ExplainReport& report) {
    TextWriter out;
    if (report.compares_targets)
        print_comparison(out, report);
    for (const Findings& findings : report.shaders) {
        if (report.compares_targets || &findings != &report.shaders.front())
            out.line("");
        print_shader(out, findings);
    }
    return out.take();
}

std::string explain_diagnostics(const ExplainReport& report) {
    TextWriter out;
    for (const Findings& findings : report.shaders) {
        const auto print = [&](const Remark& remark) {
            const Place place = findings.sources->locate(remark.line).known()
                                    ? findings.sources->place(remark.line, remark.subject)
                                    : Place{findings.file, 1, 1};
            out.line(fmt::format("{}:{}:{}: {}: {} [{} {}]", place.file, place.line, place.column,
                                 severity_name(remark.severity), remark.text, findings.backend->name(),
                                 findings.stage_title()));
        };
        for (const Remark& remark : findings.verdict)
            print(remark);
        print(findings.summary);
        for (const SpilledVariable& row : findings.facts().spills)
            if (!row.name.empty() && !row.defined_at.empty())
                print({row.name + " is spilled, with " + spill_counts(row.stores, row.reloads) + ".",
                       row.defined_at.front(), Remark::Severity::Note, row.name});
        for (const Decision& decision : findings.facts().decisions)
            if (findings.sources->locate(decision.line).known())
                print({decision.text + ".", decision.line});
        for (const CodeLoop& loop : findings.flow.loops)
            print({fmt::format("This loop takes {} of the {}, at {} ({}).", findings.share_text(loop.all_turns),
                               findings.cost_unit(), counted(loop.source.trips.turns, "turns"),
                               loop.source.trips.describe()),
                   loop.line});
        for (const Remark& remark : findings.advice)
            print(remark);
        for (const std::string& text : findings.missing)
            print({text});
    }
    return out.take();
}

} // namespace tepui::tools
