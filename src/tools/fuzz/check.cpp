#include "tools/fuzz/check.h"

#include "driver/program.h"

namespace tepui::fuzz {

namespace {

// A message without its numbers, which shrinking changes.
std::string kind_of_failure(const Finding& finding) {
    std::string kind = finding.message;
    std::erase_if(kind, [](char c) { return c < 'A' || c > 'z'; });
    return (finding.in_reference ? "reference " : "") + kind.substr(0, 48);
}

} // namespace

Subject target_subject(const shader_test::RunOptions& options) {
    return
        [options](const std::string& text) { return shader_test::run(shader_test::parse("program", text), options); };
}

Finding check(const Program& program, const Node& tree, const Subject& subject) {
    const std::string unchecked = program.text(tree);
    const shader_test::RunResult reference =
        target_subject({.target = std::string(driver::unoptimized_nir_target), .record = true})(unchecked);
    if (reference.outcome != shader_test::Outcome::Pass)
        return {.message = reference.message, .in_reference = true, .file_text = unchecked};
    Finding finding{.file_text = program.text(tree, reference.recorded)};
    const shader_test::RunResult result = subject(finding.file_text);
    finding.message = result.message;
    finding.unsupported = result.outcome == shader_test::Outcome::Skip;
    return finding;
}

Finding shrink_finding(const Program& program, const Subject& subject, unsigned max_attempts,
                       const std::function<void(const Finding&)>& improved) {
    Node tree = program.tree;
    Finding best = check(program, tree, subject);
    const auto still_fails = [&](const Node& smaller) {
        Finding finding = check(program, smaller, subject);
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
