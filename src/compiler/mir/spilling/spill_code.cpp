// Tidies the spiller's output: drops what turned out unused, forms batches, and gives short ranges names of their own.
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

bool spills_to_memory(const Target& target, ClassId type) {
    return target.classes[type].spill_class != no_class && target.bank_of(target.classes[type].spill_class).memory;
}

SpillOverhead spill_overhead(const Target& target, BankId bank) {
    const Bank& description = target.banks[bank];
    SpillOverhead overhead;
    if (description.spill_temporary != no_class)
        overhead.everywhere = target.classes[description.spill_temporary].size;
    for (size_t i = 0; i < target.clobbers.size(); ++i) {
        const Clobber& clobber = target.clobbers[i];
        if ((description.spill_clobbers >> i & 1) != 0 && clobber.bank == bank &&
            clobber.first - description.first < description.size)
            overhead.everywhere += clobber.count;
    }
    for (ClassId type = 0; type < ClassId(target.classes.size()); ++type)
        if (target.classes[type].bank == bank && spills_to_memory(target, type))
            overhead.on_edges += target.classes[type].size;
    return overhead;
}

InstrId add_spill_code(Program& program, BankId bank, uint16_t opcode, std::vector<Operand>& defs,
                       std::span<const Operand> srcs, uint32_t location) {
    const Bank& description = program.target->banks[bank];
    if (description.spill_temporary != no_class)
        defs.push_back(program.operand(program.add_value(description.spill_temporary))
                           .early_clobber()
                           .with_flag(Operand::Ordinary));
    const InstrId id = add_inserted(program, opcode, defs, srcs, location);
    program.instrs[id].clobbers = description.spill_clobbers;
    return id;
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
            const Instr& instr = program.instrs[program.order[position]];
            const bool in_region = instr.has(Instr::NoSpillBefore) ||
                                   (position + 1 < program.order.size() &&
                                    program.instrs[program.order[position + 1]].has(Instr::NoSpillBefore));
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

void batch_spill_code(Program& program, BankId bank, InstrId first_inserted, Allocation& result) {
    const uint32_t batch = program.target->banks[bank].spill_batch;
    Edits edits;
    std::vector<Operand> defs;
    std::vector<Operand> srcs;
    for (BlockId block = 0; block < program.blocks.size(); ++block) {
        const Range instrs = program.blocks[block].instrs;
        for (uint32_t position = instrs.begin; position < instrs.end;) {
            const Instr first = program.instrs[program.order[position]];
            if (spilled_bank(program, first) != bank) {
                result.rematerialized += program.order[position] >= first_inserted && !first.is_pseudo() ? 1 : 0;
                ++position;
                continue;
            }
            defs.clear();
            srcs.clear();
            for (; position < instrs.end && srcs.size() < batch; ++position) {
                const Instr& next = program.instrs[program.order[position]];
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
            edits.insert(block, position, add_spill_code(program, bank, first.opcode, defs, srcs, first.location));
        }
    }
    edits.apply(program);
}

// A def whose value dies in the same block need not share a name, and so a register, with the value's other defs.
void rename_local_ranges(Program& program, BankId bank) {
    const size_t count = program.values.size();
    std::vector<uint8_t> repeated(count);
    for (const InstrId id : program.order)
        if (program.instrs[id].has(Instr::Inserted) && program.instrs[id].opcode != pseudo::Reserve)
            program.for_each_value(program.defs(program.instrs[id]), [&](ValueId value) {
                repeated[value] = program.class_of(value).bank == bank ? 1 : 0;
            });
    std::vector<uint32_t> last_def(count, none); // the position of the def that reaches the block's end
    std::vector<BlockId> live_out_of(count, none);
    std::vector<ValueId> renamed(count, none);
    std::vector<ValueId> touched;
    for (BlockId block = 0; block < program.blocks.size(); ++block) {
        const Range instrs = program.blocks[block].instrs;
        if (instrs.size() == 0)
            continue;
        for_each_live_out(program, block, [&](ValueId value) { live_out_of[value] = block; });
        for (uint32_t position = instrs.begin; position < instrs.end; ++position)
            program.for_each_value(program.defs(program.instrs[program.order[position]]),
                                   [&](ValueId value) { last_def[value] = position; });
        for (uint32_t position = instrs.begin; position < instrs.end; ++position) {
            const Instr& instr = program.instrs[program.order[position]];
            for (Operand& src : program.srcs(instr).first(instr.opcode == pseudo::Phi ? 0 : instr.src_count))
                for (unsigned i = 0; i < src.count; ++i)
                    if (ValueId& value = program.value_at(src, i); value != no_value && renamed[value] != none)
                        value = renamed[value];
            for (Operand& def : program.defs(instr)) {
                for (unsigned i = 0; i < def.count; ++i) {
                    ValueId& value = program.value_at(def, i);
                    renamed[value] = none;
                    if (repeated[value] == 0 || (live_out_of[value] == block && last_def[value] == position))
                        continue;
                    touched.push_back(value);
                    program.values.push_back(ValueInfo(program.values[value]));
                    value = renamed[value] = ValueId(program.values.size() - 1);
                }
            }
        }
        for (const ValueId value : touched)
            renamed[value] = none;
        touched.clear();
    }
}

} // namespace tepui::mir
