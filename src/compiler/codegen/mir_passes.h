// Takes a selected program through mir. Every native back end does that in the same way:
//
//     const MirPasses passes(options, stage, {...});
//     const mir::Pressure pressure = passes.prepare(program);
//     passes.report_pressure(program, pressure, shader);
//     const mir::Counts budget = ...;                      // the chip's own choice of occupancy
//     passes.schedule(program, model, budget);             // optional
//     const mir::Allocation allocation = passes.allocate(program, budget, shader);
//     passes.schedule_allocated(program, model);           // optional
//
// This class names each pass for --print-after, applies the options for validation and stress, and fills in the
// statistics and the parts of the explanation that mir knows. It holds no program, so a back end may select several and
// keep the best.
#pragma once

#include "compiler/compiled.h"
#include "compiler/mir/form/text.h"
#include "compiler/mir/passes.h"
#include "compiler/mir/scheduling/schedule.h"
#include "compiler/options.h"

namespace tepui::codegen {

// How a back end's mir is shown to the user.
struct MirPresentation {
    mir::BankId bank = 0; // the register file that limits occupancy
    uint32_t units_per_register = 1; // how many of that bank's units hold 32 bits
    const char* unit = "registers"; // what `tepui explain` calls those registers
    std::span<const std::string> names; // the source's variables, as mir::ValueInfo::name numbers them
    mir::OpcodeText opcode_text;
    mir::OperandText operand_text;
};

// The shader's explanation, which the first call makes, or null if the options ask for none.
Explanation* explanation_of(CompiledShader& shader, const CompileOptions& options);

class MirPasses {
public:
    MirPasses(const CompileOptions& options, Stage stage, MirPresentation presentation)
        : options_(options), stage_(stage), presentation_(std::move(presentation)) {}

    // Brings a freshly selected program into SSA form, and measures the registers that it needs.
    mir::Pressure prepare(mir::Program& program) const;
    // Sets Statistics::registers and Explanation::pressure. Call it before schedule(), which spends spare registers.
    void report_pressure(const mir::Program& program, const mir::Pressure& pressure, CompiledShader& shader) const;
    void schedule(mir::Program& program, const mir::ScheduleModel& model, const mir::Counts& budget) const;
    // Spills to the budget and assigns registers. Sets the statistics of spills, fills and moves, and
    // Explanation::spills.
    mir::Allocation allocate(mir::Program& program, const mir::Counts& budget, CompiledShader& shader) const;
    void schedule_allocated(mir::Program& program, const mir::ScheduleModel& model) const;

    // Offers the program to --print-after. A back end calls this after a pass of its own on mir.
    void after(std::string_view pass, const mir::Program& program) const;

private:
    const CompileOptions& options_;
    Stage stage_;
    MirPresentation presentation_;
};

} // namespace tepui::codegen
