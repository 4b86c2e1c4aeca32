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

} // namespace

void GeometryOutput::add_strip(Primitive kind, uint32_t first, uint32_t count) {
    using runtime::Topology;
    const Topology strip = kind == Primitive::Lines ? Topology::LineStrip : Topology::TriangleStrip;
    runtime::assemble(kind == Primitive::Points ? Topology::Points : strip, first, count, primitives);
}

uint32_t clip_distance_count(const Interface& interface) {
    return distance_count(interface, location::clip_distance);
}

uint32_t cull_distance_count(const Interface& interface) {
    return distance_count(interface, location::cull_distance);
}

void set_builtin_output(const Interface& interface, uint32_t location, uint32_t component, uint32_t bits,
                        runtime::Vertex& vertex) {
    uint32_t distance = runtime::max_distances;
    if (location == location::position)
        vertex.position[component] = as_float(bits);
    else if (location == location::point_size && component == 0)
        vertex.point_size = as_float(bits);
    else if (location - location::clip_distance < 2)
        distance = (location - location::clip_distance) * 4 + component;
    else if (location - location::cull_distance < 2)
        distance = clip_distance_count(interface) + (location - location::cull_distance) * 4 + component;
    if (distance < runtime::max_distances)
        vertex.distances[distance] = as_float(bits);
}

} // namespace tepui::driver
