// Finds the distance to a value's next use, by which the spiller picks its victims. Braun and Hack solve a data-flow
// problem for this. Here distances are taken along the layout, with a binary search in each value's uses, so no block
// needs a table of them. As in their paper, leaving a loop counts as a very long way.
#include "compiler/mir/spilling/spill.h"

namespace tepui::mir {

NextUses::NextUses(const Program& program, BankId bank) : program_(program), defs_(program.values.size()) {
    const Edges edges = program.target->banks[bank].edges;
    for (const BlockId id : program.block_ids()) {
        const Block& block = program.blocks[id];
        uint32_t position = block.instrs.begin;
        const auto use = [&](ValueId value) {
            if (program.class_of(value).bank == bank)
                uses_.add(value, position);
        };
        for (; position < block.instrs.end; ++position) {
            const Instr& instr = program.instr_at(position);
            program.for_each_value(program.local_srcs(instr), use);
            program.for_each_value(program.defs(instr), [&](ValueId value) { defs_[value] = {id, position}; });
        }
        --position;
        for_each_phi_source(program, id, edges, [&](const Operand& src) { use(src.value); });
    }
    uses_.finish(program.values.size());
}

NextUses::Time NextUses::next(ValueId value, BlockId block, uint32_t position) const {
    constexpr Time deepest = 4 * loop_exit; // beyond this, further loops make no difference to a choice
    const std::span<const uint32_t> uses = uses_[value];
    const auto later = std::lower_bound(uses.begin(), uses.end(), position);
    Time exits = 0;
    // Look from the innermost loop outwards. Without a use in the rest of a loop, a use earlier in it comes next, in
    // the following iteration, provided that the value is defined outside.
    for (BlockId loop = program_.blocks[block].loop; loop != no_block && exits < deepest; exits += loop_exit) {
        const Block& header = program_.blocks[loop];
        const uint32_t end = program_.blocks[header.loop_end].instrs.end;
        if (later != uses.end() && *later < end)
            break;
        const auto first = std::lower_bound(uses.begin(), later, header.instrs.begin);
        if (first != later && defs_[value].block < loop)
            return exits + end + (*first - header.instrs.begin);
        loop = header.outer_loop;
    }
    return later == uses.end() ? never : exits + *later;
}

} // namespace tepui::mir
