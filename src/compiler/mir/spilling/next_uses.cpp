// Distances are taken along the layout, with a binary search in each value's uses, so no block needs a table of them.
#include "compiler/mir/spilling/spill.h"

namespace tepui::mir {

NextUses::NextUses(const Program& program, BankId bank) : program_(program), defs_(program.values.size()) {
    const Edges edges = program.target->banks[bank].edges;
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        const Block& block = program.blocks[id];
        uint32_t position = block.instrs.begin;
        const auto use = [&](ValueId value) {
            if (program.class_of(value).bank == bank)
                uses_.add(value, position);
        };
        for (; position < block.instrs.end; ++position) {
            const Instr& instr = program.instrs[program.order[position]];
            if (instr.opcode != pseudo::Phi)
                program.for_each_value(program.srcs(instr), use);
            program.for_each_value(program.defs(instr), [&](ValueId value) { defs_[value] = {id, position}; });
        }
        if (block.successors(edges)[0] == none)
            continue;
        --position;
        const Block& succ = program.blocks[block.successors(edges)[0]];
        const uint32_t phis_end = body_begin(program, succ);
        for (uint32_t at = succ.instrs.begin; at < phis_end; ++at) {
            const Instr& phi = program.instrs[program.order[at]];
            if (program.target->classes[program.defs(phi)[0].type].bank == bank)
                program.for_each_value(program.srcs(phi).subspan(pred_index(program, succ, edges, id), 1), use);
        }
    }
    uses_.finish(program.values.size());
}

NextUses::Time NextUses::next(ValueId value, BlockId block, uint32_t position) const {
    constexpr Time deepest = 4 * loop_exit; // beyond this, further loops make no difference to a choice
    const std::span<const uint32_t> uses = uses_[value];
    const auto later = std::lower_bound(uses.begin(), uses.end(), position);
    Time exits = 0;
    for (BlockId loop = program_.blocks[block].loop; loop != none && exits < deepest; exits += loop_exit) {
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
