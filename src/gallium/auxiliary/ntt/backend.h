// ntt: nir to TGSI, for whichever Gallium driver it is given.
#pragma once

#include "compiler/backend.h"

namespace tepui::ntt {

// For one of gallium::chips().
std::unique_ptr<Backend> make_backend(const Chip& chip);

} // namespace tepui::ntt
