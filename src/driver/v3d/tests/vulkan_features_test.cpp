// What Vulkan shaders bring and the hardware lacks.
#include "driver/v3d/tests/pipelines.h"

namespace tepui::driver {

TEST(V3dVulkanFeatures, SubgroupsSpanSixteenLanes) {
    const shader_test::File file = shader_test::parse("test", R"([require]
GLSL >= 4.50
[compute shader]
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 24) in;
layout(binding = 0, std430) buffer Sums { uint sums[]; };
void main() { uint id = gl_LocalInvocationIndex; if (id != 3) sums[id] = subgroupAdd(id); }
[test]
ssbo 0 96
compute 1 1 1
probe ssbo uint 0 0 == 117
probe ssbo uint 0 92 == 156
)");
    for (const char* target : {"v3d42", "v3d71"})
        EXPECT_EQ(shader_test::run(file, {target, {.validate = true}}).log, "") << target;
}

TEST(V3dVulkanFeatures, CullDistancesRemoveOnlyWholePrimitives) {
    const std::string text = R"([require]
GLSL >= 4.50
[vertex shader]
#version 450
in vec4 piglit_vertex;
out float gl_CullDistance[2];
uniform vec2 offsets;
void main() {
    gl_Position = piglit_vertex;
    gl_CullDistance[0] = piglit_vertex.x + offsets.x;
    gl_CullDistance[1] = piglit_vertex.y + offsets.y;
}
[fragment shader]
#version 450
out vec4 color;
void main() { color = vec4(0, 1, 0, 1); }
[test]
clear color 0 0 1 1
clear
uniform vec2 offsets 0.5 2
draw rect -1 -1 1 1
uniform vec2 offsets -2 2
draw rect 0 -1 1 1
uniform vec2 offsets 2 -2
draw rect -1 0 1 1
uniform vec2 offsets -0.9 -0.1
draw rect 0 0 1 1
relative probe rect rgba (0, 0, 0.5, 0.5) (0, 1, 0, 1)
relative probe rect rgba (0.52, 0, 0.48, 0.48) (0, 0, 1, 1)
relative probe rect rgba (0, 0.52, 0.48, 0.48) (0, 0, 1, 1)
relative probe rgba (0.8, 0.8) (0, 1, 0, 1)
)";
    for (const char* target : {"v3d42", "v3d71"})
        expect_image_of_interpreter(target, text);
}

TEST(V3dVulkanFeatures, ALoopThatNeverEndsCompiles) {
    const CompiledPipeline pipeline = compile_test_text("v3d42", R"([require]
GLSL >= 4.50
[compute shader]
#version 450
layout(local_size_x = 8) in;
layout(binding = 0, std430) buffer Data { uint data[]; };
void main() { if (data[gl_LocalInvocationIndex] != 0) for (;;) data[0] += 1; data[1] = 2; }
)");
    EXPECT_EQ(pipeline.shaders.at(0).statistics.loops, 1U);
}

TEST(V3dVulkanFeatures, AnEmptyLoopRunsUntilTheStepLimit) {
    const shader_test::File file = shader_test::parse("test", R"([require]
GLSL >= 4.50
[compute shader]
layout(local_size_x = 8) in;
void main() { for (;;) {} }
[test]
compute 1 1 1
)");
    for (const char* target : {"v3d42", "v3d71"})
        EXPECT_TRUE(mentions(shader_test::run(file, {.target = target, .step_limit = 12345}).message, "12345"));
}

} // namespace tepui::driver
