// The stand-in for ir3's compile of a variant, which turnip and freedreno both call.
//
// The drivers link the stages themselves, from what each variant says about its inputs and outputs. Mesa's passes are
// called only where they state the drivers' ABI: how stages pass vertices through memory, what a user clip plane reads,
// and where the driver's own constants lie.
#include <algorithm>
#include <memory>

#include "compiler/nir/form/validate.h"
#include "compiler/nir/pass_runner.h"
#include "freedreno/ir3/backend.h"
#include "mesa/ir3/adapter.h"
#include "mesa/ir3/disassembler.h"
#include "mesa/switch/switch.h"
#include "tepui_ir3.h"

namespace tepui::mesa {
namespace {

// A chip that is not known serves if it has the features and sizes of one that is.
const Chip& chip_for(const ir3_compiler& compiler) {
    for (const Chip& chip : ir3::chips()) {
        const adreno::Core& core = ir3::core_of(chip);
        if (chip.generation == compiler.gen && core.shares_hull_inputs == compiler.tess_use_shared &&
            core.has_scalar_alu == compiler.has_scalar_alu && core.has_lane_exchange == compiler.has_getfiberid &&
            core.has_buffer_offsets == compiler.has_isam_v &&
            (core.has_half_storage || !compiler.options.storage_16bit) &&
            core.loads_consts_in_preamble == compiler.load_shader_consts_via_preamble &&
            core.register_vec4s == compiler.reg_size_vec4 && core.max_waves == compiler.max_waves &&
            core.shared_bytes == compiler.local_mem_size)
            return chip;
    }
    fail(ErrorKind::Unsupported, "tepui does not know the {}", fd_dev_name(compiler.dev_id));
}

ir3::NextStage next_stage_of(const ir3_shader_variant& variant) {
    if (variant.type == MESA_SHADER_VERTEX && variant.key.tessellation != IR3_TESS_NONE)
        return ir3::NextStage::TessControl;
    const bool makes_vertices = variant.type == MESA_SHADER_VERTEX || variant.type == MESA_SHADER_TESS_EVAL;
    return makes_vertices && variant.key.has_gs ? ir3::NextStage::Geometry : ir3::NextStage::None;
}

bool is_between_stages(const ir3_shader_variant& variant) {
    return variant.type > MESA_SHADER_VERTEX && variant.type < MESA_SHADER_FRAGMENT;
}

bool needs_clip_planes(const ir3_shader_variant& variant, const nir_shader& source) {
    const bool precedes_rasteriser = next_stage_of(variant) == ir3::NextStage::None &&
                                     variant.type <= MESA_SHADER_GEOMETRY && variant.type != MESA_SHADER_TESS_CTRL;
    return precedes_rasteriser && variant.key.ucp_enables != 0 && source.info.clip_distance_array_size == 0;
}

// Only written outputs get a place in memory, but a reader that indexes an array counts from its first element's.
void keep_output_arrays_whole(nir_shader& shader) {
    nir_foreach_shader_out_variable(variable, &shader) {
        if (variable->data.location < VARYING_SLOT_VAR0 || variable->data.location > VARYING_SLOT_VAR31)
            continue;
        const glsl_type* type =
            nir_is_arrayed_io(variable, shader.info.stage) ? glsl_get_array_element(variable->type) : variable->type;
        const uint64_t slots = low_mask(glsl_count_attribute_slots(type, false)) << variable->data.location;
        if ((shader.info.outputs_written & slots) != 0)
            shader.info.outputs_written |= slots;
    }
}

void pass_vertices_through_memory(nir_shader* shader, ir3_shader_variant& variant) {
    const unsigned topology = variant.key.tessellation;
    if (variant.type == MESA_SHADER_TESS_CTRL || next_stage_of(variant) != ir3::NextStage::None)
        keep_output_arrays_whole(*shader);
    if (variant.type == MESA_SHADER_TESS_CTRL) {
        nir_lower_io_to_scalar(shader, nir_variable_mode(nir_var_shader_in | nir_var_shader_out), nullptr, nullptr);
        ir3_nir_lower_tess_ctrl(shader, &variant, topology);
    } else if (variant.type == MESA_SHADER_TESS_EVAL) {
        ir3_nir_lower_tess_eval(shader, &variant, topology);
    }
    if (variant.type == MESA_SHADER_TESS_CTRL || variant.type == MESA_SHADER_GEOMETRY)
        ir3_nir_lower_to_explicit_input(shader, &variant);
    if (next_stage_of(variant) != ir3::NextStage::None)
        ir3_nir_lower_to_explicit_output(shader, &variant, topology);
}

using OwnedNir = std::unique_ptr<nir_shader, decltype(&ralloc_free)>;

// A copy of the shader as the key changes it. Most keys change nothing, and then there is none.
OwnedNir apply_key(const nir_shader& source, ir3_shader_variant& variant) {
    const bool clips = needs_clip_planes(variant, source);
    if (!is_between_stages(variant) && !clips && next_stage_of(variant) == ir3::NextStage::None)
        return {nullptr, ralloc_free};
    OwnedNir copy(nir_shader_clone(nullptr, &source), ralloc_free);
    nir_lower_io(copy.get(), nir_variable_mode(nir_var_shader_in | nir_var_shader_out), ir3_glsl_type_size,
                 nir_lower_io_lower_64bit_to_32);
    nir_opt_constant_folding(copy.get());
    pass_vertices_through_memory(copy.get(), variant);
    if (clips)
        nir_lower_clip_vs(copy.get(), variant.key.ucp_enables, false, true, nullptr);
    return copy;
}

void reserve_driver_constants(nir_shader& source, ir3_shader_variant& variant) {
    if (variant.type == MESA_SHADER_COMPUTE) {
        std::ranges::copy(source.info.workgroup_size, variant.local_size);
        variant.local_size_variable = source.info.workgroup_size_variable;
    }
    auto& state = *ir3_const_state_mut(&variant);
    ir3_setup_const_state(&source, &variant, &state);
    // The back end numbers the invocations from the size, even if the shader never asks for that.
    if (variant.local_size_variable && state.num_driver_params < dword_sizeof(ir3_driver_params_cs)) {
        state.allocs = variant.shader_options.const_allocs;
        state.num_driver_params = dword_sizeof(ir3_driver_params_cs);
        ir3_alloc_driver_params(&state.allocs, &state.num_driver_params, variant.compiler, variant.type);
    }
    ir3_const_alloc_all_reserved_space(&state.allocs);
    if (variant.compiler->load_shader_consts_via_preamble && is_between_stages(variant))
        ir3_const_alloc(&state.allocs, IR3_CONST_ALLOC_PRIMITIVE_PARAM, 2, 1);
}

// Where the drivers upload no constants, they hand theirs over as further uniform buffers, which are numbered from
// `next_buffer` on. The preamble copies them to the places that they would have had.
std::vector<ir3::ConstCopy> copy_driver_constants(ir3_shader_variant& variant, uint32_t next_buffer) {
    auto& state = *ir3_const_state_mut(&variant);
    std::vector<ir3::ConstCopy> copies;
    const auto range_of = [&](ir3_const_alloc_type part) {
        return ir3::ConstRange{4 * state.allocs.consts[part].offset_vec4, 4 * state.allocs.consts[part].size_vec4};
    };
    const auto copy = [&](ir3_const_alloc_type part, ir3_driver_ubo& buffer) {
        if (range_of(part).words == 0)
            return;
        buffer = {.idx = int32_t(next_buffer), .size = range_of(part).words};
        copies.push_back({.descriptor = next_buffer++, .target = range_of(part), .is_indexed = true});
    };
    const ir3_shader_options& options = variant.shader_options;
    if (options.push_consts_type == IR3_PUSH_CONSTS_SHARED_PREAMBLE)
        copies.push_back(
            {.descriptor = ir3::push_constant_registers,
             .first_row = options.push_consts_base,
             .target = {range_of(IR3_CONST_ALLOC_PUSH_CONSTS).first, align_up(options.push_consts_dwords, 4)}});
    if (!variant.compiler->load_shader_consts_via_preamble)
        return copies;
    if (is_between_stages(variant) || next_stage_of(variant) != ir3::NextStage::None)
        copy(IR3_CONST_ALLOC_PRIMITIVE_PARAM, state.primitive_param_ubo);
    copy(IR3_CONST_ALLOC_PRIMITIVE_MAP, state.primitive_map_ubo);
    // The command processor writes a vertex shader's, since it knows them in an indirect draw.
    if (variant.type != MESA_SHADER_VERTEX)
        copy(IR3_CONST_ALLOC_DRIVER_PARAMS, state.driver_params_ubo);
    return copies;
}

std::bitset<location::count> outputs_for_binning(const Ir3Slots& slots) {
    std::bitset<location::count> kept;
    for (const auto& [location, output] : slots.outputs)
        kept[location] = output.slot == VARYING_SLOT_POS || output.slot == VARYING_SLOT_PSIZ ||
                         output.slot == VARYING_SLOT_CLIP_DIST0 || output.slot == VARYING_SLOT_CLIP_DIST1 ||
                         output.slot == VARYING_SLOT_VIEWPORT;
    return kept;
}

// A colour that goes to all targets has no number, and turnip renumbers those of the shaders with which it clears.
uint8_t aliasable_targets(const ir3_shader_variant& variant, const Ir3Slots& slots) {
    uint8_t targets = 0;
    for (const auto& [location, output] : slots.outputs)
        if (location < 8 && output.slot == FRAG_RESULT_DATA0 + location)
            targets |= 1U << location;
    return variant.shader_options.fragdata_dynamic_remap ? 0 : targets;
}

ir3::Conventions conventions_of(const ir3_shader_variant& variant, const nir_shader& source,
                                const Ir3Import& imported) {
    const ir3_const_allocations& constants = ir3_const_state(&variant)->allocs;
    const ir3_shader_options& options = variant.shader_options;
    ir3::Conventions conventions{.const_vec4s = ir3_max_const(&variant),
                                 .reserved_vec4s = constants.max_const_offset_vec4,
                                 .uploads_literals = !variant.compiler->load_shader_consts_via_preamble,
                                 .default_block_is_resident = true,
                                 .copies_bindless_uniforms = true,
                                 .copies_all_uniforms = variant.compiler->load_shader_consts_via_preamble,
                                 .buffers_are_textures = true,
                                 .buffers_hold_halves = variant.compiler->options.storage_16bit,
                                 .buffers_have_byte_views = variant.compiler->options.storage_8bit,
                                 .layers_round_to_even = false,
                                 .halves_round_to_nearest = imported.rounds_halves_to_nearest,
                                 .shades_each_sample =
                                     variant.key.sample_shading ||
                                     (variant.type == MESA_SHADER_FRAGMENT && source.info.fs.uses_sample_shading),
                                 .aliasable_targets = aliasable_targets(variant, imported.slots),
                                 .subgroup_lanes = options.api_wavesize == IR3_DOUBLE_ONLY ? adreno::double_wave_lanes
                                                                                           : adreno::single_wave_lanes,
                                 .needs_double_waves = options.real_wavesize == IR3_DOUBLE_ONLY,
                                 .next_stage = next_stage_of(variant)};
    // freedreno writes the literals of all stages into a state object of 4 KiB that cannot grow.
    if (!variant.compiler->options.push_ubo_with_preamble && conventions.uploads_literals)
        conventions.most_literals =
            variant.type == MESA_SHADER_FRAGMENT || variant.type == MESA_SHADER_COMPUTE ? 256 : 128;
    if (variant.local_size_variable) {
        conventions.most_invocations = variant.compiler->max_variable_workgroup_size;
        conventions.size_offset = 16 * constants.consts[IR3_CONST_ALLOC_DRIVER_PARAMS].offset_vec4 +
                                  offsetof(ir3_driver_params_cs, local_group_size_x);
    }
    if (variant.binning != nullptr)
        conventions.binning_outputs = outputs_for_binning(imported.slots);
    return conventions;
}

// IR3_SHADER_DEBUG=optmsgs shows the program after each pass.
class PassLogger final : public PassObserver {
    bool wants(std::string_view /*pass*/) override { return true; }
    void show(std::string_view pass, Stage stage, const std::string& program) override {
        mesa_log_multiline(MESA_LOG_INFO,
                           fmt::format("{} shader after {}:\n{}", stage_name(stage), pass, program).c_str());
    }
};

void compile_variant(ir3_shader& shader, ir3_shader_variant& variant) {
    const Chip& chip = chip_for(*variant.compiler);
    CompileOptions options = chosen_options();
    if ((ir3_shader_debug & IR3_DBG_OPTMSGS) != 0)
        options.observer = std::make_shared<PassLogger>();
    // turnip's blit shaders get no private memory, and must fit a buffer of fixed size.
    if (shader.nir->info.internal)
        options.stress = {};
    nir_lower_var_copies(shader.nir);
    // turnip has already built the code that does this.
    shader.nir->info.zero_initialize_shared_memory = false;
    const OwnedNir keyed = apply_key(*shader.nir, variant);
    nir_shader& source = keyed ? *keyed : *shader.nir;
    reserve_driver_constants(source, variant);

    const nir::Tuning tuning =
        ir3::tuning_for(ir3::core_of(chip), variant.type == MESA_SHADER_COMPUTE    ? Stage::Compute
                                            : variant.type == MESA_SHADER_FRAGMENT ? Stage::Fragment
                                                                                   : Stage::Vertex);
    Ir3Import imported = import_for_ir3(source, variant, tuning);
    // The chip compares denormals as they are, so a double that narrows to one must not become 0.
    imported.shader.form.keeps_denormals |= (source.info.bit_sizes_float & 64) != 0;
    ir3::Conventions conventions = conventions_of(variant, source, imported);
    if (variant.local_size_variable)
        imported.shader.interface.workgroup_size.fill(conventions.most_invocations);
    nir::optimize(imported.shader, tuning);
    if (options.validate)
        nir::validate(imported.shader, "import");
    nir::Passes(options, imported.shader).after("import");

    // Buffer 0 is Gallium's default block, even in a shader that has none.
    auto& state = *ir3_const_state_mut(&variant);
    if (!imported.shader.interface.constant_data.empty())
        state.consts_ubo.idx = int32_t(state.num_app_ubos);
    conventions.reserved_copies = copy_driver_constants(variant, state.num_app_ubos + 1);
    conventions.places = place_descriptors(imported.shader.interface, source, state.num_app_ubos);
    const VariantKey key{.robust_buffer_access = shader.options.nir_options.robust_modes != 0};
    const ir3::Variants compiled =
        ir3::compile_stage({chip, ir3::core_of(chip), key, options}, conventions, imported.shader);

    if (options.validate)
        disassemble_with_mesa(compiled.whole.shader.code, variant.compiler->gen);

    describe_constants(variant, compiled.whole.launch, conventions.places);
    describe_variant(variant, source, imported, compiled.whole);
    if (compiled.binning)
        describe_variant(*variant.binning, source, imported, *compiled.binning);
}

} // namespace
} // namespace tepui::mesa

int tepui_ir3_compile_variant(ir3_shader* shader, ir3_shader_variant* variant) {
    try {
        if (!variant->binning_pass)
            tepui::mesa::compile_variant(*shader, *variant);
        return 0;
    } catch (const std::exception& error) {
        tepui::mesa::log_failure(_mesa_shader_stage_to_string(variant->type), error);
        return -1;
    }
}
