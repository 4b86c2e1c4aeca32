// Draws and dispatches: the part of a GPU and of its driver that is the same for every target.
//
// A Device owns the simulated memory. For each launch it asks the application's Bindings for uniforms and descriptors,
// and hands them to the program's Executor, which runs the shaders. Around those it does the fixed-function work of a
// draw with src/runtime: it assembles primitives, fetches vertices, captures feedback and rasterises.
#pragma once

#include <span>
#include <vector>

#include "driver/program.h"
#include "driver/raster_state.h"
#include "runtime/draw/assembly.h"

namespace tepui::driver {

// The application's side of a launch. OpenGL state answers by name, and Vulkan state by set and binding.
class Bindings {
public:
    virtual ~Bindings() = default;
    // `block` has interface.uniform_bytes bytes, which start as zeros.
    virtual void fill_uniforms(const Interface& interface, std::span<uint8_t> block) = 0;
    virtual Descriptor descriptor(const Resource& resource, uint32_t element) = 0;
};

// The source of one input location. A location with none reads as 0, 0, 0, 1. A 64-bit component is two 32-bit
// unsigned ones, so an attribute with more than two of them is given as two locations.
struct VertexAttribute {
    uint32_t location = 0;
    runtime::Format format;
    std::span<const uint8_t> data;
    uint32_t stride = 0; // 0 for one value that all vertices share
    bool per_instance = false; // the stride leads to the next instance; VariantKey::instance_attributes must agree
};

inline constexpr uint32_t max_draw_vertices = 1U << 20;

struct Draw {
    // With `patch_vertices`, a draw of patches.
    runtime::DrawCall call{.topology = runtime::Topology::Triangles};
    std::vector<VertexAttribute> attributes;
    RasterState raster;
    runtime::Provoking provoking = runtime::Provoking::Last; // VariantKey::first_vertex_provokes must agree
    uint32_t draw_id = 0;
    uint32_t view_mask = 0; // multiview: the draw is repeated for each bit, into the layer of that number
    FeedbackBuffers* feedback = nullptr; // null unless transform feedback is active

    // Whether runtime::ShortCuts may be taken where the fragment shader allows, and two of its members.
    bool short_cuts = false;
    std::span<const uint32_t> last_read;
    uint32_t now = 0;
};

// Runs whole launches in place of the program's executor and of the rasteriser, as another implementation would.
class OutsideRenderer {
public:
    struct Geometry {
        const VertexBatch& vertices;
        std::span<const runtime::Primitive> primitives;
        uint32_t instances;
    };

    virtual ~OutsideRenderer() = default;
    virtual void dispatch(const CompiledPipeline& pipeline, const Launch& launch) = 0;
    virtual void draw(const CompiledPipeline& pipeline, const Launch& launch, const Geometry& geometry,
                      const Framebuffer& framebuffer) = 0;
};

class Device {
public:
    void dispatch(const Program& program, Bindings& bindings, const std::array<uint32_t, 3>& workgroups,
                  const std::array<uint32_t, 3>& base_workgroup = {});
    // A pipeline with no fragment stage writes only depth and stencil.
    PrimitiveCounts draw(const Program& program, Bindings& bindings, const Draw& draw, const Framebuffer& framebuffer);

    runtime::Memory memory;
    runtime::Counters counters;
    OutsideRenderer* renderer = nullptr;
};

} // namespace tepui::driver
