// The hull shader leaves each patch's levels in the factor ring, which is all that the tessellator reads. Its other
// outputs go to the evaluation shader through the off-chip ring, in a layout that only the two shaders know.
#include "amd/device/draw/tessellation.h"

namespace tepui::amd_device {
namespace {

// A group's patches can make millions of primitives, which are handed on about so many at a time.
constexpr size_t primitives_at_once = 4096;

runtime::TessMode decode_tess_mode(reg::VGT_TF_PARAM parameters) {
    using runtime::TessSpacing;
    if (parameters.type > reg::VGT_TESS_TYPE::TESS_QUAD)
        refuse_value("VGT_TF_PARAM.TYPE", parameters.type);
    const bool is_isoline = parameters.type == reg::VGT_TESS_TYPE::TESS_ISOLINE;
    if (parameters.topology > reg::VGT_TESS_TOPOLOGY::OUTPUT_TRIANGLE_CCW ||
        (parameters.topology != reg::VGT_TESS_TOPOLOGY::OUTPUT_POINT &&
         (parameters.topology == reg::VGT_TESS_TOPOLOGY::OUTPUT_LINE) != is_isoline))
        refuse_value("with this domain, VGT_TF_PARAM.TOPOLOGY", parameters.topology);
    runtime::TessMode mode{.domain = runtime::TessDomain(parameters.type),
                           .clockwise = parameters.topology == reg::VGT_TESS_TOPOLOGY::OUTPUT_TRIANGLE_CCW,
                           .point_mode = parameters.topology == reg::VGT_TESS_TOPOLOGY::OUTPUT_POINT};
    switch (parameters.partitioning) {
    case reg::VGT_TESS_PARTITION::PART_INTEGER: mode.spacing = TessSpacing::Equal; break;
    case reg::VGT_TESS_PARTITION::PART_FRAC_ODD: mode.spacing = TessSpacing::FractionalOdd; break;
    case reg::VGT_TESS_PARTITION::PART_FRAC_EVEN: mode.spacing = TessSpacing::FractionalEven; break;
    default: refuse_value("VGT_TF_PARAM.PARTITIONING", parameters.partitioning);
    }
    return mode;
}

} // namespace

TessellationStages::TessellationStages(const DrawContext& context)
    : registers_(context.registers), stage_(context, HardwareStage::Hull),
      mode_(decode_tess_mode(registers_.get<reg::VGT_TF_PARAM>())) {
    const auto config = registers_.get<reg::VGT_LS_HS_CONFIG>();
    if (config.num_patches == 0 || config.hs_num_input_cp - 1U >= 32 || config.hs_num_output_cp - 1U >= 32)
        fail(ErrorKind::Fault, "VGT_LS_HS_CONFIG needs at least one patch, of 1 to 32 control points");
    refuse_if(registers_.real<reg::VGT_HOS_MAX_TESS_LEVEL>() != runtime::max_tess_level,
              "a VGT_HOS_MAX_TESS_LEVEL other than 64");
}

runtime::TessLevels TessellationStages::read_levels(const rdna::HullLauncher& hull, uint32_t patch) const {
    // RDNA3 only widens the field.
    if ((patch + 1) * rdna::factor_words(mode_.domain) > registers_.get<reg::rdna3::VGT_TF_RING_SIZE>().size)
        fail(ErrorKind::Fault, "VGT_TF_RING_SIZE is too small for one group of patches");
    const uint64_t address =
        address_in(registers_.word<reg::VGT_TF_MEMORY_BASE>(), registers_.word<reg::VGT_TF_MEMORY_BASE_HI>());
    return hull.levels(address, mode_.domain, patch);
}

void TessellationStages::run(const StageInput& patches, StageOutput& output,
                             const std::function<void(const StageInput&)>& next) {
    if (patches.primitives.empty())
        return;
    const rdna::PatchGroup group{patches.vertices, patches.primitives,
                                 registers_.get<reg::VGT_LS_HS_CONFIG>().hs_num_output_cp,
                                 registers_.get<reg::SPI_SHADER_PGM_RSRC1_HS>().ls_vgpr_comp_cnt + 1U};
    rdna::HullLauncher* hull = nullptr;
    stage_.run(output.worker, [&](rdna::HullLauncher& launcher) { (hull = &launcher)->run(group); });
    output.statistics[VertexInvocations] += patches.vertices.size();
    output.statistics[HullInvocations] += patches.primitives.size();

    const bool last_provokes = registers_.get<reg::PA_SU_SC_MODE_CNTL>().provoking_vtx_last;
    StageInput domain{.offchip_offset = group.offchip_offset};
    for (uint32_t patch = 0; patch < patches.primitives.size(); ++patch) {
        const runtime::TessellatedPatch& mesh = tessellator_.tessellate(mode_, read_levels(*hull, patch));
        const uint32_t id = patches.primitives[patch].id, first = domain.vertices.size();
        for (const runtime::TessPoint point : mesh.points)
            domain.vertices.push_back({as_bits(point.u), as_bits(point.v), patch, id});
        mesh.append_primitives(first, id, last_provokes ? runtime::Provoking::Last : runtime::Provoking::First,
                               domain.primitives);
        if (domain.primitives.size() >= primitives_at_once || patch + 1 == patches.primitives.size()) {
            next(domain);
            domain.vertices.clear();
            domain.primitives.clear();
        }
    }
}

} // namespace tepui::amd_device
