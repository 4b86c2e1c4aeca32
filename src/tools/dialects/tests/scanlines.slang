#version 450

layout(push_constant) uniform Push {
    vec4 SourceSize;
    float TAPS;
    float RED;
} params;

#pragma name Scanlines
#pragma format R8G8B8A8_UNORM
#pragma parameter TAPS "Taps (of the blur)" 4.0 1.0 16.0 1.0
#pragma parameter RED "Red // level" 0.2 0.0 1.0 0.1

#include "quad.inc"

#pragma stage fragment
layout(location = 0) in vec2 vTexCoord;
layout(location = 0) out vec4 FragColor;
layout(set = 0, binding = 2) uniform sampler2D Source;

void main()
{
    float glow = 0.0;
    for (float i = 0.0; i < params.TAPS; ++i)
        glow += pow(texture(Source, vTexCoord + i * params.SourceSize.zw).g, 2.2) * sin(i + glow);
    FragColor = vec4(params.RED, glow, step(0.5, vTexCoord.y), 1.0);
}
