#version 450
// Blurs the bright parts of a picture over it, then tone-maps and grades the result.
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform sampler2D grades;
layout(push_constant) uniform View { float time; vec2 size; int count; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

vec3 bright(vec2 offset) {
    vec3 texel = textureLod(picture, uv + offset / size, 0.0).rgb;
#if EDIT == 1 // a threshold by luminance
    return texel * smoothstep(0.6, 0.9, dot(texel, vec3(0.2126, 0.7152, 0.0722)));
#else
    return max(texel - 0.7, 0.0);
#endif
}

float weight(float distance) {
#if EDIT == 2 // a tent for a Gaussian
    return 1.0 - abs(distance) / (count + 1.0);
#else
    return exp(-distance * distance / (0.5 * count * count)) / sqrt(1.57 * count * count + distance * 0.01);
#endif
}

vec3 blurred() {
    vec3 sum = vec3(0.0);
#if EDIT == 3 // a cross for a square
    for (int x = -count; x <= count; ++x)
        sum += (bright(vec2(x, 0)) + bright(vec2(0, x))) * weight(x);
#elif EDIT == 4 // bilinear taps between texels
    for (int y = -count; y <= count; y += 2)
        for (int x = -count; x <= count; x += 2)
            sum += bright(vec2(x, y) + 0.5) * weight(x) * weight(y);
#elif EDIT == 5 // mirrored rows together
    for (int y = 0; y <= count; ++y)
        for (int x = -count; x <= count; ++x)
            sum += (bright(vec2(x, y)) + bright(vec2(x, -y))) * weight(x) * weight(y);
#elif EDIT == 6 // a spiral of twelve taps
    for (int i = 0; i < 12; ++i)
        sum += bright(count * sqrt(i / 12.0) * vec2(cos(2.4 * i + time), sin(2.4 * i + time))) / 12.0;
#elif EDIT == 7 // twice the radius
    for (int y = -2 * count; y <= 2 * count; ++y)
        for (int x = -2 * count; x <= 2 * count; ++x)
            sum += bright(vec2(x, y)) * weight(x) * weight(y);
#else
    for (int y = -count; y <= count; ++y)
        for (int x = -count; x <= count; ++x)
            sum += bright(vec2(x, y)) * weight(x) * weight(y);
#endif
    return sum;
}

void main() {
    vec3 light = texture(picture, uv).rgb + blurred();
#if EDIT == 8 // a radial streak
    for (int i = 1; i <= 40; ++i)
        light += 0.02 * textureLod(picture, mix(uv, vec2(0.5), i / 80.0), 0.0).rgb;
#endif
    light = light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14);
#if EDIT != 9 // no grading
    light = vec3(texture(grades, light.rg).rg, texture(grades, light.bg).b);
#endif
    colour = vec4(light, 1.0);
}
