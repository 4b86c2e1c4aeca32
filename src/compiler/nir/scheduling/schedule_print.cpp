// Writes a block's graph as text, for the exact search that measures how good the orders are.
#include "compiler/nir/scheduling/schedule_graph.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

// Nodes are printed in their new order, and numbered by it. `describe` gives what a node's line starts with.
std::string print_nodes(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const OrderView& order,
                        auto describe) {
    std::string text;
    std::vector<uint32_t> places(block.size());
    uint32_t place = 0;
    for (const uint32_t node : order.nodes) {
        places[node - block.first_node] = place++;
        text += describe(node);
        for (const uint32_t parent : graph.parents(node))
            append_format(text, " after {} {}", places[parent - block.first_node], graph.nodes[parent].latency);
        text += '\n';
    }
    return text;
}

} // namespace

std::string print_for_pressure(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const OrderView& order) {
    return fmt::format("pressure {}\n", block.live_in) + print_nodes(graph, block, order, [&](uint32_t node) {
               std::string line = fmt::format("node {}", graph.nodes[node].weight);
               for (const uint32_t read : graph.reads(node))
                   if ((graph.registers[read].readers_xor & reader_outside) == 0)
                       append_format(line, " reads {} {}", read - block.first_register, graph.registers[read].weight);
               return line;
           });
}

std::string print_for_length(const ScheduleGraph& graph, const ScheduleGraph::Block& block, const OrderView& order) {
    return "length\n" + print_nodes(graph, block, order, [&](uint32_t node) {
               return fmt::format("node 1 {0} 0 {0} 0", graph.nodes[node].latency);
           });
}

} // namespace tepui::nir
