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

void DeathMarker::mark(BlockId block) {
    const std::span<const InstrId> ids = program_.instrs_of(program_.blocks[block]);
    if (ids.empty())
        return;
    // A write of a mark could change any other memory, as far as the compiler knows, so these are loaded once.
    BlockId* const live = live_in_block_.data();
    const Instr* const instrs = program_.instrs.data();
    Operand* const all_operands = program_.operands.data();
    const auto is_unused = [=](ValueId value) { return std::exchange(live[value], no_block) != block; };
    const auto is_last = [=](ValueId value) { return std::exchange(live[value], block) != block; };
    const auto set = [](Operand& operand, bool dies) {
        operand.flags = uint8_t((operand.flags & ~Operand::Dies) | (dies ? Operand::Dies : 0));
    };
    for_each_live_out(program_, block, [=](ValueId value) { live[value] = block; });
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
        const Instr& instr = instrs[*id];
        const std::span<Operand> defs(all_operands + instr.first_operand, instr.def_count);
        const std::span<Operand> srcs(defs.data() + defs.size(), instr.opcode == pseudo::Phi ? 0 : instr.src_count);
        if (!has_constraints({defs.data(), defs.size() + srcs.size()})) {
            for (Operand& def : defs)
                set(def, def.is_register() && is_unused(def.value));
            for (Operand& src : srcs)
                set(src, src.is_register() && src.value != no_value && is_last(src.value));
            continue;
        }
        for (Operand& def : defs)
            for (unsigned i = 0; i < def.count; ++i)
                set_dies(program_, def, i, is_unused(program_.value_at(def, i)));
        if (!srcs.empty())
            mark_sources(program_, instr, is_last);
    }
}

void mark_deaths(Program& program) {
    DeathMarker marker(program);
    for (const BlockId id : program.block_ids())
        marker.mark(id);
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
