// tepui fuzz: runs generated programs on a target, compares them with the reference, and shrinks what differs.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "api/compile.h"
#include "compiler/glsl/glsl.h"
#include "driver/program.h"
#include "tools/cli/compile_arguments.h"
#include "tools/commands.h"
#include "tools/fuzz/check.h"
#include "tools/fuzz/outside_runner.h"
#include "tools/workers/pool.h"
#include "util/error.h"
#include "util/file.h"
#include "util/print.h"
#include "util/progress.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

// The three lengths have no factor in common, so the seeds reach every combination.
constexpr const char* fuzz_modes[] = {"", "fallback-scheduler", "skip-optimistic-ra", "tight-registers",
                                      "", "spill-all",          "min-threads"};
constexpr Stage fuzz_stages[] = {
    Stage::Compute, Stage::Fragment, Stage::Compute, Stage::Geometry,    Stage::Fragment, Stage::Vertex,
    Stage::Compute, Stage::Fragment, Stage::Compute, Stage::Geometry,    Stage::Fragment, Stage::Vertex,
    Stage::Compute, Stage::Fragment, Stage::Compute, Stage::TessControl, Stage::Fragment, Stage::TessEvaluation};
constexpr uint32_t fuzz_wave_sizes[] = {0, 32, 0, 32, 0};
constexpr std::string_view skipped_reply = "unsupported: ";

struct FuzzArguments {
    CompileArguments compile;
    std::string runner;
    std::string compilers;
    uint64_t seed = 1;
    uint32_t count = 100;
    std::string stage;
    std::string without;
    std::string output = "fuzz-failures";
    uint32_t shrink_failures = 3;
    uint32_t shrink_attempts = 2000;
    PoolOptions pool;
    bool print = false;
};

Stage stage_of_seed(const FuzzArguments& arguments, uint64_t seed) {
    const std::optional<Stage> chosen = glsl::stage_from_name(arguments.stage);
    if (!chosen && !arguments.stage.empty())
        fail(ErrorKind::Usage, "--stage: '{}' is not vertex, tesc, tese, geometry, fragment or compute",
             arguments.stage);
    return chosen.value_or(fuzz_stages[seed % std::size(fuzz_stages)]);
}

// What --without names, and the optional features that one of the targets lacks. Other drivers may lack any of those.
fuzz::Omissions omissions_of(const FuzzArguments& arguments) {
    fuzz::Omissions without = fuzz::parse_omissions(arguments.without);
    without.wide_atomics |= !arguments.runner.empty();
    without.doubles |= !arguments.compilers.empty();
    for (const std::string_view target : split_words(arguments.compile.target, ",")) {
        const Backend* backend = backend_named(target);
        const FeatureSet features = backend != nullptr ? backend->chip().compiles : FeatureSet::all();
        without.doubles |= !features.has(ShaderFeature::Float64);
        without.int64_atomics |= !features.has(ShaderFeature::BufferInt64Atomics);
    }
    return without;
}

std::string exec_target() {
    const char* const target = std::getenv("TEPUI_TARGET");
    if (target == nullptr)
        fail(ErrorKind::Usage, "--compilers needs a driver, so run this under `tepui exec`");
    return target;
}

// One seed on one target. With --compilers, those stand in the targets' place.
class FuzzCase {
public:
    FuzzCase(const FuzzArguments& arguments, uint64_t seed, const std::string& target)
        : arguments_(arguments), compile_(arguments.compile), seed_(seed), stage_(stage_of_seed(arguments, seed)) {
        compile_.target = target;
        const std::string mode = fuzz_modes[seed % std::size(fuzz_modes)];
        if (compile_.stress == std::vector<std::string>{"none"})
            compile_.stress.clear();
        else if (compile_.stress.empty() && !mode.empty() && arguments.runner.empty())
            compile_.stress = {mode};
        if (compile_.wave_size == 0 && arguments.runner.empty())
            compile_.wave_size = fuzz_wave_sizes[seed % std::size(fuzz_wave_sizes)];
        compile_.validate = true;
        subject_ = fuzz::target_subject({.target = target, .compile = compile_.options()});
        if (!arguments.compilers.empty())
            subject_ = [&arguments, target](const fuzz::Sample& sample) {
                // The reference and each compiler have a third of the time, so that a hang is blamed on the right one.
                return fuzz::run_with_compiler(arguments.runner, target, arguments.pool.timeout_seconds / 3,
                                               sample.text);
            };
        else if (!arguments.runner.empty())
            subject_ = [&](const fuzz::Sample& sample) { return fuzz::run_outside(arguments.runner, sample.text); };
    }

    uint64_t seed() const { return seed_; }
    const std::string& target() const { return compile_.target; }
    fuzz::Program program() const { return fuzz::generate(seed_, stage_, omissions_of(arguments_)); }
    fuzz::Sample sample() const {
        const fuzz::Program made = program();
        return {made, made.tree};
    }

    // One line, which is empty if the target agrees.
    std::string check(const fuzz::Sample& sample) const {
        const fuzz::Finding finding = fuzz::check(sample, subject_);
        if (!finding.message.empty() && !finding.unsupported)
            save(finding.file_text);
        return std::string(finding.unsupported    ? skipped_reply
                           : finding.in_reference ? "in the reference: "
                                                  : "") +
               finding.message.substr(0, finding.message.find('\n'));
    }

    std::string path() const { return fmt::format("{}/{}-{}.shader_test", arguments_.output, target(), seed_); }
    std::string label() const {
        return fmt::format("{} seed {} ({}{})", target(), seed_, stage_name(stage_), stress_option());
    }

    void save(const std::string& text) const {
        std::error_code ignored; // writing the file reports the cause
        std::filesystem::create_directories(arguments_.output, ignored);
        const std::string command =
            arguments_.compilers.empty()
                ? fmt::format("test --target {}{} --validate --output out", target(), stress_option())
                : fmt::format("exec --target {} --compiler {} -- {}", exec_target(), target(), arguments_.runner);
        write_text_file(path(), fmt::format("# tepui {} FILE\n{}", command, text));
    }

    std::string shrink() const {
        const auto keep = [&](const fuzz::Finding& finding) { save(finding.file_text); };
        return fuzz::shrink_finding(program(), subject_, arguments_.shrink_attempts, keep).message;
    }

private:
    std::string stress_option() const {
        return (compile_.stress.empty() ? "" : " --stress " + join(compile_.stress, ",")) +
               (compile_.wave_size == 0 ? "" : fmt::format(" --wave-size {}", compile_.wave_size));
    }

    const FuzzArguments& arguments_;
    CompileArguments compile_;
    uint64_t seed_;
    Stage stage_;
    fuzz::Subject subject_;
};

class Campaign {
public:
    explicit Campaign(const FuzzArguments& arguments) : arguments_(arguments) {
        for (const std::string_view name : split_words(arguments.compile.target, ", ")) {
            driver::check_runnable(name);
            if (tallies_.emplace(name, Tally{}).second)
                targets_.emplace_back(name);
        }
        if (targets_.empty())
            driver::check_runnable("");
        if (!arguments.runner.empty() && targets_ != std::vector{std::string(driver::nir_target)})
            fail(ErrorKind::Usage, "--runner checks the interpreter, so it goes with --target nir");
        fuzz::parse_omissions(arguments.without);
        if (!arguments.compilers.empty())
            take_compilers_as_targets();
    }

    int run() {
        const FuzzCase first(arguments_, arguments_.seed, targets_.front());
        if (arguments_.print) {
            print_out("{}", first.sample().text);
            return exit_success;
        }
        check_seeds();
        check_lost_cases();
        shrink_failures();
        return summarize() ? exit_success : exit_failure;
    }

private:
    struct Tally {
        uint32_t failed = 0;
        uint32_t unsupported = 0;
        uint32_t alike = 0; // wrong, but with the same values under both compilers
    };

    void take_compilers_as_targets() {
        exec_target();
        if (arguments_.runner.empty())
            fail(ErrorKind::Usage, "--compilers goes with --runner");
        targets_.clear();
        for (const std::string_view name : split(arguments_.compilers, ',')) {
            if (name != "tepui" && name != "mesa")
                fail(ErrorKind::Usage, "unknown compiler '{}'; the compilers are tepui and mesa", name);
            if (tallies_.emplace(name, Tally{}).second)
                targets_.emplace_back(name);
        }
    }

    // A job is one seed on every target, and its reply has a line for each.
    void check_seeds() {
        const auto work = [&](size_t i) {
            const fuzz::Sample sample = FuzzCase(arguments_, arguments_.seed + i, targets_.front()).sample();
            std::vector<std::string> lines;
            for (const std::string& target : targets_)
                lines.push_back(FuzzCase(arguments_, arguments_.seed + i, target).check(sample));
            return join(lines, "\n");
        };
        Progress progress("Fuzzing", arguments_.count);
        run_in_workers(arguments_.count, arguments_.pool, work, [&](size_t i, const JobResult& result) {
            progress.clear();
            const std::vector<std::string_view> lines = split(result.reply, '\n');
            // Then the cause lies in what the compilers share: Mesa's front end, the driver or the device.
            const bool are_alike = result.end == JobEnd::Returned && lines.size() == 2 && lines[0] == lines[1] &&
                                   lines[0].find(fuzz::checksum_mark) != std::string_view::npos;
            if (are_alike)
                print_out("seed {}: both compilers give the same wrong values\n", arguments_.seed + i);
            for (size_t t = 0; t < targets_.size(); ++t) {
                const FuzzCase fuzz_case(arguments_, arguments_.seed + i, targets_[t]);
                if (are_alike)
                    ++tallies_[targets_[t]].alike;
                else if (result.end == JobEnd::Returned)
                    record(fuzz_case, result.end, std::string(lines.at(t)));
                else if (targets_.size() == 1)
                    record(fuzz_case, result.end, result.reply);
                else
                    lost_.push_back(fuzz_case);
            }
            progress.advance();
        });
    }

    // A crash or a hang does not say which target it was, so each runs that seed again alone.
    void check_lost_cases() {
        run_in_workers(
            lost_.size(), arguments_.pool, [&](size_t i) { return lost_[i].check(lost_[i].sample()); },
            [&](size_t i, const JobResult& result) { record(lost_[i], result.end, result.reply); });
    }

    void record(const FuzzCase& fuzz_case, JobEnd end, const std::string& message) {
        if (message.empty())
            return;
        Tally& tally = tallies_[fuzz_case.target()];
        if (message.starts_with(skipped_reply)) {
            ++tally.unsupported;
            if (!told_unsupported_.insert(fuzz_case.target() + message.substr(message.rfind(": "))).second)
                return;
        } else if (++tally.failed; end == JobEnd::Returned) {
            failed_.emplace(fuzz_case.seed(), fuzz_case.target());
        } else {
            const fuzz::Program program = fuzz_case.program();
            fuzz_case.save(program.text(program.tree));
        }
        print_out("{}: {}\n", fuzz_case.label(), message);
        std::fflush(stdout);
    }

    void shrink_failures() const {
        std::vector<FuzzCase> cases;
        for (const auto& [seed, target] : failed_)
            if (cases.size() < arguments_.shrink_failures)
                cases.emplace_back(arguments_, seed, target);
        PoolOptions pool = arguments_.pool;
        pool.timeout_seconds *= 5;
        run_in_workers(
            cases.size(), pool, [&](size_t i) { return cases[i].shrink(); },
            [&](size_t i, const JobResult& result) {
                print_out("{} {}: {}\n", result.end == JobEnd::Returned ? "shrunk" : "partly shrunk", cases[i].path(),
                          result.reply);
            });
    }

    bool summarize() const {
        bool passed = true;
        for (const std::string& target : targets_) {
            const auto [failed, unsupported, alike] = tallies_.at(target);
            const uint32_t agreeing = arguments_.count - failed - unsupported - alike;
            print_out("{} fuzz: {} programs from seed {}: {} agree, {} fail, {} unsupported{}\n", target,
                      arguments_.count, arguments_.seed, agreeing, failed, unsupported,
                      alike == 0 ? "" : fmt::format(", {} wrong alike under both compilers", alike));
            // Mesa's faults are reported and kept, but are no verdict on tepui.
            passed = passed && (failed == 0 || target == "mesa") && (agreeing > 0 || failed > 0);
        }
        return passed;
    }

    const FuzzArguments& arguments_;
    std::vector<std::string> targets_;
    std::map<std::string, Tally> tallies_;
    std::vector<FuzzCase> lost_;
    std::set<std::pair<uint64_t, std::string>> failed_;
    std::set<std::string> told_unsupported_;
};

} // namespace

void add_fuzz_command(Command& program) {
    auto arguments = std::make_shared<FuzzArguments>();
    Command command = program.subcommand("fuzz", "Compare targets with the reference interpreter on generated shaders");
    arguments->compile.declare(command).required().value_name("T[,T]");
    command.option("--runner", arguments->runner, "Compare with a program that runs .shader_test files, not a target")
        .value_name("PROGRAM");
    command.option("--compilers", arguments->compilers, "Under exec, give the runner these compilers: tepui, mesa")
        .value_name("C[,C]");
    command.option("--seed", arguments->seed, "The first program's seed (1)");
    command.option("--count", arguments->count, "How many programs, with consecutive seeds (100)");
    command.option("--stage", arguments->stage, "The stage that does the work; by default each in turn")
        .value_name("STAGE");
    command.option("--without", arguments->without, "Leave out any of: " + fuzz::omission_names()).value_name("F[,F]");
    command.option("--output", arguments->output, "The folder for failing programs (fuzz-failures)").value_name("DIR");
    command.option("--shrink", arguments->shrink_failures, "How many of the failures to shrink (3)");
    command.option("--shrink-attempts", arguments->shrink_attempts, "The most smaller programs to try for each (2000)");
    command.option("-j,--jobs", arguments->pool.workers, "Processes; by default one for each CPU");
    command.option("--timeout", arguments->pool.timeout_seconds, "Seconds for one program (60)");
    command.flag("--print", arguments->print, "Print the first program with its expected results, and stop");
    command.action([arguments] { return Campaign(*arguments).run(); });
}

} // namespace tepui::tools
