// Works out the back end's limits from a screen's capabilities and the translator's options.
//
// The shader units of i915 and r300 have descriptions of their own in src/gallium/drivers. Any other consumer takes
// full TGSI, less what its capabilities and its NIR options rule out.
#include <algorithm>
#include <string_view>

#include "gallium/auxiliary/ntt/translation.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"
#include "mesa/tgsi/adapter.h"

#include "tgsi/tgsi_exec.h"

namespace tepui::mesa {
namespace {

uint32_t shader_cap(const Consumer& consumer, gl_shader_stage stage, pipe_shader_cap cap) {
    return consumer.screen.get_shader_param(&consumer.screen, pipe_shader_type_from_mesa(stage), cap);
}

bool is_driver(const Consumer& consumer, std::string_view name) {
    return std::string_view(consumer.screen.get_name(&consumer.screen)).starts_with(name);
}

// Null if the stage does not run on such a chip. Without a vertex unit, vertex shaders run in the draw module.
const tgsi::Driver* old_chip_of(const Consumer& consumer, gl_shader_stage stage) {
    if (!consumer.is_r300)
        return stage == MESA_SHADER_FRAGMENT && is_driver(consumer, "i915") ? &gallium::i915_driver() : nullptr;
    if (shader_cap(consumer, stage, PIPE_SHADER_CAP_MAX_INSTRUCTIONS) == INT_MAX)
        return nullptr;
    const bool is_r500 = shader_cap(consumer, MESA_SHADER_FRAGMENT, PIPE_SHADER_CAP_MAX_CONTROL_FLOW_DEPTH) != 0;
    return is_r500 ? &gallium::r500_driver() : &gallium::r300_driver();
}

tgsi::Limits old_chip_limits(const Consumer& consumer, const tgsi::Driver& driver, gl_shader_stage stage) {
    using enum tgsi::Opcode;
    tgsi::Limits limits = driver.limits(stage == MESA_SHADER_VERTEX ? Stage::Vertex : Stage::Fragment);
    // The drivers take these, and have their own stand-ins where the chip lacks them.
    if (stage == MESA_SHADER_FRAGMENT)
        limits.opcodes = limits.opcodes | tgsi::OpcodeSet{DDX, DDY, TXL, TXD};
    // The driver's loops end with the hardware's counter. A second loop round each would make a vertex shader, in which
    // every loop makes all its turns, 128 times slower.
    limits.loop_turns = tgsi::unlimited;
    if (consumer.is_r300) {
        // r300's own allocator packs channels, and a temporary that is used again only hampers its other passes.
        constexpr uint32_t register_numbers = 2048;
        limits.reuses_temporaries = false;
        limits.most.temporaries = register_numbers / 2;
        limits.branches_on_comparisons = stage == MESA_SHADER_FRAGMENT;
    }
    // R400 is an R300 with more room.
    if (limits.lookups_in_phases && consumer.is_r300) {
        limits.most.alu = shader_cap(consumer, stage, PIPE_SHADER_CAP_MAX_ALU_INSTRUCTIONS);
        limits.most.lookups = shader_cap(consumer, stage, PIPE_SHADER_CAP_MAX_TEX_INSTRUCTIONS);
    }
    return limits;
}

tgsi::OpcodeSet opcodes_of(const Consumer& consumer, const nir_shader& source) {
    using enum tgsi::Opcode;
    const pipe_caps& caps = consumer.screen.caps;
    const nir_shader_compiler_options& nir = *source.options;
    const auto has = [&](pipe_shader_cap cap) { return shader_cap(consumer, source.info.stage, cap) != 0; };
    const std::pair<bool, tgsi::OpcodeSet> lacks[] = {
        {!has(PIPE_SHADER_CAP_INTEGERS), {UADD}},
        {!has(PIPE_SHADER_CAP_TGSI_SQRT_SUPPORTED), {SQRT, DSQRT}},
        {!has(PIPE_SHADER_CAP_MAX_CONTROL_FLOW_DEPTH), {IF}},
        {consumer.options.lower_cmp, {CMP}},
        {nir.lower_fdiv, {DIV}},
        {nir.lower_flrp32, {LRP}},
        {nir.lower_fceil, {CEIL}},
        {nir.lower_ftrunc, {TRUNC}},
        {nir.lower_fsign, {SSG}},
        {nir.lower_fpow, {POW}},
        // virgl asks for that only because virglrenderer had no DFLR.
        {nir.lower_ffloor, caps.doubles ? tgsi::OpcodeSet{DFLR} : tgsi::OpcodeSet{FLR}},
        {!caps.demote_to_helper_invocation, {DEMOTE}},
        // Mesa's interpreter skips these without a word.
        {!is_driver(consumer, "virgl"), {DCEIL, DTRUNC, DROUND, DSSG}},
        {!caps.shader_group_vote, {VOTE_ANY, VOTE_ALL}},
        {!caps.int64,
         {U64ADD, U64MUL, I64DIV, I64MOD, U64DIV, U64MOD, I64NEG, I64ABS, I64SSG, I64MIN, I64MAX, U64MIN, U64MAX,
          U64SHL, I64SHR, U64SHR, I64SLT, I64SGE, U64SLT, U64SGE, U64SEQ, U64SNE, I642F,  U642F,  F2I64,  F2U64}},
    };
    tgsi::OpcodeSet opcodes = tgsi::OpcodeSet::all();
    for (const auto& [is_lacking, lacked] : lacks)
        opcodes = is_lacking ? opcodes - lacked : opcodes;
    return opcodes;
}

tgsi::Limits general_limits(const Consumer& consumer, const nir_shader& source) {
    const struct nir_to_tgsi_options& options = consumer.options;
    const gl_shader_stage stage = source.info.stage;
    tgsi::Limits limits{.chip = "the driver's", .opcodes = opcodes_of(consumer, source)};
    limits.modern_operands = shader_cap(consumer, stage, PIPE_SHADER_CAP_INDIRECT_TEMP_ADDR) != 0;
    limits.absolute = options.lower_fabs ? tgsi::Absolute::Missing : tgsi::Absolute::Free;
    limits.zero_products = options.lower_cmp;
    limits.reuses_temporaries = !options.unoptimized_ra;
    limits.becomes_glsl = is_driver(consumer, "virgl");
    limits.partial_barriers = stage == MESA_SHADER_COMPUTE || !options.non_compute_membar_needs_all_modes;
    limits.address_offset = options.ubo_vec4_max != 0 ? options.ubo_vec4_max : tgsi::unlimited;
    // A result that is computed early holds a channel for longer. Over shader-db, this gives up 1% of instructions for
    // 2% of temporaries.
    limits.merge_reach = limits.reuses_temporaries ? 6 : tgsi::unlimited;
    // virgl adds temporaries of its own. Mesa's interpreter has arrays of a fixed size, and checks none of them.
    constexpr uint32_t added_by_virgl = 16;
    limits.most.temporaries = limits.becomes_glsl ? tgsi::max_register_index - added_by_virgl : TGSI_EXEC_NUM_TEMPS;
    if (!limits.becomes_glsl)
        limits.branch_stack = limits.most.branch_depth = limits.most.loop_depth = TGSI_EXEC_MAX_NESTING;
    return limits;
}

} // namespace

tgsi::Limits limits_of(const Consumer& consumer, const nir_shader& source) {
    const tgsi::Driver* chip = old_chip_of(consumer, source.info.stage);
    return chip != nullptr ? old_chip_limits(consumer, *chip, source.info.stage) : general_limits(consumer, source);
}

nir::Tuning tuning_within(const tgsi::Limits& limits) {
    nir::Tuning tuning = ntt::tuning_for(limits);
    // Gallium has no way to upload a table, and the linker has made uniforms of the large ones.
    tuning.has_constant_data = false;
    if (!limits.modern_operands)
        tuning.select_array_scalars = tgsi::unlimited;
    // The linker has unrolled as much as the driver asked for.
    if (tuning.has_loops)
        tuning.unroll_instructions = 16;
    return tuning;
}

} // namespace tepui::mesa
