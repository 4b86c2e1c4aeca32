// Prints nir's text form. Constants and undefs are written where they are used, so the text reads like the code that a
// back end will make. Values are numbered as they are printed, so a test's text does not depend on where constants lie
// in the array.
#include <cmath>

#include "compiler/nir/form/text.h"
#include "compiler/nir/form/text_header.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

std::string print_constant(const Instr& instr) {
    const uint64_t bits = instr.constant_bits();
    if (instr.bit_size == 1)
        return bits != 0 ? "true" : "false";
    if (instr.bit_size != 32)
        return fmt::format("0x{:x}:{}", bits, instr.bit_size);
    // A constant has no type, so guess how a reader would like to see it. Small numbers are most likely integers.
    const auto integer = int32_t(bits);
    if (integer >= -65536 && integer <= 1 << 20)
        return std::to_string(integer);
    // Anything else that is a short decimal is most likely a float.
    char digits[32];
    const float value = as_float(uint32_t(bits));
    const std::string text(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
    if (!std::isnormal(value) || text.size() > 10 || text.find('e') != std::string::npos)
        return fmt::format("0x{:x}", uint32_t(bits));
    return text.find('.') == std::string::npos ? text + ".0" : text;
}

class Printer {
public:
    Printer(const Shader& shader, const PrintOptions& options)
        : shader_(shader), options_(options), numbers_(shader.size()) {}

    std::string run() {
        out_ = print_header(shader_);
        for (const InstrId index : shader_.ids())
            if (!shader_[index].is_constant_or_undef() && !is_empty_else(index))
                print_instr(index, shader_[index]);
        return std::move(out_);
    }

private:
    bool is_empty_else(InstrId index) const {
        const Instr& instr = shader_[index];
        return instr.op == Op::else_ && instr.source_count == 0 && instr.partner() == index + 1;
    }

    void print_source(Value value) {
        const Instr& instr = shader_.def(value);
        if (!value) {
            out_ += '_';
        } else if (instr.is_constant_or_undef()) {
            out_ += instr.op == Op::undef ? fmt::format("undef:{}", instr.bit_size) : print_constant(instr);
            if (value.components() > 1)
                append_format(out_, "*{}", value.components());
        } else {
            append_format(out_, "%{}", numbers_[value.index()]);
            if (value != shader_.result(value.index())) {
                out_ += '.';
                for (unsigned i = 0; i < value.components(); ++i)
                    out_ += "xyzw"[value.swizzle(i)];
            }
        }
    }

    void print_attributes(const Instr& instr) {
        for (unsigned i = 0; i < 3; ++i) {
            const char* name = instr.info().immediate_names[i];
            if (name == nullptr || (std::string_view(name) == "stream" && instr.stream() == 0))
                continue;
            const std::string_view words = immediate_words(name);
            out_ += fmt::format(" {}=", name) + (std::string_view(name) == "reduction" ? info(instr.reduction()).name
                                                 : words.empty()                       ? std::to_string(instr.imm[i])
                                                                 : std::string(word_at(words, instr.imm[i])));
        }
        if ((instr.op == Op::if_ || instr.op == Op::loop) && instr.hint() != Hint::None)
            (out_ += ' ') += word_at(hint_words, unsigned(instr.hint()));
        for_each_bit(instr.flags & ~flag::unreached, [&](unsigned bit) { (out_ += ' ') += word_at(flag_words, bit); });
        if (options_.names && instr.name != 0)
            out_ += " name=" + escape_name(shader_.names[instr.name]);
        if (options_.lines && instr.line.known())
            append_format(out_, " line={}:{}", instr.line.file(), instr.line.line());
    }

    void print_instr(InstrId index, const Instr& instr) {
        constexpr unsigned max_indent = 40;
        const bool closes =
            instr.op == Op::else_ || instr.op == Op::endif || instr.op == Op::endloop || instr.op == Op::endblock;
        depth_ -= closes && depth_ != 0 ? 1 : 0;
        out_.append(size_t{4} * std::min(depth_, max_indent), ' ');
        if (instr.components != 0 || instr.op == Op::block)
            append_format(out_, "%{}", numbers_[index] = ++last_number_);
        if (instr.components != 0)
            append_format(out_, fmt::runtime(instr.components == 1 ? ":{}" : ":{}x{}"), instr.bit_size,
                          instr.components);
        out_ += numbers_[index] != 0 ? " = " : "";
        out_ += instr.info().name;
        if (instr.op == Op::leave)
            append_format(out_, " %{}", numbers_[instr.partner()]);
        // Few lookups have their last source, so it is left out if it is absent.
        const bool ends_early = instr.has(trait::texture) && !shader_.sources(instr).back();
        for (uint32_t i = 0; i < instr.source_count - (ends_early ? 1U : 0U); ++i) {
            out_ += i == 0 ? " " : ", ";
            print_source(shader_.source(instr, i));
        }
        print_attributes(instr);
        out_ += '\n';
        depth_ += instr.op == Op::if_ || instr.op == Op::else_ || instr.op == Op::loop || instr.op == Op::block ? 1 : 0;
    }

    const Shader& shader_;
    const PrintOptions& options_;
    std::vector<uint32_t> numbers_;
    uint32_t last_number_ = 0;
    unsigned depth_ = 0;
    std::string out_;
};

} // namespace

std::string print(const Shader& shader, const PrintOptions& options) {
    return Printer(shader, options).run();
}

} // namespace tepui::nir
