// The generated tables behind the encoder, decoder, printer and parser, and the names that the last two share.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "amd/isa/instr.h"

namespace tepui::rdna {

// clang-format off
enum class Modifier : uint8_t {
    Offset, Dpp, Omod, OpSel, OpSelHi, NegLo, NegHi, Clamp, DstSel, DstUnused, Src0Sel, Src1Sel, RowMask, BankMask,
    BoundCtrl, Fi, Glc, Slc, Dlc, Offen, Idxen, Offset0, Offset1, Dmask, Dim, Unorm, Done, Compr, Vm, A16, D16,
    Dpp8, Gds, Tfe, Lwe, Format, High,
};
// clang-format on

constexpr uint8_t no_opcode_top = 64;

struct EncodingInfo {
    uint64_t mask, match, known_bits;
    uint8_t dwords, opcode_position, opcode_width;
    uint8_t opcode_top; // the position of one more bit of the opcode, which lies apart from the others
    const char* suffix;
    uint8_t operand_count;
    std::array<Slot, 5> operand_list;
    uint8_t modifier_count;
    std::array<Modifier, 10> modifier_list;

    std::span<const Slot> operands() const { return {operand_list.data(), operand_count}; }
    std::span<const Modifier> modifiers() const { return {modifier_list.data(), modifier_count}; }
};

extern const EncodingInfo encoding_infos[encoding_count];
inline const EncodingInfo& info(Encoding encoding) {
    return encoding_infos[unsigned(encoding)];
}

// An opcode in one encoding. Sorted by key, which is encoding << 10 | number.
struct Form {
    uint16_t key;
    Op op;
};
std::span<const Form> all_forms();

uint64_t pack_fields(const Instr& instr);
void unpack_fields(uint64_t bits, Instr& instr);

enum class ModifierStyle : uint8_t { Special, Flag, Decimal, Hex, Named, BitList };
struct ModifierSyntax {
    std::string_view name;
    ModifierStyle style;
    uint8_t Instr::*member = nullptr;
    std::span<const std::string_view> values = {};
};
const ModifierSyntax& syntax(Modifier modifier);

struct NamedValue {
    std::string_view name;
    uint16_t value;
    uint16_t size = 1;
};
std::span<const NamedValue> special_registers();
std::span<const NamedValue> float_constants();
// Those of size 16 take a number from 0 to 15.
std::span<const NamedValue> dpp_controls();
// The operand of s_getreg and s_setreg, and that of s_sendmsg. Each is a plain number where it has no name.
std::string hardware_register_text(uint16_t imm);
std::string message_text(uint16_t imm);
// These have the field that they set as their first operand.
constexpr bool sets_hardware_register(Op op) {
    return op == Op::s_setreg_b32 || op == Op::s_setreg_imm32_b32;
}
// Empty for a number that names no target.
std::string export_target_name(unsigned target);
constexpr std::array<std::string_view, 3> interpolation_parameters = {"p10", "p20", "p0"};
constexpr std::array<std::string_view, 4> output_modifiers = {"", "mul:2", "mul:4", "div:2"};

// The opcode's name with the suffix that tells its encodings apart.
std::string mnemonic(Op op, Encoding encoding);
// Whether neg and abs are written on the operands, not as lists after them.
inline bool has_operand_signs(const Instr& instr) {
    return instr.encoding != Encoding::Vop3p || info(instr.op).has(OpFlag::Mixed);
}

} // namespace tepui::rdna
