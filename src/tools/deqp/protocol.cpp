// deqp-runner learns each result from the console and keeps the .qpa log for failures. Both are parsed line by line, so
// their form must be exactly dEQP's, and no text from a case may imitate it.
#include "tools/deqp/protocol.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>
#include <set>
#include <string_view>

#include <fnmatch.h>

#include "tools/test/results.h"
#include "util/error.h"
#include "util/input_guard.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

bool is_deqp_option_in_use(std::string_view name) {
    return name == "--deqp-case" || name == "--deqp-caselist-file" || name == "--deqp-log-filename" ||
           name == "--deqp-runmode";
}

// deqp-runner asks for these before any batch.
std::optional<std::string> deqp_info_text(const std::string& name, const DeqpDevice& device) {
    if (name.ends_with(".info.renderer"))
        return device.renderer;
    if (name.ends_with(".info.version"))
        return device.version;
    if (name.ends_with(".info.vendor"))
        return "tepui";
    if (name.ends_with(".info.extensions"))
        return "none";
    return std::nullopt;
}

std::vector<std::string> deqp_case_names(const DeqpArguments& arguments, CaseFinder& finder) {
    std::vector<std::string> names;
    if (!arguments.caselist_file.empty())
        names = read_case_list(arguments.caselist_file);
    const std::string patterns = arguments.cases.empty() && arguments.caselist_file.empty() ? "*" : arguments.cases;
    for (const std::string_view field : split_words(patterns, ",")) {
        const std::string pattern(field);
        if (pattern.find('*') == std::string::npos) {
            names.push_back(pattern);
            continue;
        }
        for (const auto& entry : finder.paths_by_name())
            if (fnmatch(pattern.c_str(), entry.first.c_str(), 0) == 0)
                names.push_back(entry.first);
    }
    // deqp-runner fails a name that is reported twice.
    std::set<std::string> seen;
    std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
    return names;
}

const char* deqp_status_word(Status status) {
    return status == Status::Pass ? "Pass" : status == Status::Skip ? "NotSupported" : "Fail";
}

void report_deqp_case(const std::string& name, const CaseOutcome& outcome, std::FILE* console, std::FILE* log) {
    const char* word = deqp_status_word(outcome.status);
    // A second line could be taken for another result.
    const std::string message = outcome.message.empty() ? word : outcome.message.substr(0, outcome.message.find('\n'));
    print_to(console, "  {} ({})\n", word, message);
    print_to(log, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    print_to(log, "<TestCaseResult CasePath=\"{}\" Version=\"0.3.4\" CaseType=\"SelfValidate\">\n", xml_text(name));
    // No line of the text may look like one of the log's own, which start with '#'.
    std::string text;
    for (const char c : xml_text(outcome.log))
        text += c == '#' && text.ends_with('\n') ? "&#35;" : std::string(1, c);
    if (!text.empty())
        print_to(log, " <Text>{}</Text>\n", text);
    print_to(log, " <Result StatusCode=\"{}\">{}</Result>\n</TestCaseResult>\n\n#endTestCaseResult\n", word,
             xml_text(message));
}

} // namespace

void DeqpArguments::declare(Command& command) {
    command.option("-n,--deqp-case", cases, "Names between commas; * stands for any text").value_name("NAMES");
    command.option("--deqp-caselist-file", caselist_file, "One name a line").value_name("FILE");
    command.option("--deqp-log-filename", log_filename, "The log (default TestResults.qpa)").value_name("FILE");
    command.option("--deqp-runmode", runmode, "execute, or stdout-caselist to list the cases").value_name("MODE");
}

int run_deqp_program(const std::vector<std::string>& arguments, const std::function<void(Command&)>& declare) {
    std::vector<std::string> kept = {"deqp-tepui"};
    for (size_t i = 0; i < arguments.size(); i++) {
        const size_t equals = arguments[i].find('=');
        if (!arguments[i].starts_with("--deqp-") || is_deqp_option_in_use(arguments[i].substr(0, equals)))
            kept.push_back(arguments[i]);
        else if (equals == std::string::npos && i + 1 < arguments.size() && !arguments[i + 1].starts_with("-"))
            i++;
    }
    std::vector<char*> pointers(kept.size());
    std::transform(kept.begin(), kept.end(), pointers.begin(), [](std::string& word) { return word.data(); });
    return run_program("deqp-tepui", "Run .shader_test files with dEQP's command line and output",
                       static_cast<int>(pointers.size()), pointers.data(), declare);
}

int run_deqp_cases(const DeqpArguments& arguments, const DeqpDevice& device, std::FILE* console) {
    CaseFinder finder(device.roots);
    const std::vector<std::string> names = deqp_case_names(arguments, finder);
    if (arguments.runmode == "stdout-caselist") {
        for (const std::string& name : names)
            print_to(console, "TEST: {}\n", name);
        return exit_success;
    }
    if (arguments.runmode != "execute")
        fail(ErrorKind::Usage, "unknown run mode '{}'; use execute or stdout-caselist", arguments.runmode);
    if (is_shader_test(arguments.log_filename))
        InputGuard::note(arguments.log_filename);
    InputGuard::check_output(arguments.log_filename);
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> log(std::fopen(arguments.log_filename.c_str(), "w"),
                                                              std::fclose);
    if (!log)
        fail_at({arguments.log_filename}, ErrorKind::InvalidInput, "cannot write: {}", std::strerror(errno));
    print_to(log.get(), "#sessionInfo targetName \"{}\"\n#beginSession\n", device.renderer);
    size_t failed = 0, missing = 0;
    for (const std::string& name : names) {
        const std::optional<std::string> info = deqp_info_text(name, device);
        const std::string path = info ? "" : finder.find(name).path;
        if (!info && path.empty()) {
            if (missing++ == 0)
                print_to(stderr, "deqp-tepui: no case below --root is named '{}'\n", name);
            continue;
        }
        // Flushed first, so that a crash is laid at the right case.
        print_to(console, "\nTest case '{}'..\n", name);
        print_to(log.get(), "\n#beginTestCaseResult {}\n", name);
        std::fflush(nullptr);
        const CaseOutcome outcome = info ? CaseOutcome{Status::Pass, "", *info} : device.run(path);
        report_deqp_case(name, outcome, console, log.get());
        failed += is_failing(outcome.status);
    }
    print_to(log.get(), "\n#endSession\n");
    print_to(console, "\nDONE!\nFailed: {}/{}\n", failed, names.size() - missing);
    std::fflush(nullptr);
    if (std::ferror(log.get()) != 0)
        fail_at({arguments.log_filename}, ErrorKind::InvalidInput, "cannot write the log");
    return failed || missing ? exit_failure : exit_success;
}

} // namespace tepui::tools
