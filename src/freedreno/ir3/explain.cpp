// Describes finished code to `tepui explain`.
#include "compiler/codegen/explain.h"
#include "freedreno/ir3/statistics.h"
#include "freedreno/isa/assembly.h"
#include "freedreno/isa/counts.h"
#include "freedreno/isa/hazards.h"

namespace tepui::ir3 {
namespace {

const char* unit_of(const adreno::Instruction& instruction) {
    constexpr const char* by_category[] = {"control",           "ALU",     "ALU",    "ALU",
                                           "special functions", "texture", "memory", "control"};
    if (adreno::info(instruction.op).is_varying)
        return "varyings";
    return instruction.op == adreno::Op::Nop ? "nops" : by_category[instruction.category()];
}

} // namespace

std::vector<MachineInstruction> explain_code(const Listing& listing, const ShaderLaunch& launch, bool wide) {
    using adreno::Op;
    codegen::Timeline timeline;
    std::deque<PendingResult> ss, sy; // the results behind each flag
    for (const TexturePrefetch& prefetch : launch.prefetches)
        sy.push_back(
            {.unit = "texture", .latency = adreno::result_latency({.op = Op::Sam, .mask = prefetch.mask}, wide)});
    bool in_preamble = false;
    for (uint32_t i = 0; i < listing.size(); ++i) {
        const adreno::Instruction& instruction = listing.code[i];
        MachineInstruction& entry = timeline.add(adreno::to_text(instruction, i), listing.notes[i].line);
        entry.falls_through = instruction.op != Op::Jump && instruction.op != Op::End && instruction.op != Op::Chsh;
        if (adreno::info(instruction.op).is_branch)
            entry.target = i + instruction.target;
        // The preamble runs once for a whole draw, so it is not charged.
        if (in_preamble || instruction.op == Op::Shps) {
            in_preamble = instruction.op != Op::Shpe;
            continue;
        }
        timeline.occupy(unit_of(instruction), instruction.slots());
        if (instruction.nop != 0)
            timeline.occupy("nops", instruction.nop);
        if (instruction.ss)
            timeline.wait_for(ss, 0);
        if (instruction.sy)
            timeline.wait_for(sy, 0);
        if (const adreno::Sync sync = adreno::result_sync(instruction); sync != adreno::Sync::None)
            (sync == adreno::Sync::Ss ? ss : sy)
                .push_back(timeline.result(unit_of(instruction),
                                           instruction.slots() - 1 + adreno::result_latency(instruction, wide)));
    }
    return timeline.finish();
}

} // namespace tepui::ir3
