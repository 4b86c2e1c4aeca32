#version 450
// Integrates fractal noise along a ray, for a layer of clouds.
layout(binding = 0) uniform sampler2D random;
layout(push_constant) uniform View { float time; vec2 size; int count; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

float hash(vec2 p) {
#if EDIT == 1 // a hash without a sine
    vec3 q = fract(p.xyx * 0.1031);
    q += dot(q, q.yzx + 33.33);
    return fract((q.x + q.y) * q.z);
#elif EDIT == 2 // a hash of integers
    uvec2 q = uvec2(ivec2(p)) * uvec2(1597334673u, 3812015801u);
    uint n = (q.x ^ q.y) * 1597334673u;
    return float(n ^ n >> 15) / 4294967296.0;
#else
    return fract(sin(dot(p, vec2(127.1, 311.7))) * 43758.5453);
#endif
}

float noise(vec2 p) {
    vec2 cell = floor(p), f = fract(p);
#if EDIT == 3 // a quintic fade
    f = f * f * f * (f * (f * 6.0 - 15.0) + 10.0);
#else
    f = f * f * (3.0 - 2.0 * f);
#endif
#if EDIT == 4 // a texture of noise
    return textureLod(random, (cell + f + 0.5) / 256.0, 0.0).r;
#else
    return mix(mix(hash(cell), hash(cell + vec2(1, 0)), f.x), mix(hash(cell + vec2(0, 1)), hash(cell + 1.0), f.x), f.y);
#endif
}

float fractal(vec2 p) {
    float sum = 0.0, amplitude = 0.5;
#if EDIT == 5 // fewer octaves
    for (int i = 0; i < 3; ++i) {
#elif EDIT == 6 // octaves until they are too faint
    while (amplitude > 0.005) {
#else
    for (int i = 0; i < 5; ++i) {
#endif
        sum += amplitude * noise(p);
        p = mat2(1.6, 1.2, -1.2, 1.6) * p;
        amplitude *= 0.5;
    }
    return sum;
}

void main() {
    vec2 p = uv * size / size.y * 3.0 + 0.1 * time;
#if EDIT == 7 // a warped domain
    p += vec2(fractal(p + 5.2), fractal(p + 1.3));
#endif
    vec4 sum = vec4(0.0);
#if EDIT == 8 // longer steps
    for (float depth = 0.0; depth < 1.0; depth += 0.2) {
#else
    for (float depth = 0.0; depth < 1.0; depth += 0.125) {
#endif
        float density = smoothstep(0.4, 0.8, fractal(p * (1.0 + depth))), light = 1.0 - 0.5 * depth;
#if EDIT == 9 // lit by a second sample
        light *= clamp(0.5 + 4.0 * (density - fractal(p * (1.0 + depth) + 0.1)), 0.0, 1.0);
#endif
        sum += (1.0 - sum.a) * density * vec4(vec3(light), 1.0);
#if EDIT == 10 // stop once opaque
        if (sum.a > 0.95)
            break;
#endif
    }
    colour = sum + (1.0 - sum.a) * vec4(0.3, 0.5, 0.9, 1.0);
}
