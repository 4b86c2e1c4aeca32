// The stand-in for Mesa's v3d_compile(), which both of its V3D drivers call for each variant of each shader.
//
// The drivers have linked the stages already, and they order the compiles themselves: the fragment shader first, whose
// inputs become the key of the stage before. So this runs the back end's passes on one shader, under their binding ABI.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "broadcom/compiler/backend.h"
#include "broadcom/compiler/choose_threads.h"
#include "broadcom/compiler/emit.h"
#include "broadcom/compiler/inputs.h"
#include "broadcom/compiler/lower.h"
#include "compiler/link/check_limits.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/lowering/lower_robust_access.h"
#include "compiler/nir/pass_runner.h"
#include "mesa/import/direct.h"
#include "mesa/switch/switch.h"
#include "mesa/v3d/debug.h"
#include "mesa/v3d/driver_abi.h"
#include "mesa/v3d/import_shader.h"
#include "mesa/v3d/null_pointers.h"
#include "mesa/v3d/pack_texels.h"
#include "mesa/v3d/prog_data.h"

namespace tepui::mesa {
namespace {

nir::Tuning tuning_for_v3d(const Chip& chip, const CompileOptions& options) {
    nir::Tuning tuning = v3d::make_backend(chip)->tuning(Stage::Compute, options);
    // The drivers have no buffer for a shader's tables.
    tuning.has_constant_data = false;
    if (V3D_DBG(NO_LOOP_UNROLL))
        tuning.unroll_iterations = 0;
    return tuning;
}

nir::Shader prepare_for_v3d(const V3dRequest& request, const Chip& chip, const CompileOptions& options) {
    const nir::Tuning tuning = tuning_for_v3d(chip, options);
    nir::Shader shader = import_for_v3d(request, tuning);
    if (is_probe_shader(request.source)) {
        shader = bind_directly(request.source, std::move(shader));
    } else {
        nir::optimize(shader, tuning);
        if (request.is_vulkan())
            settle_buffer_indices(shader);
    }
    if (options.validate)
        nir::validate(shader, "import");
    const nir::Passes passes(options, shader);
    passes.after("import");
    // Shared memory is a buffer that the driver makes as large as it is told, and each driver has a limit of its own.
    const uint32_t shared_bytes = std::exchange(shader.interface.shared_bytes, 0);
    link::check_limits(chip, shader);
    shader.interface.shared_bytes = shared_bytes;
    const v3d_key& key = request.key;
    if (key.robust_uniform_access || key.robust_storage_access || key.robust_image_access)
        nir::lower_chosen_robust_access(shader, {.uniform_buffers = key.robust_uniform_access,
                                                 .storage_buffers = key.robust_storage_access,
                                                 .texel_buffers = key.robust_storage_access || key.robust_image_access,
                                                 .images = key.robust_image_access});
    pack_stored_texels(shader);
    return shader;
}

// The part of the key that the back end applies itself.
VariantKey back_end_key(const V3dRequest& request) {
    if (request.stage() != MESA_SHADER_FRAGMENT)
        return {};
    const v3d_fs_key& key = request.fragment_key();
    return {.points = key.is_points, .lines = key.is_lines, .multisampled = key.msaa};
}

// v3d does not recompile a vertex shader when only the key of the geometry shader after it changes, so the rows that
// this reads must not depend on that key. A binning variant's does not, but for the point size.
void fix_geometry_inputs(const V3dRequest& request, const v3d::CompileContext& context, nir::Shader& shader,
                         v3d::Launch& launch) {
    if (request.is_vulkan() || (request.is_binning() && (request.source.info.outputs_written & VARYING_BIT_PSIZ) == 0))
        return;
    launch.geometry.inputs = v3d::find_inputs(shader, context.chip);
}

void lay_out_outputs(const V3dRequest& request, const v3d::CompileContext& context, nir::Shader& shader,
                     v3d::Launch& launch) {
    v3d::RequiredOutputs required{.feeds_rasteriser = request.key.is_last_geometry_stage,
                                  .binning = request.is_binning(),
                                  .has_point_size = request.has_point_size()};
    for (const v3d_varying_slot slot : request.used_outputs())
        required.varyings.push_back(from_varying_slot(slot));
    const bool is_vertex = shader.stage() == Stage::Vertex;
    if (!is_vertex)
        fix_geometry_inputs(request, context, shader, launch);
    // The drivers fetch the first attribute for a binning variant that reads an ID, because of a fault of the hardware.
    else if (request.is_binning())
        launch.vertex_inputs.attributes = {v3d::Slot{}};
    nir::Passes(context.options, shader)
        .run("lower-vpm-outputs", is_vertex ? v3d::lower_vertex_outputs : v3d::lower_geometry_outputs, shader, context,
             required, launch);
}

V3dProgram compile_request(const V3dRequest& request, const CompileOptions& options) {
    const Chip& chip = v3d_chip_of(request.compiler);
    nir::Shader shader = prepare_for_v3d(request, chip, options);
    const V3dDriverAbi abi(request, shader.interface);
    const VariantKey key = back_end_key(request);
    const v3d::ScheduleCallbacks callbacks;
    const v3d::CompileContext context{chip, v3d::device_of(chip), abi, key, options, callbacks};

    V3dProgram program;
    program.has_global_addresses =
        shader.ops.has_any({nir::Op::load_global, nir::Op::store_global, nir::Op::atomic_global});
    if (shader.stage() == Stage::Compute)
        program.mixes_workgroups =
            nir::Passes(options, shader).run("mix-workgroups", v3d::mix_workgroups, shader, context.device);
    if (shader.stage() == Stage::Fragment && !shader.interface.fragment.early_fragment_tests)
        program.stores_depth = std::ranges::count(v3d::stored_outputs(shader), v3d::Slot{location::depth}) != 0;

    v3d::lower_shader(context, shader);
    if (request.precedes_rasteriser())
        lay_out_outputs(request, context, shader, program.launch);
    program.variant = v3d::compile_shader(context, shader, program.launch);
    chip.check_limit(program.launch.geometry.inputs.size(), V3D_MAX_GS_INPUTS, "geometry input components");

    CompiledShader& compiled = program.variant.shader;
    compiled.binning = request.is_binning();
    compiled.statistics.shader_db_line = v3d::shader_db_line(compiled);
    return program;
}

} // namespace

const Chip& v3d_chip_of(const v3d_compiler& compiler) {
    const uint32_t generation = compiler.devinfo->ver;
    const auto found = std::ranges::find(v3d::chips(), generation, &Chip::generation);
    if (found == v3d::chips().end())
        fail(ErrorKind::Unsupported, "tepui does not know V3D {}.{}", generation / 10, generation % 10);
    return *found;
}

} // namespace tepui::mesa

nir_shader* tepui_v3dv_read_compute(const tepui_spirv* spirv, const v3d_compiler* compiler) {
    using namespace tepui::mesa;
    return read_directly(*spirv, [&] {
        const tepui::Chip& chip = v3d_chip_of(*compiler);
        // v3dv adds the base of vkCmdDispatchBase() to a workgroup's number. Its vectoriser moves loads past stores to
        // other bindings.
        return DirectDriver{.chip = chip,
                            .tuning = tuning_for_v3d(chip, chosen_options()),
                            .probed = {tepui::nir::Op::load_workgroup_id},
                            .trusts_aliasing_rules = true};
    });
}

uint64_t* tepui_v3d_compile(const v3d_compiler* compiler, v3d_key* key, v3d_prog_data** prog_data, nir_shader* shader,
                            void (*debug_output)(const char* message, void* data), void* debug_output_data,
                            int program_id, int variant_id, uint32_t* code_bytes) {
    using namespace tepui::mesa;
    const V3dRequest request{*compiler, *key, *shader};
    try {
        const std::string stage =
            std::string(gl_shader_stage_name(request.stage())) + (request.is_binning() ? "_BIN" : "");
        const std::string title = fmt::format("{} prog {}/{}", stage, program_id, variant_id);
        tepui::CompileOptions options = chosen_options();
        ask_for_listings(request, title, options);
        const V3dProgram program = compile_request(request, options);
        const tepui::CompiledShader& compiled = program.variant.shader;
        print_results(request, title, compiled);
        debug_output(compiled.statistics.shader_db_line.c_str(), debug_output_data);

        std::unique_ptr<void, decltype(&std::free)> code(std::malloc(compiled.code.size()), std::free);
        if (!code)
            throw std::bad_alloc();
        std::memcpy(code.get(), compiled.code.data(), compiled.code.size());
        *prog_data = make_prog_data(request, program);
        *code_bytes = uint32_t(compiled.code.size());
        tepui_v3d_report(compiler, stage.c_str(), *prog_data, static_cast<uint64_t*>(code.get()),
                         *code_bytes / sizeof(uint64_t));
        return static_cast<uint64_t*>(code.release());
    } catch (const std::exception& error) {
        log_failure(_mesa_shader_stage_to_string(request.stage()), error);
    }
    // v3dv turns null into an error. v3d would abort on it, but skips the draws of a shader that has no code.
    *code_bytes = 0;
    if (request.is_vulkan())
        return nullptr;
    *prog_data = make_empty_prog_data(request);
    return static_cast<uint64_t*>(std::malloc(sizeof(uint64_t)));
}
