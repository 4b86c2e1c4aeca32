// tepui run: compiles a compute or a fragment shader, and runs it on its target's simulator.
#include <cstdio>
#include <memory>

#include "api/container.h"
#include "compiler/spirv/read.h"
#include "tools/cli/compile_arguments.h"
#include "tools/cli/source_arguments.h"
#include "tools/commands.h"
#include "tools/dialects/dialects.h"
#include "tools/run/buffers.h"
#include "tools/run/elements.h"
#include "tools/run/named_uniforms.h"
#include "tools/run/picture.h"
#include "tools/run/player_inputs.h"
#include "tools/test/png_file.h"
#include "util/error.h"
#include "util/file.h"
#include "util/input_guard.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

struct RunArguments {
    std::string path;
    CompileArguments compile;
    SourceArguments source;
    std::string workgroups;
    std::string size;
    std::string picture;
    std::vector<std::string> uniforms;
    ResourceArguments resources;
    std::vector<std::string> dumps;
    std::vector<std::string> prints;
    std::vector<std::string> expectations;
    double tolerance = 1e-3;
    uint64_t step_limit = runtime::default_step_limit;
    bool trap_undefined = false;
    bool json = false;
};

std::array<uint32_t, 3> parse_workgroups(const std::string& text) {
    std::array<uint32_t, 3> counts{1, 1, 1};
    const std::vector<std::string_view> parts = split(text, ',');
    for (size_t axis = 0; axis < parts.size(); ++axis) {
        const std::optional<int64_t> count = parse_integer(trim(parts[axis]));
        if (axis >= 3 || !count || *count < 0 || *count > UINT32_MAX)
            fail(ErrorKind::Usage, "--workgroups: expected X, X,Y or X,Y,Z in whole numbers, not '{}'", text);
        counts[axis] = uint32_t(*count);
    }
    return counts;
}

struct Runnable {
    driver::Program program;
    std::optional<RowOrder> rows; // of the picture, if it is a fragment shader
    std::optional<PlayerInputs> player;
};

Runnable load_runnable(const RunArguments& arguments) {
    const std::string& target = arguments.compile.target;
    const CompileOptions options = arguments.compile.options();
    if (!target.empty())
        driver::check_runnable(target);
    const std::vector<uint8_t> bytes = read_file(arguments.path);
    if (is_container(bytes)) {
        CompiledPipeline pipeline = from_container(bytes, arguments.path);
        if (!target.empty() && target != pipeline.target)
            fail(ErrorKind::InvalidInput, "it was compiled for {}, not {}", pipeline.target, target);
        return {driver::Program(std::move(pipeline))};
    }
    if (target.empty())
        fail(ErrorKind::Usage, "--target is required, unless the file comes from 'tepui compile -o'");
    std::vector<Module> modules = arguments.source.for_target(target).load(arguments.path);
    arguments.source.specialize(modules);
    const glsl::Source source{arguments.path, normalize_text(std::string(bytes.begin(), bytes.end()))};
    const Dialect dialect = is_spirv_file(arguments.path) ? Dialect::Glsl : dialect_of(source);
    // Only RetroArch says what its vertex stage is given.
    if (dialect == Dialect::Hlsl)
        modules.erase(modules.begin(), modules.end() - 1);
    if ((modules.size() > 1 && dialect != Dialect::RetroArch) || spirv::stage_of(modules.back()) != Stage::Fragment)
        return {{target, modules, arguments.source.key(), options}};
    Runnable runnable{compile_for_picture(target, modules, arguments.source.key(), options),
                      spirv::inspect(modules.back()).opengl ? RowOrder::BottomUp : RowOrder::TopDown};
    if (dialect == Dialect::Shadertoy)
        runnable.player = PlayerInputs(modules, {});
    if (dialect == Dialect::RetroArch)
        runnable.player = PlayerInputs(modules, retroarch_parameters(source, arguments.source.include_dirs));
    return runnable;
}

// Returns the bytes of the file that --picture asks for.
std::vector<uint8_t> launch_runnable(const RunArguments& arguments, const Runnable& runnable, driver::Device& device,
                                     ArgumentBindings& resources, const std::array<uint32_t, 3>& workgroups) {
    if (runnable.rows ? !arguments.workgroups.empty() : !arguments.size.empty() || !arguments.picture.empty())
        fail(ErrorKind::Usage,
             "--workgroups is for a compute shader, and --size and --picture for the source of a fragment shader");
    // A compute shader's push constants must be given in one way or the other.
    const bool has_push = !arguments.resources.push.empty() || (!runnable.rows && arguments.uniforms.empty());
    Picture picture = arguments.size.empty() ? Picture() : Picture::of_size(arguments.size);
    std::vector<std::string> uniforms;
    if (runnable.player && !has_push)
        uniforms = runnable.player->supply(runnable.program.pipeline(), picture, device.memory, resources);
    uniforms.insert(uniforms.end(), arguments.uniforms.begin(), arguments.uniforms.end());
    NamedUniforms bindings(resources, uniforms, has_push);
    bindings.check_names(runnable.program.pipeline());
    if (!runnable.rows) {
        device.dispatch(runnable.program, bindings, workgroups);
        return {};
    }
    if (!arguments.picture.empty())
        InputGuard::check_output(arguments.picture);
    shade_picture(device, runnable.program, bindings, picture);
    return arguments.picture.empty() ? std::vector<uint8_t>()
                                     : encode_png(picture.width, picture.height, picture.rgba, *runnable.rows);
}

// What to do with a buffer after the run. All are checked before it.
struct BufferUse {
    BufferArgument argument;
    std::span<const uint8_t> bytes;
    ElementType type;
    std::vector<uint8_t> expected;
};

std::vector<BufferUse> find_buffers(const char* option, const std::vector<std::string>& texts,
                                    const ArgumentBindings& bindings) {
    std::vector<BufferUse> uses;
    for (const std::string& text : texts) {
        const BufferArgument argument = BufferArgument::parse(option, text);
        uses.push_back({argument, bindings.content(argument)});
    }
    return uses;
}

std::vector<BufferUse> buffers_to_print(const RunArguments& arguments, const ArgumentBindings& bindings) {
    std::vector<BufferUse> uses = find_buffers("--print", arguments.prints, bindings);
    for (BufferUse& use : uses) {
        const std::optional<ElementType> type = ElementType::from_name(use.argument.value);
        if (!type || arguments.json)
            fail(ErrorKind::Usage, "--print takes a type such as f32, f16, i8 or u32, and does not go with --json");
        use.type = *type;
    }
    return uses;
}

std::vector<BufferUse> buffers_to_compare(const RunArguments& arguments, const ArgumentBindings& bindings) {
    if (!(arguments.tolerance >= 0))
        fail(ErrorKind::Usage, "--tolerance must not be negative");
    std::vector<BufferUse> uses = find_buffers("--expect", arguments.expectations, bindings);
    for (BufferUse& use : uses) {
        std::string_view rest = use.argument.value;
        use.type =
            ElementType::take_prefix(rest).value_or(ElementType{BaseType::Uint, use.bytes.size() % 4 == 0 ? 4U : 1U});
        const std::string_view first = trim(split(rest, ',')[0]);
        const bool lists_values =
            rest.size() != use.argument.value.size() && (parse_float(first) || parse_integer(first));
        use.expected = lists_values ? use.type.parse(rest) : load_content(rest);
    }
    return uses;
}

int run_shader(const RunArguments& arguments) {
    const std::array<uint32_t, 3> workgroups =
        parse_workgroups(arguments.workgroups.empty() ? "1" : arguments.workgroups);
    driver::Device device;
    device.counters.step_limit = arguments.step_limit;
    device.counters.trap_undefined = arguments.trap_undefined;
    ArgumentBindings bindings(device.memory, arguments.resources);
    const std::vector<BufferUse> dumps = find_buffers("--dump", arguments.dumps, bindings);
    const std::vector<BufferUse> prints = buffers_to_print(arguments, bindings);
    const std::vector<BufferUse> comparisons = buffers_to_compare(arguments, bindings);

    std::string target;
    std::vector<uint8_t> picture;
    try {
        const Runnable runnable = load_runnable(arguments);
        target = runnable.program.pipeline().target;
        for (const BufferUse& use : dumps)
            InputGuard::check_output(use.argument.value);
        picture = launch_runnable(arguments, runnable, device, bindings, workgroups);
    } catch (const Error& error) {
        throw error.in_file(arguments.path);
    }

    std::vector<OutputFile> outputs;
    if (!picture.empty())
        outputs.push_back({arguments.picture, picture});
    for (const BufferUse& use : dumps)
        outputs.push_back({use.argument.value, use.bytes});
    write_files(outputs);
    for (const BufferUse& use : prints) {
        std::string line = use.argument.slot_name() + ":";
        for (size_t i = 0; i < use.bytes.size() / use.type.bytes; ++i)
            line += " " + use.type.print(use.bytes, i);
        print_out("{}\n", line);
    }
    print_out(
        fmt::runtime(
            arguments.json
                ? "{{\"version\": 1, \"target\": \"{}\", \"executed_instructions\": {}, \"estimated_cycles\": {}}}\n"
                : "{}: {} instructions, about {} cycles\n"),
        target, device.counters.executed_instructions, device.counters.estimated_cycles);
    for (const BufferUse& use : comparisons)
        if (const std::string wrong = use.type.compare(use.bytes, use.expected, arguments.tolerance); !wrong.empty())
            fail(ErrorKind::Fault, "{}: {}", use.argument.slot_name(), wrong);
    return exit_success;
}

} // namespace

void add_run_command(Command& program) {
    auto arguments = std::make_shared<RunArguments>();
    Command command = program.subcommand("run", "Compile a compute or fragment shader and run it on a simulator");
    command.option("file", arguments->path, "A source, SPIR-V, or what 'compile -o' wrote")
        .required()
        .value_name("FILE");
    arguments->compile.declare(command);
    arguments->source.declare(command);
    command.option("--workgroups", arguments->workgroups, "How many workgroups to run (1)").value_name("X[,Y,Z]");
    command.option("--size", arguments->size, "The image that a fragment shader shades (256x256)").value_name("WxH");
    command.option("--picture", arguments->picture, "Write that image as a PNG file").value_name("FILE");
    command.option("--uniform", arguments->uniforms, "Set a uniform or a push constant").value_name("NAME=VALUE,...");
    command.option("--buffer", arguments->resources.buffers, "A buffer and its content")
        .value_name("SET.BINDING=FILE|zero:BYTES|TYPE:VALUE,...");
    command.option("--image", arguments->resources.images, "An image, such as 0.2=rgba8:64x64:texels.bin")
        .value_name("SET.BINDING=FORMAT:SIZE[@SAMPLES][:CONTENT]");
    command.option("--sampler", arguments->resources.samplers, "A sampler (nearest,repeat)")
        .value_name("SET.BINDING=FILTER,WRAP");
    command.option("--push", arguments->resources.push, "The push constants: integers, and floats such as 1.0")
        .value_name("WORD,...");
    command.option("--dump", arguments->dumps, "Write a buffer after the run").value_name("SET.BINDING=FILE");
    command.option("--print", arguments->prints, "Print a buffer as numbers of a type such as f32")
        .value_name("SET.BINDING=TYPE");
    command.option("--expect", arguments->expectations, "Fail unless a buffer ends up like this")
        .value_name("SET.BINDING=[TYPE:]FILE|TYPE:VALUE,...");
    command.option("--tolerance", arguments->tolerance,
                   "How far --expect lets a float differ, times 1 + |expected| (0.001)");
    command.option("--step-limit", arguments->step_limit, "The most instructions that one thread or wave may issue");
    command.flag("--trap-undefined", arguments->trap_undefined, trap_undefined_help);
    command.flag("--json", arguments->json, "Print the counts as JSON");
    command.action([arguments] { return run_shader(*arguments); });
}

} // namespace tepui::tools
