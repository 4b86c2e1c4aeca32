// Geometry shaders: the VPM row that the primitive ID shares with the output header, and adjacency.
#include "broadcom/compiler/backend.h"
#include "broadcom/compiler/choose_threads.h"
#include "driver/device.h"
#include "driver/v3d/tests/pipelines.h"
#include "util/text.h"

namespace tepui::driver {
namespace {

// The header is a constant, so nothing but the callback keeps its store after the load of the ID.
const char* const late_id_program = R"([require]
GLSL >= 1.50
[vertex shader]
void main() { gl_Position = vec4(float(gl_VertexID) * 0.5 - 0.75, 0.0, 0.0, 1.0); }
[geometry shader]
layout(points) in;
layout(points, max_vertices = 1) out;
flat out int id;
void main() {
    gl_Position = gl_in[0].gl_Position;
    id = gl_PrimitiveIDIn;
    EmitVertex();
}
[fragment shader]
flat in int id;
out int color;
void main() { color = id; }
)";

class CallbacksWithoutDependencies final : public v3d::ScheduleCallbacks {
public:
    nir::ExtraDependencies dependencies(const nir::Shader&, nir::InstrId) const override { return {}; }
};

class NoBindings final : public Bindings {
public:
    void fill_uniforms(const Interface&, std::span<uint8_t>) override {}
    Descriptor descriptor(const Resource&, uint32_t) override { return {}; }
};

using DrawnIds = std::array<int32_t, 4>;

// Draws four points, one on each pixel.
DrawnIds drawn_ids(const qpu::Device& chip, const nir::ScheduleCallbacks& callbacks, const CompileOptions& options) {
    const auto modules = shader_test::compile_modules(shader_test::parse("test", late_id_program));
    std::vector<nir::Shader> stages = prepare_stages(find_backend(chip.name), modules, {}, options);
    CompiledPipeline pipeline{chip.name};
    pipeline.shaders = v3d::compile_stages(find_backend(chip.name).chip(), stages, {}, options, callbacks);
    for (const nir::Shader& stage : stages)
        pipeline.stages.push_back({stage.interface});

    Device device;
    const Program program(std::move(pipeline));
    NoBindings bindings;
    const Draw draw{{runtime::Topology::Points, 4}};
    DrawnIds ids{-1, -1, -1, -1};
    const Surface surface{{runtime::Layout::R32, runtime::Numeric::Sint}, 4, 1, reinterpret_cast<uint8_t*>(ids.data())};
    device.draw(program, bindings, draw, {4, 1, {borrow_attachment(device.memory, surface)}});
    return ids;
}

TEST(V3dGeometry, TheDependencyCallbackKeepsThePrimitiveIdFromTheHeader) {
    for (const qpu::Device* chip : {&qpu::v3d42, &qpu::v3d71}) {
        unsigned wrong_without = 0;
        for (const bool fallback : {false, true}) {
            const CompileOptions options{.stress = {.fallback_scheduler = fallback}, .validate = true};
            EXPECT_EQ(drawn_ids(*chip, v3d::ScheduleCallbacks(), options), (DrawnIds{0, 1, 2, 3}));
            try {
                drawn_ids(*chip, CallbacksWithoutDependencies(), options);
            } catch (const Error& error) {
                EXPECT_TRUE(mentions(error.what(), "VPM row the thread has overwritten"));
                ++wrong_without;
            }
        }
        EXPECT_GT(wrong_without, 0U) << chip->name;
    }
}

// Each of the six vertices of a triangle with adjacency becomes a small triangle, in a colour that tells its place.
const std::string strip_adjacency_program = R"([require]
GLSL >= 1.50
SIZE 32 32
[vertex shader]
out vec4 tint;
void main() {
    gl_Position = vec4(float(gl_VertexID) / 8.0 - 1.0, 0.0, 0.0, 1.0);
    tint = vec4(float(gl_VertexID) / 255.0, 0.0, 0.0, 1.0);
}
[geometry shader]
layout(triangles_adjacency) in;
layout(triangle_strip, max_vertices = 18) out;
in vec4 tint[];
flat out vec4 shade;
void main() {
    vec2 corners[3] = vec2[](vec2(0.0), vec2(0.125, 0.0), vec2(0.0, 0.1875));
    for (int i = 0; i < gl_in.length(); ++i) {
        for (int corner = 0; corner < 3; ++corner) {
            gl_Position = gl_in[i].gl_Position + vec4(corners[corner], 0.0, 0.0);
            gl_Position.y += float(gl_PrimitiveIDIn) / 4.0 - 1.0;
            shade = tint[i] + vec4(0.0, float(i), float(gl_PrimitiveIDIn), 0.0) / 255.0;
            EmitVertex();
        }
        EndPrimitive();
    }
}
[fragment shader]
flat in vec4 shade;
out vec4 color;
void main() { color = shade; }
[test]
)";

TEST(V3dGeometry, StripsWithAdjacencyDrawAtEveryVertexCount) {
    for (unsigned count = 0; count <= 12; ++count)
        for (const char* target : {"v3d42", "v3d71"})
            expect_image_of_interpreter(
                target,
                strip_adjacency_program + fmt::format("clear\ndraw arrays GL_TRIANGLE_STRIP_ADJACENCY 0 {}\n", count));
}

} // namespace
} // namespace tepui::driver
