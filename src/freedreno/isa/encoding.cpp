// Instructions to words and back: the choice of a form, and the operand codecs.
#include <cstring>
#include <iterator>

#include "freedreno/isa/forms.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

// The tags above an operand's number.
constexpr uint64_t relative_tag = 1 << 11;
constexpr uint64_t relative_const_tag = 1 << 10;
constexpr uint64_t const_tag = 1 << 12;
constexpr uint64_t immediate_tag = 1 << 13;
constexpr uint64_t table_float_tag = immediate_tag | 1 << 11;
constexpr uint64_t half_float_tag = 1 << 10;
constexpr uint64_t byte_tag = 1 << 8;
constexpr uint64_t move_const_tag = uint64_t{1} << 32;
constexpr uint64_t move_immediate_tag = uint64_t{2} << 32;

uint64_t encode_number(const Instruction& instruction, Codec codec, const Operand& operand) {
    const auto number = [&](unsigned width, bool is_signed = false) {
        return checked_field(instruction, operand.value, width, is_signed, "an operand");
    };
    const bool takes_relative = codec >= Codec::MoveSource;
    switch (operand.kind) {
    case Operand::Register:
        if (codec == Codec::Predicate)
            return checked_field(instruction, operand.value - p0, 2, false, "a predicate") | operand.negate << 2;
        if (codec != Codec::Byte)
            return number(8);
        break;
    case Operand::Const:
        if (takes_relative && codec != Codec::RegisterOrImmediate)
            return number(11) | (codec == Codec::MoveSource ? move_const_tag : const_tag);
        break;
    case Operand::Immediate:
        if (codec == Codec::MoveSource)
            return uint32_t(operand.value) | move_immediate_tag;
        if (codec == Codec::General)
            return number(11, true) | immediate_tag;
        if (codec == Codec::RegisterOrImmediate)
            return number(12) | const_tag;
        if (codec == Codec::Byte || codec == Codec::RegisterOrByte)
            return number(8) | byte_tag;
        break;
    case Operand::TableFloat:
        if (codec == Codec::General)
            return number(4) | table_float_tag | (operand.half ? half_float_tag : 0);
        break;
    case Operand::RelativeRegister:
        if (codec == Codec::MoveResult)
            return number(8) | byte_tag;
        [[fallthrough]];
    case Operand::RelativeConst:
        if (takes_relative)
            return number(10, true) | relative_tag | (operand.is_const() ? relative_const_tag : 0);
        break;
    default: break;
    }
    fail(ErrorKind::InvalidInput, "{} does not take this kind of operand here", info(instruction.op).name);
}

struct KindAndValue {
    Operand::Kind kind;
    int64_t value;
};

// The low 13 bits that most sources share.
KindAndValue decode_tagged(uint64_t bits, bool immediate_for_const) {
    const auto low = [&](unsigned width) { return int64_t(bits & low_mask(width)); };
    if ((bits & const_tag) != 0) {
        if (immediate_for_const)
            return {Operand::Immediate, low(12)};
        return {(bits & relative_tag) != 0 ? Operand::Invalid : Operand::Const, low(11)};
    }
    if ((bits & relative_tag) != 0)
        return {(bits & relative_const_tag) != 0 ? Operand::RelativeConst : Operand::RelativeRegister,
                sign_extend(bits, 10)};
    return {low(11) > 255 ? Operand::Invalid : Operand::Register, low(8)};
}

KindAndValue decode_general(uint64_t bits, bool half) {
    if ((bits & immediate_tag) == 0)
        return decode_tagged(bits, false);
    if ((bits & const_tag) != 0)
        return {Operand::Invalid, 0};
    if ((bits & table_float_tag) != table_float_tag)
        return {Operand::Immediate, sign_extend(bits, 11)};
    const uint64_t index = bits & low_mask(10);
    const bool valid = index < std::size(float_table) && ((bits & half_float_tag) != 0) == half;
    return {valid ? Operand::TableFloat : Operand::Invalid, int64_t(index)};
}

KindAndValue decode_move_source(uint64_t bits) {
    const auto low = uint32_t(bits);
    if (bits - low == move_immediate_tag)
        return {Operand::Immediate, int32_t(low)};
    if (bits - low == move_const_tag && low < const_words)
        return {Operand::Const, low};
    return bits < const_tag ? decode_tagged(bits, false) : KindAndValue{Operand::Invalid, 0};
}

KindAndValue decode_number(Codec codec, uint64_t bits, bool half) {
    const auto byte = int64_t(bits & 255);
    switch (codec) {
    case Codec::Register: return {Operand::Register, byte};
    case Codec::Byte: return {Operand::Immediate, byte};
    case Codec::RegisterOrByte: return {(bits & byte_tag) != 0 ? Operand::Immediate : Operand::Register, byte};
    case Codec::Predicate: return {Operand::Register, p0 + (byte & 3)};
    case Codec::MoveResult: return {(bits & byte_tag) != 0 ? Operand::RelativeRegister : Operand::Register, byte};
    case Codec::MoveSource: return decode_move_source(bits);
    case Codec::General: return decode_general(bits, half);
    default: return decode_tagged(bits, codec == Codec::RegisterOrImmediate);
    }
}

bool has_defined_members(const Instruction& instruction) {
    for (const auto member : operand_members)
        if ((instruction.*member).kind == Operand::Invalid)
            return false;
    return instruction.condition <= Condition::Ne &&
           (instruction.type <= Type::U8 ||
            (instruction.type == Type::U64 && info(instruction.op).is_atomic && instruction.op != Op::AtomicL)) &&
           instruction.source_type <= Type::U8 && instruction.size <= 4;
}

} // namespace

uint64_t checked_field(const Instruction& instruction, int64_t value, unsigned width, bool is_signed,
                       const char* name) {
    const uint64_t bits = uint64_t(value) & low_mask(width);
    if ((is_signed ? sign_extend(bits, width) : int64_t(bits)) != value)
        fail(ErrorKind::InvalidInput, "{}: {} is out of range", info(instruction.op).name, name);
    return bits;
}

uint64_t encode_operand(const Instruction& instruction, Codec codec, const Operand& operand) {
    const uint64_t modifiers = codec == Codec::General ? operand.negate << 14 | operand.absolute << 15 : 0;
    return encode_number(instruction, codec, operand) | modifiers;
}

void decode_operand(Codec codec, uint64_t bits, bool half, Operand& operand) {
    const KindAndValue decoded = decode_number(codec, bits, half);
    operand.kind = decoded.kind;
    operand.value = int32_t(decoded.value);
    operand.half = half && (operand.kind != Operand::Register || operand.value < a0);
    if (codec == Codec::Predicate)
        operand.negate = (bits & 4) != 0;
    if (codec == Codec::General) {
        operand.negate = (bits >> 14 & 1) != 0;
        operand.absolute = (bits >> 15 & 1) != 0;
    }
}

const Form& form_of(const Instruction& instruction) {
    for (const Form& form : forms_of(instruction.op))
        if (form.fits(instruction))
            return form;
    fail(ErrorKind::InvalidInput, "{} has no such form", info(instruction.op).name);
}

uint64_t encode(const Instruction& instruction) {
    const Form& form = form_of(instruction);
    return info(instruction.op).opcode_bits | form.fixed_bits | form.encode(instruction);
}

// A word is accepted only if encoding the result gives it back, so that no bit is ever ignored.
std::optional<Instruction> decode_as(uint64_t word, Op op, const Form& form) {
    Instruction instruction{.op = op};
    form.decode(word, instruction);
    if (form.fits(instruction) && has_defined_members(instruction) && encode(instruction) == word)
        return instruction;
    return std::nullopt;
}

// Another chip's instruction is the second choice, so that the validator and the simulator can name what is wrong.
std::optional<Instruction> decode(uint64_t word, const Core& core) {
    std::optional<Instruction> foreign;
    for (unsigned op = 0; op < op_count; ++op) {
        if (op_infos[op].category != word >> 61)
            continue;
        for (const Form& form : forms_of(Op(op))) {
            if ((word & ~form.variable_bits) != (form.fixed_bits | op_infos[op].opcode_bits))
                continue;
            const std::optional<Instruction> instruction = decode_as(word, Op(op), form);
            if (instruction && form.exists(core))
                return instruction;
            if (instruction)
                foreign = instruction;
        }
    }
    return foreign;
}

std::vector<uint8_t> encode_program(std::span<const Instruction> program) {
    std::vector<uint8_t> code(8 * program.size());
    for (size_t index = 0; index < program.size(); ++index) {
        const uint64_t word = encode(program[index]);
        std::memcpy(&code[8 * index], &word, 8);
    }
    return code;
}

std::vector<Instruction> decode_program(std::span<const uint8_t> code, const Core& core) {
    if (code.size() % 8 != 0)
        fail(ErrorKind::InvalidInput, "{} bytes are not a whole number of 8-byte instructions", code.size());
    std::vector<Instruction> program(code.size() / 8);
    for (size_t index = 0; index < program.size(); ++index) {
        uint64_t word = 0;
        std::memcpy(&word, &code[8 * index], 8);
        const std::optional<Instruction> instruction = decode(word, core);
        if (!instruction)
            fail(ErrorKind::InvalidInput, "word {} (0x{:016x}) is not an Adreno instruction", index, word);
        program[index] = *instruction;
    }
    return program;
}

} // namespace tepui::adreno
