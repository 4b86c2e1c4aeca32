// The validator for finished code, ours or Mesa's. Hazards are checked by a forward dataflow analysis, with a
// HazardState at each place where paths meet, until no state grows. A last walk checks the rules on single instructions
// and on their order.
#include <map>
#include <set>
#include <utility>

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/hazards.h"
#include "util/text.h"

namespace tepui::adreno {
namespace {

// What the instruction lacks, once its own flags have been applied to `state`. A nop need not carry the flags
// that a barrier demands, which then fall to the next instruction.
std::optional<std::string> missing_from(const Instruction& instruction, const Footprint& footprint,
                                        HazardState& state) {
    state.wait(instruction.ss, instruction.sy);
    const Needs needs = instruction.op == Op::Nop ? Needs{} : state.needs(instruction, footprint);
    if (needs.sy)
        return "needs (sy)";
    if (needs.ss)
        return "needs (ss)";
    if (needs.delay != 0)
        return fmt::format("needs {} more delay slot{}", needs.delay, needs.delay == 1 ? "" : "s");
    return std::nullopt;
}

// The rules that follow the order of the code, whatever path is taken.
class OrderRules {
public:
    const char* check(const Instruction& previous, const Instruction& instruction) {
        for (const char* broken : {check_varyings(instruction), check_address(instruction), check_preamble(instruction),
                                   check_predication(instruction), check_pair(previous, instruction)})
            if (broken != nullptr)
                return broken;
        return nullptr;
    }

private:
    const char* check_varyings(const Instruction& instruction) {
        killed_ |= instruction.op == Op::Kill;
        if (!info(instruction.op).is_varying && instruction.op != Op::Ldlv)
            return nullptr;
        if (std::exchange(varyings_released_, instruction.ei))
            return "reads a varying after (ei)";
        return instruction.ei && killed_ ? "has (ei) after a kill" : nullptr;
    }

    const char* check_address(const Instruction& instruction) {
        if (instruction.is_indexed() && std::exchange(address_, instruction.ul ? Released : InUse) == Released)
            return "uses a0.x after (ul)";
        if (instruction.dst.is_register(a0) && std::exchange(address_, Loaded) == InUse)
            return "loads a0.x before (ul) has released it";
        return nullptr;
    }

    const char* check_preamble(const Instruction& instruction) {
        in_preamble_ = instruction.op == Op::Shps || (in_preamble_ && instruction.op != Op::Shpe);
        if (instruction.op == Op::Shpe && !(instruction.ss && instruction.sy))
            return "needs (ss) and (sy)";
        if (instruction.op == Op::AliasRt && !in_preamble_)
            return "is outside the preamble";
        return in_preamble_ && instruction.eq ? "has (eq) in the preamble" : nullptr;
    }

    const char* check_predication(const Instruction& instruction) {
        const Op op = instruction.op;
        predicated_ = op == Op::Predt || op == Op::Predf || (predicated_ && op != Op::Prede);
        return predicated_ && (info(op).is_branch || op == Op::Kill) ? "cannot be predicated" : nullptr;
    }

    static const char* check_pair(const Instruction& previous, const Instruction& instruction) {
        if (!info(previous.op).is_paired || previous.project)
            return info(instruction.op).is_paired && instruction.project ? "lacks its first half" : nullptr;
        Instruction second = previous;
        second.project = true;
        second.sy = second.jp = false;
        return instruction == second ? nullptr : "is not the second half of the derivative before it";
    }

    enum AddressState : uint8_t { Loaded, InUse, Released };
    AddressState address_ = Loaded;
    bool varyings_released_ = false;
    bool killed_ = false;
    bool in_preamble_ = false;
    bool predicated_ = false;
};

std::optional<Hazard> find_broken_rule(std::span<const Instruction> program, const Core& core) {
    OrderRules order;
    Instruction previous;
    for (size_t index = 0; index < program.size(); ++index) {
        const Instruction& instruction = program[index];
        // Each half of a fine derivative has its own aliases.
        const char* broken_order =
            instruction.op == Op::AliasTex ? nullptr : order.check(std::exchange(previous, instruction), instruction);
        for (const char* broken :
             {broken_operand_rule(instruction, core), broken_neighbour_rule(program, index, core), broken_order})
            if (broken != nullptr)
                return Hazard{index, broken};
    }
    return std::nullopt;
}

} // namespace

std::string Hazard::describe(std::span<const Instruction> program) const {
    if (index >= program.size())
        return message;
    return fmt::format("instruction {}, `{}`, {}", index, to_text(program[index], index), message);
}

std::vector<std::array<uint32_t, 2>> lane_successors(std::span<const Instruction> program) {
    std::vector<std::array<uint32_t, 2>> successors(program.size());
    // A predicated region starts with predt or predf, may switch to the other one, and ends with prede.
    uint32_t opener = no_successor;
    uint32_t switcher = no_successor;
    for (uint32_t index = 0; index < program.size(); ++index) {
        const Op op = program[index].op;
        const bool stops = op == Op::End || op == Op::Chsh || op == Op::Jump;
        successors[index] = {stops ? no_successor : index + 1, no_successor};
        if (info(op).is_branch) {
            const int64_t target = int64_t(index) + program[index].target;
            successors[index][1] = target < 0 ? uint32_t(program.size()) : uint32_t(target);
        } else if (op == Op::Predt || op == Op::Predf) {
            (opener == no_successor ? opener : switcher) = index;
        } else if (op == Op::Prede && opener != no_successor) {
            successors[opener][1] = switcher == no_successor ? index : switcher + 1;
            if (switcher != no_successor)
                successors[switcher][0] = index;
            opener = switcher = no_successor;
        }
    }
    return successors;
}

std::vector<bool> find_block_entries(std::span<const std::array<uint32_t, 2>> successors) {
    std::vector<bool> is_entry(successors.size() + 1);
    for (uint32_t index = 0; index < successors.size(); ++index)
        for (const uint32_t next : successors[index])
            if (next < successors.size() && (next != index + 1 || successors[index][1] != no_successor))
                is_entry[next] = true;
    return is_entry;
}

std::optional<Hazard> find_hazard(std::span<const Instruction> program, const Core& core) {
    if (program.empty())
        return Hazard{0, "the program is empty"};
    const std::vector<std::array<uint32_t, 2>> successors = lane_successors(program);
    std::map<uint32_t, HazardState> entries = {{0, HazardState(core)}};
    const std::vector<bool> is_entry = find_block_entries(successors);

    for (std::set<uint32_t> work = {0}; !work.empty();) {
        uint32_t index = work.extract(work.begin()).value();
        HazardState state = entries.at(index);
        for (bool goes_on = true; goes_on; ++index) {
            const Footprint footprint(program[index], core, Aliases(program, index));
            if (const auto missing = missing_from(program[index], footprint, state))
                return Hazard{index, *missing};
            // Mesa's code has no flags after a barrier that ends a block.
            if ((program[index].op != Op::Bar && program[index].op != Op::Ccinv) || !is_entry[index + 1])
                state.issue(program[index], footprint);
            goes_on = false;
            for (const uint32_t next : successors[index]) {
                if (next == no_successor)
                    continue;
                if (next >= program.size())
                    return Hazard{index, "leads out of the program"};
                if (!is_entry[next])
                    goes_on = true;
                else if (const auto [entry, is_new] = entries.try_emplace(next, state);
                         is_new || entry->second.merge(state))
                    work.insert(next);
            }
        }
    }
    return find_broken_rule(program, core);
}

} // namespace tepui::adreno
