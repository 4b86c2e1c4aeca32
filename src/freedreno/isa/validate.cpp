// The hazard validator: a forward dataflow over finished code, with a state at each place where paths meet.
#include <map>
#include <set>

#include "freedreno/isa/assembly.h"
#include "freedreno/isa/hazards.h"
#include "util/text.h"

namespace tepui::adreno {
namespace {

std::optional<std::string> missing_from(const Instruction& instruction, const Footprint& footprint,
                                        HazardState& state) {
    state.wait(instruction.ss, instruction.sy);
    Needs needs = state.needs(instruction, footprint);
    if (needs.sy && instruction.op != Op::Nop)
        return "needs (sy)";
    if (needs.ss)
        return "needs (ss)";
    if (needs.delay != 0)
        return format("needs %u more delay slot%s", needs.delay, needs.delay == 1 ? "" : "s");
    return std::nullopt;
}

std::optional<Hazard> find_late_varying(std::span<const Instruction> program) {
    bool released = false;
    for (size_t index = 0; index < program.size(); ++index) {
        if (released && info(program[index].op).is_varying)
            return Hazard{index, "reads a varying after (ei)"};
        released |= program[index].ei;
    }
    return std::nullopt;
}

} // namespace

std::string Hazard::describe(std::span<const Instruction> program) const {
    if (index >= program.size())
        return message;
    return format("instruction %zu, `%s`, %s", index, to_text(program[index], index).c_str(), message.c_str());
}

std::vector<std::array<uint32_t, 2>> lane_successors(std::span<const Instruction> program) {
    std::vector<std::array<uint32_t, 2>> successors(program.size());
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

std::optional<Hazard> find_hazard(std::span<const Instruction> program) {
    if (program.empty())
        return Hazard{0, "the program is empty"};
    const std::vector<std::array<uint32_t, 2>> successors = lane_successors(program);
    std::map<uint32_t, HazardState> entries = {{0, {}}};
    std::vector<bool> is_entry(program.size() + 1);
    for (uint32_t index = 0; index < program.size(); ++index)
        for (const uint32_t next : successors[index])
            if (next < program.size() && (next != index + 1 || successors[index][1] != no_successor))
                is_entry[next] = true;

    for (std::set<uint32_t> work = {0}; !work.empty();) {
        uint32_t index = work.extract(work.begin()).value();
        HazardState state = entries[index];
        for (bool goes_on = true; goes_on; ++index) {
            const Footprint footprint(program[index]);
            if (const auto missing = missing_from(program[index], footprint, state))
                return Hazard{index, *missing};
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
    return find_late_varying(program);
}

} // namespace tepui::adreno
