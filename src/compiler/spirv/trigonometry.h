// The inverse trigonometric functions, which no target has. Their polynomials are minimax fits for relative error.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::spirv {

// The relative errors are below 1.9e-4, 4.6e-5 and 3e-5, apart from rounding. Vulkan allows 4.9e-4.
nir::Value build_asin(nir::Builder& b, nir::Value x);
nir::Value build_acos(nir::Builder& b, nir::Value x);
nir::Value build_atan(nir::Builder& b, nir::Value x);
nir::Value build_atan2(nir::Builder& b, nir::Value y, nir::Value x);

} // namespace tepui::spirv
