#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int count = 3;
layout(binding = 0) buffer Data { uint total; uvec2 data[]; };
shared uint tile[count * 4];

uint steps(inout uint x) {
    for (uint i = 0; i < 4; ++i) {
        switch (x & 3u) {
        case 0: return i;
        case 1: x *= 3u;
        default: x >>= 1; continue;
        case 2: break;
        }
        ++x;
    }
    return x;
}

void main() {
    uint table[3] = {1, total, 7};
    tile[gl_LocalInvocationIndex] = steps(table[total % 3u]);
    barrier();
    do
        data[gl_GlobalInvocationID.x].y = tile[2] + table[1];
    while (atomicAdd(total, 1u) < 9u && data.length() > 2);
}
