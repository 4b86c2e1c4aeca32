// The back end for RDNA2. docs/amd.md describes it.
#pragma once

#include "compiler/backend.h"

namespace tepui::rdna {

const Backend& gfx1030_backend();

} // namespace tepui::rdna
