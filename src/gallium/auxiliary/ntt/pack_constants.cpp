// Packs the constant operands of a finished program into as few vec4 registers as it can, since the old chips have only
// 32 for uniforms and immediates together. Both passes rewrite operands only, and add no instruction.
//
// Selection gives every immediate operand a register of its own. Packing them is bin packing, done here by best fit in
// order of decreasing size. Only the last few candidates are tried for each value, so the cost is that of the sort.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

// Operands with the most values go first, each into the first immediate that has them or has room.
class ImmediatePacker {
public:
    explicit ImmediatePacker(const std::vector<tgsi::Immediate>& unpacked) : unpacked_(unpacked) {}

    std::vector<tgsi::Immediate> run(std::vector<tgsi::Instruction>& instructions) {
        std::vector<Use> uses;
        for (tgsi::Instruction& instruction : instructions) {
            for (unsigned i = 0; i < instruction.sources.size(); ++i) {
                if (instruction.sources[i].file != tgsi::File::Immediate)
                    continue;
                Use& use = uses.emplace_back(Use{&instruction.sources[i], instruction.positions_read(i)});
                for_each_bit(use.positions,
                             [&](unsigned position) { use.values.add(value_at(*use.source, position)); });
            }
        }
        std::stable_sort(uses.begin(), uses.end(),
                         [](const Use& a, const Use& b) { return a.values.count > b.values.count; });
        for (const Use& use : uses) {
            const uint32_t slot = find_slot(use.values);
            const tgsi::Source before = *use.source;
            for_each_bit(use.positions,
                         [&](unsigned i) { use.source->swizzle[i] = slots_[slot].find(value_at(before, i)); });
            use.source->index.base = int32_t(slot);
        }
        std::vector<tgsi::Immediate> packed(slots_.size());
        std::transform(slots_.begin(), slots_.end(), packed.begin(), [](const Values& slot) { return slot.words; });
        return packed;
    }

private:
    static constexpr size_t candidates_tried = 8;
    struct Values {
        tgsi::Immediate words{};
        unsigned count = 0;

        unsigned find(uint32_t word) const {
            return std::find(words.begin(), words.begin() + count, word) - words.begin();
        }
        void add(uint32_t word) {
            if (find(word) == count)
                words[count++] = word;
        }
    };
    struct Use {
        tgsi::Source* source;
        uint8_t positions;
        Values values;
    };

    uint32_t value_at(const tgsi::Source& source, unsigned position) const {
        return unpacked_[source.index.base][source.swizzle[position]];
    }

    uint32_t find_slot(const Values& wanted) {
        uint32_t best = slots_.size(), fewest_missing = wanted.count + 1;
        const auto consider = [&](const std::vector<uint32_t>& candidates) {
            for (size_t k = candidates.size() - std::min(candidates.size(), candidates_tried); k < candidates.size();
                 ++k) {
                const Values& slot = slots_[candidates[k]];
                unsigned missing = 0;
                for (unsigned i = 0; i < wanted.count; ++i)
                    missing += slot.find(wanted.words[i]) == slot.count;
                if (slot.count + missing <= 4 && missing < fewest_missing) {
                    best = candidates[k];
                    fewest_missing = missing;
                }
            }
        };
        for (unsigned i = 0; i < wanted.count; ++i)
            consider(holding_[wanted.words[i]]);
        while (!open_.empty() && slots_[open_.back()].count == 4)
            open_.pop_back();
        consider(open_);
        if (best == slots_.size()) {
            slots_.emplace_back();
            open_.push_back(best);
        }
        for (unsigned i = 0; i < wanted.count; ++i) {
            if (slots_[best].find(wanted.words[i]) == slots_[best].count)
                holding_[wanted.words[i]].push_back(best);
            slots_[best].add(wanted.words[i]);
        }
        return best;
    }

    const std::vector<tgsi::Immediate>& unpacked_;
    std::vector<Values> slots_;
    std::unordered_map<uint32_t, std::vector<uint32_t>> holding_;
    std::vector<uint32_t> open_;
};

} // namespace

void pack_immediates(tgsi::Program& program) {
    program.immediates = ImmediatePacker(program.immediates).run(program.instructions);
}

std::vector<uint32_t> compact_constants(tgsi::Program& program) {
    std::vector<tgsi::Source*> readers;
    for (tgsi::Instruction& instruction : program.instructions)
        for (tgsi::Source& source : instruction.sources)
            if (source.file == tgsi::File::Constant && source.dimension == tgsi::Index{})
                readers.push_back(&source);
    if (std::any_of(readers.begin(), readers.end(),
                    [](const tgsi::Source* source) { return source->index.indirect(); }))
        return {};
    std::map<int32_t, int32_t> renumbered;
    std::vector<uint32_t> slots;
    for (tgsi::Source* source : readers) {
        const auto [entry, fresh] = renumbered.try_emplace(source->index.base, slots.size());
        if (fresh)
            slots.push_back(source->index.base);
        source->index.base = entry->second;
    }
    for (tgsi::Declaration& entry : program.declarations)
        if (entry.file == tgsi::File::Constant && entry.dimension == 0)
            entry.last = slots.size() - 1;
    return slots;
}

} // namespace tepui::ntt
