// What the scheduler knows before it has a graph: which register each source reads, how long each one lives, and so the
// pressure of the incoming order. A back end that is content with that pressure never pays for the graph.
#pragma once

#include "compiler/nir/scheduling/schedule.h"
#include "util/pool_vector.h"

namespace tepui::nir {

struct Lifetimes {
    struct Result {
        uint32_t first_component = 0;
        int32_t weight = 0; // of each component
        int32_t born = 0; // the weight that becomes live here
        int32_t dying = 0; // and that whose last use this is
        bool is_alias = false; // a vec or a modifier, whose users read the registers of its sources
        bool has_non_offset_use = false;
    };
    struct Component {
        uint32_t stands_for = 0; // the component that a user really reads
        InstrId def;
        InstrId last_use;
    };
    // A run of instructions between markers, jumps and phis, which all keep their places.
    struct Block {
        InstrId first_instr, end_instr;
        int32_t live_in = 0;
        int32_t live_out = 0;
        int32_t incoming_peak = 0;
    };

    Lifetimes(const Shader& shader, const ScheduleCallbacks& callbacks);

    // The index in `components` of what is read for component `i` of a source.
    uint32_t read_for(Value source, unsigned i) const {
        return components[results[source.index()].first_component + source.swizzle(i)].stands_for;
    }

    PoolVector<Result> results; // for each instruction
    PoolVector<Component> components;
    PoolVector<Block> blocks;
};

} // namespace tepui::nir
