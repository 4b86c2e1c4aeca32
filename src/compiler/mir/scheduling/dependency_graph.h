// The dependencies among the instructions of one block, and the list of those that are ready to issue.
#pragma once

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

// Dependencies between nodes that are added in program order. A resource is any small number: the scheduler numbers
// values, registers and the target's implicit resources alike.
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
    // Comes after the readers since the last write, and one cycle after that write.
    void write(uint32_t resource, uint32_t latency);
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
    // An entry from an earlier epoch counts as untouched, which is how clear() avoids visiting it.
    struct Resource {
        uint32_t epoch = 0;
        uint32_t writer = none;
        uint32_t latency = 0;
        uint32_t readers = none;
    };
    // A link in the list of a resource's readers since its last write.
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
    void issue(uint32_t node);

private:
    const DependencyGraph* graph_ = nullptr;
    std::vector<uint32_t> waiting_for_; // for each node, how many of its predecessors are not yet issued
    std::vector<uint32_t> ready_;
    uint32_t admitted_ = 0;
    uint32_t left_ = 0;
};

} // namespace tepui::mir
