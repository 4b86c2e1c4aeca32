/* tepui's C API: SPIR-V goes in; machine code and all that a driver needs to launch it come out. See docs/embedding.md.
 *
 * Every function may be called from any thread. Pipelines and errors never change, so threads may share them. Nothing
 * here prints or aborts.
 *
 * Structs that you fill in begin with `struct_size`, which must be their sizeof, and zero is the default for every
 * other member. Structs that the library hands out live as long as their pipeline. Both kinds only ever grow at the
 * end, so a program built against this header works with every later library.
 */
#ifndef TEPUI_TEPUI_H
#define TEPUI_TEPUI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TEPUI_API __attribute__((visibility("default")))

/* NOLINTBEGIN(modernize-use-using): this is C. */

typedef enum tepui_status {
    TEPUI_OK = 0,
    TEPUI_ERROR_USAGE = 1, /* a null pointer, a wrong struct_size, or an unknown target or stress mode */
    TEPUI_ERROR_INVALID_INPUT = 2,
    TEPUI_ERROR_UNSUPPORTED = 3, /* the shader needs a feature that the target lacks */
    TEPUI_ERROR_LIMIT = 4,
    TEPUI_ERROR_OUT_OF_MEMORY = 5,
    TEPUI_ERROR_INTERNAL = 6
} tepui_status;

typedef enum tepui_stage {
    TEPUI_STAGE_VERTEX = 0,
    TEPUI_STAGE_GEOMETRY = 1,
    TEPUI_STAGE_FRAGMENT = 2,
    TEPUI_STAGE_COMPUTE = 3,
    TEPUI_STAGE_TESS_CONTROL = 4,
    TEPUI_STAGE_TESS_EVALUATION = 5
} tepui_stage;

typedef struct tepui_error tepui_error;
typedef struct tepui_pipeline tepui_pipeline;

/* "MAJOR.MINOR.PATCH". */
TEPUI_API const char* tepui_version(void);

/* "file:line: message", without the parts that are unknown. */
TEPUI_API const char* tepui_error_message(const tepui_error* error);
TEPUI_API void tepui_error_destroy(tepui_error* error);

/* ---- Targets ---- */

typedef struct tepui_target {
    const char* name;
    const char* hardware;
    uint32_t stages; /* a mask of 1 << tepui_stage */
    uint32_t subgroup_size; /* of compute shaders with a wave_size of 0; 0 for a target whose code is TGSI text */
    uint32_t max_workgroup_invocations; /* the device's limits; 0 where it has none */
    uint32_t max_shared_bytes;
    uint32_t max_push_constant_bytes;
} tepui_target;

/* The targets of this build, from 0 up. Null past the last. */
TEPUI_API const tepui_target* tepui_get_target(size_t index);

/* ---- What goes in ---- */

typedef struct tepui_specialization {
    uint32_t id;
    uint64_t bits; /* the value's bit pattern, zero-extended */
} tepui_specialization;

typedef struct tepui_module {
    size_t struct_size;
    const uint32_t* spirv;
    size_t word_count;
    const char* entry_point; /* null for the only one, or else "main" */
    const char* name; /* for messages; may be null */
    const tepui_specialization* specializations;
    size_t specialization_count;
} tepui_module;

typedef enum tepui_resource_kind {
    TEPUI_RESOURCE_UNIFORM_BUFFER = 0,
    TEPUI_RESOURCE_STORAGE_BUFFER = 1,
    TEPUI_RESOURCE_ATOMIC_COUNTER_BUFFER = 2,
    TEPUI_RESOURCE_SAMPLED_IMAGE = 3, /* a texture and its sampler; in a layout it also serves either alone */
    TEPUI_RESOURCE_TEXTURE = 4, /* uniform texel buffers too */
    TEPUI_RESOURCE_SAMPLER = 5,
    TEPUI_RESOURCE_STORAGE_IMAGE = 6, /* storage texel buffers too */
    TEPUI_RESOURCE_INPUT_ATTACHMENT = 7
} tepui_resource_kind;

typedef struct tepui_binding {
    uint32_t set;
    uint32_t binding;
    uint32_t count; /* descriptors */
    tepui_resource_kind kind;
} tepui_binding;

/* What the driver will bind. A shader that needs anything else is refused. An unsized array of descriptors gets
 * the count of its binding. */
typedef struct tepui_layout {
    size_t struct_size;
    const tepui_binding* bindings;
    size_t binding_count;
} tepui_layout;

/* The draw state that changes the code: the key of a shader's variants. */
typedef struct tepui_state {
    size_t struct_size;
    uint32_t clip_planes; /* a mask of the enabled user clip planes, 0 to 7 */
    uint32_t color_targets; /* how many gl_FragColor goes to; 0 means 1 */
    uint8_t flat_shade;
    uint8_t two_sided_color;
    uint8_t clamp_vertex_color;
    uint8_t points; /* the primitives that reach the rasteriser are points */
    uint8_t narrow_color_targets; /* no colour target has channels of over 16 bits, so half floats will do */
    uint8_t narrow_textures; /* the same for textures */
    uint8_t dispatch_base; /* a dispatch may start at a workgroup other than 0 */
    uint32_t robust_buffer_access; /* not 0: an access outside a bound uniform, storage or texel buffer is harmless */
    /* These two change the code only on gfx1030. On the other targets the driver sets them in the hardware. */
    uint32_t instance_attributes; /* a mask of the attribute locations that advance with each instance */
    uint8_t first_vertex_provokes; /* flat varyings come from a primitive's first vertex, not from its last */
    uint8_t sample_shading; /* every sample is shaded, even if the fragment shader does not ask for that */
    uint8_t lines; /* the primitives that reach the rasteriser are lines */
    uint32_t multisampled; /* not 0: the framebuffer has several samples in a pixel */
    uint32_t
        patch_vertices; /* of the patches that are drawn; 0 for as many as the control shader puts out, or else 3 */
    uint32_t view_mask; /* multiview: draw once for each view, with its number in the uniform "gl_ViewIndex" */
    const float* default_tess_levels; /* four outer and two inner, for lack of a control shader; null for all 1 */
    /* As for glTransformFeedbackVaryings, for OpenGL shaders that state no xfb_offset. */
    const char* const* feedback_varyings;
    size_t feedback_varying_count;
    size_t separate_feedback; /* not 0: each of those has a buffer of its own */
} tepui_state;

typedef struct tepui_compile_info {
    size_t struct_size;
    const char* target;
    const tepui_module* const* modules; /* one compute stage, or graphics stages in any order */
    size_t module_count;
    const tepui_layout* layout; /* null to take whatever the shaders declare */
    const tepui_state* state; /* null for the defaults */
    const char* stress; /* modes separated by commas, as for --stress; may be null */
    uint32_t wave_size; /* 32 or 64, on a target that has both */
    uint8_t validate; /* run the IR validator, the allocation checker and the hardware validator */
    uint8_t listing; /* fill tepui_shader.listing */
} tepui_compile_info;

/* Sets *pipeline on success. On failure it sets it to null and, unless `error` is null, sets *error, which you destroy.
 */
TEPUI_API tepui_status tepui_compile(const tepui_compile_info* info, tepui_pipeline** pipeline, tepui_error** error);
TEPUI_API void tepui_pipeline_destroy(tepui_pipeline* pipeline);

/* ---- What comes out ---- */

typedef struct tepui_value {
    const char* name;
    uint32_t value;
} tepui_value;

/* Rows of 32-bit words. */
typedef struct tepui_table {
    const char* name;
    const char* columns; /* their names, separated by spaces */
    size_t column_count;
    size_t row_count;
    const uint32_t* words; /* row after row */
} tepui_table;

typedef struct tepui_shader {
    tepui_stage stage;
    uint8_t binning; /* the variant that is cut down to position */
    const void* code; /* machine code, or TGSI text, which a zero byte follows */
    size_t code_bytes;
    const char* listing; /* empty unless it was asked for */
    const tepui_value* statistics; /* with the names of `tepui compile --json` */
    size_t statistic_count;
    /* The target's launch metadata. Its page under docs/ lists the names, and <tepui/launch.h> the numbers. */
    const tepui_value* launch_values;
    size_t launch_value_count;
    const tepui_table* launch_tables;
    size_t launch_table_count;
} tepui_shader;

typedef enum tepui_type {
    TEPUI_TYPE_FLOAT = 0,
    TEPUI_TYPE_INT = 1,
    TEPUI_TYPE_UINT = 2,
    TEPUI_TYPE_BOOL = 3
} tepui_type;

/* Launch metadata names a resource by its position in tepui_interface.resources. */
typedef struct tepui_resource {
    const char* name;
    tepui_binding binding;
} tepui_resource;

/* A member of the push constants, or a loose uniform. Offsets and strides are in bytes. */
typedef struct tepui_uniform {
    const char* name;
    tepui_type type;
    uint32_t rows;
    uint32_t columns;
    uint32_t offset;
    uint32_t array_size; /* 0 if it is no array */
    uint32_t array_stride;
    uint32_t matrix_stride;
} tepui_uniform;

/* Consecutive components of one location, after linking. Built-ins have locations from 128 up. */
typedef struct tepui_varying {
    const char* name;
    tepui_type type;
    uint32_t location;
    uint32_t first_component;
    uint32_t components;
} tepui_varying;

/* More about the tepui_varying with the same index. */
typedef struct tepui_varying_detail {
    uint32_t attribute; /* the API's number for a vertex input; after a 64-bit vector it is below the location */
    uint8_t bit_size; /* 64 if the components are the words of 64-bit numbers, to be fetched unconverted; else 32 */
    uint8_t upper_half; /* the second location of a 64-bit vector, 16 bytes into the attribute */
    uint8_t per_patch;
    uint8_t stream;
} tepui_varying_detail;

/* Consecutive components of an output location, and their place in each vertex's transform feedback record. */
typedef struct tepui_feedback_output {
    const char* name;
    uint32_t location;
    uint32_t first_component;
    uint32_t components;
    uint32_t stream;
    uint32_t buffer;
    uint32_t offset; /* in bytes */
} tepui_feedback_output;

typedef enum tepui_tess_domain {
    TEPUI_TESS_ISOLINES = 0,
    TEPUI_TESS_TRIANGLES = 1,
    TEPUI_TESS_QUADS = 2
} tepui_tess_domain;

typedef enum tepui_tess_spacing {
    TEPUI_TESS_EQUAL = 0,
    TEPUI_TESS_FRACTIONAL_ODD = 1,
    TEPUI_TESS_FRACTIONAL_EVEN = 2
} tepui_tess_spacing;

typedef struct tepui_interface {
    uint32_t workgroup_size[3];
    uint32_t shared_bytes;
    uint32_t uniform_bytes; /* of the push constants or the default uniform block */
    const tepui_uniform* uniforms;
    size_t uniform_count;
    const tepui_resource* resources;
    size_t resource_count;
    const tepui_varying* inputs;
    size_t input_count;
    const tepui_varying* outputs;
    size_t output_count;
    const uint32_t* constant_data; /* tables that the driver puts into memory */
    size_t constant_data_words;
    const tepui_varying_detail* input_details;
    const tepui_varying_detail* output_details;
    /* The last stage before the rasteriser. A stride is in bytes, and 0 for a buffer that is not used. */
    const tepui_feedback_output* feedback_outputs;
    size_t feedback_output_count;
    uint32_t feedback_strides[4];
    /* Both tessellation stages, whichever of them stated it. */
    tepui_tess_domain tess_domain;
    tepui_tess_spacing tess_spacing;
    uint32_t patch_input_vertices;
    uint32_t patch_output_vertices;
    uint8_t tess_clockwise; /* with the domain's origin at the lower left */
    uint8_t tess_point_mode;
    /* The fragment stage. */
    uint8_t per_sample; /* it must run for each sample */
    uint8_t early_fragment_tests;
    uint8_t post_depth_coverage;
    uint8_t dual_source; /* colour location 1 is the second source for blending target 0 */
    uint8_t fetched_targets; /* a mask of the colour targets that it reads */
} tepui_interface;

/* NOLINTEND(modernize-use-using) */

TEPUI_API const char* tepui_pipeline_target(const tepui_pipeline* pipeline);
/* From 0 up; null past the last. There are more shaders than stages with binning variants, and fewer if stages merge.
 */
TEPUI_API const tepui_shader* tepui_pipeline_shader(const tepui_pipeline* pipeline, size_t index);
/* Null if the pipeline lacks the stage. */
TEPUI_API const tepui_interface* tepui_pipeline_interface(const tepui_pipeline* pipeline, tepui_stage stage);

/* Look-ups by name. The first two return `otherwise`, and the third null, if there is no such entry. */
TEPUI_API uint32_t tepui_shader_statistic(const tepui_shader* shader, const char* name, uint32_t otherwise);
TEPUI_API uint32_t tepui_shader_launch_value(const tepui_shader* shader, const char* name, uint32_t otherwise);
TEPUI_API const tepui_table* tepui_shader_launch_table(const tepui_shader* shader, const char* name);

/* ---- Storing ---- */

/* The bytes that `tepui compile -o` writes. Every later release loads them. They hold no listing.
 * The first call makes them, and returns null if there is no memory for that. */
TEPUI_API const void* tepui_pipeline_bytes(const tepui_pipeline* pipeline, size_t* size);
TEPUI_API tepui_status tepui_pipeline_load(const void* bytes, size_t size, tepui_pipeline** pipeline,
                                           tepui_error** error);

#ifdef __cplusplus
}
#endif

#endif
