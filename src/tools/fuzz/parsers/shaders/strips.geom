#version 450
layout(lines, invocations = 2) in;
layout(line_strip, max_vertices = 4) out;
layout(location = 0) in float weight[];
layout(location = 0) out vec2 weights[2];

void main() {
    for (int i = 0; i < 2; ++i) {
        gl_Position = gl_in[i].gl_Position;
        gl_Layer = gl_InvocationID + gl_PrimitiveIDIn;
        weights[i] = vec2(weight[i]);
        EmitVertex();
    }
    EndPrimitive();
}
