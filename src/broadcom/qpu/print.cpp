// The printer. Columns and spellings are Mesa's, so that listings of the two can be compared line by line.
#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/effects.h"
#include "broadcom/qpu/syntax.h"
#include "broadcom/qpu/tables.h"
#include "broadcom/qpu/text.h"
#include "util/text.h"

namespace tepui::qpu {
namespace {

constexpr size_t mul_column = 30;
constexpr size_t signal_column = 60;

void pad_to(std::string& out, size_t column) {
    if (out.size() < column)
        out.resize(column, ' ');
}

void print_suffix(std::string& out, std::string_view suffix) {
    if (!suffix.empty())
        out.append(".").append(suffix);
}

// A nop writes nothing, but its word still has a destination field; `exact` shows one that is not "-".
std::string print_operations(const Device& device, const Instruction& instruction, bool exact) {
    std::string out;
    for (const Alu* alu : {&instruction.add, &instruction.mul}) {
        if (alu == &instruction.mul) {
            pad_to(out, mul_column);
            out += "; ";
        }
        out += print(*alu);
        if (exact && alu->op == Op::Nop && alu->dest != Reg{})
            out += ' ' + print(alu->dest);
    }
    for_each_bit(instruction.signals, [&](unsigned bit) {
        pad_to(out, signal_column);
        out.append("; ").append(signal_infos[bit].name);
        if (device.signals_have_address && (addressed_signals >> bit & 1))
            out += '.' + print(instruction.signal_dest);
    });
    return out;
}

std::string print_branch(const Branch& branch, const std::string& label) {
    std::string out = branch.moves_uniforms ? "bu" : "b";
    print_suffix(out, syntax::branch_conds[size_t(branch.cond)]);
    out.append(syntax::branch_lanes[size_t(branch.lanes)]).append("  ");
    switch (branch.target) {
    case BranchTarget::Absolute: append_format(out.append(syntax::absolute_prefix), "0x{:08x}", branch.offset); break;
    case BranchTarget::Relative: out += label.empty() ? std::to_string(branch.offset) : label; break;
    case BranchTarget::Link: out += "lri"; break;
    case BranchTarget::Register: out += print(rf(branch.rf_index)); break;
    }
    if (branch.moves_uniforms && branch.uniform_target == BranchTarget::Register)
        out += ", " + print(rf(branch.rf_index));
    else if (branch.moves_uniforms)
        out.append(", ").append(syntax::uniform_targets[size_t(branch.uniform_target)]);
    return out;
}

// Says which ports the word uses, where the assembler would choose others.
void print_ports(std::string& out, const Device& device, Instruction instruction, uint64_t word) {
    const PortChoice ports = instruction.ports.value_or(PortChoice{});
    instruction.ports.reset();
    if (try_encode(device, instruction).word == word)
        return;
    pad_to(out, signal_column);
    append_format(out, "; raddr {}, {}", ports.addresses[0], ports.addresses[1]);
    if (device.has_accumulators && ports.through_b != syntax::implied_through_b(instruction, ports.addresses[0]))
        append_format(out, ", {}", ports.through_b);
}

// The instruction that a relative branch leads to, if it lies inside the program and so can be given a label.
std::optional<size_t> labelled_target(std::span<const Instruction> program, size_t index) {
    const std::optional<Branch>& branch = program[index].branch;
    if (!branch || branch->target != BranchTarget::Relative)
        return std::nullopt;
    const auto target = size_t(branch_target_index(*branch, index));
    return target < program.size() ? std::optional(target) : std::nullopt;
}

} // namespace

std::string print(Reg reg) {
    switch (reg.file) {
    case File::None: return "-";
    case File::Rf: return fmt::format("rf{}", reg.index);
    case File::Acc: return fmt::format("r{}", reg.index);
    case File::Magic: return magic_infos[reg.index].name;
    case File::Imm: break;
    }
    const uint32_t bits = small_immediate_value(reg.index);
    return reg.index < 32 ? std::to_string(int32_t(bits)) : fmt::format("0x{:08x}", bits);
}

std::string print(const Alu& alu, const std::array<std::string, 2>& source_names) {
    const OpInfo& op = info(alu.op);
    std::string out = op.name;
    print_suffix(out, syntax::conds[size_t(alu.cond)]);
    print_suffix(out, info(alu.flags).name);
    const char* separator = " ";
    if (op.has_dest) {
        out.append(separator).append(print(alu.dest));
        print_suffix(out, syntax::packs[size_t(alu.pack)]);
        separator = ", ";
    }
    for (unsigned i = 0; i < op.source_count; ++i, separator = ", ") {
        out.append(separator).append(source_names[i].empty() ? print(alu.sources[i].reg) : source_names[i]);
        if (alu.sources[i].unpack != Unpack::None)
            print_suffix(out, unpack_names[size_t(alu.sources[i].unpack)]);
    }
    return out;
}

std::string print(const Device& device, const Instruction& instruction) {
    return instruction.branch ? print_branch(*instruction.branch, "") : print_operations(device, instruction, false);
}

std::string disassemble(const Device& device, std::span<const uint64_t> words) {
    const std::vector<Instruction> program = decode_program(device, words);
    std::vector<bool> is_target(program.size());
    for (size_t i = 0; i < program.size(); ++i)
        if (const std::optional<size_t> target = labelled_target(program, i))
            is_target[*target] = true;

    std::string text;
    for (size_t i = 0; i < program.size(); ++i) {
        if (is_target[i])
            append_format(text, "l{}:\n", i);
        std::string line;
        if (program[i].branch) {
            const std::optional<size_t> target = labelled_target(program, i);
            line = print_branch(*program[i].branch, target ? fmt::format("l{}", *target) : "");
        } else {
            line = print_operations(device, program[i], true);
            print_ports(line, device, program[i], words[i]);
        }
        text.append("    ").append(line).append("\n");
    }
    return text;
}

} // namespace tepui::qpu
