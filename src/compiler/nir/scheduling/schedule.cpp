// The scheduler's modes, put together from the orders of schedule_graph.h.
//
// For each block it first finds a baseline of low pressure, the best of the incoming order and up to three others. It
// then spends the room between that and the threshold on hiding latency. Instructions never leave their block.
#include "compiler/nir/scheduling/schedule.h"

#include <algorithm>

#include "compiler/nir/passes.h"
#include "compiler/nir/scheduling/schedule_graph.h"
#include "compiler/pass_runner.h"

namespace tepui::nir {
namespace {

constexpr int32_t no_threshold = 1 << 30;

// One order for each block, once it has been made. A back end may run several modes, which all start from these.
class KeptOrders {
public:
    explicit KeptOrders(const ScheduleGraph& graph) : graph_(graph), peaks_(graph.blocks.size(), unknown) {}

    bool has(size_t block) const { return peaks_[block] != unknown; }
    OrderView operator[](size_t block) const {
        const uint32_t first = graph_.blocks[block].first_node, size = graph_.blocks[block].size();
        return {{nodes_.data() + first, size}, {pressures_.data() + first, size}, peaks_[block]};
    }
    void keep(size_t block, const OrderView& order) {
        nodes_.resize(graph_.nodes.size());
        pressures_.resize(graph_.nodes.size());
        std::ranges::copy(order.nodes, nodes_.begin() + graph_.blocks[block].first_node);
        std::ranges::copy(order.pressures, pressures_.begin() + graph_.blocks[block].first_node);
        peaks_[block] = order.peak;
    }

private:
    static constexpr int32_t unknown = -1;

    const ScheduleGraph& graph_;
    PoolVector<uint32_t> nodes_;
    PoolVector<int32_t> pressures_;
    PoolVector<int32_t> peaks_;
};

// Lists instructions, each after those of its sources that are no nodes of the graph.
class OrderWriter {
public:
    OrderWriter(const Shader& shader, std::vector<InstrId>& order)
        : shader_(shader), order_(order), written_(shader.size()) {
        order.reserve(shader.size());
    }

    void write(InstrId index) {
        if (!written_[index])
            add(index);
    }

    void write_up_to(InstrId end) {
        for (; done_ < end; ++done_)
            write(done_);
    }

private:
    // The recursion passes only through the few instructions that are no nodes.
    void add(InstrId index) {
        written_[index] = 1;
        for (const Value source : shader_.sources(shader_[index]))
            write(source.index());
        order_.push_back(index);
    }

    const Shader& shader_;
    std::vector<InstrId>& order_;
    PoolVector<uint8_t> written_;
    InstrId done_;
};

} // namespace

// Chooses each block's order. The view that it returns lasts until the next call.
class BlockScheduler {
public:
    BlockScheduler(const Shader& shader, const ScheduleCallbacks& callbacks, const Lifetimes& lifetimes)
        : graph(shader, callbacks, lifetimes), order_(graph), baselines_(graph), tightest_(graph) {}

    OrderView run(size_t index, ScheduleMode mode, int32_t threshold) {
        const ScheduleGraph::Block& block = graph.blocks[index];
        if (mode == ScheduleMode::Fallback || block.size() < 2) {
            order_.start(block);
            order_by_least_delay(graph, block, order_);
            return order_.view();
        }
        OrderView best = baseline(index);
        // No order needs less than what is live at the block's ends.
        if (mode == ScheduleMode::Pressure && best.peak > std::max({threshold, block.live_in, block.live_out}))
            best = tightest(index);
        if (threshold == 0 || !block.has_latency)
            return best;
        order_.start(block);
        order_for_latency(graph, block, best, threshold, order_);
        return order_.view();
    }

    const ScheduleGraph graph;

private:
    // The demand-driven order, unless the incoming one is tighter.
    OrderView baseline(size_t index) {
        if (baselines_.has(index))
            return baselines_[index];
        const ScheduleGraph::Block& block = graph.blocks[index];
        order_.start(block);
        order_on_demand(graph, block, ScheduleGoal::SourceOrder, order_);
        if (order_.view().peak > block.incoming_peak) {
            order_.start(block);
            for (uint32_t node = block.first_node; node < block.end_node; ++node)
                order_.place(node);
        }
        baselines_.keep(index, order_.view());
        return baselines_[index];
    }

    OrderView tightest(size_t index) {
        if (tightest_.has(index))
            return tightest_[index];
        const ScheduleGraph::Block& block = graph.blocks[index];
        const auto keep_if_tighter = [&] {
            if (order_.view().peak < tightest_[index].peak)
                tightest_.keep(index, order_.view());
        };
        tightest_.keep(index, baselines_[index]);
        order_.start(block);
        order_on_demand(graph, block, ScheduleGoal::NewestValue, order_);
        keep_if_tighter();
        order_.start(block);
        order_from_the_end(graph, block, order_);
        keep_if_tighter();
        return tightest_[index];
    }

    BlockOrder order_;
    KeptOrders baselines_, tightest_;
};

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
    : shader_(shader), callbacks_(callbacks), lifetimes_(std::make_unique<Lifetimes>(shader, callbacks)) {}

Scheduler::~Scheduler() = default;

BlockScheduler& Scheduler::blocks() {
    if (!blocks_)
        blocks_ = std::make_unique<BlockScheduler>(shader_, callbacks_, *lifetimes_);
    return *blocks_;
}

Schedule Scheduler::run(ScheduleMode mode, uint32_t threshold) {
    Schedule schedule{mode, 0, {}};
    OrderWriter writer(shader_, schedule.order);
    const ScheduleGraph& graph = blocks().graph;
    for (size_t index = 0; index < graph.blocks.size(); ++index) {
        const OrderView order = blocks_->run(index, mode, int32_t(std::min<uint32_t>(threshold, no_threshold)));
        schedule.peak = std::max(schedule.peak, uint32_t(order.peak));
        writer.write_up_to(graph.blocks[index].first_instr);
        for (const uint32_t node : order.nodes)
            writer.write(graph.nodes[node].instr);
    }
    writer.write_up_to(shader_.end_id());
    return schedule;
}

uint32_t Scheduler::incoming_peak() const {
    int32_t peak = 0;
    for (const Lifetimes::Block& block : lifetimes_->blocks)
        peak = std::max(peak, block.incoming_peak);
    return uint32_t(peak);
}

void Scheduler::show_graphs(const CompileOptions& options) {
    const auto show = [&](std::string_view name, ScheduleMode mode, int32_t threshold, auto print_block) {
        PassRunner(options, shader_.stage(), [&] {
            std::string text;
            const ScheduleGraph& graph = blocks().graph;
            for (size_t index = 0; index < graph.blocks.size(); ++index)
                text += print_block(graph, graph.blocks[index], blocks_->run(index, mode, threshold));
            return text;
        }).after(name);
    };
    show("nir-pressure-graph", ScheduleMode::Pressure, 0, print_for_pressure);
    show("nir-latency-graph", ScheduleMode::Latency, no_threshold, print_for_length);
}

void apply_schedule(Shader& shader, const Schedule& schedule) {
    reorder(shader, std::span(schedule.order).subspan(1));
}

} // namespace tepui::nir
