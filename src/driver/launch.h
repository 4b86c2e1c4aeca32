// The state of one draw or dispatch, resolved against the interfaces of its shaders, in a form that suits any target.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "compiler/interface.h"
#include "runtime/counters.h"
#include "runtime/draw/state.h"
#include "runtime/memory.h"
#include "runtime/primitive.h"

namespace tepui::driver {

class Feedback;

// One element of a row of Interface::resources. The row's kind says which members count.
struct Descriptor {
    uint64_t address = 0; // buffers; 0 if nothing is bound
    uint32_t size = 0;
    runtime::Texture texture; // textures and storage images
    runtime::Sampler sampler;
};

struct StageState {
    const Interface* interface = nullptr; // null if the pipeline lacks the stage
    // The default block and Interface::constant_data. Both also lie in memory, padded with zeros to 64 bytes.
    std::span<const uint8_t> uniforms;
    uint64_t uniforms_address = 0;
    uint64_t constant_data_address = 0;
    // For each row of Interface::resources, its array_size descriptors.
    std::vector<std::vector<Descriptor>> resources;

    // An index past the array's end is a fault.
    const Descriptor& descriptor(uint32_t row, uint32_t index = 0) const;
    // Zero past the block's end.
    uint32_t uniform_word(uint32_t byte_offset) const;
};

struct Launch {
    runtime::Memory& memory;
    runtime::Counters& counters;
    std::array<StageState, stage_count> stages;

    std::array<uint32_t, 3> workgroups{1, 1, 1};
    std::array<uint32_t, 3> base_workgroup{}; // the id of the first one

    // The viewports, the sample positions, the attachments and their blending. Null in a dispatch.
    const runtime::DrawState* draw = nullptr;
    runtime::Viewport viewport; // the first
    uint32_t framebuffer_height = 0;
    uint32_t base_vertex = 0; // as in OpenGL, 0 in a draw without indices
    uint32_t base_instance = 0;
    uint32_t draw_id = 0;
    runtime::Provoking provoking = runtime::Provoking::Last;
    uint32_t patch_vertices = 0; // of an input patch
    Feedback* feedback = nullptr; // null in a dispatch

    bool shades_samples() const { return draw != nullptr && draw->shader.invocations_per_pixel > 1; }
    const StageState& stage(Stage stage) const { return stages[unsigned(stage)]; }
};

// The vertices of one instance, already fetched.
struct VertexBatch {
    std::vector<uint32_t> vertex_ids; // one for each vertex, with the base added
    uint32_t instance_id = 0; // likewise
    uint32_t locations = 0; // one more than the highest that the vertex shader reads
    std::vector<runtime::Texel> attributes; // by vertex, then location; four 32-bit components each
    uint32_t instance_attributes = 0; // mask of the locations that were fetched by instance, not by vertex

    uint32_t size() const { return uint32_t(vertex_ids.size()); }
    const runtime::Texel& attribute(uint32_t vertex, uint32_t location) const {
        return attributes[size_t{vertex} * locations + location];
    }
};

} // namespace tepui::driver
