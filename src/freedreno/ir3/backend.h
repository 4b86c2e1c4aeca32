// The Adreno 630 back end. docs/adreno.md describes it.
#pragma once

#include "compiler/backend.h"
#include "freedreno/isa/core.h"

namespace tepui::ir3 {

std::span<const Chip> chips();
// The sizes that only this family has.
const adreno::Core& core_of(const Chip& chip);
// The chip must outlive it.
std::unique_ptr<Backend> make_backend(const Chip& chip);

} // namespace tepui::ir3
