// The V3D back end's share of an Explanation: the thread count with its reasons, and what each instruction costs.
#pragma once

#include "broadcom/compiler/choose_threads.h"
#include "broadcom/compiler/pack.h"

namespace tepui::v3d {

void explain(const MachineContext& machine, const ThreadChoice& choice, const mir::Allocation& allocation,
             const MicroProgram& program, const Code& code, Explanation& explanation);

} // namespace tepui::v3d
