// What each target implements on top of its simulator: it turns a Launch into the state that its hardware takes, runs
// the code, and reads the results back. Common code does the rest: binding, vertex fetch, assembly and rasterising.
//
// A family's factory is listed in driver/program.cpp. A fault is thrown as an Error of ErrorKind::Fault.
#pragma once

#include <span>
#include <vector>

#include "compiler/compiled.h"
#include "driver/feedback.h"
#include "driver/fragments.h"

namespace tepui::driver {

// What the geometry stage emits: points, lines or triangles, in the order of their input primitives and invocations.
struct GeometryOutput {
    runtime::ShadedVertices vertices;
    std::vector<runtime::Primitive> primitives; // of stream 0, which alone is drawn
    std::array<std::vector<runtime::Primitive>, max_streams - 1> other_streams;
    runtime::Provoking provoking = runtime::Provoking::Last; // the launch's

    auto& stream(unsigned number) { return number == 0 ? primitives : other_streams.at(number - 1); }
    const auto& stream(unsigned number) const { return number == 0 ? primitives : other_streams.at(number - 1); }
    // For hardware that emits strips: adds the primitives that `count` vertices from `first` on make.
    void add_strip(Primitive kind, uint32_t first, uint32_t count, unsigned stream_number = 0);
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

    // For a pipeline with tessellation: runs every stage up to the rasteriser, with a DomainBatch (tessellation.h) for
    // the tessellator. A patch is launch.patch_vertices vertices of the batch in a row, from its vertices[0] on.
    virtual void shade_patches(const Launch& launch, const VertexBatch& batch,
                               std::span<const runtime::Primitive> patches, GeometryOutput& out);

    // For transform feedback: which of a vertex's varying words holds this output of the last stage before the
    // rasteriser. It is never a built-in. With none, as for an output that nothing writes, the buffer keeps its word.
    virtual std::optional<uint32_t> output_word(uint32_t location, uint32_t component) const;
    // Whether the shaders write the feedback buffers instead, in room that the executor gets from launch.feedback.
    virtual bool writes_feedback() const { return false; }

    // The most quads that shade_fragments() takes, up to 16.
    virtual unsigned wave_quads() const { return 16; }
    // Runs the fragment stage. In `outputs`, `alive` comes as the coverage, `depth` as z, `sample_mask` as all ones and
    // the colours as zeros. Helper lanes must have no side effects.
    virtual void shade_fragments(const Launch& launch, const Fragments& fragments,
                                 runtime::FragmentOutputs& outputs) = 0;
};

// Stores component `component` of an output at a built-in location, such as location::position, where the rasteriser
// reads it. Other locations are ignored. `interface` is that of the stage that wrote it.
void set_builtin_output(const Interface& interface, uint32_t location, uint32_t component, uint32_t bits,
                        runtime::Vertex& vertex);

// How many clip and cull distances a stage writes. Vertex::distances has the first, then the second.
uint32_t clip_distance_count(const Interface& interface);
uint32_t cull_distance_count(const Interface& interface);

} // namespace tepui::driver
