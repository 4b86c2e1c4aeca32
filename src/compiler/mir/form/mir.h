// The machine IR: target instructions on SSA values, in flat arrays. docs/mir.md states the input contract.
//
// Every value is one register (or one aligned pair). A vector or an indexed array is a *tuple operand*: a list of
// values that must lie in consecutive registers at that instruction. So splitting and collecting are not
// instructions, components live, die and spill one by one, and pressure is exact.
#pragma once

#include <span>

#include "compiler/mir/form/target.h"
#include "util/index.h"

namespace tepui::mir {

using ValueId = Index<struct ValueIndex>; // in Program::values
using InstrId = Index<struct InstrIndex>; // in Program::instrs
using BlockId = Index<struct BlockIndex>; // in Program::blocks

constexpr uint32_t kNone = ~0U;
// As a source or a component of one: any contents will do. It takes no copy, and alone no register.
constexpr ValueId kUndefined = kNone;

// mir's own opcodes. A target uses any number below kFirstPseudo.
enum Pseudo : uint16_t {
    kFirstPseudo = 0xff00,
    kEntry = kFirstPseudo, // the first instruction: defines the inputs
    kPhi, // one def; a source for each predecessor in the graph that the def's bank follows
    kAssign, // def = source, where one of them is a variable; prepare() removes it
    kGroup, // stands for the instructions [payload & 0xffffffff, + payload >> 32) until allocate() unpacks it
    kReserve, // the spiller holds a register free with it; allocate() removes it
    // After allocate() only these four are left, for the target to turn into its own instructions:
    kCopy, // def(0) = src(0), of one class. Before allocation: a parallel copy of any number of values
    kSwap, // exchanges def(0) and def(1), of one class
    kSpill, // def(i) = src(i) for each source, where the def is a slot or a register of the spill class
    kReload, // def(i) = src(i), the other way. After these defs comes the bank's spill temporary, if it has one
};

struct ValueInfo {
    uint32_t name = kNone; // the target's own number for the variable's name; mir only carries it along
    uint16_t hint = 0xffff; // a register to take if it is free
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
        Ordinary = 16, // never in one of the bank's extra registers
        Prefers = 32, // a def that would like the registers of source `tie`, if that dies here
        Dies = 64, // set by mir: a source's last use, or a def that nothing uses (for tuples, see Component)
    };

    ValueId value = kUndefined; // count 1: a ValueId; more: an index into Program::components; 0: the immediate
    uint32_t payload = 0; // the target's own bits: modifiers, the kind of immediate
    uint32_t reg = kNoRegister; // after allocation: the first register or slot
    uint8_t count = 0;
    ClassId type = kNoClass;
    uint8_t flags = 0;
    uint8_t tie = 0;

    static Operand immediate(uint32_t bits, uint32_t payload = 0) { return {bits, payload}; }
    static Operand undefined(ClassId type) { return {kUndefined, 0, kNoRegister, 1, type}; }
    static Operand physical(ClassId type, uint32_t reg) { return {kUndefined, 0, reg, 1, type}; }

    bool is_register() const { return count != 0; }
    bool is_undefined() const { return count == 1 && value == kUndefined; }
    bool has(unsigned flag) const { return (flags & flag) != 0; }

    // Each returns a changed copy: b.emit(op, {d.tied(0)}, {old, x.with_payload(kNegate)}).
    Operand with_payload(uint32_t bits) const { return {value, bits, reg, count, type, flags, tie}; }
    Operand with_flag(Flag flag) const { return {value, payload, reg, count, type, uint8_t(flags | flag), tie}; }
    Operand fixed(uint32_t at) const { return {value, payload, at, count, type, uint8_t(flags | Fixed), tie}; }
    Operand tied(uint8_t source) const { return {value, payload, reg, count, type, uint8_t(flags | Tied), source}; }
    Operand prefers(uint8_t source) const {
        return {value, payload, reg, count, type, uint8_t(flags | Prefers), source};
    }
    Operand early_clobber() const { return with_flag(EarlyClobber); }
    Operand late_kill() const { return with_flag(LateKill); }
};

// One value of a tuple.
struct Component {
    ValueId value = kUndefined;
    bool dies = false;
};

struct Instr {
    enum Flag : uint8_t {
        SideEffects = 1, // stays although its defs are unused; an instruction without defs always stays
        // Has one def of one value, and may be repeated before a use in place of a spill. It may read registers
        // of banks that come later than the def's.
        Rematerializable = 2,
        Terminator = 4, // the block's last instruction, after which nothing is inserted; no def of it is used
        Epilogue = 8, // changes the lane mask at a block's end: code for logical banks is inserted before the first
        NoSpillBefore =
            16, // no spill code between the instruction before and this one; schedulers keep the two together
        Glued = 32, // set by allocate() on all members of a group but the first
        Inserted = 64, // set by mir on the instructions that it adds
    };

    uint64_t payload = 0; // the target's own bits
    uint32_t location = 0; // the target's own number for the source line; inserted code takes its neighbour's
    uint32_t first_operand = 0; // in Program::operands: the defs, then the sources
    uint16_t opcode = 0;
    uint16_t def_count = 0;
    uint16_t src_count = 0;
    uint8_t flags = 0;
    uint8_t clobbers = 0; // a mask of Target::clobbers

    bool has(unsigned flag) const { return (flags & flag) != 0; }
    bool is_pseudo() const { return opcode >= kFirstPseudo; }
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
    std::array<std::array<BlockId, 2>, 2> succs{{{kNone, kNone}, {kNone, kNone}}}; // {next, taken by the terminator}
    bool logical = true;
    uint32_t loop = kNone; // the header of the innermost loop, which may be this block; set by Builder::finish()
    uint32_t loop_end = kNone; // of a header: the loop's last block
    uint32_t outer_loop = kNone; // of a header: the header of the enclosing loop
    uint32_t loop_depth = 0;
    uint32_t location = 0; // the Builder's when the block was begun: for a header, that of its loop
    Range live_in; // in Program::live, ascending and without phi defs; set by prepare()

    bool in(Edges edges) const { return logical || edges == Edges::Linear; }
    const std::array<BlockId, 2>& successors(Edges edges) const { return succs[unsigned(edges)]; }
};

struct Program {
    explicit Program(const Target& description) : target(&description) {}

    const Target* target;
    std::vector<ValueInfo> values;
    std::vector<Instr> instrs; // only grows: an InstrId stays valid, and what `order` omits is deleted
    std::vector<Operand> operands;
    std::vector<Component> components;
    std::vector<InstrId> order;
    std::vector<Block> blocks;
    std::vector<BlockId> predecessors;
    std::vector<ValueId> live;

    std::span<Operand> defs(const Instr& i) { return {operands.data() + i.first_operand, i.def_count}; }
    std::span<const Operand> defs(const Instr& i) const { return {operands.data() + i.first_operand, i.def_count}; }
    std::span<Operand> srcs(const Instr& i) { return {operands.data() + i.first_operand + i.def_count, i.src_count}; }
    std::span<const Operand> srcs(const Instr& i) const {
        return {operands.data() + i.first_operand + i.def_count, i.src_count};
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
    ValueId value_at(const Operand& operand, unsigned index) const {
        return operand.count == 1 ? operand.value : components[operand.value + index].value;
    }
    ValueId& value_at(Operand& operand, unsigned index) {
        return operand.count == 1 ? operand.value : components[operand.value + index].value;
    }
    bool dies_at(const Operand& operand, unsigned index) const {
        return operand.count == 1 ? operand.has(Operand::Dies) : components[operand.value + index].dies;
    }

    // Calls visit(value) for each value of the operands, undefined ones excepted.
    template <typename Visit>
    void for_each_value(std::span<const Operand> list, Visit visit) const {
        for (const Operand& operand : list)
            for (unsigned i = 0; i < operand.count; ++i)
                if (const ValueId value = value_at(operand, i); value != kUndefined)
                    visit(value);
    }

    // The index of the operand in `list` that has the same first value as `source`, or kNone.
    uint32_t find_def(std::span<const Operand> list, const Operand& source) const;
    Operand operand(ValueId value) const { return {value, 0, kNoRegister, 1, values[value].type}; }
    ValueId add_value(ClassId type, uint32_t name = kNone);
    // Adds an instruction that is in no block yet. The lists must not point into `operands`.
    InstrId add_instr(uint16_t opcode, std::span<const Operand> defs, std::span<const Operand> srcs);
};

} // namespace tepui::mir
