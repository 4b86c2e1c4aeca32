// The last passes, from micro-ops to instructions.
#pragma once

#include "broadcom/compiler/micro_ops.h"

namespace tepui::v3d {

struct PackedInstruction {
    qpu::Instruction instruction;
    UniformId uniform = no_uniform; // the word of the stream that it consumes
    uint32_t uses = 0; // qpu::use bits
    uint32_t location = 0;
    bool in_switch = false; // it holds a thrsw, or is a delay slot of one
};

using PackedBlock = std::vector<PackedInstruction>;

// Pairs operations, fills signal slots, loads uniforms and gives out accumulators. The branches are left out.
std::vector<PackedBlock> pack(const MachineContext& machine, const MicroProgram& program);
// Runs both forms of each block on symbols, and throws an internal error if they differ. It knows nothing of how the
// packer chose registers.
void check_packing(const MachineContext& machine, const MicroProgram& program, const std::vector<PackedBlock>& blocks);

// The finished program. The three vectors run in parallel.
struct Code {
    std::vector<qpu::Instruction> instructions;
    std::vector<UniformId> uniforms; // for each instruction
    std::vector<uint32_t> locations;
};

// Adds the branches, fills their delay slots and works out their offsets in the code and in the uniform stream.
Code lay_out(const MachineContext& machine, const MicroProgram& program, std::vector<PackedBlock> blocks);

} // namespace tepui::v3d
