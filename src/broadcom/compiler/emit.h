// From the final instructions to what a driver is given: the code, the launch metadata and the statistics.
#pragma once

#include "broadcom/compiler/choose_threads.h"
#include "broadcom/compiler/pack.h"

namespace tepui::v3d {

// Adds what is known only once the code is final: the threading, the scratch memory and the uniform stream.
void complete_launch(const CompileContext& context, const MachineContext& machine, const ThreadChoice& choice,
                     const mir::Allocation& allocation, const MicroProgram& program, const Code& code, Launch& launch);
// Validates the code if the options ask for that, and encodes it.
void emit(const CompileContext& context, const MachineContext& machine, const Code& code, const Launch& launch,
          CompiledShader& compiled);

// Adds the figures that mir does not know.
void gather_statistics(const qpu::Device& device, const ThreadChoice& choice, const mir::Allocation& allocation,
                       const Code& code, const Launch& launch, Statistics& statistics);
std::string shader_db_line(const CompiledShader& shader);
// Whether `next` reads the result of a special function in `first`, which costs a cycle.
bool stalls_on_special_function(const qpu::Device& device, const qpu::Instruction& first, const qpu::Instruction& next);

} // namespace tepui::v3d
