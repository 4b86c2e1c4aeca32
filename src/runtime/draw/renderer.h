// Draws shaded primitives into surfaces in memory, for tepui's own driver and the devices that have no tile buffer.
//
//     clip, cull -> bands of rows -> coverage -> early tests -> waves of quads -> late tests -> blending
//
// Each band is drawn by one worker, in the primitives' order, and no wave spans two bands. So the bytes and the counts
// do not depend on the number of threads, unless a shader reads pixels that the same draw writes elsewhere.
#pragma once

#include <memory>

#include "runtime/draw/fragments.h"
#include "runtime/draw/state.h"
#include "runtime/worker_pool.h"

namespace tepui::runtime {

// Points, lines and triangles. Adjacent vertices are ignored.
struct Geometry {
    ShadedVertices vertices;
    std::vector<Primitive> primitives;
};

// For queries.
struct DrawCounts {
    uint64_t clipper_inputs = 0, clipper_outputs = 0; // primitives
    uint64_t fragment_invocations = 0; // without helpers
    uint64_t samples_passed = 0;

    void add(const DrawCounts& other) {
        clipper_inputs += other.clipper_inputs;
        clipper_outputs += other.clipper_outputs;
        fragment_invocations += other.fragment_invocations;
        samples_passed += other.samples_passed;
    }
};

// A device keeps one, since it holds the workers' buffers.
class Renderer {
public:
    Renderer(Memory& memory, WorkerPool& pool);
    ~Renderer();

    // Draws the batches in order; a long draw may take several calls. `shader` may be null, and then no colour is
    // written. It is a fault if a covered texel lies outside every buffer.
    DrawCounts draw(const DrawState& state, std::span<const Geometry> batches, WaveShader* shader);

private:
    struct Buffers;

    Memory& memory_;
    WorkerPool& pool_;
    std::unique_ptr<Buffers> buffers_;
};

} // namespace tepui::runtime
