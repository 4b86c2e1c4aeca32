// The reference runs a program first, and its results are written into the program as probes. The target then simply
// runs a .shader_test file, so a failing program can be saved and run again by `tepui test`.
#include "tools/fuzz/check.h"

#include <algorithm>

#include "compiler/spirv/read.h"
#include "driver/program.h"
#include "util/error.h"

namespace tepui::fuzz {

namespace {

// A message without its numbers, which shrinking changes.
std::string kind_of_failure(const Finding& finding) {
    std::string kind = finding.message;
    std::erase_if(kind, [](char c) { return c < 'A' || c > 'z'; });
    return (finding.in_reference ? "reference " : "") + kind.substr(0, 48);
}

bool uses_subgroups(const Sample& sample) {
    const std::vector<std::string> capabilities = spirv::inspect(sample.modules.back()).capabilities;
    return std::find(capabilities.begin(), capabilities.end(), "GroupNonUniform") != capabilities.end();
}

bool has_small_subgroups(const Subject& subject) {
    const Program probe = subgroup_size_probe();
    return subject({probe, probe.tree}).outcome == shader_test::Outcome::Fail;
}

} // namespace

Sample::Sample(const Program& program, const Node& tree)
    : text(program.text(tree)), file(shader_test::parse("program", text)) {
    try {
        modules = shader_test::compile_modules(file);
    } catch (const Error& error) {
        reference_failure = error.describe();
        return;
    }
    const shader_test::RunResult reference =
        target_subject({.target = std::string(driver::unoptimized_nir_target), .record = true})(*this);
    reference_failure = reference.message;
    if (reference.outcome != shader_test::Outcome::Pass)
        return;
    text = program.text(tree, reference.recorded);
    file = shader_test::parse("program", text);
}

Subject target_subject(const shader_test::RunOptions& options) {
    return [options](const Sample& sample) {
        shader_test::RunOptions with_modules = options;
        with_modules.modules = sample.modules;
        return shader_test::run(sample.file, with_modules);
    };
}

Finding check(const Sample& sample, const Subject& subject) {
    if (!sample.reference_failure.empty())
        return {.message = sample.reference_failure, .in_reference = true, .file_text = sample.text};
    const shader_test::RunResult result = subject(sample);
    if (result.outcome == shader_test::Outcome::Fail && uses_subgroups(sample) && has_small_subgroups(subject))
        return {.message = "program: its subgroups are smaller than the program needs", .unsupported = true};
    return {.message = result.message,
            .unsupported = result.outcome == shader_test::Outcome::Skip,
            .file_text = sample.text};
}

Finding shrink_finding(const Program& program, const Subject& subject, unsigned max_attempts,
                       const std::function<void(const Finding&)>& improved) {
    Node tree = program.tree;
    Finding best = check({program, tree}, subject);
    const auto still_fails = [&](const Node& smaller) {
        Finding finding = check({program, smaller}, subject);
        if (finding.message.empty() || kind_of_failure(finding) != kind_of_failure(best))
            return false;
        best = std::move(finding);
        improved(best);
        return true;
    };
    shrink(tree, still_fails, max_attempts);
    return best;
}

} // namespace tepui::fuzz
