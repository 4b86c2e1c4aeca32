// Which values should share a register, and which should be neighbours. This is only advice to the allocator.
#pragma once

#include "compiler/mir/analysis/liveness.h"

namespace tepui::mir {

// Time runs in half steps: the instruction at a position reads its sources and then writes its defs.
constexpr uint32_t read_time(uint32_t position) {
    return 2 * position;
}

constexpr uint32_t write_time(uint32_t position) {
    return 2 * position + 1;
}

// A stretch [start, end) of time, in a linked list.
struct Span {
    uint32_t start;
    uint32_t end;
    uint32_t next;
};

// Values that are never live at once, and that phis, ties, copies or tuples would like in one register.
struct Web {
    uint32_t parent = 0;
    uint32_t spans = none; // when it is live, in ascending order
    uint32_t row = none;
    Register reg = no_register; // the allocator's plan
    uint16_t lane = 0; // its place in the row
    uint8_t extra = 0; // the extra registers that all its values may take
};

// Webs that tuples would like in consecutive registers.
struct Row {
    Range lanes; // in Webs::lanes; none for a gap
    ClassId type = 0;
    uint8_t alignment = 1; // the first register modulo this must be `residue`
    uint8_t residue = 0;
    bool provisional = false; // planned ahead, and none of its values is defined yet
};

struct Webs {
    std::vector<Span> spans;
    std::vector<Web> webs; // one for each value, and then some that only hold a lane free for a copy
    std::vector<Row> rows;
    std::vector<uint32_t> lanes;
    std::vector<uint32_t> ends; // for each value, the end of its last span
    std::vector<uint8_t> repeated; // for each operand: the next tuple that uses its values is the same one

    uint32_t find(uint32_t web) {
        while (webs[web].parent != web)
            web = webs[web].parent = webs[webs[web].parent].parent;
        return web;
    }
    Web& of(ValueId value) { return webs[find(value)]; }
    uint32_t add_span(uint32_t start, uint32_t end, uint32_t next) {
        spans.push_back({start, end, next});
        return uint32_t(spans.size() - 1);
    }
};

// Only for the banks in the mask.
Webs coalesce(const Program& program, uint32_t banks);

} // namespace tepui::mir
