// Cuts a draw into batches of primitives, and lists the vertices that a batch needs. A batch is known by its place in
// the draw alone, so batches can be assembled in any order, and again.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/primitive.h"

namespace tepui::runtime {

// Which vertices to draw.
struct DrawCall {
    Topology topology{};
    uint32_t count = 0; // of vertices or indices, in each instance
    uint32_t instances = 1, base_instance = 0;
    // Added to each index. Without indices, it is the first vertex.
    uint32_t base_vertex = 0;

    uint8_t index_bytes = 0; // 0 if there are no indices
    std::optional<uint32_t> restart_index;
    // From the first index to the end of the index buffer. An index beyond it reads as zero.
    std::span<const uint8_t> indices;

    // If not 0, the draw is of patches, whatever its topology. A patch is a Primitive whose one vertex is the first
    // of so many in a row, and patches share no vertices.
    uint32_t patch_vertices = 0;
};

struct AssemblyRules {
    // At most 8192. The default is enough that few vertices fall into two batches, and few enough that one mesh keeps
    // several cores busy.
    uint32_t batch_primitives = 1024;
    Provoking provoking = Provoking::Last;
    bool keeps_adjacency = false;
    // Turns each triangle of a strip or fan so that a first provoking vertex does come first, as Vulkan has it.
    bool provoking_leads = false;
};

struct DrawPosition {
    uint32_t instance = 0;
    // The part of the draw between two restarts. Its length is 0 until it has been measured.
    uint32_t strip_start = 0, strip_length = 0;
    uint32_t primitive_in_strip = 0;
    uint32_t primitive_id = 0;

    bool is_at_end(const DrawCall& call) const { return instance >= call.instances; }
};

struct InputVertex {
    uint32_t index = 0; // with the base vertex
    uint32_t instance = 0; // without the base instance
};

struct AssembledBatch {
    // Each of them once, however many primitives share it, in the order of their first use.
    std::vector<InputVertex> vertices;
    std::vector<Primitive> primitives;
};

// One of the primitives that a strip or list of `vertex_count` vertices makes.
Primitive assembled_primitive(Topology topology, const AssemblyRules& rules, uint32_t vertex_count, uint32_t index);

// Where the batch after the one at `start` starts.
DrawPosition skip_batch(const DrawCall& call, const AssemblyRules& rules, DrawPosition start);
AssembledBatch assemble_batch(const DrawCall& call, const AssemblyRules& rules, DrawPosition start);
// The vertices of one instance, without the restarts: what a pipeline statistics query counts.
uint32_t count_vertices(const DrawCall& call);

} // namespace tepui::runtime
