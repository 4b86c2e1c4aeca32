// Schedules and selects a lowered shader, for as many threads as it fits.
#pragma once

#include "broadcom/compiler/context.h"
#include "broadcom/compiler/select.h"
#include "compiler/explanation.h"
#include "compiler/mir/passes.h"

namespace tepui::v3d {

// What nir_schedule is told about V3D. Weights count half registers, since a lookup may return two channels in one.
class ScheduleCallbacks : public nir::ScheduleCallbacks {
public:
    static constexpr uint32_t register_weight = 2;

    // Whether the instruction waits for a result from the TMU.
    static bool is_request(const nir::Shader& shader, nir::InstrId index);
    uint32_t latency(const nir::Shader& shader, nir::InstrId index) const override;
    uint32_t weight(const nir::Shader& shader, nir::InstrId index) const override;
    bool is_modifier(const nir::Shader& shader, nir::InstrId index) const override;
    nir::ExtraDependencies dependencies(const nir::Shader& shader, nir::InstrId index) const override;
};

// Moves a vertex shader's output stores later, as far as that keeps the pressure within `threshold`.
void delay_output_stores(const nir::Shader& shader, uint32_t threshold, nir::Schedule& schedule);

// Why the choice fell as it did, for `tepui explain`.
struct ChoiceReasons {
    unsigned max_threads = qpu::max_threads; // whatever the registers
    const char* thread_limit = ""; // what keeps that below the most
    uint32_t least_registers = 0;
    std::optional<PressureReport> least_pressure; // of a schedule that needs fewer registers than the chosen one
};

struct ThreadChoice {
    Selection selection; // in SSA form
    unsigned threads;
    ScheduleMode mode;
    mir::Pressure pressure;
    ChoiceReasons reasons; // only with CompileOptions::explain
};

// The program fits the registers of that many threads without spills, unless they are the fewest that the device has.
ThreadChoice choose_threads(const CompileContext& context, const mir::Target& target, const nir::Shader& shader,
                            UniformTable& uniforms, Launch& launch);

// Whether the larger batches of two threads clearly outweigh the latency that four hide.
bool is_faster_on_two_threads(const nir::Shader& shader);

} // namespace tepui::v3d
