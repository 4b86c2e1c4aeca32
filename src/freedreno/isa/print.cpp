// Instructions to text, by walking each form's syntax.
#include "freedreno/isa/assembly.h"
#include "freedreno/isa/forms.h"
#include "util/text.h"

namespace tepui::adreno {
namespace {

void print_immediate(std::string& out, const Operand& operand, Codec codec) {
    if (codec == Codec::General && operand.half)
        append_format(out, "h({})", operand.value);
    else if (codec == Codec::MoveSource && uint32_t(operand.value) > 0xffff)
        append_format(out, "0x{:08x}", uint32_t(operand.value));
    else
        append_format(out, "{}", operand.value);
}

void print_operand(std::string& out, const Operand& operand, Codec codec) {
    if (operand.negate && codec == Codec::Predicate)
        out += '!';
    else if (operand.negate || operand.absolute)
        append_format(out, "({}{})", operand.absolute ? "abs" : "", operand.negate ? "neg" : "");
    if (operand.advance)
        out += "(r)";
    const char* half = operand.half ? "h" : "";
    switch (operand.kind) {
    case Operand::Register: out += register_name(operand.value, operand.half); break;
    case Operand::Const: append_format(out, "{}c{}.{:c}", half, operand.value / 4, "xyzw"[operand.value & 3]); break;
    case Operand::Immediate: print_immediate(out, operand, codec); break;
    case Operand::TableFloat: append_format(out, "{}({})", half, float_table_names[operand.value]); break;
    default: append_format(out, "{}{:c}<a0.x + {}>", half, operand.is_const() ? 'c' : 'r', operand.value); break;
    }
}

void print_member(std::string& out, const Spelling& spelling, int32_t value, std::optional<size_t> position) {
    if (spelling.kind == Spelling::Words)
        out += split(spelling.words, '|').at(value);
    else if (spelling.kind == Spelling::Label && position)
        append_format(out, "l{}", *position + value);
    else if (spelling.kind != Spelling::Displacement)
        append_format(out, "{}", value);
    else if (value != 0)
        append_format(out, "{:+}", value);
}

} // namespace

std::string register_name(int32_t number, bool half) {
    const char component = "xyzw"[number & 3];
    if (number == a0 || number == a1)
        return fmt::format("a{}.x", number - a0);
    if (number / 4 == p0 / 4)
        return fmt::format("p0.{:c}", component);
    return fmt::format("{}r{}.{:c}", half ? "h" : "", number / 4, component);
}

std::string to_text(const Instruction& instruction, std::optional<size_t> position) {
    std::string out;
    for (const Spelling& prefix : prefix_spellings())
        if (prefix.get(instruction) != 0)
            print_member(out, prefix, prefix.get(instruction), position);
    for (const Token& token : form_of(instruction).syntax) {
        switch (token.kind) {
        case Token::Literal: out += token.text; break;
        case Token::Name: out += info(instruction.op).name; break;
        case Token::Space: out += info(instruction.op).space; break;
        case Token::Operand: print_operand(out, instruction.*operand_members[token.index], token.codec); break;
        case Token::Member:
            const Spelling& spelling = member_spellings()[token.index];
            print_member(out, spelling, spelling.get(instruction), position);
        }
    }
    return out;
}

std::string disassemble(std::span<const Instruction> program) {
    const auto has_label = [&](size_t index) {
        return info(program[index].op).is_branch && index + program[index].target < program.size();
    };
    std::vector<bool> is_target(program.size());
    for (size_t index = 0; index < program.size(); ++index)
        if (has_label(index))
            is_target[index + program[index].target] = true;
    std::string out;
    for (size_t index = 0; index < program.size(); ++index) {
        if (is_target[index])
            append_format(out, "l{}:\n", index);
        out += "    " + to_text(program[index], has_label(index) ? std::optional(index) : std::nullopt) + "\n";
    }
    return out;
}

} // namespace tepui::adreno
