// The text of each form that a shader takes after nir, for --print-after and the listing. A word of the uniform stream
// is shown in brackets, as the binding ABI describes it.
#pragma once

#include "broadcom/compiler/pack.h"
#include "compiler/codegen/mir_passes.h"

namespace tepui::v3d {

// The shared passes over mir, set up to show `program`, which must outlive them.
codegen::MirPasses mir_passes(const CompileOptions& options, const nir::Shader& shader, const mir::Program& program,
                              const UniformTable& uniforms);

std::string print(const MachineContext& machine, const MicroProgram& program);
std::string print(const MachineContext& machine, const std::vector<PackedBlock>& blocks);
std::string print(const MachineContext& machine, const Code& code);
// One instruction, with the word of the uniform stream that it takes.
std::string print(const MachineContext& machine, const qpu::Instruction& instruction, UniformId uniform);

} // namespace tepui::v3d
