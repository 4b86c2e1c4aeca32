// tepui junit: turns results.csv or failures.csv into JUnit XML, with deqp-runner's arguments.
#include <memory>
#include <string_view>

#include "tools/commands.h"
#include "tools/test/results.h"
#include "util/file.h"

namespace tepui::tools {
namespace {

struct JunitArguments {
    std::string suite, results, output, message;
    uint32_t limit = 0;
};

std::string fill_junit_template(std::string text, const std::string& name) {
    constexpr std::string_view slot = "{{testcase}}";
    for (size_t at = text.find(slot); at != std::string::npos; at = text.find(slot, at + name.size()))
        text.replace(at, slot.size(), name);
    return text;
}

int run_junit(const JunitArguments& arguments) {
    std::vector<CaseResult> results;
    for (const auto& [name, status] : read_baseline(arguments.results))
        results.push_back({name, status, status, 0, fill_junit_template(arguments.message, name)});
    write_text_file(arguments.output, junit_xml(arguments.suite, results, arguments.limit));
    return exit_success;
}

} // namespace

void add_junit_command(Command& program) {
    const auto arguments = std::make_shared<JunitArguments>();
    Command command = program.subcommand("junit", "Turn the results of `test` into JUnit XML");
    command.option("--testsuite", arguments->suite, "The suite's name").required();
    command.option("--results", arguments->results, "results.csv or failures.csv").required().value_name("CSV");
    command.option("--output", arguments->output, "The file to write").required().value_name("XML");
    command.option("--limit", arguments->limit, "Write at most this many cases").value_name("N");
    command.option("--template", arguments->message, "A failure's message; {{testcase}} stands for its name");
    command.action([arguments] { return run_junit(*arguments); });
}

} // namespace tepui::tools
