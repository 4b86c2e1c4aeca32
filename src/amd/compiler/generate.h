// The passes from hardware-level nir to encoded code, which tepui's own binding ABI and RADV's share.
#pragma once

#include "amd/compiler/occupancy.h"

namespace tepui::rdna {

struct Generated {
    MachineCode code;
    Selection selection;
    mir::Allocation allocation;
    mir::Pressure pressure; // before scheduling
    RegisterBudget budget;
};

// Takes a program in the form that arguments.h describes. It fills in the shader's code, listing and statistics of
// allocation, and the launch's VGPRs and scratch. If the program reads constant_data_address, its data follow the code.
Generated generate_code(const nir::Shader& program, const Arguments& arguments, const Occupancy& occupancy,
                        const CompileOptions& options, ShaderLaunch& launch, CompiledShader& shader);

} // namespace tepui::rdna
