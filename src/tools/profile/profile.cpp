// The GPU counts the cycles of whole shaders. Mesa's NIR has no lines, so each source is compiled again by tepui, whose
// estimate shares a shader's cycles out among its lines.
#include "tools/profile/profile.h"

#include <algorithm>
#include <cmath>

#include "util/progress.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// This keeps the page of a game with thousands of pipelines quick to make and to open.
constexpr size_t max_explained_shaders = 200;

// `explain` must guess the turns of a loop that a uniform or the data bounds. Here the cycles of a mean launch are
// known, so all guesses are scaled by the one factor that makes the estimate meet them.
void fit_guessed_loops(Findings& findings, double cycles) {
    const std::vector<SourceLoop> guessed = findings.survey.loops;
    if (std::ranges::all_of(guessed, [](const SourceLoop& loop) { return loop.trips.basis == TripBasis::Counted; }))
        return;
    const auto estimate_with = [&](double exponent) {
        for (size_t i = 0; i < guessed.size(); ++i)
            if (guessed[i].trips.basis != TripBasis::Counted)
                findings.survey.loops[i].trips = {
                    uint32_t(std::clamp(std::round(guessed[i].trips.turns * std::exp2(exponent)), 1.0, 1e9)),
                    TripBasis::Guessed, "fitted to the cycles that the shader took"};
        return double(analyse_flow(findings.facts(), findings.survey.loops).whole.cycles);
    };
    // The search rises from below, so that nested loops do not overflow the estimate.
    double low = -20;
    while (low < 20 && estimate_with(low + 1) < cycles)
        ++low;
    double high = low + 1;
    for (int step = 0; step < 10; ++step) {
        const double middle = (low + high) / 2;
        (estimate_with(middle) < cycles ? low : high) = middle;
    }
    estimate_with(cycles - estimate_with(low) < estimate_with(high) - cycles ? low : high);

    const auto before = double(findings.flow.whole.cycles);
    weigh_findings(findings);
    // What precomputing saves was measured with the old turns, and may lie outside the loops.
    uint64_t& saving = findings.uniform_work.saving;
    saving = uint64_t(double(saving) * std::min(1.0, double(findings.flow.whole.cycles) / before));
    findings.advice = give_advice(findings);
}

struct ExplainedProgram {
    std::vector<Findings> shaders;
    std::string trouble = "tepui merges this stage into a later one";

    ExplainedProgram(const AppProgram& program, const Backend& backend) {
        for_file(
            program.name, [&] { shaders = explain_pipeline(backend, program.load(backend.chip().compiles), {}); },
            [&](const Error& error) { trouble = error.describe(); });
    }

    // A driver may have a variant for binning where tepui has none.
    const Findings* find(const CodeOwner& owner) const {
        const Findings* found = nullptr;
        for (const Findings& findings : shaders)
            if (findings.shader.stage == owner.stage && (found == nullptr || findings.shader.binning == owner.binning))
                found = &findings;
        return found;
    }
};

} // namespace

Profile::Profile(const Recording& recording, const Backend& backend) : recording(recording), backend(backend) {
    std::map<size_t, ExplainedProgram> programs;
    Progress progress("Explaining shaders", recording.shaders.size());
    for (const ShaderRuns& runs : recording.shaders) {
        progress.advance();
        ProfileRow& row = rows.emplace_back(ProfileRow{runs});
        if (!runs.owner.program)
            continue;
        if (report.shaders.size() == max_explained_shaders) {
            row.trouble = fmt::format("only the costliest {} shaders are explained", max_explained_shaders);
            continue;
        }
        const size_t number = *runs.owner.program;
        const ExplainedProgram& program =
            programs.try_emplace(number, recording.programs[number], backend).first->second;
        if (const Findings* findings = program.find(runs.owner)) {
            row.findings = report.shaders.size();
            fit_guessed_loops(report.shaders.emplace_back(*findings),
                              double(runs.cycles) / double(std::max<uint64_t>(runs.launches, 1)));
        } else {
            row.trouble = program.trouble;
        }
    }
}

} // namespace tepui::tools
