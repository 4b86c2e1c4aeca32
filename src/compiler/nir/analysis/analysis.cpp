// The small analyses: uses, a cost for each instruction, register pressure, and constant offsets.
#include "compiler/nir/analysis/analysis.h"

#include <algorithm>

#include "util/bits.h"

namespace tepui::nir {

Uses find_uses(const Code& code) {
    Uses uses{std::vector<uint32_t>(code.size()), std::vector<InstrId>(code.size()), std::vector<uint8_t>(code.size())};
    for (const InstrId index : code.ids()) {
        for (const Value source : code.sources(code[index])) {
            ++uses.count[source.index()];
            uses.last[source.index()] = index;
            uses.components[source.index()] |= source.component_mask();
        }
    }
    return uses;
}

unsigned instruction_cost(const Instr& instr) {
    // Most targets have immediates and source modifiers, and coalesce vectors and phis, so those are free.
    switch (instr.op) {
    case Op::constant:
    case Op::undef:
    case Op::vec:
    case Op::phi:
    case Op::fneg:
    case Op::fabs: return 0;
    default: return instr.has(trait::control) ? 0 : instr.has(trait::texture) ? 4 : 1;
    }
}

std::vector<uint32_t> estimate_pressure(const Code& code) {
    // A value lives from its definition to its last use. If that use is in a loop and the definition is not, it lives
    // to the end of the outermost such loop, since the next iteration needs it again. Live ranges are taken as
    // intervals of the program order, so a value that only the else-branch reads counts as live in the then-branch too.
    PoolVector<InstrId> dies_at(code.size());
    PoolVector<InstrId> loops;
    for (const InstrId index : code.ids()) {
        const Instr& instr = code[index];
        for (const Value source : code.sources(instr)) {
            const auto entered = std::upper_bound(loops.begin(), loops.end(), source.index());
            InstrId& end = dies_at[source.index()];
            end = std::max(end, entered == loops.end() ? index : code[*entered].partner());
        }
        if (instr.op == Op::loop)
            loops.push_back(index);
        else if (instr.op == Op::endloop)
            loops.pop_back();
    }

    // Until the walk reaches an entry, it holds the weight of what dies there.
    std::vector<uint32_t> pressure(code.size());
    uint32_t live = 0;
    for (const InstrId index : code.ids()) {
        const Instr& instr = code[index];
        live -= pressure[index];
        if (dies_at[index] != 0 && instr.bit_size > 1 && !instr.is_constant_or_undef()) {
            const uint32_t weight = instr.components * divide_up(instr.bit_size, 32);
            live += weight;
            pressure[dies_at[index]] += weight;
        }
        pressure[index] = live;
    }
    return pressure;
}

SplitOffset split_offset(const Code& code, Value offset) {
    offset = code.scalar(offset);
    const Instr& instr = code.def(offset);
    if (instr.op == Op::constant)
        return {{}, sign_extend(instr.constant_bits(), instr.bit_size)};
    // The builder always puts a constant operand second.
    if (instr.op == Op::iadd)
        if (const std::optional<uint64_t> constant = code.constant(code.source(instr, 1), offset.swizzle()))
            return {code.scalar(code.source(instr, 0), offset.swizzle()), sign_extend(*constant, instr.bit_size)};
    return {offset, 0};
}

} // namespace tepui::nir
