// The dependency graph and list scheduler, for one block at a time, before and after allocation.
#pragma once

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

struct Timing {
    uint16_t latency = 1; // cycles from its issue until a reader of its defs can issue without waiting
    uint8_t cycles = 1; // issue slots
    uint8_t clause = 0; // if not 0, instructions with the same number are issued back to back where they can be
    int16_t priority = 0; // among instructions that need not wait, a higher one goes first, whatever its depth
    bool barrier = false; // nothing moves across it
    // Masks of the target's implicit resources: flags, the lane mask, kinds of memory, queues. Readers keep their
    // place among the writers, and writers among each other. To keep every A before any B, A reads and B writes.
    uint32_t reads = 0;
    uint32_t writes = 0;
    // If not 0 (and below max_queues), the hardware awaits its result: a reader stalls until everything issued to that
    // queue is done. The stall does not count towards other latencies, which only issue slots can fill.
    uint8_t queue = 0;
};

constexpr unsigned max_queues = 3;

class ScheduleModel {
public:
    virtual ~ScheduleModel() = default;
    // Asked about target instructions and about Copy, Swap, Spill and Reload.
    virtual Timing timing(const Program& program, const Instr& instr) const = 0;
    // Cycles from the issue of `producer` to that of `consumer`, which reads its result as source `source`.
    virtual uint32_t delay(const Program& program, const Instr& producer, const Instr& consumer, unsigned source,
                           uint32_t latency) const;
    // After allocation: the same for a `writer` that overwrites a source of `reader`. The default is 0.
    virtual uint32_t overwrite_delay(const Program& program, const Instr& reader, const Instr& writer) const;
};

// Hides latency within `budget` (0 stands for the bank's size). The instruction deepest on the critical path goes
// next, unless it would have to wait or would raise a bank's pressure above the budget at any later point of the
// incoming order. So it never causes a spill, a writer of a full bank waits, and there is no dead end.
void schedule(Program& program, const ScheduleModel& model, const Counts& budget);
// The same on physical registers, after allocate().
void schedule_allocated(Program& program, const ScheduleModel& model);

// Dependencies between nodes that are added in program order. A node is whatever the user likes, and a resource any
// small number, so a back end can also use this on its own instructions, to pair them or to fill delay slots.
class DependencyGraph {
public:
    struct Edge {
        uint32_t node;
        uint32_t delay; // the least number of cycles between the two issues
    };

    // Forgets the nodes, at a cost that does not depend on the number of resources.
    void clear();
    // Starts the next node. The calls below concern the newest node; make its reads before its writes.
    uint32_t add_node();
    void depend_on(uint32_t earlier, uint32_t delay);
    // Waits for the last writer, by the latency that the writer gave.
    void read(uint32_t resource);
    // For a delay that depends on both nodes: read(resource, delay_after(writer(resource))).
    void read(uint32_t resource, uint32_t delay);
    // Waits `after_read` cycles for the readers since the last write, and `after_write` for that write.
    void write(uint32_t resource, uint32_t latency, uint32_t after_read = 0, uint32_t after_write = 1);
    uint32_t writer(uint32_t resource) const; // or none
    template <typename Visit>
    void for_each_reader(uint32_t resource, Visit visit) const {
        if (resource < resources_.size() && resources_[resource].epoch == epoch_)
            for (uint32_t link = resources_[resource].readers; link != none; link = readers_[link].next)
                visit(readers_[link].node);
    }
    // Orders the newest node after all before it, and all later ones after it.
    void barrier();
    // A node's result is awaited for this long even if no node reads it.
    void set_tail(uint32_t cycles) { nodes_.back().depth = cycles; }
    // Computes successors and depths.
    void finish();

    uint32_t size() const { return uint32_t(nodes_.size()); }
    std::span<const Edge> predecessors(uint32_t node) const { return slice(preds_, nodes_[node].preds); }
    std::span<const Edge> successors(uint32_t node) const { return slice(succs_, nodes_[node].succs); }
    uint32_t depth(uint32_t node) const { return nodes_[node].depth; } // cycles from its issue to the block's end

private:
    struct Node {
        Range preds;
        Range succs;
        uint32_t depth = 0;
        uint32_t newest_edge = 0; // in preds_: the last edge that left this node, to merge repeated ones
    };
    struct Resource {
        uint32_t epoch = 0;
        uint32_t writer = none;
        uint32_t latency = 0;
        uint32_t readers = none;
    };
    struct Reader {
        uint32_t node;
        uint32_t next;
    };

    static std::span<const Edge> slice(const std::vector<Edge>& edges, Range range) {
        return {edges.data() + range.begin, range.size()};
    }
    Resource& resource_at(uint32_t resource);

    std::vector<Node> nodes_;
    std::vector<Edge> preds_;
    std::vector<Edge> succs_;
    std::vector<Resource> resources_;
    std::vector<Reader> readers_;
    uint32_t epoch_ = 1;
    uint32_t barrier_ = none;
};

// The state of a top-down list schedule. Only the 64 oldest nodes that are not yet issued are candidates, which
// keeps each step's cost constant. The oldest one is always ready.
class ReadyList {
public:
    static constexpr unsigned window = 64;

    void start(const DependencyGraph& graph);
    bool done() const { return left_ == 0; }
    // The nodes whose predecessors are all issued, oldest first. Valid until the next issue().
    std::span<const uint32_t> ready() const { return ready_; }
    // The first cycle in which a ready node can issue without waiting.
    uint32_t earliest(uint32_t node) const { return nodes_[node].earliest; }
    bool issued(uint32_t node) const { return nodes_[node].waiting == none; }
    // Issue several nodes in one cycle to pair them.
    void issue(uint32_t node, uint32_t cycle);

private:
    struct Node {
        uint32_t waiting;
        uint32_t earliest;
    };

    const DependencyGraph* graph_ = nullptr;
    std::vector<Node> nodes_;
    std::vector<uint32_t> ready_;
    uint32_t admitted_ = 0;
    uint32_t left_ = 0;
};

} // namespace tepui::mir
