// What Mesa calls in place of its translators to TGSI. adapter.h shows the steps.
//
// Callers take success for granted. So a shader that fails is replaced by one that draws nothing, and the reason goes
// to Mesa's log.
#include <algorithm>

#include "compiler/nir/form/validate.h"
#include "compiler/nir/pass_runner.h"
#include "gallium/auxiliary/ntt/translation.h"
#include "mesa/switch/switch.h"
#include "mesa/tgsi/adapter.h"

extern "C" {
#include "gallium/drivers/r300/compiler/radeon_code.h"
#include "gallium/drivers/r300/compiler/radeon_program_constants.h"
}

namespace tepui::mesa {
namespace {

using OwnedNir = std::unique_ptr<nir_shader, decltype(&ralloc_free)>;

// Only what the importer needs. None of Mesa's optimisations runs.
void lower_for_import(nir_shader& source, const Consumer& consumer) {
    const gl_shader_stage stage = source.info.stage;
    // Fragment inputs are declared one by one, so they cannot be indexed. Nor can the channels of a compact array,
    // which the pass takes whatever its mode.
    unsigned unindexed = stage == MESA_SHADER_FRAGMENT ? nir_var_shader_in : 0;
    unindexed |= (source.options->support_indirect_inputs >> stage & 1) == 0 ? nir_var_shader_in : 0;
    unindexed |= (source.options->support_indirect_outputs >> stage & 1) == 0 ? nir_var_shader_out : 0;
    nir_lower_var_copies(&source);
    nir_lower_indirect_derefs(&source, nir_variable_mode(unindexed), UINT32_MAX);
    if (stage == MESA_SHADER_FRAGMENT)
        nir_remove_dead_variables(&source, nir_var_shader_in, nullptr);
    nir_lower_io(
        &source, nir_variable_mode(nir_var_shader_in | nir_var_shader_out),
        [](const glsl_type* type, bool) { return int(glsl_count_attribute_slots(type, false)); },
        nir_lower_io_options(nir_lower_io_use_interpolated_input_intrinsics | nir_lower_io_lower_64bit_to_32));
    if (!source.options->lower_uniforms_to_ubo)
        nir_lower_uniforms_to_ubo(&source, consumer.screen.caps.packed_uniforms, false);
    if (consumer.screen.caps.doubles)
        nir_lower_frexp(&source);
    // The pass above leaves its constant offsets as sums, and the declarations need to know them.
    nir_opt_constant_folding(&source);
    nir_opt_dce(&source);
}

// r300 has no shadow lookups, and compiles a variant for each comparison function.
void compare_in_shader(nir_shader& source, const r300_fragment_program_external_state& state) {
    constexpr size_t units = std::extent_v<decltype(state.unit)>;
    std::array<compare_func, units> functions{};
    std::array<nir_lower_tex_shadow_swizzle, units> swizzles{};
    for (size_t i = 0; i < units; ++i) {
        const auto letter = [&](unsigned position) {
            return unsigned(GET_SWZ(state.unit[i].texture_swizzle, position));
        };
        functions[i] = compare_func(state.unit[i].texture_compare_func);
        swizzles[i] = {letter(0), letter(1), letter(2), letter(3)};
    }
    nir_lower_tex_shadow(&source, state.sampler_state_count, functions.data(), swizzles.data(), true);
}

ntt::Translation compile_nir_to_tgsi(const nir_shader& source, const tgsi::Limits& limits, Declarations& declarations) {
    const CompileOptions& options = chosen_options();
    nir::Shader shader = import_for_tgsi(source, limits, declarations);
    nir::optimize(shader, tuning_within(limits));
    if (options.validate)
        nir::validate(shader, "optimize");
    // The old chips have no arrays left, and virgl's host runs GLSL.
    if (limits.modern_operands && !limits.becomes_glsl)
        nir::Passes(options, shader).run("lower-divergent-stores", lower_divergent_stores, shader);
    return ntt::translate_bound(shader, limits, options);
}

// i915 and r300 judge for themselves, and can fail the link. But i915 checks its ALU and texture instructions only
// apart, and cuts off a program in which they are too many together.
bool driver_checks_fit(const Consumer& consumer, const tgsi::Limits& limits, const tgsi::Usage& usage) {
    if (limits.count == nullptr)
        return false;
    const auto is_exceeded = [&](const tgsi::Budget& budget) {
        return usage.*budget.amount > limits.most.*budget.amount;
    };
    return consumer.is_r300 || usage.instructions <= limits.most.instructions ||
           std::ranges::count_if(tgsi::budgets, is_exceeded) > 1;
}

const tgsi_token* translate_or_throw(nir_shader& source, const Consumer& consumer) {
    lower_for_import(source, consumer);
    const tgsi::Limits limits = limits_of(consumer, source);
    Declarations declarations(source, consumer);
    const ntt::Translation translation = compile_nir_to_tgsi(source, limits, declarations);
    const std::optional<tgsi::Refusal>& refusal = translation.measurement.refusal;
    if (refusal && refusal->kind == ErrorKind::Limit &&
        !driver_checks_fit(consumer, limits, translation.measurement.usage))
        fail(refusal->kind, "{}", refusal->message);
    return write_tokens(translation.program, limits, declarations);
}

// Frees the NIR.
const tgsi_token* translate(nir_shader* given, const Consumer& consumer) noexcept {
    const OwnedNir source(given, ralloc_free);
    const tgsi_token* tokens = nullptr;
    try {
        tokens = translate_or_throw(*source, consumer);
    } catch (const std::exception& error) {
        log_failure(_mesa_shader_stage_to_string(source->info.stage), error);
    }
    try {
        tokens = tokens != nullptr ? tokens : write_skipping_shader(*source, consumer);
    } catch (const std::exception& error) {
        log_failure("stand-in for a", error);
    }
    return tokens;
}

} // namespace
} // namespace tepui::mesa

const void* tepui_ntt_translate(nir_shader* shader, pipe_screen* screen, const struct nir_to_tgsi_options* options) {
    return tepui::mesa::translate(shader, {*screen, *options});
}

const void* tepui_nir_to_rc(nir_shader* shader, pipe_screen* screen, r300_fragment_program_external_state state) {
    if (shader->info.stage == MESA_SHADER_FRAGMENT && state.sampler_state_count > 0)
        tepui::mesa::compare_in_shader(*shader, state);
    return tepui::mesa::translate(shader, {.screen = *screen, .is_r300 = true});
}

bool tepui_fits_without_branches(const nir_shader* shader, pipe_screen* screen, bool is_r300) {
    using namespace tepui::mesa;
    if (!tepui_is_selected())
        return false;
    try {
        const OwnedNir source(nir_shader_clone(nullptr, shader), ralloc_free);
        const Consumer consumer{.screen = *screen, .is_r300 = is_r300};
        lower_for_import(*source, consumer);
        Declarations declarations(*source, consumer);
        const std::optional<tepui::tgsi::Refusal> refusal =
            compile_nir_to_tgsi(*source, limits_of(consumer, *source), declarations).measurement.refusal;
        return !refusal || refusal->kind != tepui::ErrorKind::Limit;
    } catch (const std::exception&) {
        // The driver's own message says that a branch or loop is left.
        return false;
    }
}
