#include "driver/tessellation.h"

namespace tepui::driver {

DomainBatch::DomainBatch(const Launch& launch)
    : mode(launch.stage(Stage::TessEvaluation).interface->tessellation.mode), provoking_(launch.provoking) {}

void DomainBatch::add_patch(const runtime::TessLevels& levels, uint32_t patch, uint32_t primitive_id) {
    const runtime::TessellatedPatch& mesh = tessellator_.tessellate(mode, levels);
    const auto first = uint32_t(points.size());
    for (const runtime::TessPoint point : mesh.points)
        points.push_back({point.u, point.v, patch, primitive_id});
    mesh.append_primitives(first, primitive_id, provoking_, primitives);
}

void DomainBatch::clear() {
    points.clear();
    primitives.clear();
}

} // namespace tepui::driver
