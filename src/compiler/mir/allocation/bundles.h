// The result of coalescing: which values should share a register, and which should be neighbours. This is only advice
// to the allocator.
//
// A *bundle*, as in regalloc2, is a set of values that are never live at once and that have an affinity: a phi, a tie,
// a copy or a place in a tuple links them. A *merge set*, as in Mesa's ir3, is a row of bundles that tuples would like
// in consecutive registers. Its places are its *elements*.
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

// One piece [start, end) of a live range. A list of segments is linked through Bundles::segments, and is named by the
// index of its first.
struct Segment {
    uint32_t start;
    uint32_t end;
    uint32_t next;
};

// Each value starts as a bundle of its own. They are joined by union-find, and only a root's members are valid.
struct Bundle {
    uint32_t parent = 0;
    uint32_t segments = none; // when it is live, in ascending order
    uint32_t set = none;
    Register reg = no_register; // the allocator's plan
    uint16_t element = 0; // its place in the set
    uint8_t extra = 0; // the extra registers that all its values may take
};

// A merge set's bundles all have one class.
struct MergeSet {
    Range elements; // in Bundles::elements; none for a gap
    ClassId type = 0;
    uint8_t alignment = 1; // the first register modulo this must be `residue`
    uint8_t residue = 0;
    bool provisional = false; // planned ahead, and none of its values is defined yet
};

struct Bundles {
    PoolVector<Segment> segments;
    PoolVector<Bundle> bundles; // one for each value, and then some that only hold a element free for a copy
    PoolVector<MergeSet> sets;
    PoolVector<uint32_t> elements;
    PoolVector<uint32_t> ends; // for each value, the end of its last segment
    PoolVector<uint8_t> repeated; // for each operand: the next tuple that uses its values is the same one
    PoolVector<uint32_t> constrained; // the positions of instructions with constraints, and of mir's own but for phis

    uint32_t find(uint32_t bundle) {
        while (bundles[bundle].parent != bundle)
            bundle = bundles[bundle].parent = bundles[bundles[bundle].parent].parent;
        return bundle;
    }
    Bundle& of(ValueId value) { return bundles[find(value)]; }
    uint32_t add_segment(uint32_t start, uint32_t end, uint32_t next) {
        segments.push_back({start, end, next});
        return uint32_t(segments.size() - 1);
    }
};

// Coalesces the values of the banks in the mask.
Bundles coalesce(const Program& program, uint32_t banks);

} // namespace tepui::mir
