#version 450
layout(constant_id = 0) const bool swap_red_and_blue = false;
layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec4 texel = texture(image, uv);
    color = swap_red_and_blue ? texel.bgra : texel;
}
