// A gate is checked against the statistics alone. Only when one fails is the pipeline compiled again to be explained,
// so that the error can name the cause and its line.
#include "tools/explain/gates.h"

#include <algorithm>

#include "tools/explain/findings.h"
#include "util/text.h"

namespace tepui::tools {

void Gates::declare(Command& command) {
    command.option("--min-occupancy", min_occupancy, "Fail if a shader runs fewer threads or waves").value_name("N");
    command.flag("--no-spills", no_spills, "Fail if a shader spills");
}

std::vector<Error> Gates::check(const Backend& backend, const PipelineSource& source, const CompileOptions& options,
                                const CompiledPipeline& compiled) const {
    const auto is_too_low = [&](const CompiledShader& shader) { return shader.statistics.occupancy < min_occupancy; };
    const auto spills = [&](const CompiledShader& shader) { return no_spills && shader.statistics.spills != 0; };
    const std::vector<CompiledShader>& shaders = compiled.shaders;
    if (std::none_of(shaders.begin(), shaders.end(), is_too_low) &&
        std::none_of(shaders.begin(), shaders.end(), spills))
        return {};

    std::vector<Error> errors;
    for (const Findings& findings : explain_pipeline(backend, source, options)) {
        if (!findings.facts().occupancy)
            fail(ErrorKind::Usage, "--min-occupancy does not apply to {}, whose driver settles the occupancy",
                 backend.name());
        const SourceLine peak = findings.facts().pressure.peak().line;
        const auto add = [&](const std::string& gate, const Remark& reason) {
            errors.emplace_back(ErrorKind::Limit,
                                fmt::format("the {} fails {} on {}. {} `tepui explain` says more.",
                                            findings.stage_title(), gate, backend.name(), reason.text),
                                findings.sources->locate(peak).known() ? findings.sources->place(peak)
                                                                       : Place{findings.file});
        };
        if (is_too_low(findings.shader))
            add(fmt::format("--min-occupancy {}", min_occupancy), findings.verdict[0]);
        if (spills(findings.shader))
            add("--no-spills", findings.verdict[1]);
    }
    return errors;
}

} // namespace tepui::tools
