// RDNA as mir sees it: the register banks, and how an instruction is held before allocation.
//
// An opcode is an Op or a PseudoOp. Defs and sources come in the order of the opcode's slots. After them come an image
// instruction's further addresses, or the source that a def is tied to. EXEC, SCC and m0 are not allocated: the first
// and the last are named by special() operands, and SCC lives only inside a group of instructions.
#pragma once

#include <bit>

#include "amd/isa/instr.h"
#include "compiler/mir/form/mir.h"
#include "compiler/mir/scheduling/schedule.h"
#include "util/error.h"

namespace tepui::rdna {

using mir::Operand;

// SGPRs spill to the lanes of VGPRs, which mir sees as a bank of their own, and VGPRs spill to scratch memory.
enum BankIndex : mir::BankId { SgprBank, LaneBank, VgprBank, ScratchBank };
// A boolean is a lane mask, with a bit for each lane: an Sgpr in a wave32, and an SgprPair in a wave64.
enum ClassIndex : mir::ClassId { Sgpr, SgprPair, LaneSlot, LanePairSlot, Vgpr, ScratchSlot };
// The allocator leaves this SGPR and the next alone. They hold the base of the spill slots that an immediate offset
// cannot reach, and serve as a temporary for swaps.
constexpr Reg spill_base_sgpr = sgpr(104);
// Reductions work in this many VGPRs above the allocated ones, since they write lanes that are off.
constexpr unsigned whole_wave_vgprs = 2;
// A shuffle between the halves of a wave64 takes this many shared VGPRs, which follow the wave's own.
constexpr unsigned shared_vgprs = 8;
// An SGPR that is spilled to scratch passes through one VGPR, and its address lies in another.
constexpr unsigned spill_transit_vgprs = 2;

mir::Target describe_target(unsigned wave_size);
// An instruction's opcode and its Fields, for mir's printer.
std::string opcode_text(const mir::Instr& instr);

// Instructions that stay whole until registers are known. lower_to_hardware() expands them.
enum PseudoOp : uint16_t {
    BranchIfNoLane = op_count, // src: a lane mask
    EndIfNoLane, // a pixel wave that has lost all its lanes ends here; `imm` is set inside an ordered section
    MaskWord, // def = word `imm` of a lane mask
    Fence, // `imm` is a mask of FenceFlag
    Reduce, // defs: result, saved EXEC, an SGPR; srcs: value, identity, Op; `imm` is the cluster size
    InclusiveScan,
    ExclusiveScan,
    ShuffleLoop, // defs: result, two masks, an SGPR; srcs: value, lane
    SharedShuffle, // across the halves of a wave64. defs: result, two masks; srcs: value, 4 * lane
    MakeMask, // def = a lane mask of a wave64, from a pair of SGPRs
    ConstantData, // def = a pair, whose low word addresses the data behind the code
    KeepAlive, // has no code, but its source keeps its register in all lanes up to here
    JumpToPart, // srcs: an address, and the arguments of the program there in their fixed registers
    Interpolate, // loads an attribute into a whole-wave VGPR and reads it; srcs: the barycentrics, unless it is flat
};
enum FenceFlag : uint8_t {
    FenceLds = 1, // waits for LDS accesses
    FenceMemory = 2, // and for vector memory
    FenceBarrier = 4,
    FenceL0 = 8, // invalidates the compute unit's cache
    FenceL1 = 16, // and the shader array's
    FenceAll = 32, // waits for everything, since another program follows
};

// The modifiers of an instruction, packed into mir::Instr::payload. Most are those of the same name in Instr.
struct Fields {
    int32_t imm : 24 = 0;
    uint32_t target : 6 = 0;
    uint32_t channel : 2 = 0;
    uint32_t clamp : 1 = 0;
    uint32_t omod : 2 = 0;
    uint32_t dpp : 1 = 0;
    uint32_t glc : 1 = 0;
    uint32_t offen : 1 = 0;
    uint32_t idxen : 1 = 0;
    uint32_t dmask : 4 = 0;
    uint32_t dim : 3 = 0;
    uint32_t unorm : 1 = 0;
    uint32_t compr : 1 = 0;
    uint32_t done : 1 = 0;
    uint32_t reorderable : 1 = 0; // a load that no store can change
    uint32_t epilog : 1 = 0; // converts or exports a colour; Mesa compiles those apart, so statistics leave it out
    uint32_t slc : 1 = 0;
    uint32_t tfe : 1 = 0; // the last source is the zeros that the result starts as
    uint32_t gds : 1 = 0;
    uint32_t format : 7 = 0;
    uint32_t active_only : 1 = 0; // DPP reads 0 from a lane that is off
    uint32_t high : 1 = 0; // an interpolation of an attribute's upper half
    uint32_t half : 1 = 0; // an Interpolate of 16 bits

    static Fields of(const mir::Instr& instr) { return std::bit_cast<Fields>(instr.payload); }
    uint64_t pack() const { return std::bit_cast<uint64_t>(*this); }
};

// The modifiers of a source, in Operand::payload.
enum OperandBit : uint32_t {
    Negate = 1,
    Absolute = 2,
    SignExtend = 4,
    Special = 8, // the immediate is the Reg of a register that is not allocated, or of a 64-bit inline constant
    Narrow = 16, // a 16-bit float, read by an instruction that can also take 32 bits
    SelectShift = 5, // above it, one more than the SdwaSelect of the part that is read; 0 for all of it
};

inline Operand imm(uint32_t bits) {
    return Operand::immediate(bits);
}
// The second source of s_bfe.
inline Operand bit_field(unsigned offset, unsigned width) {
    return imm(width << 16 | offset);
}
inline Operand special(Reg reg) {
    return Operand::immediate(reg, Special);
}
inline Reg special_register(const Operand& operand) {
    return Reg(uint32_t{operand.value});
}
inline bool is_constant(const Operand& operand) {
    return !operand.is_register() && (operand.payload & Special) == 0;
}
// One byte or half of an operand, which SDWA (sub-dword addressing) or op_sel reads without an instruction.
inline Operand select_part(const Operand& operand, SdwaSelect part, bool is_signed = false) {
    return operand.with_payload(operand.payload | (part + 1U) << SelectShift | (is_signed ? unsigned{SignExtend} : 0));
}

// The form of a 32-bit scalar opcode that works on a whole lane mask.
inline Op for_masks(Op narrow, unsigned wave_size) {
    TEPUI_CHECK(info(narrow).wide != Op::none);
    return wave_size == 64 ? info(narrow).wide : narrow;
}

// Tells mir's scheduler how long an instruction takes, and which orderings its operands do not show.
class LatencyModel : public mir::ScheduleModel {
public:
    explicit LatencyModel(unsigned wave_size) : wave_size_(wave_size) {}
    mir::Timing timing(const mir::Program& program, const mir::Instr& instr) const override;

private:
    unsigned wave_size_;
};

} // namespace tepui::rdna
