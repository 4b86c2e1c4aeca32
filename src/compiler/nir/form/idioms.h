// Operations that nir has no opcode for, built from those that it has. The readers of SPIR-V and of Mesa's NIR share
// them, so that a back end meets the same shapes from both.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::nir {

// The vector of apply(component, position) for each component.
template <typename Apply>
Value for_each_component(Builder& b, Value value, Apply apply) {
    std::array<Value, 4> results;
    for (unsigned i = 0; i < value.components(); ++i)
        results[i] = apply(value.channel(i), i);
    return b.vec(Values(results.data(), value.components()));
}

Value reduce_components(Builder& b, Op op, Value vector);
// The index may be known only at run time.
Value extract_component(Builder& b, Value vector, Value index);
Value insert_component(Builder& b, Value vector, Value index, Value scalar);
// Between two or four floats and a word of normalised integers, the first in its lowest bits.
Value pack_normalized(Builder& b, Value floats, bool is_signed);
Value unpack_normalized(Builder& b, Value word, unsigned count, bool is_signed);

// Subgroups. Booleans go through votes or 32-bit integers, and 64-bit values move as two halves, so a back end meets
// neither. A ballot is four words.

// `op` is read_first_lane, which takes no lane, read_lane or shuffle.
Value move_between_lanes(Builder& b, Op op, Value vector, Value lane = {});
// `kind` is reduce, inclusive_scan or exclusive_scan.
Value combine_lanes(Builder& b, Op kind, Op reduction, Value vector, uint32_t cluster_size);
// The ballot of the lanes below `lane`.
Value lanes_below(Builder& b, Value lane);
Value has_lane(Builder& b, Value ballot, Value lane);
// How many of the ballot's lanes are below `end`.
Value count_lanes(Builder& b, Value ballot, Value end);
// The ballot's lowest or highest lane.
Value find_lane(Builder& b, Value ballot, bool lowest);

} // namespace tepui::nir
