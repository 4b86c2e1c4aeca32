// What the compiler tells a driver, and the driver's refusal of launch state that the hardware could not honour.
#include <functional>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/effects.h"
#include "driver/device.h"
#include "driver/v3d/tests/pipelines.h"

namespace tepui::driver {
namespace {

std::string graphics_text(const std::string& vertex, const std::string& fragment) {
    return "[require]\nGLSL >= 4.50\n[vertex shader]\n" + vertex + "\n[fragment shader]\n" + fragment + "\n";
}

std::string kernel_text(const std::string& declarations, const std::string& body) {
    return "[require]\nGLSL >= 4.50\n[compute shader]\n" + declarations +
           "\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer Out { uint result; };\nvoid main() { " + body +
           " }\n";
}

// Storage buffers are `out`, and every other resource is `other`.
class TwoDescriptors final : public Bindings {
public:
    explicit TwoDescriptors(runtime::Memory& memory) : out(memory.allocate("out", 4)) {}

    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}
    Descriptor descriptor(const Resource& resource, uint32_t) override {
        return resource.kind == ResourceKind::StorageBuffer ? Descriptor{out.address(), 4} : other;
    }

    const runtime::Region& out;
    Descriptor other;
};

class V3dLaunch : public testing::Test {
protected:
    uint32_t dispatch(const CompiledPipeline& pipeline, const std::array<uint32_t, 3>& base = {}) {
        device.dispatch(Program(pipeline), bindings, {1, 1, 1}, base);
        return device.memory.load(bindings.out.address());
    }

    // Draws from the left edge of a single pixel to its right edge. Returns the fault's message.
    std::string fault_of_draw(const CompiledPipeline& pipeline, runtime::Topology topology) {
        const std::array<float, 4> positions{-1, 0, 1, 0};
        Draw draw{{topology, 2}};
        draw.attributes.push_back({0,
                                   {runtime::Layout::RG32, runtime::Numeric::Float},
                                   {reinterpret_cast<const uint8_t*>(positions.data()), sizeof(positions)},
                                   8});
        const Framebuffer framebuffer{1, 1, {allocate_attachment(device.memory, {}, 1, 1)}};
        try {
            device.draw(Program(pipeline), bindings, draw, framebuffer);
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    static CompiledPipeline changed(CompiledPipeline pipeline, Stage stage, bool binning,
                                    const std::function<void(v3d::Launch&)>& change) {
        for (CompiledShader& shader : pipeline.shaders) {
            if (shader.stage != stage || shader.binning != binning)
                continue;
            auto launch = from_archive<v3d::Launch>(shader.launch);
            change(launch);
            shader.launch = to_archive(launch);
        }
        return pipeline;
    }

    Device device;
    TwoDescriptors bindings{device.memory};
};

const std::string plain_vertex =
    "layout(location = 0) in vec4 p; out float v; void main() { gl_Position = p; v = p.x; }";
const std::string plain_fragment = "in float v; out vec4 c; void main() { c = vec4(sin(v)); }";

TEST_F(V3dLaunch, AttributesStartAtTheirFirstComponent) {
    const CompiledPipeline pipeline = compile_test_text(
        "v3d42", graphics_text("layout(location = 0) in vec4 tint; layout(location = 1) in vec4 p; out float v;"
                               "void main() { gl_Position = vec4(p.y, gl_VertexID, 0, 1); v = tint.x; }",
                               plain_fragment));
    const std::vector<v3d::Slot> rows{{0, 0}, {1, 0}, {1, 1}};
    EXPECT_EQ(launch_of(pipeline, Stage::Vertex).vertex_inputs.attributes, rows);
    EXPECT_EQ(from_archive<v3d::Launch>(pipeline.shader(Stage::Vertex, true)->launch).vertex_inputs.attributes, rows);
    const auto without_row = [&](int row) {
        const auto erase = [row](v3d::Launch& launch) {
            launch.vertex_inputs.attributes.erase(launch.vertex_inputs.attributes.begin() + row);
        };
        return fault_of_draw(changed(pipeline, Stage::Vertex, true, erase), runtime::Topology::Lines);
    };
    EXPECT_TRUE(mentions(without_row(0), "must also read the first attribute"));
    EXPECT_TRUE(mentions(without_row(1), "cannot load component 1 of attribute 1"));
}

TEST_F(V3dLaunch, Version33GivesLinesAVaryingOfItsOwn) {
    const std::string text = graphics_text(plain_vertex, plain_fragment);
    EXPECT_TRUE(mentions(fault_of_draw(compile_test_text("v3d33", text), runtime::Topology::Lines), "1 of its 2"));
    const CompiledPipeline for_lines = compile_test_text("v3d33", text, {}, {.lines = true});
    EXPECT_TRUE(launch_of(for_lines, Stage::Fragment).fragment.implicit_line_coord);
    EXPECT_EQ(fault_of_draw(for_lines, runtime::Topology::Lines), "");
    EXPECT_EQ(fault_of_draw(compile_test_text("v3d42", text, {}, {.lines = true}), runtime::Topology::Lines), "");
}

TEST_F(V3dLaunch, StateBeyondTheHardwareIsAFault) {
    const CompiledPipeline pipeline = compile_test_text(
        "v3d42", graphics_text(plain_vertex, "in float v; out vec4 c; void main() { c = gl_FragCoord.zzzz + v; }"));
    const auto fault_with = [&](Stage stage, const std::function<void(v3d::Launch&)>& change) {
        return fault_of_draw(changed(pipeline, stage, false, change), runtime::Topology::Lines);
    };
    device.counters.trap_undefined = true;
    EXPECT_EQ(fault_with(Stage::Fragment, [](v3d::Launch&) {}), "");
    EXPECT_TRUE(mentions(fault_with(Stage::Fragment, [](auto& launch) { launch.fragment.writes_z = false; }), "rf2"));
    EXPECT_TRUE(mentions(fault_with(Stage::Fragment, [](auto& launch) { launch.fragment.varyings.resize(65); }),
                         "65 varyings"));
    EXPECT_TRUE(mentions(fault_with(Stage::Vertex, [](auto& launch) { launch.vertex_inputs.attributes.resize(21); }),
                         "16 attributes"));
    // Row 4 holds the varying, which is -1 at the first vertex.
    EXPECT_TRUE(mentions(fault_with(Stage::Vertex, [](auto& launch) { launch.outputs.point_size = 4; }), "point size"));
}

TEST_F(V3dLaunch, DepthIsWrittenOnlyWhereTheHardwareNeedsIt) {
    const auto modes = [](const std::string& fragment) {
        const v3d::FragmentLaunch launch =
            launch_of(compile_test_text("v3d71", graphics_text(plain_vertex, fragment)), Stage::Fragment).fragment;
        return std::pair(launch.writes_z, launch.allows_early_z);
    };
    const std::string early = "layout(early_fragment_tests) in;";
    EXPECT_EQ(modes(plain_fragment), std::pair(false, true));
    EXPECT_EQ(modes("out vec4 c; void main() { c = vec4(1); if (gl_FrontFacing) discard; }"), std::pair(true, false));
    EXPECT_EQ(modes(early + "out vec4 c; void main() { c = gl_FragCoord.zzzz; }"), std::pair(true, true));
    EXPECT_EQ(modes(early + "void main() {}"), std::pair(false, true));
    EXPECT_EQ(modes("void main() {}"), std::pair(true, false));
}

// One sample cannot tell the centroid from the centre, so this looks at the code.
TEST_F(V3dLaunch, TheShaderFindsTheCentroidOfAVaryingThatIsAlsoReadAtTheCentre) {
    const auto compiled = [](const char* target, const std::string& other) {
        const std::string fragment =
            "in float v; out vec2 c; void main() { c = vec2(interpolateAtCentroid(v), " + other + "); }";
        const CompiledPipeline pipeline = compile_test_text(target, graphics_text(plain_vertex, fragment));
        const std::string& listing = pipeline.shader(Stage::Fragment)->listing;
        return std::pair(launch_of(pipeline, Stage::Fragment).fragment.varyings.at(0).centroid,
                         listing.find("msf") != listing.npos && listing.find("fdx") != listing.npos);
    };
    EXPECT_EQ(compiled("v3d42", "0"), std::pair(true, false));
    EXPECT_EQ(compiled("v3d42", "v"), std::pair(false, true));
    EXPECT_EQ(compiled("v3d33", "0"), std::pair(false, true));
}

TEST_F(V3dLaunch, AnOffsetCountsFromTheCentreWhereEachSampleIsShaded) {
    const std::string text =
        graphics_text(plain_vertex, "in float v; out float c; void main() { c = interpolateAtOffset(v, vec2(0.25)); }");
    const CompiledPipeline pipeline =
        compile_test_text("v3d71", text, {}, {.sample_shading = true, .multisampled = true});
    EXPECT_TRUE(mentions(pipeline.shader(Stage::Fragment)->listing, "fxcd"));
    EXPECT_FALSE(mentions(compile_test_text("v3d71", text).shader(Stage::Fragment)->listing, "fxcd"));
}

TEST_F(V3dLaunch, SamplersMayCountTexels) {
    const std::vector<uint32_t> texels{10, 20, 30, 40};
    bindings.other.texture = {device.memory.allocate_words("texels", texels).address(),
                              {runtime::Layout::R32, runtime::Numeric::Uint}};
    bindings.other.texture.size = {4, 1, 1};
    bindings.other.sampler.unnormalized = true;
    for (const char* target : {"v3d42", "v3d71"})
        EXPECT_EQ(dispatch(compile_test_text(
                      target, kernel_text("uniform usampler2D t;", "result = textureLod(t, vec2(1.5, 0.5), 0).x;"))),
                  20U);
}

TEST_F(V3dLaunch, TheShaderAddsTheDispatchBase) {
    const CompiledPipeline pipeline = compile_test_text(
        "v3d71", kernel_text("", "result = uint(dot(gl_WorkGroupID, vec3(100, 10, 1)));"), {}, {.dispatch_base = true});
    EXPECT_TRUE(launch_of(pipeline, Stage::Compute).compute.dispatch_base);
    EXPECT_EQ(dispatch(pipeline, {1, 2, 3}), 123U);
}

// Nothing else holds the store back, since its value does not depend on the load.
TEST_F(V3dLaunch, AStoreWaitsForALoadThroughUnifaThatItOverwrites) {
    const CompiledPipeline pipeline = compile_test_text(
        "v3d71", kernel_text("layout(binding = 1) readonly buffer In { uint same; };",
                             "uint old = same; result = 1u; memoryBarrierBuffer(); atomicAdd(result, old);"));
    EXPECT_TRUE(mentions(pipeline.shaders[0].listing, "ldunifa"));
    device.memory.store(bindings.out.address(), 40U);
    EXPECT_EQ(dispatch(pipeline), 41U);
}

TEST_F(V3dLaunch, EveryCoherentLoadGoesThroughTheTmu) {
    for (const std::string qualifier : {"coherent", "volatile"}) {
        const CompiledPipeline pipeline = compile_test_text(
            "v3d42", kernel_text("layout(binding = 1) readonly " + qualifier + " buffer In { uvec2 words; };",
                                 "uint first = words.x; uint second = words.y; result = first * second - words.x;"));
        unsigned requests = 0;
        for (const qpu::Instruction& instruction :
             qpu::decode_program(qpu::v3d42, qpu::words_from_bytes(pipeline.shaders[0].code))) {
            EXPECT_FALSE(qpu::writes_magic(instruction, qpu::Magic::Unifa));
            requests += qpu::writes_magic(instruction, qpu::Magic::Tmua) ? 1 : 0;
        }
        EXPECT_EQ(requests, 4U) << qualifier;
    }
}

} // namespace
} // namespace tepui::driver
