// The stand-in for aco_compile_shader(), which RADV calls for each program that it makes of NIR. Its prologs and
// epilogs have none, and stay ACO's.
//
// RADV has lowered its binding ABI, so this runs the optimiser and the back end's passes without tepui's own.
#include <algorithm>
#include <cstdio>

#include "ac_descriptors.h"
#include "amd/compiler/abi/lower_abi.h"
#include "amd/compiler/backend.h"
#include "amd/compiler/generate.h"
#include "amd/isa/codec.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/form/text.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/pass_runner.h"
#include "mesa/import/direct.h"
#include "mesa/radv/binary.h"
#include "mesa/radv/importer.h"
#include "mesa/radv/tidy.h"
#include "mesa/radv/widen_loads.h"
#include "mesa/switch/switch.h"
#include "tepui_radv.h"
#include "util/bits.h"
#include "util/shader_log.h"

namespace tepui::mesa {
namespace {

constexpr uint32_t lds_unit_bytes = 512; // of ac_shader_config::lds_size
constexpr uint32_t allocated_sgprs = 128; // every wave gets them all

// The chips of RDNA2 have one shader core. Of RDNA3's, the smaller ones have fewer VGPRs than the one described.
const Chip& radv_chip_of(radeon_family family) {
    const uint32_t generation = family == CHIP_NAVI31 || family == CHIP_NAVI32  ? 1100
                                : family >= CHIP_NAVI21 && family < CHIP_NAVI31 ? 1030
                                                                                : 0;
    const auto found = std::ranges::find(rdna::chips(), generation, &Chip::generation);
    if (found == rdna::chips().end())
        fail(ErrorKind::Unsupported,
             "of AMD's chips, tepui knows only RDNA2, Navi 31 and Navi 32; set TEPUI_COMPILER=mesa");
    return *found;
}

rdna::Arguments describe_arguments(const RadvRequest& request) {
    const ac_shader_args& args = request.args;
    const aco_shader_info& info = request.info;
    const shader_info& last = request.shaders.back()->info;
    rdna::Arguments arguments{
        .generation = request.generation(),
        .wave_size = info.wave_size,
        .workgroup_threads = info.workgroup_size,
        .scratch_pointer = request.register_of(args.ring_offsets),
        // Either way it is the start of a buffer descriptor, with the swizzle bit on top of 48 bits of address. Scratch
        // lies in the upper half of the address space, so that bit makes way for sixteen ones.
        .scratch_is_indirect = info.hw_stage != AC_HW_COMPUTE_SHADER,
        .scratch_high_addend = 0xffff0000 - (1U << 31),
        .scratch_offset = request.register_of(args.scratch_offset),
        .primitive_mask = request.register_of(args.prim_mask),
        .address_high = request.options.address32_hi,
        // Most arguments are needed only near the start.
        .user_sgprs = args.num_sgprs_used / 3U,
        .sgprs = args.num_sgprs_used,
        .vgprs = args.num_vgprs_used,
        .starts_without_exec = info.hw_stage == AC_HW_HULL_SHADER || info.hw_stage == AC_HW_LEGACY_GEOMETRY_SHADER ||
                               info.hw_stage == AC_HW_NEXT_GEN_GEOMETRY_SHADER,
        .terminates_at_once = true,
        // They follow the wave's own VGPRs, whose number is not known if it has other parts.
        .has_shared_vgprs = !info.ps.has_epilog && !info.vs.has_prolog && !info.merged_shader_compiled_separately,
        .zeroes_undefined = false,
        .keeps_helpers =
            last.stage == MESA_SHADER_FRAGMENT && (last.maximally_reconverges || last.fs.require_full_quads)};
    for (unsigned i = 0; i < args.arg_count; ++i)
        arguments.loading_vgprs += args.args[i].pending_vmem ? args.args[i].size : 0;
    return arguments;
}

uint32_t lds_units_of(const RadvRequest& request) {
    if (request.last_stage() == MESA_SHADER_TESS_CTRL)
        return request.info.tcs.num_lds_blocks;
    if (request.info.hw_stage == AC_HW_LEGACY_GEOMETRY_SHADER)
        return request.info.gfx9_gs_ring_lds_size;
    return divide_up(request.shaders.back()->info.shared_size, lds_unit_bytes);
}

// The two things that RADV leaves to its back end, and that tepui's own passes also make: the size of a wave, and loads
// of constant data. Those lie behind the code, and a descriptor keeps an index within them.
void bind_leftovers(nir::Shader& shader, const RadvRequest& request) {
    const std::vector<uint32_t> data = shader.interface.constant_data;
    nir::lower_instructions(
        shader, {nir::Op::load_constant, nir::Op::load_subgroup_size},
        [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
            if (instr.op == nir::Op::load_subgroup_size)
                return b.u32(request.info.wave_size);
            // A loop that has been unrolled leaves constant offsets.
            if (const uint64_t first = b.shader().constant(sources[0]).value_or(~0U) / 4;
                instr.bit_size == 32 && first + instr.components <= data.size()) {
                std::array<nir::Value, 4> parts;
                for (unsigned i = 0; i < instr.components; ++i)
                    parts[i] = b.u32(data[first + i]);
                return b.vec(std::span(parts).first(instr.components));
            }
            uint32_t words[4];
            ac_build_raw_buffer_descriptor(request.options.gfx_level, uint64_t{request.options.address32_hi} << 32,
                                           uint32_t(4 * data.size()), words);
            const nir::Value start = b.constant_data_address(), address = b.pack_64(start, b.u32(words[1]));
            const nir::Value descriptor = b.vec({address, b.constant(words[2] | uint64_t{words[3]} << 32, 64)});
            return b.load_ubo(instr.components, instr.bit_size, descriptor, sources[0], 0, nir::flag::bindless);
        });
}

nir::Shader prepare_for_radv(const RadvRequest& request, const rdna::Occupancy& occupancy,
                             const CompileOptions& options) {
    nir::Shader shader = RadvImporter(request, rdna::rdna_tuning).run();
    const bool is_direct = is_probe_shader(*request.shaders[0]);
    if (is_direct)
        shader = bind_directly(*request.shaders[0], std::move(shader));
    else
        nir::optimize(shader, rdna::rdna_tuning);
    if (options.validate)
        nir::validate(shader, "import");
    const nir::Passes passes(options, shader);
    passes.after("import");
    if (request.options.dump_preoptir)
        std::fputs(nir::print(shader).c_str(), stderr);
    const auto after_types = [&] { passes.run("bind-leftovers", bind_leftovers, shader, request); };
    const rdna::Lowering lowering{request.is_robust, after_types, request.generation()};
    // What tepui has read itself lacks the lowering of subgroups and float controls that RADV does.
    if (is_direct) {
        passes.run("widen-uniform-loads", widen_uniform_loads, shader);
        rdna::lower_resources(shader, {}, options, lowering);
    } else {
        rdna::lower_for_selection(shader, options, lowering);
    }
    passes.run("order-for-pressure", rdna::order_for_pressure, shader, occupancy, options);
    if (request.options.dump_ir)
        std::fputs(nir::print(shader).c_str(), stderr);
    return shader;
}

rdna::Occupancy occupancy_of(const RadvRequest& request) {
    const Stage stage = request.last_stage() == MESA_SHADER_COMPUTE    ? Stage::Compute
                        : request.last_stage() == MESA_SHADER_FRAGMENT ? Stage::Fragment
                                                                       : Stage::Vertex;
    return {radv_chip_of(request.options.family), stage, request.info.wave_size, request.info.workgroup_size};
}

RadvBinary compile_for_radv(const RadvRequest& request) {
    const CompileOptions& options = chosen_options();
    const rdna::Arguments arguments = describe_arguments(request);
    const bool is_compute = request.last_stage() == MESA_SHADER_COMPUTE;
    const rdna::Occupancy occupancy = occupancy_of(request);
    const nir::Shader program = prepare_for_radv(request, occupancy, options);
    const uint32_t lds_units =
        is_compute ? divide_up(program.interface.shared_bytes, lds_unit_bytes) : lds_units_of(request);
    rdna::ShaderLaunch launch{
        .generation = arguments.generation, .wave_size = arguments.wave_size, .lds_bytes = lds_units * lds_unit_bytes};
    CompiledShader shader{.stage = occupancy.stage};
    const rdna::Generated generated = rdna::generate_code(program, arguments, occupancy, options, launch, shader);

    RadvBinary binary{.config = {.num_sgprs = allocated_sgprs,
                                 .num_vgprs = launch.vgprs,
                                 .num_shared_vgprs = generated.selection.uses_shared_vgprs ? rdna::shared_vgprs : 0,
                                 .spilled_sgprs = generated.allocation.used[rdna::LaneBank],
                                 .spilled_vgprs = generated.allocation.used[rdna::ScratchBank],
                                 .lds_size = lds_units,
                                 .spi_ps_input_ena = request.info.ps.spi_ps_input_ena,
                                 .spi_ps_input_addr = request.info.ps.spi_ps_input_addr,
                                 .float_mode = float_mode_of(*request.shaders[0]).bits,
                                 .scratch_bytes_per_wave = launch.scratch_bytes_per_wave},
                      .words = rdna::words_from_bytes(shader.code)};
    for (const rdna::Line& line : generated.code.lines)
        binary.code_bytes += 4 * rdna::size_in_dwords(line.instr);
    binary.statistics[aco_statistic_copies] = generated.allocation.moves;
    binary.statistics[aco_statistic_sgpr_presched] = generated.pressure.peak[rdna::SgprBank];
    binary.statistics[aco_statistic_vgpr_presched] = generated.pressure.peak[rdna::VgprBank];
    if (request.options.record_ir)
        binary.ir = nir::print(program);
    return binary;
}

void log_binary(const RadvRequest& request, const RadvBinary& binary) {
    const rdna::Occupancy occupancy = occupancy_of(request);
    rdna::ShaderLaunch launch{.generation = request.generation(),
                              .wave_size = occupancy.wave_size,
                              .lds_bytes = binary.config.lds_size * lds_unit_bytes};
    launch.vgprs = binary.config.num_vgprs;
    const uint32_t waves = occupancy.reported(occupancy.resident_waves(launch));
    log_code(*request.shaders.back(), {std::as_bytes(std::span(binary.words)), false, waves, "waves"});
}

// RADV goes on as usual until it has made the pipeline's shaders, and then finds this one.
RadvBinary failed_binary(rdna::Generation generation) {
    RadvBinary binary{.config = {.num_sgprs = allocated_sgprs, .num_vgprs = 8}};
    rdna::encode(rdna::make_instr(rdna::Op::s_endpgm), binary.words, generation);
    return binary;
}

} // namespace
} // namespace tepui::mesa

nir_shader* tepui_radv_read_compute(const tepui_spirv* spirv, int family) {
    using namespace tepui::mesa;
    using enum tepui::nir::Op;
    return read_directly(*spirv, [&] {
        return DirectDriver{.chip = radv_chip_of(radeon_family(family)),
                            .tuning = tepui::rdna::rdna_tuning,
                            .probed = {load_uniform, load_workgroup_id, load_num_workgroups, load_local_invocation_id,
                                       load_local_invocation_index, load_subgroup_id, load_num_subgroups,
                                       load_subgroup_size},
                            .buffer_components = 2,
                            .indexes_descriptors = true,
                            .merges_uniform_atomics = true,
                            .trusts_aliasing_rules = true};
    });
}

void tepui_radv_compile(bool is_robust, const aco_compiler_options* options, const aco_shader_info* info,
                        unsigned shader_count, nir_shader* const* shaders, const ac_shader_args* args,
                        void* build_binary, void** binary) {
    using namespace tepui::mesa;
    const RadvRequest request{*options, *info, *args, {shaders, shader_count}, is_robust};
    auto* const build = reinterpret_cast<aco_callback*>(build_binary);
    const uint64_t beginning = tepui_compile_begins();
    const bool is_ours = std::ranges::all_of(request.shaders, tepui_radv_takes);
    if (!is_ours)
        std::ranges::for_each(request.shaders, finish_for_aco);
    if (!is_ours && !compares_compilers() && !tepui::shader_log::is_kept()) {
        aco_compile_shader(options, info, shader_count, shaders, args, build, binary);
        return count_compile(beginning, false);
    }
    RadvBinary made;
    try {
        made = is_ours ? compile_for_radv(request) : compile_with_aco(request);
        count_compile(beginning, is_ours);
        describe_code(request, made);
        if (tepui::shader_log::is_kept())
            log_binary(request, made);
    } catch (const std::exception& error) {
        log_failure(_mesa_shader_stage_to_string(request.last_stage()), error);
        made = failed_binary(request.generation());
    }
    hand_over(request, made, build, binary);
}
