#include "amd/compiler/statistics.h"

#include "amd/isa/text.h"
#include "amd/isa/timing.h"
#include "compiler/codegen/explain.h"
#include "util/text.h"

namespace tepui::rdna {
namespace {

const char* unit_name(Unit unit) {
    constexpr const char* names[] = {
        "control",       "control", "scalar ALU", "vector ALU", "slow vector ALU", "64-bit float ALU", "scalar memory",
        "vector memory", "LDS",     "export",     "LDS"};
    return names[unsigned(unit)];
}

} // namespace

void count_statistics(const MachineCode& code, const ShaderLaunch& launch, const Occupancy& occupancy,
                      const Selection& selection, const mir::Allocation& allocation, Statistics& statistics) {
    const bool fragment = occupancy.stage == Stage::Fragment;
    // Mesa leaves every colour in a VGPR for its epilogue. To compare fairly, each that we do not counts as a move.
    statistics.instructions = selection.scalar_colors;
    uint32_t bytes = 4 * selection.scalar_colors, waits = 0;
    for (const Line& line : code.lines) {
        if (fragment && line.epilog)
            continue;
        ++statistics.instructions;
        bytes += 4 * size_in_dwords(line.instr);
        waits += line.instr.op == Op::s_waitcnt;
    }
    const uint32_t waves = occupancy.resident_waves(launch);
    statistics.occupancy = occupancy.reported(waves);
    statistics.loops = selection.loops;
    statistics.scratch_bytes = launch.scratch_bytes_per_wave;
    statistics.counters = {{"sgprs", allocation.used[SgprBank]},
                           {"pessimistic_placements", allocation.pessimistic},
                           {"wave_size", launch.wave_size},
                           {"vgprs", launch.vgprs},
                           {"user_sgprs", uint32_t(launch.user_words.size() + 2)},
                           {"lds_bytes", launch.lds_bytes},
                           {"code_bytes", bytes},
                           {"waits", waits},
                           {"all_instructions", uint32_t(code.lines.size())}};
    // Mesa's figures, which these lines are compared with, have no other graphics stage.
    if (fragment || occupancy.stage == Stage::Compute)
        statistics.shader_db_line =
            fmt::format("{} shader: {} inst, {} code-size, {} vgprs, {} waves, {} spills, {} scratch, {} color-outputs",
                        fragment ? "FS" : "CS", statistics.instructions, bytes, launch.vgprs, waves, statistics.spills,
                        statistics.scratch_bytes, selection.color_outputs);
}

std::vector<MachineInstruction> explain_code(const CompiledShader& shader, const ShaderLaunch& launch) {
    const unsigned wave_size = launch.wave_size;
    const Program program = decode_program(words_from_bytes(shader.code), launch.generation);
    codegen::Timeline timeline;
    std::deque<PendingResult> vm, lgkm; // what those counters of s_waitcnt count, oldest first
    std::vector<PendingResult> computed(vgpr_count); // the ALU's latest result in each VGPR
    for (uint32_t i = 0; i < shader.source_lines.size(); ++i) { // the padding after the code has no line
        const Instr& instr = program.instrs[i];
        const OpInfo& op = info(instr.op);
        const std::optional<uint32_t> target = op.unit == Unit::Branch ? program.branch_target(i) : std::nullopt;
        MachineInstruction& entry =
            timeline.add(target ? fmt::format("{} {}", op.name, *target) : print(instr, wave_size, launch.generation),
                         shader.source_lines[i]);
        entry.target = target;
        entry.falls_through = instr.op != Op::s_branch && instr.op != Op::s_endpgm;
        timeline.occupy(unit_name(op.unit), issue_cycles(instr, wave_size, launch.generation));
        const auto for_each_vgpr = [&](Slot slot, const auto& visit) {
            for (unsigned k = 0, size = operand_size(instr, slot, wave_size); k < size; ++k)
                if (const Reg reg = operand_reg(instr, slot, k); is_vgpr(reg))
                    visit(computed[reg - first_vgpr]);
        };
        for (const Slot slot : {Src0, Src1, Src2, Src3, Dst})
            if (slot != Dst || op.has(OpFlag::ReadsDst))
                for_each_vgpr(slot, [&](const PendingResult& result) { timeline.wait_for(result); });
        for (const Slot slot : {Dst, Sdst})
            for_each_vgpr(slot, [&](PendingResult& result) {
                const bool is_awaited = op.is_valu() || op.unit == Unit::ParameterLoad;
                result = timeline.result(unit_name(op.unit), is_awaited ? result_latency(op.unit) : 0);
            });
        if (instr.op == Op::s_waitcnt) {
            timeline.wait_for(vm, WaitCounts::unpack(instr.imm).vm);
            timeline.wait_for(lgkm, WaitCounts::unpack(instr.imm).lgkm);
        }
        if (op.unit == Unit::Smem || op.unit == Unit::Lds || (op.unit == Unit::Vmem && op.has(OpFlag::Loads)))
            (op.unit == Unit::Vmem ? vm : lgkm).push_back(timeline.result(unit_name(op.unit), result_latency(op.unit)));
    }
    return timeline.finish();
}

OccupancyReport explain_occupancy(const Occupancy& occupancy, const ShaderLaunch& launch,
                                  const RegisterBudget& budget) {
    OccupancyReport report{.unit = occupancy.stage == Stage::Fragment ? "waves" : "subgroups",
                           .registers_needed = budget.vgprs_needed,
                           .registers_taken = launch.vgprs,
                           .resident = occupancy.resident_waves(launch)};
    for (uint32_t vgprs = 0; vgprs < vgpr_count;) {
        vgprs = occupancy.free_vgprs(vgprs + 1);
        report.steps.push_back({vgprs, occupancy.reported(occupancy.waves_by_vgprs(vgprs))});
    }
    if (budget.vgprs_for_samples != 0)
        report.caps.push_back(
            {"room kept for lookups", occupancy.reported(occupancy.waves_by_vgprs(budget.vgprs_for_samples))});
    if (launch.lds_bytes != 0)
        report.caps.push_back(codegen::describe_cap(
            occupancy.stage == Stage::Compute ? "shared memory" : "the LDS that holds its vertices", "bytes",
            launch.lds_bytes, occupancy.core.lds_granule,
            [&](uint32_t bytes) { return occupancy.reported(occupancy.waves_by_lds(bytes)); }));
    return report;
}

} // namespace tepui::rdna
