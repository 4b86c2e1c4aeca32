// Where values die, and what each instruction does to pressure.
#include "compiler/mir/analysis/liveness.h"

namespace tepui::mir {
namespace {

uint32_t overlap(uint32_t first, uint32_t count, uint32_t other_first, uint32_t other_count) {
    const uint32_t begin = std::max(first, other_first);
    const uint32_t end = std::min(first + count, other_first + other_count);
    return end > begin ? end - begin : 0;
}

void add_clobbers(const Target& target, uint8_t clobbers, Footprint& result) {
    for (size_t i = 0; i < target.clobbers.size(); ++i) {
        if ((clobbers >> i & 1) == 0)
            continue;
        const Clobber& clobber = target.clobbers[i];
        const Bank& bank = target.banks[clobber.bank];
        result.touched |= 1U << clobber.bank;
        result.banks[clobber.bank].clobbered += overlap(clobber.first, clobber.count, bank.first, bank.size);
        result.banks[clobber.bank].lent_clobbered +=
            overlap(clobber.first, clobber.count, bank.extra_first, bank.lendable);
    }
}

uint32_t count_dying(const Program& program, const Operand& operand) {
    if (operand.count == 1)
        return operand.has(Operand::Dies) ? 1 : 0;
    uint32_t count = 0;
    for (unsigned i = 0; i < operand.count; ++i)
        count += program.components[operand.value + i].dies ? 1 : 0;
    return count;
}

void note_fixed(const Target& target, const Operand& operand, Effect& effect) {
    const Bank& bank = target.bank_of(operand.type);
    if (operand.reg - bank.first < bank.size)
        effect.fixed_end = std::max<uint16_t>(effect.fixed_end, operand.reg - bank.first +
                                                                    operand.count * target.classes[operand.type].size);
}

} // namespace

void mark_deaths(Program& program) {
    std::vector<BlockId> live_in_block(program.values.size(), none);
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        const Range instrs = program.blocks[id].instrs;
        if (instrs.size() == 0)
            continue;
        for_each_live_out(program, id, [&](ValueId value) { live_in_block[value] = id; });
        for (uint32_t position = instrs.end; position-- > instrs.begin;) {
            const Instr& instr = program.instrs[program.order[position]];
            for (Operand& def : program.defs(instr))
                for (unsigned i = 0; i < def.count; ++i)
                    set_dies(program, def, i, std::exchange(live_in_block[program.value_at(def, i)], none) != id);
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
            effect.early += (def.count - count_dying(program, program.srcs(instr)[def.tie])) * type.size;
        } else if (def.has(Operand::EarlyClobber)) {
            effect.early += def.count * type.size;
        } else if (def.count > 1) {
            tuple_defs |= 1U << type.bank;
        }
        if (def.has(Operand::Fixed))
            note_fixed(target, def, effect);
    }
    const std::span<const Operand> srcs = program.srcs(instr).first(instr.opcode == pseudo::Phi ? 0 : instr.src_count);
    for (size_t i = 0; i < srcs.size(); ++i) {
        const Operand& src = srcs[i];
        if (!src.is_register())
            continue;
        const RegisterClass& type = target.classes[src.type];
        Effect& effect = result.banks[type.bank];
        result.touched |= 1U << type.bank;
        const uint32_t dying = count_dying(program, src);
        effect.dying += dying * type.size;
        // The gaps between a tuple's survivors are of no use to a tuple def.
        const bool scattered = dying != src.count && (tuple_defs >> type.bank & 1) != 0;
        if (is_tied(tied, i) || !(scattered || src.has(Operand::LateKill)))
            effect.reusable += dying * type.size;
        if (src.has(Operand::Fixed))
            note_fixed(target, src, effect);
    }
    if (instr.clobbers != 0)
        add_clobbers(target, instr.clobbers, result);
    return result;
}

Counts live_in_counts(const Program& program, const Block& block) {
    Counts counts{};
    for (const ValueId value : program.live_in(block))
        counts[program.class_of(value).bank] += program.class_of(value).size;
    return counts;
}

} // namespace tepui::mir
