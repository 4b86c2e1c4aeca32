// The sizes of operands and instructions, and the constants that an operand field can hold without a literal.
#include "amd/isa/instr.h"

#include <bit>

#include "amd/isa/dual.h"
#include "amd/isa/tables.h"

namespace tepui::rdna {
namespace {

// 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1 / (2 pi) in each float format.
constexpr uint16_t inline_halves[] = {0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118};
constexpr float inline_floats[] = {0.5f, -0.5f, 1, -1, 2, -2, 4, -4, 0.15915494f};

bool is_wide(Type type) {
    return is_64_bit(type) || type == Type::Mask;
}

// The size of an operand of Type::Varies.
unsigned varying_size(const Instr& instr, Slot slot) {
    switch (instr.encoding) {
    case Encoding::MubufLoad:
    case Encoding::MubufStore:
    case Encoding::MtbufLoad:
    case Encoding::MtbufStore: return instr.offen + instr.idxen;
    case Encoding::Global: return instr.reg[Src1] == null_reg ? 2 : 1;
    case Encoding::Scratch: return instr.reg[Src1] == null_reg || instr.offen ? 1 : 0;
    case Encoding::Vopd: return dual_half_numbered(instr.imm >> (slot == Src1 ? 0 : 8) & 0xff) != Op::v_mov_b32;
    case Encoding::Exp:
        if (instr.compr)
            return slot <= Src1 && (instr.dmask >> 2 * (slot - Src0) & 3) != 0;
        return instr.dmask >> (slot - Src0) & 1;
    default: break;
    }
    const OpInfo& op = info(instr.op);
    if (slot == Src0)
        return image_address(instr).size;
    const unsigned channels = op.has(OpFlag::Gather) ? 4 : std::popcount(instr.dmask);
    // The data of a compare-and-swap are two values, and its result is one.
    if (slot == Dst && op.is_atomic())
        return Atomic(op.variant) == Atomic::CompareSwap || Atomic(op.variant) == Atomic::FCompareSwap
                   ? (channels + 1) / 2
                   : channels;
    return (instr.d16 ? (channels + 1) / 2 : channels) + (instr.tfe | instr.lwe);
}

} // namespace

unsigned operand_size(const Instr& instr, Slot slot, unsigned wave_size) {
    static constexpr uint8_t sizes[] = {0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 8, 16};
    const OpInfo& op = info(instr.op);
    const Type type = op.types[slot];
    if (op.unit == Unit::Vmem) {
        if (slot == Dst && op.is_atomic() && !instr.glc)
            return 0;
        const bool flat = instr.encoding == Encoding::Global || instr.encoding == Encoding::Scratch;
        if (slot == Src1 && flat && (instr.reg[Src1] == null_reg || instr.reg[Src1] == no_scratch_address))
            return 0;
        if (slot == Dst && instr.encoding == Encoding::MubufLoad)
            return sizes[unsigned(type)] + instr.tfe;
    }
    if (type < Type::Mask)
        return sizes[unsigned(type)];
    return type == Type::Mask ? wave_size / 32 : type == Type::Matrix ? 256 / wave_size : varying_size(instr, slot);
}

bool has_literal(const Instr& instr) {
    const OpInfo& op = info(instr.op);
    if (op.unit >= Unit::Smem)
        return false;
    if (instr.op == Op::v_dual) {
        const std::array<Instr, 2> halves = split_dual(instr);
        return has_literal(halves[0]) || has_literal(halves[1]);
    }
    for (const Slot slot : {Src0, Src1, Src2})
        if (instr.reg[slot] == literal && op.types[slot] != Type::None)
            return true;
    return false;
}

unsigned size_in_dwords(const Instr& instr) {
    return info(instr.encoding).dwords + instr.nsa_dwords + has_literal(instr);
}

ImageAddress image_address(const Instr& instr) {
    static constexpr uint8_t coordinates[] = {1, 2, 3, 3, 2, 3, 3, 4};
    static constexpr uint8_t gradients[] = {1, 2, 3, 2, 1, 2, 2, 2};
    const OpInfo& op = info(instr.op);
    ImageAddress address;
    address.gradients = op.has(OpFlag::Gradients) ? gradients[instr.dim & 7] : 0;
    address.coordinates = instr.op == Op::image_get_resinfo ? 0 : coordinates[instr.dim & 7];
    if (instr.op == Op::image_get_lod && (instr.dim == Dim1DArray || instr.dim == Dim2DArray))
        --address.coordinates;
    const auto registers = [](unsigned values, bool halves) { return halves ? (values + 1) / 2 : values; };
    address.size = std::popcount(op.flags & (OpFlag::Offset | OpFlag::Bias | OpFlag::Compare)) +
                   2 * registers(address.gradients, op.has(OpFlag::HalfGradients)) +
                   registers(address.coordinates + op.has(OpFlag::Level | OpFlag::MinLevel), instr.a16);
    return address;
}

uint64_t inline_constant_value(Reg reg, Type type) {
    const bool half = type == Type::F16 || type == Type::F16x2;
    if (reg < first_inline_float) {
        const int64_t value = reg < minus_one ? reg - zero : minus_one - 1 - reg;
        return is_wide(type) ? uint64_t(value) : type == Type::F16 ? uint16_t(value) : uint32_t(value);
    }
    const unsigned index = reg - first_inline_float;
    if (is_wide(type))
        return index == 8 ? 0x3fc45f306dc9c882 : std::bit_cast<uint64_t>(double(inline_floats[index]));
    return half ? inline_halves[index] : std::bit_cast<uint32_t>(inline_floats[index]);
}

std::optional<Reg> find_inline_constant(uint64_t bits, Type type) {
    const int64_t number = is_wide(type) ? int64_t(bits) : type == Type::F16 ? int16_t(bits) : int32_t(bits);
    if (number >= -16 && number <= 64)
        return number >= 0 ? small_constant(number) : minus_one + (-1 - number);
    for (Reg reg = first_inline_float; reg <= last_inline_float; reg = reg + 1)
        if (inline_constant_value(reg, type) == bits)
            return reg;
    return std::nullopt;
}

} // namespace tepui::rdna
