// Decodes the registers that NGG and the legacy stages share.
#include "amd/device/draw/geometry.h"

namespace tepui::amd_device {

rdna::VertexLayout decode_vertex_layout(const Registers& registers) {
    const auto outputs = registers.get<reg::PA_CL_VS_OUT_CNTL>();
    const auto parameters = registers.get<reg::SPI_VS_OUT_CONFIG>();
    refuse_if(outputs.use_vtx_edge_flag || outputs.use_vtx_kill_flag || outputs.use_vtx_line_width,
              "a vertex's edge flag, kill flag or line width");
    refuse_if(outputs.use_vtx_vrs_rate, "variable-rate shading");
    const rdna::VertexLayout layout{uint32_t(outputs.use_vtx_point_size * rdna::MiscPointSize |
                                             outputs.use_vtx_render_target_indx * rdna::MiscLayer |
                                             outputs.use_vtx_viewport_indx * rdna::MiscViewport),
                                    uint32_t(outputs.vs_out_ccdist0_vec_ena + outputs.vs_out_ccdist1_vec_ena),
                                    parameters.no_pc_export ? 0 : parameters.vs_export_count + 1U,
                                    outputs.vs_out_ccdist0_vec_ena ? 0U : 4U};
    constexpr uint32_t four_channels_each = 0x44444;
    if (registers.word<reg::SPI_SHADER_POS_FORMAT>() !=
            get_field(four_channels_each, 0, 4 * (layout.last_position() - rdna::Pos0 + 1)) ||
        outputs.vs_out_misc_vec_ena != (layout.misc_outputs != 0))
        fail(ErrorKind::Fault, "SPI_SHADER_POS_FORMAT and PA_CL_VS_OUT_CNTL disagree about a vertex's exports");
    return layout;
}

runtime::AssemblyRules decode_assembly_rules(const Registers& registers) {
    const bool last_provokes = registers.get<reg::PA_SU_SC_MODE_CNTL>().provoking_vtx_last;
    return {.provoking = last_provokes ? runtime::Provoking::Last : runtime::Provoking::First,
            .keeps_adjacency = registers.get<reg::VGT_SHADER_STAGES_EN>().gs_en != 0,
            .provoking_leads = true};
}

rdna::SubgroupLimits decode_subgroup_limits(const Registers& registers) {
    const auto sizes = registers.get<reg::VGT_GS_ONCHIP_CNTL>();
    const auto instances = registers.get<reg::VGT_GS_INSTANCE_CNT>();
    const bool is_instanced = instances.enable && registers.get<reg::VGT_SHADER_STAGES_EN>().gs_en;
    const uint32_t invocations = is_instanced ? std::max<uint32_t>(instances.cnt, 1) : 1;
    // An invocation that may emit too many vertices to share a subgroup gets its own.
    const bool is_split = is_instanced && instances.en_max_vert_out_per_gs_instance;
    if (registers.are_rdna3()) {
        const auto control = registers.get<reg::rdna3::GE_CNTL>();
        return {control.verts_per_subgrp, is_split ? 1 : control.prims_per_subgrp * invocations, invocations};
    }
    return {sizes.es_verts_per_subgrp, is_split ? 1 : sizes.gs_prims_per_subgrp * invocations, invocations};
}

rdna::SubgroupVgprs decode_subgroup_vgprs(const Registers& registers) {
    const uint32_t type = registers.get<reg::VGT_PRIMITIVE_TYPE>().prim_type;
    const bool has_six_vertices =
        type == reg::VGT_DI_PRIM_TYPE::DI_PT_TRILIST_ADJ || type == reg::VGT_DI_PRIM_TYPE::DI_PT_TRISTRIP_ADJ;
    return {has_six_vertices ? 5 : registers.get<reg::SPI_SHADER_PGM_RSRC1_GS>().gs_vgpr_comp_cnt + 1U,
            registers.get<reg::SPI_SHADER_PGM_RSRC2_GS>().es_vgpr_comp_cnt + 1U};
}

runtime::Topology decode_output_topology(const Registers& registers) {
    // RDNA3 has moved the register.
    const auto output =
        registers.are_rdna3()
            ? std::bit_cast<reg::VGT_GS_OUT_PRIM_TYPE>(registers.word<reg::rdna3::VGT_GS_OUT_PRIM_TYPE>())
            : registers.get<reg::VGT_GS_OUT_PRIM_TYPE>();
    refuse_if(output.unique_type_per_stream, "VGT_GS_OUT_PRIM_TYPE.UNIQUE_TYPE_PER_STREAM");
    switch (output.outprim_type) {
    case reg::VGT_GS_OUTPRIM_TYPE::POINTLIST: return runtime::Topology::Points;
    case reg::VGT_GS_OUTPRIM_TYPE::LINESTRIP: return runtime::Topology::LineStrip;
    case reg::VGT_GS_OUTPRIM_TYPE::TRISTRIP:
    case reg::VGT_GS_OUTPRIM_TYPE::RECTLIST: return runtime::Topology::TriangleStrip;
    default: refuse_value("VGT_GS_OUT_PRIM_TYPE", output.outprim_type);
    }
}

Statistic vertex_statistic(const Registers& registers) {
    return registers.get<reg::VGT_SHADER_STAGES_EN>().hs_en ? DomainInvocations : VertexInvocations;
}

} // namespace tepui::amd_device
