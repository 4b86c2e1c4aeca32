// Batched insertion and removal of instructions.
#pragma once

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

// Collects changes against the present positions in Program::order, and makes them all in one pass.
class Edits {
public:
    // Before `position`, and after what was inserted there earlier.
    void insert(BlockId block, uint32_t position, InstrId instr) { insertions_.push_back({block, position, instr}); }
    void remove(uint32_t position) { removals_.push_back(position); }
    bool empty() const { return insertions_.empty() && removals_.empty(); }
    void apply(Program& program);

private:
    struct Insertion {
        BlockId block;
        uint32_t position;
        InstrId instr;
    };

    std::vector<Insertion> insertions_;
    std::vector<uint32_t> removals_;
};

// The position after a block's phis.
uint32_t body_begin(const Program& program, const Block& block);
// Where code for a bank that follows `edges` goes at the end of a block.
uint32_t body_end(const Program& program, const Block& block, Edges edges);
// The position after the no-spill region, or the single instruction, that begins at `first`.
uint32_t region_end(const Program& program, const Block& block, uint32_t first);
// The source location for code that is inserted at `position`.
uint32_t location_near(const Program& program, const Block& block, uint32_t position);
// Which of its predecessors `pred` is to `block`.
uint32_t pred_index(const Program& program, const Block& block, Edges edges, BlockId pred);
// Adds one of mir's own instructions.
InstrId add_inserted(Program& program, uint16_t opcode, std::span<const Operand> defs, std::span<const Operand> srcs,
                     uint32_t location);

inline Edges edges_of(const Program& program, ClassId type) {
    return program.target->bank_of(type).edges;
}

inline Range group_members(const Instr& group) {
    return {uint32_t(group.payload), uint32_t(group.payload) + uint32_t(group.payload >> 32)};
}

// The alignment of an operand's first register.
uint32_t alignment_of(const Target& target, const Operand& operand);

} // namespace tepui::mir
