#version 450
layout(location = 0) flat in uint view;
layout(location = 1) flat in uint fixed_value;
layout(location = 0) out uint color;
void main() { color = 100 * view + fixed_value + uint(gl_FragCoord.x) + 4 * uint(gl_FragCoord.y); }
