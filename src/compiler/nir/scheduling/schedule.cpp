// The scheduler's modes, put together from the orders of schedule_graph.h.
//
// For each block it first finds a baseline of low pressure, the best of the incoming order and up to three others. It
// then spends the room between that and the threshold on hiding latency. Instructions never leave their block.
#include "compiler/nir/scheduling/schedule.h"

#include <algorithm>

#include "compiler/nir/passes.h"
#include "compiler/nir/scheduling/schedule_graph.h"

namespace tepui::nir {
namespace {

void order_as_incoming(const ScheduleGraph::Block& block, BlockOrder& order) {
    order.start(block);
    for (uint32_t node = block.first_node; node < block.end_node; ++node)
        order.place(node);
}

// Chooses each block's order, and keeps the working space from one block to the next.
class BlockScheduler {
public:
    explicit BlockScheduler(const ScheduleGraph& graph) : graph_(graph), first_(graph), second_(graph) {}

    const BlockOrder& run(const ScheduleGraph::Block& block, ScheduleMode mode, int32_t threshold) {
        if (mode == ScheduleMode::Fallback) {
            best_->start(block);
            order_by_least_delay(graph_, block, *best_);
            return *best_;
        }
        order_as_incoming(block, *best_);
        if (best_->nodes.size() < 2)
            return *best_;
        try_demand(block, ScheduleGoal::SourceOrder);
        if (mode == ScheduleMode::Pressure && best_->peak > threshold) {
            try_demand(block, ScheduleGoal::NewestValue);
            other_->start(block);
            order_from_the_end(graph_, block, *other_);
            if (other_->peak < best_->peak)
                std::swap(best_, other_);
        }
        const bool has_latency =
            std::any_of(graph_.nodes.begin() + block.first_node, graph_.nodes.begin() + block.end_node,
                        [](const ScheduleGraph::Node& node) { return node.latency != 0; });
        if (threshold == 0 || !has_latency)
            return *best_;
        other_->start(block);
        order_for_latency(graph_, block, *best_, threshold, *other_);
        return *other_;
    }

private:
    void try_demand(const ScheduleGraph::Block& block, ScheduleGoal goal) {
        other_->start(block);
        order_on_demand(graph_, block, goal, *other_);
        if (other_->peak < best_->peak || (other_->peak == best_->peak && goal == ScheduleGoal::SourceOrder))
            std::swap(best_, other_);
    }

    const ScheduleGraph& graph_;
    BlockOrder first_, second_;
    BlockOrder* best_ = &first_;
    BlockOrder* other_ = &second_;
};

// Lists instructions, each after those of its sources that are no nodes of the graph.
class OrderWriter {
public:
    OrderWriter(const Shader& shader, std::vector<InstrId>& order)
        : shader_(shader), order_(order), written_(shader.size()) {
        order.reserve(shader.size());
    }

    // The recursion passes only through the few instructions that are no nodes.
    void write(InstrId index) {
        if (written_[index])
            return;
        written_[index] = 1;
        for (const Value source : shader_.sources(shader_[index]))
            if (!written_[source.index()])
                write(source.index());
        order_.push_back(index);
    }

    void write_up_to(InstrId end) {
        for (; done_ < end; ++done_)
            write(done_);
    }

private:
    const Shader& shader_;
    std::vector<InstrId>& order_;
    std::vector<uint8_t> written_;
    InstrId done_;
};

} // namespace

uint32_t ScheduleCallbacks::latency(const Shader& shader, InstrId index) const {
    const Instr& instr = shader[index];
    if (instr.has(trait::texture) || (instr.components != 0 && instr.info().memory != Memory::None))
        return 40;
    return instr.has(trait::slow) ? 4 : 1;
}

uint32_t ScheduleCallbacks::weight(const Shader& shader, InstrId index) const {
    return shader[index].bit_size == 64 ? 2 : 1;
}

Scheduler::Scheduler(const Shader& shader, const ScheduleCallbacks& callbacks)
    : graph_(std::make_unique<ScheduleGraph>(shader, callbacks)) {}

Scheduler::~Scheduler() = default;

Schedule Scheduler::run(ScheduleMode mode, uint32_t threshold) {
    Schedule schedule{mode, 0, {}};
    OrderWriter writer(graph_->shader, schedule.order);
    BlockScheduler blocks(*graph_);
    for (const ScheduleGraph::Block& block : graph_->blocks) {
        const BlockOrder& order = blocks.run(block, mode, int32_t(std::min(threshold, 1U << 30)));
        schedule.peak = std::max(schedule.peak, uint32_t(order.peak));
        writer.write_up_to(block.first_instr);
        for (const uint32_t node : order.nodes)
            writer.write(graph_->nodes[node].instr);
    }
    writer.write_up_to(graph_->shader.end_id());
    return schedule;
}

uint32_t Scheduler::incoming_peak() {
    BlockOrder order(*graph_);
    int32_t peak = 0;
    for (const ScheduleGraph::Block& block : graph_->blocks) {
        order_as_incoming(block, order);
        peak = std::max(peak, order.peak);
    }
    return uint32_t(peak);
}

void apply_schedule(Shader& shader, const Schedule& schedule) {
    reorder(shader, std::span(schedule.order).subspan(1));
}

} // namespace tepui::nir
