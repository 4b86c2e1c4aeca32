// What the code must do for the hardware and for a driver, where no .shader_test can set the state or see the result.
#include <gtest/gtest.h>

#include <numeric>
#include <regex>

#include "amd/isa/validate.h"
#include "amd/simulator/graphics/rasterized_quads.h"
#include "api/compile.h"
#include "compiler/glsl/glsl.h"
#include "driver/device.h"
#include "driver/rdna/bound_shader.h"
#include "driver/rdna/executor.h"
#include "util/archive.h"

namespace tepui::rdna {
namespace {

struct Text {
    Stage stage;
    std::string body;
};

CompiledPipeline compile_texts(std::initializer_list<Text> texts, const VariantKey& key = {}) {
    std::vector<Module> modules;
    for (const Text& text : texts)
        modules.push_back({glsl::compile(text.stage, {"shader", "#version 450\n" + text.body}).spirv});
    return compile(find_backend("gfx1030"), modules, key, {.validate = true, .listing = true});
}

ShaderLaunch launch_of(const CompiledShader& shader) {
    return from_archive<ShaderLaunch>(shader.launch);
}

// In `pattern`, "..." stands for any lines.
testing::AssertionResult has_code(const CompiledShader& shader, const std::string& pattern) {
    if (std::regex_search(shader.listing, std::regex(std::regex_replace(pattern, std::regex(R"(\.\.\.)"), "[^]*"))))
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << pattern << " is not in\n" << shader.listing;
}

CompiledShader compute_shader(const std::string& body) {
    return compile_texts({{Stage::Compute, body}}).shaders.at(0);
}

class NoBindings : public driver::Bindings {
public:
    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}
    driver::Descriptor descriptor(const Resource&, uint32_t) override { return {}; }
};

// The words of a row of four R32_UINT pixels.
std::array<uint32_t, 4> draw_row(CompiledPipeline pipeline, const driver::Draw& draw) {
    std::array<uint32_t, 4> pixels{};
    const driver::Surface surface{
        {runtime::Layout::R32, runtime::Numeric::Uint}, 4, 1, reinterpret_cast<uint8_t*>(pixels.data())};
    driver::Device device;
    NoBindings bindings;
    device.draw(driver::Program(std::move(pipeline)), bindings, draw,
                {4, 1, {driver::borrow_attachment(device.memory, surface)}});
    return pixels;
}

const Text flat_word{Stage::Fragment, "layout(location = 0) flat in uint word; layout(location = 0) out uint result;"
                                      "void main() { result = word; }"};

TEST(RdnaConventions, AttributesCanAdvanceWithTheInstance) {
    const Text vertex{Stage::Vertex, R"(
        layout(location = 0) in uint of_vertex;
        layout(location = 31) in uint of_instance;
        layout(location = 0) flat out uint word;
        void main() {
            gl_Position = vec4(float(2 * gl_InstanceIndex + gl_VertexIndex - 1) * 0.5 - 0.75, 0, 0, 1);
            word = of_vertex + of_instance;
        })"};
    static constexpr uint8_t numbers[] = {1, 2, 3}, tens[] = {10, 20};
    const runtime::Format format{runtime::Layout::R8, runtime::Numeric::Uint};
    const driver::Draw draw{
        .call = {.topology = runtime::Topology::Points, .count = 2, .instances = 2, .base_vertex = 1},
        .attributes = {{0, format, numbers, 1}, {31, format, tens, 1, true}}};
    const CompiledPipeline pipeline = compile_texts({vertex, flat_word}, {.instance_attributes = 1U << 31});
    EXPECT_EQ(launch_of(pipeline.shaders[0]).instance_attributes, 1U << 31);
    EXPECT_EQ(draw_row(pipeline, draw), (std::array{12U, 13U, 22U, 23U}));
}

TEST(RdnaConventions, OnlyVulkansInstanceNumberIncludesTheBaseInstance) {
    // The third instance of a draw that starts at instance 5.
    const auto shade = [](const std::string& built_in) {
        const Text vertex{Stage::Vertex, "layout(location = 0) flat out uint word;"
                                         "void main() { gl_Position = vec4(1); word = " +
                                             built_in + "; }"};
        const CompiledPipeline pipeline = compile_texts({vertex});
        runtime::Memory memory;
        runtime::Counters counters;
        const driver::Launch launch{.memory = memory, .counters = counters, .base_instance = 5};
        runtime::ShadedVertices out;
        driver::make_rdna_executor(pipeline)->shade_vertices(launch, {.vertex_ids = {0}, .instance_id = 7}, out);
        return out.varyings(0)[0];
    };
    EXPECT_EQ(shade("gl_InstanceIndex"), 7U);
    EXPECT_EQ(shade("gl_InstanceID"), 2U);
}

TEST(RdnaConventions, EitherVertexOfAnEmittedTriangleCanProvoke) {
    const Text vertex{Stage::Vertex, "void main() {}"}, geometry{Stage::Geometry, R"(
        layout(points) in;
        layout(triangle_strip, max_vertices = 4) out;
        layout(location = 0) flat out uint word;
        void main() {
            for (int i = 0; i < 4; ++i) {
                gl_Position = vec4((i & 1) * 2 - 1, (i & 2) - 1, 0, 1);
                word = 10 + i;
                EmitVertex();
            }
        })"};
    const driver::Draw point{.call = {runtime::Topology::Points, 1}};
    EXPECT_EQ(draw_row(compile_texts({vertex, geometry, flat_word}), point), (std::array{12U, 12U, 13U, 13U}));
    EXPECT_EQ(draw_row(compile_texts({vertex, geometry, flat_word}, {.first_vertex_provokes = true}), point),
              (std::array{10U, 10U, 11U, 11U}));
}

TEST(RdnaConventions, TheSampleMaskIsExportedWithOrWithoutADepth) {
    const Text vertex{Stage::Vertex, "void main() { gl_Position = vec4(gl_VertexIndex * 0.5 - 0.75, 0, 0, 1); }"};
    for (const std::string depth : {"", "gl_FragDepth = 0.5;"}) {
        const Text fragment{Stage::Fragment, "layout(location = 0) out uint r; void main() { r = 7u;" + depth +
                                                 "gl_SampleMask[0] = int(gl_FragCoord.x); }"};
        EXPECT_EQ(draw_row(compile_texts({vertex, fragment}), {.call = {runtime::Topology::Points, 4}}),
                  (std::array{0U, 7U, 0U, 7U}));
    }
}

// The first colour's x, for sample 2 of a pixel whose four samples are covered.
uint32_t shade_third_sample(const CompiledPipeline& pipeline) {
    runtime::Memory memory;
    runtime::Counters counters;
    const driver::StagedImages images(Generation::Rdna2);
    driver::RdnaShader shader(pipeline.shaders.at(0), images);
    const runtime::DrawnPrimitive primitive;
    const runtime::FragmentQuad quad{.primitive = &primitive, .covered = 0x1111, .coverage = 0x1111, .sample = 2};
    runtime::FragmentOutputs outputs{.alive = {1}};
    shader.bind<PixelLauncher>({memory, counters})
        .run({.inputs = shader.info().pixel_inputs, .color_formats = {ExportFormat::R32}},
             RasterizedQuads({}, {{&quad, 1}, {.count = 4}}, outputs), outputs);
    return outputs.colors[0][0][0];
}

TEST(RdnaConventions, EachSampleSeesOnlyItsOwnCoverage) {
    const auto with = [](const std::string& value, VariantKey key = {}) {
        key.multisampled = true;
        return compile_texts({{Stage::Fragment, "layout(location = 0) out int r; void main() { r = " + value + "; }"}},
                             key);
    };
    EXPECT_EQ(shade_third_sample(with("gl_SampleMaskIn[0]")), 15U);
    EXPECT_EQ(shade_third_sample(with("gl_SampleMaskIn[0]", {.sample_shading = true})), 4U);
    EXPECT_EQ(shade_third_sample(with("gl_SampleMaskIn[0] + 256 * gl_SampleID")), 0x204U);
    EXPECT_TRUE(launch_of(with("gl_SampleID").shaders[0]).per_sample);
}

TEST(RdnaConventions, PixelInputsFitWhatIsRead) {
    const auto inputs = [](const std::string& qualifier, const std::string& value) {
        const std::string text = "layout(location = 0) " + qualifier +
                                 " in float v; layout(location = 0) out float r;" + "void main() { r = " + value +
                                 "; }";
        return launch_of(compile_texts({{Stage::Fragment, text}}, {.multisampled = true}).shaders[0]).pixel_inputs;
    };
    EXPECT_EQ(inputs("noperspective", "v"), 0x20U);
    EXPECT_EQ(inputs("noperspective", "v * gl_FragCoord.w"), 0x822U);
    EXPECT_EQ(inputs("centroid", "v"), 0x04U);
    EXPECT_EQ(inputs("sample", "v"), 0x01U);
    EXPECT_EQ(inputs("sample noperspective", "v"), 0x10U);
}

TEST(RdnaConventions, LayerAndViewportShareAnExportedWord) {
    const CompiledShader shader = compile_texts({{Stage::Geometry, R"(
        layout(points) in;
        layout(points, max_vertices = 1) out;
        void main() { gl_Position = vec4(0); gl_Layer = 3; gl_ViewportIndex = 2; EmitVertex(); })"}})
                                      .shaders.at(0);
    EXPECT_EQ(launch_of(shader).misc_outputs, MiscLayer | MiscViewport);
    EXPECT_TRUE(has_code(shader, R"(v_lshl_or_b32 (v\d+), v\d+, 16, v\d+...exp pos1 off, off, \1, off done)"));
}

TEST(RdnaConventions, TheStencilIsTheSecondChannelOfTheDepthExport) {
    const auto with = [](const std::string& more) {
        return compile_texts({{Stage::Fragment, "#extension GL_ARB_shader_stencil_export : require\n"
                                                "void main() { gl_FragStencilRefARB = 5;" +
                                                    more + "}"}})
            .shaders.at(0);
    };
    EXPECT_EQ(launch_of(with("")).depth_outputs, WritesStencil);
    EXPECT_TRUE(has_code(with(""), R"(v_mov_b32_e32 (v\d+), 0x50000...exp mrtz \1, \1, off, off done compr)"));
    EXPECT_TRUE(
        has_code(with("gl_FragDepth = 0.5;"), R"(v_mov_b32_e32 (v\d+), 5 ...exp mrtz v\d+, \1, off, off done)"));
}

TEST(RdnaConventions, AMissingPositionIsTheOrigin) {
    EXPECT_TRUE(has_code(compile_texts({{Stage::Vertex, "void main() {}"}}).shaders[0],
                         R"(v_mov_b32_e32 (v\d+), 1.0...exp pos0 (v\d+), \2, \2, \1 done)"));
}

// What the driver says to a point, once `change` has been made to the first shader's launch data.
std::string complaint_about(CompiledPipeline pipeline, void (*change)(ShaderLaunch&)) {
    ShaderLaunch launch = launch_of(pipeline.shaders[0]);
    change(launch);
    pipeline.shaders[0].launch = to_archive(launch);
    try {
        draw_row(std::move(pipeline), {.call = {runtime::Topology::Points, 1}});
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

TEST(RdnaConventions, TheDriverDoesNoMoreThanTheHardware) {
    const Text vertex{Stage::Vertex, "void main() { gl_Position = vec4(0.25, 0, 0, 1); }"},
        geometry{Stage::Geometry,
                 "layout(points, invocations = 3) in; layout(points, max_vertices = 1) out; void main() {}"},
        fragment{Stage::Fragment, "layout(location = 0) out int r; void main() { r = gl_PrimitiveID; }"};
    CompiledPipeline apart = compile_texts({vertex, fragment});
    apart.shaders[0] = compile_texts({vertex}).shaders[0];
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "gl_PrimitiveID", complaint_about(apart, [](ShaderLaunch&) {}));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "all the invocations",
                        complaint_about(compile_texts({vertex, geometry, fragment}),
                                        [](ShaderLaunch& launch) { launch.max_primitives = 4; }));
}

TEST(RdnaConventions, TheCodeHasRoomForThePrefetch) {
    const CompiledShader shader = compute_shader("void main() {}");
    EXPECT_EQ(shader.code.size(), 256U);
    Program program = decode_program(words_from_bytes(shader.code));
    EXPECT_EQ(find_prefetch_hazard(program), nullptr);
    program = decode_program(std::span<const uint32_t>(words_from_bytes(shader.code)).first(48));
    EXPECT_NE(find_prefetch_hazard(program), nullptr);
}

TEST(RdnaConventions, AccessesThatOthersMustSeePassTheCaches) {
    const std::string model = "#pragma use_vulkan_memory_model\n#extension GL_KHR_memory_scope_semantics : require\n";
    const std::pair<std::string, const char*> qualifiers[] = {
        {"", "coherent"},     {"", "volatile"}, {model, "coherent"}, {model, "volatile"}, {model, "workgroupcoherent"},
        {model, "nonprivate"}};
    for (const auto& [preamble, qualifier] : qualifiers) {
        const std::string text = R"(
            #extension GL_EXT_buffer_reference : require
            #extension GL_EXT_shader_16bit_storage : require
            layout(buffer_reference) coherent buffer Far { uint word; };
            layout(binding = 0) Q buffer Near { uint word; uint16_t small; Far far; };
            layout(binding = 1, r32ui) Q uniform uimage2D image;
            layout(binding = 2, r32ui) Q uniform uimageBuffer texels;
            void main() {
                word += 1u;
                small = uint16_t(uint(small) + 1u);
                far.word += 1u;
                imageStore(image, ivec2(1), imageLoad(image, ivec2(0)));
                imageStore(texels, 1, imageLoad(texels, 0));
            })";
        const CompiledShader shader = compute_shader(preamble + std::regex_replace(text, std::regex("Q"), qualifier));
        SCOPED_TRACE(preamble + qualifier);
        for (const char* load :
             {"buffer_load_dword ", "buffer_load_ushort", "global_load", "image_load", "buffer_load_format"})
            EXPECT_TRUE(has_code(shader, load + std::string(".* glc dlc")));
        for (const char* store :
             {"buffer_store_dword", "buffer_store_short", "global_store", "image_store", "buffer_store_format"})
            EXPECT_TRUE(has_code(shader, store + std::string(".* glc +;")));
    }
}

TEST(RdnaConventions, BarriersWaitAndInvalidate) {
    const auto around = [](const std::string& barrier) {
        return compute_shader("layout(local_size_x = 128) in; layout(binding = 0) buffer B { uint u[]; };"
                              "void main() { uint i = gl_LocalInvocationIndex; u[i] = i;" +
                              barrier + "u[i + 128] = u[i ^ 64]; }");
    };
    EXPECT_TRUE(has_code(around("groupMemoryBarrier(); barrier();"),
                         "buffer_store...s_waitcnt_vscnt null, 0...buffer_gl0_inv...s_barrier...buffer_load"));
    EXPECT_TRUE(has_code(around("memoryBarrierBuffer();"),
                         "buffer_store...s_waitcnt_vscnt null, 0...buffer_gl1_inv...buffer_gl0_inv...buffer_load"));
}

TEST(RdnaConventions, AScalarLoadFinishesBeforeAStoreThatMayOverwriteIt) {
    EXPECT_TRUE(has_code(compute_shader("layout(binding = 0) readonly buffer A { uint a; };"
                                        "layout(binding = 1) buffer B { uint b, unused, c; };"
                                        "void main() { uint old = a; b = 1u; c = old; }"),
                         R"(s_buffer_load_dword...lgkmcnt\(0\)...buffer_store...buffer_store)"));
}

// Each binding has a region of its own, which ends with the last byte of its range.
class OddBuffers : public driver::Bindings {
public:
    OddBuffers(runtime::Memory& memory, uint32_t size)
        : result(memory.allocate("result", 16)), memory_(memory), bytes_(size) {
        std::iota(bytes_.begin(), bytes_.end(), 1);
    }

    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}
    driver::Descriptor descriptor(const Resource& resource, uint32_t) override {
        const runtime::Region& region = resource.binding == 0 ? result : memory_.allocate_copy("odd", bytes_);
        return {region.address(), uint32_t(region.size())};
    }

    runtime::Region& result;

private:
    runtime::Memory& memory_;
    std::vector<uint8_t> bytes_;
};

TEST(RdnaConventions, ARangeMayEndInsideAWord) {
    const std::string text = R"(
        #extension GL_EXT_shader_8bit_storage : require
        #extension GL_EXT_scalar_block_layout : require
        layout(binding = 0) buffer Result { uint at_constant, at_index, stored, count; };
        layout(binding = 1, scalar) uniform Uniform { uint8_t fixed_bytes[SIZE]; };
        layout(binding = 2) restrict readonly buffer Storage { uint8_t bytes[]; };
        void main() {
            at_constant = uint(fixed_bytes[SIZE - 1]);
            at_index = uint(fixed_bytes[SIZE - 1 + gl_LocalInvocationIndex + count]);
            stored = uint(bytes[SIZE - 1]);
            count = bytes.length();
        })";
    for (const uint32_t size : {1, 5, 6, 7, 8}) {
        driver::Device device;
        OddBuffers buffers(device.memory, size);
        const std::string sized = std::regex_replace(text, std::regex("SIZE"), std::to_string(size));
        device.dispatch(driver::Program(compile_texts({{Stage::Compute, sized}})), buffers, {1, 1, 1});
        EXPECT_EQ(words_from_bytes(buffers.result.bytes()), std::vector(4, size));
    }
}

TEST(RdnaConventions, AnEndlessLoopStays) {
    for (const Stage stage : {Stage::Compute, Stage::Vertex, Stage::Fragment})
        EXPECT_TRUE(has_code(compile_texts({{stage, "void main() { for (;;) {} }"}}).shaders[0],
                             R"((BB\d+):\s+(;.*\s+)?s_branch \1)"));
}

TEST(RdnaConventions, AMantissaTakesNoOutputModifier) {
    EXPECT_TRUE(has_code(
        compute_shader("layout(binding = 0) buffer B { float f; }; void main() { int e; f = 2.0 * frexp(f, e); }"),
        "v_frexp_mant_f32...v_(mul|add)_f32"));
}

} // namespace
} // namespace tepui::rdna
