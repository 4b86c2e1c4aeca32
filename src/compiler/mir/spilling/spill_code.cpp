// Tidies the spiller's output in three linear passes: drops spill code that turned out to be unused, gathers
// neighbouring stores and reloads into batches, and gives short live ranges values of their own.
#include "compiler/mir/spilling/spill.h"

namespace tepui::mir {
namespace {

// The bank whose spill code this is, or no_bank.
BankId spilled_bank(const Program& program, const Instr& instr) {
    if (instr.opcode == pseudo::Spill)
        return program.target->classes[program.srcs(instr)[0].type].bank;
    return instr.opcode == pseudo::Reload ? program.target->classes[program.defs(instr)[0].type].bank : no_bank;
}

} // namespace

uint32_t slot_move_units(const Target& target, BankId bank) {
    uint32_t units = 0;
    for (const RegisterClass& type : target.classes)
        if (type.bank == bank && type.spill_class != no_class)
            units += type.size;
    return units;
}

// A reload is unused if the value is evicted again before its use, and a def if every use recomputes it. Removing
// reloads can leave a store unused, so this takes a few rounds; what is left after them is only wasteful.
void remove_unused_spill_code(Program& program, BankId bank) {
    constexpr unsigned rounds = 2;
    for (unsigned round = 0;; ++round) {
        update_liveness(program);
        if (round == rounds)
            return;
        Edits edits;
        for (uint32_t position = 0; position < program.order.size(); ++position) {
            const Instr& instr = program.instr_at(position);
            const bool in_region =
                instr.has(Instr::NoSpillBefore) ||
                (position + 1 < program.order.size() && program.instr_at(position + 1).has(Instr::NoSpillBefore));
            const bool repeatable = instr.has(Instr::Rematerializable) && !instr.has(Instr::SideEffects) &&
                                    !in_region && program.class_of(program.defs(instr)[0].value).bank == bank;
            if ((repeatable || spilled_bank(program, instr) == bank) && program.defs(instr)[0].has(Operand::Dies))
                edits.remove(position);
        }
        if (edits.empty())
            return;
        edits.apply(program);
    }
}

// Merges runs of Spills or Reloads into instructions of up to Bank::spill_batch values, and counts them for the
// statistics.
void batch_spill_code(Program& program, BankId bank, Allocation& result) {
    const uint32_t batch = program.target->banks[bank].spill_batch;
    Edits edits;
    PoolVector<Operand> defs;
    PoolVector<Operand> srcs;
    for (const BlockId block : program.block_ids()) {
        const Range instrs = program.blocks[block].instrs;
        for (uint32_t position = instrs.begin; position < instrs.end;) {
            const Instr first = program.instr_at(position);
            if (spilled_bank(program, first) != bank) {
                ++position;
                continue;
            }
            defs.clear();
            srcs.clear();
            for (; position < instrs.end && srcs.size() < batch; ++position) {
                const Instr& next = program.instr_at(position);
                if (next.opcode != first.opcode || spilled_bank(program, next) != bank)
                    break;
                defs.push_back(program.defs(next)[0]);
                srcs.push_back(program.srcs(next)[0]);
                if (first.opcode == pseudo::Spill)
                    result.spilled.push_back(srcs.back().value);
                else
                    result.reloaded.push_back(defs.back().value);
                edits.remove(position);
            }
            (first.opcode == pseudo::Spill ? result.spills : result.fills) += uint32_t(srcs.size());
            edits.insert(block, position, add_inserted(program, first.opcode, defs, srcs, first.location));
        }
    }
    edits.apply(program);
}

// Each reload defines the spilled value again, and all the defs of a value are planned for one register. A def whose
// value dies in the same block needs no phi to be renamed, and is then free to take any register.
void rename_local_ranges(Program& program, BankId bank) {
    const size_t count = program.values.size();
    PoolVector<uint8_t> repeated(count);
    for (const InstrId id : program.order)
        if (program.instrs[id].has(Instr::Inserted) && program.instrs[id].opcode != pseudo::Reserve)
            program.for_each_value(program.defs(program.instrs[id]), [&](ValueId value) {
                repeated[value] = program.class_of(value).bank == bank ? 1 : 0;
            });
    PoolVector<uint32_t> last_def(count, none); // the position of the def that reaches the block's end
    PoolVector<BlockId> live_out_of(count, no_block);
    PoolVector<ValueId> renamed(count, no_value);
    PoolVector<ValueId> touched;
    for (const BlockId block : program.block_ids()) {
        const Range instrs = program.blocks[block].instrs;
        if (instrs.size() == 0)
            continue;
        for_each_live_out(program, block, [&](ValueId value) { live_out_of[value] = block; });
        for (uint32_t position = instrs.begin; position < instrs.end; ++position)
            program.for_each_value(program.defs(program.instr_at(position)),
                                   [&](ValueId value) { last_def[value] = position; });
        for (uint32_t position = instrs.begin; position < instrs.end; ++position) {
            const Instr& instr = program.instr_at(position);
            for (Operand& src : program.local_srcs(instr))
                for (unsigned i = 0; i < src.count; ++i)
                    if (ValueId& value = program.value_at(src, i); value != no_value && renamed[value] != no_value)
                        value = renamed[value];
            for (Operand& def : program.defs(instr)) {
                for (unsigned i = 0; i < def.count; ++i) {
                    ValueId& value = program.value_at(def, i);
                    renamed[value] = no_value;
                    if (repeated[value] == 0 || (live_out_of[value] == block && last_def[value] == position))
                        continue;
                    touched.push_back(value);
                    program.values.push_back(ValueInfo(program.values[value]));
                    value = renamed[value] = ValueId(program.values.size() - 1);
                }
            }
        }
        for (const ValueId value : touched)
            renamed[value] = no_value;
        touched.clear();
    }
}

} // namespace tepui::mir
