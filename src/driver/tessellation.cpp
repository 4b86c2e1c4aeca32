#include "driver/tessellation.h"

namespace tepui::driver {

DomainBatch::DomainBatch(const Launch& launch)
    : mode(launch.stage(Stage::TessEvaluation).interface->tessellation.mode), provoking_(launch.provoking) {}

void DomainBatch::add_patch(const runtime::TessLevels& levels, uint32_t patch, uint32_t primitive_id) {
    const runtime::TessellatedPatch& mesh = tessellator_.tessellate(mode, levels);
    const auto first = uint32_t(points.size());
    for (const runtime::TessPoint point : mesh.points)
        points.push_back({point.u, point.v, patch, primitive_id});
    const auto corners = uint8_t(mesh.vertices_per_primitive);
    const auto provoking = uint8_t(provoking_ == runtime::Provoking::Last ? corners - 1 : 0);
    for (size_t index = 0; index < mesh.indices.size(); index += corners) {
        runtime::Primitive primitive{.count = corners, .id = primitive_id, .provoking = provoking};
        for (unsigned i = 0; i < corners; ++i)
            primitive.vertices[i] = first + mesh.indices[index + i];
        primitives.push_back(primitive);
    }
}

void DomainBatch::clear() {
    points.clear();
    primitives.clear();
}

} // namespace tepui::driver
