// Three rewrites of the laid-out code, each of one walk.
//
// repeat_loop_tests() copies the comparison at the top of a loop into the end of its body, and sends the back edge
// straight to the branch. The body's last instructions then fill the delay slots of the predicate.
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

// The most instructions before a loop's first branch that are repeated.
constexpr uint32_t max_test_length = 3;

// The instructions at `header` that come before a conditional branch, if they are few and plain arithmetic; else 0.
uint32_t length_of_test(const Listing& listing, const std::vector<uint32_t>& arrivals, uint32_t header) {
    for (uint32_t length = 0; length <= max_test_length && (length == 0 || arrivals[header + length] == 0); ++length) {
        const adreno::Instruction& next = listing.code[header + length];
        if (next.op == adreno::Op::Br || next.op == adreno::Op::Brao || next.op == adreno::Op::Braa)
            return length;
        if ((next.category() != 2 && next.category() != 3) || next.is_indexed())
            break;
    }
    return 0;
}

bool overlap(const adreno::RegisterUses& some, const adreno::RegisterUses& others) {
    return std::ranges::any_of(some, [&](adreno::RegisterUse a) {
        return std::ranges::any_of(others, [&](adreno::RegisterUse b) {
            return a.first_unit() < b.first_unit() + b.units() && b.first_unit() < a.first_unit() + a.units();
        });
    });
}

// Where the copy of `test` goes: as far before the jump as its predicate needs, but not so early that it would wait for
// its own sources.
uint32_t place_for_test(const Listing& listing, const std::vector<uint32_t>& arrivals,
                        std::span<const adreno::Instruction> test, uint32_t jump, const adreno::Core& core) {
    const auto can_pass = [&](const adreno::Instruction& other) {
        const adreno::Footprint theirs(other, core);
        return other.category() != 0 && !other.is_indexed() && std::ranges::none_of(test, [&](const auto& moved) {
                   const adreno::Footprint own(moved, core);
                   return overlap(own.reads, theirs.writes) || overlap(own.writes, theirs.writes) ||
                          overlap(own.writes, theirs.reads);
               });
    };
    uint32_t earliest = jump;
    while (jump - earliest < core.delays.other + core.delays.alu && arrivals[earliest] == 0 &&
           can_pass(listing.code[earliest - 1]))
        --earliest;
    return std::min(earliest + core.delays.alu, jump);
}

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

void repeat_loop_tests(Listing& listing, const adreno::Core& core) {
    const std::vector<uint32_t> arrivals = listing.count_arrivals();
    std::vector<uint32_t> new_indices(listing.size());
    Listing result;
    uint32_t copied = 0;
    const auto copy_up_to = [&](uint32_t end) {
        for (; copied < end; ++copied) {
            new_indices[copied] = result.size();
            result.add_from(listing, copied);
        }
    };
    for (uint32_t jump = 0; jump < listing.size(); ++jump) {
        adreno::Instruction& back_edge = listing.code[jump];
        if (back_edge.op != adreno::Op::Jump || back_edge.target >= 0)
            continue;
        const uint32_t header = jump + back_edge.target;
        const uint32_t length = length_of_test(listing, arrivals, header);
        if (length == 0)
            continue;
        const uint32_t place = place_for_test(listing, arrivals, {&listing.code[header], length}, jump, core);
        if (place == jump)
            continue;
        copy_up_to(place);
        const uint32_t start = result.size();
        for (uint32_t index = header; index < header + length; ++index)
            result.add_from(listing, index);
        back_edge.target += int32_t(length);
        copy_up_to(jump + 1);
        new_indices[place] = start;
    }
    copy_up_to(listing.size());
    result.resolve_targets(new_indices);
    listing = std::move(result);
}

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
