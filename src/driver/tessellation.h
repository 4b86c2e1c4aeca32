// The step between a target's control and evaluation stages: from the levels of patches to the points that the
// evaluation shader runs on, and the primitives between them.
#pragma once

#include "driver/launch.h"
#include "runtime/primitive.h"
#include "runtime/tessellator.h"

namespace tepui::driver {

struct DomainPoint {
    float u = 0, v = 0;
    uint32_t patch = 0; // as given to add_patch()
    uint32_t primitive_id = 0; // the patch's
};

class DomainBatch {
public:
    // Takes the mode from the launch's evaluation stage.
    explicit DomainBatch(const Launch& launch);

    // `levels` are in the order of gl_TessLevelOuter and gl_TessLevelInner. `patch` is any number by which the caller
    // finds the control shader's outputs again.
    void add_patch(const runtime::TessLevels& levels, uint32_t patch, uint32_t primitive_id);
    void clear();

    const runtime::TessMode mode;
    std::vector<DomainPoint> points;
    std::vector<runtime::Primitive> primitives; // they index `points`, and have their patch's id

private:
    runtime::Provoking provoking_;
    runtime::Tessellator tessellator_;
};

} // namespace tepui::driver
