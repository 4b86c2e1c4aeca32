/* Draws a textured triangle in two variants, then prints how a native target would launch the same shaders.
 *
 * usage: gallium-driver [NATIVE TARGET]
 */
#include <stdio.h>

#include "program.h"
#include "textured_frag.h"
#include "textured_vert.h"
#include "virgl.h"

static const uint32_t texels[4] = {0xff0000ff, 0xff00ff00, 0xffff0000, 0xffffffff};

static char letter_of(uint32_t pixel) {
    for (int i = 0; i < 4; ++i)
        if (pixel == texels[i])
            return "RGBW"[i];
    return pixel == 0 ? '.' : '?';
}

static bool draw_variant(struct program* program, struct variant_key key) {
    uint32_t pixels[target_side][target_side];
    const tepui_pipeline* pipeline = program_variant(program, key);
    if (pipeline == NULL || !virgl_draw(pipeline, pixels))
        return false;
    for (int y = target_side - 1; y >= 0; --y) {
        for (int x = 0; x < target_side; ++x)
            putchar(letter_of(pixels[y][x]));
        putchar('\n');
    }
    putchar('\n');
    return true;
}

static void print_launch(const tepui_shader* shader) {
    printf("%s shader%s: %zu bytes, %u instructions\n", shader->stage == TEPUI_STAGE_VERTEX ? "vertex" : "fragment",
           shader->binning ? " for binning" : "", shader->code_bytes,
           tepui_shader_statistic(shader, "instructions", 0));
    for (size_t i = 0; i < shader->launch_value_count; ++i)
        printf("  %s = %d\n", shader->launch_values[i].name, (int)shader->launch_values[i].value);
    for (size_t i = 0; i < shader->launch_table_count; ++i) {
        const tepui_table* table = &shader->launch_tables[i];
        printf("  %s (%s):", table->name, table->columns);
        for (size_t word = 0; word < table->row_count * table->column_count; ++word)
            printf("%s%u", word % table->column_count == 0 ? " " : ",", table->words[word]);
        putchar('\n');
    }
}

int main(int argc, char** argv) {
    static const float corners[3][4] = {{-1, -1, 0, 0}, {1, -1, 1, 0}, {0, 1, 0.5F, 1}};
    struct program program = {.target = "softpipe",
                              .vertex = {textured_vert, sizeof textured_vert / 4},
                              .fragment = {textured_frag, sizeof textured_frag / 4}};
    const bool drawn = virgl_start(corners, texels) &&
                       draw_variant(&program, (struct variant_key){.narrow_formats = true}) &&
                       draw_variant(&program, (struct variant_key){.swap_red_and_blue = true, .narrow_formats = true});
    program_release(&program);
    if (!drawn) {
        fputs("the triangle could not be drawn\n", stderr);
        return 1;
    }

    program.target = argc > 1 ? argv[1] : "v3d42";
    const tepui_pipeline* native = program_variant(&program, (struct variant_key){.narrow_formats = true});
    const tepui_shader* shader = NULL;
    for (size_t i = 0; (shader = tepui_pipeline_shader(native, i)) != NULL; ++i)
        print_launch(shader);
    const int status = native != NULL ? 0 : 1;
    program_release(&program);
    return status;
}
