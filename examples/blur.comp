#version 450
// A five-tap blur along a row of floats.
layout(local_size_x = 64) in;
layout(set = 0, binding = 0, std430) readonly buffer Source { float source[]; };
layout(set = 0, binding = 1, std430) writeonly buffer Result { float result[]; };

const float weights[5] = float[](0.0625, 0.25, 0.375, 0.25, 0.0625);

void main() {
    uint i = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint tap = 0u; tap < 5u; tap++)
        sum += weights[tap] * source[i + tap];
    result[i] = sum;
}
