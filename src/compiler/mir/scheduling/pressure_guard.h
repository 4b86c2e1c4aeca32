// Keeps the scheduler from raising pressure above the budget, which the back end chose from the incoming order.
//
// It keeps, for every node that is still to come, the registers to spare there if the rest of the block follows in that
// order. Issuing a node early takes its growth from the nodes that it overtakes, and is refused if one of them has too
// few. The oldest node overtakes none and can always go, so there is no dead end. The same rule makes a second writer
// of a full bank, such as an address register, wait for the first one's readers.
#pragma once

#include "compiler/mir/scheduling/dependency_graph.h"

namespace tepui::mir {

// Only this many of the oldest nodes that are not yet issued are candidates, which keeps each step's cost constant.
constexpr uint32_t schedule_window = 64;

class PressureGuard {
public:
    using Nodes = std::span<const DependencyGraph::Node>;

    PressureGuard(const Program& program, const Counts& budget);

    // False if the block fits the budget in any order. Only if it is true must the calls below be made.
    bool is_needed(BlockId block, Nodes nodes);
    // Walks the block in its incoming order. Returns false if it is too far over the budget to be scheduled at all.
    bool start(BlockId block, Nodes nodes);
    bool allows(uint32_t node);
    // Charges the node's growth to the nodes that it has overtaken.
    void issue(uint32_t node);

private:
    // A number for each bank, in one SIMD register.
    using PerBank = int16_t __attribute__((vector_size(2 * max_banks)));

    struct Cost {
        PerBank room; // the registers to spare at this node; 0 where it is over the budget already
        PerBank room_before; // the least among the waiting nodes before it, if it is among the first `scanned_`
        PerBank written; // all its defs
        PerBank kept; // defs that are used
        bool reuses_sources; // its defs can take the registers of all sources that die
    };
    // A value's uses in the present block. An entry of another block counts as none.
    struct Uses {
        BlockId block = no_block;
        uint32_t left = 0;
    };

    void count_use(ValueId value, uint32_t count);
    void add_cost(Cost& cost, const Instr& instr, PerBank& spare);

    const Program& program_;
    Counts limit_{};
    PoolVector<PerBank> units_; // for each class
    BlockId block_;
    PerBank spare_at_start_{};
    Nodes nodes_;
    PoolVector<Cost> costs_;
    PoolVector<Uses> uses_;
    PoolVector<uint32_t> waiting_; // from first_waiting_ on, the nodes that are not yet issued, oldest first
    uint32_t first_waiting_ = 0;
    uint32_t scanned_ = 0; // how far in waiting_ allows() has looked since the last issue
    PerBank least_room_{}; // among those
};

} // namespace tepui::mir
