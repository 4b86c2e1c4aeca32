// The dependency graph that the scheduler's modes share, and the count of live registers while one of them runs.
#pragma once

#include <algorithm>

#include "compiler/nir/scheduling/schedule_lifetimes.h"

namespace tepui::nir {

// Stands among a register's readers for everything after the block.
inline constexpr uint32_t reader_outside = 1U << 31;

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
    struct Block : Lifetimes::Block {
        uint32_t first_node = 0, end_node = 0;
        uint32_t first_register = 0, end_register = 0;
        bool has_latency = false;

        uint32_t size() const { return end_node - first_node; }
    };

    ScheduleGraph(const Shader& shader, const ScheduleCallbacks& callbacks, const Lifetimes& lifetimes);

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
    PoolVector<Node> nodes; // with a sentinel at the end
    PoolVector<Register> registers;
    PoolVector<Block> blocks;
    PoolVector<uint32_t> parent_pool, child_pool, read_pool;
};

// A finished order of one block's nodes.
struct OrderView {
    std::span<const uint32_t> nodes;
    std::span<const int32_t> pressures; // after each of them
    int32_t peak = 0;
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
        int32_t pressure = pressure_ + graph_.nodes[node].weight;
        for (const uint32_t read : graph_.reads(node)) {
            ScheduleGraph::Register& state = registers_[read];
            state.readers_xor ^= node;
            if (--state.readers == 0)
                pressure -= state.weight;
            else if (state.readers == 1 && (state.readers_xor & reader_outside) == 0)
                now_last(state.readers_xor);
        }
        peak_ = std::max(peak_, pressure);
        pressure_ = pressures_[count_] = pressure;
        nodes_[count_++] = node;
        for (const uint32_t child : graph_.children(node))
            if (--waiting_[child] == 0)
                now_ready(child);
    }
    void place(uint32_t node) {
        place(
            node, [](uint32_t) {}, [](uint32_t) {});
    }

    // What is placed so far. It lasts until the next start().
    OrderView view() const { return {{nodes_.data(), count_}, {pressures_.data(), count_}, peak_}; }

private:
    static constexpr uint32_t placed = ~0U;

    const ScheduleGraph& graph_;
    PoolVector<uint32_t> waiting_; // parents that are not placed yet
    PoolVector<ScheduleGraph::Register> registers_;
    PoolVector<uint32_t> nodes_;
    PoolVector<int32_t> pressures_;
    size_t count_ = 0;
    int32_t pressure_ = 0;
    int32_t peak_ = 0;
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
void order_for_latency(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const OrderView& baseline,
                       int32_t threshold, BlockOrder& order);
void order_by_least_delay(const ScheduleGraph& graph, const ScheduleGraph::Block& block, BlockOrder& order);

// A block's graph with its nodes in that order, as docs/performance.md gives it under "The distance to the limit".
std::string print_for_pressure(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const OrderView& order);
std::string print_for_length(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const OrderView& order);

} // namespace tepui::nir
