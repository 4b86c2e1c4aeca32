// A batch may take part of a long strip, or many short strips and instances, so that threads are full either way.
#include "broadcom/device/binning/assembly.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "util/bits.h"

namespace tepui::v3d_device {
namespace {

// Enough that few vertices fall into two batches, and few enough that one mesh keeps several cores busy.
constexpr uint32_t primitives_per_batch = 1024;
// A geometry shader multiplies its input, and a batch's output must stay small. The VPM bounds that of a thread.
constexpr uint32_t geometry_threads_per_batch = 8;

uint32_t batch_size_of(const Pipeline& pipeline) {
    if (!pipeline.binning.geometry)
        return primitives_per_batch;
    return divide_up(geometry_threads_per_batch * pipeline.binning.geometry->lanes, pipeline.geometry_invocations);
}

// An index beyond the buffer reads as zero.
uint32_t index_at(const DrawCall& call, uint32_t position) {
    const uint64_t offset = uint64_t{position} * call.index_bytes;
    if (offset + call.index_bytes > call.indices.size())
        return 0;
    const uint8_t* bytes = &call.indices[offset];
    if (call.index_bytes < 4)
        return call.index_bytes == 1 ? bytes[0] : bytes[0] | bytes[1] << 8;
    uint32_t index = 0;
    std::memcpy(&index, bytes, sizeof(index));
    return index;
}

uint32_t measure_strip(const DrawCall& call, uint32_t start) {
    uint32_t end = call.restarts ? start : call.count;
    while (end < call.count && index_at(call, end) != low_mask(8 * call.index_bytes))
        ++end;
    return end - start;
}

// Calls visit(position, count) for each run of primitives in one strip, and returns where the batch ends.
template <typename Visit>
DrawPosition walk_batch(const Draw& draw, DrawPosition at, Visit visit) {
    const DrawCall& call = draw.call;
    uint32_t room = batch_size_of(*draw.pipeline);
    while (room > 0 && !at.is_at_end(draw)) {
        if (at.strip_length == 0)
            at.strip_length = measure_strip(call, at.strip_start);
        const uint32_t left = runtime::primitive_count(call.topology, at.strip_length) - at.primitive_in_strip;
        const uint32_t count = std::min(left, room);
        visit(at, count);
        room -= count;
        at.primitive_in_strip += count;
        at.primitive_id += count;
        if (count < left)
            break;
        if (at.strip_start + at.strip_length < call.count)
            at = {.instance = at.instance,
                  .strip_start = at.strip_start + at.strip_length + 1,
                  .primitive_id = at.primitive_id};
        else
            at = {.instance = at.instance + 1};
    }
    return at;
}

// Numbers vertices in the order of their first use. It is a hash table with open addressing.
class VertexNumbering {
public:
    VertexNumbering(std::vector<InputVertex>& vertices, uint32_t most)
        : vertices_(vertices), slots_(std::bit_ceil(2 * most + 1), empty) {
        vertices.reserve(most);
    }

    uint32_t number_of(InputVertex vertex) {
        const uint64_t hash = (uint64_t{vertex.instance} << 32 | vertex.index) * 0x9e3779b97f4a7c15;
        for (size_t slot = hash >> 44;; ++slot) {
            uint16_t& number = slots_[slot & (slots_.size() - 1)];
            if (number == empty) {
                number = uint16_t(vertices_.size());
                vertices_.push_back(vertex);
            }
            if (vertices_[number].index == vertex.index && vertices_[number].instance == vertex.instance)
                return number;
        }
    }

private:
    static constexpr uint16_t empty = 0xffff;

    std::vector<InputVertex>& vertices_;
    std::vector<uint16_t> slots_;
};

} // namespace

DrawPosition skip_batch(const Draw& draw, DrawPosition start) {
    return walk_batch(draw, start, [](const DrawPosition&, uint32_t) {});
}

AssembledBatch assemble_batch(const Draw& draw, DrawPosition start) {
    const DrawCall& call = draw.call;
    const auto most =
        uint32_t(std::min<uint64_t>(uint64_t{call.count} * call.instances, batch_size_of(*draw.pipeline)));
    AssembledBatch batch;
    batch.primitives.reserve(most);
    VertexNumbering numbering(batch.vertices, most * runtime::vertices_per_primitive(call.topology));
    walk_batch(draw, start, [&](const DrawPosition& at, uint32_t count) {
        for (uint32_t i = 0; i < count; ++i) {
            runtime::Primitive primitive =
                runtime::primitive_at(call.topology, at.strip_length, at.primitive_in_strip + i, draw.provoking());
            if (primitive.count > 3 && !draw.pipeline->binning.geometry)
                primitive = runtime::without_adjacency(primitive);
            primitive.id = at.primitive_id + i;
            for (uint32_t& vertex : std::span(primitive.vertices).first(primitive.count)) {
                const uint32_t position = at.strip_start + vertex;
                const uint32_t index = call.index_bytes == 0 ? position : index_at(call, position);
                vertex = numbering.number_of({call.base_vertex + index, at.instance});
            }
            batch.primitives.push_back(primitive);
        }
    });
    return batch;
}

} // namespace tepui::v3d_device
