// A helper that is inlined 300 times heads any list of hot lines, but its author can seldom change it. The tree of
// calls shows which caller asks for all those copies.
#include "tools/explain/charges.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

namespace tepui::tools {
namespace {

class CallTree {
public:
    explicit CallTree(const SourceFiles& sources) : trace_(sources.trace()), node_of_(trace_.calls.size()) {
        constexpr uint32_t most_apart = 3;
        std::map<std::pair<uint32_t, std::string>, uint32_t> siblings;
        for (const InlinedCall& call : trace_.calls)
            ++siblings[{call.caller, call.function}];
        std::map<std::tuple<uint32_t, std::string, uint32_t>, uint32_t> rows;
        for (uint32_t i = 1; i < trace_.calls.size(); ++i) {
            const InlinedCall& call = trace_.calls[i];
            const uint32_t parent = node_of_[call.caller];
            const bool merges = siblings[{call.caller, call.function}] > most_apart;
            const uint32_t line = merges ? 0 : std::bit_cast<uint32_t>(trace_.plain(call.line));
            const auto [row, is_new] = rows.emplace(std::tuple{parent, call.function, line}, uint32_t(nodes_.size()));
            if (is_new) {
                nodes_[parent].callees.push_back(row->second);
                nodes_.push_back({{sources.function_label(i), {}, nodes_[parent].charge.depth + 1}, parent});
            }
            node_of_[i] = row->second;
            if (Node& node = nodes_[row->second];
                node.lines.insert(std::bit_cast<uint32_t>(trace_.plain(call.line))).second)
                node.charge.lines.push_back(call.line);
        }
    }

    CallCharge& at(SourceLine line) { return nodes_[node_of_[trace_.call_of(line)]].charge; }

    // Leaves out the calls that have no code in this shader.
    std::vector<CallCharge> finish() {
        for (size_t i = nodes_.size(); i-- > 1;) {
            CallCharge& caller = nodes_[nodes_[i].caller].charge;
            caller.cycles += nodes_[i].charge.cycles;
            caller.instructions += nodes_[i].charge.instructions;
            caller.registers += nodes_[i].charge.registers;
        }
        std::vector<CallCharge> order;
        for (std::vector<uint32_t> stack{0}; !stack.empty();) {
            Node& node = nodes_[stack.back()];
            stack.pop_back();
            if (node.charge.depth != 0 && node.charge.instructions != 0)
                order.push_back(node.charge);
            std::stable_sort(node.callees.begin(), node.callees.end(),
                             [&](uint32_t a, uint32_t b) { return nodes_[a].charge.cycles > nodes_[b].charge.cycles; });
            stack.insert(stack.end(), node.callees.rbegin(), node.callees.rend());
        }
        return order;
    }

private:
    struct Node {
        CallCharge charge;
        uint32_t caller = 0;
        std::vector<uint32_t> callees;
        std::set<uint32_t> lines;
    };

    const SourceTrace& trace_;
    std::vector<uint32_t> node_of_; // for each of the trace's calls
    std::vector<Node> nodes_{1};
};

} // namespace

Charges charge_costs(const Explanation& facts, std::span<const InstructionCost> costs, const SourceFiles& sources) {
    CallTree tree(sources);
    std::map<uint32_t, LineCharge> lines;
    for (size_t i = 0; i < facts.code.size(); ++i) {
        const SourceLine line = facts.code[i].line;
        LineCharge& own =
            lines.try_emplace(std::bit_cast<uint32_t>(sources.locate(line)), LineCharge{line}).first->second;
        own.cycles += costs[i].cycles();
        ++own.instructions;
        tree.at(line).cycles += costs[i].cycles();
        ++tree.at(line).instructions;
    }
    for (const LiveValue& value : facts.pressure.live)
        if (!value.defined_at.empty())
            tree.at(value.defined_at.front()).registers += value.registers;
    Charges charges{.calls = tree.finish()};
    for (const auto& [place, charge] : lines)
        charges.lines.push_back(charge);
    std::stable_sort(charges.lines.begin(), charges.lines.end(),
                     [](const LineCharge& a, const LineCharge& b) { return a.cycles > b.cycles; });
    return charges;
}

} // namespace tepui::tools
