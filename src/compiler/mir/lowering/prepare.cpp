// Brings a selected program into the form that the scheduler and the allocator need: SSA without variables or dead
// code, no value that one instruction wants in two places, and liveness computed. Selectors rely on the removal of dead
// code, as they emit values that a later pattern may fold away. Each step is linear in the program, or in its live
// sets.
#include "compiler/mir/lowering/prepare.h"

#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/passes.h"

namespace tepui::mir {
namespace {

// A def that is no register stands for something that mir does not track, such as a special register.
bool must_stay(const Program& program, const Instr& instr) {
    const std::span<const Operand> defs = program.defs(instr);
    return instr.has(Instr::SideEffects | Instr::Terminator) || defs.empty() ||
           std::any_of(defs.begin(), defs.end(), [](const Operand& def) { return !def.is_register(); });
}

} // namespace

// Marks backwards from the instructions that must stay and sweeps the rest, so that dead cycles of phis go too.
void remove_dead_code(Program& program) {
    std::vector<InstrId> writer(program.values.size(), no_instr);
    std::vector<uint8_t> needed(program.instrs.size());
    std::vector<InstrId> work;
    for (const InstrId id : program.order) {
        program.for_each_value(program.defs(program.instrs[id]), [&](ValueId value) { writer[value] = id; });
        if (must_stay(program, program.instrs[id])) {
            needed[id] = 1;
            work.push_back(id);
        }
    }
    while (!work.empty()) {
        const Instr& instr = program.instrs[work.back()];
        work.pop_back();
        program.for_each_value(program.srcs(instr), [&](ValueId value) {
            if (writer[value] != no_instr && std::exchange(needed[writer[value]], 1) == 0)
                work.push_back(writer[value]);
        });
    }
    Edits edits;
    for (uint32_t position = 0; position < program.order.size(); ++position) {
        if (needed[program.order[position]] != 0)
            continue;
        edits.remove(position);
        // If it began a no-spill region, the next instruction now does.
        if (!program.instr_at(position).has(Instr::NoSpillBefore) && position + 1 < program.order.size())
            program.instr_at(position + 1).flags &= ~Instr::NoSpillBefore;
    }
    edits.apply(program);
}

// A value is in one register at a time. If an instruction constrains it twice, as in the tuple (x, x), the second use
// gets a copy. With the copy in the program, pressure counts its register.
void copy_repeated_sources(Program& program) {
    struct Claim {
        InstrId instr = no_instr;
        bool placed = false; // in a particular register, rather than only kept out of some
    };
    std::vector<Claim> claims(program.values.size());
    Edits edits;
    for (const BlockId block : program.block_ids()) {
        for (uint32_t position = program.blocks[block].instrs.begin; position < program.blocks[block].instrs.end;
             ++position) {
            const InstrId id = program.order[position];
            const Instr instr = program.instrs[id];
            const uint64_t tied = tied_sources(program, instr);
            for (unsigned s = 0; s < instr.src_count; ++s) {
                const Operand src = program.srcs(instr)[s];
                const bool placed = src.count > 1 || src.has(Operand::Fixed) || is_tied(tied, s);
                for (unsigned i = 0; i < src.count && (placed || src.has(Operand::LateKill)); ++i) {
                    const ValueId value = program.value_at(src, i);
                    if (value == no_value)
                        continue;
                    if (claims[value].instr != id || !(placed || claims[value].placed)) {
                        claims[value] = {id, placed};
                        continue;
                    }
                    const Operand original = program.operand(value);
                    const Operand copy = program.operand(program.add_value(src.type, program.values[value].name));
                    const InstrId added = program.add_instr(pseudo::Copy, {&copy, 1}, {&original, 1});
                    program.instrs[added].location = instr.location;
                    program.instrs[added].flags = instr.flags & Instr::NoSpillBefore;
                    program.value_at(program.srcs(instr)[s], i) = copy.value;
                    edits.insert(block, position, added);
                }
            }
        }
    }
    edits.apply(program);
}

void prepare(Program& program) {
    lower_variables(program);
    remove_dead_code(program);
    copy_repeated_sources(program);
    update_liveness(program);
}

} // namespace tepui::mir
