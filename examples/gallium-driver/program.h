/* Shader state objects, as a gallium driver keeps them: the SPIR-V, and a variant for each key that a draw has needed.
 */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <stdbool.h>

#include <tepui/tepui.h>

/* The draw state that changes the code. */
struct variant_key {
    bool swap_red_and_blue; /* the render target is BGRA */
    bool narrow_formats; /* no texture or render target has more than 16 bits in a channel */
};

struct variant {
    struct variant_key key;
    tepui_pipeline* pipeline;
    struct variant* next;
};

struct shader_state {
    const uint32_t* spirv;
    size_t word_count;
};

struct program {
    const char* target;
    struct shader_state vertex;
    struct shader_state fragment;
    struct variant* variants;
};

/* Compiles on the first use of a key. Null, after a message on stderr, if that fails. */
const tepui_pipeline* program_variant(struct program* program, struct variant_key key);
void program_release(struct program* program);

#endif
