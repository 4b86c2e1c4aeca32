// Rebuilds blocks and loops from the jumps in finished machine code, and sums the cycles that the back end gave each
// instruction. The estimate is static: it counts one turn of each loop, and both sides of each branch.
#include "tools/explain/flow.h"

#include <algorithm>
#include <map>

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

// Running sums, so that a range costs the same however long it is.
class CycleMeter {
public:
    CycleMeter(std::span<const MachineInstruction> code, uint32_t resident) : resident_(std::max(resident, 1U)) {
        for (size_t i = 0; i < code.size(); ++i) {
            for (const UnitCost& cost : code[i].costs) {
                std::vector<Sum>& sums = sums_.try_emplace(cost.unit, code.size() + 1).first->second;
                sums[i + 1].busy += cost.busy;
                sums[i + 1].wait += cost.wait;
            }
        }
        for (auto& [unit, sums] : sums_)
            for (size_t i = 1; i < sums.size(); ++i)
                sums[i] = {sums[i - 1].busy + sums[i].busy, sums[i - 1].wait + sums[i].wait};
    }

    // N threads that take turns finish one pass each in the time that one needs alone, unless they run out of issue
    // slots first.
    CycleEstimate estimate(uint32_t first, uint32_t end) const {
        CycleEstimate estimate{.first = first, .end = end};
        uint64_t busy = 0, wait = 0;
        for (const auto& [unit, sums] : sums_) {
            const UnitCycles row{unit, sums[end].busy - sums[first].busy, sums[end].wait - sums[first].wait};
            if (row.busy + row.wait_alone != 0)
                estimate.units.push_back(row);
            busy += row.busy;
            wait += row.wait_alone;
        }
        const uint64_t exposed = std::max(busy, (busy + wait) / resident_) - busy;
        for (UnitCycles& row : estimate.units) {
            row.wait = wait == 0 ? 0 : exposed * row.wait_alone / wait;
            estimate.cycles += row.cycles();
        }
        std::stable_sort(estimate.units.begin(), estimate.units.end(),
                         [](const UnitCycles& a, const UnitCycles& b) { return a.cycles() > b.cycles(); });
        return estimate;
    }

private:
    struct Sum {
        uint64_t busy = 0;
        uint64_t wait = 0;
    };

    uint32_t resident_;
    std::map<std::string, std::vector<Sum>> sums_;
};

} // namespace

CodeFlow analyse_flow(const Explanation& explanation) {
    const std::vector<MachineInstruction>& code = explanation.code;
    const CycleMeter meter(code, explanation.occupancy ? explanation.occupancy->resident : 1);
    CodeFlow flow{find_blocks(code), meter.estimate(0, uint32_t(code.size())), {}};

    std::map<uint32_t, uint32_t> last_jump_back_to;
    for (uint32_t i = 0; i < code.size(); ++i)
        if (const uint32_t target = code[i].target.value_or(i + 1); target <= i)
            last_jump_back_to[target] = i;
    // A back end may add loops of its own late, and then only the jumps' lines tell which is which.
    const std::vector<SourceLine>& known = explanation.pressure.all_loops;
    std::vector<uint32_t> open_ends;
    for (const auto& [first, jump] : last_jump_back_to) {
        CycleEstimate loop = meter.estimate(first, std::min(jump + 1 + code[jump].delay_slots, uint32_t(code.size())));
        loop.line = known.size() == last_jump_back_to.size() ? known[flow.loops.size()] : code[jump].line;
        while (!open_ends.empty() && open_ends.back() <= first)
            open_ends.pop_back();
        open_ends.push_back(loop.end);
        loop.depth = uint32_t(open_ends.size());
        flow.loops.push_back(std::move(loop));
    }
    std::stable_sort(flow.loops.begin(), flow.loops.end(), [](const CycleEstimate& a, const CycleEstimate& b) {
        return std::pair(a.depth, a.cycles) > std::pair(b.depth, b.cycles);
    });
    return flow;
}

} // namespace tepui::tools
