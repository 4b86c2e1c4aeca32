// From a lowered shader to machine code, on as many threads as it fits.
#pragma once

#include "broadcom/compiler/pack.h"
#include "compiler/nir/scheduling/schedule.h"
#include "compiler/options.h"

namespace tepui::v3d {

// What nir_schedule is told about V3D. Weights count half registers, since a lookup may return two channels in one.
class ScheduleCallbacks : public nir::ScheduleCallbacks {
public:
    static constexpr uint32_t register_weight = 2;

    explicit ScheduleCallbacks(const VariantKey& key) : key_(key) {}

    uint32_t latency(const nir::Shader& shader, nir::InstrId index) const override;
    uint32_t weight(const nir::Shader& shader, nir::InstrId index) const override;
    bool is_modifier(const nir::Shader& shader, nir::InstrId index) const override;
    nir::ExtraDependencies dependencies(const nir::Shader& shader, nir::InstrId index) const override;

private:
    const VariantKey& key_;
};

struct Job {
    const qpu::Device& device;
    const VariantKey& key;
    const CompileOptions& options;
    const nir::ScheduleCallbacks& callbacks;
};

// `launch` has what lowering put there, and gets the rest.
CompiledShader generate_code(const Job& job, const nir::Shader& shader, Launch& launch);

// statistics.cpp
struct CodeFacts {
    uint32_t peak_values = 0;
    uint32_t loops = 0;
    ScheduleMode mode = ScheduleMode::Latency;
    const mir::Allocation& allocation;
};
bool stalls_on_special_function(const qpu::Device& device, const qpu::Instruction& first, const qpu::Instruction& next);
Statistics gather_statistics(const qpu::Device& device, const Code& code, const Launch& launch, const CodeFacts& facts);
std::string shader_db_line(const CompiledShader& shader);
std::string make_listing(const qpu::Device& device, const Code& code, const Launch& launch);

} // namespace tepui::v3d
