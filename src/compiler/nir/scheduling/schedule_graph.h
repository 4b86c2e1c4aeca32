// The dependency graph that the scheduler's modes share, and the count of live registers while one of them runs.
#pragma once

#include <algorithm>

#include "compiler/nir/scheduling/schedule.h"

namespace tepui::nir {

struct ScheduleGraph {
    // An instruction to be placed. Constants, vecs, modifiers and loads that take no register are not nodes: they go
    // just before their first user. Nodes are numbered in the incoming order. A node's parents, children and reads lie
    // in the pools below, and end where those of the next node begin.
    struct Node {
        InstrId instr; // no_instr for a join, which only stands between two sets of memory accesses
        uint32_t first_parent = 0;
        uint32_t first_child = 0;
        uint32_t first_read = 0;
        uint32_t latency = 0;
        int32_t weight = 0; // of the components of its result that are read
    };
    // One component of a value, as one block sees it.
    struct Register {
        int32_t weight = 0;
        uint32_t readers = 0; // one more if it outlives the block
        uint32_t readers_xor = 0; // the XOR of the readers' numbers, which names the reader once only one is left
    };
    struct Block {
        InstrId first_instr, end_instr;
        uint32_t first_node = 0, end_node = 0;
        uint32_t first_register = 0, end_register = 0;
        int32_t live_in = 0;
    };

    ScheduleGraph(const Shader& shader, const ScheduleCallbacks& callbacks);

    std::span<const uint32_t> parents(uint32_t node) const {
        return {parent_pool.data() + nodes[node].first_parent, parent_pool.data() + nodes[node + 1].first_parent};
    }
    std::span<const uint32_t> children(uint32_t node) const {
        return {child_pool.data() + nodes[node].first_child, child_pool.data() + nodes[node + 1].first_child};
    }
    std::span<const uint32_t> reads(uint32_t node) const {
        return {read_pool.data() + nodes[node].first_read, read_pool.data() + nodes[node + 1].first_read};
    }

    const Shader& shader;
    std::vector<Node> nodes; // with a sentinel at the end
    std::vector<Register> registers;
    std::vector<Block> blocks;
    std::vector<uint32_t> parent_pool, child_pool, read_pool;
};

// An order of one block's nodes in the making.
class BlockOrder {
public:
    explicit BlockOrder(const ScheduleGraph& graph);

    void start(const ScheduleGraph::Block& block);
    bool is_placed(uint32_t node) const { return waiting_[node] == placed; }
    bool is_ready(uint32_t node) const { return waiting_[node] == 0; }
    int32_t pressure() const { return pressure_; }
    // How the pressure would change if the node came next.
    int32_t growth(uint32_t node) const {
        int32_t change = graph_.nodes[node].weight;
        for (const uint32_t read : graph_.reads(node))
            change -= registers_[read].readers == 1 ? registers_[read].weight : 0;
        return change;
    }

    // Calls `now_ready` for each node that this one was the last to hold up, and `now_last` for each that becomes the
    // last reader of a register.
    void place(uint32_t node, auto now_ready, auto now_last) {
        waiting_[node] = placed;
        pressure_ += graph_.nodes[node].weight;
        for (const uint32_t read : graph_.reads(node)) {
            ScheduleGraph::Register& state = registers_[read];
            state.readers_xor ^= node;
            if (--state.readers == 0)
                pressure_ -= state.weight;
            else if (state.readers == 1 && state.readers_xor < graph_.nodes.size())
                now_last(state.readers_xor);
        }
        peak = std::max(peak, pressure_);
        nodes.push_back(node);
        pressures.push_back(pressure_);
        for (const uint32_t child : graph_.children(node))
            if (--waiting_[child] == 0)
                now_ready(child);
    }
    void place(uint32_t node) {
        place(
            node, [](uint32_t) {}, [](uint32_t) {});
    }

    std::vector<uint32_t> nodes;
    std::vector<int32_t> pressures; // after each of them
    int32_t peak = 0;

private:
    static constexpr uint32_t placed = ~0U;

    const ScheduleGraph& graph_;
    std::vector<uint32_t> waiting_; // parents that are not placed yet
    std::vector<ScheduleGraph::Register> registers_;
    int32_t pressure_ = 0;
};

// Which result a demand-driven order works towards next.
enum class ScheduleGoal : uint8_t {
    SourceOrder, // the first side effect or result in the incoming order
    NewestValue, // a user of the value that was made last, which finishes one strand of work before it starts another
};

// Each fills an order that has just been started.
void order_on_demand(const ScheduleGraph& graph, const ScheduleGraph::Block& block, ScheduleGoal goal,
                     BlockOrder& order);
void order_from_the_end(const ScheduleGraph& graph, const ScheduleGraph::Block& block, BlockOrder& order);
void order_for_latency(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const BlockOrder& baseline,
                       int32_t threshold, BlockOrder& order);
void order_by_least_delay(const ScheduleGraph& graph, const ScheduleGraph::Block& block, BlockOrder& order);

} // namespace tepui::nir
