// Conversions between 16-bit and 32-bit floats, for whole registers. A half lies in the low bits of its lane.
#pragma once

#include "amd/isa/instr.h"
#include "amd/simulator/lanes.h"

namespace tepui::rdna {

// Both take the first `count` lanes, and may work in place.
void widen_halves(Lanes& out, const Lanes& halves, unsigned count);
void narrow_floats(Lanes& out, const Lanes& floats, unsigned count, FloatMode::Rounding rounding);

} // namespace tepui::rdna
