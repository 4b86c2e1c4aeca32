/* What the patched RADV calls. It is C, and names Mesa's types without defining them. */
#pragma once

#include "tepui_mesa.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ac_shader_args;
struct aco_compiler_options;
struct aco_shader_info;

/* Whether tepui is selected and compiles this shader. Those that need mesh or ray-tracing features are left to ACO. */
bool tepui_radv_takes(const struct nir_shader* shader);

/* Where RADV would run one of its optimisation loops. */
enum tepui_radv_point { TEPUI_RADV_VARIABLES, TEPUI_RADV_LINKING, TEPUI_RADV_LOWERED };

/* Does the part of that loop that RADV itself depends on. False if the shader is not tepui's, so that the loop must
 * run. */
bool tepui_radv_tidy(struct nir_shader* shader, enum tepui_radv_point point);

/* Does what aco_compile_shader() does, with tepui or else by calling it, and counts the compile. `build_binary` is an
 * aco_callback. If tepui fails, it logs why, and builds a program whose exec_size is 0. `is_robust` says that the stage
 * has robustBufferAccess2. */
void tepui_radv_compile(bool is_robust, const struct aco_compiler_options* options, const struct aco_shader_info* info,
                        unsigned shader_count, struct nir_shader* const* shaders, const struct ac_shader_args* args,
                        void* build_binary, void** binary);

#ifdef __cplusplus
}
#endif
