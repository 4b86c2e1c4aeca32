#version 450
layout(location = 0) in vec4 corner; // x, y, u, v
layout(location = 0) out vec2 uv;

void main() {
    gl_Position = vec4(corner.xy, 0.0, 1.0);
    uv = corner.zw;
}
