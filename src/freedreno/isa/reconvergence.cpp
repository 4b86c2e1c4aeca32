// Lanes can wait at an address from the first branch that parks there, or from the start of the loops that hold that
// branch but not the address. One walk over the addresses finds these spans, in O(n log n).
#include "freedreno/isa/reconvergence.h"

#include <algorithm>

namespace tepui::adreno {
namespace {

constexpr int32_t no_branch = INT32_MAX;

// A union of spans of addresses, which are added in the order of their ends.
class SpanUnion {
public:
    void add(int32_t first, int32_t last) {
        for (; !spans_.empty() && spans_.back().last >= first; spans_.pop_back())
            first = std::min(first, spans_.back().first);
        spans_.push_back({first, last});
    }

    // Where the span that holds `address` starts.
    std::optional<int32_t> start_around(int32_t address) const {
        const auto span =
            std::partition_point(spans_.begin(), spans_.end(), [&](const Span& s) { return s.last < address; });
        return span != spans_.end() && span->first <= address ? std::optional(span->first) : std::nullopt;
    }

private:
    struct Span {
        int32_t first;
        int32_t last;
    };
    std::vector<Span> spans_;
};

// In the order of the addresses, asks parks(address, branch) about each branch that could park lanes there. If one
// does, calls waiting(address, from) with the first instruction that can run while they wait.
void walk_parking_addresses(std::span<const Instruction> program, auto parks, auto waiting) {
    std::vector<std::pair<uint32_t, int32_t>> parkings;
    for (uint32_t index = 0; index < program.size(); ++index)
        if (info(program[index].op).is_branch && parking_address(program[index], index) < program.size())
            parkings.emplace_back(parking_address(program[index], index), index);
    std::sort(parkings.begin(), parkings.end());
    SpanUnion loops;
    for (size_t next = 0; next < parkings.size();) {
        const uint32_t address = parkings[next].first;
        if (const Instruction& before = program[address - 1]; info(before.op).is_branch && before.target <= 0)
            loops.add(int32_t(address) - 1 + before.target, int32_t(address) - 1);
        int32_t first = no_branch;
        for (; next < parkings.size() && parkings[next].first == address; ++next)
            if (first == no_branch && parks(address, parkings[next].second))
                first = parkings[next].second;
        if (first != no_branch)
            waiting(address, loops.start_around(first).value_or(first + 1));
    }
}

} // namespace

void spread_rejoin_points(std::span<Instruction> program) {
    SpanUnion lanes_wait;
    walk_parking_addresses(
        program,
        [&](uint32_t address, int32_t branch) {
            return program[address].jp || (program[branch].target > 1 && lanes_wait.start_around(branch));
        },
        [&](uint32_t address, int32_t from) {
            program[address].jp = true;
            lanes_wait.add(from, int32_t(address) - 1);
        });
}

uint32_t branch_stack_depth(std::span<const Instruction> program) {
    std::vector<int32_t> changes(program.size() + 1);
    // An entry is taken by the instruction before the wait, while the entries that the next one frees are still held.
    walk_parking_addresses(
        program, [&](uint32_t address, int32_t /*branch*/) { return program[address].jp; },
        [&](uint32_t address, int32_t from) {
            ++changes[std::max(from - 1, 0)];
            --changes[address];
        });
    int32_t depth = 0;
    int32_t deepest = 0;
    for (const int32_t change : changes)
        deepest = std::max(deepest, depth += change);
    return uint32_t(deepest);
}

} // namespace tepui::adreno
