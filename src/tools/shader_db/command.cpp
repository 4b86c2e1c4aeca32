// tepui shader-db: compiles programs on all cores, and prints Mesa's line for each shader in the order of the paths.
#include <cstdio>
#include <map>
#include <memory>

#include "api/compile.h"
#include "compiler/glsl/offered_extensions.h"
#include "tools/cli/compile_arguments.h"
#include "tools/commands.h"
#include "tools/shader_test/file.h"
#include "tools/test/cases.h"
#include "tools/workers/pool.h"
#include "util/print.h"

namespace tepui::tools {
namespace {

struct ShaderDbArguments {
    CompileArguments compile;
    std::vector<std::string> paths;
    PoolOptions pool;
};

// The state that Mesa's shader-db figures assume, so that the two can be compared.
const VariantKey shader_db_key{.narrow_color_targets = true, .narrow_textures = true, .position_as_varyings = true};

// A refusal goes to stderr, which the pool hands back with the empty reply.
std::string shader_db_lines(const Backend& backend, const std::string& path, const CompileOptions& options) {
    try {
        const glsl::Options source_options{.hidden_extensions = glsl::extensions_beyond(backend.chip().compiles)};
        const std::vector<Module> modules = shader_test::compile_modules(shader_test::read(path), source_options);
        std::string lines;
        for (const CompiledShader& shader : compile(backend, modules, shader_db_key, options).shaders)
            if (!shader.statistics.shader_db_line.empty())
                lines += path + " - " + shader.statistics.shader_db_line + "\n";
        return lines;
    } catch (const Error& error) {
        print_to(stderr, "{}\n", error.in_file(path).describe());
        return {};
    }
}

int run_shader_db(const ShaderDbArguments& arguments) {
    const Backend& backend = find_backend(arguments.compile.target);
    CompileOptions options = arguments.compile.options();
    options.shader_db_line = true;
    if (!(arguments.pool.timeout_seconds > 0))
        fail(ErrorKind::Usage, "--timeout must be positive");
    std::vector<std::string> paths;
    for (const std::string& place : arguments.paths)
        for (std::string& path : find_shader_tests(place))
            paths.push_back(std::move(path));

    std::map<size_t, JobResult> waiting;
    size_t printed = 0, failed = 0;
    const auto work = [&](size_t index) { return shader_db_lines(backend, paths[index], options); };
    run_in_workers(paths.size(), arguments.pool, work, [&](size_t index, JobResult finished) {
        waiting.emplace(index, std::move(finished));
        for (; waiting.contains(printed); waiting.erase(printed++)) {
            const JobResult& result = waiting.at(printed);
            print_to(stderr, "{}", result.printed);
            if (result.end == JobEnd::Returned)
                print_out("{}", result.reply);
            else
                print_to(stderr, "{}: the compiler stopped: {}\n", paths[printed], result.reply);
            failed += result.end != JobEnd::Returned || (result.reply.empty() && !result.printed.empty());
        }
    });
    if (failed != 0)
        print_to(stderr, "tepui: {} of {} programs did not compile\n", failed, paths.size());
    return failed != 0 ? exit_failure : exit_success;
}

} // namespace

void add_shader_db_command(Command& program) {
    const auto arguments = std::make_shared<ShaderDbArguments>();
    Command command = program.subcommand(
        "shader-db", "Print Mesa's statistics, for the 16-bit textures and targets that they assume");
    command.option("paths", arguments->paths, ".shader_test files and folders").required().value_name("PATH");
    arguments->compile.declare(command).required();
    command.option("-j,--jobs", arguments->pool.workers, "Worker processes (default: one per CPU)").value_name("N");
    command.option("--timeout", arguments->pool.timeout_seconds, "For each program (default 60)").value_name("SECONDS");
    command.action([arguments] { return run_shader_db(*arguments); });
}

} // namespace tepui::tools
