// tepui asm and tepui disasm: assembly text to raw code and back.
#include <cstdio>
#include <memory>

#include "api/compile.h"
#include "api/container.h"
#include "tools/commands.h"
#include "tools/machine/machine.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

struct AssemblyOptions {
    std::string input;
    std::string target;
    std::string output;
    bool validate = false;
};

using Translate = std::vector<uint8_t> (*)(const AssemblyOptions&);

const Machine& chosen_machine(const AssemblyOptions& options) {
    if (options.target.empty())
        fail(ErrorKind::Usage, "--target must say which instruction set this is");
    return find_machine(options.target, ErrorKind::Usage);
}

std::vector<uint8_t> assemble_file(const AssemblyOptions& options) {
    std::vector<uint8_t> code =
        chosen_machine(options).assemble(options.target, read_text_file(options.input), options.validate);
    if (code.empty())
        fail(ErrorKind::InvalidInput, "there are no instructions");
    return code;
}

std::string disassemble_pipeline(const CompiledPipeline& pipeline, const AssemblyOptions& options) {
    if (!options.target.empty() && options.target != pipeline.target)
        fail(ErrorKind::Usage, "it was compiled for {}, not {}", pipeline.target, options.target);
    // TGSI is stored as text already.
    const Backend* backend = backend_named(pipeline.target);
    const bool is_text = backend != nullptr && backend->chip().family == Family::Tgsi;
    std::string text;
    for (const CompiledShader& shader : pipeline.shaders) {
        if (pipeline.shaders.size() > 1)
            append_format(text, "// {} shader{}\n", stage_name(shader.stage),
                          shader.binning ? ", binning variant" : "");
        text += is_text ? std::string(shader.code.begin(), shader.code.end())
                        : find_machine(pipeline.target, ErrorKind::Unsupported)
                              .disassemble(pipeline.target, shader.code, options.validate);
    }
    return text;
}

std::vector<uint8_t> disassemble_file(const AssemblyOptions& options) {
    const std::vector<uint8_t> code = read_file(options.input);
    if (code.empty())
        fail(ErrorKind::InvalidInput, "the file is empty");
    const std::string text = is_container(code)
                                 ? disassemble_pipeline(from_container(code, options.input), options)
                                 : chosen_machine(options).disassemble(options.target, code, options.validate);
    return {text.begin(), text.end()};
}

int translate_file(const AssemblyOptions& options, Translate translate) {
    std::vector<uint8_t> result;
    try {
        result = translate(options);
    } catch (const Error& error) {
        throw error.in_file(options.input);
    }
    if (!options.output.empty())
        write_file(options.output, result);
    else
        std::fwrite(result.data(), 1, result.size(), stdout);
    return exit_success;
}

void declare_translation(Command command, const std::string& input_help, Translate translate) {
    auto options = std::make_shared<AssemblyOptions>();
    command.option("file", options->input, input_help).required().value_name("FILE");
    command.option("-t,--target", options->target, "The instruction set").value_name("T");
    command.option("-o,--output", options->output, "Write here, not to standard output").value_name("OUT");
    command.flag("--validate", options->validate, "Refuse a program that breaks the hardware's restrictions");
    command.action([options, translate] { return translate_file(*options, translate); });
}

} // namespace

void add_asm_command(Command& program) {
    declare_translation(program.subcommand("asm", "Turn assembly text into raw code"), "Assembly text", assemble_file);
}

void add_disasm_command(Command& program) {
    declare_translation(program.subcommand("disasm", "Turn raw code into assembly text"),
                        "Raw code, or the output of compile -o", disassemble_file);
}

} // namespace tepui::tools
