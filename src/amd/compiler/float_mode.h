// What a shader's float controls mean on RDNA: a value for the MODE register, and longer code for the few instructions
// that do not follow it. tepui's own passes and RADV's adapter share this.
#pragma once

#include "amd/isa/instr.h"
#include "compiler/nir/form/builder.h"

namespace tepui::rdna {

// Denormals of 32 bits are slow to keep, and the others are free. Floats of 16 and 64 bits share their fields.
FloatMode float_mode_for(const FloatControls& controls);
// For the second of two merged stages, whose launch has set the mode of the first.
void set_float_mode(nir::Builder& b, FloatMode mode);

// Conversions from 32 bits to 16. The second is for a mode in which the hardware's own truncates.
nir::Value to_half_towards_zero(nir::Builder& b, nir::Value source);
nir::Value to_nearest_half(nir::Builder& b, nir::Value source);

// An operation on one float, or an absent value if its plain instruction is right.
nir::Value under_float_controls(nir::Builder& b, const FloatControls& controls, nir::Op op, nir::Value x,
                                unsigned result_bits);
// Applies that to a shader, with the controls of its interface.
void lower_float_controls(nir::Shader& shader);

} // namespace tepui::rdna
