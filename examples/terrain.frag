#version 450
// Marches a ray through a height map, and blends sixteen materials by the height at which it hits.
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) uniform sampler2DArray materials;
layout(push_constant) uniform View { int steps; };
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 ray;
layout(location = 0) out vec4 colour;

void main() {
    vec4 layers[16];
    for (int i = 0; i < 16; ++i)
        layers[i] = texture(materials, vec3(uv, i));

    vec3 at = vec3(uv, 1.0);
    for (int turn = 0; turn < steps; ++turn)
        at += ray * (at.z - textureLod(heights, at.xy, 0.0).r);

    colour = vec4(0.0);
    for (int i = 0; i < 16; ++i)
        colour += layers[i] * max(1.0 - abs(at.z * 15.0 - i), 0.0);
}
