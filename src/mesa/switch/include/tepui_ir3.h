/* What the patched ir3 calls, for turnip and freedreno. It is C, and names Mesa's types without defining them. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct ir3_shader;
struct ir3_shader_variant;

/* Keeps the contract of the function that it stands in for, and lets no exception out. The call for a vertex shader
 * compiles its binning variant too, so the call for that variant does nothing. */
int tepui_ir3_compile_variant(struct ir3_shader* shader, struct ir3_shader_variant* variant);

/* With TEPUI_ESTIMATES=1, logs the figures of a finished variant, whichever compiler made it. */
void tepui_ir3_report(struct ir3_shader_variant* variant);

#ifdef __cplusplus
}
#endif
