// What a GL Shader State packet points to: the shader record, the geometry shader's records and the attributes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "broadcom/device/gpu.h"
#include "broadcom/device/packets/packets.h"
#include "broadcom/device/programs/programs.h"
#include "runtime/primitive.h"

namespace tepui::v3d_device {

struct VertexAttribute {
    cle::GlShaderStateAttributeRecord record;
    // For the components that the array lacks.
    std::array<uint32_t, 4> defaults{};
};

struct GeometryShader {
    Shader shader;
    // How many invocations a thread runs. With fewer, each gets more rows.
    unsigned lanes = 0;
    uint32_t segment_rows = 0;
};

// Every draw is shaded twice: for binning, which needs only positions and what transform feedback captures, and for
// rendering. The binning variant of the vertex shader is the coordinate shader.
struct ShaderPass {
    bool is_binning = false;
    Shader vertex;
    // Inputs and outputs share the segment.
    uint32_t segment_rows = 0;
    // Those that are read fill the first rows, in this order. The attributes follow.
    bool reads_instance_id = false, reads_base_instance = false, reads_vertex_id = false;
    // Segments that the VPM must hold beside the vertex cache's, and the sectors of the geometry shader's.
    uint32_t extra_segments = 0, geometry_sectors = 0;
    std::optional<GeometryShader> geometry;

    const char* vertex_shader_name() const { return is_binning ? "coordinate shader" : "vertex shader"; }
    const char* geometry_shader_name() const { return is_binning ? "binning geometry shader" : "geometry shader"; }
    unsigned values_read(const VertexAttribute& attribute) const {
        return is_binning ? attribute.record.number_of_values_read_by_coordinate_shader
                          : attribute.record.number_of_values_read_by_vertex_shader;
    }
};

struct Pipeline {
    cle::GlShaderStateRecord record;
    std::vector<VertexAttribute> attributes;
    ShaderPass binning, rendering;
    // Of the geometry shader, if there is one.
    runtime::Topology geometry_output{};
    uint32_t geometry_invocations = 0;

    // Of all its shaders together.
    bool writes_memory = false, spills = false;
    unsigned max_workers = runtime::WorkerPool::max_size;
};

// Throws a fault for a record that the hardware could not run.
Pipeline load_pipeline(Gpu& gpu, uint32_t address, unsigned attribute_count, bool has_geometry_shader);

// Throws a fault if the VPM has no room for what a pass needs at once.
void check_vpm_use(const Model& model, const Pipeline& pipeline, const cle::VcmCacheSize& cache);

} // namespace tepui::v3d_device
