// What an instruction reads, look-ups in a program's declarations, and the matching of control flow.
#include "gallium/auxiliary/tgsi/program.h"

#include <algorithm>

#include "util/bits.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::tgsi {
namespace {

constexpr TargetInfo target_infos[target_count] = {
    {"", 1, false, 0},
    {"BUFFER", 1, false, 0, true},
    {"1D", 1, false, 0},
    {"2D", 2, false, 0},
    {"3D", 3, false, 0},
    {"CUBE", 3, false, 0},
    {"RECT", 2, false, 0},
    {"SHADOW1D", 1, false, 2},
    {"SHADOW2D", 2, false, 2},
    {"SHADOWRECT", 2, false, 2},
    {"1D_ARRAY", 1, true, 0, true},
    {"2D_ARRAY", 2, true, 0, true},
    {"SHADOW1D_ARRAY", 1, true, 2, true},
    {"SHADOW2D_ARRAY", 2, true, 3, true},
    {"SHADOWCUBE", 3, false, 3, true},
    {"2D_MSAA", 2, false, 0, true},
    {"2D_ARRAY_MSAA", 2, true, 0, true},
    {"CUBEARRAY", 3, true, 0, true},
    {"SHADOWCUBEARRAY", 3, true, 4, true},
};

uint8_t texture_positions(const Instruction& instruction, unsigned source) {
    using enum Opcode;
    const TargetInfo& target = info(instruction.target);
    const Opcode opcode = instruction.opcode;
    if (source == offset_source || (opcode == TXD && source > 0) || opcode == LODQ)
        return low_mask(target.axes);
    if (opcode == TXQ)
        return 1;
    if (source == 1)
        return target.reference == 4 && (opcode == TXB2 || opcode == TXL2) ? 3 : 1;
    const bool fetches_level = opcode == TXF && instruction.target != Target::Buffer;
    const bool uses_w = opcode == TXP || opcode == TXB || opcode == TXL || fetches_level;
    return (low_mask(target.coordinates()) | 1U << target.reference | (uses_w ? 8 : 0)) & all_channels;
}

uint8_t memory_positions(const Instruction& instruction, unsigned source) {
    const bool store = instruction.opcode == Opcode::STORE;
    if (source != (store ? 0 : 1))
        return store ? instruction.destination.mask : 1;
    const Target target = instruction.target;
    const bool has_sample = target == Target::Multisample2D || target == Target::MultisampleArray2D;
    return low_mask(std::min(info(target).coordinates(), 3U)) | (has_sample ? 8 : 0);
}

} // namespace

const TargetInfo& info(Target target) {
    return target_infos[unsigned(target)];
}

uint8_t Source::channels(uint8_t positions) const {
    uint8_t mask = 0;
    for_each_bit(positions, [&](unsigned position) { mask |= 1U << swizzle[position]; });
    return mask;
}

bool Source::is_plain(uint8_t positions) const {
    bool plain = !negate && !absolute;
    for_each_bit(positions, [&](unsigned position) { plain &= swizzle[position] == position; });
    return plain;
}

uint8_t Instruction::positions_read(unsigned source) const {
    if (sources[source].file == File::Null || (source < offset_source && info().sources[source] == Type::Resource))
        return 0;
    switch (info().kind) {
    case Kind::Channel:
    case Kind::Derivative: return destination.mask;
    case Kind::Dot: return opcode == Opcode::DP2 ? 3 : opcode == Opcode::DP3 ? 7 : all_channels;
    case Kind::Wide: return info().sources[source] == Type::Wide ? 3 : 1;
    case Kind::Texture: return texture_positions(*this, source);
    case Kind::Memory:
    case Kind::Atomic: return memory_positions(*this, source);
    default: break;
    }
    // The first source of an interpolation or a framebuffer fetch is read channel by channel.
    if (info().result == Type::Float && source == 0)
        return destination.mask;
    return opcode == Opcode::KILL_IF ? all_channels : opcode == Opcode::INTERP_OFFSET ? 3 : 1;
}

std::string Declaration::semantic() const {
    return words.empty() ? std::string() : words[0].substr(0, words[0].find('['));
}

uint32_t Declaration::semantic_index() const {
    const std::vector<std::string_view> parts = split_words(words.empty() ? std::string_view() : words[0], "[]");
    return parts.size() > 1 ? uint32_t(parse_integer(parts[1]).value_or(0)) : 0;
}

bool Declaration::has_word(const char* word) const {
    return std::find(words.begin(), words.end(), word) != words.end();
}

uint32_t Program::file_size(File file, uint32_t dimension) const {
    uint32_t size = file == File::Immediate ? immediates.size() : 0;
    for (const Declaration& entry : declarations)
        if (entry.file == file && entry.dimension == dimension)
            size = std::max(size, entry.last + 1);
    return size;
}

const Declaration* Program::declaration(File file, uint32_t index) const {
    for (const Declaration& entry : declarations)
        if (entry.file == file && entry.first <= index && index <= entry.last)
            return &entry;
    return nullptr;
}

bool Program::is_per_vertex(const Declaration& entry) const {
    if (!is_tessellation(stage))
        return stage == Stage::Geometry && entry.file == File::Input;
    const std::string name = entry.semantic();
    return (entry.file == File::Input || (entry.file == File::Output && stage == Stage::TessControl)) &&
           name != "PATCH" && name != "TESSOUTER" && name != "TESSINNER";
}

void Program::declare_temporaries(uint32_t count) {
    const uint32_t declared = file_size(File::Temporary);
    if (count <= declared)
        return;
    const auto end = std::find_if(declarations.begin(), declarations.end(),
                                  [](const Declaration& entry) { return entry.file > File::Temporary; });
    if (end != declarations.begin() && end[-1].file == File::Temporary && end[-1].array == 0)
        end[-1].last = count - 1;
    else
        declarations.insert(end, {File::Temporary, declared, count - 1});
}

std::string Program::property(const char* name) const {
    for (const Property& entry : properties)
        if (entry.name == name)
            return entry.value;
    return {};
}

std::vector<uint32_t> match_flow(const std::vector<Instruction>& instructions) {
    using enum Opcode;
    std::vector<uint32_t> partner(instructions.size()), open, loops;
    const auto require = [&](bool holds, uint32_t at, const char* complaint) {
        if (!holds)
            fail_at({"", instructions[at].line.line()}, ErrorKind::InvalidInput, "{} {}", instructions[at].info().name,
                    complaint);
    };
    for (uint32_t i = 0; i < instructions.size(); ++i) {
        const Opcode opcode = instructions[i].opcode;
        const Opcode opener = open.empty() ? NOP : instructions[open.back()].opcode;
        if (opcode == ELSE || opcode == ENDIF || opcode == ENDLOOP) {
            require(opcode == ENDLOOP ? opener == BGNLOOP
                                      : opener == IF || opener == UIF || (opener == ELSE && opcode == ENDIF),
                    i, "closes nothing");
            partner[open.back()] = i;
            partner[i] = open.back();
            open.pop_back();
        }
        if (opcode == IF || opcode == UIF || opcode == ELSE || opcode == BGNLOOP)
            open.push_back(i);
        if (opcode == BGNLOOP)
            loops.push_back(i);
        if (opcode == ENDLOOP)
            loops.pop_back();
        if (opcode == BRK || opcode == CONT) {
            require(!loops.empty(), i, "is outside any loop");
            partner[i] = loops.back();
        }
    }
    if (!open.empty())
        require(false, open.back(), "is never closed");
    for (uint32_t i = 0; i < instructions.size(); ++i)
        if (instructions[i].opcode == BRK || instructions[i].opcode == CONT)
            partner[i] = partner[partner[i]];
    return partner;
}

} // namespace tepui::tgsi
