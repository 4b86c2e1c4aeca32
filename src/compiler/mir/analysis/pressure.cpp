// Measures register pressure, from which a back end chooses its occupancy before anything is allocated. In SSA form the
// peak is also what allocation needs, unless tuples and fixed registers leave gaps. It needs a prepared program, and
// takes one walk over the instructions.
#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/passes.h"
#include "compiler/mir/spilling/spill.h"
#include "util/bits.h"

namespace tepui::mir {
namespace {

// An upper bound on the units that the positions [first, end) need when everything else is spilled. They are one
// instruction or one no-spill region. `seen` is scratch space, and is left empty.
Counts own_need(const Program& program, uint32_t first, uint32_t end, ValueSet& seen) {
    const Target& target = *program.target;
    Counts need{};
    Counts fixed{};
    const auto count = [&](const Operand& operand) {
        need[target.classes[operand.type].bank] += align_up(program.units_of(operand), alignment_of(target, operand));
    };
    for (uint32_t position = first; position < end; ++position) {
        const Instr& instr = program.instr_at(position);
        for (const Operand& src : program.srcs(instr))
            if (src.count > 1 || (src.count == 1 && (src.is_undefined() || seen.insert(src.value))))
                count(src);
        for (const Operand& def : program.defs(instr))
            // A tied def is already counted as its source, and a fixed input by the end of the fixed registers.
            if (def.is_register() && !(def.has(Operand::Tied) && end - first == 1) &&
                !(def.has(Operand::Fixed) && position == 0))
                count(def);
        program.for_each_value(program.defs(instr), [&](ValueId value) { seen.insert(value); });
        const Footprint effects = footprint(program, instr);
        for_each_bit(effects.touched, [&](unsigned bank) {
            fixed[bank] = std::max<uint32_t>(fixed[bank], effects.banks[bank].fixed_end);
        });
    }
    seen.clear();
    for (size_t bank = 0; bank < target.banks.size(); ++bank)
        need[bank] += align_up(fixed[bank], target.banks[bank].tuple_alignment);
    return need;
}

// Moves `live` past an instruction. Pressure::required gets only the ends of fixed operands.
inline void add_pressure(const Program& program, const Instr& instr, Counts& live, Pressure& pressure) {
    if (instr.def_count <= 1 && !has_constraints(program.operands_of(instr))) {
        const RegisterClass* const classes = program.target->classes.data();
        for (const Operand& src : program.local_srcs(instr))
            if (src.has(Operand::Dies))
                live[classes[src.type].bank] -= classes[src.type].size;
        if (instr.def_count == 0 || !program.defs(instr)[0].is_register())
            return;
        const Operand& def = program.defs(instr)[0];
        const RegisterClass& type = classes[def.type];
        pressure.peak[type.bank] = std::max(pressure.peak[type.bank], live[type.bank] + type.size);
        live[type.bank] += def.has(Operand::Dies) ? 0 : type.size;
        return;
    }
    const Footprint effects = footprint(program, instr);
    for_each_bit(effects.touched, [&](unsigned bank) {
        const Effect& effect = effects.banks[bank];
        pressure.peak[bank] = std::max(pressure.peak[bank], effect.demand(live[bank]));
        pressure.required[bank] = std::max<uint32_t>(pressure.required[bank], effect.fixed_end);
        live[bank] += effect.growth();
    });
}

} // namespace

Counts minimum_budget(const Program& program) {
    Counts minimum{};
    ValueSet seen(program.values.size());
    for (const Block& block : program.blocks) {
        for (uint32_t first = body_begin(program, block); first < block.instrs.end;) {
            const uint32_t end = region_end(program, block, first);
            const Counts need = own_need(program, first, end, seen);

            for (unsigned bank = 0; bank < max_banks; ++bank)
                minimum[bank] = std::max(minimum[bank], need[bank]);
            first = end;
        }
    }
    for (BankId bank = 0; bank < BankId(program.target->banks.size()); ++bank) {
        minimum[bank] =
            std::max(minimum[bank], slot_move_units(*program.target, bank)) + program.target->banks[bank].spill_reserve;
    }
    return minimum;
}

// Values that live_in.cpp has omitted are not counted. Where it omits any, their bank overflows at the start of some
// block, which may be an empty one.
Pressure measure_pressure(const Program& program) {
    Pressure pressure;
    for (const Block& block : program.blocks) {
        if (block.instrs.size() == 0 && !may_omit_live_through(program))
            continue;
        Counts live = live_in_counts(program, block);
        for (unsigned bank = 0; bank < max_banks; ++bank)
            pressure.peak[bank] = std::max(pressure.peak[bank], live[bank]);
        for (const InstrId id : program.instrs_of(block))
            add_pressure(program, program.instrs[id], live, pressure);
    }
    for (unsigned bank = 0; bank < max_banks; ++bank)
        pressure.required[bank] = std::max(pressure.required[bank], pressure.peak[bank]);
    return pressure;
}

std::vector<uint32_t> pressure_profile(const Program& program, BankId bank) {
    std::vector<uint32_t> profile;
    profile.reserve(program.order.size());
    for (const Block& block : program.blocks) {
        uint32_t live = block.instrs.size() == 0 ? 0 : live_in_counts(program, block)[bank];
        for (const InstrId id : program.instrs_of(block)) {
            const Effect effect = footprint(program, program.instrs[id]).banks[bank];
            profile.push_back(effect.demand(live));
            live += effect.growth();
        }
    }
    return profile;
}

std::vector<ValueId> live_values_at(const Program& program, InstrId instr) {
    const auto position =
        uint32_t(std::find(program.order.begin(), program.order.end(), instr) - program.order.begin());
    ValueSet live(program.values.size());
    const auto insert = [&](ValueId value) { live.insert(value); };
    for (const BlockId id : program.block_ids()) {
        const Range instrs = program.blocks[id].instrs;
        if (position < instrs.begin || position >= instrs.end)
            continue;
        for_each_live_out(program, id, insert);
        for (uint32_t at = instrs.end; at-- > position;) {
            const Instr& later = program.instr_at(at);
            program.for_each_value(program.defs(later), [&](ValueId value) { live.erase(value); });
            program.for_each_value(program.local_srcs(later), insert);
        }
        program.for_each_value(program.defs(program.instrs[instr]), insert);
    }
    std::vector<ValueId> values(live.members().begin(), live.members().end());
    std::sort(values.begin(), values.end());
    return values;
}

} // namespace tepui::mir
