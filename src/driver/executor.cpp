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

void Executor::shade_fragments(const Launch& launch, const Fragments& fragments, runtime::FragmentOutputs& outputs) {
    if (launch.draw->samples != 1)
        fail(ErrorKind::Unsupported, "this target has no multisampling");
    const runtime::DrawnPrimitive& primitive = fragments.primitive();
    const unsigned first = primitive.corners == 1 ? 0 : primitive.provoking, count = fragments.quads.size();
    std::array<runtime::Quad, 16> quads;
    std::vector<runtime::QuadOutput> results(count);
    const auto rotated = [&](runtime::Barycentric at) {
        const float weights[] = {1 - at.i - at.j, at.i, at.j};
        return runtime::Barycentric{weights[(first + 1) % 3], weights[(first + 2) % 3]};
    };
    for (unsigned lane = 0; lane < fragments.lanes(); ++lane) {
        runtime::Quad& quad = quads[lane / 4];
        quad.x = fragments.quads[lane / 4].x;
        quad.y = fragments.quads[lane / 4].y;
        quad.coverage = results[lane / 4].alive = outputs.alive[lane / 4];
        const std::array<float, 4> coord = fragments.frag_coord(lane);
        quad.z[lane % 4] = results[lane / 4].depth[lane % 4] = coord[2];
        quad.inverse_w[lane % 4] = coord[3];
        quad.perspective[lane % 4] = rotated(fragments.weights(lane, {0.5, 0.5}, true));
        const std::array<float, 2> point = fragments.point_coord(lane);
        quad.linear[lane % 4] = primitive.corners == 1 ? runtime::Barycentric{point[0], point[1]}
                                                       : rotated(fragments.weights(lane, {0.5, 0.5}, false));
    }
    shade_quads(launch,
                {std::span(quads).first(count),
                 {fragments.varyings(first), fragments.varyings((first + 1) % 3), fragments.varyings((first + 2) % 3)},
                 primitive.corners,
                 primitive.front_facing,
                 primitive.id},
                results);
    for (unsigned lane = 0; lane < fragments.lanes(); ++lane) {
        outputs.alive[lane / 4] = results[lane / 4].alive;
        outputs.depth[lane] = as_bits(results[lane / 4].depth[lane % 4]);
        for (unsigned i = 0; i < 4 * launch.color_formats.size(); ++i)
            outputs.colors[i / 4][i % 4][lane] = results[lane / 4].color[i / 4][lane % 4][i % 4];
    }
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
