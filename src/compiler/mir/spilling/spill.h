// The spiller, and its view of the future.
#pragma once

#include "compiler/mir/allocation/check.h"
#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/passes.h"

namespace tepui::mir {

// The units that must be free on an edge to move values from slot to slot: one register of each class.
uint32_t slot_move_units(const Target& target, BankId bank);

// Lowers the pressure of `bank` to `budget`, and updates liveness. A reload defines the spilled value again, so
// afterwards the bank's values may have several defs, all with the same contents. With `everything`, no value stays in
// a register between its uses.
void spill(Program& program, BankId bank, uint32_t budget, bool everything, std::vector<Clone>& clones,
           Allocation& result);

// The steps after the spiller has inserted one Spill or Reload for each value.
void remove_unused_spill_code(Program& program, BankId bank);
void rename_local_ranges(Program& program, BankId bank);
void batch_spill_code(Program& program, BankId bank, Allocation& result);

// When each value of a bank is next needed, for a walk in layout order.
class NextUses {
public:
    // A time is a position in Program::order, stretched so that the next iteration of the present loop comes after
    // this one, and what follows the loop long after that.
    using Time = uint64_t;
    static constexpr Time loop_exit = Time{1} << 32;
    static constexpr Time never = loop_exit << 8;

    NextUses(const Program& program, BankId bank);

    // The first use at or after `position`, which lies in `block`.
    Time next(ValueId value, BlockId block, uint32_t position) const;
    uint32_t last_position(ValueId value) const { return uses_[value].empty() ? 0 : uses_[value].back(); }
    BlockId def_block(ValueId value) const { return defs_[value].block; }
    uint32_t def_position(ValueId value) const { return defs_[value].position; }

private:
    struct Def {
        BlockId block = no_block;
        uint32_t position = 0;
    };

    const Program& program_;
    Buckets<uint32_t> uses_; // ascending positions; a phi reads at the last position of its predecessor
    PoolVector<Def> defs_;
};

} // namespace tepui::mir
