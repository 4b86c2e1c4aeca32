#include "amd/compiler/target.h"

#include <algorithm>

#include "amd/isa/timing.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

enum ImplicitResource : uint32_t {
    UsesExec = 1,
    UsesM0 = 2,
    UsesMemory = 4,
    UsesLds = 8,
    UsesScratch = 16,
    UsesExports = 32
};

uint32_t special_registers_of(std::span<const Operand> operands) {
    uint32_t resources = 0;
    for (const Operand& operand : operands)
        if (operand.payload & Special)
            resources |= operand.value == exec ? uint32_t{UsesExec} : operand.value == m0 ? uint32_t{UsesM0} : 0;
    return resources;
}

mir::Timing pseudo_timing(const mir::Instr& instr) {
    if (instr.opcode == Fence)
        return {.writes = UsesMemory | UsesLds | UsesExports};
    if (instr.opcode == EndIfNoLane)
        return {.barrier = true};
    return {.latency = 2, .reads = instr.opcode == MaskWord ? 0 : uint32_t{UsesExec}};
}

unsigned vgpr_granule(unsigned wave_size) {
    return wave_size == 64 ? 8 : 16;
}

unsigned vgprs_per_simd(unsigned wave_size) {
    return wave_size == 64 ? 512 : 1024;
}

} // namespace

mir::Target describe_target(unsigned wave_size) {
    using mir::Edges;
    return {
        .banks = {{.name = "s", .size = spill_base_sgpr, .tuple_alignment = 4, .extra_first = vcc, .extra_count = 2},
                  {.name = "lanes", .memory = true, .host = VgprBank, .slots_per_host = wave_size},
                  {.name = "v",
                   .edges = Edges::Logical,
                   .size = 256,
                   .cheap_swap = true,
                   .spill_batch = 4,
                   .spill_vectors = true},
                  {.name = "scratch", .edges = Edges::Logical, .memory = true}},
        .classes = {{"s", SgprBank, 1, LaneSlot},
                    {"mask", SgprBank, 2, LanePairSlot},
                    {"lane", LaneBank},
                    {"lanes", LaneBank, 2},
                    {"v", VgprBank, 1, ScratchSlot},
                    {"slot", ScratchBank}}};
}

unsigned allocated_vgprs(unsigned vgprs, unsigned wave_size) {
    return align_up(std::clamp(vgprs, 1U, 256U), vgpr_granule(wave_size));
}

unsigned waves_per_simd(unsigned vgprs, unsigned wave_size) {
    return std::min(16U, vgprs_per_simd(wave_size) / allocated_vgprs(vgprs, wave_size));
}

unsigned vgpr_budget(unsigned vgprs, unsigned wave_size) {
    const unsigned granule = vgpr_granule(wave_size);
    return std::min(256U, vgprs_per_simd(wave_size) / waves_per_simd(vgprs, wave_size) / granule * granule);
}

Op for_masks(Op narrow, unsigned wave_size) {
    if (wave_size == 32)
        return narrow;
    switch (narrow) {
    case Op::s_mov_b32: return Op::s_mov_b64;
    case Op::s_not_b32: return Op::s_not_b64;
    case Op::s_and_b32: return Op::s_and_b64;
    case Op::s_or_b32: return Op::s_or_b64;
    case Op::s_xor_b32: return Op::s_xor_b64;
    case Op::s_andn2_b32: return Op::s_andn2_b64;
    case Op::s_orn2_b32: return Op::s_orn2_b64;
    case Op::s_nand_b32: return Op::s_nand_b64;
    case Op::s_nor_b32: return Op::s_nor_b64;
    case Op::s_xnor_b32: return Op::s_xnor_b64;
    case Op::s_bfm_b32: return Op::s_bfm_b64;
    case Op::s_wqm_b32: return Op::s_wqm_b64;
    case Op::s_cselect_b32: return Op::s_cselect_b64;
    case Op::s_and_saveexec_b32: return Op::s_and_saveexec_b64;
    case Op::s_or_saveexec_b32: return Op::s_or_saveexec_b64;
    case Op::s_cmp_lg_u32: return Op::s_cmp_lg_u64;
    case Op::s_ff1_i32_b32: return Op::s_ff1_i32_b64;
    case Op::s_lshl_b32: return Op::s_lshl_b64;
    default: fail_check("the opcode has a 64-bit form", __func__);
    }
}

mir::Timing LatencyModel::timing(const mir::Program& program, const mir::Instr& instr) const {
    if (instr.opcode >= op_count)
        return pseudo_timing(instr);
    const OpInfo& op = info(Op(instr.opcode));
    mir::Timing timing{.latency = uint16_t(result_latency(op.unit)),
                       .cycles = uint8_t(issue_cycles(op.unit, wave_size_))};
    if (op.unit <= Unit::Salu) {
        timing.reads = special_registers_of(program.srcs(instr));
        timing.writes =
            special_registers_of(program.defs(instr)) | (op.has(OpFlag::WritesExec) ? uint32_t{UsesExec} : 0);
        timing.barrier = op.unit == Unit::Control;
        return timing;
    }
    timing.reads = (op.unit == Unit::Smem ? 0 : uint32_t{UsesExec}) | (op.has(OpFlag::ReadsM0) ? uint32_t{UsesM0} : 0);
    if (op.is_valu())
        return timing;
    const uint32_t memory = op.unit == Unit::Export            ? UsesExports
                            : op.unit == Unit::Lds             ? UsesLds
                            : op.encoding == Encoding::Scratch ? UsesScratch
                                                               : UsesMemory;
    if (op.has(OpFlag::Stores) || op.unit == Unit::Export || Fields::of(instr).glc)
        timing.writes = memory;
    else if (!Fields::of(instr).reorderable)
        timing.reads |= memory;
    if (op.has(OpFlag::Loads) && !op.is_atomic())
        timing.clause = uint8_t(op.encoding) + 1;
    return timing;
}

} // namespace tepui::rdna
