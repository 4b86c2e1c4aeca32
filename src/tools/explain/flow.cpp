// Rebuilds blocks and loops from the jumps in finished machine code, and estimates its cycles by issuing the
// instructions in order under the target's model. A loop is walked twice: its first turn pays for what was started
// before it, and its second stands for all the others. Both sides of each branch count.
#include "tools/explain/flow.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "util/loop_nest.h"

namespace tepui::tools {
namespace {

std::vector<CodeBlock> find_blocks(std::span<const MachineInstruction> code) {
    const auto size = uint32_t(code.size());
    std::vector<uint8_t> starts(size + 1);
    std::vector<const MachineInstruction*> jump_before(size + 1);
    for (uint32_t i = 0; i < size; ++i) {
        if (code[i].target)
            starts[std::min(*code[i].target, size)] = 1;
        if (code[i].target || !code[i].falls_through) {
            const uint32_t end = std::min(i + 1 + code[i].delay_slots, size);
            starts[end] = 1;
            jump_before[end] = &code[i];
        }
    }
    std::vector<CodeBlock> blocks;
    std::vector<uint32_t> block_at(size);
    for (uint32_t i = 0; i < size; ++i) {
        if (i == 0 || starts[i] != 0)
            blocks.push_back({i, i, {}});
        ++blocks.back().end;
        block_at[i] = uint32_t(blocks.size() - 1);
    }
    for (CodeBlock& block : blocks) {
        const MachineInstruction* jump = jump_before[block.end];
        if (block.end < size && (jump == nullptr || jump->falls_through))
            block.successors.push_back(block_at[block.end]);
        if (jump != nullptr && jump->target.value_or(size) < size && jump->target != block.end)
            block.successors.push_back(block_at[jump->target.value_or(0)]);
    }
    return blocks;
}

// The loops of the code, in the order in which they begin, with their lines and depths.
std::vector<CodeLoop> find_loops(const Explanation& facts, const LoopNest& nest, std::span<const uint32_t> last_jump) {
    std::vector<CodeLoop> loops;
    std::vector<uint32_t> open_ends;
    for (uint32_t first = 0; first < facts.code.size(); ++first) {
        if (nest.end_of(first) == 0)
            continue;
        while (!open_ends.empty() && open_ends.back() <= first)
            open_ends.pop_back();
        open_ends.push_back(nest.end_of(first));
        loops.push_back({.turn = {.first = first, .end = open_ends.back()},
                         .line = facts.code[last_jump[first]].line,
                         .depth = uint32_t(open_ends.size())});
    }
    // A back end may add loops of its own late, and then only the jumps' lines tell which is which.
    if (const std::vector<SourceLine>& known = facts.pressure.all_loops; known.size() == loops.size())
        for (size_t i = 0; i < loops.size(); ++i)
            loops[i].line = known[i];
    return loops;
}

// Gives each loop of the code the trip count of the source's loop at its line. Copies of one loop keep their order.
void match_loops(std::vector<CodeLoop>& loops, std::span<const SourceLoop> source) {
    std::map<uint32_t, std::vector<const SourceLoop*>> by_line, by_end;
    for (const SourceLoop& loop : source) {
        by_line[std::bit_cast<uint32_t>(loop.line)].push_back(&loop);
        by_end[std::bit_cast<uint32_t>(loop.end_line)].push_back(&loop);
    }
    std::map<uint32_t, size_t> taken;
    for (size_t i = 0; i < loops.size(); ++i) {
        const auto line = std::bit_cast<uint32_t>(loops[i].line);
        const std::vector<const SourceLoop*>& copies = by_line[line].empty() ? by_end[line] : by_line[line];
        const size_t copy = taken[line]++;
        if (copy >= copies.size() && loops.size() != source.size())
            continue;
        loops[i].source = copy < copies.size() ? *copies[copy] : source[i];
        loops[i].line = loops[i].source.line;
    }
}

// Sets how often each loop's body runs in all. Counts are cut, and then called guesses, where the walk does not follow
// a loop or the cycles would overflow.
void weigh_loops(std::vector<CodeLoop>& loops, LoopNest& nest) {
    constexpr uint64_t most_runs = uint64_t{1} << 36;
    std::vector<uint64_t> runs{1};
    for (CodeLoop& loop : loops) {
        runs.resize(loop.depth);
        const uint64_t limit =
            loop.depth > LoopNest::estimated_depth ? 1 : most_runs / std::max<uint64_t>(runs.back(), 1);
        if (TripCount& trips = loop.source.trips;
            trips.turns > limit || (trips.turns == 0 && loop.depth > LoopNest::estimated_depth))
            trips = {uint32_t(limit), TripBasis::Guessed, "the loops around it are too many or too long to follow"};
        nest.set_turns(loop.turn.first, loop.source.trips.turns);
        loop.runs = runs.emplace_back(runs.back() * loop.source.trips.turns);
    }
}

// What each instruction costs in a whole pass, by unit.
class CycleMeter {
public:
    CycleMeter(const Explanation& facts, const LoopNest& nest)
        : code_(facts.code), has_model_(facts.occupancy.has_value()),
          resident_(facts.occupancy ? std::max(facts.occupancy->resident, 1U) : 1),
          takes_turns_(std::ranges::any_of(code_, &MachineInstruction::yields)), costs_(code_.size()) {
        issue(nest, 1, &Sum::wait_alone);
        if (takes_turns_)
            issue(nest, resident_, &Sum::wait_in_turns);
        // Running sums, so that a range costs the same however long it is.
        for (auto& [unit, sums] : sums_)
            for (size_t i = 1; i < sums.size(); ++i)
                sums[i] = {sums[i - 1].busy + sums[i].busy, sums[i - 1].wait_alone + sums[i].wait_alone,
                           sums[i - 1].wait_in_turns + sums[i].wait_in_turns};
    }

    const std::vector<InstructionCost>& costs() const { return costs_; }

    // For one of `runs` passes through the range.
    CycleEstimate estimate(uint32_t first, uint32_t end, uint64_t runs) const {
        CycleEstimate estimate{.first = first, .end = end};
        const auto mean = [&](uint64_t sum) { return (sum + runs / 2) / std::max<uint64_t>(runs, 1); };
        uint64_t busy = 0, alone = 0;
        for (const auto& [unit, sums] : sums_) {
            const UnitCycles row{std::string(unit), mean(sums[end].busy - sums[first].busy),
                                 mean(sums[end].wait_alone - sums[first].wait_alone),
                                 mean(sums[end].wait_in_turns - sums[first].wait_in_turns)};
            if (row.busy + row.wait_alone != 0)
                estimate.units.push_back(row);
            busy += row.busy;
            alone += row.wait_alone;
        }
        // Where the code does not say when others run, N waves finish one pass each in the time that one needs alone,
        // unless they run out of issue slots first.
        const uint64_t exposed = std::max(busy, (busy + alone) / resident_) - busy;
        for (UnitCycles& row : estimate.units) {
            if (!takes_turns_ && alone != 0)
                row.wait = uint64_t(std::round(double(exposed) * double(row.wait_alone) / double(alone)));
            estimate.overlapped += row.cycles();
        }
        estimate.cycles = takes_turns_ ? estimate.overlapped : busy + alone;
        std::stable_sort(estimate.units.begin(), estimate.units.end(),
                         [](const UnitCycles& a, const UnitCycles& b) { return a.cycles() > b.cycles(); });
        return estimate;
    }

private:
    struct Sum {
        uint64_t busy = 0;
        uint64_t wait_alone = 0;
        uint64_t wait_in_turns = 0;
    };

    Sum& sum_of(const char* unit, uint32_t index) {
        return sums_.try_emplace(unit, code_.size() + 1).first->second[index + 1];
    }

    // Follows the clock of one of `threads` threads, and adds its stalls to `waits`. The first call also counts the
    // issue cycles, and the last gives the waits that the simulator would count.
    void issue(const LoopNest& nest, uint32_t threads, uint64_t Sum::*waits) {
        const bool is_first = waits == &Sum::wait_alone, is_last = is_first != takes_turns_;
        const std::vector<UnitCost> one_instruction{{"instructions", 1}};
        std::vector<uint64_t> issued_at(code_.size());
        uint64_t now = 0, this_turn = 0;
        nest.walk([&](uint32_t index, uint64_t weight) {
            const MachineInstruction& instruction = code_[index];
            for (const PendingResult& result : instruction.waits) {
                const bool has_producer = result.producer != PendingResult::from_launch;
                const uint64_t ready = (has_producer ? issued_at[result.producer] : 0) + result.latency;
                if (ready <= now)
                    continue;
                const uint64_t stall = weight * (ready - now);
                now = ready;
                sum_of(result.unit, index).*waits += stall;
                costs_[has_producer ? result.producer : index].awaited += is_last ? stall : 0;
            }
            issued_at[index] = now;
            for (const UnitCost& cost : has_model_ ? instruction.costs : one_instruction) {
                now += cost.busy;
                this_turn += cost.busy;
                sum_of(cost.unit, index).busy += is_first ? weight * cost.busy : 0;
                costs_[index].issuing += is_first ? weight * cost.busy : 0;
            }
            if (instruction.yields)
                now += std::exchange(this_turn, 0) * (threads - 1);
        });
    }

    std::span<const MachineInstruction> code_;
    bool has_model_;
    uint32_t resident_;
    bool takes_turns_;
    std::vector<InstructionCost> costs_;
    std::map<std::string_view, std::vector<Sum>> sums_;
};

} // namespace

CodeFlow analyse_flow(const Explanation& facts, std::span<const SourceLoop> source_loops) {
    const std::vector<MachineInstruction>& code = facts.code;
    const auto size = uint32_t(code.size());
    std::vector<uint32_t> ends(size), last_jump(size);
    for (uint32_t i = 0; i < size; ++i) {
        if (const uint32_t target = code[i].target.value_or(i + 1); target <= i) {
            ends[target] = std::min(i + 1 + code[i].delay_slots, size);
            last_jump[target] = i;
        }
    }
    LoopNest nest(std::move(ends));
    CodeFlow flow{.blocks = find_blocks(code), .loops = find_loops(facts, nest, last_jump)};
    match_loops(flow.loops, source_loops);
    weigh_loops(flow.loops, nest);

    const CycleMeter meter(facts, nest);
    flow.costs = meter.costs();
    flow.whole = meter.estimate(0, size, 1);
    for (CodeLoop& loop : flow.loops) {
        loop.all_turns = meter.estimate(loop.turn.first, loop.turn.end, 1).cycles;
        loop.turn = meter.estimate(loop.turn.first, loop.turn.end, loop.runs);
    }
    std::stable_sort(flow.loops.begin(), flow.loops.end(),
                     [](const CodeLoop& a, const CodeLoop& b) { return a.all_turns > b.all_turns; });
    return flow;
}

} // namespace tepui::tools
