// Writes mir's text form, which text.h describes.
#include "compiler/mir/form/edit.h"
#include "compiler/mir/form/text.h"
#include "compiler/mir/form/text_names.h"
#include "util/text.h"

namespace tepui::mir {
namespace {

void print_operand(std::string& out, const Program& program, const Operand& operand, const OperandText& operand_text) {
    if (!operand.is_register()) {
        out += operand_text ? "" : fmt::format("#{}", operand.bits());
    } else {
        for (unsigned i = 0; i < operand.count; ++i) {
            const ValueId value = program.value_at(operand, i);
            out += i == 0 ? "" : ",";
            out += value == no_value ? "_" : fmt::format("%{}", value);
        }
        append_format(out, ":{}",
                      operand.type < program.target->classes.size() ? program.target->classes[operand.type].name : "?");
    }
    if (operand.reg != no_register)
        append_format(out, ":{}={}", operand.has(Operand::Fixed) ? "fixed" : "reg", operand.reg);
    if (operand.has(Operand::Tied | Operand::Prefers))
        append_format(out, ":{}={}", operand.has(Operand::Tied) ? "tied" : "prefers", operand.tie);
    for (const FlagName& flag : operand_flag_names)
        if (operand.has(flag.flag))
            append_format(out, ":{}", flag.name);
    if (operand_text)
        out += operand_text(operand);
    else if (operand.payload != 0)
        append_format(out, ":bits={:#x}", operand.payload);
}

void print_block_header(std::string& out, const Block& block, BlockId id) {
    append_format(out, "{} {}", block.logical ? "block" : "mask", id);
    for (unsigned edges = 0; edges < 2; ++edges) {
        if (block.succs[edges][0] != none)
            append_format(out, " {}={}", edge_names[edges], block.succs[edges][0]);
        if (block.succs[edges][1] != none)
            append_format(out, ",{}", block.succs[edges][1]);
    }
    out += '\n';
}

} // namespace

std::string print(const Program& program, const Instr& instr, const OpcodeText& opcode_text,
                  const OperandText& operand_text) {
    std::string out;
    for (const Operand& def : program.defs(instr)) {
        print_operand(out, program, def, operand_text);
        out += ' ';
    }
    out += instr.def_count != 0 ? "= " : "";
    if (instr.is_pseudo())
        out += pseudo_names[instr.opcode - pseudo::First];
    else
        out += opcode_text ? opcode_text(instr) : fmt::format("op{}", instr.opcode);
    for (const FlagName& flag : instr_flag_names)
        if (instr.has(flag.flag) && instr.opcode != pseudo::Entry)
            append_format(out, ":{}", flag.name);
    if (instr.payload != 0 && !instr.is_pseudo() && !opcode_text)
        append_format(out, ":bits={:#x}", instr.payload);
    for (const Operand& src : program.srcs(instr)) {
        out += ' ';
        print_operand(out, program, src, operand_text);
    }
    return out;
}

std::string print(const Program& program, const OpcodeText& opcode_text, const OperandText& operand_text) {
    std::string out;
    for (const BlockId id : program.block_ids()) {
        print_block_header(out, program.blocks[id], id);
        for (const InstrId instr_id : program.instrs_of(program.blocks[id])) {
            const Instr& instr = program.instrs[instr_id];
            out += "    " + print(program, instr, opcode_text, operand_text) + '\n';
            if (instr.opcode == pseudo::Group)
                for (const InstrId member : group_members(instr))
                    out += "    ;   " + print(program, program.instrs[member], opcode_text, operand_text) + '\n';
        }
    }
    return out;
}

} // namespace tepui::mir
