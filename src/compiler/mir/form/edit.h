// Helpers for the passes that walk and change a program: batched edits, and the parts of a block.
#pragma once

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

// Collects changes against the present positions in Program::order, and makes them all in one pass. A pass can so keep
// using positions while it decides, and insertion never costs more than one copy of the order.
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

    PoolVector<Insertion> insertions_;
    PoolVector<uint32_t> removals_;
};

// The position after a block's phis.
inline uint32_t body_begin(const Program& program, const Block& block) {
    uint32_t position = block.instrs.begin;
    while (position < block.instrs.end && program.instr_at(position).opcode == pseudo::Phi)
        ++position;
    return position;
}

// Where code goes at the end of a block: before its terminator, if it has one.
inline uint32_t body_end(const Program& program, const Block& block) {
    const bool has_terminator =
        block.instrs.size() != 0 && program.instr_at(block.instrs.end - 1).has(Instr::Terminator);
    return block.instrs.end - (has_terminator ? 1 : 0);
}

// The position after the no-spill region, or the single instruction, that begins at `first`.
uint32_t region_end(const Program& program, const Block& block, uint32_t first);
// The source location for code that is inserted at `position`.
uint32_t location_near(const Program& program, const Block& block, uint32_t position);
// Which of its predecessors `pred` is to `block`.
uint32_t pred_index(const Program& program, const Block& block, Edges edges, BlockId pred);
// Adds an instruction of mir's own making, marked Instr::Inserted. It is in no block until Edits places it.
InstrId add_inserted(Program& program, uint16_t opcode, std::span<const Operand> defs, std::span<const Operand> srcs,
                     uint32_t location);

// The graph along which values of a class are live.
inline Edges edges_of(const Program& program, ClassId type) {
    return program.target->bank_of(type).edges;
}

// The instructions that a pseudo::Group stands for. Its payload holds the first one's id, and above that their number.
inline IdRange<InstrId> group_members(const Instr& group) {
    const InstrId first(uint32_t(group.payload));
    return {first, first + (group.payload >> 32)};
}

inline std::span<const InstrId> phis_of(const Program& program, const Block& block) {
    return program.instrs_of(block).first(body_begin(program, block) - block.instrs.begin);
}

// Calls visit(operand) for each defined value that `pred` passes to a phi, in the banks that follow `edges`. No edge is
// critical, so only a block with a single successor can lead to phis.
template <typename AnyProgram, typename Visit>
void for_each_phi_source(AnyProgram& program, BlockId pred, Edges edges, Visit visit) {
    const BlockId next = program.blocks[pred].successors(edges)[0];
    if (next == no_block)
        return;
    const std::span<const InstrId> phis = phis_of(program, program.blocks[next]);
    const uint32_t index = phis.empty() ? 0 : pred_index(program, program.blocks[next], edges, pred);
    for (const InstrId id : phis) {
        const Instr& phi = program.instrs[id];
        if (edges_of(program, program.defs(phi)[0].type) == edges && !program.srcs(phi)[index].is_undefined())
            visit(program.srcs(phi)[index]);
    }
}

// Whether any of the operands is a tuple, or is restricted in its registers. Most instructions have none such, so each
// pass has a short path for those.
inline bool has_constraints(std::span<const Operand> operands) {
    constexpr unsigned constraints = Operand::Fixed | Operand::EarlyClobber | Operand::LateKill | Operand::Tied;
    unsigned any = 0;
    for (const Operand& operand : operands)
        any |= (operand.count & ~1U) | (operand.flags & constraints);
    return any != 0;
}

// A mask of the banks that have no value of a single unit. There, the first unit of a pair can stand for both.
uint32_t banks_of_pairs(const Program& program);
// The alignment of an operand's first register.
uint32_t alignment_of(const Target& target, const Operand& operand);

} // namespace tepui::mir
