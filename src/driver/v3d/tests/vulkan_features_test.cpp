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

} // namespace tepui::driver
