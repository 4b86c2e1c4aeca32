#include "broadcom/compiler/print.h"

#include "broadcom/qpu/syntax.h"
#include "broadcom/qpu/text.h"
#include "util/text.h"

namespace tepui::v3d {
namespace {

std::string uniform_text(const UniformTable& uniforms, UniformId id) {
    return id == no_uniform ? "" : "(" + uniforms.abi.describe(uniforms[id]) + ")";
}

void append_word(std::string& text, std::string_view separator, std::string_view word) {
    if (!word.empty())
        text.append(separator).append(word);
}

// The mnemonic. mir shows a uniform operand only by its number, so the words of those follow it, as do the TMU
// registers that a request writes.
std::string mir_text(const mir::Program& program, const UniformTable& uniforms, const mir::Instr& instr) {
    // A row for each Opcode, and for each SourceRole.
    constexpr const char* opcodes[] = {"",      "multiply", "interpolate", "tmu",     "load_unifa",
                                       "ldvpm", "ldtlb",    "tmuwt",       "barrier", "jump"};
    constexpr const char* roles[] = {"", "+", "wrtmuc", "with"};
    const Payload payload = Payload::of(instr);
    std::string text = instr.opcode == AluOp ? qpu::info(payload.op).name : opcodes[instr.opcode];
    append_word(text, ".", instr.opcode == Jump && (payload.detail & jump::in_all_lanes) ? "all" : "");
    append_word(text, ".", qpu::syntax::conds[size_t(payload.cond)]);
    append_word(text, ".", qpu::info(payload.flags).name);
    append_word(text, ".", payload.magic_dest.file == qpu::File::Magic ? qpu::print(payload.magic_dest) : "");
    for (const mir::Operand& source : program.srcs(instr)) {
        if (const SourceBits bits = SourceBits::of(source); instr.opcode == TmuRequest)
            append_word(text, " ",
                        bits.role == SourceRole::Write ? qpu::print(qpu::magic(bits.target))
                                                       : roles[size_t(bits.role)]);
        if (!source.is_register())
            append_word(text, " ", uniform_text(uniforms, uniform_of(source)));
    }
    return text;
}

std::string micro_op_text(const UniformTable& uniforms, const MicroOp& uop) {
    std::string text;
    if (uop.signal == 0) {
        text = qpu::print(uop.alu, {uniform_text(uniforms, uop.uniforms[0]), uniform_text(uniforms, uop.uniforms[1])});
    } else {
        text = qpu::signal_infos[std::countr_zero(uop.signal)].name;
        append_word(text, " ", uop.alu.dest.file != qpu::File::None ? qpu::print(uop.alu.dest) : "");
        append_word(text, " ", uop.last_switch ? "last" : "");
    }
    append_word(text, " with ", uniform_text(uniforms, uop.sideband));
    return text;
}

} // namespace

codegen::MirPasses mir_passes(const CompileOptions& options, const nir::Shader& shader, const mir::Program& program,
                              const UniformTable& uniforms) {
    const auto text = [&program, &uniforms](const mir::Instr& instr) { return mir_text(program, uniforms, instr); };
    return {options, shader.stage(), {.names = shader.names, .opcode_text = text}};
}

std::string print(const MachineContext& machine, const MicroProgram& program) {
    std::string text;
    for (MicroBlockId id; id < program.blocks.size(); ++id) {
        const MicroBlock& block = program.blocks[id];
        append_format(text, "block {}\n", uint32_t(id));
        for (const MicroOp& uop : block.uops)
            append_format(text, "    {}\n", micro_op_text(machine.uniforms, uop));
        if (block.branch)
            append_format(text, "    b.{} block {}\n", qpu::syntax::branch_conds[size_t(block.branch->cond)],
                          uint32_t(block.taken));
        if (block.jump != no_micro_block)
            append_format(text, "    b block {}\n", uint32_t(block.jump));
    }
    return text;
}

std::string print(const MachineContext& machine, const qpu::Instruction& instruction, UniformId uniform) {
    std::string text = qpu::print(machine.device, instruction);
    append_word(text, " ", uniform_text(machine.uniforms, uniform));
    return text;
}

std::string print(const MachineContext& machine, const std::vector<PackedBlock>& blocks) {
    std::string text;
    for (size_t id = 0; id < blocks.size(); ++id) {
        append_format(text, "block {}\n", id);
        for (const PackedInstruction& packed : blocks[id])
            append_format(text, "    {}\n", print(machine, packed.instruction, packed.uniform));
    }
    return text;
}

std::string print(const MachineContext& machine, const Code& code) {
    std::string text;
    for (size_t i = 0; i < code.instructions.size(); ++i)
        append_format(text, "{:5} {}\n", i, print(machine, code.instructions[i], code.uniforms[i]));
    return text;
}

} // namespace tepui::v3d
