// Draws and dispatches: the part of a GPU and of its driver that is the same for every target.
//
// A Device owns the simulated memory. For each launch it asks the application's Bindings for uniforms and descriptors,
// and hands them to the program's Executor, which runs the shaders. Around those it does the fixed-function work of a
// draw with src/runtime: it fetches vertices, assembles primitives and rasterises them.
#pragma once

#include <span>
#include <vector>

#include "driver/program.h"
#include "runtime/rasterizer.h"

namespace tepui::driver {

// The application's side of a launch. OpenGL state answers by name, and Vulkan state by set and binding.
class Bindings {
public:
    virtual ~Bindings() = default;
    // `block` has interface.uniform_bytes bytes, which start as zeros.
    virtual void fill_uniforms(const Interface& interface, std::span<uint8_t> block) = 0;
    virtual Descriptor descriptor(const Resource& resource, uint32_t element) = 0;
};

// The source of one input location. A location with none reads as 0, 0, 0, 1.
struct VertexAttribute {
    uint32_t location = 0;
    runtime::Format format;
    std::span<const uint8_t> data;
    uint32_t stride = 0; // 0 for one value that all vertices share
    bool per_instance = false; // the stride leads to the next instance; VariantKey::instance_attributes must agree
};

inline constexpr uint32_t max_draw_vertices = 1U << 20;

struct Draw {
    runtime::Topology topology = runtime::Topology::Triangles;
    uint32_t first_vertex = 0;
    uint32_t vertex_count = 0;
    uint32_t instance_count = 1;
    std::vector<VertexAttribute> attributes;
    // The masks in it are set by the draw, from `clip_planes` and the shaders.
    runtime::RasterState raster;
    uint8_t clip_planes = 0xff;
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
        const runtime::RasterState& state;
    };

    virtual ~OutsideRenderer() = default;
    virtual void dispatch(const CompiledPipeline& pipeline, const Launch& launch) = 0;
    virtual void draw(const CompiledPipeline& pipeline, const Launch& launch, const Geometry& geometry,
                      const runtime::Framebuffer& framebuffer) = 0;
};

class Device {
public:
    void dispatch(const Program& program, Bindings& bindings, const std::array<uint32_t, 3>& workgroups,
                  const std::array<uint32_t, 3>& base_workgroup = {});
    void draw(const Program& program, Bindings& bindings, const Draw& draw, const runtime::Framebuffer& framebuffer);

    runtime::Memory memory;
    runtime::Counters counters;
    OutsideRenderer* renderer = nullptr;
};

} // namespace tepui::driver
