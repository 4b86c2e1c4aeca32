// NGG. Its shader does the work of a vertex or evaluation shader, a geometry shader and culling, and counts for its
// own queries in GDS. On RDNA3 it also does streamout, and stores its parameters in the attribute ring.
#include "amd/device/draw/geometry.h"

#include "amd/simulator/graphics/primitives.h"

namespace tepui::amd_device {
namespace {

class PrimitiveStage final : public LastStage {
public:
    explicit PrimitiveStage(const DrawContext& context)
        : gpu_(context.gpu), stage_(context, HardwareStage::Geometry),
          vertex_statistic_(vertex_statistic(context.registers)), limits_(decode_subgroup_limits(context.registers)) {
        const Registers& registers = context.registers;
        const auto stages = registers.get<reg::VGT_SHADER_STAGES_EN>();
        // RDNA2 has these for Navi 23 and for mesh shaders.
        refuse_if(stages.primgen_passthru_no_msg && !registers.are_rdna3(),
                  "VGT_SHADER_STAGES_EN.PRIMGEN_PASSTHRU_NO_MSG");
        refuse_if(stages.ngg_wave_id_en && !registers.are_rdna3(), "VGT_SHADER_STAGES_EN.NGG_WAVE_ID_EN");
        is_ordered_ = stages.ngg_wave_id_en;
        const uint32_t primitive_parameters = registers.get<reg::SPI_VS_OUT_CONFIG>().prim_export_count;
        refuse_if(primitive_parameters > 1 || registers.get<reg::VGT_DRAW_PAYLOAD_CNTL>().en_prim_payload,
                  "an output of a primitive other than its ID");
        limits_.shares_provoking_vertices = !registers.get<reg::VGT_PRIMITIVEID_EN>().ngg_disable_provok_reuse;
        state_ = {.passthrough = stages.primgen_passthru_en != 0,
                  .amplification = registers.get<reg::GE_NGG_SUBGRP_CNTL>().prim_amp_factor,
                  .layout = decode_vertex_layout(registers),
                  .has_primitive_id = primitive_parameters != 0,
                  .output_vertices = runtime::vertices_per_primitive(decode_output_topology(registers)),
                  .first_vertex_provokes = !registers.get<reg::PA_SU_SC_MODE_CNTL>().provoking_vtx_last,
                  .max_vertices = limits_.vertices,
                  .vgprs = decode_subgroup_vgprs(registers),
                  .has_geometry_shader = stages.gs_en != 0,
                  .allocates_itself = stages.primgen_passthru_en && stages.primgen_passthru_no_msg};
        if (gpu_.model.traits().has_attribute_ring) {
            state_.attribute_ring = uint64_t{registers.word<reg::rdna3::SPI_ATTRIBUTE_RING_BASE>()} << 16;
            ring_bytes_ = (registers.get<reg::rdna3::SPI_ATTRIBUTE_RING_SIZE>().mem_size + 1) * gpu_.model.ring_sharers
                          << 16;
        }
    }

    void shade(const StageInput& input, StageOutput& output) override {
        // Each worker has its own part of the ring.
        rdna::PrimitiveShaderState state = state_;
        state.attribute_offset = output.worker * state.attribute_bytes();
        if (gpu_.model.traits().has_attribute_ring && state.attribute_offset + state.attribute_bytes() > ring_bytes_)
            fail(ErrorKind::Limit, "the attribute ring has no room for a subgroup on each of {} threads",
                 output.worker + 1);
        const size_t primitives_before = output.geometry.primitives.size();
        rdna::form_subgroups(limits_, input.vertices, input.primitives, [&](rdna::Subgroup& subgroup) {
            subgroup.offchip_offset = input.offchip_offset;
            stage_.run(output.worker, [&](rdna::PrimitiveLauncher& launcher) {
                launcher.environment().streamout = is_ordered_ ? &gpu_.streamout : nullptr;
                launcher.run(state, subgroup, output.geometry.vertices, output.geometry.primitives);
            });
            output.statistics[vertex_statistic_] += subgroup.vertices.size();
            output.statistics[GeometryInvocations] += state_.has_geometry_shader ? subgroup.primitives.size() : 0;
        });
        // Before RDNA3, the shader has to count these.
        if (state_.has_geometry_shader && !gpu_.model.traits().has_legacy_stages)
            output.statistics[GeometryPrimitives] += output.geometry.primitives.size() - primitives_before;
    }

    bool is_parallel() const override { return !is_ordered_ && !stage_.may_write_memory(); }

private:
    Gpu& gpu_;
    ShaderStage<rdna::PrimitiveLauncher> stage_;
    Statistic vertex_statistic_;
    rdna::SubgroupLimits limits_;
    rdna::PrimitiveShaderState state_;
    uint32_t ring_bytes_ = 0;
    bool is_ordered_ = false; // subgroups have ordered IDs, for streamout
};

} // namespace

std::unique_ptr<LastStage> make_primitive_stage(const DrawContext& context) {
    return std::make_unique<PrimitiveStage>(context);
}

} // namespace tepui::amd_device
