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
    if (!std::is_sorted(insertions_.begin(), insertions_.end(), before))
        std::stable_sort(insertions_.begin(), insertions_.end(), before);
    for (const uint32_t position : removals_)
        program.order[position] = none;
    std::vector<InstrId> order;
    order.reserve(program.order.size() + insertions_.size());
    auto next = insertions_.begin();
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        Range& instrs = program.blocks[id].instrs;
        const auto begin = uint32_t(order.size());
        for (uint32_t position = instrs.begin; position <= instrs.end; ++position) {
            for (; next != insertions_.end() && next->block == id && next->position == position; ++next) {
                if (order.size() > begin)
                    program.instrs[next->instr].flags |= program.instrs[order.back()].flags & Instr::Epilogue;
                order.push_back(next->instr);
            }
            if (position < instrs.end && program.order[position] != none)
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
    while (position < block.instrs.end && program.instrs[program.order[position]].opcode == pseudo::Phi)
        ++position;
    return position;
}

uint32_t body_end(const Program& program, const Block& block, Edges edges) {
    uint32_t position = block.instrs.end;
    const auto follows = [&](unsigned flag) {
        return position > block.instrs.begin && program.instrs[program.order[position - 1]].has(flag);
    };
    if (follows(Instr::Terminator))
        --position;
    while (edges == Edges::Logical && follows(Instr::Epilogue))
        --position;
    return position;
}

uint32_t region_end(const Program& program, const Block& block, uint32_t first) {
    uint32_t end = first + 1;
    while (end < block.instrs.end && program.instrs[program.order[end]].has(Instr::NoSpillBefore))
        ++end;
    return end;
}

uint32_t location_near(const Program& program, const Block& block, uint32_t position) {
    return program.instrs[program.order[position < block.instrs.end ? position : position - 1]].location;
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
