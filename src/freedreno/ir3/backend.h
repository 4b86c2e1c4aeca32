// The Adreno 630 back end. docs/adreno.md describes it.
#pragma once

#include "compiler/backend.h"

namespace tepui::ir3 {

const Backend& a630_backend();

} // namespace tepui::ir3
