// Tells the driver how to launch a compiled shader, in the v3d_prog_data of its stage.
#pragma once

#include "broadcom/compiler/context.h"
#include "mesa/v3d/request.h"

namespace tepui::mesa {

// All that the back end has found out about a shader.
struct V3dProgram {
    v3d::Variant variant;
    v3d::Launch launch;
    bool stores_depth = false;
    bool has_global_addresses = false;
    bool mixes_workgroups = false; // see v3d::mix_workgroups()
};

// Both results come from ralloc, and have no parent. The first describes a shader that failed, for v3d to skip.
v3d_prog_data* make_empty_prog_data(const V3dRequest& request);
v3d_prog_data* make_prog_data(const V3dRequest& request, const V3dProgram& program);

} // namespace tepui::mesa
