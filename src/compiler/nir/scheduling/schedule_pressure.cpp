// The orders that keep register pressure low.
//
// The demand-driven one computes nothing until a goal needs it, and takes the operand that needs more registers first
// (Sethi and Ullman, "The generation of optimal code for arithmetic expressions"). Whatever frees as many registers as
// it takes is placed at once. It is linear but for sorting each node's parents. The other order is a greedy bottom-up
// one.
#include <algorithm>

#include "compiler/nir/scheduling/schedule_graph.h"

namespace tepui::nir {
namespace {

class DemandOrder {
public:
    DemandOrder(const ScheduleGraph& graph, const ScheduleGraph::Block& block, BlockOrder& order)
        : graph_(graph), block_(block), order_(order), need_(block.end_node - block.first_node) {
        for (uint32_t node = block.first_node; node < block.end_node; ++node) {
            int32_t most = 0;
            int32_t second = -1;
            for (const uint32_t parent : graph.parents(node)) {
                second = std::max(second, std::min(most, need(parent)));
                most = std::max(most, need(parent));
            }
            need(node) = std::max({graph.nodes[node].weight, most, second + 1});
        }
    }

    void run(ScheduleGoal goal) {
        for (uint32_t node = block_.first_node; node < block_.end_node; ++node)
            if (order_.is_ready(node))
                candidates_.push_back(node);
        std::reverse(candidates_.begin(), candidates_.end());
        place_free_nodes();
        for (uint32_t node = block_.first_node; node < block_.end_node; ++node) {
            if (order_.is_placed(node) || (graph_.nodes[node].weight != 0 && !graph_.children(node).empty()))
                continue;
            reach(node);
            if (goal == ScheduleGoal::NewestValue)
                follow_users();
        }
    }

private:
    // A placed node, and how many of its children are known to be placed.
    struct Lead {
        uint32_t node;
        uint32_t children_done;
    };

    int32_t& need(uint32_t node) { return need_[node - block_.first_node]; }

    void place(uint32_t node) {
        const auto consider = [this](uint32_t other) { candidates_.push_back(other); };
        order_.place(node, consider, consider);
    }

    // Places the candidates that are ready and do not raise the pressure.
    void place_free_nodes() {
        while (!candidates_.empty()) {
            const uint32_t node = candidates_.back();
            candidates_.pop_back();
            const bool frees_something = !graph_.reads(node).empty() || graph_.nodes[node].instr == 0;
            if (order_.is_ready(node) && frees_something && order_.growth(node) <= 0)
                place(node);
        }
    }

    // Places a node after everything that it depends on, depth first.
    void reach(uint32_t goal) {
        wanted_.push_back(goal);
        while (!wanted_.empty()) {
            const uint32_t node = wanted_.back();
            if (order_.is_placed(node)) {
                wanted_.pop_back();
            } else if (order_.is_ready(node)) {
                place(node);
                place_free_nodes();
            } else {
                want_parents(node);
            }
        }
    }

    void want_parents(uint32_t node) {
        const size_t first = wanted_.size();
        for (const uint32_t parent : graph_.parents(node))
            if (!order_.is_placed(parent))
                wanted_.push_back(parent);
        const auto goes_later = [this](uint32_t a, uint32_t b) {
            return need(a) != need(b) ? need(a) < need(b) : a > b;
        };
        // Two parents are the usual case, for which a call of sort costs several times the work.
        if (wanted_.size() - first > 2)
            std::sort(wanted_.begin() + ptrdiff_t(first), wanted_.end(), goes_later);
        else if (goes_later(wanted_.back(), wanted_[first]))
            std::swap(wanted_.back(), wanted_[first]);
    }

    // Works on until no value that the block has made waits for a user.
    void follow_users() {
        for (;;) {
            for (const std::span<const uint32_t> placed = order_.view().nodes; followed_ < placed.size(); ++followed_)
                if (graph_.nodes[placed[followed_]].weight != 0)
                    leads_.push_back({placed[followed_], 0});
            if (leads_.empty())
                return;
            Lead& lead = leads_.back();
            const auto children = graph_.children(lead.node);
            if (lead.children_done == children.size())
                leads_.pop_back();
            else
                reach(children[lead.children_done++]);
        }
    }

    const ScheduleGraph& graph_;
    const ScheduleGraph::Block& block_;
    BlockOrder& order_;
    PoolVector<int32_t> need_; // registers that computing the node would take if its operands formed a tree
    PoolVector<uint32_t> wanted_;
    PoolVector<uint32_t> candidates_; // have just become ready, or the last reader of a register
    PoolVector<Lead> leads_;
    size_t followed_ = 0;
};

} // namespace

// Flattened: in a unity file, the compiler has used up its budget for inlining before it gets to these inner loops.
[[gnu::flatten]] void order_on_demand(const ScheduleGraph& graph, const ScheduleGraph::Block& block, ScheduleGoal goal,
                                      BlockOrder& order) {
    DemandOrder(graph, block, order).run(goal);
}

// Backwards, placing an instruction ends its result's life and starts those of its sources. Of the instructions that
// became ready last, the one that gains most goes next.
[[gnu::flatten]] void order_from_the_end(const ScheduleGraph& graph, const ScheduleGraph::Block& block,
                                         BlockOrder& order) {
    constexpr size_t candidates = 24;
    PoolVector<uint8_t> live(block.end_register - block.first_register);
    for (uint32_t i = 0; i < live.size(); ++i)
        live[i] = graph.registers[block.first_register + i].readers_xor >= reader_outside;
    PoolVector<uint32_t> waiting, ready, reversed;
    for (uint32_t node = block.first_node; node < block.end_node; ++node)
        if (waiting.emplace_back(graph.children(node).size()) == 0)
            ready.push_back(node);
    const auto gain = [&](uint32_t node) {
        int32_t sum = graph.nodes[node].weight;
        for (const uint32_t read : graph.reads(node))
            sum -= live[read - block.first_register] ? 0 : graph.registers[read].weight;
        return sum;
    };

    while (!ready.empty()) {
        size_t best = ready.size() - 1;
        int32_t most = gain(ready[best]);
        for (size_t i = best; i-- > 0 && ready.size() - i <= candidates;) {
            if (const int32_t own = gain(ready[i]); own > most) {
                most = own;
                best = i;
            }
        }
        const uint32_t node = reversed.emplace_back(ready[best]);
        ready.erase(ready.begin() + ptrdiff_t(best));
        for (const uint32_t read : graph.reads(node))
            live[read - block.first_register] = 1;
        for (const uint32_t parent : graph.parents(node))
            if (--waiting[parent - block.first_node] == 0)
                ready.push_back(parent);
    }
    for (auto node = reversed.rbegin(); node != reversed.rend(); ++node)
        order.place(*node);
}

} // namespace tepui::nir
