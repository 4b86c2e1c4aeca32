// The edits and checks that must wait until the rewriter has read every source of a stage.
#pragma once

#include <memory>

#include "compiler/glsl/rewrite/rewrite.h"

namespace tepui::glsl {

// A source of the stage.
struct Unit {
    std::unique_ptr<Tokens> tokens;
    Findings findings;
};

// Throws if the sources contradict one another. Fills in the result's facts about subroutines and the workgroup.
void complete_stage(std::span<Unit> units, const Declarations& declarations, Result& result);

} // namespace tepui::glsl
