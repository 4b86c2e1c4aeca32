// What the two tessellation stages must agree on before they can be lowered: the mode, and the sizes of the patches.
//
// SPIR-V lets either stage state any part of the mode. GLSL states it in the evaluation shader, and HLSL in the control
// shader. OpenGL also lets a pipeline go without a control shader, which no hardware does, so one is made here.
#include "compiler/link/link.h"
#include "compiler/link/passes.h"

namespace tepui::link {
namespace {

template <typename T>
void merge_stated(T& merged, bool& is_merged, T value, bool is_stated, const char* what) {
    if (is_stated && is_merged && value != merged)
        fail(ErrorKind::InvalidInput, "the tessellation stages disagree about {}", what);
    merged = is_stated ? value : merged;
    is_merged |= is_stated;
}

void merge_into(TessellationInfo& all, const TessellationInfo& one) {
    merge_stated(all.mode.domain, all.has_domain, one.mode.domain, one.has_domain, "the domain");
    merge_stated(all.mode.spacing, all.has_spacing, one.mode.spacing, one.has_spacing, "the spacing");
    merge_stated(all.mode.clockwise, all.has_order, one.mode.clockwise, one.has_order, "the order of vertices");
    bool has_vertices = all.output_vertices != 0;
    merge_stated(all.output_vertices, has_vertices, one.output_vertices, one.output_vertices != 0,
                 "the number of vertices in a patch");
    all.mode.point_mode |= one.mode.point_mode;
}

uint32_t drawn_patch_vertices(const VariantKey& key, uint32_t output_vertices) {
    if (key.patch_vertices > max_patch_vertices)
        fail(ErrorKind::Limit, "a patch has {} vertices, and the limit is {}", key.patch_vertices, max_patch_vertices);
    return key.patch_vertices != 0 ? key.patch_vertices : output_vertices != 0 ? output_vertices : 3;
}

void store_default_levels(nir::Builder& b, uint32_t where, std::span<const float> levels, const char* name) {
    for (uint32_t i = 0; i < levels.size(); ++i) {
        b.shader().interface.outputs.push_back({.name = name,
                                                .location = where,
                                                .component = uint8_t(i),
                                                .components = 1,
                                                .element = i,
                                                .per_patch = true});
        b.store_indexed_output({}, {}, b.f32(levels[i]), where, i);
    }
}

} // namespace

void settle_tessellation(std::span<nir::Shader> stages, const VariantKey& key) {
    TessellationInfo all;
    unsigned found = 0;
    for (const nir::Shader& shader : stages) {
        if (is_tessellation(shader.stage())) {
            merge_into(all, shader.interface.tessellation);
            ++found;
        }
    }
    if (found == 0)
        return;
    if (found == 2 && !all.has_domain)
        fail(ErrorKind::InvalidInput, "neither tessellation stage says whether it makes triangles, quads or isolines");
    if (found == 2 && all.output_vertices == 0)
        fail(ErrorKind::InvalidInput, "neither tessellation stage states the number of vertices in a patch");
    // A stage alone is compiled for the domain that has every level.
    all.mode.domain = all.has_domain ? all.mode.domain : TessDomain::Quads;
    all.input_vertices = drawn_patch_vertices(key, all.output_vertices);
    all.output_vertices = all.output_vertices != 0 ? all.output_vertices : all.input_vertices;
    for (nir::Shader& shader : stages)
        if (is_tessellation(shader.stage()))
            shader.interface.tessellation = all;
}

nir::Shader make_control_stage(const nir::Shader& evaluation, const nir::Tuning& tuning, const VariantKey& key) {
    nir::Shader control;
    Interface& interface = control.interface;
    interface.stage = Stage::TessControl;
    interface.tessellation.output_vertices =
        drawn_patch_vertices(key, evaluation.interface.tessellation.output_vertices);
    control.form.scalar = tuning.scalar;
    control.source_files = evaluation.source_files;
    {
        nir::Builder b(control);
        const nir::Value vertex = b.load_invocation_id();
        for (const Varying& row : evaluation.interface.inputs) {
            if (row.per_patch)
                continue;
            interface.inputs.push_back(row);
            interface.outputs.push_back(row);
            const nir::Value value = b.load_indexed_input(row.components, 32, vertex, {}, row.location, row.component);
            b.store_indexed_output(vertex, {}, value, row.location, row.component);
        }
        store_default_levels(b, location::tess_level_outer, key.default_tess_levels.outer, "gl_TessLevelOuter");
        store_default_levels(b, location::tess_level_inner, key.default_tess_levels.inner, "gl_TessLevelInner");
    }
    nir::optimize(control, tuning);
    return control;
}

} // namespace tepui::link
