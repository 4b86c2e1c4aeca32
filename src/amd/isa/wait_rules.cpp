// A forward data-flow analysis of what is outstanding, over every path through the branches, whether or not a run takes
// it. A VGPR is followed only while EXEC stays the same, since other lanes are free to use it; the simulator checks the
// rest, lane by lane. The code is walked again until no loop brings anything new to its head, which is mostly twice.
#include "amd/isa/wait_rules.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <utility>

#include "amd/isa/validate.h"

namespace tepui::rdna {
namespace {

// The operations of a queue finish in order, except scalar loads. Those from GdsSources on hold what they read.
enum WaitQueue : uint8_t { ScalarLoads, VectorLoads, LdsResults, GdsResults, ParameterLoads, GdsSources, FirstExports };

struct OwnedRegister {
    Reg reg;
    uint8_t queue;
    uint8_t later = 0; // the fewest operations that have joined the queue since, on any path
};

class OutstandingRegisters {
public:
    // With wait_exp, an interpolation waits before it reads.
    void wait_before(const Instr& instr) {
        if (instr.encoding == Encoding::Vinterp)
            wait({.exp = uint8_t(instr.imm)});
    }

    // The owner of a register that the instruction touches too early, if any.
    std::optional<OwnedRegister> find_conflict(const Instr& instr, unsigned wave_size) const {
        if (owned_.empty())
            return std::nullopt;
        const std::optional<uint8_t> own_queue = result_queue(instr);
        for (unsigned slot = 0; slot < SlotCount; ++slot) {
            // Results of one queue arrive in order, so one may overwrite another.
            const auto conflicts = [&](const OwnedRegister& owner) {
                const bool in_order = slot == Dst && owner.queue == own_queue && owner.queue != ScalarLoads;
                return slot >= Src0 ? owner.queue < GdsSources : !in_order;
            };
            for (unsigned i = 0, size = operand_size(instr, Slot(slot), wave_size); i < size; ++i)
                if (const auto owner = find_owner(operand_reg(instr, Slot(slot), i), conflicts))
                    return owner;
        }
        return writes_exec(instr) ? find_owner(exec, [](const OwnedRegister&) { return true; }) : std::nullopt;
    }

    void issue(const Instr& instr, unsigned wave_size, Generation generation) {
        if (instr.op == Op::s_waitcnt)
            return wait(WaitCounts::unpack(instr.imm));
        if (!owned_.empty() && writes_exec(instr))
            forget_vgprs(generation);
        const auto own = [&](Slot slot, uint8_t queue) {
            for (unsigned i = 0, size = operand_size(instr, slot, wave_size); i < size; ++i)
                add({operand_reg(instr, slot, i), queue});
        };
        const Unit unit = info(instr.op).unit;
        const std::optional<uint8_t> results = result_queue(instr);
        if (results && (unit != Unit::Vmem || operand_size(instr, Dst, wave_size) != 0)) {
            join_queue(*results);
            own(Dst, *results);
        }
        if (unit != Unit::Export && !instr.gds)
            return;
        const auto sources = uint8_t(instr.gds ? unsigned{GdsSources} : FirstExports + unsigned(export_kind(instr)));
        join_queue(sources);
        for (const Slot slot : {Src0, Src1, Src2, Src3})
            own(slot, sources);
        add({exec, sources});
        if (instr.gds && instr.op != Op::ds_add_gs_reg_rtn && instr.op != Op::ds_sub_gs_reg_rtn)
            add({m0, sources});
    }

    // For when other lanes become active.
    void forget_vgprs(Generation generation) {
        remove_if([keeps_loads = traits(generation).loads_hold_all_lanes](const OwnedRegister& owner) {
            return is_vgpr(owner.reg) && !(keeps_loads && owner.queue < ParameterLoads);
        });
    }

    // Says whether the other path brings anything new.
    bool merge(const OutstandingRegisters& other) {
        bool changed = false;
        for (const OwnedRegister& owner : other.owned_)
            changed |= add(owner);
        return changed;
    }

private:
    static std::optional<uint8_t> result_queue(const Instr& instr) {
        switch (info(instr.op).unit) {
        case Unit::Smem: return ScalarLoads;
        case Unit::Vmem: return VectorLoads;
        case Unit::Lds: return instr.gds ? GdsResults : LdsResults;
        case Unit::ParameterLoad: return ParameterLoads;
        default: return std::nullopt;
        }
    }

    template <typename Test>
    std::optional<OwnedRegister> find_owner(Reg reg, Test test) const {
        if (!has_owner_[reg % has_owner_.size()])
            return std::nullopt;
        const auto found =
            std::ranges::find_if(owned_, [&](const OwnedRegister& owner) { return owner.reg == reg && test(owner); });
        return found != owned_.end() ? std::optional(*found) : std::nullopt;
    }

    bool add(const OwnedRegister& added) {
        if (has_owner_[added.reg % has_owner_.size()])
            for (OwnedRegister& owner : owned_)
                if (owner.reg == added.reg && owner.queue == added.queue)
                    return std::exchange(owner.later, std::min(owner.later, added.later)) > added.later;
        owned_.push_back(added);
        has_owner_.set(added.reg % has_owner_.size());
        return true;
    }

    template <typename Test>
    void remove_if(Test test) {
        if (std::erase_if(owned_, test) == 0)
            return;
        has_owner_.reset();
        for (const OwnedRegister& owner : owned_)
            has_owner_.set(owner.reg % has_owner_.size());
    }

    // Only a count of 0 covers a scalar load, so nothing counts as coming after one.
    void join_queue(uint8_t queue) {
        if (queue == ScalarLoads)
            return;
        for (OwnedRegister& owner : owned_)
            owner.later += owner.queue == queue;
        // A full counter holds the operation back until the oldest is done.
        wait({});
    }

    void wait(WaitCounts counts) {
        remove_if([counts](const OwnedRegister& owner) {
            return owner.later >= (owner.queue == VectorLoads      ? counts.vm
                                   : owner.queue >= ParameterLoads ? counts.exp
                                                                   : counts.lgkm);
        });
    }

    std::vector<OwnedRegister> owned_;
    std::bitset<512> has_owner_;
};

using StatesAtTargets = std::map<uint32_t, OutstandingRegisters>;

// Says whether the head of a loop has got more than it had.
bool walk_paths(const Program& program, unsigned wave_size, StatesAtTargets& targets, std::vector<EarlyUse>& uses) {
    bool changed = false;
    OutstandingRegisters state;
    for (uint32_t index = 0; index < program.instrs.size(); ++index) {
        const Instr& instr = program.instrs[index];
        if (const auto arriving = targets.find(index); arriving != targets.end()) {
            arriving->second.merge(state);
            state = arriving->second;
        }
        state.wait_before(instr);
        if (const std::optional<OwnedRegister> owner = state.find_conflict(instr, wave_size))
            uses.push_back({index, owner->reg, owner->queue == GdsSources});
        state.issue(instr, wave_size, program.generation);
        // With no active lane, no instruction touches a VGPR.
        if (const auto target = info(instr.op).unit == Unit::Branch ? program.branch_target(index) : std::nullopt) {
            OutstandingRegisters taken = state;
            if (instr.op == Op::s_cbranch_execz)
                taken.forget_vgprs(program.generation);
            changed |= targets[*target].merge(taken) && *target <= index;
        }
        if (instr.op == Op::s_cbranch_execnz)
            state.forget_vgprs(program.generation);
        if (ends_path(instr.op) || instr.op == Op::s_swappc_b64)
            state = {};
    }
    return changed;
}

} // namespace

std::vector<EarlyUse> find_early_uses(const Program& program, unsigned wave_size) {
    StatesAtTargets targets;
    std::vector<EarlyUse> uses;
    while (walk_paths(program, wave_size, targets, uses))
        uses.clear();
    return uses;
}

} // namespace tepui::rdna
