// The machine IR: a target's instructions on SSA values, in flat arrays. docs/mir.md states the input contract. mir
// does not know what an opcode or a payload means. It sees only which values an instruction reads and writes, and under
// what constraints.
//
// Every value is one register, or one aligned pair. A vector or an indexed array is a *tuple operand*: a list of values
// that must lie in consecutive registers at that instruction. So splitting and collecting are not instructions,
// components live, die and spill one by one, and pressure is exact.
//
// An instruction has an InstrId, which never changes, and a *position* in Program::order, which changes whenever code
// is inserted, removed or scheduled.
#pragma once

#include <span>

#include "compiler/mir/form/target.h"
#include "util/index.h"
#include "util/pool_vector.h"

namespace tepui::mir {

using ValueId = Index<struct ValueIndex>; // in Program::values
using InstrId = Index<struct MachineInstrIndex>; // in Program::instrs
using BlockId = Index<struct BlockIndex>; // in Program::blocks

// As a source, or as a component of one, no_value is undefined: any contents will do, so it is never copied.
constexpr ValueId no_value{~0U};
constexpr InstrId no_instr{~0U};
constexpr BlockId no_block{~0U};
constexpr uint32_t none = ~0U; // for positions and other plain numbers

// The ids from `first` up to `last`, which is left out, for a range-based loop.
template <typename Id>
struct IdRange {
    struct Iterator {
        Id id;

        Id operator*() const { return id; }
        void operator++() { ++id; }
        bool operator!=(const Iterator& other) const { return id != other.id; }
    };

    Id first;
    Id last;

    Iterator begin() const { return {first}; }
    Iterator end() const { return {last}; }
};

// mir's own opcodes. A target may use any number below pseudo::First.
namespace pseudo {
enum Opcode : uint16_t {
    First = 0xff00,
    Entry = First, // the first instruction, which defines the inputs
    Phi, // one def, and a source for each predecessor in the graph that the def's bank follows
    Assign, // def = source, where one of them is a variable; prepare() removes it
    Group, // stands for the instructions of group_members() until allocate() unpacks it
    Reserve, // the spiller holds a register free with it; allocate() removes it
    // After allocate() only Entry and these four are left, for the target to turn into its own instructions:
    Copy, // def(0) = src(0), of one class. Before allocation: a parallel copy of any number of values
    Swap, // exchanges def(0) and def(1), of one class
    Spill, // def(i) = src(i) for each source, where the def is a spill slot
    Reload, // def(i) = src(i) for each source, where the source is a spill slot
};
} // namespace pseudo

struct ValueInfo {
    uint32_t name = none; // the target's own number for the variable's name; mir only carries it along
    ClassId type = 0;
    uint8_t extra = 0; // which of the bank's extra registers it may take, as a mask
    bool variable = false; // assigned more than once; prepare() rewrites it into SSA
};

// A source or a def: one value, a tuple, or no register at all (an immediate).
struct Operand {
    enum Flag : uint8_t {
        Fixed = 1, // must be in `reg`
        EarlyClobber = 2, // a def that shares no register with a source
        LateKill = 4, // a source that shares no register with a def
        Tied = 8, // a def that takes the registers of source `tie`, which is copied first if it lives on
        Prefers = 16, // a def that would like the registers of source `tie`, if that dies here
        Dies = 32, // set by mir: a source's last use, or a def that nothing uses (for tuples, see Component)
    };

    // Only an operand with a count of 1 has a value here. An immediate and a tuple keep their own number in the same
    // four bytes: read it through bits() and first_component(), or use Program::value_at().
    ValueId value = no_value;
    uint32_t payload = 0; // the target's own bits: modifiers, the kind of immediate
    Register reg = no_register; // after allocation: the first register or slot
    uint8_t count = 0;
    ClassId type = no_class;
    uint8_t flags = 0;
    uint8_t tie = 0;

    static Operand immediate(uint32_t bits, uint32_t payload = 0) { return {ValueId(bits), payload}; }
    static Operand undefined(ClassId type) { return {no_value, 0, no_register, 1, type}; }
    static Operand physical(ClassId type, Register reg) { return {no_value, 0, reg, 1, type}; }

    uint32_t bits() const { return value; } // of an immediate
    uint32_t first_component() const { return value; } // of a tuple, in Program::components

    bool is_register() const { return count != 0; }
    bool is_undefined() const { return count == 1 && value == no_value; }
    bool has(unsigned flag) const { return (flags & flag) != 0; }

    // Each returns a changed copy: b.emit(op, {d.tied(0)}, {old, x.with_payload(negate)}).
    Operand with_payload(uint32_t bits) const { return {value, bits, reg, count, type, flags, tie}; }
    Operand with_flag(Flag flag) const { return {value, payload, reg, count, type, uint8_t(flags | flag), tie}; }
    Operand fixed(Register at) const { return {value, payload, at, count, type, uint8_t(flags | Fixed), tie}; }
    Operand tied(uint8_t source) const { return {value, payload, reg, count, type, uint8_t(flags | Tied), source}; }
    Operand prefers(uint8_t source) const {
        return {value, payload, reg, count, type, uint8_t(flags | Prefers), source};
    }
    Operand early_clobber() const { return with_flag(EarlyClobber); }
    Operand late_kill() const { return with_flag(LateKill); }
};

// One value of a tuple. `dies` is to it what Operand::Dies is to a single value.
struct Component {
    ValueId value = no_value;
    bool dies = false;
};

struct Instr {
    enum Flag : uint8_t {
        SideEffects = 1, // stays although its defs are unused; an instruction without defs always stays
        // It has one def of one value, and may be repeated before a use in place of a spill and a reload. It may read
        // registers of banks that come later than the def's.
        Rematerializable = 2,
        Terminator = 4, // the block's last instruction, after which nothing is inserted; no def of it is used
        // No spill code may come between this instruction and the one before it, and the schedulers keep the two
        // together. A run of such instructions is a no-spill region.
        NoSpillBefore = 8,
        Inserted = 16, // set by mir on the instructions that it adds
    };

    uint64_t payload = 0; // the target's own bits
    uint32_t location = 0; // the target's own number for the source line; inserted code takes its neighbour's
    uint32_t first_operand = 0; // in Program::operands: the defs, then the sources
    uint16_t opcode = 0;
    uint16_t def_count = 0;
    uint16_t src_count = 0;
    uint8_t flags = 0;

    bool has(unsigned flag) const { return (flags & flag) != 0; }
    bool is_pseudo() const { return opcode >= pseudo::First; }
};

// A run of indices in one of the program's arrays.
struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;

    uint32_t size() const { return end - begin; }
};

// Blocks are numbered in layout order. Every block is in the linear graph, and those that run under an unchanging
// lane mask are in the logical one too. Arrays of two are indexed by Edges.
struct Block {
    Range instrs; // in Program::order; phis first
    std::array<Range, 2> preds; // in Program::predecessors, ascending
    std::array<std::array<BlockId, 2>, 2> succs{
        {{no_block, no_block}, {no_block, no_block}}}; // {next, taken by the terminator}
    bool logical = true;
    BlockId loop = no_block; // the header of the innermost loop, which may be this block; set by Builder::finish()
    BlockId loop_end = no_block; // of a header: the loop's last block
    BlockId outer_loop = no_block; // of a header: the header of the enclosing loop
    uint32_t loop_depth = 0;
    uint32_t location = 0; // the Builder's when the block was begun: for a header, that of its loop
    Range live_in; // in Program::live, ascending and without phi defs; set by prepare()

    bool in(Edges edges) const { return logical || edges == Edges::Linear; }
    const std::array<BlockId, 2>& successors(Edges edges) const { return succs[unsigned(edges)]; }
};

// A whole shader. Instructions, operands and the lists of each block are slices of a few flat vectors, so a program is
// cheap to build and to copy. Adding to it invalidates references and spans, but never ids.
struct Program {
    explicit Program(const Target& description) : target(&description) {}

    const Target* target;
    PoolVector<ValueInfo> values;
    PoolVector<Instr> instrs; // only grows: an InstrId stays valid, and what `order` omits is deleted
    PoolVector<Operand> operands;
    PoolVector<Component> components;
    PoolVector<InstrId> order;
    PoolVector<Block> blocks;
    PoolVector<BlockId> predecessors;
    PoolVector<ValueId> live;

    IdRange<BlockId> block_ids() const { return {BlockId(0), BlockId(blocks.size())}; }
    IdRange<ValueId> value_ids() const { return {ValueId(0), ValueId(values.size())}; }
    const Instr& instr_at(uint32_t position) const { return instrs[order[position]]; }
    Instr& instr_at(uint32_t position) { return instrs[order[position]]; }

    std::span<Operand> defs(const Instr& i) { return {operands.data() + i.first_operand, i.def_count}; }
    std::span<const Operand> defs(const Instr& i) const { return {operands.data() + i.first_operand, i.def_count}; }
    std::span<Operand> srcs(const Instr& i) { return {operands.data() + i.first_operand + i.def_count, i.src_count}; }
    std::span<const Operand> srcs(const Instr& i) const {
        return {operands.data() + i.first_operand + i.def_count, i.src_count};
    }
    // The defs, and then the sources.
    std::span<const Operand> operands_of(const Instr& i) const {
        return {operands.data() + i.first_operand, size_t{i.def_count} + i.src_count};
    }
    // The sources that are read where the instruction stands. A phi has none: its sources are read at the ends of its
    // predecessors.
    std::span<Operand> local_srcs(const Instr& i) { return srcs(i).first(i.opcode == pseudo::Phi ? 0 : i.src_count); }
    std::span<const Operand> local_srcs(const Instr& i) const {
        return srcs(i).first(i.opcode == pseudo::Phi ? 0 : i.src_count);
    }
    std::span<const InstrId> instrs_of(const Block& b) const {
        return {order.data() + b.instrs.begin, b.instrs.size()};
    }
    std::span<const BlockId> preds_of(const Block& b, Edges edges) const {
        const Range range = b.preds[unsigned(edges)];
        return {predecessors.data() + range.begin, range.size()};
    }
    std::span<const ValueId> live_in(const Block& b) const { return {live.data() + b.live_in.begin, b.live_in.size()}; }
    // The inputs, in the order of the Builder::input() calls. They are never removed.
    std::span<const Operand> inputs() const { return defs(instrs[0]); }

    const RegisterClass& class_of(ValueId value) const { return target->classes[values[value].type]; }
    uint32_t units_of(const Operand& operand) const { return operand.count * target->size_of(operand.type); }
    // Value `index` of a tuple, or the value of a single operand.
    ValueId value_at(const Operand& operand, unsigned index) const {
        return operand.count == 1 ? operand.value : components[operand.first_component() + index].value;
    }
    ValueId& value_at(Operand& operand, unsigned index) {
        return operand.count == 1 ? operand.value : components[operand.first_component() + index].value;
    }
    bool dies_at(const Operand& operand, unsigned index) const {
        return operand.count == 1 ? operand.has(Operand::Dies) : components[operand.first_component() + index].dies;
    }

    // Calls visit(value) for each value of the operands, undefined ones excepted.
    template <typename Visit>
    void for_each_value(std::span<const Operand> list, Visit visit) const {
        for (const Operand& operand : list)
            for (unsigned i = 0; i < operand.count; ++i)
                if (const ValueId value = value_at(operand, i); value != no_value)
                    visit(value);
    }

    // The index of the operand in `list` that has the same first value as `source`, or `none`.
    uint32_t find_def(std::span<const Operand> list, const Operand& source) const;
    Operand operand(ValueId value) const { return {value, 0, no_register, 1, values[value].type}; }
    ValueId add_value(ClassId type, uint32_t name = none);
    // Adds an instruction that is in no block yet. The lists must not point into `operands`.
    InstrId add_instr(uint16_t opcode, std::span<const Operand> defs, std::span<const Operand> srcs);
};

} // namespace tepui::mir
