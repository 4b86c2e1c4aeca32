// Reads mir's text form, so that a test can state a program in a few lines. Values are named freely and numbered in the
// order in which they first appear. Groups, variables and registers are printed but not read.
#include <algorithm>
#include <map>

#include "compiler/mir/form/builder.h"
#include "compiler/mir/form/text.h"
#include "compiler/mir/form/text_names.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::mir {
namespace {

class MirParser {
public:
    MirParser(Program& program, std::span<const char* const> opcodes)
        : program_(program), builder_(program), opcodes_(opcodes) {}

    void run(std::string_view text) {
        const std::string clean = normalize_text(text);
        for (const std::string_view line : split(clean, '\n')) {
            ++line_;
            const std::vector<std::string_view> words = split_words(line.substr(0, line.find(';')));
            if (words.empty())
                continue;
            if (words[0] == "block" || words[0] == "mask")
                parse_block(words);
            else
                parse_instr(words);
        }
        if (last_target_ >= program_.blocks.size())
            reject("an edge leads to a block that does not exist", "");
        builder_.finish();
    }

private:
    [[noreturn]] void reject(const char* problem, std::string_view word) const {
        fail_at({"", line_}, ErrorKind::InvalidInput, "{}{}{}", problem, word.empty() ? "" : ": ", word);
    }

    uint64_t number(std::string_view word, uint64_t limit) const {
        const std::optional<int64_t> value = parse_integer(word);
        if (!value || uint64_t(*value) > limit)
            reject("expected a number in range", word);
        return uint64_t(*value);
    }

    // The part after "key=", if the word is one.
    static std::optional<std::string_view> setting(std::string_view word, std::string_view key) {
        if (word.size() > key.size() && word.starts_with(key) && word[key.size()] == '=')
            return word.substr(key.size() + 1);
        return std::nullopt;
    }

    uint8_t flag(std::string_view word, std::span<const FlagName> names) const {
        for (const FlagName& name : names)
            if (word == name.name)
                return name.flag;
        reject("unknown attribute", word);
    }

    void parse_block(const std::vector<std::string_view>& words) {
        if (words.size() < 2 || number(words[1], none) != blocks_++)
            reject("blocks are numbered in order, from 0", "");
        if (blocks_ > 1)
            builder_.begin_block(words[0] == "block");
        for (size_t i = 2; i < words.size(); ++i) {
            const unsigned edges = setting(words[i], edge_names[0]) ? 0 : 1;
            const std::vector<std::string_view> targets =
                split(setting(words[i], edge_names[edges]).value_or(",,"), ',');
            if (targets.size() > 2 || program_.blocks.back().succs[edges][0] != none)
                reject("expected logical=NEXT[,TAKEN] or linear=NEXT[,TAKEN], once each", words[i]);
            for (size_t t = 0; t < targets.size(); ++t) {
                const auto target = BlockId(number(targets[t], none - 1));
                last_target_ = std::max(last_target_, target);
                builder_.add_edge(builder_.block(), target, Edges(edges), t == 1);
            }
        }
    }

    Operand parse_values(std::string_view list, std::string_view class_name) {
        ClassId type = 0;
        while (type < program_.target->classes.size() && class_name != program_.target->classes[type].name)
            ++type;
        if (type == program_.target->classes.size())
            reject("unknown class", class_name);
        std::vector<Operand> parts;
        for (const std::string_view name : split(list, ',')) {
            if ((name != "_" && !name.starts_with('%')) || parts.size() == UINT8_MAX)
                reject("expected up to 255 values, each %name or _", list);
            const auto [known, is_new] = values_.try_emplace(std::string(name));
            if (is_new && name != "_")
                known->second = builder_.value(type);
            parts.push_back(name == "_" ? Operand::undefined(type) : known->second);
            if (parts.back().type != type)
                reject("a value changes its class", name);
        }
        return builder_.collect(parts);
    }

    Operand parse_operand(std::string_view word) {
        const std::vector<std::string_view> parts = split(word, ':');
        const bool immediate = word.starts_with('#');
        Operand operand = immediate ? Operand::immediate(uint32_t(number(parts[0].substr(1), none)))
                                    : parse_values(parts[0], parts.size() > 1 ? parts[1] : "none");
        for (size_t i = immediate ? 1 : 2; i < parts.size(); ++i) {
            if (const auto reg = setting(parts[i], "fixed"))
                operand = operand.fixed(Register(number(*reg, max_registers)));
            else if (const auto tie = setting(parts[i], "tied"))
                operand = operand.tied(uint8_t(number(*tie, 63)));
            else if (const auto source = setting(parts[i], "prefers"))
                operand = operand.prefers(uint8_t(number(*source, 63)));
            else if (const auto bits = setting(parts[i], "bits"))
                operand.payload = uint32_t(number(*bits, none));
            else
                operand.flags |= flag(parts[i], operand_flag_names);
        }
        return operand;
    }

    uint16_t parse_opcode(std::string_view name) const {
        for (const pseudo::Opcode opcode : {pseudo::Entry, pseudo::Phi, pseudo::Copy})
            if (name == pseudo_names[opcode - pseudo::First])
                return opcode;
        for (size_t i = 0; i < opcodes_.size(); ++i)
            if (name == opcodes_[i])
                return uint16_t(i);
        if (!name.starts_with("op"))
            reject("unknown opcode", name);
        return uint16_t(number(name.substr(2), pseudo::First - 1));
    }

    void parse_instr(const std::vector<std::string_view>& words) {
        const auto equals = size_t(std::find(words.begin(), words.end(), "=") - words.begin());
        const size_t name = equals == words.size() ? 0 : equals + 1;
        if (name == words.size() || blocks_ == 0)
            reject("expected a block, then [DEF... =] OPCODE SOURCE...", "");
        std::vector<Operand> defs;
        std::vector<Operand> srcs;
        for (size_t i = 0; i < words.size(); ++i)
            if (i + 1 < name || i > name)
                (i < name ? defs : srcs).push_back(parse_operand(words[i]));
        const std::vector<std::string_view> parts = split(words[name], ':');
        const uint16_t opcode = parse_opcode(parts[0]);
        if (opcode == pseudo::Entry) {
            for (const Operand& def : defs)
                builder_.add_input(def);
            return;
        }
        builder_.set_location(line_);
        Instr& instr = builder_.emit(opcode, defs, srcs);
        for (size_t i = 1; i < parts.size(); ++i) {
            if (const auto bits = setting(parts[i], "bits"))
                instr.payload = number(*bits, UINT64_MAX);
            else
                instr.flags |= flag(parts[i], instr_flag_names);
        }
    }

    Program& program_;
    Builder builder_;
    std::span<const char* const> opcodes_;
    std::map<std::string, Operand> values_;
    uint32_t line_ = 0;
    uint32_t blocks_ = 0;
    BlockId last_target_{0};
};

} // namespace

Program parse(std::string_view text, const Target& target, std::span<const char* const> opcodes) {
    Program program(target);
    MirParser(program, opcodes).run(text);
    return program;
}

} // namespace tepui::mir
