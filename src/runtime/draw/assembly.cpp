// A batch may take part of a long strip, or many short strips and instances, so that threads are full either way.
#include "runtime/draw/assembly.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "util/error.h"

namespace tepui::runtime {
namespace {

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
    uint32_t end = call.restart_index && call.index_bytes != 0 ? start : call.count;
    while (end < call.count && index_at(call, end) != call.restart_index)
        ++end;
    return end - start;
}

// Calls visit(position, count) for each run of primitives in one strip, and returns where the batch ends.
template <typename Visit>
DrawPosition walk_batch(const DrawCall& call, uint32_t room, DrawPosition at, Visit visit) {
    while (room > 0 && !at.is_at_end(call)) {
        if (at.strip_length == 0)
            at.strip_length = measure_strip(call, at.strip_start);
        const uint32_t in_strip = call.patch_vertices != 0 ? at.strip_length / call.patch_vertices
                                                           : primitive_count(call.topology, at.strip_length);
        const uint32_t left = in_strip - at.primitive_in_strip;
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

Primitive assembled_primitive(Topology topology, const AssemblyRules& rules, uint32_t vertex_count, uint32_t index) {
    Primitive primitive = primitive_at(topology, vertex_count, index, rules.provoking);
    if (primitive.count > 3 && !rules.keeps_adjacency)
        primitive = without_adjacency(primitive);
    if (rules.provoking_leads && rules.provoking == Provoking::First && primitive.count % 3 == 0) {
        const std::span corners = std::span(primitive.vertices).first(primitive.count);
        std::rotate(corners.begin(), corners.begin() + primitive.provoking, corners.end());
        primitive.provoking = 0;
    }
    return primitive;
}

DrawPosition skip_batch(const DrawCall& call, const AssemblyRules& rules, DrawPosition start) {
    return walk_batch(call, rules.batch_primitives, start, [](const DrawPosition&, uint32_t) {});
}

AssembledBatch assemble_batch(const DrawCall& call, const AssemblyRules& rules, DrawPosition start) {
    TEPUI_CHECK(rules.batch_primitives <= 8192);
    const auto most = uint32_t(std::min<uint64_t>(uint64_t{call.count} * call.instances, rules.batch_primitives));
    AssembledBatch batch;
    batch.primitives.reserve(most);
    VertexNumbering numbering(batch.vertices, most * vertices_per_primitive(call.topology));
    walk_batch(call, rules.batch_primitives, start, [&](const DrawPosition& at, uint32_t count) {
        const auto vertex_at = [&](uint32_t in_strip) {
            const uint32_t position = at.strip_start + in_strip;
            return InputVertex{call.base_vertex + (call.index_bytes == 0 ? position : index_at(call, position)),
                               at.instance};
        };
        for (uint32_t i = 0; i < count; ++i) {
            const uint32_t index = at.primitive_in_strip + i;
            Primitive primitive{1, {uint32_t(batch.vertices.size())}};
            for (uint32_t point = 0; point < call.patch_vertices; ++point)
                batch.vertices.push_back(vertex_at(index * call.patch_vertices + point));
            if (call.patch_vertices == 0) {
                primitive = assembled_primitive(call.topology, rules, at.strip_length, index);
                for (uint32_t& vertex : std::span(primitive.vertices).first(primitive.count))
                    vertex = numbering.number_of(vertex_at(vertex));
            }
            primitive.id = at.primitive_id + i;
            batch.primitives.push_back(primitive);
        }
    });
    return batch;
}

uint32_t count_vertices(const DrawCall& call) {
    uint32_t count = 0;
    for (uint64_t start = 0; start < call.count; ++start) {
        const uint32_t length = measure_strip(call, start);
        count += length;
        start += length;
    }
    return count;
}

} // namespace tepui::runtime
