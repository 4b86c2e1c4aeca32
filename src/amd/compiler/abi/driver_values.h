// Stand-ins for what the driver and the hardware supply, for the passes that run before lower_abi() has laid out the
// table and the registers. That pass replaces them.
#pragma once

#include "amd/compiler/launch.h"
#include "compiler/nir/form/builder.h"

namespace tepui::rdna {

// For the descriptor of an access that is already `bindless`.
inline nir::Value driver_descriptor(nir::Builder& b, TableEntry::Kind kind, uint32_t row = 0) {
    return b.u32(uint32_t(kind) | row << 8);
}

// The SGPRs whose place depends on the hardware stage, or on how many user SGPRs come before them.
enum class SystemSgpr : uint8_t {
    OffchipOffset, // of the group's part of the off-chip ring
    StreamoutConfig, // how many lanes are captured in bits 16 to 22, and the stream in bits 24 and 25
    StreamoutIndex, // of the wave's first vertex in the buffers
    StreamoutOffset, // in words, one for each buffer
    Collision, // tells a pixel wave which earlier ones it overlaps
    CapturedVertices, // of each primitive; this one is a word of the table
};

inline nir::Value system_sgpr(nir::Builder& b, SystemSgpr which, uint32_t buffer = 0) {
    return b.load_driver_constant(uint32_t(which), buffer, 0);
}

// Its number, once the user SGPRs have been chosen.
uint32_t system_sgpr_number(const ShaderLaunch& launch, SystemSgpr which, uint32_t buffer = 0);

} // namespace tepui::rdna
