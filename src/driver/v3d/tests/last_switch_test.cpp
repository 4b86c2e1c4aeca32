// The last-switch rules of every generation, and the thread counts and special functions of 3.3.
#include "broadcom/qpu/coding.h"
#include "driver/v3d/tests/pipelines.h"
#include "util/text.h"

namespace tepui::driver {
namespace {

const std::string first_lookup = "h += uint(texture(image, gl_FragCoord.xy / 8.0).g * 9.5);\n";
const std::string guarded_lookup = "if (salt > 2u) for (uint i = 0u; i < salt; ++i) h += uint(textureLod(image, "
                                   "vec2(h % 5u) / 4.0, 0.0).g * 9.5);\n";

// `body` changes the hash h, which becomes the colour.
std::string hashing_program(const std::string& body) {
    return "[require]\nGLSL >= 1.30\nSIZE 8 8\n[vertex shader passthrough]\n[fragment shader]\n"
           "uniform sampler2D image; uniform uint salt;\n"
           "void main() { uint h = salt + uint(gl_FragCoord.x);\n" +
           body +
           "gl_FragColor = vec4((uvec4(h) >> uvec4(0, 8, 16, 24)) & 255u) / 255.0; }\n"
           "[test]\ntexture rgbw 0 (4, 4)\nuniform uint salt 3\ndraw rect -1 -1 2 2\n";
}

// A chain that is walked forwards and then backwards, so that no order has fewer than `count` values live.
std::string live_chain(unsigned count) {
    std::string text;
    for (unsigned i = 0; i < count; ++i)
        append_format(text, "h = (h ^ (h >> 7)) + salt; uint v{} = h;\n", i);
    for (unsigned i = count; i-- > 0;)
        append_format(text, "h = (h ^ (h << 3)) + v{};\n", i);
    return text;
}

struct SwitchPlan {
    unsigned threads = 0;
    // S for each plain switch, L for the last one and E for the end.
    std::string switches;

    bool operator==(const SwitchPlan&) const = default;
    friend void PrintTo(const SwitchPlan& plan, std::ostream* out) { *out << plan.threads << " " << plan.switches; }
};

SwitchPlan switch_plan(const qpu::Device& device, const std::string& body, Stage stage = Stage::Fragment) {
    expect_image_of_interpreter(device.name, hashing_program(body));
    const CompiledPipeline pipeline =
        compile_test_text(device.name, hashing_program(body), {}, {.narrow_textures = true});
    SwitchPlan plan{launch_of(pipeline, stage).threads};
    bool follows_switch = false;
    for (const auto& instruction : qpu::decode_program(device, qpu::words_from_bytes(pipeline.shader(stage)->code))) {
        const bool switches = instruction.has(qpu::sig::Thrsw);
        if (switches && follows_switch)
            plan.switches.back() = 'L';
        else if (switches)
            plan.switches += 'S';
        follows_switch = switches;
    }
    plan.switches.back() = 'E';
    return plan;
}

TEST(V3dLastSwitch, ALookupOutsideControlFlowProvidesIt) {
    for (const qpu::Device* device : {&qpu::v3d33, &qpu::v3d42, &qpu::v3d71}) {
        EXPECT_EQ(switch_plan(*device, first_lookup), (SwitchPlan{4, "LE"})) << device->name;
        EXPECT_EQ(switch_plan(*device, guarded_lookup + "h += uint(texture(image, vec2(h % 3u) / 2.5).g * 9.5);"),
                  (SwitchPlan{4, "SLE"}))
            << device->name;
    }
}

TEST(V3dLastSwitch, OneIsAddedWhereTheChipAllows) {
    for (const qpu::Device* device : {&qpu::v3d42, &qpu::v3d71}) {
        EXPECT_EQ(switch_plan(*device, ""), (SwitchPlan{4, "LE"})) << device->name;
        EXPECT_EQ(switch_plan(*device, first_lookup + guarded_lookup), (SwitchPlan{4, "SSLE"})) << device->name;
        EXPECT_EQ(switch_plan(*device, "", Stage::Vertex), (SwitchPlan{4, "E"})) << device->name;
    }
}

TEST(V3dLastSwitch, Version33RunsAloneWithoutANaturalOne) {
    EXPECT_EQ(switch_plan(qpu::v3d33, ""), (SwitchPlan{1, "E"}));
    EXPECT_EQ(switch_plan(qpu::v3d33, first_lookup + guarded_lookup), (SwitchPlan{1, "E"}));
    EXPECT_EQ(switch_plan(qpu::v3d33, "", Stage::Vertex), (SwitchPlan{1, "E"}));
}

TEST(V3dThreadCount, Version33GoesDownToOneThreadAndThenSpills) {
    EXPECT_EQ(switch_plan(qpu::v3d33, first_lookup + live_chain(8)), (SwitchPlan{4, "LE"}));
    EXPECT_EQ(switch_plan(qpu::v3d33, first_lookup + live_chain(24)), (SwitchPlan{2, "LE"}));
    for (const unsigned live : {48, 90}) {
        const std::string body = first_lookup + live_chain(live);
        EXPECT_EQ(switch_plan(qpu::v3d33, body), (SwitchPlan{1, "E"})) << live;
        EXPECT_EQ(compile_test_text("v3d33", hashing_program(body)).shader(Stage::Fragment)->statistics.spills > 0,
                  live == 90);
    }
}

TEST(V3dSpecialFunctions, Version33KeepsEachResultInR4UntilItIsRead) {
    expect_image_of_interpreter(
        "v3d33", hashing_program(first_lookup +
                                 "vec3 v = vec3(h, h + 1u, h + 2u);\n"
                                 "v = inversesqrt(1.0 / exp2(2.0 * v)); h = uint(v.x + 3.0 * v.y + 7.0 * v.z + 0.5);"));
}

TEST(V3dThreadCount, LaterGenerationsSpillAtTwoThreadsBeforeTheLastSwitch) {
    for (const qpu::Device* device : {&qpu::v3d42, &qpu::v3d71}) {
        const SwitchPlan plan = switch_plan(*device, first_lookup + live_chain(90));
        EXPECT_EQ(plan.threads, 2U);
        EXPECT_TRUE(plan.switches.starts_with("SS") && plan.switches.ends_with("SLE")) << plan.switches;
    }
}

} // namespace
} // namespace tepui::driver
