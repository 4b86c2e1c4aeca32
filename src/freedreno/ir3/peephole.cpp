// Two rewrites of the laid-out code, each of one walk.
//
// predicate_branches() turns a short divergent `if` into a region between predt or predf and prede. That saves the
// branches, and an entry of the branch stack. It must run before legalize(), since it changes the paths along which
// hazards flow.
//
// merge_repeats() joins instructions that differ only by consecutive operands into one with (rptN), which makes the
// code smaller. Each repetition takes the slot that its instruction had, so it can run after legalize().
#include <algorithm>

#include "freedreno/ir3/emit.h"

namespace tepui::ir3 {
namespace {

// Predicated code is issued even if no lane runs it, so only short arms gain by it.
constexpr uint32_t max_predicated = 12;

struct Diamond {
    uint32_t then_end; // the jump over the else side, if there is one
    uint32_t end;
};

// The `if` that starts with this branch, if it can be predicated. Its condition must be in p0.x, the only predicate
// that predt and predf read. Nothing else may branch into it, and it may hold only work that concerns a single lane.
std::optional<Diamond> find_diamond(const Listing& listing, const std::vector<uint32_t>& arrivals, uint32_t branch) {
    const adreno::Instruction& instruction = listing.code[branch];
    if (instruction.op != adreno::Op::Br || !listing.notes[branch].divergent || instruction.a.value != adreno::p0 ||
        instruction.target < 2)
        return std::nullopt;
    const uint32_t target = branch + instruction.target;
    const adreno::Instruction& last = listing.code[target - 1];
    const bool has_else = last.op == adreno::Op::Jump && last.target > 1;
    const Diamond diamond{has_else ? target - 1 : target, has_else ? target - 1 + last.target : target};
    if (diamond.end - branch > max_predicated)
        return std::nullopt;
    for (uint32_t index = branch + 1; index < diamond.end; ++index) {
        const adreno::Instruction& inner = listing.code[index];
        const bool is_plain =
            inner.category() != 0 && inner.category() != 7 && inner.dst.value < adreno::lane_registers;
        if (arrivals[index] != (index == target ? 1 : 0) || (index != diamond.then_end && !is_plain))
            return std::nullopt;
    }
    return diamond;
}

// Whether `next` does what one more repetition of `first` would, given suitable (r) flags on the sources. If so,
// `first` takes over that repetition.
bool absorb_as_repeat(adreno::Instruction& first, const adreno::Instruction& next) {
    const int32_t step = first.repeat + 1;
    adreno::Instruction expected = first;
    adreno::Instruction merged = first;
    expected.sy = expected.ss = expected.jp = false;
    expected.repeat = 0;
    expected.ei = merged.ei = next.ei;
    expected.dst.value += step;
    for (const auto member : {&adreno::Instruction::a, &adreno::Instruction::b, &adreno::Instruction::c}) {
        adreno::Operand& operand = expected.*member;
        const bool numbered = operand.kind == adreno::Operand::Register || operand.kind == adreno::Operand::Const ||
                              (first.op == adreno::Op::BaryF && member == &adreno::Instruction::a);
        const bool advances = first.repeat == 0 ? numbered && (next.*member).value != operand.value : operand.advance;
        if (operand.is_relative() || (advances && first.op == adreno::Op::BaryF && member == &adreno::Instruction::b))
            return false;
        operand.value += advances ? step : 0;
        operand.advance = false;
        (merged.*member).advance = advances;
        // A repetition must not read what an earlier one wrote.
        if (operand.kind == adreno::Operand::Register &&
            (operand.half != first.dst.half ||
             (operand.value + 1 >= first.dst.value && operand.value < expected.dst.value)))
            return false;
    }
    if (expected != next)
        return false;
    first = merged;
    ++first.repeat;
    return true;
}

bool can_repeat(const adreno::Instruction& instruction) {
    return instruction.is_alu() && instruction.op != adreno::Op::Swz && instruction.op != adreno::Op::Movmsk &&
           instruction.nop == 0 && instruction.repeat < 3 && !instruction.ei &&
           instruction.dst.kind == adreno::Operand::Register && instruction.dst.value + 4 <= adreno::lane_registers;
}

} // namespace

void predicate_branches(Listing& listing) {
    if (std::none_of(listing.notes.begin(), listing.notes.end(), [](const Note& note) { return note.divergent; }))
        return;
    const std::vector<uint32_t> arrivals = listing.count_arrivals();
    std::vector<uint32_t> new_indices(listing.size());
    Listing result;
    for (uint32_t index = 0; index < listing.size();) {
        new_indices[index] = result.size();
        const std::optional<Diamond> diamond = find_diamond(listing, arrivals, index);
        if (!diamond) {
            result.add_from(listing, index++);
            continue;
        }
        // The branch skips the first arm, so that arm runs where the branch is not taken.
        const bool then_if_set = listing.code[index].a.negate;
        const Note note{listing.notes[index].line};
        result.add({.op = then_if_set ? adreno::Op::Predt : adreno::Op::Predf}, note);
        while (++index < diamond->end) {
            if (index == diamond->then_end)
                result.add({.op = then_if_set ? adreno::Op::Predf : adreno::Op::Predt}, note);
            else
                result.add(listing.code[index], listing.notes[index]);
        }
        result.add({.op = adreno::Op::Prede}, note);
    }
    result.resolve_targets(new_indices);
    listing = std::move(result);
}

void merge_repeats(Listing& listing) {
    const std::vector<uint32_t> arrivals = listing.count_arrivals();
    std::vector<uint32_t> new_indices(listing.size());
    uint32_t kept = 0;
    for (uint32_t index = 0; index < listing.size(); ++index) {
        const adreno::Instruction& next = listing.code[index];
        if (kept != 0 && arrivals[index] == 0 && listing.code[kept - 1].op == next.op &&
            can_repeat(listing.code[kept - 1]) && absorb_as_repeat(listing.code[kept - 1], next))
            continue;
        new_indices[index] = kept;
        listing.notes[kept] = listing.notes[index];
        listing.code[kept] = next;
        if (adreno::info(next.op).is_branch)
            listing.code[kept].target += int32_t(index);
        ++kept;
    }
    listing.code.resize(kept);
    listing.notes.resize(kept);
    listing.resolve_targets(new_indices);
}

} // namespace tepui::ir3
