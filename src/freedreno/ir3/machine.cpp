#include "freedreno/ir3/machine.h"

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/counts.h"
#include "freedreno/isa/hazards.h"
#include "util/bits.h"

namespace tepui::ir3 {
namespace {

// What orders instructions besides their registers.
enum Ordered : uint32_t { GlobalMemory = 1, LocalMemory = 2, PrivateMemory = 4, Varyings = 8, SharedRegisters = 16 };

uint32_t memory_of(adreno::Op op) {
    switch (op) {
    case adreno::Op::Ldg:
    case adreno::Op::Stg:
    case adreno::Op::LdgA:
    case adreno::Op::StgA:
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

// The hardware masks lanes by itself, so values live only along the paths that a single lane takes.
mir::Target describe_target(uint32_t predicates) {
    constexpr mir::Edges lanes = mir::Edges::Logical;
    return {
        .banks = {{.name = "a0", .edges = lanes, .size = 1},
                  {.name = "a1", .edges = lanes, .size = 1},
                  {.name = "p", .edges = lanes, .size = predicates},
                  // A shader that spills keeps one full register for the base address.
                  {.name = "r",
                   .edges = lanes,
                   .size = adreno::max_register_vec4s * units_per_vec4,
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

std::string MachineCode::text_of(const mir::Instr& instr) const {
    constexpr const char* kinds[] = {"",
                                     "",
                                     "preamble",

                                     "latch",
                                     "kill_and_exit",
                                     "chain",
                                     "gradient_quad",
                                     "fine_derivative",
                                     "elect",
                                     "ballot",
                                     "read_lane",
                                     "vote",
                                     "reduce",
                                     "inclusive_scan",
                                     "exclusive_scan"};
    if (instr.opcode != Plain && instr.opcode != Branch)
        return kinds[instr.opcode];
    adreno::Instruction shown = instruction(instr);
    for (adreno::Operand* operand : {&shown.dst, &shown.a, &shown.b, &shown.c, &shown.d})
        if (operand->is_register(0))
            *operand = {operand->kind, false, operand->negate, operand->absolute};
    std::string text = adreno::to_text(shown);
    for (size_t at = 0; (at = text.find("r0.x", at)) != std::string::npos;)
        text.replace(at, 4, 1, '_');
    return '[' + text + ']';
}

bool TimingModel::runs_on_alu(const mir::Instr& instr) const {
    if (instr.is_pseudo())
        return instr.opcode == mir::pseudo::Copy || instr.opcode == mir::pseudo::Swap;
    return code_.instruction(instr).is_alu();
}

// A result behind (ss) or (sy) joins that flag's queue, since waiting for one such result waits for all.
mir::Timing TimingModel::timing(const mir::Program& /*program*/, const mir::Instr& instr) const {
    if (instr.opcode == mir::pseudo::Reload || instr.opcode == mir::pseudo::Spill)
        return {.latency = uint16_t(instr.opcode == mir::pseudo::Reload ? 40 : 1),
                .cycles = 0,
                .queue = uint8_t(instr.opcode == mir::pseudo::Reload ? adreno::Sync::Sy : adreno::Sync::None)};
    if (instr.is_pseudo())
        return {.latency = uint16_t(runs_on_alu(instr) ? core_.delays.alu + 1 : 0), .cycles = runs_on_alu(instr)};
    const adreno::Instruction& instruction = code_.instruction(instr);
    const adreno::OpInfo& op = adreno::info(instruction.op);
    mir::Timing timing{.latency = uint16_t(core_.delays.alu + 1),
                       .cycles = uint8_t(adreno::delay_slots_filled(instruction, core_))};
    if (op.is_ss || op.is_sy) {
        timing.latency = uint16_t(adreno::result_latency(instruction, wide_) + 1);
        timing.queue = uint8_t(adreno::result_sync(instruction));
        timing.settles_queue = op.category == 4; // see legalize.cpp
    }
    const bool keeps_place = op.is_store || op.is_atomic || code_.templates[instr.payload].coherent;
    (keeps_place ? timing.writes : timing.reads) = memory_of(instruction.op);
    if (op.is_varying)
        timing.reads = Varyings;
    if (instruction.op == adreno::Op::Kill)
        timing.writes = Varyings | GlobalMemory;
    if (op.category == 7)
        timing.writes = GlobalMemory | LocalMemory;
    if (instr.opcode == Ballot || instr.opcode == ReadLane || instr.opcode == Reduce || instr.opcode == InclusiveScan ||
        instr.opcode == ExclusiveScan)
        timing.writes = SharedRegisters;
    // Any operand after an ldc.k or stsc may be one of the constants that it loads.
    timing.barrier = instr.opcode == KillAndExit || instruction.op == adreno::Op::Shpe ||
                     instruction.op == adreno::Op::LdcK || instruction.op == adreno::Op::Stsc;
    timing.ends_preamble = instruction.op == adreno::Op::Shpe;
    return timing;
}

mir::Timing TimingModel::input_timing(unsigned input) const {
    const bool is_prefetch = int32_t(code_.input_owners[input]) < 0;
    if (!is_prefetch)
        return {};
    const auto mask = uint8_t(low_mask(code_.program.defs(code_.program.instrs[0])[input].count));
    return {.latency = uint16_t(adreno::result_latency({.op = adreno::Op::Sam, .mask = mask}, wide_) + 1),
            .queue = uint8_t(adreno::Sync::Sy)};
}

// The delay slots of isa/hazards.h, as a distance between issue slots. mad reads its third source late.
uint32_t TimingModel::delay(const mir::Program& program, const mir::Instr& producer, const mir::Instr& consumer,
                            unsigned source, uint32_t latency) const {
    if (!runs_on_alu(producer))
        return latency;
    if (consumer.is_pseudo())
        return consumer.opcode == mir::pseudo::Spill ? core_.delays.other + 1 : latency;
    const adreno::Instruction& instruction = code_.instruction(consumer);
    const mir::Operand& operand = program.srcs(consumer)[source];
    if (instruction.op == adreno::Op::End)
        return 1;
    if (!instruction.is_alu() || operand.type < Half)
        return core_.delays.other + 1;
    return operand.payload == ToC ? latency - core_.delays.lateness_of(instruction.op) : latency;
}

// Overwriting a source of a special function takes an (ss), which is a wait for its queue.
uint32_t TimingModel::overwrite_delay(const mir::Program& /*program*/, const mir::Instr& reader,
                                      const mir::Instr& /*writer*/) const {
    return !reader.is_pseudo() && adreno::info(code_.instruction(reader).op).is_ss ? 1 : 0;
}

} // namespace tepui::ir3
