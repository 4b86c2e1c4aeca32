#include "driver/executor.h"

namespace tepui::driver {

namespace {

// Distances fill two locations from `first` on.
uint32_t distance_count(const Interface& interface, uint32_t first) {
    uint32_t count = 0;
    for (const Varying& output : interface.outputs)
        if (output.location - first < 2)
            count = std::max(count, (output.location - first) * 4 + output.component + output.components);
    return count;
}

// The word of the vertex that holds a built-in output, or null.
void* builtin_slot(const Interface& interface, uint32_t location, uint32_t component, runtime::Vertex& vertex) {
    switch (location) {
    case location::position: return &vertex.position[component];
    case location::point_size: return component == 0 ? &vertex.point_size : nullptr;
    case location::layer: return component == 0 ? &vertex.layer : nullptr;
    case location::viewport_index: return component == 0 ? &vertex.viewport : nullptr;
    default: break;
    }
    uint32_t distance = runtime::max_distances;
    if (location - location::clip_distance < 2)
        distance = (location - location::clip_distance) * 4 + component;
    else if (location - location::cull_distance < 2)
        distance = clip_distance_count(interface) + (location - location::cull_distance) * 4 + component;
    return distance < runtime::max_distances ? &vertex.distances[distance] : nullptr;
}

} // namespace

void Executor::shade_patches(const Launch& /*launch*/, const VertexBatch& /*batch*/,
                             std::span<const runtime::Primitive> /*patches*/, GeometryOutput& /*out*/) {
    fail(ErrorKind::Unsupported, "this target has no tessellation");
}

std::optional<uint32_t> Executor::output_word(uint32_t /*location*/, uint32_t /*component*/) const {
    fail(ErrorKind::Unsupported, "this target has no transform feedback");
}

void GeometryOutput::add_strip(Primitive kind, uint32_t first, uint32_t count, unsigned stream_number) {
    using runtime::Topology;
    const Topology strip = kind == Primitive::Lines ? Topology::LineStrip : Topology::TriangleStrip;
    runtime::assemble(kind == Primitive::Points ? Topology::Points : strip, first, count, stream(stream_number),
                      provoking);
}

uint32_t clip_distance_count(const Interface& interface) {
    return distance_count(interface, location::clip_distance);
}

uint32_t cull_distance_count(const Interface& interface) {
    return distance_count(interface, location::cull_distance);
}

void set_builtin_output(const Interface& interface, uint32_t location, uint32_t component, uint32_t bits,
                        runtime::Vertex& vertex) {
    if (void* slot = builtin_slot(interface, location, component, vertex))
        std::memcpy(slot, &bits, sizeof bits);
}

} // namespace tepui::driver
