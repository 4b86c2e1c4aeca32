/* What Mesa's patched drivers call. It is C, and names Mesa's types without defining them. */
#pragma once

#include <stdbool.h> /* NOLINT(modernize-deprecated-headers) */
#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

struct ir3_shader;
struct ir3_shader_variant;
struct nir_shader;
struct nir_to_tgsi_options;
struct pipe_screen;
struct r300_fragment_program_external_state;
struct v3d_compiler;
struct v3d_key;
struct v3d_prog_data;

/* False if TEPUI_COMPILER is "mesa". It does not change while the process lives. */
bool tepui_is_selected(void);

/* For the keys of Mesa's caches: 0 with Mesa's compiler, and otherwise bits above the lowest 32, which differ for each
 * set of stress modes. */
uint64_t tepui_cache_bits(void);

/* A pair of these counts a shader and its time for the summary of `tepui exec`. */
uint64_t tepui_compile_begins(void);
void tepui_compile_ends(uint64_t beginning);

/* Under `tepui exec --profile`, these log which shader a piece of code was made of, whichever compiler made it. zink's
 * code is SPIR-V. */
void tepui_v3d_log(const struct v3d_compiler* compiler, const struct v3d_key* key, struct v3d_prog_data** prog_data,
                   const struct nir_shader* shader, const uint64_t* code, const uint32_t* code_bytes);
void tepui_ir3_log(const struct ir3_shader* shader, const struct ir3_shader_variant* variant);
void tepui_log_translation(const struct nir_shader* shader, const uint32_t* words, uint64_t word_count);

/* Each takes the result and the arguments of the function in its name. No simulated GPU runs TGSI. */
#define TEPUI_LOG_v3d_compile(code, compiler, key, prog_data, shader, output, data, program, variant, bytes)           \
    tepui_v3d_log(compiler, key, prog_data, shader, code, bytes)
#define TEPUI_LOG_ir3_compile_variant(status, shader, variant) tepui_ir3_log(shader, variant)
#define TEPUI_LOG_ntt_translate(...)
#define TEPUI_LOG_nir_to_rc(...)

/* Calls Mesa's `function`, or its stand-in below, whose name has "tepui_" before it. */
#define TEPUI_OR_MESA(function, ...)                                                                                   \
    ({                                                                                                                 \
        const uint64_t beginning_ = tepui_compile_begins();                                                            \
        __auto_type result_ = (tepui_is_selected() ? tepui_##function : (function))(__VA_ARGS__);                      \
        tepui_compile_ends(beginning_);                                                                                \
        TEPUI_LOG_##function(result_, __VA_ARGS__);                                                                    \
        result_;                                                                                                       \
    })

/* Does the little of a driver's optimisation loop that the driver itself depends on. False if that was not enough to
 * make the descriptor indices constant, so that the loop must run after all. */
bool tepui_tidy_nir(struct nir_shader* shader);

/* Each keeps the contract of the function that it stands in for, and lets no exception out. */
uint64_t* tepui_v3d_compile(const struct v3d_compiler* compiler, struct v3d_key* key, struct v3d_prog_data** prog_data,
                            struct nir_shader* shader, void (*debug_output)(const char* message, void* data),
                            void* debug_output_data, int program_id, int variant_id, uint32_t* code_bytes);
const void* tepui_ntt_translate(struct nir_shader* shader, struct pipe_screen* screen,
                                const struct nir_to_tgsi_options* options);
const void* tepui_nir_to_rc(struct nir_shader* shader, struct pipe_screen* screen,
                            struct r300_fragment_program_external_state state);

/* With TEPUI_ESTIMATES, logs the figures of either compiler's V3D code. */
void tepui_v3d_report(const struct v3d_compiler* compiler, const char* stage, const struct v3d_prog_data* prog_data,
                      const uint64_t* code, uint32_t instructions);

/* For i915 and r300, which refuse a shader that still has a branch or a loop: whether tepui is selected, removes them
 * all, and stays within the chip's limits. */
bool tepui_fits_without_branches(const struct nir_shader* shader, struct pipe_screen* screen, bool is_r300);

#ifdef __cplusplus
}
#endif
