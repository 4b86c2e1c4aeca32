#include "amd/compiler/backend.h"

#include <algorithm>

#include "amd/compiler/explain.h"
#include "amd/compiler/lower.h"
#include "amd/compiler/statistics.h"
#include "amd/isa/text.h"
#include "amd/isa/validate.h"
#include "compiler/mir/analysis/explain.h"
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/explain.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/scheduling/schedule.h"
#include "util/archive.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::rdna {
namespace {

// The size of a wave's scratch is given in 13 bits, in units of 1 KiB.
constexpr uint64_t max_scratch_bytes_per_wave = 8191 * 1024;

// Only VGPRs limit occupancy. A lane mask weighs a little, so that comparisons do not pile up ahead of their uses.
constexpr uint32_t vgpr_weight = 4;

class VgprCosts : public nir::ScheduleCallbacks {
public:
    explicit VgprCosts(const nir::Shader& shader) : homes_(find_homes(shader, nir::find_divergence(shader))) {}

    uint32_t latency(const nir::Shader&, nir::InstrId) const override { return 0; }
    uint32_t weight(const nir::Shader& shader, nir::InstrId index) const override {
        return shader[index].bit_size == 1 ? 1 : homes_[index] == Home::Scalar ? 0 : vgpr_weight;
    }

private:
    std::vector<Home> homes_;
};

// The tightest order puts each load just before its use. Once waves are few, the ones that it gains hide less than
// that costs, unless it doubles them or spares spills.
bool is_worth_reordering(uint32_t incoming, uint32_t reordered, unsigned wave_size) {
    const uint32_t waves = waves_per_simd(reordered, wave_size);
    return waves * wave_size > 6 * 64 || incoming > 248 || waves >= 2 * waves_per_simd(incoming, wave_size);
}

// nir_schedule only brings the pressure down; mir's scheduler then spends what the occupancy leaves on latency.
ScheduleMode order_for_pressure(nir::Shader& shader, const CompileOptions& options, unsigned wave_size) {
    const bool fallback = options.stress.fallback_scheduler;
    const auto decide = [&](ScheduleMode mode, const auto& reason) {
        if (shader.log)
            nir::log_decision(shader, Decision::Topic::Schedule, {}, schedule_mode_name(mode) + (" mode: " + reason()));
        return mode;
    };
    const auto costs_no_wave = [] { return std::string("the order of the source costs no wave"); };
    if (!fallback && shader.size() <= vgpr_budget(1, wave_size))
        return decide(ScheduleMode::Latency, costs_no_wave);
    const VgprCosts costs(shader);
    nir::Scheduler scheduler(shader, costs);
    const uint32_t free_of_charge = vgpr_weight * (vgpr_budget(1, wave_size) - 4);
    if (!fallback && scheduler.incoming_peak() <= free_of_charge)
        return decide(ScheduleMode::Latency, costs_no_wave);
    const nir::Schedule schedule = scheduler.run(fallback ? ScheduleMode::Fallback : ScheduleMode::Pressure);
    const uint32_t incoming = scheduler.incoming_peak() / vgpr_weight, reordered = schedule.peak / vgpr_weight;
    const auto figures = [&] {
        return fmt::format("about {} VGPRs are live in the order of the source, and {} in the tightest", incoming,
                           reordered);
    };
    if (!fallback && !is_worth_reordering(incoming, reordered, wave_size))
        return decide(ScheduleMode::Latency,
                      [&] { return figures() + ", which gains too few waves for its longer waits"; });
    nir::apply_schedule(shader, schedule);
    return decide(schedule.mode, figures);
}

// More are spilled over a program than are too many at its peak, hence the factor.
uint32_t vgprs_for_sgpr_spills(const mir::Pressure& pressure, unsigned wave_size) {
    return divide_up(2 * (std::max<uint32_t>(pressure.required[SgprBank], spill_base_sgpr) - spill_base_sgpr),
                     wave_size);
}

// Enough for the inputs, and for the operands of any one instruction.
constexpr uint32_t min_working_vgprs = 24;

uint32_t vgprs_needed(const mir::Pressure& pressure, const Selection& selection, unsigned wave_size) {
    const uint32_t for_sgprs = vgprs_for_sgpr_spills(pressure, wave_size);
    return std::max(pressure.required[VgprBank], for_sgprs != 0 ? min_working_vgprs : 0) + for_sgprs +
           (selection.uses_whole_wave_vgprs ? whole_wave_vgprs : 0);
}

// The most VGPRs that cost no wave more than the program must lose anyway.
mir::Counts choose_budget(const mir::Pressure& pressure, const Selection& selection, const Interface& interface,
                          const CompileOptions& options, unsigned wave_size) {
    const uint32_t reserved = selection.uses_whole_wave_vgprs ? whole_wave_vgprs : 0;
    const uint32_t needed = vgprs_needed(pressure, selection, wave_size);
    const bool lavish = options.stress.min_threads || options.stress.spill_all;
    // A workgroup's waves must all fit on the two SIMDs of one compute unit.
    const uint32_t waves = divide_up(divide_up(interface.workgroup_invocations(), wave_size), 2);
    const uint32_t ceiling = std::min(256U, (32768 / wave_size / waves) & ~(512 / wave_size - 1));
    mir::Counts budget{};
    budget[SgprBank] = spill_base_sgpr;
    budget[VgprBank] = std::min(ceiling, vgpr_budget(lavish ? 256 : needed, wave_size)) - reserved;
    // Spilled SGPRs leave the other values what they need, up to half of the VGPRs. The rest of them go to scratch.
    const uint32_t kept = std::max(min_working_vgprs, std::min(pressure.required[VgprBank], budget[VgprBank] / 2));
    budget[LaneBank] = options.stress.tight_registers ? spill_transit_vgprs + 1 : budget[VgprBank] - kept;
    return budget;
}

Layout lay_out(const mir::Allocation& allocation, const Selection& selection, uint32_t array_bytes,
               ShaderLaunch& launch) {
    Layout layout{.lane_vgpr = std::max(allocation.used[VgprBank], selection.input_vgprs),
                  .first_spill_byte = align_up(array_bytes, 4)};
    const uint32_t rows = divide_up(allocation.used[LaneBank], launch.wave_size), hosts = allocation.budget[LaneBank];
    const uint32_t resident_rows = rows <= hosts ? rows : hosts - spill_transit_vgprs;
    layout.resident_lane_slots = resident_rows * launch.wave_size;
    layout.transit_vgpr = layout.lane_vgpr + resident_rows;
    layout.whole_wave_vgpr = layout.lane_vgpr + std::min(rows, hosts);
    layout.first_lane_slot_byte = layout.first_spill_byte + 4 * allocation.used[ScratchBank];
    launch.vgprs = allocated_vgprs(layout.whole_wave_vgpr + (selection.uses_whole_wave_vgprs ? whole_wave_vgprs : 0),
                                   launch.wave_size);
    const uint64_t scratch = (layout.first_lane_slot_byte + uint64_t{4} * (rows - resident_rows)) * launch.wave_size;
    if (scratch > max_scratch_bytes_per_wave)
        fail(ErrorKind::Limit, "a wave needs {} bytes of scratch, and gfx1030 gives it at most {}", scratch,
             max_scratch_bytes_per_wave);
    launch.scratch_bytes_per_wave = align_up(scratch, 1024);
    layout.has_scratch = scratch != 0;
    return layout;
}

void encode_shader(const MachineCode& code, const CompileOptions& options, CompiledShader& shader) {
    std::vector<uint32_t> words, line_numbers;
    words.reserve(2 * code.lines.size());
    shader.source_lines.reserve(code.lines.size());
    for (const Line& line : code.lines) {
        if (options.validate && !is_encodable(line.instr))
            fail(ErrorKind::Internal, "`{}` has no encoding", print(line.instr, code.wave_size));
        encode(line.instr, words);
        shader.source_lines.push_back(std::bit_cast<SourceLine>(line.location));
    }
    const size_t padded_size = align_up(words.size() + prefetch_dwords, instruction_line_dwords);
    encode(make_instr(Op::s_code_end), words);
    words.resize(padded_size, words.back());
    shader.code = bytes_from_words(words);
    if (!options.validate && !options.listing)
        return;
    Program program = decode_program(words);
    if (const char* hazard = find_prefetch_hazard(program))
        fail(ErrorKind::Internal, "{}", hazard);
    program.instrs.resize(code.lines.size()); // the listing leaves the padding out
    program.offsets.resize(code.lines.size() + 1);
    if (const std::vector<Hazard> hazards = find_hazards(program, code.wave_size); !hazards.empty())
        fail(ErrorKind::Internal, "{}", hazards[0].message);
    for (const SourceLine line : shader.source_lines)
        line_numbers.push_back(line.line());
    if (options.listing)
        shader.listing = disassemble(program, code.wave_size, line_numbers);
}

bool reads_primitive_id(const nir::Shader& fragment) {
    return std::any_of(fragment.instrs.begin(), fragment.instrs.end(), [](const nir::Instr& instr) {
        return instr.op == nir::Op::load_varying && instr.location() == location::primitive_id;
    });
}

class RdnaBackend : public Backend {
public:
    using Backend::Backend;

    nir::Tuning tuning(Stage, const CompileOptions&) const override {
        return {.pack_uniforms = true,
                .unroll_iterations = 64,
                .register_budget = 128,
                .flatten_cost = 8,
                .select_array_scalars = 64};
    }

    std::vector<CompiledShader> compile(std::span<nir::Shader> stages, const VariantKey& key,
                                        const CompileOptions& options) const override {
        std::vector<CompiledShader> shaders;
        for (size_t i = 0; i < stages.size(); ++i) {
            ShaderLaunch launch{.wave_size =
                                    options.wave_size != 0 ? options.wave_size : chip().features.subgroup_size};
            const nir::Shader* vertex =
                i + 1 < stages.size() && stages[i + 1].stage() == Stage::Geometry ? &stages[i++] : nullptr;
            const Interface& interface = stages[i].interface;
            // The vertex shader passes the primitive's id on; a geometry shader's is an ordinary varying.
            if (interface.stage == Stage::Vertex && i + 1 < stages.size())
                launch.exports_primitive_id = reads_primitive_id(stages[i + 1]);
            if (interface.stage == Stage::Geometry) {
                launch.first_vertex_provokes = key.first_vertex_provokes;
                std::vector<nir::Shader> parts = merge_geometry(vertex, stages[i], launch);
                shaders.push_back(compile_program(parts, interface, key, options, launch));
                continue;
            }
            launch.lds_bytes = interface.shared_bytes;
            launch.per_sample =
                interface.stage == Stage::Fragment &&
                (key.sample_shading || has_sample_inputs(interface) || stages[i].ops.has(nir::Op::load_sample_id));
            if (!shaders.empty())
                launch.parameters = from_archive<ShaderLaunch>(shaders.back().launch).parameters;
            shaders.push_back(compile_program(stages.subspan(i, 1), interface, key, options, launch));
        }
        return shaders;
    }

private:
    CompiledShader compile_program(std::span<nir::Shader> parts, const Interface& interface, const VariantKey& key,
                                   const CompileOptions& options, ShaderLaunch& launch) const {
        const unsigned wave_size = launch.wave_size;
        CompiledShader shader{.stage = interface.stage};
        Statistics& statistics = shader.statistics;
        uint32_t array_bytes = 0;
        for (nir::Shader& part : parts) {
            lower_for_selection(part, tuning(part.stage(), options));
            statistics.schedule_mode = std::max(statistics.schedule_mode, order_for_pressure(part, options, wave_size));
            if (options.validate)
                nir::validate(part, "lowering for RDNA");
            array_bytes = std::max(array_bytes, part.scratch_bytes);
            statistics.loops += std::count_if(part.instrs.begin(), part.instrs.end(),
                                              [](const nir::Instr& i) { return i.op == nir::Op::loop; });
        }

        const mir::Target target = describe_target(wave_size);
        mir::Program program(target);
        const Selection selection = select_instructions(parts, key, program, launch);
        if (options.validate)
            mir::validate(program);
        mir::prepare(program);
        const mir::Pressure pressure = mir::measure_pressure(program);
        const mir::Counts budget = choose_budget(pressure, selection, interface, options, wave_size);
        const std::optional<mir::Program> unscheduled = options.explain ? std::optional(program) : std::nullopt;
        mir::Counts for_latency = budget;
        for_latency[VgprBank] -= std::min(vgprs_for_sgpr_spills(pressure, wave_size), budget[VgprBank] / 2);
        mir::schedule(program, LatencyModel(wave_size), for_latency);
        const mir::Allocation allocation = mir::allocate(program, {.budget = budget,
                                                                   .check = options.validate,
                                                                   .skip_optimistic = options.stress.skip_optimistic_ra,
                                                                   .tight_registers = options.stress.tight_registers,
                                                                   .spill_all = options.stress.spill_all});

        MachineCode code =
            lower_to_hardware(program, selection, lay_out(allocation, selection, array_bytes, launch), wave_size);
        optimize_neighbours(code);
        insert_waits(code);
        rotate_loops(code);
        form_clauses(code);
        resolve_branches(code);
        encode_shader(code, options, shader);

        if (options.stress.min_threads)
            launch.vgprs = std::max(launch.vgprs, allocated_vgprs(budget[VgprBank], wave_size));
        statistics.registers = pressure.peak[VgprBank];
        statistics.spills = allocation.spills;
        statistics.fills = allocation.fills;
        statistics.allocator_moves = allocation.moves;
        statistics.counters = {{"sgprs", allocation.used[SgprBank]},
                               {"pessimistic_placements", allocation.pessimistic}};
        count_statistics(code, launch, interface, selection, statistics);
        shader.launch = to_archive(launch);
        if (unscheduled) {
            std::vector<std::string> names;
            for (const nir::Shader& part : parts)
                names.insert(names.end(), part.names.begin(), part.names.end());
            shader.explanation = std::make_shared<Explanation>(
                Explanation{.occupancy = explain_waves(launch, interface, vgprs_needed(pressure, selection, wave_size)),
                            .pressure = mir::explain_pressure(*unscheduled, VgprBank, 1, names),
                            .spills = mir::explain_spills(*unscheduled, program, allocation, names),
                            .code = explain_code(shader.code, shader.source_lines, wave_size)});
            shader.explanation->pressure.unit = "VGPRs";
        }
        return shader;
    }
};

} // namespace

std::unique_ptr<Backend> make_backend(const Chip& chip) {
    return std::make_unique<RdnaBackend>(chip);
}

} // namespace tepui::rdna
