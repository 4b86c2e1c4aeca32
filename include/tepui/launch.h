/* The numbers in the tables of tepui_shader_launch_table(). They never change, and later releases only add to them.
 * docs/v3d.md, adreno.md, amd.md and tgsi.md list each family's tables, and the conventions behind them.
 */
#ifndef TEPUI_LAUNCH_H
#define TEPUI_LAUNCH_H

/* A `location` below these is an attribute, a varying or a colour target. */
enum tepui_location {
    TEPUI_LOCATION_POSITION = 128,
    TEPUI_LOCATION_POINT_SIZE = 129,
    TEPUI_LOCATION_CLIP_DISTANCE = 130, /* and 131 */
    TEPUI_LOCATION_CULL_DISTANCE = 132, /* and 133 */
    TEPUI_LOCATION_LAYER = 134,
    TEPUI_LOCATION_VIEWPORT_INDEX = 135,
    TEPUI_LOCATION_PRIMITIVE_ID = 136,
    TEPUI_LOCATION_CLIP_VERTEX = 137,
    TEPUI_LOCATION_DEPTH = 138,
    TEPUI_LOCATION_SAMPLE_MASK = 139
};

/* ---- v3d33, v3d42, v3d71 ---- */

/* The `kind` of a row of `uniforms`: how to make that word of the stream from the row's `resource` and `data`. */
enum tepui_v3d_uniform_kind {
    TEPUI_V3D_UNIFORM_CONSTANT = 0, /* data */
    TEPUI_V3D_UNIFORM_BUFFER_WORD = 1, /* the word at byte `data` of the push constants or the default block */
    TEPUI_V3D_UNIFORM_BUFFER_ADDRESS = 2, /* the buffer's address + data */
    TEPUI_V3D_UNIFORM_BUFFER_SIZE = 3, /* in bytes */
    TEPUI_V3D_UNIFORM_TEXTURE_STATE = 4, /* the address of the texture's or image's state | data */
    TEPUI_V3D_UNIFORM_SAMPLER_STATE = 5, /* the address of the sampler's state | data | 2 if it is unnormalised */
    TEPUI_V3D_UNIFORM_TEXTURE_SIZE = 6, /* for data 0 to 3: width, height, depth, and layers or cubes */
    TEPUI_V3D_UNIFORM_TEXTURE_LEVELS = 7,
    TEPUI_V3D_UNIFORM_TEXTURE_SAMPLES = 8,
    /* A float. Data 0 and 1: half the width and height, in subpixels. Data 2: the depth scale. */
    TEPUI_V3D_UNIFORM_VIEWPORT_SCALE = 9,
    TEPUI_V3D_UNIFORM_VIEWPORT_DEPTH_OFFSET = 10, /* a float */
    TEPUI_V3D_UNIFORM_WORKGROUP_COUNT = 11, /* along axis `data` */
    TEPUI_V3D_UNIFORM_SHARED_ADDRESS = 12, /* of workgroup slot 0 */
    TEPUI_V3D_UNIFORM_SPILL_ADDRESS = 13, /* of thread 0's scratch memory, + data */
    TEPUI_V3D_UNIFORM_FRAMEBUFFER_LAYERS = 14,
    TEPUI_V3D_UNIFORM_DRAW_PARAMETER =
        15, /* for data 0 to 2: base vertex, base instance, draw ID, vertices of a primitive */
    TEPUI_V3D_UNIFORM_TEXTURE_WRAP_MODES = 16, /* v3d33: data | the sampler's wrap modes in bits 10 to 18 */
    TEPUI_V3D_UNIFORM_TEXTURE_INVERSE_SIZE = 17, /* v3d33: a float; 1 / width or 1 / height, for data 0 and 1 */
    TEPUI_V3D_UNIFORM_CONSTANT_DATA_ADDRESS = 18, /* of tepui_interface.constant_data, + data */
    TEPUI_V3D_UNIFORM_DEFAULT_BLOCK_ADDRESS = 19, /* of the push constants or the default block, + data */
    /* Of an image that declares no format. Data 0 to 3: the bits of that field of a texel, from the lowest up. Data 4:
     * a tepui_v3d_texel_encoding. Data 5: 1 if the lowest field is blue and the third red, or else 0. */
    TEPUI_V3D_UNIFORM_TEXEL_FORMAT = 20,
    TEPUI_V3D_UNIFORM_HALF_TEXTURE_STATE = 21, /* v3d33: as TEXTURE_STATE, for a state with 16-bit results */
    TEPUI_V3D_UNIFORM_ALL_SAMPLES = 22, /* a bit for each sample of a pixel: 1 or 15 */
    TEPUI_V3D_UNIFORM_WORKGROUP_BASE = 23, /* the id of the dispatch's first workgroup, along axis `data` */
    TEPUI_V3D_UNIFORM_TEXTURE_IS_WIDE = 24, /* v3d33: 1 if 16-bit floats cannot hold the texture's channels, or 0 */
    TEPUI_V3D_UNIFORM_TEXTURE_BASE_LEVEL = 25 /* v3d33: as a float for data 0, and as an integer for data 1 */
};

enum tepui_v3d_texel_encoding {
    TEPUI_V3D_TEXEL_FLOAT = 0,
    TEPUI_V3D_TEXEL_UNORM = 1,
    TEPUI_V3D_TEXEL_SNORM = 2,
    TEPUI_V3D_TEXEL_INT = 3,
    TEPUI_V3D_TEXEL_UINT = 4
};

/* The `mode` of a row of a fragment shader's `inputs`. */
enum tepui_v3d_varying_mode {
    TEPUI_V3D_VARYING_PERSPECTIVE = 0,
    TEPUI_V3D_VARYING_LINEAR = 1,
    TEPUI_V3D_VARYING_FLAT = 2
};

/* ---- a630 ---- */

/* The `kind` of a row of `const_words`. The word is `value` itself, or component `value` of what the kind names. */
enum tepui_adreno_const_kind {
    TEPUI_ADRENO_CONST_IMMEDIATE = 0,
    TEPUI_ADRENO_CONST_NUM_WORKGROUPS = 1,
    TEPUI_ADRENO_CONST_BASE_WORKGROUP = 2,
    TEPUI_ADRENO_CONST_BASE_VERTEX = 3,
    TEPUI_ADRENO_CONST_BASE_INSTANCE = 4,
    TEPUI_ADRENO_CONST_DRAW_ID = 5,
    TEPUI_ADRENO_CONST_TESS_FACTORS = 6, /* the address of each tessellation buffer, the low word first */
    TEPUI_ADRENO_CONST_TESS_PARAMETERS = 7
};

/* The `semantic` of a row of `inputs` or `outputs`. */
enum tepui_adreno_semantic {
    TEPUI_ADRENO_SEMANTIC_LOCATION = 0, /* the row's `location` says what it is */
    TEPUI_ADRENO_SEMANTIC_VERTEX_ID = 1,
    TEPUI_ADRENO_SEMANTIC_INSTANCE_ID = 2, /* only in older containers; with the base instance for Vulkan */
    TEPUI_ADRENO_SEMANTIC_PRIMITIVE_ID = 3,
    TEPUI_ADRENO_SEMANTIC_GEOMETRY_HEADER = 4,
    TEPUI_ADRENO_SEMANTIC_VERTEX_FLAGS = 5,
    TEPUI_ADRENO_SEMANTIC_PERSPECTIVE_WEIGHTS = 6,
    TEPUI_ADRENO_SEMANTIC_LINEAR_WEIGHTS = 7,
    TEPUI_ADRENO_SEMANTIC_FRAG_COORD = 8,
    TEPUI_ADRENO_SEMANTIC_FRONT_FACING = 9,
    TEPUI_ADRENO_SEMANTIC_SAMPLE_ID = 10,
    TEPUI_ADRENO_SEMANTIC_SAMPLE_MASK = 11,
    TEPUI_ADRENO_SEMANTIC_LOCAL_ID = 12,
    TEPUI_ADRENO_SEMANTIC_PERSPECTIVE_CENTROID_WEIGHTS = 13,
    TEPUI_ADRENO_SEMANTIC_LINEAR_CENTROID_WEIGHTS = 14,
    TEPUI_ADRENO_SEMANTIC_PERSPECTIVE_SAMPLE_WEIGHTS = 15,
    TEPUI_ADRENO_SEMANTIC_LINEAR_SAMPLE_WEIGHTS = 16,
    TEPUI_ADRENO_SEMANTIC_INSTANCE_IN_DRAW = 17, /* without the base instance */
    TEPUI_ADRENO_SEMANTIC_CONTROL_HEADER = 19,
    TEPUI_ADRENO_SEMANTIC_PATCH_IN_BATCH = 20,
    TEPUI_ADRENO_SEMANTIC_TESS_COORD = 21
};

/* ---- gfx1030 ---- */

/* The `kind` of a row of `table`. */
enum tepui_rdna_table_kind {
    TEPUI_RDNA_TABLE_SCRATCH_ADDRESS = 0, /* 2 words, always first */
    TEPUI_RDNA_TABLE_UNIFORMS = 1, /* a copy of the stage's push constants or default block */
    TEPUI_RDNA_TABLE_UNIFORMS_BUFFER = 2, /* a buffer descriptor for that block */
    TEPUI_RDNA_TABLE_CONSTANTS_BUFFER = 3, /* the same for tepui_interface.constant_data */
    TEPUI_RDNA_TABLE_BUFFERS = 4, /* for each element of the resource: 4 words */
    TEPUI_RDNA_TABLE_IMAGES = 5, /* 8 words; a texel buffer fills the first 4 */
    TEPUI_RDNA_TABLE_SAMPLERS = 6, /* 4 words */
    TEPUI_RDNA_TABLE_VERTEX_BUFFER = 7, /* the descriptor of the attribute whose location is in `resource` */
    TEPUI_RDNA_TABLE_WORKGROUPS = 8, /* their number in x, y and z */
    TEPUI_RDNA_TABLE_DRAW_PARAMETERS = 9, /* the base vertex, base instance and draw ID */
    TEPUI_RDNA_TABLE_OFFCHIP_RING = 10, /* this and the next five are buffer descriptors */
    TEPUI_RDNA_TABLE_FACTOR_RING = 11,
    TEPUI_RDNA_TABLE_GEOMETRY_RING = 12, /* of the stream in `resource` */
    TEPUI_RDNA_TABLE_COPY_RING = 13,
    TEPUI_RDNA_TABLE_FEEDBACK_BUFFER = 14, /* whose number is in `resource` */
    TEPUI_RDNA_TABLE_SAMPLE_POSITIONS = 15,
    TEPUI_RDNA_TABLE_COLOR_TARGET = 16, /* an image descriptor of the target in `resource` */
    TEPUI_RDNA_TABLE_ATTRIBUTE_RING = 17 /* a buffer descriptor */
};

/* The `kind` of a row of `attributes`. */
enum tepui_rdna_attribute_kind {
    TEPUI_RDNA_ATTRIBUTE_SMOOTH = 0,
    TEPUI_RDNA_ATTRIBUTE_FLAT = 1,
    TEPUI_RDNA_ATTRIBUTE_POINT_COORD = 2,
    TEPUI_RDNA_ATTRIBUTE_PRIMITIVE_ID = 3,
    TEPUI_RDNA_ATTRIBUTE_PER_VERTEX = 4
};

/* The value `hardware_stage`. */
enum tepui_rdna_hardware_stage {
    TEPUI_RDNA_STAGE_PRIMITIVE = 0,
    TEPUI_RDNA_STAGE_HULL = 1,
    TEPUI_RDNA_STAGE_LEGACY_GEOMETRY = 2,
    TEPUI_RDNA_STAGE_LEGACY_VERTEX = 3
};

/* ---- i915, r300, r500 ---- */

/* The `kind` of a row of `state_constants`. Each is four floats. */
enum tepui_tgsi_state_kind {
    /* Whether the sampler's comparison passes, as 0 or 1, where the reference is less than the texel, equal, greater.
     */
    TEPUI_TGSI_STATE_SHADOW_COMPARISON = 0,
    /* gl_FragCoord.y is x * the chip's y + y, before any shift to integer centres. dFdy is scaled by z, 1 or -1. */
    TEPUI_TGSI_STATE_WINDOW_TRANSFORM = 1
};

#endif
