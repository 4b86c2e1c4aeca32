// tepui asm and tepui disasm: assembly text to raw code and back.
#include <cstdio>
#include <memory>

#include "tools/commands.h"
#include "tools/machine/machine.h"
#include "util/file.h"

namespace tepui::tools {
namespace {

struct AssemblyOptions {
    std::string input;
    std::string target;
    std::string output;
    bool validate = false;
};

using Translate = std::vector<uint8_t> (*)(const Machine&, const AssemblyOptions&);

std::vector<uint8_t> assemble_file(const Machine& machine, const AssemblyOptions& options) {
    std::vector<uint8_t> code = machine.assemble(options.target, read_text_file(options.input), options.validate);
    if (code.empty())
        fail(ErrorKind::InvalidInput, "there are no instructions");
    return code;
}

std::vector<uint8_t> disassemble_file(const Machine& machine, const AssemblyOptions& options) {
    const std::vector<uint8_t> code = read_file(options.input);
    if (code.empty())
        fail(ErrorKind::InvalidInput, "the file is empty");
    const std::string text = machine.disassemble(options.target, code, options.validate);
    return {text.begin(), text.end()};
}

int translate_file(const AssemblyOptions& options, Translate translate) {
    const Machine& machine = find_machine(options.target, ErrorKind::Usage);
    std::vector<uint8_t> result;
    try {
        result = translate(machine, options);
    } catch (const Error& error) {
        throw error.in_file(options.input);
    }
    if (!options.output.empty())
        write_file(options.output, result);
    else if (std::fwrite(result.data(), 1, result.size(), stdout) != result.size() || std::fflush(stdout) != 0)
        fail(ErrorKind::InvalidInput, "cannot write to standard output");
    return exit_success;
}

void declare_translation(Command command, const std::string& input_help, Translate translate) {
    auto options = std::make_shared<AssemblyOptions>();
    command.option("file", options->input, input_help).required().value_name("FILE");
    command.option("-t,--target", options->target, "The instruction set").required().value_name("T");
    command.option("-o,--output", options->output, "Write here, not to standard output").value_name("OUT");
    command.flag("--validate", options->validate, "Refuse a program that breaks the hardware's restrictions");
    command.action([options, translate] { return translate_file(*options, translate); });
}

} // namespace

void add_asm_command(Command& program) {
    declare_translation(program.subcommand("asm", "Turn assembly text into raw code"), "Assembly text", assemble_file);
}

void add_disasm_command(Command& program) {
    declare_translation(program.subcommand("disasm", "Turn raw code into assembly text"), "Raw code", disassemble_file);
}

} // namespace tepui::tools
