#version 450
#extension GL_EXT_multiview : require
layout(location = 0) flat out uint view;
layout(location = 1) flat out uint fixed_value;
layout(location = 2) out float unread;
void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
    view = gl_ViewIndex;
    fixed_value = 7;
    unread = 1;
}
