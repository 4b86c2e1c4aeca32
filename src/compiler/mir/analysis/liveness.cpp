// Marks where values die, and derives from those marks what each instruction does to pressure. It needs Block::live_in,
// and takes one backward walk over each block.
#include "compiler/mir/analysis/liveness.h"

namespace tepui::mir {
namespace {

uint32_t count_dying(const Program& program, const Operand& operand) {
    if (operand.count == 1)
        return operand.has(Operand::Dies) ? 1 : 0;
    uint32_t count = 0;
    for (unsigned i = 0; i < operand.count; ++i)
        count += program.components[operand.first_component() + i].dies ? 1 : 0;
    return count;
}

void note_fixed(const Program& program, const Operand& operand, Effect& effect) {
    const uint32_t end = operand.reg + program.units_of(operand) - program.target->bank_of(operand.type).first;
    effect.fixed_end = std::max<uint16_t>(effect.fixed_end, end);
}

} // namespace

void mark_deaths(Program& program) {
    // A value is live at the present point if its entry names the present block, so nothing is cleared between blocks.
    std::vector<BlockId> live_in_block(program.values.size(), no_block);
    for (const BlockId id : program.block_ids()) {
        const Range instrs = program.blocks[id].instrs;
        if (instrs.size() == 0)
            continue;
        for_each_live_out(program, id, [&](ValueId value) { live_in_block[value] = id; });
        for (uint32_t position = instrs.end; position-- > instrs.begin;) {
            const Instr& instr = program.instr_at(position);
            for (Operand& def : program.defs(instr))
                for (unsigned i = 0; i < def.count; ++i)
                    set_dies(program, def, i, std::exchange(live_in_block[program.value_at(def, i)], no_block) != id);
            if (instr.opcode != pseudo::Phi)
                mark_sources(program, instr,
                             [&](ValueId value) { return std::exchange(live_in_block[value], id) != id; });
        }
    }
}

void update_liveness(Program& program) {
    if (program.blocks.size() > 1)
        compute_live_in(program);
    mark_deaths(program);
}

Footprint footprint(const Program& program, const Instr& instr) {
    const Target& target = *program.target;
    Footprint result;
    uint32_t tuple_defs = 0;
    uint64_t tied = 0;
    for (const Operand& def : program.defs(instr)) {
        if (!def.is_register())
            continue;
        const RegisterClass& type = target.classes[def.type];
        Effect& effect = result.banks[type.bank];
        result.touched |= 1U << type.bank;
        effect.defs += def.count * type.size;
        effect.dead += count_dying(program, def) * type.size;
        if (def.has(Operand::Tied)) {
            tied |= uint64_t{1} << def.tie;
            // The parts of a tied source that live on are copied first, and the def overwrites the copy.
            effect.early += (def.count - count_dying(program, program.srcs(instr)[def.tie])) * type.size;
        } else if (def.has(Operand::EarlyClobber)) {
            effect.early += def.count * type.size;
        } else if (def.count > 1) {
            tuple_defs |= 1U << type.bank;
        }
        if (def.has(Operand::Fixed))
            note_fixed(program, def, effect);
    }
    const std::span<const Operand> srcs = program.local_srcs(instr);
    for (size_t i = 0; i < srcs.size(); ++i) {
        const Operand& src = srcs[i];
        if (!src.is_register())
            continue;
        const RegisterClass& type = target.classes[src.type];
        Effect& effect = result.banks[type.bank];
        result.touched |= 1U << type.bank;
        const uint32_t dying = count_dying(program, src);
        effect.dying += dying * type.size;
        // If only some of a tuple's values die, the gaps that they leave are of no use to a def that is a tuple.
        const bool scattered = dying != src.count && (tuple_defs >> type.bank & 1) != 0;
        if (is_tied(tied, i) || !(scattered || src.has(Operand::LateKill)))
            effect.reusable += dying * type.size;
        if (src.has(Operand::Fixed))
            note_fixed(program, src, effect);
    }
    return result;
}

Counts live_in_counts(const Program& program, const Block& block) {
    Counts counts{};
    for (const ValueId value : program.live_in(block))
        counts[program.class_of(value).bank] += program.class_of(value).size;
    return counts;
}

} // namespace tepui::mir
