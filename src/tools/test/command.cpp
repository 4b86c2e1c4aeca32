// tepui test: turns the command line or a suite file into groups of cases, runs them and reports.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "tools/commands.h"
#include "tools/deqp/protocol.h"
#include "tools/test/case_files.h"
#include "tools/test/case_target.h"
#include "tools/test/results.h"
#include "tools/test/suite.h"
#include "util/error.h"
#include "util/file.h"
#include "util/input_guard.h"
#include "util/print.h"

namespace tepui::tools {
namespace {

struct TestArguments {
    CaseTarget target;
    std::string output, suite, baseline, prefix, junit;
    std::vector<std::string> paths, caselists, skips, flakes, include, env;
    uint32_t jobs = 0, fraction = 1, fraction_start = 1, summary_limit = 25;
    double timeout = 60;
    bool update_baseline = false, no_retry = false;
};

// The table's deqp_args, read as deqp-tepui would, on top of the command line's settings.
CaseTarget target_of_table(const SuiteTable& table, CaseTarget target) {
    namespace fs = std::filesystem;
    if (!table.piglit_folder.empty())
        target.roots = {table.piglit_folder};
    if (table.deqp.empty())
        return target;
    if (fs::path(table.deqp).filename() != "deqp-tepui")
        fail_at(table.place, ErrorKind::InvalidInput, "deqp is '{}', but only deqp-tepui's cases can run here",
                table.deqp);
    CaseTarget own;
    if (run_deqp_program(table.deqp_args, [&](Command& command) { own.declare(command); }) != exit_success)
        fail_at(table.place, ErrorKind::InvalidInput, "this table's deqp_args are wrong");
    if (!own.target.empty())
        target.target = own.target;
    target.stress.insert(target.stress.end(), own.stress.begin(), own.stress.end());
    target.validate |= own.validate;
    target.no_skips |= own.no_skips;
    target.shade_all |= own.shade_all;
    target.skip_limits |= own.skip_limits;
    target.trap_undefined |= own.trap_undefined;
    target.wave_size = own.wave_size != 0 ? own.wave_size : target.wave_size;
    // deqp-runner starts the binary in its own folder.
    for (const std::string& root : own.roots)
        target.roots.push_back((fs::path(table.deqp).parent_path() / root).lexically_normal().string());
    return target;
}

void check_probe(const SuiteTable& table, const char* key, const std::string& pattern, const std::string& text) {
    PatternList check;
    check.add(pattern, table.place);
    if (!check.matches(text))
        fail_at(table.place, ErrorKind::InvalidInput, "{} '{}' does not match '{}'", key, pattern, text);
}

std::vector<TestCase> gather_cases(const SuiteTable& table, const std::vector<std::string>& listed,
                                   const TestArguments& arguments, const CaseTarget& target) {
    std::vector<TestCase> cases;
    cases.reserve(listed.size());
    CaseFinder finder(target.roots);
    for (const std::string& entry : listed)
        cases.push_back(finder.find(entry));
    for (const std::string& place : table.piglit_folder.empty() ? arguments.paths : target.roots)
        for (const std::string& path : find_shader_tests(place))
            cases.push_back({finder.name(path), path});
    shuffle_cases(cases);
    keep_fraction(cases, table.fraction, table.fraction_start);
    keep_fraction(cases, arguments.fraction, arguments.fraction_start);
    const auto keep_matching = [&](const std::vector<std::string>& patterns, const Place& place) {
        PatternList include;
        for (const std::string& pattern : patterns)
            include.add(pattern, place);
        if (!include.empty())
            std::erase_if(cases, [&](const TestCase& test) {
                return !include.matches(arguments.prefix + table.prefix + test.name);
            });
    };
    keep_matching(table.include, table.place);
    keep_matching(arguments.include, {});
    return cases;
}

PoolOptions pool_of_table(const SuiteTable& table, const TestArguments& arguments) {
    PoolOptions pool{arguments.jobs, table.timeout > 0 ? table.timeout : arguments.timeout, table.tests_per_group,
                     table.env};
    for (const std::string& setting : arguments.env) {
        const size_t equals = setting.find('=');
        if (equals == 0 || equals == std::string::npos)
            fail(ErrorKind::Usage, "--env takes NAME=VALUE, not '{}'", setting);
        pool.environment.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
    }
    return pool;
}

void load_expectations(CaseGroup& group, const SuiteTable& table, const TestArguments& arguments) {
    if (!table.baseline.empty() && !arguments.baseline.empty())
        fail_at(table.place, ErrorKind::Usage, "both this table and the command line give a baseline");
    group.baseline_path = table.baseline + arguments.baseline;
    if (arguments.update_baseline && group.baseline_path.empty())
        fail_at(table.place, ErrorKind::Usage, "--update-baseline needs a baseline to write");
    if (arguments.update_baseline ? std::filesystem::exists(group.baseline_path) : !group.baseline_path.empty())
        group.baseline = read_baseline(group.baseline_path);
    for (const std::vector<std::string>* files : {&table.skips, &arguments.skips})
        for (const std::string& file : *files)
            group.skips.add_file(file);
    for (const std::vector<std::string>* files : {&table.flakes, &arguments.flakes})
        for (const std::string& file : *files)
            group.flakes.add_file(file);
}

// All of a group but its cases.
CaseGroup make_case_group(const SuiteTable& table, const TestArguments& arguments, const CaseTarget& target) {
    CaseGroup group;
    group.run = target.runner();
    check_probe(table, "renderer_check", table.renderer_check, target.renderer());
    check_probe(table, "version_check", table.version_check, CaseTarget::version());
    group.prefix = arguments.prefix + table.prefix;
    group.pool = pool_of_table(table, arguments);
    load_expectations(group, table, arguments);
    group.repeat_command = target.words();
    group.repeat_command.insert(group.repeat_command.begin(),
                                {std::filesystem::read_symlink("/proc/self/exe").string(), "test"});
    return group;
}

// A run that is interrupted must not leave an earlier one's results behind, looking like its own.
void remove_earlier_results(const TestArguments& arguments) {
    for (const std::string& path : arguments.paths) {
        if (!std::filesystem::exists(path))
            fail_at({path}, ErrorKind::InvalidInput, "no such file or folder");
        InputGuard::note(path);
    }
    if (is_shader_test(arguments.junit))
        InputGuard::note(arguments.junit);
    const auto [all, failures] = result_files(arguments.output);
    for (const std::string& path : {all, failures, arguments.junit})
        InputGuard::check_output(path);
    for (const std::string& path : {all, failures, arguments.junit})
        if (std::filesystem::is_regular_file(path))
            std::filesystem::remove(std::filesystem::canonical(path));
}

std::vector<CaseGroup> make_case_groups(const TestArguments& arguments) {
    if (arguments.suite.empty() == (arguments.paths.empty() && arguments.caselists.empty()))
        fail(ErrorKind::Usage, "give either --suite, or files, folders or --caselist");
    if (!(arguments.timeout > 0))
        fail(ErrorKind::Usage, "--timeout must be positive");
    std::vector<SuiteTable> tables(1);
    tables[0].caselists = arguments.caselists;
    if (!arguments.suite.empty())
        tables = read_suite(arguments.suite);
    std::vector<CaseGroup> groups;
    std::vector<CaseTarget> targets;
    std::vector<std::vector<std::string>> listed;
    for (const SuiteTable& table : tables) {
        targets.push_back(target_of_table(table, arguments.target));
        groups.push_back(make_case_group(table, arguments, targets.back()));
        // A list may be a pipe, so it is read only once. That also guards it against being overwritten.
        std::vector<std::string>& entries = listed.emplace_back();
        for (const std::string& list : table.caselists)
            for (std::string& entry : read_case_list(list))
                entries.push_back(std::move(entry));
    }
    // Searching the folders can take seconds, so it comes after this.
    remove_earlier_results(arguments);
    for (size_t i = 0; i < tables.size(); i++)
        groups[i].cases = gather_cases(tables[i], listed[i], arguments, targets[i]);
    // A shard may well be empty, but otherwise a run of nothing is a mistake that would look like success.
    if (arguments.fraction == 1 && std::all_of(groups.begin(), groups.end(), [](auto& g) { return g.cases.empty(); }))
        fail(ErrorKind::InvalidInput, "no case is selected");
    return groups;
}

void print_test_summary(const std::vector<CaseResult>& results, const TestArguments& arguments) {
    if (results.size() == 1 && results[0].ran && is_failing(results[0].raw) && results[0].file_error.empty()) {
        const std::vector<uint8_t> log = read_file(case_file_stem(arguments.output, results[0].name) + ".log");
        std::fwrite(log.data(), 1, log.size(), stdout);
        return;
    }
    size_t count = 0;
    for (const CaseResult& result : results) {
        const bool notable = is_failing(result.status) || result.status == Status::Flake;
        if ((notable || results.size() == 1) && (count++ < arguments.summary_limit || !arguments.summary_limit))
            print_out("  {},{}{}{}\n", result.name, status_name(result.status), result.message.empty() ? "" : ": ",
                      result.message);
    }
    const size_t flakes =
        std::count_if(results.begin(), results.end(), [](auto& result) { return result.status == Status::Flake; });
    if (count > flakes && results.size() > 1)
        print_out("{} unexpected; see failures.csv and logs/ in {}\n", count - flakes, arguments.output);
    if (flakes > 0 && results.size() > 1)
        print_out("{} flaked, which is no failure; see logs/ in {}\n", flakes, arguments.output);
}

// One file that cannot be written does not keep the others from being written. Says whether all were.
bool save_results(const std::vector<CaseGroup>& groups, const std::vector<CaseResult>& results,
                  const TestArguments& arguments) {
    std::vector<std::string> errors;
    const auto attempt = [&](const auto& write) {
        try {
            write();
        } catch (const Error& error) {
            errors.push_back(error.describe());
        }
    };
    attempt([&] { write_result_files(arguments.output, results); });
    if (!arguments.junit.empty())
        attempt([&] { write_text_file(arguments.junit, junit_xml(arguments.target.renderer(), results)); });
    if (arguments.update_baseline)
        attempt([&] { update_baselines(groups, results); });
    const auto lost = std::find_if(results.begin(), results.end(), [](auto& r) { return !r.file_error.empty(); });
    if (lost != results.end())
        errors.push_back(case_file_stem(arguments.output, lost->name) + ".log: " + lost->file_error);
    std::fflush(stdout);
    for (const std::string& error : errors)
        print_to(stderr, "{}\n", error);
    return errors.empty();
}

int run_tests(const TestArguments& arguments) {
    const std::vector<CaseGroup> groups = make_case_groups(arguments);
    std::filesystem::create_directories(arguments.output);
    const std::vector<CaseResult> results = run_groups(groups, {arguments.output, !arguments.no_retry, stdout});
    print_test_summary(results, arguments);
    const bool saved = save_results(groups, results, arguments);
    const bool failed = std::any_of(results.begin(), results.end(), [&](const CaseResult& result) {
        return is_failing(result.status) && !(arguments.update_baseline && result.ran);
    });
    return failed || !saved ? exit_failure : exit_success;
}

} // namespace

void add_test_command(Command& program) {
    const auto shared = std::make_shared<TestArguments>();
    TestArguments& arguments = *shared;
    Command command = program.subcommand("test", "Run .shader_test files and compare with what is expected");
    command.option("paths", arguments.paths, ".shader_test files and folders").value_name("PATH");
    arguments.target.declare(command);
    command.option("-o,--output", arguments.output, "The folder for results and logs").required().value_name("DIR");
    command.option("--caselist", arguments.caselists, "Paths or names of cases below --root").value_name("FILE");
    command.option("--suite", arguments.suite, "A deqp-runner suite").value_name("TOML");
    command.option("--baseline", arguments.baseline, "Expected failures, as name,Status").value_name("FILE");
    command.flag("--update-baseline", arguments.update_baseline, "Rewrite the baseline to expect this run's results");
    command.option("--skips", arguments.skips, "Regular expressions for cases not to run").value_name("FILE");
    command.option("--flakes", arguments.flakes, "Regular expressions for cases that may fail").value_name("FILE");
    command.option("-t,--include-tests", arguments.include, "Run only matching cases").value_name("REGEX");
    command.option("--fraction", arguments.fraction, "Run every Nth case").value_name("N");
    command.option("--fraction-start", arguments.fraction_start, "Start at this case, from 1").value_name("N");
    command.option("-j,--jobs", arguments.jobs, "Worker processes (default: one per CPU)").value_name("N");
    command.option("--timeout", arguments.timeout, "For each case (default 60)").value_name("SECONDS");
    command.option("--env", arguments.env, "Set a variable in the workers").value_name("NAME=VALUE");
    command.option("--prefix", arguments.prefix, "Put this before each name");
    command.option("--junit", arguments.junit, "Also write the results as JUnit XML").value_name("FILE");
    command.flag("--no-retry", arguments.no_retry, "Do not run failing cases again to find flakes");
    command.option("--summary-limit", arguments.summary_limit, "Failures to print (default 25; 0 is all)")
        .value_name("N");
    command.action([shared] { return run_tests(*shared); });
}

} // namespace tepui::tools
