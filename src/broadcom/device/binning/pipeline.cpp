// Decodes the records behind a GL Shader State packet, loads their shaders and checks the hardware's rules for them.
#include "broadcom/device/binning/pipeline.h"

#include <algorithm>

#include "broadcom/device/packets/control_list.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

// The VPM is handed out in sectors, each of eight rows of 16 words.
constexpr uint32_t rows_per_sector = 8;
constexpr uint32_t sector_bytes = rows_per_sector * qpu::lane_count * sizeof(uint32_t);
constexpr uint32_t max_geometry_sectors = 16;

class PipelineLoader {
public:
    PipelineLoader(Gpu& gpu, uint32_t address) : gpu_(gpu), next_(address) {}

    Pipeline load(unsigned attribute_count, bool has_geometry_shader) {
        pipeline_.binning.is_binning = true;
        if (has_geometry_shader)
            load_geometry_shaders();
        load_vertex_shaders();
        load_attributes(attribute_count);
        check_inputs(pipeline_.binning);
        check_inputs(pipeline_.rendering);
        return std::move(pipeline_);
    }

private:
    // The records follow each other with no gaps.
    template <typename Record>
    Record next() {
        const auto record = cle::load<Record>(gpu_.model.version, gpu_.memory, next_);
        next_ += cle::size_of<Record>(gpu_.model.version);
        return record;
    }

    Shader load_shader(const char* name, const ShaderAddress& address) {
        try {
            Shader shader = gpu_.programs().load(address);
            pipeline_.writes_memory |= shader.memory_use.writes;
            pipeline_.spills |= shader.memory_use.spills;
            pipeline_.max_workers = std::min(pipeline_.max_workers, shader.max_workers(gpu_.model.qpus()));
            return shader;
        } catch (const Error& error) {
            fail(error.kind(), "{}: {}", name, error.what());
        }
    }

    void load_geometry_shaders() {
        const auto code = next<cle::GeometryShaderStateRecord>();
        const auto common = next<cle::TessellationGeometryCommonParams>();
        constexpr runtime::Topology outputs[] = {runtime::Topology::Points, runtime::Topology::LineStrip,
                                                 runtime::Topology::TriangleStrip};
        pipeline_.geometry_output = outputs[common.geometry_shader_output_format];
        pipeline_.geometry_invocations = common.geometry_shader_instances == 0 ? 32 : common.geometry_shader_instances;
        load_geometry_shader(pipeline_.binning, {code.geometry_bin_mode_shader_code_address,
                                                 code.geometry_bin_mode_shader_uniforms_address,
                                                 code.geometry_bin_mode_shader_4_way_threadable,
                                                 code.geometry_bin_mode_shader_start_in_final_thread_section});
        load_geometry_shader(pipeline_.rendering, {code.geometry_render_mode_shader_code_address,
                                                   code.geometry_render_mode_shader_uniforms_address,
                                                   code.geometry_render_mode_shader_4_way_threadable,
                                                   code.geometry_render_mode_shader_start_in_final_thread_section});
    }

    void load_geometry_shader(ShaderPass& pass, const ShaderAddress& address) {
        const auto params = next<cle::TessellationGeometryShaderParams>();
        const uint32_t sectors = params.gs_output_segment_size_in_sectors;
        if (sectors == 0 || sectors > max_geometry_sectors)
            fail(ErrorKind::Fault, "the {}'s segment has {} sectors, not 1 to {}", pass.geometry_shader_name(), sectors,
                 max_geometry_sectors);
        constexpr unsigned lanes_of_pack_mode[] = {16, 8, 4, 1};
        const unsigned lanes = lanes_of_pack_mode[unsigned(params.gs_output_segment_pack_mode)];
        pass.geometry = {load_shader(pass.geometry_shader_name(), address), lanes,
                         sectors * rows_per_sector * qpu::lane_count / lanes};
        pass.geometry_sectors = sectors * params.gbg_min_gs_output_segments_required_in_play;
    }

    void load_vertex_shaders() {
        const cle::GlShaderStateRecord& record = pipeline_.record = next<cle::GlShaderStateRecord>();
        // 4.2 has flags for it. On 7.1 an input segment is separate if it has a size.
        if (gpu_.model.version == 42
                ? record.coordinate_shader_has_separate_input_and_output_vpm_blocks ||
                      record.vertex_shader_has_separate_input_and_output_vpm_blocks
                : record.coordinate_shader_input_vpm_segment_size + record.vertex_shader_input_vpm_segment_size != 0)
            fail(ErrorKind::Fault, "separate input and output VPM segments are not simulated");
        if (!record.enable_clipping)
            fail(ErrorKind::Fault, "drawing without \"Enable clipping\" is not simulated");
        if (record.number_of_varyings_in_fragment_shader > qpu::max_varyings)
            fail(ErrorKind::Fault, "the shader record has {} varyings, but the hardware has room for {}",
                 record.number_of_varyings_in_fragment_shader, qpu::max_varyings);

        ShaderPass& binning = pipeline_.binning;
        binning.vertex = load_shader(binning.vertex_shader_name(),
                                     {record.coordinate_shader_code_address, record.coordinate_shader_uniforms_address,
                                      record.coordinate_shader_4_way_threadable,
                                      record.coordinate_shader_start_in_final_thread_section});
        binning.segment_rows = record.coordinate_shader_output_vpm_segment_size * rows_per_sector;
        binning.extra_segments = record.min_coord_shader_output_segments_required_in_play_in_addition_to_vcm_cache_size;
        binning.reads_instance_id = record.instance_id_read_by_coordinate_shader;
        binning.reads_base_instance = record.base_instance_id_read_by_coordinate_shader;
        binning.reads_vertex_id = record.vertex_id_read_by_coordinate_shader;

        ShaderPass& rendering = pipeline_.rendering;
        rendering.vertex =
            load_shader(rendering.vertex_shader_name(),
                        {record.vertex_shader_code_address, record.vertex_shader_uniforms_address,
                         record.vertex_shader_4_way_threadable, record.vertex_shader_start_in_final_thread_section});
        rendering.segment_rows = record.vertex_shader_output_vpm_segment_size * rows_per_sector;
        rendering.extra_segments =
            record.min_vertex_shader_output_segments_required_in_play_in_addition_to_vcm_cache_size;
        rendering.reads_instance_id = record.instance_id_read_by_vertex_shader;
        rendering.reads_base_instance = record.base_instance_id_read_by_vertex_shader;
        rendering.reads_vertex_id = record.vertex_id_read_by_vertex_shader;
    }

    void load_attributes(unsigned count) {
        if (count > qpu::max_attributes)
            fail(ErrorKind::Fault, "the fetcher has {} attributes, not {}", qpu::max_attributes, count);
        pipeline_.attributes.resize(count);
        uint32_t defaults_address = pipeline_.record.address_of_default_attribute_values;
        for (VertexAttribute& attribute : pipeline_.attributes) {
            attribute.record = next<cle::GlShaderStateAttributeRecord>();
            // 4.2 reads them from a table of the driver's. 7.1 knows them.
            if (gpu_.model.version == 42)
                gpu_.memory.read(defaults_address, attribute.defaults.data(), sizeof(attribute.defaults));
            else
                attribute.defaults[3] = attribute.record.read_as_int_uint ? 1 : as_bits(1.0F);
            defaults_address += sizeof(attribute.defaults);
        }
    }

    void check_inputs(const ShaderPass& pass) const {
        const unsigned id_rows = pass.reads_instance_id + pass.reads_base_instance + pass.reads_vertex_id;
        unsigned rows = id_rows;
        for (const VertexAttribute& attribute : pipeline_.attributes) {
            if (pass.values_read(attribute) > 4)
                fail(ErrorKind::Fault, "the {} reads {} values of one attribute", pass.vertex_shader_name(),
                     pass.values_read(attribute));
            rows += pass.values_read(attribute);
        }
        if (rows > pass.segment_rows || pass.segment_rows == 0)
            fail(ErrorKind::Fault, "the {} has {} rows of input, and a VPM segment of {} rows",
                 pass.vertex_shader_name(), rows, pass.segment_rows);
        // The drivers work round these two errata for the coordinate shader only.
        if (pass.is_binning && rows == id_rows)
            fail(ErrorKind::Fault, "the coordinate shader must read some attribute (GFXH-930)");
        if (pass.is_binning && id_rows > 0 && pass.values_read(pipeline_.attributes[0]) == 0)
            fail(ErrorKind::Fault,
                 "a coordinate shader that reads the vertex or instance ID must read the first attribute (GFXH-1602)");
    }

    Gpu& gpu_;
    uint32_t next_;
    Pipeline pipeline_;
};

void check_pass_fits(const Model& model, const ShaderPass& pass, uint32_t cached_segments) {
    if (cached_segments < 2 || cached_segments > 4)
        fail(ErrorKind::Fault, "\"VCM Cache Size\" gives the {} {} batches, not 2 to 4 (GFXH-1744)",
             pass.vertex_shader_name(), cached_segments);
    const uint32_t sectors =
        (cached_segments + pass.extra_segments) * pass.segment_rows / rows_per_sector + pass.geometry_sectors;
    if (sectors > model.vpm_bytes / sector_bytes)
        fail(ErrorKind::Fault, "the {} needs {} sectors of the VPM, which has {}", pass.vertex_shader_name(), sectors,
             model.vpm_bytes / sector_bytes);
}

} // namespace

Pipeline load_pipeline(Gpu& gpu, uint32_t address, unsigned attribute_count, bool has_geometry_shader) {
    return PipelineLoader(gpu, address).load(attribute_count, has_geometry_shader);
}

void check_vpm_use(const Model& model, const Pipeline& pipeline, const cle::VcmCacheSize& cache) {
    check_pass_fits(model, pipeline.binning, cache.number_of_16_vertex_batches_for_binning);
    check_pass_fits(model, pipeline.rendering, cache.number_of_16_vertex_batches_for_rendering);
}

} // namespace tepui::v3d_device
