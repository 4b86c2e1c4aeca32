// Reorders each block to hide latency. It is a top-down list scheduler (Gibbons and Muchnick, "Efficient Instruction
// Scheduling for a Pipelined Architecture"): of the ready nodes it issues the one that waits least, and of those the
// one deepest on the critical path. Only the 64 oldest nodes are candidates, so the cost is linear in the block's size.
// Before allocation, a PressureGuard keeps it within the budget.
#include "compiler/mir/scheduling/schedule.h"

#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/scheduling/pressure_guard.h"

namespace tepui::mir {
namespace {

// The clocks and the queues run on from each block to the next, so a result is awaited where it is first used.
class ListScheduler {
public:
    explicit ListScheduler(const DependencyGraph& graph) : graph_(graph) { await_inputs(); }

    // Orders the graph's nodes, and returns whether any has moved. `guard` may be null.
    bool run(Program& program, PressureGuard* guard) {
        start();
        const uint32_t first = nodes_.front().positions.begin;
        incoming_.assign(program.order.begin() + first, program.order.begin() + nodes_.back().positions.end);
        InstrId* out = &program.order[first];
        issued_.resize(nodes_.size());
        uint8_t clause = 0;
        for (uint32_t& id : issued_) {
            id = take(ready_count_ == 1 ? 0 : choose(clause, guard));
            issue(id);
            if (guard != nullptr)
                guard->issue(id);
            clause = nodes_[id].clause;
        }
        // The guard reads the incoming order until here.
        for (const uint32_t id : issued_)
            for (uint32_t position = nodes_[id].positions.begin; position < nodes_[id].positions.end; ++position)
                *out++ = incoming_[position - first];
        return !std::is_sorted(issued_.begin(), issued_.end());
    }

private:
    static constexpr uint32_t longest_wait = 0x3fff;

    struct State {
        uint32_t waiting_for = 0; // predecessors that are not yet issued
        uint32_t first_slot = 0; // in which it can issue without idle slots
        std::array<uint32_t, max_queues> awaits{}; // the last place in each queue that it needs
    };
    // Counts the operations that went to one of the hardware's queues, and how many an earlier stall has covered.
    struct Queue {
        uint32_t issued = 0;
        uint32_t awaited = 0;
        uint32_t done_at = 0;
    };

    struct Place {
        uint32_t queue = 0;
        uint32_t place = 0;
    };

    void enqueue(const DependencyGraph::Node& node) {
        Queue& own = queues_[node.queue];
        own.done_at = std::max(own.done_at, cycle_ + node.latency);
        places_.resize(std::max<size_t>(places_.size(), node.result + 1));
        places_[node.result] = {node.queue, ++own.issued};
    }

    void await_inputs() {
        for (Queue& queue : queues_)
            queue = {queue.issued, queue.issued, cycle_};
        for (const DependencyGraph::Node& input : graph_.late_inputs())
            enqueue(input);
    }

    void start() {
        nodes_ = graph_.nodes();
        edges_ = graph_.edges();
        states_.resize(nodes_.size());
        for (size_t node = 0; node < nodes_.size(); ++node)
            states_[node] = {nodes_[node].predecessors};
        for (const auto [node, result] : graph_.earlier_results()) {
            // It has no place if its block was not scheduled.
            const auto [queue, place] = result < places_.size() ? places_[result] : Place{};
            states_[node].awaits[queue] = std::max(states_[node].awaits[queue], place);
        }
        ready_count_ = admitted_ = 0;
        while (admitted_ < std::min<size_t>(nodes_.size(), schedule_window))
            admit();
    }

    void admit() {
        if (states_[admitted_].waiting_for == 0)
            make_ready(admitted_);
        ++admitted_;
    }

    // The list is sorted so that the deepest node is last, and among equals the oldest.
    void make_ready(uint32_t node) {
        const uint64_t key = uint64_t{nodes_[node].depth} << 32 | ~node;
        uint64_t* place = ready_.data() + ready_count_++;
        for (; place != ready_.data() && place[-1] > key; --place)
            *place = place[-1];
        *place = key;
    }

    uint32_t take(uint32_t index) {
        const uint32_t node = ~uint32_t(ready_[index]);
        --ready_count_;
        for (uint64_t carried = 0, at = ready_count_ + 1; at-- > index;)
            std::swap(carried, ready_[at]);
        return node;
    }

    // Two clocks run. slot_ counts issue slots, which is what fixed latencies are measured in, and cycle_ also counts
    // the stalls on queues.
    uint32_t idle_slots(const State& state) const { return std::max(state.first_slot, slot_) - slot_; }

    uint32_t stall(const State& state) const {
        uint32_t until = cycle_;
        for (unsigned queue = 1; queue < max_queues; ++queue)
            if (state.awaits[queue] > queues_[queue].awaited)
                until = std::max(until, queues_[queue].done_at);
        return until - cycle_;
    }

    // The place in ready_ of the node with the shortest wait; then of one in the open clause; then of the deepest. The
    // search mostly ends at one of its first nodes, which need not wait at all.
    uint32_t choose(uint8_t clause, PressureGuard* guard) const {
        uint32_t best = 0;
        uint32_t least_cost = none;
        for (uint32_t index = ready_count_; index-- > 0 && least_cost != 0;) {
            const uint32_t node = ~uint32_t(ready_[index]);
            const uint32_t wait = std::min(idle_slots(states_[node]) + stall(states_[node]), longest_wait);
            const uint32_t cost = 2 * wait + (clause != 0 && nodes_[node].clause != clause ? 1 : 0);
            if (cost < least_cost && (guard == nullptr || guard->allows(node))) {
                best = index;
                least_cost = cost;
            }
        }
        return best;
    }

    // Advances both clocks past a node, and tells its successors when they can issue.
    void issue(uint32_t id) {
        const DependencyGraph::Node& node = nodes_[id];
        const State& state = states_[id];
        cycle_ += std::max(idle_slots(state), stall(state));
        slot_ += idle_slots(state);
        for (unsigned queue = 1; queue < max_queues; ++queue)
            if (state.awaits[queue] > queues_[queue].awaited)
                queues_[queue].awaited = queues_[queue].issued;
        Queue& own = queues_[node.queue];
        if (node.settles_queue && own.done_at <= cycle_)
            own.awaited = own.issued;
        if (node.queue != 0)
            enqueue(node);
        if (node.ends_preamble)
            await_inputs();
        for (uint32_t link = node.last_edge; link != none; link = edges_[link].previous) {
            const DependencyGraph::Edge& edge = edges_[link];
            State& next = states_[edge.to];
            if (node.queue == 0)
                next.first_slot = std::max(next.first_slot, slot_ + edge.delay);
            else if (edge.delay != 0)
                next.awaits[node.queue] = own.issued;
            if (--next.waiting_for == 0 && edge.to < admitted_)
                make_ready(edge.to);
        }
        slot_ += node.cycles;
        cycle_ += std::max<uint32_t>(node.cycles, node.queue != 0 ? 1 : 0);
        // The window moves on by one node.
        if (admitted_ < nodes_.size())
            admit();
    }

    const DependencyGraph& graph_;
    std::span<const DependencyGraph::Node> nodes_;
    std::span<const DependencyGraph::Edge> edges_;
    PoolVector<State> states_;
    PoolVector<Place> places_; // by DependencyGraph::Node::result
    PoolVector<InstrId> incoming_;
    PoolVector<uint32_t> issued_;
    std::array<uint64_t, schedule_window> ready_{}; // each node's depth, above the complement of its number
    uint32_t ready_count_ = 0;
    uint32_t admitted_ = 0;
    uint32_t slot_ = 0;
    uint32_t cycle_ = 0;
    std::array<Queue, max_queues> queues_{};
};

} // namespace

void schedule(Program& program, const ScheduleModel& model, const Counts& budget) {
    DependencyGraph graph(program, model, false);
    PressureGuard guard(program, budget);
    ListScheduler scheduler(graph);
    DeathMarker marker(program);
    for (const BlockId block : program.block_ids()) {
        if (!graph.build(block))
            continue;
        const bool is_guarded = guard.is_needed(block, graph.nodes());
        if (is_guarded && !guard.start(block, graph.nodes()))
            continue;
        // Another use of a value may now be its last.
        if (scheduler.run(program, is_guarded ? &guard : nullptr))
            marker.mark(block);
    }
}

void schedule_allocated(Program& program, const ScheduleModel& model) {
    DependencyGraph graph(program, model, true);
    ListScheduler scheduler(graph);
    for (const BlockId block : program.block_ids())
        if (graph.build(block))
            scheduler.run(program, nullptr);
}

} // namespace tepui::mir
