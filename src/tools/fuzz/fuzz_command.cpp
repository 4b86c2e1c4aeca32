// tepui fuzz: runs generated programs on a target, compares them with the reference, and shrinks what differs.
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "compiler/glsl/glsl.h"
#include "driver/program.h"
#include "tools/cli/compile_arguments.h"
#include "tools/commands.h"
#include "tools/fuzz/check.h"
#include "tools/fuzz/outside_runner.h"
#include "tools/workers/pool.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

// Their number has no factor in common with that of the stages, so the seeds reach every pair.
constexpr const char* fuzz_modes[] = {"", "fallback-scheduler", "skip-optimistic-ra", "tight-registers",
                                      "", "spill-all",          "min-threads"};
constexpr Stage fuzz_stages[] = {Stage::Compute,  Stage::Fragment, Stage::Compute,
                                 Stage::Geometry, Stage::Fragment, Stage::Vertex};
constexpr std::string_view skipped_reply = "unsupported: ";

struct FuzzArguments {
    CompileArguments compile;
    std::string runner;
    uint64_t seed = 1;
    uint32_t count = 100;
    std::string stage;
    std::string output = "fuzz-failures";
    uint32_t shrink_failures = 3;
    uint32_t shrink_attempts = 2000;
    PoolOptions pool;
    bool print = false;
};

class FuzzCase {
public:
    FuzzCase(const FuzzArguments& arguments, uint64_t seed)
        : arguments_(arguments), compile_(arguments.compile), seed_(seed) {
        const std::optional<Stage> chosen = glsl::stage_from_name(arguments.stage);
        if (!chosen && !arguments.stage.empty())
            fail(ErrorKind::Usage, "--stage: '%s' is not vertex, geometry, fragment or compute",
                 arguments.stage.c_str());
        stage_ = chosen.value_or(fuzz_stages[seed % std::size(fuzz_stages)]);
        const std::string mode = fuzz_modes[seed % std::size(fuzz_modes)];
        if (compile_.stress == std::vector<std::string>{"none"})
            compile_.stress.clear();
        else if (compile_.stress.empty() && !mode.empty() && arguments.runner.empty())
            compile_.stress = {mode};
        compile_.validate = true;
        subject_ = fuzz::target_subject({.target = compile_.target, .compile = compile_.options()});
        if (!arguments.runner.empty())
            subject_ = [&](const std::string& text) { return fuzz::run_outside(arguments.runner, text); };
    }

    fuzz::Program program() const { return fuzz::generate(seed_, stage_); }
    fuzz::Finding check() const {
        const fuzz::Program made = program();
        return fuzz::check(made, made.tree, subject_);
    }

    std::string path() const {
        return format("%s/%s-%" PRIu64 ".shader_test", arguments_.output.c_str(), compile_.target.c_str(), seed_);
    }
    std::string label() const {
        return format("seed %" PRIu64 " (%s%s)", seed_, stage_name(stage_), stress_option().c_str());
    }

    void save(const fuzz::Finding& finding) const {
        std::error_code ignored; // writing the file reports the cause
        std::filesystem::create_directories(arguments_.output, ignored);
        write_text_file(path(), format("# tepui test --target %s%s --validate --output out FILE\n",
                                       compile_.target.c_str(), stress_option().c_str()) +
                                    finding.file_text);
    }

    std::string shrink() const {
        const auto keep = [&](const fuzz::Finding& finding) { save(finding); };
        return fuzz::shrink_finding(program(), subject_, arguments_.shrink_attempts, keep).message;
    }

private:
    std::string stress_option() const {
        return (compile_.stress.empty() ? "" : " --stress " + join(compile_.stress, ",")) +
               (compile_.wave_size == 0 ? "" : format(" --wave-size %u", compile_.wave_size));
    }

    const FuzzArguments& arguments_;
    CompileArguments compile_;
    uint64_t seed_;
    Stage stage_;
    fuzz::Subject subject_;
};

std::string check_in_worker(const FuzzCase& fuzz_case) {
    const fuzz::Finding finding = fuzz_case.check();
    if (finding.unsupported)
        return std::string(skipped_reply) + finding.message;
    if (!finding.message.empty())
        fuzz_case.save(finding);
    return (finding.in_reference ? "in the reference: " : "") + finding.message;
}

void shrink_failures(const FuzzArguments& arguments, std::vector<uint64_t> seeds) {
    std::sort(seeds.begin(), seeds.end());
    seeds.resize(std::min<size_t>(seeds.size(), arguments.shrink_failures));
    PoolOptions pool = arguments.pool;
    pool.timeout_seconds *= 5;
    run_in_workers(
        seeds.size(), pool, [&](size_t i) { return FuzzCase(arguments, seeds[i]).shrink(); },
        [&](size_t i, const JobResult& result) {
            std::printf("%s %s: %s\n", result.end == JobEnd::Returned ? "shrunk" : "partly shrunk",
                        FuzzCase(arguments, seeds[i]).path().c_str(), result.reply.c_str());
        });
}

int run_fuzzer(const FuzzArguments& arguments) {
    driver::check_runnable(arguments.compile.target);
    if (!arguments.runner.empty() && arguments.compile.target != driver::nir_target)
        fail(ErrorKind::Usage, "--runner checks the interpreter, so it goes with --target nir");
    const FuzzCase first(arguments, arguments.seed);
    if (arguments.print) {
        std::fputs(first.check().file_text.c_str(), stdout);
        return exit_success;
    }
    std::vector<uint64_t> failed;
    uint32_t crashed = 0, skipped = 0;
    const auto finished = [&](size_t i, const JobResult& result) {
        const FuzzCase fuzz_case(arguments, arguments.seed + i);
        if (result.end != JobEnd::Returned) {
            const fuzz::Program program = fuzz_case.program();
            fuzz_case.save({.file_text = program.text(program.tree)});
            ++crashed;
        } else if (result.reply.empty()) {
            return;
        } else if (result.reply.starts_with(skipped_reply)) {
            ++skipped;
        } else {
            failed.push_back(arguments.seed + i);
        }
        std::printf("%s: %s\n", fuzz_case.label().c_str(), result.reply.c_str());
        std::fflush(stdout);
    };
    run_in_workers(
        arguments.count, arguments.pool,
        [&](size_t i) { return check_in_worker(FuzzCase(arguments, arguments.seed + i)); }, finished);
    shrink_failures(arguments, failed);
    const auto failures = uint32_t(failed.size()) + crashed;
    std::printf("%s fuzz: %u programs from seed %" PRIu64 ": %u agree, %u fail, %u unsupported\n",
                arguments.compile.target.c_str(), arguments.count, arguments.seed, arguments.count - failures - skipped,
                failures, skipped);
    return failures == 0 && skipped < arguments.count ? exit_success : exit_failure;
}

} // namespace

void add_fuzz_command(Command& program) {
    auto arguments = std::make_shared<FuzzArguments>();
    Command command =
        program.subcommand("fuzz", "Compare a target with the reference interpreter on generated shaders");
    arguments->compile.declare(command).required();
    command.option("--runner", arguments->runner, "Compare with piglit's shader_runner instead of a target")
        .value_name("PROGRAM");
    command.option("--seed", arguments->seed, "The first program's seed (1)");
    command.option("--count", arguments->count, "How many programs, with consecutive seeds (100)");
    command.option("--stage", arguments->stage, "The stage that does the work; by default each in turn")
        .value_name("STAGE");
    command.option("--output", arguments->output, "The folder for failing programs (fuzz-failures)").value_name("DIR");
    command.option("--shrink", arguments->shrink_failures, "How many of the failures to shrink (3)");
    command.option("--shrink-attempts", arguments->shrink_attempts, "The most smaller programs to try for each (2000)");
    command.option("-j,--jobs", arguments->pool.workers, "Processes; by default one for each CPU");
    command.option("--timeout", arguments->pool.timeout_seconds, "Seconds for one program (60)");
    command.flag("--print", arguments->print, "Print the first program with its expected results, and stop");
    command.action([arguments] { return run_fuzzer(*arguments); });
}

} // namespace tepui::tools
