#include "virgl.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include <virglrenderer.h>

/* The numbers of virgl's protocol, which its installed headers lack. */
enum {
    create_object = 1,
    bind_object = 2,
    set_viewport = 4,
    set_framebuffer = 5,
    set_vertex_buffers = 6,
    draw = 8,
    set_sampler_views = 10,
    bind_samplers = 18,
    bind_shader = 31
};
enum { blend = 1, shader = 4, vertex_elements = 5, sampler_view = 6, sampler = 7, surface = 8 };
enum { vertex_stage = 0, fragment_stage = 1, buffer_target = 0, texture_2d = 2, triangles = 4 };
enum { format_rgba32f = 31, format_r8 = 64, format_rgba8 = 67 };
enum { use_render_target = 2, use_texture = 8, use_vertices = 16 };

/* This driver's handles. Each fixed object takes the number of its kind. */
enum { context = 1, target_resource = 1, vertex_resource, texture_resource, first_shader = 100 };

struct virgl_box {
    uint32_t x, y, z, width, height, depth;
};

static bool submit(uint32_t command, uint32_t object, const uint32_t* payload, size_t words) {
    uint32_t* packet = malloc((words + 1) * sizeof *packet);
    if (packet == NULL)
        return false;
    packet[0] = command | object << 8 | (uint32_t)words << 16;
    memcpy(packet + 1, payload, words * sizeof *packet);
    const int status = virgl_renderer_submit_cmd(packet, context, (int)words + 1);
    free(packet);
    return status == 0;
}

#define SUBMIT(command, object, ...)                                                                                   \
    submit(command, object, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

static uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool make_resource(struct virgl_renderer_resource_create_args shape, const void* content, size_t bytes) {
    shape.depth = shape.array_size = 1;
    if (virgl_renderer_resource_create(&shape, NULL, 0) != 0)
        return false;
    virgl_renderer_ctx_attach_resource(context, (int)shape.handle);
    struct virgl_box box = {0, 0, 0, shape.width, shape.height, 1};
    struct iovec data = {(void*)content, bytes};
    return virgl_renderer_transfer_write_iov(shape.handle, context, 0, 0, 0, &box, 0, &data, 1) == 0;
}

static void ignore_fence(void* cookie, uint32_t fence) {
    (void)cookie;
    (void)fence;
}

bool virgl_start(const float corners[3][4], const uint32_t texels[4]) {
    static struct virgl_renderer_callbacks callbacks = {.version = 1, .write_fence = ignore_fence};
    static const uint32_t black[target_side][target_side];
    const uint32_t vertex_bytes = 3 * sizeof corners[0];
    const uint32_t half_side = float_bits(target_side / 2.0F);
    const uint32_t identity_swizzle = 0 | 1 << 3 | 2 << 6 | 3 << 9;
    const uint32_t nearest_without_levels = 2 << 11;
    const uint32_t write_all_channels = 15U << 27;
    return virgl_renderer_init(&callbacks, VIRGL_RENDERER_USE_EGL | VIRGL_RENDERER_USE_SURFACELESS, &callbacks) == 0 &&
           virgl_renderer_context_create(context, 7, "example") == 0 &&
           make_resource((struct virgl_renderer_resource_create_args){.handle = target_resource,
                                                                      .target = texture_2d,
                                                                      .format = format_rgba8,
                                                                      .bind = use_render_target,
                                                                      .width = target_side,
                                                                      .height = target_side},
                         black, sizeof black) &&
           make_resource((struct virgl_renderer_resource_create_args){.handle = vertex_resource,
                                                                      .target = buffer_target,
                                                                      .format = format_r8,
                                                                      .bind = use_vertices,
                                                                      .width = vertex_bytes,
                                                                      .height = 1},
                         corners, vertex_bytes) &&
           make_resource((struct virgl_renderer_resource_create_args){.handle = texture_resource,
                                                                      .target = texture_2d,
                                                                      .format = format_rgba8,
                                                                      .bind = use_texture,
                                                                      .width = 2,
                                                                      .height = 2},
                         texels, 4 * sizeof *texels) &&
           SUBMIT(create_object, surface, surface, target_resource, format_rgba8, 0, 0) &&
           SUBMIT(set_framebuffer, 0, 1, 0, surface) &&
           SUBMIT(create_object, blend, blend, 0, 0, write_all_channels, 0, 0, 0, 0, 0, 0, 0) &&
           SUBMIT(bind_object, blend, blend) &&
           SUBMIT(create_object, vertex_elements, vertex_elements, 0, 0, 0, format_rgba32f) &&
           SUBMIT(bind_object, vertex_elements, vertex_elements) &&
           SUBMIT(set_vertex_buffers, 0, sizeof corners[0], 0, vertex_resource) &&
           SUBMIT(create_object, sampler_view, sampler_view, texture_resource, format_rgba8 | texture_2d << 24, 0, 0,
                  identity_swizzle) &&
           SUBMIT(create_object, sampler, sampler, nearest_without_levels, 0, 0, 0, 0, 0, 0, 0) &&
           SUBMIT(set_viewport, 0, 0, half_side, half_side, float_bits(0.5F), half_side, half_side, float_bits(0.5F));
}

static bool load_shader(const tepui_shader* compiled) {
    static uint32_t next_handle = first_shader;
    const uint32_t handle = next_handle++;
    const uint32_t stage = compiled->stage == TEPUI_STAGE_VERTEX ? vertex_stage : fragment_stage;
    const uint32_t bytes = (uint32_t)compiled->code_bytes + 1;
    const uint32_t header[] = {handle, stage, bytes, bytes, 0};
    const size_t words = (sizeof header + bytes + 3) / 4;
    uint32_t* payload = calloc(words, sizeof *payload);
    if (payload == NULL)
        return false;
    memcpy(payload, header, sizeof header);
    memcpy((char*)payload + sizeof header, compiled->code, bytes);
    const bool loaded = submit(create_object, shader, payload, words) && SUBMIT(bind_shader, 0, handle, stage);
    free(payload);
    return loaded;
}

/* The compiler chooses the texture's slot, and the launch metadata says which. */
static bool bind_texture(const tepui_shader* compiled) {
    const tepui_table* resources = tepui_shader_launch_table(compiled, "resources");
    if (resources == NULL || resources->row_count == 0)
        return true;
    const uint32_t slot = resources->words[1];
    return SUBMIT(set_sampler_views, 0, fragment_stage, slot, sampler_view) &&
           SUBMIT(bind_samplers, 0, fragment_stage, slot, sampler);
}

bool virgl_draw(const tepui_pipeline* pipeline, uint32_t pixels[target_side][target_side]) {
    const tepui_shader* compiled = NULL;
    for (size_t i = 0; (compiled = tepui_pipeline_shader(pipeline, i)) != NULL; ++i)
        if (!load_shader(compiled) || !bind_texture(compiled))
            return false;
    struct virgl_box box = {0, 0, 0, target_side, target_side, 1};
    struct iovec data = {pixels, sizeof pixels[0] * target_side};
    return SUBMIT(draw, 0, 0, 3, triangles, 0, 1, 0, 0, 0, 0, 0, 2, 0) &&
           virgl_renderer_transfer_read_iov(target_resource, context, 0, 0, 0, &box, 0, &data, 1) == 0;
}
