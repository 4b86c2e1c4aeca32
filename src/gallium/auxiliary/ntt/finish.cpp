// From an allocated virtual program to real TGSI.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "gallium/auxiliary/ntt/virtual_program.h"

namespace tepui::ntt {
namespace {

void apply_homes(tgsi::Instruction& instruction, const VirtualProgram& program, const Allocation& allocation) {
    const auto move = [&](tgsi::Register& reg) {
        if (!VirtualProgram::is_allocated(reg)) {
            reg.index.base += reg.array != 0 ? int32_t(allocation.array_bases[reg.array - 1]) : 0;
            return tgsi::identity_swizzle;
        }
        const Home& home = allocation.homes[program.number(reg)];
        reg = tgsi::direct_register(home.file, home.index);
        return home.channels;
    };
    const tgsi::Swizzle places = move(instruction.destination);
    instruction.destination.mask = tgsi::Source{{}, places}.channels(instruction.destination.mask);
    for (tgsi::Source& source : instruction.sources) {
        const tgsi::Swizzle found_at = move(source), before = source.swizzle;
        for (unsigned i = 0; i < 4; ++i)
            source.swizzle[instruction.is_channelwise() ? places[i] : i] = found_at[before[i]];
    }
}

void drop_idle_channels(tgsi::Instruction& copy) {
    if (tgsi::Register(copy.sources[0]) == copy.destination)
        for (unsigned c = 0; c < 4; ++c)
            copy.destination.mask &= ~((copy.sources[0].swizzle[c] == c) << c);
}

// Gives the positions that are not read a letter that is: their own if that makes the swizzle vanish.
void tidy_swizzle(tgsi::Source& source, uint8_t positions, bool prefer_plain) {
    if (positions == 0)
        return;
    const bool plain = prefer_plain && tgsi::Source{{}, source.swizzle}.is_plain(positions);
    for_each_bit(~positions & tgsi::all_channels,
                 [&](unsigned i) { source.swizzle[i] = plain ? i : source.swizzle[std::countr_zero(positions)]; });
}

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

// Uniforms that nothing reads need not take up a chip's few constants.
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

void declare_temporaries(tgsi::Program& finished, const VirtualProgram& program, const Allocation& allocation,
                         uint32_t temporaries) {
    uint32_t next = 0;
    for (size_t i = 0; i < program.arrays.size(); ++i) {
        next = allocation.array_bases[i] + program.arrays[i].length;
        finished.declarations.push_back({.file = tgsi::File::Temporary,
                                         .first = allocation.array_bases[i],
                                         .last = next - 1,
                                         .array = uint16_t(i + 1)});
    }
    if (next < temporaries)
        finished.declarations.push_back({tgsi::File::Temporary, next, temporaries - 1});
}

// Leaves out an ELSE with nothing after it, and then an IF with nothing in it.
void append_finished(std::vector<tgsi::Instruction>& code, const tgsi::Instruction& instruction) {
    using enum tgsi::Opcode;
    if (instruction.opcode == ENDIF && code.back().opcode == ELSE)
        code.pop_back();
    if (instruction.opcode == ENDIF && (code.back().opcode == IF || code.back().opcode == UIF))
        code.pop_back();
    else
        code.push_back(instruction);
}

} // namespace

tgsi::Program finish(const VirtualProgram& program, const Allocation& allocation, const tgsi::Limits& limits,
                     Launch& launch) {
    tgsi::Program finished{program.stage, program.properties, program.declarations, program.immediates};
    for (tgsi::Instruction instruction : program.instructions) {
        const bool copy = is_plain_copy(instruction);
        apply_homes(instruction, program, allocation);
        if (copy)
            drop_idle_channels(instruction);
        if (!is_undefining(instruction) && !(copy && instruction.destination.mask == 0))
            append_finished(finished.instructions, instruction);
    }
    uint32_t temporaries = allocation.temporaries;
    split_long_loops(finished, temporaries, program.long_loops, limits.loop_turns);
    flatten_deep_branches(finished, temporaries, limits);
    finished.immediates = ImmediatePacker(finished.immediates).run(finished.instructions);
    for (tgsi::Instruction& instruction : finished.instructions) {
        const bool whole_operands =
            instruction.info().kind == tgsi::Kind::Texture && instruction.opcode != tgsi::Opcode::TXQ;
        for (unsigned i = 0; i < instruction.sources.size(); ++i)
            tidy_swizzle(instruction.sources[i], instruction.positions_read(i), whole_operands && i == 0);
    }
    if (!limits.modern_operands)
        launch.constant_slots = compact_constants(finished);
    declare_temporaries(finished, program, allocation, temporaries);
    if (limits.work_around != nullptr)
        limits.work_around(finished);
    std::stable_sort(finished.declarations.begin(), finished.declarations.end(),
                     [](const auto& a, const auto& b) { return a.file < b.file; });
    return finished;
}

} // namespace tepui::ntt
