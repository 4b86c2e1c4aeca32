// The legacy vertex and geometry stages, and streamout. The hardware only counts for streamout: it tells each vertex
// wave how many of its lanes fit in the buffers and where, and the shader stores them.
#include "amd/device/draw/geometry.h"

#include "amd/simulator/graphics/legacy.h"

namespace tepui::amd_device {
namespace {

using runtime::Primitive;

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

    // Returns how many vertices were shaded. For streamout and for IDs, each primitive has vertices of its own.
    size_t run_vertex_stage(const StageInput& input, uint32_t stream, StageOutput& output) {
        if (input.primitives.empty())
            return 0;
        const bool captures = (streams_ >> stream & 1) != 0, is_listed = captures || passes_primitive_ids_;
        const unsigned corners = input.primitives[0].count;
        const uint32_t first_vertex = output.geometry.vertices.size();
        std::vector<rdna::VertexInput> listed;
        for (Primitive primitive : input.primitives) {
            for (uint32_t& vertex : std::span(primitive.vertices).first(corners)) {
                if (is_listed) {
                    listed.push_back(input.vertices[std::exchange(vertex, listed.size())]);
                    if (passes_primitive_ids_)
                        listed.back()[2] = primitive.id;
                }
                vertex += first_vertex;
            }
            if (stream == 0)
                output.geometry.primitives.push_back(primitive);
        }
        const std::span<const rdna::VertexInput> vertices = is_listed ? listed : input.vertices;
        const size_t lanes = vertex_stage_.wave_size() - (is_listed ? vertex_stage_.wave_size() % corners : 0);
        for (size_t first = 0; first < vertices.size(); first += lanes) {
            rdna::VertexWave wave{vertices.subspan(first, std::min(lanes, vertices.size() - first)),
                                  input.offchip_offset, stream};
            if (captures)
                capture(wave.vertices.size() / corners, corners, wave);
            if (stream == 0 || wave.captured != 0)
                vertex_stage_.run(output.worker, [&](rdna::VertexStageLauncher& launcher) {
                    launcher.run(vertex_state_, wave, output.geometry.vertices);
                });
        }
        return vertices.size();
    }

    void run_geometry_stage(const StageInput& input, StageOutput& output) {
        const rdna::GeometryStageState state{decode_subgroup_vgprs(registers_),
                                             registers_.get<reg::VGT_GS_MAX_VERT_OUT>().max_vert_out,
                                             4 * ring_lanes * registers_.get<reg::VGT_GSVS_RING_ITEMSIZE>().itemsize};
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
                    for (uint32_t thread = 0; thread < threads; ++thread)
                        append_strips(launcher.emitted(thread, stream), ring_index(state, thread, stream),
                                      streams[stream]);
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

    // The word of the ring that has the first component of a thread's first vertex. A wave's part has each stream in
    // turn, and there the words of 16 threads are interleaved.
    uint32_t ring_index(const rdna::GeometryStageState& state, uint32_t thread, unsigned stream) const {
        const uint32_t lane = thread % ring_lanes;
        const uint32_t earlier = stream == 0 ? 0 : registers_.get<reg::VGT_GSVS_RING_OFFSET_1>(stream - 1).offset;
        const uint32_t words = registers_.get<reg::VGT_GS_VERT_ITEMSIZE>(stream).itemsize * state.max_vertices;
        return thread / ring_lanes * (state.ring_bytes_per_wave / 4) + earlier * ring_lanes +
               (lane - lane % interleaved_lanes) * words + lane % interleaved_lanes;
    }

    // The copy shader gets a vertex's place in the ring as its vertex ID.
    void append_strips(const rdna::EmittedStrips& strips, uint32_t first_word, StageInput& stream) const {
        if (strips.vertices == 0)
            return;
        const runtime::Topology topology = decode_output_topology(registers_);
        const runtime::AssemblyRules rules = decode_assembly_rules(registers_);
        const uint32_t first = stream.vertices.size();
        for (uint32_t vertex = 0; vertex < strips.vertices; ++vertex)
            stream.vertices.push_back({first_word + vertex * interleaved_lanes});
        for (uint32_t strip = 0, start = 0; start < strips.vertices; ++strip) {
            const uint32_t end = strip < strips.cuts.size() ? strips.cuts[strip] : strips.vertices;
            for (uint32_t i = 0; i < runtime::primitive_count(topology, end - start); ++i) {
                Primitive primitive = runtime::assembled_primitive(topology, rules, end - start, i);
                for (uint32_t& vertex : primitive.vertices)
                    vertex += first + start;
                stream.primitives.push_back(primitive);
            }
            start = end;
        }
    }

    static constexpr uint32_t ring_lanes = 64, interleaved_lanes = 16;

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
