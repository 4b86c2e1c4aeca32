#version 450
layout(binding = 0) uniform sampler2D colours[2];
layout(binding = 1) uniform sampler2DShadow depths;
layout(location = 0) centroid in vec3 at;
layout(location = 1) flat in ivec2 texel;
layout(location = 0) out vec4 colour;

void main() {
    colour = texture(colours[1], at.xy, at.z) + texelFetchOffset(colours[0], texel, 0, ivec2(1));
    if (texture(depths, at) < fwidth(at.x))
        discard;
    colour *= smoothstep(0.0, atan(at.y, at.x), gl_FragCoord);
    gl_FragDepth = inversesqrt(colour.w);
}
