// The public names of the statistics that every target has.
#pragma once

#include <utility>

#include "compiler/compiled.h"

namespace tepui {

inline constexpr std::pair<const char*, uint32_t Statistics::*> common_statistics[] = {
    {"instructions", &Statistics::instructions},
    {"occupancy", &Statistics::occupancy},
    {"scratch_bytes", &Statistics::scratch_bytes},
    {"registers", &Statistics::registers},
    {"loops", &Statistics::loops},
    {"spills", &Statistics::spills},
    {"fills", &Statistics::fills},
    {"allocator_moves", &Statistics::allocator_moves},
};

} // namespace tepui
