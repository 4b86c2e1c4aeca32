#include "program.h"

#include <stdio.h>
#include <stdlib.h>

static tepui_pipeline* compile_variant(const struct program* program, struct variant_key key) {
    const tepui_specialization swap = {.id = 0, .bits = key.swap_red_and_blue};
    const tepui_module vertex = {
        .struct_size = sizeof vertex, .spirv = program->vertex.spirv, .word_count = program->vertex.word_count};
    const tepui_module fragment = {.struct_size = sizeof fragment,
                                   .spirv = program->fragment.spirv,
                                   .word_count = program->fragment.word_count,
                                   .specializations = &swap,
                                   .specialization_count = 1};
    const tepui_module* modules[] = {&vertex, &fragment};
    const tepui_state state = {
        .struct_size = sizeof state, .narrow_color_targets = key.narrow_formats, .narrow_textures = key.narrow_formats};
    const tepui_compile_info info = {
        .struct_size = sizeof info, .target = program->target, .modules = modules, .module_count = 2, .state = &state};

    tepui_pipeline* pipeline = NULL;
    tepui_error* error = NULL;
    if (tepui_compile(&info, &pipeline, &error) != TEPUI_OK)
        fprintf(stderr, "%s\n", tepui_error_message(error));
    tepui_error_destroy(error);
    return pipeline;
}

const tepui_pipeline* program_variant(struct program* program, struct variant_key key) {
    for (const struct variant* known = program->variants; known != NULL; known = known->next)
        if (known->key.swap_red_and_blue == key.swap_red_and_blue && known->key.narrow_formats == key.narrow_formats)
            return known->pipeline;

    struct variant* variant = malloc(sizeof *variant);
    if (variant == NULL)
        return NULL;
    *variant = (struct variant){key, compile_variant(program, key), program->variants};
    program->variants = variant;
    return variant->pipeline;
}

void program_release(struct program* program) {
    while (program->variants != NULL) {
        struct variant* variant = program->variants;
        program->variants = variant->next;
        tepui_pipeline_destroy(variant->pipeline);
        free(variant);
    }
}
