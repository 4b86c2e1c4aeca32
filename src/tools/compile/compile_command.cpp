// `tepui compile`.
#include <algorithm>
#include <chrono>
#include <memory>

#include "api/compile.h"
#include "api/container.h"
#include "api/devices.h"
#include "compiler/nir/form/text.h"
#include "compiler/nir/form/validate.h"
#include "compiler/spirv/read.h"
#include "tools/cli/compile_arguments.h"
#include "tools/commands.h"
#include "tools/compile/pipelines.h"
#include "tools/compile/summary.h"
#include "tools/explain/gates.h"
#include "tools/explain/sources.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

// Make's syntax, which Ninja reads too.
std::string escape_for_make(const std::string& path) {
    std::string escaped;
    for (const char c : path)
        (escaped += c == ' ' || c == '#' ? "\\" : c == '$' ? "$" : "") += c;
    return escaped;
}

// Every choice of one value from each --spec ID=A,B,...; the last one varies fastest.
std::vector<std::vector<std::string>> sweep_settings(const std::vector<std::string>& specializations) {
    constexpr size_t max_combinations = 4096;
    std::vector<std::vector<std::string>> combinations(1);
    for (const std::string& setting : specializations) {
        const size_t values_start = setting.find('=') + 1;
        const std::vector<std::string_view> values = split(std::string_view(setting).substr(values_start), ',');
        if (combinations.size() * values.size() > max_combinations)
            fail(ErrorKind::Usage, "--spec asks for more than {} combinations", max_combinations);
        std::vector<std::vector<std::string>> longer;
        for (const std::vector<std::string>& earlier : combinations)
            for (const std::string_view value : values)
                longer.emplace_back(earlier).push_back(setting.substr(0, values_start).append(trim(value)));
        combinations = std::move(longer);
    }
    return combinations;
}

bool is_nir_file(const std::string& path) {
    return to_lower(path).ends_with(".nir");
}

// Reads what --print-nir prints: the stages of one pipeline, each beginning with its `shader` line.
std::vector<nir::Shader> read_nir_stages(const std::string& path, const Backend& backend) {
    const std::string text = read_text_file(path);
    std::vector<nir::Shader> stages;
    for (size_t start = 0, end = 0; start < text.size(); start = end) {
        const size_t header = text.find("shader stage=", start);
        end = std::min(text.find("\nshader ", header), text.size() - 1) + 1;
        // Blank lines stand in for the stages before, so that an error names the line of the file.
        const std::string before(std::count(text.data(), text.data() + start, '\n'), '\n');
        const nir::Shader& shader = stages.emplace_back(nir::parse(before + text.substr(start, end - start)));
        if (const std::optional<nir::Violation> violation = nir::find_violation(shader, nir::Strictness::Strict))
            fail(ErrorKind::InvalidInput, "the nir is not optimised ({})", violation->message);
        const TessellationInfo& patch = shader.interface.tessellation;
        if (is_tessellation(shader.stage()) &&
            (std::min(patch.input_vertices, patch.output_vertices) == 0 ||
             std::max(patch.input_vertices, patch.output_vertices) > max_patch_vertices))
            fail(ErrorKind::InvalidInput, "a tessellation stage needs input_vertices and output_vertices from 1 to {}",
                 max_patch_vertices);
        if (backend.tuning(shader.stage(), {}).scalar && !shader.form.scalar)
            fail(ErrorKind::InvalidInput, "{} takes scalar nir, and this has vector arithmetic", backend.name());
    }
    return stages;
}

class CompileJob {
public:
    void declare(Command& command) {
        command.option("files", paths_, "SPIR-V, GLSL or .shader_test files, or folders of them; or .nir files")
            .required()
            .value_name("FILE");
        compile_.declare(command).required();
        sources_.declare(command);
        gates_.declare(command);
        command.option("-o,--output", output_, "Write the compiled pipeline, which disasm and run read")
            .value_name("OUT");
        command.option("--depfile", depfile_, "Write the files that OUT depends on, for Make or Ninja")
            .value_name("FILE");
        command.flag("--listing", listing_, "Print the machine code");
        command.flag("--print-nir", print_nir_, "Print the optimised and linked IR, which opt and compile read");
        command.flag("--json", json_, "Print JSON instead of a table");
        command.option("--repeat", repeat_, "Compile N times, and report the fastest").value_name("N");
    }

    int run() {
        const Backend& backend = find_backend(compile_.target);
        CompileOptions options = compile_.options();
        options.listing = listing_;
        options.print_nir = print_nir_;
        if (repeat_ == 0)
            fail(ErrorKind::Usage, "--repeat must be at least 1");
        if (!depfile_.empty() && output_.empty())
            fail(ErrorKind::Usage, "--depfile needs -o");
        if (print_nir_ && json_)
            fail(ErrorKind::Usage, "--print-nir and --json cannot be combined");

        const std::vector<std::vector<std::string>> sweep = sweep_settings(sources_.specializations);
        if (!output_.empty() && sweep.size() > 1)
            fail(ErrorKind::Usage, "-o takes one value for each --spec");

        std::vector<std::string> shader_paths;
        std::ranges::remove_copy_if(paths_, std::back_inserter(shader_paths), is_nir_file);
        std::vector<PipelineSource> pipelines = load_pipelines(shader_paths, sources_.for_target(compile_.target),
                                                               [&](const Error& error) { refuse(error); });
        for (const std::string& path : paths_)
            if (is_nir_file(path))
                pipelines.push_back({.files = {path}, .key = with_enabled_distances(sources_.key())});
        if (!output_.empty() && pipelines.size() > 1)
            fail(ErrorKind::Usage, "-o takes one pipeline, and these files make {}", pipelines.size());
        for (PipelineSource& pipeline : pipelines)
            for (const std::vector<std::string>& settings : sweep) {
                sources_.specializations = settings;
                swept_ = sweep.size() > 1 ? join(settings, " ") : "";
                for_file(
                    pipeline.files.front(), [&] { compile_pipeline(backend, pipeline, options); },
                    [&](const Error& error) { refuse(with_column(error, pipeline)); });
            }
        if (json_)
            print_out("{}", summary_json(shaders_, refusals_, backend.name()));
        else if (!shaders_.empty() && !print_nir_)
            print_out("{}", summary_table(shaders_, backend.name()));
        return refusals_.empty() ? exit_success : exit_failure;
    }

private:
    std::string swept_note() const { return swept_.empty() ? "" : " (with " + swept_ + ")"; }

    void refuse(const Error& error) {
        if (error.kind() == ErrorKind::Usage)
            throw error;
        print_to(stderr, "{}{}\n", error.describe(), swept_note());
        refusals_.push_back({error.place().file, error.place().line, error.what() + swept_note()});
    }

    void compile_pipeline(const Backend& backend, PipelineSource& source, const CompileOptions& options) {
        const bool is_nir = source.modules.empty();
        if (is_nir && (gates_.min_occupancy != 0 || gates_.no_spills))
            fail(ErrorKind::Usage, "--min-occupancy and --no-spills need a shader's source, not its nir");
        const auto stages = is_nir ? read_nir_stages(source.files.front(), backend) : std::vector<nir::Shader>();
        sources_.specialize(source.modules);
        CompiledPipeline pipeline;
        auto fastest = std::chrono::duration<double, std::milli>::max();
        for (uint32_t turn = 0; turn < repeat_; ++turn) {
            const auto start = std::chrono::steady_clock::now();
            CompiledPipeline result = is_nir ? compile_nir(backend, stages, source.key, options)
                                             : compile(backend, source.modules, source.key, options);
            fastest = std::min<decltype(fastest)>(fastest, std::chrono::steady_clock::now() - start);
            pipeline = std::move(result);
        }
        for (const Module& module : source.modules)
            warn(module, pipeline, options.validate);
        for (const Error& error : gates_.check(backend, source, options, pipeline))
            refuse(error);
        if (!output_.empty() && refusals_.empty())
            write_outputs(pipeline, source.files);

        print_out("{}", pipeline.nir);
        for (CompiledShader& shader : pipeline.shaders) {
            const auto has_stage = [&](const Module& module) { return spirv::stage_of(module) == shader.stage; };
            const auto module = std::find_if(source.modules.begin(), source.modules.end(), has_stage);
            const std::string& file = module != source.modules.end() ? module->path : source.files.front();
            if (listing_ && !json_)
                print_out("{}, {} shader{}:\n{}\n", file, stage_name(shader.stage),
                          shader.binning ? " for binning" : "", shader.listing);
            shaders_.push_back({file, std::move(shader), fastest.count(), swept_});
        }
    }

    void warn(const Module& module, const CompiledPipeline& pipeline, bool validate) const {
        std::vector<std::string> warnings =
            device_warnings(find_backend(pipeline.target).chip(), module, *pipeline.interface(spirv::stage_of(module)));
        try {
            if (validate)
                spirv::validate(module);
        } catch (const Error& error) {
            // Only a warning: the validator also rejects modules that drivers take.
            warnings.emplace_back(error.what());
        }
        for (const std::string& warning : warnings)
            print_to(stderr, "{}: warning: {}{}\n", module.path, warning, swept_note());
    }

    void write_outputs(const CompiledPipeline& pipeline, const std::vector<std::string>& inputs) const {
        std::string rule = escape_for_make(output_) + ":";
        for (const std::string& input : inputs)
            rule += " " + escape_for_make(input);
        rule += "\n";
        const std::vector<uint8_t> container = to_container(pipeline);
        std::vector<OutputFile> outputs{{output_, container}};
        if (!depfile_.empty())
            outputs.push_back({depfile_, bytes_of(rule)});
        write_files(outputs);
    }

    std::vector<std::string> paths_;
    CompileArguments compile_;
    SourceArguments sources_;
    Gates gates_;
    std::string output_;
    std::string depfile_;
    bool listing_ = false;
    bool print_nir_ = false;
    bool json_ = false;
    uint32_t repeat_ = 1;

    std::string swept_; // the settings being compiled, in a sweep
    std::vector<ShaderSummary> shaders_;
    std::vector<Refusal> refusals_;
};

} // namespace

void add_compile_command(Command& program) {
    Command command = program.subcommand("compile", "Compile shaders, and print their statistics");
    const auto job = std::make_shared<CompileJob>();
    job->declare(command);
    command.action([job] { return job->run(); });
}

} // namespace tepui::tools
