// Batched edits of a program, and the parts of a block.
#include "compiler/mir/form/edit.h"

#include <algorithm>
#include <bit>

namespace tepui::mir {

void Edits::apply(Program& program) {
    if (empty())
        return;
    const auto before = [](const Insertion& a, const Insertion& b) {
        return a.block != b.block ? a.block < b.block : a.position < b.position;
    };
    // Most passes insert from front to back, and then nothing needs sorting.
    if (!std::is_sorted(insertions_.begin(), insertions_.end(), before))
        std::stable_sort(insertions_.begin(), insertions_.end(), before);
    for (const uint32_t position : removals_)
        program.order[position] = no_instr;
    std::vector<InstrId> order;
    order.reserve(program.order.size() + insertions_.size());
    auto next = insertions_.begin();
    for (const BlockId id : program.block_ids()) {
        Range& instrs = program.blocks[id].instrs;
        const auto begin = uint32_t(order.size());
        // The end of the block is a position too. It is also where the next block begins, so an insertion names its
        // block.
        for (uint32_t position = instrs.begin; position <= instrs.end; ++position) {
            for (; next != insertions_.end() && next->block == id && next->position == position; ++next)
                order.push_back(next->instr);
            if (position < instrs.end && program.order[position] != no_instr)
                order.push_back(program.order[position]);
        }
        instrs = {begin, uint32_t(order.size())};
    }
    program.order = std::move(order);
    insertions_.clear();
    removals_.clear();
}

uint32_t body_begin(const Program& program, const Block& block) {
    uint32_t position = block.instrs.begin;
    while (position < block.instrs.end && program.instr_at(position).opcode == pseudo::Phi)
        ++position;
    return position;
}

uint32_t body_end(const Program& program, const Block& block) {
    const bool has_terminator =
        block.instrs.size() != 0 && program.instr_at(block.instrs.end - 1).has(Instr::Terminator);
    return block.instrs.end - (has_terminator ? 1 : 0);
}

uint32_t region_end(const Program& program, const Block& block, uint32_t first) {
    uint32_t end = first + 1;
    while (end < block.instrs.end && program.instr_at(end).has(Instr::NoSpillBefore))
        ++end;
    return end;
}

uint32_t location_near(const Program& program, const Block& block, uint32_t position) {
    return program.instr_at(position < block.instrs.end ? position : position - 1).location;
}

uint32_t pred_index(const Program& program, const Block& block, Edges edges, BlockId pred) {
    const std::span<const BlockId> preds = program.preds_of(block, edges);
    return uint32_t(std::lower_bound(preds.begin(), preds.end(), pred) - preds.begin());
}

InstrId add_inserted(Program& program, uint16_t opcode, std::span<const Operand> defs, std::span<const Operand> srcs,
                     uint32_t location) {
    const InstrId id = program.add_instr(opcode, defs, srcs);
    program.instrs[id].flags = Instr::Inserted;
    program.instrs[id].location = location;
    return id;
}

uint32_t alignment_of(const Target& target, const Operand& operand) {
    const uint32_t size = target.classes[operand.type].size;
    return std::max(
        size, std::min<uint32_t>(std::bit_ceil(size * operand.count), target.bank_of(operand.type).tuple_alignment));
}

} // namespace tepui::mir
