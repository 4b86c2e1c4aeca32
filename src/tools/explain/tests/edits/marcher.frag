#version 450
#extension GL_EXT_control_flow_attributes : require
// Marches a ray through a field of signed distances, and shades the hit with soft shadows and occlusion.
layout(push_constant) uniform View { float time; vec2 size; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

float box(vec3 p, vec3 half_size) {
    vec3 q = abs(p) - half_size;
    return length(max(q, 0.0)) + min(max(q.x, max(q.y, q.z)), 0.0);
}

float torus(vec3 p, vec2 radii) { return length(vec2(length(p.xz) - radii.x, p.y)) - radii.y; }

float blend(float a, float b) {
#if EDIT == 1 // a hard union for a smooth one
    return min(a, b);
#elif EDIT == 2 // an exponential blend
    return -log2(exp2(-16.0 * a) + exp2(-16.0 * b)) / 16.0;
#else
    float h = clamp(0.5 + 2.0 * (b - a), 0.0, 1.0);
    return mix(b, a, h) - 0.25 * h * (1.0 - h);
#endif
}

float scene(vec3 p) {
    vec3 q = p;
    q.xz = mat2(cos(time), -sin(time), sin(time), cos(time)) * q.xz;
    float d = blend(box(q, vec3(0.6)), torus(q, vec2(1.0, 0.2)));
#if EDIT == 3 // ripples
    d += 0.02 * sin(12.0 * p.x) * sin(12.0 * p.y) * sin(12.0 * p.z);
#endif
    return blend(d, p.y + 0.8);
}

vec3 normal_at(vec3 p) {
    const vec2 e = vec2(0.001, 0.0);
#if EDIT == 4 // six calls become a loop
    vec3 n = vec3(0.0);
    [[dont_unroll]] for (int i = 0; i < 6; ++i) {
        vec3 axis = vec3(equal(ivec3(i >> 1), ivec3(0, 1, 2))) * ((i & 1) == 0 ? 1.0 : -1.0);
        n += axis * scene(p + axis * e.x);
    }
    return normalize(n);
#elif EDIT == 5 // four calls on a tetrahedron
    const vec2 k = vec2(1.0, -1.0);
    return normalize(k.xyy * scene(p + k.xyy * e.x) + k.yyx * scene(p + k.yyx * e.x) +
                     k.yxy * scene(p + k.yxy * e.x) + k.xxx * scene(p + k.xxx * e.x));
#else
    return normalize(vec3(scene(p + e.xyy) - scene(p - e.xyy), scene(p + e.yxy) - scene(p - e.yxy),
                          scene(p + e.yyx) - scene(p - e.yyx)));
#endif
}

float shadow(vec3 from, vec3 to_light) {
    float lit = 1.0, t = 0.05;
#if EDIT == 6 // fewer shadow steps
    for (int i = 0; i < 8; ++i) {
#else
    for (int i = 0; i < 24; ++i) {
#endif
        float d = scene(from + to_light * t);
        lit = min(lit, 8.0 * d / t);
        t += clamp(d, 0.02, 0.2);
    }
    return clamp(lit, 0.0, 1.0);
}

float occlusion(vec3 p, vec3 n) {
    float hidden = 0.0;
    for (int i = 1; i <= 5; ++i)
        hidden += (0.06 * i - scene(p + n * 0.06 * i)) / i;
    return clamp(1.0 - 3.0 * hidden, 0.0, 1.0);
}

void main() {
    vec3 eye = vec3(0.0, 1.0, 3.5), ray = normalize(vec3((2.0 * uv - 1.0) * size / size.y, -1.8) - vec3(0.0, 0.5, 0.0));
    float t = 0.0;
#if EDIT == 7 // fewer steps
    for (int i = 0; i < 20; ++i) {
#else
    for (int i = 0; i < 48; ++i) {
#endif
        float d = scene(eye + ray * t);
#if EDIT != 8 // no early exit
        if (d < 0.001 || t > 20.0)
            break;
#endif
        t += d;
    }
    vec3 p = eye + ray * t, n = normal_at(p), sun = normalize(vec3(0.6, 0.7, 0.4));
    float light = max(dot(n, sun), 0.0) * shadow(p, sun);
#if EDIT == 9 // a second light
    light += 0.3 * max(dot(n, sun.zyx), 0.0) * shadow(p, sun.zyx);
#endif
#if EDIT != 10 // no occlusion
    light += 0.2 * occlusion(p, n);
#endif
    colour = vec4(pow(vec3(0.9, 0.7, 0.5) * light * exp(-0.05 * t), vec3(0.4545)), 1.0);
}
