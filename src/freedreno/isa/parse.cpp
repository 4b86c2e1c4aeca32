// Text to instructions. Each line is tried against the syntax of every form; a mistake is reported where the form that
// got furthest stopped.
#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/forms.h"
#include "util/error.h"
#include "util/half.h"
#include "util/text.h"

namespace tepui::adreno {
namespace {

bool is_label_character(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

class LineParser {
public:
    explicit LineParser(std::string_view line) : line_(line) {}

    std::optional<Instruction> parse() {
        Instruction prefixed;
        for (bool found = true; found;)
            found = std::any_of(prefix_spellings().begin(), prefix_spellings().end(),
                                [&](const Spelling& prefix) { return take_prefix(prefix, prefixed); });
        const size_t start = at_;
        for (unsigned op = 0; op < op_count; ++op) {
            for (const Form& form : forms_of(Op(op))) {
                Instruction instruction = prefixed;
                instruction.op = Op(op);
                at_ = start;
                label_ = {};
                if (take_form(form, instruction))
                    return instruction;
            }
        }
        return std::nullopt;
    }

    size_t furthest() const { return furthest_; }
    std::string_view label() const { return label_; }

private:
    void skip_blanks() {
        at_ = std::min(line_.find_first_not_of(" \t", at_), line_.size());
        furthest_ = std::max(furthest_, at_);
    }

    // Blanks are free between any two pieces, and around each character of punctuation.
    bool take(std::string_view text) {
        const size_t start = at_;
        for (size_t i = 0; i < text.size(); ++i) {
            if (i == 0 || !is_label_character(text[i]) || !is_label_character(text[i - 1]))
                skip_blanks();
            if (text[i] == ' ')
                continue;
            if (at_ == line_.size() || line_[at_] != text[i]) {
                at_ = start;
                return false;
            }
            ++at_;
        }
        return true;
    }

    std::string_view take_while(bool (*accepts)(char)) {
        skip_blanks();
        const size_t start = at_;
        while (at_ < line_.size() && accepts(line_[at_]))
            ++at_;
        return line_.substr(start, at_ - start);
    }

    bool take_integer(int32_t& value) {
        const bool negative = take("-");
        const bool hex = take("0x");
        const std::string digits(hex ? take_while([](char c) { return std::isxdigit(uint8_t(c)) != 0; })
                                     : take_while([](char c) { return c >= '0' && c <= '9'; }));
        const std::optional<int64_t> number = parse_integer((hex ? "0x" : "") + digits);
        if (!number || *number > (negative ? int64_t{1} << 31 : int64_t{UINT32_MAX}))
            return false;
        value = int32_t(negative ? -*number : *number);
        return true;
    }

    bool take_displacement(int32_t& value) {
        skip_blanks();
        value = 0;
        return take("+") || line_.substr(at_).starts_with('-') ? take_integer(value) : true;
    }

    // ".s" is not the start of ".s2en".
    bool splits_suffix(std::string_view taken) const {
        return taken.starts_with('.') && at_ < line_.size() && is_label_character(line_[at_]);
    }

    // The index of the longest word that comes next.
    std::optional<int32_t> take_word(std::string_view words) {
        const size_t start = at_;
        size_t end = at_;
        std::optional<int32_t> best;
        const std::vector<std::string_view> choices = split(words, '|');
        for (size_t index = 0; index < choices.size(); ++index) {
            at_ = start;
            if (take(choices[index]) && !splits_suffix(choices[index]) && (!best || at_ > end)) {
                best = int32_t(index);
                end = at_;
            }
        }
        at_ = end;
        return best;
    }

    bool take_prefix(const Spelling& prefix, Instruction& instruction) {
        const int32_t value = take_word(prefix.words).value_or(0);
        if (value != 0)
            prefix.set(instruction, value);
        return value != 0;
    }

    bool take_member(const Spelling& spelling, Instruction& instruction) {
        int32_t value = 0;
        skip_blanks();
        if (spelling.kind == Spelling::Words) {
            value = take_word(spelling.words).value_or(-1);
            if (value < 0)
                return false;
        } else if (spelling.kind == Spelling::Label && at_ < line_.size() && line_[at_] > '9') {
            label_ = take_while(is_label_character);
            return !label_.empty();
        } else if (!(spelling.kind == Spelling::Displacement ? take_displacement(value) : take_integer(value))) {
            return false;
        }
        spelling.set(instruction, value);
        return spelling.get(instruction) == value;
    }

    // "3.y" or "<a0.x + 13>", after the letter of a file.
    bool take_numbered(Operand& operand, Operand::Kind direct, Operand::Kind relative) {
        if (take("<a0.x")) {
            operand.kind = relative;
            return take_displacement(operand.value) && take(">");
        }
        int32_t vector = 0;
        if (!take_integer(vector) || vector < 0 || vector >= const_words)
            return false;
        const std::optional<int32_t> component = take_word(".x|.y|.z|.w");
        operand.kind = direct;
        operand.value = 4 * vector + component.value_or(0);
        return component.has_value();
    }

    // What stands between parentheses: a float or its bits for a move, otherwise an entry of the table or a half
    // integer.
    bool take_bracketed(Operand& operand, Codec codec) {
        operand.kind = Operand::Immediate;
        skip_blanks();
        if (codec == Codec::MoveSource && line_.substr(at_).starts_with("0x"))
            return take_integer(operand.value) && take(")");
        if (codec == Codec::MoveSource) {
            const std::optional<double> number = parse_float(trim(take_while([](char c) { return c != ')'; })));
            const auto value = float(number.value_or(0));
            operand.value = int32_t(operand.half ? float_to_half(value) : as_bits(value));
            return number && take(")");
        }
        for (size_t index = 0; index < std::size(float_table_names); ++index) {
            if (take(std::string(float_table_names[index]) + ")")) {
                operand.kind = Operand::TableFloat;
                operand.value = int32_t(index);
                return true;
            }
        }
        return take_integer(operand.value) && take(")");
    }

    bool take_operand(Operand& operand, Codec codec) {
        const int32_t modifiers = take_word("|(neg)|(abs)|(absneg)").value_or(0);
        operand.negate = (modifiers & 1) != 0 || (codec == Codec::Predicate && take("!"));
        operand.absolute = (modifiers & 2) != 0;
        operand.advance = take("(r)");
        if (const std::optional<int32_t> special = take_word("a0.x|a1.x|p0.x|p0.y|p0.z|p0.w")) {
            operand.kind = Operand::Register;
            operand.value = *special < 2 ? a0 + *special : p0 + *special - 2;
            return true;
        }
        operand.half = take("h");
        if (take("r"))
            return take_numbered(operand, Operand::Register, Operand::RelativeRegister);
        if (take("c"))
            return take_numbered(operand, Operand::Const, Operand::RelativeConst);
        if (take("("))
            return take_bracketed(operand, codec);
        operand.kind = Operand::Immediate;
        return take_integer(operand.value);
    }

    bool take_token(const Token& token, Instruction& instruction) {
        switch (token.kind) {
        case Token::Literal: return take(token.text);
        case Token::Name: return take(info(instruction.op).name);
        case Token::Space: return take(info(instruction.op).space);
        case Token::Operand: return take_operand(instruction.*operand_members[token.index], token.codec);
        default: return take_member(member_spellings()[token.index], instruction);
        }
    }

    bool take_form(const Form& form, Instruction& instruction) {
        form.imply(instruction);
        for (const Token& token : form.syntax)
            if (!take_token(token, instruction))
                return false;
        skip_blanks();
        return at_ == line_.size() && form.fits(instruction);
    }

    std::string_view line_;
    std::string_view label_;
    size_t at_ = 0;
    size_t furthest_ = 0;
};

// What the word for `written` means. It must be what was written, but for the width of plain integers.
Instruction as_encoded(Instruction written, uint32_t line) {
    std::optional<Instruction> decoded;
    try {
        // Immediates take the width of the register beside them.
        const bool half = written.category() <= 4 && (written.a.half || written.b.half || written.c.half);
        for (Operand* source : {&written.a, &written.b, &written.c})
            source->half = source->half || (half && source->kind == Operand::Immediate);
        if (written.op == Op::Mov && written.a.kind == Operand::Immediate)
            written.a.half = is_half(written.source_type);
        if (info(written.op).is_alias && written.a.kind == Operand::Immediate)
            written.a.half = is_half(written.type);
        decoded = decode_as(encode(written), written.op, form_of(written));
    } catch (const Error& error) {
        fail_at({"", line}, ErrorKind::InvalidInput, "{}", error.what());
    }
    if (!decoded || *decoded != written)
        fail_at({"", line}, ErrorKind::InvalidInput, "{} cannot have this mix of flags, modifiers and register widths",
                info(written.op).name);
    return *decoded;
}

} // namespace

std::vector<Instruction> assemble(std::string_view text, std::vector<uint32_t>* lines) {
    struct LabelUse {
        size_t instruction;
        std::string_view name;
        uint32_t line;
    };
    const std::string source = to_lower(normalize_text(text));
    std::vector<Instruction> program;
    std::unordered_map<std::string_view, size_t> labels;
    std::vector<LabelUse> uses;
    uint32_t number = 0;
    for (const std::string_view whole : split(source, '\n')) {
        ++number;
        std::string_view line = trim(whole.substr(0, std::min(whole.find(';'), whole.find("//"))));
        if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
            const std::string_view name = trim(line.substr(0, colon));
            if (name.empty() || name[0] <= '9' || !std::all_of(name.begin(), name.end(), is_label_character))
                fail_at({"", number}, ErrorKind::InvalidInput, "a label is a letter and then letters, digits and _");
            if (!labels.emplace(name, program.size()).second)
                fail_at({"", number}, ErrorKind::InvalidInput, "label {} is defined twice", name);
            line = trim(line.substr(colon + 1));
        }
        if (line.empty())
            continue;
        LineParser parser(line);
        const std::optional<Instruction> instruction = parser.parse();
        if (!instruction)
            fail_at({"", number, uint32_t(line.data() - whole.data() + parser.furthest() + 1)}, ErrorKind::InvalidInput,
                    "not an Adreno instruction: {:.80}", line);
        if (!parser.label().empty())
            uses.push_back({program.size(), parser.label(), number});
        program.push_back(as_encoded(*instruction, number));
        if (lines != nullptr)
            lines->push_back(number);
    }
    for (const LabelUse& use : uses) {
        const auto label = labels.find(use.name);
        if (label == labels.end())
            fail_at({"", use.line}, ErrorKind::InvalidInput, "label {} is not defined", use.name);
        program[use.instruction].target = int32_t(label->second - use.instruction);
    }
    return program;
}

} // namespace tepui::adreno
