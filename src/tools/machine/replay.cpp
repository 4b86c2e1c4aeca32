// tepui replay: runs a recorded dispatch on its target's simulator and compares the output with the recorded one.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>

#include "tools/commands.h"
#include "tools/machine/machine.h"
#include "util/bits.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

struct ReplayOptions {
    std::string path;
    bool json = false;
    uint64_t step_limit = runtime::default_step_limit;
};

struct OutputComparison {
    size_t mismatches = 0;
    std::string first;
};

bool output_word_matches(uint32_t actual, uint32_t expected, bool as_floats) {
    const double wanted = as_float(expected);
    return actual == expected ||
           (as_floats && std::isfinite(wanted) && std::abs(as_float(actual) - wanted) <= 1e-3 * (1 + std::abs(wanted)));
}

OutputComparison compare_output(const Job& job) {
    OutputComparison comparison;
    for (size_t offset = 0; offset < job.expected.size(); offset += 4) {
        uint32_t actual = 0, expected = 0;
        std::memcpy(&actual, &job.output->bytes()[offset], 4);
        std::memcpy(&expected, &job.expected[offset], 4);
        if (output_word_matches(actual, expected, job.compare_as_floats) || comparison.mismatches++ > 0)
            continue;
        comparison.first =
            job.compare_as_floats
                ? fmt::format("word {} is {:g}, expected {:g}", offset / 4, as_float(actual), as_float(expected))
                : fmt::format("word {} is 0x{:08x}, expected 0x{:08x}", offset / 4, actual, expected);
    }
    return comparison;
}

int replay_job(const ReplayOptions& options) {
    Job job;
    load_job(options.path, job);
    const Machine& machine = find_machine(job.target, ErrorKind::Unsupported);
    if (!machine.replay)
        fail(ErrorKind::Unsupported, "jobs for {} cannot be replayed", job.target);
    runtime::Counters counters;
    counters.step_limit = options.step_limit;
    machine.replay(job, counters);

    const OutputComparison comparison = compare_output(job);
    const bool matches = comparison.mismatches == 0;
    const uint64_t instructions = counters.executed_instructions, cycles = counters.estimated_cycles;
    if (options.json)
        print_out("{{\"version\": 1, \"target\": \"{}\", \"matches\": {}, \"mismatched_words\": {}, "
                  "\"executed_instructions\": {}, "
                  "\"estimated_cycles\": {}}}\n",
                  job.target, matches, comparison.mismatches, instructions, cycles);
    else if (matches)
        print_out("{}: output matches; {} instructions, about {} cycles\n", options.path, instructions, cycles);
    if (!matches)
        fail(ErrorKind::Fault, "{} of {} output words differ; {}", comparison.mismatches, job.expected.size() / 4,
             comparison.first);
    return exit_success;
}

} // namespace

void add_replay_command(Command& program) {
    auto options = std::make_shared<ReplayOptions>();
    Command command = program.subcommand("replay", "Run a recorded dispatch on a simulator and check its output");
    command.option("job", options->path, "The job's JSON file").required().value_name("JOB.json");
    command.flag("--json", options->json, "Print the result as JSON");
    command.option("--step-limit", options->step_limit, "The most instructions that one thread may issue");
    command.action([options] {
        try {
            return replay_job(*options);
        } catch (const Error& error) {
            throw error.in_file(options->path);
        }
    });
}

} // namespace tepui::tools
