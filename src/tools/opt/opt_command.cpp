// `tepui opt`.
#include <memory>

#include "compiler/link/link.h"
#include "compiler/nir/named_passes.h"
#include "compiler/nir/pass_runner.h"
#include "compiler/spirv/read.h"
#include "tools/cli/compile_arguments.h"
#include "tools/cli/source_arguments.h"
#include "tools/commands.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

struct OptArguments {
    std::string path;
    std::vector<std::string> passes;
    std::string output;
    SourceArguments sources;
    CompileArguments compile; // only --print-after
    bool vectors = false;
    bool lines = false;
};

std::vector<nir::Shader> read_ir(const OptArguments& arguments) {
    std::vector<nir::Shader> shaders;
    if (!is_shader_file(arguments.path) && arguments.sources.stage.empty()) {
        shaders.push_back(nir::parse(read_text_file(arguments.path)));
        return shaders;
    }
    std::vector<Module> modules = arguments.sources.load(arguments.path);
    arguments.sources.specialize(modules);
    for (const Module& module : modules)
        link::settle_key_uses(shaders.emplace_back(spirv::read(module, {.scalar = !arguments.vectors})),
                              arguments.sources.key());
    return shaders;
}

int run_opt(const OptArguments& arguments) {
    const CompileOptions options = arguments.compile.options();
    std::string text;
    try {
        for (nir::Shader& shader : read_ir(arguments)) {
            for (const std::string& list : arguments.passes)
                for (const std::string_view pass : split_words(list, ", "))
                    nir::Passes(options, shader).run(pass, nir::run_named_passes, shader, pass);
            text += (text.empty() ? "" : "\n") + nir::print(shader, {.lines = arguments.lines});
        }
    } catch (const Error& error) {
        throw error.kind() == ErrorKind::Usage ? error : error.in_file(arguments.path);
    }
    if (options.observer)
        options.observer->finish();
    if (arguments.output.empty())
        print_out("{}", text);
    else
        write_text_file(arguments.output, text);
    return exit_success;
}

} // namespace

void add_opt_command(Command& program) {
    Command command = program.subcommand("opt", "Run passes on IR text, and print the result");
    const auto arguments = std::make_shared<OptArguments>();
    command.option("file", arguments->path, "nir text, or a shader to read into nir").required().value_name("FILE");
    command.option("--passes", arguments->passes, "Any of: " + nir::pass_names()).value_name("A,B");
    command.option("-o,--output", arguments->output, "Write to a file instead of printing").value_name("OUT");
    command.flag("--vectors", arguments->vectors, "Keep a shader's vector arithmetic, as TGSI targets do");
    command.flag("--lines", arguments->lines, "Print each instruction's source line");
    arguments->sources.declare(command);
    arguments->compile.declare_print_after(command);
    command.action([arguments] { return run_opt(*arguments); });
}

} // namespace tepui::tools
