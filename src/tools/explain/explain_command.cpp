// `tepui explain`: compiles shaders for one target or several, and reports where their cycles and registers go.
#include <algorithm>
#include <cstdio>
#include <utility>

#include "api/compile.h"
#include "tools/cli/compile_arguments.h"
#include "tools/commands.h"
#include "tools/explain/print.h"
#include "tools/run/buffers.h"
#include "tools/run/named_uniforms.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

class ExplainJob {
public:
    void declare(Command& command) {
        command.option("files", paths_, "A shader, or the stages of a pipeline").required().value_name("FILE");
        compile_.declare(command, ". Several with commas between, or all, are compared").required();
        sources_.declare(command);
        command.option("--uniform", uniforms_, "The value of a uniform or a push constant that bounds a loop")
            .value_name("NAME=VALUE,...");
        command.option("--html", html_, "Also write the report as one page that works offline").value_name("OUT");
        command.flag("--json", json_, "Print JSON");
        command.flag("--diagnostics", diagnostics_, "Print lines of the form file:line:column: message, for an editor");
    }

    int run() {
        if (json_ && diagnostics_)
            fail(ErrorKind::Usage, "choose one of --json and --diagnostics");
        const std::vector<const Backend*> targets = chosen_targets();
        const CompileOptions options = compile_.options();
        report_.compares_targets = targets.size() > 1;
        for (const Backend* target : targets) // all are given the same shader
            sources_ = sources_.for_target(target->name());
        const auto refuse_file = [&](const Error& error) { refuse("", error); };
        runtime::Memory memory;
        ArgumentBindings no_resources(memory, {});
        NamedUniforms uniforms(no_resources, uniforms_, false);
        CompiledPipeline seen; // only for its stages' uniforms
        const UniformValues values = [&](const Interface& interface, std::span<uint8_t> block) {
            seen.stages.push_back({{.uniforms = interface.uniforms}});
            uniforms.fill_uniforms(interface, block);
        };
        for (PipelineSource& pipeline : load_pipelines(paths_, sources_, refuse_file))
            for_file(
                pipeline.files.front(), [&] { explain(pipeline, targets, options, values); }, refuse_file);
        if (!report_.shaders.empty())
            uniforms.check_names(seen);

        if (!html_.empty() && !report_.shaders.empty())
            write_text_file(html_, explain_html(report_));
        if (json_ || !report_.shaders.empty())
            print_out("{}", json_          ? explain_json(report_)
                            : diagnostics_ ? explain_diagnostics(report_)
                                           : explain_text(report_));
        return failed_ ? exit_failure : exit_success;
    }

private:
    bool takes_any_target() const { return compile_.target == "all"; }

    std::vector<const Backend*> chosen_targets() const {
        if (takes_any_target())
            return {backends().begin(), backends().end()};
        std::vector<const Backend*> targets;
        for (const std::string_view name : split(compile_.target, ','))
            targets.push_back(&find_backend(trim(name)));
        return targets;
    }

    void refuse(const std::string& target, const Error& error) {
        if (error.kind() == ErrorKind::Usage)
            throw error;
        report_.refusals.push_back({target, error});
        if (takes_any_target() && (error.kind() == ErrorKind::Unsupported || error.kind() == ErrorKind::Limit) &&
            !target.empty())
            return;
        print_to(stderr, "{}\n", error.describe());
        failed_ = true;
    }

    void explain(PipelineSource& pipeline, const std::vector<const Backend*>& targets, const CompileOptions& options,
                 const UniformValues& values) {
        sources_.specialize(pipeline.modules);
        const size_t earlier = report_.shaders.size();
        for (const Backend* backend : targets) {
            try {
                for (Findings& findings : explain_pipeline(*backend, pipeline, options, values)) {
                    failed_ |= !findings.facts().refusal.empty() && !takes_any_target();
                    report_.shaders.push_back(std::move(findings));
                }
            } catch (const Error& error) {
                refuse(backend->name(), with_column(error, pipeline));
            }
        }
        if (report_.shaders.size() == earlier && !std::exchange(failed_, true))
            print_to(stderr, "{}\n", report_.refusals[report_.refusals.size() - targets.size()].error.describe());
    }

    std::vector<std::string> paths_;
    CompileArguments compile_;
    SourceArguments sources_;
    std::vector<std::string> uniforms_;
    std::string html_;
    bool json_ = false;
    bool diagnostics_ = false;

    ExplainReport report_;
    bool failed_ = false;
};

} // namespace

void add_explain_command(Command& program) {
    Command command = program.subcommand("explain", "Say where a shader's cycles and registers go, and what to change");
    const auto job = std::make_shared<ExplainJob>();
    job->declare(command);
    command.action([job] { return job->run(); });
}

} // namespace tepui::tools
