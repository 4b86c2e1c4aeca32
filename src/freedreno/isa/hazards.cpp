#include "freedreno/isa/hazards.h"

#include <algorithm>

namespace tepui::adreno {
namespace {

uint64_t shared_units(RegisterUse use) {
    return use.is_shared() ? uint64_t{use.half ? 1U : 3U} << (use.first_unit() - 2 * first_shared_register) : 0;
}

} // namespace

unsigned delay_slots_filled(const Instruction& instruction, const Core& core) {
    const Op op = instruction.op;
    if (instruction.category() > 3 || op == Op::Jump || op == Op::Br || op == Op::Brao || op == Op::Braa)
        return 0;
    return (runs_on_scalar_alu(instruction, core) ? 0 : instruction.slots()) + instruction.nop;
}

Sync result_sync(const Instruction& instruction) {
    if (info(instruction.op).is_sy)
        return Sync::Sy;
    const bool is_ss = info(instruction.op).is_ss || instruction.dst.is_shared() || loads_a1_early(instruction);
    return is_ss ? Sync::Ss : Sync::None;
}

Sync source_sync(const Instruction& instruction) {
    return info(instruction.op).is_store || instruction.dst.is_shared() ? Sync::Ss : result_sync(instruction);
}

void HazardState::add_read_needs(Needs& needs, RegisterUse use, bool reader_is_alu) const {
    const unsigned first = use.first_unit();
    const unsigned last = first + use.units() - 1;
    needs.ss |= ss_results_[first] || ss_results_[last];
    needs.sy |= sy_results_[first] || sy_results_[last];
    for (const RecentWrite& write : recent_) {
        if (write.first_unit <= last && first < write.end_unit) {
            const int missing =
                int(delay_between(core_->delays, reader_is_alu, use, write.half)) - write.age - use.slot;
            needs.delay = std::max(int(needs.delay), missing);
        }
    }
}

void HazardState::add_write_needs(Needs& needs, RegisterUse use) const {
    for (unsigned unit = use.first_unit(); unit < use.first_unit() + use.units(); ++unit) {
        needs.sy |= sy_results_[unit];
        needs.ss |= ss_results_[unit] || ss_sources_[unit] || (sy_sources_[unit] && !needs.sy);
    }
}

// Only the scalar ALU itself gets at its results without a wait, and only at the width at which it wrote them.
bool HazardState::needs_scalar_alu_done(const Footprint& footprint, bool is_scalar) const {
    const auto meets = [&](RegisterUse use, uint64_t sources) {
        const uint64_t busy = scalar_.results[!use.half] | (is_scalar ? 0 : scalar_.results[use.half] | sources);
        return (busy & shared_units(use)) != 0;
    };
    return std::ranges::any_of(footprint.reads, [&](RegisterUse use) { return meets(use, 0); }) ||
           std::ranges::any_of(footprint.writes, [&](RegisterUse use) { return meets(use, scalar_.sources); });
}

void HazardState::note_scalar(const Footprint& footprint) {
    for (const RegisterUse use : footprint.writes)
        scalar_.results[use.half] |= shared_units(use);
    for (const RegisterUse use : footprint.reads) {
        scalar_.sources |= shared_units(use);
        if (use.number == a0)
            ss_sources_[use.first_unit()] = true;
    }
}

[[gnu::flatten]] Needs HazardState::needs(const Instruction& instruction, const Footprint& footprint) const {
    // The two halves of a fine derivative count as one instruction.
    if (info(instruction.op).is_paired && instruction.project)
        return {};
    Needs needs{.ss = next_needs_ss_ || (const_stored_ && footprint.reads_const),
                .sy = next_needs_sy_ || (const_loaded_ && footprint.reads_const)};
    if ((scalar_.results[0] | scalar_.results[1]) != 0)
        needs.ss |= needs_scalar_alu_done(footprint, runs_on_scalar_alu(instruction, *core_));
    const bool is_alu = instruction.is_alu();
    for (const RegisterUse use : footprint.reads)
        add_read_needs(needs, use, is_alu);
    // (sy) is settled first, because where it is needed anyway, it saves the (ss) for sources that it also frees.
    for (const RegisterUse use : footprint.writes)
        needs.sy |= sy_results_[use.first_unit()] || sy_results_[use.first_unit() + use.units() - 1];
    for (const RegisterUse use : footprint.writes)
        add_write_needs(needs, use);
    return needs;
}

void HazardState::wait(bool ss, bool sy) {
    if (ss) {
        ss_results_.reset();
        ss_sources_.reset();
        scalar_ = {};
        const_stored_ = next_needs_ss_ = false;
    }
    if (sy) {
        sy_results_.reset();
        const_loaded_ = next_needs_sy_ = false;
    }
    if (ss || sy)
        sy_sources_.reset();
}

void HazardState::idle(unsigned slots) {
    const int passed = int(std::min(slots, 16U)), longest = core_->delays.other;
    auto kept = recent_.begin();
    for (RecentWrite write : recent_) {
        write.age = int8_t(write.age + passed);
        *kept = write;
        kept += write.age < longest;
    }
    recent_.erase(kept, recent_.end());
}

void HazardState::issue(const Instruction& instruction, const Footprint& footprint, RegisterUse array,
                        unsigned array_length) {
    const auto mark = [](Units& units, RegisterUse use) {
        units[use.first_unit()] = true;
        units[use.first_unit() + use.units() - 1] = true;
    };
    const auto note_write = [&](RegisterUse use, unsigned length) {
        recent_.push_back({uint16_t(use.first_unit()), uint16_t(use.first_unit() + length * use.units()), use.half,
                           int8_t(-1 - use.slot)});
    };
    wait(instruction.ss, instruction.sy);
    if (runs_on_scalar_alu(instruction, *core_)) {
        note_scalar(footprint);
        return idle(instruction.nop);
    }
    const Sync result = result_sync(instruction);
    for (const RegisterUse use : footprint.writes) {
        if (result == Sync::None && instruction.is_alu()) {
            note_write(use, 1);
            continue;
        }
        // The result of getfiberid needs no flag, and that of ldc.u both.
        if (result == Sync::Sy)
            mark(sy_results_, use);
        if (result == Sync::Ss || use.is_shared())
            mark(ss_results_, use);
        // The flag now guards this register, so an earlier ALU write to it no longer matters.
        std::erase_if(recent_, [&](const RecentWrite& write) {
            return write.first_unit >= use.first_unit() && write.end_unit <= use.first_unit() + use.units();
        });
    }
    if (array_length != 0)
        note_write(array, array_length);
    // Plain arithmetic does nothing more.
    if (result == Sync::None && instruction.is_alu())
        return idle(delay_slots_filled(instruction, *core_));
    if (const Sync sources = source_sync(instruction); sources != Sync::None)
        for (const RegisterUse use : footprint.reads)
            mark(sources == Sync::Ss ? ss_sources_ : sy_sources_, use);
    // The operands of an atomic follow its result, and are busy as long as that is.
    for (const RegisterUse use : footprint.reads)
        if (instruction.op == Op::AtomicB && use.number > instruction.dst.value &&
            use.number < instruction.dst.value + instruction.atomic_words() + instruction.atomic_operands())
            mark(sy_results_, use);
    const_stored_ |= instruction.op == Op::Stc || instruction.op == Op::Stsc;
    const_loaded_ |= instruction.op == Op::LdcK;
    next_needs_ss_ |=
        info(instruction.op).is_barrier || (instruction.op == Op::ResinfoB && !instruction.discards_result());
    next_needs_sy_ |= info(instruction.op).is_barrier;
    idle(delay_slots_filled(instruction, *core_));
}

bool HazardState::merge(const HazardState& other) {
    bool changed = false;
    const auto add = [&](auto& mine, const auto& theirs) {
        const auto before = mine;
        mine |= theirs;
        changed |= mine != before;
    };
    add(ss_results_, other.ss_results_);
    add(sy_results_, other.sy_results_);
    add(ss_sources_, other.ss_sources_);
    add(sy_sources_, other.sy_sources_);
    add(scalar_.results[0], other.scalar_.results[0]);
    add(scalar_.results[1], other.scalar_.results[1]);
    add(scalar_.sources, other.scalar_.sources);
    add(const_stored_, other.const_stored_);
    add(const_loaded_, other.const_loaded_);
    add(next_needs_ss_, other.next_needs_ss_);
    add(next_needs_sy_, other.next_needs_sy_);
    for (const RecentWrite& write : other.recent_) {
        if (std::find(recent_.begin(), recent_.end(), write) == recent_.end()) {
            recent_.push_back(write);
            changed = true;
        }
    }
    return changed;
}

} // namespace tepui::adreno
