/* The example's "hardware": virglrenderer, which takes TGSI text and draws without a GPU or a display. */
#ifndef VIRGL_H
#define VIRGL_H

#include <stdbool.h>

#include <tepui/tepui.h>

enum { target_side = 8 };

/* Makes a render target, a vertex buffer with one triangle, and a texture of 2 x 2 texels. Colours are RGBA bytes. */
bool virgl_start(const float corners[3][4], const uint32_t texels[4]);
bool virgl_draw(const tepui_pipeline* pipeline, uint32_t pixels[target_side][target_side]);

#endif
