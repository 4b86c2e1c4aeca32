// What the command processor hands to the graphics pipeline for each draw. It has already read an indirect draw's
// arguments, and put its first vertex, first instance and number in the user SGPRs that the packet named.
#pragma once

#include <cstdint>

namespace tepui::amd_device {

struct DrawCall {
    // Of indices or vertices. For a draw from a streamout buffer it has been worked out from the filled size.
    uint32_t count = 0;
    uint32_t instances = 1;
    // Otherwise the vertices are numbered from 0. VGT_INDEX_TYPE gives the size of an index.
    bool indexed = false;
    uint64_t index_address = 0; // of the draw's first index
    uint32_t available_indices = 0; // from there on; any later one reads as 0
};

} // namespace tepui::amd_device
