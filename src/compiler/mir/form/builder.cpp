// Appends instructions and blocks to a program, and at the end derives its predecessor lists and its loop nest.
#include "compiler/mir/form/builder.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::mir {
namespace {

// Counts the predecessors of each block, gives it that much of Program::predecessors, and fills that in ascending
// order.
void list_predecessors(Program& program) {
    for (const Block& block : program.blocks)
        for (unsigned edges = 0; edges < 2; ++edges)
            for (const BlockId succ : block.succs[edges])
                if (succ != no_block)
                    ++program.blocks[succ].preds[edges].end;
    uint32_t total = 0;
    for (Block& block : program.blocks) {
        for (Range& preds : block.preds) {
            const uint32_t count = preds.end;
            preds = {total, total};
            total += count;
        }
    }
    program.predecessors.resize(total);
    for (const BlockId id : program.block_ids())
        for (unsigned edges = 0; edges < 2; ++edges)
            for (const BlockId succ : program.blocks[id].succs[edges])
                if (succ != no_block)
                    program.predecessors[program.blocks[succ].preds[edges].end++] = id;
}

// A loop runs from the target of a backward edge to the last block that has one to it.
void find_loops(Program& program) {
    BlockId loop = no_block;
    for (const BlockId id : program.block_ids()) {
        while (loop != no_block && program.blocks[loop].loop_end < id)
            loop = program.blocks[loop].outer_loop;
        Block& block = program.blocks[id];
        block.loop_depth = loop == no_block ? 0 : program.blocks[loop].loop_depth;
        BlockId last{0};
        for (const Edges edges : {Edges::Logical, Edges::Linear})
            for (const BlockId pred : program.preds_of(block, edges))
                last = std::max(last, pred);
        if (id != 0 && last >= id) {
            block.loop_end = last;
            block.outer_loop = loop;
            ++block.loop_depth;
            loop = id;
        }
        block.loop = loop;
    }
}

} // namespace

Builder::Builder(Program& program) : program_(program) {
    constexpr size_t typical_instrs = 256;
    program.instrs.reserve(typical_instrs);
    program.order.reserve(typical_instrs);
    program.values.reserve(typical_instrs);
    program.operands.reserve(3 * typical_instrs);
    program.components.reserve(typical_instrs / 2);
    program.blocks.reserve(typical_instrs / 16);
    begin_block();
    emit(pseudo::Entry, Operands(), Operands()).flags = Instr::SideEffects;
}

Operand Builder::value(ClassId type, unsigned count) {
    TEPUI_CHECK(count >= 1 && count <= UINT8_MAX);
    if (count == 1)
        return program_.operand(program_.add_value(type));
    const Operand tuple{ValueId(program_.components.size()), 0, no_register, uint8_t(count), type};
    for (unsigned i = 0; i < count; ++i)
        program_.components.push_back({program_.add_value(type)});
    return tuple;
}

Operand Builder::input(ClassId type, unsigned count, Register reg) {
    const Operand result = value(type, count);
    inputs_.push_back(reg == no_register ? result : result.fixed(reg));
    return result;
}

Operand Builder::split(const Operand& tuple, unsigned first, unsigned count) const {
    TEPUI_CHECK(count >= 1 && first + count <= tuple.count);
    const ValueId value = count == 1 ? program().value_at(tuple, first) : tuple.value + first;
    return {value, 0, no_register, uint8_t(count), tuple.type};
}

Operand Builder::collect(Operands parts) {
    TEPUI_CHECK(!parts.empty());
    if (parts.size() == 1)
        return split(parts[0], 0, parts[0].count);
    const auto first = ValueId(program_.components.size());
    for (const Operand& part : parts) {
        TEPUI_CHECK(part.is_register() && part.type == parts[0].type);
        for (unsigned i = 0; i < part.count; ++i)
            program_.components.push_back({program_.value_at(part, i)});
    }
    const size_t count = program_.components.size() - first;
    TEPUI_CHECK(count <= UINT8_MAX);
    return {first, 0, no_register, uint8_t(count), parts[0].type};
}

void Builder::set_name(const Operand& operand, uint32_t name) {
    program_.for_each_value({&operand, 1}, [&](ValueId value) {
        if (program_.values[value].name == none)
            program_.values[value].name = name;
    });
}

Operand Builder::variable(ClassId type, unsigned count) {
    const Operand result = value(type, count);
    for (unsigned i = 0; i < count; ++i) {
        program_.values[program_.value_at(result, i)].variable = true;
        // This def ends the variable's live range here, so that it gets no phi at the header of an enclosing loop.
        assign(split(result, i), Operand::undefined(type));
    }
    return result;
}

void Builder::assign(const Operand& variable, const Operand& source) {
    TEPUI_CHECK(variable.count == source.count && variable.type == source.type && group_first_ == no_instr);
    const Operand operands[] = {split(variable, 0, variable.count), split(source, 0, source.count)};
    const InstrId id = program_.add_instr(pseudo::Assign, {operands, 1}, {operands + 1, 1});
    program_.instrs[id].location = location_;
    append(id);
}

Operand Builder::read(const Operand& variable) {
    const Operand result = value(variable.type, variable.count);
    assign(result, variable);
    return result;
}

Instr& Builder::emit(uint16_t opcode, Operands defs, Operands srcs, uint64_t payload) {
    const InstrId id = program_.add_instr(opcode, defs, srcs);
    Instr& instr = program_.instrs[id];
    instr.payload = payload;
    instr.location = location_;
    if (group_first_ != no_instr)
        return instr;
    if (region_ == Region::Inside)
        instr.flags = Instr::NoSpillBefore;
    else if (region_ == Region::First)
        region_ = Region::Inside;
    append(id);
    return instr;
}

void Builder::append(InstrId id) {
    program_.order.push_back(id);
    ++program_.blocks.back().instrs.end;
}

Operand Builder::copy(const Operand& source) {
    const Operand result = value(source.type, source.count);
    PoolVector<Operand> operands;
    for (const Operand& side : {result, source})
        for (unsigned i = 0; i < source.count; ++i)
            operands.push_back(split(side, i));
    emit(pseudo::Copy, Operands(operands).first(source.count), Operands(operands).last(source.count));
    return result;
}

void Builder::begin_group() {
    TEPUI_CHECK(group_first_ == no_instr);
    group_first_ = InstrId(program_.instrs.size());
}

// To the other passes a group is one instruction. Its operands are its members' defs, and then the register sources
// that no member defines, both in order. allocate() relies on that order to hand the registers back.
void Builder::end_group() {
    const InstrId first = group_first_;
    const auto end = InstrId(program_.instrs.size());
    TEPUI_CHECK(first < end);
    group_first_ = no_instr;
    PoolVector<Operand> defs;
    PoolVector<Operand> srcs;
    uint8_t flags = 0;
    for (InstrId id = first; id < end; ++id) {
        const Instr& member = program_.instrs[id];
        const size_t first_def = defs.size();
        // An earlier member writes its defs while later ones have still to read their sources.
        for (const Operand& def : program_.defs(member))
            defs.push_back(id + 1 < end && def.is_register() && !def.has(Operand::Tied) ? def.early_clobber() : def);
        for (unsigned i = 0; i < member.src_count; ++i) {
            const Operand& src = program_.srcs(member)[i];
            const bool outside = src.is_register() && program_.find_def(Operands(defs).first(first_def), src) == none;
            // A tie counts the member's sources, and must now count the group's.
            for (unsigned d = 0; d < member.def_count; ++d) {
                const Operand& def = program_.defs(member)[d];
                if (!def.has(Operand::Tied | Operand::Prefers) || def.tie != i)
                    continue;
                TEPUI_CHECK(outside || !def.has(Operand::Tied));
                defs[first_def + d].tie = uint8_t(srcs.size());
                if (!outside)
                    defs[first_def + d].flags &= ~Operand::Prefers;
            }
            if (outside)
                srcs.push_back(src);
        }
        flags |= member.flags & (Instr::SideEffects | Instr::Terminator);
        if (member.def_count == 0 && id + 1 == end)
            flags |= Instr::SideEffects;
    }
    emit(pseudo::Group, defs, srcs, first | uint64_t{end - first} << 32).flags |= flags;
}

void Builder::begin_no_spill() {
    region_ = Region::First;
}

void Builder::end_no_spill() {
    region_ = Region::Outside;
}

BlockId Builder::begin_block(bool logical) {
    TEPUI_CHECK(group_first_ == no_instr && region_ == Region::Outside);
    Block& block = program_.blocks.emplace_back();
    block.instrs = {uint32_t(program_.order.size()), uint32_t(program_.order.size())};
    block.logical = logical;
    block.location = location_;
    return this->block();
}

void Builder::add_edge(BlockId from, BlockId to, Edges edges, bool taken) {
    BlockId& successor = program_.blocks[from].succs[unsigned(edges)][taken ? 1 : 0];
    TEPUI_CHECK(successor == no_block);
    successor = to;
}

bool Builder::ends_in_terminator() const {
    return program_.blocks.back().instrs.size() != 0 && program_.instrs[program_.order.back()].has(Instr::Terminator);
}

void Builder::finish() {
    // The inputs are known only now. A temporary instruction stores them as operands, and Entry takes those over.
    program_.add_instr(pseudo::Entry, inputs_, {});
    program_.instrs[0].first_operand = program_.instrs.back().first_operand;
    program_.instrs[0].def_count = program_.instrs.back().def_count;
    program_.instrs.pop_back();
    list_predecessors(program_);
    find_loops(program_);
}

} // namespace tepui::mir
