#include "compiler/codegen/mir_passes.h"

#include "compiler/mir/analysis/explain.h"
#include "compiler/mir/scheduling/dependency_graph.h"
#include "compiler/pass_runner.h"
#include "util/bits.h"

namespace tepui::codegen {
namespace {

// A back end copies an instruction's location to all that it makes of it, so the finished code shows its spills.
void mark_spill_code(mir::Program& program, std::vector<SpillCode>& rows) {
    for (const mir::InstrId id : program.order) {
        mir::Instr& instr = program.instrs[id];
        if (instr.opcode != mir::pseudo::Spill && instr.opcode != mir::pseudo::Reload)
            continue;
        rows.push_back({std::bit_cast<SourceLine>(instr.location),
                        instr.opcode == mir::pseudo::Spill ? SpillRole::Store : SpillRole::Reload});
        instr.location = std::bit_cast<uint32_t>(SourceLine(SourceTrace::spill_file, uint32_t(rows.size())));
    }
}

} // namespace

Explanation* explanation_of(CompiledShader& shader, const CompileOptions& options) {
    if (options.explain && !shader.explanation)
        shader.explanation = std::make_shared<Explanation>();
    return shader.explanation.get();
}

void MirPasses::after(std::string_view pass, const mir::Program& program) const {
    PassRunner(options_, stage_, [&] {
        return mir::print(program, presentation_.opcode_text, presentation_.operand_text);
    }).after(pass);
}

mir::Pressure MirPasses::prepare(mir::Program& program) const {
    after("select-instructions", program);
    if (options_.validate)
        mir::validate(program);
    mir::prepare(program);
    after("construct-ssa", program);
    return mir::measure_pressure(program);
}

void MirPasses::report_pressure(const mir::Program& program, const mir::Pressure& pressure,
                                CompiledShader& shader) const {
    shader.statistics.registers = divide_up(pressure.peak[presentation_.bank], presentation_.units_per_register);
    if (Explanation* const explanation = explanation_of(shader, options_)) {
        explanation->pressure =
            mir::explain_pressure(program, presentation_.bank, presentation_.units_per_register, presentation_.names);
        explanation->pressure.unit = presentation_.unit;
    }
}

void MirPasses::schedule(mir::Program& program, const mir::ScheduleModel& model, const mir::Counts& budget) const {
    mir::schedule(program, model, budget);
    after("schedule-before-allocation", program);
    PassRunner(options_, stage_, [&] { return mir::print_dependencies(program, model); }).after("mir-latency-graph");
}

mir::Allocation MirPasses::allocate(mir::Program& program, const mir::Counts& budget, CompiledShader& shader) const {
    // Allocation removes the phis and copies that lead from a spilled value back to its variable in the source.
    const std::optional<mir::Program> unallocated = options_.explain ? std::optional(program) : std::nullopt;
    mir::Allocation allocation = mir::allocate(program, {.budget = budget,
                                                         .check = options_.validate,
                                                         .skip_optimistic = options_.stress.skip_optimistic_ra,
                                                         .tight_registers = options_.stress.tight_registers,
                                                         .spill_all = options_.stress.spill_all,
                                                         .after_spilling = [&] { after("spill", program); }});
    after("assign-registers", program);
    shader.statistics.spills = allocation.spills;
    shader.statistics.fills = allocation.fills;
    shader.statistics.allocator_moves = allocation.moves;
    if (unallocated) {
        Explanation& explanation = *explanation_of(shader, options_);
        explanation.spills = mir::explain_spills(*unallocated, program, allocation, presentation_.names);
        mark_spill_code(program, explanation.spill_code);
    }
    return allocation;
}

void MirPasses::schedule_allocated(mir::Program& program, const mir::ScheduleModel& model) const {
    mir::schedule_allocated(program, model);
    after("schedule-after-allocation", program);
}

} // namespace tepui::codegen
