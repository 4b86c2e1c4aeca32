// The two list schedulers, O(n log n) each.
//
// The latency order starts from a baseline of low pressure and takes instructions ahead of their turn, those on the
// longest path to the block's end first. It tracks the pressure that the rest of the baseline would then have, and
// allows a move only if all of that stays within the threshold. A scheduler that looks only at the present pressure can
// reach a state from which every way on exceeds it; this one cannot.
//
// The least-delay order is the fallback, which ignores pressure.
#include <algorithm>
#include <cstring>

#include "compiler/nir/scheduling/schedule_graph.h"

namespace tepui::nir {
namespace {

// How far ahead of its turn an instruction may go, and how often it may ask. They bound the cost.
constexpr uint32_t hoist_window = 256;
constexpr uint8_t hoist_attempts = 3;

// The pressures at neighbouring turns, in one SIMD register.
constexpr uint32_t turns_at_once = 4;
using Turns = int32_t __attribute__((vector_size(4 * turns_at_once)));

// The longest chain of latencies from each node to the end of the block; every node counts at least `least`.
PoolVector<uint32_t> find_delays(const ScheduleGraph& graph, const ScheduleGraph::Block& block, uint32_t least) {
    PoolVector<uint32_t> delays(block.end_node - block.first_node);
    for (uint32_t node = block.end_node; node-- > block.first_node;) {
        uint32_t longest = 0;
        for (const uint32_t child : graph.children(node))
            longest = std::max(longest, delays[child - block.first_node]);
        delays[node - block.first_node] = longest + std::max(least, graph.nodes[node].latency);
    }
    return delays;
}

// A priority queue of numbers, smallest key first.
class KeyedQueue {
public:
    void push(uint32_t key, uint32_t number) {
        heap_.push_back(uint64_t(key) << 32 | number);
        std::push_heap(heap_.begin(), heap_.end(), std::greater());
    }
    bool empty() const { return heap_.empty(); }
    bool has_due(uint32_t key) const { return !heap_.empty() && heap_.front() >> 32 <= key; }
    uint32_t pop() {
        const auto number = uint32_t(heap_.front());
        std::pop_heap(heap_.begin(), heap_.end(), std::greater());
        heap_.pop_back();
        return number;
    }

private:
    PoolVector<uint64_t> heap_;
};

// An instruction's turn is its position in the baseline.
class LatencyOrder {
public:
    LatencyOrder(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const OrderView& baseline,
                 int32_t threshold, BlockOrder& order)
        : graph_(graph), first_node_(block.first_node), baseline_(baseline.nodes), threshold_(threshold), order_(order),
          delays_(find_delays(graph, block, 0)), pressures_(baseline.pressures.begin(), baseline.pressures.end()),
          states_(baseline_.size()) {
        pressures_.resize(baseline_.size() + turns_at_once);
        for (uint32_t turn = 0; turn < baseline_.size(); ++turn)
            state(baseline_[turn]).turn = turn;
    }

    void run() {
        for (const uint32_t node : baseline_)
            if (order_.is_ready(node))
                offer(node);
        while (next_turn_ < baseline_.size()) {
            place(choose());
            while (next_turn_ < baseline_.size() && order_.is_placed(baseline_[next_turn_]))
                ++next_turn_;
        }
    }

private:
    struct State {
        uint32_t turn = 0;
        uint32_t operands_arrive = 0;
        uint8_t attempts = 0;
    };

    State& state(uint32_t node) { return states_[node - first_node_]; }

    // Queues a node whose parents are all placed.
    void offer(uint32_t node) {
        const State& own = state(node);
        if (order_.is_placed(node))
            return;
        if (own.turn > next_turn_ + hoist_window)
            too_early_.push(own.turn - hoist_window, node);
        else if (own.operands_arrive > clock_)
            stalled_.push(own.operands_arrive, node);
        else // its own latency counts twice, so that a lookup goes before the next one's coordinates
            candidates_.push(~(delays_[node - first_node_] + graph_.nodes[node].latency), own.turn);
    }

    uint32_t choose() {
        while (too_early_.has_due(next_turn_))
            offer(too_early_.pop());
        while (stalled_.has_due(clock_))
            offer(stalled_.pop());
        while (!candidates_.empty()) {
            const uint32_t node = baseline_[candidates_.pop()];
            if (!order_.is_placed(node) && try_to_hoist(node))
                return node;
        }
        return baseline_[next_turn_];
    }

    // Placing the node now changes the pressure at every turn up to its own. If that is too much at some turn, the node
    // may ask again after it.
    bool try_to_hoist(uint32_t node) {
        State& own = state(node);
        const int32_t growth = order_.growth(node);
        if (growth == 0 || own.turn == next_turn_)
            return true;
        if (growth > 0) {
            if (const uint32_t end = end_of_excess(own.turn, threshold_ - growth); end != next_turn_) {
                if (++own.attempts < hoist_attempts)
                    too_early_.push(end, node);
                return false;
            }
            if (order_.pressure() + growth > threshold_)
                return false;
        }
        for (uint32_t turn = next_turn_; turn < own.turn; turn += turns_at_once) {
            const Turns changed = pressures_at(turn) + (growth & (Turns{0, 1, 2, 3} < int32_t(own.turn - turn)));
            std::memcpy(&pressures_[turn], &changed, sizeof changed);
        }
        return true;
    }

    Turns pressures_at(uint32_t turn) const {
        Turns pressures;
        std::memcpy(&pressures, &pressures_[turn], sizeof pressures);
        return pressures;
    }

    // The turn after the last one before `end` whose pressure is over the limit, or else the next turn.
    uint32_t end_of_excess(uint32_t end, int32_t limit) const {
        for (; end >= next_turn_ + turns_at_once; end -= turns_at_once) {
            const auto over = std::bit_cast<std::array<uint64_t, 2>>(pressures_at(end - turns_at_once) > limit);
            if ((over[0] | over[1]) != 0)
                break;
        }
        while (end > next_turn_ && pressures_[end - 1] <= limit)
            --end;
        return end;
    }

    void place(uint32_t node) {
        clock_ = std::max(clock_, state(node).operands_arrive) + 1;
        const uint32_t latency = graph_.nodes[node].latency;
        if (latency > 1)
            for (const uint32_t child : graph_.children(node))
                state(child).operands_arrive = std::max(state(child).operands_arrive, clock_ + latency - 1);
        order_.place(
            node, [this](uint32_t child) { offer(child); }, [](uint32_t) {});
    }

    const ScheduleGraph& graph_;
    uint32_t first_node_;
    std::span<const uint32_t> baseline_;
    int32_t threshold_;
    BlockOrder& order_;
    PoolVector<uint32_t> delays_;
    PoolVector<int32_t> pressures_; // after each turn, if nothing else goes out of turn; never too low
    PoolVector<State> states_;
    KeyedQueue candidates_, stalled_, too_early_;
    uint32_t next_turn_ = 0;
    uint32_t clock_ = 0;
};

} // namespace

void order_for_latency(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const OrderView& baseline,
                       int32_t threshold, BlockOrder& order) {
    LatencyOrder(graph, block, baseline, threshold, order).run();
}

void order_by_least_delay(const ScheduleGraph& graph, const ScheduleGraph::Block& block, BlockOrder& order) {
    const PoolVector<uint32_t> delays = find_delays(graph, block, 1);
    KeyedQueue ready;
    const auto offer = [&](uint32_t node) { ready.push(delays[node - block.first_node], node); };
    for (uint32_t node = block.first_node; node < block.end_node; ++node)
        if (order.is_ready(node))
            offer(node);
    while (!ready.empty())
        order.place(ready.pop(), offer, [](uint32_t) {});
}

} // namespace tepui::nir
