// The TGSI back end's passes, in order.
//
// First nir is lowered to what the driver has, and shaped so that each operand is one vec4 register. Selection then
// gives a virtual program, which is TGSI with unlimited temporaries. Those are coalesced and allocated, and the last
// passes fit the real program to the chip. The "old chips" are i915, r300 and r500, which come from before Direct3D 10.
#include "gallium/auxiliary/ntt/backend.h"

#include <algorithm>

#include "compiler/nir/lowering/lower_floats.h"
#include "compiler/nir/pass_runner.h"
#include "gallium/auxiliary/ntt/translation.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"

namespace tepui::ntt {
namespace {

// One stage on its way.
struct Job {
    nir::Shader& shader;
    tgsi::Limits limits;
    nir::Passes passes;
    const char* indexed = nullptr; // what lower_indexing() made selects of
};

// These come before the varyings are fitted, since they change the coordinates of lookups.
void lower_for_old_chips(Job& job, const VariantKey& key) {
    if (!job.limits.modern_operands)
        job.indexed = job.passes.run("select-by-index", lower_indexing, job.shader, job.limits);
    if (job.limits.interpolators) {
        job.limits.interpolators->spare_colors_take_generics &= !key.flat_shade;
        job.passes.run("lower-fragment-state", lower_fragment_state, job.shader, job.limits);
    }
}

Semantics fit_varyings(const Job& vertex, const Job& fragment, const VariantKey& key) {
    // Each of these passes changes both shaders.
    const auto after = [&](std::string_view name) {
        vertex.passes.after(name);
        fragment.passes.after(name);
    };
    undo_perspective(vertex.shader, fragment.shader);
    after("undo-perspective");
    if (!vertex.limits.modern_operands) {
        clip_by_discarding(vertex.shader, fragment.shader, key.clip_planes);
        after("clip-by-discarding");
    }
    if (fragment.limits.lookups_in_phases) {
        place_coordinates(vertex.shader, fragment.shader);
        after("place-coordinates");
    }
    Semantics semantics = assign_colors(vertex.shader, fragment.shader, *fragment.limits.interpolators, key);
    after("assign-colors");
    return semantics;
}

// The passes that count uses need the dead code of the one before to be gone.
void lower_and_shape(const Job& job, const Bindings& bindings) {
    nir::Shader& shader = job.shader;
    const nir::Passes& passes = job.passes;
    if (job.limits.loop_turns != tgsi::unlimited && job.limits.has_branches())
        passes.run("mark-long-loops", mark_long_loops, shader, job.limits);
    passes.run("lower-subgroups", lower_subgroups, shader, job.limits);
    passes.run("lower-float-atomics", nir::lower_float_atomics, shader,
               [](const nir::Instr& atomic) { return atomic.atomic() == nir::AtomicOp::FAdd; });
    passes.run("lower-wide-values", lower_wide_values, shader, job.limits);
    passes.run("lower-operations", lower_operations, shader, job.limits);
    passes.run("lower-loads", lower_loads, shader, job.limits);
    if (!job.limits.has_integers()) {
        nir::remove_dead_code(shader);
        passes.run("lower-integers", lower_integers, shader, job.limits, bindings.launch.constant_data_slot);
    }
    passes.run("split-vectors", split_vectors, shader, job.limits);
    nir::remove_dead_code(shader);
    passes.run("fuse", nir::fuse_multiply_add, shader);
    if (passes.run("merge-scalars", merge_scalars, shader, job.limits)) {
        nir::remove_dead_code(shader);
        passes.run("fuse", nir::fuse_multiply_add, shader);
    }
    if (!job.limits.becomes_glsl)
        passes.run("split-stores", split_stores, shader);
    nir::remove_dead_code(shader);
    passes.run("sink", nir::sink_instructions, shader);
    nir::remove_dead_code(shader);
}

Allocation allocate_registers(const VirtualProgram& program, const tgsi::Limits& limits, bool pack,
                              const CompileOptions& options) {
    // These two passes leave the program as it is, so its text is shown with the homes that they chose.
    const auto after = [&](std::string_view name, std::span<const Home> homes) {
        PassRunner(options, program.stage, [&] { return print(program, homes); }).after(name);
    };
    Liveness liveness = find_liveness(program);
    const Webs webs = coalesce(program, std::move(liveness.channels), limits);
    after("coalesce", webs.homes);
    Allocation allocation = limits.reuses_temporaries ? Allocation() : allocate_apart(program, webs);
    if (limits.reuses_temporaries || allocation.temporaries > limits.most.temporaries)
        allocation = allocate(program, webs, liveness.arrays, pack);
    after("assign-registers", allocation.homes);
    if (options.validate)
        check_allocation(program, allocation);
    return allocation;
}

Translation finish(const VirtualProgram& unallocated, const tgsi::Limits& limits, const Bindings& bindings, bool pack,
                   const CompileOptions& options) {
    Translation result{apply_allocation(unallocated, allocate_registers(unallocated, limits, pack, options))};
    tgsi::Program& program = result.program;
    const PassRunner passes(options, program.stage, [&] { return tgsi::print(program); });
    passes.after("apply-allocation");
    passes.run("split-long-loops", split_long_loops, program, unallocated.long_loops, limits.loop_turns);
    passes.run("flatten-deep-branches", flatten_deep_branches, program, limits);
    passes.run("pack-immediates", pack_immediates, program);
    passes.run("tidy-swizzles", tidy_swizzles, program);
    if (!limits.modern_operands && !bindings.by_driver)
        result.constant_slots = passes.run("compact-constants", compact_constants, program);
    if (limits.work_around != nullptr)
        passes.run("work-around-driver", limits.work_around, program);
    result.measurement = tgsi::measure(program, limits);
    if (options.explain)
        result.unallocated = unallocated;
    return result;
}

ScheduleMode schedule_mode(const CompileOptions& options) {
    return options.stress.fallback_scheduler ? ScheduleMode::Fallback : ScheduleMode::Pressure;
}

// Everything after the binding pass.
Translation translate(const Job& job, const Semantics& semantics, Bindings& bindings, const CompileOptions& options) {
    nir::Shader& shader = job.shader;
    const tgsi::Limits& limits = job.limits;
    lower_and_shape(job, bindings);
    job.passes.run("schedule-pressure", schedule_for_temporaries, shader, schedule_mode(options));

    VirtualProgram program = select(shader, limits, semantics, bindings);
    const PassRunner passes(options, shader.stage(), [&] { return print(program); });
    passes.after("select-instructions");
    if (limits.absolute != tgsi::Absolute::Free)
        passes.run("expand-absolutes", expand_absolutes, program);
    if (limits.presubtracts)
        passes.run("shape-presubtractions", shape_presubtractions, program);
    return fit_phases(limits, !options.stress.skip_optimistic_ra, [&](const Strategy& strategy) {
        if (!strategy.grouping)
            return finish(program, limits, bindings, strategy.pack, options);
        VirtualProgram grouped = program;
        PassRunner(options, shader.stage(), [&] {
            return print(grouped);
        }).run("group-lookups", group_lookups, grouped, *strategy.grouping);
        return finish(grouped, limits, bindings, strategy.pack, options);
    });
}

CompiledShader compile_stage(const Job& job, const Semantics& semantics, const CompileOptions& options) {
    nir::Shader& shader = job.shader;
    Bindings bindings = job.passes.run("lower-bindings", lower_bindings, shader, job.limits);
    Translation translation = translate(job, semantics, bindings, options);
    blame_indexing(translation, job.limits, job.indexed);
    // The interface is published, and the launch refers to the resources as the source declared them.
    shader.interface.resources = std::move(bindings.source_resources);
    return report(shader, job.limits, translation, std::move(bindings.launch), schedule_mode(options), options);
}

class TgsiBackend final : public Backend {
public:
    explicit TgsiBackend(const Chip& chip) : Backend(chip), driver_(gallium::driver_of(chip)) {}

    nir::Tuning tuning(Stage stage, const CompileOptions&) const override { return tuning_for(driver_.limits(stage)); }
    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override;

private:
    const tgsi::Driver& driver_;
};

std::vector<CompiledShader> TgsiBackend::compile(std::span<nir::Shader> stages, const VariantKey& key,
                                                 const CompileOptions& options) const {
    std::vector<Job> jobs;
    for (nir::Shader& shader : stages) {
        jobs.push_back({shader, driver_.limits(shader.stage()), {options, shader}});
        lower_for_old_chips(jobs.back(), key);
    }
    const bool fits_varyings = jobs.size() == 2 && jobs[1].limits.interpolators;
    const Semantics semantics = fits_varyings ? fit_varyings(jobs[0], jobs[1], key) : Semantics();
    std::vector<CompiledShader> compiled;
    compiled.reserve(jobs.size());
    for (const Job& job : jobs)
        compiled.push_back(compile_stage(job, semantics, options));
    return compiled;
}

} // namespace

nir::Tuning tuning_for(const tgsi::Limits& limits) {
    nir::Tuning tuning;
    tuning.scalar = false;
    tuning.flatten_cost = 16; // in scalars, of which an instruction does four
    tuning.register_budget = 4 * std::min(limits.most.temporaries, 64U);
    // Where length has no limit, unroll about as much as Mesa does.
    if (limits.count == nullptr)
        tuning.unroll_instructions = 4000;
    tuning.has_loops = tuning.has_branches = limits.has_branches();
    tuning.has_constant_data = limits.indexed_constants;
    tuning.select_array_scalars = limits.modern_operands ? 4 : 4 * limits.most.constants;
    return tuning;
}

Translation translate_bound(nir::Shader& shader, const tgsi::Limits& limits, const CompileOptions& options) {
    Bindings bindings{.by_driver = true};
    return translate({shader, limits, {options, shader}}, {}, bindings, options);
}

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<TgsiBackend>(chip);
}

} // namespace tepui::ntt
