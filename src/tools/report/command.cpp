// tepui report: compares two outputs of shader-db, or two folders of programs, and gates on the ratios.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <utility>

#include "api/compile.h"
#include "tools/commands.h"
#include "tools/profile/capture.h"
#include "tools/report/print.h"
#include "tools/report/wording.h"
#include "tools/shader_db/programs.h"
#include "util/error.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

struct ReportArguments {
    std::string before, after, html, target;
    bool json = false, markdown = false, no_lost = false;
    uint32_t top = 5;
    std::vector<std::string> measures, max_ratio, min_ratio, max_total, min_total;
};

std::vector<GateResult> check_report_gates(const Comparison& comparison, const ReportArguments& arguments) {
    std::vector<GateResult> results;
    const auto check = [&](GateKind kind, const std::vector<std::string>& gates) {
        for (const std::string& gate : gates)
            results.push_back(check_gate(comparison, kind, gate));
    };
    check(GateKind::MaxRatio, arguments.max_ratio);
    check(GateKind::MinRatio, arguments.min_ratio);
    check(GateKind::MaxTotal, arguments.max_total);
    check(GateKind::MinTotal, arguments.min_total);
    if (arguments.no_lost)
        results.push_back({comparison.lost.empty(), counted(double(comparison.lost.size()), "shaders") + " LOST"});
    return results;
}

void keep_measures(Comparison& comparison, const std::vector<std::string>& names) {
    std::vector<MeasureComparison> kept;
    kept.reserve(names.size());
    for (const std::string& name : names)
        kept.push_back(comparison.measure(name));
    comparison.measures = std::move(kept);
}

// A folder stands for what shader-db prints for it. A program that does not compile then has no line, so it is lost.
StatisticsFile load_statistics(const std::string& path, const std::string& chosen_target) {
    if (!std::filesystem::is_directory(path))
        return parse_statistics(read_text_file(path), path);
    const std::string target_file = std::filesystem::path(path) / capture_target_file;
    if (chosen_target.empty() && !std::filesystem::exists(target_file))
        fail_at({path}, ErrorKind::Usage, "a folder needs --target, unless 'tepui exec --capture' made it");
    const std::string target = chosen_target.empty() ? std::string(trim(read_text_file(target_file))) : chosen_target;
    std::string text;
    gather_statistics(find_backend(target), {path}, {}, {}, [&](const std::string& lines) { text += lines; });
    return parse_statistics(text, path);
}

int run_report(const ReportArguments& arguments) {
    if (arguments.json && arguments.markdown)
        fail(ErrorKind::Usage, "choose one of --json and --markdown");
    const StatisticsFile before = load_statistics(arguments.before, arguments.target);
    const StatisticsFile after = load_statistics(arguments.after, arguments.target);
    Comparison comparison = compare_statistics(before, after);
    comparison.gates = check_report_gates(comparison, arguments);
    if (!arguments.measures.empty())
        keep_measures(comparison, arguments.measures);
    if (!arguments.html.empty())
        write_text_file(arguments.html,
                        comparison_html(comparison, arguments.top, arguments.before + " against " + arguments.after));
    print_out("{}", arguments.json       ? comparison_json(comparison)
                    : arguments.markdown ? comparison_markdown(comparison, arguments.top)
                                         : comparison_text(comparison, arguments.top));
    std::fflush(stdout);
    for (const GateResult& gate : comparison.gates)
        print_to(stderr, "{}: {}\n", gate.holds ? "ok" : "FAILED", gate.text);
    return std::ranges::all_of(comparison.gates, &GateResult::holds) ? exit_success : exit_failure;
}

} // namespace

void add_report_command(Command& program) {
    const auto arguments = std::make_shared<ReportArguments>();
    Command command = program.subcommand("report", "Compare two outputs of shader-db, ours or Mesa's, or two captures");
    command.option("before", arguments->before, "The statistics to compare against").required();
    command.option("after", arguments->after, "The new statistics").required();
    command.option("--target", arguments->target, "Compile a folder for this (default: the one it was captured on)")
        .value_name("T");
    command.flag("--json", arguments->json, "Print JSON");
    command.flag("--markdown", arguments->markdown, "Print Markdown");
    command.option("--html", arguments->html, "Also write a page with the distribution of the changes")
        .value_name("OUT");
    command.option("--top", arguments->top, "Name this many shaders in each list (default 5)").value_name("N");
    command.option("--measure", arguments->measures, "Print only this measure").value_name("NAME");
    const auto gate = [&](const char* name, std::vector<std::string>& gates, const char* help) {
        command.option(name, gates, help).value_name("MEASURE=RATIO");
    };
    gate("--max-ratio", arguments->max_ratio, "Fail if the total or the geometric mean is above this ratio");
    gate("--min-ratio", arguments->min_ratio, "Fail if the total or the geometric mean is below this ratio");
    gate("--max-total", arguments->max_total, "Fail if the total is above this ratio");
    gate("--min-total", arguments->min_total, "Fail if the total is below this ratio");
    command.flag("--no-lost", arguments->no_lost, "Fail if a shader of BEFORE is not in AFTER");
    command.action([arguments] { return run_report(*arguments); });
}

} // namespace tepui::tools
