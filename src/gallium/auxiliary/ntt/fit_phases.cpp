// i915 and r300 run a fragment shader in at most four phases, each a block of lookups and then a block of arithmetic.
// Fewer phases hold more results at once, so phases trade against temporaries, and only the finished program shows
// whether a choice fits. These chips take under a hundred instructions, so trying a few choices in turn is cheap. A
// program that is too long for any choice to help is finished only once.
#include <algorithm>

#include "gallium/auxiliary/ntt/translation.h"

namespace tepui::ntt {
namespace {

// No strategy changes the lookups, or any arithmetic but the copies, and a slot holds at most two operations.
bool is_too_long_in_any_order(const Translation& translation, const tgsi::Limits& limits) {
    using enum tgsi::Opcode;
    const auto computes = [](const tgsi::Instruction& entry) {
        return entry.opcode != MOV && entry.opcode != NOP && entry.opcode != END && !entry.uses_texture_unit();
    };
    return translation.measurement.usage.lookups > limits.most.lookups ||
           uint64_t(std::ranges::count_if(translation.program.instructions, computes)) > uint64_t{2} * limits.most.alu;
}

// The fewest phases come first. If they hold too many results at once, spare phases are spent on smaller groups.
Translation try_groupings(const tgsi::Limits& limits, bool pack, const std::function<Translation(Strategy)>& finish) {
    Translation ungrouped = finish({pack});
    if (is_too_long_in_any_order(ungrouped, limits))
        return ungrouped;
    std::optional<Translation> fewest_phases;
    for (const Grouping grouping :
         {Grouping{false}, {true}, {false, limits.most.temporaries * 3 / 4}, {false, limits.most.temporaries / 2}}) {
        Translation result = finish({pack, grouping});
        if (!result.measurement.refusal)
            return result;
        if (!fewest_phases)
            fewest_phases = std::move(result);
    }
    return ungrouped.measurement.refusal ? *fewest_phases : ungrouped;
}

} // namespace

Translation fit_phases(const tgsi::Limits& limits, bool pack, const std::function<Translation(Strategy)>& finish) {
    if (!limits.lookups_in_phases)
        return finish({pack});
    Translation result = try_groupings(limits, pack, finish);
    // Packing makes swizzles, which r300 may have to pay for with instructions.
    if (result.measurement.refusal && pack && !is_too_long_in_any_order(result, limits))
        if (Translation unpacked = try_groupings(limits, false, finish); !unpacked.measurement.refusal)
            return unpacked;
    return result;
}

} // namespace tepui::ntt
