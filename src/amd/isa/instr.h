// One RDNA2 instruction as plain data, and what the opcode table says of it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "amd/isa/rdna_opcodes.h"

namespace tepui::rdna {

// An operand as the 9-bit source fields number it: SGPRs and special registers, constants, then VGPRs.
using Reg = uint16_t;
constexpr Reg sgpr_count = 106;
constexpr Reg vcc = 106;
constexpr Reg m0 = 124;
constexpr Reg null_reg = 125;
constexpr Reg exec = 126;
constexpr Reg exec_hi = 127;
constexpr Reg zero = 128;
constexpr Reg minus_one = 193;
constexpr Reg scc = 253;
constexpr Reg literal = 255;
constexpr Reg first_vgpr = 256;
// In the SADDR field of a scratch access: neither an SGPR nor a VGPR takes part in the address.
constexpr Reg no_scratch_address = 127;

constexpr Reg vgpr(unsigned index) {
    return first_vgpr + index;
}
constexpr bool is_vgpr(Reg reg) {
    return reg >= first_vgpr;
}
constexpr bool is_scalar_register(Reg reg) {
    return reg < zero && reg != null_reg;
}
constexpr bool is_inline_constant(Reg reg) {
    return (reg >= zero && reg <= 208) || (reg >= 240 && reg <= 248);
}

enum Slot : uint8_t { Dst, Sdst, Src0, Src1, Src2, Src3, SlotCount };

// `Mask` has a bit for each lane of the wave. The size of `Varies` depends on the instruction's other fields.
enum class Type : uint8_t { None, B32, I32, F32, F16, F16x2, B64, I64, B96, B128, B256, B512, Mask, Varies };
enum class Unit : uint8_t { Control, Branch, Salu, Valu, SlowValu, Smem, Vmem, Lds, Export };

struct OpFlag {
    static constexpr uint16_t ReadsScc = 1, WritesScc = 2, WritesExec = 4, ReadsM0 = 8, ReadsDst = 16;
    static constexpr uint16_t Loads = 32, Stores = 64, IgnoresExec = 128;
    static constexpr uint16_t OneForm = 256; // has no VOP3, SDWA or DPP encoding
    static constexpr uint16_t NarrowBus = 512; // may read one scalar value, not two
    static constexpr uint16_t Mixed = 1024; // op_sel_hi chooses between f32 and f16 for each source
};

struct OpInfo {
    const char* name;
    Encoding encoding; // the shortest
    Unit unit;
    uint16_t code;
    uint16_t flags;
    uint8_t condition; // of a comparison: true if 1 less, 2 equal, 4 greater, 8 unordered
    std::array<Type, SlotCount> types;
    Op swapped; // gives the same result with the first two sources exchanged
    Op inverse; // the opposite comparison
    Op writing_exec; // the v_cmpx of a v_cmp
    uint64_t encodings;

    bool has(uint16_t flag) const { return (flags & flag) != 0; }
    bool has_form(Encoding form) const { return (encodings >> unsigned(form) & 1) != 0; }
    bool is_valu() const { return unit == Unit::Valu || unit == Unit::SlowValu; }
    bool is_atomic() const { return has(OpFlag::Loads) && has(OpFlag::Stores); }
};

extern const OpInfo op_infos[op_count];
inline const OpInfo& info(Op op) {
    return op_infos[unsigned(op)];
}

enum SdwaSelect : uint8_t { Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword };
enum SdwaUnused : uint8_t { UnusedPad, UnusedSext, UnusedPreserve };
enum ImageDim : uint8_t { Dim1D, Dim2D, Dim3D, DimCube, Dim1DArray, Dim2DArray, Dim2DMsaa, Dim2DMsaaArray };
enum ExportTarget : uint8_t { Mrt0 = 0, MrtZ = 8, NullTarget = 9, Pos0 = 12, PrimitiveTarget = 20, Param0 = 32 };
// Values of dpp_ctrl. Below DppRowShl is quad_perm; the row operations add their distance or lane.
enum DppControl : uint16_t {
    DppRowShl = 0x100,
    DppRowShr = 0x110,
    DppRowRor = 0x120,
    DppRowMirror = 0x140,
    DppRowHalfMirror = 0x141,
    DppRowShare = 0x150,
    DppRowXmask = 0x160,
};
// What the export after the position holds. The first is in x; z has the layer, and the viewport from bit 16 up.
enum MiscOutput : uint8_t { MiscPointSize = 1, MiscLayer = 2, MiscViewport = 4 };
// The least size of an NGG subgroup's group of input vertices.
constexpr uint32_t min_subgroup_vertices = 29;
constexpr uint16_t message_gs_alloc_req = 9;
constexpr uint16_t hwreg_flat_scratch_lo = 0xf814, hwreg_flat_scratch_hi = 0xf815;
constexpr unsigned max_image_addresses = 13;

// Memory instructions keep the vector address in Src0, the descriptor or scalar base in Src1, the scalar offset or
// sampler in Src2 and the data in Src3. SMEM has base and offset in Src0 and Src1; DS has address and data in Src0-2.
struct Instr {
    Op op = Op::none;
    Encoding encoding = Encoding::Sop1;
    uint8_t nsa_dwords = 0; // of image addresses that are not consecutive
    std::array<Reg, SlotCount> reg{};
    uint32_t literal = 0;
    int32_t imm = 0; // simm16, a memory offset or dpp_ctrl
    uint8_t neg = 0, abs = 0, sext = 0; // a bit for each source; packed operations keep neg_hi in `abs`
    uint8_t op_sel = 0, op_sel_hi = 0, clamp = 0, omod = 0;
    uint8_t dst_sel = 0, dst_unused = 0, src0_sel = 0, src1_sel = 0;
    uint8_t row_mask = 0, bank_mask = 0, bound_ctrl = 0, fi = 0;
    uint8_t glc = 0, slc = 0, dlc = 0, offen = 0, idxen = 0, offset0 = 0, offset1 = 0;
    uint8_t dmask = 0, dim = 0, unorm = 0; // an export keeps its enable bits in dmask
    uint8_t a16 = 0, d16 = 0; // an image's coordinates or data are 16 bits wide, two to a register
    uint8_t target = 0, channel = 0; // of an export, or the attribute of an interpolation
    uint8_t compr = 0, done = 0, vm = 0;
    std::array<uint8_t, max_image_addresses - 1> nsa{};

    bool operator==(const Instr&) const = default;
};

inline Instr make_instr(Op op, const std::array<Reg, SlotCount>& regs = {}, int32_t imm = 0) {
    return {.op = op, .encoding = info(op).encoding, .reg = regs, .imm = imm};
}

constexpr bool is_sdwa(Encoding e) {
    return e == Encoding::Vop1Sdwa || e == Encoding::Vop2Sdwa || e == Encoding::VopcSdwa || e == Encoding::VopcSdwaVcc;
}
constexpr bool is_dpp(Encoding e) {
    return e == Encoding::Vop1Dpp || e == Encoding::Vop2Dpp;
}
constexpr bool is_vop3(Encoding e) {
    return e == Encoding::Vop3 || e == Encoding::Vop3ToSgpr || e == Encoding::Vop3Carry;
}
constexpr bool is_mimg(Encoding e) {
    return e == Encoding::MimgLoad || e == Encoding::MimgStore;
}
constexpr bool is_mubuf(Encoding e) {
    return e == Encoding::MubufLoad || e == Encoding::MubufStore;
}

// How many registers the operand covers; 0 if the instruction has no such operand.
unsigned operand_size(const Instr& instr, Slot slot, unsigned wave_size);
// The first register of an operand. Buffer and image atomics return their result over their data.
inline Reg operand_reg(const Instr& instr, Slot slot) {
    const bool in_place = instr.encoding == Encoding::MubufStore || instr.encoding == Encoding::MimgStore;
    return instr.reg[slot == Dst && in_place ? Src3 : slot];
}
// The i-th register of an operand, which for image addresses need not follow the one before.
inline Reg operand_reg(const Instr& instr, Slot slot, unsigned i) {
    return slot == Src0 && instr.nsa_dwords != 0 && i != 0 ? vgpr(instr.nsa[i - 1]) : Reg(operand_reg(instr, slot) + i);
}
bool has_literal(const Instr& instr);
unsigned size_in_dwords(const Instr& instr);

// What an image instruction expects in its address registers, in this order.
struct ImageAddress {
    bool offset = false, bias = false, compare = false;
    uint8_t gradients = 0; // for each direction
    uint8_t coordinates = 0;
    bool level = false;
    bool level_zero = false, gather = false, sampled = false;

    unsigned size() const { return offset + bias + compare + 2 * gradients + coordinates + level; }
};
ImageAddress image_address(const Instr& instr);

// The inline constant that gives `bits` in an operand of the type, if there is one.
std::optional<Reg> find_inline_constant(uint64_t bits, Type type);
uint64_t inline_constant_value(Reg reg, Type type);

// The operand of s_waitcnt: how many operations of each kind may still be outstanding.
struct WaitCounts {
    static constexpr uint8_t max_vm = 63, max_exp = 7, max_lgkm = 63;
    uint8_t vm = max_vm, exp = max_exp, lgkm = max_lgkm;

    static WaitCounts unpack(uint32_t imm) {
        return {uint8_t((imm & 15) | (imm >> 14 & 3) << 4), uint8_t(imm >> 4 & 7), uint8_t(imm >> 8 & 63)};
    }
    int32_t pack() const { return (vm & 15) | exp << 4 | lgkm << 8 | (vm >> 4) << 14; }
    bool operator==(const WaitCounts&) const = default;
};

} // namespace tepui::rdna
