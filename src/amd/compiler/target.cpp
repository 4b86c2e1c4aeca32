#include "amd/compiler/target.h"

#include "amd/isa/timing.h"

namespace tepui::rdna {
namespace {

// State that is no mir value. The scheduler keeps a write to one of these in order with its other reads and writes.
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
    if (instr.opcode == EndIfNoLane || instr.opcode == JumpToPart)
        return {.barrier = true};
    if (instr.opcode == Interpolate)
        return {.latency = uint16_t(result_latency(Unit::Valu)), .reads = UsesExec | UsesM0};
    const bool is_scalar = instr.opcode == MaskWord || instr.opcode == MakeMask || instr.opcode == ConstantData;
    return {.latency = 2, .reads = is_scalar ? 0 : uint32_t{UsesExec}};
}

} // namespace

mir::Target describe_target(unsigned wave_size) {
    // A VGPR holds a value for each lane, so it follows the paths of single lanes. An SGPR follows the whole wave.
    using mir::Edges;
    return {
        .banks = {{.name = "s", .size = spill_base_sgpr, .tuple_alignment = 4, .extra_first = vcc, .extra_count = 2},
                  {.name = "lanes", .memory = true, .host = VgprBank, .slots_per_host = wave_size},
                  {.name = "v",
                   .edges = Edges::Logical,
                   .size = vgpr_count,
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

mir::Timing LatencyModel::timing(const mir::Program& program, const mir::Instr& instr) const {
    if (instr.opcode >= op_count)
        return pseudo_timing(instr);
    const OpInfo& op = info(Op(instr.opcode));
    // A clock keeps its place.
    if (Op(instr.opcode) == Op::s_memrealtime || Op(instr.opcode) == Op::s_sendmsg_rtn_b64 ||
        Op(instr.opcode) == Op::s_getreg_b32)
        return {.barrier = true};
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
    timing.reads |= Fields::of(instr).gds ? uint32_t{UsesM0} : 0;
    const uint32_t memory = op.unit == Unit::Export            ? UsesExports
                            : op.unit == Unit::Lds             ? UsesLds
                            : op.encoding == Encoding::Scratch ? UsesScratch
                                                               : UsesMemory;
    // A coherent load counts as a write, so that it also keeps its order with other loads.
    if (op.has(OpFlag::Stores) || op.unit == Unit::Export || (Fields::of(instr).glc && !Fields::of(instr).reorderable))
        timing.writes = memory;
    else if (!Fields::of(instr).reorderable)
        timing.reads |= memory;
    // Loads of one encoding are kept together, so that form_clauses() finds them side by side.
    if (op.has(OpFlag::Loads) && !op.is_atomic())
        timing.clause = uint8_t(op.encoding) + 1;
    return timing;
}

} // namespace tepui::rdna
