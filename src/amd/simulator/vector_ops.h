// The arithmetic of the vector ALU, on whole registers and with no regard to modifiers or EXEC.
#pragma once

#include "amd/simulator/wave.h"

namespace tepui::rdna {

using LaneSources = std::array<const Lanes*, 3>;

// Lanes are worked on in runs of this many, so that the host's compiler can use its own vector unit.
constexpr unsigned lane_run = 16;

template <typename Compute>
void fill_lanes(Lanes& out, unsigned count, Compute compute) {
    for (unsigned first = 0; first < count; first += lane_run) {
        std::array<uint32_t, lane_run> run;
        for (size_t i = 0; i < lane_run; ++i)
            run[i] = compute(first + i);
        std::memcpy(&out[first], run.data(), sizeof run);
    }
}

// Both take the first `count` lanes, rounded up to a run. 16-bit floats come and go as 32-bit ones.
void compute_lanes(Op op, const LaneSources& sources, Lanes& out, unsigned count);
LaneMask compare_lanes(const OpInfo& op, const Lanes& a, const Lanes& b, unsigned count);

// The bit of v_cmp_class's mask for a float with these field widths.
unsigned float_class(uint32_t bits, unsigned exponent_bits, unsigned mantissa_bits);

} // namespace tepui::rdna
