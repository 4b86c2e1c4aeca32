#version 450
struct Light { vec3 direction; mat2x3 basis; };
layout(binding = 0, row_major) uniform Scene { mat4 transform; Light lights[2]; };
layout(location = 0) in vec4 position;
layout(location = 0) out Out { vec3 shade; mat2 turn; };

void main() {
    Light light = lights[gl_VertexIndex & 1];
    gl_Position = transform * position;
    gl_ClipDistance[1] = dot(light.direction, position.xyz);
    shade = reflect(light.basis * position.xy, normalize(light.direction));
    turn = inverse(mat2(position));
}
