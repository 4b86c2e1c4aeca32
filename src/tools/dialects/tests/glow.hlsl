cbuffer Scene : register(b0) { float4x4 transform; int taps; };
Texture2D<float4> picture : register(t0);
SamplerState smooth_sampler : register(s0);
// What the vertex shader hands on to the pixel shader, for each corner of the quad.
struct Varyings { float4 position : SV_Position; float2 uv : TEXCOORD0; };

float4 tap(Texture2D<float4> source, SamplerState how, float2 at) {
    return pow(source.SampleLevel(how, at, 0), 2.2);
}

Varyings VSMain(float4 position : POSITION, float2 uv : TEXCOORD0) {
    Varyings result;
    result.position = mul(transform, position);
    result.uv = uv;
    return result;
}

float4 PSMain(Varyings input) : SV_Target {
    float4 glow = 0;
    for (int i = 0; i < taps; ++i)
        glow += tap(picture, smooth_sampler, input.uv + i * 0.01);
    return glow;
}
