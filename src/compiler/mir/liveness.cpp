// Live-in sets come from walking back from each use to the defs, one value at a time ("path exploration", Brandner
// et al., Computing Liveness Sets for SSA-Form Programs). The cost is the size of the sets; nothing iterates.
#include "compiler/mir/liveness.h"

namespace tepui::mir {
namespace {

// Lists, for each value, the blocks that read it before they define it.
Buckets exposed_uses(const Program& program, bool variables_only, std::vector<BlockId>& last_def, Buckets& more_defs) {
    Buckets uses;
    std::vector<BlockId> last_use(program.values.size(), kNone);
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        const Block& block = program.blocks[id];
        const auto use = [&](ValueId value) {
            if (last_def[value] == id || last_use[value] == id || (variables_only && !program.values[value].variable))
                return;
            last_use[value] = id;
            uses.add(value, id);
        };
        for (const InstrId instr_id : program.instrs_of(block)) {
            const Instr& instr = program.instrs[instr_id];
            if (instr.opcode != kPhi)
                program.for_each_value(program.srcs(instr), use);
            program.for_each_value(program.defs(instr), [&](ValueId value) {
                if (last_def[value] != kNone && last_def[value] != id)
                    more_defs.add(value, last_def[value]);
                last_def[value] = id;
            });
        }
        for (const Edges edges : {Edges::Logical, Edges::Linear}) {
            const BlockId next = block.successors(edges)[0];
            if (next == kNone)
                continue;
            const Block& succ = program.blocks[next];
            const uint32_t phis_end = body_begin(program, succ);
            for (uint32_t position = succ.instrs.begin; position < phis_end; ++position) {
                const Instr& phi = program.instrs[program.order[position]];
                if (edges_of(program, program.defs(phi)[0].type) == edges)
                    program.for_each_value(program.srcs(phi).subspan(pred_index(program, succ, edges, id), 1), use);
            }
        }
    }
    uses.finish(program.values.size());
    more_defs.finish(program.values.size());
    return uses;
}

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

void Buckets::finish(size_t bound) {
    begin_.assign(bound + 2, 0);
    for (const auto& pair : pairs_)
        ++begin_[pair[0] + 2];
    for (size_t key = 2; key < begin_.size(); ++key)
        begin_[key] += begin_[key - 1];
    items_.resize(pairs_.size());
    for (const auto& pair : pairs_)
        items_[begin_[pair[0] + 1]++] = pair[1];
    pairs_ = {};
}

void compute_live_in(Program& program, bool variables_only) {
    std::vector<BlockId> last_def(program.values.size(), kNone);
    Buckets more_defs;
    const Buckets uses = exposed_uses(program, variables_only, last_def, more_defs);
    struct Marks {
        ValueId live = kNone;
        ValueId defined = kNone;
        uint32_t count = 0;
    };
    std::vector<Marks> marks(program.blocks.size());
    std::vector<BlockId> found; // the blocks in which each value is live, value after value
    std::vector<std::array<uint32_t, 2>> found_ends;
    for (ValueId value = 0; value < program.values.size(); ++value) {
        if (uses[value].empty())
            continue;
        if (last_def[value] != kNone)
            marks[last_def[value]].defined = value;
        for (const BlockId block : more_defs[value])
            marks[block].defined = value;
        size_t next = found.size();
        for (const BlockId block : uses[value]) {
            marks[block].live = value;
            found.push_back(block);
        }
        const Edges edges = edges_of(program, program.values[value].type);
        for (; next < found.size(); ++next) {
            ++marks[found[next]].count;
            for (const BlockId pred : program.preds_of(program.blocks[found[next]], edges)) {
                if (marks[pred].live != value && marks[pred].defined != value) {
                    marks[pred].live = value;
                    found.push_back(pred);
                }
            }
        }
        found_ends.push_back({value, uint32_t(found.size())});
    }
    uint32_t total = 0;
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        program.blocks[id].live_in = {total, total};
        total += marks[id].count;
    }
    program.live.resize(total);
    size_t at = 0;
    for (const auto& [value, end] : found_ends)
        for (; at < end; ++at)
            program.live[program.blocks[found[at]].live_in.end++] = value;
}

void mark_deaths(Program& program) {
    std::vector<BlockId> live_in_block(program.values.size(), kNone);
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        const Range instrs = program.blocks[id].instrs;
        if (instrs.size() == 0)
            continue;
        for_each_live_out(program, id, [&](ValueId value) { live_in_block[value] = id; });
        for (uint32_t position = instrs.end; position-- > instrs.begin;) {
            const Instr& instr = program.instrs[program.order[position]];
            for (Operand& def : program.defs(instr))
                for (unsigned i = 0; i < def.count; ++i)
                    set_dies(program, def, i, std::exchange(live_in_block[program.value_at(def, i)], kNone) != id);
            if (instr.opcode != kPhi)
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
    const std::span<const Operand> srcs = program.srcs(instr).first(instr.opcode == kPhi ? 0 : instr.src_count);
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
