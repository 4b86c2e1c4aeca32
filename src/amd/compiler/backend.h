// The back end for RDNA2. docs/amd.md describes it.
#pragma once

#include "compiler/backend.h"

namespace tepui::rdna {

std::span<const Chip> chips();
// The chip must outlive it.
std::unique_ptr<Backend> make_backend(const Chip& chip);

} // namespace tepui::rdna
