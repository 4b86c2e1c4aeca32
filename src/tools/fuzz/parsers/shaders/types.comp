#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_buffer_reference : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 16) in;
layout(buffer_reference) buffer Cell { u8vec4 bytes; f16vec2 halves; int64_t wide; };
layout(push_constant) uniform Push { Cell cell; uint shift; };
layout(binding = 0, r32ui) uniform uimage2D counts;

void main() {
    uint sum = subgroupInclusiveAdd(pack32(cell.bytes)) + subgroupBallot(shift > 2).x;
    cell.wide = cell.wide * sum >> subgroupShuffleXor(shift, 1);
    cell.halves = fma(cell.halves, cell.halves.yx, f16vec2(bitfieldExtract(sum, 2, 5)));
    imageAtomicMax(counts, imageSize(counts) - 1, sum);
}
