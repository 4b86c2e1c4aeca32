// The way of a shader through the a630 back end.
#include "freedreno/ir3/backend.h"

#include <algorithm>

#include "compiler/link/limits.h"
#include "compiler/link/link.h"
#include "compiler/mir/analysis/explain.h"
#include "compiler/nir/analysis/linear_offset.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/passes.h"
#include "compiler/nir/scheduling/schedule.h"
#include "freedreno/ir3/explain.h"
#include "freedreno/ir3/lower.h"
#include "freedreno/ir3/selector.h"
#include "freedreno/ir3/statistics.h"
#include "freedreno/isa/hazards.h"
#include "freedreno/isa/reconvergence.h"
#include "util/archive.h"
#include "util/text.h"

namespace tepui::ir3 {
namespace {

// The stages of a pipeline share the constant file.
constexpr uint32_t pipeline_const_vec4s = 512;
constexpr uint32_t stage_const_vec4s = 256;
// Mesa never gives a vertex shader fewer.
constexpr uint32_t least_vertex_const_vec4s = 8;

// Weights are in half registers.
class NirTiming : public nir::ScheduleCallbacks {
    uint32_t latency(const nir::Shader& shader, nir::InstrId index) const override {
        const nir::Instr& instr = shader[index];
        if (instr.has(nir::trait::alu))
            return weight(shader, index) == 0 ? 0 : instr.has(nir::trait::slow) ? 10 : 3;
        const bool loads = instr.has(nir::trait::texture | nir::trait::reads) || instr.op == nir::Op::load_ubo_row;
        return loads ? 40 : 0;
    }

    bool is_modifier(const nir::Shader& shader, nir::InstrId index) const override {
        return shader[index].op == nir::Op::fneg || shader[index].op == nir::Op::fabs;
    }

    uint32_t weight(const nir::Shader& shader, nir::InstrId index) const override {
        const nir::Instr& instr = shader[index];
        const nir::Instr& value =
            instr.op == nir::Op::fneg || instr.op == nir::Op::f2f ? shader.def(shader.source(instr, 0)) : instr;
        // An indexed constant must be copied to a register before a0.x changes.
        if ((value.op == nir::Op::load_const_file && !shader.source(value, 0)) ||
            value.op == nir::Op::load_driver_constant || value.op == nir::Op::load_workgroup_id)
            return 0;
        return instr.bit_size == 16 ? 1 : 2;
    }
};

void note_small_types(Context& context) {
    const nir::Shader& shader = context.shader;
    for (const nir::Instr& instr : shader.instrs) {
        context.has_float16 |= instr.op == nir::Op::f2f;
        if (instr.op == nir::Op::load_ssbo || instr.op == nir::Op::store_ssbo)
            context.launch.byte_ranges |= nir::accessed_bits(shader, instr) < 32;
        context.launch.byte_ranges |= instr.op == nir::Op::ssbo_size && instr.has_flag(nir::flag::exact);
    }
}

void lower_nir(Context& context) {
    nir::Shader& shader = context.shader;
    const nir::OpSet moves_halves{nir::Op::load_shared, nir::Op::store_shared};
    nir::merge_small_accesses(shader, moves_halves);
    note_small_types(context);
    nir::lower_small_accesses(shader,
                              {nir::Op::load_uniform, nir::Op::load_constant, nir::Op::load_ubo, nir::Op::load_ssbo,
                               nir::Op::store_ssbo, nir::Op::load_shared, nir::Op::store_shared, nir::Op::load_global,
                               nir::Op::store_global},
                              moves_halves);
    nir::lower_int64(shader);
    nir::lower_small_types(shader, nir::HalfFloats::Native);
    lower_lone_invocations(context);
    lower_geometry(context);
    lower_subgroups(context);
    if (context.unnests)
        unnest_control_flow(shader);
    lower_precision(context);
    lower_system(context);
    lower_memory(context);
    nir::lower_int64(shader); // splitting a global access adds to its address
    nir::reassociate(shader, {.fuses = true, .free_load = nir::Op::load_const_file});
    hoist_to_preamble(context);
    nir::fuse_multiply_add(shader);
    nir::hoist_invariants(shader, context.tuning.register_budget * 3 / 8);
    nir::sink_instructions(shader);
    nir::remove_dead_code(shader);
}

// The most lookups of one block that could be under way together. A lookup's round is the longest chain of lookups
// that leads to it.
uint32_t largest_lookup_batch(const nir::Shader& shader) {
    std::vector<uint32_t> rounds(shader.size());
    std::vector<uint32_t> batches;
    uint32_t largest = 0;
    uint32_t block_start = 0;
    for (uint32_t index = 1; index < shader.size(); ++index) {
        const nir::Instr& instr = shader[index];
        if (instr.has(nir::trait::control)) {
            block_start = index;
            batches.clear();
        }
        for (const nir::Value source : shader.sources(instr))
            if (source.index() > block_start)
                rounds[index] = std::max(rounds[index], rounds[source.index()]);
        if (instr.has(nir::trait::texture)) {
            batches.resize(std::max<size_t>(batches.size(), ++rounds[index]));
            largest = std::max(largest, ++batches[rounds[index] - 1]);
        }
    }
    return largest;
}

// The registers worth having, in units. Each wait for lookups costs the same however many there are, so a shader with
// a large batch gets room for several results at once, even at the price of some waves.
uint32_t units_wanted(const Context& context, Explanation* explanation) {
    const uint32_t batch = context.shader.interface.resources.empty() ? 0 : largest_lookup_batch(context.shader);
    const uint32_t vec4s = batch < 8 ? 1 : std::min(3 + batch * 3 / 4, 16U);
    if (explanation != nullptr &&
        adreno::waves_by_registers(vec4s, context.lanes()) < adreno::waves_by_registers(1, context.lanes()))
        explanation->decide(Decision::Topic::Occupancy,
                            fmt::format("at most {} waves, to have registers for the results of {} independent lookups",
                                        adreno::waves_by_registers(vec4s, context.lanes()), batch));
    return vec4s_at_same_waves(vec4s, context.lanes()) * units_per_vec4;
}

ScheduleMode schedule_nir(Context& context, uint32_t units, Explanation* explanation) {
    const NirTiming timing;
    nir::Scheduler scheduler(context.shader, timing);
    ScheduleMode mode = scheduler.incoming_peak() > units ? ScheduleMode::Pressure : ScheduleMode::Latency;
    if (context.options.stress.fallback_scheduler)
        mode = ScheduleMode::Fallback;
    if (explanation != nullptr)
        explanation->decide(
            Decision::Topic::Schedule,
            fmt::format("{} mode: in the order of the source about {} registers are live, and {} waves allow {}",
                        schedule_mode_name(mode), divide_up(scheduler.incoming_peak(), 2),
                        adreno::waves_by_registers(units / units_per_vec4, context.lanes()), units / 2));
    // Selection adds copies and temporaries, which must not cost the shader its highest wave count.
    const bool at_most_waves = units == vec4s_at_same_waves(1, context.lanes()) * units_per_vec4;
    nir::apply_schedule(context.shader, scheduler.run(mode, at_most_waves ? units * 13 / 16 : units));
    return mode;
}

// In a large shader, vectors and halves need spare registers to be placed without moves.
uint32_t with_spare_units(Stage stage, uint32_t required) {
    const bool crowded = required > (stage == Stage::Fragment ? 8 : 24) * units_per_vec4;
    return required + (crowded ? units_per_vec4 : 0);
}

// All the registers that the best occupancy within reach leaves room for.
uint32_t choose_register_budget(const Context& context, const MachineCode& code, uint32_t units) {
    uint32_t vec4s = context.options.stress.min_threads ? max_register_vec4s : divide_up(units, units_per_vec4);
    if (code.has_barrier)
        vec4s = std::min(vec4s, vec4s_for_waves(context.barrier_waves(), context.lanes()));
    return vec4s_at_same_waves(vec4s, context.lanes()) * units_per_vec4;
}

// Each entry holds at least one lane, so single waves never need more than the chip has.
void set_branch_stack(Context& context, const Listing& listing) {
    const uint32_t depth = adreno::branch_stack_depth(listing.code);
    context.launch.branch_stack = std::min(depth, adreno::branch_stack_entries);
    if (depth > adreno::branch_stack_entries && context.stage() == Stage::Fragment)
        context.launch.wave_lanes = adreno::single_wave_lanes;
}

// Instruction fetch runs ahead, so the code ends in nops up to a multiple of 16 instructions.
void encode_shader(CompiledShader& result, const Listing& listing) {
    const uint32_t padded = std::max(align_up(listing.size(), 16), listing.size() + 4);
    result.code = adreno::encode_program(listing.code);
    result.code.resize(8 * size_t{padded});
    for (const Note& note : listing.notes)
        result.source_lines.push_back(note.line);
    result.source_lines.resize(padded);
}

CompiledShader compile_shader(Context& context, bool binning) {
    const Stress& stress = context.options.stress;
    CompiledShader result{.stage = context.stage(), .binning = binning};
    lower_nir(context);
    if (context.options.explain)
        result.explanation = std::make_shared<Explanation>();
    Explanation* const explanation = result.explanation.get();
    const uint32_t wanted = units_wanted(context, explanation);
    result.statistics.schedule_mode = schedule_nir(context, wanted, explanation);

    const mir::Target target = describe_target(stress.tight_registers ? 1 : 4);
    MachineCode code(target);
    select_instructions(context, code);
    mir::prepare(code.program);
    const mir::Pressure pressure = mir::measure_pressure(code.program);
    const uint32_t needed = with_spare_units(context.stage(), pressure.required[RegisterBank]);
    const std::optional<mir::Program> unscheduled = explanation != nullptr ? std::optional(code.program) : std::nullopt;
    mir::AllocateOptions allocate{.check = context.options.validate,
                                  .skip_optimistic = stress.skip_optimistic_ra,
                                  .tight_registers = stress.tight_registers,
                                  .spill_all = stress.spill_all};
    allocate.budget[RegisterBank] = choose_register_budget(context, code, std::max(needed, wanted));
    const TimingModel timing(code, context.is_wide());
    // Halves cannot reach the upper registers, so the allocator cannot use a large budget to the last unit.
    mir::Counts schedule_budget = allocate.budget;
    schedule_budget[RegisterBank] -= allocate.budget[RegisterBank] > adreno::lane_registers ? units_per_vec4 : 0;
    mir::schedule(code.program, timing, schedule_budget);
    pin_prefetches(code, allocate.budget[RegisterBank]);
    const mir::Allocation allocation = mir::allocate(code.program, allocate);
    mir::schedule_allocated(code.program, timing);

    Listing listing = emit_code(context, code, allocation);
    predicate_branches(listing);
    legalize(listing, context.launch);
    merge_repeats(listing);
    if (const auto hazard = context.options.validate ? adreno::find_hazard(listing.code) : std::nullopt)
        fail(ErrorKind::Internal, "{}", hazard->describe(listing.code));
    encode_shader(result, listing);

    context.launch.const_vec4s = std::max(align_up(divide_up(context.consts.used_words(), 4), 4),
                                          context.stage() == Stage::Vertex ? least_vertex_const_vec4s : 0);
    context.launch.dispatch_base = context.key.dispatch_base;
    set_branch_stack(context, listing);
    if (stress.min_threads)
        context.launch.full_registers = allocate.budget[RegisterBank] / units_per_vec4;
    result.launch = to_archive(context.launch);
    result.statistics.registers = divide_up(pressure.peak[RegisterBank], 2);
    result.statistics.loops = code.loops;
    result.statistics.spills = allocation.spills;
    result.statistics.fills = allocation.fills;
    result.statistics.allocator_moves = allocation.moves;
    count_statistics(result, listing, context);
    if (context.options.listing)
        result.listing = describe_shader(listing, context.launch);
    if (unscheduled) {
        explanation->occupancy = explain_waves(context, needed, result.statistics.occupancy);
        // In latency mode the shader would have fitted in fewer registers than it was offered.
        if (wanted > vec4s_at_same_waves(1, context.lanes()) * units_per_vec4 &&
            result.statistics.schedule_mode == ScheduleMode::Latency)
            explanation->occupancy->caps.push_back({"room kept for lookups", result.statistics.occupancy});
        explanation->pressure = mir::explain_pressure(*unscheduled, RegisterBank, 2, context.shader.names);
        explanation->spills = mir::explain_spills(*unscheduled, code.program, allocation, context.shader.names);
        explanation->code = explain_code(listing, context.is_wide());
    }
    return result;
}

// The branch stack is only known from finished code. In the rare case that it keeps the waves of a workgroup from
// reaching a barrier together, or overflows in a double wave, the shader is compiled again without its nesting.
CompiledShader compile_kernel(nir::Shader& shader, const nir::Tuning& shape, const VariantKey& key,
                              const CompileOptions& options) {
    Context context(shader, shape, key, options, stage_const_vec4s);
    const uint32_t waves = context.barrier_waves();
    const auto stack_fits = [&](uint32_t entries) {
        return adreno::waves_by_branch_stack(adreno::granted_branch_stack(entries)) >= waves &&
               (entries < adreno::branch_stack_entries || context.lanes() == adreno::single_wave_lanes);
    };
    if (stack_fits(adreno::branch_stack_entries))
        return compile_shader(context, false);
    nir::Shader original = shader;
    CompiledShader nested = compile_shader(context, false);
    if (stack_fits(context.launch.branch_stack))
        return nested;
    shader = std::move(original);
    Context second(shader, shape, key, options, stage_const_vec4s);
    second.unnests = true;
    CompiledShader unnested = compile_shader(second, false);
    TEPUI_CHECK(stack_fits(second.launch.branch_stack));
    return unnested;
}

// The bytes of local memory for each vertex that a geometry shader reads.
uint32_t vertex_stride_for(const Interface& geometry) {
    return 16 * std::max(link::locations_spanned(geometry.inputs), 1U);
}

// The rasteriser's storage holds the position, the fragment shader's varyings, and then the other built-in outputs of
// the stage before it. `compiled` is either of the two stages.
void check_varying_room(const Chip& chip, uint32_t words, const Context& compiled) {
    for (const RegisterBinding& output : compiled.launch.outputs)
        if (compiled.stage() != Stage::Fragment && output.semantic == Semantic::Location &&
            output.location > location::position && output.location <= location::viewport_index)
            words += std::bit_width(unsigned(output.mask));
    chip.check_limit(words, chip.limits.varying_components, "components of varyings and built-in outputs");
}

class AdrenoBackend : public Backend {
public:
    using Backend::Backend;

    nir::Tuning tuning(Stage stage, const CompileOptions& /*options*/) const override {
        // Branches are dear: each takes a comparison, six delay slots and jumps, and ends the block that could fill
        // them.
        return {.pack_uniforms = true,
                .unroll_instructions = stage == Stage::Compute    ? 800U
                                       : stage == Stage::Fragment ? 1400U
                                                                  : 4000U,
                .register_budget = stage == Stage::Fragment ? 96U : 128U,
                .flatten_cost = 60};
    }

    // From the last stage back, since the vertex stage gets the constants that the others leave.
    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override {
        if (stages[0].stage() == Stage::Compute)
            return {compile_kernel(stages[0], tuning(Stage::Compute, options), key, options)};
        std::vector<CompiledShader> shaders;
        uint32_t varying_words = 0;
        uint32_t const_vec4s = pipeline_const_vec4s;
        const Interface* geometry = nullptr;
        for (size_t left = stages.size(); left-- > 0;) {
            nir::Shader& shader = stages[left];
            const nir::Tuning shape = tuning(shader.stage(), options);
            const uint32_t share =
                shader.stage() == Stage::Vertex ? const_vec4s : std::min(stage_const_vec4s, const_vec4s / 2);
            if (shader.stage() == Stage::Vertex && geometry == nullptr) {
                nir::Shader position_only = link::cut_to_position(shader, shape);
                Context context(position_only, shape, key, options, share);
                shaders.push_back(compile_shader(context, true));
            }
            Context context(shader, shape, key, options, share);
            geometry = shader.stage() == Stage::Geometry ? &shader.interface : geometry;
            if (geometry != nullptr) {
                context.launch.vertex_stride = vertex_stride_for(*geometry);
                context.primitive_vertices = vertex_count(geometry->geometry.input);
            }
            shaders.push_back(compile_shader(context, false));
            const_vec4s -= context.launch.const_vec4s;
            if (shader.stage() == Stage::Fragment)
                varying_words = context.launch.varying_words;
            if (!context.is_chained())
                check_varying_room(chip(), varying_words, context);
        }
        std::reverse(shaders.begin(), shaders.end());
        return shaders;
    }
};

} // namespace

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<AdrenoBackend>(chip);
}

} // namespace tepui::ir3
