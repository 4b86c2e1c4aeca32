// The table behind the builder's value numbering: a hash table of the instructions built so far.
//
// An entry expires when the region (a branch, a loop body or a block) that holds it is closed. Control flow is
// structured, so an entry that has not expired dominates the code being built, and no dominator tree is needed. Expired
// entries stay in the table, and are overwritten when an equal instruction is built again.
#pragma once

#include "compiler/nir/form/shader.h"
#include "util/hash_index.h"

namespace tepui::nir {

class ValueTable : public HashIndex {
public:
    using HashIndex::HashIndex;

    // The slot of an equal instruction, or the empty one where it belongs.
    [[gnu::always_inline]] Slot& find(const Code& code, const Instr& instr, std::span<const Value> sources) {
        uint64_t hash = mix_hash(uint64_t(instr.imm[1]) << 9 | unsigned(instr.op), instr.imm[0]);
        for (const Value source : sources)
            hash = mix_hash(hash, source.bits());
        return HashIndex::find(hash, [&](uint32_t row) { return is_same(code, code.instrs[row], instr, sources); });
    }

    bool is_visible(InstrId index) const { return closed_.empty() || index >= closed_.back().stop || is_in_gap(index); }
    void close_region(InstrRange region);

private:
    static bool is_same(const Code& code, const Instr& stored, const Instr& instr, std::span<const Value> sources);
    bool is_in_gap(InstrId index) const;

    PoolVector<InstrRange> closed_; // the outermost closed regions, in order
};

} // namespace tepui::nir
