// Takes the program out of SSA form after the walk, and inserts all the moves. A join starts with its values in certain
// registers, and each predecessor ends with them wherever it left them. A parallel copy at the end of the predecessor
// mends the difference, and passes the phis' sources too. No edge is critical, so the copy runs on that edge alone. The
// cost is the live values of each edge.
#include "compiler/mir/allocation/assign.h"
#include "compiler/mir/spilling/spill.h"
#include "util/bits.h"

namespace tepui::mir {

// Where one predecessor leaves each of a block's live-in values.
Register* Assigner::arrivals(BlockId block, uint32_t pred_index) {
    return arrivals_.data() + first_arrival_[block] + pred_index * program_.blocks[block].live_in.size();
}

// Orders the parallel copy in moves_, and queues it for insertion. The registers that are not `busy` hold nothing, and
// may break a cycle.
void Assigner::add_moves(BlockId block, uint32_t position, const RegisterSet& busy, BankId bank) {
    RegisterFile& file = files_[bank];
    const auto find_spare = [&](ClassId type) {
        const uint32_t size = target_.size_of(type);
        for (Register reg(align_up(file.begin, size)); !file.bank->cheap_swap && reg + size <= limit_of(type);
             reg += size) {
            if (!busy[reg] && !busy[reg + size - 1]) {
                file.top = std::max<uint32_t>(file.top, reg + size);
                return reg;
            }
        }
        return no_register;
    };
    sequence_.clear();
    sequencer_.run(moves_, std::ref(find_spare), sequence_);
    for (const Move& move : sequence_)
        code_.push_back({block, position, move});
}

// Makes the moves for a Copy of the input, once its defs have their registers. A def that got its source's register
// needs none.
void Assigner::lower_copy(const Instr& instr) {
    for (BankId bank = 0; bank < BankId(target_.banks.size()); ++bank) {
        moves_.clear();
        RegisterSet busy;
        for (unsigned i = 0; i < instr.def_count; ++i) {
            const Operand& def = program_.defs(instr)[i];
            const Operand& src = program_.srcs(instr)[i];
            if (target_.classes[def.type].bank != bank || src.is_undefined() || def.has(Operand::Dies))
                continue;
            moves_.push_back({def.reg, src.reg, def.type});
            if (files_[bank].owner[src.reg] == src.value)
                moves_.push_back({src.reg, src.reg, def.type});
            busy[src.reg] = busy[src.reg + size_of(src.value) - 1] = true;
        }
        for (uint32_t reg = 0; instr.def_count > 1 && reg + 1 < files_[bank].owner.size(); ++reg)
            busy[reg] = busy[reg] || files_[bank].owner[reg] != no_value;
        if (!moves_.empty())
            add_moves(block_, position_, busy, bank);
    }
}

// Makes the parallel copy for one bank on the edge from predecessor `index`.
void Assigner::resolve_edge(BlockId id, BankId bank, uint32_t index) {
    const Block& block = program_.blocks[id];
    const Edges edges = target_.banks[bank].edges;
    moves_.clear();
    const std::span<const ValueId> live = program_.live_in(block);
    const Register* from = arrivals(id, index);
    for (uint32_t i = 0; i < live.size(); ++i)
        if (program_.class_of(live[i]).bank == bank)
            moves_.push_back({entry_[block.live_in.begin + i], from[i], program_.values[live[i]].type});
    add_phi_moves(block, bank, index);
    if (std::all_of(moves_.begin(), moves_.end(), [](const Move& move) { return move.to == move.from; }))
        return;
    RegisterSet busy;
    for (const Move& move : moves_)
        for (uint32_t unit = 0; unit < target_.size_of(move.type); ++unit)
            busy[move.to + unit] = busy[move.from + unit] = true;
    const BlockId pred = program_.preds_of(block, edges)[index];
    add_moves(pred, body_end(program_, program_.blocks[pred]), busy, bank);
}

void Assigner::add_phi_moves(const Block& block, BankId bank, uint32_t index) {
    for (const InstrId id : phis_of(program_, block)) {
        const Instr& phi = program_.instrs[id];
        const Operand& def = program_.defs(phi)[0];
        if (target_.classes[def.type].bank == bank && !program_.srcs(phi)[index].is_undefined())
            moves_.push_back({def.reg, program_.srcs(phi)[index].reg, def.type});
    }
}

// Slots are moved through the registers of the Reserve instruction that the spiller left on the edge.
void Assigner::resolve_slots(BlockId id, BankId bank, uint32_t index) {
    moves_.clear();
    add_phi_moves(program_.blocks[id], bank, index);
    const auto find_spare = [&](ClassId type) {
        spare_slots_.resize(target_.classes.size(), no_register);
        if (spare_slots_[type] == no_register) {
            spare_slots_[type] = Register(align_up(result_.used[bank], target_.size_of(type)));
            result_.used[bank] = spare_slots_[type] + target_.size_of(type);
        }
        return spare_slots_[type];
    };
    sequence_.clear();
    sequencer_.run(moves_, std::ref(find_spare), sequence_);
    const BlockId pred = program_.preds_of(program_.blocks[id], target_.banks[bank].edges)[index];
    for (const Move& move : sequence_) {
        uint32_t position = program_.blocks[pred].instrs.end - 1;
        while (program_.instr_at(position).opcode != pseudo::Reserve ||
               reserved_for(program_.instr_at(position), move.type) == nullptr)
            --position;
        code_.push_back({pred, position, move, program_.order[position]});
    }
}

const Operand* Assigner::reserved_for(const Instr& reserve, ClassId slot_type) const {
    for (const Operand& def : program_.defs(reserve))
        if (target_.classes[def.type].spill_class == slot_type)
            return &def;
    return nullptr;
}

// A move between registers is a Copy or a Swap, and one between slots is a Reload and a Spill.
void Assigner::add_code(Edits& edits, const Code& code) {
    const uint32_t location = location_near(program_, program_.blocks[code.block], code.position);
    const auto add = [&](uint16_t opcode, std::span<const Operand> defs, std::span<const Operand> srcs) -> Instr& {
        const InstrId id = add_inserted(program_, opcode, defs, srcs, location);
        edits.insert(code.block, code.position, id);
        return program_.instrs[id];
    };
    const Operand pair[] = {Operand::physical(code.move.type, code.move.to),
                            Operand::physical(code.move.type, code.move.from)};
    if (code.reserve == no_instr) {
        ++result_.moves;
        Instr& move = code.move.swap ? add(pseudo::Swap, pair, pair) : add(pseudo::Copy, {pair, 1}, {pair + 1, 1});
        if (code.position < program_.blocks[code.block].instrs.end)
            move.flags |= program_.instr_at(code.position).flags & Instr::NoSpillBefore;
        return;
    }
    const Operand through = *reserved_for(program_.instrs[code.reserve], code.move.type);
    add(pseudo::Reload, {&through, 1}, {pair + 1, 1});
    add(pseudo::Spill, {pair, 1}, {&through, 1});
    ++result_.fills;
    ++result_.spills;
}

void Assigner::emit() {
    for (const BlockId id : program_.block_ids()) {
        const Block& block = program_.blocks[id];
        for (BankId bank = 0; bank < BankId(target_.banks.size()); ++bank) {
            const uint32_t preds = block.preds[unsigned(target_.banks[bank].edges)].size();
            for (uint32_t index = 0; preds > 1 && index < preds; ++index) {
                if (!target_.banks[bank].memory)
                    resolve_edge(id, bank, index);
                else if (result_.used[bank] != 0)
                    resolve_slots(id, bank, index);
            }
        }
    }
    Edits edits;
    for (const Code& code : code_)
        add_code(edits, code);
    for (uint32_t position = 0; position < program_.order.size(); ++position)
        if (program_.instr_at(position).opcode == pseudo::Reserve)
            edits.remove(position);
    edits.apply(program_);
    for (BankId bank = 0; bank < BankId(target_.banks.size()); ++bank)
        if (!target_.banks[bank].memory)
            result_.used[bank] = files_[bank].top - files_[bank].begin;
}

} // namespace tepui::mir
