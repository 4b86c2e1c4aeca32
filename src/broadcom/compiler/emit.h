// From the final instructions to what a driver is given: the code, the launch metadata and the statistics.
#pragma once

#include "broadcom/compiler/choose_threads.h"
#include "broadcom/compiler/pack.h"

namespace tepui::v3d {

// Adds what is known only once the code is final: the threading and the scratch memory.
void complete_launch(const CompileContext& context, const MachineContext& machine, const ThreadChoice& choice,
                     const mir::Allocation& allocation, const MicroProgram& program, Launch& launch);
// Says how the program uses the TMU and the tile buffer.
void note_accesses(const MicroProgram& program, Launch& launch, Variant& variant);
// Validates the code if the options ask for that, and encodes it and its uniform stream.
void emit(const CompileContext& context, const MachineContext& machine, const Code& code, const Launch& launch,
          Variant& variant);

// Adds the figures that mir does not know.
void gather_statistics(const qpu::Device& device, const ThreadChoice& choice, const mir::Allocation& allocation,
                       const Code& code, const Launch& launch, Statistics& statistics);
// One of those figures, by its name.
uint32_t counter(const Statistics& statistics, std::string_view name);
std::string shader_db_line(const CompiledShader& shader);

} // namespace tepui::v3d
