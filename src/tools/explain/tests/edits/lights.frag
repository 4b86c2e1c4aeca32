#version 450
// A forward renderer's surface: parallax mapping, and point lights with filtered shadows.
layout(binding = 0) uniform sampler2D surface;
layout(binding = 1) uniform sampler2D depths;
layout(push_constant) uniform View { float time; vec2 size; int count; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 colour;

float specular(vec3 n, vec3 l, vec3 v, float roughness) {
    vec3 h = normalize(l + v);
    float nh = max(dot(n, h), 0.0), a = roughness * roughness + 0.01;
#if EDIT == 1 // Blinn-Phong for GGX
    return pow(nh, 2.0 / a);
#else
    float nl = max(dot(n, l), 0.0), nv = max(dot(n, v), 0.0), d = nh * nh * (a - 1.0) + 1.0;
    float visible = 0.5 / (nl * sqrt(nv * nv * (1.0 - a) + a) + nv * sqrt(nl * nl * (1.0 - a) + a) + 1e-4);
    return a / (3.14159 * d * d) * visible * (0.04 + 0.96 * pow(1.0 - max(dot(h, v), 0.0), 5.0));
#endif
}

float lit(vec3 at) {
#if EDIT == 2 // one shadow tap
    const int reach = 0;
#elif EDIT == 3 // five by five
    const int reach = 2;
#else
    const int reach = 1;
#endif
    float sum = 0.0;
#if EDIT == 4 // two gathers
    vec4 near = step(at.z, textureGather(depths, at.xy));
    sum = dot(near + step(at.z, textureGather(depths, at.xy + 2.0 / size)), vec4(1.125));
#else
    for (int y = -reach; y <= reach; ++y)
        for (int x = -reach; x <= reach; ++x)
            sum += step(at.z, textureLod(depths, at.xy + vec2(x, y) / size, 0.0).r);
#endif
    return sum / ((2 * reach + 1) * (2 * reach + 1));
}

vec2 displaced(vec3 v) {
#if EDIT == 5 // one offset for a march
    return uv + v.xy * 0.05 * texture(surface, uv).a;
#else
    vec2 at = uv;
    for (int i = 0; i < 12; ++i)
        at += v.xy * 0.01 * (textureLod(surface, at, 0.0).a - i / 12.0);
    return at;
#endif
}

void main() {
    vec3 v = normalize(vec3(0.5, 0.5, 2.0) - position);
    vec2 at = displaced(v);
    vec4 material = texture(surface, at);
#if EDIT == 6 // triplanar mapping
    vec3 sides = abs(v) / dot(abs(v), vec3(1.0));
    material = material * sides.z + texture(surface, position.yz + at) * sides.x +
               texture(surface, position.zx + at) * sides.y;
#endif
    vec3 n = normalize(vec3(material.xy - 0.5, 1.0)), sum = vec3(0.02);
#if EDIT == 7 // only the first light casts shadows
    sum *= lit(position);
#endif
#if EDIT == 8 // every other light
    for (int i = 0; i < count; i += 2) {
#else
    for (int i = 0; i < count; ++i) {
#endif
        vec3 to_light = vec3(cos(time + i), sin(time + i), 1.5) - position, l = normalize(to_light);
        vec3 light = (material.rgb * max(dot(n, l), 0.0) + specular(n, l, v, material.b)) / dot(to_light, to_light);
#if EDIT == 9 // a clear coat
        light += 0.25 * specular(vec3(0.0, 0.0, 1.0), l, v, 0.1);
#endif
#if EDIT != 7
        light *= lit(0.5 - 0.25 * to_light);
#endif
        sum += light;
    }
    colour = vec4(sum, 1.0);
}
