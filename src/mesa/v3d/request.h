// One call of v3d_compile(), as the parts of the adapter see it. compile.cpp lists those parts in order.
#pragma once

#include <span>

#include "compiler/chip.h"
#include "compiler/nir/nir.h"

// Mesa's header declares C functions without saying so.
extern "C" {
#include "broadcom/compiler/v3d_compiler.h"
}

namespace tepui::mesa {

const Chip& v3d_chip_of(const v3d_compiler& compiler);

struct V3dRequest {
    const v3d_compiler& compiler;
    const v3d_key& key;
    const nir_shader& source;

    gl_shader_stage stage() const { return source.info.stage; }
    // Only v3dv has inline uniform blocks, and nothing else that reaches the compiler tells the two drivers apart.
    bool is_vulkan() const { return compiler.max_inline_uniform_buffers != 0; }

    // Each stage's key starts with the common one.
    const v3d_vs_key& vertex_key() const { return reinterpret_cast<const v3d_vs_key&>(key); }
    const v3d_gs_key& geometry_key() const { return reinterpret_cast<const v3d_gs_key&>(key); }
    const v3d_fs_key& fragment_key() const { return reinterpret_cast<const v3d_fs_key&>(key); }

    bool precedes_rasteriser() const { return stage() == MESA_SHADER_VERTEX || stage() == MESA_SHADER_GEOMETRY; }
    bool is_binning() const {
        return precedes_rasteriser() &&
               (stage() == MESA_SHADER_VERTEX ? vertex_key().is_coord : geometry_key().is_coord);
    }

    // These two are for the stages before the rasteriser. The used outputs are the next stage's inputs in its order,
    // or in the last binning variant what transform feedback captures.
    std::span<const v3d_varying_slot> used_outputs() const {
        if (stage() == MESA_SHADER_VERTEX)
            return {vertex_key().used_outputs, vertex_key().num_used_outputs};
        return {geometry_key().used_outputs, geometry_key().num_used_outputs};
    }
    bool has_point_size() const {
        return stage() == MESA_SHADER_VERTEX ? vertex_key().per_vertex_point_size
                                             : geometry_key().per_vertex_point_size;
    }
};

} // namespace tepui::mesa
