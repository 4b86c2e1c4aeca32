// Batched edits of a program, and the parts of a block.
#include "compiler/mir/form/edit.h"

#include <algorithm>
#include <utility>

#include "util/bits.h"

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
    PoolVector<InstrId> order(program.order.size() + insertions_.size());
    InstrId* out = order.data();
    auto next = insertions_.begin();
    for (const BlockId id : program.block_ids()) {
        Range& instrs = program.blocks[id].instrs;
        const auto begin = uint32_t(out - order.data());
        const InstrId* in = program.order.data() + instrs.begin;
        const auto copy_up_to = [&](uint32_t position) {
            const InstrId* const end = program.order.data() + position;
            out = std::remove_copy(std::exchange(in, end), end, out, no_instr);
        };
        // The end of the block is a position too. It is also where the next block begins, so an insertion names its
        // block.
        for (; next != insertions_.end() && next->block == id; ++next) {
            copy_up_to(next->position);
            *out++ = next->instr;
        }
        copy_up_to(instrs.end);
        instrs = {begin, uint32_t(out - order.data())};
    }
    order.resize(size_t(out - order.data()));
    program.order = std::move(order);
    insertions_.clear();
    removals_.clear();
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

uint32_t banks_of_pairs(const Program& program) {
    uint64_t types = 0;
    for (const ValueInfo& value : program.values)
        types |= uint64_t{1} << value.type;
    uint32_t banks = ~0U;
    for_each_bit(types, [&](unsigned type) {
        if (const RegisterClass& used = program.target->classes[type]; used.size == 1)
            banks &= ~(1U << used.bank);
    });
    return banks;
}

uint32_t alignment_of(const Target& target, const Operand& operand) {
    const uint32_t size = target.classes[operand.type].size;
    return std::max(
        size, std::min<uint32_t>(std::bit_ceil(size * operand.count), target.bank_of(operand.type).tuple_alignment));
}

} // namespace tepui::mir
