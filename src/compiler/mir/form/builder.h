// Builds a mir program front to back: instructions always go to the end of the newest block.
#pragma once

#include <initializer_list>

#include "compiler/mir/form/mir.h"

namespace tepui::mir {

class Builder {
public:
    using Operands = std::span<const Operand>;
    using OperandList = std::initializer_list<Operand>;

    // Starts block 0, with the Entry instruction in it.
    explicit Builder(Program& program);

    Program& program() const { return program_; }
    void set_location(uint32_t location) { location_ = location; }

    // Values. None of these emits an instruction.
    Operand value(ClassId type, unsigned count = 1); // to be a def once; a tuple if count > 1 (at most 255)
    Operand input(ClassId type, unsigned count = 1, Register reg = no_register); // live on entry; fixed if reg is given
    void add_input(const Operand& def) { inputs_.push_back(def); }
    Operand split(const Operand& tuple, unsigned first, unsigned count = 1) const;
    Operand collect(Operands parts); // values, tuples or undefined, all of one class
    Operand collect(OperandList parts) { return collect(Operands(parts)); }
    void set_name(const Operand& operand, uint32_t name); // a value keeps its first name

    // Variables spare a back end from placing phis. A variable is undefined from where it is made, and may be a
    // def (also a tied one) and a source any number of times; so may split() parts of it. prepare() turns it into
    // SSA values and phis, along the edges that its bank follows. assign() and read() cost no instruction.
    Operand variable(ClassId type, unsigned count = 1);
    void assign(const Operand& variable, const Operand& source); // source: as many values, of the same class
    Operand read(const Operand& variable); // its present contents, which later assignments leave alone

    // The reference is valid until the next instruction is added: b.emit(...).flags |= Instr::SideEffects.
    Instr& emit(uint16_t opcode, Operands defs, Operands srcs, uint64_t payload = 0);
    Instr& emit(uint16_t opcode, OperandList defs, OperandList srcs, uint64_t payload = 0) {
        return emit(opcode, Operands(defs), Operands(srcs), payload);
    }
    Operand copy(const Operand& source); // a Copy, which the allocator drops if it can

    // What is emitted between the two calls stays together and in order, and nothing is ever inserted into it. All
    // its operands need registers at once. A member reads an earlier member's def whole or not at all. Variables
    // may only be read. It is dead code if its defs are unused, unless its last member has none. If the last member is
    // a Terminator or any an Epilogue, so is the group.
    void begin_group();
    void end_group();

    // What is emitted between the two calls stays together, and gets copies but no spill code. What it reads from
    // outside, with what it defines, must fit the budget.
    void begin_no_spill();
    void end_no_spill();

    // Blocks and edges, for back ends that do not use Flow (flow.h).
    BlockId block() const { return BlockId(program_.blocks.size() - 1); }
    BlockId begin_block(bool logical = true);
    void add_edge(BlockId from, BlockId to, Edges edges, bool taken = false); // taken: by the terminator of `from`
    bool ends_in_terminator() const;

    // Completes the inputs, the predecessor lists and the loop nest.
    void finish();

private:
    enum class Region : uint8_t { Outside, First, Inside };

    void append(InstrId id);

    Program& program_;
    PoolVector<Operand> inputs_;
    uint32_t location_ = 0;
    InstrId group_first_ = no_instr;
    Region region_ = Region::Outside;
};

} // namespace tepui::mir
