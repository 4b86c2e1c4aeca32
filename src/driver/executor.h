// What each target implements on top of its simulator: it turns a Launch into the state that its hardware takes, runs
// the code, and reads the results back. Common code does the rest: binding, vertex fetch, assembly and rasterising.
//
// A family's factory is listed in driver/program.cpp. A fault is thrown as an Error of ErrorKind::Fault.
#pragma once

#include <span>
#include <vector>

#include "compiler/compiled.h"
#include "driver/launch.h"
#include "runtime/primitive.h"
#include "runtime/quad.h"

namespace tepui::driver {

// What the geometry stage emits: points, lines or triangles, in the order of their input primitives and invocations.
struct GeometryOutput {
    runtime::ShadedVertices vertices;
    std::vector<runtime::Primitive> primitives;

    // For hardware that emits strips: adds the primitives that `count` vertices from `first` on make.
    void add_strip(Primitive kind, uint32_t first, uint32_t count);
};

// One compiled pipeline, decoded once and then launched many times. The pipeline outlives its executor.
class Executor {
public:
    virtual ~Executor() = default;

    // Comes before the other calls of each draw or dispatch, which all get this same launch: the place to build
    // uniform streams, constant files and descriptors. Keep what goes into memory in a runtime::ScopedRegion. The
    // launches of one executor all use the same Memory, which outlives it.
    virtual void begin(const Launch& launch) = 0;
    // Comes after them, unless one has faulted.
    virtual void end(const Launch&) {}

    // Runs launch.workgroups workgroups.
    virtual void dispatch(const Launch& launch) = 0;

    // For a pipeline with no geometry stage. Calls out.reset() with the size of the target's own varying layout, then
    // adds one vertex for each of the batch. Hardware that gives window coordinates can use Viewport::to_clip().
    // Hardware that clips by discarding fragments leaves Vertex::distances at zero.
    virtual void shade_vertices(const Launch& launch, const VertexBatch& batch, runtime::ShadedVertices& out) = 0;

    // Whether the vertex shader also works on primitives, and so runs through shade_geometry() with no geometry stage.
    virtual bool needs_primitives() const { return false; }

    // For a pipeline with a geometry stage. Runs the vertex stage and then the geometry stage, merged or chained as the
    // hardware does. `primitives` index the batch. A gl_PrimitiveID that the shader writes travels as a varying, or
    // in Primitive::id. `out` comes empty, and out.vertices needs its reset().
    virtual void shade_geometry(const Launch& launch, const VertexBatch& batch,
                                std::span<const runtime::Primitive> primitives, GeometryOutput& out) = 0;

    // Runs the fragment stage, and fills one output for each quad. Helper lanes must have no side effects.
    virtual void shade_quads(const Launch& launch, const runtime::QuadBatch& batch,
                             std::span<runtime::QuadOutput> outputs) = 0;
};

// Stores component `component` of an output at a built-in location, such as location::position, where the rasteriser
// reads it. Other locations are ignored. `interface` is that of the stage that wrote it.
void set_builtin_output(const Interface& interface, uint32_t location, uint32_t component, uint32_t bits,
                        runtime::Vertex& vertex);

// How many clip and cull distances a stage writes. Vertex::distances has the first, then the second.
uint32_t clip_distance_count(const Interface& interface);
uint32_t cull_distance_count(const Interface& interface);

} // namespace tepui::driver
