// From steps to instructions.
#pragma once

#include "broadcom/compiler/steps.h"

namespace tepui::v3d {

struct PackedInstruction {
    qpu::Instruction instruction;
    UniformId uniform = no_uniform;
    uint32_t uses = 0; // qpu::use bits
    uint32_t location = 0;
    bool in_switch = false; // it holds a thrsw, or is a delay slot of one
};

using PackedBlock = std::vector<PackedInstruction>;

// Pairs operations, fills signal slots, loads uniforms and gives out accumulators. The branches are left out.
std::vector<PackedBlock> pack(const Machine& machine, const StepProgram& program);
// Runs both forms of each block on symbols, and throws an internal error if they differ. It knows nothing of how the
// packer chose registers.
void check_packing(const Machine& machine, const StepProgram& program, const std::vector<PackedBlock>& blocks);

struct Code {
    std::vector<qpu::Instruction> instructions;
    std::vector<UniformId> uniforms; // for each instruction
    std::vector<uint32_t> locations;
};

// Adds the branches, fills their delay slots and works out their offsets in the code and in the uniform stream.
Code lay_out(const Machine& machine, const StepProgram& program, std::vector<PackedBlock> blocks);

} // namespace tepui::v3d
