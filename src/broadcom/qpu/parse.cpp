// The assembler. One pass parses the lines and notes the labels, and a second resolves branches and encodes. It also
// accepts Mesa's listings as they are printed, so that Mesa's code can be run on the simulator.
#include <algorithm>
#include <cctype>
#include <map>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/effects.h"
#include "broadcom/qpu/syntax.h"
#include "broadcom/qpu/tables.h"
#include "broadcom/qpu/text.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::qpu {
namespace {

std::string_view name_of(std::string_view name) {
    return name;
}
template <typename Row>
auto name_of(const Row& entry) -> decltype(std::string_view(entry.name)) {
    return entry.name;
}

// The tables of names are indexed by their enums, so the position of a name is its enumerator.
template <typename Table>
std::optional<unsigned> find_name(const Table& table, std::string_view name) {
    for (unsigned i = 0; i < std::size(table); ++i)
        if (name_of(table[i]) == name)
            return i;
    return std::nullopt;
}

// The text before and after the first of `separators`.
std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separators) {
    const size_t at = text.find_first_of(separators);
    if (at == std::string_view::npos)
        return {trim(text), {}};
    return {trim(text.substr(0, at)), trim(text.substr(at + 1))};
}

std::vector<std::string_view> operands_of(std::string_view text) {
    std::vector<std::string_view> operands = text.empty() ? std::vector<std::string_view>{} : split(text, ',');
    std::transform(operands.begin(), operands.end(), operands.begin(), trim);
    return operands;
}

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_label(std::string_view text) {
    const auto in_name = [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c) || c == '_'; };
    return !text.empty() && !is_digit(text[0]) && std::all_of(text.begin(), text.end(), in_name);
}

std::optional<Reg> numbered_register(std::string_view text) {
    const bool is_rf = text.starts_with("rf");
    const std::string_view digits = text.substr(std::min<size_t>(is_rf ? 2 : 1, text.size()));
    if (!text.starts_with('r') || !std::all_of(digits.begin(), digits.end(), is_digit))
        return std::nullopt;
    const std::optional<int64_t> index = parse_integer(digits);
    if (!index || *index >= (is_rf ? rf_count : accumulator_count))
        return std::nullopt;
    return is_rf ? rf(*index) : acc(*index);
}

// Mesa's listings put an index and the word before an instruction, and its uniform in brackets after it.
std::string_view without_annotations(std::string_view line) {
    line = trim(line.substr(0, std::min(line.find_first_of("#("), line.find("//"))));
    for (int column = 0; column < 2; ++column) {
        const auto [word, rest] = cut(line, " \t");
        const bool is_word = word.size() == 16 && std::all_of(word.begin(), word.end(), [](char c) {
                                 return std::isxdigit(static_cast<unsigned char>(c)) != 0;
                             });
        if (!rest.empty() && (is_digit(word[0]) || is_word))
            line = rest;
    }
    return line;
}

class Assembler {
public:
    explicit Assembler(const Device& device) : device_(device) {}

    Assembly run(std::string_view text) {
        for (const std::string_view line : split(text, '\n')) {
            ++line_;
            parse_line(without_annotations(line));
        }
        Assembly assembly;
        for (Statement& statement : statements_) {
            line_ = statement.line;
            if (!statement.label.empty())
                statement.instruction.branch->offset = offset_to(statement.label, assembly.words.size());
            const Encoding encoding = try_encode(device_, statement.instruction);
            if (encoding.problem)
                fail_at({"", line_}, ErrorKind::InvalidInput, "not a {} instruction: {}", device_.name,
                        encoding.problem);
            assembly.words.push_back(encoding.word);
            assembly.lines.push_back(line_);
        }
        return assembly;
    }

private:
    struct Statement {
        Instruction instruction;
        uint32_t line = 0;
        std::string_view label;
    };

    [[noreturn]] void refuse(const char* what, std::string_view text) const {
        fail_at({"", line_}, ErrorKind::InvalidInput, "{} '{}'", what, text.substr(0, 60));
    }

    template <typename Table>
    unsigned require_name(const Table& table, std::string_view name, const char* complaint) const {
        const std::optional<unsigned> index = find_name(table, name);
        if (!index)
            refuse(complaint, name);
        return *index;
    }

    int64_t parse_number(std::string_view text, int64_t lowest, int64_t highest) const {
        const std::optional<int64_t> value = parse_integer(text);
        if (!value || *value < lowest || *value > highest)
            refuse(value ? "number out of range:" : "expected a number, found", text);
        return *value;
    }

    int32_t offset_to(std::string_view label, size_t from) const {
        const auto found = labels_.find(label);
        if (found == labels_.end())
            refuse("undefined label", label);
        return int32_t((found->second - branch_target_index(Branch{}, from)) * instruction_bytes);
    }

    void parse_line(std::string_view line) {
        if (const auto [label, rest] = cut(line, ":"); label.size() < line.size() && is_label(label)) {
            if (numbered_register(label) || label == "lri")
                refuse("a label cannot be named", label);
            if (!labels_.emplace(label, statements_.size()).second)
                refuse("second definition of label", label);
            line = rest;
        }
        if (line.empty())
            return;
        Statement& statement = statements_.emplace_back(Statement{.line = line_});
        const std::string_view mnemonic = cut(line, " \t.").first;
        if (mnemonic == "b" || mnemonic == "bu" || find_name(plain_branches, mnemonic))
            parse_branch(statement, line);
        else
            parse_operations(statement.instruction, line);
    }

    // The clauses are the add operation, the mul operation and the signals. An operation that is left out is a nop.
    void parse_operations(Instruction& instruction, std::string_view line) {
        unsigned next_unit = 0;
        std::string_view ports;
        for (const std::string_view clause : split(line, ';')) {
            const auto [word, operands] = cut(trim(clause), " \t");
            const std::string_view name = cut(word, ".").first;
            if (name == "raddr") {
                ports = clause;
            } else if (const std::optional<unsigned> signal = find_name(signal_infos, name)) {
                parse_signal(instruction, *signal, trim(clause));
            } else if (!word.empty()) {
                const Alu alu = parse_alu(word, operands);
                // A first operation that only the mul ALU has goes there, so the writer need not start with "nop;".
                if (next_unit == 0 && !has_op(device_, Unit::Add, alu.op) && has_op(device_, Unit::Mul, alu.op))
                    next_unit = 1;
                if (next_unit > 1)
                    refuse("no ALU is left for", trim(clause));
                instruction.alu(Unit(next_unit++)) = alu;
            }
        }
        if (!ports.empty())
            parse_ports(instruction, cut(trim(ports), " \t").second);
    }

    // "raddr A, B[, MASK]" fixes the read ports, where a word differs from the one that the encoder would choose.
    void parse_ports(Instruction& instruction, std::string_view text) const {
        const std::vector<std::string_view> numbers = operands_of(text);
        if (numbers.size() != 2 && numbers.size() != 3)
            refuse("raddr takes two or three numbers, found", text);
        PortChoice ports;
        for (unsigned i = 0; i < 2; ++i)
            ports.addresses[i] = parse_number(numbers[i], 0, rf_count - 1);
        ports.through_b = numbers.size() == 3 ? parse_number(numbers[2], 0, 15)
                                              : syntax::implied_through_b(instruction, ports.addresses[0]);
        instruction.ports = ports;
    }

    void parse_signal(Instruction& instruction, unsigned bit, std::string_view clause) const {
        const auto [name, dest] = cut(clause, ". \t");
        const bool needs_dest = device_.signals_have_address && (addressed_signals >> bit & 1);
        if (needs_dest == dest.empty())
            refuse(needs_dest ? "a destination such as .rf3 must follow" : "no operand may follow", name);
        if (instruction.has(1 << bit))
            refuse("repeated signal", name);
        instruction.signals |= 1 << bit;
        if (needs_dest)
            instruction.signal_dest = parse_dest(dest);
    }

    Alu parse_alu(std::string_view word, std::string_view operand_text) const {
        const std::vector<std::string_view> parts = split(word, '.');
        Alu alu{.op = Op(require_name(op_infos, parts[0], "unknown operation"))};
        for (size_t i = 1; i < parts.size(); ++i) {
            if (const std::optional<unsigned> cond = find_name(syntax::conds, parts[i]); cond && i == 1)
                alu.cond = Cond(*cond);
            else if (alu.flags == FlagWrite::None)
                alu.flags = FlagWrite(require_name(flag_write_infos, parts[i], "unknown condition or flag write"));
            else
                refuse("too many suffixes in", word);
        }
        const std::vector<std::string_view> operands = operands_of(operand_text);
        const OpInfo& op = info(alu.op);
        const bool has_dest = op.has_dest || (alu.op == Op::Nop && operands.size() == 1);
        if (operands.size() != size_t(has_dest) + op.source_count)
            fail_at({"", line_}, ErrorKind::InvalidInput, "{} takes {} operands, found {}", op.name,
                    op.has_dest + op.source_count, operands.size());
        if (has_dest) {
            const auto [name, pack] = cut(operands[0], ".");
            alu.dest = parse_dest(name);
            alu.pack = Pack(require_name(syntax::packs, pack, "unknown pack"));
        }
        for (unsigned i = 0; i < op.source_count; ++i)
            alu.sources[i] = parse_source(operands[has_dest + i]);
        return alu;
    }

    Reg parse_dest(std::string_view name) const {
        if (name == "-")
            return {};
        const std::optional<Reg> reg = numbered_register(name);
        return reg ? *reg : magic(Magic(require_name(magic_infos, name, "unknown destination")));
    }

    Source parse_source(std::string_view text) const {
        Source source;
        // A dot starts an unpack, unless it belongs to a number such as 0.5.
        if (const size_t dot = text.rfind('.'); dot != std::string_view::npos && !parse_float(text)) {
            source.unpack = Unpack(require_name(unpack_names, text.substr(dot + 1), "unknown unpack"));
            text = text.substr(0, dot);
        }
        std::optional<Reg> reg = numbered_register(text);
        if (const std::optional<int64_t> integer = parse_integer(text)) {
            reg = *integer >= INT32_MIN && *integer <= UINT32_MAX ? small_immediate(*integer) : std::nullopt;
        } else if (const std::optional<double> real = parse_float(text)) {
            reg = double(float(*real)) == *real ? small_immediate(as_bits(float(*real))) : std::nullopt;
        } else if (!reg) {
            refuse("unknown source", text);
        }
        if (!reg)
            refuse("the small immediates are -16 to 15 and the powers of two from 2^-8 to 2^7, not", text);
        source.reg = *reg;
        return source;
    }

    void parse_branch(Statement& statement, std::string_view line) const {
        Branch& branch = statement.instruction.branch.emplace();
        auto [word, operand_text] = cut(line, " \t");
        // The last letter leaves dead pixels (p) or dead quads (q) out of the condition.
        if (word.ends_with('p') || word.ends_with('q')) {
            branch.lanes = word.ends_with('p') ? BranchLanes::LivePixels : BranchLanes::LiveQuads;
            word.remove_suffix(1);
        }
        const auto [name, cond] = cut(word, ".");
        branch.moves_uniforms = name == "bu";
        branch.cond = BranchCond(require_name(syntax::branch_conds, cond, "unknown branch condition"));
        const std::vector<std::string_view> operands = operands_of(operand_text);
        if (operands.empty() || operands.size() > 1U + branch.moves_uniforms || line.find(';') != line.npos)
            refuse("a branch is 'b TARGET' or 'bu TARGET, UNIFORMS' alone on its line, not", line);
        parse_branch_target(statement, operands[0]);
        if (operands.size() == 1)
            return;
        if (const std::optional<Reg> reg = numbered_register(operands[1]); reg && reg->file == File::Rf) {
            if (branch.target == BranchTarget::Register && branch.rf_index != reg->index)
                refuse("a branch can read only one register, not also", operands[1]);
            branch.uniform_target = BranchTarget::Register;
            branch.rf_index = reg->index;
        } else {
            branch.uniform_target =
                BranchTarget(require_name(syntax::uniform_targets, operands[1], "unknown uniform target"));
        }
    }

    void parse_branch_target(Statement& statement, std::string_view text) const {
        Branch& branch = *statement.instruction.branch;
        if (const std::optional<Reg> reg = numbered_register(text); reg && reg->file == File::Rf) {
            branch.target = BranchTarget::Register;
            branch.rf_index = reg->index;
        } else if (text == "lri") {
            branch.target = BranchTarget::Link;
        } else if (text.starts_with(syntax::absolute_prefix)) {
            branch.target = BranchTarget::Absolute;
            branch.offset = int32_t(parse_number(text.substr(syntax::absolute_prefix.size()), 0, UINT32_MAX));
        } else if (is_label(text)) {
            statement.label = text;
        } else {
            branch.offset = int32_t(parse_number(text, INT32_MIN, INT32_MAX));
        }
    }

    static constexpr std::array<std::string_view, 4> plain_branches = {"bp", "bq", "bup", "buq"};

    const Device& device_;
    uint32_t line_ = 0;
    std::vector<Statement> statements_;
    std::map<std::string_view, int64_t> labels_;
};

} // namespace

Assembly assemble(const Device& device, std::string_view text) {
    return Assembler(device).run(to_lower(normalize_text(text)));
}

} // namespace tepui::qpu
