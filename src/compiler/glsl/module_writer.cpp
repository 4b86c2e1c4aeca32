#include "compiler/glsl/module_writer.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "util/error.h"
#include "util/half.h"

namespace tepui::glsl {

void append(std::vector<uint32_t>& out, SpvOp op, Words operands) {
    const SpvOp continued =
        op == SpvOpConstantComposite ? SpvOpConstantCompositeContinuedINTEL : SpvOpSpecConstantCompositeContinuedINTEL;
    do {
        const Words part = operands.first(std::min(operands.size(), max_instruction_words - 1));
        out.push_back(uint32_t(1 + part.size()) << SpvWordCountShift | op);
        out.insert(out.end(), part.begin(), part.end());
        operands = operands.subspan(part.size());
        op = continued;
    } while (!operands.empty());
}

void append(std::vector<uint32_t>& out, SpvOp op, std::initializer_list<uint32_t> operands) {
    append(out, op, Words(operands.begin(), operands.size()));
}

void append_with_string(std::vector<uint32_t>& out, SpvOp op, std::vector<uint32_t> operands, std::string_view text) {
    const size_t start = operands.size();
    operands.resize(start + text.size() / 4 + 1);
    std::memcpy(&operands[start], text.data(), text.size());
    append(out, op, operands);
}

void ConstantWriter::note(SpvOp op, Words instruction) {
    if (op == SpvOpConstant || (op >= SpvOpTypeBool && op <= SpvOpTypePointer))
        definitions_[instruction[op == SpvOpConstant ? 2 : 1]] = instruction;
}

void ConstantWriter::write_scalar(std::vector<uint32_t>& out, Words type, uint32_t id, double value) const {
    const auto op = SpvOp(type[0] & SpvOpCodeMask);
    if (op == SpvOpTypeBool)
        return append(out, value != 0 ? SpvOpConstantTrue : SpvOpConstantFalse, {type[1], id});
    const uint64_t bits = op == SpvOpTypeInt ? uint64_t(int64_t(value))
                          : type[2] == 16    ? float_to_half(float(value))
                          : type[2] == 32    ? std::bit_cast<uint32_t>(float(value))
                                             : std::bit_cast<uint64_t>(value);
    const uint32_t operands[] = {type[1], id, uint32_t(bits), uint32_t(bits >> 32)};
    append(out, SpvOpConstant, Words(operands, type[2] == 64 ? 4 : 3));
}

uint32_t ConstantWriter::write_part(std::vector<uint32_t>& out, uint32_t type, std::span<const double>& rest) {
    const Words definition = definitions_.at(type);
    const auto op = SpvOp(definition[0] & SpvOpCodeMask);
    if (op <= SpvOpTypeFloat) {
        TEPUI_CHECK(!rest.empty());
        const auto [scalar, is_new] = scalars_.try_emplace({type, std::bit_cast<uint64_t>(rest.front())}, bound_);
        if (is_new)
            write_scalar(out, definition, bound_++, rest.front());
        rest = rest.subspan(1);
        return scalar->second;
    }
    const uint32_t id = bound_++;
    const size_t count = op == SpvOpTypeStruct  ? definition.size() - 2
                         : op == SpvOpTypeArray ? definitions_.at(definition[3])[3]
                                                : definition[3];
    std::vector<uint32_t> operands{type, id};
    for (size_t i = 0; i < count; ++i)
        operands.push_back(write_part(out, definition[op == SpvOpTypeStruct ? 2 + i : 2], rest));
    has_written_long_constant_ |= operands.size() >= max_instruction_words;
    append(out, SpvOpConstantComposite, operands);
    return id;
}

uint32_t ConstantWriter::write(std::vector<uint32_t>& out, uint32_t type, std::span<const double> scalars) {
    const uint32_t id = write_part(out, type, scalars);
    TEPUI_CHECK(scalars.empty());
    return id;
}

uint32_t ConstantWriter::write_specializable(std::vector<uint32_t>& out, std::vector<uint32_t>& decorations,
                                             uint32_t type) {
    const Words vector = definitions_.at(type);
    std::vector<uint32_t> operands{type, bound_++};
    for (uint32_t component = 0; component < vector[3]; ++component) {
        operands.push_back(bound_++);
        append(out, SpvOpSpecConstant, {vector[2], operands.back(), 1});
        append(decorations, SpvOpDecorate, {operands.back(), SpvDecorationSpecId, component});
    }
    append(out, SpvOpSpecConstantComposite, operands);
    return operands[1];
}

} // namespace tepui::glsl
