// Each case runs in a worker, and its outcome comes back as an archive. A case that fails unexpectedly is run once
// more, and counts as a flake if the second result differs.
#include "tools/test/runner.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <utility>

#include "tools/test/case_files.h"
#include "util/archive.h"
#include "util/error.h"
#include "util/print.h"
#include "util/progress.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

CaseOutcome outcome_of_job(const JobResult& job) {
    CaseOutcome outcome{job.end == JobEnd::Crashed ? Status::Crash : Status::Timeout, job.reply};
    if (job.end == JobEnd::Returned)
        outcome = from_archive<CaseOutcome>({reinterpret_cast<const uint8_t*>(job.reply.data()), job.reply.size()});
    outcome.message.resize(std::min(outcome.message.size(), outcome.message.find('\n')));
    outcome.log += job.printed;
    return outcome;
}

class GroupRun {
public:
    explicit GroupRun(const RunSettings& settings) : settings_(settings) {}

    void run(const CaseGroup& group, size_t group_index) {
        std::vector<const TestCase*> runnable;
        for (const TestCase& test : group.cases) {
            const std::string name = group.prefix + test.name;
            if (group.skips.matches(name))
                results_.push_back({name, Status::Skip, Status::Skip, 0, "in the skips list", group_index});
            else if (test.path.empty())
                results_.push_back({name, Status::Missing, Status::Missing, 0, "no such case", group_index});
            else
                runnable.push_back(&test);
        }
        std::vector<const TestCase*> failing;
        std::vector<size_t> failing_results;
        Progress progress("Testing", runnable.size());
        run_cases(group, runnable, [&](size_t index, const CaseOutcome& outcome, double seconds) {
            const std::string name = group.prefix + runnable[index]->name;
            const Status status = judge(group, name, outcome.status);
            if (is_failing(status)) {
                failing.push_back(runnable[index]);
                failing_results.push_back(results_.size());
            }
            results_.push_back({name, status, outcome.status, seconds, outcome.message, group_index, true});
            try {
                update_case_files(settings_.output, name, outcome, group.repeat_command, runnable[index]->path);
            } catch (const std::exception& error) {
                results_.back().file_error = error.what();
            }
            progress.advance(failing.empty() ? "" : fmt::format("{} unexpected", failing.size()));
        });
        if (!settings_.retry)
            return;
        run_cases(group, failing, [&](size_t index, const CaseOutcome& outcome, double) {
            CaseResult& result = results_[failing_results[index]];
            if (outcome.status != result.raw)
                result.status = Status::Flake;
        });
    }

    std::vector<CaseResult> finish() {
        const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
        if (settings_.totals != nullptr) {
            print_to(settings_.totals, "{}\n", totals_text(results_, seconds));
            std::fflush(settings_.totals);
        }
        std::sort(results_.begin(), results_.end(), [](auto& a, auto& b) { return a.name < b.name; });
        return std::move(results_);
    }

private:
    static void run_cases(const CaseGroup& group, const std::vector<const TestCase*>& cases,
                          const std::function<void(size_t, const CaseOutcome&, double)>& finished) {
        const auto work = [&](size_t index) {
            CaseOutcome outcome = group.run(cases[index]->path);
            if (outcome.status == Status::Pass)
                outcome = {Status::Pass};
            const std::vector<uint8_t> bytes = to_archive(outcome);
            return std::string(bytes.begin(), bytes.end());
        };
        run_in_workers(cases.size(), group.pool, work,
                       [&](size_t index, const JobResult& job) { finished(index, outcome_of_job(job), job.seconds); });
    }

    static Status judge(const CaseGroup& group, const std::string& name, Status raw) {
        const auto expected = group.baseline.find(name);
        const Status status = expected == group.baseline.end() ? raw : compare_with_baseline(raw, expected->second);
        return is_failing(status) && group.flakes.matches(name) ? Status::KnownFlake : status;
    }

    const RunSettings& settings_;
    std::vector<CaseResult> results_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

} // namespace

std::vector<CaseResult> run_groups(const std::vector<CaseGroup>& groups, const RunSettings& settings) {
    std::set<std::string> names;
    for (const CaseGroup& group : groups)
        for (const TestCase& test : group.cases)
            if (!names.insert(group.prefix + test.name).second)
                fail(ErrorKind::InvalidInput, "'{}' is in two tables of the suite; give one of them a prefix",
                     test.name);
    GroupRun run(settings);
    for (size_t i = 0; i < groups.size(); i++)
        run.run(groups[i], i);
    return run.finish();
}

std::string totals_text(const std::vector<CaseResult>& results, double seconds) {
    std::array<size_t, status_count> counts{};
    for (const CaseResult& result : results)
        counts[static_cast<size_t>(result.status)]++;
    std::string text;
    for (size_t i = 0; i < status_count; i++)
        if (counts[i] || static_cast<Status>(i) == Status::Pass)
            append_format(text, "{}: {}, ", status_name(static_cast<Status>(i)), counts[i]);
    const auto whole = static_cast<unsigned>(seconds);
    append_format(text, "Duration: {}:{:02}", whole / 60, whole % 60);
    return text;
}

} // namespace tepui::tools
