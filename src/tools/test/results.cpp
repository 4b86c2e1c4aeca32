// The CSV files have deqp-runner's columns, so that its tools and `tepui junit` read both alike.
#include "tools/test/results.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include <re2/re2.h>

#include "util/file.h"
#include "util/input_guard.h"
#include "util/text.h"

namespace tepui::tools {

std::array<std::string, 2> result_files(const std::string& output) {
    return {output + "/results.csv", output + "/failures.csv"};
}

void write_result_files(const std::string& output, const std::vector<CaseResult>& results) {
    std::string all, failures;
    for (const CaseResult& result : results) {
        append_format(all, "{},{},{:.3f}\n", result.name, status_name(result.status), result.seconds);
        if (is_failing(result.status))
            append_format(failures, "{},{}\n", result.name, status_name(result.status));
    }
    const auto [all_path, failures_path] = result_files(output);
    write_files(std::array{OutputFile{all_path, bytes_of(all)}, OutputFile{failures_path, bytes_of(failures)}});
}

void update_baselines(const std::vector<CaseGroup>& groups, const std::vector<CaseResult>& results) {
    std::map<std::string, std::map<std::string, BaselineChange>> changes_by_file;
    for (const CaseResult& result : results) {
        if (!result.ran || !is_failing(result.status))
            continue;
        const Status expected = is_failing(result.raw) ? result.raw : Status::Pass;
        // The case's own path would tie the file to one machine.
        std::string cause = result.message;
        re2::RE2::Replace(&cause, R"((?i)^.*\.shader_test[:0-9]* )", "");
        changes_by_file[groups[result.group].baseline_path][result.name] = {expected, cause};
    }
    for (const auto& [path, changes] : changes_by_file) {
        const std::vector<uint8_t> bytes = std::filesystem::exists(path) ? read_file(path) : std::vector<uint8_t>();
        const std::string before(bytes.begin(), bytes.end());
        std::string after = rewrite_baseline(normalize_text(before), changes);
        // The file keeps its line endings, so that its diff shows only what changed.
        if (before.find("\r\n") != std::string::npos)
            re2::RE2::GlobalReplace(&after, "\n", "\r\n");
        InputGuard::release(path);
        write_text_file(path, after);
    }
}

std::string junit_xml(const std::string& suite, const std::vector<CaseResult>& results, size_t limit) {
    const size_t count = limit ? std::min(limit, results.size()) : results.size();
    size_t failures = 0, skips = 0;
    std::string cases;
    for (size_t i = 0; i < count; i++) {
        const CaseResult& result = results[i];
        append_format(cases, "    <testcase name=\"{}\" time=\"{:.3f}\"", xml_text(result.name), result.seconds);
        failures += is_failing(result.status);
        skips += result.status == Status::Skip;
        if (is_failing(result.status))
            append_format(cases, "><failure type=\"{}\" message=\"{}\"/></testcase>\n", status_name(result.status),
                          xml_text(result.message));
        else
            cases += result.status == Status::Skip ? "><skipped/></testcase>\n" : "/>\n";
    }
    return fmt::format("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<testsuites>\n"
                       "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n",
                       xml_text(suite), count, failures, skips) +
           cases + "  </testsuite>\n</testsuites>\n";
}

std::string xml_text(std::string_view text) {
    static const re2::RE2 plain(
        R"(([\t\n\x20\x21\x23-\x25\x27-\x3b\x3d\x3f-\x{d7ff}\x{e000}-\x{fffd}\x{10000}-\x{10ffff}]*))");
    std::string out, run;
    for (re2::StringPiece rest(text.data(), text.size()); re2::RE2::Consume(&rest, plain, &run);
         rest.remove_prefix(1)) {
        out += run;
        if (rest.empty())
            break;
        const char c = rest[0];
        out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : c == '"' ? "&quot;" : "&#xfffd;";
    }
    return out;
}

} // namespace tepui::tools
