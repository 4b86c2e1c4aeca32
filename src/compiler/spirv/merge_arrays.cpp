// This is register coalescing and a linear scan, for arrays. GLSL passes arguments by value, so each call of a function
// has its own copy of an array, and each inlined call its own locals. First a copy's target becomes another name for
// its source where no one could tell. Then arrays whose lifetimes do not overlap take the same variable.
//
// Instructions are edited in place. A copy that goes leaves an empty loop, which is dead code.
#include "compiler/spirv/merge_arrays.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace tepui::spirv {
namespace {

using nir::Op;

// Instruction indices, both included.
struct Range {
    nir::InstrId first, last;
};

struct ArrayUses {
    nir::InstrId declared_at;
    nir::VariableId merged_into; // the variable itself if it keeps its own storage
    std::set<nir::InstrId> accesses, stores;
    bool is_overwritten_first = false; // by a copy, so it carries nothing round a loop
    bool has_indexed_store = false; // so it can become neither registers nor a table of constants
};

bool has_between(const std::set<nir::InstrId>& indices, nir::InstrId after, nir::InstrId before) {
    const auto next = indices.upper_bound(after);
    return next != indices.end() && *next < before;
}

class ArrayMerger {
public:
    ArrayMerger(nir::Shader& shader, std::span<const LargeArray> arrays, std::span<const ArrayCopy> copies)
        : shader_(shader), copies_(copies), region_(shader.size() + 1) {
        for (const LargeArray& array : arrays)
            uses_[array.variable] = {std::min(array.declared_at, shader.end_id()), array.variable};
        for (const ArrayCopy& copy : copies)
            copy_that_loads_[copy.load] = &copy;
        find_regions_and_uses();
    }

    void run() {
        // From the last, so that what a callee does with its own copies is known when its argument is looked at.
        for (auto copy = copies_.rbegin(); copy != copies_.rend(); ++copy)
            coalesce(*copy);
        share_between_lifetimes();
        for (nir::Instr& instr : shader_.instrs)
            if (uses_of(instr) != nullptr)
                instr.imm[0] = storage_of(instr.variable());
    }

private:
    ArrayUses* uses_of(const nir::Instr& instr) {
        if (instr.op != Op::load_var && instr.op != Op::store_var)
            return nullptr;
        const auto found = uses_.find(instr.variable());
        return found == uses_.end() ? nullptr : &found->second;
    }

    nir::VariableId storage_of(nir::VariableId variable) {
        nir::VariableId root = variable;
        while (uses_.at(root).merged_into != root)
            root = uses_.at(root).merged_into;
        return uses_.at(variable).merged_into = root;
    }

    void find_regions_and_uses() {
        for (const nir::InstrId index : shader_.ids()) {
            const nir::Instr& instr = shader_[index];
            region_[index + 1] = region_[index];
            if (instr.op == Op::if_ || instr.op == Op::else_ || instr.op == Op::loop || instr.op == Op::block)
                region_[index + 1] = index;
            else if (instr.op == Op::endif || instr.op == Op::endloop || instr.op == Op::endblock)
                region_[index + 1] = region_[instr.partner()];
            if (ArrayUses* uses = uses_of(instr)) {
                uses->accesses.insert(index);
                if (instr.op == Op::store_var) {
                    uses->stores.insert(index);
                    uses->has_indexed_store |= !shader_.constant(shader_.source(instr, 0));
                }
            }
        }
    }

    // The instruction itself or the whole construct around it that stands directly in `region`, if it lies in there.
    std::optional<Range> statement_in(nir::InstrId region, nir::InstrId index) const {
        Range statement{index, index};
        while (region_[statement.first] > region) {
            nir::InstrId start = region_[statement.first];
            if (shader_[start].op == Op::else_)
                start = region_[start];
            statement = {start, shader_.end_of(start)};
        }
        return region_[statement.first] == region ? std::optional(statement) : std::nullopt;
    }

    bool jumps_out_of(Range range) const {
        return std::any_of(&shader_[range.first], &shader_[range.last], [&](const nir::Instr& instr) {
            return (instr.op == Op::break_ || instr.op == Op::leave) && instr.partner() < range.first;
        });
    }

    void remove(const ArrayCopy& copy) { shader_.instrs[copy.load] = shader_.instrs[copy.store] = {}; }

    // Removes a copy that is its target's first access, if the two arrays can be one for as long as the target lives.
    void coalesce(const ArrayCopy& copy) {
        ArrayUses &target = uses_.at(copy.target), &source = uses_.at(copy.source);
        if (target.accesses.empty() || *target.accesses.begin() != copy.store)
            return;
        const nir::InstrId region = region_[copy.loop], last_access = *target.accesses.rbegin();
        const std::optional<Range> last = statement_in(region, last_access);
        if (!last)
            return;
        target.is_overwritten_first = true;

        const auto found = copy_that_loads_.find(last_access);
        const ArrayCopy* back = found == copy_that_loads_.end() ? nullptr : found->second;
        if (back != nullptr && back->target == copy.source && back->loop == last->first &&
            !has_between(source.accesses, copy.store, back->store) && !jumps_out_of({copy.loop, back->loop})) {
            // An `inout` argument: the source is overwritten with the result, and nothing looks at it meanwhile.
            remove(*back);
            source.stores.insert(copy.store);
        } else if (target.stores.size() != 1 || has_between(source.stores, copy.store, last->last)) {
            // An `in` argument can do without its copy only if neither array changes while it lives.
            return;
        }
        remove(copy);
        target.merged_into = copy.source;
        source.accesses.insert(last_access);
        source.has_indexed_store |= target.stores.size() > 1 && target.has_indexed_store;
    }

    Range lifetime_of(const ArrayUses& uses) const {
        const nir::InstrId first = *uses.accesses.begin();
        const nir::InstrId region = region_[uses.is_overwritten_first ? region_[first] : uses.declared_at];
        const std::optional<Range> from = statement_in(region, first),
                                   to = statement_in(region, *uses.accesses.rbegin());
        return from && to ? Range{from->first, to->last} : Range{{}, shader_.end_id()};
    }

    // Linear scan: an array takes over the variable of one with its shape whose lifetime has ended. Only arrays that
    // must live in memory take part, since sharing would keep the others out of registers.
    void share_between_lifetimes() {
        std::vector<std::tuple<nir::InstrId, nir::InstrId, nir::VariableId>> lifetimes;
        for (const auto& [variable, uses] : uses_) {
            if (uses.merged_into == variable && uses.has_indexed_store) {
                const Range lifetime = lifetime_of(uses);
                lifetimes.emplace_back(lifetime.first, lifetime.last, variable);
            }
        }
        std::sort(lifetimes.begin(), lifetimes.end());
        // For each shape, the variables in use, by where they become free.
        std::map<std::array<uint32_t, 3>, std::multimap<nir::InstrId, nir::VariableId>> pools;
        for (const auto& [first, last, variable] : lifetimes) {
            const nir::Variable& shape = shader_.variables[variable];
            auto& pool = pools[{shape.length, shape.components, shape.bit_size}];
            if (!pool.empty() && pool.begin()->first < first) {
                uses_.at(variable).merged_into = pool.begin()->second;
                pool.erase(pool.begin());
            }
            pool.emplace(last, uses_.at(variable).merged_into);
        }
    }

    nir::Shader& shader_;
    std::span<const ArrayCopy> copies_;
    std::vector<nir::InstrId>
        region_; // for each instruction, the marker that opened the region before it; 0 at the top
    std::map<nir::VariableId, ArrayUses> uses_;
    std::map<nir::InstrId, const ArrayCopy*> copy_that_loads_;
};

} // namespace

void merge_arrays(nir::Shader& shader, std::span<const LargeArray> arrays, std::span<const ArrayCopy> copies) {
    ArrayMerger(shader, arrays, copies).run();
}

} // namespace tepui::spirv
