// Reads nir's text form just as it is written. It does not go through the builder, so nothing is folded and a test sees
// only what its passes do. The text is untrusted: the parser links the markers, and leaves every other check to the
// validator.
#include <algorithm>
#include <unordered_map>

#include "compiler/nir/form/text.h"
#include "compiler/nir/form/text_header.h"
#include "compiler/nir/form/validate.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

[[noreturn]] void reject(const char* expected, std::string_view found) {
    fail(ErrorKind::InvalidInput, "expected {}, found '{}'", expected, found);
}

// Splits "a<separator>b" at the first separator; b is `otherwise` if there is none.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator,
                                                  std::string_view otherwise = {}) {
    const size_t position = text.find(separator);
    return position == std::string_view::npos ? std::pair(text, otherwise)
                                              : std::pair(text.substr(0, position), text.substr(position + 1));
}

uint8_t parse_components(std::string_view text) {
    const uint32_t count = parse_word32(text);
    if (count < 1 || count > 4)
        reject("1 to 4 components", text);
    return uint8_t(count);
}

uint8_t parse_bit_size(std::string_view text) {
    if (!position_of("1 8 16 32 64", text))
        reject("a size of 1, 8, 16, 32 or 64", text);
    return uint8_t(parse_word32(text));
}

class Parser {
public:
    Shader run(std::string_view text) {
        try {
            for (const std::string_view line : split(text, '\n')) {
                ++line_;
                parse_line(cut(line, '#').first);
            }
        } catch (const Error& error) {
            throw Error(error.kind(), error.what(), {"", line_});
        }
        if (is_blank_)
            fail(ErrorKind::InvalidInput, "there is no shader: the text has no header and no instructions");
        if (!open_.empty())
            fail_at({"", text_lines_[open_.back().start]}, ErrorKind::InvalidInput, "this {} does not end",
                    shader_[open_.back().start].info().name);
        if (const std::optional<Violation> violation = find_violation(shader_, Strictness::AsRead))
            fail_at({"", text_lines_[violation->index]}, ErrorKind::InvalidInput, "{}", violation->message);
        return std::move(shader_);
    }

private:
    // An if, loop or block that has not ended yet.
    struct Open {
        InstrId start;
        InstrId last_marker;
        InstrId loop;
        bool exited = false;
    };

    void parse_line(std::string_view line) {
        Instr instr;
        std::string_view label;
        if (trim(line).starts_with('%')) {
            const auto [result, rest] = cut(line, '=');
            const auto [name, shape] = cut(trim(result), ':');
            label = trim(name);
            line = rest;
            if (!shape.empty()) {
                instr.bit_size = parse_bit_size(cut(trim(shape), 'x').first);
                instr.components = parse_components(cut(trim(shape), 'x', "1").second);
            }
        }
        const std::vector<std::string_view> words = split_words(line, " \t,");
        is_blank_ = is_blank_ && words.empty();
        if (label.empty() && (words.empty() || parse_header_line(shader_, words)))
            return;
        const std::optional<Op> op = words.empty() ? std::nullopt : find_op(words[0]);
        if (!op || *op == Op::constant || *op == Op::undef)
            reject("an opcode", words.empty() ? "" : words[0]);
        instr.op = *op;

        std::vector<Value> sources;
        for (const std::string_view word : std::span(words).subspan(1)) {
            if (instr.op == Op::leave && word.starts_with('%'))
                instr.imm[0] = look_up(word);
            else if (!parse_attribute(instr, word))
                sources.push_back(parse_source(word));
        }
        if (instr.has(trait::control) || instr.op == Op::phi)
            link_structure(instr);
        const InstrId index = append(instr, sources);
        if (!label.empty() && !labels_.emplace(label, index).second)
            reject("a new name", label);
    }

    bool parse_attribute(Instr& instr, std::string_view word) {
        const auto [key, value] = cut(word, '=');
        if (const std::optional<uint32_t> bit = position_of(flag_words, word); bit && word != "unreached") {
            instr.flags |= 1U << *bit;
        } else if (const std::optional<uint32_t> hint = position_of(hint_words, word);
                   hint && (instr.op == Op::if_ || instr.op == Op::loop)) {
            instr.imm[1] = *hint;
        } else if (key.size() == word.size()) {
            return false;
        } else if (key == "name") {
            instr.name = shader_.add_name(unescape_name(value));
        } else if (key == "line") {
            instr.line = SourceLine(parse_word32(cut(value, ':').first), parse_word32(cut(value, ':').second));
        } else {
            parse_immediate(instr, key, value);
        }
        return true;
    }

    static void parse_immediate(Instr& instr, std::string_view key, std::string_view value) {
        for (unsigned i = 0; i < 3; ++i) {
            if (instr.info().immediate_names[i] == nullptr || key != instr.info().immediate_names[i])
                continue;
            const std::string_view words = immediate_words(key);
            if (key == "reduction") {
                const std::optional<Op> op = find_op(value);
                if (!op || !info(*op).has(trait::reduction))
                    reject("an opcode that can reduce", value);
                instr.imm[i] = uint32_t(*op);
            } else if (words.empty()) {
                instr.imm[i] = parse_word32(value);
            } else if (const std::optional<uint32_t> position = position_of(words, value)) {
                instr.imm[i] = *position;
            } else {
                reject(("one of: " + std::string(words)).c_str(), value);
            }
            return;
        }
        reject("one of this opcode's keys", key);
    }

    InstrId look_up(std::string_view label) const {
        const auto found = labels_.find(std::string(label));
        if (found == labels_.end())
            reject("a name that is defined above", label);
        return found->second;
    }

    Value parse_source(std::string_view word) {
        if (word == "_")
            return {};
        if (!word.starts_with('%'))
            return parse_literal(cut(word, '*').first).splat(parse_components(cut(word, '*', "1").second));
        const auto [label, swizzle] = cut(word, '.');
        const InstrId index = look_up(label);
        if (shader_[index].components == 0 || swizzle.size() > 4 ||
            swizzle.find_first_not_of("xyzw") != std::string_view::npos)
            reject("a value, with up to four of xyzw", word);
        Value value = shader_.result(index);
        for (size_t i = 0; i < swizzle.size(); ++i) {
            const auto component = unsigned(std::string_view("xyzw").find(swizzle[i]));
            value = i == 0 ? Value(index, 4).channel(component) : value.append(component);
        }
        return value;
    }

    Value parse_literal(std::string_view word) {
        const auto [text, size] = cut(word, ':', "32");
        Instr instr;
        instr.op = text == "undef" ? Op::undef : Op::constant;
        instr.components = 1;
        instr.bit_size = parse_bit_size(size);
        uint64_t bits = 0;
        if (const std::optional<uint32_t> truth = position_of("false true", text)) {
            instr.bit_size = 1;
            bits = *truth;
        } else if (const std::optional<int64_t> integer = parse_integer(text)) {
            bits = uint64_t(*integer) & low_mask(instr.bit_size);
        } else if (const std::optional<double> real = parse_float(text); real && instr.bit_size == 32) {
            bits = as_bits(float(*real));
        } else if (instr.op != Op::undef) {
            reject("a value, a constant or a flag", word);
        }
        instr.imm[0] = uint32_t(bits);
        instr.imm[1] = uint32_t(bits >> 32);
        InstrId& index =
            literals_[fmt::format("{} {} {} {}", instr.info().name, instr.bit_size, instr.imm[0], instr.imm[1])];
        if (index == 0)
            index = append(instr, {});
        return Value(index);
    }

    // Fills in what the text leaves implicit: partners, and whether a region falls through.
    void link_structure(Instr& instr) {
        const InstrId index = shader_.end_id();
        const InstrId loop = open_.empty() ? no_instr : open_.back().loop;
        if (instr.op == Op::phi) {
            instr.imm[0] = shader_[index - 1].op == Op::phi ? shader_[index - 1].partner() : index - 1;
        } else if (instr.op == Op::if_ || instr.op == Op::loop || instr.op == Op::block) {
            open_.push_back({index, index, instr.op == Op::loop ? index : loop});
        } else if (instr.op == Op::break_ || instr.op == Op::leave) {
            instr.imm[0] = instr.op == Op::break_ ? loop : instr.partner();
            const auto target = std::lower_bound(open_.begin(), open_.end(), instr.partner(),
                                                 [](const Open& open, InstrId start) { return open.start < start; });
            if (target == open_.end() || target->start != instr.partner())
                fail(ErrorKind::InvalidInput, "this {} is outside what it leaves", instr.info().name);
            target->exited = true;
            reachable_ = false;
        } else {
            close_region(instr);
        }
    }

    void close_region(Instr& instr) {
        // The text may leave out an empty `else`, but the code always has one.
        if (instr.op == Op::endif && !open_.empty() && shader_[open_.back().last_marker].op == Op::if_) {
            Instr implied;
            implied.op = Op::else_;
            close_region(implied);
            append(implied, {});
        }
        const Op opener = instr.op == Op::else_     ? Op::if_
                          : instr.op == Op::endif   ? Op::else_
                          : instr.op == Op::endloop ? Op::loop
                                                    : Op::block;
        if (open_.empty() || shader_[open_.back().last_marker].op != opener)
            fail(ErrorKind::InvalidInput, "this {} does not match what is open", instr.info().name);
        Open& open = open_.back();
        shader_.instrs[open.last_marker].imm[0] = shader_.size();
        open.last_marker = shader_.end_id();
        instr.imm[0] = open.start;
        instr.flags |= reachable_ ? 0 : flag::unreached;
        open.exited = open.exited || (reachable_ && instr.op != Op::endloop);
        reachable_ = open.exited || instr.op == Op::else_;
        if (instr.op != Op::else_)
            open_.pop_back();
    }

    InstrId append(Instr instr, std::vector<Value> sources) {
        if (instr.has(trait::texture) && sources.size() == tex_source::min_lod)
            sources.emplace_back();
        if (shader_.size() >= max_instructions || sources.size() >= max_instructions)
            fail(ErrorKind::Limit, "the shader passes the limit of {} instructions", max_instructions);
        instr.first_source = uint32_t(shader_.source_pool.size());
        instr.source_count = uint32_t(sources.size());
        shader_.source_pool.insert(shader_.source_pool.end(), sources.begin(), sources.end());
        shader_.instrs.push_back(instr);
        shader_.ops.add(instr.op);
        text_lines_.push_back(line_);
        return shader_.end_id() - 1;
    }

    Shader shader_;
    uint32_t line_ = 0;
    bool reachable_ = true;
    bool is_blank_ = true;
    std::vector<uint32_t> text_lines_{0};
    std::vector<Open> open_;
    std::unordered_map<std::string, InstrId> labels_;
    std::unordered_map<std::string, InstrId> literals_;
};

} // namespace

Shader parse(std::string_view text) {
    return Parser().run(normalize_text(text));
}

} // namespace tepui::nir
