#define OCTAVES 24

float ripple(vec2 p, float phase) {
    return sin(p.x * 3.0 + phase) * cos(p.y * 5.0 - phase) + exp(-length(p));
}

// The top half is red, and the bottom half has the waves.
void mainImage(out vec4 fragColor, in vec2 fragCoord)
{
    vec2 uv = fragCoord / iResolution.xy;
    float height = texture(iChannel0, uv).r;
    for (int i = 0; i < OCTAVES + iFrame; i++)
        height += ripple(uv * float(i), iTime + height);
    fragColor = uv.y > 0.5 ? vec4(1, 0, 0, 1) : vec4(0, fract(height), 1, 1);
}
