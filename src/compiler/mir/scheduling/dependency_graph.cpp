// Builds the dependency graph in one forward walk. Each read adds at most two edges, one from the last writer and one
// to the next, so the graph is linear in the size of the block.
#include "compiler/mir/scheduling/dependency_graph.h"

#include <algorithm>

namespace tepui::mir {

void DependencyGraph::clear() {
    nodes_.clear();
    preds_.clear();
    readers_.clear();
    barrier_ = none;
    ++epoch_;
}

uint32_t DependencyGraph::add_node() {
    const auto first = uint32_t(preds_.size());
    nodes_.push_back({{first, first}, {}, 0, none});
    if (barrier_ != none)
        depend_on(barrier_, 0);
    return size() - 1;
}

void DependencyGraph::depend_on(uint32_t earlier, uint32_t delay) {
    // A node of several instructions may read what it has written itself.
    if (earlier + 1 == size())
        return;
    Node& node = nodes_.back();
    Node& from = nodes_[earlier];
    // Two nodes have at most one edge, with the longest delay.
    if (from.newest_edge != none && from.newest_edge >= node.preds.begin) {
        preds_[from.newest_edge].delay = std::max(preds_[from.newest_edge].delay, delay);
        return;
    }
    from.newest_edge = node.preds.end++;
    ++from.succs.end;
    preds_.push_back({earlier, delay});
}

DependencyGraph::Resource& DependencyGraph::resource_at(uint32_t resource) {
    if (resource >= resources_.size())
        resources_.resize(std::max<size_t>(resource + 1, 2 * resources_.size()));
    if (resources_[resource].epoch != epoch_)
        resources_[resource] = {epoch_};
    return resources_[resource];
}

uint32_t DependencyGraph::writer(uint32_t resource) const {
    return resource < resources_.size() && resources_[resource].epoch == epoch_ ? resources_[resource].writer : none;
}

void DependencyGraph::read(uint32_t resource) {
    read(resource, resource_at(resource).latency);
}

void DependencyGraph::read(uint32_t resource, uint32_t delay) {
    Resource& state = resource_at(resource);
    if (state.writer != none)
        depend_on(state.writer, delay);
    readers_.push_back({size() - 1, state.readers});
    state.readers = uint32_t(readers_.size() - 1);
}

void DependencyGraph::write(uint32_t resource, uint32_t latency) {
    Resource& state = resource_at(resource);
    for (uint32_t link = state.readers; link != none; link = readers_[link].next)
        depend_on(readers_[link].node, 0);
    if (state.writer != none)
        depend_on(state.writer, 1);
    state = {epoch_, size() - 1, latency, none};
}

void DependencyGraph::barrier() {
    // A node that has a successor is ordered through that one.
    for (uint32_t node = barrier_ == none ? 0 : barrier_; node + 1 < size(); ++node)
        if (nodes_[node].succs.end == 0)
            depend_on(node, 0);
    barrier_ = size() - 1;
}

// Until now a node's succs.end has only counted its successors.
void DependencyGraph::finish() {
    uint32_t total = 0;
    for (Node& node : nodes_) {
        const uint32_t count = node.succs.end;
        node.succs = {total, total};
        total += count;
    }
    succs_.resize(total);
    for (uint32_t node = 0; node < size(); ++node)
        for (const Edge& edge : predecessors(node))
            succs_[nodes_[edge.node].succs.end++] = {node, edge.delay};
    for (uint32_t node = size(); node-- > 0;)
        for (const Edge& edge : predecessors(node))
            nodes_[edge.node].depth = std::max(nodes_[edge.node].depth, nodes_[node].depth + edge.delay);
}

void ReadyList::start(const DependencyGraph& graph) {
    graph_ = &graph;
    left_ = graph.size();
    waiting_for_.resize(left_);
    for (uint32_t node = 0; node < left_; ++node)
        waiting_for_[node] = uint32_t(graph.predecessors(node).size());
    ready_.clear();
    admitted_ = std::min(left_, window);
    for (uint32_t node = 0; node < admitted_; ++node)
        if (waiting_for_[node] == 0)
            ready_.push_back(node);
}

void ReadyList::issue(uint32_t node) {
    ready_.erase(std::find(ready_.begin(), ready_.end(), node));
    --left_;
    for (const DependencyGraph::Edge& edge : graph_->successors(node)) {
        if (--waiting_for_[edge.node] == 0 && edge.node < admitted_)
            ready_.insert(std::lower_bound(ready_.begin(), ready_.end(), edge.node), edge.node);
    }
    // The window moves on by one node.
    if (admitted_ < waiting_for_.size() && waiting_for_[admitted_++] == 0)
        ready_.push_back(admitted_ - 1);
}

} // namespace tepui::mir
