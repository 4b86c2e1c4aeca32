// The legacy vertex and geometry stages, and streamout. The hardware only counts for streamout: it tells each vertex
// wave how many of its lanes fit in the buffers and where, and the shader stores them.
#include "amd/device/draw/geometry.h"

#include "amd/simulator/graphics/legacy.h"

namespace tepui::amd_device {
namespace {

// From the registers of one streamout buffer to those of the next.
constexpr uint32_t streamout_buffer_words = 4;

class LegacyStages final : public LastStage {
public:
    explicit LegacyStages(const DrawContext& context)
        : registers_(context.registers), queries_(context.gpu.queries), vertex_stage_(context, HardwareStage::Vertex),
          streams_(get_field(registers_.word<reg::VGT_STRMOUT_CONFIG>(), 0, rdna::stream_count)) {
        const auto streamout = registers_.get<reg::VGT_STRMOUT_CONFIG>();
        refuse_if(streamout.rast_stream != 0 || streamout.use_rast_stream_mask, "rasterising a stream other than 0");
        const auto sgprs = registers_.get<reg::SPI_SHADER_PGM_RSRC2_VS>();
        refuse_if(sgprs.pc_base_en || sgprs.dispatch_draw_en, "PC_BASE_EN or DISPATCH_DRAW_EN of the vertex stage");
        vertex_state_ = {
            decode_vertex_layout(registers_), registers_.get<reg::SPI_SHADER_PGM_RSRC1_VS>().vgpr_comp_cnt + 1U,
            sgprs.so_en != 0, sgprs.oc_lds_en != 0,
            uint8_t(sgprs.so_base0_en | sgprs.so_base1_en << 1 | sgprs.so_base2_en << 2 | sgprs.so_base3_en << 3)};
        const auto stages = registers_.get<reg::VGT_SHADER_STAGES_EN>();
        if (stages.gs_en)
            geometry_stage_.emplace(context, HardwareStage::Geometry);
        // An evaluation shader gets its patch's ID anyway.
        passes_primitive_ids_ =
            !stages.gs_en && !stages.hs_en && registers_.get<reg::VGT_PRIMITIVEID_EN>().primitiveid_en;
    }

    void shade(const StageInput& input, StageOutput& output) override {
        if (geometry_stage_)
            run_geometry_stage(input, output);
        else
            output.statistics[vertex_statistic(registers_)] += run_vertex_stage(input, 0, output);
    }

    bool is_parallel() const override { return !geometry_stage_ && streams_ == 0 && !vertex_stage_.may_write_memory(); }

private:
    // Counts the primitives for the stream's query, and takes room in its buffers for as many as fit.
    void capture(uint32_t primitives, unsigned corners, rdna::VertexWave& wave) {
        const uint32_t buffers = get_field(registers_.word<reg::VGT_STRMOUT_BUFFER_CONFIG>(), 4 * wave.stream, 4);
        const auto words_of = [&](unsigned buffer) {
            return corners * registers_.get<reg::VGT_STRMOUT_VTX_STRIDE_0>(streamout_buffer_words * buffer).stride;
        };
        uint32_t fitting = buffers != 0 ? primitives : 0;
        for_each_bit(buffers, [&](unsigned buffer) {
            const uint32_t size = registers_.word<reg::VGT_STRMOUT_BUFFER_SIZE_0>(streamout_buffer_words * buffer);
            const uint32_t used = wave.streamout_offsets[buffer] = queries_.streamout_offsets[buffer] / 4;
            if (words_of(buffer) != 0)
                fitting = std::min(fitting, (size - std::min(size, used)) / words_of(buffer));
        });
        for_each_bit(buffers, [&](unsigned i) { queries_.streamout_offsets[i] += 4 * fitting * words_of(i); });
        queries_.streams[wave.stream].primitives_needed += primitives;
        queries_.streams[wave.stream].primitives_written += fitting;
        wave.captured = fitting * corners;
    }

    // Returns how many vertices were shaded.
    size_t run_vertex_stage(const StageInput& input, uint32_t stream, StageOutput& output) {
        if (input.primitives.empty())
            return 0;
        const bool captures = (streams_ >> stream & 1) != 0;
        const unsigned corners = input.primitives[0].count;
        size_t shaded = 0;
        const auto run = [&](std::span<const rdna::VertexInput> vertices) {
            rdna::VertexWave wave{vertices, input.offchip_offset, stream};
            shaded += vertices.size();
            if (captures)
                capture(wave.vertices.size() / corners, corners, wave);
            if (stream == 0 || wave.captured != 0)
                vertex_stage_.run(output.worker, [&](rdna::VertexStageLauncher& launcher) {
                    launcher.run(vertex_state_, wave, output.geometry.vertices);
                });
        };
        rdna::form_vertex_waves({vertex_stage_.wave_size(), captures, passes_primitive_ids_}, input.vertices,
                                input.primitives, output.geometry.vertices.size(),
                                stream == 0 ? &output.geometry.primitives : nullptr, run);
        return shaded;
    }

    void run_geometry_stage(const StageInput& input, StageOutput& output) {
        rdna::GeometryStageState state{decode_subgroup_vgprs(registers_),
                                       registers_.get<reg::VGT_GS_MAX_VERT_OUT>().max_vert_out,
                                       4 * ring_lanes * registers_.get<reg::VGT_GSVS_RING_ITEMSIZE>().itemsize};
        for (unsigned stream = 0; stream < rdna::stream_count; ++stream) {
            state.vertex_words[stream] = registers_.get<reg::VGT_GS_VERT_ITEMSIZE>(stream).itemsize;
            state.stream_offsets[stream] =
                stream == 0 ? 0 : registers_.get<reg::VGT_GSVS_RING_OFFSET_1>(stream - 1).offset;
        }
        const auto run = [&](rdna::Subgroup& subgroup) {
            const uint32_t threads = subgroup.primitives.size();
            if (uint64_t{state.ring_bytes_per_wave} * divide_up(threads, ring_lanes) >
                uint64_t{registers_.word<reg::VGT_GSVS_RING_SIZE>()} << 8)
                fail(ErrorKind::Fault, "VGT_GSVS_RING_SIZE is too small for one subgroup of the geometry shader");
            subgroup.offchip_offset = input.offchip_offset;
            std::array<StageInput, rdna::stream_count> streams;
            geometry_stage_->run(output.worker, [&](rdna::GeometryStageLauncher& launcher) {
                launcher.run(state, subgroup);
                for (unsigned stream = 0; stream < rdna::stream_count; ++stream)
                    launcher.assemble_stream(stream, decode_output_topology(registers_),
                                             decode_assembly_rules(registers_), streams[stream].vertices,
                                             streams[stream].primitives);
            });
            output.statistics[vertex_statistic(registers_)] += subgroup.vertices.size();
            output.statistics[GeometryInvocations] += threads;
            for (unsigned stream = 0; stream < rdna::stream_count; ++stream) {
                output.statistics[GeometryPrimitives] += streams[stream].primitives.size();
                run_vertex_stage(streams[stream], stream, output);
            }
        };
        rdna::form_subgroups(decode_subgroup_limits(registers_), input.vertices, input.primitives, run);
    }

    static constexpr uint32_t ring_lanes = 64;

    const Registers& registers_;
    QueryCounters& queries_;
    ShaderStage<rdna::VertexStageLauncher> vertex_stage_;
    std::optional<ShaderStage<rdna::GeometryStageLauncher>> geometry_stage_;
    rdna::VertexStageState vertex_state_;
    uint32_t streams_; // a mask of those that are counted and captured
    bool passes_primitive_ids_ = false;
};

} // namespace

std::unique_ptr<LastStage> make_legacy_stages(const DrawContext& context) {
    return std::make_unique<LegacyStages>(context);
}

} // namespace tepui::amd_device
