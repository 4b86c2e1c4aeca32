// Prints a program in the text form that Mesa's tgsi_text.c parses. Immediates are printed as integers, so that they
// keep their exact bits.
#include <algorithm>
#include <utility>

#include "gallium/auxiliary/tgsi/text.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::tgsi {
namespace {

constexpr unsigned max_indent = 32;

void append_index(std::string& out, Index index) {
    if (!index.indirect())
        append_format(out, "[{}]", index.base);
    else if (index.base == 0)
        append_format(out, "[ADDR[{}].x]", index.address);
    else
        append_format(out, "[ADDR[{}].x{:+}]", index.address, index.base);
}

void append_register(std::string& out, const Register& reg) {
    out += file_words[unsigned(reg.file)];
    if (reg.has_dimension)
        append_index(out, reg.dimension);
    append_index(out, reg.index);
    if (reg.array != 0 && reg.index.indirect())
        append_format(out, "({})", reg.array);
}

void append_mask(std::string& out, uint8_t mask) {
    if (mask == all_channels)
        return;
    out += '.';
    for_each_bit(mask, [&](unsigned channel) { out += "xyzw"[channel]; });
}

void append_source(std::string& out, const Source& source, bool is_offset) {
    out += source.negate ? "-" : "";
    out += source.absolute ? "|" : "";
    append_register(out, source);
    if (is_offset || source.swizzle != identity_swizzle) {
        out += '.';
        for (unsigned i = 0; i < (is_offset ? 3 : 4); ++i)
            out += "xyzw"[source.swizzle[i]];
    }
    out += source.absolute ? "|" : "";
}

void append_declaration(std::string& out, const Program& program, const Declaration& entry) {
    append_format(out, "DCL {}", file_words[unsigned(entry.file)]);
    if (entry.file == File::Constant)
        append_format(out, "[{}]", entry.dimension);
    if (program.is_per_vertex(entry))
        out += "[]";
    if (entry.first == entry.last)
        append_format(out, "[{}]", entry.first);
    else
        append_format(out, "[{}..{}]", entry.first, entry.last);
    append_mask(out, entry.mask);
    if (entry.array != 0)
        append_format(out, ", ARRAY({})", entry.array);
    for (const std::string& word : entry.words)
        out.append(", ").append(word);
    out += '\n';
}

void append_instruction(std::string& out, const Program& program, const Instruction& instruction) {
    out.append(instruction.info().name).append(instruction.saturate ? "_SAT" : "");
    out += instruction.precise ? "_PRECISE" : "";
    const char* separator = " ";
    if (instruction.info().result != Type::None) {
        out += std::exchange(separator, ", ");
        append_register(out, instruction.destination);
        append_mask(out, instruction.destination.mask);
    }
    for (unsigned i = 0; i < instruction.info().source_count; ++i) {
        out += std::exchange(separator, ", ");
        append_source(out, instruction.sources[i], false);
    }
    out += instruction.coherent ? ", COHERENT" : "";
    if (instruction.target != Target::None)
        out.append(", ").append(info(instruction.target).name);
    if (instruction.sources[offset_source].file != File::Null) {
        out += ", ";
        append_source(out, instruction.sources[offset_source], true);
    }
    // An image access repeats the format of its declaration.
    const Register resource =
        instruction.opcode == Opcode::STORE ? Register(instruction.destination) : Register(instruction.sources[0]);
    if (const Declaration* image =
            resource.file == File::Image ? program.declaration(File::Image, resource.index.base) : nullptr)
        if (image->words.size() > 1)
            out.append(", ").append(image->words[1]);
}

} // namespace

std::string print(const Program& program, const Instruction& instruction) {
    std::string out;
    append_instruction(out, program, instruction);
    return out;
}

std::string print(const Program& program) {
    using enum Opcode;
    std::string out = fmt::format("{}\n", stage_words[unsigned(program.stage)]);
    for (const Property& property : program.properties)
        append_format(out, "PROPERTY {} {}\n", property.name, property.value);
    for (const Declaration& entry : program.declarations)
        append_declaration(out, program, entry);
    for (size_t i = 0; i < program.immediates.size(); ++i) {
        const Immediate& words = program.immediates[i];
        append_format(out, "IMM[{}] UINT32 {{{}, {}, {}, {}}}\n", i, words[0], words[1], words[2], words[3]);
    }
    const std::vector<uint32_t> partner = match_flow(program.instructions);
    unsigned depth = 0;
    for (size_t i = 0; i < program.instructions.size(); ++i) {
        const Opcode opcode = program.instructions[i].opcode;
        depth -= opcode == ELSE || opcode == ENDIF || opcode == ENDLOOP;
        append_format(out, "{:3}: ", i);
        out.append(2 * std::min(depth, max_indent), ' ');
        append_instruction(out, program, program.instructions[i]);
        const bool opens_branch = opcode == IF || opcode == UIF || opcode == ELSE;
        if (opens_branch || opcode == BGNLOOP || opcode == ENDLOOP)
            append_format(out, " :{}", opens_branch ? partner[i] : 0);
        out += '\n';
        depth += opens_branch || opcode == BGNLOOP;
    }
    return out;
}

} // namespace tepui::tgsi
