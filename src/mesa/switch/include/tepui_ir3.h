/* What the patched ir3 calls, for turnip and freedreno. It is C, and names Mesa's types without defining them. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct ir3_compiler;
struct ir3_shader;
struct ir3_shader_variant;

/* Stands in for ir3_compile_shader_nir() and ir3_shader_assemble(), and lets no exception out. The call for a vertex
 * shader compiles its binning variant too, so the call for that variant does nothing. */
int tepui_ir3_compile_shader_nir(struct ir3_compiler* compiler, struct ir3_shader* shader,
                                 struct ir3_shader_variant* variant);

#ifdef __cplusplus
}
#endif
