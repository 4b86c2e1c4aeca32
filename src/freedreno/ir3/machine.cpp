#include "freedreno/ir3/machine.h"

#include "freedreno/isa/counts.h"
#include "freedreno/isa/hazards.h"

namespace tepui::ir3 {
namespace {

// What orders instructions besides their registers.
enum Ordered : uint32_t { GlobalMemory = 1, LocalMemory = 2, PrivateMemory = 4, Varyings = 8, SharedRegisters = 16 };

uint32_t memory_of(adreno::Op op) {
    switch (op) {
    case adreno::Op::Ldg:
    case adreno::Op::Stg:
    case adreno::Op::AtomicG:
    case adreno::Op::LdibB:
    case adreno::Op::StibB:
    case adreno::Op::AtomicB: return GlobalMemory;
    case adreno::Op::Ldl:
    case adreno::Op::Stl:
    case adreno::Op::Ldlw:
    case adreno::Op::Stlw:
    case adreno::Op::AtomicL: return LocalMemory;
    case adreno::Op::Ldp:
    case adreno::Op::Stp: return PrivateMemory;
    default: return 0;
    }
}

} // namespace

mir::Target describe_target(uint32_t predicates) {
    constexpr mir::Edges lanes = mir::Edges::Logical;
    return {
        .banks = {{.name = "a0", .edges = lanes, .size = 1},
                  {.name = "a1", .edges = lanes, .size = 1},
                  {.name = "p", .edges = lanes, .size = predicates},
                  // The reserve is the base address of spills.
                  {.name = "r",
                   .edges = lanes,
                   .size = max_register_vec4s * units_per_vec4,
                   .round_robin = true,
                   .spill_reserve = 2,
                   .spill_batch = 4,
                   .spill_vectors = true},
                  {.name = "private", .edges = lanes, .memory = true}},
        .classes = {{"a0", A0Bank},
                    {"a1", A1Bank},
                    {"p", PredicateBank},
                    {"half", RegisterBank, 1, HalfSlot, adreno::lane_registers},
                    {"full", RegisterBank, 2, FullSlot},
                    {"half_slot", SlotBank, 1},
                    {"full_slot", SlotBank, 2}},
    };
}

bool TimingModel::runs_on_alu(const mir::Instr& instr) const {
    if (instr.is_pseudo())
        return instr.opcode == mir::kCopy || instr.opcode == mir::kSwap;
    return code_.instruction(instr).is_alu();
}

mir::Timing TimingModel::timing(const mir::Program& /*program*/, const mir::Instr& instr) const {
    if (instr.opcode == mir::kReload || instr.opcode == mir::kSpill)
        return {.latency = uint16_t(instr.opcode == mir::kReload ? 40 : 1),
                .cycles = 0,
                .queue = uint8_t(instr.opcode == mir::kReload ? adreno::Sync::Sy : adreno::Sync::None)};
    if (instr.is_pseudo())
        return {.latency = uint16_t(runs_on_alu(instr) ? adreno::alu_delay + 1 : 0), .cycles = runs_on_alu(instr)};
    const adreno::Instruction& instruction = code_.instruction(instr);
    const adreno::OpInfo& op = adreno::info(instruction.op);
    mir::Timing timing{.latency = adreno::alu_delay + 1, .cycles = uint8_t(adreno::delay_slots_filled(instruction))};
    if (op.is_ss || op.is_sy) {
        timing.latency = uint16_t(adreno::result_latency(instruction, wide_) + 1);
        timing.queue = uint8_t(adreno::result_sync(instruction));
    }
    const bool keeps_place = op.is_store || op.is_atomic || code_.templates[instr.payload].coherent;
    (keeps_place ? timing.writes : timing.reads) = memory_of(instruction.op);
    if (op.is_varying)
        timing.reads = Varyings;
    if (instruction.op == adreno::Op::Kill)
        timing.writes = Varyings | GlobalMemory;
    if (op.category == 7)
        timing.writes = GlobalMemory | LocalMemory;
    if (instr.opcode == Ballot || instr.opcode == ReadLane)
        timing.writes = SharedRegisters;
    timing.barrier = instr.opcode == KillAndExit || instruction.op == adreno::Op::Shpe;
    return timing;
}

uint32_t TimingModel::delay(const mir::Program& program, const mir::Instr& producer, const mir::Instr& consumer,
                            unsigned source, uint32_t latency) const {
    if (!runs_on_alu(producer))
        return latency;
    if (consumer.is_pseudo())
        return consumer.opcode == mir::kSpill ? adreno::long_delay + 1 : latency;
    const adreno::Instruction& instruction = code_.instruction(consumer);
    const mir::Operand& operand = program.srcs(consumer)[source];
    if (instruction.op == adreno::Op::End)
        return 1;
    if (!instruction.is_alu() || operand.type < Half)
        return adreno::long_delay + 1;
    return adreno::info(instruction.op).is_late && operand.payload == ToC ? latency - 2 : latency;
}

// Overwriting a source of a special function takes an (ss), which is a wait for its queue.
uint32_t TimingModel::overwrite_delay(const mir::Program& /*program*/, const mir::Instr& reader,
                                      const mir::Instr& /*writer*/) const {
    return !reader.is_pseudo() && adreno::info(code_.instruction(reader).op).is_ss ? 1 : 0;
}

uint32_t vec4s_at_same_waves(uint32_t vec4s, uint32_t lanes) {
    return vec4s_for_waves(adreno::waves_by_registers(std::min(vec4s, max_register_vec4s), lanes), lanes);
}

uint32_t vec4s_for_waves(uint32_t waves, uint32_t lanes) {
    const uint32_t shares = divide_up(waves, 2) * lanes / adreno::single_wave_lanes;
    return std::min(max_register_vec4s, adreno::register_file_vec4s / shares);
}

} // namespace tepui::ir3
