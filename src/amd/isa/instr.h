// One RDNA instruction as plain data, and what the opcode table says of it. The compiler, the assembler and the
// simulator all share this form. Members have the names that AMD's "RDNA 2 Instruction Set Architecture" gives them.
// Where RDNA3 stores the same thing in another way, as it does m0, the counts of s_waitcnt and the upper half of a
// VGPR, an Instr keeps RDNA2's way, and only the codec knows.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>

#include "amd/isa/generation.h"
#include "amd/isa/rdna_opcodes.h"

namespace tepui::rdna {

// An operand as the 9-bit source fields number it: SGPRs and special registers, then constants, then VGPRs. It reads
// as a number, but a number becomes a Reg only through sgpr(), vgpr(), small_constant() or a cast.
enum Reg : uint16_t {
    first_sgpr = 0,
    vcc = 106,
    m0 = 124,
    null_reg = 125, // reads as 0, and drops what is written to it
    exec = 126,
    exec_hi = 127,
    // In the SADDR field of a scratch access: neither an SGPR nor a VGPR takes part in the address.
    no_scratch_address = 127,
    zero = 128,
    minus_one = 193,
    pops_exiting_wave_id = 239, // the last wave that has left the ordered section of a pixel shader
    first_inline_float = 240,
    last_inline_float = 248,
    scc = 253,
    literal = 255, // the 32 bits that follow the instruction
    first_vgpr = 256,
};
constexpr unsigned sgpr_count = 106, vgpr_count = 256;

constexpr Reg operator+(Reg reg, std::integral auto distance) {
    return Reg(unsigned{reg} + distance);
}
constexpr Reg sgpr(unsigned index) {
    return first_sgpr + index;
}
constexpr Reg vgpr(unsigned index) {
    return first_vgpr + index;
}
// The inline constant for a number from 0 to 64.
constexpr Reg small_constant(unsigned value) {
    return zero + value;
}
constexpr bool is_vgpr(Reg reg) {
    return reg >= first_vgpr;
}
constexpr bool is_scalar_register(Reg reg) {
    return reg < zero && reg != null_reg;
}
constexpr bool is_inline_constant(Reg reg) {
    return (reg >= zero && reg <= 208) || (reg >= first_inline_float && reg <= last_inline_float);
}

// The places of an instruction's operands. Sdst is a second result, such as a carry.
enum Slot : uint8_t { Dst, Sdst, Src0, Src1, Src2, Src3, SlotCount };

// B is bits or an unsigned number, I a signed one, and x2 a pair in one register. `Mask` has a bit for each lane of the
// wave. The size of `Varies` depends on the instruction's other fields. A `Matrix` has 16 x 16 words, spread over the
// wave's lanes.
// clang-format off
enum class Type : uint8_t {
    None, B32, I32, F32, B16, I16, F16, B16x2, I16x2, F16x2, B64, I64, F64, B96, B128, B256, B512, Mask, Varies,
    Matrix,
};
// clang-format on
constexpr bool is_16_bit(Type type) {
    return type == Type::B16 || type == Type::I16 || type == Type::F16;
}
constexpr bool is_pair(Type type) {
    return type == Type::B16x2 || type == Type::I16x2 || type == Type::F16x2;
}
constexpr bool is_64_bit(Type type) {
    return type == Type::B64 || type == Type::I64 || type == Type::F64;
}
constexpr bool is_float(Type type) {
    return type == Type::F16 || type == Type::F16x2 || type == Type::F32 || type == Type::F64;
}

// Code relies on this order: the units from Smem on finish later, and need an s_waitcnt.
enum class Unit : uint8_t { Control, Branch, Salu, Valu, SlowValu, DoubleValu, Smem, Vmem, Lds, Export, ParameterLoad };

struct OpFlag {
    enum : uint32_t {
        ReadsScc = 1 << 0,
        WritesScc = 1 << 1,
        WritesExec = 1 << 2,
        ReadsM0 = 1 << 3,
        ReadsDst = 1 << 4,
        Loads = 1 << 5,
        Stores = 1 << 6, // an atomic both loads and stores
        IgnoresExec = 1 << 7,
        OneForm = 1 << 8, // has no VOP3, SDWA or DPP encoding
        NarrowBus = 1 << 9, // may read one scalar value, not two
        Mixed = 1 << 10, // op_sel_hi chooses between f32 and f16 for each source
        SignExtends = 1 << 11, // a load of a byte or a short
        Formatted = 1 << 12, // a buffer access that converts to or from the descriptor's format
        Half = 1 << 21, // an access whose data are 16 bits wide; a load keeps the rest of its register
        HighHalf = 1 << 22, // and they are in the upper half
        Stride64 = 1 << 23, // the offsets of an LDS pair count 64 elements each
        SignsInNeg = 1 << 26, // a bit of `neg` makes the bytes of its source signed
        Streamout = 1 << 27, // a GDS instruction on the counters or the lock that streamout has there
        // The rest describe image instructions.
        Sampled = 1 << 13,
        Gather = 1 << 14,
        LevelZero = 1 << 15,
        // Each of these adds address registers. They come in this order, with the coordinates before the level.
        Offset = 1 << 16,
        Bias = 1 << 17,
        Compare = 1 << 18,
        Gradients = 1 << 19,
        Level = 1 << 20,
        MinLevel = 1 << 24,
        HalfGradients = 1 << 25, // with Gradients: they are 16 bits wide
    };
};

// Increment and Decrement wrap at their operand. FAdd is only for 32 bits, and on RDNA2 only for LDS.
// clang-format off
enum class Atomic : uint8_t {
    Swap, CompareSwap, Add, Sub, SMin, UMin, SMax, UMax, And, Or, Xor, Increment, Decrement, FCompareSwap, FMin, FMax,
    FAdd,
};
// clang-format on

constexpr uint8_t no_dual_code = 0xff;

// A row of the opcode table, which is generated from opcodes.py. A related opcode is Op::none where there is none.
struct OpInfo {
    const char* name; // see also op_name()
    Encoding encoding; // the shortest
    Unit unit;
    std::array<uint16_t, generation_count> codes;
    uint32_t flags;
    // A comparison is true for the outcomes in this mask: 1 less, 2 equal, 4 greater, 8 unordered. For scalar bitwise
    // logic it is the truth table, where bit 2 * a + b is the result for those inputs.
    uint8_t condition;
    // What tells it from the rest of its family: the bytes of a load or store, an Atomic, or a shift count. An LDS
    // pair has the bytes of one element, and a formatted access those that it takes up in registers.
    uint8_t variant;
    std::array<Type, SlotCount> types;
    Op swapped; // gives the same result with the first two sources exchanged
    Op inverse; // the opposite comparison or branch
    Op writing_exec; // the v_cmpx of a v_cmp
    Op wide; // the scalar opcode that does the same to 64 bits
    std::array<uint64_t, generation_count> encodings; // a bit for each Encoding
    uint8_t dual_code = no_dual_code; // see dual.h

    bool has(uint32_t any_of_flags) const { return (flags & any_of_flags) != 0; }
    bool has_form(Encoding form, Generation generation = Generation::Rdna2) const {
        return (encodings[unsigned(generation)] >> unsigned(form) & 1) != 0;
    }
    bool exists_in(Generation generation) const { return encodings[unsigned(generation)] != 0; }
    bool is_valu() const { return unit >= Unit::Valu && unit <= Unit::DoubleValu; }
    bool is_atomic() const { return has(OpFlag::Loads) && has(OpFlag::Stores); }
};

extern const OpInfo op_infos[op_count];
inline const OpInfo& info(Op op) {
    return op_infos[unsigned(op)];
}

// As that generation's assembly text spells it.
const char* op_name(Op op, Generation generation);

// Opcodes that differ only in one respect form a family, which is named by one of them. The member must exist.
Op family_member(Op head, unsigned variant);
// `one_dword` is the load or store of 4 bytes. A smaller load fills the rest of its register with zeros.
inline Op with_size(Op one_dword, unsigned bytes) {
    return family_member(one_dword, bytes);
}
// `head` is a buffer, global or image swap, or ds_add_u32 or ds_add_rtn_u32, or the 64-bit form of one.
inline Op with_atomic(Op head, Atomic atomic) {
    return family_member(head, unsigned(atomic));
}
// `plain` samples or gathers with neither a comparison nor an offset.
inline Op with_sample_operands(Op plain, bool compare, bool offset) {
    return family_member(plain, compare + 2 * offset);
}

// SDWA (sub-dword addressing) reads or writes one byte or half of a register.
enum SdwaSelect : uint8_t { Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword };
enum SdwaUnused : uint8_t { UnusedPad, UnusedSext, UnusedPreserve };
enum ImageDim : uint8_t { Dim1D, Dim2D, Dim3D, DimCube, Dim1DArray, Dim2DArray, Dim2DMsaa, Dim2DMsaaArray };
// RDNA3 has neither the null target nor parameters. It takes the two colours of dual-source blending through two
// targets of their own: the first has both colours of each even lane, in that lane and the next, and the second those
// of the odd.
enum ExportTarget : uint8_t {
    Mrt0 = 0,
    MrtZ = 8,
    NullTarget = 9,
    Pos0 = 12,
    PrimitiveTarget = 20,
    DualSource0 = 21,
    DualSource1 = 22,
    Param0 = 32
};
// DPP (data-parallel primitives) takes the first source from another lane, within a row of 16.
// These are the values of dpp_ctrl. Below DppRowShl is quad_perm; the row operations add their distance or lane.
enum DppControl : uint16_t {
    DppRowShl = 0x100,
    DppRowShr = 0x110,
    DppRowRor = 0x120,
    DppRowMirror = 0x140,
    DppRowHalfMirror = 0x141,
    DppRowShare = 0x150,
    DppRowXmask = 0x160,
};
// What the export after the position holds. The point size is in x and the shading rate in y; z has the layer, and the
// viewport from bit 16 up.
enum MiscOutput : uint8_t { MiscPointSize = 1, MiscLayer = 2, MiscViewport = 4, MiscShadingRate = 8 };
// The ring of a legacy geometry shader has the same word of so many threads side by side.
constexpr uint32_t interleaved_ring_lanes = 16;
constexpr uint32_t max_buffer_stride = 16383;
// Of s_sendmsg. A geometry message also has one of the last two, and the stream from bit 8 up.
constexpr uint16_t message_gs = 2, message_gs_done = 3, message_ordered_ps_done = 7, message_gs_alloc_req = 9;
constexpr uint16_t message_cuts = 1 << 4, message_emits = 1 << 5;
// RDNA3 gives the numbers of the geometry messages to these. The last is for s_sendmsg_rtn.
constexpr uint16_t message_hs_tessfactor = 2, message_dealloc_vgprs = 3, message_get_realtime = 0x83;

enum HardwareRegister : uint8_t {
    HwMode = 1,
    HwFlatScratchLo = 20,
    HwFlatScratchHi = 21,
    HwPopsPacker = 25,
    HwShaderCycles = 29,
};
// The operand of s_getreg and s_setreg.
struct HardwareField {
    uint8_t id = 0, lowest = 0, width = 32;

    static constexpr HardwareField unpack(uint32_t imm) {
        return {uint8_t(imm & 63), uint8_t(imm >> 6 & 31), uint8_t((imm >> 11 & 31) + 1)};
    }
    constexpr uint16_t pack() const { return id | lowest << 6 | (width - 1) << 11; }
};
constexpr uint16_t hwreg_flat_scratch_lo = HardwareField{HwFlatScratchLo}.pack();
constexpr uint16_t hwreg_flat_scratch_hi = HardwareField{HwFlatScratchHi}.pack();

// The low byte of the MODE register, and FLOAT_MODE of a program's resource register.
struct FloatMode {
    enum Rounding : uint8_t { NearestEven, Up, Down, TowardZero };
    enum Denormals : uint8_t { Flush = 0, KeepInputs = 1, KeepResults = 2, Keep = 3 };
    uint8_t bits = 0xc0;

    // One pair of fields is for 32-bit floats, and the other for both 16 and 64 bits.
    constexpr Rounding rounding(Type type) const { return Rounding(bits >> (type == Type::F32 ? 0 : 2) & 3); }
    constexpr Denormals denormals(Type type) const { return Denormals(bits >> (type == Type::F32 ? 4 : 6) & 3); }
    bool operator==(const FloatMode&) const = default;
};
constexpr unsigned max_image_addresses = 13;

// Memory instructions keep the vector address in Src0, the descriptor or scalar base in Src1, the scalar offset or
// sampler in Src2 and the data in Src3. SMEM has base and offset in Src0 and Src1; DS has address and data in Src0-2.
struct Instr {
    Op op = Op::none;
    Encoding encoding = Encoding::Sop1;
    uint8_t nsa_dwords = 0; // of image addresses that are not consecutive
    std::array<Reg, SlotCount> reg{};
    uint32_t literal = 0;
    // simm16, a memory offset, dpp_ctrl, DPP8's three bits for each of eight lanes, wait_exp or wait_vdst
    int32_t imm = 0;
    uint8_t neg = 0, abs = 0, sext = 0; // a bit for each source; packed operations keep neg_hi in `abs`
    uint8_t op_sel = 0, op_sel_hi = 0, clamp = 0, omod = 0;
    uint8_t dst_sel = 0, dst_unused = 0, src0_sel = 0, src1_sel = 0; // SDWA
    uint8_t row_mask = 0, bank_mask = 0, bound_ctrl = 0, fi = 0; // DPP
    uint8_t glc = 0, slc = 0, dlc = 0; // cache policy; on an atomic, glc asks for the old value
    // The address registers of a buffer access hold an offset, an index or both. On RDNA3, a scratch access with
    // `offen` adds a VGPR to its SGPR.
    uint8_t offen = 0, idxen = 0;
    uint8_t offset0 = 0, offset1 = 0; // of the two words of an LDS pair
    uint8_t dmask = 0, dim = 0, unorm = 0; // an export keeps its enable bits in dmask
    uint8_t a16 = 0, d16 = 0; // an image's coordinates or data are 16 bits wide, two to a register
    uint8_t tfe = 0, lwe = 0; // a load writes one more register, which says whether its texels were resident
    uint8_t format = 0; // of a typed buffer access, numbered as in a descriptor
    uint8_t gds = 0; // a DS instruction goes to the global data share, and not to LDS
    uint8_t high = 0; // a 16-bit interpolation takes the attribute's upper half
    uint8_t target = 0, channel = 0; // of an export, or the attribute of an interpolation
    uint8_t compr = 0, done = 0, vm = 0; // an export has 16-bit channels, is the last, sets the pixels' mask
    std::array<uint8_t, max_image_addresses - 1> nsa{}; // the VGPRs of the image addresses after the first

    bool operator==(const Instr&) const = default;
};

inline Instr make_instr(Op op, const std::array<Reg, SlotCount>& regs = {}, int32_t imm = 0) {
    return {.op = op, .encoding = info(op).encoding, .reg = regs, .imm = imm};
}

constexpr bool is_sdwa(Encoding e) {
    return e == Encoding::Vop1Sdwa || e == Encoding::Vop2Sdwa || e == Encoding::VopcSdwa || e == Encoding::VopcSdwaVcc;
}
constexpr bool is_dpp(Encoding e) {
    using enum Encoding;
    return e == Vop1Dpp || e == Vop2Dpp || e == VopcDpp || e == Vop3Dpp || e == Vop3ToSgprDpp || e == Vop3CarryDpp ||
           e == Vop3pDpp;
}
constexpr bool is_dpp8(Encoding e) {
    using enum Encoding;
    return e == Vop1Dpp8 || e == Vop2Dpp8 || e == VopcDpp8 || e == Vop3Dpp8 || e == Vop3ToSgprDpp8 ||
           e == Vop3CarryDpp8 || e == Vop3pDpp8;
}
// These three take in the forms with DPP. formats.py lists the encodings of each kind together.
constexpr bool is_short_vector(Encoding e) {
    return e >= Encoding::Vop1Sdwa && e <= Encoding::Vop2Ak;
}
constexpr bool is_vop3(Encoding e) {
    return e >= Encoding::Vop3Dpp && e <= Encoding::Vop3Carry;
}
constexpr bool is_vop3p(Encoding e) {
    return e >= Encoding::Vop3pDpp && e <= Encoding::Vop3p;
}
constexpr bool is_mimg(Encoding e) {
    return e == Encoding::MimgLoad || e == Encoding::MimgStore;
}
constexpr bool is_mubuf(Encoding e) {
    return e == Encoding::MubufLoad || e == Encoding::MubufStore;
}
constexpr bool is_mtbuf(Encoding e) {
    return e == Encoding::MtbufLoad || e == Encoding::MtbufStore;
}
constexpr bool is_buffer(Encoding e) {
    return is_mubuf(e) || is_mtbuf(e);
}
// Whether the next instruction is never reached from this one.
constexpr bool ends_path(Op op) {
    return op == Op::s_branch || op == Op::s_endpgm || op == Op::s_setpc_b64;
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
    return slot == Src0 && instr.nsa_dwords != 0 && i != 0 ? vgpr(instr.nsa[i - 1]) : operand_reg(instr, slot) + i;
}
bool has_literal(const Instr& instr);
unsigned size_in_dwords(const Instr& instr);

// The addresses of an image instruction. OpFlag gives their order. Offset, bias and reference have a register each.
// With `a16`, the coordinates and the level after them lie two to a register. So do the 16-bit gradients of each
// direction, which starts in a new register.
struct ImageAddress {
    uint8_t gradients = 0; // for each of the two directions
    uint8_t coordinates = 0; // image_get_lod takes no layer
    uint8_t size = 0; // in registers, for all of them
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
    // As RDNA3 stores them.
    static WaitCounts unpack_rdna3(uint32_t imm) {
        return {uint8_t(imm >> 10 & 63), uint8_t(imm & 7), uint8_t(imm >> 4 & 63)};
    }
    int32_t pack_rdna3() const { return exp | lgkm << 4 | vm << 10; }
    bool operator==(const WaitCounts&) const = default;
};

// The fields of s_waitcnt_depctr's operand. It waits for those that it sets to 0, and the other bits are ones.
struct Dependency {
    enum : uint16_t {
        SaluSgprs = 0x0001, // sa_sdst: the scalar ALU has written its SGPRs
        ValuVcc = 0x0002, // va_vcc
        MemorySources = 0x001c, // vm_vsrc: memory instructions have read their VGPRs
        ValuSgprs = 0x0e00, // va_sdst
        ValuVgprs = 0xf000, // va_vdst
    };
};

// The operand of s_delay_alu: the next instruction waits for one result, and the one `skip` after it for another.
struct AluDelay {
    // The numbers of the results: of the Nth last vector instruction up to 4, of the Nth last transcendental up to 3,
    // and of the scalar ALU in N cycles up to 3, where N is added to these. 0 waits for nothing.
    static constexpr uint8_t valu = 0, transcendental = 4, salu = 8, max_skip = 5;
    uint8_t first = 0, skip = 0, second = 0;

    static constexpr AluDelay unpack(uint32_t imm) {
        return {uint8_t(imm & 15), uint8_t(imm >> 4 & 7), uint8_t(imm >> 7 & 15)};
    }
    constexpr int32_t pack() const { return first | skip << 4 | second << 7; }
};

// These run in a unit of their own, beside the other vector instructions.
inline bool is_transcendental(Op op) {
    return (info(op).unit == Unit::SlowValu && info(op).encoding == Encoding::Vop1) || op == Op::v_rcp_f64 ||
           op == Op::v_rsq_f64 || op == Op::v_sqrt_f64;
}

} // namespace tepui::rdna
