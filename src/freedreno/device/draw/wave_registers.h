// A wave's inputs and outputs, by the register numbers that the state of a draw gives.
#pragma once

#include "freedreno/simulator/wave.h"

namespace tepui::adreno {

// Gives each of `lanes` value_of(lane), unless the number is that of no register.
void set_input(Wave& wave, uint32_t number, LaneMask lanes, auto value_of, bool half = false) {
    if (number >= no_register)
        return;
    Row values;
    const unsigned count = range_of(lanes).end;
    for (unsigned lane = 0; lane < count; ++lane)
        values[lane] = has_lane(lanes, lane) ? value_of(lane) : 0;
    wave.set_input({uint8_t(number), half, 0}, {values.data(), count});
}

// Drivers ask for all the components that the next stage takes, even where a shader has fewer. So the register may be
// none of the shader's, and then it reads as zeros. `buffer` holds a half register once it has been widened.
inline const uint32_t* read_output(const Wave& wave, const ShaderState& shader, uint32_t number, LaneMask lanes,
                                   Row& buffer, bool half = false, Widen widen = Widen::Zero) {
    static constexpr Row zeros{};
    if (number >= std::min<uint32_t>(shader.full_registers * (half ? 8 : 4), lane_registers))
        return zeros.data();
    return wave.output({uint8_t(number), half, 0}, lanes, buffer, widen);
}

} // namespace tepui::adreno
