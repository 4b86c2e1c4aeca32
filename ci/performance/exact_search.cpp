// Finds the best order of each small block by branch and bound, to measure the schedulers against. It shares no code
// with them.
//
// usage: exact-search FEWEST_NODES MOST_NODES MOST_STATES < GRAPHS
// The input is what `--print-after` gives for the graphs; docs/performance.md has the form. For each distinct block of
// that size, it prints "length" or "pressure", the figure of the given order, and the best figure. That is "?" if the
// search was not finished after MOST_STATES states.
#include <algorithm>
#include <array>
#include <cstdint>
#include <iostream>
#include <map>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace {

constexpr size_t largest_block = 32;
constexpr size_t queue_count = 3;
using NodeSet = uint32_t;

struct Edge {
    size_t node;
    int delay;
};
struct Register {
    NodeSet readers = 0;
    int weight = 0;
};
struct Node {
    std::array<int, 5> figures{}; // what follows the word "node"
    NodeSet parents = 0;
    std::vector<Edge> children;
    std::vector<int> reads;
};

struct Block {
    explicit Block(const std::vector<std::string>& lines) : nodes(lines.size() - 1) {
        std::istringstream(lines[0]) >> kind >> live_in;
        for (size_t index = 0; index < nodes.size(); ++index) {
            std::istringstream words(lines[index + 1]);
            std::string word;
            words >> word;
            for (size_t i = 0; i < (kind == "length" ? 5 : 1); ++i)
                words >> nodes[index].figures[i];
            for (int number = 0, amount = 0; words >> word >> number >> amount;) {
                if (word == "after") {
                    nodes[index].parents |= 1U << number;
                    nodes[number].children.push_back({index, amount});
                } else {
                    nodes[index].reads.push_back(number);
                    registers[number] = {registers[number].readers | 1U << index, amount};
                }
            }
        }
    }

    bool is_ready(size_t node, NodeSet done) const { return !(done >> node & 1) && (nodes[node].parents & ~done) == 0; }
    NodeSet all() const { return NodeSet((uint64_t{1} << nodes.size()) - 1); }

    std::string kind;
    int live_in = 0;
    std::vector<Node> nodes;
    std::map<int, Register> registers;
};

struct Result {
    int given = 0;
    int best = 0;
    long states_left = 0; // negative if the search was not finished
};

// Pressure depends only on which nodes are done, so a set that has been reached once need not be reached again, unless
// by a way with a lower peak.
class PressureSearch {
public:
    PressureSearch(const Block& block, long states) : block_(block), result_{block.live_in, 0, states} {}

    Result run() {
        int live = block_.live_in;
        for (size_t node = 0; node < block_.nodes.size(); ++node)
            result_.given = std::max(result_.given, live += growth(node, (1U << node) - 1));
        result_.best = result_.given;
        while (block_.live_in < result_.best && improve(0, block_.live_in, block_.live_in))
            seen_.clear();
        return result_;
    }

private:
    int growth(size_t node, NodeSet done) const {
        int change = block_.nodes[node].figures[0];
        for (const int read : block_.nodes[node].reads)
            if (const Register& reg = block_.registers.at(read); (reg.readers & ~done) == 1U << node)
                change -= reg.weight;
        return change;
    }

    // Looks for any way on that stays below the best peak so far.
    bool improve(NodeSet done, int live, int peak) {
        if (live >= result_.best || !seen_.insert(done).second || --result_.states_left < 0)
            return false;
        peak = std::max(peak, live);
        if (done == block_.all()) {
            result_.best = peak;
            return true;
        }
        // A node that frees as much as it takes can only lower the pressure at the nodes that it overtakes.
        for (size_t node = 0; node < block_.nodes.size(); ++node)
            if (block_.is_ready(node, done) && growth(node, done) <= 0)
                return improve(done | 1U << node, live + growth(node, done), peak);
        for (size_t node = 0; node < block_.nodes.size(); ++node)
            if (block_.is_ready(node, done) && improve(done | 1U << node, live + growth(node, done), peak))
                return true;
        return false;
    }

    const Block& block_;
    Result result_;
    std::unordered_set<NodeSet> seen_;
};

// The machine of mir::Timing. A fixed latency is filled only by issue slots. A reader of a result that went to a queue
// stalls until everything in that queue is done.
class LengthSearch {
public:
    LengthSearch(const Block& block, long states)
        : block_(block), result_{0, 0, states}, by_depth_(block.nodes.size()) {
        for (size_t node = block.nodes.size(); node-- > 0;) {
            depths_[node] = std::max(tail(node), step(node));
            for (const Edge& edge : block.nodes[node].children) {
                const int wait = queue(node) != 0 && edge.delay != 0 ? latency(node) : edge.delay;
                depths_[node] = std::max(depths_[node], std::max(wait, step(node)) + depths_[edge.node]);
            }
        }
        std::iota(by_depth_.begin(), by_depth_.end(), 0);
        std::ranges::stable_sort(by_depth_, std::greater(), [&](size_t node) { return depths_[node] - step(node); });
    }

    // Whether any order could be longer than another.
    bool has_waits() const {
        return std::ranges::any_of(by_depth_, [&](size_t node) { return tail(node) > step(node); });
    }

    Result run() {
        State state;
        for (size_t node = 0; node < block_.nodes.size(); ++node)
            issue(state, node);
        result_.given = result_.best = state.cycle + state.busy;
        search({});
        return result_;
    }

private:
    // All times but `cycle` count from the present, so that states which differ only in that can be compared.
    struct State {
        int cycle = 0;
        int busy = 0; // until the last result so far arrives
        NodeSet done = 0;
        std::array<int, queue_count> drained_in{};
        std::array<NodeSet, queue_count> stalled{}; // the nodes that would wait for each queue
        std::array<uint16_t, largest_block> idle_slots{};
    };

    int slots(size_t node) const { return block_.nodes[node].figures[0]; }
    int tail(size_t node) const { return block_.nodes[node].figures[1]; }
    size_t queue(size_t node) const { return size_t(block_.nodes[node].figures[2]); }
    int latency(size_t node) const { return block_.nodes[node].figures[3]; }
    bool settles_queue(size_t node) const { return block_.nodes[node].figures[4] != 0; }
    int step(size_t node) const { return std::max(slots(node), queue(node) != 0 ? 1 : 0); }

    int wait(const State& state, size_t node) const {
        int cycles = state.idle_slots[node];
        for (size_t awaited = 1; awaited < queue_count; ++awaited)
            if (state.stalled[awaited] >> node & 1)
                cycles = std::max(cycles, state.drained_in[awaited]);
        return cycles;
    }

    static void pass(State& state, int cycles, int issue_slots) {
        state.cycle += cycles;
        state.busy = std::max(state.busy - cycles, 0);
        for (int& left : state.drained_in)
            left = std::max(left - cycles, 0);
        for (uint16_t& left : state.idle_slots)
            left = uint16_t(std::max(left - issue_slots, 0));
    }

    void issue(State& state, size_t node) const {
        pass(state, wait(state, node), state.idle_slots[node]);
        for (NodeSet& stalled : state.stalled)
            stalled = stalled >> node & 1 ? 0 : stalled;
        if (settles_queue(node) && state.drained_in[queue(node)] == 0)
            state.stalled[queue(node)] = 0;
        state.done |= 1U << node;
        state.busy = std::max(state.busy, tail(node));
        if (queue(node) != 0)
            state.drained_in[queue(node)] = std::max(state.drained_in[queue(node)], latency(node));
        for (const Edge& edge : block_.nodes[node].children) {
            if (queue(node) == 0)
                state.idle_slots[edge.node] = std::max(state.idle_slots[edge.node], uint16_t(edge.delay));
            else if (edge.delay != 0)
                state.stalled[queue(node)] |= 1U << edge.node;
        }
        pass(state, step(node), slots(node));
    }

    // No way on is shorter than any critical path, or than issuing the rest without a wait, deepest first.
    int lower_bound(const State& state) const {
        int bound = state.busy;
        int issued = 0;
        for (const size_t node : by_depth_) {
            if (state.done >> node & 1)
                continue;
            bound = std::max(bound, std::max(issued, wait(state, node)) + depths_[node]);
            issued += step(node);
        }
        return state.cycle + bound;
    }

    void search(const State& state) {
        if (lower_bound(state) >= result_.best || --result_.states_left < 0)
            return;
        if (state.done == block_.all()) {
            result_.best = state.cycle + state.busy;
            return;
        }
        const std::string key(reinterpret_cast<const char*>(&state.busy), sizeof state - sizeof state.cycle);
        if (const auto [entry, is_new] = earliest_.try_emplace(key, state.cycle); !is_new) {
            if (entry->second <= state.cycle)
                return;
            entry->second = state.cycle;
        }
        for (const size_t node : by_depth_) {
            if (!block_.is_ready(node, state.done))
                continue;
            State next = state;
            issue(next, node);
            search(next);
        }
    }

    const Block& block_;
    Result result_;
    std::array<int, largest_block> depths_{}; // the fewest cycles from a node's issue to the block's end
    std::vector<size_t> by_depth_;
    std::unordered_map<std::string, int> earliest_; // the cycle at which each state has been reached
};

void report(const Block& block, long states) {
    Result result;
    if (block.kind == "pressure")
        result = PressureSearch(block, states).run();
    else if (LengthSearch search(block, states); search.has_waits())
        result = search.run();
    if (result.given != 0)
        std::cout << block.kind << ' ' << result.given << ' '
                  << (result.states_left < 0 ? "?" : std::to_string(result.best)) << '\n';
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 4 || std::stoul(argv[2]) > largest_block) {
        std::cerr << "usage: exact-search FEWEST_NODES MOST_NODES MOST_STATES < GRAPHS, with at most 32 nodes\n";
        return 2;
    }
    std::vector<std::vector<std::string>> blocks;
    for (std::string line; std::getline(std::cin, line);) {
        if (line == "length" || line.starts_with("pressure "))
            blocks.push_back({line});
        else if (line.starts_with("node ") && !blocks.empty())
            blocks.back().push_back(line);
    }
    for (const std::vector<std::string>& lines : std::set(blocks.begin(), blocks.end()))
        if (const size_t nodes = lines.size() - 1; nodes >= std::stoul(argv[1]) && nodes <= std::stoul(argv[2]))
            report(Block(lines), std::stol(argv[3]));
    return 0;
}
