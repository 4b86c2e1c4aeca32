// tepui run: compiles a compute shader, and runs it on its target's simulator.
#include <cinttypes>
#include <cstdio>
#include <memory>

#include "api/container.h"
#include "tools/cli/compile_arguments.h"
#include "tools/cli/source_arguments.h"
#include "tools/commands.h"
#include "tools/run/buffers.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

struct RunArguments {
    std::string path;
    CompileArguments compile;
    SourceArguments source;
    std::string workgroups = "1";
    std::vector<std::string> buffers;
    std::vector<std::string> push;
    std::vector<std::string> dumps;
    uint64_t step_limit = runtime::default_step_limit;
    bool json = false;
};

std::array<uint32_t, 3> parse_workgroups(const std::string& text) {
    std::array<uint32_t, 3> counts{1, 1, 1};
    const std::vector<std::string_view> parts = split(text, ',');
    for (size_t axis = 0; axis < parts.size(); ++axis) {
        const std::optional<int64_t> count = parse_integer(trim(parts[axis]));
        if (axis >= 3 || !count || *count < 0 || *count > UINT32_MAX)
            fail(ErrorKind::Usage, "--workgroups: expected X, X,Y or X,Y,Z in whole numbers, not '%s'", text.c_str());
        counts[axis] = uint32_t(*count);
    }
    return counts;
}

driver::Program load_runnable(const RunArguments& arguments) {
    const std::string& target = arguments.compile.target;
    const CompileOptions options = arguments.compile.options();
    if (!target.empty())
        driver::check_runnable(target);
    if (const std::vector<uint8_t> bytes = read_file(arguments.path); is_container(bytes)) {
        CompiledPipeline pipeline = from_container(bytes, arguments.path);
        if (!target.empty() && target != pipeline.target)
            fail(ErrorKind::InvalidInput, "it was compiled for %s, not %s", pipeline.target.c_str(), target.c_str());
        return driver::Program(std::move(pipeline));
    }
    if (target.empty())
        fail(ErrorKind::Usage, "--target is required, unless the file comes from 'tepui compile -o'");
    std::vector<Module> modules = arguments.source.load(arguments.path);
    arguments.source.specialize(modules);
    return {target, modules, VariantKey{.wide_textures = true}, options};
}

int run_compute_shader(const RunArguments& arguments) {
    const std::array<uint32_t, 3> workgroups = parse_workgroups(arguments.workgroups);
    driver::Device device;
    device.counters.step_limit = arguments.step_limit;
    ArgumentBindings bindings(device.memory, arguments.buffers, parse_push_words(arguments.push));
    std::vector<std::pair<std::string, const runtime::Region*>> dumps;
    for (const std::string& text : arguments.dumps) {
        const BufferArgument dump = BufferArgument::parse("--dump", text);
        dumps.emplace_back(dump.value, &bindings.buffer(dump));
    }

    std::string target;
    try {
        const driver::Program program = load_runnable(arguments);
        target = program.pipeline().target;
        device.dispatch(program, bindings, workgroups);
    } catch (const Error& error) {
        throw error.in_file(arguments.path);
    }

    for (const auto& [path, region] : dumps)
        write_file(path, region->bytes());
    std::printf(arguments.json ? "{\"target\": \"%s\", \"executed_instructions\": %" PRIu64
                                 ", \"estimated_cycles\": %" PRIu64 "}\n"
                               : "%s: %" PRIu64 " instructions, about %" PRIu64 " cycles\n",
                target.c_str(), device.counters.executed_instructions, device.counters.estimated_cycles);
    return exit_success;
}

} // namespace

void add_run_command(Command& program) {
    auto arguments = std::make_shared<RunArguments>();
    Command command = program.subcommand("run", "Compile a compute shader and run it on a simulator");
    command.option("file", arguments->path, "GLSL, SPIR-V, or what 'compile -o' wrote").required().value_name("FILE");
    arguments->compile.declare(command);
    arguments->source.declare(command);
    command.option("--workgroups", arguments->workgroups, "How many workgroups to run (1)").value_name("X[,Y,Z]");
    command.option("--buffer", arguments->buffers, "A buffer and its content")
        .value_name("SET.BINDING=FILE|zero:BYTES");
    command.option("--push", arguments->push, "The push constants: integers, and floats such as 1.0")
        .value_name("WORD,...");
    command.option("--dump", arguments->dumps, "Write a buffer after the run").value_name("SET.BINDING=FILE");
    command.option("--step-limit", arguments->step_limit, "The most instructions that one thread or wave may issue");
    command.flag("--json", arguments->json, "Print the counts as JSON");
    command.action([arguments] { return run_compute_shader(*arguments); });
}

} // namespace tepui::tools
