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
    Dpp8, Gds, Tfe, Lwe, Format, High, WaitExp, WaitVdst,
};
// clang-format on

constexpr uint8_t no_opcode_top = 64;

// An instruction without the literal or the image addresses that follow it.
struct InstrBits {
    uint64_t first = 0; // two words
    uint32_t third = 0;
};

// How one generation stores an encoding.
struct BitLayout {
    uint64_t mask, match;
    InstrBits known;
    uint8_t opcode_position, opcode_width;
    uint8_t opcode_top; // the position of one more bit of the opcode, which lies apart from the others
};
extern const BitLayout bit_layouts[generation_count][encoding_count];

struct EncodingInfo {
    uint8_t dwords;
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
std::span<const Form> all_forms(Generation generation);
// Op::none for a number that no half of a dual instruction has.
Op dual_half_numbered(unsigned code);

InstrBits pack_fields(const Instr& instr, Generation generation);
void unpack_fields(InstrBits bits, Generation generation, Instr& instr);
// Whether RDNA3 stores the two data operands in the other order than an Instr has them: the value to compare is last.
inline bool exchanges_data(const Instr& instr, Generation generation) {
    return generation >= Generation::Rdna3 && instr.encoding == Encoding::Ds &&
           info(instr.op).types[Src2] != Type::None;
}
// The bit of op_sel that says which half of its VGPR an operand of a short encoding is in; 0 if it cannot say.
unsigned true16_bit(const Instr& instr, Slot slot, Generation generation);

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
std::string message_text(uint16_t imm, Generation generation);
// What s_delay_alu calls the results that it can wait for, and its distances.
std::span<const std::string_view> delay_names();
std::span<const std::string_view> skip_names();
// These have the field that they set as their first operand.
constexpr bool sets_hardware_register(Op op) {
    return op == Op::s_setreg_b32 || op == Op::s_setreg_imm32_b32;
}
// Empty for a number that names no target.
std::string export_target_name(unsigned target, Generation generation);
constexpr std::array<std::string_view, 3> interpolation_parameters = {"p10", "p20", "p0"};
constexpr std::array<std::string_view, 4> output_modifiers = {"", "mul:2", "mul:4", "div:2"};

// The opcode's name with the suffix that tells its encodings apart.
std::string mnemonic(Op op, Encoding encoding, Generation generation);
// Whether neg and abs are written on the operands, not as lists after them.
inline bool has_operand_signs(const Instr& instr) {
    return !is_vop3p(instr.encoding) || info(instr.op).has(OpFlag::Mixed);
}

} // namespace tepui::rdna
