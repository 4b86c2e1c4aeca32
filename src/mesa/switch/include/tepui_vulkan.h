/* How Mesa's patched Vulkan drivers offer tepui a compute shader's SPIR-V. It is C, and names Mesa's types without
 * defining them. */
#pragma once

#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

struct VkSpecializationInfo;
struct nir_shader;
struct nir_shader_compiler_options;
struct v3d_compiler;

struct tepui_spirv {
    const void* code;
    size_t bytes;
    const char* entry_point;
    const struct VkSpecializationInfo* constants;
    const struct nir_shader_compiler_options* nir_options;
};

/* Each gives a small shader that uses the same descriptors, push constants and system values, and carries the real one
 * to the back end. The driver lowers and compiles it as usual, once, and must not clone or serialise it. Null if tepui
 * is not selected, or if the module must go through spirv_to_nir(). `family` is a radeon_family. */
struct nir_shader* tepui_radv_read_compute(const struct tepui_spirv* spirv, int family);
struct nir_shader* tepui_v3dv_read_compute(const struct tepui_spirv* spirv, const struct v3d_compiler* compiler);

#ifdef __cplusplus
}
#endif
