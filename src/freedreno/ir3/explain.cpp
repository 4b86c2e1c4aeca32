#include "freedreno/ir3/explain.h"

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

// The latest result behind one sync flag.
struct Outstanding {
    const char* unit = "";
    uint64_t ready = 0;

    void wait(uint64_t& now, MachineInstruction& entry) const {
        if (ready > now)
            entry.costs.push_back({unit, 0, uint32_t(ready - now)});
        now = std::max(now, ready);
    }
};

} // namespace

std::vector<MachineInstruction> explain_code(const Listing& listing, bool wide) {
    using adreno::Op;
    std::vector<MachineInstruction> out;
    uint64_t now = 0;
    Outstanding ss, sy;
    bool in_preamble = false;
    for (uint32_t i = 0; i < listing.size(); ++i) {
        const adreno::Instruction& instruction = listing.code[i];
        MachineInstruction& entry = out.emplace_back();
        entry.text = adreno::to_text(instruction, i);
        entry.line = listing.notes[i].line;
        entry.falls_through = instruction.op != Op::Jump && instruction.op != Op::End && instruction.op != Op::Chsh;
        if (adreno::info(instruction.op).is_branch)
            entry.target = i + instruction.target;
        // The preamble runs once for a whole draw.
        if (in_preamble || instruction.op == Op::Shps) {
            in_preamble = instruction.op != Op::Shpe;
            continue;
        }
        entry.costs = {{unit_of(instruction), instruction.slots()}};
        if (instruction.nop != 0)
            entry.costs.push_back({"nops", instruction.nop});
        if (instruction.ss)
            ss.wait(now, entry);
        if (instruction.sy)
            sy.wait(now, entry);
        now += instruction.slots();
        if (const adreno::Sync sync = adreno::result_sync(instruction); sync != adreno::Sync::None)
            (sync == adreno::Sync::Ss ? ss : sy) = {unit_of(instruction),
                                                    now + adreno::result_latency(instruction, wide)};
        now += instruction.nop;
    }
    return out;
}

OccupancyReport explain_waves(const Context& context, uint32_t units_needed, uint32_t waves) {
    OccupancyReport report{.unit = "waves",
                           .registers_needed = divide_up(units_needed, 2),
                           .registers_taken = 4 * context.launch.full_registers,
                           .resident = waves};
    for (uint32_t vec4s = 0; vec4s < max_register_vec4s;) {
        vec4s = vec4s_at_same_waves(vec4s + 1, context.lanes());
        report.steps.push_back({4 * vec4s, adreno::waves_by_registers(vec4s, context.lanes())});
    }
    if (const uint32_t depth = context.launch.branch_stack; depth != 0) {
        OccupancyCap cap{"the branch stack", adreno::waves_by_branch_stack(depth), "places where lanes wait", depth,
                         depth};
        while (cap.amount_for_more > 1 && adreno::waves_by_branch_stack(cap.amount_for_more) == cap.occupancy)
            --cap.amount_for_more;
        report.caps.push_back(cap);
    }
    const Interface& interface = context.shader.interface;
    if (const uint32_t bytes = interface.shared_bytes; bytes != 0) {
        const auto waves_with = [&](uint32_t size) { return waves_by_shared_memory(size, context); };
        OccupancyCap cap{"shared memory", waves_with(bytes), "bytes", bytes, align_up(bytes, 1024)};
        while (cap.amount_for_more > 1024 && waves_with(cap.amount_for_more) == cap.occupancy)
            cap.amount_for_more -= 1024;
        report.caps.push_back(cap);
    }
    return report;
}

} // namespace tepui::ir3
