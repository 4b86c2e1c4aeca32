// Merges narrow operations into vectors, since a TGSI instruction costs the same for four channels as for one. It is a
// simple form of superword-level parallelism (Larsen and Amarasinghe, PLDI 2000).
//
// Two operations of a block merge if they have the same opcode and each source comes from the same register. The later
// can then always move up to the earlier, the leader, because its sources are ready there. Merged results share a
// register in turn, so whole chains merge in one walk. No vector needs gathering that did not before. It costs a map
// look-up for each instruction, and a copy if anything merges.
#include <algorithm>
#include <map>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

// An instruction's place in its group.
struct GroupMember {
    nir::InstrId leader;
    nir::InstrId next;
    uint32_t consumer = 0; // only operations with the same number merge; see find_consumers()
    nir::InstrId last; // in a leader
    uint32_t components = 0; // in a leader
};

class GroupFinder {
public:
    GroupFinder(const nir::Code& code, uint32_t reach) : old(code), reach_(reach), groups_(code.size()) {}

    std::vector<GroupMember> run() {
        find_consumers();
        find_groups();
        return std::move(groups_);
    }

private:
    using Key = std::array<uint32_t, 7>;
    static constexpr uint32_t for_saturation = 1;

    // A value that can be written straight to an output or a coordinate, or with a saturate, would lose that by
    // sharing an instruction with one that cannot.
    void find_consumers() {
        for (nir::InstrId index = old.end_id(); index-- > nir::first_instr;) {
            const nir::Instr& instr = old[index];
            uint32_t consumer = 0;
            if (instr.op == Op::store_output)
                consumer = 2 + instr.location();
            else if (instr.has(nir::trait::texture))
                consumer = 2 + location::count + index;
            else if (instr.op == Op::fsat)
                consumer = for_saturation;
            for (const Value source : old.sources(instr))
                for (unsigned i = 0; consumer != 0 && source && i < source.components(); ++i)
                    groups_[old.scalar(source, i).index()].consumer = consumer;
        }
    }

    // Names the register and the modifiers of a source. It is 0 if the components lie in several registers.
    uint32_t source_key(Value source) const {
        uint32_t key = 0;
        for (unsigned i = 0; i < source.components(); ++i) {
            const Modified operand = peel_modifiers(old, source.channel(i));
            const bool constant = old.def(operand.value).is_constant_or_undef();
            const uint32_t own = (constant ? 1 : uint32_t(groups_[operand.value.index()].leader) + 1) * 4 +
                                 operand.negate + 2 * operand.absolute;
            if (i > 0 && own != key)
                return 0;
            key = own;
        }
        return key;
    }

    // Negations and absolute values become modifiers, and take no instruction.
    static bool may_merge(const nir::Instr& instr) {
        // Some drivers take a bit field's offset and width from x alone.
        return instr.has(nir::trait::alu) && instr.components < 4 && instr.op != Op::fneg && instr.op != Op::fabs &&
               instr.op != Op::bitfield_uextract && instr.op != Op::bitfield_iextract &&
               instr.op != Op::bitfield_insert;
    }

    void find_groups() {
        std::map<Key, nir::InstrId> open;
        for (const nir::InstrId index : old.ids()) {
            const nir::Instr& instr = old[index];
            GroupMember& member = groups_[index];
            member.leader = member.last = index;
            member.components = instr.components;
            if (instr.has(nir::trait::control))
                open.clear();
            if (!may_merge(instr))
                continue;
            Key key{uint32_t(instr.op) << 16 | instr.bit_size << 8 | (instr.flags & nir::flag::exact), member.consumer,
                    old.bit_size(old.source(instr, 0))};
            bool whole = true;
            for (unsigned k = 0; k < instr.source_count; ++k) {
                key[3 + k] = source_key(old.source(instr, k));
                whole &= key[3 + k] != 0;
            }
            if (!whole)
                continue;
            nir::InstrId& leader = open[key];
            if (leader == nir::no_instr || index - leader > reach_ ||
                groups_[leader].components + instr.components > 4) {
                leader = index;
                continue;
            }
            member.leader = leader;
            groups_[leader].components += instr.components;
            groups_[groups_[leader].last].next = index;
            groups_[leader].last = index;
        }
    }

    const nir::Code& old;
    const uint32_t reach_; // how many instructions an operation may move up
    std::vector<GroupMember> groups_;
};

class ScalarMerger : public nir::Rewriter {
public:
    ScalarMerger(nir::Shader& shader, const std::vector<GroupMember>& groups) : Rewriter(shader), groups_(groups) {}

private:
    // A later member's modifiers have not been copied yet, so they are built again around the whole vector.
    Value merged_source(nir::InstrId leader, unsigned k) {
        std::vector<Value> parts;
        Modified operand;
        for (nir::InstrId index = leader; index != nir::no_instr; index = groups_[index].next) {
            for (unsigned i = 0; i < old[index].components; ++i) {
                operand = peel_modifiers(old, old.source(old[index], k).channel(i));
                parts.push_back(translate(operand.value));
            }
        }
        const Value value = operand.absolute ? b.fabs(b.vec(parts)) : b.vec(parts);
        return operand.negate ? b.fneg(value) : value;
    }

    void visit(nir::InstrId leader, const nir::Instr& instr) override {
        if (groups_[leader].leader != leader)
            return;
        if (groups_[leader].next == nir::no_instr)
            return Rewriter::visit(leader, instr);
        std::array<Value, 4> sources;
        for (unsigned k = 0; k < instr.source_count; ++k)
            sources[k] = merged_source(leader, k);
        const Value result = b.copy(instr, nir::Values(sources.data(), instr.source_count));
        unsigned first = 0;
        for (nir::InstrId index = leader; index != nir::no_instr; index = groups_[index].next) {
            map(index, result.channels(first, old[index].components));
            first += old[index].components;
        }
    }

    const std::vector<GroupMember>& groups_;
};

} // namespace

bool merge_scalars(nir::Shader& shader, const tgsi::Limits& limits) {
    nir::remove_dead_code(shader);
    const std::vector<GroupMember> groups = GroupFinder(shader, limits.merge_reach).run();
    if (std::ranges::all_of(groups, [](const GroupMember& member) { return member.next == nir::no_instr; }))
        return false;
    ScalarMerger(shader, groups).run();
    return true;
}

} // namespace tepui::ntt
