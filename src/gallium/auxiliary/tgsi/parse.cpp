// Reads TGSI text a line at a time. Words may be in either case. It also makes the checks of Mesa's tgsi_sanity.c, so
// the interpreter can trust that each register it meets is declared and of the right kind.
#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "gallium/auxiliary/tgsi/text.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::tgsi {
namespace {

constexpr uint32_t max_address_registers = 4;

// One line, in upper case.
class LineReader {
public:
    LineReader(std::string_view text, uint32_t number) : text_(text), number_(number) {
        for (char& c : text_)
            c = char(std::toupper(static_cast<unsigned char>(c)));
    }

    uint32_t number() const { return number_; }
    char peek() {
        while (at_ < text_.size() && (text_[at_] == ' ' || text_[at_] == '\t'))
            ++at_;
        return at_ < text_.size() ? text_[at_] : '\n';
    }
    bool accept(std::string_view token) {
        peek();
        const bool found = std::string_view(text_).substr(at_).starts_with(token);
        at_ += found ? token.size() : 0;
        return found;
    }
    void expect(const char* token) {
        if (!accept(token))
            require(false, fmt::format("expected '{}'", token));
    }
    void expect_end() { require(peek() == '\n', "expected the end of the line"); }
    // Letters, digits, underscores and any of `more`.
    std::string_view word(std::string_view more = {}) {
        peek();
        const size_t start = at_;
        while (at_ < text_.size() && (std::isalnum(static_cast<unsigned char>(text_[at_])) || text_[at_] == '_' ||
                                      more.find(text_[at_]) != std::string_view::npos))
            ++at_;
        require(at_ > start, "expected a word or a number");
        return std::string_view(text_).substr(start, at_ - start);
    }
    int32_t index() {
        const int64_t value = parse_integer(word()).value_or(-1);
        require(value >= 0 && value <= max_register_index, "expected a number from 0 to 32767");
        return int32_t(value);
    }
    void require(bool holds, std::string_view complaint) const {
        if (!holds)
            fail_at({"", number_, uint32_t(at_ + 1)}, ErrorKind::InvalidInput, "{}", complaint);
    }

private:
    std::string text_;
    uint32_t number_;
    size_t at_ = 0;
};

template <typename Name>
std::optional<unsigned> find_word(std::string_view word, unsigned count, Name name_of) {
    for (unsigned i = 0; i < count; ++i)
        if (word == name_of(i))
            return i;
    return std::nullopt;
}

std::optional<unsigned> find_target(std::string_view word) {
    return find_word(word, target_count, [](unsigned i) { return info(Target(i)).name; });
}

File read_file_word(LineReader& line) {
    const unsigned file = find_word(line.word(), file_count, [](unsigned i) { return file_words[i]; }).value_or(0);
    line.require(file != 0, "unknown register file");
    return File(file);
}

std::vector<uint8_t> read_channel_letters(LineReader& line) {
    std::vector<uint8_t> channels;
    for (const char letter : line.word()) {
        channels.push_back(uint8_t(std::string_view("XYZW").find(letter)));
        line.require(channels.back() < 4, "channels are x, y, z and w");
    }
    return channels;
}

uint8_t read_write_mask(LineReader& line) {
    if (!line.accept("."))
        return all_channels;
    uint8_t mask = 0;
    for (const uint8_t channel : read_channel_letters(line)) {
        line.require(mask >> channel == 0, "a mask names its channels in order");
        mask |= 1U << channel;
    }
    return mask;
}

// After the opening bracket.
Index read_register_index(LineReader& line) {
    Index index;
    if (line.accept("ADDR")) {
        line.expect("[");
        const uint32_t address = line.index();
        line.require(address < max_address_registers, "there are 4 address registers");
        index.address = int8_t(address);
        for (const char* token : {"]", ".", "X"})
            line.expect(token);
        index.base = line.accept("+") ? line.index() : line.accept("-") ? -line.index() : 0;
    } else {
        index.base = line.index();
    }
    line.expect("]");
    return index;
}

class TextParser {
public:
    Program run(std::string_view text) {
        const std::string clean = normalize_text(text);
        uint32_t number = 0;
        bool has_header = false;
        for (const std::string_view content : split(clean, '\n')) {
            LineReader line(content, ++number);
            if (line.peek() == '\n')
                continue;
            if (std::exchange(has_header, true))
                read_statement(line);
            else
                read_header(line);
            line.expect_end();
        }
        if (program_.instructions.empty() || program_.instructions.back().opcode != Opcode::END)
            fail_at({"", number}, ErrorKind::InvalidInput, "the shader does not finish with END");
        match_flow(program_.instructions);
        return std::move(program_);
    }

private:
    void read_header(LineReader& line) {
        const auto stage = find_word(line.word(), stage_count, [](unsigned i) { return stage_words[i]; });
        line.require(stage.has_value(), "expected VERT, TESS_CTRL, TESS_EVAL, GEOM, FRAG or COMP");
        program_.stage = Stage(stage.value_or(0));
    }

    void read_statement(LineReader& line) {
        std::string_view word = line.word();
        const bool in_code = !program_.instructions.empty();
        line.require(!in_code || program_.instructions.back().opcode != Opcode::END, "nothing may follow END");
        line.require(!in_code || (word != "DCL" && word != "IMM"), "declarations come before instructions");
        if (word == "DCL") {
            read_declaration(line);
        } else if (word == "IMM") {
            read_immediate(line);
        } else if (word == "PROPERTY") {
            const std::string name(line.word());
            program_.properties.push_back({name, std::string(line.word())});
        } else {
            read_instruction(line, line.accept(":") ? line.word() : word);
        }
    }

    void read_declaration(LineReader& line) {
        Declaration entry{read_file_word(line)};
        line.expect("[");
        const bool per_vertex = line.accept("]");
        if (per_vertex)
            line.expect("[");
        entry.first = line.index();
        if (entry.file == File::Constant && line.accept("][")) {
            entry.dimension = std::exchange(entry.first, line.index());
            line.require(entry.dimension < max_constant_buffers, "there are 64 constant buffers");
        }
        entry.last = line.accept("..") ? line.index() : entry.first;
        line.require(entry.first <= entry.last, "the range is empty");
        line.expect("]");
        entry.mask = read_write_mask(line);
        while (line.accept(",")) {
            if (line.accept("ARRAY(")) {
                entry.array = line.index();
                line.expect(")");
            } else if (line.accept("STREAM(")) {
                entry.words.push_back(fmt::format("STREAM({})", line.word(", ")));
                line.expect(")");
            } else {
                entry.words.emplace_back(line.word("[]"));
            }
        }
        line.require(per_vertex == program_.is_per_vertex(entry), "wrong number of indices");
        if (per_vertex) {
            std::vector<bool>& marks = per_vertex_[entry.file == File::Output];
            marks.resize(std::max<size_t>(marks.size(), entry.last + 1));
            std::fill(marks.begin() + entry.first, marks.begin() + entry.last + 1, true);
        }
        std::vector<bool>& declared = declared_[unsigned(entry.file) + entry.dimension * file_count];
        declared.resize(std::max<size_t>(declared.size(), entry.last + 1));
        // Parts of one register may be declared apart.
        line.require(entry.mask != all_channels ||
                         std::count(declared.begin() + entry.first, declared.begin() + entry.last + 1, true) == 0,
                     "this register is declared twice");
        std::fill(declared.begin() + entry.first, declared.begin() + entry.last + 1, true);
        program_.declarations.push_back(std::move(entry));
    }

    void read_immediate(LineReader& line) {
        if (line.accept("["))
            line.require(read_register_index(line) == Index{int32_t(program_.immediates.size())},
                         "immediates are numbered in order");
        const std::string_view type = line.word();
        line.require(type == "UINT32" || type == "INT32" || type == "FLT32", "expected UINT32, INT32 or FLT32");
        Immediate words{};
        for (unsigned i = 0; i < 4; ++i) {
            line.expect(i == 0 ? "{" : ",");
            const std::string text = to_lower(line.word("+-."));
            if (type == "FLT32" && !text.starts_with("0x")) {
                const std::optional<double> value = parse_float(text);
                line.require(value.has_value(), "expected a float");
                words[i] = as_bits(float(value.value_or(0)));
            } else {
                const int64_t value = parse_integer(text).value_or(INT64_MAX);
                line.require(value >= INT32_MIN && value <= UINT32_MAX, "expected a 32-bit integer");
                words[i] = uint32_t(value);
            }
        }
        line.expect("}");
        program_.immediates.push_back(words);
        declared_[unsigned(File::Immediate)].push_back(true);
    }

    bool is_declared(File file, int32_t index, uint32_t dimension = 0) const {
        return dimension < max_constant_buffers &&
               size_t(index) < declared_[unsigned(file) + dimension * file_count].size() &&
               declared_[unsigned(file) + dimension * file_count][index];
    }

    bool is_per_vertex(const Register& reg) const {
        if (reg.file != File::Input && reg.file != File::Output)
            return false;
        const std::vector<bool>& marks = per_vertex_[reg.file == File::Output];
        // The constant part of a computed index need not name a register.
        if (!is_declared(reg.file, reg.index.base))
            return reg.has_dimension && !marks.empty();
        return size_t(reg.index.base) < marks.size() && marks[reg.index.base];
    }

    void read_register(LineReader& line, Register& reg) const {
        reg.file = read_file_word(line);
        line.expect("[");
        reg.index = read_register_index(line);
        if (line.accept("[")) {
            reg.has_dimension = true;
            reg.dimension = std::exchange(reg.index, read_register_index(line));
        }
        if (line.accept("(")) {
            reg.array = line.index();
            line.expect(")");
        }
        const bool per_vertex = is_per_vertex(reg);
        line.require(reg.file == File::Constant || reg.has_dimension == per_vertex, "wrong number of indices");
        for (const Index& index : {reg.index, reg.dimension})
            line.require(!index.indirect() || is_declared(File::Address, index.address), "ADDR is not declared");
        const bool indirect = reg.index.indirect() || (reg.dimension.indirect() && !per_vertex);
        line.require(indirect || is_declared(reg.file, reg.index.base, per_vertex ? 0 : reg.dimension.base),
                     "this register is not declared");
    }

    static void check_file(LineReader& line, const Instruction& instruction, File file, Type type) {
        using enum File;
        const bool sampler = instruction.info().kind == Kind::Texture;
        if (type == Type::Resource)
            line.require(sampler ? file == Sampler : file == Buffer || file == Image || file == Memory,
                         sampler ? "expected SAMP" : "expected BUFFER, IMAGE or MEMORY");
        else
            line.require(file == Constant || file == Input || file == Output || file == Temporary || file == Address ||
                             file == Immediate || file == SystemValue,
                         "this register holds no values");
    }

    void read_source(LineReader& line, Source& source, size_t swizzle_length) const {
        source.negate = line.accept("-");
        source.absolute = line.accept("|");
        read_register(line, source);
        if (line.accept(".")) {
            const std::vector<uint8_t> channels = read_channel_letters(line);
            line.require(channels.size() == swizzle_length, "wrong number of letters in the swizzle");
            std::copy(channels.begin(), channels.end(), source.swizzle.begin());
        }
        if (source.absolute)
            line.expect("|");
    }

    void read_instruction(LineReader& line, std::string_view name) {
        Instruction instruction;
        const auto strip = [&](std::string_view suffix) {
            const bool found = name.ends_with(suffix);
            name.remove_suffix(found ? suffix.size() : 0);
            return found;
        };
        instruction.precise = strip("_PRECISE");
        instruction.saturate = strip("_SAT");
        instruction.line = {0, line.number()};
        const auto opcode = find_word(name, opcode_count, [](unsigned i) { return opcode_infos[i].name; });
        if (!opcode)
            line.require(false, fmt::format("unknown or unsupported opcode '{}'", name));
        instruction.opcode = Opcode(opcode.value_or(0));
        const OpcodeInfo& op = instruction.info();
        if (op.result != Type::None) {
            read_register(line, instruction.destination);
            instruction.destination.mask = read_write_mask(line);
            const File file = instruction.destination.file;
            check_file(line, instruction, file, op.result);
            line.require(op.result == Type::Resource || file == File::Temporary || file == File::Output ||
                             file == File::Address,
                         "this register cannot be written");
        }
        for (unsigned i = 0; i < op.source_count; ++i) {
            if (i > 0 || op.result != Type::None)
                line.expect(",");
            read_source(line, instruction.sources[i], 4);
            check_file(line, instruction, instruction.sources[i].file, op.sources[i]);
        }
        read_instruction_tail(line, instruction);
        program_.instructions.push_back(instruction);
    }

    // The target and offset of a lookup, the qualifiers, target and format of an access, or a branch's label.
    void read_instruction_tail(LineReader& line, Instruction& instruction) const {
        const Kind kind = instruction.info().kind;
        if (kind == Kind::Texture) {
            line.expect(",");
            instruction.target = Target(find_target(line.word()).value_or(0));
            line.require(instruction.target != Target::None, "unknown texture target");
            if (line.accept(",")) {
                read_source(line, instruction.sources[offset_source], 3);
                check_file(line, instruction, instruction.sources[offset_source].file, Type::Int);
            }
        }
        while ((kind == Kind::Memory || kind == Kind::Atomic) && line.accept(",")) {
            const std::string_view word = line.word();
            instruction.coherent |= word == "COHERENT";
            instruction.target = Target(find_target(word).value_or(unsigned(instruction.target)));
        }
        if (kind == Kind::Flow && line.accept(":"))
            line.word();
    }

    Program program_;
    // By constant buffer, then file.
    std::vector<std::vector<bool>> declared_{max_constant_buffers * file_count};
    std::array<std::vector<bool>, 2> per_vertex_; // of the inputs, and of the outputs
};

} // namespace

Program parse(std::string_view text) {
    return TextParser().run(text);
}

} // namespace tepui::tgsi
