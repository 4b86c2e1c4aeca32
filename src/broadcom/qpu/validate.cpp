// The validator. The QPU has few interlocks, so code that breaks one of its timing rules silently computes something
// else. This checks the rules within an instruction, between near neighbours along every edge of the control flow, and
// on the program's thread switches. What depends on run-time values is left to the simulator. The cost is linear in the
// program.
//
// A program is a series of *segments* that end in a thread switch (thrsw). Two thrsw in a row mark the last switch,
// after which a fragment shader may write the tile buffer, and the next thrsw ends the program.
#include "broadcom/qpu/validate.h"

#include <algorithm>
#include <vector>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/text.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::qpu {
namespace {

class Validator {
public:
    Validator(const Device& device, std::span<const Instruction> program, Threading threading)
        : device_(device), program_(program), threading_(threading) {
        effects_.reserve(program.size());
        for (const Instruction& instruction : program)
            effects_.push_back(effects_of(device, instruction));
    }

    std::optional<Violation> run() {
        const unsigned threads = threading_.threads;
        if (threads < device_.min_threads || threads > max_threads || threads == 3)
            return Violation{0, fmt::format("{} cannot run {} threads", device_.name, threads)};
        for (size_t i = 0; i < program_.size(); ++i) {
            check_alone(i);
            check_successors(i);
        }
        check_switches();
        for (size_t i = 0; i < program_.size(); ++i)
            check_placement(i);
        return first_;
    }

private:
    // Keeps the violation that comes first in the program, whatever the order of the checks.
    void report(size_t index, const char* problem) {
        if (problem && (!first_ || index < first_->index))
            first_ = Violation{uint32_t(index), problem};
    }

    void check_alone(size_t i) {
        report(i, try_encode(device_, program_[i]).problem);
        report(i, find_conflict(device_, program_[i], effects_[i]));
        if ((effects_[i].reads.rf | effects_[i].writes.rf) & ~low_mask(device_.rf_per_thread(threading_.threads)))
            report(i, "it uses a register beyond this thread's share of the register file");
    }

    void check_pair(size_t earlier, size_t later, unsigned distance) {
        if (later < program_.size())
            report(later, find_hazard(device_, program_[earlier], effects_[earlier], program_[later], effects_[later],
                                      distance));
    }

    // The branch whose last delay slot is at `i`.
    const Branch* branch_ending_at(size_t i) const {
        return i >= branch_delay_slots && program_[i - branch_delay_slots].branch
                   ? &*program_[i - branch_delay_slots].branch
                   : nullptr;
    }

    // Checks `i` against everything that can issue within max_hazard_distance of it, on both sides of a branch.
    void check_successors(size_t i) {
        for (unsigned distance = 1; distance <= max_hazard_distance && i + distance <= program_.size(); ++distance) {
            const size_t previous = i + distance - 1;
            const Branch* branch = branch_ending_at(previous);
            if (branch && branch->target == BranchTarget::Relative)
                for (unsigned rest = distance; rest <= max_hazard_distance; ++rest)
                    check_pair(i, branch_target_index(*branch, previous - branch_delay_slots) + rest - distance, rest);
            if (branch && branch->cond == BranchCond::Always)
                break;
            check_pair(i, i + distance, distance);
        }
    }

    bool switches_at(size_t i) const { return i < program_.size() && program_[i].has(sig::Thrsw); }

    // Also finds where the segments begin and end, which check_placement() needs.
    void check_switches() {
        in_switch_slot_.assign(program_.size(), false);
        if (threading_.single_segment || threading_.threads == 1)
            first_segment_end_ = last_segment_ = 0;
        for (size_t i = 0; i < program_.size(); ++i) {
            if (!switches_at(i))
                continue;
            const bool is_end = i >= last_segment_;
            check_switch(i, is_end);
            const size_t after = i + switch_delay_slots + 1;
            first_segment_end_ = std::min(first_segment_end_, after);
            if (is_end) {
                end_ = after;
                return;
            }
            if (switches_at(i + 1))
                last_segment_ = after;
            i = after - 1;
        }
        report(std::max<size_t>(program_.size(), 1) - 1,
               last_segment_ == nowhere ? "the program has no last switch, which is two thrsw in a row"
                                        : "the program has no thrsw that ends it");
    }

    void check_switch(size_t first, bool is_end) {
        if (first + switch_delay_slots >= program_.size())
            return report(first, "the program ends inside the delay slots of this thrsw");
        for (unsigned slot = 0; slot <= switch_delay_slots; ++slot) {
            const size_t i = first + slot;
            in_switch_slot_[i] = slot > 0;
            report(i, find_switch_slot_hazard(device_, program_[i], effects_[i], slot));
            if (is_end)
                report(i, find_end_slot_hazard(device_, program_[i], effects_[i], slot));
            if (switches_at(i) && slot == 1 && is_end)
                report(i, "it marks a last switch, but the thread is already in its last segment");
            if (switches_at(i) && slot == 2)
                report(i, "a thrsw stands in the second delay slot of another");
        }
    }

    // The rules that depend on which segment an instruction is in. The *scoreboard* is the lock on a thread's pixels in
    // the tile buffer.
    void check_placement(size_t i) {
        if (effects_[i].has(use::TlbWrite) && i < last_segment_)
            report(i, "it writes the tile buffer before the last switch has taken the scoreboard");
        if (effects_[i].has(use::TlbRead) && i < first_segment_end_)
            report(i, "it reads the tile buffer before a switch has taken the scoreboard");
        if (i >= end_ && !program_[i].is_nop())
            report(i, "it lies past the program's end");
        const std::optional<Branch>& branch = program_[i].branch;
        if (!branch || branch->target != BranchTarget::Relative)
            return;
        const auto target = size_t(branch_target_index(*branch, i));
        if (target >= std::min(end_, program_.size()))
            report(i, "the branch leaves the program");
        else if (in_switch_slot_[target])
            report(i, "the branch lands in the delay slot of a thrsw");
        else if ((i < last_segment_) != (target < last_segment_))
            report(i, "the branch crosses the last switch, which must lie outside all control flow");
    }

    static constexpr size_t nowhere = SIZE_MAX;

    const Device& device_;
    std::span<const Instruction> program_;
    Threading threading_;
    std::vector<Effects> effects_;
    std::vector<bool> in_switch_slot_;
    // The indices of the first instructions after the first switch, the last switch and the end.
    size_t first_segment_end_ = nowhere, last_segment_ = nowhere, end_ = nowhere;
    std::optional<Violation> first_;
};

} // namespace

const char* find_hazard(const Device& device, const Instruction& earlier, const Effects& earlier_effects,
                        const Instruction& later, const Effects& later_effects, unsigned distance) {
    if (earlier.branch && distance <= branch_delay_slots) {
        if (later.branch || later_effects.has(use::Switch))
            return "a branch or thrsw stands in the delay slot of a branch";
        if (later_effects.has(use::Uniform | use::UnifaWrite))
            return "it takes a uniform or writes unifa in the delay slot of a branch";
    }
    if (earlier_effects.has(use::UnifaWrite) && distance <= unifa_delay_slots &&
        (later.branch || later_effects.has(use::UnifaRead)))
        return "a branch or ldunifa comes within three instructions of a write to unifa";
    if (earlier_effects.has(use::SfuRegister) && distance <= sfu_register_delay_slots) {
        if (later_effects.reads.has(acc(4)))
            return "it reads r4 before the special function's result has arrived";
        if (distance == 1 && (later_effects.writes.has(acc(4)) || later_effects.has(use::SfuRegister)))
            return "it writes r4 while a special function's result is on its way";
    }
    if (distance > 1)
        return nullptr;
    if (earlier_effects.has(use::Varying) && later_effects.writes.has(device.implicit_dest))
        return "it writes the register that the previous ldvary's constant term reaches at the same time";
    if (earlier_effects.has(use::WritesMsf) && later.branch && later_effects.has(use::ReadsMsf) &&
        !device.can_branch_after_setmsf)
        return "a branch reads the multisample flags directly after setmsf";
    return nullptr;
}

const char* find_switch_slot_hazard(const Device& device, const Instruction& instruction, const Effects& effects,
                                    unsigned slot) {
    if (instruction.branch)
        return "a branch stands in the delay slot of a thrsw";
    if (effects.has(use::UnifaWrite))
        return "a thread switch comes within three instructions of this write to unifa";
    if (effects.has(use::Varying) && (device.switch_slots_without_ldvary >> slot & 1))
        return "ldvary stands in a delay slot of a thrsw, so its result would reach another thread";
    const bool bans_sfu = effects.has(use::SfuRegister) ? slot > 0 : device.switch_slots_without_sfu_op >> slot & 1;
    if (effects.has(use::Sfu) && bans_sfu)
        return "a special function starts in a delay slot of a thrsw, so its result would reach another thread";
    return nullptr;
}

const char* find_end_slot_hazard(const Device& device, const Instruction& instruction, const Effects& effects,
                                 unsigned slot) {
    if (effects.has(use::Varying))
        return "ldvary is one of the last three instructions";
    if (effects.has(use::WritesMsf) && !device.can_set_msf_at_end)
        return "setmsf is one of the last three instructions";
    if (slot > 0 && effects.has(use::Uniform))
        return "it takes a uniform after the thrsw that ends the program";
    if (!device.can_wait_at_end && (effects.has(use::VpmWait) || (slot == 2 && effects.has(use::TmuWait))))
        return "vpmwt is one of the last three instructions, or tmuwt the last";
    if ((effects.reads.rf | effects.writes.rf) & device.rf_lost_at_end)
        return "it uses a register that the next thread's set-up overwrites during the last three instructions";
    const auto writes_rf = [](const Alu& alu) { return info(alu.op).has_dest && alu.dest.file == File::Rf; };
    if (device.can_write_rf_at_end ? slot == 0 && (writes_rf(instruction.add) || writes_rf(instruction.mul))
                                   : effects.writes.rf != 0)
        return "it writes the register file as the program ends";
    return nullptr;
}

std::optional<Violation> find_violation(const Device& device, std::span<const Instruction> program,
                                        Threading threading) {
    return Validator(device, program, threading).run();
}

void validate(const Device& device, std::span<const Instruction> program, Threading threading) {
    if (const std::optional<Violation> violation = find_violation(device, program, threading))
        fail(ErrorKind::Internal, "{}", describe(device, program, *violation));
}

std::string describe(const Device& device, std::span<const Instruction> program, const Violation& violation) {
    if (violation.index >= program.size())
        return violation.message;
    const std::string in_columns = print(device, program[violation.index]);
    std::string text;
    for (const std::string_view word : split_words(in_columns))
        text.append(text.empty() ? "" : " ").append(word);
    return fmt::format("instruction {} ({}): {}", violation.index, text, violation.message);
}

Threading infer_threading(const Device& device, std::span<const Instruction> program) {
    uint64_t used = 0;
    bool marks_last_switch = false;
    for (size_t i = 0; i < program.size(); ++i) {
        const Effects effects = effects_of(device, program[i]);
        used |= effects.reads.rf | effects.writes.rf;
        marks_last_switch |= i > 0 && program[i].has(sig::Thrsw) && program[i - 1].has(sig::Thrsw);
    }
    unsigned threads = max_threads;
    while (used & ~low_mask(device.rf_per_thread(threads)))
        threads /= 2;
    if (!marks_last_switch && !device.can_start_in_last_segment)
        threads = 1;
    return {uint8_t(threads), !marks_last_switch};
}

} // namespace tepui::qpu
