// tepui shader-db: compiles programs on all cores, and prints Mesa's line for each shader in the order of the paths.
#include <memory>

#include "api/compile.h"
#include "tools/cli/compile_arguments.h"
#include "tools/commands.h"
#include "tools/shader_db/programs.h"
#include "util/print.h"

namespace tepui::tools {
namespace {

struct ShaderDbArguments {
    CompileArguments compile;
    std::vector<std::string> paths;
    PoolOptions pool;
};

int run_shader_db(const ShaderDbArguments& arguments) {
    const Backend& backend = find_backend(arguments.compile.target);
    const CompileOptions options = arguments.compile.options();
    if (!(arguments.pool.timeout_seconds > 0))
        fail(ErrorKind::Usage, "--timeout must be positive");
    const auto print = [](const std::string& lines) { print_out("{}", lines); };
    return gather_statistics(backend, arguments.paths, options, arguments.pool, print) ? exit_success : exit_failure;
}

} // namespace

void add_shader_db_command(Command& program) {
    const auto arguments = std::make_shared<ShaderDbArguments>();
    Command command = program.subcommand(
        "shader-db", "Print Mesa's statistics, for the 16-bit textures and targets that they assume");
    command.option("paths", arguments->paths, ".shader_test files, SPIR-V and folders").required().value_name("PATH");
    arguments->compile.declare(command).required();
    command.option("-j,--jobs", arguments->pool.workers, "Worker processes (default: one per CPU)").value_name("N");
    command.option("--timeout", arguments->pool.timeout_seconds, "For each program (default 60)").value_name("SECONDS");
    command.action([arguments] { return run_shader_db(*arguments); });
}

} // namespace tepui::tools
