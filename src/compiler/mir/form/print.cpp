
#include "compiler/mir/form/edit.h"
#include "compiler/mir/form/text.h"
#include "compiler/mir/form/text_names.h"
#include "util/text.h"

namespace tepui::mir {
namespace {

void print_operand(std::string& out, const Program& program, const Operand& operand) {
    if (!operand.is_register()) {
        append_format(out, "#{}", operand.value);
    } else {
        for (unsigned i = 0; i < operand.count; ++i) {
            const ValueId value = program.value_at(operand, i);
            out += i == 0 ? "" : ",";
            out += value == kUndefined ? "_" : fmt::format("%{}", value);
        }
        append_format(out, ":{}",
                      operand.type < program.target->classes.size() ? program.target->classes[operand.type].name : "?");
    }
    if (operand.reg != kNoRegister)
        append_format(out, ":{}={}", operand.has(Operand::Fixed) ? "fixed" : "reg", operand.reg);
    if (operand.has(Operand::Tied | Operand::Prefers))
        append_format(out, ":{}={}", operand.has(Operand::Tied) ? "tied" : "prefers", operand.tie);
    for (const FlagName& flag : kOperandFlagNames)
        if (operand.has(flag.flag))
            append_format(out, ":{}", flag.name);
    if (operand.payload != 0)
        append_format(out, ":bits={:#x}", operand.payload);
}

void print_block_header(std::string& out, const Block& block, BlockId id) {
    append_format(out, "{} {}", block.logical ? "block" : "mask", id);
    for (unsigned edges = 0; edges < 2; ++edges) {
        if (block.succs[edges][0] != kNone)
            append_format(out, " {}={}", kEdgeNames[edges], block.succs[edges][0]);
        if (block.succs[edges][1] != kNone)
            append_format(out, ",{}", block.succs[edges][1]);
    }
    out += '\n';
}

} // namespace

std::string print(const Program& program, const Instr& instr, std::span<const char* const> opcodes) {
    std::string out;
    for (const Operand& def : program.defs(instr)) {
        print_operand(out, program, def);
        out += ' ';
    }
    out += instr.def_count != 0 ? "= " : "";
    if (instr.is_pseudo())
        out += kPseudoNames[instr.opcode - kFirstPseudo];
    else
        out += instr.opcode < opcodes.size() ? opcodes[instr.opcode] : fmt::format("op{}", instr.opcode);
    for (const FlagName& flag : kInstrFlagNames)
        if (instr.has(flag.flag) && instr.opcode != kEntry)
            append_format(out, ":{}", flag.name);
    if (instr.clobbers != 0)
        append_format(out, ":clobbers={}", instr.clobbers);
    if (instr.payload != 0 && instr.opcode != kGroup)
        append_format(out, ":bits={:#x}", instr.payload);
    for (const Operand& src : program.srcs(instr)) {
        out += ' ';
        print_operand(out, program, src);
    }
    return out;
}

std::string print(const Program& program, std::span<const char* const> opcodes) {
    std::string out;
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        print_block_header(out, program.blocks[id], id);
        for (const InstrId instr_id : program.instrs_of(program.blocks[id])) {
            const Instr& instr = program.instrs[instr_id];
            out += "    " + print(program, instr, opcodes) + '\n';
            for (InstrId member = group_members(instr).begin;
                 instr.opcode == kGroup && member < group_members(instr).end; ++member)
                out += "    ;   " + print(program, program.instrs[member], opcodes) + '\n';
        }
    }
    return out;
}

} // namespace tepui::mir
