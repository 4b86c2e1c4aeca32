#version 450
#extension GL_EXT_multiview : require
layout(input_attachment_index = 0, binding = 0) uniform usubpassInput first;
layout(location = 0) out uint color;
void main() { color = 2 * subpassLoad(first).x + gl_ViewIndex; }
