// The last steps of building an instruction. Nearly every instruction of every pass takes them, so the builder and the
// rewriter have them inline, where the number of sources is often a constant.
#pragma once

#include "compiler/nir/form/builder.h"

namespace tepui::nir {

[[gnu::always_inline]] inline InstrId Builder::append_inline(const Instr& instr, Values sources) {
    const InstrId index = shader_.end_id();
    const size_t first_source = shader_.source_pool.size();
    if (index >= max_instructions || first_source > 8 * size_t{max_instructions})
        fail_to_grow();
    shader_.ops.add(instr.op);
    Instr& added = shader_.instrs.emplace_back(instr);
    added.first_source = uint32_t(first_source);
    added.source_count = uint32_t(sources.size());
    added.line = line;
    added.name = 0;
    // A copying loop would become a call of memmove, which is slower for so few.
    for (const Value source : sources)
        shader_.source_pool.push_back(source);
    return index;
}

// An equal instruction is reused if it comes after `oldest`.
[[gnu::always_inline]] inline Value Builder::find_or_append(const Instr& instr, Values sources, InstrId oldest) {
    const unsigned components = instr.components;
    ValueTable::Slot& slot = table_.find(shader_, instr, sources);
    // Constants belong to no region, and never expire.
    if (const InstrId found(slot.row); found > oldest && (instr.is_constant_or_undef() || table_.is_visible(found))) {
        Instr& earlier = shader_.instrs[found];
        // The instruction now serves both users, so it is exact if either is, and relaxed only if both are.
        earlier.flags = (earlier.flags | (instr.flags & flag::exact)) & (instr.flags | ~flag::relaxed);
        return Value(found, components);
    }
    const InstrId index = append_inline(instr, sources);
    table_.fill(slot, index);
    return Value(index, components);
}

[[gnu::always_inline]] inline Value Builder::copy_verbatim(const Instr& model, std::span<Value> sources) {
    if (sources.size() > 1 && sources[0].bits() > sources[1].bits() && model.has(trait::commutative) &&
        shader_.def(sources[1]).op != Op::constant)
        std::swap(sources[0], sources[1]);
    return find_or_append(model, sources, no_instr);
}

} // namespace tepui::nir
