// The back end's entry for one stage. tepui's own pipeline and the adapter for Mesa's drivers both come in here.
#pragma once

#include "freedreno/ir3/emit.h"

namespace tepui::ir3 {

// One finished program, in the forms that a driver may want to read.
struct Variant {
    CompiledShader shader;
    ShaderLaunch launch;
    Listing listing;
};

struct Variants {
    Variant whole;
    std::optional<Variant> binning; // if Conventions::binning_outputs asks for it
};

// Takes an optimised shader through every pass.
Variants compile_stage(const Settings& settings, const Conventions& conventions, nir::Shader& shader);

} // namespace tepui::ir3
